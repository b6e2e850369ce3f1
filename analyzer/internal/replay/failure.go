package replay

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

const (
	maxMessageBytes   = 4000
	maxSignatureBytes = 200
	// maxTaskFailures bounds the distinct task failures kept. Stages count them all regardless.
	maxTaskFailures = 10_000
)

// clip drops the tail of a long stack trace.
func clip(message string) string { return cut(message, maxMessageBytes) }

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}

func failureIn(stage *app.Stage, f app.Failure) app.Failure {
	f.StageID, f.StageAttempt, f.JobID, f.QueryID = app.Some(stage.ID), app.Some(stage.Attempt), stage.JobID, stage.QueryID
	return f
}

func keyOf(f *app.Failure) failureKey {
	return failureKey{app.StageRef{ID: f.StageID.V, Attempt: f.StageAttempt.V}, f.Host, f.Signature, f.Reason}
}

func (r *Replayer) addFailure(f app.Failure) {
	r.App.Failures = append(r.App.Failures, classify(f))
	r.Weight += recordWeight
}

func (r *Replayer) taskFailed(stage *app.Stage, e *eventlog.TaskEnd) {
	name := e.Reason
	if e.Class != "" {
		name += ": " + e.Class
	}
	stage.TaskFailures = count(stage.TaskFailures, name)

	at := e.FinishedAt
	if e.Reason == "Resubmitted" { // it repeats the time of the task's success
		at = r.App.LastEventAt
	}
	f := classify(failureIn(stage, app.Failure{
		Kind: app.TaskFailure, FirstAt: at, Reason: e.Reason, Class: e.Class, Message: e.Message, ExecutorID: e.ExecutorID, Host: e.Host,
	}))
	if i, known := r.taskFailures[keyOf(&f)]; known {
		folded := &r.App.Failures[i]
		folded.Count, folded.LastAt = folded.Count+1, max(folded.LastAt, at)
	} else if len(r.taskFailures) < maxTaskFailures {
		r.taskFailures[keyOf(&f)] = len(r.App.Failures)
		r.App.Failures = append(r.App.Failures, f)
		r.Weight += recordWeight
	}
}

// executorFailures lists the removals that took work with them; the rest are scale-down.
func executorFailures(executors []app.Executor) []app.Failure {
	var failures []app.Failure
	for i := range executors {
		if e := &executors[i]; e.LostTasks > 0 && e.RemovedAt.Known() {
			failures = append(failures, classify(app.Failure{
				Kind: app.ExecutorFailure, FirstAt: e.RemovedAt, Reason: "ExecutorLost", Message: e.RemovedReason, ExecutorID: e.ID, Host: e.Host,
			}))
		}
	}
	return failures
}

const (
	// abortMarker stands before the task failure that Spark quotes when it aborts a job.
	abortMarker = "ost recent failure"
	causeMarker = "\nCaused by: "
)

// sparksOwnCancellation matches what Spark calls off by itself: jobs at shutdown,
// those that a new adaptive plan does not need, and the batch of a stream that is stopped.
var sparksOwnCancellation = regexp.MustCompile(`SparkContext was shut down|cancelled Adaptive query execution has replanned|cancelled Query .* was stopped`)

// classify fills in what derives from a failure's reason and message.
func classify(f app.Failure) app.Failure {
	cause := f.Message
	_, quoted, aborted := strings.Cut(cause, abortMarker)
	if aborted {
		cause = strings.TrimPrefix(strings.TrimLeft(quoted, ": "), "reason: ")
		if _, rest, found := strings.Cut(cause, "): "); found && strings.HasPrefix(cause, "Lost task") {
			cause = rest
		}
	}
	if i := strings.LastIndex(cause, causeMarker); i >= 0 {
		f.Class, cause = "", cause[i+len(causeMarker):]
	}
	if end := strings.IndexAny(cause+":", ":\n"); f.Class == "" && isClassName(cause[:end]) {
		f.Class = cause[:end]
		if cause = cause[end:]; !strings.HasPrefix(cause, ":") { // only its stack follows
			cause = ""
		}
		cause = strings.TrimPrefix(cause, ":")
	}
	switch f.Reason {
	case "TaskKilled", "TaskCommitDenied", "Resubmitted":
		f.Consequent = true
	case "StreamFailed": // it quotes the error of its batch, if that had one
		f.Consequent = aborted
	case "QueryFailed": // stopping a streaming query interrupts it
		f.Consequent = aborted || f.Class == "java.lang.InterruptedException"
	default:
		f.Consequent = aborted || (f.Kind != app.TaskFailure && sparksOwnCancellation.MatchString(headline(cause)))
	}
	f.Signature = cmp.Or(f.Class, f.Reason)
	if line := maskVariable(headline(cause)); line != "" {
		f.Signature = cut(f.Signature+": "+line, maxSignatureBytes)
	}
	f.Count, f.LastAt, f.Message = 1, f.FirstAt, clip(f.Message)
	return f
}

// linkConsequences marks the stage, job and query failures that only pass on an
// earlier failure of the same job or query, and gives them its signature.
func linkConsequences(failures []app.Failure) {
	type scope struct {
		job      app.Opt[int]
		query    app.Opt[int64]
		headline string
	}
	first := make(map[scope]*app.Failure)
	for i := range failures {
		f := &failures[i]
		line := cmp.Or(cut(maskVariable(headline(f.Message)), maxSignatureBytes), f.Signature)
		for _, key := range []scope{{job: f.JobID, headline: line}, {query: f.QueryID, headline: line}} {
			switch cause := first[key]; {
			case !key.job.Valid && !key.query.Valid:
			case cause == nil:
				first[key] = f
			case f.Kind != app.TaskFailure:
				f.Consequent, f.Class, f.Signature = true, cause.Class, cause.Signature
			}
		}
	}
}

func isClassName(text string) bool {
	return strings.Contains(text, ".") && !strings.ContainsAny(text, " \n/") &&
		(strings.HasSuffix(text, "Exception") || strings.HasSuffix(text, "Error"))
}

func headline(message string) string { return clip(app.Headline(message)) }

// maskVariable replaces what differs between occurrences of one error.
func maskVariable(line string) string {
	words := strings.Fields(line)
	for i, word := range words {
		core := strings.TrimFunc(word, func(r rune) bool { return r != '/' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		switch {
		case strings.Contains(core, "/") && core != "I/O":
			words[i] = strings.Replace(word, core, "<path>", 1)
		case strings.ContainsAny(core, "0123456789"):
			words[i] = strings.Replace(word, core, "#", 1)
		}
	}
	return strings.Join(words, " ")
}
