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
	// mostChartedTables caps the lists of tables, since each table has a series.
	mostChartedTables = 100
)

// HudiWriter is the work on one Hudi table that the event logs show.
type HudiWriter struct {
	Name string `json:"table_name"`
	Path string `json:"base_path"`
	Phased
}

// TableWriter is the work on one Delta or Iceberg table.
type TableWriter struct {
	Name   string `json:"table_name"`
	Path   string `json:"table_path"`
	Format string `json:"format"`
	Phased
	// Of the writes whose logs count both.
	RowsChanged app.Opt[int64] `json:"rows_changed"`
	RowsCopied  app.Opt[int64] `json:"rows_copied"`
}

// Phased is the time of a table's operations, by phase.
type Phased struct {
	Jobs       int   `json:"jobs"`
	Operations int   `json:"operations"` // writes and table services
	Writes     int   `json:"writes"`
	Millis     int64 `json:"duration_ms"`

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
	err := b.readRunsInWindow(ctx, "hudi_spans", b.hudiRuns(), sink.Into{
		"hudi_table": &name, "base_path": &path, "operation": &operation, "started_at": &startedAt,
		"duration_ms": &millis, "phases_ms": &phases, "driver_ms": &driverMillis,
	}, func(r *Run) {
		if startedAt < b.since {
			return
		}
		w := writers.at([2]string{name, path})
		w.Name, w.Path = name, path
		w.add(r, operation == string(app.OpWrite), startedAt, millis, phases, driverMillis)
	})
	list := writers.sorted(func(x, y HudiWriter) int {
		return cmp.Or(cmp.Compare(y.Millis, x.Millis), strings.Compare(x.Name, y.Name), strings.Compare(x.Path, y.Path))
	})
	b.report.HudiWriters = list[:min(len(list), mostChartedTables)]
	for i := range b.report.HudiWriters {
		b.report.HudiWriters[i].sumPhases()
	}
	return err
}

func (b *builder) addTableWriters(ctx context.Context) error {
	writers := groups[[2]string, TableWriter]{}
	var m mention
	var operation string
	var startedAt app.Time
	var millis, driverMillis, inserted, updated, deleted, copied app.Opt[int64]
	var phases []app.Count
	err := b.readRunsInWindow(ctx, "writes", b.inWindow, sink.Into{
		"table_name": &m.name, "table_path": &m.path, "format": &m.format, "operation": &operation, "started_at": &startedAt,
		"duration_ms": &millis, "phases_ms": &phases, "driver_ms": &driverMillis,
		"rows_inserted": &inserted, "rows_updated": &updated, "rows_deleted": &deleted, "rows_copied": &copied,
	}, func(r *Run) {
		if startedAt < b.since || !millis.Valid || m.format == string(app.FormatHudi) {
			return
		}
		w := writers.at([...]string{m.format, cmp.Or(m.path, m.name)})
		both := mention{w.Name, w.Path, w.Format}.with(m)
		w.Name, w.Path, w.Format = both.name, both.path, both.format
		w.add(r, app.Operation(operation).ChangesRows(), startedAt, millis.V, phases, driverMillis.V)
		if changed := app.Sum(inserted, updated, deleted); changed.Valid && copied.Valid {
			addKnown(&w.RowsChanged, changed)
			addKnown(&w.RowsCopied, copied)
		}
	})
	list := writers.sorted(func(x, y TableWriter) int {
		return cmp.Or(cmp.Compare(y.Millis, x.Millis), strings.Compare(x.Name, y.Name), strings.Compare(x.Path, y.Path), strings.Compare(x.Format, y.Format))
	})
	b.report.TableWriters = list[:min(len(list), mostChartedTables)]
	for i := range b.report.TableWriters {
		b.report.TableWriters[i].sumPhases()
	}
	return err
}

func (w *Phased) add(r *Run, isWrite bool, startedAt app.Time, millis int64, phases []app.Count, driverMillis int64) {
	if w.Jobs, w.Operations, w.Millis = w.jobs.add(r.jobKey), w.Operations+1, w.Millis+millis; isWrite {
		w.Writes++
	}
	w.spans = append(w.spans, timed[[]app.Count]{startedAt, append(slices.Clip(phases), app.Count{Name: DriverPhase, N: driverMillis})})
}

func (w *Phased) sumPhases() {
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
