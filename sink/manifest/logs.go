package manifest

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"sync"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/table"
)

// EachLog calls visit for every row of the logs table, in no particular order. The row is reused.
// If columns are named, only their fields are set.
func (m *Manifest) EachLog(ctx context.Context, visit func(*table.LogRow), columns ...string) error {
	return m.EachLogOf(ctx, m.Files(table.Logs.Name), visit, columns...)
}

// EachLogIn does the same for one partition.
func (m *Manifest) EachLogIn(ctx context.Context, p table.Partition, visit func(*table.LogRow)) error {
	if f, ok := m.File(table.Logs.Name, p); ok {
		return m.EachLogOf(ctx, []File{f}, visit)
	}
	return nil
}

// EachLogOf does the same for some files. It reads several at once, but makes one call of visit at a time.
func (m *Manifest) EachLogOf(ctx context.Context, files []File, visit func(*table.LogRow), columns ...string) error {
	var mu sync.Mutex
	return parallel.Each(ctx, parallel.Partitions, files, func(ctx context.Context, _ int, f File) error {
		if f.Empty() {
			return nil
		}
		row := table.LogRow{Partition: f.Partition}
		into := row.Into()
		maps.DeleteFunc(into, func(name string, _ any) bool { return len(columns) > 0 && !slices.Contains(columns, name) })
		return m.Use(ctx, f, func(file *columnar.File) error {
			return file.Scan(into, func() error {
				mu.Lock()
				defer mu.Unlock()
				visit(&row)
				return nil
			})
		})
	})
}

// snapshotKey keeps a damaged logs table from naming any other file.
var snapshotKey = regexp.MustCompile(`^` + SnapshotsDir + `/[0-9]+/[0-9a-f]+\.snap$`)

// ReadSnapshot loads a snapshot that a log's row refers to. Its errors match
// [fs.ErrNotExist] if there is none, or those of [analyzer.DecodeSnapshot].
func (m *Manifest) ReadSnapshot(ctx context.Context, key string) (*analyzer.Snapshot, error) {
	if !snapshotKey.MatchString(key) {
		return nil, fmt.Errorf("the log has no snapshot: %w", fs.ErrNotExist)
	}
	encoded, _, err := store.ReadAll(ctx, m.store, key)
	if err != nil {
		return nil, err
	}
	snapshot, err := analyzer.DecodeSnapshot(encoded)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.URL().Join(key).Display(), err)
	}
	return snapshot, nil
}
