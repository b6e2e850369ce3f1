package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/sink"
)

// Advice is what to change in the runs of one job that have the same arguments.
type Advice struct {
	JobKey    string `json:"job_key"`
	Arguments string `json:"arguments,omitempty"`
	Team      string `json:"team"`
	Apps      int    `json:"apps"` // in the window
	advise.Advice
	// Finding is the largest in the newest run that had one, unless later runs show it fixed.
	Finding app.Opt[Leading] `json:"finding"`

	// SavingCoreMillis and SavingCost are over the window. They overlap, so
	// of the lines, the fix and all the findings only the largest counts.
	SavingCoreMillis     app.Opt[int64]   `json:"saving_core_ms"`
	SavingMemoryGiBHours app.Opt[float64] `json:"saving_memory_gib_hours"` // by the lines alone
	SavingCost           app.Opt[float64] `json:"saving_cost"`
	Command              string           `json:"command"`
}

// Leading is a run's largest finding.
type Leading struct {
	Kind     string `json:"kind"`
	Title    string `json:"title"`
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
	AppID    string `json:"app_id"`
	AppKey   string `json:"app_key"`
}

// Actionable reports whether there is anything to do.
func (a *Advice) Actionable() bool { return len(a.Changes) > 0 || a.Fix.Valid || a.Finding.Valid }

// stillStands reports whether the findings of a run are unfixed, given that no later run had any.
// One later run of its size shows that they are fixed, as do several smaller ones.
func stillStands(appKey string, runs []*Run) bool {
	const fixedAfterRuns = 5
	i := slices.IndexFunc(runs, func(r *Run) bool { return r.hasAttempt(appKey) })
	if i < 0 || len(runs)-1-i >= fixedAfterRuns {
		return false
	}
	found := runs[i].forAdvice()
	return !slices.ContainsFunc(runs[i+1:], func(r *Run) bool {
		later := r.forAdvice()
		return later.Finished && later.NearlyAsLargeAs(&found)
	})
}

// AdviceOptions turns a config into the options of advice.
func AdviceOptions(c config.Report) advise.Options {
	opts := advise.Options{MaxSlowdown: advise.DefaultMaxSlowdown, CoreHour: c.Prices.CoreHour, MemoryGiBHour: c.Prices.MemoryGiBHour}
	if c.Advice.MaxSlowdown != nil {
		opts.MaxSlowdown = *c.Advice.MaxSlowdown
	}
	return opts
}

// Advise advises the job of one run, from that run and the earlier ones with its arguments.
func Advise(ctx context.Context, data *sink.View, log *sink.LogRow, opts advise.Options) (*Advice, error) {
	b := &builder{data: data, report: new(Report)}
	err := b.readApps(ctx, sink.Selection{AppID: log.AppID}, func(r *Run) {
		if r.Key == log.AppKey {
			b.report.Job, b.asOf = r.jobKey, r.LastEventAt
		}
	})
	if err != nil {
		return nil, err
	}
	b.since, b.until = b.asOf, b.asOf+1
	if err := b.loadRuns(ctx, true); err != nil {
		return nil, err
	}
	for _, s := range b.allSeries() {
		if i := slices.IndexFunc(s.runs, func(r *Run) bool { return r.hasAttempt(log.AppKey) }); i >= 0 {
			s.runs = s.runs[:i+1]
			sized, err := b.loadSizings(ctx, []*series{s})
			if err != nil {
				return nil, err
			}
			return newAdvice(s, sized[s], opts), nil
		}
	}
	return nil, fmt.Errorf("the dataset has no dated rows for %s", log.Log)
}

func (r *Run) hasAttempt(key string) bool {
	return r.Key == key || slices.ContainsFunc(r.earlier, func(attempt *Run) bool { return attempt.Key == key })
}

func (b *builder) allSeries() (all []*series) {
	for _, job := range b.jobs {
		all = append(all, job.series...)
	}
	return all
}

func newAdvice(s *series, runs []advise.Run, opts advise.Options) *Advice {
	return &Advice{JobKey: s.newest().jobKey, Arguments: s.arguments, Team: s.newest().team, Advice: advise.For(runs, opts)}
}

