package findings

import (
	"github.com/stagescan/stagescan/analyzer/app"
)

var (
	deltaOrders   = app.Table{Name: "db.orders", Format: app.FormatDelta}
	icebergOrders = app.Table{Name: "lake.db.orders", Format: app.FormatIceberg}
	some          = app.Some[int64]
)

// merge adds a MERGE that is one stage in the given phase.
func (r *run) merge(phase app.Phase, changes app.Changes) {
	s := r.stage(40, minute)
	r.Lakehouse.Stages = []app.TableStage{{Table: deltaOrders, Operation: app.OperationMerge, Phase: phase}}
	r.Lakehouse.Writes = []app.Write{{Table: deltaOrders, Operation: app.OperationMerge, Stages: []int{s.ID}, Changes: changes}}
}

// icebergScan adds a scan beneath a filter that keeps some of its million rows.
func (r *run) icebergScan(filters string, kept int64, metrics map[string]int64) {
	r.stage(40, minute)
	metrics[app.OutputRows] = 1e6
	scan := *r.operator("BatchScan", metrics)
	scan.Parent, scan.Description = 0, "[filters="+filters+", groupedBy=]"
	filter := app.PlanNode{Name: "Filter", Parent: -1, Metrics: []app.Metric{{ID: 99, Name: app.OutputRows, Value: some(kept)}}}
	r.App.Queries[0].Plan = app.Plan{filter, scan}
	r.Lineage.Scans = map[app.OperatorRef]app.Table{{Operator: 1}: icebergOrders}
}

const dataFiles = "number of result data files"

var lakehouseBoundaries = map[*kind][]boundary{
	&copiedRows: {
		{201, 200, func(r *run, n int64) {
			r.merge(app.PhaseDataWrite, app.Changes{RowsInserted: some(5), RowsUpdated: some(3), RowsDeleted: some(2), RowsCopied: some(n)})
		}},
		{211, 1000, func(r *run, n int64) { // where the log has only bounds, new rows count as changes
			r.merge(app.PhaseDataWrite, app.Changes{RowsMatched: some(10), RowsInMatchedFiles: some(211), RowsWritten: some(n)})
		}},
	},
	&poorSkipping: {
		{10, 11, func(r *run, n int64) {
			r.merge(app.PhaseFindMatches, app.Changes{FilesSearched: some(100), FilesMatched: some(n)})
		}},
		{10_000, 10_001, func(r *run, n int64) { r.icebergScan("id = 1", n, map[string]int64{dataFiles: 100}) }},
		{100, 99, func(r *run, n int64) { r.icebergScan("id = 1", 1, map[string]int64{dataFiles: n}) }},
		{0, 1, func(r *run, n int64) {
			r.icebergScan([]string{"id > 1", "id IS NOT NULL"}[n], 1, map[string]int64{dataFiles: 100})
		}},
	},
	&slowPlanning: {
		{60, 59, func(r *run, n int64) {
			r.icebergScan("", 1e6, map[string]int64{"total planning duration (ms)": n * second})
		}},
		{26, 25, func(r *run, n int64) {
			r.stage(40, 2*n*second+minute)
			r.Lakehouse.Stages = []app.TableStage{{Table: deltaOrders, Phase: app.PhaseLogReplay}}
			r.App.Stages[0].QueryID = some(1)
			r.App.Queries = []app.Query{{StartedAt: testStart, EndedAt: testStart + 250*second}, {ID: 1, StartedAt: testStart, EndedAt: testStart + app.Time(3*n*second)}}
			r.Identity.Queries = make([]app.QueryIdentity, 2)
		}},
	},
	&deleteFiles: {
		{100, 99, func(r *run, n int64) {
			r.icebergScan("", 1e6, map[string]int64{dataFiles: 50, "number of result delete files": n})
		}},
		{499, 500, func(r *run, n int64) {
			r.icebergScan("", 1e6, map[string]int64{dataFiles: n, "number of result delete files": 100})
		}},
	},
}
