package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/stagescan/stagescan/internal/place"
)

// Driver connects to the top of the bucket or cluster that u names, and counts
// its requests in meter. A store that holds connections also implements io.Closer.
type Driver func(ctx context.Context, u place.URL, meter *Meter) (Store, error)

var drivers = map[string]Driver{}

// Register installs the driver of a scheme. Call it from an init function.
func Register(scheme string, driver Driver) { drivers[scheme] = driver }

// Open parses a URL and opens it. To open many, share an [Opener].
func Open(ctx context.Context, rawURL string) (Store, error) {
	u, err := place.Parse(rawURL)
	if err != nil {
		return nil, err
	}
	return new(Opener).Open(ctx, u)
}

// Opener opens stores, with one client for each bucket. The zero value is
// ready to use, and it is safe for concurrent use.
type Opener struct {
	// Wrap, if set, is applied to every store opened. Tests inject faults with it.
	Wrap func(Store) Store

	meter   Meter
	mu      sync.Mutex
	buckets map[place.URL]Store
}

// Open returns the store whose root is u. It neither creates u nor checks that it exists.
func (o *Opener) Open(ctx context.Context, u place.URL) (Store, error) {
	var s Store = &local{root: u, meter: &o.meter}
	if !u.IsLocal() {
		bucket, err := o.bucket(ctx, u)
		if err != nil {
			return nil, NewError(OpOpen, u, err)
		}
		s = Sub(bucket, u.Path)
	}
	if o.Wrap != nil {
		s = o.Wrap(s)
	}
	return s, nil
}

func (o *Opener) bucket(ctx context.Context, u place.URL) (Store, error) {
	u.Path = ""
	o.mu.Lock()
	defer o.mu.Unlock()
	if bucket, ok := o.buckets[u]; ok {
		return bucket, nil
	}
	driver, ok := drivers[u.Scheme]
	if !ok {
		return nil, fmt.Errorf("no driver for %q is linked in: %w", u.Scheme, errors.ErrUnsupported)
	}
	bucket, err := driver(ctx, u, &o.meter)
	if err != nil {
		return nil, err
	}
	if o.buckets == nil {
		o.buckets = map[place.URL]Store{}
	}
	o.buckets[u] = bucket
	return bucket, nil
}

// Requests returns how many requests the opened stores have made so far.
func (o *Opener) Requests() Requests { return o.meter.Requests() }

// Close drops the connections of the opened stores.
func (o *Opener) Close() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	var errs []error
	for _, bucket := range o.buckets {
		if closer, ok := bucket.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	o.buckets = nil
	return errors.Join(errs...)
}

// Requests counts calls to a store. Each page of a listing and each retry is one.
type Requests struct {
	List   int64 `json:"list"`
	Stat   int64 `json:"stat"`
	Read   int64 `json:"read"`
	Write  int64 `json:"write"`
	Delete int64 `json:"delete"`
}

// Total returns the sum of all kinds.
func (r Requests) Total() int64 { return r.List + r.Stat + r.Read + r.Write + r.Delete }

// Meter counts requests. The zero value is ready for concurrent use.
type Meter struct{ list, stat, read, write, remove atomic.Int64 }

// Count records one request.
func (m *Meter) Count(op Op) {
	switch op {
	case OpList:
		m.list.Add(1)
	case OpStat:
		m.stat.Add(1)
	case OpRead:
		m.read.Add(1)
	case OpWrite:
		m.write.Add(1)
	case OpDelete:
		m.remove.Add(1)
	}
}

// Requests returns the counts so far.
func (m *Meter) Requests() Requests {
	return Requests{m.list.Load(), m.stat.Load(), m.read.Load(), m.write.Load(), m.remove.Load()}
}
