package hudi

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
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

// mayBe reports whether nothing rules out that the two are one call.
func (c call) mayBe(other call) bool { return !c.id.Valid || !other.id.Valid || c.id == other.id }

// isOtherCommand reports whether the two are surely two statements of the user's.
func (c call) isOtherCommand(other call) bool { return c.command && other.command && c.id != other.id }

// findCalls returns the call of each SQL execution. The queries are in the order of their start.
func findCalls(queries []app.Query) map[int64]call {
	calls := make(map[int64]call, len(queries))
	running := map[int64][]*app.Query{} // the commands under each root that is not one itself
	for i := range queries {
		q := &queries[i]
		own := call{app.Some(q.ID), isCommand(q)}
		root, nested := calls[q.RootID.Or(q.ID)]
		if !nested {
			calls[q.ID] = own
			continue
		}
		if root.command {
			calls[q.ID] = root
			continue
		}

		commands := slices.DeleteFunc(running[root.id.V], func(c *app.Query) bool {
			return c.EndedAt.Known() && c.EndedAt < q.StartedAt || own.command && delegatesTo(c, q)
		})
		switch around := enclosing(commands, q); {
		case own.command:
			calls[q.ID], commands = own, append(commands, q)
		case len(around) == 0:
			calls[q.ID] = root
		case len(around) == 1:
			calls[q.ID] = calls[around[0].ID]
		default:
			calls[q.ID] = own // several threads are writing, and the log does not say on which it ran
		}
		running[root.id.V] = commands
	}
	return calls
}

// enclosing returns the commands that outlasted q, and stops at two.
func enclosing(commands []*app.Query, q *app.Query) (around []*app.Query) {
	for _, c := range commands {
		if len(around) < 2 && outlasts(c, q) {
			around = append(around, c)
		}
	}
	return around
}

func outlasts(outer, inner *app.Query) bool {
	return !outer.EndedAt.Known() || inner.EndedAt.Known() && inner.EndedAt <= outer.EndedAt
}

const saveCommand = "Execute SaveIntoDataSourceCommand"

func isCommand(q *app.Query) bool {
	name := topOperator(q)
	return name == saveCommand || strings.HasPrefix(name, "Execute ") && strings.Contains(name, "Hoodie")
}

// delegatesTo reports whether a SQL command does all its work through a save, as DELETE does.
func delegatesTo(command, save *app.Query) bool {
	return topOperator(command) != saveCommand && len(command.JobIDs) == 0 && outlasts(command, save)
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
