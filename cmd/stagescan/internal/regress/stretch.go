package regress

import (
	"math"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	// A baseline has the runs of the last five weeks, and at least the last 30.
	baselineAge  = 35 * day
	baselineRuns = 30
	// evidenceRuns is the most runs in a row that are weighed to find a change, and that explain it.
	evidenceRuns = 8
	// Over a month even a steady job passes the margin once by chance, so a single slow run must go further.
	// These factors widen the ratio and the deviations for it. They do not apply to the newest run, since no
	// later run can confirm that one yet.
	aloneRatio, aloneDeviations = 1.75, 1.25
	// A change that lasts a week is no part of the job's weekly rhythm, and later runs are judged on top of it.
	settlingAge = 7 * day
	// A change stops being news after this long and this many runs.
	acceptedAge  = 30 * day
	acceptedRuns = 6

	// These are log-odds that runs are back to normal. One run adds at most oddsOfOneRun. From oddsOfPause a
	// stretch is no longer ongoing, and at oddsOfEnd it is over. So one normal run can pause a stretch, but it
	// takes two to end it.
	oddsOfOneRun, oddsOfPause, oddsOfEnd = 3, 2.5, 4
)

// Limits say when runs are too slow for those before them.
type Limits struct {
	History     int     // earlier runs needed
	Ratio       float64 // over the expected value
	Deviations  float64 // median absolute deviations of the logarithm
	MinIncrease float64 // in milliseconds
}

// stretch is runs in a row that lay above their baseline, or one alone.
type stretch struct {
	from, to      int // of the points; to is exclusive
	baseline      *baseline
	level, margin float64 // their typical excess, and what it had to pass
	// expected has a value for each slow run, by its index. A stretch may bridge a normal run.
	expected map[int]float64
	ongoing  bool
}

// series is a history in one metric.
type series struct {
	points []point
	limits Limits
}

func newSeries(h History, m Metric, l Limits) *series {
	h = h.Known(m)
	s := &series{points: make([]point, len(h)), limits: l}
	for i, slot := range slotsOf(h) {
		s.points[i] = point{Sample: h[i], value: math.Log(float64(h[i].Values[m])), input: math.Log1p(float64(max(h[i].InputBytes, 0))), slot: slot}
	}
	return s
}

// stretches walks through the series, and judges each run against those before it.
func (s *series) stretches(now app.Time) (found []*stretch) {
	var b *baseline
	var fittedAt int
	for i := s.limits.History; i < len(s.points); i++ {
		if b == nil || i-fittedAt > b.runs/10 {
			b, fittedAt = fitBaseline(s.before(i)), i
			// The calendar may take a spike for a rhythm, so those that were found count too.
			isSpike := func(st *stretch) bool { return st.to == st.from+1 && st.from >= i-b.runs }
			b.spiky = b.spiky || slices.ContainsFunc(found, isSpike)
		}
		if rise := s.riseAt(i, b); rise != nil {
			s.settle(rise, now)
			found = append(found, rise)
			resume := rise.to
			if s.spans(rise, settlingAge) || rise.to == len(s.points) {
				s.shift(rise.from, rise.to, rise.level)
				resume = min(rise.to, rise.from+evidenceRuns)
			}
			i, b = resume-1, nil
		} else if drop := s.changeAt(i, b, -1); drop != nil && drop.to-drop.from >= evidenceRuns/2 && s.spans(drop, settlingAge) {
			// The gain is now expected, so that losing it again is a regression.
			s.shift(drop.from, len(s.points), -drop.level)
			b = nil
		}
	}
	return found
}

// before returns the points that make the baseline of point i.
func (s *series) before(i int) []point {
	from := max(i-baselineRuns, 0)
	for from > 0 && between(s.points[from-1].StartedAt, s.points[i].StartedAt) <= baselineAge {
		from--
	}
	return s.points[from:i]
}

func between(from, to app.Time) time.Duration { return to.UTC().Sub(from.UTC()) }

func (s *series) spans(st *stretch, d time.Duration) bool {
	return between(s.points[st.from].StartedAt, s.points[st.to-1].StartedAt) >= d
}

func (s *series) shift(from, to int, by float64) {
	for i := from; i < to; i++ {
		s.points[i].shift += by
	}
}

