// Package regress decides which runs of a job were slower than usual, and why.
//
// It is pure functions of plain data: it reads no table and writes no sentence.
// [History.Judge] finds the slowdowns. For those that it wants to show, the caller
// gives [Slowdown.Telling] their [Work], and [Slowdown.Episodes] explains them.
// docs/report.md has the rule with a worked example.
package regress

import (
	"cmp"
	"maps"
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
	StartedAt, EndedAt app.Time
	Values             [metricCount]int64 // in milliseconds; 0 if unknown
	DriverMillis       app.Opt[int64]
	// InputBytes, PeakCores and SparkVersion are those of the whole run.
	InputBytes, PeakCores int64
	SparkVersion          string
	Retries               int // attempts before the last, whose time is part of Values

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
		History: int(min(max(math.Ceil(t.MinRuns), 1), baselineRuns)),
		Ratio:   max(t.MinRatio, 1), Deviations: t.MinDeviations, MinIncrease: 1000 * seconds,
	}
}

// Outlier says by what measure a sample was slow, in milliseconds.
type Outlier struct {
	Baseline float64 // what was expected of it
	Limit    float64 // what the runs of its stretch had to pass on average
}

// Slowdown is one slow sample, or several in a row, in either metric or in both.
type Slowdown struct {
	Slow History
	// Ongoing is set if the history is still slow at its end.
	Ongoing bool
}

// Telling returns the samples by which the slowdown is explained, and their references.
func (d *Slowdown) Telling() (samples History) {
	for _, s := range d.Slow[:min(len(d.Slow), evidenceRuns)] {
		samples = append(append(samples, s), s.References...)
	}
	return samples
}

// Judgeable reports whether the history is long enough for its newest sample to be judged.
func (h History) Judgeable(t config.RegressionThresholds) bool {
	return max(len(h.Known(Wall)), len(h.Known(Core))) > LimitsOf(t, Wall).History
}

// WasSlowAt reports whether a report made at an earlier time would have shown the slowdown as ongoing. first
// is the slowdown's first sample.
func (h History) WasSlowAt(then app.Time, first *Sample, t config.RegressionThresholds) bool {
	known := slices.DeleteFunc(slices.Clone(h), func(s *Sample) bool { return s.EndedAt > then })
	for m := range metricCount {
		series := newSeries(known, m, LimitsOf(t, m))
		for _, st := range series.stretches(then) {
			if st.ongoing && first.EndedAt <= then && between(first.StartedAt, series.points[st.from].StartedAt).Abs() < settlingAge {
				return true
			}
		}
	}
	return false
}

// Judge marks the slow samples of a history that ends at now, and groups them, oldest first.
func (h History) Judge(now app.Time, t config.RegressionThresholds) []*Slowdown {
	// Stretches may overlap, as when a job that is already slow gets slower. A sample then belongs to the
	// later one.
	stretchOf := map[*Sample][metricCount]*stretch{}
	for _, m := range []Metric{Core, Wall} { // wall time's references win
		series := newSeries(h, m, LimitsOf(t, m))
		for _, st := range series.stretches(now) {
			for n, i := range slices.Sorted(maps.Keys(st.expected)) {
				s, expected := series.points[i].Sample, st.expected[i]
				s.Outliers[m] = &Outlier{math.Exp(expected), math.Exp(expected + st.margin)}
				if n < evidenceRuns || s.References == nil {
					s.References = series.references(st, expected)
				}
				stretches := stretchOf[s]
				stretches[m] = st
				stretchOf[s] = stretches
			}
		}
	}
	return h.group(stretchOf)
}

// group makes one slowdown of a stretch in wall time and one in core time that start together.
func (h History) group(stretchOf map[*Sample][metricCount]*stretch) (found []*Slowdown) {
	const together = 3 // samples
	slowdownOf := map[*stretch]*Slowdown{}
	for _, s := range h {
		var joined *Slowdown
		var starting []*stretch
		for _, st := range stretchOf[s] {
			if d := slowdownOf[st]; d != nil && (joined == nil || len(d.Slow) < len(joined.Slow)) {
				joined = d
			} else if d == nil && st != nil {
				starting = append(starting, st)
			}
		}
		if len(starting) > 0 && (joined == nil || len(joined.Slow) > together) {
			joined = new(Slowdown)
			found = append(found, joined)
		}
		for _, st := range starting {
			slowdownOf[st], joined.Ongoing = joined, joined.Ongoing || st.ongoing
		}
		if joined != nil {
			joined.Slow = append(joined.Slow, s)
		}
	}
	return found
}

// references returns the runs before a stretch that one of its slow runs is compared with. It prefers runs
// that were normal, and whose expected value is near that of the slow run. Among equals it takes the newest.
func (s *series) references(st *stretch, expected float64) (references History) {
	const alike = 0.15
	type candidate struct {
		*Sample
		distance float64
	}
	var candidates []candidate
	points := s.before(st.from)
	for i := range slices.Backward(points) {
		p := &points[i]
		abnormal := max(math.Abs(st.baseline.excess(p))-min(st.level, st.margin)/2, 0)
		unlike := math.Floor(math.Abs(st.baseline.expected(p)-expected) / alike)
		candidates = append(candidates, candidate{p.Sample, unlike + math.Ceil(abnormal/alike)})
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
	for _, c := range candidates[:min(len(candidates), referenceRuns)] {
		if c.distance <= candidates[0].distance+1 { // fewer references are better than an unlike one
			references = append(references, c.Sample)
		}
	}
	return references
}
