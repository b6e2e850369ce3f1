// Package gluten estimates how much of an application Apache Gluten could run natively.
//
// Each query's last plan becomes a graph in which reused subtrees appear once.
// A rule set then judges the graph's operators and weighs the verdicts by one
// of two methods. The codegen-time method (reference*.go) repeats Gluten's
// Qualification Tool. The task-time method (tasktime.go, judge*.go) gives each
// stage's time to the worst verdict among the operators that ran in it.
//
// Nothing here recurses, and the work is linear in the plan's text.
package gluten

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// QualifyAfter judges an application, taking gain as the fraction of supported time to be saved.
// If a is a segment, earlier is the result on those before it, and the verdict covers them all. Otherwise it is nil.
func (r *Rules) QualifyAfter(earlier *app.Gluten, a *app.Application, gain float64) *app.Gluten {
	result := &app.Gluten{Rules: r.name, GlutenVersion: r.glutenVersion, Method: r.method, AssumedGain: gain}
	if r.method == app.GlutenByCodegenTime {
		r.weighByCodegenTime(a, result)
	} else {
		r.weighByTaskTime(a, result)
	}
	if earlier != nil {
		addEarlier(result, earlier)
	}

	result.Verdict = r.verdict(result)
	if result.Verdict != app.GlutenAlreadyNative && result.Verdict != app.GlutenNoTasks {
		result.AssumedSavingMillis = app.Some(int64(float64(result.Supported.Millis) * gain))
	}
	if cutShort := a.Reading.Partial() || a.Reading.Compacted || !a.Completed; cutShort && !a.Segment.IsSealed() {
		result.Caveats = append(result.Caveats, "The log may hold only part of the run.")
	}
	slices.Sort(result.Caveats)
	result.Caveats = slices.Compact(result.Caveats)
	slices.SortFunc(result.Blockers, func(a, b app.GlutenBlocker) int {
		return cmp.Or(
			cmp.Compare(b.UnlockedMillis.V, a.UnlockedMillis.V),
			cmp.Compare(b.BlockedMillis, a.BlockedMillis),
			cmp.Compare(b.Count, a.Count),
			cmp.Compare(a.Name, b.Name))
	})
	return result
}

// addEarlier adds the times and the blockers of earlier segments to a result.
func addEarlier(g, earlier *app.Gluten) {
	g.TaskTimeMillis += earlier.TaskTimeMillis
	g.NativeEngine, g.Caveats = cmp.Or(earlier.NativeEngine, g.NativeEngine), append(g.Caveats, earlier.Caveats...)
	for part, before := range map[*app.GlutenPart]app.GlutenPart{
		&g.Supported: earlier.Supported, &g.Unsupported: earlier.Unsupported, &g.Unsure: earlier.Unsure, &g.Native: earlier.Native, &g.RDD: earlier.RDD,
	} {
		if part.Millis += before.Millis; part.Share.Valid || before.Share.Valid {
			part.Share = app.Ratio(part.Millis, g.TaskTimeMillis)
		}
	}
	own := g.Blockers
	g.Blockers = slices.Clone(earlier.Blockers)
	for _, b := range own {
		i := slices.IndexFunc(g.Blockers, func(known app.GlutenBlocker) bool { return known.Name == b.Name })
		if i < 0 {
			g.Blockers = append(g.Blockers, b)
			continue
		}
		sum := &g.Blockers[i]
		sum.Count, sum.BlockedMillis, sum.UnlockedMillis = sum.Count+b.Count, sum.BlockedMillis+b.BlockedMillis, app.Sum(sum.UnlockedMillis, b.UnlockedMillis)
	}
}

func (r *Rules) verdict(g *app.Gluten) app.GlutenVerdict {
	switch {
	case g.NativeEngine != "":
		return app.GlutenAlreadyNative
	case g.Supported.Share.Valid && g.Supported.Share.V >= r.recommendAt:
		return app.GlutenRecommended
	case g.TaskTimeMillis <= 0:
		return app.GlutenNoTasks
	case g.Unsure.Millis > 0 && app.Ratio(g.Supported.Millis+g.Unsure.Millis, g.TaskTimeMillis).V >= r.recommendAt:
		return app.GlutenUndecided
	}
	return app.GlutenNotRecommended
}

// Explain gives the verdict on each operator of one of the application's queries.
func (r *Rules) Explain(a *app.Application, q *app.Query) []app.GlutenNode {
	g := newGraph(q.Plan)
	if r.method == app.GlutenByCodegenTime {
		return g.list(r.runPasses(g).explain)
	}
	if len(q.JobIDs) == 0 {
		return g.list(func(int) (app.GlutenSupport, []string) { return app.GlutenNeutral, []string{"ran no task"} })
	}
	return g.list(r.newJudge(a, q).explainer(g))
}
