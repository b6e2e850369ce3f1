package analyzer_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/streamgen"
)

// shelf keeps sealed segments by their digests.
type shelf map[string][]byte

func (s shelf) keep(seal app.Seal, encoded []byte) error {
	s[seal.Digest] = encoded
	return nil
}

// segments returns all of a snapshot's, as they come back from storage.
func (s shelf) segments(t *testing.T, last *analyzer.Snapshot) (all []*app.Application) {
	t.Helper()
	for _, seal := range last.Seals {
		segment, err := analyzer.DecodeSnapshot(s[seal.Digest])
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, segment.App)
	}
	return append(all, last.App)
}

// shortDays divides a run into about twelve, with a grace of one.
func shortDays(whole *app.Application) (day, grace time.Duration) {
	day = max(time.Duration(whole.Lifetime().Millis().V/12)*time.Millisecond, 200*time.Millisecond)
	return day, day
}

func cutUp(t *testing.T, log analyzer.Log, whole *app.Application) []*app.Application {
	t.Helper()
	kept := shelf{}
	day, grace := shortDays(whole)
	last, err := analyzer.CaptureShortDays(t.Context(), log, nil, day, grace, kept.keep)
	if err != nil {
		t.Fatal(err)
	}
	return kept.segments(t, last)
}

func explainSegments(t *testing.T, segments []*app.Application) (all []*app.Analysis) {
	t.Helper()
	var earlier app.Tally
	for _, segment := range segments {
		analysis, err := analyzer.ExplainSegment("log", segment, earlier, analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		all, earlier = append(all, analysis), analysis.Tally()
	}
	return all
}

// sameModel lets lists that are in order of appearance be in any.
var sameModel = gocmp.Options{
	cmpopts.EquateEmpty(),
	cmpopts.SortSlices(func(a, b app.Executor) int { return cmp.Compare(a.ID, b.ID) }),
	cmpopts.SortSlices(func(a, b app.BlockManager) int { return cmp.Compare(a.ExecutorID, b.ExecutorID) }),
	cmpopts.SortSlices(func(a, b app.StreamBatch) int {
		return cmp.Or(cmp.Compare(a.StartedAt, b.StartedAt), cmp.Compare(a.RunID, b.RunID))
	}),
}

// assertAddsUp holds segments against a replay of the same log that made no cut.
func assertAddsUp(t *testing.T, whole *app.Application, segments []*app.Application) {
	t.Helper()
	joined, uncut := analyzer.JoinSegments(segments...), *whole
	// A job may bear the label of an execution that ended days before it, and is then not listed there.
	uncut.Queries = slices.Clone(whole.Queries)
	for i := range uncut.Queries {
		q := &uncut.Queries[i]
		q.JobIDs = slices.DeleteFunc(slices.Clone(q.JobIDs), func(id int) bool {
			return whole.Job(id).SubmittedAt > q.EndedAt && !slices.Contains(joined.Queries[i].JobIDs, id)
		})
	}
	if !equalModels(&uncut, joined) {
		if diff := gocmp.Diff(&uncut, joined, sameModel); diff != "" {
			t.Errorf("the joined segments differ from the whole:\n%.3000s", diff)
		}
	}
	want, last := whole.Totals(), segments[len(segments)-1]
	if len(segments) > 1 {
		want.Usage.Gaps = nil
	}
	if diff := gocmp.Diff(want, last.Totals(), sameModel); diff != "" {
		t.Errorf("the totals differ:\n%s", diff)
	}

	var executors []app.Executor
	for _, segment := range segments {
		executors = append(executors, segment.OwnExecutors()...)
	}
	if diff := gocmp.Diff(whole.Executors, executors, sameModel); diff != "" {
		t.Errorf("the executors differ:\n%.3000s", diff)
	}
}

func realLogs(t *testing.T) (logs []analyzer.Log) {
	for _, folder := range []string{"logs", "outcomes", "sizing", "hudi/logs"} {
		logs = append(logs, find(t, fixture.Path(t, "testdata", folder))...)
	}
	for _, run := range fixture.LakehouseRuns(t, "*") {
		logs = append(logs, find(t, run.Log)...)
	}
	return logs
}

// verdictsOf lists what the rules make of each stage and write, but for the tables' names.
func verdictsOf(analyses ...*app.Analysis) (verdicts []string) {
	for _, a := range analyses {
		for i := range a.App.Stages {
			if s := a.Lakehouse.Stage(i); s.Phase != "" {
				verdicts = append(verdicts, fmt.Sprintln("stage", a.App.Stages[i].Ref(), s.Operation, s.Phase))
			}
		}
		for _, w := range a.Lakehouse.Writes {
			verdicts = append(verdicts, fmt.Sprintln("write", w.Span, w.Operation, w.Failed, w.BatchID, w.PhaseMillis, w.Changes))
		}
	}
	slices.Sort(verdicts)
	return verdicts
}

// lessNamed counts the writes whose table a segment knows less of than the whole
// run, which also learns from later days. It fails if the two name different tables.
func lessNamed(t *testing.T, whole *app.Analysis, segments []*app.Analysis) (n int) {
	t.Helper()
	for _, segment := range segments {
		for _, w := range segment.Lakehouse.Writes {
			i := slices.IndexFunc(whole.Lakehouse.Writes, func(other app.Write) bool { return other.Span == w.Span && other.Operation == w.Operation })
			switch want := whole.Lakehouse.Writes[max(i, 0)].Table; {
			case i < 0 || w.Table == want || want.String() == "":
			case w.Table.Is(want):
				n++
			default:
				t.Errorf("a write of %+v is taken for one of %+v", want, w.Table)
			}
		}
	}
	return n
}

func TestSegmentsOfRealRunsAddUpToTheWhole(t *testing.T) {
	var runs, cuts, writes, unnamed int
	for _, log := range realLogs(t) {
		whole, err := analyzer.Replay(t.Context(), log, analyzer.Limits{})
		if err != nil {
			continue // a workload's record
		}
		t.Run(log.Parts[0].Name, func(t *testing.T) {
			segments := cutUp(t, log, whole)
			runs, cuts = runs+1, cuts+len(segments)-1
			assertAddsUp(t, whole, segments)

			want, analyses := explainSegments(t, []*app.Application{whole})[0], explainSegments(t, segments)
			got := analyses[len(analyses)-1]
			doubted := len(whole.Failures) > 0 && len(segments) > 1 && got.Outcome.Kind == app.OutcomeUnknown && want.Outcome.Kind == app.OutcomeSucceeded
			if got.Key != want.Key || (got.Outcome.Kind != want.Outcome.Kind && !doubted) {
				t.Errorf("key and outcome are %s, %v; want %s, %v", got.Key, got.Outcome, want.Key, want.Outcome)
			}
			if diff := gocmp.Diff(want.Days, got.Days); diff != "" {
				t.Errorf("the days differ:\n%s", diff)
			}
			if diff := gocmp.Diff(want.Gluten, got.Gluten, sameModel, cmpopts.IgnoreFields(app.GlutenBlocker{}, "QueryID", "Operator")); diff != "" {
				t.Errorf("Gluten's verdict differs:\n%.2000s", diff)
			}
			if diff := gocmp.Diff(verdictsOf(want), verdictsOf(analyses...)); diff != "" {
				t.Errorf("the phases and writes differ:\n%.3000s", diff)
			}
			writes, unnamed = writes+len(want.Lakehouse.Writes), unnamed+lessNamed(t, want, analyses)
		})
	}
	t.Logf("%d runs, %d cuts, %d writes, %d of them with less of their table's name", runs, cuts, writes, unnamed)
	if cuts < runs || unnamed*20 > writes {
		t.Error("want at least a cut for each run, and at most 5% of the writes with less")
	}
}

func TestCutsAreTheSameHoweverOftenALogIsCaptured(t *testing.T) {
	for _, name := range []string{"hudi/logs/1.2.0-structured-streaming.zstd", "logs/streaming_counts", "lakehouse/4.1-iceberg.zstd"} {
		log := find(t, fixture.Path(t, "testdata", name))[0]
		lines := textOf(t, log)
		day, grace := shortDays(replay(t, log))
		var ends []int
		var nightly *analyzer.Snapshot
		for part := range 9 {
			ends = append(ends, len(lines)*(part+1)/9)
			next, err := analyzer.CaptureShortDays(t.Context(), rolling(lines, true, ends...), nightly, day, grace, shelf{}.keep)
			if err == nil {
				nightly, err = analyzer.DecodeSnapshot(next.Encode())
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		once, err := analyzer.CaptureShortDays(t.Context(), rolling(lines, true, len(lines)), nil, day, grace, shelf{}.keep)
		if err != nil || len(once.Seals) == 0 {
			t.Fatalf("%s: %v, or no cut", name, err)
		}
		if diff := gocmp.Diff(once.Seals, nightly.Seals, sameModel); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		assertSameModel(t, once.App, nightly.App)
	}
}

// syntheticDays returns a stream's log, with more lines after its first day and its last.
func syntheticDays(days int, afterFirst, afterLast string) analyzer.Log {
	stream := streamgen.Stream{ID: "s", Start: time.UnixMilli(epoch).Truncate(time.Hour)}
	lines := []string{stream.Day(0), afterFirst}
	for day := 1; day < days; day++ {
		lines = append(lines, stream.Day(day))
	}
	return memoryLog(append(lines, afterLast)...)
}

func TestTheLimitsOfAStreamAreThoseOfOneSegment(t *testing.T) {
	// The first segment has up to three days and an hour.
	limits := analyzer.Limits{Stages: 4 * streamgen.JobsPerDay, MemoryBytes: 6 << 20}
	// A job that never ends must hold nothing else back.
	log := syntheticDays(40, jobStart(1_000_000, 1000, 1_000_000), "")
	if _, err := analyzer.Replay(t.Context(), log, analyzer.Limits{MemoryBytes: limits.MemoryBytes}); !errors.Is(err, analyzer.ErrMemory) {
		t.Fatalf("read whole, the error is %v", err)
	}
	last, err := analyzer.CaptureSegments(t.Context(), log, nil, limits, shelf{}.keep)
	if err != nil {
		t.Fatal(err)
	}
	if a := last.App; a.Totals().Stages != 40*streamgen.JobsPerDay+1 || len(a.Executors) > 3 || a.Job(1_000_000) == nil {
		t.Errorf("%d stages in all; the last segment has %d executors and %d jobs", a.Totals().Stages, len(a.Executors), len(a.Jobs))
	}
}

func TestAnEventForSealedWorkIsLeftOutAndReported(t *testing.T) {
	kept := shelf{}
	last, err := analyzer.CaptureSegments(t.Context(), syntheticDays(4, "", taskEnd(3, 0, 0, 10, "Success")), nil, analyzer.Limits{}, kept.keep)
	if err != nil {
		t.Fatal(err)
	}
	whole := analyzer.JoinSegments(kept.segments(t, last)...)
	if from, to := whole.Attempts(3); to-from != 1 || !strings.Contains(strings.Join(whole.Reading.Problems, ";"), "ended on an earlier day") {
		t.Errorf("%d rows of the stage; problems %q", to-from, whole.Reading.Problems)
	}
}

func TestABatchJobOrAQuietApplicationIsNotCut(t *testing.T) {
	const day = 24 * 60 * 60 * 1000
	quiet := []string{appStart()}
	for id := range 30 {
		quiet = append(quiet, jobStart(id, id*day, id), jobEnd(id, id*day+10))
	}
	for _, log := range []analyzer.Log{syntheticDays(2, "", ""), memoryLog(quiet...)} {
		last, err := analyzer.CaptureSegments(t.Context(), log, nil, analyzer.Limits{}, shelf{}.keep)
		if err != nil {
			t.Fatal(err)
		}
		assertSameModel(t, replay(t, log), last.App)
	}
}

// growingFile is a log of one file, and counts the bytes that are read of it.
func growingFile(content string, read *int) analyzer.Log {
	openAt := func(_ context.Context, offset int64) (io.ReadCloser, error) {
		return io.NopCloser(io.TeeReader(strings.NewReader(content[offset:]), counter{read})), nil
	}
	part := memoryPart("s.inprogress", content)
	part.OpenAt, part.Open = openAt, func(ctx context.Context) (io.ReadCloser, error) { return openAt(ctx, 0) }
	return analyzer.Log{URL: "file:///logs/s", InProgress: true, Parts: []analyzer.Part{part}}
}

type counter struct{ n *int }

func (c counter) Write(p []byte) (int, error) {
	*c.n += len(p)
	return len(p), nil
}

func TestASingleFileIsReadOnFromItsLastWholeLine(t *testing.T) {
	text := strings.Join(textOf(t, syntheticDays(8, "a bad line\n", "")), "")
	var read int
	captureOn := func(previous *analyzer.Snapshot, content string) (*analyzer.Snapshot, error) {
		read = 0
		next, err := analyzer.CaptureSegments(t.Context(), growingFile(content, &read), previous, analyzer.Limits{}, shelf{}.keep)
		if err != nil {
			return nil, err
		}
		return analyzer.DecodeSnapshot(next.Encode())
	}
	var nightly *analyzer.Snapshot
	for night := 4; night <= 8; night++ {
		sofar := text[:len(text)*night/8-7] // in the middle of a line
		once, err := captureOn(nil, sofar)
		if err == nil {
			nightly, err = captureOn(nightly, sofar)
		}
		if err != nil || (night > 4 && read > len(text)/6) {
			t.Fatalf("night %d: read %d of %d bytes; error %v", night, read, len(sofar), err)
		}
		if assertSameModel(t, once.App, nightly.App); !nightly.Continues(once) {
			t.Fatalf("night %d: the seals differ", night)
		}
	}

	if _, err := captureOn(nightly, text[:len(text)/2]); !errors.Is(err, analyzer.ErrLessHistory) {
		t.Errorf("a file that was cut gives %v", err)
	}
	other := streamgen.Stream{ID: "t", Start: time.UnixMilli(epoch).Add(time.Hour)}
	var longer strings.Builder
	for day := range 9 {
		longer.WriteString(other.Day(day))
	}
	if got, err := captureOn(nightly, longer.String()); err != nil || got.App.ID != "t" || got.App.Reading.BadLines != 0 {
		t.Errorf("a file that was overwritten is not read from its start; error %v", err)
	}
}

func FuzzSegments(f *testing.F) {
	settings := event("SparkListenerEnvironmentUpdate", `"Spark Properties":{"spark.master":"yarn","spark.executor.memory":"4g","spark.task.cpus":"1",`+
		`"spark.dynamicAllocation.enabled":"true","spark.dynamicAllocation.minExecutors":"1","spark.dynamicAllocation.executorIdleTimeout":"1s"}`)
	progress := func(second int) string {
		return event("org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent",
			`"progress":{"id":"a","runId":"b","batchId":%d,"timestamp":"2023-11-14T22:13:2%[1]d.000Z","durationMs":{"triggerExecution":9}}`, second)
	}
	start := appStart() + settings + executorAdded(1, 0, 2) + executorAdded(2, 0, 2) + queryStart(planOf("Scan parquet", "rows"))
	f.Add(start + jobOfTwoTasks(0) + queryEnd(130) + executorRemoved(2, 140) + jobOfTwoTasks(1) + jobOfTwoTasks(2) + jobOfTwoTasks(3) + appEnd(900))
	f.Add(start + jobStart(0, 1, 0) + taskStart(0, 2) + jobOfTwoTasks(1) + progress(1) + progress(2) + taskEnd(0, 0, 2, 2500, "ExceptionFailure") + jobEnd(0, 2500))
	f.Fuzz(func(t *testing.T, text string) {
		kept := shelf{}
		last, err := analyzer.CaptureShortDays(t.Context(), memoryLog(text), nil, 100*time.Millisecond, 10*time.Millisecond, kept.keep)
		if errors.Is(err, analyzer.ErrNotEventLog) || errors.Is(err, analyzer.ErrUnreadable) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		segments := kept.segments(t, last)
		explainSegments(t, segments)
		whole, joined := replay(t, memoryLog(text)), analyzer.JoinSegments(segments...)
		explainSegments(t, []*app.Application{joined})
		same := len(joined.Jobs) == len(whole.Jobs) && len(joined.Queries) == len(whole.Queries) && len(joined.Batches) == len(whole.Batches) &&
			len(joined.Stages) == len(whole.Stages) && joined.Usage.Tasks == whole.Usage.Tasks
		if !same && !strings.Contains(strings.Join(joined.Reading.Problems, ";"), "left out") {
			t.Errorf("the segments have %+v, and the whole %+v", joined.Totals(), whole.Totals())
		}
	})
}
