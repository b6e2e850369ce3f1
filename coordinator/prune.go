package coordinator

import (
	"context"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink"
)

// PruneSummary is what a prune removed.
type PruneSummary struct {
	Runs []Finished `json:"runs"`
	// Orphans counts snapshots that no log referred to.
	Orphans int `json:"orphans"`
}

// Prune removes the rows and snapshots of logs that were last active before a
// time, and orphaned snapshots. A pruned log stays out until it changes.
func (c *Coordinator) Prune(ctx context.Context, dest place.URL, before app.Time) (*PruneSummary, error) {
	s, err := c.openExisting(ctx, dest)
	if err != nil {
		return nil, err
	}
	err = s.execute(ctx, func(state sink.State) (*sink.Run, error) {
		expired, err := s.dataset.Expired(ctx, before)
		if err != nil || len(expired) == 0 {
			return nil, err
		}
		run, err := s.next(ctx, state, sink.KindPrune)
		run.PruneBefore = before
		return run, err
	})
	if err != nil {
		return nil, err
	}
	if _, err := s.followTimelines(ctx, timelineRequest{pruneBefore: before}); err != nil {
		return nil, err
	}
	orphans, err := s.dataset.RemoveOrphans(ctx)
	if err != nil {
		return nil, err
	}
	return &PruneSummary{s.runs, orphans}, nil
}
