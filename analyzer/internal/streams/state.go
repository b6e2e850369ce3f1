package streams

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// evictedByWatermark names the operators whose state nothing but a watermark removes. The others
// hold the user's own state, which may have a timeout longer than the log, and are not judged.
var evictedByWatermark = []string{"dedupe", "dedupeWithinWatermark", "stateStoreSave", "sessionWindowStateStoreSaveExec", "symmetricHashJoin"}

// unboundedState returns the evidence that some operator's state will grow for ever, or "".
// Growth alone is none, since state under a watermark of a week grows for a week.
func (r *run) unboundedState() string {
	if len(r.batches) < r.MinBatches || r.batches.millis() < r.MinMillis {
		return ""
	}
	for i, operator := range r.batches.last().StateOperators {
		figure := func(of func(*app.StateOperator) app.Opt[int64]) series {
			return r.batches.seriesOf(func(b *batch) app.Opt[int64] {
				if i >= len(b.StateOperators) {
					return app.Opt[int64]{}
				}
				return of(&b.StateOperators[i])
			})
		}
		rows := figure(func(o *app.StateOperator) app.Opt[int64] { return o.Rows })
		removed := figure(func(o *app.StateOperator) app.Opt[int64] { return o.RemovedRows })
		if !slices.Contains(evictedByWatermark, operator.Name) || removed == nil || !r.growsSteadily(rows) {
			continue
		}
		if why := r.whyNothingLeaves(operator.Name, removed); why != "" {
			return fmt.Sprintf("The state of its %s operator grew from %s to %s in %s. %s", operator.Name,
				humanize.Count(rows[0]), humanize.Plural(rows.last(), "row"), humanize.Millis(r.batches.millis()), why)
		}
	}
	return ""
}

// growsSteadily is false for state that levels off, as it does once most keys have been seen.
func (r *run) growsSteadily(rows series) bool {
	if len(rows) < fewestBatches || rows.last()-rows[0] < max(r.StateMinRows, 1) {
		return false
	}
	early, middle, late := rows.thirds()
	stillGrows := rows.last() > late
	return rows.grows(0) && stillGrows && 4*(late-middle) >= 3*(middle-early)
}

func (r *run) whyNothingLeaves(operator string, removed series) string {
	if slices.Max(removed.part(1, 2)) > 0 {
		return ""
	}
	// A run's first batch may be empty.
	firstEventAt, halfway, last := cmp.Or(r.batches[0].NewestEventAt, r.batches[1].NewestEventAt), &r.batches[len(r.batches)/2], r.batches.last()
	hasWatermark := r.batches.count(func(b *batch) bool { return b.Watermark.Known() || b.NewestEventAt.Known() }) > 0
	eventsMovedOn := halfway.NewestEventAt.Known() && last.NewestEventAt > halfway.NewestEventAt
	// An aggregate or a join may hold rows long past the watermark, until their window ends. Duplicates go at once.
	firstAreDue := operator == "dedupe" && firstEventAt.Known() && r.batches[len(r.batches)-2].Watermark > firstEventAt
	switch {
	case !hasWatermark:
		return "The query has no watermark, so no row ever leaves."
	case last.Watermark == halfway.Watermark && eventsMovedOn:
		return "Its watermark stands still while newer events come, as it does when one of several sources is idle."
	case firstAreDue && slices.Max(removed) == 0:
		return "Its watermark has passed the first events, yet no row left, as happens when the event time is not among the keys."
	}
	return ""
}
