package fleet

import (
	"context"
	"strings"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/sink"
)

// planOperators counts the operators of some queries, by name.
type planOperators map[regress.QueryRun]map[string]int

// loadPlans reads the operators of changed plans. It comes last, so that the
// large table of operators is read only where needed.
func (b *builder) loadPlans(ctx context.Context, episodes []episode) (planOperators, error) {
	type query struct {
		run *Run
		id  int64
	}
	plans, counts := planOperators{}, map[query]map[string]int{}
	var runs []*Run
	for _, e := range episodes {
		for _, evidence := range e.Evidence {
			change, _ := evidence.(regress.ChangedPlan)
			if change.Earlier.Sample == nil {
				continue
			}
			for _, side := range []regress.QueryRun{change.Now, change.Earlier} {
				if plans[side] == nil {
					run := b.origins[side.Sample].run
					plans[side] = map[string]int{}
					counts[query{run, side.ID}], runs = plans[side], append(runs, run)
				}
			}
		}
	}
	var id int64
	var name string
	return plans, b.readRuns(ctx, "operators", runs, sink.Into{"query_id": &id, "name": &name}, func(r *Run) {
		if operators := counts[query{r, id}]; operators != nil && !isPlanWrapper(name) {
			operators[name]++
		}
	})
}

// isPlanWrapper reports whether an operator only marks where Spark cut the plan.
func isPlanWrapper(name string) bool {
	return strings.HasPrefix(name, "WholeStageCodegen") || strings.HasSuffix(name, "QueryStage") || name == "InputAdapter"
}
