package appview

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/worker/source"
)

func analyzeAll(t *testing.T, path string) (all []*app.Analysis) {
	t.Helper()
	logs, err := source.Logs(t.Context(), fixture.Path(t, path))
	if err != nil || len(logs) == 0 {
		t.Fatalf("%d logs in %s: %v", len(logs), path, err)
	}
	for _, log := range logs {
		log.URL = strings.TrimPrefix(log.URL, "file://"+fixture.Path(t)+"/")
		analysis, err := analyzer.Analyze(t.Context(), log, analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, analysis)
	}
	return all
}

func toJSON(t *testing.T, analysis *app.Analysis, allPercentiles bool) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := WriteJSON(&out, analysis, allPercentiles); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// keysAt returns the keys of the object at a path, in order. It enters a list at its first item.
func keysAt(t *testing.T, doc json.RawMessage, path ...string) (keys []string) {
	t.Helper()
	var items []json.RawMessage
	if json.Unmarshal(doc, &items) == nil {
		doc = items[0]
	}
	decoder := json.NewDecoder(bytes.NewReader(doc))
	_, _ = decoder.Token() // the opening brace
	for decoder.More() {
		key, _ := decoder.Token()
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			t.Fatal(err)
		}
		if len(path) > 0 && key == path[0] {
			return keysAt(t, value, path[1:]...)
		}
		keys = append(keys, key.(string))
	}
	return keys
}

func TestHudisFieldsComeFirstAndInItsOrder(t *testing.T) {
	const summary = " stageCount taskCount stageWallClockMillis executorRunTimeMillis shuffleBytes spilledBytes shareOfStageWallClock"
	analysis := analyzeAll(t, "testdata/logs/sql_aqe_skew")[0]
	doc := toJSON(t, analysis, true)
	for path, fields := range map[string]string{
		"":            "schemaVersion eventLogPath application operationSummary phaseSummary stages caveats warnings",
		"application": "name id startTimeEpochMillis endTimeEpochMillis sparkVersion observed executorRemovalReasons",
		"application observed": `durationMillis criticalPathMillis jobCount failedJobCount stageCount failedStageCount taskCount failedTaskCount
			executorRunTimeMillis shuffleReadBytes shuffleWriteBytes memoryBytesSpilled diskBytesSpilled peakConcurrentExecutors eventsRead`,
		"operationSummary": "operation" + summary,
		"phaseSummary":     "phase" + summary,
		"stages": `stageId attemptId name jobId jobDescription module operation operationSource phase subPhase
			submissionTimeEpochMillis completionTimeEpochMillis failureReason observed taskFailureReasons`,
		"stages observed": `numTasksPlanned numTasksObserved durationMillis executorRunTimeMillis executorDeserializeTimeMillis jvmGcTimeMillis
			gcFractionOfRunTime resultSizeBytes inputBytes inputRecords outputBytes outputRecords shuffleReadBytes shuffleReadRecords
			shuffleFetchWaitTimeMillis shuffleWriteBytes shuffleWriteRecords shuffleWriteTimeNanos memoryBytesSpilled diskBytesSpilled
			tasksSucceeded tasksFailed tasksKilled tasksSpeculative skewRatio taskDurationMillis`,
		"stages observed taskDurationMillis": "p50 p95 max p25 p75 p99",
	} {
		got, want := keysAt(t, doc, strings.Fields(path)...), strings.Fields(fields)
		if len(got) < len(want) || !slices.Equal(got[:len(want)], want) {
			t.Errorf("%q has %v, want first %v", path, got, want)
		}
	}
	if got := keysAt(t, toJSON(t, analysis, false), "stages", "observed", "taskDurationMillis"); len(got) != 3 {
		t.Errorf("without --include-tasks: %v", got)
	}
}

