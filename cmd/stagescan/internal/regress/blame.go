package regress

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	// minBlame is the least share of an increase for which a stage or phase is named.
	minBlame = 0.1
	// mostStages is the most that are named.
	mostStages = 5
)

// StageChange is a stage that explains part of a regression. Its times are
// elapsed for a regression in wall time, and task time for one in core time.
type StageChange struct {
	Key string `json:"stage_key"`
	// ID is the stage's id in the slow run: the longest, if several share the key.
	ID          int    `json:"stage_id"`
	Name        string `json:"name"`
	Label       string `json:"label"`
	Description string `json:"description"`
	Phase       string `json:"phase,omitempty"`
	HudiPhase   string `json:"hudi_phase,omitempty"`
	// New is set if most earlier runs had no such stage. Its baseline is then its
	// part of the stages that the same query no longer has.
	New bool `json:"new"`
	Change
}

// PhaseChange is a phase of writes that explains part of a regression.
type PhaseChange struct {
	Phase     string `json:"phase"`
	HudiPhase string `json:"hudi_phase,omitempty"`
	Change
}

// Change is a time against its baseline.
type Change struct {
	Millis         int64 `json:"value_ms"`
	BaselineMillis int64 `json:"baseline_ms"`
	// Share is its part of the increase of all stages and the driver.
	Share float64 `json:"share"`
}

func (c Change) increase() int64 { return c.Millis - c.BaselineMillis }

// comparison sets a slow sample against its references.
type comparison struct {
	*Sample
	increase int64       // of the metric that explains it
	stages   []stagePair // the largest increase first
	blamed   []stagePair // the first few of them
	driver   Change
}

// stagePair is a stage of the slow sample with the same stage in the references that have it.
type stagePair struct {
	now     *StageWork
	earlier []*StageWork
	isNew   bool
	Change
}

func (p *stagePair) usual(value func(*StageWork) int64) int64 { return medianOf(p.earlier, value) }

func compare(s *Sample, increase int64) *comparison {
	c := &comparison{Sample: s, increase: increase}
	for key, stage := range s.Work.Stages {
		p := stagePair{now: stage}
		for _, ref := range s.References {
			if earlier := ref.Work.Stages[key]; earlier != nil {
				p.earlier = append(p.earlier, earlier)
			}
		}
		p.isNew = 2*len(p.earlier) < len(s.References)
		p.Millis = c.stageTime(stage)
		if !p.isNew {
			p.BaselineMillis = p.usual(c.stageTime)
		}
		c.stages = append(c.stages, p)
	}
	c.creditReplacedStages()
	slices.SortFunc(c.stages, func(x, y stagePair) int {
		return cmp.Or(cmp.Compare(y.increase(), x.increase()), strings.Compare(x.now.Longest.Key, y.now.Longest.Key))
	})

	if s.Metric() == Wall && s.DriverMillis.Valid {
		c.driver = Change{Millis: s.DriverMillis.V, BaselineMillis: medianOf(s.References, func(r *Sample) int64 { return r.DriverMillis.V })}
	}
	// Stages overlap, so together they may have grown by more than the run did.
	grown := max(c.driver.increase(), 0)
	for _, p := range c.stages {
		grown += max(p.increase(), 0)
	}
	whole := float64(max(grown, increase, 1))
	c.driver.Share = float64(c.driver.increase()) / whole
	for i := range c.stages {
		p := &c.stages[i]
		p.Share = float64(p.increase()) / whole
		// Where many stages grew a little each, the largest still says where to look.
		isLargest := i == 0 && p.Share > max(c.driver.Share, 0)
		if isLargest || (p.Share >= minBlame && i < mostStages) {
			c.blamed = c.stages[:i+1]
		}
	}
	return c
}

func (c *comparison) stageTime(s *StageWork) int64 {
	if c.Metric() == Wall {
		return s.ElapsedMillis
	}
	return s.TaskMillis
}

// creditReplacedStages gives new stages the time of those that they replaced,
// so that a new plan is blamed only for what it added.
func (c *comparison) creditReplacedStages() {
	queryOf := func(w *Work, s *StageWork) string {
		key := w.Queries[s.Longest.QueryID.V].Key
		_, stillRuns := c.Work.QueryIDs[key]
		_, ranBefore := c.References[0].Work.QueryIDs[key]
		if !s.Longest.QueryID.Valid || !stillRuns || !ranBefore {
			return "" // one pool for RDD stages and rewritten queries
		}
		return key
	}
	gone, added := map[string]int64{}, map[string]int64{}
	for _, ref := range c.References {
		for key, stage := range ref.Work.Stages {
			if c.Work.Stages[key] == nil {
				gone[queryOf(ref.Work, stage)] += c.stageTime(stage) / int64(len(c.References))
			}
		}
	}
	for _, p := range c.stages {
		if p.isNew {
			added[queryOf(c.Work, p.now)] += p.Millis
		}
	}
	for i := range c.stages {
		if p := &c.stages[i]; p.isNew {
			query := queryOf(c.Work, p.now)
			p.BaselineMillis = Round(float64(gone[query]) * app.Ratio(p.Millis, added[query]).V)
		}
	}
}

func (c *comparison) stageChanges() []StageChange {
	changes := make([]StageChange, len(c.blamed))
	for i, p := range c.blamed {
		a := &p.now.Longest
		changes[i] = StageChange{a.Key, a.ID, a.Name, a.Label, a.Description, a.Phase, a.HudiPhase, p.isNew, p.Change}
	}
	return changes
}

func (c *comparison) phaseChanges() []PhaseChange {
	phases := map[string]PhaseChange{}
	for _, p := range c.stages {
		if name := p.now.Longest.Phase; name != "" {
			phase := phases[name]
			phases[name] = PhaseChange{name, cmp.Or(phase.HudiPhase, p.now.Longest.HudiPhase), Change{phase.Millis + p.Millis, phase.BaselineMillis + p.BaselineMillis, phase.Share + p.Share}}
		}
	}
	changes := slices.AppendSeq([]PhaseChange{}, maps.Values(phases))
	slices.SortFunc(changes, func(x, y PhaseChange) int {
		return cmp.Or(cmp.Compare(y.increase(), x.increase()), strings.Compare(x.Phase, y.Phase))
	})
	return slices.DeleteFunc(changes, func(p PhaseChange) bool { return p.Share < minBlame })
}
