package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/config"
)

// Regression is the runs of one job, or the commits of one application,
// that were slow for one cause. Its figures and explanation are of the first.
type Regression struct {
	JobKey    string    `json:"job_key"`
	AppName   string    `json:"app_name"`
	AppID     string    `json:"app_id"`
	StartedAt time.Time `json:"started_at"`
	// Set where commit is compared with commit.
	Table         string `json:"table_name,omitempty"`
	Format        string `json:"table_format,omitempty"`
	Operation     string `json:"operation,omitempty"`
	HudiTable     string `json:"hudi_table,omitempty"`
	HudiOperation string `json:"hudi_operation,omitempty"`

	// Arguments are those of the runs that were compared.
	Arguments string `json:"arguments,omitempty"`

	// Kind is spike for one slow run, and lasting for several in a row.
	Kind string `json:"kind"`
	Standing
	// Ongoing is set if the job is still slow.
	Ongoing        bool    `json:"ongoing"`
	Metric         string  `json:"metric"`
	Millis         int64   `json:"value_ms"`
	BaselineMillis int64   `json:"baseline_ms"`
	Ratio          float64 `json:"ratio"`
	// ExtraCoreMillis is what one such run costs beyond the usual. It may be negative.
	ExtraCoreMillis app.Opt[int64]   `json:"extra_core_ms"`
	ExtraCost       app.Opt[float64] `json:"extra_cost"`

	// Cause is that of the first piece of Evidence, or unknown.
	Cause      regress.Cause         `json:"cause"`
	Evidence   []Evidence            `json:"evidence"`
	GrownTable *GrownTable           `json:"grown_table,omitempty"`
	Stages     []regress.StageChange `json:"stages"`
	Phases     []regress.PhaseChange `json:"phases"`
	Runs       []SlowRun             `json:"runs"`
	// BaselineRuns are the normal runs that the first slow one is explained against, the most alike first.
	BaselineRuns []BaselineRun `json:"baseline_runs"`
	// Command compares the first of them with it, or opens the application whose commits were compared.
	Command string `json:"command"`
	// Trend is the metric over the window, for a chart.
	Trend []Point `json:"-"`
}

// The kinds of regression.
const (
	Spike   = "spike"
	Lasting = "lasting"
)

// BaselineRun is a normal run or commit, in the metric of its regression.
type BaselineRun struct {
	AppID     string       `json:"app_id"`
	AppKey    string       `json:"app_key"`
	Instant   string       `json:"instant,omitempty"`
	WriteID   app.Opt[int] `json:"write_id,omitzero"`
	StartedAt time.Time    `json:"started_at"`
	Millis    int64        `json:"value_ms"`
}

// SlowRun is a run or commit that was slow in one metric.
type SlowRun struct {
	AppID          string       `json:"app_id"`
	AppKey         string       `json:"app_key"`
	SpanID         app.Opt[int] `json:"span_id,omitzero"`
	WriteID        app.Opt[int] `json:"write_id,omitzero"`
	Instant        string       `json:"instant,omitempty"`
	StartedAt      time.Time    `json:"started_at"`
	Metric         string       `json:"metric"`
	Millis         int64        `json:"value_ms"`
	BaselineMillis int64        `json:"baseline_ms"`
	LimitMillis    int64        `json:"limit_ms"`
}

// IsWhole reports whether it is a run, and not one of its commits.
func (r SlowRun) IsWhole() bool { return !r.SpanID.Valid && !r.WriteID.Valid }

// Point is one run or commit in a trend.
type Point struct {
	StartedAt app.Time
	Millis    int64
	Slow      bool
}

// slowdown is a slowdown with the history that it lies in.
type slowdown struct {
	*regress.Slowdown
	history regress.History
}

// episode is one of a slowdown's episodes.
type episode struct {
	regress.Episode
	of slowdown
}

// shows reports whether a slowdown, or an episode of one, belongs in the report.
func (b *builder) shows(d *regress.Slowdown) bool {
	return d.Ongoing || d.Slow[len(d.Slow)-1].EndedAt >= b.since
}

// addChanges finds regressions and creep.
func (b *builder) addChanges(ctx context.Context) error {
	b.origins = map[*regress.Sample]origin{}
	runs := b.runHistories()
	commits, err := b.commitHistories(ctx)
	if err != nil {
		return err
	}
	judged := b.addUnjudged()
	var shown []slowdown
	for i, h := range slices.Concat(runs, commits) {
		if !h.Judgeable(b.thresholds) {
			continue
		}
		found := h.Judge(b.asOf, b.thresholds)
		if newest := b.origins[h[len(h)-1]].run; i < len(runs) {
			b.addCreep(h, found)
		} else if newest.LastEventAt >= b.since {
			judged.add(newest.jobKey)
		}
		for _, d := range found {
			if b.shows(d) {
				shown = append(shown, slowdown{d, h})
			}
		}
	}
	b.report.JudgedJobs = len(judged)
	slices.SortFunc(b.report.Creep, func(x, y Creep) int {
		return cmp.Or(cmp.Compare(y.Ratio, x.Ratio), strings.Compare(x.JobKey, y.JobKey), strings.Compare(x.Arguments, y.Arguments))
	})
	return b.addRegressions(ctx, shown)
}

