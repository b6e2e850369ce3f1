package worker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/table"
)

const (
	// prefetchBytes is the stored size up to which a log is fetched before it takes a core.
	prefetchBytes = 1 << 20
	// readAttempts is how often a log is read in one try, given errors that may pass.
	readAttempts   = 3
	maxReasonRunes = 2000
)

// stagingError marks an error that is the task's and not the log's.
type stagingError struct{ error }

func (e stagingError) Unwrap() error { return e.error }

// listedRow returns the row of an order's log, as far as the listing tells it.
func listedRow(order commit.Order) table.LogRow {
	log := order.Log
	return table.LogRow{
		Log: log.URL, InProgress: log.InProgress, StoredBytes: log.Size(), Files: len(log.Parts),
		PackLogs:   app.Opt[int]{V: order.PackLogs, Valid: order.PackLogs > 0},
		ModifiedAt: app.Time(log.ModTime().UnixMilli()), Fingerprint: log.Fingerprint(),
	}
}

// reading is one log on its way to being staged.
type reading struct {
	commit.Order
	previous *table.LogRow
	// resume is the snapshot from which a rolling log goes on, if any.
	resume *analyzer.Snapshot
	// accept, if set, may refuse what was read before anything of it is staged.
	accept func(*analyzer.Snapshot) error
	// keepSnapshot says whether the log is to have a snapshot.
	keepSnapshot bool
}

// read stages what comes of a log. Whatever is wrong with the log goes into its
// row; an error is the task's.
func (b *batch) read(ctx context.Context, order commit.Order, previous *table.LogRow, resume *analyzer.Snapshot) error {
	err := b.replay(ctx, reading{Order: order, previous: previous, resume: resume, keepSnapshot: !b.run.NoSnapshots})
	if failsTask(ctx, err) {
		return err
	}
	if b.countRead(order.Log); err == nil {
		return nil
	}
	row := listedRow(order)
	if errors.Is(err, analyzer.ErrNotEventLog) {
		row.Status, row.Reason = table.LogSkipped, reason(order.URL(), err)
		return b.draft.Clear(commit.Change{Row: row, Previous: previous})
	}
	if !isPermanent(err) {
		row.Fingerprint = "" // says nothing of the log, so the next scan tries again
	}
	return b.fail(row, previous, err)
}

func (b *batch) countRead(log *archive.Log) { b.count(commit.Totals{Read: 1, StoredBytes: log.Size()}) }

func failsTask(ctx context.Context, err error) bool {
	_, ours := errors.AsType[stagingError](err)
	return ours || ctx.Err() != nil
}

// replay reads a log, and stages its rows and snapshot. If it fails and that is
// the log's fault, nothing is staged.
func (b *batch) replay(ctx context.Context, r reading) error {
	var snapshot snapshotFile
	var err error
	for attempt := 1; ; attempt++ {
		err = b.sources.Read(ctx, *r.Log, func(log analyzer.Log) (err error) {
			if r.resume == nil && r.Log.Size() <= prefetchBytes {
				if log, err = prefetch(ctx, log); err != nil {
					return err
				}
			}
			return b.withinBudget(ctx, func(limits analyzer.Limits) (err error) {
				snapshot, err = b.analyze(ctx, log, r, limits)
				return err
			})
		})
		if failsTask(ctx, err) {
			return cmp.Or(ctx.Err(), err)
		}
		if err == nil || isPermanent(err) || attempt == readAttempts {
			break
		}
		b.logger.Info("reading a log again", "log", r.URL(), "error", err)
		b.backOff(ctx, attempt)
	}

	if err != nil || snapshot.key == "" {
		return err
	}
	replaces := r.previous != nil && r.previous.Snapshot != ""
	if err := b.run.WriteSnapshot(ctx, snapshot.key, snapshot.encoded, r.Log.Mode(), replaces); err != nil {
		return stagingError{err}
	}
	return nil
}

func isPermanent(err error) bool {
	return errors.Is(err, analyzer.ErrNotEventLog) || errors.Is(err, analyzer.ErrUnreadable) ||
		errors.Is(err, analyzer.ErrPanic) || errors.Is(err, errLessHistory) || store.IsPermanent(err)
}

// prefetch reads a small log into memory, so that waiting for storage holds no core.
func prefetch(ctx context.Context, log analyzer.Log) (analyzer.Log, error) {
	log.Parts = slices.Clone(log.Parts)
	for i, part := range log.Parts {
		body, err := part.Open(ctx)
		if err != nil {
			return log, err
		}
		content := bytes.NewBuffer(make([]byte, 0, min(part.Size, prefetchBytes)+bytes.MinRead))
		n, err := content.ReadFrom(io.LimitReader(body, 2*prefetchBytes))
		_ = body.Close()
		if err != nil {
			return log, err
		}
		if n < 2*prefetchBytes { // else it has grown since the listing, and is streamed after all
			log.Parts[i].Open = func(context.Context) (io.ReadCloser, error) {
				return io.NopCloser(bytes.NewReader(content.Bytes())), nil
			}
		}
	}
	return log, nil
}

