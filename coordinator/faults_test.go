package coordinator_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// secondNight returns a world whose next scan takes every path of the protocol:
// a log grows, one changes its day, and a duplicate is promoted.
func secondNight(t *testing.T) *world {
	w := newWorld(t)
	w.put("grows.inprogress", synthetic{id: "grows", day: 1, jobs: 1, running: true})
	w.put("moves", synthetic{id: "x", day: 1, jobs: 2})
	w.put("heir", synthetic{id: "x", day: 1, jobs: 1})
	w.scan()
	w.remove("grows.inprogress")
	w.put("grows", synthetic{id: "grows", day: 1, jobs: 3})
	w.put("moves", synthetic{id: "y", day: 2, jobs: 2})
	return w
}

// withoutLogs returns a dataset whose archive is gone.
func withoutLogs(t *testing.T) *world {
	w := newWorld(t)
	w.put("a", synthetic{id: "a", day: 1, jobs: 2})
	w.put("b", synthetic{id: "b", day: 1, jobs: 1})
	w.put("c", synthetic{id: "c", day: 2, jobs: 1})
	w.scan()
	w.remove(".")
	return w
}

var scenarios = []struct {
	name  string
	setUp func(*testing.T) *world
	op    operation
}{
	{"scan", secondNight, scanning},
	{"rebuild", withoutLogs, rebuilding(0)},
	{"rebucket", withoutLogs, rebuilding(2)},
	{"prune", withoutLogs, pruning(march(2))},
}

var randomPart = regexp.MustCompile(`-[0-9A-Za-z]{16,}`)

// point names a storage call in a way that holds from one round to the next, whatever their interleaving.
func (w *world) point(call storetest.Call) string {
	return string(call.Op) + " " + randomPart.ReplaceAllString(strings.TrimPrefix(call.URL.LocalPath(), w.dest), "")
}

// points returns the rows after an operation without faults, and its calls of
// some kinds. A call that is repeated counts up to repeats times.
func (w *world) points(op operation, repeats int, kinds ...store.Op) (rows, points []string) {
	var clean *world
	var calls []storetest.Call
	// On a machine that stalls, a batch can be delivered twice and split, which no later round would repeat.
	for clean == nil || slices.ContainsFunc(calls, isOfSplit) {
		clean = w.fork()
		calls = clean.do(op).Calls(kinds...)
	}
	seen := map[string]int{}
	for _, call := range calls {
		point := clean.point(call)
		if seen[point]++; seen[point] <= repeats {
			points = append(points, fmt.Sprint(point, " #", seen[point]))
		}
	}
	if len(points) < 10 {
		w.t.Fatalf("too few calls: %q", points)
	}
	slices.Sort(points)
	if !everyPoint {
		points = sample(points)
	}
	w.t.Logf("%d points", len(points))
	return clean.rows(), points
}

// everyPoint is set by the integration test. A round takes a whole scan, so plain tests take a sample.
var everyPoint bool

var likeStages = regexp.MustCompile(`^\w+ /[a-z_]+/day=`)

func sample(points []string) (few []string) {
	points = slices.DeleteFunc(points, func(point string) bool {
		return likeStages.MatchString(point) && !strings.Contains(point, "/stages/") && !strings.Contains(point, "/logs/")
	})
	stride := 4
	if testing.Short() {
		stride = 16
	}
	for some := range slices.Chunk(points, stride) {
		few = append(few, some[len(some)/2])
	}
	return few
}

// isOfSplit reports whether a call concerns logs from the middle of a batch.
func isOfSplit(call storetest.Call) bool {
	task, err := commit.ParseTask(filepath.Base(call.Key))
	return err == nil && task.From > 0
}

// at returns a spy that calls hit at a point, and from then on gives every call the fault of after.
func (w *world) at(point string, hit func() storetest.Fault, after func(storetest.Call) storetest.Fault) *storetest.Spy {
	var mu sync.Mutex
	seen, passed := map[string]int{}, false
	return &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
		mu.Lock()
		name := w.point(call)
		seen[name]++
		here, later := fmt.Sprint(name, " #", seen[name]) == point, passed
		passed = passed || here
		mu.Unlock()
		switch {
		case here:
			return hit()
		case later && after != nil:
			return after(call)
		}
		return storetest.Fault{}
	}}
}

