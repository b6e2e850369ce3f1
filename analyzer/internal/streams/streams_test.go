package streams

import (
	"math/rand/v2"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

// The streams in this file are synthetic. The real ones are judged in package analyzer.

var limits = Limits{MinBatches: 8, MinMillis: 180_000, OverrunShare: 0.8, StateMinRows: 100_000}

const start app.Time = 1_700_000_000_123

// simulation runs batches as Spark's ProcessingTimeExecutor does, on a source that is read to its end.
type simulation struct {
	trigger, batches int64
	rowsPerSecond    int64
	millis           func(i, rows int64) int64
	change           func(i int64, b *app.StreamBatch)
}

func (s simulation) run(random *rand.Rand) *app.Application {
	a := &app.Application{Streams: []app.Stream{{ID: "id", RunID: "run", StartedAt: start}}}
	now, previous := start+app.Time(random.Int64N(60_000)), app.Time(0)
	for i := range s.batches {
		b := app.StreamBatch{StreamID: "id", RunID: "run", BatchID: i, StartedAt: now, InputRows: app.Some(s.rowsPerSecond)}
		if i > 0 {
			b.SincePreviousMillis = app.Some(int64(now - previous))
			b.InputRows.V = max(s.rowsPerSecond*b.SincePreviousMillis.V/1000, 1)
		}
		b.Sources = []app.StreamSource{{BacklogRecords: app.Some[int64](0)}}
		b.DurationsMillis = []app.Count{{Name: "triggerExecution", N: s.millis(i, b.InputRows.V)}}
		if s.change != nil {
			s.change(i, &b)
		}
		a.Batches, a.LastEventAt = append(a.Batches, b), now
		previous, now = now, now+app.Time(b.Millis().V)
		if t := app.Time(s.trigger); t > 0 {
			now = max(now, previous/t*t+t)
		}
		now += app.Time(random.Int64N(15))
	}
	return a
}

func TestATriggerIsFoundOrUnknownButNeverWrong(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var resting, found int
	for range 5000 {
		trigger := []int64{0, 0, 500, 750, 1000, 2500, 10_000, 45_000, 60_000, 300_000}[random.IntN(10)]
		typical := 20 + random.Int64N(2*max(trigger, 5000))
		s := simulation{trigger: trigger, batches: 6 + random.Int64N(100), rowsPerSecond: 100, millis: func(int64, int64) int64 { return typical/2 + random.Int64N(typical) }}
		got := Judge(s.run(random), limits)[0].TriggerMillis
		if got.Valid && got.V != trigger {
			t.Errorf("found %d ms for a trigger of %d ms, with batches of %d ms", got.V, trigger, typical)
		}
		if 2*typical < trigger {
			if resting++; got.Valid {
				found++
			}
		}
	}
	if resting < 100 || found < resting {
		t.Errorf("found the trigger of %d of the %d streams that waited for it", found, resting)
	}
}

func TestSteadyStreamsWithNoiseAreNotBehind(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	const streams = 3000
	alarms := 0
	for range streams {
		fixed, load := 500+random.Int64N(30_000), 0.7*random.Float64()
		s := simulation{batches: 30 + random.Int64N(300), rowsPerSecond: 1000, millis: func(_, rows int64) int64 {
			return int64((float64(fixed) + load*float64(rows)) * (0.7 + 0.6*random.Float64()))
		}}
		if Judge(s.run(random), limits)[0].Pace == app.PaceFallingBehind {
			alarms++
		}
	}
	t.Logf("%d of %d streams without a trigger were called behind", alarms, streams)
	if alarms > streams/500 {
		t.Errorf("%d false alarms", alarms)
	}
}

func TestPaces(t *testing.T) {
	takes := func(millis int64) func(int64, int64) int64 { return func(int64, int64) int64 { return millis } }
	source := func(of func(i int64) app.StreamSource) func(int64, *app.StreamBatch) {
		return func(i int64, b *app.StreamBatch) { b.Sources[0] = of(i) }
	}
	silent := source(func(int64) app.StreamSource { return app.StreamSource{} })
	for name, test := range map[string]struct {
		simulation
		want app.Pace
	}{
		"a second's rows take 1.1 s":    {simulation{0, 20, 1000, func(_, rows int64) int64 { return 1000 + rows*11/10 }, nil}, app.PaceFallingBehind},
		"batches grow, but settle":      {simulation{0, 20, 1000, func(_, rows int64) int64 { return 3000 + rows*9/10 }, nil}, app.PaceKeepingUp},
		"files, within the trigger":     {simulation{10_000, 40, 10, takes(2000), silent}, app.PaceOnTime},
		"files, back to back":           {simulation{0, 40, 10, takes(9000), silent}, app.PaceUnknown},
		"a backlog that stands":         {simulation{10_000, 40, 10, takes(2000), source(func(i int64) app.StreamSource { return app.StreamSource{BacklogRecords: app.Some(900 + i%3)} })}, app.PaceKeepingUp},
		"a backlog in bytes that grows": {simulation{10_000, 40, 10, takes(2000), source(func(i int64) app.StreamSource { return app.StreamSource{BacklogBytes: app.Some(i << 20)} })}, app.PaceFallingBehind},
		"a burst just now":              {simulation{10_000, 40, 10, takes(2000), source(func(i int64) app.StreamSource { return app.StreamSource{BacklogRecords: app.Some(i / 38 * 5000)} })}, app.PaceUnknown},
	} {
		if got := Judge(test.run(rand.New(rand.NewPCG(5, 6))), limits)[0]; got.Pace != test.want {
			t.Errorf("%s: %s, want %s. %s", name, got.Pace, test.want, got.Evidence)
		}
	}
}

func TestSilenceIsIdlenessOnlyIfNothingSaysOtherwise(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*app.Application)
		want   app.Pace
	}{
		"no data":            {func(*app.Application) {}, app.PaceIdle},
		"events are missing": {func(a *app.Application) { a.Reading.Lacks = app.JobEvents }, app.PaceUnknown},
		"it left a backlog":  {func(a *app.Application) { a.Batches[39].Sources[0].BacklogRecords.V = 1 }, app.PaceUnknown},
		"a batch hangs": {func(a *app.Application) {
			a.Queries = []app.Query{{Description: "\nid = id\nrunId = run\nbatch = 40", StartedAt: a.Batches[39].StartedAt + 10_000}}
		}, app.PaceFallingBehind},
		"a batch has hung since yesterday": {func(a *app.Application) {
			a.Queries = []app.Query{{Description: "\nid = id\nrunId = run\nbatch = 40", StartedAt: a.LastEventAt}}
			a.Batches, a.Segment.Start, a.LastEventAt = nil, a.LastEventAt+3_600_000, a.LastEventAt+7*3_600_000
		}, app.PaceFallingBehind},
	} {
		a := simulation{10_000, 40, 10, func(int64, int64) int64 { return 1000 }, nil}.run(rand.New(rand.NewPCG(7, 8)))
		a.LastEventAt += 600_000
		test.change(a)
		if got := Judge(a, limits)[0]; got.Pace != test.want {
			t.Errorf("%s: %s, want %s. %s", name, got.Pace, test.want, got.Evidence)
		}
	}
}

