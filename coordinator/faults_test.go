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
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/testkit/fixture"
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

func overPruned(t *testing.T) *world {
	w := withoutLogs(t)
	w.do(pruning(march(2)))
	return w
}

// ofFormat1 returns the dataset that the first release wrote. Its logs are gone.
func ofFormat1(t *testing.T) *world {
	w := newWorld(t)
	w.check(os.CopyFS(w.dest, os.DirFS(fixture.Path(t, "testdata/dataset/format-1"))))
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
	{"restore", overPruned, restoring(1)},
	{"migrate", ofFormat1, pruning(march(1))},
}

var randomPart = regexp.MustCompile(`[-.][0-9A-Za-z]{16,}`)

// point names a storage call in a way that holds from one round to the next, whatever their interleaving.
func (w *world) point(call storetest.Call) string {
	return string(call.Op) + " " + randomPart.ReplaceAllString(strings.TrimPrefix(call.URL.LocalPath(), w.dest), "")
}

// course is how an operation goes without faults.
type course struct {
	// states has the rows before it and after each of its runs.
	states [][]string
	points []string
}

func (c course) end() []string { return c.states[len(c.states)-1] }

// rehearse returns an operation's course, with its calls of some kinds as points.
// A call that is repeated counts up to repeats times.
func (w *world) rehearse(op operation, repeats int, kinds ...store.Op) (c course) {
	var clean *world
	var calls []storetest.Call
	// On a machine that stalls, a batch can be delivered twice and split, which no later round would repeat.
	for clean == nil || slices.ContainsFunc(calls, isOfSplit) {
		clean = w.fork()
		calls = clean.do(op).Calls(kinds...)
	}
	c.states = [][]string{w.rows()}
	for run := w.state().Run + 1; run <= clean.state().Run; run++ {
		m, err := manifest.Load(w.t.Context(), storetest.Open(w.t, clean.dest), run)
		w.check(err)
		c.states = append(c.states, clean.rowsIn(m))
	}
	seen := map[string]int{}
	for _, call := range calls {
		point := clean.point(call)
		if seen[point]++; seen[point] <= repeats && !isLikeStages(point) {
			c.points = append(c.points, fmt.Sprint(point, " #", seen[point]))
		}
	}
	if len(c.points) < 10 {
		w.t.Fatalf("too few calls: %q", c.points)
	}
	slices.Sort(c.points)
	if !everyPoint {
		c.points = sample(c.points)
	}
	w.t.Logf("%d points", len(c.points))
	return c
}

var tableInPath = regexp.MustCompile(`^\w+ /(?:_iceberg/([a-z_]+)/|_data/.*/\d+-([a-z_]+)\.|([a-z_]+)/day=)`)

// isLikeStages reports whether a call concerns a table that takes the same path through the code as stages does.
func isLikeStages(point string) bool {
	match := tableInPath.FindStringSubmatch(point)
	return match != nil && !slices.Contains([]string{"stages", "logs", "hudi_span_evidence"}, strings.Join(match[1:], ""))
}

func sample(points []string) (few []string) {
	stride := 6
	if testing.Short() {
		stride = 24
	}
	for some := range slices.Chunk(points, stride) {
		few = append(few, some[len(some)/2])
	}
	return few
}

// everyPoint is set by the integration test. A round takes a whole scan, so plain tests take a sample.
var everyPoint bool

