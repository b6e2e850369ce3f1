package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

func openAzure(_ context.Context, u place.URL, meter *store.Meter) (client, error) {
	api, err := azureClient(u, &container.ClientOptions{ClientOptions: azcore.ClientOptions{
		Transport: newTransport(meter),
		Retry:     policy.RetryOptions{MaxRetries: -1},
	}})
	return azureContainer{api}, err
}

// azureClient takes the first credential that is meant for the URL's account:
// a connection string, a key, a token, or else Azure's default chain.
func azureClient(u place.URL, opts *container.ClientOptions) (*container.Client, error) {
	name, account, _ := strings.Cut(u.Host, "@")
	connection, ownAccount := os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), os.Getenv("AZURE_STORAGE_ACCOUNT")
	anonymous := u.Option("anonymous") == "true"
	if connection != "" && !anonymous && connectsTo(connection, account) {
		client, err := container.NewClientFromConnectionString(connection, name, opts)
		if err != nil {
			return nil, errors.New("AZURE_STORAGE_CONNECTION_STRING is malformed") // err could quote it
		}
		// A URL in a sovereign cloud has an endpoint, but so has one that points somewhere else.
		if endpoint := u.Option("endpoint"); endpoint == "" || strings.HasPrefix(client.URL(), endpoint+"/") {
			return client, nil
		}
	}
	if account = cmp.Or(account, ownAccount); account == "" {
		return nil, fmt.Errorf("%w: no storage account; set AZURE_STORAGE_ACCOUNT or write azblob://CONTAINER@ACCOUNT/PATH", store.ErrInvalid)
	}
	address := cmp.Or(u.Option("endpoint"), "https://"+account+".blob.core.windows.net") + "/" + name
	secretsApply := ownAccount == "" || ownAccount == account
	switch key, token := os.Getenv("AZURE_STORAGE_KEY"), os.Getenv("AZURE_STORAGE_SAS_TOKEN"); {
	case anonymous:
		return container.NewClientWithNoCredential(address, opts)
	case key != "" && secretsApply:
		credential, err := container.NewSharedKeyCredential(account, key)
		if err != nil {
			return nil, fmt.Errorf("AZURE_STORAGE_KEY: %w", err)
		}
		return container.NewClientWithSharedKeyCredential(address, credential, opts)
	case token != "" && secretsApply:
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(strings.TrimSpace(token), "?"), opts)
	}
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err != nil {
		return nil, err
	}
	return container.NewClient(address, credential, opts)
}

// connectsTo reports whether a connection string is for account; any is for "".
func connectsTo(connection, account string) bool {
	return account == "" || strings.Contains(connection+";", "AccountName="+account+";") || strings.Contains(connection, "://"+account+".")
}

// azureContainer takes a blob's ETag for its version.
type azureContainer struct{ api *container.Client }

// folderMark is the metadata of the empty blobs that stand for directories in Data Lake Storage.
const folderMark = "hdi_isfolder"

func azureObject(key string, size int64, modified *time.Time, etag *azcore.ETag, metadata map[string]*string) store.Object {
	object := store.Object{Key: key, Size: size, ModTime: orZero(modified), Version: bareETag(string(orZero(etag)))}
	for name := range metadata {
		object.Dir = object.Dir || strings.EqualFold(name, folderMark)
	}
	return object
}

func (c azureContainer) list(ctx context.Context, q pageQuery) (page, error) {
	answer, err := c.api.NewListBlobsHierarchyPager(q.delimiter, &container.ListBlobsHierarchyOptions{
		Prefix: &q.prefix, Marker: orNil(q.token), MaxResults: &q.size, Include: container.ListBlobsInclude{Metadata: true},
	}).NextPage(ctx)
	if err != nil {
		return page{}, err
	}
	found, segment := page{next: orZero(answer.NextMarker)}, orZero(answer.Segment)
	for _, item := range segment.BlobItems {
		p := orZero(item.Properties)
		found.objects = append(found.objects, azureObject(orZero(item.Name), orZero(p.ContentLength), p.LastModified, p.ETag, item.Metadata))
	}
	for _, prefix := range segment.BlobPrefixes {
		found.prefixes = append(found.prefixes, orZero(prefix.Name))
	}
	return found, nil
}

func (c azureContainer) stat(ctx context.Context, key string) (store.Object, error) {
	answer, err := c.api.NewBlobClient(key).GetProperties(ctx, nil)
	return azureObject(key, orZero(answer.ContentLength), answer.LastModified, answer.ETag, answer.Metadata), err
}

func (c azureContainer) read(ctx context.Context, key string, offset, length int64) (*store.Reader, error) {
	answer, err := c.api.NewBlobClient(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: offset, Count: length}})
	if err != nil {
		return nil, err
	}
	size := wholeSize(offset, answer.ContentLength, orZero(answer.ContentRange))
	return &store.Reader{ReadCloser: answer.Body, Object: azureObject(key, size, answer.LastModified, answer.ETag, nil)}, nil
}

func (c azureContainer) write(ctx context.Context, key string, content *io.SectionReader, opts store.WriteOptions) error {
	var condition blob.ModifiedAccessConditions
	if opts.IfAbsent {
		condition.IfNoneMatch = new(azcore.ETagAny)
	} else if opts.IfVersion != "" {
		condition.IfMatch = new(azcore.ETag(quotedETag(opts.IfVersion)))
	}
	_, err := c.api.NewBlockBlobClient(key).UploadStream(ctx, content, &blockblob.UploadStreamOptions{
		BlockSize: 8 << 20, Concurrency: 2, // each block in flight is a buffer
		HTTPHeaders:      &blob.HTTPHeaders{BlobContentType: new(contentType)},
		AccessConditions: &blob.AccessConditions{ModifiedAccessConditions: &condition},
	})
	return err
}

func (c azureContainer) remove(ctx context.Context, key string) error {
	_, err := c.api.NewBlobClient(key).Delete(ctx, nil)
	return err
}

func (azureContainer) refusal(err error) (refusal, bool) {
	response, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok {
		return refusal{}, false
	}
	return refusal{status: response.StatusCode, code: response.ErrorCode}, true
}
