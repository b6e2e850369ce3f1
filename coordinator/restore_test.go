package coordinator_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/storetest"
)

func (w *world) expectRefusal(op operation, reason string) {
	w.t.Helper()
	spy := new(storetest.Spy)
	err := w.try(w.t.Context(), spy, op)
	if !errors.Is(err, coordinator.ErrRefused) || !strings.Contains(err.Error(), reason) || len(spy.Calls(store.OpWrite)) > 0 {
		w.t.Fatalf("got %v after %d writes, want a refusal with %q", err, len(spy.Calls(store.OpWrite)), reason)
	}
}

func TestRestoreUndoesEachCommand(t *testing.T) {
	t.Parallel()
	base := secondNight(t)
	before := base.rows()
	for name, op := range map[string]operation{
		"scan": scanning, "prune": pruning(march(30)), "rebucket": rebuilding(4),
		"rebuild in two runs": func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
			_, err := c.Rebuild(ctx, coordinator.Rebuild{Dest: w.destURL(), Buckets: 3, Adjust: naming("other", 1)})
			return err
		},
	} {
		w := base.fork()
		w.do(op)
		after := w.rows()
		if slices.Equal(before, after) {
			t.Fatalf("%s changed nothing", name)
		}
		w.do(restoring(0))
		same(t, "after undoing a "+name, w.rows(), before)
		if w.state().Buckets() != 1 {
			t.Errorf("%d buckets after undoing a %s", w.state().Buckets(), name)
		}
		w.do(restoring(0))
		same(t, "after undoing the restore of a "+name, w.rows(), after)
	}
}

func TestRestoreUndoesAPruneOfHudiTablesToo(t *testing.T) {
	t.Parallel()
	w := ofFormat1(t)
	before, neverPruned := w.rows(), w.fork()
	w.expectRefusal(restoring(0), "format 1")
	w.do(pruning(march(1000)))
	if rows := strings.Join(w.rows(), "\n"); strings.Contains(rows, "hudi_commits/") || strings.Contains(rows, "\nstages/") {
		t.Fatalf("the prune left %s", rows)
	}
	w.do(restoring(0))
	same(t, "restored", w.rows(), before)

	// All that a rebuild needs has come back for good.
	w.wait(2 * week)
	w.do(pruning(march(0)))
	if totals, _ := w.rebuild(0); totals.HudiTables != 1 || len(totals.Warnings) > 0 {
		t.Errorf("a rebuild of the timeline: %+v", totals)
	}
	neverPruned.rebuild(0) // as this release's rules give other rows than the stored ones
	same(t, "rebuilt", w.rows(), neverPruned.rows())
}

func TestRepeatingAnInterruptedRestoreDoesNotUndoIt(t *testing.T) {
	t.Parallel()
	w := overPruned(t)
	ctx, die := dying(t)
	spy := w.at("write /_runs/000003.done.json #1", die, func(storetest.Call) storetest.Fault { return die() })
	if err := w.try(ctx, spy, restoring(0)); err == nil {
		t.Fatal("the restore survived")
	}
	w.do(restoring(0))
	w.expectStages("a|a|2", "b|b|1", "c|c|1")
	if writes := w.do(restoring(1)).Calls(store.OpWrite); len(writes) > 0 {
		t.Errorf("restoring the same run again wrote %v", writes)
	}
}

func TestRestoreUndoesAllOfACommandThatWasInterruptedAndRepeated(t *testing.T) {
	t.Parallel()
	base := ofFormat1(t)
	base.scan()
	want := base.rows()
	for name, op := range map[string]operation{
		"prune": pruning(march(1000)),
		"rebuild": func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
			_, err := c.Rebuild(ctx, coordinator.Rebuild{Dest: w.destURL(), Buckets: 3, Adjust: naming("other", 1)})
			return err
		},
	} {
		w := base.fork()
		ctx, die := dying(t)
		firstPlan := fmt.Sprintf("write /_runs/%06d.plan.json #1", base.state().Run+1)
		if err := w.try(ctx, w.at(firstPlan, die, func(storetest.Call) storetest.Fault { return die() }), op); err == nil {
			t.Fatalf("the %s survived", name)
		}
		w.do(op)
		w.do(restoring(0))
		same(t, "after undoing a "+name, w.rows(), want)
	}
}

func TestRestoreSaysWhatItCannotDo(t *testing.T) {
	t.Parallel()
	w := withoutLogs(t)
	w.expectRefusal(restoring(0), "keeps no state from before")
	w.do(pruning(march(2)))
	w.expectRefusal(restoring(9), "runs 1 to 2 are kept")

	w.wait(week - time.Hour)
	w.do(rebuilding(0))
	w.fork().do(restoring(1))
	w.wait(2 * time.Hour)
	w.do(rebuilding(0))
	w.expectRefusal(restoring(1), "no longer kept; runs 2 to 4")
}

