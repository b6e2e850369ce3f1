package coordinator_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/dataset"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/testkit/streamgen"
	"github.com/stagescan/stagescan/worker/source"
)

// stream began at noon on 1 March, so its first segment ends with 3 March.
var stream = streamgen.Stream{ID: "s", Start: march(1)}

// putDays writes the parts of the stream's days from..to, counted from 0, into a folder of the archive.
func (w *world) putDays(dir string, from, to int) {
	w.t.Helper()
	w.put(dir+"/"+stream.MarkerName(), "")
	for day := from; day <= to; day++ {
		w.put(dir+"/"+stream.PartName(day), stream.Day(day))
	}
}

// firstDays returns the stream's log as one file.
func firstDays(days int) string {
	var text strings.Builder
	for day := range days {
		text.WriteString(stream.Day(day))
	}
	return text.String()
}

// fresh returns a world with the same archive and no dataset.
func (w *world) fresh() *world {
	fresh := *w
	fresh.dest = filepath.Join(w.t.TempDir(), "out")
	return &fresh
}

func (w *world) table(name string) string { return duck.Table(w.dest, name) }

// expectStagesOfDays checks that each stage of the stream is there once, from one id up to the end of so many days.
func (w *world) expectStagesOfDays(first, days int) {
	w.t.Helper()
	all := days * streamgen.JobsPerDay
	w.expect("SELECT count(*), count(DISTINCT stage_id), min(stage_id), max(stage_id) FROM {stages}", fmt.Sprintf("%d|%[1]d|%d|%d", all-first, first, all-1))
	w.expect("SELECT count(*), max(stage_count) FROM {apps}", fmt.Sprintf("1|%d", all))
}

// firstStageOn returns the id of the first stage in the segment of a day in March: that of the commit that ran at its midnight.
func firstStageOn(day int) int { return (day-1)*streamgen.JobsPerDay - streamgen.JobsPerDay/2 - 2 }

func keyedAs(job string) coordinator.Adjust {
	return func(o *analyzer.Options, _ *config.Report) {
		o.Config.Jobs = []analyzer.JobRule{{Match: ".", Key: job}}
	}
}

func TestANightOfAStreamTouchesOnlyItsLastDays(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.putDays("in", 0, 5)
	w.scan()
	w.putDays("in", 6, 6)
	spy := w.do(scanning)

	same(t, "the parts that were opened", w.opened(spy), []string{"in/" + stream.PartName(5), "in/" + stream.PartName(6)})
	w.expect("SELECT array_to_string(segment_days, ' ') FROM {logs}", "2026-03-01 2026-03-04 2026-03-05 2026-03-06 2026-03-07 2026-03-08")
	var written []string
	for f := range w.state().AllFiles() {
		if strings.Contains(f.Key, "/000002-") && !table.IsOfWhole(f.Table) {
			written = append(written, f.Day)
		}
	}
	slices.Sort(written)
	same(t, "the days with new files of work", slices.Compact(written), []string{"2026-03-07", "2026-03-08"})
	read := slices.DeleteFunc(spy.Calls(store.OpRead), func(call storetest.Call) bool { return !strings.HasSuffix(call.Key, ".snap") })
	if n := len(w.snapshots()); len(read) != 1 || n != 5+2 {
		t.Errorf("read %d snapshots and has %d; want the last segment's, and five sealed ones and two of the last", len(read), n)
	}
}

func TestNightlyScansOfAStreamGiveTheRowsOfOneScan(t *testing.T) {
	t.Parallel()
	layouts := map[string]func(w *world, day int){
		"rolling":  func(w *world, day int) { w.putDays("in", day, day) },
		"one file": func(w *world, day int) { w.put("s.inprogress", firstDays(day+1)) },
	}
	for name, grow := range layouts {
		for _, scan := range []coordinator.Scan{{}, {NoSnapshots: true}} {
			t.Run(fmt.Sprint(name, scan.NoSnapshots), func(t *testing.T) {
				if testing.Short() && (scan.NoSnapshots || name != "rolling") {
					t.Skip("one layout shows any race")
				}
				w := newWorld(t)
				for day := range 6 {
					grow(w, day)
					w.scan(scan)
				}
				w.expectStagesOfDays(0, 6)
				once := w.fresh()
				once.scan(scan)
				same(t, "the rows", w.rows(), once.rows())
				w.expectNoStraySnapshots()
			})
		}
	}
}

