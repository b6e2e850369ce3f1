package iceberg_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"github.com/apache/arrow-go/v18/arrow/array"
	icebergio "github.com/apache/iceberg-go/io"
	icebergtable "github.com/apache/iceberg-go/table"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// load opens a table with Apache's own library, by way of its hint.
func load(t *testing.T, dest, name string) *icebergtable.Table {
	t.Helper()
	dir := filepath.Join(dest, "_iceberg", name, "metadata")
	hint, err := os.ReadFile(filepath.Join(dir, "version-hint.text"))
	if err != nil {
		t.Fatal(err)
	}
	local := func(context.Context) (icebergio.IO, error) { return icebergio.LocalFS{}, nil }
	loaded, err := icebergtable.NewFromLocation(t.Context(), []string{name}, filepath.Join(dir, "v"+string(hint)+".metadata.json"), local, nil)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestIcebergGoReadsWhatDuckDBDoes(t *testing.T) {
	dest, db := t.TempDir(), duck.Open(t)
	hudi := fixture.Hudi(t, "1.2.0-writer-a")
	scan := coordinator.Scan{Buckets: 2, Timelines: hudijoin.Selection{Tables: []place.URL{storetest.URL(t, hudi.Tables[0].Dir)}}}
	scantest.Into(t, dest, scan, fixture.Path(t, "testdata/logs/sql_aqe_skew"), hudi.Log)

	// A log a day, for a manifest that is large enough to be compressed.
	synthetic := storetest.Local(t)
	for day := range 120 {
		start := fmt.Sprintf(`{"Event":"SparkListenerApplicationStart","App Name":"synthetic","App ID":"a%d","Timestamp":%d}`, day, 1_700_000_000_123+int64(day)*86_400_000)
		storetest.PutInto(synthetic)(t, fmt.Sprint(day), []byte(start+"\n"))
	}
	scantest.Into(t, dest, coordinator.Scan{}, synthetic.URL().LocalPath())

	for _, schema := range table.All() {
		rows, err := load(t, dest, schema.Name).Scan().ToArrowTable(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", schema.Name, err)
		}
		// Counting values shows that each column is found by its id. The last two are the partition's.
		var got []string
		for i := range int(rows.NumCols()) - 2 {
			got = append(got, fmt.Sprint(rows.Column(i).Len()-rows.Column(i).NullN()))
		}
		if want := db.One("SELECT count(COLUMNS(* EXCLUDE (day, bucket))) FROM " + duck.Table(dest, schema.Name)); strings.Join(got, "|") != want {
			t.Errorf("%s has %s values, want %s", schema.Name, got, want)
		}
	}

	// This library's scan leaves the partition's columns NULL, where the specification fills them in, so its plan is asked.
	files, err := load(t, dest, "apps").Scan().PlanFiles(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, task := range files {
		got = append(got, fmt.Sprint(task.File.Partition()[1000], "|", task.File.Partition()[1001], "|", task.File.Count()))
	}
	slices.Sort(got)
	if want := db.Lines("SELECT day - DATE '1970-01-01', bucket, count(*) FROM " + duck.Table(dest, "apps") + " GROUP BY ALL ORDER BY ALL"); !slices.Equal(got, want) {
		t.Errorf("days, buckets and rows: %q, want %q", got, want)
	}

	first := load(t, dest, "apps").Scan(icebergtable.WithSelectedFields("started_at"), icebergtable.WithRowFilter(iceberg.EqualTo(iceberg.Reference("app_id"), "a0")))
	rows, err := first.ToArrowTable(t.Context())
	if err != nil || rows.NumRows() != 1 {
		t.Fatalf("the first application: %v", err)
	}
	if micros := rows.Column(0).Data().Chunk(0).(*array.Timestamp).Value(0); micros != 1_700_000_000_123_000 {
		t.Errorf("it started at %d", micros)
	}
}
