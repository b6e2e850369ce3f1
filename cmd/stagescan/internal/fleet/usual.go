package fleet

import (
	"cmp"
	"slices"
)

// usualRuns is how many normal runs stand for a job.
const usualRuns = 9

// UsualRuns returns the keys of the runs that one in the window is best compared with, the most
// typical first. For a slow run they are those that its regression is explained against. For another
// they are the nearest normal runs with the same arguments: earlier ones, if there are any.
func (r *Report) UsualRuns(appKey string) (keys []string) {
	for i := range r.Regressions {
		regression := &r.Regressions[i]
		if slices.ContainsFunc(regression.Runs, func(run SlowRun) bool { return run.AppKey == appKey && run.IsWhole() }) {
			for _, normal := range regression.BaselineRuns {
				keys = append(keys, normal.AppKey)
			}
			return keys
		}
	}
	for i := range r.Jobs {
		runs := r.Jobs[i].Runs
		if at := slices.IndexFunc(runs, func(run *Run) bool { return run.Key == appKey }); at >= 0 {
			for _, run := range mostTypicalFirst(normalRunsNear(runs, at, r.SlowRuns())) {
				keys = append(keys, run.Key)
			}
		}
	}
	return keys
}

// SlowRuns returns the keys of the runs that were slow as a whole, and not only in some commits.
func (r *Report) SlowRuns() map[string]bool {
	slow := map[string]bool{}
	for i := range r.Regressions {
		for _, run := range r.Regressions[i].Runs {
			slow[run.AppKey] = slow[run.AppKey] || run.IsWhole()
		}
	}
	return slow
}

func normalRunsNear(runs []*Run, at int, slow map[string]bool) []*Run {
	normal := func(runs []*Run, like *Run) []*Run {
		return slices.DeleteFunc(slices.Clone(runs), func(run *Run) bool {
			return slow[run.Key] || !run.comparable() || !run.WallMillis.Valid || run.series != like.series
		})
	}
	if earlier := normal(runs[:at], runs[at]); len(earlier) > 0 {
		return earlier[max(len(earlier)-usualRuns, 0):]
	}
	later := normal(runs[at+1:], runs[at])
	return later[:min(len(later), usualRuns)]
}

// mostTypicalFirst sorts runs by how far their wall time is from the median.
func mostTypicalFirst(runs []*Run) []*Run {
	if len(runs) == 0 {
		return nil
	}
	slices.SortStableFunc(runs, func(a, b *Run) int { return cmp.Compare(a.WallMillis.V, b.WallMillis.V) })
	median := runs[len(runs)/2].WallMillis.V
	distance := func(run *Run) int64 { return max(run.WallMillis.V-median, median-run.WallMillis.V) }
	slices.SortStableFunc(runs, func(a, b *Run) int { return cmp.Compare(distance(a), distance(b)) })
	return runs
}

// ForgetRuns empties the Runs of each job, which take most of a large report's memory.
func (r *Report) ForgetRuns() {
	for i := range r.Jobs {
		r.Jobs[i].Runs = nil
	}
}
