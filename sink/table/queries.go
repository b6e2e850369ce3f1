package table

import (
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type queryRow = row[app.Query]

var queriesTable = newAppTable("queries", "One row per SQL execution.",
	func(a *app.Analysis) []app.Query { return a.App.Queries },
	columnar.Int("query_id", "Spark's execution id.", func(r queryRow) int64 { return r.v.ID }),
	columnar.OptInt("root_query_id", "The execution that it is nested in, or itself. Spark 3.4 and later.", func(r queryRow) app.Opt[int64] { return r.v.RootID }),
	columnar.Text("query_key", "The same query across runs, whichever plan Spark chose.", func(r queryRow) string { return at(r.a.Identity.Queries, r.i).Key }),
	columnar.Text("description", "Its description or call site.", func(r queryRow) string { return r.v.Description }),
	columnar.Time("started_at", "When it started.", func(r queryRow) app.Time { return r.v.StartedAt }),
	columnar.Time("ended_at", "When it ended.", func(r queryRow) app.Time { return r.v.EndedAt }),
	columnar.OptInt("duration_ms", "End minus start. Nested executions overlap their root.", func(r queryRow) app.Opt[int64] { return millisBetween(r.v.StartedAt, r.v.EndedAt) }),
	columnar.Text("error", "Why it failed, where Spark logs that.", func(r queryRow) string { return r.v.Error }),
	columnar.IntList("job_ids", "Its jobs.", func(r queryRow) []int { return r.v.JobIDs }),
	columnar.Text("initial_plan_hash", "Of the first plan. It changes with the operators, not with literals, ids or partition counts.", func(r queryRow) string { return at(r.a.Identity.Queries, r.i).InitialPlanHash }),
	columnar.Text("final_plan_hash", "Of the last plan, after adaptive execution.", func(r queryRow) string { return at(r.a.Identity.Queries, r.i).FinalPlanHash }),
	columnar.Int("plan_updates", "How often adaptive execution announced a plan.", func(r queryRow) int64 { return r.v.PlanUpdates }),
	columnar.Int("operator_count", "Its rows in `operators`.", func(r queryRow) int { return len(r.v.Plan) }),
)

type operator struct {
	*app.PlanNode
	queryID int64
	id      int
}

type operatorRow = row[operator]

var operatorsTable = newAppTable("operators", "One row per node of a SQL execution's final plan.",
	operators,
	columnar.Int("query_id", "The SQL execution.", func(r operatorRow) int64 { return r.v.queryID }),
	columnar.Int("operator_id", "The node's position in the plan, in pre-order from 0. Spark's UI numbers nodes differently.", func(r operatorRow) int { return r.v.id }),
	columnar.OptInt("parent_id", "The node that takes its output. NULL for the root.", func(r operatorRow) app.Opt[int] { return known(r.v.Parent, r.v.Parent >= 0) }),
	columnar.Text("name", "The operator, such as `SortMergeJoin`.", func(r operatorRow) string { return strings.TrimSpace(r.v.Name) }),
	columnar.Text("description", "Its line in the plan, which Spark may have truncated.", func(r operatorRow) string { return r.v.Description }),
	columnar.IntList("stage_ids", "The stages whose tasks updated its metrics.", func(r operatorRow) []int { return r.v.StageIDs }),
	columnar.Counts("metrics", "Its SQL metrics that have a value, by Spark's names and in Spark's units. A task that ran twice counts once. Peaks are maxima, and averages are left out.", func(r operatorRow) []app.Count { return metricValues(r.v.Metrics) }),
	columnar.OptInt("output_rows", "The metric `number of output rows`.", func(r operatorRow) app.Opt[int64] { return r.v.Metric(app.OutputRows) }),
	columnar.Text("scan_table", "Of a scan: the table's name, else its location. `table_access` gives each table one name.", scannedTable),
	columnar.Text("scan_format", "Of a scan: the file format.", func(r operatorRow) string { return r.v.Metadata.Get("Format") }),
	columnar.OptInt("files_read", "The metric `number of files read`.", func(r operatorRow) app.Opt[int64] { return r.v.Metric("number of files read") }),
	columnar.OptInt("files_read_bytes", "The metric `size of files read`.", func(r operatorRow) app.Opt[int64] { return r.v.Metric("size of files read") }),
	columnar.OptInt("partitions_read", "The metric `number of partitions read`.", func(r operatorRow) app.Opt[int64] { return r.v.Metric("number of partitions read") }),
)

func operators(a *app.Analysis) []operator {
	n := 0
	for i := range a.App.Queries {
		n += len(a.App.Queries[i].Plan)
	}
	all := make([]operator, 0, n)
	for i := range a.App.Queries {
		q := &a.App.Queries[i]
		for id := range q.Plan {
			all = append(all, operator{&q.Plan[id], q.ID, id})
		}
	}
	return all
}

func metricValues(metrics []app.Metric) []app.Count {
	values := make([]app.Count, 0, len(metrics))
	for i := range metrics {
		if m := &metrics[i]; m.Value.Valid {
			values = append(values, app.Count{Name: m.Name, N: m.Value.V})
		}
	}
	return values
}

// scannedTable reads a file scan's name, "Scan parquet db.orders", else its
// location, "InMemoryFileIndex(1 paths)[s3://lake/orders]". Lineage names the other scans.
func scannedTable(r operatorRow) string {
	n := r.v.PlanNode
	location := n.Metadata.Get("Location")
	if location == "" {
		if !strings.Contains(n.Name, "Scan") {
			return ""
		}
		return r.a.Lineage.Scans[app.OperatorRef{QueryID: r.v.queryID, Operator: r.v.id}].String()
	}
	if words := strings.Fields(n.Name); len(words) == 3 && strings.HasSuffix(words[0], "Scan") {
		return words[2]
	}
	if _, paths, ok := strings.Cut(location, "["); ok {
		return strings.TrimSuffix(paths, "]")
	}
	return location
}
