package commit

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/table"
)

// carry describes a carry task.
type carry struct {
	From table.Partition `json:"from"`
	// Guests are the logs that have a segment in this partition, but their row of the logs table in another.
	// It maps each to its application id, which decides the new bucket.
	Guests map[string]string `json:"guests,omitempty"`
}

// AddCarries describes one carry task for each partition, as the work of a run
// that changes the number of buckets.
func (r *Run) AddCarries(ctx context.Context) error {
	before, err := r.Before(ctx)
	if err != nil {
		return err
	}
	guests := map[table.Partition]map[string]string{}
	at := func(p table.Partition) map[string]string {
		if guests[p] == nil {
			guests[p] = map[string]string{}
		}
		return guests[p]
	}
	err = before.EachLog(ctx, func(row *table.LogRow) {
		at(row.Partition)
		for _, day := range row.SegmentDays {
			if row.HasRows && day != row.Partition.Day {
				at(row.In(day))[row.Log] = row.AppID
			}
		}
	}, "log", "app_id", "has_rows", "segment_days")
	if err != nil {
		return err
	}
	var carries []carry
	for _, p := range slices.SortedFunc(maps.Keys(guests), table.Partition.Compare) {
		carries = append(carries, carry{p, guests[p]})
	}
	r.Work, err = DescribeTasks(ctx, r, TaskCarry, r.ID, carries)
	return err
}

// Carry does a carry task and records its result: it stages the rows of a
// partition that the run's bucket count puts elsewhere. It needs neither logs
// nor snapshots, and the plan then moves them like any log that changed its day.
func (r *Run) Carry(ctx context.Context, t Task, memory *budget.Memory) error {
	c, err := Description[carry](ctx, r, t)
	if err != nil {
		return err
	}
	from := &c.From
	before, err := r.Before(ctx)
	if err != nil {
		return err
	}
	draft := r.NewDraft()
	defer draft.Close()

	moves := map[string]table.Partition{}
	var keepErr error
	err = before.EachLogIn(ctx, *from, func(row *table.LogRow) {
		change := Change{Row: *row, Previous: row}
		if change.Row.Partition = table.PartitionOf(from.Day, row.AppID, r.Layout.Buckets); change.Row.Partition != *from {
			moves[row.Log], keepErr = change.Row.Partition, cmp.Or(keepErr, draft.Keep(change))
		}
	})
	if err := cmp.Or(err, keepErr); err != nil {
		return err
	}
	draft.Count(Totals{Carried: len(moves)})
	for log, appID := range c.Guests {
		if to := table.PartitionOf(from.Day, appID, r.Layout.Buckets); to != *from {
			moves[log] = to
		}
	}
	err = eachTable(ctx, memory, table.OfApps(), func(ctx context.Context, _ int, schema *columnar.Schema) error {
		f, _ := before.File(schema.Name, *from)
		if f.Empty() || len(moves) == 0 {
			return nil
		}
		return before.Use(ctx, f, func(file *columnar.File) error {
			return file.Split(schema, table.OwnedByLog, func(log string, block []byte) error {
				if to, moving := moves[log]; moving {
					return draft.AddBlock(to, schema.Name, log, block)
				}
				return ctx.Err()
			})
		})
	})
	if err != nil {
		return fmt.Errorf("carry %s: %w", from, err)
	}
	return draft.Submit(ctx, t)
}
