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
// The result [Snapshot.Holds] the previous snapshot, unless the log is now another application's. A log that
// has only lost whole parts gives the previous snapshot back. A log that has lost history in any other way,
// which no checkpoint makes up for, gives [ErrLessHistory]. If it has no events left at all, the error says
// why.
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

	// Each point is tried in turn, until one gives all that was known. refusal is the error if none does.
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
		case errors.Is(err, errRewritten): // the bookmark is of no use, so try the next point
		case r.pastLimit || (err != nil && !errors.Is(err, ErrNotEventLog) && !errors.Is(err, ErrUnreadable)):
			return nil, err
		case err != nil:
			refusal, damaged = err, log.rolls() // if all its parts have expired and left a marker, that is no damage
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

// following gives a resumed snapshot what it inherits from the previous one, and returns it.
func (s *Snapshot) following(previous *Snapshot, resumed bool) *Snapshot {
	if resumed {
		s.Replay = min(s.Replay, previous.Replay)
	}
	// Without the start, the application's key rests on its first event. A task that ends now may have begun
	// before all that was seen so far, and that must not change the key.
	if s.App.Reading.StartMissing && resumed && previous.App.FirstEventAt.Known() {
		s.App.FirstEventAt = previous.App.FirstEventAt
	}
	return s
}

func (r *reader) foundNewDamage(known *app.Application) bool {
	return r.unreadable != nil || r.replayer.App.Reading.BadLines > known.Reading.BadLines || (r.damage != nil && !known.Reading.Partial())
}

// capture replays the log from a point. The reader must have been made with that point's checkpoint.
func (r *reader) capture(ctx context.Context, from resumePoint) (_ *Snapshot, err error) {
	result := &Snapshot{Replay: ReplayVersion, resume: resumeInfo{Version: resumeVersion}}
	if from.lost != "" {
		r.replayer.Missing(app.AllEvents, from.lost+": it was deleted or damaged before it could be read to its end")
	}
	r.from = from.within
	rolls := r.log.rolls()
	for i := from.part; i < len(r.log.Parts); i++ {
		r.replayer.Overlap = from.overlap && i == from.part
		isOpenPart := i == len(r.log.Parts)-1 && rolls && r.mayGrow()
		// In an overlap the state already holds some events of this part.
		holdsOnlyClosedParts := r.replayer.Recognised > 0 && !r.replayer.Overlap
		if isOpenPart && holdsOnlyClosedParts {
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

// fingerprints identifies the parts that were read. One that was passed over gets no version, so that the next
// capture takes it for changed and tries it again.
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
