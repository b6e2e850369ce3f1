package qualify

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/commit"
)

// run says which run a log records, and how much of it.
type run struct {
	key string // the same in every copy, as app_key is in a dataset
	commit.Completeness
}

func runOf(a *app.Analysis) run {
	return run{a.Key, commit.Completeness{Log: a.Log, Events: a.App.Reading.Events, Completed: a.App.Completed}}
}

// markDuplicates sets DuplicateOf in all but the most complete log of each run. It chooses the log that a scan
// would, so that both commands describe the same one.
func markDuplicates(outcomes []Outcome) {
	winners := map[string]*Outcome{}
	for i := range outcomes {
		o := &outcomes[i]
		if best := winners[o.run.key]; o.Err == nil && (best == nil || o.run.Compare(best.run.Completeness) < 0) {
			winners[o.run.key] = o
		}
	}
	for i := range outcomes {
		if o := &outcomes[i]; o.Err == nil && winners[o.run.key] != o {
			o.DuplicateOf = winners[o.run.key].App.Log
		}
	}
}
