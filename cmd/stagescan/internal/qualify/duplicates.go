package qualify

import "github.com/stagescan/stagescan/analyzer/app"

// run says which run a log records, and how much of it.
type run struct {
	key       string // the same in every copy, as app_key is in a dataset
	events    int64
	completed bool
}

func runOf(a *app.Analysis) run {
	return run{key: a.Key, events: a.App.Reading.Events, completed: a.App.Completed}
}

// beats reports whether o counts rather than another log of its run. The order
// is that of a scan's election, so that both commands describe the same log.
func (o *Outcome) beats(other *Outcome) bool {
	switch {
	case o.run.events != other.run.events:
		return o.run.events > other.run.events
	case o.run.completed != other.run.completed:
		return o.run.completed
	}
	return o.App.Log < other.App.Log
}

// markDuplicates sets DuplicateOf in all but the most complete log of each run.
func markDuplicates(outcomes []Outcome) {
	winners := map[string]*Outcome{}
	for i := range outcomes {
		o := &outcomes[i]
		if best := winners[o.run.key]; o.Err == nil && (best == nil || o.beats(best)) {
			winners[o.run.key] = o
		}
	}
	for i := range outcomes {
		if o := &outcomes[i]; o.Err == nil && winners[o.run.key] != o {
			o.DuplicateOf = winners[o.run.key].App.Log
		}
	}
}
