package analyzer_test

import (
	"encoding/json"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// eachRealStream calls check with what the workload recorded of a stream, and with its runs.
func eachRealStream(t *testing.T, check func(*testing.T, *app.Analysis, fixture.Stream, []*app.StreamHealth)) {
	for _, log := range fixture.StreamLogs(t, "*") {
		analysis, err := analyzer.Analyze(t.Context(), find(t, log)[0], analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		truths, streams := fixture.Streams(t, log), app.GroupRuns(analysis.Streams)
		if len(streams) != len(truths) {
			t.Errorf("%s: %d streams, want %d", log, len(streams), len(truths))
		}
		for _, truth := range truths {
			t.Run(strings.TrimSuffix(filepath.Base(log), ".zstd")+"/"+truth.Name, func(t *testing.T) {
				i := slices.IndexFunc(streams, func(runs []*app.StreamHealth) bool { return runs[0].Name == truth.Name })
				if i < 0 {
					t.Fatal("not found")
				}
				check(t, analysis, truth, streams[i])
			})
		}
	}
}

// beyondTheLog holds the streams whose log does not show how they were built, with the pace that it does show.
var beyondTheLog = map[string]app.Pace{
	// It never waits, so it looks like a stream without a trigger.
	"3.3-factory/always_late": app.PaceKeepingUp, "4.1-factory/always_late": app.PaceKeepingUp,
	// It ran too few batches after its restart.
	"3.3-factory/shrinks": app.PaceUnknown,
	// One of its sources reports no backlog. Spark 3.3 also counts no rows for it, which hides its trigger.
	"3.3-factory/idle_partner": app.PaceUnknown, "4.1-factory/idle_partner": app.PaceOnTime,
}

func TestRealStreamsAreJudgedAsTheyWereBuilt(t *testing.T) {
	eachRealStream(t, func(t *testing.T, analysis *app.Analysis, truth fixture.Stream, runs []*app.StreamHealth) {
		last := runs[len(runs)-1]
		t.Logf("built %q, trigger %v s; found %s, %s, trigger %d ms. %s %s", truth.Pace, truth.TriggerSeconds, last.Pace, last.Status, last.TriggerMillis.V, last.Evidence, last.StateEvidence)
		rests := truth.TriggerSeconds > 0 && truth.Pace == "keeping_up"
		_, name, _ := strings.Cut(t.Name(), "/")
		if shown, hidden := beyondTheLog[name]; hidden {
			truth.Pace, rests = string(shown), false
		}
		if truth.Pace != "" && string(last.Pace) != truth.Pace {
			t.Errorf("pace %s, want %s", last.Pace, truth.Pace)
		}
		for _, run := range runs {
			if trigger := run.TriggerMillis; trigger.Valid && float64(trigger.V) != 1000*truth.TriggerSeconds {
				t.Errorf("trigger %d ms, want %v s", trigger.V, truth.TriggerSeconds)
			}
		}
		if rests && !last.TriggerMillis.Valid {
			t.Error("its trigger is unknown, though it waits for it")
		}
		for kind, want := range map[app.FindingKind]bool{
			"stream_falling_behind": truth.Pace == "falling_behind", "stream_state_unbounded": truth.Leaks, "stream_died": truth.Dies,
		} {
			if got := slices.ContainsFunc(analysis.Findings, func(f app.Finding) bool { return f.Kind == kind && f.Stream == truth.Name }); got != want {
				t.Errorf("%s: %v, want %v", kind, got, want)
			}
		}
	})
}

func batchesOf(a *app.Application, runs []*app.StreamHealth) (batches []*app.StreamBatch) {
	for _, run := range runs {
		for _, i := range run.Batches {
			batches = append(batches, &a.Batches[i])
		}
	}
	return batches
}

func TestBacklogIsWhatTheProducerSentAndTheSinkLacked(t *testing.T) {
	compared, withBacklog := 0, 0
	eachRealStream(t, func(t *testing.T, analysis *app.Analysis, truth fixture.Stream, runs []*app.StreamHealth) {
		batches := batchesOf(analysis.App, runs)
		for _, seen := range truth.Batches {
			i := slices.IndexFunc(batches, func(b *app.StreamBatch) bool {
				return b.Ran() && b.BatchID == seen.Batch && int64(b.StartedAt) <= seen.At && seen.At <= int64(b.StartedAt)+b.Millis().V
			})
			if i < 0 || seen.Waiting == nil || !batches[i].BacklogRecords().Valid {
				continue
			}
			// The sink looks a little later than Spark does. Producers send at most this much a second, at once.
			const perSecond = 10
			got, meanwhile := batches[i].BacklogRecords().V, perSecond*((seen.At-int64(batches[i].StartedAt))/1000+2)
			if got > *seen.Waiting || got < *seen.Waiting-meanwhile {
				t.Errorf("batch %d: backlog %d, but %d records were waiting", seen.Batch, got, *seen.Waiting)
			}
			if compared++; got > 0 {
				withBacklog++
			}
		}
	})
	t.Logf("%d batches compared, %d with a backlog", compared, withBacklog)
	if withBacklog < 50 {
		t.Errorf("only %d batches had a backlog", withBacklog)
	}
}

// progress is a report in the form of Spark's API, which differs from that in a log.
type progress struct {
	RunID                                      string
	Timestamp                                  time.Time
	NumInputRows                               int64
	InputRowsPerSecond, ProcessedRowsPerSecond float64
	DurationMs                                 map[string]int64
	EventTime                                  struct{ Watermark, Max time.Time }
	StateOperators                             []struct{ NumRowsTotal, NumRowsRemoved int64 }
	Sources                                    []struct{ StartOffset, EndOffset, LatestOffset any }
}

func TestBatchesHaveTheFiguresOfSparksAPI(t *testing.T) {
	compared := 0
	eachRealStream(t, func(t *testing.T, analysis *app.Analysis, truth fixture.Stream, runs []*app.StreamHealth) {
		batches := batchesOf(analysis.App, runs)
		for _, text := range truth.Progress {
			var want progress
			if err := json.Unmarshal(text, &want); err != nil {
				t.Fatal(err)
			}
			if _, ran := want.DurationMs["addBatch"]; !ran {
				continue
			}
			i := slices.IndexFunc(batches, func(b *app.StreamBatch) bool { return b.RunID == want.RunID && b.StartedAt.UTC().Equal(want.Timestamp) })
			if i < 0 {
				t.Fatalf("no batch at %v", want.Timestamp)
			}
			compared++
			if differing := differences(batches[i], &want); differing != nil {
				t.Errorf("%v differ between %+v and %s", differing, *batches[i], text)
			}
		}
	})
	t.Logf("%d batches compared", compared)
	if compared < 400 {
		t.Errorf("only %d batches were compared", compared)
	}
}

func differences(got *app.StreamBatch, want *progress) (names []string) {
	check := func(name string, same bool) {
		if !same {
			names = append(names, name)
		}
	}
	moment := func(at time.Time) app.Time { return app.Time(max(at.UnixMilli(), 0)) }
	check("rows", got.InputRows == app.Some(want.NumInputRows))
	// Spark 4.1's API rounds rates to a tenth, and gives 0 for that of a first batch.
	check("input rate", math.Abs(got.InputRate().V-want.InputRowsPerSecond) <= 0.051)
	// Spark divides by a time that ends a little after triggerExecution.
	check("processed rate", math.Abs(got.ProcessedRate().V-want.ProcessedRowsPerSecond) <= 0.051+0.1*want.ProcessedRowsPerSecond)
	check("watermark", got.Watermark == moment(want.EventTime.Watermark))
	check("newest event", got.NewestEventAt == moment(want.EventTime.Max))
	var rows, removed int64
	for _, operator := range want.StateOperators {
		rows, removed = rows+operator.NumRowsTotal, removed+operator.NumRowsRemoved
	}
	check("state", got.StateRows.V == rows && got.RemovedStateRows().V == removed && got.StateRows.Valid == (len(want.StateOperators) > 0))
	parsed := func(offset string) (value any) {
		_ = json.Unmarshal([]byte(offset), &value) // an absent offset stays nil
		return value
	}
	check("sources", len(got.Sources) == len(want.Sources))
	for i, s := range got.Sources[:min(len(got.Sources), len(want.Sources))] {
		w := want.Sources[i]
		check("offsets", reflect.DeepEqual([]any{parsed(s.StartOffset), parsed(s.EndOffset), parsed(s.LatestOffset)}, []any{w.StartOffset, w.EndOffset, w.LatestOffset}))
	}
	return names
}
