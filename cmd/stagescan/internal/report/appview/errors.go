package appview

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/safetext"
)

// maxPlaces is how many places an error names.
const maxPlaces = 5

// Error is one distinct error. A task's error comes again as its job's, so it
// is counted at the level that saw it first.
type Error struct {
	Signature string
	Kind      app.FailureKind
	Count     int64
	// Headline and Message are of its first occurrence, with nothing masked but secrets.
	Headline, Message string
	Places            []Place // the first few
	MorePlaces        int
}

// Place is where an error struck.
type Place struct {
	Stage            app.Opt[app.StageRef]
	JobID            app.Opt[int]
	QueryID          app.Opt[int64]
	ExecutorID, Host string
	Count            int64
}

// Work names the stage, or else the query or job, or else nothing.
func (p Place) Work() string {
	switch {
	case p.Stage.Valid:
		return "stage " + p.Stage.V.String()
	case p.QueryID.Valid:
		return fmt.Sprint("query ", p.QueryID.V)
	case p.JobID.Valid:
		return fmt.Sprint("job ", p.JobID.V)
	}
	return ""
}

// Rest names the executor and its host.
func (p Place) Rest() string {
	if p.ExecutorID == "" {
		return ""
	}
	if p.Host == "" {
		return "on executor " + p.ExecutorID
	}
	return fmt.Sprintf("on executor %s at %s", p.ExecutorID, p.Host)
}

func (p Place) String() string { return JoinKnown(" ", p.Work(), p.Rest()) }

// Errors lists an application's errors in order of first occurrence. It leaves out
// cancellations, whether an error caused them or someone asked for them.
func Errors(a *app.Application) (all []Error) {
	index := map[string]int{}
	for i := range a.Failures {
		f := &a.Failures[i]
		if f.Consequent || f.Cancelled() {
			continue
		}
		signature := cmp.Or(f.Signature, f.Reason)
		n, seen := index[signature]
		if !seen {
			n, index[signature] = len(all), len(all)
			all = append(all, Error{Signature: signature, Kind: f.Kind, Headline: headlineOf(f), Message: f.Message})
		}
		if all[n].Kind == f.Kind {
			all[n].add(f)
		}
	}
	return all
}

func (e *Error) add(f *app.Failure) {
	e.Count += f.Count
	place := Place{
		Stage: app.Opt[app.StageRef]{V: app.StageRef{ID: f.StageID.V, Attempt: f.StageAttempt.V}, Valid: f.StageID.Valid},
		JobID: f.JobID, QueryID: f.QueryID, ExecutorID: f.ExecutorID, Host: f.Host, Count: f.Count,
	}
	switch {
	case place.String() == "":
	case len(e.Places) < maxPlaces:
		e.Places = append(e.Places, place)
	default:
		e.MorePlaces++
	}
}

func headlineOf(f *app.Failure) string {
	line := Headline(f.Message)
	if name := cmp.Or(f.Class, f.Reason); !strings.Contains(line, name) {
		line = JoinKnown(": ", name, line)
	}
	return safetext.Cut(line, 400)
}

// Headline is the line of a message that says what went wrong: that of its innermost cause.
func Headline(message string) string {
	const cause = "\nCaused by: "
	if i := strings.LastIndex(message, cause); i >= 0 {
		message = message[i+len(cause):]
	}
	return app.Headline(message)
}

// CancelledJobs counts the Spark jobs that were called off.
func CancelledJobs(a *app.Application) (n int) {
	for i := range a.Jobs {
		if job := &a.Jobs[i]; job.Status == app.JobFailed && cancels(job.FailureReason) {
			n++
		}
	}
	return n
}

func cancels(reason string) bool { return (&app.Failure{Message: reason}).Cancelled() }

// StatusWord says in lower case how a stage, job or query ended. Spark counts one that was cancelled as failed.
func StatusWord[S ~string](status S, reason string) string {
	if cancels(reason) {
		return "cancelled"
	}
	return strings.ToLower(string(status))
}
