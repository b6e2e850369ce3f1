package regress

import (
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/config"
)

// The limits of creep, and of a job that has stopped.
const (
	CreepRuns  = 12   // in the window, so that each third has a median worth the name
	CreepRatio = 1.25 // of the last third to the first
	CreepTrend = 0.6  // rank correlation with time

	// A job has stopped after a silence longer than all of these.
	StoppedUsualGaps   = 3
	StoppedLongestGaps = 1.5 // so that weekends pass
	StoppedSilence     = 6 * time.Hour
)

// Creep is a steady rise in which no one sample was slow.
type Creep struct {
	Metric Metric
	Runs   int
	// The medians of the first and the last third of the samples.
	EarlyMillis, LateMillis int64
	Ratio                   float64
	// InputRatio compares the bytes that the same samples read.
	InputRatio app.Opt[float64]
}

// Creep looks for a steady rise in the shown samples of a judged history.
func (h History) Creep(thresholds config.RegressionThresholds) (Creep, bool) {
	if slices.ContainsFunc(h, (*Sample).Slow) {
		return Creep{}, false
	}
	for m := range metricCount {
		shown := slices.DeleteFunc(h.Known(m), func(s *Sample) bool { return !s.Shown })
		if len(shown) < CreepRuns {
			continue
		}
		early, late := shown[:len(shown)/3], shown[len(shown)-len(shown)/3:]
		value := func(s *Sample) int64 { return s.Values[m] }
		input := func(s *Sample) int64 { return s.InputBytes }
		c := Creep{
			Metric: m, Runs: len(shown), EarlyMillis: medianOf(early, value), LateMillis: medianOf(late, value),
			InputRatio: app.Ratio(medianOf(late, input), medianOf(early, input)),
		}
		c.Ratio = app.Ratio(c.LateMillis, c.EarlyMillis).V
		matters := c.Ratio >= CreepRatio && float64(c.LateMillis-c.EarlyMillis) > LimitsOf(thresholds, m).MinIncrease
		if matters && rankTrend(shown.values(m)) >= CreepTrend {
			return c, true
		}
	}
	return Creep{}, false
}

// Stopped reports whether a job has been silent for unusually long, given the gaps between its starts.
func Stopped(gapsMillis []float64, silentMillis int64) (usualGapMillis int64, stopped bool) {
	usual := Median(gapsMillis)
	patience := max(StoppedUsualGaps*usual, StoppedLongestGaps*slices.Max(gapsMillis), float64(StoppedSilence.Milliseconds()))
	return Round(usual), float64(silentMillis) > patience
}
