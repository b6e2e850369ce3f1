package replay

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Chains is what sealed segments add to the critical path, which is the longest
// chain of stages, by their durations. The zero value adds nothing.
//
// A stage follows its parents and its own earlier attempts. The log does not say which
// job needed which, so a job is taken to follow every job that had ended when it
// was submitted; that also links the jobs of one adaptive query. Stages on a
// chain never overlap, so the result cannot exceed the application's duration.
type Chains struct {
	Longest app.Opt[int64]
	// ToEndedJobs is the longest chain through any sealed job. A job that is submitted after the cut follows
	// it.
	ToEndedJobs int64
	// ToJobStart has, by id, the chain before each job that was submitted before the cut but is not sealed.
	// Such a job follows only the sealed jobs that had ended by then.
	ToJobStart map[int]int64
}

// through returns the critical path of the sealed segments and the model that follows them.
func (c Chains) through(a *app.Application) app.Opt[int64] {
	if a.Reading.Lacks&app.JobEvents != 0 {
		return app.Opt[int64]{}
	}
	longest := c.Longest
	c.follow(a, func(_ *app.Stage, millis int64) { longest = app.Max(longest, app.Some(millis)) })
	return longest
}

// after returns the chains as they will be once all of a's work but stays is sealed, at the midnight ended.
func (c Chains) after(a *app.Application, ended app.Time, stays *remainder) Chains {
	next := Chains{c.Longest, c.ToEndedJobs, map[int]int64{}}
	toJobStart, toJobEnd := c.follow(a, func(s *app.Stage, millis int64) {
		if !stays.stages[s.ID] {
			next.Longest = app.Max(next.Longest, app.Some(millis))
		}
	})
	for i := range a.Jobs {
		switch job := &a.Jobs[i]; {
		case !stays.jobs[job.ID]:
			next.ToEndedJobs = max(next.ToEndedJobs, toJobEnd[job.ID])
		case job.SubmittedAt < ended:
			next.ToJobStart[job.ID] = toJobStart[job.ID]
		}
	}
	return next
}

// follow calls report with each stage that ran and the length of the longest chain that ends with it. It
// returns, by job id, the lengths of the longest chains up to the start and up to the end of each job.
func (c Chains) follow(a *app.Application, report func(*app.Stage, int64)) (toJobStart, toJobEnd map[int]int64) {
	var ran []int
	for i := range a.Stages {
		if stage := &a.Stages[i]; stage.Ran() && stage.SubmittedAt.Known() {
			ran = append(ran, i)
		}
	}
	slices.SortStableFunc(ran, func(x, y int) int { return cmp.Compare(a.Stages[x].SubmittedAt, a.Stages[y].SubmittedAt) })

	var (
		submitted  = sortedJobs(a.Jobs, func(j *app.Job) app.Time { return j.SubmittedAt })
		ended      = sortedJobs(a.Jobs, func(j *app.Job) app.Time { return j.CompletedAt })
		toStageEnd = make([]int64, len(a.Stages)) // the longest chain that ends with each stage

		toEndedJobs int64
	)
	toJobStart, toJobEnd = make(map[int]int64, len(a.Jobs)), make(map[int]int64, len(a.Jobs))
	startJobs := func(until app.Time) {
		for ; len(submitted) > 0 && submitted[0].SubmittedAt <= until; submitted = submitted[1:] {
			for ; len(ended) > 0 && ended[0].CompletedAt <= submitted[0].SubmittedAt; ended = ended[1:] {
				toEndedJobs = max(toEndedJobs, toJobEnd[ended[0].ID])
			}
			sealed, began := c.ToJobStart[submitted[0].ID]
			if !began {
				sealed = c.ToEndedJobs
			}
			toJobStart[submitted[0].ID] = max(toEndedJobs, sealed)
		}
	}
	for _, i := range ran {
		stage := &a.Stages[i]
		startJobs(stage.SubmittedAt)

		var before int64
		follow := func(stageID int) {
			for j, end := a.Attempts(stageID); j < end; j++ {
				if earlier := &a.Stages[j]; earlier.CompletedAt.Known() && earlier.CompletedAt <= stage.SubmittedAt {
					before = max(before, toStageEnd[j])
				}
			}
		}
		follow(stage.ID)
		for _, parent := range stage.ParentIDs {
			follow(parent)
		}
		if stage.JobID.Valid {
			before = max(before, toJobStart[stage.JobID.V])
		}
		toStageEnd[i] = before + app.Span{Start: stage.SubmittedAt, End: cmp.Or(stage.CompletedAt, a.LastEventAt)}.Millis().V
		report(stage, toStageEnd[i])
		// A stage that outlived its job was not waited for.
		if job := a.Job(stage.JobID.V); stage.JobID.Valid && job != nil && stage.CompletedAt.Known() && stage.CompletedAt <= job.CompletedAt {
			toJobEnd[job.ID] = max(toJobEnd[job.ID], toStageEnd[i])
		}
	}
	startJobs(a.LastEventAt)
	return toJobStart, toJobEnd
}
