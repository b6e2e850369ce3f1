// Package streams judges each run of a Structured Streaming query from its progress reports:
// its trigger, whether it keeps up, whether its state is bounded, and how it ended.
//
// It needs no earlier batches than those that the application holds. docs/streams.md has the rules.
package streams

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// Limits say how much evidence a verdict needs.
type Limits struct {
	MinBatches int
	MinMillis  int64
	// OverrunShare is the part of the batches that must outlast their trigger.
	OverrunShare float64
	// StateMinRows is how many rows a state must gain.
	StateMinRows int64
}

// fewestBatches gives each quarter of a stretch a batch, whatever the limits.
const fewestBatches = 4

// Judge returns the health of each run, in order of appearance.
func Judge(a *app.Application, limits Limits) []app.StreamHealth {
	runs := runsOf(a)
	if len(runs) == 0 {
		return nil
	}
	limits.MinBatches = max(limits.MinBatches, fewestBatches)
	executions := executionsByRun(a)
	for i := range runs {
		h := &runs[i]
		reports := reportsOf(a, h.Batches)
		r := run{StreamHealth: h, Limits: limits, batches: executed(reports), executions: executions[h.RunID], segmentStart: a.Segment.Start, lacksEvents: a.Reading.Lacks != 0}
		if len(r.batches) > 0 {
			h.FirstBatchAt, h.LastBatchAt = r.batches[0].StartedAt, r.batches.last().StartedAt
		}
		h.SeenAt = max(cmp.Or(h.EndedAt, a.LastEventAt), h.LastBatchAt)
		h.TriggerMillis = inferTrigger(reports)
		r.judgePace()
		h.StateEvidence = r.unboundedState()
	}
	for _, stream := range app.GroupRuns(runs) {
		for i, h := range stream {
			judgeEnd(a, h, i+1 < len(stream))
		}
	}
	return slices.DeleteFunc(runs, func(h app.StreamHealth) bool { return liesOutside(&h, &a.Segment) })
}

// liesOutside finds the runs that a segment lists only to show which were started again. Another segment judges them.
func liesOutside(h *app.StreamHealth, segment *app.Segment) bool {
	const day = 24 * 60 * 60 * 1000
	midnight := segment.Start / day * day // a segment begins with its first job, a little after that
	endedBefore := h.EndedAt.Known() && h.EndedAt < midnight
	beganAfter := segment.IsSealed() && h.StartedAt >= segment.End
	return len(h.Batches) == 0 && (endedBefore || beganAfter)
}

// runsOf also finds the runs whose start the log has lost.
func runsOf(a *app.Application) []app.StreamHealth {
	var runs []app.StreamHealth
	byID := map[string]int{}
	for _, s := range a.Streams {
		byID[s.RunID], runs = len(runs), append(runs, app.StreamHealth{Stream: s})
	}
	for i := range a.Batches {
		b := &a.Batches[i]
		n, known := byID[b.RunID]
		if !known {
			n, byID[b.RunID] = len(runs), len(runs)
			runs = append(runs, app.StreamHealth{Stream: app.Stream{ID: b.StreamID, RunID: b.RunID}})
		}
		runs[n].Name, runs[n].Batches = cmp.Or(runs[n].Name, b.Name), append(runs[n].Batches, i)
	}
	began := func(h *app.StreamHealth) app.Time {
		if !h.StartedAt.Known() && len(h.Batches) > 0 {
			return a.Batches[h.Batches[0]].StartedAt
		}
		return cmp.Or(h.StartedAt, h.EndedAt)
	}
	for i := range runs {
		slices.SortStableFunc(runs[i].Batches, func(x, y int) int { return cmp.Compare(a.Batches[x].StartedAt, a.Batches[y].StartedAt) })
	}
	slices.SortStableFunc(runs, func(x, y app.StreamHealth) int { return cmp.Compare(began(&x), began(&y)) })
	return runs
}

// executionsByRun finds SQL executions by the description that a stream gives to all of its work.
func executionsByRun(a *app.Application) map[string][]app.Span {
	spans := map[string][]app.Span{}
	for i := range a.Queries {
		q := &a.Queries[i]
		if id := plantext.Between(q.Description, "\nrunId = ", "\n"); id != "" {
			spans[id] = append(spans[id], app.Span{Start: q.StartedAt, End: q.EndedAt})
		}
	}
	return spans
}

// run is a run that is being judged.
type run struct {
	*app.StreamHealth
	Limits
	batches    stretch
	executions []app.Span
	// segmentStart is known if the batches of earlier days are not at hand.
	segmentStart app.Time
	lacksEvents  bool
}

// calledOff matches the errors that stopping a stream or its application leaves. Spark knows
// most for what they are, but not those that come by way of Python or of a context that has gone.
var calledOff = regexp.MustCompile(`SparkContext was shut ?down|stopped SparkContext|SparkContext has been shutdown|` +
	`java\.lang\.InterruptedException|java\.io\.InterruptedIOException|ClosedByInterruptException|cancelled Query .* was stopped`)

func judgeEnd(a *app.Application, h *app.StreamHealth, restarted bool) {
	failure := failureOf(a, h)
	switch {
	case !h.EndedAt.Known() && !a.Completed && (!restarted || a.Segment.IsSealed()):
		h.Status = app.StreamActive
		return
	case !h.Failed, failure != nil && calledOff.MatchString(failure.Signature):
		h.Status = app.StreamStopped
		return
	case restarted:
		h.Status = app.StreamRestarted
	default:
		h.Status = app.StreamDied
	}
	if failure != nil {
		h.Error = failure.Signature
	}
}

// failureOf finds a run's error by its time, which is all that ties the two. Of several that differ it takes none.
func failureOf(a *app.Application, h *app.StreamHealth) (found *app.Failure) {
	if !h.Failed {
		return nil
	}
	for i := range a.Failures {
		if f := &a.Failures[i]; f.Kind == app.StreamFailure && f.FirstAt == h.EndedAt {
			if found != nil && !alike(found, f) {
				return nil
			}
			found = f
		}
	}
	return found
}

func alike(a, b *app.Failure) bool {
	return a.Signature == b.Signature || calledOff.MatchString(a.Signature) && calledOff.MatchString(b.Signature)
}
