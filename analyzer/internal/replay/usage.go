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
func addUsage(a *app.Application, allJobs []app.Job, taskCPUs func(profileID int) float64) {
	u, lacks := &a.Usage, a.Reading.Lacks
	var busy float64
	for i := range a.Stages {
		stage := &a.Stages[i]
		u.Tasks.Add(&stage.Tasks)
		u.Metrics.Add(&stage.Metrics)
		u.MissingTasks += stage.MissingTasks()
		// The conversion keeps the compiler from fusing the operations, which some CPUs would round differently.
		busy += float64(float64(stage.Metrics.TaskTimeMillis) * taskCPUs(stage.ResourceProfileID))
	}
	u.BusyCoreMillis = int64(min(math.Round(busy), 1<<62))

	life := a.Lifetime()
	var supply supply
	if lacks&app.ExecutorEvents == 0 {
		supply = supplyOf(a)
	}
	if supply != nil {
		u.AllocatedCoreMillis = app.Some(supply.coreMillis(app.Span{End: a.LastEventAt}))
		u.PeakExecutors, u.PeakCores = supply.peaks()
	}
	addIdle(u, a)
	if lacks&app.JobEvents != 0 {
		return
	}
	if life.Millis().Valid {
		u.NoJobMillis, u.Gaps = gapsOf(allJobs, life, supply)
	}
	u.CriticalPathMillis = Chains{}.through(a)
}

// addIdle completes the usage of a model, or of the segments that end with it.
func addIdle(u *app.Usage, last *app.Application) {
	lacks, running := last.Reading.Lacks, false
	for i := range last.Stages {
		stage := &last.Stages[i]
		running = running || (stage.Status == app.StageActive && stage.Tasks.Started > stage.Tasks.Seen())
	}
	u.IdleCoreMillis, u.IdleUnknownReason = app.Opt[int64]{}, ""
	switch {
	case lacks&app.ExecutorEvents != 0:
		u.IdleUnknownReason = "executors may have come or gone where events are missing"
	case !u.AllocatedCoreMillis.Valid:
		u.IdleUnknownReason = "the log does not say when its executors were added"
	case lacks != 0 || last.Reading.BadLines > 0:
		u.IdleUnknownReason = "tasks are missing from the log"
	case running:
		u.IdleUnknownReason = "tasks were still running when the log ended"
	case u.BusyCoreMillis > u.AllocatedCoreMillis.V:
		u.IdleUnknownReason = "tasks took more core time than the executors had"
	default:
		u.IdleCoreMillis = app.Some(u.AllocatedCoreMillis.V - u.BusyCoreMillis)
	}
}

// addUp returns the totals of some segments and of the next.
func addUp(t app.Totals, next *app.Application) app.Totals {
	more := next.OwnTotals()
	t.Jobs, t.FailedJobs, t.Stages = t.Jobs+more.Jobs, t.FailedJobs+more.FailedJobs, t.Stages+more.Stages
	t.Queries, t.Batches = t.Queries+more.Queries, t.Batches+more.Batches
	t.HeapMiBMillis = app.Sum(t.HeapMiBMillis, more.HeapMiBMillis)

	u, own := &t.Usage, &next.Usage
	u.AllocatedCoreMillis, u.NoJobMillis = app.Sum(u.AllocatedCoreMillis, own.AllocatedCoreMillis), app.Sum(u.NoJobMillis, own.NoJobMillis)
	u.PeakExecutors, u.PeakCores = app.Max(u.PeakExecutors, own.PeakExecutors), app.Max(u.PeakCores, own.PeakCores)
	if !u.AllocatedCoreMillis.Valid {
		u.PeakExecutors, u.PeakCores = app.Opt[int64]{}, app.Opt[int64]{}
	}
	u.BusyCoreMillis += own.BusyCoreMillis
	u.Tasks.Add(&own.Tasks)
	u.Metrics.Add(&own.Metrics)
	u.MissingTasks += own.MissingTasks
	u.ImpossibleTasks += own.ImpossibleTasks
	u.Unlogged |= own.Unlogged
	addIdle(u, next)
	return t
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
	steps := supplyOf(a)
	return func(yield func(app.Time, int64) bool) {
		for _, step := range steps {
			if !yield(step.at, step.cores) {
				return
			}
		}
	}
}

// supplyOf returns nil unless every executor that ran a task has a known start and size.
func supplyOf(a *app.Application) supply {
	var steps supply
	for i := range a.Executors {
		e := &a.Executors[i]
		if !e.AddedAt.Known() || !e.Cores.Valid {
			if e.Tasks > 0 {
				return nil
			}
			continue
		}
		held := a.Held(e)
		end := max(held.Start, held.End)
		steps = append(steps, supplyStep{at: held.Start, executors: 1, cores: e.Cores.V}, supplyStep{at: end, executors: -1, cores: -e.Cores.V})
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
