package advise

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Brief is as much of a run as tells whether advice needs it.
type Brief struct {
	StartedAt      app.Time
	BusyCoreMillis int64
	PeakHeapMiB    int64
	// Settings is any number that is equal for equal settings.
	Settings int
	// Strained is set if it spilled, cached or ran out of memory.
	Strained bool
}

// Choose returns the indexes of the runs that advice needs, in order. They are few however
// often a job runs: the newest, the largest, and those around each of the last changes of settings.
func Choose(runs []Brief) []int {
	const newest, largest, aroundChange = recentRuns, 5, 5
	var chosen []int
	take := func(from, to int) {
		for i := max(from, 0); i < min(to, len(runs)); i++ {
			chosen = append(chosen, i)
		}
	}
	take(len(runs)-newest, len(runs))
	for i, changes := len(runs)-1, 0; i > 0 && changes < mostTrials; i-- {
		if runs[i].Settings != runs[i-1].Settings {
			take(i-aroundChange, i+aroundChange)
			changes++
		}
	}
	var recent []int // the newest first
	for i, from := len(runs)-1, recentFrom(len(runs), func(i int) app.Time { return runs[i].StartedAt }); i >= from; i-- {
		recent = append(recent, i)
	}
	strained := slices.DeleteFunc(slices.Clone(recent), func(i int) bool { return !runs[i].Strained })
	chosen = append(chosen, strained[:min(len(strained), largest)]...)
	for _, size := range []func(*Brief) int64{func(r *Brief) int64 { return r.BusyCoreMillis }, func(r *Brief) int64 { return r.PeakHeapMiB }} {
		slices.SortStableFunc(recent, func(a, b int) int { return cmp.Compare(size(&runs[b]), size(&runs[a])) })
		chosen = append(chosen, recent[:min(len(recent), largest)]...)
	}
	slices.Sort(chosen)
	return slices.Compact(chosen)
}
