package analyzer_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
)

func assertProblem(t *testing.T, a *app.Application, want string) {
	t.Helper()
	if got := strings.Join(a.Reading.Problems, "; "); !strings.Contains(got, want) {
		t.Errorf("problems are %q, want %q among them", got, want)
	}
}

func TestVeryLongLine(t *testing.T) {
	log := memoryLog(appStart(), queryStart(planOf(strings.Repeat("x", 20_000_001))), appEnd(9))
	if a := replay(t, log); len(a.Queries) != 1 || a.Reading.Partial() {
		t.Errorf("%d queries, problems %q", len(a.Queries), a.Reading.Problems)
	}
	a, err := analyzer.Replay(t.Context(), log, analyzer.Limits{LineBytes: 1 << 20})
	if err != nil || len(a.Queries) != 0 || !a.Completed || a.Reading.BadLines != 1 {
		t.Fatalf("past the limit: %+v, error %v", a, err)
	}
	assertProblem(t, a, "line 3: line is longer than the limit")
}

func TestMemoryFollowsNeitherPlanUpdatesNorFinishedTasks(t *testing.T) {
	lines := []string{appStart(), queryStart(planOf("First", "rows"))}
	for stage := range 50 {
		lines = append(lines, jobStart(stage, 0, stage), stageSubmitted(stage, 0, 100))
		for task := range 100 {
			lines = append(lines, taskEnd(stage, task, 0, 1, "Success", accumulable(1, "rows", `"2"`)))
		}
		lines = append(lines, stageCompleted(stage, 0, 1, 100), planUpdate(planOf(strings.Repeat("x", 10_000+stage), "rows")))
	}
	lines = append(lines, planUpdate(planOf("Last", "rows")), queryEnd(2))
	a, err := analyzer.Replay(t.Context(), memoryLog(lines...), analyzer.Limits{MemoryBytes: 280_000})
	if err != nil {
		t.Fatal(err)
	}
	if q := a.Queries[0]; q.InitialPlan[0].Name != "First" || q.Plan[0].Name != "Last" || q.PlanUpdates != 51 || q.Plan[0].Metric("rows").V != 10_000 {
		t.Errorf("got %+v", q)
	}
}

func TestCutLogsKeepEveryWholeEvent(t *testing.T) {
	for name, problem := range map[string]string{
		"killed_zstd":        "zstd data is cut short",
		"killed_rolling_lz4": "events_2_local-1798166850574.lz4: cut short in line",
	} {
		log := ownLog(t, name)
		whole := slices.DeleteFunc(textOf(t, log), func(line string) bool { return !json.Valid([]byte(line)) })
		a := replay(t, log)
		if a.Reading.Events != int64(len(whole)) || !a.Reading.InProgress || a.Completed {
			t.Errorf("%s: %+v, want %d events", name, a.Reading, len(whole))
		}
		assertProblem(t, a, problem)
	}
}

func TestBadAndUnknownLinesAreCounted(t *testing.T) {
	vendor := event("com.vendor.Heartbeat", `"Timestamp":1`)
	a := replay(t, memoryLog(vendor, appStart(), "42\n", "[]\n", `{"no":"event"}`+"\n", `{"Event":"SparkListenerJobStart",_}`+"\n", vendor, appEnd(5)))
	if !a.Completed || a.Reading.BadLines != 4 || len(a.Jobs) != 0 || a.FirstEventAt != epoch ||
		!slices.Equal(a.Reading.Unknown, []app.Count{{Name: "com.vendor.Heartbeat", N: 2}}) {
		t.Errorf("got %+v", a.Reading)
	}
	assertProblem(t, a, "test: 4 bad line(s), the first at line 4")
}

