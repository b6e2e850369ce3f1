package gluten

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer/app"
)

// The plans of this file are synthetic.

func mustCompile(tb testing.TB, name string) *Rules {
	tb.Helper()
	text, _ := BuiltIn(name)
	rules, err := Compile(text)
	if err != nil {
		tb.Fatal(err)
	}
	return rules
}

func appendNode(plan app.Plan, parent int, n app.PlanNode) app.Plan {
	if n.Parent = parent; parent != none {
		plan[parent].Children = append(plan[parent].Children, len(plan))
	}
	return append(plan, n)
}

// outline builds a plan from lines indented by one space a level. A cluster's
// line is "WholeStageCodegen MILLIS".
func outline(lines ...string) app.Plan {
	var plan app.Plan
	path := []int{none}
	for _, line := range lines {
		text := strings.TrimLeft(line, " ")
		n := app.PlanNode{Name: textBefore(text, " "), Description: text}
		var millis int64
		if _, err := fmt.Sscanf(text, "WholeStageCodegen %d", &millis); err == nil {
			n.Metrics = []app.Metric{{Name: "duration", Type: "timing", UIValue: app.Some(millis)}}
		}
		path = path[:len(line)-len(text)+1]
		plan = appendNode(plan, path[len(path)-1], n)
		path = append(path, len(plan)-1)
	}
	return plan
}

// application runs a plan in one stage of one second, which updated every node's metrics.
func application(plan app.Plan) *app.Application {
	for i := range plan {
		plan[i].StageIDs = []int{0}
	}
	labels := app.Labels{QueryID: app.Some[int64](0)}
	return &app.Application{
		Completed: true,
		Queries:   []app.Query{{Plan: plan, JobIDs: []int{0}}},
		Jobs:      []app.Job{{Status: app.JobSucceeded, StageIDs: []int{0}, Labels: labels}},
		Stages: []app.Stage{{
			Status: app.StageComplete, Labels: labels, Metrics: app.TaskMetrics{TaskTimeMillis: 1000, ExecutorRunMillis: 1000},
		}},
	}
}

func explained(rules *Rules, a *app.Application) (lines []string) {
	q := &a.Queries[0]
	for _, n := range rules.Explain(a, q) {
		line := fmt.Sprintf("%*s%s: %s", n.Depth, "", q.Plan[n.Node].Name, n.Support)
		if n.Reused {
			line += " again"
		}
		lines = append(lines, strings.Join(append([]string{line}, n.Reasons...), "; "))
	}
	return lines
}

func joinOfAnUnsupportedSide() *app.Application {
	return application(outline(
		"WholeStageCodegen 100",
		" SortMergeJoin",
		"  Sort",
		"   InputAdapter",
		"    ShuffleQueryStage",
		"     Exchange a",
		"      WholeStageCodegen 20",
		"       Project",
		"        Scan Format: Parquet,",
		"  InputAdapter",
		"   Exchange b",
		"    WholeStageCodegen 5",
		"     MapElements",
		"      Filter",
		"       InputAdapter",
		"        ReusedExchange",
		"         Exchange a",
		"          WholeStageCodegen 20",
		"           Project",
		"            Scan Format: Parquet,",
	))
}

