package coordinator_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/worker"
)

// march returns noon of a day in March 2026, on which the synthetic applications run.
func march(day int) time.Time { return time.Date(2026, 3, day, 12, 0, 0, 0, time.UTC) }

// synthetic describes a made-up event log with one stage in each job.
type synthetic struct {
	id      string
	attempt int // 0 outside YARN
	day     int
	jobs    int
	running bool // it has no end event
}

func (s synthetic) lines() []string {
	now := march(s.day).UnixMilli()
	attempt := ""
	if s.attempt > 0 {
		attempt = fmt.Sprintf(`,"App Attempt ID":"%d"`, s.attempt)
	}
	lines := []string{
		`{"Event":"SparkListenerLogStart","Spark Version":"3.5.1"}`,
		fmt.Sprintf(`{"Event":"SparkListenerApplicationStart","App Name":"synthetic","App ID":%q,"Timestamp":%d,"User":"ann"%s}`, s.id, now, attempt),
	}
	for job := range s.jobs {
		stage := fmt.Sprintf(`{"Stage ID":%d,"Stage Attempt ID":0,"Stage Name":"count","Number of Tasks":0,"Submission Time":%d`, job, now)
		lines = append(lines,
			fmt.Sprintf(`{"Event":"SparkListenerJobStart","Job ID":%d,"Submission Time":%d,"Stage Infos":[%s}],"Stage IDs":[%[1]d]}`, job, now, stage),
			fmt.Sprintf(`{"Event":"SparkListenerStageSubmitted","Stage Info":%s}}`, stage),
			fmt.Sprintf(`{"Event":"SparkListenerStageCompleted","Stage Info":%s,"Completion Time":%d}}`, stage, now+100),
			fmt.Sprintf(`{"Event":"SparkListenerJobEnd","Job ID":%d,"Completion Time":%d,"Job Result":{"Result":"JobSucceeded"}}`, job, now+100))
		now += 100
	}
	if !s.running {
		lines = append(lines, fmt.Sprintf(`{"Event":"SparkListenerApplicationEnd","Timestamp":%d}`, now))
	}
	return lines
}

func (s synthetic) String() string { return strings.Join(s.lines(), "\n") + "\n" }

// world is an archive and a dataset, both on local disk.
type world struct {
	t         *testing.T
	db        *duck.DB
	src, dest string
	config    coordinator.Config
	worker    worker.Config
	writes    int
	waited    time.Duration
}

func newWorld(t *testing.T) *world {
	return &world{
		t: t, db: duck.Open(t), src: t.TempDir(), dest: filepath.Join(t.TempDir(), "out"),
		config: coordinator.Config{Poll: 100 * time.Millisecond}, worker: worker.Config{Slots: 2, RetryDelay: time.Millisecond},
	}
}

// within returns the same world, reporting to a subtest.
func (w *world) within(t *testing.T) *world {
	sub := *w
	sub.t, sub.db = t, w.db.For(t)
	return &sub
}