func (b *builder) addRegressions(ctx context.Context, slowdowns []slowdown) error {
	if err := b.loadWork(ctx, slowdowns); err != nil {
		return err
	}
	var episodes []episode
	for _, d := range slowdowns {
		for _, e := range d.Episodes() {
			if b.shows(&e.Slowdown) {
				episodes = append(episodes, episode{e, d})
			}
		}
	}
	plans, err := b.loadPlans(ctx, episodes)
	if err != nil {
		return err
	}
	for _, e := range episodes {
		grown, err := b.grownTable(ctx, e)
		if err != nil {
			return err
		}
		b.report.Regressions = append(b.report.Regressions, b.regression(e, plans, grown))
	}
	slices.SortFunc(b.report.Regressions, func(x, y Regression) int {
		return cmp.Or(trueFirst(x.Alerts, y.Alerts), trueFirst(x.Ongoing, y.Ongoing), trueFirst(x.Kind == Lasting, y.Kind == Lasting),
			cmp.Compare(y.ExtraCoreMillis.V, x.ExtraCoreMillis.V),
			y.StartedAt.Compare(x.StartedAt), strings.Compare(x.Runs[0].AppKey, y.Runs[0].AppKey), x.Runs[0].SpanID.V-y.Runs[0].SpanID.V, x.Runs[0].WriteID.V-y.Runs[0].WriteID.V)
	})
	return nil
}

func (b *builder) regression(e episode, plans planOperators, grown *GrownTable) Regression {
	first := e.Slow[0]
	from, m := b.origins[first], first.Metric()
	baseline := first.Outliers[m].Baseline
	r := Regression{
		JobKey: from.run.jobKey, AppName: from.run.Name, AppID: from.run.ID, StartedAt: first.StartedAt.UTC(), Ongoing: e.Ongoing,
		Metric: m.String(), Millis: first.Values[m], BaselineMillis: regress.Round(baseline), Ratio: float64(first.Values[m]) / baseline,
		ExtraCoreMillis: e.ExtraCoreMillis, Cause: e.Cause, Evidence: []Evidence{}, Stages: e.Stages, Phases: e.Phases, GrownTable: grown,
		Arguments: from.arguments, Kind: Spike, Trend: b.trend(e.of.history, m),
		Standing: b.standing(from.run, config.AlertRegressions, e.Ongoing, b.isNew(e)),
		Command:  b.command("compare", b.origins[first.References[0]].run, from.run),
	}
	if len(e.Slow) > 1 {
		r.Kind = Lasting
	}
	if c := from.commit; c != nil {
		r.Table, r.Format, r.Operation, r.Command = c.table, c.format, c.operation, b.command("analyze", from.run)
		if c.span.Valid {
			r.HudiTable, r.HudiOperation = c.table, c.operation
		}
	}
	for _, s := range first.References {
		normal := b.origins[s]
		run := BaselineRun{AppID: normal.run.ID, AppKey: normal.run.Key, StartedAt: s.StartedAt.UTC(), Millis: s.Values[m]}
		if normal.commit != nil {
			run.Instant, run.WriteID = normal.commit.instant, normal.commit.write
		}
		r.BaselineRuns = append(r.BaselineRuns, run)
	}
	for _, evidence := range e.Evidence {
		text := phrase(evidence, plans)
		if more, ok := evidence.(regress.MoreInput); ok && grown != nil {
			text += phraseGrowth(more.Table, grown)
		}
		r.Evidence = append(r.Evidence, Evidence{evidence.Cause(), text})
	}
	for _, s := range e.Slow {
		r.Runs = append(r.Runs, b.slowRuns(s)...)
	}
	return r
}

// isNew reports whether an episode began since yesterday, or only since then has had enough runs to be believed.
func (b *builder) isNew(e episode) bool {
	first := e.Slow[0]
	return first.EndedAt > b.yesterday() || e.Ongoing && !e.of.history.WasSlowAt(b.yesterday(), e.of.Slow[0], b.thresholds)
}

func (b *builder) slowRuns(s *regress.Sample) (runs []SlowRun) {
	from := b.origins[s]
	for m, o := range s.Outliers {
		if o == nil {
			continue
		}
		run := SlowRun{
			AppID: from.run.ID, AppKey: from.run.Key, StartedAt: s.StartedAt.UTC(),
			Metric: regress.Metric(m).String(), Millis: s.Values[m], BaselineMillis: regress.Round(o.Baseline), LimitMillis: regress.Round(o.Limit),
		}
		if from.commit != nil {
			run.SpanID, run.WriteID, run.Instant = from.commit.span, from.commit.write, from.commit.instant
		}
		runs = append(runs, run)
	}
	return runs
}
