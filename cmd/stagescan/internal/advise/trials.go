package advise

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// Trial is what came of settings that were advised. Advice is not recorded anywhere. So it is worked out again
// from the runs before a change of settings, and the change counts as a trial if it went in the advised
// direction.
type Trial struct {
	Changes []Change `json:"changes"`
	Verdict Verdict  `json:"verdict"`
	Text    string   `json:"text"`
	// Runs counts those with the new settings. AppKey names the one that the figures are of.
	Runs   int    `json:"runs"`
	AppKey string `json:"app_key"`
	AppID  string `json:"app_id"`
	// FirstRunAt and LastRunAt are starts.
	FirstRunAt time.Time `json:"first_run_at"`
	LastRunAt  time.Time `json:"last_run_at"`

	// Before is the earlier run that is nearest in size, and the prediction is made from that.
	BeforeMillis        app.Opt[int64] `json:"before_ms"`
	PredictedMillis     app.Opt[int64] `json:"predicted_ms"`
	ActualMillis        int64          `json:"actual_ms"`
	BeforeCoreMillis    app.Opt[int64] `json:"before_core_ms"`
	PredictedCoreMillis app.Opt[int64] `json:"predicted_core_ms"`
	ActualCoreMillis    int64          `json:"actual_core_ms"`

	from, to app.Settings
}

// Verdict says how a trial went.
type Verdict string

// The verdicts.
const (
	Held Verdict = "held"
	Hurt Verdict = "hurt"
)

const (
	// mostTrials is how many changes of settings are looked at, from the latest back.
	mostTrials = 5
	// overrun is how much longer than predicted runs may take before their settings are blamed.
	overrun = 1.25
)

func trialsOf(runs []Run, opts Options) []Trial {
	all, trials := stretches(runs), []Trial{}
	end := len(runs)
	for i := len(all) - 1; i > 0 && i >= len(all)-mostTrials; i-- {
		before, after := all[i-1], all[i]
		end -= len(after)
		ended := slices.DeleteFunc(slices.Clone(after), func(r Run) bool { return !r.Finished && !r.Failed })
		if len(ended) > 0 && wasAdvised(runs[:end], after[0].Settings) {
			trials = append(trials, judge(before, ended, opts))
		}
	}
	return trials
}

// wasAdvised reports whether any setting moved as advice from the earlier runs has it, under any bound on the slowdown.
func wasAdvised(earlier []Run, now app.Settings) bool {
	for _, bound := range []float64{0, DefaultMaxSlowdown, math.Inf(1)} {
		p := decide(earlier, nil, Options{MaxSlowdown: bound})
		from, advised, actual := figures(p.base.Settings), figures(p.to), figures(now)
		for i := range from {
			if way := cmp.Compare(advised[i], from[i]); way != 0 && cmp.Compare(actual[i], from[i]) == way {
				return true
			}
		}
	}
	return false
}

func figures(s app.Settings) []int64 {
	return []int64{cmp.Or(s.MaxCores, math.MaxInt64), s.MinExecutors, s.HeapMiB, s.OverheadMiB, s.ShufflePartitions, s.SplitBytes}
}

// comparison is a run with new settings, beside the earlier one that is nearest in size.
type comparison struct {
	run, before *Run
	// growth scales the earlier run's times to this one's input.
	growth    float64
	predicted app.Opt[app.Prediction]
}

func compare(r *Run, earlier []Run) comparison {
	c := comparison{run: r, growth: 1}
	distance := func(other *Run) float64 { return math.Abs(math.Log(sizeRatio(r, other))) }
	for i := range earlier {
		if other := &earlier[i]; other.Finished && (c.before == nil || distance(other) <= distance(c.before)) {
			c.before = other
		}
	}
	if c.before != nil {
		// Only more input raises the expected time. More task time alone does not, since that may be the very
		// harm that the settings did. Less input does not lower it.
		c.growth = max(app.Ratio(r.InputBytes, c.before.InputBytes).V, 1)
		c.predicted.V, c.predicted.Valid = predict(c.before, r.Settings)
	}
	return c
}

func (c *comparison) scaled(millis int64) int64 { return int64(c.growth * float64(millis)) }

// excess is how many times as long as expected the run took.
func (c *comparison) excess() float64 {
	return app.Ratio(c.run.DurationMillis, c.scaled(c.predicted.V.DurationMillis)).V
}

