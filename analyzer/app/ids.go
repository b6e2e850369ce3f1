package app

import (
	"cmp"
	"slices"
	"sort"
)

// IDs is a set of ids, as ranges in order. Spark counts its ids up, so there are few.
type IDs []IDRange

// IDRange holds the ids from First to Last, inclusive.
type IDRange struct{ First, Last int64 }

// IDsOf returns the set of some items' ids.
func IDsOf[T any](items []T, id func(*T) int64) IDs {
	ids := make(IDs, len(items))
	for i := range items {
		ids[i] = IDRange{id(&items[i]), id(&items[i])}
	}
	return IDs{}.Union(ids)
}

// Has reports whether the set holds an id.
func (s IDs) Has(id int64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].Last >= id })
	return i < len(s) && s[i].First <= id
}

// Union returns the ids that are in either set.
func (s IDs) Union(other IDs) (union IDs) {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b IDRange) int { return cmp.Compare(a.First, b.First) })
	for _, r := range all {
		if last := len(union) - 1; last >= 0 && r.First-1 <= union[last].Last {
			union[last].Last = max(union[last].Last, r.Last)
		} else {
			union = append(union, r)
		}
	}
	return union
}

// WorkIDs are the ids of the work in some segments.
type WorkIDs struct{ Jobs, Stages, Queries IDs }

// WorkIDs returns those of the model's own work.
func (a *Application) WorkIDs() WorkIDs {
	return WorkIDs{
		IDsOf(a.Jobs, func(j *Job) int64 { return int64(j.ID) }),
		IDsOf(a.Stages, func(s *Stage) int64 { return int64(s.ID) }),
		IDsOf(a.Queries, func(q *Query) int64 { return q.ID }),
	}
}

// Union returns the ids that are in either.
func (w WorkIDs) Union(other WorkIDs) WorkIDs {
	return WorkIDs{w.Jobs.Union(other.Jobs), w.Stages.Union(other.Stages), w.Queries.Union(other.Queries)}
}
