package coordinator_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// rebuild returns the totals of a rebuild's last run, and which logs it opened.
func (w *world) rebuild(buckets int) (totals commit.Totals, opened []string) {
	w.t.Helper()
	spy := w.do(func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
		runs, err := c.Rebuild(ctx, coordinator.Rebuild{Dest: w.destURL(), Buckets: buckets})
		for _, run := range runs {
			totals = run.Totals
		}
		return err
	})
	return totals, w.opened(spy)
}

func (w *world) snapshotOf(log string) string {
	w.t.Helper()
	return filepath.Join(w.dest, w.query("SELECT snapshot FROM {logs} WHERE log LIKE '%/" + log + "'")[0])
}

func TestRebuildGivesTheSameRowsWithTheLogsDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.check(os.CopyFS(w.src, os.DirFS(fixture.Path(t, "testdata/logs"))))
	logs := w.scan().Listed
	want := w.rows()
	w.remove(".")
	w.check(os.Mkdir(w.src, 0o700))
	// Rows that were only carried over would keep these keys.
	w.do(func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
		_, err := c.Rebuild(ctx, coordinator.Rebuild{Dest: w.destURL(), Adjust: func(o *analyzer.Options, _ *config.Report) {
			o.Config.Jobs = []analyzer.JobRule{{Match: ".", Key: "other"}}
		}})
		return err
	})
	w.expect("SELECT DISTINCT job_key FROM {apps}", "other")
	w.scan(coordinator.Scan{Adjust: func(o *analyzer.Options, _ *config.Report) { o.Config.Jobs = nil }})
	if totals, _ := w.rebuild(0); totals.Recomputed != logs || logs < 14 {
		t.Errorf("restored %d of %d logs", totals.Recomputed, logs)
	}
	same(t, "rows", w.rows(), want)
}

func TestRebuildFallsBackToTheLogAndThenToTheRows(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"corrupt", "gone", "lost", "sound"} {
		w.put(name, synthetic{id: name, day: 1, jobs: 2})
	}
	w.scan()
	corrupt := w.snapshotOf("corrupt")
	w.check(os.Truncate(corrupt, 40))
	w.check(os.Remove(w.snapshotOf("lost")))
	w.check(os.Remove(w.snapshotOf("gone")))
	w.remove("gone")

	totals, opened := w.rebuild(0)
	same(t, "opened", opened, []string{"corrupt", "lost"})
	if totals.Recomputed != 1 || totals.Read != 2 || totals.Carried != 1 || len(totals.Warnings) != 3 || !strings.Contains(fmt.Sprint(totals.Warnings), corrupt) {
		t.Errorf("totals: %+v", totals)
	}
	w.expectStages("corrupt|corrupt|2", "gone|gone|2", "lost|lost|2", "sound|sound|2")
	w.expect("SELECT log FROM {logs} WHERE snapshot LIKE '_snapshots/000002/%' ORDER BY 1", "corrupt", "lost")
}

// newerSnapshot raises a snapshot's format version, in the frame that all versions share.
func newerSnapshot(snapshot []byte) []byte {
	body := snapshot[:len(snapshot)-4]
	binary.LittleEndian.PutUint32(body[4:], 1000)
	return binary.LittleEndian.AppendUint32(body, crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli)))
}

func TestANewerSnapshotIsKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("a", synthetic{id: "a", day: 1, jobs: 2})
	w.scan()
	path := w.snapshotOf("a")
	content, err := os.ReadFile(path)
	w.check(err)
	w.check(os.WriteFile(path, newerSnapshot(content), 0o600))

	totals, opened := w.rebuild(0)
	same(t, "opened", opened, []string{"a"})
	w.wait(2 * week)
	w.do(pruning(march(0)))
	if _, err := os.Stat(path); err != nil || len(totals.Warnings) != 1 {
		t.Errorf("the snapshot: %v; warnings: %v", err, totals.Warnings)
	}
}

func TestASnapshotBehindAStorageErrorIsKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("a", synthetic{id: "a", day: 1, jobs: 2})
	w.scan()
	before := w.snapshots()
	spy := &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
		if call.Op == store.OpRead && strings.HasPrefix(call.Key, "_snapshots/") {
			return storetest.Fault{Err: storetest.ErrInjected}
		}
		return storetest.Fault{}
	}}
	if err := w.try(t.Context(), spy, rebuilding(0)); err == nil || !strings.Contains(err.Error(), storetest.ErrInjected.Error()) {
		t.Errorf("got %v", err)
	}
	_, opened := w.rebuild(0)
	same(t, "opened", opened, nil)
	same(t, "snapshots", w.snapshots(), before)
}

func TestASnapshotIsNoMoreReadableThanItsLog(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("a", synthetic{id: "a", day: 1, jobs: 1})
	w.check(os.Chmod(filepath.Join(w.src, "a"), 0o600))
	w.scan()
	info, err := os.Stat(w.snapshotOf("a"))
	w.check(err)
	if info.Mode() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
}

