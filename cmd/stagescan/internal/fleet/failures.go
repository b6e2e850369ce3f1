package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/sink"
)

// newFailureAge is how long a signature counts as new: on Monday, Friday's still does.
const newFailureAge = 3 * day

// Failure is one error across the fleet, without the cancellations that followed from it.
type Failure struct {
	Signature string `json:"signature"`
	// New is set if it is new to any job: NewToJobs had run without it, and first had it in the last three days.
	New       bool `json:"new"`
	NewToJobs int  `json:"new_to_jobs"`
	// FatalApps counts the applications that it ended. In the others a retry or the program overcame it.
	FatalApps   int   `json:"fatal_apps"`
	Cancelled   bool  `json:"cancelled"`
	Apps        int   `json:"apps"`
	Jobs        int   `json:"jobs"`
	Hosts       int   `json:"hosts"`
	Occurrences int64 `json:"occurrences"`
	// FirstAt looks back before the window too.
	FirstAt time.Time `json:"first_at"`
	LastAt  time.Time `json:"last_at"`

	// Of the newest application that had it.
	JobKey  string `json:"job_key"`
	AppID   string `json:"app_id"`
	AppKey  string `json:"app_key"`
	Message string `json:"message"`
	// Where it struck there first, as far as that is known.
	StageID    app.Opt[int] `json:"stage_id"`
	ExecutorID string       `json:"executor_id,omitempty"`
	Host       string       `json:"host,omitempty"`
	// AppsByJob counts the applications of each job that had it.
	AppsByJob map[string]int `json:"-"`

	apps, fatalApps, hosts distinct
	first, last            app.Time
	newest                 *Run
}

// jobError is an error in one job.
type jobError struct{ jobKey, signature string }

// gravity ranks errors that ended a run over those that were overcome, and those over cancellations.
func (f *Failure) gravity() int {
	switch {
	case f.Cancelled:
		return 0
	case f.FatalApps == 0:
		return 1
	}
	return 2
}

func (b *builder) addFailures(ctx context.Context) error {
	failures := groups[string, Failure]{}
	firstInJob := map[jobError]app.Time{}
	horizon := before(b.asOf, recentHistory)
	runs := slices.DeleteFunc(slices.Clone(b.history), func(r *Run) bool { return r.LastEventAt < min(horizon, b.since) })
	var row app.Failure
	var cancelled bool
	err := b.readRuns(ctx, "failures", runs, sink.Into{
		"signature": &row.Signature, "message": &row.Message, "host": &row.Host, "consequent": &row.Consequent, "cancelled": &cancelled,
		"stage_id": &row.StageID, "executor_id": &row.ExecutorID, "occurrences": &row.Count, "first_at": &row.FirstAt, "last_at": &row.LastAt,
	}, func(r *Run) {
		if row.Consequent {
			return
		}
		f := failures.at(row.Signature)
		first := cmp.Or(row.FirstAt, r.LastEventAt)
		f.first = min(cmp.Or(f.first, first), first)
		if key := (jobError{r.jobKey, row.Signature}); r.LastEventAt >= horizon {
			firstInJob[key] = min(cmp.Or(firstInJob[key], first), first)
		}
		if b.covers(r.LastEventAt) {
			f.Cancelled = f.Cancelled || cancelled
			f.add(r, &row)
		}
	})
	if err != nil {
		return err
	}

	b.findNewErrors(firstInJob, runs)
	for signature, f := range failures {
		if f.Apps == 0 {
			delete(failures, signature)
		}
		for jobKey := range f.AppsByJob {
			if b.newErrors[jobError{jobKey, signature}] {
				f.NewToJobs++
			}
		}
		f.New, f.FirstAt, f.LastAt = f.NewToJobs > 0, f.first.UTC(), f.last.UTC()
	}
	b.report.Failures = top(failures.sorted(func(x, y Failure) int {
		return cmp.Or(y.gravity()-x.gravity(), trueFirst(x.New, y.New), y.Apps-x.Apps, strings.Compare(x.Signature, y.Signature))
	}))
	return nil
}

// findNewErrors notes the errors that a job first had lately, after one of its runs had ended without.
func (b *builder) findNewErrors(firstInJob map[jobError]app.Time, runs []*Run) {
	firstEnd := map[string]app.Time{}
	for _, r := range runs {
		firstEnd[r.jobKey] = min(cmp.Or(firstEnd[r.jobKey], r.LastEventAt), r.LastEventAt)
	}
	b.newErrors = map[jobError]bool{}
	for key, first := range firstInJob {
		if first >= before(b.asOf, newFailureAge) && firstEnd[key.jobKey] < first {
			b.newErrors[key] = true
		}
	}
}

func (f *Failure) add(r *Run, row *app.Failure) {
	// Where the outcome names no error, any of the run's may have ended it.
	if r.Failed() && (r.last == nil || r.last.Failed()) && cmp.Or(r.signature, row.Signature) == row.Signature {
		f.FatalApps = f.fatalApps.add(r.Key)
	}
	if f.Apps == 0 {
		f.Signature, f.AppsByJob = row.Signature, map[string]int{}
	}
	if apps := f.apps.add(r.Key); apps > f.Apps {
		f.Apps = apps
		f.AppsByJob[r.jobKey]++
	}
	f.Jobs, f.Hosts = len(f.AppsByJob), f.hosts.add(row.Host)
	f.Occurrences += row.Count
	f.last = max(f.last, cmp.Or(row.LastAt, r.LastEventAt))
	if newer(r, f.newest) {
		firstLine, _, _ := strings.Cut(row.Message, "\n")
		f.newest, f.JobKey, f.AppID, f.Message = r, r.jobKey, r.ID, safetext.Cut(firstLine, 400)
		f.AppKey, f.StageID, f.ExecutorID, f.Host = r.Key, row.StageID, row.ExecutorID, row.Host
	}
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
