package replay

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// stageOfTask returns a task's stage, with a nil OpenStage if that has closed.
func (r *Replayer) stageOfTask(e *eventlog.TaskStart) (int, *OpenStage) {
	key := app.StageRef{ID: e.StageID, Attempt: e.StageAttempt}
	if r.recent.open != nil && r.recent.key == key {
		return r.recent.index, r.recent.open
	}
	i := r.stageIndex(key)
	if !r.App.Stages[i].Ran() { // its submission was lost, or lies in an earlier file
		r.activate(i)
	}
	r.recent = recentStage{key, i, r.OpenStages[i]}
	return i, r.recent.open
}

func (r *Replayer) taskStart(e *eventlog.TaskStart) {
	r.seen(e.LaunchedAt)
	i, open := r.stageOfTask(e)
	if open == nil && r.Overlap {
		return
	}
	stage := &r.App.Stages[i]
	stage.Tasks.Started++
	if !stage.FirstLaunchAt.Known() || (e.LaunchedAt.Known() && e.LaunchedAt < stage.FirstLaunchAt) {
		stage.FirstLaunchAt = e.LaunchedAt
	}
	if open != nil {
		r.workIn(open, e.ExecutorID).Started++
	}
}

func (r *Replayer) taskEnd(e *eventlog.TaskEnd) {
	i, open := r.stageOfTask(&e.TaskStart)
	stage := &r.App.Stages[i]
	if r.Overlap && (open == nil || slices.Contains(open.TaskIDs, e.TaskID)) {
		return
	}
	executor := r.executor(e.ExecutorID)
	if executor.Host == "" {
		executor.Host = e.Host
	}
	if e.Reason == "Resubmitted" {
		// A second end for a task that had succeeded: its output is lost, but it did not run again.
		stage.Tasks.Failed++
		stage.Tasks.Resubmitted++
		executor.LostTasks++
		r.taskFailed(stage, e)
		return
	}

	elapsed := app.Span{Start: r.seen(e.LaunchedAt), End: r.seen(e.FinishedAt)}.Millis()
	m := &e.Metrics
	m.TaskTimeMillis = elapsed.V
	if dropImpossibleTimes(m, elapsed) || e.Negative {
		r.App.Usage.ImpossibleTasks++
	}
	r.App.Usage.Unlogged |= e.Unlogged
	status := statusOf(e)
	succeeded := status == app.TaskSucceeded
	switch status {
	case app.TaskSucceeded:
		stage.Tasks.Complete++
	case app.TaskKilled:
		stage.Tasks.Killed++
		m.KilledTimeMillis = elapsed.V
	default:
		stage.Tasks.Failed++
		executor.FailedTasks++
		m.FailedTimeMillis = elapsed.V
		r.keepFailed(stage, e)
		if e.Reason == "ExecutorLostFailure" {
			executor.LostTasks++
		}
	}
	if e.Speculative {
		stage.Tasks.Speculative++
		m.SpeculativeTimeMillis = elapsed.V
	}
	if !succeeded {
		r.taskFailed(stage, e)
	}
	stage.Metrics.Add(m)
	stage.SummedPeakMemoryBytes += m.PeakExecutionMemoryBytes.V
	executor.Work.Add(status, m)
	executor.Tasks++
	executor.TaskTimeMillis += elapsed.V
	sample(executor, e.Memory)
	for _, name := range e.NonNumeric {
		tally(r.NonNumeric, name)
	}

	if open == nil {
		return
	}
	room := cap(open.TaskIDs)
	if room == 0 {
		open.reserve(stage.NumTasks)
	}
	open.TaskIDs = append(open.TaskIDs, e.TaskID)
	r.Weight += int64(cap(open.TaskIDs)-room) * taskWeight
	work := r.workIn(open, executor.ID)
	work.Host = executor.Host
	work.Add(status, m)
	if succeeded {
		open.succeeded(stage, e, elapsed)
	} else {
		open.unsuccessful(e, elapsed)
	}
	r.closeIfIdle(i)
}

func statusOf(e *eventlog.TaskEnd) app.TaskStatus {
	switch e.Reason {
	case "Success":
		return app.TaskSucceeded
	case "TaskKilled", "TaskCommitDenied":
		return app.TaskKilled
	}
	return app.TaskFailed
}

