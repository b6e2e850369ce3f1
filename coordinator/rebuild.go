package coordinator

import (
	"context"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink"
)

// Rebuild says what to rebuild, and how.
type Rebuild struct {
	Dest place.URL
	// Buckets, if not 0, moves rows into that many buckets as they are. No log
	// is then read, and only rows that came from other rules are recomputed.
	Buckets int
	// Adjust, if set, changes the options, which are otherwise those of the dataset's last run.
	Adjust func(*analyzer.Options)
}

// Rebuild recomputes the tables from snapshots, or from the log where one is
// missing. Rows whose log and snapshot are both gone are carried over.
func (c *Coordinator) Rebuild(ctx context.Context, rebuild Rebuild) ([]Finished, error) {
	s, err := c.openExisting(ctx, rebuild.Dest)
	if err != nil {
		return nil, err
	}
	if rebuild.Buckets > 0 {
		if err := s.rebucket(ctx, rebuild.Buckets); err != nil {
			return nil, err
		}
	}
	err = s.execute(ctx, func(state sink.State) (*sink.Run, error) {
		run, err := s.next(ctx, state, sink.KindRebuild)
		if err != nil {
			return nil, err
		}
		if rebuild.Adjust != nil {
			rebuild.Adjust(&run.Rules.Options)
		}
		run.NoLogs = rebuild.Buckets > 0

		var jobs sink.Worklist
		defer jobs.Close()
		rules := run.Rules.ID()
		err = s.dataset.EachLog(ctx, func(row *sink.LogRow) {
			if row.HasRows && (rebuild.Buckets == 0 || row.Rules != rules) {
				jobs.Add(sink.Job{Restore: row.Log, Held: &row.Partition})
			}
		})
		if err != nil || (jobs.Len() == 0 && state.Layout().Current()) {
			return nil, err
		}
		return run, run.AddBatches(ctx, &jobs, c.batchLimits())
	})
	if err == nil {
		_, err = s.followTimelines(ctx, timelineRequest{adjust: rebuild.Adjust, rewrite: rebuild.Buckets == 0})
	}
	return s.runs, err
}

func (s *session) rebucket(ctx context.Context, buckets int) error {
	return s.execute(ctx, func(state sink.State) (*sink.Run, error) {
		if state.Layout().Buckets == buckets {
			return nil, nil
		}
		run, err := s.next(ctx, state, sink.KindRebucket)
		if err != nil {
			return nil, err
		}
		run.Layout.Buckets = buckets
		return run, run.AddCarries(ctx)
	})
}
