package fleet

import (
	"cmp"
	"context"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/sink"
)

// origin says which run or commit a sample measures.
type origin struct {
	run       *Run
	commit    *commit // nil for a whole run
	startedAt app.Time
}

// commit identifies a Hudi span.
type commit struct {
	spanID                               int
	table, operation, writeType, instant string
}

func (b *builder) hudiRuns() []*Run {
	return slices.DeleteFunc(slices.Clone(b.inWindow), func(r *Run) bool { return !r.usesHudi })
}

func (b *builder) newSample(from origin, wallMillis, coreMillis int64, driverMillis app.Opt[int64]) *regress.Sample {
	s := &regress.Sample{
		Values: [...]int64{regress.Wall: wallMillis, regress.Core: coreMillis}, DriverMillis: driverMillis,
		InputBytes: from.run.InputBytes, PeakCores: from.run.cores.V, SparkVersion: from.run.sparkVersion,
		Shown: b.covers(from.run.LastEventAt) && (from.commit == nil || from.startedAt >= b.since),
	}
	b.origins[s] = from
	return s
}

func (b *builder) limits(m regress.Metric) regress.Limits { return regress.LimitsOf(b.thresholds, m) }

// minRuns is how many earlier runs a job needs before anything is said of it.
func (b *builder) minRuns() int { return b.limits(regress.Wall).History }

// trend has the window's samples, after as many earlier ones as give a short window some context.
func (b *builder) trend(h regress.History, m regress.Metric) (points []Point) {
	const least = 20
	known := h.Known(m)
	for i, s := range known {
		if s.Shown || i >= len(known)-least {
			points = append(points, Point{b.origins[s].startedAt, s.Values[m], s.Outliers[m] != nil})
		}
	}
	return points
}

func (b *builder) runHistories() []regress.History {
	histories := make([]regress.History, len(b.jobs))
	for i, runs := range b.jobs {
		for _, r := range runs {
			if r.comparable() {
				sample := b.newSample(origin{run: r, startedAt: r.StartedAt}, r.WallMillis.V, r.AllocatedCoreMillis.V, r.noJobMillis)
				histories[i] = append(histories[i], sample)
			}
		}
	}
	return histories
}

// commitHistories has a series for each kind of work that an application repeated on a Hudi table.
func (b *builder) commitHistories(ctx context.Context) ([]regress.History, error) {
	series := groups[[4]string, regress.History]{}
	var c commit
	var startedAt app.Time
	var wallMillis int64
	var driverMillis app.Opt[int64]
	var failed bool
	err := b.readRuns(ctx, "hudi_spans", b.hudiRuns(), sink.Into{
		"span_id": &c.spanID, "hudi_table": &c.table, "operation": &c.operation, "write_type": &c.writeType, "instant": &c.instant,
		"started_at": &startedAt, "duration_ms": &wallMillis, "driver_ms": &driverMillis, "failed": &failed,
	}, func(r *Run) {
		if !failed && c.operation != string(app.OpUnknown) {
			h := series.at([...]string{r.Key, c.table, c.operation, c.writeType})
			*h = append(*h, b.newSample(origin{r, new(c), startedAt}, wallMillis, 0, driverMillis))
		}
	})
	var histories []regress.History
	for _, h := range series {
		slices.SortFunc(*h, func(x, y *regress.Sample) int {
			return cmp.Compare(b.origins[x].commit.spanID, b.origins[y].commit.spanID)
		})
		histories = append(histories, *h)
	}
	return histories, err
}
