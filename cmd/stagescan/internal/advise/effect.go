package advise

import (
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

// predict returns how a run would have gone with other settings. That is unknown if the run's sizing does not
// cover them, or if they add memory. A smaller heap is taken to be large enough, and to change no time.
func predict(r *Run, to app.Settings) (_ app.Prediction, known bool) {
	from := r.Settings
	p := app.Prediction{Cores: r.PeakCores, DurationMillis: r.DurationMillis, CoreMillis: r.CoreMillis}
	if to.HeapMiB > from.HeapMiB || to.OverheadMiB > from.OverheadMiB {
		return p, false
	}
	switch {
	case to.MaxCores != from.MaxCores:
		if p, known = onCurve(r, to.MaxCores); !known {
			return p, false
		}
	case to.MinExecutors < from.MinExecutors:
		p.DurationMillis += r.RestartMillis
		p.CoreMillis += (r.RestartMillis*to.MinExecutors - r.FloorMillis*(from.MinExecutors-to.MinExecutors)) * from.CoreStep
	}
	for _, retuned := range []struct {
		from, to int64
		better   app.Retune
	}{{from.ShufflePartitions, to.ShufflePartitions, r.Partitions}, {from.SplitBytes, to.SplitBytes, r.Split}} {
		if retuned.to == retuned.from {
			continue
		}
		if retuned.to != retuned.better.Value || !retuned.better.DurationMillis.Valid || p.Cores != r.PeakCores {
			return p, false
		}
		// The two settings divide different stages, so their gains add up.
		p = onSameCores(r, p.DurationMillis-(r.DurationMillis-retuned.better.DurationMillis.V))
	}
	return p, true
}

// onSameCores is a run that keeps its cores and takes another time.
func onSameCores(r *Run, durationMillis int64) app.Prediction {
	meanCores := float64(r.CoreMillis) / float64(r.DurationMillis)
	if !r.Dynamic {
		meanCores = float64(r.PeakCores)
	}
	saved := int64(meanCores * float64(r.DurationMillis-durationMillis))
	return app.Prediction{Cores: r.PeakCores, DurationMillis: durationMillis, CoreMillis: max(r.CoreMillis-saved, min(r.BusyCoreMillis, r.CoreMillis))}
}

// onCurve reads a run's curve at a bound on its cores. Between two points it takes a straight line.
func onCurve(r *Run, cores int64) (_ app.Prediction, known bool) {
	above := app.Prediction{Cores: r.PeakCores, DurationMillis: r.DurationMillis, CoreMillis: r.CoreMillis}
	if cores >= r.PeakCores {
		// A bound that the run never reached changes nothing, but more cores than it asked for would.
		return above, r.Dynamic || cores <= max(r.Settings.MaxCores, r.PeakCores)
	}
	for i := len(r.Curve) - 1; i >= 0; i-- {
		below := r.Curve[i]
		if below.Cores <= cores {
			between := func(low, high int64) int64 { return low + (high-low)*(cores-below.Cores)/(above.Cores-below.Cores) }
			return app.Prediction{Cores: cores, DurationMillis: between(below.DurationMillis, above.DurationMillis), CoreMillis: between(below.CoreMillis, above.CoreMillis)}, true
		}
		above = below
	}
	return above, false
}

func effectOf(r *Run, to app.Settings, opts Options) app.Opt[Effect] {
	predicted, known := predict(r, to)
	if !known {
		return app.Opt[Effect]{}
	}
	return app.Some(priced(r, predicted, to, opts))
}

// priced says what a predicted run saves against the real one, its driver included.
func priced(r *Run, predicted app.Prediction, to app.Settings, opts Options) Effect {
	e := Effect{DurationMillis: predicted.DurationMillis, SavedCoreMillis: r.CoreMillis - predicted.CoreMillis}
	savedMillis := r.DurationMillis - predicted.DurationMillis
	if r.ContainerMiB > 0 && r.Settings.CoreStep > 0 {
		container := r.ContainerMiB + to.HeapMiB - r.Settings.HeapMiB + to.OverheadMiB - r.Settings.OverheadMiB
		executorMillis := func(coreMillis, durationMillis int64) float64 {
			if r.Manager == app.ManagerLocal { // one process, whatever its cores
				return float64(durationMillis)
			}
			return float64(coreMillis) / float64(r.Settings.CoreStep)
		}
		saved := float64(r.ContainerMiB)*executorMillis(r.CoreMillis, r.DurationMillis) -
			float64(container)*executorMillis(predicted.CoreMillis, predicted.DurationMillis) + float64(r.DriverMiB*savedMillis)
		e.SavedMemoryGiBHours = app.Some(saved / 1024 / hourMillis)
	}
	if opts.CoreHour > 0 || opts.MemoryGiBHour > 0 {
		coreHours := float64(e.SavedCoreMillis+r.DriverCores*savedMillis) / hourMillis
		e.SavedCost = app.Some(opts.CoreHour*coreHours + opts.MemoryGiBHour*e.SavedMemoryGiBHours.V)
	}
	return e
}

const hourMillis = float64(time.Hour / time.Millisecond)