// reached reports whether a round came to its point. Only one whose batch was split may not.
func (w *world) reached(spy *storetest.Spy, point string) bool {
	w.t.Helper()
	calls := spy.Calls()
	if slices.ContainsFunc(calls, func(call storetest.Call) bool { return w.point(call)+" #1" == point }) {
		return true
	}
	if !slices.ContainsFunc(calls, isOfSplit) {
		w.t.Fatalf("never came to %s", point)
	}
	return false
}

// expectNoDoubles checks what a reader may rely on at any moment.
func (w *world) expectNoDoubles(when string) {
	w.t.Helper()
	seen := map[string]bool{}
	for _, row := range w.rows() {
		if match := rowOfLog.FindStringSubmatch(row); match != nil {
			if seen[match[1]+match[2]] {
				w.t.Fatalf("%s: twice: %s", when, match[0])
			}
			seen[match[1]+match[2]] = true
		}
	}
}

var rowOfLog = regexp.MustCompile(`^(logs|apps)/\S+ \{'log': ('[^']+')`)

// recovers runs the operation again without faults, and checks that nothing is amiss or left over.
func (w *world) recovers(when string, op operation, want []string) {
	w.t.Helper()
	w.expectNoDoubles(when)
	w.do(op)
	same(w.t, when, w.rows(), want)
	if _, err := os.Stat(filepath.Join(w.dest, "_staging")); err == nil {
		if left := w.files(filepath.Join(w.dest, "_staging")); len(left) > 0 {
			w.t.Fatalf("%s: left in staging: %q", when, slices.Collect(maps.Keys(left)))
		}
	}
}

func TestEachStorageCallMayFail(t *testing.T) {
	t.Parallel()
	base := secondNight(t)
	want, points := base.points(scanning, 2)
	for _, point := range points {
		// A write may also land although it reports a failure.
		for _, late := range []bool{false, true} {
			if late && !strings.HasPrefix(point, string(store.OpWrite)) {
				continue
			}
			when := fmt.Sprintf("after failing %s (late: %t)", point, late)
			t.Run(when, func(t *testing.T) {
				t.Parallel()
				w := base.within(t).fork()
				spy := w.at(point, func() storetest.Fault { return storetest.Fault{Err: storetest.ErrInjected, Late: late} }, nil)
				switch err := w.try(t.Context(), spy, scanning); {
				case err == nil:
					same(t, when, w.rows(), want)
				case strings.Contains(err.Error(), storetest.ErrInjected.Error()):
					w.recovers(when, scanning, want)
				default:
					t.Fatalf("%s: %v", when, err)
				}
			})
		}
	}
}

func TestTheDiskMayFillAtEachWrite(t *testing.T) {
	t.Parallel()
	base := secondNight(t)
	want, points := base.points(scanning, 1, store.OpWrite)
	full := storetest.Fault{Err: syscall.ENOSPC}
	for _, point := range points {
		w := base.fork()
		spy := w.at(point, func() storetest.Fault { return full }, func(call storetest.Call) storetest.Fault {
			if call.Op == store.OpWrite {
				return full
			}
			return storetest.Fault{}
		})
		err := w.try(t.Context(), spy, scanning)
		if err == nil && !w.reached(spy, point) {
			continue
		}
		if err == nil || !strings.Contains(err.Error(), "no space left") {
			t.Fatalf("with the disk full at %s: %v", point, err)
		}
		w.recovers("after a full disk at "+point, scanning, want)
	}
}

// dying returns a context and a fault that together stand for SIGKILL: once die
// is called, nothing more reaches storage, and the queue goes with the process.
func dying(t *testing.T) (ctx context.Context, die func() storetest.Fault) {
	ctx, cancel := context.WithCancel(t.Context())
	t.Cleanup(cancel)
	return ctx, func() storetest.Fault {
		cancel()
		return storetest.Fault{Err: context.Canceled}
	}
}

// poisoned returns a context and a spy that stand for a process that dies of certain reads.
func poisoned(t *testing.T, deadly func(storetest.Call) bool) (context.Context, *storetest.Spy) {
	ctx, die := dying(t)
	return ctx, &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
		if ctx.Err() != nil || (call.Op == store.OpRead && deadly(call)) {
			return die()
		}
		return storetest.Fault{}
	}}
}

