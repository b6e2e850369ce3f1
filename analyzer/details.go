package analyzer

import (
	"context"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
)

// ReplayTasks is [Replay], and also returns every task of the wanted stages, by id.
// They count towards Limits.MemoryBytes, at about half a kilobyte each.
func ReplayTasks(ctx context.Context, log Log, limits Limits, wanted func(app.StageRef) bool) (_ *app.Application, _ map[app.StageRef][]*app.TaskRecord, err error) {
	defer recoverAsError(log.URL, &err)
	r := newReader(log, limits, replay.State{})
	recorder := replay.NewTaskRecorder(r.replayer, wanted)
	r.decoder.TaskRecords, r.observe = true, recorder.Observe
	a, err := r.readAll(ctx)
	if err != nil {
		return nil, nil, err
	}
	return a, recorder.Finish(), nil
}

// ReplayQueries is [Replay], and also returns the details of each SQL execution, by its id.
func ReplayQueries(ctx context.Context, log Log, limits Limits) (_ *app.Application, _ map[int64]app.QueryDetail, err error) {
	defer recoverAsError(log.URL, &err)
	r := newReader(log, limits, replay.State{})
	recorder := replay.NewQueryRecorder(r.replayer)
	r.observe = recorder.Observe
	a, err := r.readAll(ctx)
	if err != nil {
		return nil, nil, err
	}
	return a, recorder.Finish(a), nil
}
