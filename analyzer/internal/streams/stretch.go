package streams

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// batch is a progress report whose start and length are known.
type batch struct {
	*app.StreamBatch
	millis int64
	// afterEmpty says that the trigger before it found nothing.
	afterEmpty bool
}

func (b *batch) endedAt() app.Time { return b.StartedAt + app.Time(b.millis) }

// hadData reports whether a batch had input. Changed offsets count too, since Spark counts no rows if the sink
// does not read them. A batch that ran and has no count of rows at all is taken to have had some.
func (b *batch) hadData() bool {
	return b.InputRows.V > 0 || !b.InputRows.Valid && b.Ran() || slices.ContainsFunc(b.Sources, func(s app.StreamSource) bool { return s.StartOffset != s.EndOffset })
}

// stretch is some of a run's batches, in order.
type stretch []batch

// roundingMillis allows for the time since the previous trigger being recovered from a rate.
const roundingMillis = 2

func reportsOf(a *app.Application, indexes []int) stretch {
	reports := make(stretch, 0, len(indexes))
	for _, i := range indexes {
		b := batch{StreamBatch: &a.Batches[i], millis: a.Batches[i].Millis().Or(-1)}
		if !b.StartedAt.Known() || b.millis < 0 {
			continue
		}
		if len(reports) > 0 {
			previous, since := reports.last(), b.SincePreviousMillis
			unlogged := since.Valid && since.V+roundingMillis < int64(b.StartedAt-previous.StartedAt) && b.BatchID == previous.BatchID+1
			b.afterEmpty = unlogged || !previous.hadData()
		}
		reports = append(reports, b)
	}
	return reports
}

func executed(reports stretch) stretch {
	return slices.DeleteFunc(slices.Clone(reports), func(b batch) bool { return !b.Ran() })
}

func (s stretch) last() *batch { return &s[len(s)-1] }

func (s stretch) millis() int64 { return int64(s.last().endedAt() - s[0].StartedAt) }

// busyShare is the part of the time in which a batch ran.
func (s stretch) busyShare() float64 {
	var busy int64
	for i := range s {
		busy += s[i].millis
	}
	return app.Ratio(busy, s.millis()).V
}

func (s stretch) count(match func(*batch) bool) (n int) {
	for i := range s {
		if match(&s[i]) {
			n++
		}
	}
	return n
}

// tail returns the fewest last batches that are enough by both measures, or nil.
func (s stretch) tail(batches int, millis int64) stretch {
	for from := len(s) - batches; from >= 0; from-- {
		if s[from:].millis() >= millis {
			return s[from:]
		}
	}
	return nil
}

// series is one figure of each batch of a stretch.
type series []int64

// seriesOf returns nil unless nearly all batches have the figure. One that is run again after a restart lacks its backlog.
func (s stretch) seriesOf(figure func(*batch) app.Opt[int64]) series {
	values := make(series, 0, len(s))
	for i := range s {
		if value := figure(&s[i]); value.Valid {
			values = append(values, value.V)
		}
	}
	if len(values) < 3 || 5*len(values) < 4*len(s) {
		return nil
	}
	return values
}

func (s stretch) durations() series {
	return s.seriesOf(func(b *batch) app.Opt[int64] { return app.Some(b.millis) })
}

func (s stretch) rows() series {
	return s.seriesOf(func(b *batch) app.Opt[int64] { return b.InputRows })
}

func (v series) last() int64 { return v[len(v)-1] }

// median is the lower one, and 0 of no values.
func (v series) median() int64 {
	if len(v) == 0 {
		return 0
	}
	return slices.Sorted(slices.Values(v))[(len(v)-1)/2]
}

// part returns the i-th of n even parts.
func (v series) part(i, n int) series { return v[i*len(v)/n : (i+1)*len(v)/n] }

// thirds returns the median of each third, which one odd batch does not move.
func (v series) thirds() (early, middle, late int64) {
	return v.part(0, 3).median(), v.part(1, 3).median(), v.part(2, 3).median()
}

// grows reports whether it rose by over margin, and has neither touched its old level since nor turned back.
func (v series) grows(margin int64) bool {
	early, middle, late := v.thirds()
	return early < middle && middle < late && late-early > margin && slices.Min(v.part(2, 3)) > early && v.last() > middle
}

// shrinks reports whether it lately fell by over margin, and has not turned back.
func (v series) shrinks(margin int64) bool {
	_, middle, late := v.thirds()
	return middle-late > margin && v.last() <= late
}

// risesBeyondChance reports whether a rise is more than noise. The thirds of a short series can rise by
// chance, so four in five of its steps must rise too.
func (v series) risesBeyondChance() bool {
	const long = 30
	rises := 0
	for i := 1; i < len(v); i++ {
		if v[i] > v[i-1] {
			rises++
		}
	}
	return len(v) >= long || 5*rises >= 4*(len(v)-1)
}
