package streams

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Spark does not log a query's trigger. But its ProcessingTimeExecutor (3.5 and 4.1) waits, after each
// trigger, for the next multiple of the interval since the epoch. So a stream that has time to spare
// shows its interval. One that never has looks just like one without a trigger, and stays unknown.
const (
	// shortestTrigger is the least that can be told from the delays of a busy driver.
	shortestTrigger = 250
	// minWaits is how many batches must have waited for their trigger, and minPunctual the part of them that began on time.
	minWaits    = 3
	minPunctual = 0.8
	// mostCandidates bounds the work for a stream whose batches come at all sorts of intervals.
	mostCandidates = 8
)

// wait is the time from one trigger to the next.
type wait struct {
	from, to app.Time
	// freeAt is when the earlier trigger's work ended. One that found nothing is taken to have had none.
	freeAt app.Time
}

func inferTrigger(reports stretch) app.Opt[int64] {
	var waits []wait
	for i := 1; i < len(reports); i++ {
		if b := &reports[i]; b.SincePreviousMillis.Valid {
			from := b.StartedAt - app.Time(b.SincePreviousMillis.V)
			waits = append(waits, wait{from, b.StartedAt, max(from, reports[i-1].endedAt())})
		}
	}
	for _, interval := range candidates(waits) {
		if explains(interval, waits) {
			return app.Some(interval)
		}
	}
	return app.Opt[int64]{}
}

// slack is how late a trigger may fire.
func slack(interval int64) app.Time { return app.Time(min(max(interval/20, 25), 250)) }

// candidates lists the round intervals between triggers that had time to spare, the commonest first.
func candidates(waits []wait) []int64 {
	counts := map[int64]int{}
	for _, w := range waits {
		length := int64(w.to - w.from)
		if w.to-w.freeAt <= 2*slack(length) {
			continue
		}
		seconds, finer := (length+500)/1000*1000, (length+25)/50*50
		if counts[seconds]++; finer != seconds {
			counts[finer]++
		}
	}
	maps.DeleteFunc(counts, func(interval int64, _ int) bool { return interval < shortestTrigger })
	intervals := slices.SortedFunc(maps.Keys(counts), func(a, b int64) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	return intervals[:min(len(intervals), mostCandidates)]
}

// explains reports whether triggers fired when Spark would fire them at this interval. At a divisor of the
// true interval they seem late. At a multiple they seem early, which in truth only a reset clock can cause.
func explains(interval int64, waits []wait) bool {
	var waited, punctual, early int
	for _, w := range waits {
		due := (w.from/app.Time(interval) + 1) * app.Time(interval)
		switch {
		case w.to < due-roundingMillis:
			early++
		case w.freeAt+slack(interval) < due:
			if waited++; w.to <= due+slack(interval) {
				punctual++
			}
		}
	}
	return punctual >= minWaits && float64(punctual) >= minPunctual*float64(waited) && 100*early <= len(waits)
}