// fork returns a world with the same archive and a copy of the dataset.
func (w *world) fork() *world {
	fork := *w
	fork.dest = filepath.Join(w.t.TempDir(), "out")
	if _, err := os.Stat(w.dest); err == nil {
		w.check(os.CopyFS(fork.dest, os.DirFS(w.dest)))
	}
	return &fork
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// put writes a file of the archive. Its time is in April 2026, and later than any before.
func (w *world) put(name string, content any) {
	w.t.Helper()
	path := filepath.Join(w.src, name)
	w.check(os.MkdirAll(filepath.Dir(path), 0o777))
	w.check(os.WriteFile(path, []byte(fmt.Sprint(content)), 0o644))
	w.writes++
	w.check(os.Chtimes(path, time.Time{}, march(40).Add(time.Duration(w.writes)*time.Second)))
}

func (w *world) remove(name string) {
	w.t.Helper()
	w.check(os.RemoveAll(filepath.Join(w.src, name)))
}

func (w *world) destURL() place.URL { return storetest.URL(w.t, w.dest) }

// unsynced spares the tests from waiting for the disk.
type unsynced struct{ store.Store }

func (s unsynced) Create(ctx context.Context, key string, opts store.WriteOptions) (store.Writer, error) {
	opts.NoSync = true
	return s.Store.Create(ctx, key, opts)
}

func openerWith(spy *storetest.Spy) *store.Opener {
	return &store.Opener{Wrap: func(s store.Store) store.Store { return spy.Wrap(unsynced{s}) }}
}

// operation is one command of a user's.
type operation func(ctx context.Context, c *coordinator.Coordinator, w *world) error

// try carries out an operation as a process of its own would: with a new queue and worker.
func (w *world) try(ctx context.Context, spy *storetest.Spy, op operation) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	local, err := coordinator.StartLocal(ctx, openerWith(spy), w.config, w.worker)
	if err != nil {
		return err
	}
	defer local.Close()
	return op(ctx, local.Coordinator, w)
}

// do carries out an operation that must succeed, and returns the spy on its storage calls.
func (w *world) do(op operation) *storetest.Spy {
	w.t.Helper()
	spy := new(storetest.Spy)
	w.check(w.try(w.t.Context(), spy, op))
	return spy
}

func (w *world) request(scan coordinator.Scan) coordinator.Scan {
	scan.Sources, scan.Dest = []place.URL{storetest.URL(w.t, w.src)}, w.destURL()
	return scan
}

func scanning(ctx context.Context, c *coordinator.Coordinator, w *world) error {
	_, err := c.Scan(ctx, w.request(coordinator.Scan{}))
	return err
}

func rebuilding(buckets int) operation {
	return func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
		_, err := c.Rebuild(ctx, coordinator.Rebuild{Dest: w.destURL(), Buckets: buckets})
		return err
	}
}

func restoring(run int) operation {
	return func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
		_, err := c.Restore(ctx, w.destURL(), run)
		return err
	}
}

// scanned is what a scan reported, and which files of the archive it opened.
type scanned struct {
	*coordinator.ScanSummary
	opened []string
}

func (w *world) scan(settings ...coordinator.Scan) (got scanned) {
	w.t.Helper()
	spy := w.do(func(ctx context.Context, c *coordinator.Coordinator, w *world) (err error) {
		got.ScanSummary, err = c.Scan(ctx, w.request(append(settings, coordinator.Scan{})[0]))
		return err
	})
	got.opened = w.opened(spy)
	return got
}

func (w *world) opened(spy *storetest.Spy) []string {
	var names []string
	for _, call := range spy.Calls(store.OpRead) {
		if name, ok := strings.CutPrefix(call.URL.LocalPath(), w.src+"/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// query runs SQL in which {name} is the plain glob of a table, and shortens the archive's URLs.
func (w *world) query(sql string) []string {
	w.t.Helper()
	for _, table := range []string{"logs", "apps", "stages", "jobs"} {
		sql = strings.ReplaceAll(sql, "{"+table+"}", duck.Table(w.dest, table))
	}
	lines := w.db.Lines(sql)
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], "file://"+w.src+"/", "")
	}
	return lines
}

func (w *world) expect(sql string, want ...string) {
	w.t.Helper()
	same(w.t, sql, w.query(sql), want)
}

// expectStages checks whose stages the dataset has, as "log|app_id|count".
func (w *world) expectStages(want ...string) {
	w.t.Helper()
	w.expect("SELECT log, app_id, count(*) FROM {stages} GROUP BY ALL ORDER BY ALL", want...)
}

// callsOn counts the storage calls of one kind on one key.
func callsOn(spy *storetest.Spy, op store.Op, key string) int {
	return len(slices.DeleteFunc(spy.Calls(op), func(call storetest.Call) bool { return call.Key != key }))
}

func same(t *testing.T, what string, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("%s (-want +got):\n%s", what, cmp.Diff(want, got))
	}
}