// margin is what the mean excess of some runs from point i on must pass.
func (s *series) margin(i int, b *baseline, runs int) float64 {
	byRatio, byChance := math.Log(s.limits.Ratio), s.limits.Deviations*madOfNormal*b.standardError(runs)
	if runs == 1 && i < len(s.points)-1 {
		byRatio, byChance = aloneRatio*byRatio, aloneDeviations*byChance
	}
	return max(byRatio, byChance, math.Log1p(s.limits.MinIncrease/math.Exp(b.expected(&s.points[i]))))
}

// riseAt returns the change or the spike that starts at point i, or nil.
func (s *series) riseAt(i int, b *baseline) *stretch {
	if change := s.changeAt(i, b, 1); change != nil {
		return change
	}
	p := &s.points[i]
	excess, margin := b.excess(p), s.margin(i, b, 1)
	if excess <= margin {
		return nil
	}
	// Only the newest run can be the start of something, and not if the job is given to spikes or was just retried.
	ongoing := i == len(s.points)-1 && !b.spiky && p.Retries == 0
	return &stretch{from: i, to: i + 1, baseline: b, level: excess, margin: margin, expected: map[int]float64{i: b.expected(p)}, ongoing: ongoing}
}

// changeAt returns the stretch of two or more runs that starts at point i, or nil. With a sign of -1 it looks for a drop.
func (s *series) changeAt(i int, b *baseline, sign float64) *stretch {
	raised := max(math.Log(s.limits.Ratio)/2, b.deviation/2)
	least := 2
	if b.spiky {
		least = 3
	}
	var excesses []float64
	st := &stretch{from: i, baseline: b, margin: math.Inf(1)}
	for j := i; j < min(i+evidenceRuns, len(s.points)); j++ {
		excess := sign * b.excess(&s.points[j])
		if excess <= raised {
			break
		}
		excesses = append(excesses, excess)
		if runs := len(excesses); runs >= least && math.IsInf(st.margin, 1) && levelOf(excesses, b) > s.margin(i, b, runs) {
			st.margin = s.margin(i, b, runs)
		}
	}
	if math.IsInf(st.margin, 1) {
		return nil
	}
	st.level = levelOf(excesses, b)
	// A run that is a little slow by chance, just before a large change, is not its start.
	if excesses[0] < min(st.level/2, s.margin(i, b, 1)) {
		return nil
	}
	s.follow(st, sign)
	return st
}

// levelOf is the mean of two or more excesses. The highest is capped near the second highest, so that one
// spike cannot pass for a lasting change.
func levelOf(excesses []float64, b *baseline) float64 {
	sorted := slices.Sorted(slices.Values(excesses))
	top := len(sorted) - 1
	sorted[top] = min(sorted[top], sorted[top-1]+b.deviation)
	var sum float64
	for _, excess := range sorted {
		sum += excess
	}
	return sum / float64(len(sorted))
}

// follow extends a stretch until its runs are more likely back at the baseline than at its level.
func (s *series) follow(st *stretch, sign float64) {
	b := st.baseline
	st.expected = map[int]float64{}
	var odds float64
	for j := st.from; j < len(s.points) && odds < oddsOfEnd; j++ {
		p := &s.points[j]
		excess := sign * b.excess(p)
		// The log-likelihood ratio of two normal distributions, one around 0 and one around the level.
		evidence := (st.level/2 - excess) * st.level / (b.deviation * b.deviation)
		if odds = max(odds+min(evidence, oddsOfOneRun), 0); evidence < 0 || j == st.from {
			st.expected[j] = b.expected(p)
		}
		if odds == 0 || j == st.from {
			st.to, odds = j+1, 0
		}
	}
	if st.ongoing = odds < oddsOfPause; st.ongoing {
		st.to = len(s.points)
	}
}

// settle drops the slow runs of a stretch that came after its change had become the new normal. Such a stretch
// is no longer ongoing, and neither is that of a job which has stopped running.
func (s *series) settle(st *stretch, now app.Time) {
	start := s.points[st.from].StartedAt
	for j := range st.expected {
		if j >= st.to || j-st.from >= acceptedRuns && between(start, s.points[j].StartedAt) > acceptedAge {
			delete(st.expected, j)
		}
	}
	accepted := st.to-st.from > acceptedRuns && between(start, now) > acceptedAge
	newest, previous := s.points[len(s.points)-1], s.points[len(s.points)-2]
	retired := between(newest.EndedAt, now) > acceptedAge+between(previous.StartedAt, newest.StartedAt)
	st.ongoing = st.ongoing && !accepted && !retired
}