// Commands follow each other at random, days apart, with the logs gone. After
// each, every state that is promised must be whole, and no file may be kept for nothing.
func TestRetentionKeepsWhatIsPromisedAndNoMore(t *testing.T) {
	t.Parallel()
	seeds := uint64(4)
	if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		rowsOfRun, finishedAt := map[int][]string{}, map[int]time.Duration{}
		for step := range 14 {
			w.wait(time.Duration(random.IntN(4*24))*time.Hour + time.Minute)
			switch choice := random.IntN(6); {
			case choice < 2 || step == 0:
				name := fmt.Sprint("log", random.IntN(3))
				w.put(name, synthetic{id: name, day: 1 + random.IntN(3), jobs: 1 + step})
				w.scan()
				w.remove(name)
			case choice == 2:
				w.do(pruning(march(2 + random.IntN(3))))
			case choice == 3:
				w.do(rebuilding(random.IntN(3)))
			default:
				now := w.state()
				w.do(restoring(now.Retention.Horizon + random.IntN(now.Run-now.Retention.Horizon+1)))
			}
			if now := w.state(); rowsOfRun[now.Run] == nil {
				rowsOfRun[now.Run], finishedAt[now.Run] = w.rows(), w.waited
			}
			horizon := w.state().Retention.Horizon
			if horizon > 1 && w.waited-finishedAt[horizon] < week-time.Minute {
				t.Fatalf("seed %d, step %d: run %d was given up %s after it was superseded", seed, step, horizon-1, w.waited-finishedAt[horizon])
			}
			for run := horizon; run <= w.state().Run; run++ {
				m, err := manifest.Load(t.Context(), storetest.Open(t, w.dest), run)
				w.check(err)
				same(t, fmt.Sprintf("seed %d, step %d, run %d", seed, step, run), w.rowsIn(m), rowsOfRun[run])
				w.check(m.EachLog(t.Context(), func(row *table.LogRow) {
					if _, err := m.ReadSnapshot(t.Context(), row.Snapshot); row.HasRows && err != nil {
						t.Errorf("seed %d, step %d, run %d: %v", seed, step, run, err)
					}
				}))
			}
		}

		w.wait(2 * week)
		w.do(pruning(march(0)))
		w.expectNoStraySnapshots()
		var listed []string
		for f := range w.state().AllFiles() {
			listed = append(listed, strings.TrimPrefix(f.Key, "_data/"))
		}
		same(t, "table files", slices.Sorted(maps.Keys(w.files(filepath.Join(w.dest, "_data")))), slices.Sorted(slices.Values(listed)))
		for _, pattern := range []string{"_manifests/*", "_iceberg/logs/metadata/*.json", "_iceberg/logs/metadata/*-list.avro", "_iceberg/*.text"} {
			if kept, _ := filepath.Glob(filepath.Join(w.dest, pattern)); len(kept) != 2 {
				t.Errorf("seed %d: the last two runs keep %q", seed, kept)
			}
		}
	}
}

func TestAViewKeepsShowingItsRun(t *testing.T) {
	t.Parallel()
	for name, w := range map[string]*world{"format 1": ofFormat1(t), "format 2": withoutLogs(t)} {
		view := scantest.Open(t, w.dest)
		read := func() (rows []string) {
			var key string
			var id, bucket int
			var at app.Time
			w.check(view.Read(t.Context(), sink.Selection{Table: "stages"}, sink.Into{"app_key": &key, "stage_id": &id, "bucket": &bucket, "submitted_at": &at}, func() error {
				rows = append(rows, fmt.Sprint(key, "|", id, "|", bucket, "|", int64(at)))
				return nil
			}))
			slices.Sort(rows)
			return rows
		}
		want := slices.Sorted(slices.Values(w.query("SELECT app_key, stage_id, bucket, coalesce(epoch_ms(submitted_at), 0) FROM {stages}")))
		for _, op := range []operation{rebuilding(5), pruning(march(1000))} {
			same(t, name, read(), want)
			w.do(op)
		}
		w.expectStages()
		same(t, name+" after a prune", read(), want)
	}
}

func TestAPruneLooksForExpiredFilesOnce(t *testing.T) {
	t.Parallel()
	w := secondNight(t)
	w.scan()
	w.wait(8 * 24 * time.Hour)
	// The first prune moves the horizon, so that its run sweeps. The second has no run.
	for _, prune := range []string{"first", "second"} {
		if listings := callsOn(w.do(pruning(march(30))), store.OpList, manifest.DataDir); listings != 1 {
			t.Errorf("the %s prune listed the table files %d times", prune, listings)
		}
	}
}
