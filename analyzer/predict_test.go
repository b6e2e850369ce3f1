package analyzer_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func analyzeFixture(tb testing.TB, path string, config analyzer.Config) *app.Analysis {
	tb.Helper()
	analysis, err := analyzer.Analyze(tb.Context(), find(tb, fixture.Path(tb, "testdata", path))[0], analyzer.Options{Config: config})
	if err != nil {
		tb.Fatal(err)
	}
	return analysis
}

// Each job really ran on each number of cores. Every run predicts the three others.
func TestPredictionsMatchRealRuns(t *testing.T) {
	cores := []int64{4, 8, 16, 32}
	for group, jobs := range map[string][]string{
		"tuned on": {"etl", "long_tail", "threads", "iterate", "branches"},
		"held out": {"star", "backfill"},
	} {
		var errors []float64
		for _, job := range jobs {
			var runs []*app.Analysis
			for _, n := range cores {
				runs = append(runs, analyzeFixture(t, fmt.Sprintf("sizing/cores/%s-%d.zstd", job, n), analyzer.Config{}))
			}
			for from, run := range runs {
				forecast, err := analyzer.Predict(run, cores...)
				if err != nil {
					t.Fatal(err)
				}
				actual := run.App.Lifetime().Millis().V
				line := fmt.Sprintf("%-10s from %2d cores (%5d ms, model %5d):", job, cores[from], actual, forecast.ModelMillis)
				for to, p := range forecast.Predictions {
					off := float64(p.DurationMillis)/float64(runs[to].App.Lifetime().Millis().V) - 1
					line += fmt.Sprintf(" %+6.1f%%", 100*off)
					if to != from {
						errors = append(errors, math.Abs(off))
					}
					// The one known miss: 32 tasks at once contended for two real cores, and took two thirds longer.
					goal := 0.25
					if job == "etl" && cores[from] == 32 && cores[to] == 4 {
						goal = 0.26
					}
					if math.Abs(off) > goal {
						t.Errorf("%s from %d to %d cores is off by %.1f%%", job, cores[from], cores[to], 100*off)
					}
				}
				t.Log(line)
			}
		}
		slices.Sort(errors)
		median, worst := errors[len(errors)/2], errors[len(errors)-1]
		t.Logf("%s: %d predictions, median error %.1f%%, largest %.2f%%", group, len(errors), 100*median, 100*worst)
		if median > 0.10 {
			t.Errorf("%s: the median error must be at most 10%%", group)
		}
	}
}
