package fleetgen

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func load(t *testing.T) []*app.Application {
	t.Helper()
	logs, err := Load(t.Context(), fixture.Path(t, "testdata/history/01_unchanged"), fixture.Path(t, "testdata/history/14_bad_row"))
	if err != nil {
		t.Fatal(err)
	}
	return logs
}

func runsByJob(t *testing.T, spec Spec, logs []*app.Application) map[Job][]*app.Application {
	t.Helper()
	f, err := New(spec, logs)
	if err != nil {
		t.Fatal(err)
	}
	runs := map[Job][]*app.Application{}
	for job, run := range f.Runs() {
		key := Job{Name: job.Name, Change: job.Change, FromDay: job.FromDay, Factor: job.Factor}
		runs[key] = append(runs[key], run)
	}
	return runs
}

func TestTheSeedAloneDecides(t *testing.T) {
	logs, spec := load(t), Default(60, 14)
	first := runsByJob(t, spec, logs)
	if !reflect.DeepEqual(logs, load(t)) {
		t.Error("generating changed the logs")
	}
	if !reflect.DeepEqual(first, runsByJob(t, spec, logs)) {
		t.Error("one seed gave two fleets")
	}
	if spec.Seed++; reflect.DeepEqual(first, runsByJob(t, spec, logs)) {
		t.Error("two seeds gave one fleet")
	}
}

func wallMillis(a *app.Application) float64 { return float64(a.Lifetime().Millis().V) }

func TestRegressionsHaveTheirFactor(t *testing.T) {
	spec := Default(12, 14)
	spec.Noise, spec.Regressed = 0, 1
	for job, runs := range runsByJob(t, spec, load(t)) {
		before, after := wallMillis(runs[job.FromDay-1]), wallMillis(runs[job.FromDay])
		if job.Factor < 1.6 || math.Abs(after/before-job.Factor) > 0.001 || before < float64((5*time.Minute).Milliseconds()) {
			t.Errorf("%s, %s: went from %.0f to %.0f ms, want %.2f times", job.Name, job.Change, before, after, job.Factor)
		}
	}
}

func TestNoiseHasItsSize(t *testing.T) {
	var squares, n float64
	for job, runs := range runsByJob(t, Default(100, 30), load(t)) {
		for i := 1; i < len(runs) && job.Change == Steady; i++ {
			step := math.Log(wallMillis(runs[i]) / wallMillis(runs[i-1]))
			squares, n = squares+step*step, n+1
		}
	}
	// A step between two runs has twice the variance of one.
	if noise := math.Sqrt(squares / n / 2); n == 0 || math.Abs(noise-0.1) > 0.005 {
		t.Errorf("noise = %.3f, want 0.1", noise)
	}
}