func TestMissingEndIsEstimatedAndIsNoFailure(t *testing.T) {
	header := event("DBCEventLoggingListenerMetadata", `"Spark Version":"3.4.1"`)
	_, start, _ := strings.Cut(appStart(), "\n")
	a := replay(t, memoryLog(header, start, queryStart(planOf("Scan")), jobStart(0, 10, 0), jobEnd(0, 97_000), queryEnd(258_000)))
	if a.EndedAt.Known() || a.Lifetime().Millis() != app.Some[int64](258_000) || a.Reading.Partial() || a.Version() != "3.4.1" {
		t.Errorf("lifetime %v, version %q, reading %+v", a.Lifetime(), a.Version(), a.Reading)
	}
}

func TestSegmentWithoutOpeningEvents(t *testing.T) {
	log := memoryLog(taskEnd(7, 0, 0, 5, "Success"), stageCompleted(7, 0, 6, 1), jobEnd(3, 7), queryEnd(8))
	log.URL = "s3://logs/eventlog_v2_application_1700000000000_0042_2"
	log.Parts[0].Name = "events_4_application_1700000000000_0042_2"
	a := replay(t, log)
	if a.ID != "application_1700000000000_0042" || a.Attempt != "2" || !a.Reading.StartMissing || a.Reading.OrphanEnds != 2 ||
		len(a.Stages) != 1 || a.Stages[0].Tasks.Complete != 1 || a.Usage.AllocatedCoreMillis.Valid {
		t.Errorf("got %+v", a)
	}
	assertProblem(t, a, "3 part(s) before it are missing")
}

func TestPartsAreKnownInAnyCaseAndUnderAnyCodec(t *testing.T) {
	for name, problem := range map[string]string{
		"EVENTS_3_APP.ZSTD":            "2 part(s) before it are missing",
		"EVENTS_3_APP.ZSTD.COMPACT":    "has compacted the log",
		"events_3_app.zstd.compact.gz": "has compacted the log",
	} {
		log := memoryLog(appStart(), appEnd(1))
		log.Parts[0].Name = name
		if got := replay(t, log).Reading.Problems; len(got) != 1 || !strings.Contains(got[0], problem) {
			t.Errorf("%s: problems are %q, want only %q", name, got, problem)
		}
	}
}

func TestDroppedTasksWithholdIdleTime(t *testing.T) {
	a := replay(t, memoryLog(appStart(), executorAdded(1, 0, 4), stageSubmitted(0, 0, 3), taskEnd(0, 0, 0, 5, "Success"), stageCompleted(0, 0, 9, 3), appEnd(10)))
	if u := a.Usage; u.MissingTasks != 2 || u.IdleCoreMillis.Valid || !strings.Contains(u.IdleUnknownReason, "missing") {
		t.Errorf("got %+v", u)
	}
}

func TestImpossibleDurationsAreUnknown(t *testing.T) {
	a := replay(t, memoryLog(appStart(), executorAdded(1, 0, 1), stageSubmitted(0, 50, 3),
		taskEnd(0, 0, 9, 2, "Success"), taskEnd(0, 1, 0, 60, "Success"), taskEnd(0, 2, 0, 60, "Success"), stageCompleted(0, 50, 20, 3)))
	if s := a.Stages[0]; s.DurationMillis().Valid || s.TaskTimeMillis.N != 2 || a.Usage.IdleCoreMillis.Valid || !strings.Contains(a.Usage.IdleUnknownReason, "more core time") {
		t.Errorf("stage %+v, usage %+v", s, a.Usage)
	}
}

func TestOddAccumulatorValues(t *testing.T) {
	task := func(index int, peak string) string {
		return taskEnd(0, index, 0, 1, "Success", accumulable(1, "list", `[]`), accumulable(2, "peak memory", peak), accumulable(3, "wait", `"00:00:00.004"`))
	}
	a := replay(t, memoryLog(appStart(), queryStart(planOf("Sort", "list", "peak memory", "wait")), jobStart(0, 0, 0), stageSubmitted(0, 0, 2),
		task(0, `"1.00KB (1024 bytes)"`), task(1, `"512"`), stageCompleted(0, 0, 1, 2), queryEnd(2)))
	node := a.Queries[0].Plan[0]
	if node.Metric("list").Valid || node.Metric("wait").Valid || node.Metric("peak memory") != app.Some[int64](1024) ||
		!slices.Equal(a.Reading.NonNumeric, []app.Count{{Name: "list", N: 2}, {Name: "wait", N: 2}}) {
		t.Errorf("metrics %+v, reading %+v", node.Metrics, a.Reading)
	}
}

