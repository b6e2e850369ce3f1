// Package outcome says how an application attempt ended, from its own log.
//
// Spark does not log success. Its shutdown hook writes the same end, with exit
// code 0, for a driver that returned, threw or was sent SIGTERM. So the verdict
// rests on what came last. docs/outcomes.md lists the rules in this order.
package outcome

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Of returns the outcome of an attempt.
func Of(a *app.Application) app.Outcome {
	result := ofSegment(a)
	// A recovery is judged against all of the work, which a segment does not have.
	if result.Kind == app.OutcomeSucceeded && a.Segment.IsCut() && HadSetback(a) {
		return verdict(app.OutcomeUnknown, nil, "Its last work succeeded, but in the days that it ran some had not.")
	}
	return result
}

// HadSetback reports whether an error or a cancellation reached the user's program, in this segment or an earlier one.
func HadSetback(a *app.Application) bool {
	errs, cancellations := setbacks(a)
	return a.Segment.EarlierSetback || len(errs)+len(cancellations) > 0
}

func ofSegment(a *app.Application) app.Outcome {
	if code := a.ExitCode.V; code != 0 {
		return ofExitCode(a, code)
	}
	if !a.Completed {
		return withoutEnd(a)
	}
	if a.Reading.Lacks&app.JobEvents != 0 {
		return verdict(app.OutcomeUnknown, nil, "Events of jobs are missing from the log.")
	}
	if len(a.Batches) > 0 && len(a.Streams) == 0 {
		return verdict(app.OutcomeUnknown, nil, "The end of its streaming queries is not on record.")
	}

	errs, cancellations := setbacks(a)
	lastError, lastCancellation := last(errs), last(cancellations)
	isActive := func(s app.Stream) bool { return !s.EndedAt.Known() }
	switch cut := jobCutShort(a); {
	case lastError != nil && workAfter(a, lastError).actions == 0:
		return verdict(app.OutcomeFailed, lastError, "%s failed, and nothing was started after it.", subject(lastError))
	case abandonedStream(a) != nil:
		return ofDeadStream(a)
	case slices.ContainsFunc(a.Streams, isActive):
		return verdict(app.OutcomeUnknown, nil, "A streaming query was still active at shutdown, as it is after a signal or a planned timeout.")
	case cut != nil:
		return verdict(app.OutcomeKilled, nil, "Job %d was still running when Spark shut down.", cut.ID)
	case lastCancellation != nil && workAfter(a, lastCancellation).actions == 0:
		return verdict(app.OutcomeKilled, lastCancellation, "%s was cancelled, and nothing was started after it.", subject(lastCancellation))
	case a.Totals().Jobs == 0:
		return verdict(app.OutcomeUnknown, nil, "It ran no job.")
	case len(a.Queries) > 0 && !a.Queries[len(a.Queries)-1].EndedAt.Known():
		return verdict(app.OutcomeUnknown, nil, "Its last SQL execution has no end in the log.")
	}
	return afterSetback(a, cmp.Or(lastError, lastCancellation))
}

func verdict(kind app.OutcomeKind, cause *app.Failure, format string, args ...any) app.Outcome {
	o := app.Outcome{Kind: kind, Reason: fmt.Sprintf(format, args...)}
	if cause != nil {
		o.Signature = cause.Signature
	}
	return o
}

func ofExitCode(a *app.Application, code int64) app.Outcome {
	// A process that SIGINT, SIGKILL or SIGTERM ends has 128 plus the signal's number.
	if code == 130 || code == 137 || code == 143 {
		return verdict(app.OutcomeKilled, nil, "The driver exited with code %d, that of a signal.", code)
	}
	errs, _ := setbacks(a)
	return verdict(app.OutcomeFailed, last(errs), "The driver exited with code %d.", code)
}

func withoutEnd(a *app.Application) app.Outcome {
	if a.Reading.InProgress {
		return verdict(app.OutcomeRunning, nil, "The log has no end, and its name says that it is being written.")
	}
	if a.VendorSparkVersion == "" {
		return verdict(app.OutcomeUnknown, nil, "The log has no end.")
	}
	// Databricks removes a cluster without an end event, so this is also how its finished runs look.
	errs, _ := setbacks(a)
	if f := last(errs); f != nil && workAfter(a, f).actions == 0 {
		return verdict(app.OutcomeFailed, f, "%s failed, and nothing was started after it.", subject(f))
	}
	if job := jobCutShort(a); job != nil {
		return verdict(app.OutcomeRunning, nil, "Job %d has no end in the log.", job.ID)
	}
	return verdict(app.OutcomeUnknown, nil, "Databricks logs no end. Its last job did not fail.")
}

// abandonedStream returns a streaming query that died and was not started again.
func abandonedStream(a *app.Application) *app.Stream {
	for i, abandoned := range slices.Backward(app.Abandoned(a.Streams)) {
		if abandoned {
			return &a.Streams[i]
		}
	}
	return nil
}

// shutdownMillis is how long other streams may go on while a driver gives up over one.
const shutdownMillis = 10_000

func ofDeadStream(a *app.Application) app.Outcome {
	s := abandonedStream(a)
	othersWereStopped := !slices.ContainsFunc(a.Streams, func(other app.Stream) bool { return !other.EndedAt.Known() })
	if othersWereStopped || a.EndedAt-s.EndedAt > shutdownMillis {
		return verdict(app.OutcomeUnknown, nil, "A streaming query died and was not restarted, but other work went on.")
	}
	var cause *app.Failure
	for i := range a.Failures {
		if f := &a.Failures[i]; f.Kind == app.StreamFailure && f.FirstAt == s.EndedAt {
			cause = f
		}
	}
	return verdict(app.OutcomeFailed, cause, "A streaming query died, and the application ended with it.")
}

// A driver often writes a status row before it passes an error on. It takes more to show that it recovered.
const (
	recoveryActions = 3
	recoveryShare   = 0.2 // of the time in which jobs ran
)

// afterSetback judges a run whose last work succeeded. The setback may be nil.
func afterSetback(a *app.Application, setback *app.Failure) app.Outcome {
	if setback == nil {
		return verdict(app.OutcomeSucceeded, nil, "Its work succeeded, and Spark then shut down.")
	}
	after := workAfter(a, setback)
	if after.concurrent {
		return verdict(app.OutcomeUnknown, nil, "%s did not succeed. Other threads went on, and may have been awaited before the error was raised.", subject(setback))
	}
	if after.actions < recoveryActions || after.share < recoveryShare {
		return verdict(app.OutcomeUnknown, nil, "%s did not succeed, and too little work followed to tell a recovery from a clean-up.", subject(setback))
	}
	return verdict(app.OutcomeSucceeded, nil, "%s did not succeed, but %d later jobs or queries did.", subject(setback), after.actions)
}

func subject(f *app.Failure) string {
	switch f.Kind {
	case app.JobFailure:
		return fmt.Sprintf("Job %d", f.JobID.V)
	case app.QueryFailure:
		return fmt.Sprintf("SQL execution %d", f.QueryID.V)
	default:
		return "A streaming query"
	}
}
