package replay

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	// minPeers is the fewest executors whose median is not itself the odd one out.
	minPeers = 3
	// minComparedMillis leaves out short tasks, whose time is mostly an executor warming up.
	minComparedMillis = 500
	// sameReadRatio is by how much more or less an executor's tasks may read, and still be compared.
	sameReadRatio = 1.3
)

// compareExecutors adds a stage that closes to the standing of each executor that worked in it.
func (r *Replayer) compareExecutors(stage *app.Stage, all []app.ExecutorWork) {
	if len(all) < minPeers || stage.Status != app.StageComplete {
		return
	}
	r.countLoneFailures(all)

	// The time of failed and killed tasks is in an executor's sum, and would distort its mean.
	peers := slices.DeleteFunc(slices.Clone(all), func(w app.ExecutorWork) bool { return w.Ended() > w.Succeeded })
	if len(peers) < minPeers {
		return
	}
	millisEach := func(w *app.ExecutorWork) float64 { return float64(w.TaskTimeMillis) / float64(w.Succeeded) }
	recordsEach := func(w *app.ExecutorWork) float64 {
		return float64(w.InputRecords+w.ShuffleReadRecords) / float64(w.Succeeded)
	}
	usualMillis, usualRecords := medianOf(peers, millisEach), medianOf(peers, recordsEach)
	if usualMillis < minComparedMillis {
		return
	}
	for i := range peers {
		w := &peers[i]
		if records := recordsEach(w); records > sameReadRatio*usualRecords || usualRecords > sameReadRatio*records {
			continue
		}
		standing := app.Standing{Stages: 1, TaskMillis: w.TaskTimeMillis, PeerMillis: int64(usualMillis * float64(w.Succeeded))}
		if millisEach(w) > app.SlowRatio*usualMillis {
			standing.SlowStages = 1
		}
		r.executor(w.ExecutorID).Standing.Add(standing)
	}
}

func medianOf(all []app.ExecutorWork, figure func(*app.ExecutorWork) float64) float64 {
	values := make([]float64, len(all))
	for i := range all {
		values[i] = figure(&all[i])
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// countLoneFailures counts a stage's failed tasks against their executors, but only if all of them failed on
// one host while other hosts ran the stage without a failure.
func (r *Replayer) countLoneFailures(all []app.ExecutorWork) {
	first := slices.IndexFunc(all, func(w app.ExecutorWork) bool { return w.Failed > 0 })
	if first < 0 {
		return
	}
	var othersWorked bool
	for i := range all {
		if w := &all[i]; w.Host != all[first].Host {
			if w.Failed > 0 {
				return
			}
			othersWorked = true
		}
	}
	if othersWorked {
		for i := range all {
			r.executor(all[i].ExecutorID).Standing.LoneFailures += all[i].Failed
		}
	}
}
