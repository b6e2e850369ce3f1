package plangraph

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// planOf reads a synthetic plan: one operator to a line, indented by its depth, with the stages that ran it.
func planOf(outline string) (plan app.Plan) {
	var path []int
	for line := range strings.Lines(strings.TrimSpace(outline)) {
		words, depth := strings.Fields(line), len(line)-len(strings.TrimLeft(line, " "))
		node := app.PlanNode{Name: words[0], Parent: -1}
		for _, word := range words[1:] {
			node.StageIDs = append(node.StageIDs, int(word[0]-'0'))
		}
		if path = path[:depth]; depth > 0 {
			node.Parent = path[depth-1]
			plan[node.Parent].Children = append(plan[node.Parent].Children, len(plan))
		}
		path, plan = append(path, len(plan)), append(plan, node)
	}
	return plan
}

func TestTheCostliestPathCountsEachStageOnce(t *testing.T) {
	g := Of(planOf(`
WholeStageCodegen 3
 Union
  InputAdapter
   Exchange 1 3
    Filter 1
     Sort 1
      ScanA 1
  Exchange 2 3
   ScanB 2
  ReusedExchange
   Exchange 2 3
    ScanB 2`))
	if got, want := fmt.Sprint(g.Edges), "[{2 1 false} {3 2 false} {4 3 false} {5 4 false} {6 1 false} {7 6 false} {6 1 true}]"; got != want {
		t.Errorf("edges %s, want %s", got, want)
	}
	for costs, want := range map[[4]int64]string{{0, 10, 15, 1}: "[1 6 7] 16", {0, 20, 15, 1}: "[1 2 3 4 5] 21", {}: "[] 0"} {
		path, cost := g.CostliestPath(func(stage int) int64 { return costs[stage] })
		if got := fmt.Sprint(path, cost); got != want {
			t.Errorf("with costs %v the path is %s, want %s", costs, got, want)
		}
	}
}
