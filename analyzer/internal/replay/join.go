package replay

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Join makes one model of consecutive segments. Joining all of an application's gives the same model as a
// replay without cuts.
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
		a.Batches, a.Failures, gaps = append(a.Batches, s.Batches...), append(a.Failures, s.Failures...), append(gaps, s.Usage.Gaps...)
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
	a.Usage.CriticalPathMillis, a.Usage.Gaps = Chains{}.through(a), nil
	if a.Usage.NoJobMillis.Valid {
		a.Usage.Gaps = mendGaps(gaps)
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

// mendGaps sorts gaps, and joins those that a cut has split because no job started in the hour after midnight.
func mendGaps(gaps []app.Gap) (mended []app.Gap) {
	slices.SortFunc(gaps, func(a, b app.Gap) int { return cmp.Compare(a.Start, b.Start) })
	for _, gap := range gaps {
		if last := len(mended) - 1; last >= 0 && !mended[last].NextJobID.Valid && mended[last].End == gap.Start {
			gap.Start, gap.HeldCoreMillis = mended[last].Start, app.Sum(mended[last].HeldCoreMillis, gap.HeldCoreMillis)
			mended = mended[:last]
		}
		mended = append(mended, gap)
	}
	return mended
}