func judge(before, after []Run, opts Options) Trial {
	var finished []comparison
	for i := range after {
		if after[i].Finished {
			finished = append(finished, compare(&after[i], before))
		}
	}
	slices.SortStableFunc(finished, func(a, b comparison) int { return cmp.Compare(a.excess(), b.excess()) })
	shown := compare(&after[len(after)-1], before)
	if len(finished) > 0 {
		shown = finished[len(finished)/2]
	}
	culprit, harm := newStrain(before, after)
	switch {
	case culprit != nil:
		shown = compare(culprit, before)
	case len(finished) == 0 && shown.before != nil:
		harm = "No run has ended well since."
	case len(finished) > 0 && shown.tooSlow(before, opts):
		harm = "That is far slower than expected."
	}

	t := Trial{
		Verdict: Held, Runs: len(after), AppKey: shown.run.Key, AppID: shown.run.ID, from: before[0].Settings, to: after[0].Settings,
		FirstRunAt: after[0].StartedAt.UTC(), LastRunAt: after[len(after)-1].StartedAt.UTC(),
		ActualMillis: shown.run.DurationMillis, ActualCoreMillis: shown.run.CoreMillis,
	}
	t.Changes = slices.DeleteFunc(changesBetween(&before[0], t.to), func(c Change) bool { return c.From == c.To })
	t.Text = fmt.Sprintf("%s took %s and %s", shown.run.name(), humanize.Millis(t.ActualMillis), humanize.CoreMillis(t.ActualCoreMillis))
	if shown.predicted.Valid {
		t.PredictedMillis, t.PredictedCoreMillis = app.Some(shown.scaled(shown.predicted.V.DurationMillis)), app.Some(shown.scaled(shown.predicted.V.CoreMillis))
		t.Text += fmt.Sprintf(", against a predicted %s and %s", humanize.Millis(t.PredictedMillis.V), humanize.CoreMillis(t.PredictedCoreMillis.V))
	}
	if t.Text += "."; shown.before != nil {
		t.BeforeMillis, t.BeforeCoreMillis = app.Some(shown.before.DurationMillis), app.Some(shown.before.CoreMillis)
		t.Text += fmt.Sprintf(" Before, %s took %s and %s.", shown.before.name(), humanize.Millis(t.BeforeMillis.V), humanize.CoreMillis(t.BeforeCoreMillis.V))
	}
	if harm != "" {
		t.Verdict, t.Text = Hurt, t.Text+" "+harm
	}
	return t
}

// newStrain finds a run that was short of memory in a way that none was before.
func newStrain(before, after []Run) (_ *Run, harm string) {
	ranOut, spilled := func(r Run) bool { return r.RanOut != "" }, func(r Run) bool { return r.SpilledBytes > 0 }
	if i := slices.IndexFunc(after, ranOut); i >= 0 && !slices.ContainsFunc(before, ranOut) {
		return &after[i], "It ran out of memory."
	}
	// Fewer executors leave each task its memory, so only these changes can cause a spill.
	from, to := before[0].Settings, after[0].Settings
	tighter := to.HeapMiB < from.HeapMiB || to.ShufflePartitions < from.ShufflePartitions || to.SplitBytes > from.SplitBytes
	if i := slices.IndexFunc(after, spilled); i >= 0 && tighter && !slices.ContainsFunc(before, spilled) {
		return &after[i], "It spilled " + humanize.Bytes(after[i].SpilledBytes) + ", where earlier runs spilled nothing."
	}
	return nil, ""
}

// tooSlow reports whether the new settings are to blame for a slow run. Missing the prediction is not enough:
// the run must also be past the allowed slowdown, and slower than any earlier run of its size.
func (c *comparison) tooSlow(before []Run, opts Options) bool {
	if c.before == nil {
		return false
	}
	slowest := c.before.DurationMillis
	for i := range before {
		if r := &before[i]; r.Finished && sizeRatio(r, c.before) <= overrun {
			slowest = max(slowest, r.DurationMillis)
		}
	}
	limit := max(c.scaled(slowest), int64((1+opts.MaxSlowdown)*float64(c.scaled(c.before.DurationMillis))))
	return c.run.DurationMillis > limit && c.excess() > overrun
}

// withdraw advises the settings from before a trial.
func (p *plan) withdraw(t *Trial) {
	p.to, p.withdraws = t.from, true
	for _, c := range t.Changes {
		p.evidence[c.Resource] = "The advice is withdrawn. " + t.Text
	}
}
