package coordinator_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/dialect"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/worker"
)

// lake is a folder of Hudi tables and datasets.
type lake struct {
	*testing.T
	dir string
	db  *duck.DB
	spy *storetest.Spy
}

func newLake(t *testing.T) *lake {
	return &lake{t, t.TempDir(), duck.Open(t), new(storetest.Spy)}
}

// operate runs one operation with a coordinator and worker of its own, whose storage calls the spy then holds.
func operate[Request, Result any](l *lake, do func(*coordinator.Local, context.Context, Request) (Result, error), request Request) Result {
	l.Helper()
	l.spy.Reset()
	local := scantest.Start(l, openerWith(l.spy))
	defer local.Close()
	result, err := do(local, l.Context(), request)
	l.check(err)
	return result
}

func (l *lake) path(elem ...string) string { return filepath.Join(append([]string{l.dir}, elem...)...) }

func (l *lake) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lake) write(name, content string) {
	l.Helper()
	l.check(os.MkdirAll(filepath.Dir(l.path(name)), 0o755))
	l.check(os.WriteFile(l.path(name), []byte(content), 0o644))
}

// commit adds a synthetic commit of one file to a table, at noon on a day of January 2025.
func (l *lake) commit(table string, day, bytes int) {
	l.write(table+"/.hoodie/hoodie.properties", "hoodie.table.name="+table+"\nhoodie.table.version=6\nhoodie.table.timeline.timezone=UTC\n")
	l.write(fmt.Sprintf("%s/.hoodie/202501%02d120000000.commit", table, day),
		fmt.Sprintf(`{"operationType": "UPSERT", "partitionToWriteStats": {"": [{"path": "f_0-1-2_3.parquet", "totalWriteBytes": %d}]}}`, bytes))
}

func (l *lake) urls(paths ...string) (urls []place.URL) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = l.path(path)
		}
		urls = append(urls, storetest.URL(l, path))
	}
	return urls
}

// scan reads logs and tables into the dataset named dest.
func (l *lake) scan(dest string, logs []string, tables ...string) *coordinator.ScanSummary {
	l.Helper()
	return operate(l, (*coordinator.Local).Scan, coordinator.Scan{Dest: l.urls(dest)[0], Sources: l.urls(logs...), Timelines: hudijoin.Selection{Tables: l.urls(tables...)}})
}

func (l *lake) lines(dest, columns, table string) []string {
	return l.db.Lines("SELECT " + columns + " FROM " + duck.Table(l.path(dest), table) + " ORDER BY ALL")
}

func (l *lake) expect(dest, columns, table string, want ...string) {
	l.Helper()
	if diff := cmp.Diff(want, l.lines(dest, columns, table)); diff != "" {
		l.Errorf("%s of %s (-want +got):\n%s", columns, table, diff)
	}
}

// rows returns all that a dataset says of its Hudi tables, apart from their buckets.
func (l *lake) rows(dest string) (rows []string) {
	for _, table := range []string{"hudi_tables", "hudi_commits", "hudi_commit_stages", "hudi_commit_lookups", "hudi_table_findings"} {
		rows = append(rows, l.lines(dest, "* EXCLUDE (bucket)", table)...)
	}
	return rows
}

