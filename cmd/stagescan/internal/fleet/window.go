package fleet

import (
	"context"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// undatedDay holds the logs that have no time at all.
const undatedDay = "1970-01-01"

const (
	// clockSlack is how far ahead of ours a right clock may be.
	clockSlack = time.Hour
	// A lone application that comes this long after all of at least so many others is taken to have a wrong clock.
	loneGap    = 3 * day
	loneOthers = 20
)

func dayOf(t app.Time) string { return t.UTC().Format(time.DateOnly) }

func before(t app.Time, d time.Duration) app.Time { return t - app.Time(d.Milliseconds()) }

// sighting is when an application was last seen.
type sighting struct {
	startedAt, at app.Time
	jobKey        string
}

// findAsOf finds the last event before until that can be believed. Any day may
// hold it, since a streamer's rows sit in the day that it started.
func (b *builder) findAsOf(ctx context.Context, until, future app.Time) error {
	var row, newest, second sighting
	var others int
	runsOfJob := map[string]int{}
	selection := sink.Selection{Table: "apps"}
	if until < future {
		selection.ToDay = dayOf(until - 1)
	}
	err := b.data.Read(ctx, selection, sink.Into{"last_event_at": &row.at, "started_at": &row.startedAt, "job_key": &row.jobKey}, func() error {
		switch {
		case row.at > future:
			b.wrongClocks++
		case row.at < until:
			others++
			runsOfJob[row.jobKey]++
			if row.at > newest.at {
				newest, second = row, newest
			} else if row.at > second.at {
				second = row
			}
		}
		return nil
	})
	lone := others > loneOthers && runsOfJob[newest.jobKey] == 1 && before(newest.startedAt, loneGap) > second.at
	if b.asOf = newest.at; lone {
		b.asOf = second.at
		b.wrongClocks++
	}
	return err
}

// newestActivity finds the last event or commit within the options' bounds.
func (b *builder) newestActivity(ctx context.Context, opts Options) (app.Time, error) {
	future := app.Time(opts.Now.Add(clockSlack).UnixMilli())
	until := future
	if !opts.Until.IsZero() {
		until = min(until, app.Time(opts.Until.UnixMilli()))
	}
	if err := b.findAsOf(ctx, until, future); err != nil {
		return 0, err
	}
	newest, toDay := b.asOf, dayOf(until-1)
	var at app.Time
	var date string
	commits := sink.Selection{Table: "hudi_commits", FromDay: dayOf(before(newest, day)), ToDay: toDay}
	err := b.data.Read(ctx, commits, sink.Into{"requested_at": &at, "day": &date}, func() error {
		if at := commitTime(at, date); at < until {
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
	b.since = before(b.until, DefaultWindow)
	if !opts.Since.IsZero() {
		b.since = app.Time(opts.Since.UnixMilli())
	}
	b.since = max(b.since, 1) // the zero Time is unknown, and in no window
	b.until = max(b.until, b.since)
	if b.until > b.since {
		b.report.Since, b.report.Until = b.since.UTC(), b.until.UTC()
	}
	if b.asOf.Known() {
		b.report.AsOf = b.asOf.UTC()
	}
	if b.today = opts.Now; !opts.Until.IsZero() && opts.Until.Before(opts.Now) {
		b.today = before(b.until, time.Millisecond).UTC()
	}
}

func (b *builder) covers(t app.Time) bool { return b.since <= t && t < b.until }
