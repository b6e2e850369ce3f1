package app

import (
	"cmp"
	"slices"
)

// Segment places a model within an application that ran for days, and that was
// therefore cut at midnights. It is the zero value in a model of a whole application.
//
// A segment has the work that ended in it, even if that began earlier. Its Usage,
// and the counts of its executors, are of this segment alone.
type Segment struct {
	// Span has no Start in the first segment, and no End in the last.
	Span
	// Executors holds what earlier segments counted for the executors that this one still lists.
	Executors []Executor
	// Staying has the sorted ids of the executors that the next segment lists too.
	Staying []string

	// These two are set only in the last segment.

	Totals      *Totals    // of the whole application
	EarlierDays []UsageDay // the resources that the earlier segments held, by day
	// EarlierSetback says that an error or a cancellation reached the user's program in one of them.
	EarlierSetback bool
}

// IsCut reports whether the model is only a part of its application.
func (s *Segment) IsCut() bool { return s.Span != Span{} }

// IsSealed reports whether a later segment follows, so that this one can no longer change.
func (s *Segment) IsSealed() bool { return s.End.Known() }

// Seal describes a sealed segment.
type Seal struct {
	Span          // its lifetime
	Digest string // of its snapshot, in hexadecimal
	Stages int
	IDs    WorkIDs
}

// Totals sum up an application, or some of its segments.
type Totals struct {
	Jobs, FailedJobs, Stages, Queries, Batches int
	// HeapMiBMillis is each executor's heap times its lifetime. Byte-milliseconds would overflow.
	HeapMiBMillis Opt[int64]
	Usage         Usage // without its gaps, if segments were added up
}

// Totals returns the totals of the whole application if a is all of it, or its last segment. For any other
// model they are its OwnTotals.
func (a *Application) Totals() Totals {
	if a.Segment.Totals != nil {
		return *a.Segment.Totals
	}
	return a.OwnTotals()
}

// OwnTotals sums up what the model itself holds.
func (a *Application) OwnTotals() Totals {
	return Totals{len(a.Jobs), a.FailedJobs(), len(a.Stages), len(a.Queries), len(a.Batches), a.heapMiBMillis(), a.Usage}
}

func (a *Application) heapMiBMillis() (total Opt[int64]) {
	if a.Reading.Lacks&ExecutorEvents != 0 {
		return Opt[int64]{}
	}
	for i := range a.Executors {
		e := &a.Executors[i]
		if e.Cores.V == 0 {
			continue // a cluster's driver runs no tasks
		}
		held := a.Held(e).Millis()
		if !held.Valid || !e.MemoryBytes.Valid {
			return Opt[int64]{}
		}
		total = Some(total.V + (e.MemoryBytes.V>>20)*held.V)
	}
	return total
}

// Held is the part of an executor's life that lies in the model's segment. It has no start if the log lacks that.
func (a *Application) Held(e *Executor) Span {
	life := Span{e.AddedAt, cmp.Or(e.RemovedAt, a.Lifetime().End)}
	if from := a.Segment.Start; life.Start.Known() && life.Start < from {
		life = Span{from, max(life.End, from)}
	}
	return life
}

// WholeExecutors returns the executors with the counts of their whole lives so far.
func (a *Application) WholeExecutors() []Executor {
	if len(a.Segment.Executors) == 0 {
		return a.Executors
	}
	earlier := make(map[string]*Executor, len(a.Segment.Executors))
	for i := range a.Segment.Executors {
		earlier[a.Segment.Executors[i].ID] = &a.Segment.Executors[i]
	}
	whole := slices.Clone(a.Executors)
	for i := range whole {
		if before := earlier[whole[i].ID]; before != nil {
			whole[i].AddCounts(before)
		}
	}
	return whole
}

// OwnExecutors returns those of WholeExecutors that no later segment lists.
func (a *Application) OwnExecutors() []Executor {
	if len(a.Segment.Staying) == 0 {
		return a.WholeExecutors()
	}
	return slices.DeleteFunc(slices.Clone(a.WholeExecutors()), func(e Executor) bool {
		_, stays := slices.BinarySearch(a.Segment.Staying, e.ID)
		return stays
	})
}

// AddCounts adds what was counted of the same executor at another time.
func (e *Executor) AddCounts(other *Executor) {
	e.Tasks += other.Tasks
	e.FailedTasks += other.FailedTasks
	e.TaskTimeMillis += other.TaskTimeMillis
	e.MemorySamples += other.MemorySamples
	e.PeakHeapBytes, e.PeakRSSBytes = Max(e.PeakHeapBytes, other.PeakHeapBytes), Max(e.PeakRSSBytes, other.PeakRSSBytes)
	e.Work.AddWork(&other.Work)
	e.Standing.Add(other.Standing)
}

// ClearCounts resets all that AddCounts adds.
func (e *Executor) ClearCounts() {
	e.Tasks, e.FailedTasks, e.TaskTimeMillis, e.MemorySamples = 0, 0, 0, 0
	e.PeakHeapBytes, e.PeakRSSBytes, e.Work, e.Standing = Opt[int64]{}, Opt[int64]{}, Work{}, Standing{}
}
