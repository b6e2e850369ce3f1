package live

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/internal/humanize"
)

const (
	reportBytes = 256 << 10
	// reportedRunBytes is about what each run of a window and its history takes while a report is made.
	reportedRunBytes = 1400
	// jobRuns is how many runs a job's report reaches back for, if the usual window has fewer.
	jobRuns = 30
	// clockStep is how long an age such as 7d means the same time, so that reports for it can be shared.
	clockStep = 10 * time.Minute
)

// Now is the present, for reading the ages in a request.
func Now() time.Time { return time.Now().Truncate(clockStep).Add(clockStep) }

// ParseWindow reads the two times of a request. Its error is a [Refusal].
func ParseWindow(sinceText, untilText string) (since, until time.Time, err error) {
	if since, until, err = index.ParseWindow(sinceText, untilText, Now()); err != nil {
		err = BadRequest(err)
	}
	return since, until, err
}

// Report returns the report for a window, whose ends may be zero. Its jobs
// have their Runs only if the filter has a job's key. Callers must not change it.
func (s *State) Report(ctx context.Context, since, until time.Time, filter fleet.Filter) (*fleet.Report, error) {
	d, now := s.dataset, time.Now()
	opts := fleet.Options{Since: since, Until: until, Filter: filter, JobIsKey: filter.Job != "", Config: s.View.Manifest().Report, Dataset: d.config.Name, Now: now}
	if d.config.Report != nil {
		opts.Config = *d.config.Report
	}
	today := now.UTC().Format(time.DateOnly) // mutes end by the day
	key := s.key("report", today, since.UnixMilli(), until.UnixMilli(), fmt.Sprintf("%q", filter))
	return cached(ctx, d.cache, key, func(ctx context.Context) (*fleet.Report, int64, error) {
		if err := s.checkWindow(opts); err != nil {
			return nil, 0, err
		}
		leave, err := d.reports.enter(ctx)
		if err != nil {
			return nil, 0, err
		}
		defer leave()
		d.Stats.Reports.Add(1)
		report, err := fleet.Build(ctx, s.View, opts)
		if err != nil {
			return nil, 0, err
		}
		if filter.Job == "" {
			report.ForgetRuns()
		}
		records := len(report.Jobs) + len(report.Unjudged) + 10*len(report.Regressions)
		for i := range report.Jobs {
			records += len(report.Jobs[i].Runs)
		}
		return report, reportBytes + int64(records)*2*recordBytes, nil
	})
}

// checkWindow refuses a window whose runs would take more memory than both the limit and the default window's.
func (s *State) checkWindow(opts fleet.Options) error {
	newest := s.newestStart()
	runs := func(since, until app.Time) int64 {
		until = min(cmp.Or(until, newest), newest)
		since = cmp.Or(since, until-app.Time(fleet.DefaultWindow.Milliseconds()))
		return int64(s.StartedAround(fleet.HistoryStart(since, until), until))
	}
	asked := runs(timeOf(opts.Since), timeOf(opts.Until))
	if !opts.JobIsKey && asked > runs(0, 0) && asked*reportedRunBytes > s.dataset.config.ReplayBytes {
		return fmt.Errorf("a report on that window rests on %s, which are %w; choose a shorter one", humanize.Plural(asked, "run"), ErrTooLarge)
	}
	return nil
}

// timeOf converts a time. Only the zero time becomes unknown, and not one before 1970.
func timeOf(t time.Time) app.Time {
	if t.IsZero() {
		return 0
	}
	return app.Time(max(t.UnixMilli(), 1))
}

func (s *State) newestStart() app.Time {
	for entry := range s.Search(index.Query{Until: Now()}) {
		return entry.StartedAt
	}
	return 0
}

// JobReport returns the report on the job of a run. Without a window it covers the
// last 30 days of the dataset, that run, and enough of the runs before it to show a trend.
func (s *State) JobReport(ctx context.Context, run *index.Entry, since, until time.Time) (*fleet.Report, error) {
	jobKey := run.Traits().JobKey
	if since.IsZero() && until.IsZero() {
		earlier, _ := s.Page(index.Query{JobKey: jobKey, Until: run.StartedAt.UTC().Add(time.Millisecond)}, 0, jobRuns)
		if len(earlier) > 0 {
			if start := earlier[len(earlier)-1].StartedAt.UTC(); start.Before(s.newestStart().UTC().Add(-fleet.DefaultWindow)) {
				since = start.Truncate(24 * time.Hour)
			}
		}
	}
	return s.Report(ctx, since, until, fleet.Filter{Job: jobKey})
}

// Usual returns the normal runs of its job that a run is best compared with, the most typical first.
func (r *Run) Usual(ctx context.Context) ([]*index.Entry, error) {
	report, err := r.state.JobReport(ctx, r.Entry, time.Time{}, time.Time{})
	if err != nil {
		return nil, err
	}
	var usual []*index.Entry
	for _, key := range report.UsualRuns(r.Key) {
		usual = append(usual, r.state.Find(key)...)
	}
	return usual, nil
}
