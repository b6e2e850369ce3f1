package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

type jobData struct {
	JobID               int              `json:"jobId"`
	Name                string           `json:"name"`
	Description         string           `json:"description,omitempty"`
	SubmissionTime      date             `json:"submissionTime,omitzero"`
	CompletionTime      date             `json:"completionTime,omitzero"`
	StageIDs            []int            `json:"stageIds"`
	JobGroup            string           `json:"jobGroup,omitempty"`
	JobTags             []string         `json:"jobTags"`
	Status              app.JobStatus    `json:"status"`
	NumTasks            int64            `json:"numTasks"`
	NumActiveTasks      int64            `json:"numActiveTasks"`
	NumCompletedTasks   int64            `json:"numCompletedTasks"`
	NumSkippedTasks     int64            `json:"numSkippedTasks"`
	NumFailedTasks      int64            `json:"numFailedTasks"`
	NumKilledTasks      int64            `json:"numKilledTasks"`
	NumCompletedIndices int64            `json:"numCompletedIndices"`
	NumActiveStages     int              `json:"numActiveStages"`
	NumCompletedStages  int              `json:"numCompletedStages"`
	NumSkippedStages    int              `json:"numSkippedStages"`
	NumFailedStages     int              `json:"numFailedStages"`
	KilledTasksSummary  map[string]int64 `json:"killedTasksSummary"`
}

func listJobs(r *request) (any, error) {
	statuses, a := r.filter("status", "RUNNING", "SUCCEEDED", "FAILED", "UNKNOWN"), r.run.App
	kills := killsOf(a)
	return arrayOf(func(yield func(jobData) bool) {
		for i := len(a.Jobs) - 1; i >= 0; i-- {
			if statuses.passes(string(a.Jobs[i].Status)) && !yield(newJobData(a, &a.Jobs[i], kills)) {
				return
			}
		}
	}), r.err
}

func oneJob(r *request) (any, error) {
	id, err := r.number("job")
	if err != nil {
		return nil, err
	}
	job := r.run.App.Job(id)
	if job == nil {
		return nil, live.NotFound("unknown job: %d", id)
	}
	return newJobData(r.run.App, job, killsOf(r.run.App)), nil
}

// kills counts the killed tasks of each stage attempt by their reason.
type kills map[app.StageRef]map[string]int64

func killsOf(a *app.Application) kills {
	all := kills{}
	for i := range a.Failures {
		if f := &a.Failures[i]; f.Reason == "TaskKilled" || f.Reason == "TaskCommitDenied" {
			ref := app.StageRef{ID: f.StageID.V, Attempt: f.StageAttempt.V}
			if all[ref] == nil {
				all[ref] = map[string]int64{}
			}
			all[ref][cmp.Or(f.Message, f.Reason)] += f.Count
		}
	}
	return all
}

func newJobData(a *app.Application, job *app.Job, kills kills) jobData {
	tags := strings.FieldsFunc(job.Properties.Get("spark.job.tags"), func(r rune) bool { return r == ',' })
	data := jobData{
		JobID: job.ID, Description: job.Description, SubmissionTime: date(job.SubmittedAt), CompletionTime: date(job.CompletedAt),
		StageIDs: append([]int{}, job.StageIDs...), JobGroup: job.Group, Status: job.Status,
		JobTags: append([]string{}, slices.Compact(slices.Sorted(slices.Values(tags)))...), KilledTasksSummary: map[string]int64{},
	}
	for _, id := range job.StageIDs {
		if from, to := a.Attempts(id); from < to {
			data.Name = a.Stages[from].Name
			data.addStage(job, a.Stages[from:to], kills)
		}
	}
	return data
}

// addStage counts the attempts of one stage that ran for a job.
func (d *jobData) addStage(job *app.Job, attempts []app.Stage, kills kills) {
	listed := &attempts[0] // as the job's start found it
	var last *app.Stage
	var distinct int64
	for i := range attempts {
		s := &attempts[i]
		if s.Ran() && s.JobID != app.Some(job.ID) && s.SubmittedAt <= job.SubmittedAt {
			listed = s
		}
		if !ranFor(s, job) {
			continue
		}
		last, distinct = s, max(distinct, s.Tasks.Distinct)
		d.NumActiveTasks += activeTasks(s)
		d.NumCompletedTasks += s.Tasks.Complete
		d.NumFailedTasks += s.Tasks.Failed
		d.NumKilledTasks += s.Tasks.Killed
		for reason, n := range kills[s.Ref()] {
			d.KilledTasksSummary[reason] += n
		}
		if s.Status == app.StageFailed {
			d.NumFailedStages++
		}
	}
	d.NumCompletedIndices += distinct
	if !listed.Ran() || ranFor(listed, job) {
		d.NumTasks += listed.NumTasks
	}
	switch {
	case last == nil && job.Status != app.JobRunning:
		d.NumSkippedStages, d.NumSkippedTasks = d.NumSkippedStages+1, d.NumSkippedTasks+listed.NumTasks
	case last == nil:
	case last.Status == app.StageComplete:
		d.NumCompletedStages++
	case last.Status == app.StageActive:
		d.NumActiveStages++
	}
}

// ranFor reports whether a job waited for a stage attempt that it lists. Jobs that run at once can share one.
func ranFor(s *app.Stage, job *app.Job) bool {
	endedBefore := s.CompletedAt.Known() && s.CompletedAt <= job.SubmittedAt
	beganAfter := job.CompletedAt.Known() && s.SubmittedAt >= job.CompletedAt
	return s.Ran() && (s.JobID == app.Some(job.ID) || (!endedBefore && !beganAfter))
}

func activeTasks(s *app.Stage) int64 { return max(s.Tasks.Started-s.Tasks.Seen(), 0) }
