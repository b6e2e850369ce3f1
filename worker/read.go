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
	"github.com/stagescan/stagescan/worker/source"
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

// blameTask marks an error from a draft as the task's. The exception is a panic while making a log's rows,
// which is that log's failure.
func blameTask(err error) error {
	if err == nil || errors.Is(err, analyzer.ErrPanic) {
		return err
	}
	return stagingError{err}
}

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
	known history
	// anew says to take nothing over from what is known: to read the log from its start, and make all its rows.
	anew bool
	// keepSnapshot says whether the log is to have a snapshot.
	keepSnapshot bool
}

// read stages what comes of a log. Whatever is wrong with the log goes into its
// row; an error is the task's.
func (b *batch) read(ctx context.Context, order commit.Order, known history) error {
	previous := known.row
	r := reading{Order: order, known: known, keepSnapshot: !b.run.NoSnapshots}
	snapshot, err := b.replay(ctx, r)
	// If a sealed segment's snapshot is lost, reading the log from its start seals that segment again.
	if lost := err; errors.Is(lost, errSegmentLost) && known.snapshot != nil {
		r.anew = true
		if snapshot, err = b.replay(ctx, r); errors.Is(err, analyzer.ErrLessHistory) {
			err = lost
		}
	}
	if failsTask(ctx, err) {
		return err
	}
	row := listedRow(order)
	if errors.Is(err, source.ErrGone) || errors.Is(err, store.ErrArchived) {
		return b.postpone(row, previous, err)
	}
	b.countRead(order.Log)
	switch {
	case err == nil:
		return b.setAside(ctx, known, snapshot)
	case errors.Is(err, errNothingNew):
		return b.draft.Keep(commit.Change{Row: relisted(previous, row), Previous: previous})
	case errors.Is(err, analyzer.ErrNotEventLog) && !known.hasRows():
		row.Status, row.Reason = table.LogSkipped, reason(order.URL(), err)
		return b.draft.Clear(commit.Change{Row: row, Previous: previous})
	case !isPermanent(err):
		row.Fingerprint = "" // says nothing of the log, so the next scan tries again
	}
	return b.fail(row, previous, err)
}

// postpone deals with a log that is out of reach through nobody's fault. Any
// row that it had stays, and either way the next scan that lists it tries again.
func (b *batch) postpone(listed table.LogRow, previous *table.LogRow, cause error) error {
	if previous != nil && (previous.Status != table.LogFailed || previous.HasRows) {
		return nil
	}
	listed.Status, listed.Reason, listed.Fingerprint = table.LogSkipped, reason(listed.Log, cause), ""
	return b.draft.Clear(commit.Change{Row: listed, Previous: previous})
}

func (b *batch) countRead(log *archive.Log) { b.count(commit.Totals{Read: 1, StoredBytes: log.Size()}) }

func failsTask(ctx context.Context, err error) bool {
	_, ours := errors.AsType[stagingError](err)
	return ours || ctx.Err() != nil
}

// replay reads a log, and stages its rows and snapshot. If it fails and that is
// the log's fault, nothing is staged.
func (b *batch) replay(ctx context.Context, r reading) (*analyzer.Snapshot, error) {
	var snapshot snapshotFile
	var err error
	sealed := newSegments(append([]*table.LogRow{r.known.row}, r.known.relativeRows...)...)
	defer sealed.close()
	for attempt := 1; ; attempt++ {
		err = b.sources.Read(ctx, *r.Log, func(log analyzer.Log) (err error) {
			if resumes := r.known.snapshot != nil && !r.anew; !resumes && r.Log.Size() <= prefetchBytes {
				if log, err = prefetch(ctx, log); err != nil {
					return err
				}
			}
			return b.withinBudget(ctx, func(limits analyzer.Limits) (err error) {
				snapshot, err = b.analyze(ctx, log, r, limits, sealed)
				return err
			})
		})
		if failsTask(ctx, err) {
			return nil, cmp.Or(ctx.Err(), err)
		}
		if err == nil || isPermanent(err) || attempt == readAttempts {
			break
		}
		b.logger.Info("reading a log again", "log", r.URL(), "error", err)
		b.backOff(ctx, attempt)
	}

	if err != nil || snapshot.key == "" {
		return snapshot.Snapshot, err
	}
	if err := b.writeSegments(ctx, sealed, r.Log.Mode()); err != nil {
		return nil, stagingError{err}
	}
	replaces := r.known.row != nil && r.known.row.Snapshot != ""
	if err := b.run.WriteSnapshot(ctx, snapshot.key, snapshot.encoded, r.Log.Mode(), replaces); err != nil {
		return nil, stagingError{err}
	}
	return snapshot.Snapshot, nil
}

func isPermanent(err error) bool {
	return store.IsPermanent(err) ||
		isAny(err, analyzer.ErrNotEventLog, analyzer.ErrUnreadable, analyzer.ErrPanic, analyzer.ErrLessHistory, errNothingNew, errSegmentLost, source.ErrGone)
}

