package history

import (
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Our real logs are too short to reach these units. The texts follow Spark's Utils.bytesToString and msDurationToString.
func TestMetricsInLargeUnits(t *testing.T) {
	for _, c := range []struct {
		kind  string
		value int64
		want  string
	}{
		{"size", 2047, "2047.0 B"}, {"size", 2304, "2.3 KiB"}, {"size", 5 << 40, "5.0 TiB"},
		{"timing", 1250, "1.3 s"}, {"timing", 135_000, "2.3 m"}, {"timing", 5_400_000, "1.50 h"}, {"nsTiming", 999_999_999, "999 ms"},
		{"average", 12_345, "1,234.5"}, {"average", 10, "1"}, {"sum", 1_234_567, "1,234,567"},
	} {
		if got := metricText(c.kind, app.MetricSpread{N: 1, Sum: c.value}); got != c.want {
			t.Errorf("%s %d is %q, want %q", c.kind, c.value, got, c.want)
		}
	}
}
