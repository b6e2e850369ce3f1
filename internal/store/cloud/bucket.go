// Package cloud is the store driver for S3, Google Cloud Storage and Azure Blob
// Storage, on top of gocloud.dev/blob. Import it to register their schemes.
//
// The SDKs' own retries are off, so that one policy holds for all three and
// every request is counted. Errors are told apart here, not by gocloud, which
// reports a refusal by GCS and a DNS failure on Azure as "not found".
package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"gocloud.dev/blob"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

func init() {
	store.Register(place.SchemeS3, driver(openS3))
	store.Register(place.SchemeGCS, driver(openGCS))
	store.Register(place.SchemeAzure, driver(openAzure))
}

// dialect is what gocloud leaves to each cloud.
type dialect interface {
	beforeList(as func(any) bool) error
	// listed returns a listed object's version, and whether it only marks a directory.
	listed(*blob.ListObject) (version string, dir bool)
	described(*blob.Attributes) (version string, dir bool)
	beforeRead(as func(any) bool) error
	readVersion(*blob.Reader) string
	// prepareWrite adds the condition that the object has ifVersion, unless that is empty.
	prepareWrite(opts *blob.WriterOptions, ifVersion string) error
	remove(ctx context.Context, bucket *blob.Bucket, key string) error
	// refusal returns the server's answer that err holds, if any.
	refusal(err error) (refusal, bool)
}

// noHooks gives a dialect the behaviour of plain gocloud.
type noHooks struct{}

func (noHooks) beforeList(func(any) bool) error { return nil }
func (noHooks) beforeRead(func(any) bool) error { return nil }
func (noHooks) remove(ctx context.Context, bucket *blob.Bucket, key string) error {
	return bucket.Delete(ctx, key)
}

var errNoHook = fmt.Errorf("the SDK's request is out of reach: %w", errors.ErrUnsupported)

func driver(open func(context.Context, place.URL, *store.Meter) (*blob.Bucket, dialect, error)) store.Driver {
	return func(ctx context.Context, u place.URL, meter *store.Meter) (store.Store, error) {
		// Credentials keep this context to refresh themselves with.
		blobs, dialect, err := open(context.WithoutCancel(ctx), u, meter)
		if err != nil {
			return nil, err
		}
		return &bucket{u, blobs, dialect, store.DefaultRetry, 1000}, nil
	}
}

type bucket struct {
	url      place.URL
	blobs    *blob.Bucket
	dialect  dialect
	retry    store.Retry
	pageSize int
}

func (b *bucket) URL() place.URL { return b.url }
func (b *bucket) Close() error   { return b.blobs.Close() }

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
		object, err = b.statOnce(ctx, key)
		return err
	})
	return object, err
}

func (b *bucket) statOnce(ctx context.Context, key string) (store.Object, error) {
	attributes, err := b.blobs.Attributes(ctx, key)
	if err != nil {
		return store.Object{}, err
	}
	version, dir := b.dialect.described(attributes)
	return store.Object{Key: key, Size: attributes.Size, ModTime: attributes.ModTime, Version: version, Dir: dir}, nil
}

func (b *bucket) Open(ctx context.Context, key string, opts store.ReadOptions) (*store.Reader, error) {
	return b.retry.Open(ctx, b.url.Join(key), opts, func(ctx context.Context, opts store.ReadOptions) (*store.Reader, error) {
		ctx = withOp(ctx, store.OpRead)
		length := opts.Length
		if length == 0 {
			length = -1
		}
		r, err := b.blobs.NewRangeReader(ctx, key, opts.Offset, length, &blob.ReaderOptions{BeforeRead: b.dialect.beforeRead})
		if answer, ok := b.dialect.refusal(err); ok && answer.status == http.StatusRequestedRangeNotSatisfiable {
			object, err := b.statOnce(ctx, key) // a read at or past the end is empty
			return &store.Reader{ReadCloser: http.NoBody, Object: object}, b.translate(store.OpRead, err)
		}
		if err != nil {
			return nil, b.translate(store.OpRead, err)
		}
		object := store.Object{Key: key, Size: r.Size(), ModTime: r.ModTime(), Version: b.dialect.readVersion(r)}
		if object.Size < 0 || object.Version == "" {
			_ = r.Close()
			return nil, fmt.Errorf("the server sends no length or no version, so a cut download would go unnoticed: %w", errors.ErrUnsupported)
		}
		return &store.Reader{ReadCloser: body{r}, Object: object}, nil
	})
}

// body keeps URLs out of the errors of a download.
type body struct{ io.ReadCloser }

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	return n, withoutURL(err)
}

func (b *bucket) Delete(ctx context.Context, key string) error {
	err := b.do(ctx, store.OpDelete, key, 0, func(ctx context.Context) error { return b.dialect.remove(ctx, b.blobs, key) })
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
		opts := &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: w.opts.IfAbsent}
		if err := w.bucket.dialect.prepareWrite(opts, w.opts.IfVersion); err != nil {
			return err
		}
		return w.bucket.blobs.Upload(ctx, w.key, w.spool.Reader(), opts)
	})
	if w.opts.IfVersion != "" && errors.Is(err, store.ErrNotFound) {
		return store.NewError(store.OpWrite, w.bucket.url.Join(w.key), store.ErrConflict)
	}
	return err
}
