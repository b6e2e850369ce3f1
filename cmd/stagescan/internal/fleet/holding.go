package fleet

import (
	"context"
	"iter"
	"math"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// costUnit is the step in which costs are counted, about a millionth. As a power of
// two it makes every sum of costs exact in floating point, in whatever order it is taken.
const costUnit = 1.0 / (1 << 20)

// holding is what an application held for some time.
type holding struct {
	app.Span
	allocatedCoreMillis, busyCoreMillis, idleCoreMillis app.Opt[int64]
	driverCoreMillis, memoryMiBMillis                   int64 // as far as they are known
	incomplete                                          bool  // they are not
}

// loadHoldings reads the usage table for the runs that were active in the window.
func (b *builder) loadHoldings(ctx context.Context) error {
	var d app.UsageDay
	err := b.readRuns(ctx, "usage", b.active, sink.Into{
		"from_at": &d.Start, "to_at": &d.End, "allocated_core_ms": &d.AllocatedCoreMillis, "busy_core_ms": &d.BusyCoreMillis,
		"idle_core_ms": &d.IdleCoreMillis, "driver_core_ms": &d.DriverCoreMillis, "driver_mib_ms": &d.DriverMiBMillis, "heap_mib_ms": &d.HeapMiBMillis,
		"overhead_mib_ms": &d.OverheadMiBMillis, "off_heap_mib_ms": &d.OffHeapMiBMillis, "python_mib_ms": &d.PythonMiBMillis,
	}, func(r *Run) {
		memory := d.HeapMiBMillis.V + d.OverheadMiBMillis.V + d.OffHeapMiBMillis.V + d.PythonMiBMillis.V + d.DriverMiBMillis.V
		incomplete := !d.MemoryMiBMillis().Valid || !d.DriverCoreMillis.Valid
		r.held = append(r.held, holding{d.Span, d.AllocatedCoreMillis, d.BusyCoreMillis, d.IdleCoreMillis, d.DriverCoreMillis.V, memory, incomplete})
	})
	for _, r := range b.active {
		if r.held == nil { // its rows are older than the usage table
			life := app.Span{Start: r.StartedAt, End: r.end()}
			r.held = []holding{{life, r.AllocatedCoreMillis, r.BusyCoreMillis, r.idleCoreMillis, 0, r.heapMiBMillis.V, false}}
		}
	}
	return err
}

func (r *Run) end() app.Time { return r.StartedAt + app.Time(r.WallMillis.V) }

// heldInWindow yields what a run held on each day of the window. Where the
// window or a day cuts through a holding, each side gets its share by time.
func (b *builder) heldInWindow(r *Run) iter.Seq[holding] {
	dayMillis := app.Time(day.Milliseconds())
	return func(yield func(holding) bool) {
		for _, h := range r.held {
			if h.Start == h.End && b.covers(h.Start) && !yield(h) {
				return
			}
			for from, end := max(h.Start, b.since), min(h.End, b.until); from < end; {
				to := min((from/dayMillis+1)*dayMillis, end)
				if !yield(h.part(app.Span{Start: from, End: to})) {
					return
				}
				from = to
			}
		}
	}
}

func (h holding) part(span app.Span) holding {
	share := float64(span.End-span.Start) / float64(h.End-h.Start)
	for _, figure := range []*int64{&h.allocatedCoreMillis.V, &h.busyCoreMillis.V, &h.idleCoreMillis.V, &h.driverCoreMillis, &h.memoryMiBMillis} {
		*figure = int64(math.Round(float64(*figure) * share))
	}
	h.Span = span
	return h
}

func (b *builder) priced() bool {
	return b.config.Prices.CoreHour > 0 || b.config.Prices.MemoryGiBHour > 0
}

// cost prices the cores and the memory of the executors and the driver.
func (b *builder) cost(h *holding) app.Opt[float64] {
	if !b.priced() || !h.allocatedCoreMillis.Valid {
		return app.Opt[float64]{}
	}
	prices := b.config.Prices
	perHour := float64(prices.CoreHour*float64(h.allocatedCoreMillis.V+h.driverCoreMillis)) + prices.MemoryGiBHour*float64(h.memoryMiBMillis)/1024
	return app.Some(math.Round(perHour/float64(time.Hour.Milliseconds())/costUnit) * costUnit)
}

// addMoney prices the core time of findings and regressions.
func (b *builder) addMoney() {
	b.rates = map[string]float64{}
	for i := range b.report.Jobs {
		if job := &b.report.Jobs[i]; job.Cost.Valid && job.AllocatedCoreMillis.V > 0 {
			b.rates[job.Key] = job.Cost.V / float64(job.AllocatedCoreMillis.V)
		}
	}
	for i := range b.report.Waste {
		w := &b.report.Waste[i]
		w.RecoverableCost = b.price(w.JobKey, w.RecoverableCoreMillis)
	}
	for i := range b.report.Regressions {
		r := &b.report.Regressions[i]
		r.ExtraCost = b.price(r.JobKey, r.ExtraCoreMillis)
	}
}

// price goes by what a job paid for its cores, memory and driver included.
func (b *builder) price(jobKey string, coreMillis app.Opt[int64]) app.Opt[float64] {
	rate, known := b.rates[jobKey]
	return app.Opt[float64]{V: rate * float64(coreMillis.V), Valid: known && coreMillis.Valid}
}
