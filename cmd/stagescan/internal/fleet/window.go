package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/sink"
)

// undatedDay holds the logs that have no time at all.
const undatedDay = "1970-01-01"

// endOfTime keeps one log with absurd times, such as microseconds, from taking the default window with it.
var endOfTime = time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)

func dayOf(t app.Time) string { return t.UTC().Format(time.DateOnly) }

func before(t app.Time, d time.Duration) app.Time { return t - app.Time(d.Milliseconds()) }

// newestActivity finds the last event or commit before until, if that is set.
// Any day may hold it, since a streamer's rows sit in the day that it started.
func (b *builder) newestActivity(ctx context.Context, until time.Time) (app.Time, error) {
	if until.IsZero() {
		until = endOfTime
	}
	toDay := dayOf(app.Time(until.UnixMilli() - 1))
	var at app.Time
	err := b.data.Read(ctx, sink.Selection{Table: "apps", ToDay: toDay}, sink.Into{"last_event_at": &at}, func() error {
		if at.UTC().Before(until) {
			b.newestApp = max(b.newestApp, at)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	newest := b.newestApp
	var date string
	commits := sink.Selection{Table: "hudi_commits", FromDay: dayOf(before(newest, day)), ToDay: toDay}
	err = b.data.Read(ctx, commits, sink.Into{"requested_at": &at, "day": &date}, func() error {
		if at := commitTime(at, date); at.UTC().Before(until) {
			newest = max(newest, at)
		}
		return nil
	})
	return newest, err
}

func (b *builder) setWindow(opts Options, newest app.Time) {
	b.until = newest + 1
	if !opts.Until.IsZero() {
		b.until = app.Time(opts.Until.UnixMilli())
	}
	b.since = before(b.until, defaultWindow)
	if !opts.Since.IsZero() {
		b.since = app.Time(opts.Since.UnixMilli())
	}
	b.since = max(b.since, 1) // the zero Time is unknown, and in no window
	b.until = max(b.until, b.since)
	if b.until > b.since {
		b.report.Since, b.report.Until = b.since.UTC(), b.until.UTC()
	}
}

func (b *builder) covers(t app.Time) bool { return b.since <= t && t < b.until }

// readRuns calls row for each of a table's rows that belongs to one of runs. It opens only their partitions.
func (b *builder) readRuns(ctx context.Context, table string, runs []*Run, into sink.Into, row func(*Run)) error {
	if len(runs) == 0 {
		return nil
	}
	byKey := make(map[string]*Run, len(runs))
	partitions := map[sink.Partition]bool{}
	for _, r := range runs {
		byKey[r.Key], partitions[r.partition] = r, true
	}
	var key, lastKey string
	var run *Run
	into["app_key"] = &key
	selection := sink.Selection{Table: table, Partitions: func(p sink.Partition) bool { return partitions[p] }}
	return b.data.Read(ctx, selection, into, func() error {
		if key != lastKey { // an application's rows are adjacent
			run, lastKey = byKey[key], key
		}
		if run != nil {
			row(run)
		}
		return nil
	})
}

func (b *builder) addNotes(newest app.Time) {
	r := b.report
	note := func(format string, args ...any) { r.Notes = append(r.Notes, fmt.Sprintf(format, args...)) }
	switch {
	case r.Empty() && !newest.Known() && r.Until.IsZero():
		note("The dataset holds no applications yet.")
	case r.Empty() && !newest.Known():
		note("Nothing ran in this window or before it.")
	case r.Empty() && r.Job != "" && b.covers(newest):
		note("No job in this window matches %q.", r.Job)
	case r.Empty():
		note("Nothing ran in this window. The last activity before it was on %s.", dayOf(newest))
	case r.Totals.Apps > 0 && r.JudgedJobs == 0:
		note("There is too little history to find regressions: a job needs %s without a failure before the run that is judged.",
			humanize.Plural(b.minRuns(), "complete run"))
	}
	if n := b.countRuns(func(r *Run) bool { return !r.AllocatedCoreMillis.Valid }); n > 0 {
		note("Allocated core time is unknown for %s, which the totals leave out.", humanize.Plural(n, "application"))
	}
	if n := b.countRuns(func(r *Run) bool { return r.AllocatedCoreMillis.Valid && !r.idleCoreMillis.Valid }); n > 0 {
		note("Idle core time is unknown for %s, so idle shares may be too low.", humanize.Plural(n, "application"))
	}
	if b.countRuns(func(r *Run) bool { return r.generated }) > 0 {
		note("This dataset holds generated applications: real logs spread over invented jobs and days.")
	}
}

func (b *builder) countRuns(match func(*Run) bool) (n int) {
	for _, r := range b.inWindow {
		if match(r) {
			n++
		}
	}
	return n
}