func TestMetricsThatAVersionLacksAreUnknown(t *testing.T) {
	old, current := replay(t, ownLog(t, "old_spark24")), replay(t, ownLog(t, "sql_aqe_skew"))
	if old.Usage.Metrics.PeakExecutionMemoryBytes.Valid || old.Usage.Metrics.ShuffleMergedBytes.Valid || old.Executors[0].PeakHeapBytes.Valid {
		t.Errorf("Spark 2.4: %+v", old.Usage.Metrics)
	}
	if current.Usage.Metrics.PeakExecutionMemoryBytes.V == 0 || current.Usage.Metrics.ShuffleMergedBytes != app.Some[int64](0) {
		t.Errorf("Spark 3.5: %+v", current.Usage.Metrics)
	}
}

func TestResubmittedAndLateTasks(t *testing.T) {
	a := replay(t, memoryLog(appStart(), stageSubmitted(0, 0, 2), taskStart(0, 0), taskStart(0, 0),
		taskEnd(0, 0, 0, 10, "Success"), taskEnd(0, 0, 0, 10, "Resubmitted"), stageCompleted(0, 0, 20, 2), taskEnd(0, 1, 0, 30, "Success")))
	s := a.Stages[0]
	if s.Tasks.Seen() != 2 || s.Tasks.Failed != 1 || s.Metrics.TaskTimeMillis != 40 || s.Metrics.ExecutorRunMillis != 40 ||
		s.TaskTimeMillis.Max != 30 || s.RunMillisAtCompletion != 10 || a.Executors[0].LostTasks != 1 {
		t.Errorf("got %+v", s)
	}
}

func TestRefusals(t *testing.T) {
	stages := memoryLog(appStart(), stageSubmitted(0, 0, 1), stageSubmitted(1, 0, 1), stageSubmitted(2, 0, 1))
	panicking := memoryLog()
	panicking.Parts[0].Open = func(context.Context) (io.ReadCloser, error) { panic("bug") }
	for _, c := range []struct {
		log    analyzer.Log
		limits analyzer.Limits
		kind   error
		cause  string
	}{
		{memoryLog(), analyzer.Limits{}, analyzer.ErrNotEventLog, "empty"},
		{memoryLog(strings.Join(strings.Split(appStart(), ""), "\x00")), analyzer.Limits{}, analyzer.ErrNotEventLog, "UTF-16 with a byte-order mark"},
		{memoryLog(strings.Repeat("23/11/07 INFO driver\n", 500)), analyzer.Limits{}, analyzer.ErrNotEventLog, "line 1"},
		{memoryLog("{\n", `  "Event": "SparkListenerLogStart"`+"\n", "}\n"), analyzer.Limits{}, analyzer.ErrNotEventLog, "jq -c"},
		{memoryLog(`{"Event":"click"}` + "\n"), analyzer.Limits{}, analyzer.ErrNotEventLog, "no event of Spark's"},
		{memoryLog("\x28\xb5\x2f\xfd\xff\xff\xff\xff\xff\xff"), analyzer.Limits{}, analyzer.ErrUnreadable, "zstd"},
		{stages, analyzer.Limits{Stages: 2}, analyzer.ErrUnreadable, "limit of 2 stages"},
		{stages, analyzer.Limits{MemoryBytes: 2000}, analyzer.ErrUnreadable, "memory limit"},
		{panicking, analyzer.Limits{}, analyzer.ErrPanic, "bug"},
	} {
		_, err := analyzer.Replay(t.Context(), c.log, c.limits)
		if !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.cause) || !strings.Contains(err.Error(), c.log.URL) {
			t.Errorf("got %v, want %v with %q and the log's name", err, c.kind, c.cause)
		}
	}
}

