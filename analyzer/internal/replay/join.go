package replay

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Join makes one model of consecutive segments. All of an application's give the model of a replay without cuts.
func Join(segments []*app.Application) *app.Application {
	first, a := segments[0], new(*segments[len(segments)-1])
	a.Segment = app.Segment{Span: app.Span{Start: first.Segment.Start, End: a.Segment.End}}
	a.Jobs, a.Stages, a.Queries, a.Batches, a.Failures = nil, nil, nil, nil, nil
	a.Executors, a.BlockManagers, a.Streams = nil, nil, nil

	totals, gaps := first.OwnTotals(), []app.Gap(nil)
	executors, managers, streams := map[string]int{}, map[string]int{}, map[string]int{}
	for n, s := range segments {
		if n > 0 {
			totals = addUp(totals, s)
		}
		a.Jobs, a.Stages, a.Queries = append(a.Jobs, s.Jobs...), append(a.Stages, s.Stages...), append(a.Queries, s.Queries...)
		a.Batches, a.Failures, gaps = append(a.Batches, s.Batches...), append(a.Failures, s.Failures...), appendGaps(gaps, s.Usage.Gaps)
		for _, e := range s.Executors {
			if i, known := executors[e.ID]; known {
				e.AddCounts(&a.Executors[i])
			}
			put(&a.Executors, executors, e.ID, e)
		}
		for _, m := range s.BlockManagers {
			put(&a.BlockManagers, managers, m.ExecutorID, m)
		}
		for _, stream := range s.Streams {
			put(&a.Streams, streams, stream.RunID, stream)
		}
	}
	sortLists(a)
	sortFailures(a.Failures)
	slices.SortStableFunc(a.Batches, func(x, y app.StreamBatch) int { return cmp.Compare(endOfBatch(&x), endOfBatch(&y)) })
	a.Usage = totals.Usage
	if a.Usage.CriticalPathMillis = (Chains{}).through(a); a.Usage.NoJobMillis.Valid {
		a.Usage.Gaps = gaps
	} else {
		a.Usage.Gaps = nil
	}
	return a
}

// put replaces the item with this key, or appends it.
func put[T any](list *[]T, index map[string]int, key string, item T) {
	if i, known := index[key]; known {
		(*list)[i] = item
		return
	}
	index[key], *list = len(*list), append(*list, item)
}

// appendGaps mends the gap that a cut splits when no job starts in the hour after midnight.
func appendGaps(gaps, more []app.Gap) []app.Gap {
	if last := len(gaps) - 1; last >= 0 && len(more) > 0 && !gaps[last].NextJobID.Valid && gaps[last].End == more[0].Start {
		gaps[last].End, gaps[last].NextJobID = more[0].End, more[0].NextJobID
		gaps[last].HeldCoreMillis, more = app.Sum(gaps[last].HeldCoreMillis, more[0].HeldCoreMillis), more[1:]
	}
	return append(gaps, more...)
}