// adviseSeries advises every job that ran in the window and can run again.
func (b *builder) adviseSeries(ctx context.Context) error {
	current := slices.DeleteFunc(b.allSeries(), func(s *series) bool { return !s.newest().recurs() || !b.covers(s.newest().LastEventAt) })
	sized, err := b.loadSizings(ctx, current)
	if err != nil {
		return err
	}
	b.advice = make(map[*series]*Advice, len(current))
	for _, s := range current {
		b.advice[s] = newAdvice(s, sized[s], AdviceOptions(b.config))
	}
	return nil
}

// rankAdvice joins each job's lines to its findings, and needs both.
func (b *builder) rankAdvice() {
	var list []Advice
	for s, a := range b.advice {
		inWindow := slices.DeleteFunc(slices.Clone(s.runs), func(r *Run) bool { return !b.covers(r.LastEventAt) })
		a.Apps, a.Command = len(inWindow), b.command("advise", s.newest())
		a.Trials = slices.DeleteFunc(a.Trials, func(t advise.Trial) bool { return t.LastRunAt.Before(b.since.UTC()) })
		a.addLineSavings(inWindow)
		if f := b.leading[seriesOf(s.newest())]; f != nil && stillStands(f.AppKey, s.runs) {
			a.Finding = app.Some(f.Leading)
			recoverable := recoverableIn(inWindow)
			a.atLeast(recoverable, b.price(a.JobKey, recoverable))
		}
		if a.Actionable() || len(a.Trials) > 0 || b.report.Job != "" {
			list = append(list, *a)
		}
	}
	slices.SortFunc(list, func(x, y Advice) int {
		return cmp.Or(trueFirst(x.Withdrawn, y.Withdrawn), cmp.Compare(y.SavingCost.V, x.SavingCost.V), cmp.Compare(y.SavingCoreMillis.V, x.SavingCoreMillis.V),
			cmp.Compare(y.SavingMemoryGiBHours.V, x.SavingMemoryGiBHours.V), strings.Compare(x.JobKey, y.JobKey), strings.Compare(x.Arguments, y.Arguments))
	})
	// Advice that was followed may leave nothing to save, and its result must still show.
	tried := slices.DeleteFunc(slices.Clone(list[len(top(list)):]), func(a Advice) bool { return len(a.Trials) == 0 })
	b.report.Advice = append(append([]Advice{}, top(list)...), top(tried)...)
}

// addLineSavings scales what the largest run would save to the window. A smaller run saves in proportion, and none saves more.
func (a *Advice) addLineSavings(inWindow []*Run) {
	var runs float64
	for _, r := range inWindow {
		if r.comparable() {
			runs += min(app.Ratio(r.AllocatedCoreMillis.V, a.CoreMillis.V).V, 1)
		}
	}
	scaled := func(x app.Opt[float64]) app.Opt[float64] { return app.Opt[float64]{V: runs * x.V, Valid: x.Valid} }
	for _, effect := range []app.Opt[advise.Effect]{a.Predicted, {V: a.Fix.V.Effect, Valid: a.Fix.Valid}} {
		if effect.Valid {
			a.atLeast(app.Some(int64(runs*float64(effect.V.SavedCoreMillis))), scaled(effect.V.SavedCost))
		}
	}
	a.SavingMemoryGiBHours = scaled(a.Predicted.V.SavedMemoryGiBHours)
}

func (a *Advice) atLeast(coreMillis app.Opt[int64], cost app.Opt[float64]) {
	if coreMillis.Valid {
		a.SavingCoreMillis = app.Some(max(a.SavingCoreMillis.V, coreMillis.V))
	}
	if cost.Valid {
		a.SavingCost = app.Some(max(a.SavingCost.V, cost.V))
	}
}

func recoverableIn(runs []*Run) (total app.Opt[int64]) {
	for _, r := range runs {
		addKnown(&total, r.recoverableCoreMillis)
	}
	return total
}
