package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/config"
)

// A job's schedule is told from its runs of the last scheduleAge, or from its last scheduleRuns if those reach
// back further.
const (
	scheduleRuns = 12
	scheduleAge  = 35 * day
)

// Stopped is a recurring job that has been silent for unusually long.
type Stopped struct {
	JobKey string `json:"job_key"`
	Standing
	Runs        int       `json:"runs"` // those that its schedule was read from
	LastEventAt time.Time `json:"last_event_at"`
	// UsualGapMillis is the median time between its starts.
	UsualGapMillis int64 `json:"usual_gap_ms"`
	// SilentMillis runs up to the newest event of any job, so that a late scan stops nothing.
	SilentMillis int64 `json:"silent_ms"`
}

// recentRuns returns the runs from which a job's schedule is read.
func (job *recurring) recentRuns() []*Run {
	runs := job.runs
	for len(runs) > scheduleRuns && runs[0].StartedAt < before(job.newest().StartedAt, scheduleAge) {
		runs = runs[1:]
	}
	return runs
}

// addSilences finds the jobs that are overdue, and those whose silence is long enough to call them stopped.
func (b *builder) addSilences() {
	for _, job := range b.jobs {
		runs := job.recentRuns()
		if len(runs) < max(b.minRuns(), 2) || !job.newest().recurs() {
			continue
		}
		schedule := scheduleOf(runs)
		s, stopped := b.stopped(runs, schedule)
		if !stopped {
			b.addOverdue(runs, schedule)
		} else if s.Alerts || s.Muted || !s.LastEventAt.Before(b.since.UTC()) { // it stopped in the last month, or ran in the window
			b.report.Stopped = append(b.report.Stopped, s)
		}
	}
	slices.SortFunc(b.report.Stopped, func(x, y Stopped) int {
		return cmp.Or(cmp.Compare(x.SilentMillis, y.SilentMillis), strings.Compare(x.JobKey, y.JobKey))
	})
}

func (b *builder) stopped(runs []*Run, schedule regress.Schedule) (Stopped, bool) {
	var last app.Time
	for _, r := range runs {
		last = max(last, r.LastEventAt)
	}
	newest, since := runs[len(runs)-1], last+app.Time(schedule.PatienceMillis())
	return Stopped{
		JobKey: newest.jobKey, Standing: b.standing(newest, config.AlertStopped, since >= before(b.asOf, newsAge), since >= b.yesterday()),
		Runs: len(runs), LastEventAt: last.UTC(), UsualGapMillis: schedule.UsualGapMillis(), SilentMillis: int64(b.asOf - last),
	}, since < b.asOf
}
