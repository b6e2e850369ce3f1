package replay

import (
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
	"github.com/stagescan/stagescan/internal/humanize"
)

// Spark drops events when the log's queue is full, and says so only in the driver's
// own output. What follows finds the traces that this leaves in the log. Each test
// passes over the cases in which a sound log looks the same.

// Missing records that events of some kinds are missing from within the log, and why.
func (r *Replayer) Missing(kinds app.EventKinds, why string) {
	r.App.Reading.Lacks |= kinds
	r.Problem(why)
}

// findMissing needs the model's lists in order, and its tasks counted.
func (r *Replayer) findMissing() {
	r.findExcluded()
	if reading := &r.App.Reading; reading.Compacted || reading.Lacks == app.AllEvents {
		return // the cause is known, and would only be repeated
	}
	r.findMissingJobs()
	r.findMissingTasks()
	if n := r.App.Reading.OrphanEnds; n > 0 {
		r.Missing(r.Orphans, "the start is missing for "+humanize.Plural(n, "end")+" of a job, stage or query")
	}
	if n := unannouncedExecutors(r.App.WholeExecutors()); n > 0 {
		r.Missing(app.ExecutorEvents, "tasks ran on "+humanize.Plural(n, "executor")+" whose start is missing")
	}
}

const excludedSetting = "spark.eventLog.excludedPatterns"

// findExcluded follows EventLogFileWriter, for which a pattern is an event's whole name.
func (r *Replayer) findExcluded() {
	for name := range strings.SplitSeq(r.App.Environment.Spark.Get(excludedSetting), ",") {
		if name = strings.TrimSpace(name); name == "" { // as in nearly every log, which then needs no decoder made
			continue
		}
		if kinds, used := eventlog.KindOf(name); used {
			r.Missing(kinds, excludedSetting+" leaves out "+name)
		}
	}
}

func (r *Replayer) findMissingJobs() {
	a := &r.App
	// A gap in the ids alone proves nothing: a job that fails before it has stages takes an id and logs
	// nothing. So a stage must be missing or unlisted as well.
	last := int64(-1)
	if sealed := r.Sealed.Jobs; len(sealed) > 0 {
		last = sealed[len(sealed)-1].Last
	}
	if len(a.Jobs) > 0 {
		last = max(last, int64(a.Jobs[len(a.Jobs)-1].ID))
	}
	if absent := last + 1 - int64(r.Sealed.Totals.Jobs+len(a.Jobs)); absent > 0 && !r.jobsListEveryStage() {
		r.Missing(app.JobEvents|app.TaskEvents, fmt.Sprintf("%s missing among the ids up to %d", areCounted(absent, "job"), last))
	}
	if !a.Completed {
		return // their ends may be yet to come
	}
	var unended int64
	for i := range a.Jobs {
		if a.Jobs[i].Status == app.JobRunning && lastStageIsComplete(a, &a.Jobs[i]) {
			unended++
		}
	}
	for i := range a.Stages {
		if s := &a.Stages[i]; s.Status == app.StageActive && s.NumTasks > 0 && s.Tasks.Distinct >= s.NumTasks {
			unended++
		}
	}
	if unended > 0 {
		r.Missing(app.JobEvents, "the end is missing for "+humanize.Plural(unended, "finished job or stage"))
	}
}

// jobsListEveryStage reports whether the stages' ids have no gap, and each is known from a job's start.
func (r *Replayer) jobsListEveryStage() bool {
	ids := r.Sealed.Stages.Union(r.App.WorkIDs().Stages)
	return !r.Sealed.Census.plus(r.App.Stages).Unlisted && (len(ids) == 0 || (len(ids) == 1 && ids[0].First <= 0))
}

func lastStageIsComplete(a *app.Application, job *app.Job) bool {
	if len(job.StageIDs) == 0 {
		return true
	}
	from, to := a.Attempts(job.StageIDs[len(job.StageIDs)-1])
	return from < to && a.Stages[to-1].Status == app.StageComplete
}

// Census counts what stages say of the events that should be there.
type Census struct {
	Unlisted           bool  // no job's start lists one of them
	LogsStarts         bool  // of tasks
	Unended, Unstarted int64 // tasks
	// Known counts the tasks that some stage accounts for. Issued counts the task ids that Spark is seen to
	// have given out. If that is more, tasks are missing.
	Known, Issued int64
}

func (c Census) plus(stages []app.Stage) Census {
	for i := range stages {
		s := &stages[i]
		c.Unlisted, c.LogsStarts = c.Unlisted || len(s.JobIDs) == 0, c.LogsStarts || s.Tasks.Started > 0
		c.Unended += s.MissingTasks()
		c.Unstarted += max(0, s.Tasks.Seen()-s.Tasks.Started)
		c.Known += max(s.Tasks.Started, s.Tasks.Seen()+s.MissingTasks())
		if s.LastTaskID.Valid {
			c.Issued = max(c.Issued, s.LastTaskID.V+1) // Spark numbers all tasks from 0
		}
	}
	return c
}

func (r *Replayer) findMissingTasks() {
	tasks := r.Sealed.Census.plus(r.App.Stages)
	if tasks.Unended > 0 {
		r.Missing(app.TaskEvents, "the end is missing for "+humanize.Plural(tasks.Unended, "task"))
	}
	// A log without any start was thinned on purpose, by a tool that may have renumbered it too.
	if !tasks.LogsStarts {
		return
	}
	if tasks.Unstarted > 0 {
		r.Missing(0, "the start is missing for "+humanize.Plural(tasks.Unstarted, "task"))
	}
	if tasks.Issued > tasks.Known && r.App.Reading.Lacks&app.JobEvents == 0 {
		r.Missing(app.TaskEvents, fmt.Sprintf("%s missing among the ids up to %d", areCounted(tasks.Issued-tasks.Known, "task"), tasks.Issued-1))
	}
}

// unannouncedExecutors counts the executors that ran tasks, but whose start is not in the log. Those without
// tasks do not count, since Spark also logs the removal of one that never registered.
func unannouncedExecutors(executors []app.Executor) (n int64) {
	announcesAny := false
	for i := range executors {
		if executors[i].AddedAt.Known() {
			announcesAny = true
		} else if executors[i].Tasks > 0 {
			n++
		}
	}
	if !announcesAny { // then the log was thinned on purpose
		return 0
	}
	return n
}

func areCounted(n int64, noun string) string {
	if n == 1 {
		return "1 " + noun + " is"
	}
	return humanize.Plural(n, noun) + " are"
}

// orphan notes an end event whose start is missing.
func (r *Replayer) orphan(kinds app.EventKinds) {
	r.App.Reading.OrphanEnds++
	r.Orphans |= kinds
}
