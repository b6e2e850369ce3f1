package analyzer_test

import (
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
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

// BenchmarkSimulateAgainstReplay builds the model of a synthetic run of 200,000 stages and
// predicts it on four other numbers of cores, as a scan does. Run it with -cpu 1, where time is CPU.
func BenchmarkSimulateAgainstReplay(b *testing.B) {
	const stages, tasks, millis = 200_000, 8, 200
	lines := []string{appStart(), executorAdded(1, 0, tasks)}
	for stage := range stages {
		at := stage * millis
		lines = append(lines, jobStart(stage, at, stage), stageSubmitted(stage, at, tasks))
		for task := range tasks {
			lines = append(lines, taskEnd(stage, task, at, at+100+task*10, "Success"))
		}
		lines = append(lines, stageCompleted(stage, at, at+180, tasks), jobEnd(stage, at+180))
	}
	log := memoryLog(append(lines, appEnd(stages*millis))...)

	var replaying, simulating time.Duration
	for b.Loop() {
		start := time.Now()
		analysis := &app.Analysis{App: replay(b, log)}
		replaying += time.Since(start)

		start = time.Now()
		forecast, err := analyzer.Predict(analysis, 4, 5, 6, 7)
		simulating += time.Since(start)
		if err != nil || forecast.Predictions[0].DurationMillis <= forecast.ModelMillis {
			b.Fatal(forecast, err)
		}
	}
	b.ReportMetric(replaying.Seconds()/float64(b.N), "replay-s")
	b.ReportMetric(simulating.Seconds()/replaying.Seconds(), "simulate/replay")
}
