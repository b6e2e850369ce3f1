package gluten

import (
	"slices"
	"strings"
	"sync"

	"github.com/stagescan/stagescan/analyzer/app"
)

// weighByTaskTime gives each stage attempt's task time to exactly one part of the result.
func (r *Rules) weighByTaskTime(a *app.Application, result *app.Gluten) {
	t := tally{Gluten: result, blockers: map[string]int{}}
	stagesOf := map[int64][]*app.Stage{}
	var queryIDs []int64
	for i := range a.Stages {
		s := &a.Stages[i]
		result.TaskTimeMillis += s.Metrics.TaskTimeMillis
		if !s.QueryID.Valid || !s.Ran() {
			result.RDD.Millis += s.Metrics.TaskTimeMillis
			continue
		}
		if stagesOf[s.QueryID.V] == nil {
			queryIDs = append(queryIDs, s.QueryID.V)
		}
		stagesOf[s.QueryID.V] = append(stagesOf[s.QueryID.V], s)
	}

	for _, id := range queryIDs {
		q := a.Query(id)
		if q == nil {
			q = &app.Query{ID: id}
		}
		t.addQuery(r.newJudge(a, q), q, stagesOf[id])
	}
	for _, part := range []*app.GlutenPart{&result.Supported, &result.Unsupported, &result.Unsure, &result.Native, &result.RDD} {
		part.Share = app.Ratio(part.Millis, result.TaskTimeMillis)
	}
}

// tally accumulates an application's result, query by query.
type tally struct {
	*app.Gluten
	blockers map[string]int // indexes into Blockers, by name
}

// work is what a stage runs, or a part of that.
type work struct {
	native   bool
	blockers []int // indexes into Blockers, possibly repeated
	certain  []int // those of them that are not unsure here
}

func (t *tally) addQuery(j *judge, q *app.Query, stages []*app.Stage) {
	stageIDs := make([]int, len(stages))
	for i, s := range stages {
		stageIDs[i] = s.ID
	}
	g := newGraph(q.Plan)
	p := newPipelines(g, stageIDs)

	pipelineWork, native := t.judgePipelines(j, q, g, p)

	// These are blockers only if a stage meets them, and then once in the query.
	once := func(judge func() (v judgement, operator string)) func() work {
		return sync.OnceValue(func() (w work) {
			v, operator := judge()
			t.record(&w, v, q, operator)
			return w
		})
	}
	settings := once(func() (judgement, string) { return j.querySettings(), "" })
	unplaced := once(func() (judgement, string) { return j.unplacedStage(g) })
	output := once(func() (judgement, string) { return j.writingStage(g), "" })

	for _, s := range stages {
		var parts []work
		for _, pipeline := range p.ofStage[s.ID] {
			parts = append(parts, pipelineWork[pipeline])
		}
		switch {
		case parts == nil && !runsOperators(s):
			t.RDD.Millis += s.Metrics.TaskTimeMillis
		case parts == nil && native, slices.ContainsFunc(parts, func(w work) bool { return w.native }):
			t.Native.Millis += s.Metrics.TaskTimeMillis
		case parts == nil:
			t.addStage(s, unplaced(), settings())
		case s.Metrics.OutputRecords > 0:
			t.addStage(s, append(parts, output(), settings())...)
		default:
			t.addStage(s, append(parts, settings())...)
		}
	}
}

// judgePipelines returns the work of each pipeline, and whether any was native.
// Operators that ran no task, such as catalog commands, block nothing, and
// neither do those beside a native operator.
func (t *tally) judgePipelines(j *judge, q *app.Query, g *graph, p *pipelines) (pipelineWork []work, native bool) {
	pipelineWork = make([]work, len(p.ran))
	for id := range g.nodes {
		if engine := j.engineOf(g.nodes[id].PlanNode); engine != "" && p.ran[p.of[id]] {
			pipelineWork[p.of[id]].native, native = true, true
			t.NativeEngine = j.firstListed(t.NativeEngine, engine)
		}
	}
	for id := range g.nodes {
		if n, w := &g.nodes[id], &pipelineWork[p.of[id]]; p.ran[p.of[id]] && !w.native {
			t.record(w, j.operator(n.PlanNode), q, n.Name)
		}
	}
	for i := range pipelineWork {
		w := &pipelineWork[i]
		w.blockers, w.certain = distinct(w.blockers), distinct(w.certain)
	}
	return pipelineWork, native
}

