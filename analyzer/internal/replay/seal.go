package replay

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// Sealed is all that a replay keeps of the segments that it has given away.
// Apart from a few numbers for each day, it does not grow with them.
type Sealed struct {
	app.WorkIDs
	Totals app.Totals
	Census Census
	// Gaps are those that a job which is not yet sealed brought to an end. Each goes into the segment of that
	// job.
	Gaps   []app.Gap
	Chains Chains

	// The caller of Seal updates these.

	Seals      []app.Seal
	Days       []app.UsageDay
	Setback    bool
	LastClock  app.Time // the time of the last event that could have brought a cut
	Considered app.Time // the last midnight at which a cut was made, or found not worth making
}

// plus returns the totals with those of the next segment.
func (s *Sealed) plus(next *app.Application, criticalPath app.Opt[int64]) app.Totals {
	totals := next.OwnTotals()
	if next.Segment.Start.Known() {
		totals = addUp(s.Totals, next)
	}
	totals.Usage.Gaps, totals.Usage.CriticalPathMillis = nil, criticalPath
	return totals
}

// Records counts the items that the state holds, which sealing would take off it.
func (s *State) Records() int { return records(&s.App) }

func records(a *app.Application) int {
	return len(a.Jobs) + len(a.Stages) + len(a.Queries) + len(a.Batches)
}

// Preview returns a replayer with a copy of the model so far, whose lists are sorted. The copy is shallow: the
// caller may change its Reading, but must not change its items or apply events to it.
func (r *Replayer) Preview() *Replayer {
	r.Settle()
	r.rearrange(func() { sortLists(&r.App) })
	preview := &Replayer{State: r.State}
	a := &preview.App
	a.Reading.Problems = slices.Clone(a.Reading.Problems)
	return preview
}

// Seal takes the work that ended before midnight out of the state, and returns it as a finished model. preview
// must be the [Replayer.Preview] of the present state, and ties must refer to that. If there are fewer than
// minRecords to take, Seal returns nil and changes nothing.
func (r *Replayer) Seal(preview *Replayer, ties []Tie, midnight app.Time, minRecords int) *app.Application {
	all := &preview.App
	var open []int
	for i := range r.OpenStages {
		open = append(open, r.App.Stages[i].ID)
	}
	stays := remainderOf(all, open, ties, midnight)
	preview.findMissing()

	segment := new(*all)
	keepWork(segment, stays, false)
	if records(segment) < minRecords {
		return nil
	}
	cut := firstSubmission(all.Jobs, midnight)
	segment.Segment.End, segment.LastEventAt = cut, cut
	segment.Reading.Events, segment.Reading.DecodedBytes = 0, 0 // they are the whole log's
	r.divideStreams(segment, midnight)
	r.divideExecutors(segment, midnight)
	r.complete(segment, all.Jobs)

	sealed := &r.Sealed
	waits := func(g *app.Gap) bool { return g.NextJobID.Valid && stays.jobs[g.NextJobID.V] }
	sealed.Gaps = filter(segment.Usage.Gaps, waits)
	segment.Usage.Gaps = filter(segment.Usage.Gaps, func(g *app.Gap) bool { return !waits(g) })
	sealed.Chains = sealed.Chains.after(all, midnight, stays)
	sealed.Totals, sealed.Census = sealed.plus(segment, app.Opt[int64]{}), sealed.Census.plus(segment.Stages)
	sealed.WorkIDs = sealed.Union(segment.WorkIDs())
	r.dropSealed(stays)
	r.App.Segment.Start, r.App.Usage.ImpossibleTasks = cut, 0
	return segment
}

// firstSubmission returns when the first job was submitted at or after from, or from itself if none was.
// Cutting there, and not at midnight, keeps a gap between two jobs in one piece.
func firstSubmission(jobs []app.Job, from app.Time) app.Time {
	var first app.Time
	for i := range jobs {
		if at := jobs[i].SubmittedAt; at >= from && (!first.Known() || at < first) {
			first = at
		}
	}
	return max(first, from)
}

