// Package findings looks for what is worth fixing in one application.
//
// Each check reports hits to a [checker], which folds the hits of one kind and
// subject into one finding and keeps it only if together they are material.
// catalog.go holds what is the same for every finding of a kind.
package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/internal/humanize"
)

// Result is what the checks found.
type Result struct {
	Findings []app.Finding // in order of recoverable core time
	Withheld []app.Withheld
	// RecoverableCoreMillis is their sum, with overlaps counted once. It is unknown if none has an estimate.
	RecoverableCoreMillis app.Opt[int64]
	// The stages behind the findings on spill and on few tasks, as indexes into Application.Stages.
	Spilling, Narrow []int
	// Streams are judged here, as their verdicts go by the same thresholds.
	Streams []app.StreamHealth
}

// Find checks an analysis whose Hudi attribution, identity and platform are done.
func Find(analysis *app.Analysis, t Thresholds, disabled []app.FindingKind) Result {
	c := &checker{
		Analysis: analysis, t: t, disabled: disabled, settings: conf.Of(analysis.App, analysis.Hudi),
		tallies: map[subject]*tally{}, cores: coreClock{app: analysis.App},
	}
	c.checkStages()
	c.checkPlans()
	c.checkWrites()
	c.checkPlanning()
	c.checkRepeats()
	c.checkCores() // after the checks that may explain idle cores
	c.checkExecutors()
	c.checkHosts()
	c.checkHudiTables()
	health := c.checkStreams()
	slices.SortFunc(c.withheld, func(a, b app.Withheld) int { return cmp.Compare(a.Kind, b.Kind) })
	r := Result{Findings: c.material(), Withheld: c.withheld, Spilling: c.stagesOf(&spill), Narrow: c.stagesOf(&fewTasks), Streams: health}
	if slices.ContainsFunc(r.Findings, func(f app.Finding) bool { return f.RecoverableCoreMillis.Valid }) {
		r.RecoverableCoreMillis = app.Some(c.once(func(*kind) bool { return true }))
	}
	return r
}

type checker struct {
	*app.Analysis
	t         Thresholds
	disabled  []app.FindingKind
	settings  conf.Scope
	cores     coreClock
	byHost    map[string]app.Standing
	plannings plannings
	tallies   map[subject]*tally
	order     []*tally
	withheld  []app.Withheld
}

type subject struct {
	kind *kind
	name string // a stage key, a table or a stream's run; empty for the whole application
}

// tally is a finding in the making.
type tally struct {
	app.Finding
	kind   *kind
	shares []stageShare
	worst  int64 // core time of the hit that the finding describes
	// urgent marks a finding that is material by a measure other than core time.
	urgent bool
}

// hit records that a check fired and what a fix would recover. If this is the
// subject's worst hit so far, it returns the tally for the caller to describe;
// otherwise nil, which spares a stream's many small hits their formatting.
func (c *checker) hit(k *kind, name string, coreMillis int64) *tally {
	coreMillis = max(coreMillis, 0)
	t := c.tallies[subject{k, name}]
	if t == nil {
		t = &tally{Finding: app.Finding{Kind: k.name, Title: k.title, Assumption: k.assumption}, kind: k, worst: -1}
		t.advise(c.settings)
		c.tallies[subject{k, name}] = t
		c.order = append(c.order, t)
	}
	t.Occurrences++
	t.RecoverableCoreMillis = app.Some(t.RecoverableCoreMillis.V + coreMillis)
	if coreMillis <= t.worst {
		return nil
	}
	t.worst = coreMillis
	return t
}

// stageHit is a hit on the stage with index i, which is folded with those that share its key.
func (c *checker) stageHit(k *kind, i int, coreMillis int64) *tally {
	return c.stageHitOn(k, c.Identity.Stages[i].Key, i, coreMillis)
}

func (c *checker) stageHitOn(k *kind, name string, i int, coreMillis int64) *tally {
	key := c.Identity.Stages[i].Key
	t := c.hit(k, name, coreMillis)
	all := c.tallies[subject{k, name}]
	all.shares = append(all.shares, stageShare{i, max(coreMillis, 0)})
	if t != nil {
		s, h := &c.App.Stages[i], c.hudiStage(i)
		t.StageID, t.StageAttempt, t.StageKey, t.QueryID = app.Some(s.ID), app.Some(s.Attempt), key, s.QueryID
		t.Table, t.Phase, t.Format = h.Table, h.Phase, ""
		if lake := c.Lakehouse.Stage(i); h.Phase != "" {
			t.Table, t.Format = c.Hudi.TableOf(i), app.FormatHudi
		} else if lake.Phase != app.PhaseUnknown {
			t.Table, t.Phase, t.Format = lake.Table.String(), lake.Phase, lake.Table.Format
		}
	}
	return t
}

// hudiStage returns the zero value for a stage that is not Hudi's.
func (c *checker) hudiStage(i int) *app.HudiStage {
	if c.Hudi == nil || c.Hudi.Stages[i].Phase == app.PhaseUnknown {
		return &notHudi
	}
	return &c.Hudi.Stages[i]
}

var notHudi app.HudiStage

func (c *checker) withhold(reason string, kinds ...*kind) {
	for _, k := range kinds {
		said := slices.ContainsFunc(c.withheld, func(w app.Withheld) bool { return w.Kind == k.name })
		if !said && !slices.Contains(c.disabled, k.name) {
			c.withheld = append(c.withheld, app.Withheld{Kind: k.name, Reason: reason})
		}
	}
}

// held is the application's core time, or what its tasks used where that is unknown.
func (c *checker) held() int64 {
	return max(c.App.Usage.AllocatedCoreMillis.V, c.App.Usage.BusyCoreMillis)
}

func (c *checker) isMaterial(t *tally) bool {
	large := t.RecoverableCoreMillis.V >= max(millis(c.t.MinCoreSeconds), scale(c.held(), c.t.MinCoreShare))
	return (large || t.urgent) && !slices.Contains(c.disabled, t.Kind)
}

func (c *checker) material() []app.Finding {
	var found []app.Finding
	for _, t := range c.order {
		if c.isMaterial(t) {
			if t.StageID.Valid && t.Occurrences > 1 && !t.kind.namesStages {
				t.Evidence += fmt.Sprintf(" It is the worst of %s that do the same work.", humanize.Plural(t.Occurrences, "stage"))
			}
			if strings.HasPrefix(string(t.Kind), "hudi_") {
				t.Format = app.FormatHudi
			}
			found = append(found, t.Finding)
		}
	}
	slices.SortStableFunc(found, func(a, b app.Finding) int {
		return cmp.Compare(b.RecoverableCoreMillis.V, a.RecoverableCoreMillis.V)
	})
	return found
}

// taskCores is how many cores one task holds.
func (c *checker) taskCores() float64 {
	return cmp.Or(app.Ratio(c.App.Usage.BusyCoreMillis, c.App.Usage.Metrics.TaskTimeMillis).V, 1)
}

// coreMillis converts task time to core time.
func (c *checker) coreMillis(taskMillis int64) int64 { return scale(taskMillis, c.taskCores()) }

// exceeds reports whether part is more than limit times whole.
func exceeds(part, whole int64, limit float64) bool {
	return whole > 0 && float64(part) > limit*float64(whole)
}

func share(part, whole int64) string { return humanize.Percent(app.Ratio(part, whole).V) }

func scale(n int64, factor float64) int64 { return int64(min(float64(n)*factor, 1<<62)) }

func millis(seconds float64) int64 { return scale(1000, seconds) }

func mebibytes(n float64) int64 { return scale(1<<20, n) }
