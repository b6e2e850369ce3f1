package regress

import (
	"cmp"
	"math"
	"slices"
)

const (
	// A short history says little about noise. Its deviation is therefore estimated as if it also had
	// priorRuns runs that deviate by priorDeviation, unless that would lower it.
	priorRuns       = 4
	priorDeviation  = 0.1
	spikeDeviations = 3
	// maxSlope allows for work that grows a little faster than its input, as sorting does.
	maxSlope = 1.25
)

// point is a sample in one metric. Noise in run times is multiplicative, so all figures are logarithms.
type point struct {
	*Sample
	value, input float64
	slot         slot
	// shift is the part of value that lasting changes, found earlier, account for.
	shift float64
}

// baseline is what some earlier runs say a run should take, given its place in the calendar and its input.
type baseline struct {
	runs int
	// input is the usual input in each slot, and leastInput the smallest that was seen. surplus is how far
	// above the usual an input may lie and still be normal: as far as chance takes it, or as it has gone more
	// than once.
	input               calendar
	leastInput, surplus float64
	slope               float64  // of the value on the input
	rest                calendar // of what the input leaves unexplained

	deviation   float64 // of a run from its expected value
	persistence float64 // the correlation of one run's deviation with the next's
	spiky       bool    // one of the runs lay far above its expected value
}

func fitBaseline(points []point) *baseline {
	b := &baseline{runs: len(points), slope: slopeOf(points)}
	slots, inputs, residuals := make([]slot, len(points)), make([]float64, len(points)), make([]float64, len(points))
	for i := range points {
		slots[i], inputs[i] = points[i].slot, points[i].input
	}
	b.leastInput = slices.Min(inputs)
	b.input, _ = fitCalendar(inputs, slots)
	slices.Sort(inputs)
	b.surplus = max(inputs[max(len(inputs)-2-len(inputs)/100, 0)], 3*deviationOf(inputs))

	for i := range points {
		p := &points[i]
		residuals[i] = p.value - p.shift - b.slope*b.usualInput(p)
	}
	var effects int
	b.rest, effects = fitCalendar(residuals, slots)
	b.measureNoise(residuals, effects)
	return b
}

// usualInput is a run's input, clamped to what is normal for its slot. More input than that does not excuse a
// slow run.
func (b *baseline) usualInput(p *point) float64 {
	return max(min(p.input, b.input.at(p.slot)+b.surplus), b.leastInput)
}

func (b *baseline) expected(p *point) float64 {
	return p.shift + b.slope*b.usualInput(p) + b.rest.at(p.slot)
}

// excess is the logarithm of a run's value over its expected one.
func (b *baseline) excess(p *point) float64 { return p.value - b.expected(p) }

// slopeOf pairs each run of the smaller half with one of the larger, and takes the median of the pairs' slopes.
func slopeOf(points []point) float64 {
	bySize := slices.SortedStableFunc(slices.Values(points), func(a, b point) int { return cmp.Compare(a.input, b.input) })
	half := (len(points) + 1) / 2
	var slopes []weighted
	for i, large := range bySize[half:] {
		small := &bySize[i]
		if growth := large.input - small.input; growth > 0 {
			// The cap keeps one empty input from outweighing all the others.
			slopes = append(slopes, weighted{(large.value - large.shift - small.value + small.shift) / growth, min(growth, 1)})
		}
	}
	return min(max(weightedMedian(slopes), 0), maxSlope)
}

func (b *baseline) measureNoise(residuals []float64, effects int) {
	bound := 3 * deviationOf(residuals) // so that spikes do not pass for noise
	var squares, products, previous float64
	for _, r := range residuals {
		r = min(max(r, -bound), bound)
		squares, products, previous = squares+r*r, products+r*previous, r
	}
	freedom := float64(max(len(residuals)-1-effects, 0))
	pooled := (squares + priorRuns*priorDeviation*priorDeviation) / (freedom + priorRuns)
	// An estimate from few runs is often too low. Student's distribution is wider by about this factor, far out.
	b.deviation = math.Sqrt(max(pooled, squares/max(freedom, 1))) * (1 + 1/max(freedom, priorRuns))
	b.spiky = slices.Max(residuals) > spikeDeviations*b.deviation
	if squares > 0 { // chance alone gives some correlation, so its standard error is taken off
		b.persistence = max(products/squares-1/math.Sqrt(float64(len(residuals))), 0)
	}
}

// standardError is how far chance moves the mean excess of some runs in a row.
func (b *baseline) standardError(runs int) float64 {
	alike := (1 + b.persistence) / (1 - b.persistence) // runs that are worth one independent run
	return b.deviation * math.Sqrt(min(alike/float64(runs), 1)+min(alike/float64(b.runs), 1))
}
