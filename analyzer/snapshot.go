package analyzer

import (
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/snapshot"
	"github.com/stagescan/stagescan/internal/redact"
)

// ReplayVersion rises whenever a release would make another model of the same
// log, through a mended parser or a new fact. A rebuild then reads logs again.
const ReplayVersion = 2

// Snapshot is an application's model before any rule applies, in a form that can be stored.
type Snapshot struct {
	App *app.Application
	// Replay is the [ReplayVersion] that made the oldest part of App, or 0 if that recorded none.
	Replay int
	// Redacted says that [DecodeSnapshot] masked secrets that an earlier release had stored.
	Redacted bool
	// PassedOver says why [Capture] could not read one of the log's parts, if so. It is not stored.
	PassedOver error

	// Seals lists the segments before App, if [CaptureSegments] has cut the application.
	Seals []app.Seal
	// Tally is what the rules made of those segments. A capture applies no rules, so the caller sets it.
	Tally *app.Tally

	resume resumeInfo
}

// storedSnapshot is what is encoded. Its field names are part of the format.
type storedSnapshot struct {
	App    *app.Application
	Replay int
	// Redaction is the version of the redaction that all its text has passed.
	Redaction int
	// Resume is encoded on its own, so that App stays readable whatever becomes of it.
	Resume []byte
	Seals  []app.Seal
	Tally  *app.Tally
}

// Encode returns the snapshot's stored form. Equal snapshots give equal bytes.
func (s *Snapshot) Encode() []byte {
	stored := storedSnapshot{App: s.App, Replay: s.Replay, Redaction: redact.Version, Seals: s.Seals, Tally: s.Tally}
	if len(s.resume.Parts) > 0 || s.resume.Bookmark != nil {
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
	s := &Snapshot{App: stored.App, Replay: stored.Replay, Seals: stored.Seals, Tally: stored.Tally}
	if stored.Resume == nil || snapshot.Decode(stored.Resume, &s.resume) != nil || s.resume.Version != resumeVersion {
		s.resume = resumeInfo{Version: resumeVersion} // the log will be read from its start
	}
	if stored.Redaction < redact.Version {
		s.redactAgain()
	}
	return s, nil
}
