// Package pacer tunes the garbage collector of a process that reads logs.
package pacer

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// ProgramBytes is about how much of the program's own code is resident, which Go's limit does not cover.
const ProgramBytes = 64 << 20

// Start tunes the garbage collector for reading logs, and makes it work
// to stay within a budget if there is one.
func Start(budget int64) (restore func()) {
	if budget > 0 {
		previous := debug.SetMemoryLimit(budget - max(budget/10, ProgramBytes))
		return func() { debug.SetMemoryLimit(previous) }
	}
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	// A scan's live heap is mostly so small that the collector would run all the time, and
	// Go has no setting for a least heap size. Pages that are never touched take no real memory.
	ballast := make([]byte, 32<<20)
	ctx, stop := context.WithCancel(context.Background())
	var pacer sync.WaitGroup
	pacer.Go(func() { paceCollector(ctx) })
	return func() {
		stop()
		pacer.Wait()
		runtime.KeepAlive(ballast)
	}
}

// paceCollector keeps the collector's target in step with the live heap, until ctx ends.
func paceCollector(ctx context.Context) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	current := gcPercent(0)
	for ticks := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ticks:
			metrics.Read(live)
		case <-ctx.Done():
			debug.SetGCPercent(gcPercent(0))
			return
		}
		if percent := gcPercent(live[0].Value.Uint64()); percent != current {
			debug.SetGCPercent(percent)
			current = percent
		}
	}
}

// gcPercent lets a small heap double between collections, as Go does, and a
// large one grow by a quarter, so that a huge log does not take twice its model.
func gcPercent(liveBytes uint64) int {
	const garbageBytes = 128 << 20
	return int(min(max(100*garbageBytes/max(liveBytes, 1), 25), 100))
}
