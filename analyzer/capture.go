package analyzer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
	"github.com/stagescan/stagescan/analyzer/internal/snapshot"
)

// Capture replays a log into a snapshot. Given the previous snapshot of a
// rolling log, it opens only the parts that were not yet closed then.
//
// The result [Snapshot.Holds] the previous one, unless the log is now another
// application's. If the log has only lost parts, it is the previous one. If it has
// lost history in any other way that nothing makes up for, the error is
// [ErrLessHistory], or says why it has no events.
func Capture(ctx context.Context, log Log, previous *Snapshot, limits Limits) (*Snapshot, error) {
	return capture(ctx, log, previous, limits, nil)
}

func capture(ctx context.Context, log Log, previous *Snapshot, limits Limits, sealer *sealer) (_ *Snapshot, err error) {
	defer recoverAsError(log.URL, &err)
	readerAt := func(state replay.State) *reader {
		r := newReader(log, limits, state)
		r.sealer = sealer
		return r
	}
	if previous == nil {
		return readerAt(replay.State{}).capture(ctx, resumePoint{})
	}
	known := &previous.resume
	if over := previous.App.Completed && !previous.App.Reading.InProgress; over && known.hasAll(log.Parts, Part.fingerprint) {
		return previous, nil
	}

	refusal, damaged := fmt.Errorf("%s: %w", log.URL, ErrLessHistory), false
	for _, point := range known.pointsFor(log) {
		var state replay.State
		resumes := point.checkpoint != nil
		if resumes && snapshot.Decode(point.checkpoint, &state) != nil {
			continue
		}
		r := readerAt(state)
		result, err := r.capture(ctx, point)
		switch {
		case errors.Is(err, errRewritten):
		case r.pastLimit || (err != nil && !errors.Is(err, ErrNotEventLog) && !errors.Is(err, ErrUnreadable)):
			return nil, err
		case err != nil:
			refusal, damaged = err, log.rolls() // else only a marker is left
		case !resumes && !result.SameApplication(previous):
			return result, nil
		case result.Holds(previous) && !r.restarted:
			return result.following(previous, resumes), nil
		default:
			damaged = damaged || r.foundNewDamage(previous.App)
		}
	}
	if !damaged && known.hasAll(log.Parts, nameAndSize) {
		return previous, nil
	}
	return nil, refusal
}

// following passes on to a snapshot what it must share with the one before.
func (s *Snapshot) following(previous *Snapshot, resumed bool) *Snapshot {
	if resumed {
		s.Replay = min(s.Replay, previous.Replay)
	}
	// A task that ends now may have begun before all that was seen, and the key must not change for that.
	if s.App.Reading.StartMissing && resumed && previous.App.FirstEventAt.Known() {
		s.App.FirstEventAt = previous.App.FirstEventAt
	}
	return s
}

func (r *reader) foundNewDamage(known *app.Application) bool {
	return r.unreadable != nil || r.replayer.App.Reading.BadLines > known.Reading.BadLines || (r.damage != nil && !known.Reading.Partial())
}

// capture replays the log from a point, whose state the reader was made with.
func (r *reader) capture(ctx context.Context, from resumePoint) (_ *Snapshot, err error) {
	result := &Snapshot{Replay: ReplayVersion, resume: resumeInfo{Version: resumeVersion}}
	if from.lost != "" {
		r.replayer.Missing(app.AllEvents, from.lost+": it was deleted or damaged before it could be read to its end")
	}
	r.from = from.within
	rolls := r.log.rolls()
	for i := from.part; i < len(r.log.Parts); i++ {
		r.replayer.Overlap = from.overlap && i == from.part
		if last := i == len(r.log.Parts)-1; last && rolls && r.mayGrow() && r.replayer.Recognised > 0 && !r.replayer.Overlap {
			result.resume.Closed = r.checkpoint()
		}
		if err := r.readPart(ctx, i); err != nil {
			return nil, err
		}
	}
	if rolls {
		result.resume.Parts = r.fingerprints()
		if r.log.InProgress || !r.replayer.App.Completed {
			result.resume.End = r.checkpoint()
		}
	}
	result.resume.Bookmark = r.bookmark
	if result.App, err = r.finish(); err != nil {
		return nil, err
	}
	result.PassedOver, result.Seals = r.unreadable, r.replayer.Sealed.Seals
	return result, nil
}

// fingerprints gives a part that was passed over no version, so that it never counts as read.
func (r *reader) fingerprints() []fingerprint {
	list := make([]fingerprint, len(r.log.Parts))
	for i, part := range r.log.Parts {
		if list[i] = part.fingerprint(); slices.Contains(r.passedOver, part.Name) {
			list[i].Version = ""
		}
	}
	return list
}

// mayGrow reports whether parts may yet be added. Databricks has no marker that says so.
func (r *reader) mayGrow() bool { return r.log.InProgress || r.replayer.Databricks }

func (r *reader) checkpoint() []byte {
	r.replayer.Settle()
	return snapshot.Encode(&r.replayer.State)
}
