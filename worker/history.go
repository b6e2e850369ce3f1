package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/logname"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/table"
)

// This file keeps one promise: a scan never trades an application's history for less of it.

// history is what the dataset already has of the application in a log.
type history struct {
	// row is the log's row in the logs table, or nil. snapshot is that row's, and is loaded only if the log
	// has rows in the other tables.
	row      *table.LogRow
	snapshot *analyzer.Snapshot
	// relatives are the snapshots of other logs that may be of the same application:
	// the one that this log duplicates, or those of its name in other places.
	relatives    []*analyzer.Snapshot
	relativeRows []*table.LogRow
}

func (h history) hasRows() bool { return h.row != nil && h.row.HasRows }

func (b *batch) loadHistory(ctx context.Context, order commit.Order, held commit.Held) (h history, err error) {
	if h.row = held.Rows[order.URL()]; h.hasRows() {
		h.snapshot, err = b.loadSnapshot(ctx, h.row)
		return h, err
	}
	for _, relative := range held.Relatives(order) {
		snapshot, err := b.loadSnapshot(ctx, relative)
		if err != nil {
			return h, err
		}
		if snapshot != nil {
			h.relatives, h.relativeRows = append(h.relatives, snapshot), append(h.relativeRows, relative)
		}
	}
	return h, nil
}

// errNothingNew marks a log that has gained nothing since its row was made, and has lost events to compaction
// or expiry. Its rows stay as they are.
var errNothingNew = errors.New("it holds nothing new")

// captureFrom replays one log on top of a snapshot, or from its start if that is nil.
type captureFrom func(*analyzer.Snapshot) (*analyzer.Snapshot, error)

// capture replays a log on top of its history.
func (h history) capture(from captureFrom) (*analyzer.Snapshot, error) {
	fresh, err := from(h.snapshot)
	if err != nil || h.snapshot != nil {
		return fresh, err
	}
	if h.row != nil && (h.row.HasRows || h.row.Pruned) {
		return fresh, checkAgainstRow(fresh.App, h.row)
	}
	for _, relative := range h.relatives {
		if fresh.SameApplication(relative) && !fresh.Holds(relative) {
			return continueRelative(from, fresh, relative)
		}
	}
	return fresh, nil
}

// captureAnew replays a log from its start, unless that gives less than the dataset has of it.
func (h history) captureAnew(from captureFrom) (*analyzer.Snapshot, error) {
	fresh, err := from(nil)
	if err != nil || !h.hasRows() {
		return fresh, err
	}
	if (h.snapshot != nil && fresh.Holds(h.snapshot)) || (h.snapshot == nil && holdsRow(fresh.App, h.row)) {
		return fresh, nil
	}
	return nil, analyzer.ErrLessHistory
}

// continueRelative reads a log on top of the snapshot of a relative, which has history that the log has lost.
// That happens when an archive is moved after a log's first parts have expired.
func continueRelative(from captureFrom, fresh, relative *analyzer.Snapshot) (*analyzer.Snapshot, error) {
	joined, err := from(relative)
	if errors.Is(err, analyzer.ErrLessHistory) {
		joined, err = relative, nil
	}
	// A lesser copy that adds nothing may stand as it is: it has its relative's key and fewer events, and so
	// loses the election. Any other log must take over the relative's history, or it would count beside the
	// relative, or in its place.
	isLesserCopy := !fresh.App.Reading.StartMissing && fresh.App.Reading.Events < relative.App.Reading.Events
	if joined == relative && isLesserCopy {
		return fresh, nil
	}
	return joined, err
}

// checkAgainstRow returns an error if a fresh replay has less history than the log's row stands for. It does
// the job of [analyzer.Capture] for a log without a snapshot. A row says less, so it refuses in doubt.
func checkAgainstRow(fresh *app.Application, row *table.LogRow) error {
	isAnother := !fresh.Reading.StartMissing && analyzer.KeyOf(row.Log, fresh) != row.AppKey
	hasAged := fresh.Reading.StartMissing || fresh.Reading.Compacted
	switch {
	case isAnother || holdsRow(fresh, row):
		return nil
	case hasAged && fresh.LastEventAt <= row.LastEventAt:
		return errNothingNew
	case row.Pruned:
		return nil
	}
	return fmt.Errorf("%s: %w", row.Log, analyzer.ErrLessHistory)
}

func holdsRow(fresh *app.Application, row *table.LogRow) bool {
	reading := &fresh.Reading
	sameApp := analyzer.KeyOf(row.Log, fresh) == row.AppKey
	reachesAsFar := fresh.LastEventAt >= row.LastEventAt && (fresh.Completed || !row.Completed.V)
	// More events do not prove that none was lost: a log with holes may have lost some and gained others.
	mayHaveLost := reading.Lacks != 0 && reading.Events != row.Events.V
	return sameApp && reachesAsFar && reading.Events >= row.Events.V && !mayHaveLost
}

// setAside keeps the rows of an application whose log has been overwritten with
// another's. They move to a name of their own, as if their log had left the archive.
func (b *batch) setAside(ctx context.Context, h history, now *analyzer.Snapshot) error {
	switch {
	case !h.hasRows():
		return nil
	case h.snapshot == nil:
		if analyzer.KeyOf(h.row.Log, now.App) != h.row.AppKey {
			b.warn(h.row.Log, "it now holds another application, whose rows replace those of "+h.row.AppID+", which has no snapshot")
		}
		return nil
	case now.SameApplication(h.snapshot):
		return nil
	}
	former := *h.row
	former.Log = logname.Former(h.row.Log, h.snapshot.App.WholeLife().Start.UTC())
	former.Status, former.Fingerprint = "", "" // the status is now that of the snapshot
	err := holding(ctx, b.cores, 1, func() error { return b.stageSnapshot(ctx, commit.Change{Row: former}, h.snapshot) })
	if err != nil && !failsTask(ctx, err) {
		former.HasRows = false
		return b.fail(former, nil, err) // its row still names its snapshot
	}
	return err
}
