package manifest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/table"
)

// Format 1 has no manifests. Its only files are those that format 2 publishes
// for plain globs, and its runs replace them in place.

// format1Run is what the record of a run says of the dataset.
type format1Run struct {
	Format int    `json:"format"`
	Kind   string `json:"kind"`
	Base   int    `json:"base"` // only format 2 has one
	Settings
	// Before is the layout that the run found, which stands unless the run takes effect.
	Before Layout `json:"before"`
}

// listFormat1 returns the state of a dataset that has no manifest.
func listFormat1(ctx context.Context, s store.Store) (*Manifest, error) {
	header, err := format1Header(ctx, s)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(header.Layout.Tables))
	listed := make([][]File, len(names))
	err = parallel.Each(ctx, parallel.Requests, names, func(ctx context.Context, i int, name string) error {
		return s.List(ctx, name, store.ListOptions{}, func(object store.Object) error {
			day, rest, _ := strings.Cut(strings.TrimPrefix(object.Key, name+"/day="), "/bucket=")
			digits, _, _ := strings.Cut(rest, "/")
			bucket, err := strconv.Atoi(digits)
			if p := (table.Partition{Day: day, Bucket: bucket}); err == nil && p.PlainKey(name) == object.Key { // else a stray
				listed[i] = append(listed[i], File{Table: name, Partition: p, Key: object.Key, Bytes: object.Size, version: object.Version})
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return None(s).With(header, slices.Concat(listed...)), nil
}

// format1Header finds the last run of format 1, behind any runs of format 2 that have not committed.
func format1Header(ctx context.Context, s store.Store) (Header, error) {
	dataset := s.URL().Display()
	newest, err := record.NewestRun(ctx, s)
	if err != nil {
		return Header{}, err
	}
	if newest.Number == 0 {
		return Header{}, fmt.Errorf("%s: %w; stagescan scan makes one", dataset, ErrNoDataset)
	}
	for number := newest.Number; number > 0; number-- {
		run, err := record.Read[format1Run](ctx, s, record.Key(number, record.Run))
		switch {
		case err != nil:
			return Header{}, err
		case run.Format > Format:
			return Header{}, NewerFormat(s.URL(), run.Format)
		case run.Base != 0:
			return Header{}, fmt.Errorf("%s has lost its %s folder, or is still being copied: %w", dataset, Dir, store.ErrNotFound)
		case run.Format != 1:
			continue
		}
		header, err := run.header(ctx, s, number, number < newest.Number || newest.Done)
		if err != nil || len(header.Layout.Tables) > 0 {
			return header, err
		}
		break
	}
	return Header{}, fmt.Errorf("%s: %w yet: its first run has not committed", dataset, ErrNoDataset)
}

func (r *format1Run) header(ctx context.Context, s store.Store, number int, done bool) (Header, error) {
	plan, err := record.Find[struct{ Abandoned bool }](ctx, s, record.Key(number, record.Plan))
	if err != nil {
		return Header{}, err
	}
	header := Header{Format: 1, Run: number, Settings: r.Settings}
	header.Retention.Keep = DefaultKeep
	switch tookEffect := plan != nil && !plan.Abandoned; {
	case !tookEffect:
		header.Run, header.Layout = number-1, r.Before
	case !done:
		return Header{}, fmt.Errorf("%s has format 1, and run %d is part-way through replacing its files; "+
			"let the release that began that run finish it", s.URL().Display(), number)
	case r.Kind == "timelines":
		header.Catalog = number
	}
	return header, nil
}

// migrated finds the successor of a file of format 1 that a migration has replaced since it was listed. The
// successor has the same rows.
func (m *Manifest) migrated(ctx context.Context, f File) (File, error) {
	migration, err := m.findMigration(ctx)
	if err != nil {
		return File{}, err
	}
	if migration != nil {
		if successor, ok := migration.File(f.Table, f.Partition); ok {
			return successor, nil
		}
	}
	return File{}, store.NewError(store.OpRead, m.URL().Join(f.Key), store.ErrChanged)
}

// findMigration returns the dataset's first manifest, or nil if there is none yet or it has expired.
func (m *Manifest) findMigration(ctx context.Context) (*Manifest, error) {
	if known := m.migration.Load(); known != nil {
		return known, nil
	}
	runs, err := Runs(ctx, m.store)
	if err != nil || len(runs) == 0 {
		return nil, err
	}
	oldest, err := Load(ctx, m.store, runs[0])
	if err != nil {
		return nil, err
	}
	if hadPredecessor := oldest.Retention.Horizon != oldest.Run; hadPredecessor {
		return nil, nil
	}
	m.migration.Store(oldest)
	return oldest, nil
}
