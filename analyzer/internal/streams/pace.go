package streams

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

const (
	// A window is a third of the run, but from one to this many times Limits.MinMillis.
	longestWindow = 10
	// A stream that works for this part of the time runs its batches back to back.
	backToBack = 0.8
	// One that works for this part has not waited for any trigger.
	neverRests = 0.98
	// A silence counts once it is this many times what is usual.
	longSilence = 3
	// A batch from an earlier day hangs after this long, as what is usual is not known then.
	hangsAnyway = 6 * 60 * 60 * 1000
)

// verdict is a pace with its evidence. It is zero if a rule has nothing to say.
type verdict struct {
	pace     app.Pace
	evidence string
}

func say(pace app.Pace, format string, args ...any) verdict {
	return verdict{pace, fmt.Sprintf(format, args...)}
}

// judgePace judges the last window of batches, and then each before it for how long the stream was behind.
func (r *run) judgePace() {
	// The first batch pays for starting up, and takes whatever had gathered.
	rest := r.batches[min(len(r.batches), 1):]
	now := say(app.PaceUnknown, "It takes %d batches after the first, over %s, to tell. It ran %s.",
		r.MinBatches, humanize.Millis(r.MinMillis), humanize.Count(len(r.batches)))
	if len(rest) > 0 {
		length := min(max(rest.millis()/3, r.MinMillis), longestWindow*r.MinMillis)
		unbroken := true
		for window := rest.tail(r.MinBatches, length); window != nil; window = rest.tail(r.MinBatches, length) {
			v := r.judgeWindow(window)
			if !r.BehindMillis.Valid {
				now, r.BehindMillis, r.RecentBatchMillis = v, app.Some[int64](0), app.Some(window.durations().median())
			}
			if unbroken = unbroken && v.pace == app.PaceFallingBehind; unbroken {
				r.BehindSince = window[0].StartedAt
			}
			if v.pace == app.PaceFallingBehind {
				r.BehindMillis.V += window.millis()
			}
			rest = rest[:len(rest)-len(window)]
		}
		if unbroken && r.BehindSince.Known() { // what is left is too little to say otherwise
			r.BehindSince = r.FirstBatchAt
		}
	}
	if silence, since := r.judgeSilence(); silence.pace == app.PaceFallingBehind {
		now, r.Stuck, r.BehindSince = silence, true, cmp.Or(r.BehindSince, since)
		r.BehindMillis = app.Some(r.BehindMillis.V + int64(r.SeenAt-since))
	} else if silence.pace != "" {
		now, r.BehindSince = silence, 0
	}
	r.Pace, r.Evidence = now.pace, now.evidence
}

// judgeSilence explains a long time without data at the end of a run, and says when it began.
func (r *run) judgeSilence() (verdict, app.Time) {
	withData := slices.DeleteFunc(slices.Clone(r.batches), func(b batch) bool { return !b.hadData() })
	since, reported, usual := max(r.StartedAt, r.segmentStart), r.StartedAt, r.TriggerMillis.V
	if len(withData) > 0 {
		recent := withData[max(len(withData)-r.MinBatches, 0):]
		since, usual = withData.last().endedAt(), max(usual, recent.millis()/int64(len(recent)))
	}
	if len(r.batches) > 0 {
		reported = r.batches.last().endedAt()
	}
	silent := app.Span{Start: since, End: r.SeenAt}.Millis()
	limit := max(r.MinMillis, longSilence*usual)
	if !silent.Valid || silent.V < limit {
		return verdict{}, 0
	}
	// A batch is reported only once it is done, so one that hangs is as silent as no data.
	for _, e := range r.executions {
		running := int64(cmp.Or(e.End, r.SeenAt) - e.Start)
		switch {
		case e.Start < reported, e.End.Known() && 2*running < silent.V:
		case running >= limit && len(withData) >= r.MinBatches:
			return say(app.PaceFallingBehind, "Its last batch has run for %s without finishing, where one came every %s.",
				humanize.Millis(running), humanize.Millis(usual)), e.Start
		case running >= hangsAnyway && len(r.batches) == 0 && e.Start < r.segmentStart:
			return say(app.PaceFallingBehind, "Its last batch has run for %s without finishing.", humanize.Millis(running)), e.Start
		default:
			return say(app.PaceUnknown, "A batch is under way after %s without any.", humanize.Millis(silent.V)), 0
		}
	}
	// Spark runs a batch without data only when a trigger has found none.
	sawNothing := len(r.batches) > 0 && !r.batches.last().hadData()
	leftSome := len(withData) > 0 && withData.last().BacklogRecords().V > 0 && !sawNothing
	if r.lacksEvents || leftSome {
		return say(app.PaceUnknown, "No batch had data for %s, and the log does not show why.", humanize.Millis(silent.V)), 0
	}
	return say(app.PaceIdle, "No data came for %s.", humanize.Millis(silent.V)), since
}