// isOfSplit reports whether a call concerns logs from the middle of a batch.
func isOfSplit(call storetest.Call) bool {
	task, err := commit.ParseTask(strings.Split(filepath.Base(call.Key), ".")[0])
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

// recovers checks that a reader sees one whole run. It then runs the operation again without faults, and
// checks that nothing is amiss or left over.
func (w *world) recovers(when string, op operation, c course) {
	w.t.Helper()
	seen := w.rowsIn(w.state())
	if !slices.ContainsFunc(c.states, func(whole []string) bool { return slices.Equal(whole, seen) }) {
		same(w.t, "what a reader sees "+when, seen, c.end())
	}
	w.do(op)
	same(w.t, when, w.rows(), c.end())
	w.expectExported(when)
	if _, err := os.Stat(filepath.Join(w.dest, "_staging")); err == nil {
		if left := w.files(filepath.Join(w.dest, "_staging")); len(left) > 0 {
			w.t.Fatalf("%s: left in staging: %q", when, slices.Collect(maps.Keys(left)))
		}
	}
}

// expectExported checks that Iceberg's readers are pointed at the newest run.
func (w *world) expectExported(when string) {
	w.t.Helper()
	run, dir := fmt.Sprint(w.state().Run), filepath.Join(w.dest, "_iceberg/stages/metadata")
	hint, err := os.ReadFile(filepath.Join(dir, "version-hint.text"))
	if _, missing := os.Stat(filepath.Join(dir, "v"+run+".metadata.json")); err != nil || missing != nil || string(hint) != run {
		w.t.Fatalf("%s: Iceberg's hint is %q after run %s: %v, %v", when, hint, run, err, missing)
	}
}

func TestEachStorageCallMayFail(t *testing.T) {
	t.Parallel()
	base := secondNight(t)
	c := base.rehearse(scanning, 2)
	for _, point := range c.points {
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
					same(t, when, w.rows(), c.end())
				case strings.Contains(err.Error(), storetest.ErrInjected.Error()):
					w.recovers(when, scanning, c)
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
	c := base.rehearse(scanning, 1, store.OpWrite)
	full := storetest.Fault{Err: syscall.ENOSPC}
	for _, point := range c.points {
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
		w.recovers("after a full disk at "+point, scanning, c)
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
			c := base.rehearse(scenario.op, 1, store.OpWrite)
			for _, point := range c.points {
				w := base.fork()
				ctx, die := dying(t)
				spy := w.at(point, die, func(storetest.Call) storetest.Fault { return die() })
				if err := w.try(ctx, spy, scenario.op); err == nil && w.reached(spy, point) {
					t.Fatalf("survived %s", point)
				}
				w.recovers("after a kill at "+point, scenario.op, c)
			}
		})
	}
}

// A process stalls just before a write. Another finishes its run, and then a
// later one that undoes that work. The first then wakes and carries on.
func TestAZombieChangesNothing(t *testing.T) {
	t.Parallel()
	base := secondNight(t)
	undo := restoring(1)
	c := base.rehearse(scanning, 1, store.OpWrite)
	if !everyPoint { // those where only the file's version stands in its way
		c.points = append(c.points, "write /stages/day=2026-03-01/bucket=0/data.parquet #1", "write /stages/day=2026-03-02/bucket=0/data.parquet #1")
	}
	// And this is where only the run's end does.
	c.points = append(c.points, "stat /stages/day=2026-03-01/bucket=0/data.parquet #1")
	clean := base.fork()
	clean.do(scanning)
	clean.do(undo)
	undone := clean.rows()

	for _, point := range c.points {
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
		// One that had not yet begun its run finds the number taken. It then lists again, and rightly scans anew.
		want := undone
		if _, err := os.Stat(filepath.Join(w.dest, "_runs/000002.run.json")); err != nil {
			want = c.end()
		}
		err := errors.Join(w.try(t.Context(), new(storetest.Spy), scanning), w.try(t.Context(), new(storetest.Spy), undo))
		close(wake)
		if err := errors.Join(err, <-ended); err != nil {
			t.Fatalf("stalled at %s: %v", point, err)
		}
		same(t, "after a zombie woke at "+point, w.rows(), want)
		w.expectExported("after a zombie woke at " + point)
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

func TestScansThatOverlapDoNotFailASoundLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("a", synthetic{id: "a", day: 1, jobs: 2})
	const scans = coordinator.DefaultMaxTries + 2
	reading, goOn, ended := make(chan struct{}, scans), make(chan struct{}), make(chan error, scans)
	for range scans {
		var once sync.Once
		spy := &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
			if call.Op == store.OpRead && call.Key == "a" {
				once.Do(func() { reading <- struct{}{} })
				<-goOn
			}
			return storetest.Fault{}
		}}
		go func() { ended <- w.try(t.Context(), spy, scanning) }()
		select {
		case <-reading:
		case err := <-ended:
			t.Fatalf("a scan ended without reading the log: %v, %q", err, w.query("SELECT reason FROM {logs}"))
		}
	}
	close(goOn)
	for range scans {
		w.check(<-ended)
	}
	w.expectStages("a|a|2")
}
