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
		ReadBytes: m.InputBytes + m.ShuffleReadBytes(), ReadRecords: m.InputRecords + m.ShuffleReadRecords,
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

// workIn returns the sums of an executor in a stage.
func (r *Replayer) workIn(open *OpenStage, executor *app.Executor) *app.Work {
	work := open.Work[executor.ID]
	if work == nil {
		work = &app.ExecutorWork{ExecutorID: executor.ID, Host: executor.Host}
		allocate(&open.Work)
		open.Work[executor.ID] = work
		r.Weight += itemWeight
	}
	return &work.Work
}

// keepBusiest gives a stage that closes the executors that worked longest in it.
func (r *Replayer) keepBusiest(stage *app.Stage, open *OpenStage) {
	if len(open.Work) == 0 {
		return
	}
	all := make([]app.ExecutorWork, 0, len(open.Work))
	for _, work := range open.Work {
		all = append(all, *work)
	}
	slices.SortFunc(all, app.BusiestFirst)
	if stage.ByExecutor, stage.ExecutorCount = all, len(all); len(all) > maxStageExecutors {
		stage.ByExecutor = slices.Clone(all[:maxStageExecutors])
	}
	r.Weight += int64(len(stage.RunnersUp)+len(stage.ByExecutor)-len(all))*itemWeight + int64(len(stage.TimeSketch))*8
}

// countUnended tells executors of their tasks that still run as a stage closes, which it does only at the log's end.
func (r *Replayer) countUnended(open *OpenStage) {
	for id, started := range open.Starts {
		if work := open.Work[id]; work != nil {
			started -= work.Ended()
		}
		if i, known := r.executors[id]; known && started > 0 {
			r.App.Executors[i].UnendedTasks += started
		}
	}
}
