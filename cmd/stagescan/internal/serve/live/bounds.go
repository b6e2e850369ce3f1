package live

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"
)

// gate lets some callers work and some more wait, and refuses the rest at once.
type gate struct {
	what              string
	working, admitted chan struct{}
}

func newGate(what string, working, waiting int) *gate {
	return &gate{what, make(chan struct{}, working), make(chan struct{}, working+waiting)}
}

func (g *gate) enter(ctx context.Context) (leave func(), err error) {
	select {
	case g.admitted <- struct{}{}:
	default:
		return nil, fmt.Errorf("%w: too many %s; try again shortly", ErrBusy, g.what)
	}
	select {
	case g.working <- struct{}{}:
		return func() { <-g.working; <-g.admitted }, nil
	case <-ctx.Done():
		<-g.admitted
		return nil, ctx.Err()
	}
}

// maxLoadTime bounds one load. A load goes on after its callers have given up, so that their next try finds it
// done.
const maxLoadTime = 10 * time.Minute

// cache keeps what was used last, up to a size. It always keeps the newest value, however large.
type cache struct {
	ctx     context.Context // loads outlive the requests that start them
	loading singleflight.Group

	mu              sync.Mutex
	values          *simplelru.LRU[string, sized]
	bytes, maxBytes int64
}

type sized struct {
	value any
	bytes int64
}

func newCache(ctx context.Context, maxBytes int64) *cache {
	c := &cache{ctx: ctx, maxBytes: maxBytes}
	c.values, _ = simplelru.NewLRU(math.MaxInt, func(_ string, old sized) { c.bytes -= old.bytes }) // fails only for a count below 1
	return c
}

func (c *cache) size() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.bytes
}

func (c *cache) get(key string) (any, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept, ok := c.values.Get(key)
	return kept.value, ok
}

func (c *cache) add(key string, value sized) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.values.Add(key, value)
	for c.bytes += value.bytes; c.bytes > c.maxBytes && c.values.Len() > 1; {
		c.values.RemoveOldest()
	}
}

// cached returns the value under a key. If there is none, one caller loads it, with its size, for all who ask meanwhile.
func cached[T any](ctx context.Context, c *cache, key string, load func(context.Context) (T, int64, error)) (value T, err error) {
	if kept, ok := c.get(key); ok {
		return kept.(T), nil
	}
	done := c.loading.DoChan(key, func() (_ any, err error) {
		defer func() { // net/http recovers only on the request's own goroutine
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		if kept, ok := c.get(key); ok {
			return kept, nil
		}
		ctx, cancel := context.WithTimeout(c.ctx, maxLoadTime)
		defer cancel()
		loaded, bytes, err := load(ctx)
		if err == nil {
			c.add(key, sized{loaded, bytes})
		}
		return loaded, err
	})
	select {
	case result := <-done:
		if result.Err != nil {
			return value, result.Err
		}
		return result.Val.(T), nil
	case <-ctx.Done():
		return value, fmt.Errorf("%w: this takes long, and goes on; ask again shortly", ErrBusy)
	}
}
