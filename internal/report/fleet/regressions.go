package fleet

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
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
	Metric         Metric  `json:"metric"`
	Millis         int64   `json:"value_ms"`
	BaselineMillis int64   `json:"baseline_ms"`
	Ratio          float64 `json:"ratio"`
	// ExtraCoreMillis is what one such run costs beyond the usual. It may be negative.
	ExtraCoreMillis app.Opt[int64] `json:"extra_core_ms"`

	// Cause is that of the first piece of Evidence, or CauseUnknown.
	Cause    Cause         `json:"cause"`
	Evidence []Evidence    `json:"evidence"`
	Stages   []StageChange `json:"stages"`
	Phases   []PhaseChange `json:"phases"`
	Runs     []SlowRun     `json:"runs"`
	// Trend is the metric over the window, for a chart.
	Trend []Point `json:"-"`

	first     *sample
	lastIndex int // of its last slow sample, in its history
	plan      *planChange
}

// SlowRun is a run or commit that crossed the limit of one metric.
type SlowRun struct {
	AppID          string       `json:"app_id"`
	AppKey         string       `json:"app_key"`
	SpanID         app.Opt[int] `json:"span_id,omitzero"`
	Instant        string       `json:"instant,omitempty"`
	StartedAt      time.Time    `json:"started_at"`
	Metric         Metric       `json:"metric"`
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

// addChanges finds regressions and creep.
func (b *builder) addChanges(ctx context.Context) error {
	runs := b.runHistories()
	commits, err := b.commitHistories(ctx)
	if err != nil {
		return err
	}
	histories := slices.Concat(runs, commits)
	var judged distinct
	for _, h := range histories {
		if b.judge(h) {
			b.report.JudgedJobs = judged.add(h[0].run.jobKey)
		}
	}
	b.addCreep(runs)

	if err := b.loadWork(ctx, histories); err != nil {
		return err
	}
	for _, h := range histories {
		for _, r := range h.regressions() {
			r.Trend = b.trend(h, r.first.metric())
			b.report.Regressions = append(b.report.Regressions, r)
		}
	}
	slices.SortFunc(b.report.Regressions, func(x, y Regression) int {
		return cmp.Or(trueFirst(x.Ongoing, y.Ongoing), cmp.Compare(y.ExtraCoreMillis.V, x.ExtraCoreMillis.V),
			y.StartedAt.Compare(x.StartedAt), strings.Compare(x.Runs[0].AppKey, y.Runs[0].AppKey), x.Runs[0].SpanID.V-y.Runs[0].SpanID.V)
	})
	return b.describePlans(ctx)
}

// regressions groups the slow samples by cause. One without a cause that
// closely follows another slow one is taken to continue it.
func (h history) regressions() []Regression {
	const closely = 3 // samples

	var found []Regression
	var current int // the regression of the last slow sample
	for i, s := range h {
		if !s.slow() {
			continue
		}
		r := explain(s)
		if continues := len(found) > 0 && r.Cause == CauseUnknown && i-found[current].lastIndex <= closely; !continues {
			current = slices.IndexFunc(found, r.sameCause)
		}
		if current < 0 {
			current, found = len(found), append(found, r)
		}
		found[current].Runs = append(found[current].Runs, s.slowRuns()...)
		found[current].lastIndex = i
	}

	for i := range found {
		if newest := h[len(h)-1]; newest.slow() {
			found[i].Ongoing = i == current
		} else {
			found[i].Ongoing = found[i].lastsThrough(h[found[i].lastIndex+1:])
		}
	}
	return found
}

// lastsThrough reports whether the samples after the regression's last slow one
// stayed high. A lasting change becomes the baseline in time, so they are compared
// with the one before it. A job that had recovered when it turned slow again is high for another reason.
func (r *Regression) lastsThrough(later history) bool {
	m := r.first.metric()
	o := r.first.outliers[m]
	high := min(math.Sqrt(o.baseline*float64(r.first.values[m])), o.limit)
	for i, s := range later {
		if telling := i == len(later)-1 || later[i+1].slow(); telling && float64(s.values[m]) <= high {
			return false
		}
	}
	return true
}

// sameCause tells one changed setting or version from another. Their evidence holds no figure of one run.
func (r *Regression) sameCause(other Regression) bool {
	named := r.Cause == CauseSetting || r.Cause == CauseSparkVersion
	return r.Cause == other.Cause && (!named || r.Evidence[0] == other.Evidence[0])
}

func (s *sample) slowRuns() (runs []SlowRun) {
	for m, o := range s.outliers {
		if o == nil {
			continue
		}
		run := SlowRun{
			AppID: s.run.ID, AppKey: s.run.Key, StartedAt: s.startedAt.UTC(),
			Metric: metrics[m], Millis: s.values[m], BaselineMillis: round(o.baseline), LimitMillis: round(o.limit),
		}
		if s.commit != nil {
			run.SpanID, run.Instant = app.Some(s.commit.spanID), s.commit.instant
		}
		runs = append(runs, run)
	}
	return runs
}

func explain(s *sample) Regression {
	m := s.metric()
	r := Regression{
		JobKey: s.run.jobKey, AppName: s.run.Name, AppID: s.run.ID, StartedAt: s.startedAt.UTC(),
		Metric: metrics[m], Millis: s.values[m], BaselineMillis: round(s.outliers[m].baseline),
		Ratio: float64(s.values[m]) / s.outliers[m].baseline,
		Cause: CauseUnknown, first: s,
	}
	if s.commit != nil {
		r.HudiTable, r.HudiOperation = s.commit.table, s.commit.operation
	}
	if o := s.outliers[core]; o != nil {
		r.ExtraCoreMillis = app.Some(s.values[core] - round(o.baseline))
	} else if usual := s.references.known(core); s.values[core] > 0 && len(usual) > 0 {
		r.ExtraCoreMillis = app.Some(s.values[core] - round(median(usual.values(core))))
	}

	c := compare(s, r.Millis-r.BaselineMillis)
	r.Stages, r.Phases, r.Evidence, r.plan = c.stageChanges(), c.phaseChanges(), c.evidence(), c.changedPlan()
	if len(r.Evidence) > 0 {
		r.Cause = r.Evidence[0].Cause
	}
	return r
}
