package regress

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stagescan/stagescan/internal/config"
)

// TestHardCases holds the rule to the rates that docs/report.md gives for its
// weakest spots, on synthetic series of 30 values with log-normal noise.
func TestHardCases(t *testing.T) {
	const series = 2000
	l := LimitsOf(config.Report{}.RegressionThresholds(), Wall)
	for _, test := range []struct {
		name      string
		noise     float64
		slowDay   int // the one that takes 1.6 times as long
		low, high float64
	}{
		{"only the newest run is slow", 0.1, 29, 0.93, 1},
		{"only one past run is slow", 0.1, 20, 0.35, 0.55},
		{"a steady job with 25% noise", 0.25, -1, 0.1, 0.2},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		flagged := 0
		for range series {
			values := make([]float64, 30)
			for day := range values {
				values[day] = 600_000 * math.Exp(test.noise*random.NormFloat64())
				if day == test.slowDay {
					values[day] *= 1.6
				}
			}
			if slices.ContainsFunc(outliers(values, l), func(o Outlier) bool { return test.slowDay < 0 || o.index == test.slowDay }) {
				flagged++
			}
		}
		rate := float64(flagged) / series
		t.Logf("%s: %.1f%% flagged", test.name, 100*rate)
		if rate < test.low || rate > test.high {
			t.Errorf("%s: want %v to %v", test.name, test.low, test.high)
		}
	}
}
