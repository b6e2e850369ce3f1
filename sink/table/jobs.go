package table

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type (
	jobRow = row[app.Job]
	gapRow = row[gap]
)

var jobsTable = newAppTable("jobs", "One row per Spark job. A recurring application is `apps.job_key`, which is something else.",
	func(a *app.Analysis) []app.Job { return a.App.Jobs },
	slices.Concat([]columnar.Column[jobRow]{
		columnar.Int("job_id", "Spark's job id.", func(r jobRow) int { return r.v.ID }),
		columnar.Text("status", "`SUCCEEDED`, `FAILED` or `RUNNING`.", func(r jobRow) app.JobStatus { return r.v.Status }),
		columnar.Time("submitted_at", "When it was submitted.", func(r jobRow) app.Time { return r.v.SubmittedAt }),
		columnar.Time("completed_at", "When it ended.", func(r jobRow) app.Time { return r.v.CompletedAt }),
		columnar.OptInt("duration_ms", "Completion minus submission.", func(r jobRow) app.Opt[int64] { return millisBetween(r.v.SubmittedAt, r.v.CompletedAt) }),
		columnar.IntList("stage_ids", "Its stages, skipped ones too.", func(r jobRow) []int { return r.v.StageIDs }),
		columnar.Text("failure_reason", "Why it failed.", func(r jobRow) string { return r.v.FailureReason }),
	}, labelColumns(func(r jobRow) *app.Labels { return &r.v.Labels }))...)

var gapsTable = newAppTable("gaps", "One row per stretch of at least a second in which an application ran no job.",
	gapsOf,
	columnar.Time("started_at", "When the last job ended, or the application started.", func(r gapRow) app.Time { return r.v.Start }),
	columnar.Time("ended_at", "When the next job started, or the application ended.", func(r gapRow) app.Time { return r.v.End }),
	columnar.OptInt("duration_ms", "Its length.", func(r gapRow) app.Opt[int64] { return r.v.Millis() }),
	columnar.OptInt("held_core_ms", "Core time allocated meanwhile.", func(r gapRow) app.Opt[int64] { return r.v.HeldCoreMillis }),
	columnar.OptInt("next_job_id", "The job that ended the gap.", func(r gapRow) app.Opt[int] { return r.v.NextJobID }),
	columnar.Text("next_description", "That job's description, else the name of its last stage.", func(r gapRow) string { return describeJob(r.a.App, r.v.NextJobID) }),
	columnar.OptInt("query_id", "The SQL execution that was running for the longest part of it, such as a write that commits.", func(r gapRow) app.Opt[int64] { return r.v.queryID }),
	columnar.OptInt("query_ms", "That part's length.", func(r gapRow) app.Opt[int64] { return r.v.queryMillis }),
)

type gap struct {
	app.Gap
	queryID, queryMillis app.Opt[int64]
}

func gapsOf(a *app.Analysis) []gap {
	gaps := make([]gap, len(a.App.Usage.Gaps))
	for i := range gaps {
		gaps[i].Gap = a.App.Usage.Gaps[i]
	}
	for _, part := range a.App.QueryGaps() {
		if g := &gaps[part.Gap]; part.Millis().V > g.queryMillis.V {
			g.queryID, g.queryMillis = app.Some(a.App.Queries[part.Query].ID), part.Millis()
		}
	}
	return gaps
}

func describeJob(a *app.Application, id app.Opt[int]) string {
	job := a.Job(id.V)
	if !id.Valid || job == nil {
		return ""
	}
	if job.Description == "" && len(job.StageIDs) > 0 {
		if from, to := a.Attempts(job.StageIDs[len(job.StageIDs)-1]); from < to {
			return a.Stages[from].Name
		}
	}
	return job.Description
}