func TestARunMayBeKilledAtEachWrite(t *testing.T) {
	t.Parallel()
	for _, scenario := range scenarios {
		t.Run(scenario.name, func(t *testing.T) {
			if testing.Short() && scenario.name != "scan" {
				t.Skip("ends in the same merges as a scan")
			}
			t.Parallel()
			base := scenario.setUp(t)
			want, points := base.points(scenario.op, 1, store.OpWrite)
			for _, point := range points {
				w := base.fork()
				ctx, die := dying(t)
				spy := w.at(point, die, func(storetest.Call) storetest.Fault { return die() })
				if err := w.try(ctx, spy, scenario.op); err == nil && w.reached(spy, point) {
					t.Fatalf("survived %s", point)
				}
				w.recovers("after a kill at "+point, scenario.op, want)
			}
		})
	}
}

// A process stalls just before a write. Another finishes its run, and then a
// later one that undoes that work. The first then wakes and carries on.
func TestAZombieChangesNothing(t *testing.T) {
	t.Parallel()
	base := secondNight(t)
	thenPrune := pruning(march(30))
	_, points := base.points(scanning, 1, store.OpWrite)
	if !everyPoint { // the one where only the stamp stands in its way
		points = append(points, "write /stages/day=2026-03-02/bucket=0/data.parquet #1")
	}
	clean := base.fork()
	clean.do(scanning)
	clean.do(thenPrune)
	want := clean.rows()

	for _, point := range points {
		w := base.fork()
		stalled, wake, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
		sleep := func(storetest.Call) storetest.Fault {
			<-wake
			return storetest.Fault{}
		}
		spy := w.at(point, func() storetest.Fault {
			close(stalled)
			return sleep(storetest.Call{})
		}, sleep)
		go func() { ended <- w.try(t.Context(), spy, scanning) }()
		select {
		case <-stalled:
		case err := <-ended:
			if w.check(err); w.reached(spy, point) {
				t.Fatalf("finished without waiting for %s", point)
			}
			continue
		}
		err := errors.Join(w.try(t.Context(), new(storetest.Spy), scanning), w.try(t.Context(), new(storetest.Spy), thenPrune))
		close(wake)
		if err := errors.Join(err, <-ended); err != nil {
			t.Fatalf("stalled at %s: %v", point, err)
		}
		same(t, "after a zombie woke at "+point, w.rows(), want)
	}
}

func TestAPoisonousLogFailsAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("poison", synthetic{id: "poison", day: 1, jobs: 1})
	for i := range 15 {
		w.put(fmt.Sprint("mate", i), synthetic{id: fmt.Sprint(i), day: 1, jobs: 1})
	}
	deaths := 0
	for ; ; deaths++ {
		ctx, spy := poisoned(t, func(call storetest.Call) bool { return call.Key == "poison" })
		err := w.try(ctx, spy, scanning)
		if err == nil {
			break
		}
		if ctx.Err() == nil || deaths > 10 {
			t.Fatalf("after %d deaths: %v", deaths, err)
		}
	}
	if want := 1 + coordinator.DefaultMaxTries; deaths != want { // once in its batch, and then alone
		t.Errorf("%d deaths, want %d", deaths, want)
	}
	w.expect("SELECT status, count(*), min(reason) LIKE '3 workers died%' FROM {logs} GROUP BY 1 ORDER BY 1", "failed|1|true", "ok|15|NULL")
	same(t, "opened by the next scan", w.scan().opened, nil)
}

func TestBeingInterruptedCostsALogNoTry(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("a", synthetic{id: "a", day: 1, jobs: 1})
	for range coordinator.DefaultMaxTries + 1 {
		ctx, interrupt := context.WithCancel(t.Context())
		spy := &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
			if call.Op == store.OpRead && call.Key == "a" {
				interrupt()
				return storetest.Fault{Err: context.Canceled}
			}
			return storetest.Fault{}
		}}
		if err := w.try(ctx, spy, scanning); !errors.Is(err, context.Canceled) {
			t.Fatalf("got %v", err)
		}
		interrupt()
	}
	w.scan()
	w.expect(statuses, "a|ok")
}
