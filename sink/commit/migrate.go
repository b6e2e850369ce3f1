package commit

import (
	"context"
	"errors"
	"sync"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// migrateSnapshots rewrites those of a partition's snapshots that hold a secret which an earlier redaction
// missed. It returns the key of each snapshot that it could read, whether new or not, by log.
//
// It also sets m.Withheld from the snapshots' modes. Only they record how private each log was: the old files
// of the tables do not.
func (r *Run) migrateSnapshots(ctx context.Context, m *merge, memory *budget.Memory) (map[string]string, error) {
	var rows []table.LogRow
	err := m.source.EachLogIn(ctx, m.Partition, func(row *table.LogRow) {
		if row.Snapshot != "" {
			rows = append(rows, *row)
		}
	})
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	keys := map[string]string{}
	// As many at once as a merge has tables under way, since each is a whole model in memory.
	err = eachTable(ctx, memory, rows, func(ctx context.Context, _ int, row table.LogRow) error {
		snapshot, err := m.source.ReadSnapshot(ctx, row.Snapshot)
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, analyzer.ErrSnapshotCorrupt) || errors.Is(err, analyzer.ErrSnapshotNewer) {
			return nil // the row keeps its name, and one that turns up later is redacted as it is read
		}
		if err != nil {
			return err
		}
		mode, err := r.ModeOfSnapshot(ctx, row.Snapshot)
		if err != nil {
			return err
		}
		key := row.Snapshot
		if snapshot.Redacted {
			encoded := snapshot.Encode()
			key = r.SnapshotKey(row.Log, encoded)
			err = r.WriteSnapshot(ctx, key, encoded, mode, true)
		}
		mu.Lock()
		defer mu.Unlock()
		keys[row.Log] = key
		m.Withheld |= manifest.WithheldBy(mode)
		return err
	})
	return keys, err
}
