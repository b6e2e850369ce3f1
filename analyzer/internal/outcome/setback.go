package outcome

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// setbacks returns, in order of time, the errors and the cancellations that reached the user's program.
func setbacks(a *app.Application) (errs, cancellations []*app.Failure) {
	for i := range a.Failures {
		switch f := &a.Failures[i]; {
		case !reachedTheProgram(a, f):
		case f.Cancelled():
			cancellations = append(cancellations, f)
		default:
			errs = append(errs, f)
		}
	}
	return errs, cancellations
}

func last(failures []*app.Failure) *app.Failure {
	if len(failures) == 0 {
		return nil
	}
	return failures[len(failures)-1]
}

func reachedTheProgram(a *app.Application, f *app.Failure) bool {
	if causedByShutdown(a, f) {
		return false
	}
	switch f.Kind {
	case app.StreamFailure:
		return true
	case app.QueryFailure:
		q := a.Query(f.QueryID.V)
		return q != nil && !inStream(a, q.Description)
	case app.JobFailure:
		job := a.Job(f.JobID.V)
		return job != nil && !inStream(a, job.Group) && !abandoned(a, job)
	default:
		return false // Spark retries tasks and stages, and fails their job if it gives up
	}
}

func causedByShutdown(a *app.Application, f *app.Failure) bool {
	return a.EndedAt.Known() && f.FirstAt > a.EndedAt || strings.Contains(f.Message, "SparkContext was shut down")
}

// inStream reports whether a job's group or a query's description names a streaming
// query's run. Stopping one interrupts its batch, so only its termination tells how it ended.
func inStream(a *app.Application, label string) bool {
	return slices.ContainsFunc(a.Streams, func(s app.Stream) bool { return s.RunID != "" && strings.Contains(label, s.RunID) })
}

// abandoned reports whether a job's query came to its end without needing it, as adaptive execution may.
func abandoned(a *app.Application, job *app.Job) bool {
	if strings.Contains(job.FailureReason, "Adaptive query execution has replanned") {
		return true
	}
	q := a.QueryOf(job.QueryID)
	if q == nil || q.Error != "" || !q.EndedAt.Known() || a.EndedAt.Known() && q.EndedAt > a.EndedAt {
		return false
	}
	// Before 3.4 Spark logged no query's error, and a failed query ends in the instant that its job does.
	const instantMillis = 1000
	return job.Status == app.JobRunning || job.CompletedAt > q.EndedAt+instantMillis || strings.Contains(job.FailureReason, "SparkContext was shut down")
}

// jobCutShort returns a job that the program was waiting for when the application or its log ended.
func jobCutShort(a *app.Application) *app.Job {
	for i := range slices.Backward(a.Jobs) {
		job := &a.Jobs[i]
		unfinished := job.Status == app.JobRunning || strings.Contains(job.FailureReason, "SparkContext was shut down")
		if unfinished && !abandoned(a, job) && !inStream(a, job.Group) && !outlived(a, job) {
			return job
		}
	}
	return nil
}

// outlived reports whether the program was evidently not waiting for a job: its query had failed already.
func outlived(a *app.Application, job *app.Job) bool {
	q := a.QueryOf(job.QueryID)
	return q != nil && q.Error != "" && q.EndedAt < a.EndedAt && !strings.Contains(q.Error, "SparkContext was shut down")
}

// laterWork is what a program started after a setback.
type laterWork struct {
	actions    int     // outermost SQL executions, and jobs outside any
	share      float64 // of the time in which jobs ran
	concurrent bool    // other work was under way at the setback, and succeeded after it
}

func workAfter(a *app.Application, f *app.Failure) (w laterWork) {
	var all, later []app.Span
	for i := range a.Jobs {
		job := &a.Jobs[i]
		span := app.Span{Start: job.SubmittedAt, End: cmp.Or(job.CompletedAt, a.LastEventAt)}
		all = append(all, span)
		if span.Start > f.FirstAt {
			later = append(later, span)
			if !job.QueryID.Valid {
				w.actions++
			}
		} else if sameQuery := job.QueryID.Valid && job.QueryID == f.QueryID; span.End > f.FirstAt && job.Status == app.JobSucceeded && !sameQuery {
			w.concurrent = true
		}
	}
	for i := range a.Queries {
		if q := &a.Queries[i]; q.StartedAt > f.FirstAt && q.RootID.Or(q.ID) == q.ID {
			w.actions++
		}
	}
	// A query that outlives its failed job, and starts others, has dealt with the error itself.
	if w.actions == 0 && len(later) > 0 && f.Kind == app.JobFailure {
		w.actions = 1
	}
	w.share = app.Ratio(app.CoveredMillis(later), app.CoveredMillis(all)).V
	return w
}
