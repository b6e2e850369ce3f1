// Package cloud is the store driver for S3, Google Cloud Storage and Azure Blob
// Storage. Import it to register their schemes.
//
// The SDKs' own retries are off, so that one policy holds for all three and
// every request is counted.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

func init() {
	store.Register(place.SchemeS3, driver(openS3))
	store.Register(place.SchemeGCS, driver(openGCS))
	store.Register(place.SchemeAzure, driver(openAzure))
}

// client makes one try at each request to a bucket of one cloud.
type client interface {
	list(context.Context, pageQuery) (page, error)
	stat(ctx context.Context, key string) (store.Object, error)
	// read goes to the end if length is 0. The size that it gives is the whole object's, or negative if unknown.
	read(ctx context.Context, key string, offset, length int64) (*store.Reader, error)
	write(ctx context.Context, key string, content *io.SectionReader, opts store.WriteOptions) error
	remove(ctx context.Context, key string) error
	// refusal returns the server's answer that err holds, if any.
	refusal(err error) (refusal, bool)
}

// contentType is that of all that we write.
const contentType = "application/octet-stream"

func driver(open func(context.Context, place.URL, *store.Meter) (client, error)) store.Driver {
	return func(ctx context.Context, u place.URL, meter *store.Meter) (store.Store, error) {
		// Credentials keep this context to refresh themselves with.
		client, err := open(context.WithoutCancel(ctx), u, meter)
		if err != nil {
			return nil, err
		}
		return &bucket{u, client, store.DefaultRetry, 1000}, nil
	}
}

type bucket struct {
	url      place.URL
	client   client
	retry    store.Retry
	pageSize int32
}

func (b *bucket) URL() place.URL { return b.url }

// slowestUpload, in bytes a second, stretches the time limit of a try for big files.
const slowestUpload = 128 << 10

// do makes a request that sends size bytes, with retries.
func (b *bucket) do(ctx context.Context, op store.Op, key string, size int64, request func(context.Context) error) error {
	limit := b.retry.Silence + time.Duration(size/slowestUpload)*time.Second
	err := b.retry.Do(ctx, func() error {
		ctx, cancel := context.WithTimeout(withOp(ctx, op), limit)
		defer cancel()
		err := request(ctx)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("no answer within %s", limit)
		}
		return b.translate(op, err)
	})
	return store.NewError(op, b.url.Join(key), err)
}

func (b *bucket) Stat(ctx context.Context, key string) (object store.Object, err error) {
	if key == "" {
		return store.Object{Dir: true}, nil
	}
	err = b.do(ctx, store.OpStat, key, 0, func(ctx context.Context) error {
		object, err = b.client.stat(ctx, key)
		return err
	})
	return object, err
}

func (b *bucket) Open(ctx context.Context, key string, opts store.ReadOptions) (*store.Reader, error) {
	return b.retry.Open(ctx, b.url.Join(key), opts, func(ctx context.Context, opts store.ReadOptions) (*store.Reader, error) {
		ctx = withOp(ctx, store.OpRead)
		r, err := b.client.read(ctx, key, opts.Offset, opts.Length)
		if answer, ok := b.client.refusal(err); ok && answer.status == http.StatusRequestedRangeNotSatisfiable {
			object, err := b.client.stat(ctx, key) // a read at or past the end is empty
			return &store.Reader{ReadCloser: http.NoBody, Object: object}, b.translate(store.OpRead, err)
		}
		if err != nil {
			return nil, b.translate(store.OpRead, err)
		}
		if r.Size < 0 || r.Version == "" {
			_ = r.Close()
			return nil, fmt.Errorf("the server sends no length or no version, or ignores ranges, so a cut download would go unnoticed: %w", errors.ErrUnsupported)
		}
		r.Key, r.ReadCloser = key, body{r.ReadCloser}
		return r, nil
	})
}

// body keeps URLs out of the errors of a download.
type body struct{ io.ReadCloser }

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	return n, withoutURL(err)
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	err := b.do(ctx, store.OpDelete, key, 0, func(ctx context.Context) error { return b.client.remove(ctx, key) })
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

func (b *bucket) Create(ctx context.Context, key string, opts store.WriteOptions) (store.Writer, error) {
	return &writer{ctx: ctx, bucket: b, key: key, opts: opts}, nil
}

// writer holds the file back until Commit, so that the upload can be repeated.
type writer struct {
	ctx    context.Context
	bucket *bucket
	key    string
	opts   store.WriteOptions
	spool  store.Spool
	err    error // once set, the spool is not the whole file
}

func (w *writer) Write(p []byte) (n int, err error) {
	if w.err == nil {
		n, err = w.spool.Write(p)
		w.err = store.NewError(store.OpWrite, w.bucket.url.Join(w.key), err)
	}
	return n, w.err
}

func (w *writer) Abort() {
	_ = w.spool.Close()
	w.err = store.NewError(store.OpWrite, w.bucket.url.Join(w.key), errors.New("the writer is finished"))
}

func (w *writer) Commit() error {
	defer w.Abort()
	if w.err != nil {
		return w.err
	}
	err := w.bucket.do(w.ctx, store.OpWrite, w.key, w.spool.Reader().Size(), func(ctx context.Context) error {
		return w.bucket.client.write(ctx, w.key, w.spool.Reader(), w.opts)
	})
	if w.opts.IfVersion != "" && errors.Is(err, store.ErrNotFound) {
		return store.NewError(store.OpWrite, w.bucket.url.Join(w.key), store.ErrConflict)
	}
	return err
}
