package replay

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// These bound what a stage keeps of single tasks and executors.
const (
	maxRunnersUp = 4
	// maxFailedTasks is as many as the History Server lists by default.
	maxFailedTasks    = 20
	maxStageExecutors = 20
)

func taskOf(e *eventlog.TaskEnd) app.Task {
	m := &e.Metrics
	return app.Task{
		ID: e.TaskID, Index: e.Index, Attempt: e.Attempt, ExecutorID: e.ExecutorID, Host: e.Host, LaunchedAt: e.LaunchedAt,
		TimeMillis: m.TaskTimeMillis, GCMillis: m.GCMillis, DiskSpilledBytes: m.DiskSpilledBytes,
		ReadBytes: m.ReadBytes(), ReadRecords: m.ReadRecords(),
	}
}

// rank keeps a successful task if it is among the slowest so far. Of equals the earlier goes first.
func (o *OpenStage) rank(stage *app.Stage, e *eventlog.TaskEnd) {
	millis, others := e.Metrics.TaskTimeMillis, stage.RunnersUp
	if len(o.Times) == 0 {
		stage.Slowest = taskOf(e)
		return
	}
	if len(others) == maxRunnersUp && millis <= others[maxRunnersUp-1].TimeMillis {
		return
	}
	task, place := taskOf(e), 0
	if millis > stage.Slowest.TimeMillis {
		task, stage.Slowest = stage.Slowest, task
	} else {
		for place < len(others) && others[place].TimeMillis >= millis {
			place++
		}
	}
	if others == nil {
		others = make([]app.Task, 0, min(max(stage.NumTasks-1, 1), maxRunnersUp))
	}
	stage.RunnersUp = slices.Insert(others[:min(len(others), maxRunnersUp-1)], place, task)
}

func (r *Replayer) keepFailed(stage *app.Stage, e *eventlog.TaskEnd) {
	if len(stage.FailedTasks) == maxFailedTasks {
		return
	}
	task := taskOf(e)
	task.Error = clip(strings.TrimSuffix(cmp.Or(e.Class, e.Reason)+": "+e.Message, ": "))
	stage.FailedTasks = append(stage.FailedTasks, task)
	r.Weight += itemWeight + int64(len(task.Error))
}

// OpenWork is what an executor has done in a stage so far.
type OpenWork struct {
	app.ExecutorWork
	Started int64
}

// Up to fewExecutors, a linear search is faster than a map. Most stages have no more.
const fewExecutors = 8

// workIn returns the sums of an executor in a stage. They are valid until the next call.
func (r *Replayer) workIn(open *OpenStage, executorID string) *OpenWork {
	if len(open.Executors) <= fewExecutors {
		for i := range open.Executors {
			if open.Executors[i].ExecutorID == executorID {
				return &open.Executors[i]
			}
		}
	} else {
		allocate(&open.executorIndex)
		for i := len(open.executorIndex); i < len(open.Executors); i++ {
			open.executorIndex[open.Executors[i].ExecutorID] = i
		}
		if i, known := open.executorIndex[executorID]; known {
			return &open.Executors[i]
		}
	}
	open.Executors = append(open.Executors, OpenWork{ExecutorWork: app.ExecutorWork{ExecutorID: executorID}})
	r.Weight += itemWeight
	return &open.Executors[len(open.Executors)-1]
}

// closeExecutors gives a stage that closes the executors that worked longest in it.
func (r *Replayer) closeExecutors(stage *app.Stage, open *OpenStage) {
	var all []app.ExecutorWork
	for i := range open.Executors {
		work := &open.Executors[i]
		if work.Ended() > 0 {
			all = append(all, work.ExecutorWork)
		}
		// A stage closes with tasks that still run only at the log's end.
		if unended := work.Started - work.Ended(); unended > 0 {
			if n, known := r.executors[work.ExecutorID]; known {
				r.App.Executors[n].UnendedTasks += unended
			}
		}
	}
	r.compareExecutors(stage, all)
	slices.SortFunc(all, app.BusiestFirst)
	if stage.ByExecutor, stage.ExecutorCount = all, len(all); len(all) > maxStageExecutors {
		stage.ByExecutor = slices.Clone(all[:maxStageExecutors])
	}
	r.Weight += int64(len(stage.RunnersUp)+len(stage.ByExecutor)-len(open.Executors))*itemWeight + int64(len(stage.TimeSketch))*8
}
