package store

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/stagescan/stagescan/internal/place"
)

// Retry is how a remote driver rides out passing failures.
type Retry struct {
	Tries      uint
	FirstPause time.Duration // each later one is longer, with jitter
	// Silence is how long a server may send nothing before a try is given up.
	Silence time.Duration
}

// DefaultRetry gives up after pauses of about 15 seconds in all.
var DefaultRetry = Retry{Tries: 7, FirstPause: 100 * time.Millisecond, Silence: time.Minute}

// errSilent marks a try that was given up.
var errSilent = errors.New("the server sent nothing for too long")

// Do repeats call until it succeeds, fails for good or runs out of tries.
func (r Retry) Do(ctx context.Context, call func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: r.FirstPause, RandomizationFactor: 0.5, Multiplier: 2.5, MaxInterval: 80 * r.FirstPause}
	_, err := backoff.Retry(ctx, func() (none struct{}, err error) {
		if err = call(); err != nil && (IsPermanent(err) || errors.Is(err, ErrChanged)) {
			err = backoff.Permanent(err)
		}
		return none, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(max(r.Tries, 1)), backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil {
		return ctx.Err() // whatever the interrupted call made of it
	}
	return err
}

// OpenFunc makes one try at reading a file from an offset, of whatever version
// it has. It need not check opts.Version or the number of bytes.
type OpenFunc func(ctx context.Context, opts ReadOptions) (*Reader, error)

// Open returns a reader of the file at u that picks a broken, short or silent
// download up where it stopped, as long as the version stays the same.
func (r Retry) Open(ctx context.Context, u place.URL, opts ReadOptions, open OpenFunc) (*Reader, error) {
	d := &download{ctx: ctx, retry: r, url: u, open: open, next: opts}
	var object Object
	err := r.Do(ctx, func() (err error) {
		object, err = d.connect()
		return err
	})
	if err != nil {
		return nil, NewError(OpRead, u, err)
	}
	left := max(0, object.Size-opts.Offset)
	if opts.Length > 0 {
		left = min(left, opts.Length)
	}
	d.next.Length, d.next.Version = left, object.Version
	return &Reader{d, object}, nil
}

type download struct {
	ctx   context.Context
	retry Retry
	url   place.URL
	open  OpenFunc
	next  ReadOptions // what is left to read

	body     io.ReadCloser // nil between connections
	cancel   context.CancelFunc
	watchdog *time.Timer // cancels a connection that keeps us waiting
}

func (d *download) connect() (Object, error) {
	ctx, cancel := context.WithCancel(d.ctx)
	d.cancel, d.watchdog = cancel, time.AfterFunc(d.retry.Silence, cancel)
	r, err := d.open(ctx, d.next)
	if !d.watchdog.Stop() && err != nil {
		err = errSilent
	}
	if err != nil {
		cancel()
		return Object{}, err
	}
	d.body = r
	if d.next.Version != "" && d.next.Version != r.Version {
		d.disconnect()
		return Object{}, ErrChanged
	}
	return r.Object, nil
}

func (d *download) disconnect() {
	if d.body != nil {
		_ = d.body.Close() // nothing was written
		d.cancel()
		d.body = nil
	}
}

func (d *download) Read(p []byte) (n int, err error) {
	if d.next.Length == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), d.next.Length)]
	// Each Read has its own tries, so a download that makes progress never runs out.
	err = d.retry.Do(d.ctx, func() error {
		n, err = d.readOnce(p)
		return err
	})
	d.next.Offset += int64(n)
	d.next.Length -= int64(n)
	return n, NewError(OpRead, d.url, err)
}

func (d *download) readOnce(p []byte) (int, error) {
	if d.body == nil {
		if _, err := d.connect(); err != nil {
			return 0, err
		}
	}
	d.watchdog.Reset(d.retry.Silence)
	n, err := d.body.Read(p)
	silent := !d.watchdog.Stop()
	if err != nil {
		d.disconnect()
	}
	switch {
	case n > 0 || err == nil:
		return n, nil
	case silent:
		return 0, errSilent
	}
	return 0, err
}

func (d *download) Close() error {
	d.disconnect()
	return nil
}
