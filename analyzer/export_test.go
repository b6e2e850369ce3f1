package analyzer

import (
	"context"
	"time"
)

// CaptureShortDays is [CaptureSegments] with days so short that a real log of some minutes has many.
func CaptureShortDays(ctx context.Context, log Log, previous *Snapshot, day, grace time.Duration, keep KeepSegment) (*Snapshot, error) {
	return capture(ctx, log, previous, Limits{}, &sealer{cadence{day: day, minAge: day, grace: grace, minRecords: 1}, keep})
}
