package fleetview

import (
	"flag"
	"runtime/debug"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/testkit/dataset"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/fleetgen"
	"github.com/stagescan/stagescan/testkit/scantest"
)

var benchDataset = flag.String("dataset", "", "benchmark on this dataset, rather than generate 2,000 jobs over 30 days")

func generate(tb testing.TB, spec fleetgen.Spec) string {
	tb.Helper()
	var locations []string
	for _, path := range fleetgen.ProjectLogs {
		locations = append(locations, fixture.Path(tb, path))
	}
	logs, err := fleetgen.Load(tb.Context(), locations...)
	if err != nil {
		tb.Fatal(err)
	}
	plan, err := fleetgen.New(spec, logs)
	if err != nil {
		tb.Fatal(err)
	}
	dest := tb.TempDir()
	if err := dataset.Write(tb.Context(), dest, 1, plan.Analyses()); err != nil {
		tb.Fatal(err)
	}
	return dest
}

// BenchmarkReport goes from a dataset on disk to the HTML page.
func BenchmarkReport(b *testing.B) {
	dest := *benchDataset
	if dest == "" {
		dest = generate(b, fleetgen.Default(2000, 30))
	}
	data := scantest.Open(b, dest)
	peak := watchMemory()
	var size int
	for b.Loop() {
		report, err := fleet.Build(b.Context(), data, fleet.Options{})
		if err != nil {
			b.Fatal(err)
		}
		size = len(render(b, writeHTML, report))
	}
	b.ReportMetric(float64(size)/1e6, "page-MB")
	b.ReportMetric(float64(peak())/1e6, "peak-MB")
}

// watchMemory samples the memory that Go holds from the system, until the function that it returns is called.
func watchMemory() (peak func() uint64) {
	debug.FreeOSMemory()
	result := make(chan uint64)
	go func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		var most uint64
		for tick := time.Tick(10 * time.Millisecond); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-tick:
			case result <- most:
				return
			}
		}
	}()
	return func() uint64 { return <-result }
}
