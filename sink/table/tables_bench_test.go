package table

import (
	"fmt"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func analysisOfFile(tb testing.TB, path string) *app.Analysis {
	tb.Helper()
	a, err := analyzer.Analyze(tb.Context(), analyzer.File(path), analyzer.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

// renamed returns a copy of an analysis that passes for application n.
func renamed(a *app.Analysis, n int) *app.Analysis {
	analysis, application := *a, *a.App
	application.ID = fmt.Sprintf("application_1700000000000_%06d", n)
	analysis.App, analysis.Key, analysis.Log = &application, application.ID, "s3://logs/spark/"+application.ID
	return &analysis
}

// BenchmarkEncodeTables stages copies of one application and writes every table from them.
func BenchmarkEncodeTables(b *testing.B) {
	run := func(b *testing.B, path string, copies int) {
		a := analysisOfFile(b, path)
		var block []byte
		var staged, written int
		b.ReportAllocs()
		for b.Loop() {
			staged, written = 0, 0
			for _, table := range appTables {
				w := columnar.NewWriter(writerFunc(func(p []byte) { written += len(p) }), table.Schema)
				for n := range copies {
					block = table.appendRows(block[:0], renamed(a, n))
					staged += len(block)
					_ = w.Append(block) // Close repeats an error
				}
				if err := w.Close(nil); err != nil {
					b.Fatal(err)
				}
			}
		}
		b.ReportMetric(float64(staged/copies), "staged-B/log")
		b.ReportMetric(float64(written/copies), "parquet-B/log")
	}
	small := fixture.Path(b, "testdata/logs/sql_aqe_skew/local-1798166576088")
	b.Run("1 small log", func(b *testing.B) { run(b, small, 1) })
	b.Run("1000 small logs", func(b *testing.B) { run(b, small, 1000) })
	b.Run("20 nds_q72", func(b *testing.B) {
		run(b, fixture.Shared(b, "data/public/spark-events-qualification/nds_q72_dataproc_2_2.zstd"), 20)
	})
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}
