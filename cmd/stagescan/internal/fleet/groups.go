package fleet

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// groups gathers rows under keys, like SQL's GROUP BY.
type groups[K comparable, V any] map[K]*V

// at returns the value for key, starting from the zero value.
func (g groups[K, V]) at(key K) *V {
	v := g[key]
	if v == nil {
		v = new(V)
		g[key] = v
	}
	return v
}

// sorted lists the values. The order must be total, so that equal input gives equal output.
func (g groups[K, V]) sorted(order func(a, b V) int) []V {
	list := make([]V, 0, len(g))
	for _, v := range g {
		list = append(list, *v)
	}
	slices.SortFunc(list, order)
	return list
}

func top[V any](list []V) []V { return list[:min(len(list), ListLimit)] }

// distinct counts different values, like SQL's count(DISTINCT).
type distinct map[string]struct{}

// add notes a value, unless it is unknown, and returns the count.
func (d *distinct) add(value string) int {
	if *d == nil {
		*d = distinct{}
	}
	if value != "" {
		(*d)[value] = struct{}{}
	}
	return len(*d)
}

// addKnown adds like SQL's sum: the total is unknown until a part is known.
func addKnown[T int64 | float64](total *app.Opt[T], part app.Opt[T]) {
	if part.Valid {
		*total = app.Some(total.V + part.V)
	}
}

// newer reports whether run comes after other, which may be nil, in the order of their starts.
func newer(run, other *Run) bool {
	return other == nil || run.StartedAt > other.StartedAt || run.StartedAt == other.StartedAt && run.Key > other.Key
}
