package findings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// stream adds a run of a synthetic stream with a trigger of 10 s, whose batches take a second and 100 rows unless change says otherwise.
func (r *run) stream(batches int, change func(i int64, b *app.StreamBatch)) *app.Stream {
	const trigger = 10 * second
	s := app.Stream{ID: "id", RunID: fmt.Sprint("run-", len(r.App.Streams)), Name: "clicks", StartedAt: r.now}
	previous := r.now
	for i := range int64(batches) {
		r.now = max(r.now, previous/trigger*trigger+trigger)
		b := app.StreamBatch{
			StreamID: s.ID, RunID: s.RunID, BatchID: i, StartedAt: r.now, InputRows: app.Some[int64](100), SincePreviousMillis: app.Some(int64(r.now - previous)),
			DurationsMillis: []app.Count{{Name: "triggerExecution", N: second}}, Sources: []app.StreamSource{{BacklogRecords: app.Some[int64](0)}},
		}
		change(i, &b)
		previous, r.now = r.now, r.now+app.Time(b.Millis().V)
		r.App.Batches = append(r.App.Batches, b)
	}
	s.EndedAt, r.App.LastEventAt = r.now, r.now
	r.App.Streams = append(r.App.Streams, s)
	return &r.App.Streams[len(r.App.Streams)-1]
}

func steady(int64, *app.StreamBatch) {}

func backlogOf(records func(i int64) int64) func(int64, *app.StreamBatch) {
	return func(i int64, b *app.StreamBatch) { b.Sources[0].BacklogRecords = app.Some(records(i)) }
}

func stateOf(rows func(i int64) int64) func(int64, *app.StreamBatch) {
	return func(i int64, b *app.StreamBatch) {
		b.StateOperators = []app.StateOperator{{Name: "dedupe", Rows: app.Some(rows(i)), RemovedRows: app.Some[int64](0)}}
	}
}

func (r *run) failStream(s *app.Stream, signature string) {
	s.Failed = true
	r.App.Failures = append(r.App.Failures, app.Failure{Kind: app.StreamFailure, FirstAt: s.EndedAt, Signature: signature})
}

var streamBoundaries = map[*kind][]boundary{
	&streamBehind: {
		{10_001, 10_000, func(r *run, n int64) {
			r.stream(40, func(i int64, b *app.StreamBatch) {
				if i >= 10 {
					b.DurationsMillis[0].N = n
				}
			})
		}},
		{5, 3, func(r *run, n int64) { r.stream(40, backlogOf(func(i int64) int64 { return n * i })) }},
		{20, 19, func(r *run, n int64) { r.stream(int(n), backlogOf(func(i int64) int64 { return 50 * i })) }}, // three minutes
		{3, 30, func(r *run, n int64) { // a restart clears it only once it can be judged
			r.stream(40, backlogOf(func(i int64) int64 { return 50 * i }))
			r.stream(int(n), backlogOf(func(i int64) int64 { return 2000 - 50*i }))
		}},
		{400, 100, func(r *run, n int64) { // it was behind for a while, and is well again
			r.stream(2000, backlogOf(func(i int64) int64 { return 50 * max(min(i, 8*n-3*i), 0) }))
		}},
	},
	&streamState: {
		{2565, 2564, func(r *run, n int64) { r.stream(40, stateOf(func(i int64) int64 { return n * i })) }},
		{40, 25, func(r *run, n int64) { r.stream(40, stateOf(func(i int64) int64 { return 10_000 * min(i, n) })) }},
	},
	&streamDied: {
		{0, 1, func(r *run, n int64) {
			r.failStream(r.stream(3, steady), "java.io.IOException: disk full")
			for range n {
				r.stream(1, steady)
			}
		}},
		{0, 1, func(r *run, n int64) {
			r.failStream(r.stream(3, steady), []string{"java.io.IOException: disk full", "org.apache.spark.SparkException: Job # cancelled because SparkContext was shut down"}[n])
		}},
	},
}

func TestAStreamIsBehindHoweverFewCoresItHas(t *testing.T) {
	r := newRun()
	r.stage(testCores, 600*minute) // against this, the stream holds nothing
	r.stream(40, backlogOf(func(i int64) int64 { return 50 * i }))
	if f, fired := findKind(r, &streamBehind); !fired || f.RecoverableCoreMillis.Valid || f.Stream != "clicks" {
		t.Errorf("fired %v: %+v", fired, f)
	}
}

func TestAdviceFollowsWhyAStreamIsBehind(t *testing.T) {
	for want, steps := range map[string][]app.Count{
		"raise its limit":      {{Name: "addBatch", N: 900}, {Name: "triggerExecution", N: second}},
		"more cores":           {{Name: "addBatch", N: 9 * second}, {Name: "latestOffset", N: 500}, {Name: "triggerExecution", N: 9500}},
		"looking for new data": {{Name: "addBatch", N: 500}, {Name: "latestOffset", N: 9 * second}, {Name: "triggerExecution", N: 9500}},
	} {
		r := newRun()
		r.stream(40, func(i int64, b *app.StreamBatch) { b.DurationsMillis, b.Sources[0].BacklogRecords.V = steps, 50*i })
		if f, _ := findKind(r, &streamBehind); !strings.Contains(f.Advice, want) {
			t.Errorf("advice %q, want %q", f.Advice, want)
		}
	}
}