func TestAGrowingRollingLogIsReadFromItsLastPart(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	lines := synthetic{id: "s", day: 1, jobs: 10, running: true}.lines()
	part := func(n int) string { return fmt.Sprintf("eventlog_v2_s/events_%d_s", n) }
	putPart := func(n, from, to int) { w.put(part(n), strings.Join(lines[from:to], "\n")+"\n") }
	w.put("eventlog_v2_s/appstatus_s.inprogress", "")
	putPart(1, 0, 10)
	putPart(2, 10, 20)
	putPart(3, 20, 25)
	w.scan()

	putPart(3, 20, 30)
	putPart(4, 30, len(lines))
	same(t, "opened", w.scan().opened, []string{part(3), part(4)})
	w.expectStages("eventlog_v2_s|s|10")
	w.expectNoStraySnapshots()

	whole := w.fork()
	w.check(os.RemoveAll(whole.dest))
	whole.scan()
	same(t, "rows", w.rows(), whole.rows())
}

var bucketFolder = regexp.MustCompile(`/bucket=\d+`)

func withoutBuckets(rows []string) []string {
	plain := make([]string, len(rows))
	for i, row := range rows {
		plain[i] = bucketFolder.ReplaceAllString(row, "")
	}
	slices.Sort(plain)
	return plain
}

func TestBucketsChangeWithoutLogsOrSnapshots(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i := range 12 {
		w.put(fmt.Sprint("log", i), synthetic{id: fmt.Sprint("app", i%10), day: 1 + i%2, jobs: 1 + i%3})
	}
	w.put("notes", "not a log")
	w.scan(coordinator.Scan{Buckets: 2, NoSnapshots: true})
	want := withoutBuckets(w.rows())

	for _, buckets := range []int{5, 1} {
		_, opened := w.rebuild(buckets)
		same(t, "opened", opened, nil)
		same(t, "rows", withoutBuckets(w.rows()), want)
		for _, table := range []string{"{logs}", "{stages}"} {
			w.expect(fmt.Sprintf("SELECT count(*) FROM %s WHERE bucket <> ('0x' || substr(md5(app_id), 1, 8))::BIGINT %% %d", table, buckets), "0")
		}
		same(t, "opened by the next scan", w.scan().opened, nil)
	}

	err := w.try(t.Context(), new(storetest.Spy), func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
		_, err := c.Scan(ctx, w.request(coordinator.Scan{Buckets: 2}))
		return err
	})
	if !errors.Is(err, coordinator.ErrRefused) || !strings.Contains(err.Error(), "rebuild "+w.dest+" --buckets 2") {
		t.Errorf("a scan with other buckets: %v", err)
	}
}

func TestFindingAnApplicationReadsOneBucket(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for i := range 8 {
		w.put(fmt.Sprint(i), synthetic{id: fmt.Sprintf("application_1700000000000_%04d", i), day: 1, jobs: 1})
	}
	w.put("rerun", synthetic{id: "application_1700000000000_0001", day: 2, jobs: 1})
	w.scan(coordinator.Scan{Buckets: 64})
	spy := new(storetest.Spy)
	state, err := manifest.Newest(t.Context(), spy.Wrap(storetest.Open(t, w.dest)))
	w.check(err)
	dataset := sink.ViewOf(state)
	spy.Reset()

	found, err := dataset.FindApp(t.Context(), "application_1700000000000_0001")
	w.check(err)
	if len(found) != 2 || filepath.Base(found[0].Log) != "rerun" {
		t.Fatalf("found %+v", found)
	}
	for _, call := range spy.Calls(store.OpRead) {
		// 58 is what DuckDB and Trino compute. A log without any time would be in 1970.
		if !strings.Contains(call.Key, "/bucket=58/") && !strings.Contains(call.Key, "1970") {
			t.Errorf("read %s", call.Key)
		}
	}
	if byKey, err := dataset.FindApp(t.Context(), found[1].AppKey); err != nil || !reflect.DeepEqual(byKey, found[1:]) {
		t.Errorf("by key: %+v, %v", byKey, err)
	}
}

func pruning(before time.Time) operation {
	return func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
		_, err := c.Prune(ctx, w.destURL(), app.Time(before.UnixMilli()))
		return err
	}
}

func TestPrunedLogsStayOutUntilTheyChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	streamer := synthetic{id: "streamer", day: 1, jobs: 1, running: true}.String() +
		fmt.Sprintf(`{"Event":"SparkListenerApplicationEnd","Timestamp":%d}`+"\n", march(20).UnixMilli())
	w.put("old", synthetic{id: "old", day: 1, jobs: 1})
	w.put("old copy", synthetic{id: "old", day: 1, jobs: 1})
	w.put("recent", synthetic{id: "recent", day: 15, jobs: 1})
	w.put("streamer", streamer)
	w.scan()
	w.check(os.WriteFile(filepath.Join(w.dest, "_snapshots/000001/0123.snap"), []byte("an orphan"), 0o600))

	w.do(pruning(march(10)))
	w.expectStages("recent|recent|1", "streamer|streamer|1")
	w.expect("SELECT log, status, pruned, snapshot IS NULL FROM {logs} ORDER BY 1",
		"old|skipped|true|true", "old copy|skipped|true|true", "recent|ok|false|false", "streamer|ok|false|false")
	w.expectNoStraySnapshots()

	same(t, "opened", w.scan(coordinator.Scan{RetryFailed: true}).opened, nil)
	w.do(rebuilding(0))
	w.put("old", synthetic{id: "old", day: 1, jobs: 2})
	w.expectStages("recent|recent|1", "streamer|streamer|1")
	w.scan()
	w.expectStages("old|old|2", "recent|recent|1", "streamer|streamer|1")
}