// touched returns the paths of the calls of some kinds that hold a text, below the lake.
func (l *lake) touched(text string, ops ...store.Op) (paths []string) {
	for _, call := range l.spy.Calls(ops...) {
		if path := strings.TrimPrefix(call.URL.Display(), l.dir+"/"); strings.Contains(path, text) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

const commitColumns = "table_name, day::TEXT, total_write_bytes"

func TestTimelineAndLogMayArriveInAnyOrder(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	a, b := fixture.Hudi(t, "1.2.0-writer-a"), fixture.Hudi(t, "1.2.0-writer-b")
	table := a.Tables[0].Dir

	l.scan("logs-first", []string{a.Log, b.Log})
	l.scan("logs-first", nil, table)
	l.scan("table-first", nil, table)
	l.expect("table-first", "count(app_key)", "hudi_commits", "0")
	l.scan("table-first", []string{b.Log})
	l.scan("table-first", []string{a.Log})
	if opened := l.touched(".hoodie"); opened != nil {
		t.Errorf("a scan without tables opened %v", opened)
	}
	want := l.rows("logs-first")
	if diff := cmp.Diff(want, l.rows("table-first")); diff != "" {
		t.Errorf("(-logs first +table first):\n%s", diff)
	}

	var writers []string
	for _, run := range []fixture.HudiRun{a, b} {
		for _, step := range run.Steps {
			for _, instant := range step.Instants {
				if instant.Operation == string(app.OpWrite) {
					writers = append(writers, instant.Instant+"|"+run.AppID)
				}
			}
		}
	}
	slices.Sort(writers)
	l.expect("table-first", "DISTINCT instant, app_id", "hudi_commit_stages", writers...)

	// The views find each byte again, in a stage and in a span.
	script, err := dialect.DuckDB(scantest.Open(t, l.path("table-first")).Manifest(), dialect.DuckDBOptions{})
	l.check(err)
	l.db.Exec(script...)
	total := l.db.One("SELECT sum(total_write_bytes) FROM hudi_commits")
	for view, table := range map[string]string{"stages_written": "stages", "hudi_spans_written": "hudi_spans"} {
		if got, want := l.db.One("SELECT sum(hudi_bytes_written) || ' in ' || count(*) FROM "+view), total+" in "+l.db.One("SELECT count(*) FROM "+table); got != want {
			t.Errorf("%s has %s rows, want %s", view, got, want)
		}
	}

	for _, rebuild := range []coordinator.Rebuild{{}, {Buckets: 7}} {
		rebuild.Dest = l.urls("logs-first")[0]
		operate(l, (*coordinator.Local).Rebuild, rebuild)
		if diff := cmp.Diff(want, l.rows("logs-first")); diff != "" {
			t.Errorf("after a rebuild into %d buckets (-want +got):\n%s", rebuild.Buckets, diff)
		}
	}
	l.expect("logs-first", "DISTINCT bucket = ('0x' || md5(table_path)[:8])::BIGINT % 7", "hudi_commits", "true")
}

func TestTimelinesAreScannedIncrementally(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commit("a", 1, 10)
	l.commit("a", 2, 20)
	l.commit("b", 2, 30)
	l.scan("out", nil, "a", "b")

	logs := []string{fixture.Path(t, "testdata", "logs", "old_spark24")}
	if runs := l.scan("out", logs, "a", "b").Runs; len(runs) != 1 {
		t.Errorf("a log without Hudi took runs %v", runs)
	}
	l.scan("out", logs, "a", "b")
	if changed := l.touched("", store.OpWrite, store.OpDelete); changed != nil {
		t.Errorf("with nothing new, changed %v", changed)
	}

	l.commit("a", 3, 40)
	l.scan("out", nil, "a", "b")
	l.expect("out", commitColumns, "hudi_commits", "a|2025-01-01|10", "a|2025-01-02|20", "a|2025-01-03|40", "b|2025-01-02|30")
	l.expect("out", "table_name, day::TEXT, instant_count", "hudi_tables", "a|2025-01-03|3", "b|2025-01-02|1")
	if opened := l.touched(".commit", store.OpRead); !slices.Equal(opened, []string{"a/.hoodie/20250103120000000.commit"}) {
		t.Errorf("opened %v", opened)
	}
	if changed := slices.Concat(l.touched("day=2025-01-01", store.OpWrite), l.touched(".hoodie", store.OpWrite, store.OpDelete)); changed != nil {
		t.Errorf("changed %v", changed)
	}

	l.check(os.Remove(l.path("a/.hoodie/20250103120000000.commit"))) // as a rollback does
	l.scan("out", nil, "a")
	l.scan("fresh", nil, "a", "b")
	if diff := cmp.Diff(l.rows("fresh"), l.rows("out")); diff != "" {
		t.Errorf("after a rollback (-fresh +incremental):\n%s", diff)
	}
	w := newWorld(t)
	w.dest = l.path("out")
	w.wait(2 * week)
	w.do(pruning(march(-1000)))
	if stored, _ := filepath.Glob(l.path("out", "_timelines", "*", "*")); len(stored) != 2 {
		t.Errorf("two weeks later, two tables keep %v", stored)
	}
}

func TestOneBadTimelineStopsNoOther(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	for _, table := range []string{"damaged", "gone", "good"} {
		l.commit(table, 1, 10)
	}
	l.scan("out", nil, "gone")
	l.check(os.Rename(l.path("gone"), l.path("away")))
	l.write("damaged/.hoodie/20250102120000000.commit", `{"partitionToWriteStats": {`)

	all := []string{"damaged", "gone", "good", "never"}
	for range 2 {
		if summary := l.scan("out", nil, all...).Timelines; len(summary.Failures) != 2 || len(summary.Damaged) != 1 || summary.Instants != 4 {
			t.Errorf("summary %+v", summary)
		}
	}
	if changed := l.touched("", store.OpWrite); changed != nil {
		t.Errorf("the same failures changed %v", changed)
	}
	l.expect("out", "parse_filename(table_path), status, regexp_extract(reason, '[.]hoodie/[^ :]*')", "hudi_tables",
		"damaged|partial|.hoodie/20250102120000000.commit", "gone|failed|.hoodie/hoodie.properties", "good|ok|NULL", "never|failed|.hoodie/hoodie.properties")
	l.expect("out", commitColumns+", problem IS NULL", "hudi_commits",
		"damaged|2025-01-01|10|true", "damaged|2025-01-02|NULL|false", "gone|2025-01-01|10|true", "good|2025-01-01|10|true")

	l.check(os.Rename(l.path("away"), l.path("gone")))
	l.commit("damaged", 2, 20)
	l.commit("never", 1, 10)
	l.scan("out", nil, all...)
	l.expect("out", "status", "hudi_tables", "ok", "ok", "ok", "ok")
}

func TestPrunedCommitsStayOut(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commit("a", 1, 10)
	l.commit("a", 9, 20)
	l.commit("b", 2, 30)
	l.scan("out", nil, "a", "b")
	for _, wantRuns := range []int{1, 0} {
		summary := operate(l, func(local *coordinator.Local, ctx context.Context, before time.Time) (*coordinator.PruneSummary, error) {
			return local.Prune(ctx, l.urls("out")[0], app.Time(before.UnixMilli()))
		}, time.Date(2025, 1, 5, 0, 0, 0, 0, time.UTC))
		if len(summary.Runs) != wantRuns || wantRuns > 0 && summary.Runs[0].Totals.PrunedInstants != 2 {
			t.Errorf("runs %v, want %d", summary.Runs, wantRuns)
		}
	}
	l.expect("out", commitColumns, "hudi_commits", "a|2025-01-09|20")
	l.commit("a", 10, 40)
	l.scan("out", nil, "a", "b")
	l.expect("out", commitColumns, "hudi_commits", "a|2025-01-09|20", "a|2025-01-10|40")
	l.expect("out", "table_name, instant_count", "hudi_tables", "a|2", "b|0")
}

func TestRebuildJudgesTimelinesWithoutThem(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commit("a", 1, 10)
	l.write("a/.hoodie/20250102120000000.rollback", "")
	l.scan("out", nil, "a")
	l.expect("out", "kind", "hudi_table_findings")
	l.check(os.RemoveAll(l.path("a")))
	l.check(os.RemoveAll(l.path("out", "hudi_commits", "day=2025-01-01")))

	operate(l, (*coordinator.Local).Rebuild, coordinator.Rebuild{Dest: l.urls("out")[0], Adjust: func(o *analyzer.Options, _ *config.Report) {
		o.Config.HudiTables = map[string]float64{"rollbacks": 1}
	}})
	l.expect("out", "kind", "hudi_table_findings", "rising_rollbacks")
	l.expect("out", commitColumns, "hudi_commits", "a|2025-01-01|10", "a|2025-01-02|NULL")
}

func TestLostTimelineIsReadAgain(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commit("a", 1, 10)
	l.commit("a", 2, 20)
	l.scan("out", nil, "a")
	l.check(os.RemoveAll(l.path("out", "_timelines")))
	l.check(os.Remove(l.path("a/.hoodie/20250102120000000.commit")))
	l.scan("out", nil, "a")
	l.expect("out", commitColumns, "hudi_commits", "a|2025-01-01|10")
	l.expect("out", "day::TEXT", "hudi_tables", "2025-01-01")
}

func TestATimelineThatIsBrieflyAbsentIsNotForgotten(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commit("a", 1, 10)
	l.scan("out", nil, "a")
	l.check(os.RemoveAll(l.path("a")))
	rebuild := func() []commit.Remark {
		runs := operate(l, (*coordinator.Local).Rebuild, coordinator.Rebuild{Dest: l.urls("out")[0]})
		l.expect("out", commitColumns, "hudi_commits", "a|2025-01-01|10")
		l.expect("out", "status", "hudi_tables", "ok")
		return runs[len(runs)-1].Totals.Warnings
	}
	l.check(os.Rename(l.path("out", "_timelines"), l.path("late")))
	without := rebuild()
	l.check(os.Rename(l.path("late"), l.path("out", "_timelines")))
	if with := rebuild(); len(without) != 1 || len(with) != 0 {
		t.Errorf("warnings without it: %v; with it: %v", without, with)
	}
}

func TestACoordinatorReadsNoSpans(t *testing.T) {
	t.Parallel()
	l, f := newLake(t), newFleet(t)
	a, b := fixture.Hudi(t, "1.2.0-writer-a"), fixture.Hudi(t, "1.2.0-writer-b")
	l.scan(f.dest, []string{a.Log}, a.Tables[0].Dir)
	f.startWorker(new(storetest.Spy), worker.Config{})
	spy := new(storetest.Spy)
	summary, err := coordinator.New(f.connect(), openerWith(spy), f.config).Scan(t.Context(), coordinator.Scan{Dest: f.destURL(), Sources: l.urls(b.Log)})
	if err != nil || len(summary.Runs) != 2 || summary.Runs[1].Totals.HudiTables != 1 {
		t.Fatalf("a new log was not joined: %+v, %v", summary, err)
	}
	for _, call := range spy.Calls() {
		if strings.Contains(call.Key, table.SpanEvidence) {
			t.Errorf("the coordinator touched %s", call.Key)
		}
	}
}

func TestAPoisonousTimelineFailsAlone(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commit("poison", 1, 10)
	l.commit("good", 1, 20)
	l.scan("out", nil, "poison", "good")
	l.commit("poison", 2, 30)
	l.commit("good", 2, 40)

	for deaths := 0; ; deaths++ {
		ctx, spy := poisoned(t, func(call storetest.Call) bool {
			return strings.Contains(call.URL.Path, "/poison/") && strings.HasSuffix(call.Key, ".commit")
		})
		local := scantest.Start(t, openerWith(spy))
		_, err := local.Scan(ctx, coordinator.Scan{Dest: l.urls("out")[0], Timelines: hudijoin.Selection{Tables: l.urls("poison", "good")}})
		local.Close()
		if err == nil {
			break
		}
		if ctx.Err() == nil || deaths > 10 {
			t.Fatalf("after %d deaths: %v", deaths, err)
		}
	}
	l.expect("out", "parse_filename(table_path), status, reason LIKE '3 workers died%'", "hudi_tables", "good|ok|NULL", "poison|failed|true")

	operate(l, (*coordinator.Local).Scan, coordinator.Scan{Dest: l.urls("out")[0], RetryFailed: true, Timelines: hudijoin.Selection{Tables: l.urls("poison")}})
	l.expect("out", "status, instant_count", "hudi_tables", "ok|2", "ok|2")
}

func TestAPanicLeavesNoStackInATablesRow(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.scan("out", nil) // the run that makes the dataset
	l.commit("a", 1, 10)
	var begun atomic.Bool // the coordinator looks at the table before that, and the worker after
	l.spy.Inject = func(call storetest.Call) storetest.Fault {
		if strings.HasSuffix(call.Key, ".run.json") && call.Op == store.OpWrite {
			begun.Store(true)
		}
		if begun.Load() && call.Op == store.OpRead && strings.HasSuffix(call.Key, "hoodie.properties") {
			panic("a bug")
		}
		return storetest.Fault{}
	}
	l.scan("out", nil, "a")
	l.expect("out", "status, reason", "hudi_tables", "failed|internal error: a bug")
}

func TestDiscoveryStaysWithinItsPrefixes(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	// The real log, with its three tables moved: one into the prefix, one beside it, one to nowhere.
	run := fixture.Hudi(t, "1.2.0-record-index")
	stored, err := os.ReadFile(run.Log)
	l.check(err)
	text, err := zstd.DecodeTo(nil, stored)
	l.check(err)
	var moves []string
	for i, dir := range []string{"lake/inside", "lake/../lake-private/outside", "lake/dropped"} {
		moves = append(moves, run.Tables[i].BasePath, l.dir+"/"+dir)
		if i < 2 {
			l.check(os.CopyFS(l.path(dir), os.DirFS(run.Tables[i].Dir)))
		}
	}
	l.write("logs/app", strings.NewReplacer(moves...).Replace(string(text)))

	summary := operate(l, (*coordinator.Local).Scan, coordinator.Scan{Dest: l.urls("out")[0], Sources: l.urls("logs"), Timelines: hudijoin.Selection{Discover: l.urls("lake")}})
	if got := summary.Timelines; got.Tables != 1 || len(got.Skipped) != 2 || got.Failures != nil {
		t.Errorf("summary %+v", got)
	}
	l.expect("out", "parse_filename(table_path), joined_count = instant_count", "hudi_tables", "inside|true")
	if calls := l.touched("lake-private"); calls != nil {
		t.Errorf("touched %v", calls)
	}
}

// The coordinator and its worker stop at each write of a timelines run in turn.
func TestTimelinesSurviveACrash(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.commit("a", 1, 10)
	l.commit("b", 1, 20)
	l.scan("before", nil, "a", "b")
	l.commit("a", 2, 30)

	step := int32(5)
	if testing.Short() {
		step = 20
	}
	for n, crashed := int32(1), true; crashed; n += step {
		dest := fmt.Sprint("crashed-", n)
		l.check(os.CopyFS(l.path(dest), os.DirFS(l.path("before"))))
		ctx, crash := context.WithCancel(t.Context())
		var writes atomic.Int32
		spy := &storetest.Spy{Inject: func(call storetest.Call) storetest.Fault {
			if call.Op == store.OpWrite && !strings.Contains(call.Key, "probe") && writes.Add(1) >= n {
				crash()
				return storetest.Fault{Err: storetest.ErrInjected}
			}
			return storetest.Fault{}
		}}
		local := scantest.Start(t, openerWith(spy))
		_, err := local.Scan(ctx, coordinator.Scan{Dest: l.urls(dest)[0], Timelines: hudijoin.Selection{Tables: l.urls("a", "b")}})
		local.Close()
		crash()
		crashed = err != nil
		script, err := dialect.DuckDB(scantest.Open(t, l.path(dest)).Manifest(), dialect.DuckDBOptions{})
		l.check(err)
		l.db.Exec(script...)
		if seen := l.db.One("SELECT count(*), sum(instant_count), (SELECT count(*) FROM hudi_commits) FROM hudi_tables"); seen != "2|2|2" && seen != "2|3|3" {
			t.Errorf("after %d writes, a reader counts these tables, instants and commits: %s", n, seen)
		}

		l.scan(dest, nil, "a", "b")
		l.expect(dest, commitColumns, "hudi_commits", "a|2025-01-01|10", "a|2025-01-02|30", "b|2025-01-01|20")
		l.expect(dest, "table_name, instant_count", "hudi_tables", "a|2", "b|1")
	}
}

func TestScansWithoutTablesDoNotLookForThem(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.scan("out", []string{fixture.Hudi(t, "1.2.0-writer-a").Log})
	if calls := slices.Concat(l.touched("_timelines"), l.touched("tables.json")); calls != nil {
		t.Errorf("touched %v", calls)
	}
}
