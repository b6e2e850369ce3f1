// Package flow sums up the batches of one stream, for its charts and to set it against its own past.
//
// Batches may come in any order, and a [Tally] is of one size however many there are.
package flow

import (
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

const (
	// MostSteps bounds the points of a chart.
	MostSteps = 90

	dayMillis = int64(24 * time.Hour / time.Millisecond)
	// PastMillis is how far before its last batch a stream's past reaches: its last day, and four weeks.
	PastMillis = 29 * dayMillis
	// A stream that is too young to be compared by days is cut into this many periods.
	youngPeriods = 6
)

// Batch is a micro-batch that was executed.
type Batch struct {
	StartedAt                    app.Time
	Millis                       int64
	Rows                         app.Opt[int64]
	BacklogRecords, BacklogBytes app.Opt[int64]
	StateRows                    app.Opt[int64]
	WatermarkLagMillis           app.Opt[int64]
	TriggerMillis                app.Opt[int64] // of its run
}

// Tally takes the batches of one stream.
type Tally struct {
	shown          app.Span
	stepMillis     int64
	periodMillis   int64
	lastAt         app.Time
	steps, periods []sum // both from the oldest on
}

// NewTally is for a stream whose batches start within life, of which charts show those since a time.
func NewTally(life app.Span, since app.Time) *Tally {
	t := &Tally{shown: app.Span{Start: max(life.Start, since), End: life.End}, lastAt: life.End}
	if shown := t.shown.Millis(); shown.Valid {
		t.stepMillis, t.steps = shown.V/MostSteps+1, make([]sum, MostSteps)
	}
	if age := life.Millis(); age.V >= (minEarlierPeriods+1)*dayMillis {
		t.periodMillis, t.periods = dayMillis, make([]sum, min(age.V, PastMillis)/dayMillis)
	} else if age.Valid {
		t.periodMillis, t.periods = age.V/youngPeriods+1, make([]sum, youngPeriods)
	}
	return t
}

// Add passes over a batch that lies outside the stream's life.
func (t *Tally) Add(b *Batch) {
	if b.StartedAt > t.lastAt {
		return
	}
	if t.steps != nil && b.StartedAt >= t.shown.Start {
		t.steps[int64(b.StartedAt-t.shown.Start)/t.stepMillis].add(b)
	}
	if t.periods != nil {
		if back := int64(t.lastAt-b.StartedAt) / t.periodMillis; back < int64(len(t.periods)) {
			t.periods[len(t.periods)-1-int(back)].add(b)
		}
	}
}

// sum is the batches of some stretch of time.
type sum struct {
	batches, overruns     int64
	millis, longestMillis int64
	rows                  app.Opt[int64]
	// These are peaks.
	backlogRecords, backlogBytes, watermarkLagMillis app.Opt[int64]
	// These are of the last batch.
	lastAt    app.Time
	stateRows app.Opt[int64]
}

func (s *sum) add(b *Batch) {
	s.batches, s.millis, s.longestMillis = s.batches+1, s.millis+b.Millis, max(s.longestMillis, b.Millis)
	if b.TriggerMillis.Valid && b.Millis > b.TriggerMillis.V {
		s.overruns++
	}
	if b.Rows.Valid {
		s.rows = app.Some(s.rows.V + b.Rows.V)
	}
	raise(&s.backlogRecords, b.BacklogRecords)
	raise(&s.backlogBytes, b.BacklogBytes)
	raise(&s.watermarkLagMillis, b.WatermarkLagMillis)
	if b.StartedAt > s.lastAt {
		s.lastAt, s.stateRows = b.StartedAt, b.StateRows
	}
}

func raise(peak *app.Opt[int64], value app.Opt[int64]) {
	if value.Valid {
		*peak = app.Some(max(peak.V, value.V))
	}
}

// Step is one point of a stream's charts.
type Step struct {
	At                 time.Time `json:"at"` // the start of its last batch
	Batches            int64     `json:"batches"`
	Overruns           int64     `json:"overruns"` // batches that outlasted a known trigger
	BatchMillis        int64     `json:"batch_ms"` // the mean
	LongestBatchMillis int64     `json:"longest_batch_ms"`
	// InputRate is its rows over the time since the step before, and ProcessedRate over the time that its batches took.
	InputRate     app.Opt[float64] `json:"input_rows_per_second"`
	ProcessedRate app.Opt[float64] `json:"processed_rows_per_second"`
	// The backlogs and the lag are the largest, and the state is that of the last batch.
	BacklogRecords     app.Opt[int64] `json:"backlog_records"`
	BacklogBytes       app.Opt[int64] `json:"backlog_bytes"`
	WatermarkLagMillis app.Opt[int64] `json:"watermark_lag_ms"`
	StateRows          app.Opt[int64] `json:"state_rows"`
}

// Steps returns those that have a batch, in order.
func (t *Tally) Steps() []Step { return stepsOf(t.steps) }

func stepsOf(sums []sum) []Step {
	steps := []Step{}
	var previous app.Time
	for i := range sums {
		s := &sums[i]
		if s.batches == 0 {
			continue
		}
		steps = append(steps, Step{
			At: s.lastAt.UTC(), Batches: s.batches, Overruns: s.overruns, BatchMillis: s.millis / s.batches, LongestBatchMillis: s.longestMillis,
			InputRate: app.PerSecond(s.rows, app.Span{Start: previous, End: s.lastAt}.Millis().V), ProcessedRate: app.PerSecond(s.rows, s.millis),
			BacklogRecords: s.backlogRecords, BacklogBytes: s.backlogBytes, WatermarkLagMillis: s.watermarkLagMillis, StateRows: s.stateRows,
		})
		previous = s.lastAt
	}
	return steps
}
