package coordinator

import (
	"context"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/retention"
)

// PruneSummary is what a prune removed.
type PruneSummary struct {
	Runs []Finished `json:"runs"`
	// Orphans counts the snapshots that were deleted because no state that is still kept refers to them.
	Orphans int `json:"orphans"`
	// KeepMillis is how long the prune can be undone.
	KeepMillis int64 `json:"keep_ms"`
}

// Prune removes the rows of logs that were last active before a time, and
// deletes the files that have expired. A pruned log stays out until it changes.
func (c *Coordinator) Prune(ctx context.Context, dest place.URL, before app.Time) (*PruneSummary, error) {
	s, err := c.openExisting(ctx, dest)
	if err != nil {
		return nil, err
	}
	err = s.execute(ctx, commit.KindPrune, func(run *commit.Run) (bool, error) {
		run.PruneBefore = before
		logs, err := commit.Expired(ctx, s.current, before)
		if err != nil {
			return false, err
		}
		// Only a run moves the horizon, so a dataset that no scan changes needs one to let files go.
		err = run.Expire(ctx)
		return len(logs) > 0 || run.Retention.Horizon > s.current.Retention.Horizon, err
	})
	if err != nil {
		return nil, err
	}
	if _, err := s.followTimelines(ctx, hudijoin.Request{PruneBefore: before}); err != nil {
		return nil, err
	}
	if err := s.deleteExpired(ctx); err != nil {
		return nil, err
	}
	return &PruneSummary{s.runs, s.expiredSnapshots, s.current.Retention.Keep.Milliseconds()}, nil
}

// PruneRehearsal is what a prune would remove.
type PruneRehearsal struct {
	Logs    []string `json:"logs"`
	Orphans int      `json:"orphans"`
	// LongLogs would lose their older segments.
	LongLogs []string `json:"long_logs,omitempty"`
	// HudiTables would lose their older commits.
	HudiTables []string `json:"hudi_tables,omitempty"`
}

// RehearsePrune says what [Coordinator.Prune] would do, and writes nothing.
func (c *Coordinator) RehearsePrune(ctx context.Context, dest place.URL, before app.Time) (*PruneRehearsal, error) {
	s, err := c.openExisting(ctx, dest)
	if err != nil {
		return nil, err
	}
	logs, err := commit.Expired(ctx, s.current, before)
	if err != nil {
		return nil, err
	}
	rehearsal := &PruneRehearsal{Logs: []string{}}
	for _, log := range logs {
		if log.Segments > 0 {
			rehearsal.LongLogs = append(rehearsal.LongLogs, log.Log)
		} else {
			rehearsal.Logs = append(rehearsal.Logs, log.Log)
		}
	}
	if rehearsal.HudiTables, err = hudijoin.Expiring(ctx, s.current, before); err != nil || s.current.Format != manifest.Format {
		return rehearsal, err
	}
	run := s.next(commit.State{Current: s.current}, commit.KindPrune)
	if err := run.Expire(ctx); err != nil {
		return nil, err
	}
	expired, err := retention.Find(ctx, s.store, run.Retention)
	if err != nil {
		return nil, err
	}
	rehearsal.Orphans = len(expired.Snapshots)
	return rehearsal, nil
}