// keepWork filters a model's work into new lists: what stays if staying is true, and otherwise what is sealed.
func keepWork(a *app.Application, stays *remainder, staying bool) {
	a.Jobs = filter(a.Jobs, func(j *app.Job) bool { return stays.jobs[j.ID] == staying })
	a.Stages = filter(a.Stages, func(s *app.Stage) bool { return stays.stages[s.ID] == staying })
	a.Batches = filter(a.Batches, func(b *app.StreamBatch) bool { return stays.batches[keyOfBatch(b)] == staying })
	a.Queries = filter(a.Queries, func(q *app.Query) bool { return stays.queries[q.ID] == staying })
	for i := range a.Queries {
		// A job that only inherited the execution's label may lie on the other side.
		a.Queries[i].JobIDs = filter(a.Queries[i].JobIDs, func(id *int) bool { return stays.jobs[*id] == staying })
	}
	a.Failures = filter(a.Failures, func(f *app.Failure) bool {
		switch {
		case f.StageID.Valid:
			return stays.stages[f.StageID.V] == staying
		case f.JobID.Valid:
			return stays.jobs[f.JobID.V] == staying
		case f.QueryID.Valid:
			return stays.queries[f.QueryID.V] == staying
		}
		return staying // a stream's failure, which divideStreams places
	})
}

