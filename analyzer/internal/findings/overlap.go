package findings

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// stageShare is the part of a finding that arose in one stage.
type stageShare struct {
	stage      int // an index into Application.Stages
	coreMillis int64
}

// once adds up what the material findings of some kinds would recover, and counts no time twice. Of the
// findings about one stage, only the largest counts. Findings about time outside any stage are added, since
// each leaves out what the others explain. Any other finding may overlap all of these, so it replaces their
// sum if it is larger, and otherwise does not count.
func (c *checker) once(counts func(*kind) bool) int64 {
	inStages, idling := map[int]int64{}, map[int]bool{}
	var total, largest int64
	for _, t := range c.order {
		if !counts(t.kind) || !c.isMaterial(t) {
			continue
		}
		largest = max(largest, t.RecoverableCoreMillis.V)
		if t.kind.apart {
			total += t.RecoverableCoreMillis.V
		}
		for _, s := range t.shares {
			if s.coreMillis > inStages[s.stage] {
				inStages[s.stage], idling[s.stage] = s.coreMillis, t.kind.idles
			}
		}
	}
	var waits []stageShare
	for stage, coreMillis := range inStages {
		if idling[stage] {
			waits = append(waits, stageShare{stage, coreMillis})
		} else {
			total += coreMillis
		}
	}
	return min(max(total+c.idleOnce(waits), largest), c.held())
}

// idleOnce adds up the time for which stages kept cores waiting. Stages that ran side
// by side kept the same cores waiting, so together they count at the rate of the worst.
func (c *checker) idleOnce(waits []stageShare) (total int64) {
	spanOf := func(s stageShare) app.Span { return stageSpan(&c.App.Stages[s.stage]) }
	slices.SortFunc(waits, func(a, b stageShare) int {
		return cmp.Or(cmp.Compare(spanOf(a).Start, spanOf(b).Start), a.stage-b.stage)
	})
	for len(waits) > 0 {
		together := spanOf(waits[0])
		var sum int64
		var cores float64
		for first := true; len(waits) > 0 && (first || spanOf(waits[0]).Start < together.End); first, waits = false, waits[1:] {
			span := spanOf(waits[0])
			together.End, sum = max(together.End, span.End), sum+waits[0].coreMillis
			cores = max(cores, app.Ratio(waits[0].coreMillis, span.Millis().V).V)
		}
		total += min(sum, scale(together.Millis().V, cores)+1) // the product rounds down
	}
	return total
}

// stagesOf lists the stages in which a kind's material findings arose.
func (c *checker) stagesOf(k *kind) (stages []int) {
	for _, t := range c.order {
		if t.kind == k && c.isMaterial(t) {
			for _, s := range t.shares {
				stages = append(stages, s.stage)
			}
		}
	}
	return stages
}