// judgeWindow tries the most direct evidence first.
func (r *run) judgeWindow(w stretch) verdict {
	if 2*w.count((*batch).hadData) < len(w) && !w.last().hadData() {
		return say(app.PaceKeepingUp, "Most of its last %d batches found no new data.", len(w))
	}
	b := backlogOf(w)
	if v := cmp.Or(b.judge(w), judgeLag(w, b), judgeGrowth(w), r.judgeOverruns(w)); v.pace != "" {
		return v
	}
	busy := fmt.Sprintf("Batches take %s, and run for %s of the time.", humanize.Millis(w.durations().median()), humanize.Percent(min(w.busyShare(), 1)))
	if !r.TriggerMillis.Valid && w.busyShare() > neverRests {
		busy += " If it has a trigger, they outlast it."
	}
	lately := w[2*len(w)/3:]
	switch {
	case b.series != nil && b.last() == 0:
		return say(app.PaceKeepingUp, "It takes all that its sources have. %s", busy)
	case b.series != nil && b.isNew():
		return say(app.PaceUnknown, "A backlog of %s has gathered, too lately to tell whether it will last.", b.format(b.last()))
	case b.series != nil:
		return say(app.PaceKeepingUp, "Its backlog of %s does not keep growing. %s", b.format(b.last()), busy)
	case lately.count(func(b *batch) bool { return b.afterEmpty }) > 0:
		return say(app.PaceKeepingUp, "Some of its triggers find no new data. %s", busy)
	case r.TriggerMillis.Valid && w.durations().median() <= r.TriggerMillis.V:
		return say(app.PaceOnTime, "%s Its sources report no backlog, so a limit on each batch could hide one.", busy)
	}
	return say(app.PaceUnknown, "%s Its sources report no backlog.", busy)
}

// backlog has no series if the sources do not report one.
type backlog struct {
	series
	margin int64 // a change that is too small to mean anything
	format func(int64) string
}

func backlogOf(w stretch) backlog {
	if records := w.seriesOf(func(b *batch) app.Opt[int64] { return b.BacklogRecords() }); records != nil {
		return backlog{records, w.rows().median() / 2, func(n int64) string { return humanize.Plural(n, "record") }}
	}
	bytes := w.seriesOf(func(b *batch) app.Opt[int64] { return b.BacklogBytes() })
	return backlog{bytes, bytes.median() / 20, humanize.Bytes}
}

// isNew reports whether the backlog is well above what it was for most of the window.
func (b backlog) isNew() bool {
	earlier := b.series[:2*len(b.series)/3]
	return b.last() > slices.Max(earlier)+b.margin
}

func (b backlog) judge(w stretch) verdict {
	if b.series == nil {
		return verdict{}
	}
	_, middle, _ := b.thirds()
	switch span := humanize.Millis(w.millis()); {
	case b.grows(b.margin):
		return say(app.PaceFallingBehind, "Its backlog grew from %s to %s in %s.", b.format(b.series[0]), b.format(b.last()), span)
	case b.last() == 0 && middle > b.margin:
		return say(app.PaceKeepingUp, "It has worked off a backlog of %s.", b.format(slices.Max(b.series)))
	case b.last() > 0 && b.shrinks(b.margin/2):
		return say(app.PaceCatchingUp, "Its backlog fell from %s to %s within %s.", b.format(slices.Max(b.series)), b.format(b.last()), span)
	}
	return verdict{}
}

