package cloud

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// gcsClient makes its five requests over plain HTTP, because Google's clients
// link gRPC, xDS and OpenTelemetry even where they use none of them.
// An object's version is its generation.
type gcsClient struct {
	http             *http.Client
	endpoint, bucket string
}

func openGCS(ctx context.Context, u place.URL, meter *store.Meter) (client, error) {
	var transport http.RoundTripper = newTransport(meter)
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if u.Option("anonymous") != "true" && emulator == "" {
		credentials, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
		if err != nil {
			return nil, errors.New("no Google credentials (a public bucket needs ?anonymous=true): " + err.Error())
		}
		transport = &oauth2.Transport{Base: transport, Source: credentials.TokenSource}
	}
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	endpoint := cmp.Or(u.Option("endpoint"), emulator, "https://storage.googleapis.com")
	// Some write an emulator's address with the path of the API.
	endpoint = strings.TrimSuffix(strings.TrimSuffix(endpoint, "/"), "/storage/v1")
	return gcsClient{&http.Client{Transport: transport}, endpoint, url.PathEscape(u.Host)}, nil
}

// gcsObject is what we ask for of the JSON API's resource of that name.
type gcsObject struct {
	Name       string
	Size       json.Number
	Updated    time.Time
	Generation json.Number
}

const gcsFields = "name,size,updated,generation"

func (o gcsObject) object() store.Object {
	size, _ := o.Size.Int64() // 0 where an emulator leaves it out
	return store.Object{Key: o.Name, Size: size, ModTime: o.Updated, Version: o.Generation.String()}
}

func (c gcsClient) objects() string { return "/storage/v1/b/" + c.bucket + "/o" }

func (c gcsClient) list(ctx context.Context, q pageQuery) (page, error) {
	query := url.Values{"maxResults": {strconv.Itoa(int(q.size))}, "fields": {"nextPageToken,prefixes,items(" + gcsFields + ")"}}
	for name, value := range map[string]string{"prefix": q.prefix, "delimiter": q.delimiter, "pageToken": q.token} {
		if value != "" {
			query.Set(name, value)
		}
	}
	var answer struct {
		Items         []gcsObject
		Prefixes      []string
		NextPageToken string
	}
	err := c.getJSON(ctx, c.objects()+"?"+query.Encode(), &answer)
	found := page{prefixes: answer.Prefixes, next: answer.NextPageToken}
	for _, item := range answer.Items {
		found.objects = append(found.objects, item.object())
	}
	return found, err
}

func (c gcsClient) stat(ctx context.Context, key string) (store.Object, error) {
	var answer gcsObject
	err := c.getJSON(ctx, c.objects()+"/"+url.PathEscape(key)+"?fields="+gcsFields, &answer)
	return answer.object(), err
}

// read goes through the XML API, as Google's own client does.
func (c gcsClient) read(ctx context.Context, key string, offset, length int64) (*store.Reader, error) {
	//nolint:bodyclose // the reader that is returned closes it
	response, err := c.send(ctx, http.MethodGet, "/"+c.bucket+"/"+url.PathEscape(key), nil, func(r *http.Request) {
		// Without this GCS would inflate a gzipped object, and leave it without a size.
		r.Header.Set("Accept-Encoding", "gzip")
		if wanted := byteRange(offset, length); wanted != "" {
			r.Header.Set("Range", wanted)
		}
	})
	if err != nil {
		return nil, err
	}
	modified, _ := http.ParseTime(response.Header.Get("Last-Modified")) // zero if there is none
	return &store.Reader{ReadCloser: response.Body, Object: store.Object{
		Size:    wholeSize(offset, &response.ContentLength, response.Header.Get("Content-Range")),
		ModTime: modified, Version: response.Header.Get("X-Goog-Generation"),
	}}, nil
}

// write sends the object's description and its content as the two parts of one request.
func (c gcsClient) write(ctx context.Context, key string, content *io.SectionReader, opts store.WriteOptions) error {
	query := url.Values{"uploadType": {"multipart"}, "name": {key}, "fields": {"generation"}}
	if opts.IfAbsent {
		query.Set("ifGenerationMatch", "0")
	} else if opts.IfVersion != "" {
		if _, err := strconv.ParseInt(opts.IfVersion, 10, 64); err != nil {
			return fmt.Errorf("%w: %q is not a generation", store.ErrInvalid, opts.IfVersion)
		}
		query.Set("ifGenerationMatch", opts.IfVersion)
	}
	// GCS refuses content that does not have this checksum.
	checksum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	if _, err := io.Copy(checksum, io.NewSectionReader(content, 0, content.Size())); err != nil {
		return err
	}

	// Only what surrounds the content is put together in memory, where no write can fail.
	var frame bytes.Buffer
	parts := multipart.NewWriter(&frame)
	description, _ := parts.CreatePart(textproto.MIMEHeader{"Content-Type": {"application/json"}})
	_ = json.NewEncoder(description).Encode(map[string]any{"name": key, "contentType": contentType, "crc32c": checksum.Sum(nil)})
	_, _ = parts.CreatePart(textproto.MIMEHeader{"Content-Type": {contentType}})
	head := frame.Len()
	_ = parts.Close()
	upload := io.MultiReader(bytes.NewReader(frame.Bytes()[:head]), content, bytes.NewReader(frame.Bytes()[head:]))

	return finish(c.send(ctx, http.MethodPost, "/upload"+c.objects()+"?"+query.Encode(), upload, func(r *http.Request) {
		r.Header.Set("Content-Type", "multipart/related; boundary="+parts.Boundary())
		r.ContentLength = int64(frame.Len()) + content.Size()
	}))
}

func (c gcsClient) remove(ctx context.Context, key string) error {
	return finish(c.send(ctx, http.MethodDelete, c.objects()+"/"+url.PathEscape(key), nil, nil))
}

func (gcsClient) refusal(err error) (refusal, bool) { return errors.AsType[refusal](err) }

// send makes one request, which adjust may change first. An answer other than success is a refusal.
func (c gcsClient) send(ctx context.Context, method, path string, body io.Reader, adjust func(*http.Request)) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.endpoint+path, body)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrInvalid, withoutURL(err))
	}
	if adjust != nil {
		adjust(request)
	}
	response, err := c.http.Do(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	var answer struct {
		Error struct{ Errors []struct{ Reason string } }
	}
	_ = json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&answer) // the status is enough
	refused := refusal{status: response.StatusCode}
	if reasons := answer.Error.Errors; len(reasons) > 0 {
		refused.code = reasons[0].Reason
	}
	return nil, finish(response, refused)
}

func (c gcsClient) getJSON(ctx context.Context, path string, into any) error {
	response, err := c.send(ctx, http.MethodGet, path, nil, nil)
	if err == nil {
		err = json.NewDecoder(response.Body).Decode(into)
	}
	return finish(response, err)
}

// maxAnswerBytes bounds what is read of an answer that holds no data.
const maxAnswerBytes = 64 << 10

// finish reads an answer to its end, so that its connection can serve again, and passes err through.
func finish(response *http.Response, err error) error {
	if response != nil {
		_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes)
		_ = response.Body.Close()
	}
	return err
}
