package replay

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// Total combines the updates of one accumulator. Negative ones mean "no value".
type Total struct {
	ID, Sum, Max int64
	Measured     bool // some update was not negative
}

func (t *Total) merge(other Total) {
	t.Sum, t.Max, t.Measured = t.Sum+other.Sum, max(t.Max, other.Max), t.Measured || other.Measured
}

// Totals holds accumulators in order of first update.
type Totals struct {
	List  []Total
	index map[int64]int // built when first needed
}

func (t *Totals) add(updates []eventlog.Update) {
	if t.List == nil {
		t.List = make([]Total, 0, len(updates))
	}
	// Tasks of one stage mostly list the same accumulators in the same order.
	next := 0
	for _, update := range updates {
		if next >= len(t.List) || t.List[next].ID != update.ID {
			next = t.find(update.ID)
		}
		if update.Value >= 0 {
			t.List[next].merge(Total{Sum: update.Value, Max: update.Value, Measured: true})
		}
		next++
	}
}

// Below fewTotals, a linear search is faster than building a map, which a stage of few tasks would hardly use.
const fewTotals = 64

func (t *Totals) find(id int64) int {
	if len(t.List) < fewTotals {
		if i := slices.IndexFunc(t.List, func(total Total) bool { return total.ID == id }); i >= 0 {
			return i
		}
		t.List = append(t.List, Total{ID: id})
		return len(t.List) - 1
	}
	if t.index == nil {
		t.index = make(map[int64]int)
		for i := range t.List {
			t.index[t.List[i].ID] = i
		}
	}
	i, known := t.index[id]
	if !known {
		i = len(t.List)
		t.index[id], t.List = i, append(t.List, Total{ID: id})
	}
	return i
}
