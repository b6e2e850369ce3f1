package status

import (
	"context"
	"slices"
	"time"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/internal/parallel"
)

// Run says how far a run has come.
type Run struct {
	Number int            `json:"number"`
	Kind   commit.RunKind `json:"kind"`
	// State is staging, merging, done or abandoned. The dataset cannot tell
	// whether anyone is working on a run that is staging or merging.
	State      string    `json:"state"`
	StartedAt  time.Time `json:"started_at"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Restores is the run whose state a restore brought back.
	Restores int `json:"restores,omitempty"`
	// Done and Total count the logs or tasks of an unfinished run's present state.
	Done   int           `json:"done,omitempty"`
	Total  int           `json:"total,omitempty"`
	Totals commit.Totals `json:"totals"`
}

func readRun(ctx context.Context, s store.Store, number int) (Run, error) {
	run, err := commit.ReadRun(ctx, s, number)
	if err != nil {
		return Run{}, err
	}
	status := Run{Number: number, Kind: run.Kind, StartedAt: run.StartedAt, Restores: run.Restores}
	if status.FinishedAt, err = run.FinishedAt(ctx); err != nil {
		return status, err
	}
	plan, err := run.Plan(ctx)
	switch {
	case err != nil:
		return status, err
	case plan == nil:
		status.State = "staging"
		return status, status.countStaged(ctx, run)
	case plan.Abandoned:
		status.State = "abandoned"
	case status.FinishedAt.IsZero():
		status.State, status.Total = "merging", len(plan.Merges.Sizes)
		var recorded []commit.Task
		recorded, err = run.Recorded(ctx)
		status.Done = len(slices.DeleteFunc(recorded, func(t commit.Task) bool { return t.Kind != commit.TaskMerge }))
	default:
		status.State = "done"
	}
	status.Totals = plan.Totals
	return status, err
}

// countStaged sums up the results that the run's first list of tasks has so far.
func (r *Run) countStaged(ctx context.Context, run *commit.Run) error {
	r.Total = max(run.Work.Logs(), len(run.Work.Sizes))
	recorded, err := run.Recorded(ctx)
	if err != nil {
		return err
	}
	recorded = slices.DeleteFunc(recorded, func(t commit.Task) bool { return t.List != run.Work.List })
	for tasks := range slices.Chunk(recorded, 4*parallel.Requests) {
		results, err := run.Results(ctx, tasks)
		if err != nil {
			return err
		}
		for i, result := range results {
			if result != nil && !result.Split {
				r.Done += max(tasks[i].Logs(), 1)
				r.Totals.Add(result.Totals)
			}
		}
	}
	return nil
}
