package analyzer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
	"github.com/stagescan/stagescan/analyzer/internal/holding"
	"github.com/stagescan/stagescan/analyzer/internal/hudi"
	"github.com/stagescan/stagescan/analyzer/internal/lakehouse"
	"github.com/stagescan/stagescan/analyzer/internal/naming"
	"github.com/stagescan/stagescan/analyzer/internal/outcome"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// KeepSegment takes the encoded snapshot of a segment that has just been sealed.
type KeepSegment func(seal app.Seal, encoded []byte) error

// CaptureSegments is [Capture], but cuts an application that runs for days into
// segments, and hands each to keep once it can no longer change. The result holds
// only the last, so neither it nor the replay grows with the application's age.
//
// The cuts depend on the log's events alone, however many captures have read them. Only the segments that the
// result's Seals list count. A capture may try several starting points, so keep may also be given segments
// that are then discarded, and the same segment more than once.
func CaptureSegments(ctx context.Context, log Log, previous *Snapshot, limits Limits, keep KeepSegment) (*Snapshot, error) {
	return capture(ctx, log, previous, limits, &sealer{daily, keep})
}

// JoinSegments makes one model of consecutive segments of an application. It needs at least one.
func JoinSegments(segments ...*app.Application) *app.Application { return replay.Join(segments) }

// Explain is [ExplainSegment] for the snapshot's own model, on top of its Tally if it has one.
func (s *Snapshot) Explain(logURL string, opts Options) (*app.Analysis, error) {
	return ExplainSegment(logURL, s.App, *cmp.Or(s.Tally, new(app.Tally)), opts)
}

// ExplainSegments explains consecutive segments of the snapshot's application as
// one run. Its job, the names of its tables and its outcome are those of the whole.
func (s *Snapshot) ExplainSegments(logURL string, segments []*app.Application, opts Options) (*app.Analysis, error) {
	joined := JoinSegments(segments...)
	if !joined.Segment.IsCut() {
		return Explain(logURL, joined, opts)
	}
	tally := cmp.Or(s.Tally, new(app.Tally))
	analysis, err := ExplainSegment(logURL, joined, app.Tally{JobKey: tally.JobKey, JobKeySource: tally.JobKeySource, Named: tally.Named}, opts)
	if err == nil {
		analysis.Outcome = outcome.Of(s.App)
	}
	return analysis, err
}

// Continues reports whether the sealed segments of an earlier snapshot are, byte for byte, the first of s.
func (s *Snapshot) Continues(earlier *Snapshot) bool {
	return len(s.Seals) >= len(earlier.Seals) &&
		slices.EqualFunc(s.Seals[:len(earlier.Seals)], earlier.Seals, func(a, b app.Seal) bool { return a.Digest == b.Digest })
}

// cadence says when an application is cut.
type cadence struct {
	day time.Duration
	// minAge is the age below which no cut is made. It keeps a batch job whole, as its findings and advice
	// need the whole run.
	minAge time.Duration
	// grace is how long after midnight the cut is made. By then the late events
	// of the day's work have come, and a commit that began before it can be seen whole.
	grace time.Duration
	// minRecords is the fewest jobs, stages, SQL executions and micro-batches that make a segment. Smaller
	// ones would cost more in files than they save.
	minRecords int
}

var daily = cadence{day: 24 * time.Hour, minAge: 48 * time.Hour, grace: time.Hour, minRecords: 500}

// sealer says when to cut an application, and who takes the segments.
type sealer struct {
	cadence
	keep KeepSegment
}

// sealIfDue cuts the application if an event that was just applied shows that a day is over.
func (r *reader) sealIfDue(event eventlog.Event) error {
	var now app.Time
	switch e := event.(type) {
	case *eventlog.JobStart:
		now = e.At
	case *eventlog.StreamProgress: // an idle stream starts no jobs
		now = e.StartedAt
	default:
		return nil
	}
	millis := func(d time.Duration) app.Time { return app.Time(d.Milliseconds()) }
	a, sealed, every := &r.replayer.App, &r.replayer.Sealed, r.sealer.cadence
	// A single event with a wrong clock must not bring a cut, after which none could follow until its time had come.
	now, sealed.LastClock = min(now, sealed.LastClock), now
	midnight := (now - millis(every.grace)) / millis(every.day) * millis(every.day)
	isNewDay := midnight > max(sealed.Considered, a.Segment.Start)
	isOldEnough := midnight >= a.WholeLife().Start+millis(every.minAge)
	if !isNewDay || !isOldEnough || r.replayer.Overlap {
		return nil
	}
	if sealed.Considered = midnight; r.replayer.Records() < every.minRecords {
		return nil
	}

	preview := r.replayer.Preview()
	r.noteLostBeginning(preview)
	segment := r.replayer.Seal(preview, tiesIn(&preview.App), midnight, every.minRecords)
	if segment == nil {
		return nil
	}
	encoded := (&Snapshot{App: segment, Replay: ReplayVersion}).Encode()
	digest := sha256.Sum256(encoded)
	seal := app.Seal{Span: segment.Lifetime(), Digest: hex.EncodeToString(digest[:16]), Stages: len(segment.Stages), IDs: segment.WorkIDs()}
	// The stored segment has neither of these. They are set only now, so that ByDay adds it to the earlier days.
	segment.Segment.Totals, segment.Segment.EarlierDays = &sealed.Totals, sealed.Days
	sealed.Seals, sealed.Days = append(sealed.Seals, seal), holding.ByDay(segment)
	sealed.Setback = sealed.Setback || outcome.HadSetback(segment)
	return r.sealer.keep(seal, encoded)
}

// tiesIn lists the statements, commits and table services of a model. None of them may be cut, since the rules
// would take each half for a whole one.
func tiesIn(a *app.Application) (ties []replay.Tie) {
	statements := statement.Of(a)
	for _, s := range statements {
		tie := replay.Tie{Span: s.Span()}
		for _, q := range s.Queries {
			tie.Queries = append(tie.Queries, q.ID)
		}
		if s.OwnProgress {
			tie.Batch = s.Stream
		}
		ties = append(ties, tie)
	}
	attribution := hudi.Attribute(a, statements, false)
	if attribution != nil {
		seen := map[app.HudiOperation]bool{}
		for _, span := range slices.Backward(attribution.Spans) {
			// The latest span may not be over. Nor may the latest write, even if other spans follow it, since
			// a slow commit may have other work between its steps.
			mayGoOn := len(seen) == 0 || (span.Operation == app.OpWrite && !seen[app.OpWrite])
			ties, seen[span.Operation] = append(ties, replay.Tie{Span: span.Span, Stages: span.Stages, Open: mayGoOn}), true
		}
	}
	for _, write := range lakehouse.Attribute(a, attribution, statements, naming.NewDirectory(a, statements)).Writes {
		if write.QueryID.Valid && !write.HudiSpan.Valid {
			ties = append(ties, replay.Tie{Span: write.Span, Stages: write.Stages, Queries: append([]int64{write.QueryID.V}, write.Continued...)})
		}
	}
	return ties
}