// files returns the content of every file below a folder, by relative path.
func (w *world) files(dir string) map[string][]byte {
	w.t.Helper()
	files := map[string][]byte{}
	w.check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[strings.TrimPrefix(path, dir+"/")], err = os.ReadFile(path)
		}
		return err
	}))
	return files
}

// rowsOfFile remembers what DuckDB read from a file of some content, as most rounds of a test write the same bytes.
var rowsOfFile sync.Map

var nullField = regexp.MustCompile(`, '\w+': NULL|, 'segment_days': \[\]`)

// rowsOf returns the rows of a table's file, each with its table and partition. The names
// of snapshots are left out, since they hold the number of a run, and so are NULLs, which a later column is in older rows.
func (w *world) rowsOf(folder, key string) (all []string) {
	w.t.Helper()
	path := filepath.Join(w.dest, key)
	content, err := os.ReadFile(path)
	w.check(err)
	hash := sha256.Sum256(content)
	rows, ok := rowsOfFile.Load(hash)
	if !ok {
		columns := "*"
		if strings.HasPrefix(folder, "logs/") {
			// Format 1 lacks the version of the replay, which has tests of its own.
			columns = "COLUMNS(lambda c: c NOT IN ('snapshot', 'segment_snapshots', 'replay_version')), snapshot IS NOT NULL AS snapshot"
		}
		rows = w.db.Lines("SELECT t::VARCHAR FROM (SELECT " + columns + " FROM read_parquet(" + duck.Quote(path) + ", hive_partitioning = false)) t")
		rowsOfFile.Store(hash, rows)
	}
	for _, row := range rows.([]string) {
		all = append(all, folder+" "+nullField.ReplaceAllString(row, ""))
	}
	return all
}

// rowsIn returns every row of every table of a state, sorted.
func (w *world) rowsIn(m *manifest.Manifest) (all []string) {
	w.t.Helper()
	for f := range m.AllFiles() {
		all = append(all, w.rowsOf(filepath.Dir(f.PlainKey(f.Table)), f.Key)...)
	}
	slices.Sort(all)
	return all
}

// state returns what a reader sees now.
func (w *world) state() *manifest.Manifest {
	w.t.Helper()
	return scantest.Open(w.t, w.dest).Manifest()
}

// rows returns every row that plain globs find, sorted. Between runs, readers of the manifest must find the same.
func (w *world) rows() (all []string) {
	w.t.Helper()
	paths, err := filepath.Glob(filepath.Join(w.dest, "[^_]*/*/*/*"))
	w.check(err)
	for _, path := range paths {
		key := strings.TrimPrefix(path, w.dest+"/")
		all = append(all, w.rowsOf(filepath.Dir(key), key)...)
	}
	slices.Sort(all)
	same(w.t, "the globs' rows against the manifest's", all, w.rowsIn(w.state()))
	return all
}

// wait moves the clock of later operations on.
func (w *world) wait(d time.Duration) {
	w.waited += d
	waited := w.waited
	w.config.Now = func() time.Time { return time.Now().Add(waited) }
}

const week = 7 * 24 * time.Hour

// expectNoStraySnapshots checks that a week later the snapshots on disk are just those that the logs table names.
func (w *world) expectNoStraySnapshots() {
	w.t.Helper()
	later := w.fork()
	later.wait(week + time.Minute)
	later.do(pruning(march(-1000)))
	later.expect("SELECT DISTINCT unnest(list_append(segment_snapshots, snapshot)) FROM {logs} WHERE snapshot IS NOT NULL ORDER BY 1", later.snapshots()...)
}

// snapshots lists the snapshot files, as the logs table names them.
func (w *world) snapshots() []string {
	paths, err := filepath.Glob(filepath.Join(w.dest, "_snapshots/*/*"))
	w.check(err)
	for i := range paths {
		paths[i] = strings.TrimPrefix(paths[i], w.dest+"/")
	}
	return paths
}
