package hudi

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// findRowWriters returns the jobs without a stack in which the row writer of Hudi 1.0 and earlier writes its files.
//
// It appends to a table through a SQL execution of its own, in which it also commits. The
// write has no label, and is the first job of that execution that prepares no shuffle.
func findRowWriters(a *app.Application, jobs []*job) map[*job]bool {
	firstJobs := map[int64]*job{} // by SQL execution
	writers := map[*job]bool{}
	for _, j := range jobs {
		if !j.stack.blind || !appendsHudiRows(a.QueryOf(j.query)) {
			continue
		}
		first := firstJobs[j.query.V]
		if first == nil && !endsInExchange(j.last().Stage) {
			first, firstJobs[j.query.V] = j, j
		}
		// The user may append rows that were read from Hudi to some other table.
		if first != nil && (j.call.command || j.label.signed() && j.label != first.label) {
			writers[first] = true
		}
	}
	return writers
}

func appendsHudiRows(q *app.Query) bool {
	return topOperator(q) == "AppendData" && slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool {
		return strings.HasPrefix(n.Description, "Scan ExistingRDD[_hoodie_commit_time#")
	})
}

func endsInExchange(s *app.Stage) bool { return len(s.RDDs) > 0 && s.RDDs[0].Scope == "Exchange" }
