package lakehouse

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// side says which part of a write's plan a stage computed.
type side int

const (
	unplaced   side = iota // it updated no node, as when all of its tasks failed
	sourceSide             // nothing beneath it reads the table that is written
	searchSide             // a subquery that finds the files to rewrite
	targetSide
)

// sidesOf places a plan's stages, by their ids. A stage that computed parts of several sides has the last of them.
func sidesOf(plan app.Plan, readsTarget func(*app.PlanNode) bool) map[int]side {
	sides := make([]side, len(plan))
	for i := len(plan) - 1; i >= 0; i-- { // children before their parents
		if sides[i] == targetSide || readsTarget(&plan[i]) {
			if sides[i] = targetSide; plan[i].Parent >= 0 {
				sides[plan[i].Parent] = targetSide
			}
		}
	}
	inSubquery, stages := make([]bool, len(plan)), map[int]side{}
	for i := range plan {
		node := &plan[i]
		inSubquery[i] = strings.HasPrefix(node.Name, "Subquery") || node.Parent >= 0 && inSubquery[node.Parent]
		placed := max(sides[i], sourceSide)
		if placed == targetSide && inSubquery[i] {
			placed = searchSide
		}
		for _, id := range node.StageIDs {
			stages[id] = max(stages[id], placed)
		}
	}
	return stages
}

// writesFiles reports whether a stage is the one that writes its query's files. The last stage of a query
// counts even if it reports no output, as when it writes no rows, or Iceberg's delete files.
func (r *run) writesFiles(s *app.Stage, q *app.Query) bool {
	if s.Metrics.OutputRecords+s.Metrics.OutputBytes > 0 {
		return true
	}
	if len(q.JobIDs) == 0 || s.Metrics.ShuffleWriteRecords > 0 {
		return false
	}
	last := r.app.Job(slices.Max(q.JobIDs)).StageIDs
	cannotBeAnother := r.app.QueryStatus(q) == app.QueryCompleted || !slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool { return plantext.ContainsAny(n.Name, "Exchange", "Subquery") })
	return len(last) > 0 && last[len(last)-1] == s.ID && cannotBeAnother
}

// appendPhase is the phase of a stage in a query that only writes what it computes.
func (r *run) appendPhase(s *app.Stage, q *app.Query) app.Phase {
	switch {
	case r.writesFiles(s, q):
		return app.PhaseDataWrite
	case s.Status == app.StageComplete || s.Metrics.ShuffleWriteRecords > 0:
		return app.PhaseSource
	}
	return app.PhaseUnknown
}