func TestUserStateIsNotJudged(t *testing.T) {
	for operator, want := range map[string]bool{"stateStoreSave": true, "flatMapGroupsWithState": false, "": false} {
		a := simulation{10_000, 40, 10, func(int64, int64) int64 { return 1000 }, func(i int64, b *app.StreamBatch) {
			b.StateOperators = []app.StateOperator{{Name: operator, Rows: app.Some(10_000 * i), RemovedRows: app.Some[int64](0)}}
		}}.run(rand.New(rand.NewPCG(9, 10)))
		if got := Judge(a, limits)[0].StateEvidence; (got != "") != want {
			t.Errorf("%q: %q", operator, got)
		}
	}
}

// FuzzJudge gives batches that no Spark would write, under any limits.
func FuzzJudge(f *testing.F) {
	f.Add([]byte("any bytes make some batches, and more of them make a few windows of batches too"), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, floor uint8) {
		a, now := &app.Application{}, start
		for ; len(data) >= 5; data = data[5:] {
			maybe := func(b byte) app.Opt[int64] { return app.Opt[int64]{V: int64(b / 4), Valid: b%4 > 0} }
			now += 100 * app.Time(int8(data[0]))
			a.Batches = append(a.Batches, app.StreamBatch{
				StartedAt: now, SincePreviousMillis: app.Some(100 * int64(data[0])), InputRows: maybe(data[1]), NewestEventAt: start * app.Time(data[4]%2),
				DurationsMillis: []app.Count{{Name: "addBatch"}, {Name: "triggerExecution", N: 100 * int64(int8(data[2]))}},
				Sources:         []app.StreamSource{{BacklogRecords: maybe(data[3])}},
				StateOperators:  []app.StateOperator{{Name: "dedupe", Rows: maybe(data[4]), RemovedRows: app.Some[int64](0)}}[:min(data[4], 1)],
			})
		}
		for _, h := range Judge(a, Limits{MinBatches: int(floor % 16), MinMillis: int64(floor / 16)}) {
			if h.Pace == "" || h.Evidence == "" || h.BehindSince.Known() != (h.Pace == app.PaceFallingBehind) {
				t.Errorf("%+v", h)
			}
		}
	})
}
