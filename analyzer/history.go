package analyzer

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// SameApplication reports whether two snapshots of a log, or of logs of one name, are of one application
// attempt. If either lacks the application's start, they are taken to be of one unless their times conflict.
func (s *Snapshot) SameApplication(other *Snapshot) bool {
	a, b := s.App, other.App
	if !a.Reading.StartMissing && !b.Reading.StartMissing {
		return a.ID == b.ID && a.Attempt == b.Attempt && a.StartedAt == b.StartedAt
	}
	if outlives(a, b) || outlives(b, a) {
		return false
	}
	return !slices.ContainsFunc(a.Jobs, func(job app.Job) bool {
		twin := b.Job(job.ID)
		return twin != nil && twin.SubmittedAt != job.SubmittedAt
	})
}

// outlives reports whether a has events only from after b had ended, or only from before it began.
func outlives(a, b *app.Application) bool {
	if !a.FirstEventAt.Known() {
		return false
	}
	return (b.Completed && a.FirstEventAt > b.LastEventAt) || (b.StartedAt.Known() && a.LastEventAt < b.FirstEventAt)
}

// Holds reports whether s has all the history of an earlier snapshot. Damage,
// compaction and the expiry of parts take some away, even while the log grows.
func (s *Snapshot) Holds(earlier *Snapshot) bool {
	now, then := s.App, earlier.App
	switch {
	case !s.SameApplication(earlier),
		now.Reading.Events < then.Reading.Events,
		now.LastEventAt < then.LastEventAt,
		lost(now.StartedAt, then.StartedAt), lost(now.EndedAt, then.EndedAt),
		len(now.Environment.Spark) == 0 && len(then.Environment.Spark) > 0,
		now.Totals().Batches < then.Totals().Batches:
		return false
	}
	var sealed app.WorkIDs
	for _, seal := range s.Seals {
		sealed = sealed.Union(seal.IDs)
	}
	return s.holdsSealed(earlier) && holdsExecutors(now, then) &&
		holdsJobs(now, then, sealed.Jobs) && holdsStages(now, then, sealed.Stages) && holdsQueries(now, then, sealed.Queries)
}

// holdsSealed stands in for comparing the sealed work item by item, which is no longer at hand. No total may
// have fallen. If the log was cut into other segments this time, it must also have no new holes, since the
// totals of a growing log could hide a loss.
func (s *Snapshot) holdsSealed(earlier *Snapshot) bool {
	if len(s.Seals)+len(earlier.Seals) == 0 {
		return true
	}
	now, then := s.App.Totals(), earlier.App.Totals()
	hasNewHoles := s.App.Reading.Lacks&^earlier.App.Reading.Lacks != 0 || s.App.Reading.BadLines > earlier.App.Reading.BadLines
	return (s.Continues(earlier) || !hasNewHoles) &&
		now.Jobs >= then.Jobs && now.Stages >= then.Stages && now.Queries >= then.Queries && now.Usage.Tasks.Seen() >= then.Usage.Tasks.Seen()
}

func lost(now, then app.Time) bool { return then.Known() && !now.Known() }

func holdsJobs(now, then *app.Application, sealed app.IDs) bool {
	for i := range then.Jobs {
		if sealed.Has(int64(then.Jobs[i].ID)) {
			continue
		}
		if job := now.Job(then.Jobs[i].ID); job == nil || lost(job.CompletedAt, then.Jobs[i].CompletedAt) {
			return false
		}
	}
	return true
}

func holdsStages(now, then *app.Application, sealed app.IDs) bool {
	for i := range then.Stages {
		old := &then.Stages[i]
		if sealed.Has(int64(old.ID)) {
			continue
		}
		at, end := now.Attempts(old.ID)
		for at < end && now.Stages[at].Attempt != old.Attempt {
			at++
		}
		if at == end || now.Stages[at].Tasks.Seen() < old.Tasks.Seen() || lost(now.Stages[at].CompletedAt, old.CompletedAt) {
			return false
		}
	}
	return true
}

func holdsQueries(now, then *app.Application, sealed app.IDs) bool {
	for i := range then.Queries {
		if sealed.Has(then.Queries[i].ID) {
			continue
		}
		if query := now.Query(then.Queries[i].ID); query == nil || lost(query.EndedAt, then.Queries[i].EndedAt) {
			return false
		}
	}
	return true
}

func holdsExecutors(now, then *app.Application) bool {
	byID := make(map[string]*app.Executor, len(now.Executors))
	for i := range now.Executors {
		byID[now.Executors[i].ID] = &now.Executors[i]
	}
	for i := range then.Executors {
		old := &then.Executors[i]
		e := byID[old.ID]
		if maybeSealed := e == nil && old.AddedAt < now.Segment.Start; maybeSealed {
			continue
		}
		if e == nil || lost(e.AddedAt, old.AddedAt) || lost(e.RemovedAt, old.RemovedAt) {
			return false
		}
	}
	return true
}