func TestReferencePasses(t *testing.T) {
	rules, a := mustCompile(t, Reference), joinOfAnUnsupportedSide()
	want := []string{
		"SortMergeJoin: held back; below it: MapElements not supported",
		" Sort: supported",
		"  Exchange: supported",
		"   Project: supported",
		"    Scan: supported",
		" Exchange: held back; below it: MapElements not supported",
		"  MapElements: unsupported; MapElements not supported",
		"   Filter: held back; in its codegen cluster: MapElements not supported",
		"    Exchange: supported again",
	}
	if diff := cmp.Diff(want, explained(rules, a)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	// The join's cluster is first met at the untainted Sort, so only 5 of 125 ms are unsupported.
	got := rules.Qualify(a, 0.3)
	if b := got.Blockers; got.Supported.Millis != 960 || len(b) != 1 || b[0].Count != 3 || b[0].BlockedMillis != 105 {
		t.Errorf("%+v", got)
	}
}

func TestVeloxHoldsBackOnlyTheSameStage(t *testing.T) {
	want := []string{
		"SortMergeJoin: supported",
		" Sort: supported",
		"  Exchange: supported",
		"   Project: supported",
		"    Scan: supported",
		" Exchange: held back; in its stage: Dataset lambda",
		"  MapElements: unsupported; Dataset lambda: code on JVM objects stays on the JVM",
		"   Filter: held back; in its stage: Dataset lambda",
		"    Exchange: supported again",
	}
	if diff := cmp.Diff(want, explained(mustCompile(t, Velox), joinOfAnUnsupportedSide())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// The tool recurses, and copies a list of refused nodes at every level.
func TestVeryDeepPlan(t *testing.T) {
	const depth = 100_000
	var plan app.Plan
	for i := range depth {
		plan = appendNode(plan, i-1, app.PlanNode{Name: []string{"Exchange", "MapPartitions"}[i%2]})
	}
	a := application(plan)
	// Every second node is charged for itself and its ancestors: 2 + 4 + ... + depth.
	for name, count := range map[string]int64{Reference: depth / 2 * (depth/2 + 1), Velox: depth / 2} {
		rules := mustCompile(t, name)
		if got := rules.Qualify(a, 0.3).Blockers; len(got) != 1 || got[0].Count != count {
			t.Errorf("%s: %+v", name, got)
		}
		if nodes := rules.Explain(a, &a.Queries[0]); nodes[depth-1].Depth != depth-1 {
			t.Errorf("%s: %+v", name, nodes[depth-1])
		}
	}
}

func TestMuchReusedExchangesAreOneNodeEach(t *testing.T) {
	const levels = 14
	var plan app.Plan
	var grow func(parent, level int)
	grow = func(parent, level int) {
		if level == 0 {
			plan = appendNode(plan, parent, app.PlanNode{Name: "MapPartitions"})
			return
		}
		exchange := len(plan)
		plan = appendNode(plan, parent, app.PlanNode{Name: "Exchange"})
		grow(exchange, level-1)
		if level > 1 {
			plan = appendNode(plan, exchange, app.PlanNode{Name: "ReusedExchange"})
			grow(len(plan)-1, level-1)
		}
	}
	grow(none, levels)
	if nodes := len(newGraph(plan).nodes); nodes != levels+1 {
		t.Errorf("%d plan nodes became %d", len(plan), nodes)
	}
	// The leaf is charged once for itself, and 1, 2, 4, ... times for the exchanges above it.
	if got := mustCompile(t, Reference).Qualify(application(plan), 0.3).Blockers; got[0].Count != 1<<levels {
		t.Errorf("%+v", got)
	}
}

func TestSubqueriesLeaveTheClusterAndAreShared(t *testing.T) {
	g := newGraph(outline(
		"WholeStageCodegen 1",
		" Filter",
		"  Subquery s",
		"   Range",
		"  ReusedSubquery",
		"   Subquery s",
		"    Range",
		"  Subquery s",
		"   Sample",
	))
	if !slices.Equal(g.nodes[0].children, []int{1, 1, 3}) || g.nodes[1].cluster != none || !slices.Equal(g.postOrder, []int{2, 1, 4, 3, 0}) {
		t.Errorf("%+v", g)
	}
}

// The operators' names are those of Gluten's source; no run under Gluten was at hand.
func TestARunOnGlutenIsRecognised(t *testing.T) {
	got := mustCompile(t, Velox).Qualify(application(outline(
		"VeloxColumnarToRow", " WholeStageCodegenTransformer (1)", "  ProjectExecTransformer [a#1]", "   ScanTransformer parquet",
	)), 0.3)
	if got.NativeEngine != "Gluten" || got.Verdict != app.GlutenAlreadyNative || got.Native.Millis != 1000 || got.Blockers != nil {
		t.Errorf("%+v", got)
	}
}

func TestStagesWithoutMetricsOfTheirOwn(t *testing.T) {
	a := application(outline("MapPartitions", " Exchange", "  Scan Format: Parquet,"))
	plan := a.Queries[0].Plan
	plan[0].StageIDs, plan[1].StageIDs = nil, []int{0, 1}
	for id, rdd := range []string{"ShuffledRowRDD", "FileScanRDD", "ParallelCollectionRDD"} {
		a.Stages = append(a.Stages, app.Stage{
			ID: id + 1, Status: app.StageComplete, Labels: a.Stages[0].Labels,
			RDDs: []app.RDD{{Name: rdd}}, Metrics: app.TaskMetrics{TaskTimeMillis: int64(id + 1)},
		})
	}
	got := mustCompile(t, Velox).Qualify(a, 0.3)
	if got.Supported.Millis != 1000 || got.Unsupported.Millis != 1 || got.Unsure.Millis != 2 || got.RDD.Millis != 3 {
		t.Errorf("%+v", got)
	}
}

func TestAStageIsJudgedByItsOwnOperators(t *testing.T) {
	rules, err := Compile(`{extends: velox, functions: [
		{names: [f], verdict: unsure, why: untried}, {names: [f], verdict: unsupported, containing: [", 2)"], why: it failed}]}`)
	if err != nil {
		t.Fatal(err)
	}
	const unsure, unsupported = "Project [f(a#1, 1)]", "Project [f(a#1, 2)]"
	for _, order := range [][2]string{{unsure, unsupported}, {unsupported, unsure}} {
		a := application(outline(order[0], " Exchange", "  "+order[1]))
		a.Queries[0].Plan[2].StageIDs = []int{1}
		a.Stages = append(a.Stages, a.Stages[0])
		a.Stages[1].ID = 1
		got := rules.Qualify(a, 0.3)
		if b := got.Blockers; got.Unsure.Millis != 1000 || got.Unsupported.Millis != 1000 || len(b) != 1 || b[0].Unsure || b[0].Reason != "it failed" {
			t.Errorf("%q: %+v", order, got)
		}
	}
}
