package advise

import (
	"fmt"
	"math"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

const (
	// minSaving is the share of core time that makes a change worth its risk.
	minSaving = 0.05
	// maxModelError is by what share the model may miss a real run and still be believed of others.
	maxModelError = 0.15
)

// Fits reports whether the model's time for a run is near enough to the real one.
func Fits(modelMillis, actualMillis int64) bool {
	return math.Abs(app.Ratio(modelMillis, actualMillis).V-1) <= maxModelError
}

// misfit says why the run's predictions are not to be trusted, if they are not.
func (r *Run) misfit() string {
	if !r.ModelMillis.Valid || Fits(r.ModelMillis.V, r.DurationMillis) {
		return ""
	}
	return fmt.Sprintf("The model gives %s for %s, which took %s, so its predictions are not to be trusted.",
		humanize.Millis(r.ModelMillis.V), r.name(), humanize.Millis(r.DurationMillis))
}

// shrinkCores takes the step that saves most, of those that keep every larger run within the bound.
func (p *plan) shrinkCores() {
	if p.settled(Cores) {
		return
	}
	base := p.base
	for i := range p.larger {
		if reason := p.larger[i].misfit(); reason != "" {
			p.keep(Cores, reason)
			return
		}
	}
	best, leastCoreMillis := base.Settings, int64(float64(base.CoreMillis)*(1-minSaving))
	candidates := p.smallerClusters()
	for _, candidate := range candidates {
		tooSlow := slices.ContainsFunc(p.larger, func(r Run) bool { return !p.withinBound(&r, candidate) })
		if predicted, _ := predict(base, candidate); !tooSlow && predicted.CoreMillis < leastCoreMillis {
			best, leastCoreMillis = candidate, predicted.CoreMillis
		}
	}
	predicted, _ := predict(base, best)
	switch {
	case base.UnblockedMillis.Valid && best != base.Settings:
		p.keep(Cores, fmt.Sprintf("Its cores are idle because of a stage with too few tasks, so fix that first. If it must stay, %s would take %s.",
			humanize.Plural(predicted.Cores, "core"), humanize.Millis(predicted.DurationMillis)))
	case base.Settings.CoreStep == 0:
		p.keep(Cores, "Its executors differ in size.")
	case len(candidates) == 0:
		p.keep(Cores, "It has only one executor.")
	case best == base.Settings:
		p.keep(Cores, fmt.Sprintf("No smaller cluster saves %s of the core time within a slowdown of %s.", humanize.Percent(minSaving), humanize.Percent(p.opts.MaxSlowdown)))
	default:
		p.to.MaxCores, p.to.MinExecutors, p.to.InitialExecutors, p.to.Instances = best.MaxCores, best.MinExecutors, best.InitialExecutors, best.Instances
		p.evidence[Cores] = p.coresEvidence(predicted)
	}
}

// smallerClusters lists the steps that could be taken. None goes below half of what any run with the present settings held.
func (p *plan) smallerClusters() (steps []app.Settings) {
	now := p.base.Settings
	var peak int64
	for i := range p.present {
		peak = max(peak, p.present[i].PeakCores)
	}
	for _, point := range p.base.Curve {
		if 2*point.Cores < peak {
			continue
		}
		// Spark refuses to start with more executors than its maximum.
		step, executors := now, point.Cores/now.CoreStep
		step.MaxCores, step.MinExecutors = point.Cores, min(now.MinExecutors, executors)
		step.InitialExecutors, step.Instances = min(now.InitialExecutors, executors), min(now.Instances, executors)
		steps = append(steps, step)
	}
	if p.base.FloorMillis > 0 {
		step := now
		step.MinExecutors /= 2
		steps = append(steps, step)
	}
	return steps
}

// withinBound reports whether other settings would slow a run by no more than is allowed. The bound is a share
// of the time that the run worked, so that a notebook's pauses do not hide slower queries.
func (p *plan) withinBound(r *Run, to app.Settings) bool {
	predicted, known := predict(r, to)
	return known && float64(predicted.DurationMillis-r.DurationMillis) <= p.opts.MaxSlowdown*float64(r.DurationMillis-r.PausedMillis)
}

func (p *plan) coresEvidence(predicted app.Prediction) string {
	base := p.base
	if p.to.MaxCores == base.Settings.MaxCores {
		return fmt.Sprintf("The minimum kept %s for %s in which no job ran.", humanize.Plural(base.Settings.MinExecutors, "idle executor"), humanize.Millis(base.FloorMillis))
	}
	text := fmt.Sprintf("Tasks used %s of the core time. On %s instead of %s the run would take %s instead of %s. Nothing spilled or was cached.",
		humanize.Percent(app.Ratio(base.BusyCoreMillis, base.CoreMillis).V), humanize.Plural(predicted.Cores, "core"), humanize.Count(base.PeakCores),
		humanize.Millis(predicted.DurationMillis), humanize.Millis(base.DurationMillis))
	if len(base.Curve) > 0 && predicted.Cores == base.Curve[0].Cores {
		text += " No step goes below half; ask again after the next run."
	}
	return text
}
