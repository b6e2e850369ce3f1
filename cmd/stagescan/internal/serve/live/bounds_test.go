package live

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestAGateRefusesAtOnceWhenItsQueueIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate("things", 2, 3)
		release := make(chan struct{})
		var working, done atomic.Int64
		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() {
				leave, err := g.enter(t.Context())
				if err != nil {
					t.Error(err)
					return
				}
				defer leave()
				working.Add(1)
				<-release
				done.Add(1)
			})
		}
		synctest.Wait()
		if _, err := g.enter(t.Context()); !errors.Is(err, ErrBusy) || working.Load() != 2 {
			t.Errorf("with %d at work, a sixth got %v", working.Load(), err)
		}
		close(release)
		callers.Wait()
		if _, err := g.enter(t.Context()); err != nil || done.Load() != 5 {
			t.Errorf("after %d were done, another got %v", done.Load(), err)
		}
	})
}

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	c, loaded := newCache(t.Context(), 100), ""
	sizes := map[rune]int64{'a': 40, 'b': 40, 'c': 40, 'H': 1000}
	for _, key := range "abacabHHa" {
		_, _ = cached(t.Context(), c, string(key), func(context.Context) (rune, int64, error) {
			loaded += string(key)
			return key, sizes[key], nil
		})
	}
	if loaded != "abcbHa" || c.size() != 40 {
		t.Errorf("loaded %s, and holds %d bytes", loaded, c.size())
	}
}

func TestOneLoadServesAllCallersAndOutlivesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, release := newCache(t.Context(), 100), make(chan struct{})
		var loads atomic.Int64
		load := func(ctx context.Context) (string, int64, error) {
			loads.Add(1)
			<-release
			return "value", 1, ctx.Err()
		}
		impatient, giveUp := context.WithCancel(t.Context())
		var callers sync.WaitGroup
		for range 3 {
			callers.Go(func() {
				if _, err := cached(impatient, c, "key", load); !errors.Is(err, ErrBusy) {
					t.Errorf("a caller that gave up got %v", err)
				}
			})
		}
		synctest.Wait()
		giveUp()
		callers.Wait()
		close(release)
		synctest.Wait()
		if got, err := cached(t.Context(), c, "key", load); got != "value" || err != nil || loads.Load() != 1 {
			t.Errorf("%q, %v after %d loads", got, err, loads.Load())
		}
	})
}

func TestAFailedLoadIsNotKept(t *testing.T) {
	c := newCache(t.Context(), 100)
	_, panicked := cached(t.Context(), c, "key", func(context.Context) (int, int64, error) { panic("a bug") })
	got, err := cached(t.Context(), c, "key", func(context.Context) (int, int64, error) { return 7, 1, nil })
	if panicked == nil || !strings.Contains(panicked.Error(), "a bug") || got != 7 || err != nil {
		t.Errorf("%v, and then %d, %v", panicked, got, err)
	}
}
