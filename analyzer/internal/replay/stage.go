package replay

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// OpenStage holds what a stage attempt needs only while its tasks can still end.
type OpenStage struct {
	// One value for each successful task.
	Times, ReadBytes, ReadRecords []int64
	OtherTimes                    []int64 // of the unsuccessful ones
	TaskIDs                       []int64 // of all, to recognise them in an overlap

	Succeeded map[int64]uint64 // a bit for each task index, in words
	Totals    Totals
	Executors []OpenWork // in order of appearance
	// Provisional holds, by task index, the updates of unsuccessful tasks. As in
	// Spark's SQL tab, they count unless a later try overwrites them.
	Provisional map[int64][]eventlog.Update

	executorIndex map[string]int // built once there are many
}

// recentStage spares consecutive tasks of one stage the map look-ups.
type recentStage struct {
	key   app.StageRef
	index int
	open  *OpenStage
}

func (r *Replayer) stageIndex(key app.StageRef) int {
	i, known := r.stages[key]
	if !known {
		i = len(r.App.Stages)
		if i == cap(r.App.Stages) {
			r.App.Stages = append(make([]app.Stage, 0, r.roomForStages(i)), r.App.Stages...)
			r.Weight += int64(cap(r.App.Stages)-i) * stageWeight
		}
		r.App.Stages = append(r.App.Stages, app.Stage{ID: key.ID, Attempt: key.Attempt, Status: app.StagePending})
		r.indexStage(i)
		r.Weight += stageExtraWeight
	}
	return i
}

// roomForStages sizes the list of stages, each of which takes over a kilobyte. While it is copied
// it is held twice, so it is best made once, for as many as the rest of the log is likely to bring.
func (r *Replayer) roomForStages(held int) int {
	const (
		fewToJudgeBy = 32
		mostGrowth   = 8
		maxDoubled   = 8192
	)
	least := held + max(min(held, maxDoubled), held/4, 4)
	if held < fewToJudgeBy || r.Growth == nil {
		return least
	}
	// A guess from few stages may be far off, so a large one is approached in steps that end at it.
	expected := float64(held) * r.Growth() * 1.05
	for expected > mostGrowth*float64(held) {
		expected /= 4
	}
	return max(int(expected), least)
}

func (r *Replayer) indexStage(i int) {
	stage := &r.App.Stages[i]
	r.stages[stage.Ref()] = i
	if stage.Attempt > r.lastAttempt[stage.ID] {
		r.lastAttempt[stage.ID] = min(stage.Attempt, maxAttempt)
	}
}

// maxAttempt keeps a nonsensical attempt number from becoming a long loop.
const maxAttempt = 1000

// attempts iterates over the indexes of a stage's attempts, the latest first.
func (r *Replayer) attempts(id int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for attempt := r.lastAttempt[id]; attempt >= 0; attempt-- {
			if i, known := r.stages[app.StageRef{ID: id, Attempt: attempt}]; known && !yield(i) {
				return
			}
		}
	}
}

func (r *Replayer) describe(stage *app.Stage, info *eventlog.StageInfo) {
	r.Weight += int64(len(info.RDDs)-len(stage.RDDs)) * rddWeight
	stage.Name, stage.Details, stage.NumTasks = info.Name, info.Details, info.NumTasks
	stage.RDDs, stage.ParentIDs, stage.ResourceProfileID = info.RDDs, info.ParentIDs, info.ResourceProfileID
	stage.SubmittedAt, stage.CompletedAt = r.seen(info.SubmittedAt), r.seen(info.CompletedAt)
}

func (r *Replayer) stageSubmitted(e *eventlog.StageSubmitted) {
	i := r.stageIndex(app.StageRef{ID: e.ID, Attempt: e.Attempt})
	stage := &r.App.Stages[i]
	if r.Overlap && stage.Ran() {
		if r.OpenStages[i] != nil {
			stage.Tasks.Started = 0 // their starts are about to be counted again
			for n := range r.OpenStages[i].Executors {
				r.OpenStages[i].Executors[n].Started = 0
			}
		}
		return
	}
	r.describe(stage, &e.StageInfo)
	r.activate(i)
	if e.Properties != nil {
		stage.Labels = r.labelsOf(e.Properties)
	}
}

