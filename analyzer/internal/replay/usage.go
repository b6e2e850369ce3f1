package replay

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

const minGapMillis = 1000

// addUsage fills in the figures of a.Usage that derive from the whole model.
func addUsage(a *app.Application, taskCPUs func(profileID int) float64) {
	u, lacks := &a.Usage, a.Reading.Lacks
	var running int64
	var busy float64
	for i := range a.Stages {
		stage := &a.Stages[i]
		u.Tasks.Add(&stage.Tasks)
		u.Metrics.Add(&stage.Metrics)
		u.MissingTasks += stage.MissingTasks()
		// The conversion keeps the compiler from fusing the operations, which some CPUs would round differently.
		busy += float64(float64(stage.Metrics.TaskTimeMillis) * taskCPUs(stage.ResourceProfileID))
		if stage.Status == app.StageActive {
			running += max(0, stage.Tasks.Started-stage.Tasks.Seen())
		}
	}
	u.BusyCoreMillis = int64(min(math.Round(busy), 1<<62))

	life := a.Lifetime()
	var supply supply
	if lacks&app.ExecutorEvents == 0 {
		supply = supplyOf(a.Executors, life)
	}
	if supply != nil {
		u.AllocatedCoreMillis = app.Some(supply.coreMillis(app.Span{End: a.LastEventAt}))
		u.PeakExecutors, u.PeakCores = supply.peaks()
	}
	switch {
	case lacks&app.ExecutorEvents != 0:
		u.IdleUnknownReason = "executors may have come or gone where events are missing"
	case supply == nil:
		u.IdleUnknownReason = "the log does not say when its executors were added"
	case lacks != 0 || a.Reading.BadLines > 0:
		u.IdleUnknownReason = "tasks are missing from the log"
	case running > 0:
		u.IdleUnknownReason = "tasks were still running when the log ended"
	case u.BusyCoreMillis > u.AllocatedCoreMillis.V:
		u.IdleUnknownReason = "tasks took more core time than the executors had"
	default:
		u.IdleCoreMillis = app.Some(u.AllocatedCoreMillis.V - u.BusyCoreMillis)
	}
	if lacks&app.JobEvents != 0 {
		return
	}
	if life.Millis().Valid {
		u.NoJobMillis, u.Gaps = gapsOf(a.Jobs, life, supply)
	}
	u.CriticalPathMillis = criticalPath(a)
}

// supply is the executors and cores held over time, as steps in time order.
type supply []supplyStep

type supplyStep struct {
	at               app.Time
	executors, cores int64 // from this time on
	coreMillis       int64 // up to this time
}

// CoresOver yields each time at which the application's cores changed, with their number from then on.
func CoresOver(a *app.Application) iter.Seq2[app.Time, int64] {
	steps := supplyOf(a.Executors, a.Lifetime())
	return func(yield func(app.Time, int64) bool) {
		for _, step := range steps {
			if !yield(step.at, step.cores) {
				return
			}
		}
	}
}

// supplyOf returns nil unless every executor that ran a task has a known start and size.
func supplyOf(executors []app.Executor, life app.Span) supply {
	var steps supply
	for i := range executors {
		e := &executors[i]
		if !e.AddedAt.Known() || !e.Cores.Valid {
			if e.Tasks > 0 {
				return nil
			}
			continue
		}
		end := max(e.AddedAt, cmp.Or(e.RemovedAt, life.End))
		steps = append(steps, supplyStep{at: e.AddedAt, executors: 1, cores: e.Cores.V}, supplyStep{at: end, executors: -1, cores: -e.Cores.V})
	}
	// On a tie removals go first, so that a replacement is not counted twice.
	slices.SortFunc(steps, func(a, b supplyStep) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.executors, b.executors))
	})
	for i := 1; i < len(steps); i++ {
		before, step := steps[i-1], &steps[i]
		step.executors += before.executors
		step.cores += before.cores
		step.coreMillis = before.coreMillis + before.cores*int64(step.at-before.at)
	}
	return steps
}

func (s supply) peaks() (executors, cores app.Opt[int64]) {
	for _, step := range s {
		executors, cores = app.Some(max(executors.V, step.executors)), app.Some(max(cores.V, step.cores))
	}
	return executors, cores
}

func (s supply) coreMillis(during app.Span) int64 {
	upTo := func(at app.Time) int64 {
		i, _ := slices.BinarySearchFunc(s, at, func(step supplyStep, at app.Time) int { return cmp.Compare(step.at, at) })
		if i == 0 {
			return 0
		}
		return s[i-1].coreMillis + s[i-1].cores*int64(at-s[i-1].at)
	}
	return upTo(during.End) - upTo(during.Start)
}

// gapsOf finds the parts of the application's life in which no job ran.
func gapsOf(jobs []app.Job, life app.Span, supply supply) (total app.Opt[int64], gaps []app.Gap) {
	total.Valid = true
	idleSince := life.Start
	gapUntil := func(end app.Time, next app.Opt[int]) {
		gap := app.Gap{Span: app.Span{Start: idleSince, End: min(end, life.End)}, NextJobID: next}
		total.V += gap.Millis().V
		if gap.Millis().V >= minGapMillis {
			gap.HeldCoreMillis = app.Opt[int64]{V: supply.coreMillis(gap.Span), Valid: supply != nil}
			gaps = append(gaps, gap)
		}
	}
	for _, job := range sortedJobs(jobs, func(j *app.Job) app.Time { return j.SubmittedAt }) {
		gapUntil(job.SubmittedAt, app.Some(job.ID))
		idleSince = max(idleSince, cmp.Or(job.CompletedAt, life.End))
	}
	gapUntil(life.End, app.Opt[int]{})
	return total, gaps
}

// sortedJobs orders the jobs by a time, leaving out those that lack it.
func sortedJobs(jobs []app.Job, at func(*app.Job) app.Time) []*app.Job {
	sorted := make([]*app.Job, 0, len(jobs))
	for i := range jobs {
		if at(&jobs[i]).Known() {
			sorted = append(sorted, &jobs[i])
		}
	}
	slices.SortStableFunc(sorted, func(a, b *app.Job) int { return cmp.Compare(at(a), at(b)) })
	return sorted
}