// record counts a judgement's objections as blockers of w.
func (t *tally) record(w *work, v judgement, q *app.Query, operator string) {
	for _, caveat := range v.caveats {
		if !slices.Contains(t.Caveats, caveat) {
			t.Caveats = append(t.Caveats, caveat)
		}
	}
	for _, o := range v.objections {
		at := intern(t.blockers, o.name)
		if at == len(t.Blockers) {
			t.Blockers = append(t.Blockers, app.GlutenBlocker{
				Name: o.name, Kind: o.Kind, Reason: o.Why, Unsure: true,
				UnlockedMillis: app.Some[int64](0), QueryID: app.Some(q.ID), Operator: operator,
			})
		}
		b := &t.Blockers[at]
		b.Count++
		w.blockers = append(w.blockers, at)
		if o.Verdict == app.GlutenUnsupported {
			w.certain = append(w.certain, at)
			// A name may be unsure in one place and unsupported in another; its row shows the worse.
			if b.Unsure {
				b.Unsure, b.Kind, b.Reason = false, o.Kind, o.Why
			}
		}
	}
}

func (t *tally) addStage(s *app.Stage, parts ...work) {
	var all, certain []int
	for _, w := range parts {
		all, certain = append(all, w.blockers...), append(certain, w.certain...)
	}
	all, certain = distinct(all), distinct(certain)
	millis := s.Metrics.TaskTimeMillis
	for _, at := range all {
		t.Blockers[at].BlockedMillis += millis
	}

	part, deciding := &t.Supported, all
	if len(certain) > 0 {
		part, deciding = &t.Unsupported, certain
	} else if len(all) > 0 {
		part = &t.Unsure
	}
	part.Millis += millis
	if len(deciding) == 1 {
		t.Blockers[deciding[0]].UnlockedMillis.V += millis
	}
}

func distinct(indexes []int) []int {
	slices.Sort(indexes)
	return slices.Compact(indexes)
}

// unplacedStage judges a stage that ran SQL operators of which the plan shows
// none. A command such as a v1 save plans its input itself, unlogged.
func (j *judge) unplacedStage(g *graph) (v judgement, operator string) {
	if len(g.nodes) > 0 && (strings.HasPrefix(g.nodes[0].Name, "Execute ") || j.isWrite(g.nodes[0].PlanNode)) {
		if v = j.operator(g.nodes[0].PlanNode); len(v.objections) > 0 {
			return v, g.nodes[0].Name
		}
	}
	j.shape(shapeUnplacedStage, &v)
	return v, ""
}

// writingStage judges a stage that wrote records. Delta's writes have no operator.
func (j *judge) writingStage(g *graph) (v judgement) {
	if !slices.ContainsFunc(g.nodes, func(n node) bool { return j.isWrite(n.PlanNode) }) {
		j.shape(shapeUnplannedWrite, &v)
	}
	return v
}

// runsOperators tells a stage of SQL operators from RDD code that a query set off, such as a Hudi write.
func runsOperators(s *app.Stage) bool {
	return slices.ContainsFunc(s.RDDs, func(rdd app.RDD) bool {
		switch rdd.Name {
		case "FileScanRDD", "DataSourceRDD", "ShuffledRowRDD", "SQLExecutionRDD":
			return true
		}
		return rdd.Scope == "Exchange" || strings.HasPrefix(rdd.Scope, "WholeStageCodegen")
	})
}