// withinBudget runs analyze on a core, with that core's share of the memory
// budget. A log that does not fit is tried alone with all of it, so that the
// outcome does not depend on the number of slots.
func (b *batch) withinBudget(ctx context.Context, analyze func(analyzer.Limits) error) error {
	slots, budget := b.config.Slots, b.config.MemoryBytes/2 // the rest is for buffers, rows and garbage
	with := func(cores int) error {
		limits := b.run.Rules.Options.Limits
		if budget > 0 {
			limits.MemoryBytes = max(1, budget*int64(cores)/int64(slots))
		}
		return holding(ctx, b.cores, cores, func() error { return analyze(limits) })
	}
	err := with(1)
	if budget > 0 && slots > 1 && errors.Is(err, analyzer.ErrUnreadable) {
		return with(slots)
	}
	return err
}

// snapshotFile is a snapshot that a staged row refers to, and that is yet to be written.
type snapshotFile struct {
	key     string
	encoded []byte
}

// analyze replays a log and stages its rows. It is all the work that needs a core.
func (b *batch) analyze(ctx context.Context, log analyzer.Log, r reading, limits analyzer.Limits) (snapshotFile, error) {
	var file snapshotFile
	snapshot, err := analyzer.Capture(ctx, log, r.resume, limits)
	if err == nil && r.accept != nil {
		err = r.accept(snapshot)
	}
	if err != nil {
		return file, err
	}
	// A log that the dataset already counts stays current, whatever the window.
	known := r.previous != nil && (r.previous.HasRows || r.previous.DuplicateOf != "")
	wanted := known || b.run.Window.Contains(snapshot.App.LastEventAt)
	if wanted && r.keepSnapshot {
		file.encoded = snapshot.Encode()
		file.key = b.run.SnapshotKey(log.URL, file.encoded)
	}
	analysis, err := analyzer.Explain(log.URL, snapshot.App, b.run.Rules.Options)
	if err != nil {
		return file, errors.Join(err, analyzer.ErrUnreadable)
	}

	change := commit.Change{Row: listedRow(r.Order), Previous: r.previous}
	change.Row.Replay = snapshot.Replay
	if wanted {
		change.Row.Snapshot = file.key
		change.Row.Status, change.Row.Reason = statusOf(snapshot.App)
		err = b.draft.Replace(change, analysis)
	} else {
		b.draft.Describe(&change.Row, analysis)
		change.Row.Status, change.Row.Reason, change.Row.OutsideWindow = table.LogSkipped, "last active outside --since and --until", true
		err = b.draft.Clear(change)
	}
	if err != nil && !errors.Is(err, analyzer.ErrPanic) {
		return file, stagingError{err}
	}
	b.count(commit.Totals{DecodedBytes: snapshot.App.Reading.DecodedBytes})
	return file, err
}

func statusOf(a *app.Application) (table.LogStatus, string) {
	if a.Reading.Partial() {
		return table.LogPartial, safetext.Cut(strings.Join(a.Reading.Problems, "; "), maxReasonRunes)
	}
	return table.LogOK, ""
}

// fail marks a log as failed. It keeps the rows and the snapshot that it had.
func (b *batch) fail(listed table.LogRow, previous *table.LogRow, cause error) error {
	row := listed
	if previous != nil {
		row = *previous
		row.InProgress, row.StoredBytes, row.Files, row.PackLogs = listed.InProgress, listed.StoredBytes, listed.Files, listed.PackLogs
		row.ModifiedAt, row.Fingerprint = listed.ModifiedAt, listed.Fingerprint
		row.DuplicateOf, row.Pruned, row.OutsideWindow = "", false, false
	}
	row.Status, row.Reason = table.LogFailed, reason(row.Log, cause)
	b.countFailure(row.Log, cause)
	return b.draft.Keep(commit.Change{Row: row, Previous: previous})
}

func (b *batch) countFailure(log string, cause error) {
	b.logger.Info("log failed", "log", log, "error", cause)
	b.count(commit.Totals{Failed: 1, Failures: []commit.Remark{{Log: log, Reason: reason(log, cause)}}})
}

// reason is an error as a row shows it: without the log's own name, or a panic's stack.
func reason(log string, err error) string {
	line, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), log+": "), "\n")
	return safetext.Cut(line, maxReasonRunes)
}
