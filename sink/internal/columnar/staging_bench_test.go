package columnar_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// BenchmarkBlocksAgainstArrowIPC stages every table's rows of real logs. It is in a
// package of its own, since the tables that it needs import this one.
func BenchmarkBlocksAgainstArrowIPC(b *testing.B) {
	schemas := map[string]*columnar.Schema{}
	for _, s := range table.All() {
		schemas[s.Name] = s
	}
	run := func(b *testing.B, pattern string) {
		logs, err := filepath.Glob(pattern)
		if err != nil || len(logs) == 0 {
			b.Fatalf("no log matches %s: %v", pattern, err)
		}
		var blocks []columnar.StagedBlock
		for _, log := range logs {
			analysis, err := analyzer.Analyze(b.Context(), analyzer.File(log), analyzer.Options{})
			if err != nil {
				b.Fatal(err)
			}
			table.EncodeApp(analysis, func(name string, block []byte) {
				blocks = append(blocks, columnar.StagedBlock{Schema: schemas[name], Block: bytes.Clone(block)})
			})
		}
		columnar.CompareWithArrowIPC(b, blocks)
	}
	b.Run("small logs", func(b *testing.B) { run(b, filepath.Join(fixture.Path(b, "testdata/history"), "*/*")) })
	b.Run("Hudi logs", func(b *testing.B) { run(b, filepath.Join(fixture.Path(b, "testdata/hudi/logs"), "*.zstd")) })
	b.Run("nds_q72", func(b *testing.B) {
		run(b, fixture.Shared(b, "data/public/spark-events-qualification/nds_q72_dataproc_2_2.zstd"))
	})
}