func TestExpansionLimit(t *testing.T) {
	// A zstd frame of run-length blocks: each four bytes give 128 KiB of one letter.
	bomb := "\x28\xb5\x2f\xfd\x00\x38" + strings.Repeat("\x02\x00\x10x", 10_000)
	_, err := analyzer.Replay(t.Context(), memoryLog(bomb), analyzer.Limits{})
	if !errors.Is(err, analyzer.ErrUnreadable) || !strings.Contains(err.Error(), "expands beyond") {
		t.Errorf("got %v", err)
	}
}

func TestPlanLimitsSkipOnlyThatEvent(t *testing.T) {
	nested := func(depth int) string {
		return strings.Repeat(`{"nodeName":"Project","children":[`, depth) + strings.Repeat("]}", depth)
	}
	for cause, limits := range map[string]analyzer.Limits{"nested deeper": {}, "limit of 10 nodes": {PlanNodes: 10}} {
		a, err := analyzer.Replay(t.Context(), memoryLog(appStart(), queryStart(nested(30_000)), appEnd(1)), limits)
		if err != nil || !a.Completed {
			t.Fatal(err)
		}
		assertProblem(t, a, cause)
	}
	analysis, err := analyzer.Analyze(t.Context(), memoryLog(appStart(), queryStart(nested(10_000)), queryEnd(1)), analyzer.Options{})
	if err != nil || len(analysis.App.Queries[0].Plan) != 10_000 {
		t.Errorf("a deep plan within the limits: %v", err)
	}
}

func TestLogsAsPeoplePassThemOn(t *testing.T) {
	lines := textOf(t, ownLog(t, "sql_aqe_skew"))
	want := replay(t, memoryLog(lines...))
	for name, rewrite := range map[string]func(line string) string{
		"CRLF and blank lines": func(line string) string { return strings.TrimSuffix(line, "\n") + "\r\n\r\n" },
		"sorted keys, spaces and other escapes": func(line string) string {
			var value any
			decoder := json.NewDecoder(strings.NewReader(line))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				t.Fatal(err)
			}
			spaced, _ := json.MarshalIndent(value, "", " ")
			return string(bytes.ReplaceAll(spaced, []byte("\n"), nil)) + "\n"
		},
	} {
		t.Run(name, func(t *testing.T) {
			rewritten := []string{"\ufeff"}
			for _, line := range lines {
				rewritten = append(rewritten, rewrite(line))
			}
			got := replay(t, memoryLog(rewritten...))
			got.Reading.DecodedBytes = want.Reading.DecodedBytes
			assertSameModel(t, want, got)
		})
	}
}

// FuzzAnalyze takes events through the replay, the rules and a snapshot.
func FuzzAnalyze(f *testing.F) {
	f.Add(appStart() + executorAdded(1, 0, 2) + queryStart(planOf("Scan parquet", "rows")) + jobStart(0, 1, 0) + stageSubmitted(0, 1, 2) +
		taskStart(0, 1) + taskEnd(0, 0, 1, 5, "ExceptionFailure", accumulable(1, "rows", `"2"`)) + taskEnd(0, 0, 5, 9, "Success") +
		planUpdate(planOf("WholeStageCodegen (1)", "duration")) + stageCompleted(0, 1, 9, 2, 0) + jobEnd(0, 9) + queryEnd(9) + executorRemoved(1, 9) + appEnd(9))
	seen := map[string]bool{}
	for _, line := range textOf(f, ownLog(f, "streaming_counts")) {
		if name := strings.Split(line, `"`)[3]; !seen[name] && len(line) < 8000 {
			seen[name] = true
			f.Add(appStart() + line)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		analysis, err := analyzer.Analyze(t.Context(), memoryLog(text), analyzer.Options{})
		if errors.Is(err, analyzer.ErrNotEventLog) || errors.Is(err, analyzer.ErrUnreadable) {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := analyzer.DecodeSnapshot((&analyzer.Snapshot{App: analysis.App}).Encode()); err != nil {
			t.Fatal(err)
		}
	})
}
