package commit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"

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

// WriteSnapshot stores a snapshot, with a mode that lets no more people read it
// than can read its log. On local disk it waits for the disk only if told that the
// snapshot takes the place of another; a first one can be made again from its log.
func (r *Run) WriteSnapshot(ctx context.Context, key string, encoded []byte, mode fs.FileMode, replaces bool) error {
	return store.WriteAll(ctx, r.store, key, encoded, store.WriteOptions{Mode: mode, NoSync: !replaces})
}