// rawEvent is the little of an event that the test's own reading of a plain log needs.
type rawEvent struct {
	Event    string
	StageID  int   `json:"Stage ID"`
	StageIDs []int `json:"Stage IDs"`
	Stage    struct {
		ID        int   `json:"Stage ID"`
		Submitted int64 `json:"Submission Time"`
		Completed int64 `json:"Completion Time"`
	} `json:"Stage Info"`
	Task struct {
		Launch         int64 `json:"Launch Time"`
		Finish         int64 `json:"Finish Time"`
		Failed, Killed bool
	} `json:"Task Info"`
}

func TestArithmeticFollowsHudisDefinitions(t *testing.T) {
	const log = "testdata/logs/cancelled_plain/local-1798166872572" // has failed and killed tasks
	text, err := os.ReadFile(fixture.Path(t, log))
	if err != nil {
		t.Fatal(err)
	}
	var events, failed, killed, criticalPath int64
	var jobs [][]int
	durations, tasks := map[int]int64{}, map[int][]int64{}
	for line := range bytes.Lines(text) {
		var e rawEvent
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		events++
		switch e.Event {
		case "SparkListenerJobStart":
			jobs = append(jobs, e.StageIDs)
		case "SparkListenerStageCompleted":
			durations[e.Stage.ID] = e.Stage.Completed - e.Stage.Submitted
		case "SparkListenerTaskEnd":
			tasks[e.StageID] = append(tasks[e.StageID], e.Task.Finish-e.Task.Launch)
			if e.Task.Failed {
				failed++
			} else if e.Task.Killed {
				killed++
			}
		}
	}
	for _, ids := range jobs {
		var longest int64
		for _, id := range ids {
			longest = max(longest, durations[id])
		}
		criticalPath += longest
	}

	var doc envelope
	if err := json.Unmarshal(toJSON(t, analyzeAll(t, log)[0], true), &doc); err != nil {
		t.Fatal(err)
	}
	o := doc.Application.Observed
	if o.EventsRead != events || o.FailedTaskCount != failed || o.CriticalPathMillis != criticalPath || o.JobCount != len(jobs) || len(doc.Stages) != len(durations) {
		t.Errorf("%+v, want %d events, %d failed tasks, a path of %d, %d jobs and %d stages", o, events, failed, criticalPath, len(jobs), len(durations))
	}
	for _, s := range doc.Stages {
		times := slices.Sorted(slices.Values(tasks[s.StageID]))
		rank := func(p int) int64 { return times[(p*len(times)+99)/100-1] }
		got := s.Observed
		p := got.TaskDurationMillis
		if got.DurationMillis != durations[s.StageID] || got.NumTasksObserved != int64(len(times)) ||
			!slices.Equal([]int64{*p.P25, p.P50, *p.P75, p.P95, *p.P99, p.Max}, []int64{rank(25), rank(50), rank(75), rank(95), rank(99), rank(100)}) ||
			got.SkewRatio != math.Floor(1000*float64(rank(100))/float64(rank(50))+0.5)/1000 {
			t.Errorf("stage %d: %+v, from tasks of %v", s.StageID, got, times)
		}
		killed -= got.TasksKilled
	}
	if killed != 0 || failed == 0 {
		t.Errorf("%d killed tasks are missing, and %d failed", killed, failed)
	}
}

func TestAKilledRunKeepsItsHungStage(t *testing.T) {
	analysis := analyzeAll(t, "testdata/logs/killed_zstd")[0]
	var doc envelope
	if err := json.Unmarshal(toJSON(t, analysis, false), &doc); err != nil {
		t.Fatal(err)
	}
	hung := doc.Stages[len(doc.Stages)-1]
	if hung.CompletionTimeEpochMillis != -1 || hung.Observed.DurationMillis != -1 || doc.Application.EndTimeEpochMillis != -1 || doc.Application.Observed.FailedJobCount != 1 {
		t.Errorf("Hudi's fields: %+v of %+v", hung, doc.Application)
	}
	if want := int64(analysis.App.LastEventAt) - hung.SubmissionTimeEpochMillis; hung.Observed.ElapsedMillis.V != want || len(doc.Warnings) == 0 {
		t.Errorf("elapsed %v, want %d, with warnings %q", hung.Observed.ElapsedMillis, want, doc.Warnings)
	}
}
