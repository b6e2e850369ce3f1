package replay

import (
	"cmp"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Tie is work that the rules read as one, such as a Hudi commit, and that must therefore lie in one segment.
type Tie struct {
	app.Span         // without an end if it has none yet
	Stages   []int   // indexes into Application.Stages
	Queries  []int64 // ids
	Batch    *app.StreamBatch
	// Open says that later work may turn out to belong to it.
	Open bool
}

// remainder is the work that cannot be sealed yet: all that did not end before
// some time, and all that is tied to such work, however indirectly.
type remainder struct {
	jobs, stages map[int]bool
	queries      map[int64]bool
	batches      map[batchKey]bool
}

type batchKey struct {
	runID     string
	startedAt app.Time
}

func keyOfBatch(b *app.StreamBatch) batchKey { return batchKey{b.RunID, b.StartedAt} }

// item names a job, a stage with all its attempts, a SQL execution, a micro-batch or a tie.
type item struct {
	kind  itemKind
	id    int64
	runID string
}

type itemKind int

const (
	jobItem itemKind = iota
	stageItem
	queryItem
	batchItem
	tieItem
)

func ofJob(id int) item               { return item{kind: jobItem, id: int64(id)} }
func ofStage(id int) item             { return item{kind: stageItem, id: int64(id)} }
func ofQuery(id int64) item           { return item{kind: queryItem, id: id} }
func ofBatch(b *app.StreamBatch) item { return item{batchItem, int64(b.StartedAt), b.RunID} }

// web links the items of a model, and knows those that had not ended in time.
type web struct {
	deadline app.Time
	links    map[item][]item
	late     []item
}

func (w *web) link(a, b item) { w.links[a], w.links[b] = append(w.links[a], b), append(w.links[b], a) }

func (w *web) ends(i item, at app.Time) {
	if !at.Known() || at >= w.deadline {
		w.late = append(w.late, i)
	}
}

// beganDuring reports whether some work started before the whole whose label it bears had ended. If not, the
// label was only inherited: a thread keeps the labels of the one that started it. A background service thus
// bears those of its first batch for months, and must not keep that batch from being sealed.
func beganDuring(start app.Time, whole app.Span) bool {
	return !whole.End.Known() || start <= whole.End
}

// remainderOf finds the work that must stay when all that ended before the deadline is sealed. The model's
// lists must be sorted. openStages are the ids of the stages whose tasks may still end.
func remainderOf(a *app.Application, openStages []int, ties []Tie, deadline app.Time) *remainder {
	w := &web{deadline: deadline, links: map[item][]item{}}
	for _, id := range openStages {
		w.late = append(w.late, ofStage(id))
	}
	w.addWork(a)
	w.addBatches(a)
	for n, tie := range ties {
		w.addTie(a, item{kind: tieItem, id: int64(n)}, tie)
	}

	stays := &remainder{map[int]bool{}, map[int]bool{}, map[int64]bool{}, map[batchKey]bool{}}
	// Whatever is linked to a late item is late too. Links are deleted once followed, so the walk ends.
	for len(w.late) > 0 {
		i := w.late[len(w.late)-1]
		w.late = append(w.late[:len(w.late)-1], w.links[i]...)
		delete(w.links, i)
		switch i.kind {
		case jobItem:
			stays.jobs[int(i.id)] = true
		case stageItem:
			stays.stages[int(i.id)] = true
		case queryItem:
			stays.queries[i.id] = true
		case batchItem:
			stays.batches[batchKey{i.runID, app.Time(i.id)}] = true
		case tieItem:
		}
	}
	return stays
}

func (w *web) addWork(a *app.Application) {
	linkToQuery := func(i item, start app.Time, id app.Opt[int64]) {
		if q := a.QueryOf(id); q != nil && beganDuring(start, app.Span{End: q.EndedAt}) {
			w.link(i, ofQuery(q.ID))
		}
	}
	for i := range a.Jobs {
		job := &a.Jobs[i]
		w.ends(ofJob(job.ID), job.CompletedAt)
		linkToQuery(ofJob(job.ID), job.SubmittedAt, job.QueryID)
	}
	for i := range a.Stages {
		stage := &a.Stages[i]
		if stage.Ran() {
			w.ends(ofStage(stage.ID), stage.CompletedAt)
		}
		for _, id := range stage.JobIDs {
			w.link(ofStage(stage.ID), ofJob(id))
		}
	}
	for i := range a.Queries {
		q := &a.Queries[i]
		w.ends(ofQuery(q.ID), q.EndedAt)
		linkToQuery(ofQuery(q.ID), q.StartedAt, q.RootID)
	}
}

func (w *web) addBatches(a *app.Application) {
	type label struct {
		streamID string
		batchID  int64
	}
	labelled := map[label][]*app.Job{}
	for i := range a.Jobs {
		if job := &a.Jobs[i]; job.BatchID.Valid {
			key := label{job.StreamID, job.BatchID.V}
			labelled[key] = append(labelled[key], job)
		}
	}
	for i := range a.Batches {
		b := &a.Batches[i]
		span := app.Span{Start: b.StartedAt, End: endOfBatch(b)}
		w.ends(ofBatch(b), cmp.Or(span.End, 1)) // one without a time is as finished as it will ever be
		for _, job := range labelled[label{b.StreamID, b.BatchID}] {
			if job.SubmittedAt >= span.Start && beganDuring(job.SubmittedAt, span) {
				w.link(ofBatch(b), ofJob(job.ID))
			}
		}
	}
}

func endOfBatch(b *app.StreamBatch) app.Time { return b.StartedAt + app.Time(b.Millis().V) }

func (w *web) addTie(a *app.Application, self item, tie Tie) {
	if tie.Open {
		w.late = append(w.late, self)
	}
	for _, i := range tie.Stages {
		if stage := &a.Stages[i]; beganDuring(stage.SubmittedAt, tie.Span) {
			w.link(self, ofStage(stage.ID))
		}
	}
	for _, id := range tie.Queries {
		w.link(self, ofQuery(id))
	}
	if tie.Batch != nil {
		w.link(self, ofBatch(tie.Batch))
	}
}
