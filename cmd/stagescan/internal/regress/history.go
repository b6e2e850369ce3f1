// Package regress decides which runs of a job were slower than usual, and why.
//
// It is pure functions of plain data: it reads no table and writes no sentence.
// [History.Judge] marks the slow samples. The caller then gives those, and their
// references, their [Work], and [History.Episodes] explains them.
package regress

import (
	"math"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/config"
)

// Metric is what a regression is measured in.
type Metric int

// The metrics. Core time is allocated, not busy: it is what a run costs.
const (
	Wall Metric = iota
	Core
	metricCount
)

func (m Metric) String() string { return [...]string{Wall: "wall_time", Core: "core_time"}[m] }

// referenceRuns is how many earlier samples a slow one is explained against.
const referenceRuns = 5

// Sample is one measured thing: a whole run, or one Hudi commit within a run.
type Sample struct {
	Values       [metricCount]int64 // in milliseconds; 0 if unknown
	DriverMillis app.Opt[int64]
	// InputBytes, PeakCores and SparkVersion are those of the whole run.
	InputBytes, PeakCores int64
	SparkVersion          string
	// Shown says that the sample lies in the report's window. The others only serve as a baseline.
	Shown bool

	Outliers   [metricCount]*Outlier
	References History // of a slow sample
	Work       *Work   // of slow samples and their references
}

// Slow reports whether the sample was too high in any metric.
func (s *Sample) Slow() bool { return s.Outliers[Wall] != nil || s.Outliers[Core] != nil }

// Metric is the one by which a slow sample is explained.
func (s *Sample) Metric() Metric {
	if s.Outliers[Wall] != nil {
		return Wall
	}
	return Core
}

// History is a series of comparable samples, oldest first.
type History []*Sample

// Known returns the samples that have a value in a metric.
func (h History) Known(m Metric) History {
	return slices.DeleteFunc(slices.Clone(h), func(s *Sample) bool { return s.Values[m] <= 0 })
}

func (h History) values(m Metric) []float64 {
	values := make([]float64, len(h))
	for i, s := range h {
		values[i] = float64(s.Values[m])
	}
	return values
}

// LimitsOf returns what the user's thresholds mean for one metric.
func LimitsOf(t config.RegressionThresholds, m Metric) Limits {
	seconds := [...]float64{Wall: t.MinWallSeconds, Core: t.MinCoreSeconds}[m]
	return Limits{
		History: int(min(max(math.Ceil(t.MinRuns), 1), BaselineRuns)),
		Ratio:   max(t.MinRatio, 1), Deviations: t.MinDeviations, MinIncrease: 1000 * seconds,
	}
}

// Judge marks the slow samples among those shown, and reports whether any of those had enough history.
func (h History) Judge(thresholds config.RegressionThresholds) (judged bool) {
	for m := range metricCount {
		known, limits := h.Known(m), LimitsOf(thresholds, m)
		judged = judged || len(known) > limits.History && known[len(known)-1].Shown
		for _, o := range outliers(known.values(m), limits) {
			if s := known[o.index]; s.Shown {
				if !s.Slow() {
					s.References = known[:o.index].normal(m, o)
				}
				s.Outliers[m] = &o
			}
		}
	}
	return judged
}

// normal returns the newest samples that lie nearer to the baseline than to the
// limit, so that a lasting regression is never explained against itself.
func (h History) normal(m Metric, o Outlier) (references History) {
	for _, s := range slices.Backward(h) {
		if float64(s.Values[m]) <= math.Ceil(math.Sqrt(o.Baseline*o.Limit)) {
			if references = append(references, s); len(references) == referenceRuns {
				break
			}
		}
	}
	return references
}
