package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/humanize"
)

// IncidentKind says what happened to a job.
type IncidentKind string

// The kinds of incident.
const (
	Failed    IncidentKind = "failed"
	Hanging   IncidentKind = "hanging"
	Killed    IncidentKind = "killed"
	Overdue   IncidentKind = "overdue"
	Retried   IncidentKind = "retried"
	Cancelled IncidentKind = "cancelled"

	StreamDied   IncidentKind = "stream_died"
	StreamBehind IncidentKind = "stream_falling_behind"
)

// byGravity has the gravest kind first.
var byGravity = []IncidentKind{Failed, StreamDied, Hanging, Killed, StreamBehind, Overdue, Retried, Cancelled}

// unmendedAge keeps trouble that nothing has mended in the report over a weekend.
const unmendedAge = 3 * day

func (k IncidentKind) alert() config.Alert {
	if k == Overdue {
		return config.AlertStopped
	}
	return config.AlertFailures
}

// Incident is the runs of one job that went wrong in one way since yesterday, or
// before that if none has succeeded since. It describes the newest.
type Incident struct {
	Kind   IncidentKind `json:"kind"`
	JobKey string       `json:"job_key"`
	Stream string       `json:"stream,omitempty"` // the one of the job's streams that it concerns
	Standing
	AppID  string    `json:"app_id"`
	AppKey string    `json:"app_key"`
	At     time.Time `json:"at"` // its last event, or when an overdue run was due
	Runs   int       `json:"runs"`
	Reason string    `json:"reason"`
	// Signature is that of the error, and NewError says that it is new to the job.
	Signature string `json:"signature,omitempty"`
	NewError  bool   `json:"new_error"`
	// Recovered is set if a later run with the same arguments went well.
	Recovered bool   `json:"recovered"`
	Command   string `json:"command"`
}

// trouble is how a run went wrong. It is zero if it did not.
type trouble struct {
	kind      IncidentKind
	signature string
}

// addIncidents needs to know which errors are new, so it follows addFailures.
// It also ranks the overdue jobs, so it follows addSilences.
func (b *builder) addIncidents() {
	for _, job := range b.jobs {
		for _, s := range job.series {
			b.addTroubledRuns(s)
		}
	}
	b.report.Incidents = append(b.report.Incidents, b.streamIncidents...)
	slices.SortFunc(b.report.Incidents, func(x, y Incident) int {
		return cmp.Or(trueFirst(x.Alerts, y.Alerts), slices.Index(byGravity, x.Kind)-slices.Index(byGravity, y.Kind),
			trueFirst(x.New, y.New), trueFirst(x.NewError, y.NewError), y.At.Compare(x.At), strings.Compare(x.AppKey, y.AppKey), strings.Compare(x.Stream, y.Stream))
	})
}

func (b *builder) addTroubledRuns(s *series) {
	// Unmended trouble of a rarer job stays until that is due again.
	lingers := min(max(unmendedAge, time.Duration(scheduleOf(s.runs).UsualGapMillis())*time.Millisecond*3/2), newsAge)
	var hangsAfter app.Opt[int64]
	walls := wallMillisOf(s.runs)
	if len(walls) >= b.minRuns() && s.newest().recurs() {
		hangsAfter = app.Some(regress.HangsAfterMillis(walls))
	}
	var yesterdays trouble
	for _, r := range s.runs {
		if r.LastEventAt <= b.yesterday() {
			yesterdays = troubleOf(r, b.yesterday(), hangsAfter)
		}
	}

	listed := map[trouble]int{}
	wentWell := false
	for _, r := range slices.Backward(s.runs) {
		t, recent := troubleOf(r, b.asOf, hangsAfter), r.LastEventAt > b.yesterday()
		// A run that still logs holds its resources, whatever later ones do.
		recovered := wentWell && (t.kind != Hanging || !recent)
		wentWell = wentWell || r.comparable()
		grave := r.recurs() && !recovered && t.kind != Retried && t.kind != Cancelled
		if unmended := grave && r.LastEventAt > before(b.asOf, lingers); t.kind == "" || !recent && !unmended {
			continue
		}
		if i, seen := listed[t]; seen {
			b.report.Incidents[i].Runs++
			continue
		}
		isNew, reason := recent && t != yesterdays, r.reason
		switch t.kind {
		case Hanging:
			isNew = troubleOf(r, b.yesterday(), hangsAfter).kind != Hanging
			reason = fmt.Sprintf("It has no end %s after its start, and usually takes %s. Its log has been silent for %s.",
				humanize.Millis(int64(b.asOf-r.StartedAt)), humanize.Millis(regress.Round(regress.Median(walls))), humanize.Millis(int64(b.asOf-r.LastEventAt)))
		case Retried:
			reason = fmt.Sprintf("It took %d attempts. The first: %s", len(r.earlier)+1, r.earlier[0].reason)
		}
		listed[t] = len(b.report.Incidents)
		b.report.Incidents = append(b.report.Incidents, Incident{
			Kind: t.kind, JobKey: r.jobKey, Standing: b.standing(r, config.AlertFailures, grave, isNew),
			AppID: r.ID, AppKey: r.Key, At: r.LastEventAt.UTC(), Runs: 1, Reason: reason,
			Signature: t.signature, NewError: b.newErrors[jobError{r.jobKey, t.signature}], Recovered: recovered, Command: b.command("analyze", r),
		})
	}
}

func troubleOf(r *Run, now app.Time, hangsAfterMillis app.Opt[int64]) trouble {
	switch {
	case r.Outcome == app.OutcomeFailed:
		return trouble{Failed, r.signature}
	case r.Outcome == app.OutcomeKilled && r.signature != "": // of the kills, only a cancellation leaves an error
		return trouble{Cancelled, r.signature}
	case r.Outcome == app.OutcomeKilled:
		return trouble{kind: Killed}
	case r.Outcome == app.OutcomeRunning && hangsAfterMillis.Valid && int64(now-r.StartedAt) > hangsAfterMillis.V:
		return trouble{kind: Hanging}
	case len(r.earlier) > 0:
		return trouble{Retried, r.earlier[0].signature}
	}
	return trouble{}
}

// addOverdue reports a job that has missed a run.
func (b *builder) addOverdue(runs []*Run, schedule regress.Schedule) {
	last := runs[len(runs)-1]
	if last.Outcome == app.OutcomeRunning {
		return
	}
	wait := schedule.DueMillis(regress.Round(regress.Median(wallMillisOf(runs))))
	// A run that took unusually long may have held up the next.
	due := max(last.StartedAt+app.Time(wait.V), before(last.LastEventAt, -time.Hour))
	if !wait.Valid || due > b.asOf || due < before(b.asOf, newsAge) {
		return
	}
	b.report.Incidents = append(b.report.Incidents, Incident{
		Kind: Overdue, JobKey: last.jobKey, Standing: b.standing(last, config.AlertStopped, true, due > b.yesterday()),
		AppID: last.ID, AppKey: last.Key, At: due.UTC(), Command: b.command("analyze", last),
		Reason: fmt.Sprintf("It usually starts every %s, and last did %s ago.", humanize.Millis(schedule.UsualGapMillis()), humanize.Millis(int64(b.asOf-last.StartedAt))),
	})
}