// prefetch reads a small log into memory, so that waiting for storage holds no core.
func prefetch(ctx context.Context, log analyzer.Log) (analyzer.Log, error) {
	log.Parts = slices.Clone(log.Parts)
	for i, part := range log.Parts {
		content, err := fetch(ctx, part)
		switch {
		case errors.Is(err, analyzer.ErrUnreadable): // the analyzer meets this again, and knows what it costs
		case err != nil:
			return log, err
		case len(content) < 2*prefetchBytes: // else it has grown since the listing, and is streamed after all
			log.Parts[i].Open = func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
		}
	}
	return log, nil
}

func fetch(ctx context.Context, part analyzer.Part) ([]byte, error) {
	body, err := part.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	content := bytes.NewBuffer(make([]byte, 0, min(part.Size, prefetchBytes)+bytes.MinRead))
	_, err = content.ReadFrom(io.LimitReader(body, 2*prefetchBytes))
	return content.Bytes(), err
}

// withinBudget runs analyze on a core, with that core's share of the memory
// budget. A log that does not fit is tried alone with all of it, so that the
// outcome does not depend on the number of slots.
func (b *batch) withinBudget(ctx context.Context, analyze func(analyzer.Limits) error) error {
	slots := b.config.Slots
	with := func(cores int) error {
		limits := b.run.Rules.Options.Limits
		if b.memory != nil {
			limits.MemoryBytes = max(1, b.memory.Bytes()*int64(cores)/int64(slots))
		}
		return holding(ctx, b.cores, cores, func() error {
			return b.memory.Hold(ctx, limits.MemoryBytes, func() error { return analyze(limits) })
		})
	}
	err := with(1)
	if b.memory != nil && slots > 1 && errors.Is(err, analyzer.ErrMemory) {
		return with(slots)
	}
	return err
}

// snapshotFile is a snapshot that a staged row refers to, and that is yet to be written.
type snapshotFile struct {
	*analyzer.Snapshot
	key     string
	encoded []byte
}

// analyze replays a log and stages its rows. It is all the work that needs a core.
func (b *batch) analyze(ctx context.Context, log analyzer.Log, r reading, limits analyzer.Limits, sealed *segments) (snapshotFile, error) {
	previous, capture, standing := r.known.row, r.known.capture, r.known.snapshot
	if r.anew {
		capture, standing = r.known.captureAnew, nil
	}
	snapshot, err := capture(func(earlier *analyzer.Snapshot) (*analyzer.Snapshot, error) {
		return analyzer.CaptureSegments(ctx, log, earlier, limits, sealed.keep)
	})
	file := snapshotFile{Snapshot: snapshot}
	if err != nil {
		return file, err
	}
	// A log that the dataset already counts stays current, whatever the window.
	counted := previous != nil && (previous.HasRows || previous.DuplicateOf != "")
	wanted := counted || b.run.Window.Contains(snapshot.App.LastEventAt)
	change := commit.Change{Row: listedRow(r.Order), Previous: previous}
	if wanted {
		if err := b.stageSealed(ctx, &change, snapshot, standing, sealed); err != nil {
			return file, err
		}
	}
	if wanted && r.keepSnapshot {
		file.encoded = snapshot.Encode()
		file.key = b.run.SnapshotKey(log.URL, file.encoded)
	} else {
		change.Row.SegmentSnapshots = nil
	}
	analysis, err := snapshot.Explain(log.URL, b.run.Rules.Options)
	if err != nil {
		return file, errors.Join(err, analyzer.ErrUnreadable)
	}

	change.Row.Replay = snapshot.Replay
	if store.IsPermanent(snapshot.PassedOver) {
		// Rights may be granted and archived files restored, and neither shows in a listing.
		change.Row.Fingerprint = ""
		b.warn(log.URL, reason(log.URL, snapshot.PassedOver))
	}
	if wanted {
		b.draft.Restrict(r.Log.Mode())
		change.Row.Snapshot = file.key
		change.Row.Status, change.Row.Reason = statusOf(snapshot.App)
		err = b.draft.Replace(change, analysis)
	} else {
		b.draft.Describe(&change.Row, analysis)
		change.Row.Status, change.Row.Reason, change.Row.OutsideWindow = table.LogSkipped, "last active outside --since and --until", true
		err = b.draft.Clear(change)
	}
	b.count(commit.Totals{DecodedBytes: snapshot.App.Reading.DecodedBytes})
	return file, blameTask(err)
}

func statusOf(a *app.Application) (table.LogStatus, string) {
	if a.Reading.Partial() {
		return table.LogPartial, safetext.Cut(strings.Join(a.Reading.Problems, "; "), maxReasonRunes)
	}
	return table.LogOK, ""
}

// relisted returns a log's row with what a new listing says of its files.
func relisted(previous *table.LogRow, listed table.LogRow) table.LogRow {
	row := *previous
	row.InProgress, row.StoredBytes, row.Files, row.PackLogs = listed.InProgress, listed.StoredBytes, listed.Files, listed.PackLogs
	row.ModifiedAt, row.Fingerprint = listed.ModifiedAt, listed.Fingerprint
	return row
}

// fail marks a log as failed. It keeps the rows and the snapshot that it had.
func (b *batch) fail(listed table.LogRow, previous *table.LogRow, cause error) error {
	row := listed
	if previous != nil {
		row = relisted(previous, listed)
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
