package fleet

import (
	"cmp"
	"context"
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
	// New is set if it first occurred in the window's last three days, after other applications had run without it.
	New         bool  `json:"new"`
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
	Message string `json:"message"`
	// AppsByJob counts the applications of each job that had it.
	AppsByJob map[string]int `json:"-"`

	apps, hosts distinct
	first, last app.Time
	newest      *Run
}

func (b *builder) addFailures(ctx context.Context) error {
	failures := groups[string, Failure]{}
	var row app.Failure
	err := b.readRuns(ctx, "failures", b.history, sink.Into{
		"signature": &row.Signature, "message": &row.Message, "host": &row.Host, "consequent": &row.Consequent,
		"occurrences": &row.Count, "first_at": &row.FirstAt, "last_at": &row.LastAt,
	}, func(r *Run) {
		if row.Consequent {
			return
		}
		f := failures.at(row.Signature)
		first := cmp.Or(row.FirstAt, r.LastEventAt)
		f.first = min(cmp.Or(f.first, first), first)
		if b.covers(r.LastEventAt) {
			f.add(r, &row)
		}
	})
	if err != nil {
		return err
	}

	for signature, f := range failures {
		if f.Apps == 0 {
			delete(failures, signature)
			continue
		}
		f.FirstAt, f.LastAt = f.first.UTC(), f.last.UTC()
		f.New = f.first >= before(b.until, newFailureAge) && b.endedBefore(f.first, b.minRuns())
	}
	b.report.Failures = top(failures.sorted(func(x, y Failure) int {
		return cmp.Or(trueFirst(x.New, y.New), y.Apps-x.Apps, strings.Compare(x.Signature, y.Signature))
	}))
	return nil
}

func (f *Failure) add(r *Run, row *app.Failure) {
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
	}
}

// endedBefore reports whether at least n applications had ended before t.
func (b *builder) endedBefore(t app.Time, n int) bool {
	for _, r := range b.history {
		if r.LastEventAt < t {
			if n--; n <= 0 {
				return true
			}
		}
	}
	return false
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
