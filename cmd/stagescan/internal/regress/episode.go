package regress

import (
	"math"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Episode is the samples of a history that were slow for one cause. Its explanation is of the first.
type Episode struct {
	Slow []*Sample
	// Ongoing is set if the newest sample is still slow.
	Ongoing bool
	// ExtraCoreMillis is what one such sample costs beyond the usual. It may be negative.
	ExtraCoreMillis app.Opt[int64]

	// Cause is that of the first piece of Evidence, or CauseUnknown.
	Cause    Cause
	Evidence []Evidence
	Stages   []StageChange
	Phases   []PhaseChange

	lastIndex int // of its last slow sample, in its history
}

// Episodes groups the slow samples by cause. One without a cause that
// closely follows another slow one is taken to continue it.
func (h History) Episodes() []Episode {
	const closely = 3 // samples

	var found []Episode
	var current int // the episode of the last slow sample
	for i, s := range h {
		if !s.Slow() {
			continue
		}
		e := explain(s)
		if continues := len(found) > 0 && e.Cause == CauseUnknown && i-found[current].lastIndex <= closely; !continues {
			current = slices.IndexFunc(found, e.sameCause)
		}
		if current < 0 {
			current, found = len(found), append(found, e)
		}
		found[current].Slow = append(found[current].Slow, s)
		found[current].lastIndex = i
	}

	for i := range found {
		if newest := h[len(h)-1]; newest.Slow() {
			found[i].Ongoing = i == current
		} else {
			found[i].Ongoing = found[i].lastsThrough(h[found[i].lastIndex+1:])
		}
	}
	return found
}

// lastsThrough reports whether the samples after the episode's last slow one
// stayed high. A lasting change becomes the baseline in time, so they are compared
// with the one before it. A job that had recovered when it turned slow again is high for another reason.
func (e *Episode) lastsThrough(later History) bool {
	first := e.Slow[0]
	m := first.Metric()
	o := first.Outliers[m]
	high := min(math.Sqrt(o.Baseline*float64(first.Values[m])), o.Limit)
	for i, s := range later {
		if telling := i == len(later)-1 || later[i+1].Slow(); telling && float64(s.Values[m]) <= high {
			return false
		}
	}
	return true
}

// sameCause tells one changed setting or version from another.
func (e *Episode) sameCause(other Episode) bool {
	if e.Cause != other.Cause {
		return false
	}
	switch evidence := e.Evidence; e.Cause {
	case CauseSetting:
		return slices.Equal(evidence[0].(ChangedSettings), other.Evidence[0].(ChangedSettings))
	case CauseSparkVersion:
		return evidence[0] == other.Evidence[0]
	}
	return true
}

func explain(s *Sample) Episode {
	e := Episode{Cause: CauseUnknown}
	if o := s.Outliers[Core]; o != nil {
		e.ExtraCoreMillis = app.Some(s.Values[Core] - Round(o.Baseline))
	} else if usual := s.References.Known(Core); s.Values[Core] > 0 && len(usual) > 0 {
		e.ExtraCoreMillis = app.Some(s.Values[Core] - Round(Median(usual.values(Core))))
	}

	m := s.Metric()
	c := compare(s, s.Values[m]-Round(s.Outliers[m].Baseline))
	e.Stages, e.Phases, e.Evidence = c.stageChanges(), c.phaseChanges(), c.evidence()
	if len(e.Evidence) > 0 {
		e.Cause = e.Evidence[0].Cause()
	}
	return e
}
