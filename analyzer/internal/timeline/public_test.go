package timeline

import (
	"path/filepath"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func TestPublicTimelines(t *testing.T) {
	dir := fixture.Shared(t, "data", "timelines")
	want := fixture.TSV(t, filepath.Join(dir, "expected.tsv"))
	text := func(n app.Opt[int64]) string {
		if !n.Valid {
			return ""
		}
		return strconv.FormatInt(n.V, 10)
	}
	var got []map[string]string
	for _, source := range fixture.TSV(t, filepath.Join(dir, "SOURCES.tsv")) {
		timeline := load(t, filepath.Join(dir, source["name"])).read(t, nil)
		if len(timeline.Problems())+len(timeline.Pending) > 0 {
			t.Errorf("%s: problems %q, pending %v", source["name"], timeline.Problems(), timeline.Pending)
		}
		for _, instant := range timeline.Instants {
			writes := instant.Writes.V
			got = append(got, map[string]string{
				"table": source["name"], "instant": instant.ID, "action": instant.Action, "operationType": instant.OperationType,
				"files":     text(app.Opt[int64]{V: writes.Files, Valid: instant.Writes.Valid}),
				"numWrites": text(writes.Records), "numInserts": text(writes.Inserts), "numUpdateWrites": text(writes.Updates),
				"numDeletes": text(writes.Deletes), "totalWriteBytes": text(writes.Bytes),
				"location": map[bool]string{false: "active", true: "archived"}[instant.Archived], "completionTime": instant.CompletionID,
			})
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("instants (-want +got):\n%s", diff)
	}
	t.Logf("%d instants", len(got))
}

func TestPublicZones(t *testing.T) {
	const hour = 3600
	for table, want := range map[string]int64{
		"v3_mor_stock_ticks": 0, "v6_cow_overwrite": -5 * hour, "v6_cow_streamer": -4 * hour, "v6_mor_services": -7 * hour,
		"v8_cow_services": 5.5 * hour, "v9_mor_record_index": -6 * hour, "v9_mor_rollback": 0,
	} {
		if got := load(t, fixture.Shared(t, "data", "timelines", table)).read(t, nil).OffsetSeconds; got != app.Some(want) {
			t.Errorf("%s: offset %v, want %d", table, got, want)
		}
	}
}
