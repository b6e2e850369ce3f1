package commit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/manifest"
)

// SnapshotKey names a log's encoded snapshot. A name always means the same
// bytes. It holds the run's number, so that a sweep can tell what a run may yet refer to.
func (r *Run) SnapshotKey(log string, encoded []byte) string {
	hash := sha256.New()
	hash.Write([]byte(log + "\x00"))
	hash.Write(encoded)
	return fmt.Sprintf("%s/%06d/%x.snap", manifest.SnapshotsDir, r.Number, hash.Sum(nil)[:16])
}

// digestLength is that of the digest of a sealed segment.
const digestLength = 32

// SegmentKey names the snapshot of one of a log's sealed segments.
func (r *Run) SegmentKey(log, digest string) string {
	// Copies of a log have the same segments, but may be private to different people.
	ofLog := sha256.Sum256([]byte(log))
	return fmt.Sprintf("%s/%06d/%s%x.snap", manifest.SnapshotsDir, r.Number, digest, ofLog[:4])
}

// DigestIn returns the digest that a [Run.SegmentKey] was made of.
func DigestIn(key string) string {
	name := path.Base(key)
	return name[:min(len(name), digestLength)]
}

// ModeOfSnapshot returns the mode for a snapshot that takes the place of a stored one.
func (r *Run) ModeOfSnapshot(ctx context.Context, key string) (fs.FileMode, error) {
	if !r.store.URL().IsLocal() {
		return 0o644, nil
	}
	stored, err := r.store.Stat(ctx, key)
	return stored.Mode, err
}

// WriteSnapshot stores a snapshot. The mode must let no more people read it than can read its log.
//
// On local disk it waits for the disk only if durable is set. A log's first snapshot can do without that, as
// it can be made again from the log. A later one may hold history that the log has lost.
func (r *Run) WriteSnapshot(ctx context.Context, key string, encoded []byte, mode fs.FileMode, durable bool) error {
	return store.WriteAll(ctx, r.store, key, encoded, store.WriteOptions{Mode: mode, NoSync: !durable})
}
