package analyzer_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// Sums and statuses are compared with the History Server's in package sink, through Parquet and DuckDB.

func TestPercentilesAgainstEncodingJSON(t *testing.T) {
	checked := 0
	for _, name := range []string{"executor_lost", "speculation", "rdd_retries", "spill_sort"} {
		log := ownLog(t, name)
		times := map[[2]int][]int64{}
		for _, line := range textOf(t, log) {
			var e struct {
				Event   string
				Stage   int                     `json:"Stage ID"`
				Attempt int                     `json:"Stage Attempt ID"`
				End     struct{ Reason string } `json:"Task End Reason"`
				Info    struct {
					Launch int64 `json:"Launch Time"`
					Finish int64 `json:"Finish Time"`
				} `json:"Task Info"`
			}
			if err := json.Unmarshal([]byte(line), &e); err != nil {
				t.Fatal(err)
			}
			if key := [2]int{e.Stage, e.Attempt}; e.Event == "SparkListenerTaskEnd" && e.End.Reason == "Success" {
				times[key] = append(times[key], e.Info.Finish-e.Info.Launch)
			}
		}
		for _, stage := range replay(t, log).Stages {
			var want app.Spread
			if sorted := slices.Sorted(slices.Values(times[[2]int{stage.ID, stage.Attempt}])); len(sorted) > 0 {
				rank := func(p float64) int64 { return sorted[int(math.Ceil(p*float64(len(sorted))/100))-1] }
				want = app.Spread{N: int64(len(sorted)), Min: sorted[0], P25: rank(25), P50: rank(50), P75: rank(75), P95: rank(95), P99: rank(99), Max: rank(100)}
				checked++
			}
			if stage.TaskTimeMillis != want || stage.Slowest.TimeMillis != want.Max {
				t.Errorf("%s, stage %d: got %+v, want %+v", name, stage.ID, stage.TaskTimeMillis, want)
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d stages had tasks", checked)
	}
}

func TestUsage(t *testing.T) {
	// Two concurrent jobs, the first a chain of two stages, and then a third job.
	chain := event("SparkListenerJobStart", `"Job ID":0,"Submission Time":%d,"Stage IDs":[1,0],"Stage Infos":[{"Stage ID":0},{"Stage ID":1}]`, epoch+2000)
	a := replay(t, memoryLog(appStart(),
		event("SparkListenerEnvironmentUpdate", `"Spark Properties":{"spark.task.cpus":"2","spark.executor.memory":"3g"}`),
		executorAdded(1, 1000, 4), executorAdded(2, 1000, 2),
		chain, jobStart(1, 2000, 2), stageSubmitted(0, 2000, 1), stageSubmitted(2, 2000, 0),
		taskEnd(0, 0, 2000, 3000, "Success"), stageCompleted(0, 2000, 3000, 1), stageSubmitted(1, 3000, 0),
		stageCompleted(2, 2000, 4500, 0), jobEnd(1, 4500), stageCompleted(1, 3000, 5000, 0, 0), jobEnd(0, 5000),
		executorRemoved(2, 6000), executorAdded(3, 6000, 1),
		jobStart(2, 7000, 3), stageSubmitted(3, 7000, 0), stageCompleted(3, 7000, 9500, 0), jobEnd(2, 9500), appEnd(10_000)))

	u := a.Usage
	for name, c := range map[string]struct {
		got  app.Opt[int64]
		want int64
	}{
		"allocated":      {u.AllocatedCoreMillis, 4*9000 + 2*5000 + 4000},
		"idle":           {u.IdleCoreMillis, 50_000 - 2*1000},
		"peak executors": {u.PeakExecutors, 2},
		"peak cores":     {u.PeakCores, 6},
		"no job":         {u.NoJobMillis, 2000 + 2000 + 500},
		"critical path":  {u.CriticalPathMillis, 1000 + 2000 + 2500},
		"heap":           {a.Executors[0].MemoryBytes, 3 << 30},
	} {
		if c.got != app.Some(c.want) {
			t.Errorf("%s: got %v, want %d", name, c.got, c.want)
		}
	}
	want := app.Gap{Span: app.Span{Start: epoch + 5000, End: epoch + 7000}, HeldCoreMillis: app.Some[int64](6*1000 + 5*1000), NextJobID: app.Some(2)}
	if len(u.Gaps) != 2 || u.Gaps[1] != want {
		t.Errorf("gaps %+v", u.Gaps)
	}
}

func TestRealLogs(t *testing.T) {
	for _, log := range ownLogs(t) {
		a := replay(t, log)
		if u := a.Usage; a.Reading.Compacted {
			if u.CriticalPathMillis.Valid || u.NoJobMillis.Valid {
				t.Errorf("%s: figures that rest on every job: %+v", log.URL, u)
			}
		} else if u.CriticalPathMillis.V <= 0 || u.CriticalPathMillis.V+u.NoJobMillis.V > a.Lifetime().Millis().V {
			t.Errorf("%s: critical path %v and idle %v do not fit into %v", log.URL, u.CriticalPathMillis, u.NoJobMillis, a.Lifetime().Millis())
		}
		if strings.Contains(fmt.Sprintf("%v", *a), "FAKE-in-clear") {
			t.Errorf("%s: a planted secret is in the model", log.URL)
		}
	}
	if !strings.Contains(strings.Join(textOf(t, ownLog(t, "sql_aqe_skew")), ""), "FAKE-in-clear") {
		t.Error("no secret is planted in the log")
	}
}

func TestPlanMetricsLinkToStages(t *testing.T) {
	a := replay(t, ownLog(t, "sql_aqe_skew"))
	plan := a.Queries[0].Plan // the workload writes range(200000) in its first stage
	source := plan[len(plan)-1]
	if source.Name != "Range" || source.Metric("number of output rows") != app.Some[int64](200_000) || !slices.Equal(source.StageIDs, []int{0}) {
		t.Errorf("got %+v", source)
	}
	if files := plan[0].Metric("number of written files"); files != app.Some[int64](4) {
		t.Errorf("the driver's metric is %v", files)
	}
}

func TestRetriedTaskCountsOnceInSQLMetrics(t *testing.T) {
	rows := func(n string) string { return accumulable(1, "rows", n) }
	a := replay(t, memoryLog(appStart(), queryStart(planOf("Scan", "rows")), jobStart(0, 0, 0), stageSubmitted(0, 0, 2),
		taskEnd(0, 0, 0, 1, "ExceptionFailure", rows(`"1"`)), taskEnd(0, 0, 1, 2, "Success", rows(`"10"`)),
		taskEnd(0, 0, 1, 3, "Success", rows(`"100"`)), taskEnd(0, 1, 0, 3, "TaskKilled", rows(`"1000"`)), stageCompleted(0, 0, 3, 2), queryEnd(4)))
	if m := a.Queries[0].Plan[0].Metrics[0]; m.Value != app.Some[int64](1010) || m.UIValue != m.Value || a.Stages[0].Tasks.Distinct != 1 {
		t.Errorf("got %+v", m)
	}
}

func TestFailuresAreFoldedAndTraced(t *testing.T) {
	for name, want := range map[string][]string{
		"rdd_retries": {
			`task 4 false org.apache.spark.api.python.PythonException: ValueError: flaky "partition" #: données`,
			"task 3 false org.apache.spark.api.python.PythonException: KeyError: 'always'",
			"job 1 true org.apache.spark.api.python.PythonException: KeyError: 'always'",
		},
		"cancelled_plain": {
			"task 1 false org.apache.spark.SparkArithmeticException: [DIVIDE_BY_ZERO]",
			"query 1 true org.apache.spark.SparkArithmeticException: [DIVIDE_BY_ZERO]",
		},
		"executor_lost": {"executor 1 false ExecutorLost: Command exited with code #", "task 2 false org.apache.spark.ExecutorDeadException"},
	} {
		var got strings.Builder
		for _, f := range replay(t, ownLog(t, name)).Failures {
			fmt.Fprintln(&got, f.Kind, f.Count, f.Consequent, f.Signature)
		}
		for _, line := range want {
			if !strings.Contains(got.String(), line) {
				t.Errorf("%s: %q is not in\n%s", name, line, &got)
			}
		}
	}
}

func TestWrappedFailureIsKnownByItsCause(t *testing.T) {
	a := replay(t, find(t, fixture.Path(t, "testdata/history/14_bad_row"))[0])
	for _, f := range a.Failures {
		if f.Reason != "TaskKilled" && !strings.HasSuffix(f.Signature, "no page in click #") {
			t.Errorf("%s failure: %s", f.Kind, f.Signature)
		}
	}
	if len(a.Failures) == 0 || !strings.Contains(a.Failures[0].Message, "TASK_WRITE_FAILED") {
		t.Errorf("the wrapper is not in the message: %+v", a.Failures)
	}
}

func TestStreamingProgress(t *testing.T) {
	a := replay(t, ownLog(t, "streaming_counts"))
	if len(a.Batches) == 0 {
		t.Fatal("no batches")
	}
	for i, b := range a.Batches {
		if b.BatchID != int64(i) || !b.InputRows.Valid || !b.StateRows.Valid || b.StartedAt < a.StartedAt || b.StreamID != a.Jobs[0].StreamID {
			t.Errorf("batch %d: %+v", i, b)
		}
	}
}

func TestALargeLogOnTwoCoresGivesTheSameModel(t *testing.T) {
	for _, log := range ownLogs(t) {
		want := replay(t, log)
		log.Parts[0].Size = 1 << 30 // only its stated size makes a log large
		assertSameModel(t, want, replay(t, log))
	}
}
