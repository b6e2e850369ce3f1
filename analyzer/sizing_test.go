package analyzer_test

import (
	"math"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
)

// The job's other runs, which took 18 to 20 seconds, have the 16 partitions that this one lost.
func TestSizingUndoesARealRegression(t *testing.T) {
	better := analyzeFixture(t, filepath.Join("history", "09_fewer_partitions"), analyzer.Config{}).Sizing.Partitions
	usual := analyzeFixture(t, filepath.Join("history", "10_unchanged"), analyzer.Config{}).App.Lifetime().Millis().V
	if better.Value != 16 || math.Abs(app.Ratio(better.DurationMillis.V, usual).V-1) > 0.25 {
		t.Errorf("%+v, against %d ms", better, usual)
	}
}

func TestARunThatSpillsOrCachesHasNoCurve(t *testing.T) {
	for log, strained := range map[string]bool{"logs/spill_sort": true, "sizing/cores/iterate-16.zstd": true, "sizing/cores/star-16.zstd": false} {
		if s := analyzeFixture(t, log, analyzer.Config{}).Sizing; s.Strained() != strained || (len(s.Curve) == 0) != strained {
			t.Errorf("%s: %+v", log, s)
		}
	}
}

// A synthetic run has 2 cores for 100 s of two tasks, and then 8 for 10 s of eight.
func TestDynamicAllocationIsBoundedAndAFixedClusterScaled(t *testing.T) {
	const second = 1000
	run := func(dynamic string) *app.Analysis {
		lines := []string{
			appStart(), event("SparkListenerEnvironmentUpdate", `"Spark Properties":{"spark.master":"yarn","spark.dynamicAllocation.enabled":%q}`, dynamic),
			executorAdded(1, 0, 2),
		}
		stage := func(id, from, to, tasks int) {
			lines = append(lines, jobStart(id, from, id), stageSubmitted(id, from, tasks))
			for task := range tasks {
				lines = append(lines, taskEnd(id, task, from, to, "Success"))
			}
			lines = append(lines, stageCompleted(id, from, to, tasks), jobEnd(id, to))
		}
		stage(0, 0, 100*second, 2)
		lines = append(lines, executorAdded(2, 100*second, 2), executorAdded(3, 100*second, 2), executorAdded(4, 100*second, 2))
		stage(1, 100*second, 110*second, 8)
		analysis, err := analyzer.Analyze(t.Context(), memoryLog(append(lines, appEnd(110*second))...), analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return analysis
	}
	// A bound of 4 leaves the first stage alone, and gives the second two waves.
	forecast, err := analyzer.Predict(run("true"), 4)
	if want := []app.Prediction{{Cores: 4, DurationMillis: 120 * second, CoreMillis: (2*100 + 4*20) * second}}; err != nil || !slices.Equal(forecast.Predictions, want) {
		t.Errorf("dynamic: %+v, %v; want %+v", forecast, err, want)
	}
	// Half the cluster has one core until the rest arrive at 100 s. Then the first stage's other task starts.
	if forecast, err = analyzer.Predict(run("false"), 4); err != nil || forecast.Predictions[0].DurationMillis != 220*second {
		t.Errorf("fixed: %+v, %v", forecast, err)
	}
}
