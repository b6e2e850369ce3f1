package analyzer_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
)

// loggedTask is a task's end as encoding/json reads it, without our decoder.
type loggedTask struct {
	Event   string
	Stage   int                     `json:"Stage ID"`
	Attempt int                     `json:"Stage Attempt ID"`
	End     struct{ Reason string } `json:"Task End Reason"`
	Info    struct {
		ID       int64  `json:"Task ID"`
		Executor string `json:"Executor ID"`
		Launch   int64  `json:"Launch Time"`
		Finish   int64  `json:"Finish Time"`
		Failed   bool
	} `json:"Task Info"`
}

func (t loggedTask) millis() int64 { return t.Info.Finish - t.Info.Launch }

func loggedTasks(t *testing.T, log analyzer.Log) map[app.StageRef][]loggedTask {
	tasks := map[app.StageRef][]loggedTask{}
	for _, line := range textOf(t, log) {
		var task loggedTask
		if json.Unmarshal([]byte(line), &task) == nil && task.Event == "SparkListenerTaskEnd" && task.End.Reason != "Resubmitted" {
			ref := app.StageRef{ID: task.Stage, Attempt: task.Attempt}
			tasks[ref] = append(tasks[ref], task)
		}
	}
	return tasks
}

func TestStagesKeepTheirOutstandingTasks(t *testing.T) {
	var ranked, failed, sketched int
	for _, name := range []string{"sql_aqe_skew", "rdd_retries", "executor_lost", "speculation", "spill_sort", "cancelled_plain", "rolling_many_parts"} {
		log := ownLog(t, name)
		a, logged := replay(t, log), loggedTasks(t, log)
		for _, stage := range a.Stages {
			var want, got struct {
				Slowest, Failed []int64
				ByExecutor      map[string]int64
				Quantiles       []int64
			}
			want.ByExecutor, got.ByExecutor = map[string]int64{}, map[string]int64{}
			var good []loggedTask
			for _, task := range logged[stage.Ref()] {
				want.ByExecutor[task.Info.Executor] += task.millis()
				if task.End.Reason == "Success" {
					good = append(good, task)
				} else if task.Info.Failed && len(want.Failed) < 20 {
					want.Failed = append(want.Failed, task.Info.ID)
				}
			}
			slices.SortStableFunc(good, func(x, y loggedTask) int { return cmp.Compare(y.millis(), x.millis()) })
			for _, task := range good[:min(len(good), 5)] {
				want.Slowest = append(want.Slowest, task.Info.ID)
			}
			for _, q := range []float64{0, 0.05, 0.25, 0.35, 0.5, 0.95, 1} {
				if n := len(good); n > 0 {
					want.Quantiles = append(want.Quantiles, good[n-1-min(int(q*float64(n)), n-1)].millis())
					got.Quantiles = append(got.Quantiles, stage.TimeSketch.Quantile(q, stage.TaskTimeMillis.N).Or(-1))
				}
			}

			for _, task := range stage.SlowestTasks() {
				got.Slowest = append(got.Slowest, task.ID)
			}
			for _, task := range stage.FailedTasks {
				got.Failed = append(got.Failed, task.ID)
			}
			for _, work := range stage.ByExecutor {
				got.ByExecutor[work.ExecutorID] = work.TaskTimeMillis
			}
			if diff := gocmp.Diff(want, got); diff != "" {
				t.Errorf("%s, stage %s: %s", name, stage.Ref(), diff)
			}
			ranked, failed = ranked+len(got.Slowest), failed+len(got.Failed)
			if len(good) > 21 {
				sketched++
			}
		}
	}
	if ranked == 0 || failed == 0 || sketched == 0 {
		t.Errorf("the logs gave %d slow tasks, %d failed ones and %d large stages", ranked, failed, sketched)
	}
}

func TestWhatAStageKeepsIsBounded(t *testing.T) {
	lines := []string{appStart(), jobStart(0, 0, 0), stageSubmitted(0, 0, 1000)}
	for i := range 1000 {
		onExecutor := strings.NewReplacer(`"Executor ID":"1"`, fmt.Sprintf(`"Executor ID":"%d"`, i%50))
		lines = append(lines, onExecutor.Replace(taskEnd(0, i, 0, 1, "ExceptionFailure")), onExecutor.Replace(taskEnd(0, i, 0, i+1, "Success")))
	}
	s := replay(t, memoryLog(append(lines, stageCompleted(0, 0, 2000, 1000))...)).Stages[0]
	if got := fmt.Sprint(len(s.SlowestTasks()), len(s.FailedTasks), len(s.ByExecutor), s.ExecutorCount, len(s.TimeSketch)); got != "5 20 20 50 21" {
		t.Errorf("slowest, failed, executors kept, executors and sketch: %s", got)
	}
	if s.ByExecutor[0].ExecutorID != "49" || s.TimeSketch.Quantile(0.5, 1000) != app.Some[int64](501) || s.TimeSketch.Quantile(0.99, 1000).Valid {
		t.Errorf("busiest executor %s, sketch %v", s.ByExecutor[0].ExecutorID, s.TimeSketch)
	}
}

func TestReplayTasks(t *testing.T) {
	log := ownLog(t, "rdd_retries")
	logged, wanted := loggedTasks(t, log), func(ref app.StageRef) bool { return ref.ID != 0 }
	a, tasks, err := analyzer.ReplayTasks(t.Context(), log, analyzer.Limits{}, wanted)
	if err != nil {
		t.Fatal(err)
	}
	assertSameModel(t, replay(t, log), a)
	for ref, ended := range logged {
		if !wanted(ref) {
			ended = nil
		}
		slices.SortFunc(ended, func(x, y loggedTask) int { return cmp.Compare(x.Info.ID, y.Info.ID) })
		if !slices.EqualFunc(ended, tasks[ref], func(want loggedTask, got *app.TaskRecord) bool {
			return got.ID == want.Info.ID && got.DurationMillis().V == want.millis() && (got.Error == "") == (want.End.Reason == "Success")
		}) {
			t.Errorf("stage %s: %d tasks differ from the log's %d", ref, len(tasks[ref]), len(ended))
		}
	}
}

func TestTasksCountTowardsTheMemoryLimit(t *testing.T) {
	lines := []string{appStart(), stageSubmitted(0, 0, 1000)}
	for i := range 1000 {
		lines = append(lines, taskEnd(0, i, 0, 1, "Success"))
	}
	for want, refused := range map[bool]bool{true: true, false: false} {
		_, _, err := analyzer.ReplayTasks(t.Context(), memoryLog(lines...), analyzer.Limits{MemoryBytes: 200_000}, func(app.StageRef) bool { return want })
		if errors.Is(err, budget.ErrExceeded) != refused {
			t.Errorf("keeping tasks: %t, error %v", want, err)
		}
	}
}
