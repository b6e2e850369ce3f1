package advise

import (
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

const (
	// Sizes are whole steps, and a heap is no smaller than Spark's default.
	stepMiB, minHeapMiB = 256, 1024
	// growth is the step up for memory that ran out.
	growth = 1.5
	// headroom is kept over the sampled peak, which may miss the true one.
	headroom = 1.25
	// A heap shrinks only if this many samples show that it could lose this share, and garbage collection is below this share of task time.
	minHeapSamples, minHeapSaving, maxGCFraction = 10, 0.2, 0.05
)

func roundUp(mib float64) int64 { return (int64(mib) + stepMiB - 1) / stepMiB * stepMiB }

func mibText(mib int64) string { return humanize.Bytes(mib << 20) }

// growMemory raises the part that last ran out with the present settings.
func (p *plan) growMemory() {
	for _, r := range slices.Backward(p.present) {
		switch {
		case r.RanOut == "" || r.Settings.HeapMiB == 0:
			continue
		case r.RanOut == app.HeapMemory && !p.settled(Heap):
			p.to.HeapMiB = roundUp(growth * float64(r.Settings.HeapMiB))
			p.evidence[Heap] = "The heap was exhausted in " + r.name() + ". The log cannot tell how much would do, so this is a step of a half."
		case r.RanOut == app.OverheadMemory && r.Settings.OverheadMiB > 0 && !p.settled(Overhead):
			// A default overhead is so small that half of it again would change little.
			p.to.OverheadMiB = roundUp(max(growth*float64(r.Settings.OverheadMiB), float64(r.Settings.OverheadMiB+minHeapMiB)))
			p.evidence[Overhead] = "Memory outside the heap ran out in " + r.name() + ". The log cannot tell how much would do, so this is one step."
		}
		return
	}
}

func (p *plan) shrinkHeap() {
	if p.settled(Heap) {
		return
	}
	base, heap := p.base, p.base.Settings.HeapMiB
	var peak, execution int64
	for i := range p.present {
		r := &p.present[i]
		peak, execution = max(peak, r.PeakHeapMiB.V), max(execution, r.ExecutionHeapMiB)
		if r.Finished && r.GCFraction.V > maxGCFraction && sizeRatio(r, base) > 0.5 {
			p.keep(Heap, fmt.Sprintf("Garbage collection took %s of the task time in %s.", humanize.Percent(r.GCFraction.V), r.name()))
			return
		}
	}
	// On fewer executors each may run more tasks at once than it did.
	packing := 1.0
	if p.to.MaxCores != base.Settings.MaxCores && base.Manager != app.ManagerLocal {
		packing = app.Ratio(base.PeakCores, p.to.MaxCores).V
	}
	needed := roundUp(max(headroom*packing*float64(peak), headroom*float64(execution)))
	smaller := max(needed, roundUp(float64(heap)/2), minHeapMiB)
	seen := fmt.Sprintf("The heap peaked at %s of %s", mibText(peak), mibText(heap))
	switch {
	case heap == 0:
		p.keep(Heap, "The log cannot tell: it does not give the heap's size.")
	case base.Keys.Heap == "":
		p.keep(Heap, "It follows the workers' machines, and no setting.")
	case heap <= minHeapMiB:
		p.keep(Heap, "It is no larger than Spark's default.")
	case base.HeapSamples < minHeapSamples:
		reason := fmt.Sprintf("The log cannot tell: it has %s of the heap, and %d are needed.", humanize.Plural(base.HeapSamples, "sample"), minHeapSamples)
		if base.Keys.Sampling != "" {
			reason += " For more, set " + base.Keys.Sampling + "=1s."
		}
		p.keep(Heap, reason)
	case float64(smaller) > (1-minHeapSaving)*float64(heap):
		p.keep(Heap, seen+", which leaves too little to take.")
	default:
		p.to.HeapMiB = smaller
		p.evidence[Heap] = fmt.Sprintf("%s in %s, with no spill and no cache.", seen, humanize.Plural(base.HeapSamples, "sample"))
		if smaller > max(needed, minHeapMiB) {
			p.evidence[Heap] += " No step goes below half; ask again after the next run."
		}
	}
}
