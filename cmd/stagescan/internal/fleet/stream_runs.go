package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/manifest"
)

// streamRow is a row of the table streams: one run of a stream, or in a long application about a day of one.
type streamRow struct {
	app.StreamHealth
	run *Run
}

func (r *streamRow) began() app.Time { return cmp.Or(r.StartedAt, r.FirstBatchAt, r.SeenAt) }

// streamLife is the rows of one stream across restarts and applications, in order.
type streamLife []*streamRow

func (l streamLife) latest() *streamRow { return l[len(l)-1] }

// readStreamLives also takes the applications that go on beyond the report's end, as a stream's does.
func (b *builder) readStreamLives(ctx context.Context) ([]streamLife, error) {
	// Looking up every run of the history takes memory, which a fleet without streams is spared.
	if !slices.ContainsFunc(b.data.Manifest().Files("streams"), func(f manifest.File) bool { return !f.Empty() }) {
		return nil, nil
	}
	runs := slices.Clip(b.history)
	for _, r := range b.active {
		if r.LastEventAt > b.asOf {
			runs = append(runs, r)
		}
	}
	var rows []*streamRow
	var h app.StreamHealth
	err := b.readRuns(ctx, "streams", runs, sink.Into{
		"stream_id": &h.ID, "stream_run_id": &h.RunID, "stream_name": &h.Name, "started_at": &h.StartedAt, "seen_at": &h.SeenAt,
		"status": (*string)(&h.Status), "error_signature": &h.Error, "first_batch_at": &h.FirstBatchAt, "last_batch_at": &h.LastBatchAt,
		"trigger_ms": &h.TriggerMillis, "recent_batch_ms": &h.RecentBatchMillis, "pace": (*string)(&h.Pace), "pace_evidence": &h.Evidence,
		"fell_behind_at": &h.BehindSince, "state_evidence": &h.StateEvidence,
	}, func(r *Run) {
		if row := (&streamRow{h, r}); row.began() < b.until {
			rows = append(rows, row)
		}
	})
	slices.SortFunc(rows, func(x, y *streamRow) int {
		return cmp.Or(cmp.Compare(x.began(), y.began()), strings.Compare(x.run.Key, y.run.Key), strings.Compare(x.RunID, y.RunID), cmp.Compare(x.SeenAt, y.SeenAt))
	})
	lives := livesOf(b.asOfUntil(rows))
	for _, life := range lives {
		life.carryOver()
	}
	return lives, err
}

// asOfUntil keeps verdicts that were made after the report's end out of the report. Of a run's rows that reach
// past the end, only the first stays, since some of its batches may lie before it. That row takes the verdicts
// of the run's row before it, if there is one.
func (b *builder) asOfUntil(rows []*streamRow) (kept []*streamRow) {
	var previous streamRow
	for _, row := range rows {
		sameRun := previous.run == row.run && previous.RunID == row.RunID
		if row.SeenAt >= b.until {
			if sameRun && previous.SeenAt >= b.until {
				continue
			}
			cut := app.StreamHealth{Stream: row.Stream, Status: app.StreamActive, Pace: app.PaceUnknown, Evidence: "It was first judged after the report's end."}
			if sameRun {
				cut = previous.StreamHealth
			}
			cut.SeenAt, cut.TriggerMillis, cut.FirstBatchAt, cut.LastBatchAt = row.SeenAt, row.TriggerMillis, 0, 0
			if row.FirstBatchAt < b.until {
				cut.FirstBatchAt, cut.LastBatchAt = row.FirstBatchAt, min(row.LastBatchAt, b.until-1)
			}
			row.StreamHealth = cut
		}
		previous, kept = *row, append(kept, row)
	}
	return kept
}

// livesOf ties together the rows that share a checkpoint, and so an id, or else a job and a name.
// The job's arguments count too, so that one tenant's stream does not pass for the restart of another's.
func livesOf(rows []*streamRow) (lives []streamLife) {
	byID, byName := map[string]int{}, map[[3]string]int{}
	for _, row := range rows {
		name := [3]string{row.run.jobKey, row.run.arguments, row.Name}
		n, known := byID[row.ID]
		if !known && row.Name != "" {
			n, known = byName[name]
		}
		if !known {
			n, lives = len(lives), append(lives, nil)
		}
		byID[row.ID], byName[name], lives[n] = n, n, append(lives[n], row)
	}
	return lives
}

// carryOver gives each row what only the earlier days of its run show.
func (l streamLife) carryOver() {
	for i := 1; i < len(l); i++ {
		if row, previous := l[i], l[i-1]; row.RunID == previous.RunID && row.run == previous.run {
			row.keepVerdicts(previous)
			row.keepTrigger(previous)
			behindAllAlong := row.BehindSince.Known() && row.BehindSince <= row.FirstBatchAt
			if behindAllAlong && previous.BehindSince.Known() {
				row.BehindSince = previous.BehindSince
			}
		}
	}
}

// keepVerdicts carries the previous day's verdicts over to a day that has too little data to overturn them. At
// each night's scan the last day is such a one, as it has only just begun.
func (r *streamRow) keepVerdicts(previous *streamRow) {
	tooFewBatches := r.Pace == app.PaceUnknown && r.FirstBatchAt.Known() && !r.RecentBatchMillis.Valid
	if tooFewBatches && previous.Pace != app.PaceIdle {
		r.Pace, r.Evidence, r.BehindSince = previous.Pace, previous.Evidence, previous.BehindSince
	}
	if before(r.SeenAt, day/2) < previous.SeenAt {
		r.StateEvidence = cmp.Or(r.StateEvidence, previous.StateEvidence)
	}
}

// keepTrigger carries the previous day's trigger over to a day that shows none, since a run cannot change its
// trigger. A stream that overruns all day never waits for its trigger, and so does not show it.
func (r *streamRow) keepTrigger(previous *streamRow) {
	if r.TriggerMillis.Valid || !previous.TriggerMillis.Valid {
		return
	}
	r.TriggerMillis = previous.TriggerMillis
	seemedWell := r.Pace == app.PaceKeepingUp || r.Pace == app.PaceUnknown
	if seemedWell && r.RecentBatchMillis.V > r.TriggerMillis.V {
		r.Pace, r.BehindSince = app.PaceFallingBehind, r.FirstBatchAt
		r.Evidence = fmt.Sprintf("Its batches take %s, and outlast its trigger of %s.", humanize.Millis(r.RecentBatchMillis.V), humanize.Millis(r.TriggerMillis.V))
	}
}

// batchSpan reaches from the start of the stream's first batch to that of its last.
func (l streamLife) batchSpan() (span app.Span) {
	for _, row := range l {
		if row.FirstBatchAt.Known() {
			span.Start, span.End = min(cmp.Or(span.Start, row.FirstBatchAt), row.FirstBatchAt), max(span.End, row.LastBatchAt)
		}
	}
	return span
}
