package fleet_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

// scanStreams scans a real log as it was just before its workload began to stop the streams.
func scanStreams(t *testing.T) string {
	text := fixture.Unzstd(t, fixture.StreamLogs(t, "3.5-shop")[0])
	cut, ends := 0, 0
	for line := range bytes.Lines(text) {
		if bytes.Contains(line, []byte("QueryTerminatedEvent")) {
			if ends++; ends > 4 { // two that fail, one that is stopped early, and one for its outage
				break
			}
		}
		cut += len(line)
	}
	path := filepath.Join(t.TempDir(), "local-1.inprogress")
	if err := os.WriteFile(path, text[:cut], 0o600); err != nil {
		t.Fatal(err)
	}
	return scantest.Scan(t, path)
}

func streamIncidents(r *fleet.Report) (list []string) {
	for _, in := range r.Incidents {
		if in.Stream != "" {
			list = append(list, fmt.Sprintf("%s %s new=%v", in.Kind, in.Stream, in.New))
		}
	}
	slices.Sort(list)
	return list
}

func TestRealStreamsInTroubleAreIncidents(t *testing.T) {
	report := build(t, scanStreams(t), fleet.Options{})
	var want []string
	for _, truth := range fixture.Streams(t, fixture.StreamLogs(t, "3.5-shop")[0]) {
		i := slices.IndexFunc(report.Streams, func(s fleet.Stream) bool { return s.Name == truth.Name })
		if i < 0 {
			t.Fatalf("%s is not listed", truth.Name)
		}
		if s := report.Streams[i]; truth.Pace != "" && string(s.Pace) != truth.Pace || (s.StateEvidence != "") != truth.Leaks || len(s.Steps) == 0 {
			t.Errorf("%s: %s, %q, %d steps", truth.Name, s.Pace, s.StateEvidence, len(s.Steps))
		}
		if truth.Dies {
			want = append(want, "stream_died "+truth.Name+" new=true")
		} else if truth.Pace == "falling_behind" {
			want = append(want, "stream_falling_behind "+truth.Name+" new=true")
		}
	}
	if slices.Sort(want); !slices.Equal(streamIncidents(report), want) {
		t.Errorf("incidents %q, want %q", streamIncidents(report), want)
	}
	if alerts := report.Alerts(); alerts[config.AlertFailures] != len(want) {
		t.Errorf("alerts %v", alerts)
	}
	for _, kind := range []string{"stream_falling_behind", "stream_state_unbounded", "stream_died"} {
		if !slices.ContainsFunc(report.Waste, func(w fleet.Waste) bool { return w.Kind == kind && !w.RecoverableCoreMillis.Valid }) {
			t.Errorf("%s is not among the findings", kind)
		}
	}
}

// syntheticStream is an application with one stream that has a row and 24 batches for each of some days, all in no order.
func syntheticStream(job, id, name string, from, to int, change func(d int, h *app.StreamHealth, batchMillis *int64)) *app.Analysis {
	a := runOf(job, from, func(s *synthetic) { s.App.Completed, s.Outcome.Kind = false, app.OutcomeRunning })
	stream := app.Stream{ID: id, RunID: a.Key, Name: name, StartedAt: a.App.StartedAt}
	for d := from; d < to; d++ {
		first, millis := app.Time(date(d).UnixMilli()+60*minute), int64(5000)
		h := app.StreamHealth{
			Stream: stream, Status: app.StreamActive, Pace: app.PaceKeepingUp, TriggerMillis: app.Some[int64](10_000),
			FirstBatchAt: first, LastBatchAt: first + app.Time(23*55*minute), SeenAt: first + app.Time(23*55*minute),
		}
		if change != nil {
			change(d, &h, &millis)
		}
		for i := range int64(24) {
			a.App.Batches = append(a.App.Batches, app.StreamBatch{
				RunID: h.RunID, StartedAt: first + app.Time(i*55*minute), InputRows: app.Some[int64](100), DurationsMillis: []app.Count{{Name: "triggerExecution", N: millis}},
			})
		}
		h.RecentBatchMillis = app.Some(millis)
		a.Streams, a.App.LastEventAt, a.App.EndedAt = append(a.Streams, h), h.SeenAt, 0
	}
	random := rand.New(rand.NewPCG(1, 2))
	random.Shuffle(len(a.Streams), func(i, j int) { a.Streams[i], a.Streams[j] = a.Streams[j], a.Streams[i] })
	random.Shuffle(len(a.App.Batches), func(i, j int) { a.App.Batches[i], a.App.Batches[j] = a.App.Batches[j], a.App.Batches[i] })
	return a
}

