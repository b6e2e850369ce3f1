package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/worker/source"
)

// loadSnapshot reads a row's snapshot, and returns nil if that is of no use. A storage error
// that may pass fails the task instead, as the snapshot could hold history that the log has lost.
func (b *batch) loadSnapshot(ctx context.Context, row *table.LogRow) (*analyzer.Snapshot, error) {
	if row == nil || row.Snapshot == "" {
		return nil, nil
	}
	snapshot, err := b.readSnapshot(ctx, row.Snapshot)
	if isUnusable(err) {
		b.warn(row.Log, fmt.Sprintf("its snapshot could not be used: %v", err))
		return nil, nil
	}
	return snapshot, err
}

func (b *batch) readSnapshot(ctx context.Context, key string) (*analyzer.Snapshot, error) {
	before, err := b.run.Before(ctx)
	if err != nil {
		return nil, err
	}
	return before.ReadSnapshot(ctx, key)
}

// isUnusable reports whether another try at reading a snapshot would fail too.
func isUnusable(err error) bool {
	return isAny(err, fs.ErrNotExist, store.ErrNotFound, store.ErrDenied, analyzer.ErrSnapshotNewer, analyzer.ErrSnapshotCorrupt)
}

func (b *batch) warn(log, warning string) {
	b.logger.Info("warning about a log", "log", log, "reason", warning)
	b.count(commit.Totals{Warnings: []commit.Remark{{Log: log, Reason: warning}}})
}

// recompute makes the rows of a log that the logs table knows. It takes the first of these that it can: a
// snapshot of the present [analyzer.ReplayVersion], the log itself, or a snapshot of an older version.
//
// With none of them the log keeps its rows. It also keeps the key of its snapshot, since that file may yet
// arrive, as in a dataset that is being copied.
func (b *batch) recompute(ctx context.Context, previous *table.LogRow) error {
	if previous == nil {
		return fmt.Errorf("task %s recomputes a log without saying where its row is", b.task)
	}
	stored, err := b.loadSnapshot(ctx, previous)
	if err != nil {
		return err
	}
	outdated := stored == nil || stored.Replay < analyzer.ReplayVersion
	if !outdated {
		if err = b.explain(ctx, previous, stored); !errors.Is(err, errSegmentLost) {
			return err
		}
		b.warn(previous.Log, reason(previous.Log, err))
	}
	err = b.readAgain(ctx, previous, stored)
	if err == nil || failsTask(ctx, err) {
		return err
	}
	if gone := errors.Is(err, store.ErrNotFound) || errors.Is(err, source.ErrGone); !gone {
		b.warn(previous.Log, "kept what was known of it: "+reason(previous.Log, err))
	}
	if stored != nil && outdated {
		if err = b.explain(ctx, previous, stored); !errors.Is(err, errSegmentLost) {
			return err
		}
	}
	if !previous.HasRows {
		return b.failRecompute(previous, fmt.Errorf("it is no longer a duplicate, but has no snapshot and cannot be read: %w", err))
	}
	b.count(commit.Totals{Carried: 1})
	return nil
}

// readAgain replays a log from its start, unless that gives less than the dataset has of it.
func (b *batch) readAgain(ctx context.Context, previous *table.LogRow, stored *analyzer.Snapshot) error {
	log, err := b.find(ctx, previous.Log)
	if err != nil {
		// Without a snapshot to fall back on, another try or another worker may do better.
		if mayPass := errors.Is(err, store.ErrNotAllowed) || !store.IsPermanent(err); mayPass && stored == nil {
			return stagingError{err}
		}
		return err
	}
	_, err = b.replay(ctx, reading{
		Order: commit.Order{Log: &log, PackLogs: previous.PackLogs.V}, known: history{row: previous, snapshot: stored}, anew: true,
		keepSnapshot: !b.run.NoSnapshots || previous.Snapshot != "",
	})
	if err == nil {
		b.countRead(&log)
	}
	return err
}

func (b *batch) find(ctx context.Context, log string) (archive.Log, error) {
	if b.run.NoLogs {
		return archive.Log{}, store.ErrNotFound
	}
	u, err := b.run.Locate(log)
	if err != nil {
		return archive.Log{}, err
	}
	if err := b.config.Sources.Check(u); err != nil {
		return archive.Log{}, err
	}
	return archive.Find(ctx, b.opener, u)
}

// explain stages the rows that the run's rules make of a log's snapshot. With [errSegmentLost] it stages nothing.
func (b *batch) explain(ctx context.Context, previous *table.LogRow, snapshot *analyzer.Snapshot) error {
	err := holding(ctx, b.cores, 1, func() error {
		return b.stageSnapshot(ctx, commit.Change{Row: *previous, Previous: previous}, snapshot)
	})
	switch {
	case err == nil:
		b.count(commit.Totals{Recomputed: 1})
	case !failsTask(ctx, err) && !errors.Is(err, errSegmentLost):
		return b.failRecompute(previous, err)
	}
	return err
}

func (b *batch) stageSnapshot(ctx context.Context, change commit.Change, snapshot *analyzer.Snapshot) error {
	if err := b.stageSealed(ctx, &change, snapshot, nil, newSegments(new(change.Row))); err != nil {
		return err
	}
	analysis, err := snapshot.Explain(change.Row.Log, b.run.Rules.Options)
	if err != nil {
		return err
	}
	if len(snapshot.Seals) > 0 {
		if err := b.storeTally(ctx, &change.Row, snapshot); err != nil {
			return stagingError{err}
		}
	}
	change.Row.Replay = snapshot.Replay
	if change.Row.Status != table.LogFailed { // a failed log stays failed: its snapshot is of its last good version
		change.Row.Status, change.Row.Reason = statusOf(snapshot.App)
		change.Row.DuplicateOf = ""
	}
	return blameTask(b.draft.Replace(change, analysis))
}

// storeTally writes a row's snapshot again, with the tally that was just made. The next scan goes on from that
// tally, so it must come from the same rules as the row.
func (b *batch) storeTally(ctx context.Context, row *table.LogRow, snapshot *analyzer.Snapshot) error {
	mode, err := b.run.ModeOfSnapshot(ctx, row.Snapshot)
	if err != nil {
		return err
	}
	encoded := snapshot.Encode()
	row.Snapshot = b.run.SnapshotKey(row.Log, encoded)
	return b.run.WriteSnapshot(ctx, row.Snapshot, encoded, mode, true)
}

// failRecompute leaves a log that has rows as it is, for a later rebuild to try
// again. A duplicate is failed, so that the next in line is elected.
func (b *batch) failRecompute(previous *table.LogRow, cause error) error {
	if !previous.HasRows {
		return b.fail(*previous, previous, cause)
	}
	b.countFailure(previous.Log, cause)
	return nil
}