// activate marks a stage as running, for the earliest unfinished job that needs it.
func (r *Replayer) activate(i int) {
	stage := &r.App.Stages[i]
	stage.Status = app.StageActive
	if r.OpenStages[i] == nil {
		r.OpenStages[i] = new(OpenStage)
		r.Weight += openStageWeight
	}
	if len(stage.JobIDs) == 0 { // a retry: jobs list only the attempt that they find
		for earlier := range r.attempts(stage.ID) {
			stage.JobIDs = append(stage.JobIDs, r.App.Stages[earlier].JobIDs...)
		}
		slices.Sort(stage.JobIDs)
		stage.JobIDs = slices.Compact(stage.JobIDs)
	}
	for _, id := range stage.JobIDs {
		if job := &r.App.Jobs[r.jobs[id]]; job.Status == app.JobRunning {
			stage.JobID, stage.Labels = app.Some(id), job.Labels
			return
		}
	}
}

func (r *Replayer) stageCompleted(e *eventlog.StageCompleted) {
	i := r.stageIndex(app.StageRef{ID: e.ID, Attempt: e.Attempt})
	stage := &r.App.Stages[i]
	if e.SubmittedAt.Known() && !stage.Ran() {
		r.orphan(0) // the end repeats all that the start said
	}
	if stage.Status == app.StageComplete || stage.Status == app.StageFailed {
		return
	}
	r.describe(stage, &e.StageInfo)
	stage.RunMillisAtCompletion = stage.Metrics.ExecutorRunMillis
	switch {
	case e.Failed:
		stage.Status, stage.FailureReason = app.StageFailed, clip(e.FailureReason)
		r.addFailure(failureIn(stage, app.Failure{Kind: app.StageFailure, FirstAt: e.CompletedAt, Reason: "StageFailed", Message: e.FailureReason}))
	case e.SubmittedAt.Known():
		stage.Status = app.StageComplete
	default:
		stage.Status = app.StageSkipped
	}
	r.closeIfIdle(i)
}

// closeIfIdle closes a stage that has ended, once none of its tasks still runs.
func (r *Replayer) closeIfIdle(i int) {
	if stage := &r.App.Stages[i]; stage.Status != app.StageActive && stage.Tasks.Seen() >= stage.Tasks.Started {
		r.closeStage(i)
	}
}

func (r *Replayer) closeStage(i int) {
	open := r.OpenStages[i]
	if open == nil {
		return
	}
	stage := &r.App.Stages[i]
	stage.TaskTimeMillis, stage.ReadBytes, stage.ReadRecords = app.SpreadOf(open.Times), app.SpreadOf(open.ReadBytes), app.SpreadOf(open.ReadRecords)
	stage.AttemptTimeMillis, stage.TimeSketch = stage.TaskTimeMillis, app.SketchOf(open.Times)
	r.closeExecutors(stage, open)
	if len(open.OtherTimes) > 0 {
		stage.AttemptTimeMillis = app.SpreadOf(append(open.Times, open.OtherTimes...))
	}
	if query := r.OpenQueries[stage.QueryID.V]; query != nil && stage.QueryID.Valid {
		allocate(&query.Closed)
		query.Closed[i] = open.totals()
	}
	r.Weight -= openStageWeight + int64(cap(open.TaskIDs))*taskWeight
	delete(r.OpenStages, i)
	r.recent = recentStage{}
}

// totals returns the stage's accumulators so far, the provisional updates included.
func (o *OpenStage) totals() []Total {
	if len(o.Provisional) == 0 {
		return o.Totals.List
	}
	all := Totals{List: slices.Clone(o.Totals.List)}
	for _, index := range slices.Sorted(maps.Keys(o.Provisional)) {
		all.add(o.Provisional[index])
	}
	return all.List
}

func sortStages(stages []app.Stage) {
	order := make([]int, len(stages))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(stages[a].ID, stages[b].ID), cmp.Compare(stages[a].Attempt, stages[b].Attempt))
	})
	// Stages are large, so each is moved once, along the permutation's cycles.
	for start := range order {
		if order[start] == start {
			continue
		}
		held, at := stages[start], start
		for order[at] != start {
			from := order[at]
			stages[at], order[at] = stages[from], at
			at = from
		}
		stages[at], order[at] = held, at
	}
}
