package commit

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Expiry is a log that retention removes, or takes its first segments from.
type Expiry struct {
	Log string
	// Segments is how many go, or 0 if the whole log does.
	Segments int

	partition table.Partition
	days      []string // of the segments whose rows go
}

// Expired returns what a prune removes, sorted by URL. A log that was last active before the given time goes
// whole, and takes its duplicates with it. Any other log loses its segments from before that time. A log
// without events counts as active when its files were last written.
func Expired(ctx context.Context, m *manifest.Manifest, before app.Time) ([]Expiry, error) {
	expired := map[string]Expiry{}
	duplicates := map[string][]Expiry{} // that are not old themselves, by their winner
	err := m.EachLog(ctx, func(row *table.LogRow) {
		expiry := Expiry{Log: row.Log, partition: row.Partition}
		if row.HasRows {
			expiry.days = row.SegmentDays
		}
		switch active := cmp.Or(row.LastEventAt, row.ModifiedAt); {
		case row.Status == table.LogSkipped: // has nothing to lose
			return
		case active < before:
			expired[row.Log] = expiry
			return
		case row.DuplicateOf != "":
			duplicates[row.DuplicateOf] = append(duplicates[row.DuplicateOf], expiry)
		}
		if expiry.Segments = row.SegmentsBefore(before); expiry.Segments > 0 {
			expiry.days = expiry.days[:min(expiry.Segments, len(expiry.days))]
			expired[row.Log] = expiry
		}
	})
	if err != nil {
		return nil, err
	}
	for winner, copies := range duplicates {
		if expiry, goes := expired[winner]; goes && expiry.Segments == 0 {
			for _, duplicate := range copies {
				expired[duplicate.Log] = duplicate
			}
		}
	}
	return slices.SortedFunc(maps.Values(expired), func(a, b Expiry) int { return cmp.Compare(a.Log, b.Log) }), nil
}

func (p *Planner) addPruning(ctx context.Context) error {
	expired, err := Expired(ctx, p.before, p.run.PruneBefore)
	for _, expiry := range expired {
		planned := p.partition(expiry.partition)
		if expiry.Segments == 0 {
			planned.Pruned = append(planned.Pruned, expiry.Log)
			p.voidSegments(expiry.Log, expiry.partition, expiry.days)
			p.totals.Pruned++
			continue
		}
		if planned.PrunedSegments == nil {
			planned.PrunedSegments = map[string]int{}
		}
		planned.PrunedSegments[expiry.Log] = expiry.Segments
		for _, day := range expiry.days {
			vacated := p.partition(table.Partition{Day: day, Bucket: expiry.partition.Bucket})
			vacated.DropWork = append(vacated.DropWork, expiry.Log)
		}
		p.totals.PrunedSegments += expiry.Segments
	}
	return err
}
