package hudi

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// call is the outermost SQL execution that ran a job on behalf of one statement of the user's.
//
// From Spark 3.4 a nested execution names its root, which is usually that call. Under
// foreachBatch the root is the micro-batch, and every write inside it is a call of its own.
type call struct {
	id app.Opt[int64] // unknown for a job outside any execution
	// command means that it is a DataFrame's save or one of Hudi's SQL commands, and so changes one table.
	command bool
}

// mayBe reports whether the two could be the same call. An unknown call could be any.
func (c call) mayBe(other call) bool { return !c.id.Valid || !other.id.Valid || c.id == other.id }

// isOtherCommand reports whether the two are surely two statements of the user's.
func (c call) isOtherCommand(other call) bool { return c.command && other.command && c.id != other.id }

// findCalls returns the call of each SQL execution.
func findCalls(statements []*statement.Statement) map[int64]call {
	calls := make(map[int64]call, len(statements))
	for _, s := range statements {
		for _, q := range s.Queries {
			calls[q.ID] = call{app.Some(s.Head.ID), isCommand(s.Head)}
		}
	}
	return calls
}

const saveCommand = "Execute SaveIntoDataSourceCommand"

func isCommand(q *app.Query) bool {
	name := topOperator(q)
	return name == saveCommand || strings.HasPrefix(name, "Execute ") && strings.Contains(name, "Hoodie")
}

func topOperator(q *app.Query) string {
	if q == nil || len(q.Plan) == 0 {
		return ""
	}
	return q.Plan[0].Name
}

// scansColumnStats reports whether q looks like data skipping: ColumnStatsIndexSupport
// caches the statistics as a table with one row for each fileName, and filters it.
func scansColumnStats(q *app.Query) bool {
	return q != nil && slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool {
		return n.Name == "InMemoryTableScan" && strings.Contains(n.Description, "fileName#")
	})
}