func TestCuttingAStreamChangesOnlyWhereItsRowsLie(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.putDays("in", 0, 5)
	w.scan()
	logs, err := source.Logs(t.Context(), w.src)
	w.check(err)
	uncut := w.fresh()
	w.check(dataset.Write(t.Context(), uncut.dest, 1, func(yield func(*app.Analysis, error) bool) {
		yield(analyzer.Analyze(t.Context(), logs[0], analyzer.Options{}))
	}))

	w.expect("SELECT count(*), max(span_id), count(DISTINCT day) FROM "+w.table("hudi_spans"), "576|575|5")
	// Findings and verdicts on streams are made for each segment, and so are the figures of apps that rest on them or quote counts.
	ofSegments := "'day', 'withheld_checks', 'total_recoverable_core_ms', 'hudi_caveats'"
	for _, schema := range table.OfApps() {
		if schema.Name == "findings" || schema.Name == "streams" {
			continue
		}
		rows := func(w *world) []string {
			return w.query("SELECT t::VARCHAR FROM (SELECT COLUMNS(lambda c: c NOT IN (" + ofSegments + ")) FROM " + w.table(schema.Name) + ") t ORDER BY 1")
		}
		same(t, schema.Name, rows(w), rows(uncut))
	}
}

func TestPruneTakesTheOldDaysOfARunningStream(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.putDays("in", 0, 5)
	w.scan()
	before := w.rows()
	w.do(pruning(march(5)))
	w.expectStagesOfDays(firstStageOn(5), 6)
	w.expect("SELECT count(*) FROM "+w.table("usage"), "7")
	w.expectNoStraySnapshots()

	restored := w.fork()
	restored.do(restoring(1))
	same(t, "the restored rows", restored.rows(), before)

	// Neither a log that is read again from its start, nor one that has moved, brings them back.
	w.putDays("in", 0, 6)
	w.scan(coordinator.Scan{Adjust: keyedAs("renamed")})
	w.expectStagesOfDays(firstStageOn(5), 7)
	w.move("in", "moved")
	w.putDays("moved", 7, 7)
	w.scan()
	w.expectStagesOfDays(firstStageOn(5), 8)

	w.do(pruning(march(30)))
	w.expect("SELECT count(*) FROM {stages}", "0")
	w.expectNoStraySnapshots()
}

func TestPrunedDaysStayOutWhenASingleFileMoves(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("in/s.inprogress", firstDays(6))
	w.scan()
	w.do(pruning(march(5)))
	w.move("in", "moved")
	w.put("moved/s.inprogress", firstDays(7))
	w.scan()
	w.expectStagesOfDays(firstStageOn(5), 7)
}

func TestAFailureOnAPrunedDayStillDecidesTheOutcome(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	stopped := firstDays(6) + `{"Event":"org.apache.spark.sql.streaming.StreamingQueryListener$QueryTerminatedEvent","id":"0c1d","runId":"9e8f"}` + "\n" +
		fmt.Sprintf(`{"Event":"SparkListenerApplicationEnd","Timestamp":%d}`+"\n", march(7).Add(time.Hour).UnixMilli())
	troubled := strings.Replace(stopped, `{"Result":"JobSucceeded"}`, `{"Result":"JobFailed","Exception":{"Message":"no room"}}`, 1)
	w.put("calm", strings.Replace(stopped, `"App ID":"s"`, `"App ID":"calm"`, 1))
	w.put("troubled", troubled)
	w.scan()
	w.do(pruning(march(5)))
	w.do(rebuilding(0))
	w.expect("SELECT log, outcome, failed_job_count FROM {apps} ORDER BY 1", "calm|succeeded|0", "troubled|unknown|1")
}