func diesOn(day int) func(int, *app.StreamHealth, *int64) {
	return func(d int, h *app.StreamHealth, _ *int64) {
		if d == day {
			h.Status = app.StreamDied
		}
	}
}

func TestAStreamsPastSpansItsRestarts(t *testing.T) {
	slow := func(_ int, _ *app.StreamHealth, millis *int64) { *millis = 9000 }
	report := build(t, write(t, []*app.Analysis{
		syntheticStream("old name", "same checkpoint", "", 0, 9, diesOn(8)), syntheticStream("new name", "same checkpoint", "", 9, 10, slow),
		syntheticStream("afresh", "a", "clicks", 0, 9, diesOn(8)), syntheticStream("afresh", "b", "clicks", 9, 10, slow),
	}), fleet.Options{})
	if len(report.Streams) != 2 || streamIncidents(report) != nil {
		t.Fatalf("%d streams, incidents %q", len(report.Streams), streamIncidents(report))
	}
	for _, s := range report.Streams {
		var batches int64
		for _, step := range s.Steps {
			batches += step.Batches
		}
		if s.Past.Change != flow.Slower || s.Past.UsualBatchMillis.V != 5000 || s.Runs != 2 || s.FailedRuns != 1 || batches != 240 || len(s.Steps) > flow.MostSteps {
			t.Errorf("%s: %+v; %d runs, %d failed, %d batches", s.JobKey, s.Past, s.Runs, s.FailedRuns, batches)
		}
	}
}

func TestOnlyTroubleThatLastsIsAnIncident(t *testing.T) {
	behind := func(from, to int, status app.StreamStatus) func(int, *app.StreamHealth, *int64) {
		return func(d int, h *app.StreamHealth, _ *int64) {
			if from <= d && d < to {
				h.Pace, h.BehindSince, h.Status = app.PaceFallingBehind, h.FirstBatchAt, status
			}
		}
	}
	stream := func(name string, to int, change func(int, *app.StreamHealth, *int64)) *app.Analysis {
		return syntheticStream(name, name, name, 0, to, change)
	}
	livesOn, withItsApp, otherTenant := stream("lives on", 2, diesOn(1)), stream("with its application", 10, diesOn(9)), syntheticStream("tenants", "b", "tenant", 1, 10, nil)
	livesOn.App.LastEventAt, withItsApp.Outcome.Kind, otherTenant.Identity.Arguments = otherTenant.App.LastEventAt, app.OutcomeFailed, "--tenant b"
	dest := write(t, []*app.Analysis{
		stream("since today", 10, behind(9, 10, app.StreamActive)), stream("for days", 10, behind(6, 10, app.StreamActive)),
		stream("recovered", 10, behind(3, 6, app.StreamActive)), stream("stopped", 10, behind(9, 10, app.StreamStopped)),
		stream("never waits", 10, func(d int, h *app.StreamHealth, millis *int64) {
			if d >= 8 {
				h.TriggerMillis, *millis = app.Opt[int64]{}, 12_000
			}
		}),
		stream("died long ago", 2, diesOn(1)), livesOn, withItsApp, syntheticStream("tenants", "a", "tenant", 0, 10, diesOn(9)), otherTenant,
	})
	want := []string{
		"stream_died lives on new=false", "stream_died tenant new=true", "stream_falling_behind for days new=false",
		"stream_falling_behind never waits new=false", "stream_falling_behind since today new=true",
	}
	if got := streamIncidents(build(t, dest, fleet.Options{})); !slices.Equal(got, want) {
		t.Errorf("incidents %q, want %q", got, want)
	}

	until := date(5).Add(12 * time.Hour)
	earlier := build(t, dest, fleet.Options{Until: until})
	for _, s := range earlier.Streams {
		if (s.Pace == app.PaceFallingBehind) != (s.Name == "recovered") || !s.Steps[len(s.Steps)-1].At.Before(until) {
			t.Errorf("on day 5, %s is %s and charted up to %v", s.Name, s.Pace, s.Steps[len(s.Steps)-1].At)
		}
	}
	if len(earlier.Streams) != 10 {
		t.Errorf("%d streams on day 5", len(earlier.Streams))
	}
}
