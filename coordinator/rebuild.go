package coordinator

import (
	"context"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/sink/table"
)

// Adjust changes the settings that a dataset remembers: those that shape rows, and those of reports.
type Adjust func(*analyzer.Options, *config.Report)

func (adjust Adjust) apply(run *commit.Run) {
	if adjust != nil {
		adjust(&run.Rules.Options, &run.Report)
	}
}

// Rebuild says what to rebuild, and how.
type Rebuild struct {
	Dest place.URL
	// Buckets, if not 0, moves rows into that many buckets as they are. No log
	// is then read, and only rows that came from other rules are recomputed.
	Buckets int
	Adjust  Adjust
}

// Rebuild recomputes the tables from snapshots, or from the log where one is missing
// or from an older replay. Rows whose log and snapshot are both gone are carried over.
func (c *Coordinator) Rebuild(ctx context.Context, rebuild Rebuild) ([]Finished, error) {
	s, err := c.openExisting(ctx, rebuild.Dest)
	if err != nil {
		return nil, err
	}
	rebuckets := rebuild.Buckets > 0
	if rebuckets {
		if err := s.rebucket(ctx, rebuild.Buckets); err != nil {
			return nil, err
		}
	}
	err = s.execute(ctx, commit.KindRebuild, func(run *commit.Run) (bool, error) {
		rebuild.Adjust.apply(run)
		run.NoLogs = rebuckets

		var orders commit.Worklist
		defer orders.Close()
		rules := run.Rules.ID()
		err := s.current.EachLog(ctx, func(row *table.LogRow) {
			if row.HasRows && (!rebuckets || row.Rules != rules) {
				orders.Add(commit.Order{Recompute: row.Log, Held: &row.Partition})
			}
		})
		if err != nil {
			return false, err
		}
		moved := s.current.Location != s.store.URL().String() // so its Iceberg metadata is out of date
		return orders.Len() > 0 || moved, s.addBatches(ctx, run, &orders)
	})
	if err == nil {
		_, err = s.followTimelines(ctx, hudijoin.Request{Rewrite: !rebuckets})
	}
	return s.runs, err
}

func (s *session) rebucket(ctx context.Context, buckets int) error {
	return s.execute(ctx, commit.KindRebucket, func(run *commit.Run) (bool, error) {
		if run.Layout.Buckets == buckets {
			return false, nil
		}
		run.Layout.Buckets = buckets
		return true, run.AddCarries(ctx)
	})
}
