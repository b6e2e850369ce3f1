package table

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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

// writeSyntheticStages writes a file of applications with 100 stages each: real
// ones, with noise in their figures.
func writeSyntheticStages(b *testing.B, path string, rows int) {
	b.Helper()
	a := analysisOfFile(b, fixture.Path(b, "testdata/logs/spill_sort/local-1798166693564.lzf"))
	a.App.Stages = slices.Repeat(a.App.Stages, 100)[:100]
	a.Identity.Stages = slices.Repeat(a.Identity.Stages, 100)[:100]
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		b.Fatal(err)
	}
	file, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	out, noise := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	w := columnar.NewWriter(out, stagesTable.Schema)
	var block []byte
	for n := range rows / 100 {
		for i := range a.App.Stages {
			s := &a.App.Stages[i]
			s.ID, s.SubmittedAt = i, a.App.StartedAt+app.Time(noise.Int64N(1e7))
			s.CompletedAt = s.SubmittedAt + app.Time(noise.Int64N(1e5))
			m, t := &s.Metrics, &s.TaskTimeMillis
			for _, figure := range []*int64{
				&m.TaskTimeMillis, &m.ExecutorRunMillis, &m.ExecutorCPUNanos, &m.GCMillis, &m.InputBytes, &m.InputRecords,
				&m.ShuffleRemoteBytes, &m.ShuffleWriteBytes, &m.ShuffleWriteNanos, &t.P25, &t.P50, &t.P75, &t.P95, &t.P99, &t.Max,
			} {
				*figure = noise.Int64N(1e7)
			}
		}
		block = stagesTable.appendRows(block[:0], renamed(a, n))
		_ = w.Append(block) // Close repeats an error
	}
	if err := w.Close(nil); err != nil {
		b.Fatal(err)
	}
	if err := out.Flush(); err != nil {
		b.Fatal(err)
	}
}
