package replay

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// taskRecordWeight is a record with its entry in the map.
const taskRecordWeight = 480

// TaskRecorder keeps the tasks of some stages. It needs a decoder that makes records.
type TaskRecorder struct {
	replayer *Replayer
	wanted   func(app.StageRef) bool
	stages   map[app.StageRef]map[int64]*app.TaskRecord // by task id
}

// NewTaskRecorder returns a recorder whose memory counts as the replayer's.
func NewTaskRecorder(r *Replayer, wanted func(app.StageRef) bool) *TaskRecorder {
	return &TaskRecorder{r, wanted, map[app.StageRef]map[int64]*app.TaskRecord{}}
}

// Observe takes an event that the replayer has applied, and so rid of impossible values.
func (t *TaskRecorder) Observe(event eventlog.Event) {
	switch e := event.(type) {
	case *eventlog.TaskStart:
		e.Record.Status = app.TaskRunning
		t.keep(e)
	case *eventlog.TaskEnd:
		if e.Reason != "Resubmitted" { // a second end of a task that had succeeded
			e.Record.Status, e.Record.FinishedAt, e.Record.Metrics = statusOf(e), e.FinishedAt, e.Metrics
			t.keep(&e.TaskStart)
		}
	}
}

func (t *TaskRecorder) keep(e *eventlog.TaskStart) {
	ref := app.StageRef{ID: e.StageID, Attempt: e.StageAttempt}
	if !t.wanted(ref) {
		return
	}
	if t.stages[ref] == nil {
		t.stages[ref] = map[int64]*app.TaskRecord{}
	}
	switch known := t.stages[ref][e.Record.ID]; {
	case known == nil:
		t.replayer.Weight += taskRecordWeight
	case known.Status != app.TaskRunning:
		return
	}
	t.stages[ref][e.Record.ID] = e.Record
}

// Finish returns the tasks of each stage, by id.
func (t *TaskRecorder) Finish() map[app.StageRef][]*app.TaskRecord {
	all := make(map[app.StageRef][]*app.TaskRecord, len(t.stages))
	for ref, byID := range t.stages {
		tasks := make([]*app.TaskRecord, 0, len(byID))
		for _, task := range byID {
			tasks = append(tasks, task)
		}
		slices.SortFunc(tasks, func(a, b *app.TaskRecord) int { return cmp.Compare(a.ID, b.ID) })
		all[ref] = tasks
	}
	return all
}
