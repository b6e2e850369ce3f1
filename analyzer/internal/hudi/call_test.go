package hudi

import (
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

func TestCallsInsideAMicroBatch(t *testing.T) {
	const deleteCommand = "Execute DeleteHoodieTableCommand"
	type execution struct {
		operator   string
		start, end app.Time
		wantCall   int64
	}
	// The first of each is the root, and ids are positions.
	for name, executions := range map[string][]execution{
		"one write after another, and a query between them": {
			{"Scan", 1, 99, 0}, {saveCommand, 10, 20, 1}, {"AppendData", 12, 20, 1}, {"HashAggregate", 20, 25, 0},
			{saveCommand, 30, 40, 4}, {"AppendData", 32, 39, 4},
		},
		"two threads": {
			{"Scan", 1, 99, 0}, {saveCommand, 10, 50, 1}, {saveCommand, 11, 40, 2}, {"AppendData", 12, 39, 3}, {"AppendData", 13, 49, 1},
		},
		"a DELETE that saves":     {{"Scan", 1, 99, 0}, {deleteCommand, 10, 50, 1}, {saveCommand, 11, 49, 2}, {"Filter", 12, 13, 2}},
		"a DELETE as the root":    {{deleteCommand, 10, 50, 0}, {saveCommand, 11, 49, 0}, {"Filter", 12, 13, 0}},
		"a write that is cut off": {{"Scan", 1, 0, 0}, {saveCommand, 10, 0, 1}, {"AppendData", 12, 0, 1}},
	} {
		queries := make([]app.Query, len(executions))
		for i, e := range executions {
			queries[i] = app.Query{ID: int64(i), RootID: app.Some[int64](0), StartedAt: e.start, EndedAt: e.end, Plan: app.Plan{{Name: e.operator}}}
		}
		calls := findCalls(queries)
		for i, e := range executions {
			if got := calls[int64(i)].id; got != app.Some(e.wantCall) {
				t.Errorf("%s: execution %d is in the call %v, want %d", name, i, got, e.wantCall)
			}
		}
	}
}

func TestReleasesThatLabelTheirListings(t *testing.T) {
	for version, want := range map[string]bool{"": false, "0.9.0": false, "0.13.1": false, "0.14.0-amzn-1": true, "1.0.2": true} {
		if got := labelsListings(version); got != want {
			t.Errorf("%q: got %t", version, got)
		}
	}
}

func TestSpellingsOfOnePath(t *testing.T) {
	spelt := spellings{}
	for _, c := range [][2]string{
		{"hdfs://nn:8020/lake/t", "hdfs://nn:8020/lake/t"},
		{"/lake/t", "hdfs://nn:8020/lake/t"},
		{"hdfs:///lake/t", "hdfs://nn:8020/lake/t"},
		{"s3a://bronze/lake/t", "s3a://bronze/lake/t"},
		{"s3a://silver/lake/t", "s3a://silver/lake/t"},
		{"file:/data/t", "file:/data/t"},
		{"file:///data/t", "file:/data/t"},
		{"/data//t", "file:/data/t"},
		{"data/t", ""},
		{"", ""},
	} {
		if got := spelt.of(c[0]); got != c[1] {
			t.Errorf("%q is spelt %q, want %q", c[0], got, c[1])
		}
	}
}
