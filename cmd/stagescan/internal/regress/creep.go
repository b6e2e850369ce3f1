package regress

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/config"
)

// The limits of creep.
const (
	creepAge   = 30 * day // how far back it is sought
	creepRuns  = 12       // the fewest runs, so that each third has a meaningful median
	creepRatio = 1.25     // of the last third to the first
	creepTrend = 0.6      // rank correlation with time
)

// Creep is a steady rise without a step.
type Creep struct {
	Metric  Metric
	Samples History
	// The medians of the first and the last third of the samples.
	EarlyMillis, LateMillis int64
	Ratio                   float64
	// InputRatio compares the bytes that the same samples read.
	InputRatio app.Opt[float64]
}

// Creep looks for a steady rise in the newest samples of a judged history.
func (h History) Creep(now app.Time, slowdowns []*Slowdown, thresholds config.RegressionThresholds) (Creep, bool) {
	for m := range metricCount {
		recent := h.Known(m)
		for len(recent) > creepRuns && between(recent[0].EndedAt, now) >= creepAge {
			recent = recent[1:]
		}
		isStep := func(d *Slowdown) bool {
			return (len(d.Slow) > 1 || d.Ongoing) && d.Slow[len(d.Slow)-1].StartedAt >= recent[0].StartedAt
		}
		if len(recent) < creepRuns || slices.ContainsFunc(slowdowns, isStep) {
			continue
		}
		early, late := recent[:len(recent)/3], recent[len(recent)-len(recent)/3:]
		value := func(s *Sample) int64 { return s.Values[m] }
		input := func(s *Sample) int64 { return s.InputBytes }
		c := Creep{
			Metric: m, Samples: recent, EarlyMillis: medianOf(early, value), LateMillis: medianOf(late, value),
			InputRatio: app.Ratio(medianOf(late, input), medianOf(early, input)),
		}
		c.Ratio = app.Ratio(c.LateMillis, c.EarlyMillis).V
		matters := c.Ratio >= creepRatio && float64(c.LateMillis-c.EarlyMillis) > LimitsOf(thresholds, m).MinIncrease
		if matters && rankTrend(recent.values(m)) >= creepTrend {
			return c, true
		}
	}
	return Creep{}, false
}
