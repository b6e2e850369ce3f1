package analyzer_test

import (
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// BenchmarkLog does all that a worker asks of this package for one log. Its
// throughput counts decoded bytes. tools/bench measures the whole scan.
func BenchmarkLog(b *testing.B) {
	const public = "data/public/spark-events-qualification"
	for name, locate := range map[string]func(testing.TB) string{
		"tasks": func(tb testing.TB) string { return fixture.Shared(tb, public, "nds_q72_dataproc_2_2.zstd") },
		"plans": func(tb testing.TB) string { return fixture.Shared(tb, public, "nds_q88_photon_db_13_3.zstd") },
		"hudi":  func(tb testing.TB) string { return fixture.Path(tb, "testdata/hudi/logs") },
		"small": func(tb testing.TB) string { return fixture.Path(tb, "testdata/logs/sql_aqe_skew") },
	} {
		b.Run(name, func(b *testing.B) {
			logs := find(b, locate(b))
			b.ReportAllocs()
			for b.Loop() {
				var decoded int64
				for _, log := range logs {
					snapshot, err := analyzer.Capture(b.Context(), log, nil, analyzer.Limits{})
					if err != nil {
						b.Fatal(err)
					}
					snapshot.Encode()
					if _, err := analyzer.Explain(log.URL, snapshot.App, analyzer.Options{}); err != nil {
						b.Fatal(err)
					}
					decoded += snapshot.App.Reading.DecodedBytes
				}
				b.SetBytes(decoded)
			}
		})
	}
}
