// Package compare sets two runs side by side: totals, matched stages,
// phases, settings, plans and findings.
package compare

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
)

// Pair holds one thing from each run.
type Pair[T any] struct {
	A T `json:"a"`
	B T `json:"b"`
}

func pairOf[S, T any](p Pair[S], of func(S) T) Pair[T] { return Pair[T]{of(p.A), of(p.B)} }

// Comparison is also the JSON document. Null means unknown, or absent from that run.
type Comparison struct {
	Runs     Pair[Run] `json:"runs"`
	SameJob  bool      `json:"same_job"`
	Totals   []Measure `json:"totals"`
	Phases   []Measure `json:"phases"` // elapsed time by phase
	Stages   []Stage   `json:"stages"` // the largest change first
	Settings []Setting `json:"settings"`
	Plans    []Plan    `json:"plans"`

	// PhaseOwner says whose phases they are, for a heading.
	PhaseOwner string `json:"-"`
}

// Run introduces one of the two.
type Run struct {
	Log      string            `json:"log"`
	AppID    string            `json:"app_id"`
	AppName  string            `json:"app_name"`
	JobKey   string            `json:"job_key"`
	Outcome  string            `json:"outcome"`
	Findings []app.FindingKind `json:"findings"`
	Warnings []string          `json:"warnings"`

	startedAt app.Time
}

// Measure is one number of both runs. The name of a total ends in its unit.
type Measure struct {
	Name string `json:"name"`
	Pair[app.Opt[int64]]
}

// New compares run b with run a.
func New(a, b *app.Analysis) *Comparison {
	runs := Pair[*app.Analysis]{a, b}
	c := &Comparison{
		Runs: pairOf(runs, newRun), SameJob: a.Identity.JobKey == b.Identity.JobKey, PhaseOwner: appview.PhaseOwner(a, b),
		Phases: comparePhases(runs), Stages: compareStages(runs), Settings: compareSettings(runs), Plans: comparePlans(runs),
	}
	for _, t := range totals {
		c.Totals = append(c.Totals, Measure{t.name, Pair[app.Opt[int64]]{t.of(a.App), t.of(b.App)}})
	}
	return c
}

// WriteJSON writes the whole comparison.
func (c *Comparison) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(c)
}

func newRun(analysis *app.Analysis) Run {
	a := analysis.App
	run := Run{
		Log: analysis.Log, AppID: a.ID, AppName: a.Name, JobKey: analysis.Identity.JobKey, Outcome: string(analysis.Outcome.Kind),
		Findings: []app.FindingKind{}, Warnings: append([]string{}, appview.Warnings(a)...), startedAt: a.Lifetime().Start,
	}
	for i := range analysis.Findings {
		if kind := analysis.Findings[i].Kind; !slices.Contains(run.Findings, kind) {
			run.Findings = append(run.Findings, kind)
		}
	}
	return run
}

func comparePhases(runs Pair[*app.Analysis]) []Measure {
	phases := []Measure{}
	if !appview.Phased(runs.A) && !appview.Phased(runs.B) {
		return phases
	}
	groups := pairOf(runs, appview.Phases)
	for _, phase := range app.Phases() {
		elapsed := pairOf(groups, func(groups []appview.Group) app.Opt[int64] {
			if i := slices.IndexFunc(groups, func(g appview.Group) bool { return g.Name == string(phase) }); i >= 0 {
				return app.Some(groups[i].ElapsedMillis)
			}
			return app.Opt[int64]{}
		})
		if elapsed.A.Valid || elapsed.B.Valid {
			phases = append(phases, Measure{string(phase), elapsed})
		}
	}
	return phases
}

// keysOf returns the keys of both maps, sorted.
func keysOf[K cmp.Ordered, V any](p Pair[map[K]V]) []K {
	var keys []K
	for _, m := range []map[K]V{p.A, p.B} {
		for key := range m {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
