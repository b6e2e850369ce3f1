package app

import (
	"cmp"
	"slices"
)

// QueryGap is the part of a gap during which a SQL execution was running, and so the driver worked for it.
type QueryGap struct {
	Span
	Gap, Query int // indexes into Usage.Gaps and Queries
}

// QueryGaps lists them in order of time. Time in which executions overlap, as nested ones do, goes to the one
// that started first.
func (a *Application) QueryGaps() (parts []QueryGap) {
	gaps := a.Usage.Gaps
	if len(gaps) == 0 {
		return nil
	}
	var ended []int
	for i := range a.Queries {
		if q := &a.Queries[i]; q.StartedAt.Known() && q.EndedAt.Known() {
			ended = append(ended, i)
		}
	}
	slices.SortStableFunc(ended, func(x, y int) int { return cmp.Compare(a.Queries[x].StartedAt, a.Queries[y].StartedAt) })
	var covered Time
	first := 0
	for _, i := range ended {
		own := Span{max(a.Queries[i].StartedAt, covered), a.Queries[i].EndedAt}
		if own.End <= own.Start {
			continue
		}
		covered = own.End
		for first < len(gaps) && gaps[first].End <= own.Start {
			first++
		}
		for g := first; g < len(gaps) && gaps[g].Start < own.End; g++ {
			parts = append(parts, QueryGap{Span{max(own.Start, gaps[g].Start), min(own.End, gaps[g].End)}, g, i})
		}
	}
	return parts
}
