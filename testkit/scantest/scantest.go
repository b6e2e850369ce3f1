// Package scantest scans logs into temporary datasets, through the real
// coordinator, queue and worker.
package scantest

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/worker"
)

// Scan scans paths or URLs into a new dataset and returns its path.
func Scan(tb testing.TB, sources ...string) string {
	tb.Helper()
	dest := filepath.Join(tb.TempDir(), "dataset")
	Into(tb, dest, coordinator.Scan{}, sources...)
	return dest
}

// Into scans paths or URLs into dest, with the other settings of scan. Logs
// that fail do not fail the test; the summary lists them.
func Into(tb testing.TB, dest string, scan coordinator.Scan, sources ...string) *coordinator.ScanSummary {
	tb.Helper()
	scan.Dest = storetest.URL(tb, dest)
	for _, source := range sources {
		scan.Sources = append(scan.Sources, storetest.URL(tb, source))
	}
	local := Start(tb, new(store.Opener))
	defer local.Close()
	summary, err := local.Scan(tb.Context(), scan)
	if err != nil {
		tb.Fatalf("scan %q: %v", sources, err)
	}
	return summary
}

// Start returns a coordinator with its own queue and worker, which retries
// without delay and stops when the test ends.
func Start(tb testing.TB, opener *store.Opener) *coordinator.Local {
	tb.Helper()
	local, err := coordinator.StartLocal(tb.Context(), opener, coordinator.Config{Poll: 200 * time.Millisecond}, worker.Config{RetryDelay: time.Millisecond})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(local.Close)
	return local
}

// Open opens the dataset at a path or URL.
func Open(tb testing.TB, dest string) *sink.View {
	tb.Helper()
	dataset, err := sink.Open(tb.Context(), dest)
	if err != nil {
		tb.Fatal(err)
	}
	return dataset
}
