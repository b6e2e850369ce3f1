package replay

import (
	"strconv"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

func (r *Replayer) jobStart(e *eventlog.JobStart) {
	if _, known := r.jobs[e.ID]; known {
		return
	}
	job := app.Job{ID: e.ID, Status: app.JobRunning, SubmittedAt: r.seen(e.At), StageIDs: e.StageIDs, Labels: r.labelsOf(e.Properties)}
	r.jobs[e.ID] = len(r.App.Jobs)
	r.App.Jobs = append(r.App.Jobs, job)
	r.Weight += recordWeight

	for i := range e.Stages {
		info := &e.Stages[i]
		if r.Sealed.Stages.Has(int64(info.ID)) {
			continue
		}
		stage := &r.App.Stages[r.stageIndex(app.StageRef{ID: info.ID, Attempt: info.Attempt})]
		stage.JobIDs = append(stage.JobIDs, e.ID)
		if stage.Ran() {
			continue
		}
		r.describe(stage, info)
		stage.Status = app.StagePending
		if !stage.JobID.Valid {
			stage.JobID, stage.Labels = app.Some(e.ID), job.Labels
		}
	}
	r.addJobToQuery(&job)
}

func (r *Replayer) jobEnd(e *eventlog.JobEnd) {
	r.seen(e.At)
	i, known := r.jobs[e.ID]
	if !known {
		r.orphan(app.JobEvents)
		return
	}
	job := &r.App.Jobs[i]
	if job.Status != app.JobRunning {
		return
	}
	job.Status, job.CompletedAt = app.JobSucceeded, e.At
	if e.Failed {
		job.Status, job.FailureReason = app.JobFailed, clip(e.Message)
		r.addFailure(app.Failure{Kind: app.JobFailure, FirstAt: e.At, Reason: "JobFailed", Message: e.Message, JobID: app.Some(job.ID), QueryID: job.QueryID})
	}
	for _, id := range job.StageIDs {
		for i := range r.attempts(id) {
			if stage := &r.App.Stages[i]; stage.Status == app.StagePending {
				stage.Status = app.StageSkipped
			}
		}
	}
}

// labelsOf picks the labels out of a job's or stage's properties.
func (r *Replayer) labelsOf(properties *eventlog.Properties) app.Labels {
	if properties == nil {
		return app.Labels{}
	}
	if properties == r.labels.from {
		return r.labels.result
	}
	var labels app.Labels
	for _, p := range properties.List {
		switch p.Key {
		case "spark.job.description":
			labels.Description = p.Value
		case "spark.jobGroup.id":
			labels.Group = p.Value
		case "spark.scheduler.pool":
			labels.Pool = p.Value
		case "spark.sql.execution.id":
			labels.QueryID = parseOpt(p.Value)
		case "sql.streaming.queryId":
			labels.StreamID = p.Value
		case "streaming.sql.batchId":
			labels.BatchID = parseOpt(p.Value)
		case "spark.rdd.scope", "spark.rdd.scope.noOverride": // the stage's RDDs say the same
		default:
			if value, set := r.App.Environment.Spark.Lookup(p.Key); !set || value != p.Value {
				labels.Properties = append(labels.Properties, p)
			}
		}
	}
	eventlog.SortProperties(labels.Properties)
	r.Weight += int64(len(labels.Properties)) * metricWeight
	r.labels.from, r.labels.result = properties, labels
	return labels
}

func parseOpt(text string) app.Opt[int64] {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return app.Opt[int64]{}
	}
	return app.Some(n)
}
