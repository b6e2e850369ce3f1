package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

const (
	// DriverPhase stands among the phases for the time in which none of a commit's stages ran.
	DriverPhase = "DRIVER"
	// mostHudiTables caps the lists of tables, since each table has a series.
	mostHudiTables = 100
)

// HudiWriter is the work on one Hudi table that the event logs show.
type HudiWriter struct {
	Name       string `json:"table_name"`
	Path       string `json:"base_path"`
	Jobs       int    `json:"jobs"`
	Operations int    `json:"operations"` // writes and table services
	Writes     int    `json:"writes"`
	Millis     int64  `json:"duration_ms"`

	PhaseMillis map[string]int64 `json:"phases_ms"`
	TopPhase    string           `json:"top_phase"`
	StepMillis  int64            `json:"step_ms"`
	Steps       []PhaseStep      `json:"steps"`

	jobs  distinct
	spans []timed[[]app.Count]
}

// PhaseStep is the time by phase of the operations that started in one step of time.
type PhaseStep struct {
	At          time.Time        `json:"at"`
	PhaseMillis map[string]int64 `json:"phases_ms"`
}

type timed[T any] struct {
	at app.Time
	v  T
}

// inSteps groups items, of which there is at least one, into steps of a round
// length: the shortest that gives a chart about 40 bars or fewer.
func inSteps[T any](items []timed[T], step func(at time.Time, items []T)) (stepMillis int64) {
	const most = 40
	slices.SortStableFunc(items, func(a, b timed[T]) int { return cmp.Compare(a.at, b.at) })
	extent := items[len(items)-1].at.UTC().Sub(items[0].at.UTC())
	length := (extent/most/day + 1) * day
	for _, shorter := range []time.Duration{6 * time.Hour, time.Hour, 10 * time.Minute, time.Minute, 10 * time.Second, time.Second} {
		if extent <= most*shorter {
			length = shorter
		}
	}
	steps := map[app.Time][]T{}
	for _, item := range items {
		start := item.at - item.at%app.Time(length.Milliseconds())
		steps[start] = append(steps[start], item.v)
	}
	for _, start := range slices.Sorted(maps.Keys(steps)) {
		step(start.UTC(), steps[start])
	}
	return length.Milliseconds()
}

func (b *builder) addHudiWriters(ctx context.Context) error {
	writers := groups[[2]string, HudiWriter]{}
	var name, path, operation string
	var startedAt app.Time
	var millis, driverMillis int64
	var phases []app.Count
	err := b.readRuns(ctx, "hudi_spans", b.hudiRuns(), sink.Into{
		"hudi_table": &name, "base_path": &path, "operation": &operation, "started_at": &startedAt,
		"duration_ms": &millis, "phases_ms": &phases, "driver_ms": &driverMillis,
	}, func(r *Run) {
		if startedAt < b.since {
			return
		}
		w := writers.at([2]string{name, path})
		w.Name, w.Path, w.Jobs = name, path, w.jobs.add(r.jobKey)
		w.Operations++
		if operation == string(app.OpWrite) {
			w.Writes++
		}
		w.Millis += millis
		w.spans = append(w.spans, timed[[]app.Count]{startedAt, append(slices.Clip(phases), app.Count{Name: DriverPhase, N: driverMillis})})
	})
	list := writers.sorted(func(x, y HudiWriter) int {
		return cmp.Or(cmp.Compare(y.Millis, x.Millis), strings.Compare(x.Name, y.Name), strings.Compare(x.Path, y.Path))
	})
	b.report.HudiWriters = list[:min(len(list), mostHudiTables)]
	for i := range b.report.HudiWriters {
		b.report.HudiWriters[i].sumPhases()
	}
	return err
}

func (w *HudiWriter) sumPhases() {
	w.PhaseMillis = map[string]int64{}
	w.StepMillis = inSteps(w.spans, func(at time.Time, spans [][]app.Count) {
		step := PhaseStep{at, map[string]int64{}}
		for _, phase := range slices.Concat(spans...) {
			step.PhaseMillis[phase.Name] += phase.N
			w.PhaseMillis[phase.Name] += phase.N
		}
		w.Steps = append(w.Steps, step)
	})
	w.TopPhase = slices.MaxFunc(slices.Sorted(maps.Keys(w.PhaseMillis)), func(a, b string) int {
		return cmp.Compare(w.PhaseMillis[a], w.PhaseMillis[b])
	})
}
