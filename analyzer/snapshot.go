package analyzer

import (
	"context"
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
	"github.com/stagescan/stagescan/analyzer/internal/snapshot"
)

// ReplayVersion rises whenever a release would make another model of the same
// log, through a mended parser or a new fact. A rebuild then reads logs again.
const ReplayVersion = 1

// Snapshot is an application's model before any rule applies, in a form that can be stored.
type Snapshot struct {
	App *app.Application
	// Replay is the [ReplayVersion] that made the oldest part of App, or 0 if that recorded none.
	Replay int

	resume resumeInfo
}

// storedSnapshot is what is encoded. Its field names are part of the format.
type storedSnapshot struct {
	App    *app.Application
	Replay int
	// Resume is encoded on its own, so that App stays readable whatever becomes of it.
	Resume []byte
}

// Capture replays a log into a snapshot. Given the previous snapshot of a
// rolling log, it opens only the parts that were not yet closed then.
func Capture(ctx context.Context, log Log, previous *Snapshot, limits Limits) (_ *Snapshot, err error) {
	defer recoverAsError(log.URL, &err)
	parts := fingerprints(log.Parts)
	var start resumePoint
	if previous != nil {
		if previous.App.Completed && previous.resume.onlyCompacted(log.Parts) {
			return &Snapshot{App: previous.App, Replay: previous.Replay, resume: resumeInfo{Version: resumeVersion, Parts: parts}}, nil
		}
		start = previous.resume.pointFor(log.Parts)
	}

	r := newReader(log, limits, start.state)
	result := &Snapshot{Replay: ReplayVersion, resume: resumeInfo{Version: resumeVersion}}
	if resumes := start.part > 0 || start.overlap; resumes {
		result.Replay = min(result.Replay, previous.Replay)
	}
	rolls := log.rolls()
	if rolls {
		result.resume.Parts = parts
	}
	for i := start.part; i < len(log.Parts); i++ {
		if rolls && i == len(log.Parts)-1 && i > 0 && r.mayGrow() {
			result.resume.Closed = r.checkpoint()
		}
		r.replayer.Overlap = start.overlap && i == start.part
		if err := r.readPart(ctx, i); err != nil {
			return nil, err
		}
	}
	if rolls && log.InProgress {
		result.resume.End = r.checkpoint()
	}
	if result.App, err = r.finish(); err != nil {
		return nil, err
	}
	return result, nil
}

// mayGrow reports whether parts may yet be added. Databricks has no marker that says so.
func (r *reader) mayGrow() bool { return r.log.InProgress || r.replayer.Databricks }

func (r *reader) checkpoint() []byte {
	r.replayer.Settle()
	return snapshot.Encode(&r.replayer.State)
}

func restore(checkpoint []byte) (state replay.State, ok bool) {
	if snapshot.Decode(checkpoint, &state) != nil {
		return replay.State{}, false
	}
	return state, true
}

// Encode returns the snapshot's stored form. Equal snapshots give equal bytes.
func (s *Snapshot) Encode() []byte {
	stored := storedSnapshot{App: s.App, Replay: s.Replay}
	if len(s.resume.Parts) > 0 {
		stored.Resume = snapshot.Encode(&s.resume)
	}
	return snapshot.Encode(&stored)
}

// DecodeSnapshot reads what Encode wrote, in this release or an earlier one.
// Its errors match [ErrSnapshotCorrupt] or [ErrSnapshotNewer].
func DecodeSnapshot(data []byte) (*Snapshot, error) {
	var stored storedSnapshot
	if err := snapshot.Decode(data, &stored); err != nil {
		return nil, err
	}
	if stored.App == nil {
		return nil, fmt.Errorf("%w: it holds no application", ErrSnapshotCorrupt)
	}
	s := &Snapshot{App: stored.App, Replay: stored.Replay}
	if stored.Resume == nil || snapshot.Decode(stored.Resume, &s.resume) != nil || s.resume.Version != resumeVersion {
		s.resume = resumeInfo{Version: resumeVersion} // the log will be read from its start
	}
	return s, nil
}