// judgeLag lets the age of the newest event stand in for a backlog that is not reported. A
// stream with time to spare is left out, since its events may be late before they reach it.
func judgeLag(w stretch, b backlog) verdict {
	lags := w.seriesOf(func(b *batch) app.Opt[int64] { return app.Span{Start: b.NewestEventAt, End: b.StartedAt}.Millis() })
	if b.series != nil || lags == nil || w.busyShare() < backToBack {
		return verdict{}
	}
	margin := max(w.millis()/15, w.durations().median())
	from, to, span := humanize.Millis(lags[0]), humanize.Millis(lags.last()), humanize.Millis(w.millis())
	switch {
	case lags.grows(margin) && w.last().NewestEventAt > w[0].NewestEventAt:
		return say(app.PaceFallingBehind, "It works without a pause, yet the age of the newest event that it read grew from %s to %s in %s.", from, to, span)
	case lags.shrinks(margin / 2):
		return say(app.PaceCatchingUp, "The age of the newest event that it read fell from %s to %s in %s.", from, to, span)
	}
	return verdict{}
}

// judgeGrowth is for a stream whose batches take all that came during the one before. If input
// outruns processing, each is larger than the last, without end. If not, their size settles.
func judgeGrowth(w stretch) verdict {
	const ratio, keptUp = 1.25, 0.8
	durations, rows := w.durations(), w.rows()
	if rows == nil || w.busyShare() < backToBack {
		return verdict{}
	}
	early, middle, late := durations.thirds()
	earlyRows, _, lateRows := rows.thirds()
	exceeds := func(a, b int64) bool { return float64(a) > ratio*float64(b) }
	// The thirds of a short window differ in size, so the pace of growth is taken from equal numbers of batches.
	half := (len(durations) - 1) / 2
	first, second := durations[len(durations)-1-half]-durations[len(durations)-1-2*half], durations.last()-durations[len(durations)-1-half]
	settles := float64(second) < keptUp*float64(first)
	change := fmt.Sprintf("from %s and %s to %s and %s in %s", humanize.Millis(durations[0]), humanize.Plural(rows[0], "row"),
		humanize.Millis(durations.last()), humanize.Plural(rows.last(), "row"), humanize.Millis(w.millis()))
	timeGrows, rowsGrow := durations.grows(0) && exceeds(late, early), rows.grows(0) && exceeds(lateRows, earlyRows)
	switch {
	case timeGrows && rowsGrow && durations.risesBeyondChance() && !settles:
		return say(app.PaceFallingBehind, "Input outruns processing: batches run back to back, and grew %s.", change)
	case early > middle && durations.shrinks(late/10) && exceeds(early, late) && exceeds(earlyRows, lateRows):
		return say(app.PaceCatchingUp, "Batches run back to back, and shrank %s.", change)
	}
	return verdict{}
}

// judgeOverruns passes over a stream that rests between its long batches, or whose last ones were on time again.
func (r *run) judgeOverruns(w stretch) verdict {
	overran := func(b *batch) bool { return b.millis > r.TriggerMillis.V }
	late := w.count(overran)
	keepsOverrunning := float64(late) >= r.OverrunShare*float64(len(w)) && w[len(w)-3:].count(overran) >= 2
	if !r.TriggerMillis.Valid || !keepsOverrunning || w.busyShare() < backToBack {
		return verdict{}
	}
	return say(app.PaceFallingBehind, "%s of its last %s batches outlasted its trigger of %s. They take %s.",
		humanize.Count(late), humanize.Count(len(w)), humanize.Millis(r.TriggerMillis.V), humanize.Millis(w.durations().median()))
}
