package statement

import (
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

func TestExecutionsBelongToTheCommandThatCausedThem(t *testing.T) {
	const (
		save, merge, hudiDelete = "Execute SaveIntoDataSourceCommand", "Execute MergeIntoCommand", "Execute DeleteHoodieTableCommand"
		left, right             = "Delta[version=1, s3://b/left]", "Delta[version=1, s3://b/left_too]"
	)
	// These are synthetic. The first of each is the root, and ids are positions.
	type execution struct {
		operator, arguments string
		start, end          app.Time
		want                int64
	}
	for name, executions := range map[string][]execution{
		"one write after another, and a query between them": {
			{"Scan", "", 1, 99, 0}, {save, "", 10, 20, 1}, {"AppendData", "", 12, 20, 1}, {"HashAggregate", "", 20, 25, 0},
			{save, "", 30, 40, 4}, {"AppendData", "", 32, 39, 4},
		},
		"saves on two threads": {
			{"Scan", "", 1, 99, 0}, {save, "", 10, 50, 1}, {save, "", 11, 40, 2}, {"AppendData", "", 12, 39, 3}, {"AppendData", "", 13, 49, 1},
		},
		"three formats on three threads": {
			{"Scan", "", 1, 99, 0}, {save, "DeltaDataSource", 10, 50, 1}, {"AppendData", "IcebergWrite(", 11, 40, 2}, {"Execute InsertIntoHiveTable", "", 12, 39, 3},
		},
		"merges on two threads": {
			{"Scan", "", 1, 99, 0}, {merge, right, 10, 50, 1}, {merge, left, 11, 49, 2},
			{"Scan ExistingRDD Delta Table State #1 - s3://b/left/_delta_log", "", 12, 13, 2}, {"LocalTableScan", "", 14, 15, 0},
		},
		"a DELETE that saves":     {{"Scan", "", 1, 99, 0}, {hudiDelete, "", 10, 50, 1}, {save, "", 11, 49, 1}, {"Filter", "", 12, 13, 1}},
		"a DELETE as the root":    {{hudiDelete, "", 10, 50, 0}, {save, "", 11, 49, 0}, {"Filter", "", 12, 13, 0}},
		"a write that is cut off": {{"Scan", "", 1, 0, 0}, {save, "", 10, 0, 1}, {"AppendData", "", 12, 0, 1}},
	} {
		a := &app.Application{}
		for i, e := range executions {
			a.Queries = append(a.Queries, app.Query{
				ID: int64(i), RootID: app.Some[int64](0), StartedAt: e.start, EndedAt: e.end, Arguments: e.arguments, Plan: app.Plan{{Name: e.operator}},
			})
		}
		for _, s := range Of(a) {
			for _, q := range s.Queries {
				if want := executions[q.ID].want; s.Head.ID != want {
					t.Errorf("%s: execution %d is in statement %d, want %d", name, q.ID, s.Head.ID, want)
				}
			}
		}
	}
}

func TestWithoutRootsAnotherThreadsQueryStaysItsOwn(t *testing.T) {
	a := &app.Application{Queries: []app.Query{
		{ID: 0, StartedAt: 1, EndedAt: 99, Description: "nightly", Plan: app.Plan{{Name: "Execute MergeIntoCommand"}}},
		{ID: 1, StartedAt: 2, EndedAt: 3, Description: "Delta: nightly: Writing merged data", Plan: app.Plan{{Name: "Project"}}},
		{ID: 2, StartedAt: 4, EndedAt: 5, Description: "count at dashboard.py:3", Plan: app.Plan{{Name: "Project"}}},
	}}
	if got := Of(a); len(got) != 2 || len(got[0].Queries) != 2 || got[1].Head.ID != 2 {
		t.Errorf("got %d statements", len(got))
	}
}
