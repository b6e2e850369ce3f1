package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/sink"
)

// origin says which run or commit a sample measures.
type origin struct {
	run       *Run
	commit    *commit // nil for a whole run
	arguments string  // of its series
}

// commitID is a row of hudi_spans, or else of writes.
type commitID struct{ span, write app.Opt[int] }

// commit is one operation on a table.
type commit struct {
	commitID
	format, table, path, operation, writeType, instant string
}

func (b *builder) hudiRuns() []*Run {
	return slices.DeleteFunc(slices.Clone(b.inWindow), func(r *Run) bool { return !r.usesHudi })
}

// sampleOfRun adds up the attempts of an application.
func (b *builder) sampleOfRun(r *Run, arguments string) *regress.Sample {
	s := b.newSample(origin{run: r, arguments: arguments}, app.Span{Start: r.began(), End: r.LastEventAt}, r.WallMillis.V, r.noJobMillis)
	s.Retries, s.Values[regress.Core] = len(r.earlier), r.AllocatedCoreMillis.V
	if r.WallMillis.Valid {
		s.Values[regress.Wall] += int64(r.StartedAt - r.began())
	}
	for _, attempt := range r.earlier {
		if r.AllocatedCoreMillis.Valid {
			s.Values[regress.Core] += attempt.AllocatedCoreMillis.V
		}
	}
	return s
}

func (b *builder) newSample(from origin, during app.Span, wallMillis int64, driverMillis app.Opt[int64]) *regress.Sample {
	s := &regress.Sample{
		StartedAt: during.Start, EndedAt: during.End, DriverMillis: driverMillis,
		InputBytes: from.run.InputBytes.V, PeakCores: from.run.cores.V, SparkVersion: from.run.sparkVersion,
	}
	s.Values[regress.Wall], b.origins[s] = wallMillis, from
	return s
}

// minRuns is how many earlier runs a job needs before anything is said of it.
func (b *builder) minRuns() int { return regress.LimitsOf(b.thresholds, regress.Wall).History }

// trend has the window's samples, after as many earlier ones as give a short window some context.
func (b *builder) trend(h regress.History, m regress.Metric) (points []Point) {
	const least = 20
	known := h.Known(m)
	for i, s := range known {
		if s.EndedAt >= b.since || i >= len(known)-least {
			points = append(points, Point{s.StartedAt, s.Values[m], s.Outliers[m] != nil})
		}
	}
	return points
}

// runHistories gives each series its history, and returns them.
func (b *builder) runHistories() (histories []regress.History) {
	for _, job := range b.jobs {
		for _, s := range job.series {
			for _, r := range s.runs {
				if r.comparable() && r.recurs() {
					s.history = append(s.history, b.sampleOfRun(r, s.arguments))
				}
			}
			histories = append(histories, s.history)
		}
	}
	return histories
}

// commitHistories has a series for each kind of work that an application repeated on a table.
func (b *builder) commitHistories(ctx context.Context) ([]regress.History, error) {
	// A streamer's ongoing regression shows in any window, also if the streamer fell silent before it.
	runs := slices.DeleteFunc(slices.Clone(b.history), func(r *Run) bool { return r.LastEventAt < min(b.since, before(b.asOf, newsAge)) })
	series := groups[[6]string, regress.History]{}
	var c commit
	var startedAt app.Time
	var wallMillis, driverMillis app.Opt[int64]
	var failed bool
	read := func(table string, runs []*Run, into sink.Into, counts func() bool) error {
		maps.Copy(into, sink.Into{"operation": &c.operation, "started_at": &startedAt, "duration_ms": &wallMillis, "driver_ms": &driverMillis, "failed": &failed})
		return b.readRuns(ctx, table, runs, into, func(r *Run) {
			if !failed && wallMillis.Valid && counts() {
				h := series.at([...]string{r.Key, c.format, c.table, c.path, c.operation, c.writeType})
				*h = append(*h, b.newSample(origin{run: r, commit: new(c)}, app.Span{Start: startedAt, End: startedAt + app.Time(wallMillis.V)}, wallMillis.V, driverMillis))
			}
		})
	}
	err := read("writes", runs, sink.Into{"write_id": &c.write, "format": &c.format, "table_name": &c.table, "table_path": &c.path, "command": &c.writeType},
		func() bool { return c.format != string(app.FormatHudi) && c.table != "" })
	if err != nil {
		return nil, err
	}
	// Hudi's come from its own table, which has their instants, and which datasets of format 1 have too.
	c = commit{format: string(app.FormatHudi)}
	err = read("hudi_spans", slices.DeleteFunc(runs, func(r *Run) bool { return !r.usesHudi }),
		sink.Into{"span_id": &c.span, "hudi_table": &c.table, "base_path": &c.path, "write_type": &c.writeType, "instant": &c.instant},
		func() bool { return c.operation != string(app.OpUnknown) })

	var histories []regress.History
	for _, h := range series {
		slices.SortFunc(*h, func(x, y *regress.Sample) int {
			return cmp.Compare(b.origins[x].commit.place(), b.origins[y].commit.place())
		})
		histories = append(histories, *h)
	}
	return histories, err
}

// place orders the commits of one table.
func (id commitID) place() int { return id.span.V + id.write.V }