func filter[T any](items []T, keep func(*T) bool) (kept []T) {
	n := 0
	for i := range items {
		if keep(&items[i]) {
			n++
		}
	}
	kept = slices.Grow(kept, n)
	for i := range items {
		if keep(&items[i]) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// divideStreams gives a segment the streams that ran in it, and the failures of those that died there. A
// stream that died also stays in the state until it is started again, because one that is never restarted
// decides the application's outcome.
func (r *Replayer) divideStreams(segment *app.Application, midnight app.Time) {
	diedBefore := func(f *app.Failure) bool { return f.Kind == app.StreamFailure && f.FirstAt < midnight }
	segment.Failures = append(segment.Failures, filter(r.App.Failures, diedBefore)...)
	r.App.Failures = filter(r.App.Failures, func(f *app.Failure) bool { return !diedBefore(f) })

	// The segment also lists the runs that began since midnight. Otherwise a stream that died just before
	// midnight would seem never to have been restarted.
	segment.Streams = slices.Clone(r.App.Streams)
	abandoned, staying := app.Abandoned(r.App.Streams), []app.Stream{}
	for i, s := range slices.Backward(r.App.Streams) {
		over := s.EndedAt.Known() && s.EndedAt < midnight
		if isLatest := len(staying) == 0; !over || abandoned[i] || isLatest {
			staying = append(staying, s)
		}
		if !over {
			segment.Streams[i].EndedAt, segment.Streams[i].Failed = 0, false
		}
	}
	slices.Reverse(staying)
	r.App.Streams = staying
}

// divideExecutors gives a segment the executors that it held, with what they have
// done since the last cut. Those that left before midnight leave the state too.
func (r *Replayer) divideExecutors(segment *app.Application, midnight app.Time) {
	needed := map[string]bool{}
	for _, open := range r.OpenStages {
		for i := range open.Executors {
			needed[open.Executors[i].ExecutorID] = true
		}
	}
	// The latest executor with cores always stays. A segment that listed none would count as having held an
	// unknown number of cores, where in truth it held none.
	for _, e := range slices.Backward(r.App.Executors) {
		if e.AddedAt.Known() && e.Cores.V > 0 {
			needed[e.ID] = true
			break
		}
	}

	var staying, counted []app.Executor
	segment.Executors = nil
	inSegment, gone := map[string]bool{}, map[string]bool{}
	for i, whole := range r.App.WholeExecutors() {
		e := r.App.Executors[i]
		hasLeft := e.RemovedAt.Known() && e.RemovedAt < midnight
		// One that ran tasks without a logged start stays, so that findMissing goes on reporting it.
		accountedFor := e.AddedAt.Known() || whole.Tasks == 0
		switch {
		case e.AddedAt >= segment.Segment.End:
			staying = append(staying, e)
			continue
		case hasLeft && accountedFor && !needed[e.ID]:
			gone[e.ID] = true
		default:
			next := e
			next.ClearCounts()
			staying, counted = append(staying, next), append(counted, whole)
			// Only the last segment that lists an executor reports its loss, so that it is reported once.
			e.RemovedReason, e.LostTasks = "", 0
			if e.RemovedAt >= segment.Segment.End {
				e.RemovedAt = 0
			}
			segment.Segment.Staying = append(segment.Segment.Staying, e.ID)
		}
		segment.Executors, inSegment[e.ID] = append(segment.Executors, e), true
	}
	slices.Sort(segment.Segment.Staying)
	r.App.Executors, r.App.Segment.Executors = staying, counted
	segment.BlockManagers = filter(r.App.BlockManagers, func(m *app.BlockManager) bool { return inSegment[m.ExecutorID] || m.ExecutorID == "driver" })
	r.App.BlockManagers = filter(r.App.BlockManagers, func(m *app.BlockManager) bool { return !gone[m.ExecutorID] })
}

// dropSealed leaves the state only the work that stays.
func (r *Replayer) dropSealed(stays *remainder) {
	before := r.Records()
	r.rearrange(func() { keepWork(&r.App, stays, true) })
	var openWeight int64
	for _, stage := range r.OpenStages {
		openWeight += openStageWeight + int64(cap(stage.TaskIDs))*taskWeight
	}
	r.Weight = openWeight + int64(float64(r.Weight-openWeight)*float64(r.Records())/float64(before))
	r.decoder.Forget()
}

// rearrange lets change move or remove the items of App's lists, and then mends all that refers to them by index.
func (r *Replayer) rearrange(change func()) {
	refs := make([]app.StageRef, len(r.App.Stages))
	for i := range refs {
		refs[i] = r.App.Stages[i].Ref()
	}
	change()
	r.index()
	r.OpenStages = renumbered(r.OpenStages, refs, r.stages)
	for _, query := range r.OpenQueries {
		query.Closed = renumbered(query.Closed, refs, r.stages)
	}
}

// renumbered keys a map by the stages' new indexes, and leaves out those that are gone.
func renumbered[V any](byIndex map[int]V, was []app.StageRef, now map[app.StageRef]int) map[int]V {
	moved := make(map[int]V, len(byIndex))
	for i, value := range byIndex {
		if at, stayed := now[was[i]]; stayed {
			moved[at] = value
		}
	}
	return moved
}

// passOverSealed reports whether an event is about work that a sealed segment holds, and must be left out. In
// an overlap such an event only repeats one that was applied. Otherwise it has come too late, which is
// recorded as a problem of the log.
func (r *Replayer) passOverSealed(event eventlog.Event) (isSealed bool) {
	s, cut := &r.Sealed, r.App.Segment.Start
	isKnown := func(executorID string) bool {
		_, known := r.executors[executorID]
		return known
	}
	switch e := event.(type) {
	case *eventlog.TaskStart:
		isSealed = s.Stages.Has(int64(e.StageID))
	case *eventlog.TaskEnd:
		isSealed = s.Stages.Has(int64(e.StageID))
	case *eventlog.StageSubmitted:
		isSealed = s.Stages.Has(int64(e.ID))
	case *eventlog.StageCompleted:
		isSealed = s.Stages.Has(int64(e.ID))
	case *eventlog.JobStart:
		isSealed = s.Jobs.Has(int64(e.ID))
	case *eventlog.JobEnd:
		isSealed = s.Jobs.Has(int64(e.ID))
	case *eventlog.QueryStart:
		isSealed = s.Queries.Has(e.ID)
	case *eventlog.QueryEnd:
		isSealed = s.Queries.Has(e.ID)
	// No sealed ids are kept for the other events. They can repeat only in an overlap, where their times tell.
	case *eventlog.ExecutorAdded:
		isSealed = r.Overlap && e.At < cut && !isKnown(e.ID)
	case *eventlog.ExecutorRemoved:
		isSealed = r.Overlap && e.At < cut && !isKnown(e.ID)
	case *eventlog.BlockManagerAdded:
		isSealed = r.Overlap && e.AddedAt < cut
	case *eventlog.StreamProgress:
		isSealed = r.Overlap && e.StartedAt < cut
	case *eventlog.StreamStart:
		isSealed = r.Overlap && e.At < cut
	case *eventlog.StreamEnd:
		isSealed = r.Overlap && !slices.ContainsFunc(r.App.Streams, func(s app.Stream) bool { return s.RunID == e.RunID })
	}
	if isSealed && !r.Overlap {
		r.Problem("events came for work that had ended on an earlier day, and were left out")
	}
	return isSealed
}
