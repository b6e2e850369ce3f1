package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/gcp"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

func openGCS(ctx context.Context, u place.URL, meter *store.Meter) (*blob.Bucket, dialect, error) {
	httpClient := &http.Client{Transport: newTransport(meter)}
	if u.Option("anonymous") != "true" && os.Getenv("STORAGE_EMULATOR_HOST") == "" {
		credentials, err := gcp.DefaultCredentials(ctx)
		if err != nil {
			return nil, nil, errors.New("no Google credentials (a public bucket needs ?anonymous=true): " + err.Error())
		}
		authorized, err := gcp.NewHTTPClient(httpClient.Transport, credentials.TokenSource)
		if err != nil {
			return nil, nil, err
		}
		httpClient = &authorized.Client
	}
	// The HTTP client signs; the SDK must not go looking for credentials of its own.
	options := []option.ClientOption{option.WithHTTPClient(httpClient), option.WithoutAuthentication()}
	if endpoint := u.Option("endpoint"); endpoint != "" {
		options = append(options, option.WithEndpoint(endpoint+"/storage/v1/"))
	}
	client, err := storage.NewClient(ctx, options...)
	if err != nil {
		return nil, nil, err
	}
	client.SetRetry(storage.WithPolicy(storage.RetryNever))
	blobs, err := gcsblob.OpenBucket(ctx, nil, u.Host, &gcsblob.Options{Client: client})
	return blobs, gcsDialect{}, err
}

// gcsDialect takes an object's generation for its version.
type gcsDialect struct{ noHooks }

func generation(n int64) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}

func (gcsDialect) beforeList(as func(any) bool) error {
	var query *storage.Query
	if !as(&query) {
		return errNoHook
	}
	return query.SetAttrSelection([]string{"Name", "Size", "Updated", "Generation"})
}

func (gcsDialect) listed(object *blob.ListObject) (string, bool) {
	var raw storage.ObjectAttrs
	object.As(&raw)
	return generation(raw.Generation), false
}

func (gcsDialect) described(attributes *blob.Attributes) (string, bool) {
	var raw storage.ObjectAttrs
	attributes.As(&raw)
	return generation(raw.Generation), false
}

// beforeRead stops GCS from inflating a gzipped object, which would leave it without a size.
func (gcsDialect) beforeRead(as func(any) bool) error {
	var handle **storage.ObjectHandle
	if !as(&handle) {
		return errNoHook
	}
	*handle = (*handle).ReadCompressed(true)
	return nil
}

func (gcsDialect) readVersion(r *blob.Reader) string {
	var raw *storage.Reader
	if !r.As(&raw) {
		return ""
	}
	return generation(raw.Attrs.Generation)
}

func (gcsDialect) prepareWrite(opts *blob.WriterOptions, ifVersion string) error {
	opts.BufferSize = -1 // one streamed request, without a 16 MiB buffer
	if ifVersion == "" {
		return nil
	}
	match, err := strconv.ParseInt(ifVersion, 10, 64)
	if err != nil {
		return fmt.Errorf("%w: %q is not a generation", store.ErrInvalid, ifVersion)
	}
	opts.BeforeWrite = func(as func(any) bool) error {
		var handle **storage.ObjectHandle
		if !as(&handle) {
			return errNoHook
		}
		*handle = (*handle).If(storage.Conditions{GenerationMatch: match})
		return nil
	}
	return nil
}

func (gcsDialect) refusal(err error) (refusal, bool) {
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		answer := refusal{status: api.Code}
		if len(api.Errors) > 0 {
			answer.code = api.Errors[0].Reason
		}
		return answer, true
	}
	missing := errors.Is(err, storage.ErrObjectNotExist) || errors.Is(err, storage.ErrBucketNotExist)
	return refusal{status: http.StatusNotFound}, missing
}
