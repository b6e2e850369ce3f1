// Package advise turns the sizings of a job's runs into settings to apply. It is pure functions of plain data.
//
// Advice errs towards leaving things alone. Each step is small, rests on the job's larger
// runs, and is checked against the runs that follow it. docs/advise.md has the rules.
package advise

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// DefaultMaxSlowdown is by what share of its time a run may get slower for a saving.
const DefaultMaxSlowdown = 0.1

// Run is one run of a job.
type Run struct {
	Key, ID   string
	StartedAt app.Time
	// Failed is set for a run that failed or was killed, and Finished for one that did all its work.
	Failed, Finished bool

	DurationMillis, CoreMillis, BusyCoreMillis, InputBytes int64
	app.Sizing
}

// RunOf describes an analyzed run.
func RunOf(a *app.Analysis) Run {
	failed, usage := a.Outcome.Kind.EndedBadly(), &a.App.Usage
	return Run{
		Key: a.Key, ID: a.App.ID, StartedAt: a.App.Lifetime().Start,
		Failed: failed, Finished: !failed && (a.App.Completed || a.Platform.Manager == app.ManagerDatabricks),
		DurationMillis: a.App.Lifetime().Millis().V, CoreMillis: usage.AllocatedCoreMillis.V, BusyCoreMillis: usage.BusyCoreMillis,
		InputBytes: usage.Metrics.InputBytes, Sizing: a.Sizing,
	}
}

func (r *Run) name() string { return cmp.Or(r.ID, r.Key) }

// Options bound the trade, and price it.
type Options struct {
	MaxSlowdown float64
	// Without either price no money is given.
	CoreHour, MemoryGiBHour float64
}

// Advice is what to set for a job, and what that saves.
type Advice struct {
	// Runs counts those that it rests on. Figures are for the largest with the present settings, which AppKey names.
	Runs   int    `json:"runs"`
	AppKey string `json:"app_key"`
	AppID  string `json:"app_id"`

	// Conf holds all of Changes, as arguments for spark-submit.
	Conf []string `json:"conf"`
	// ReplacesFlags would win over those lines, so they must go from the command.
	ReplacesFlags []string `json:"replaces_flags"`
	Changes       []Change `json:"changes"`
	// Kept says why each of the other resources is left as it is.
	Kept []Kept `json:"kept"`

	DurationMillis app.Opt[int64] `json:"duration_ms"`
	CoreMillis     app.Opt[int64] `json:"core_ms"`
	// Predicted is unknown without changes, and if the effect of one cannot be timed.
	Predicted app.Opt[Effect] `json:"predicted"`
	// Fix is a change to the program that comes before any smaller cluster.
	Fix app.Opt[Fix] `json:"fix"`

	// Withdrawn says that Changes undo earlier advice, which hurt.
	Withdrawn bool `json:"withdrawn"`
	// Trials are the times when advised settings were tried, the latest first.
	Trials []Trial `json:"trials"`
}

// Resource is something that advice sizes.
type Resource string

// The resources.
const (
	Cores      Resource = "cores"
	Heap       Resource = "heap"
	Overhead   Resource = "overhead"
	Partitions Resource = "shuffle_partitions"
	Split      Resource = "split_size"
)

// Change gives one setting a value.
type Change struct {
	Resource Resource `json:"resource"`
	// Setting is empty where the change is made outside Spark's settings, as in a Databricks cluster.
	Setting  string `json:"setting"`
	From     string `json:"from"`
	To       string `json:"to"`
	Evidence string `json:"evidence"`
}

// Kept is a resource that is not changed.
type Kept struct {
	Resource Resource `json:"resource"`
	Reason   string   `json:"reason"`
}

// Effect is how one run would go. A saving is negative where a change costs more.
type Effect struct {
	DurationMillis      int64            `json:"duration_ms"`
	SavedCoreMillis     int64            `json:"saved_core_ms"`
	SavedMemoryGiBHours app.Opt[float64] `json:"saved_memory_gib_hours"`
	SavedCost           app.Opt[float64] `json:"saved_cost"`
}

// Fix is a change to the program or its data.
type Fix struct {
	Text string `json:"text"`
	Effect
}

// For advises a job. runs are in the order of their starts, and there is at least one.
func For(runs []Run, opts Options) Advice {
	trials := trialsOf(runs, opts)
	p := decide(runs, trials, opts)
	base := p.base
	advice := Advice{
		Runs: len(p.recent), AppKey: base.Key, AppID: base.ID,
		Changes: p.changes(), Kept: p.kept, Withdrawn: p.withdraws, Trials: trials,
		DurationMillis: positive(base.DurationMillis), CoreMillis: positive(base.CoreMillis),
	}
	advice.Conf, advice.ReplacesFlags = linesOf(advice.Changes)
	if len(advice.Changes) > 0 && !p.withdraws {
		advice.Predicted = effectOf(base, p.to, opts)
	}
	if base.Finished && base.UnblockedMillis.Valid {
		advice.Fix = app.Some(Fix{base.Bottleneck, priced(base, onSameCores(base, base.UnblockedMillis.V), base.Settings, opts)})
	}
	return advice
}

func positive(n int64) app.Opt[int64] { return app.Opt[int64]{V: n, Valid: n > 0} }

// A job's size is judged over this time, which takes in a month's end, or over this many runs if they reach back further.
const (
	recentAge  = 40 * 24 * time.Hour
	recentRuns = 10
)

func recentFrom(n int, startOf func(int) app.Time) int {
	from := max(n-recentRuns, 0)
	for from > 0 && int64(startOf(n-1)-startOf(from-1)) <= recentAge.Milliseconds() {
		from--
	}
	return from
}

