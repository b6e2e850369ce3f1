// Package retention deletes the files that no state of a dataset needs any more.
//
// A file's name holds the run that wrote it. A run can refer to an older file only if the state that it starts
// from does, or the state that it restores. So take a file that was written no later than the horizon. If
// neither the horizon's state nor a later restore refers to it, no run ever will again, and a sweep may delete
// it however late that comes.
package retention

import (
	"context"
	"errors"
	"hash/maphash"
	"slices"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/sink/iceberg"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Expired is the files that are no longer needed.
type Expired struct {
	// Snapshots are those of pruned and changed logs, and of tries that lost.
	Snapshots []string

	store             store.Store
	others, manifests []string
}

// Due reports whether the horizon has passed a state that has not been swept.
func Due(ctx context.Context, m *manifest.Manifest) (bool, error) {
	runs, err := manifest.Runs(ctx, m.Store())
	return len(runs) > 0 && runs[0] < m.Retention.Horizon, err
}

// Find lists what a retention no longer keeps. It must be that of a committed
// run, unless nothing is going to be deleted.
func Find(ctx context.Context, s store.Store, retention manifest.Retention) (*Expired, error) {
	// Two keys with one hash only keep a file for longer, and a million hashes are small.
	seed, needed := maphash.MakeSeed(), map[uint64]struct{}{}
	need := func(key string) { needed[maphash.String(seed, key)] = struct{}{} }
	for _, run := range append([]int{retention.Horizon}, retention.Restores...) {
		if err := eachNeeded(ctx, s, run, need); err != nil {
			return nil, err
		}
	}

	expired := &Expired{store: s}
	folderRun := func(dir string) func(string) (int, bool) {
		return func(key string) (int, bool) { return record.RunOf(dir, key) }
	}
	for _, folder := range []struct {
		dir   string
		runOf func(key string) (int, bool)
		last  int
		into  *[]string
	}{
		{manifest.SnapshotsDir, folderRun(manifest.SnapshotsDir), retention.Horizon, &expired.Snapshots},
		{manifest.DataDir, manifest.RunOfData, retention.Horizon, &expired.others},
		{hudijoin.TimelinesDir, folderRun(hudijoin.TimelinesDir), retention.Horizon, &expired.others},
		{iceberg.Dir, iceberg.RunOf, retention.Horizon - 1, &expired.others},
	} {
		err := s.List(ctx, folder.dir, store.ListOptions{}, func(object store.Object) error {
			_, isNeeded := needed[maphash.String(seed, object.Key)]
			if run, ours := folder.runOf(object.Key); ours && run <= folder.last && !isNeeded {
				*folder.into = append(*folder.into, object.Key)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	runs, err := manifest.Runs(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		if run < retention.Horizon {
			expired.manifests = append(expired.manifests, manifest.Key(run))
		}
	}
	return expired, expired.spareForeignSnapshots(ctx)
}

func eachNeeded(ctx context.Context, s store.Store, run int, need func(key string)) error {
	m, err := manifest.Load(ctx, s, run)
	if err != nil {
		return err
	}
	for f := range m.AllFiles() {
		need(f.Key)
	}
	err = m.EachLog(ctx, func(row *table.LogRow) {
		need(row.Snapshot)
		for _, key := range row.SegmentSnapshots {
			need(key)
		}
	}, "snapshot", "segment_snapshots")
	if err != nil {
		return err
	}
	return hudijoin.EachStoredTimeline(ctx, m, need)
}

// spareForeignSnapshots keeps those that are of use to someone else: a newer release, or a reader with more rights.
func (e *Expired) spareForeignSnapshots(ctx context.Context) error {
	err := parallel.Each(ctx, parallel.Requests, e.Snapshots, func(ctx context.Context, i int, key string) error {
		_, err := manifest.None(e.store).ReadSnapshot(ctx, key)
		switch {
		case errors.Is(err, analyzer.ErrSnapshotNewer), errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrDenied):
			e.Snapshots[i] = ""
		case !errors.Is(err, analyzer.ErrSnapshotCorrupt):
			return err
		}
		return nil
	})
	e.Snapshots = slices.DeleteFunc(e.Snapshots, func(key string) bool { return key == "" })
	return err
}

// Delete removes the files. Manifests go last, so that a sweep that is cut short is still [Due].
func (e *Expired) Delete(ctx context.Context) error {
	if err := record.DeleteAll(ctx, e.store, slices.Concat(e.Snapshots, e.others)); err != nil {
		return err
	}
	return record.DeleteAll(ctx, e.store, e.manifests)
}