const (
	// clockSlackMillis allows for a driver's clock that was stepped while a task ran.
	clockSlackMillis = 1000
	// maxTaskMillis, a year, stands in for a life that is unknown.
	maxTaskMillis = 365 * 24 * 3600 * 1000
)

// dropImpossibleTimes zeroes the times that exceed a task's life, and reports whether there were any.
func dropImpossibleTimes(m *app.TaskMetrics, life app.Opt[int64]) (dropped bool) {
	limit := life.Or(maxTaskMillis) + clockSlackMillis
	// Spark 2's Executor measures a task that is killed before it runs from a start of 0:
	// its run time is the time since 1970, and its GC time all of the JVM's.
	if m.ExecutorRunMillis > limit {
		m.ExecutorRunMillis, m.GCMillis, dropped = 0, 0, true
	}
	for _, millis := range [...]*int64{&m.GCMillis, &m.DeserializeMillis, &m.ResultSerializationMillis} {
		if *millis > limit {
			*millis, dropped = 0, true
		}
	}
	return dropped
}

// maxReserved keeps a stage that only claims to be huge from costing much.
const maxReserved = 4096

func (o *OpenStage) reserve(tasks int64) {
	for _, list := range []*[]int64{&o.TaskIDs, &o.Times, &o.ReadBytes, &o.ReadRecords} {
		*list = make([]int64, 0, min(max(tasks, 0), maxReserved))
	}
}

func (o *OpenStage) succeeded(stage *app.Stage, e *eventlog.TaskEnd, elapsed app.Opt[int64]) {
	m := &e.Metrics
	readBytes, readRecords := m.ReadBytes(), m.ReadRecords()
	o.ReadBytes, o.ReadRecords = append(o.ReadBytes, readBytes), append(o.ReadRecords, readRecords)
	if elapsed.Valid {
		o.rank(stage, e)
		o.Times = append(o.Times, elapsed.V)
	}
	stage.FirstTaskID = app.Some(min(stage.FirstTaskID.Or(e.TaskID), e.TaskID))
	stage.LastTaskID = app.Some(max(stage.LastTaskID.V, e.TaskID))

	if o.hasSucceeded(e.Index) {
		return
	}
	allocate(&o.Succeeded)
	o.Succeeded[e.Index>>6] |= 1 << (e.Index & 63)
	stage.Tasks.Distinct++
	if m.ShuffleReadRecords > 0 {
		stage.Tasks.ReadingShuffle++
		stage.Tasks.DistinctShuffleReadRecords += m.ShuffleReadRecords
	}
	updates := e.Updates
	if earlier, tried := o.Provisional[e.Index]; tried {
		updates = overwrite(earlier, updates)
		delete(o.Provisional, e.Index)
	}
	o.Totals.add(updates)
}

func (o *OpenStage) unsuccessful(e *eventlog.TaskEnd, elapsed app.Opt[int64]) {
	if elapsed.Valid {
		o.OtherTimes = append(o.OtherTimes, elapsed.V)
	}
	if len(e.Updates) > 0 && !o.hasSucceeded(e.Index) {
		allocate(&o.Provisional)
		o.Provisional[e.Index] = overwrite(o.Provisional[e.Index], e.Updates)
	}
}

func (o *OpenStage) hasSucceeded(index int64) bool { return o.Succeeded[index>>6]&(1<<(index&63)) != 0 }

// overwrite returns the later updates, and those earlier ones that they do not replace.
func overwrite(earlier, later []eventlog.Update) []eventlog.Update {
	replaced := make(map[int64]bool, len(later))
	for _, update := range later {
		replaced[update.ID] = true
	}
	return append(slices.DeleteFunc(earlier, func(u eventlog.Update) bool { return replaced[u.ID] }), later...)
}

// count adds one to a sorted list of counts.
func count(counts []app.Count, name string) []app.Count {
	i, found := slices.BinarySearchFunc(counts, name, func(c app.Count, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		counts = slices.Insert(counts, i, app.Count{Name: name})
	}
	counts[i].N++
	return counts
}
