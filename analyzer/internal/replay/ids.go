package replay

import (
	"cmp"
	"slices"
	"sort"

	"github.com/stagescan/stagescan/analyzer/app"
)

// IDs is a set of ids, as ranges in order. Spark counts its ids up, so there are few.
type IDs []IDRange

// IDRange holds the ids from First to Last, inclusive.
type IDRange struct{ First, Last int64 }

// Has reports whether the set holds an id.
func (s IDs) Has(id int64) bool {
	i := sort.Search(len(s), func(i int) bool { return s[i].Last >= id })
	return i < len(s) && s[i].First <= id
}

// last returns the greatest id, or -1.
func (s IDs) last() int64 {
	if len(s) == 0 {
		return -1
	}
	return s[len(s)-1].Last
}

// with returns the union with more ranges, which may be in any order.
func (s IDs) with(more IDs) (union IDs) {
	all := slices.Concat(s, more)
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

func idsOf[T any](items []T, id func(*T) int64) IDs {
	ids := make(IDs, len(items))
	for i := range items {
		ids[i] = IDRange{id(&items[i]), id(&items[i])}
	}
	return ids
}

func stageIDs(stages []app.Stage) IDs {
	return idsOf(stages, func(s *app.Stage) int64 { return int64(s.ID) })
}
