package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
	"github.com/stagescan/stagescan/sink"
)

// mostChartedStreams bounds the report's size.
const mostChartedStreams = 100

// Stream is a Structured Streaming query across its restarts. It describes the latest run.
type Stream struct {
	JobKey string `json:"job_key"`
	Label  string `json:"label"` // its name, else the start of its id
	Name   string `json:"stream_name"`
	ID     string `json:"stream_id"`
	RunID  string `json:"stream_run_id"`
	AppID  string `json:"app_id"`
	AppKey string `json:"app_key"`

	SeenAt        time.Time        `json:"seen_at"`
	Status        app.StreamStatus `json:"status"`
	Error         string           `json:"error_signature"`
	TriggerMillis app.Opt[int64]   `json:"trigger_ms"`
	Pace          app.Pace         `json:"pace"`
	Evidence      string           `json:"pace_evidence"`
	BehindSince   time.Time        `json:"fell_behind_at,omitzero"`
	// StateEvidence is empty unless its state grows without bound.
	StateEvidence string `json:"state_evidence"`

	// Runs counts those that were seen in the window, and FailedRuns those of them that ended in an error.
	Runs       int `json:"runs"`
	FailedRuns int `json:"failed_runs"`

	Past  flow.Past   `json:"past"`
	Steps []flow.Step `json:"steps"`

	life streamLife
}

// addStreams reads batches only for the streams that it lists.
func (b *builder) addStreams(ctx context.Context) error {
	lives, err := b.readStreamLives(ctx)
	if err != nil {
		return err
	}
	streams := []Stream{}
	for _, life := range lives {
		incident, troubled := b.streamIncident(life)
		if troubled {
			b.streamIncidents = append(b.streamIncidents, incident)
		}
		if troubled || life.latest().SeenAt >= b.since {
			streams = append(streams, b.newStream(life))
		}
	}
	sortStreams(streams)
	streams = top(streams)
	if err := b.tallyStreams(ctx, streams); err != nil {
		return err
	}
	sortStreams(streams) // now that it is known which got slower
	for i := mostChartedStreams; i < len(streams); i++ {
		streams[i].Steps = []flow.Step{}
	}
	b.report.Streams = streams
	return nil
}

func sortStreams(streams []Stream) {
	slices.SortFunc(streams, func(x, y Stream) int {
		return cmp.Or(trueFirst(x.Status == app.StreamDied, y.Status == app.StreamDied), trueFirst(x.Pace == app.PaceFallingBehind, y.Pace == app.PaceFallingBehind),
			trueFirst(x.StateEvidence != "", y.StateEvidence != ""), trueFirst(x.Past.Change == flow.Slower, y.Past.Change == flow.Slower),
			trueFirst(x.Status == app.StreamActive, y.Status == app.StreamActive), y.SeenAt.Compare(x.SeenAt),
			strings.Compare(x.JobKey, y.JobKey), strings.Compare(x.Label, y.Label), strings.Compare(x.RunID, y.RunID))
	})
}

func (b *builder) newStream(life streamLife) Stream {
	row := life.latest()
	s := Stream{
		JobKey: row.run.jobKey, Label: row.Label(), Name: row.Name, ID: row.ID, RunID: row.RunID, AppID: row.run.ID, AppKey: row.run.Key,
		SeenAt: min(row.SeenAt, b.until-1).UTC(), Status: row.Status, Error: row.Error, TriggerMillis: row.TriggerMillis,
		Pace: row.Pace, Evidence: row.Evidence, StateEvidence: row.StateEvidence, life: life,
	}
	if row.BehindSince.Known() {
		s.BehindSince = row.BehindSince.UTC()
	}
	var runs, failed distinct
	for _, row := range life {
		if row.SeenAt < b.since {
			continue
		}
		if s.Runs = runs.add(row.RunID); row.Status == app.StreamDied || row.Status == app.StreamRestarted {
			s.FailedRuns = failed.add(row.RunID)
		}
	}
	return s
}

// tallyStreams gives streams their charts and their past.
func (b *builder) tallyStreams(ctx context.Context, streams []Stream) error {
	type runKey struct {
		run *Run
		id  string
	}
	type target struct {
		tally   *flow.Tally
		trigger app.Opt[int64]
	}
	tallies, targets := make([]*flow.Tally, len(streams)), map[runKey]target{}
	var runs []*Run
	from := b.since
	for i := range streams {
		span := streams[i].life.batchSpan()
		tallies[i] = flow.NewTally(span, b.since)
		for _, row := range streams[i].life {
			if row.LastBatchAt.Known() && row.LastBatchAt >= min(b.since, span.End-app.Time(flow.PastMillis)) {
				targets[runKey{row.run, row.RunID}], runs = target{tallies[i], row.TriggerMillis}, append(runs, row.run)
				from = min(from, row.FirstBatchAt)
			}
		}
	}
	var runID string
	var executed bool
	var batch flow.Batch
	err := b.readRunsFrom(ctx, dayOf(from), "stream_batches", runs, sink.Into{
		"stream_run_id": &runID, "executed": &executed, "started_at": &batch.StartedAt, "duration_ms": &batch.Millis, "input_rows": &batch.Rows,
		"backlog_records": &batch.BacklogRecords, "backlog_bytes": &batch.BacklogBytes, "state_rows": &batch.StateRows, "watermark_lag_ms": &batch.WatermarkLagMillis,
	}, func(r *Run) {
		if to, wanted := targets[runKey{r, runID}]; wanted && executed {
			batch.TriggerMillis = to.trigger
			to.tally.Add(&batch)
		}
	})
	for i, tally := range tallies {
		streams[i].Past, streams[i].Steps = tally.Past(), tally.Steps()
	}
	return err
}

// streamIncident reports a stream that is dead or behind now. Where its application failed too, that incident says it all.
func (b *builder) streamIncident(life streamLife) (Incident, bool) {
	row := life.latest()
	r := row.run
	in := Incident{JobKey: r.jobKey, Stream: row.Label(), AppID: r.ID, AppKey: r.Key, At: min(row.SeenAt, b.until-1).UTC(), Runs: 1, Command: b.command("analyze", r)}
	// An application that lives on without one of its streams is in trouble for as long as it does.
	livesOn := r.Outcome == app.OutcomeRunning && r.LastEventAt > b.yesterday()
	var since app.Time
	switch {
	case row.Status == app.StreamDied && !r.Failed() && (livesOn || row.SeenAt > before(b.asOf, unmendedAge)):
		in.Kind, in.Signature, since = StreamDied, row.Error, row.SeenAt
		in.Reason = fmt.Sprintf("The stream %s failed, and has not been started again.", row.Label())
	case row.Status == app.StreamActive && row.Pace == app.PaceFallingBehind && row.SeenAt > b.yesterday():
		in.Kind, since = StreamBehind, row.BehindSince
		in.Reason = fmt.Sprintf("The stream %s is behind. %s", row.Label(), row.Evidence)
	default:
		return Incident{}, false
	}
	in.Standing = b.standing(r, in.Kind.alert(), r.recurs(), since > b.yesterday())
	return in, true
}
