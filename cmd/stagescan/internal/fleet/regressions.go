package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
)

// Regression is the runs of one job, or the Hudi commits of one application,
// that were slow for one cause. Its figures and explanation are of the first.
type Regression struct {
	JobKey    string    `json:"job_key"`
	AppName   string    `json:"app_name"`
	AppID     string    `json:"app_id"`
	StartedAt time.Time `json:"started_at"`
	// Set where commit is compared with commit.
	HudiTable     string `json:"hudi_table,omitempty"`
	HudiOperation string `json:"hudi_operation,omitempty"`

	// Ongoing is set if the newest run is still slow.
	Ongoing        bool    `json:"ongoing"`
	Metric         string  `json:"metric"`
	Millis         int64   `json:"value_ms"`
	BaselineMillis int64   `json:"baseline_ms"`
	Ratio          float64 `json:"ratio"`
	// ExtraCoreMillis is what one such run costs beyond the usual. It may be negative.
	ExtraCoreMillis app.Opt[int64] `json:"extra_core_ms"`

	// Cause is that of the first piece of Evidence, or unknown.
	Cause    regress.Cause         `json:"cause"`
	Evidence []Evidence            `json:"evidence"`
	Stages   []regress.StageChange `json:"stages"`
	Phases   []regress.PhaseChange `json:"phases"`
	Runs     []SlowRun             `json:"runs"`
	// Trend is the metric over the window, for a chart.
	Trend []Point `json:"-"`
}

// SlowRun is a run or commit that crossed the limit of one metric.
type SlowRun struct {
	AppID          string       `json:"app_id"`
	AppKey         string       `json:"app_key"`
	SpanID         app.Opt[int] `json:"span_id,omitzero"`
	Instant        string       `json:"instant,omitempty"`
	StartedAt      time.Time    `json:"started_at"`
	Metric         string       `json:"metric"`
	Millis         int64        `json:"value_ms"`
	BaselineMillis int64        `json:"baseline_ms"`
	LimitMillis    int64        `json:"limit_ms"`
}

// Point is one run or commit in a trend.
type Point struct {
	StartedAt app.Time
	Millis    int64
	Slow      bool
}

// episode is an episode with the history that it lies in.
type episode struct {
	regress.Episode
	history regress.History
}

// addChanges finds regressions and creep.
func (b *builder) addChanges(ctx context.Context) error {
	b.origins = map[*regress.Sample]origin{}
	runs := b.runHistories()
	commits, err := b.commitHistories(ctx)
	if err != nil {
		return err
	}
	histories := slices.Concat(runs, commits)
	var judged distinct
	for _, h := range histories {
		if h.Judge(b.thresholds) {
			b.report.JudgedJobs = judged.add(b.origins[h[0]].run.jobKey)
		}
	}
	b.addCreep(runs)

	if err := b.loadWork(ctx, histories); err != nil {
		return err
	}
	var episodes []episode
	for _, h := range histories {
		for _, e := range h.Episodes() {
			episodes = append(episodes, episode{e, h})
		}
	}
	plans, err := b.loadPlans(ctx, episodes)
	if err != nil {
		return err
	}
	for _, e := range episodes {
		b.report.Regressions = append(b.report.Regressions, b.regression(e, plans))
	}
	slices.SortFunc(b.report.Regressions, func(x, y Regression) int {
		return cmp.Or(trueFirst(x.Ongoing, y.Ongoing), cmp.Compare(y.ExtraCoreMillis.V, x.ExtraCoreMillis.V),
			y.StartedAt.Compare(x.StartedAt), strings.Compare(x.Runs[0].AppKey, y.Runs[0].AppKey), x.Runs[0].SpanID.V-y.Runs[0].SpanID.V)
	})
	return nil
}

func (b *builder) regression(e episode, plans planOperators) Regression {
	first := e.Slow[0]
	from, m := b.origins[first], first.Metric()
	baseline := first.Outliers[m].Baseline
	r := Regression{
		JobKey: from.run.jobKey, AppName: from.run.Name, AppID: from.run.ID, StartedAt: from.startedAt.UTC(), Ongoing: e.Ongoing,
		Metric: m.String(), Millis: first.Values[m], BaselineMillis: regress.Round(baseline), Ratio: float64(first.Values[m]) / baseline,
		ExtraCoreMillis: e.ExtraCoreMillis, Cause: e.Cause, Evidence: []Evidence{}, Stages: e.Stages, Phases: e.Phases,
		Trend: b.trend(e.history, m),
	}
	if from.commit != nil {
		r.HudiTable, r.HudiOperation = from.commit.table, from.commit.operation
	}
	for _, evidence := range e.Evidence {
		r.Evidence = append(r.Evidence, Evidence{evidence.Cause(), phrase(evidence, plans)})
	}
	for _, s := range e.Slow {
		r.Runs = append(r.Runs, b.slowRuns(s)...)
	}
	return r
}

func (b *builder) slowRuns(s *regress.Sample) (runs []SlowRun) {
	from := b.origins[s]
	for m, o := range s.Outliers {
		if o == nil {
			continue
		}
		run := SlowRun{
			AppID: from.run.ID, AppKey: from.run.Key, StartedAt: from.startedAt.UTC(),
			Metric: regress.Metric(m).String(), Millis: s.Values[m], BaselineMillis: regress.Round(o.Baseline), LimitMillis: regress.Round(o.Limit),
		}
		if from.commit != nil {
			run.SpanID, run.Instant = app.Some(from.commit.spanID), from.commit.instant
		}
		runs = append(runs, run)
	}
	return runs
}