// plan is advice in the making.
type plan struct {
	opts   Options
	recent []Run
	// present are the last runs of recent, which share the newest run's settings. larger is the quarter of the
	// finished ones among them that did most work.
	present, larger []Run
	base            *Run // the largest, or without a finished run the newest

	to        app.Settings
	evidence  map[Resource]string
	kept      []Kept
	withdraws bool
}

func decide(runs []Run, trials []Trial, opts Options) *plan {
	p := &plan{opts: opts, evidence: map[Resource]string{}, kept: []Kept{}}
	p.recent = runs[recentFrom(len(runs), func(i int) app.Time { return runs[i].StartedAt }):]
	all := stretches(p.recent)
	p.present = all[len(all)-1]
	p.larger = slices.DeleteFunc(slices.Clone(p.present), func(r Run) bool { return !r.Finished || r.Unsized != "" })
	slices.Reverse(p.larger) // of equals the newest
	slices.SortStableFunc(p.larger, func(a, b Run) int { return cmp.Compare(b.BusyCoreMillis, a.BusyCoreMillis) })
	if p.larger, p.base = p.larger[:(len(p.larger)+3)/4], &p.present[len(p.present)-1]; len(p.larger) > 0 {
		p.base = &p.larger[0]
	}
	p.to = p.base.Settings

	if len(trials) > 0 && trials[0].Verdict == Hurt && trials[0].to == p.to {
		p.withdraw(&trials[0])
		return p
	}
	for i := range trials {
		if t := &trials[i]; t.Verdict == Hurt {
			for _, c := range t.Changes {
				p.keep(c.Resource, "A change to it was tried in "+t.AppID+", and hurt.")
			}
		}
	}
	p.growMemory()
	p.retune(Partitions, p.base.Partitions, &p.to.ShufflePartitions)
	p.retune(Split, p.base.Split, &p.to.SplitBytes)
	if reason := p.againstShrinking(); reason != "" {
		p.keep(Cores, reason)
		p.keep(Heap, reason)
	}
	p.shrinkCores()
	p.shrinkHeap()
	return p
}

// stretches cuts runs wherever their settings change. A run that started no executor shows none, and stays with those before it.
func stretches(runs []Run) (all [][]Run) {
	from := 0
	for i := range runs {
		if i > 0 && runs[i].Settings != runs[from].Settings && runs[i].Settings != (app.Settings{}) {
			all, from = append(all, runs[from:i]), i
		}
	}
	return append(all, runs[from:])
}

// settled reports whether a resource has been changed or kept.
func (p *plan) settled(r Resource) bool {
	return p.evidence[r] != "" || slices.ContainsFunc(p.kept, func(k Kept) bool { return k.Resource == r })
}

// keep leaves a resource as it is, unless it is settled.
func (p *plan) keep(r Resource, reason string) {
	if !p.settled(r) {
		p.kept = append(p.kept, Kept{r, reason})
	}
}

func (p *plan) retune(r Resource, better app.Retune, value *int64) {
	enlargesTasks := (r == Partitions && better.Value < *value) || (r == Split && better.Value > *value)
	switch {
	case better.Value == 0 || p.settled(r) || len(p.larger) == 0:
	case better.DurationMillis.Valid && p.base.misfit() != "":
		p.keep(r, p.base.misfit())
	case better.InProgram:
		p.keep(r, fmt.Sprintf("The program sets it as it runs, so no --conf can; set it to %s there. %s", valueText(r, better.Value), better.Evidence))
	case enlargesTasks && p.strain() != "":
		p.keep(r, p.strain())
	default:
		*value, p.evidence[r] = better.Value, better.Evidence
	}
}

// strain says which recent run was short of memory, if any was.
func (p *plan) strain() string {
	for _, r := range slices.Backward(p.recent) {
		if r.RanOut != "" {
			return "Memory ran out in " + r.name() + "."
		}
	}
	for _, r := range slices.Backward(p.present) {
		if r.SpilledBytes > 0 {
			return fmt.Sprintf("Tasks spilled %s in %s.", humanize.Bytes(r.SpilledBytes), r.name())
		}
	}
	return ""
}

// againstShrinking says why neither cores nor heap may shrink, if there is a reason.
func (p *plan) againstShrinking() string {
	newest := &p.present[len(p.present)-1]
	switch {
	case p.strain() != "":
		return p.strain()
	case len(p.larger) == 0 && newest.Unsized != "":
		return "The log cannot tell: " + newest.Unsized + "."
	case len(p.larger) == 0:
		return "No run with the present settings has done all its work."
	case slices.ContainsFunc(p.present, func(r Run) bool { return r.Caches }):
		return "The job caches data, which might no longer fit."
	case newest.Failed:
		return "Its newest run, " + newest.name() + ", did not end well."
	case p.evidence[Partitions] != "" || p.evidence[Split] != "":
		return "Its tasks change first. The next run will show what they need."
	}
	// A small run that does well with new settings says little of a large one.
	for i := range p.recent {
		if r := &p.recent[i]; r.Finished && !p.base.NearlyAsLargeAs(r) && r.Settings != p.base.Settings {
			return "No run as large as " + r.name() + " has had the present settings yet."
		}
	}
	return ""
}

// NearlyAsLargeAs reports whether what held for a run may be expected of another.
func (r *Run) NearlyAsLargeAs(other *Run) bool { return sizeRatio(r, other) >= 0.8 }

// sizeRatio is how many times as large one run is as another: by input where both have some, else by task time.
func sizeRatio(run, other *Run) float64 {
	if run.InputBytes > 0 && other.InputBytes > 0 {
		return float64(run.InputBytes) / float64(other.InputBytes)
	}
	return app.Ratio(run.BusyCoreMillis, other.BusyCoreMillis).Or(1)
}
