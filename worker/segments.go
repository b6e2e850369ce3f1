package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/table"
)

// errSegmentLost marks a sealed segment whose snapshot is needed again, but is missing or damaged. Its text is
// the advice that ends the message.
var errSegmentLost = errors.New("bring that file back, or prune that day")

// segments finds the snapshots of one application's sealed segments, by their digests.
type segments struct {
	// known are the rows of the logs table that may be of the same application.
	known []*table.LogRow

	// The segments that this try has sealed wait in a spool, as a first scan may seal a year of them. sealed
	// locates each in it, by digest.
	spool  store.Spool
	sealed map[string]*io.SectionReader
	// unwritten lists those of them that a staged row refers to, and that must therefore be stored. It maps
	// each one's key in the dataset to its digest.
	unwritten map[string]string
}

func newSegments(known ...*table.LogRow) *segments {
	s := &segments{sealed: map[string]*io.SectionReader{}, unwritten: map[string]string{}}
	for _, row := range known {
		if row != nil {
			s.known = append(s.known, row)
		}
	}
	return s
}

func (s *segments) close() { _ = s.spool.Close() } // it only frees temporary space

// keep is an [analyzer.KeepSegment].
func (s *segments) keep(seal app.Seal, encoded []byte) error {
	if s.sealed[seal.Digest] != nil {
		return nil
	}
	offset := s.spool.Reader().Size()
	if _, err := s.spool.Write(encoded); err != nil {
		return stagingError{fmt.Errorf("set a segment aside: %w", err)}
	}
	s.sealed[seal.Digest] = io.NewSectionReader(spooled{&s.spool}, offset, int64(len(encoded)))
	return nil
}

// spooled reads a spool that may still grow, and so move from memory to a file.
type spooled struct{ *store.Spool }

func (s spooled) ReadAt(p []byte, offset int64) (int, error) { return s.Reader().ReadAt(p, offset) }

func (s *segments) encoded(digest string) ([]byte, error) {
	encoded := make([]byte, s.sealed[digest].Size())
	_, err := s.sealed[digest].ReadAt(encoded, 0)
	return encoded, err
}

// stored returns, by digest, the keys of the application's segments that the dataset has. It also returns the
// day before which its segments were pruned, or "".
func (s *segments) stored(appKey string) (keys map[string]string, prunedBefore string) {
	keys = map[string]string{}
	for _, row := range s.known {
		if row.AppKey != appKey {
			continue
		}
		prunedBefore = max(prunedBefore, row.PrunedBeforeDay)
		for _, key := range row.SegmentSnapshots {
			keys[commit.DigestIn(key)] = key
		}
	}
	return keys, prunedBefore
}

// stageSealed stages the rows of a snapshot's sealed segments, notes them in a change, and gives the snapshot
// their tally.
//
// standing is the snapshot that the log's present rows were made from, or nil. If the new snapshot only adds
// to it and the rules are the same, its segments keep their rows and are not opened.
func (b *batch) stageSealed(ctx context.Context, change *commit.Change, snapshot, standing *analyzer.Snapshot, from *segments) error {
	row := &change.Row
	row.SegmentDays, row.SegmentSnapshots = nil, nil
	if len(snapshot.Seals) == 0 {
		return nil
	}
	var tally app.Tally
	untouched := 0
	hasCurrentTally := standing != nil && standing.Tally != nil && change.Previous.Rules == b.run.Rules.ID()
	if hasCurrentTally && snapshot.Continues(standing) {
		tally, untouched = *standing.Tally, len(standing.Seals)
	}
	var stored map[string]string
	stored, row.PrunedBeforeDay = from.stored(analyzer.KeyOf(row.Log, snapshot.App))
	for i, seal := range snapshot.Seals {
		day, key := table.DayOf(seal.Start), stored[seal.Digest]
		switch {
		case day < row.PrunedBeforeDay:
			continue
		case i < untouched:
			change.KeptDays = append(change.KeptDays, day)
		default:
			segment, err := b.loadSegment(ctx, seal, key, from)
			if err != nil {
				return err
			}
			if from.sealed[seal.Digest] != nil {
				key = b.run.SegmentKey(row.Log, seal.Digest)
				from.unwritten[key] = seal.Digest
			}
			if tally, err = b.stageSegment(change, segment, tally); err != nil {
				return err
			}
		}
		row.SegmentDays, row.SegmentSnapshots = append(row.SegmentDays, day), append(row.SegmentSnapshots, key)
	}
	row.SegmentDays, snapshot.Tally = append(row.SegmentDays, table.DayOf(snapshot.App.Lifetime().Start)), &tally
	return nil
}

func (b *batch) stageSegment(change *commit.Change, segment *app.Application, earlier app.Tally) (app.Tally, error) {
	analysis, err := analyzer.ExplainSegment(change.Row.Log, segment, earlier, b.run.Rules.Options)
	if err != nil {
		return earlier, errors.Join(err, analyzer.ErrUnreadable)
	}
	rows, err := b.draft.AddSealed(analysis)
	change.Sealed = append(change.Sealed, rows)
	return analysis.Tally(), blameTask(err)
}

func (b *batch) loadSegment(ctx context.Context, seal app.Seal, key string, from *segments) (*app.Application, error) {
	var snapshot *analyzer.Snapshot
	var err error
	if from.sealed[seal.Digest] != nil {
		var encoded []byte
		if encoded, err = from.encoded(seal.Digest); err == nil {
			snapshot, err = analyzer.DecodeSnapshot(encoded)
		}
	} else if snapshot, err = b.readSnapshot(ctx, key); isUnusable(err) {
		return nil, fmt.Errorf("the snapshot of its work on %s could not be used (%v): %w", table.DayOf(seal.Start), err, errSegmentLost) //nolint:errorlint // it says nothing of the log
	}
	if err != nil {
		return nil, stagingError{err}
	}
	return snapshot.App, nil
}

// writeSegments stores the snapshots of the segments that this try has sealed.
func (b *batch) writeSegments(ctx context.Context, from *segments, mode fs.FileMode) error {
	for key, digest := range from.unwritten {
		encoded, err := from.encoded(digest)
		if err != nil {
			return err
		}
		// The write waits for the disk. No later scan reads this part of the log again, so a lost file would
		// be noticed only when the log may have expired.
		if err := b.run.WriteSnapshot(ctx, key, encoded, mode, true); err != nil {
			return err
		}
	}
	return nil
}
