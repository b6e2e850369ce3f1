package analyzer_test

import (
	"context"
	"fmt"
	"log"

	"github.com/stagescan/stagescan/analyzer"
)

func ExampleAnalyze() {
	eventLog := analyzer.File("../testdata/logs/old_spark24/local-1798166904473.lz4")
	analysis, err := analyzer.Analyze(context.Background(), eventLog, analyzer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	a := analysis.App
	fmt.Printf("%s on Spark %s ran %d jobs in %d ms\n", a.Name, a.Version(), len(a.Jobs), a.Lifetime().Millis().V)
	// Output: legacy-report on Spark 2.4.6 ran 3 jobs in 14018 ms
}

// A rolling log is its parts, in order.
func ExampleLog() {
	const dir = "../testdata/logs/killed_rolling_lz4/eventlog_v2_local-1798166850574"
	eventLog := analyzer.Log{URL: dir, InProgress: true}
	for _, name := range []string{"events_1_local-1798166850574.lz4", "events_2_local-1798166850574.lz4"} {
		eventLog.Parts = append(eventLog.Parts, analyzer.File(dir+"/"+name).Parts...)
	}
	a, err := analyzer.Replay(context.Background(), eventLog, analyzer.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(a.ID, "completed:", a.Completed, "partial:", a.Reading.Partial())
	// Output: local-1798166850574 completed: false partial: true
}

// A snapshot lets new rules run without the log.
func ExampleCapture() {
	eventLog := analyzer.File("../testdata/logs/sql_aqe_skew/local-1798166576088")
	snapshot, err := analyzer.Capture(context.Background(), eventLog, nil, analyzer.Limits{})
	if err != nil {
		log.Fatal(err)
	}
	stored := snapshot.Encode()

	loaded, err := analyzer.DecodeSnapshot(stored)
	if err != nil {
		log.Fatal(err)
	}
	analysis, err := analyzer.Explain(eventLog.URL, loaded.App, analyzer.Options{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(analysis.App.Name, len(analysis.App.Jobs), "jobs")
	// Output: orders-daily 8 jobs
}
