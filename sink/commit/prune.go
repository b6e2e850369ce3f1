package commit

import (
	"cmp"
	"context"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Expiry is a log that retention removes.
type Expiry struct {
	Log       string
	partition table.Partition
}

// Expired returns, by URL, the logs that were last active before a time, and
// their duplicates. A log without events goes by when its files were written.
func Expired(ctx context.Context, m *manifest.Manifest, before app.Time) ([]Expiry, error) {
	var expired []Expiry
	duplicates := map[string][]Expiry{} // that are not old themselves, by their winner
	err := m.EachLog(ctx, func(row *table.LogRow) {
		expiry := Expiry{row.Log, row.Partition}
		switch active := cmp.Or(row.LastEventAt, row.ModifiedAt); {
		case row.Status == table.LogSkipped: // has nothing to lose
		case active < before:
			expired = append(expired, expiry)
		case row.DuplicateOf != "":
			duplicates[row.DuplicateOf] = append(duplicates[row.DuplicateOf], expiry)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, winner := range expired {
		expired = append(expired, duplicates[winner.Log]...)
	}
	slices.SortFunc(expired, func(a, b Expiry) int { return cmp.Compare(a.Log, b.Log) })
	return expired, nil
}

func (p *Planner) addPruning(ctx context.Context) error {
	expired, err := Expired(ctx, p.before, p.run.PruneBefore)
	for _, expiry := range expired {
		planned := p.partition(expiry.partition)
		planned.Pruned = append(planned.Pruned, expiry.Log)
	}
	p.totals.Pruned = len(expired)
	return err
}