func TestOneEventWithAWrongClockStopsNoCuts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	nextYear := fmt.Sprintf(`{"Event":"SparkListenerJobStart","Job ID":1000000,"Submission Time":%d}`+"\n", march(1).AddDate(1, 0, 0).UnixMilli())
	w.put("s.inprogress", firstDays(4)+nextYear+stream.Day(4)+stream.Day(5))
	w.scan()
	w.expect("SELECT array_to_string(segment_days, ' ') FROM {logs}", "2026-03-01 2026-03-04 2026-03-05 2026-03-06 2026-03-07")
}

func TestALostSegmentIsReadAgainOrElseNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.putDays("in", 0, 4)
	w.scan()
	lose := func() {
		w.check(os.WriteFile(filepath.Join(w.dest, w.query("SELECT segment_snapshots[1] FROM {logs}")[0]), []byte("damaged"), 0o644))
	}
	lose()
	w.putDays("in", 5, 5)
	w.scan(coordinator.Scan{Adjust: keyedAs("second")})
	w.expect("SELECT job_key, count(*) FROM {stages} GROUP BY ALL", fmt.Sprint("second|", 6*streamgen.JobsPerDay))

	lose()
	w.remove("in/" + stream.PartName(0))
	w.putDays("in", 6, 6)
	failures := w.scan(coordinator.Scan{Adjust: keyedAs("third")}).Failures
	if len(failures) != 1 || !strings.Contains(failures[0].Reason, "its work on 2026-03-01") {
		t.Fatalf("failures: %+v", failures)
	}
	w.do(rebuilding(0))
	w.expectStagesOfDays(0, 6)

	w.do(pruning(march(4)))
	w.scan(coordinator.Scan{RetryFailed: true})
	w.expectStagesOfDays(firstStageOn(4), 7)
	w.expect("SELECT DISTINCT job_key FROM {stages}", "third")
}

func TestAStreamKeepsItsRowsWhenItsLogIsOverwritten(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.put("log", firstDays(4))
	w.scan()
	w.put("log", synthetic{id: "other", day: 9, jobs: 1})
	w.scan()
	w.expectStages("log|other|1", fmt.Sprint("log#20260301T120000.000Z|s|", 4*streamgen.JobsPerDay))
	w.expectNoStraySnapshots()
}

func TestAStreamCountsOnceWhateverIsDoneToItsDataset(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			if testing.Short() && seed != 1 {
				t.Skip("one seed shows any race")
			}
			t.Parallel()
			w, random := newWorld(t), rand.New(rand.NewPCG(seed, 19))
			dir, days, prunedBefore, first := "in", 4, 0, 0
			w.putDays(dir, 0, days-1)
			w.scan()
			for step := range 10 {
				var adjust coordinator.Adjust
				choice := (int(seed) + step + random.IntN(2)) % 7
				t.Log("step", step, "choice", choice, "days", days)
				switch choice {
				case 0:
					w.do(rebuilding(1 + random.IntN(5)))
				case 1:
					w.do(func(ctx context.Context, c *coordinator.Coordinator, w *world) error {
						_, err := c.Rebuild(ctx, coordinator.Rebuild{Dest: w.destURL(), Adjust: keyedAs(fmt.Sprint("job", step))})
						return err
					})
				case 2:
					prunedBefore = max(prunedBefore, 4+random.IntN(days-2))
					w.do(pruning(march(prunedBefore)))
					first = firstStageOn(prunedBefore)
				case 3:
					w.move(dir, dir+"-moved")
					dir += "-moved"
				case 4:
					w.remove(dir + "/" + stream.PartName(random.IntN(days-2)))
				case 5:
					w.putDays(fmt.Sprint("copy", step), 0, days-2)
				case 6:
					adjust = keyedAs(fmt.Sprint("job", step))
				}
				w.expectStagesOfDays(first, days)
				w.putDays(dir, days, days)
				days++
				if failures := w.scan(coordinator.Scan{Adjust: adjust}).Failures; len(failures) > 0 {
					t.Fatalf("failures: %+v", failures)
				}
				w.expectStagesOfDays(first, days)
				w.expect("SELECT count(DISTINCT (log, job_key, bucket)) FROM {stages}", "1")
				w.expect("SELECT count(*) = count(DISTINCT span_id) FROM "+w.table("hudi_spans"), "true")
			}
			w.rows()
			w.expectNoStraySnapshots()
		})
	}
}
