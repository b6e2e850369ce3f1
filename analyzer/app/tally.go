package app

import "slices"

// Tally is what the rules made of an application's segments so far. With it the next segment can be explained,
// and the whole application summed up, without opening the earlier segments again.
type Tally struct {
	// The first segment decides the job key.
	JobKey       string
	JobKeySource JobKeySource

	Tables                []string
	Withheld              []Withheld
	Gluten                *Gluten
	RecoverableCoreMillis Opt[int64]
	// Named holds the tables last seen with a name. A stream often names its table once, and then only gives the path.
	Named []Table

	// These count the spans, writes and failures so far. The next segment numbers its own on from them.
	HudiSpans, Writes, Failures int
	// Hudi has the version and the caveats of the last segment that used Hudi, or is nil.
	Hudi *Hudi
	// UnattributedMillis is the part of TaskMillis that no Hudi phase explains.
	TaskMillis, UnattributedMillis int64
}

// maxNamed keeps an application that makes new tables without end from growing its tally.
const maxNamed = 1000

// Tally returns the tally of the earlier segments with this one added.
func (a *Analysis) Tally() Tally {
	t := a.Earlier
	t.JobKey, t.JobKeySource, t.Tables = a.Identity.JobKey, a.Identity.JobKeySource, a.Identity.Tables
	t.Withheld, t.Gluten, t.RecoverableCoreMillis = a.Withheld, a.Gluten, a.RecoverableCoreMillis
	t.Named = lastNamed(t.Named, a.Lineage.Accesses)
	t.Writes, t.Failures = t.Writes+len(a.Lakehouse.Writes), t.Failures+len(a.App.Failures)
	if h := a.Hudi; h != nil {
		t.HudiSpans += len(h.Spans)
		t.Hudi = &Hudi{Version: h.Version, VersionRange: h.VersionRange, Caveats: h.Caveats}
	}
	t.TaskMillis, t.UnattributedMillis = a.Unattributed()
	return t
}

// Unattributed returns the task time of all segments so far, and the part of it that no Hudi phase explains.
func (a *Analysis) Unattributed() (taskMillis, unattributedMillis int64) {
	taskMillis, unattributedMillis = a.Earlier.TaskMillis, a.Earlier.UnattributedMillis
	for i := range a.App.Stages {
		millis := a.App.Stages[i].Metrics.TaskTimeMillis
		if taskMillis += millis; a.Hudi == nil || a.Hudi.Stages[i].Phase == PhaseUnknown {
			unattributedMillis += millis
		}
	}
	return taskMillis, unattributedMillis
}

// lastNamed lists the tables that have a name, the most recently seen first.
func lastNamed(earlier []Table, accesses []Access) (named []Table) {
	listed := map[Table]bool{}
	add := func(t Table) {
		if t.Name != "" && !listed[t] && len(named) < maxNamed {
			named, listed[t] = append(named, t), true
		}
	}
	for i := range slices.Backward(accesses) {
		add(accesses[i].Table)
	}
	for _, t := range earlier {
		add(t)
	}
	return named
}
