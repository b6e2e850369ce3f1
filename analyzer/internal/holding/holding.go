// Package holding spreads the cores and memory that an application held over the days on which it ran.
package holding

import (
	"cmp"
	"iter"
	"math"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	dayMillis = 24 * 60 * 60 * 1000
	// maxDays bounds the rows of an application. A longer life comes from a wrong
	// clock, and its last day takes the rest.
	maxDays = 3660
)

// days are an application's consecutive days.
type days []app.UsageDay

// ByDay returns a row for each day of the application's life, or none if the log has no time.
// Given a segment, it adds what that held to the days of the earlier ones.
func ByDay(a *app.Application) []app.UsageDay {
	life := a.Lifetime()
	if len(a.Segment.EarlierDays) > 0 {
		life.Start = a.WholeLife().Start
	}
	if !life.Millis().Valid {
		return nil
	}
	var d days
	for start := life.Start; len(d) == 0 || start < life.End; start = d[len(d)-1].End {
		end := min((start/dayMillis+1)*dayMillis, life.End)
		if len(d) == maxDays-1 {
			end = life.End
		}
		d = append(d, app.UsageDay{Span: app.Span{Start: start, End: end}})
	}
	c := clusterOf(a)
	cores, mib := c.driver()
	for i := range d {
		millis := d[i].Millis().V
		d[i].DriverCoreMillis, d[i].DriverMiBMillis = app.Opt[int64]{V: cores.V * millis, Valid: cores.Valid}, app.Opt[int64]{V: mib.V * millis, Valid: mib.Valid}
	}
	if a.Usage.AllocatedCoreMillis.Valid {
		d.addExecutors(a, &c)
	}
	d.addWork(a)
	total := a.Totals().Usage
	if len(a.Segment.EarlierDays) > 0 {
		d.addEarlier(a.Segment.EarlierDays, &total)
	}
	d.addIdle(total.IdleCoreMillis)
	return d
}

// addEarlier adds what earlier segments held. A figure that is unknown in any segment becomes unknown on all
// days, as it is in the total.
func (d days) addEarlier(earlier []app.UsageDay, total *app.Usage) {
	add := func(figure func(*app.UsageDay) *app.Opt[int64], known bool) {
		for i := range d {
			own := figure(&d[i])
			if i < len(earlier) {
				own.V += figure(&earlier[i]).V
			}
			if own.Valid = known; !known {
				own.V = 0
			}
		}
	}
	add(func(d *app.UsageDay) *app.Opt[int64] { return &d.AllocatedCoreMillis }, total.AllocatedCoreMillis.Valid)
	add(func(d *app.UsageDay) *app.Opt[int64] { return &d.BusyCoreMillis }, total.Sum(0).Valid)
	sized := d[0].HeapMiBMillis.Valid && earlier[0].HeapMiBMillis.Valid
	add(func(d *app.UsageDay) *app.Opt[int64] { return &d.HeapMiBMillis }, sized)
	add(func(d *app.UsageDay) *app.Opt[int64] { return &d.OverheadMiBMillis }, sized)
	add(func(d *app.UsageDay) *app.Opt[int64] { return &d.OffHeapMiBMillis }, sized)
	add(func(d *app.UsageDay) *app.Opt[int64] { return &d.PythonMiBMillis }, sized)
}

// during yields the index of each day that a span touches, with the time that they share. Time before the
// first day counts in the first, and time after the last day in the last.
func (d days) during(span app.Span) iter.Seq2[int, int64] {
	return func(yield func(int, int64) bool) {
		first := min(max(int(span.Start/dayMillis-d[0].Start/dayMillis), 0), len(d)-1)
		for i := first; span.Start < span.End; i++ {
			end := span.End
			if i < len(d)-1 {
				end = min(end, d[i].End)
			}
			if !yield(i, int64(end-span.Start)) {
				return
			}
			span.Start = end
		}
	}
}

func (d days) addExecutors(a *app.Application, c *cluster) {
	coreMillis, memory, sized := make([]float64, len(d)), make([]container, len(d)), true
	for i := range a.Executors {
		e := &a.Executors[i]
		if !e.AddedAt.Known() || e.Cores.V == 0 {
			continue // it never registered, or is a cluster's driver
		}
		size, known := c.executor(e)
		sized = sized && known
		for day, millis := range d.during(a.Held(e)) {
			coreMillis[day] += float64(e.Cores.V * millis)
			m := &memory[day]
			m.heap, m.overhead = m.heap+size.heap*millis, m.overhead+size.overhead*millis
			m.offHeap, m.python = m.offHeap+size.offHeap*millis, m.python+size.python*millis
		}
	}
	for i, part := range divide(a.Usage.AllocatedCoreMillis.V, coreMillis) {
		d[i].AllocatedCoreMillis = app.Some(part)
		if m := memory[i]; sized {
			d[i].HeapMiBMillis, d[i].OverheadMiBMillis = app.Some(m.heap), app.Some(m.overhead)
			d[i].OffHeapMiBMillis, d[i].PythonMiBMillis = app.Some(m.offHeap), app.Some(m.python)
		}
	}
}

func (d days) addWork(a *app.Application) {
	busy := a.Usage.Sum(a.Usage.BusyCoreMillis)
	if !busy.Valid {
		return
	}
	work := make([]float64, len(d))
	for i := range a.Stages {
		s := &a.Stages[i]
		span := app.Span{Start: s.SubmittedAt, End: cmp.Or(s.CompletedAt, a.Lifetime().End)}
		if whole := span.Millis().V; whole > 0 {
			for day, millis := range d.during(span) {
				work[day] += float64(s.Metrics.TaskTimeMillis) * float64(millis) / float64(whole)
			}
		}
	}
	for i, part := range divide(busy.V, work) {
		d[i].BusyCoreMillis = app.Some(part)
	}
}

func (d days) addIdle(idle app.Opt[int64]) {
	if !idle.Valid {
		return
	}
	spare := make([]float64, len(d))
	for i := range d {
		spare[i] = float64(max(d[i].AllocatedCoreMillis.V-d[i].BusyCoreMillis.V, 0))
	}
	for i, part := range divide(idle.V, spare) {
		d[i].IdleCoreMillis = app.Some(part)
	}
}

// divide splits total in proportion to weights, into parts that add up to it exactly.
func divide(total int64, weights []float64) []int64 {
	var whole, soFar float64
	for _, w := range weights {
		whole += w
	}
	parts, given := make([]int64, len(weights)), int64(0)
	for i, w := range weights {
		soFar += w
		upToHere := total
		if soFar < whole {
			upToHere = int64(math.Round(float64(total) * soFar / whole))
		}
		parts[i], given = upToHere-given, upToHere
	}
	return parts
}
