package archive

import (
	"context"
	"fmt"
	"runtime"
	"testing"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// syntheticStore lists logs that do not exist, with names and versions as long as YARN's and S3's.
type syntheticStore struct {
	store.Store
	logs     int
	patterns []string
}

func (s syntheticStore) List(_ context.Context, _ string, _ store.ListOptions, visit func(store.Object) error) error {
	for i := range s.logs {
		id := fmt.Sprintf("application_1700000000000_%07d", i)
		for _, pattern := range s.patterns {
			key := fmt.Sprintf(pattern, id)
			if err := visit(store.Object{Key: key, Size: int64(len(contentOf(key))), Version: fmt.Sprintf("%032x", i)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// BenchmarkListMillion reports the live heap at its peak, when the first log is visited.
func BenchmarkListMillion(b *testing.B) {
	for name, patterns := range map[string][]string{
		"single":  {"%s.zstd"},
		"rolling": {"eventlog_v2_%[1]s/appstatus_%[1]s", "eventlog_v2_%[1]s/events_1_%[1]s.zstd"},
	} {
		b.Run(name, func(b *testing.B) {
			opener := &store.Opener{Wrap: func(s store.Store) store.Store { return syntheticStore{s, 1_000_000, patterns} }}
			source := storetest.Local(b).URL()
			for b.Loop() {
				var stats runtime.MemStats
				check(b, List(b.Context(), opener, []place.URL{source}, Options{}, func(Log) error {
					if stats.HeapAlloc == 0 {
						runtime.GC()
						runtime.ReadMemStats(&stats)
					}
					return nil
				}))
				b.ReportMetric(float64(stats.HeapAlloc)/1e6, "live-MB")
			}
		})
	}
}
