// Package sizing gathers what one run says of the cores, memory and partitions that its job needs.
// It decides nothing: advice rests on several runs.
package sizing

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/holding"
	"github.com/stagescan/stagescan/analyzer/internal/predict"
)

// run is an analysis that is being sized.
type run struct {
	*app.Analysis
	settings conf.Scope
	built    *predict.Model
}

// Of needs an analysis with its platform and findings. spilling and narrow
// are the stages behind the findings on spill and on few tasks, by index.
func Of(analysis *app.Analysis, spilling, narrow []int) app.Sizing {
	a := analysis.App
	r := run{Analysis: analysis, settings: conf.Of(a, nil)}
	s := app.Sizing{Platform: analysis.Platform, Unsized: predict.Unfit(a, analysis.Platform), PeakCores: a.Usage.PeakCores.V}
	worker := predict.Worker(a)
	if worker == nil {
		return s
	}
	r.addSettings(&s, worker)
	r.addMemory(&s, worker)
	if s.Unsized != "" {
		return s
	}
	r.addGaps(&s)
	r.addRetunes(&s, spilling)
	r.addBottleneck(&s, narrow)
	if !s.Strained() {
		r.addCurve(&s)
	}
	if r.built != nil {
		s.ModelMillis = app.Some(r.built.OwnMillis())
	}
	return s
}

// model is built on first use, since many runs allow no change that it could time.
func (r *run) model() *predict.Model {
	if r.built == nil {
		r.built, _ = predict.New(r.App, r.Platform) // Of has checked that the run is fit
	}
	return r.built
}

func (r *run) addSettings(s *app.Sizing, worker *app.Executor) {
	set := &s.Settings
	set.ShufflePartitions, set.SplitBytes = r.settings.Int(conf.ShufflePartitions), r.settings.Bytes(conf.SplitBytes)
	holding.Describe(s, r.App, worker)
	differs := func(e app.Executor) bool { return e.Cores.Valid && e.Cores != worker.Cores }
	if !slices.ContainsFunc(r.App.Executors, differs) {
		set.CoreStep = worker.Cores.V
	}
	s.Keys = r.settings.Keys(r.Platform)
	s.OverheadIsSet = s.Keys.Overhead != "" && r.settings.Logged(s.Keys.Overhead) != ""
	switch s.Keys.Cores {
	case conf.Master:
		if _, failures, found := strings.Cut(r.settings.Logged(conf.Master), ","); found {
			s.LocalMaxFailures, _ = strconv.ParseInt(strings.Trim(failures, " ]"), 10, 32) // Spark would not have started with another
		}
		set.CoreStep, set.MaxCores = max(worker.Cores.V/max(worker.Slots.V, 1), 1), worker.Cores.V
	case conf.CoresMax:
		set.MaxCores = r.settings.Int(conf.CoresMax)
	case conf.Instances:
		set.MaxCores = r.settings.Int(conf.Instances) * set.CoreStep
	case conf.MaxExecutors:
		set.MaxCores = r.settings.Int(conf.MaxExecutors) * set.CoreStep
		set.MinExecutors, set.InitialExecutors = r.settings.Int(conf.MinExecutors), r.settings.Int(conf.InitialExecutors)
		set.Instances = r.settings.Int(conf.Instances)
	}
}

// reservedMiB is the heap that Spark's UnifiedMemoryManager keeps out of its pool.
const reservedMiB = 300

func (r *run) addMemory(s *app.Sizing, worker *app.Executor) {
	a := r.App
	metrics := a.Totals().Usage.Metrics
	s.SpilledBytes, s.GCFraction = cmp.Or(metrics.DiskSpilledBytes, metrics.MemorySpilledBytes), metrics.GCFraction()
	s.Caches = a.Caches()
	for i := range a.Failures {
		s.RanOut = cmp.Or(s.RanOut, a.Failures[i].RanOutOf())
	}
	for i := range a.Executors {
		if e := &a.Executors[i]; e.Tasks > 0 && e.PeakHeapBytes.Valid {
			s.PeakHeapMiB, s.HeapSamples = app.Some(max(s.PeakHeapMiB.V, (e.PeakHeapBytes.V+1<<20-1)>>20)), s.HeapSamples+e.MemorySamples
		}
	}
	if fraction := r.settings.Fraction(conf.MemoryFraction); fraction > 0 {
		s.ExecutionHeapMiB = reservedMiB + int64(float64(metrics.PeakExecutionMemoryBytes.V>>20*worker.Slots.V)/fraction)
	}
}

// addCurve predicts whole executors, in steps of an eighth of the peak.
func (r *run) addCurve(s *app.Sizing) {
	step := s.Settings.CoreStep
	if step == 0 {
		return
	}
	peak, last := s.PeakCores/step, int64(0)
	for eighths := int64(4); eighths < 8; eighths++ {
		if n := (peak*eighths + 7) / 8; n != last && n < peak {
			s.Curve, last = append(s.Curve, r.model().Predict(n*step, nil)), n
		}
	}
}

func (r *run) addGaps(s *app.Sizing) {
	a := r.App
	if r.Platform.Mode == app.ModeInteractive {
		for _, gap := range a.Usage.Gaps {
			s.PausedMillis += gap.Millis().V
		}
	}
	// An executor with shuffle files or cached data may stay whatever the minimum.
	keptForFiles := a.Usage.Metrics.ShuffleWriteBytes > 0 && !r.settings.On(conf.ShuffleService)
	if s.Settings.MinExecutors == 0 || keptForFiles || s.Caches {
		return
	}
	// The log has no requests for executors, so the wait for the first stands for the wait for any.
	wait := app.Span{Start: a.Lifetime().Start, End: predict.Worker(a).AddedAt}.Millis().V
	for _, gap := range a.Usage.Gaps {
		if beyond := gap.Millis().V - r.settings.Timeout(conf.IdleTimeout).Milliseconds(); beyond > 0 {
			s.FloorMillis += beyond
			if gap.NextJobID.Valid {
				s.RestartMillis += wait
			}
		}
	}
}
