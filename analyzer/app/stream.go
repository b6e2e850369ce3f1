package app

import "slices"

// Stream is one run of a Structured Streaming query. A restart keeps the ID and has a new RunID.
type Stream struct {
	ID, RunID, Name string
	StartedAt       Time
	EndedAt         Time // of the last event before its termination; unknown if it outlived the application
	Failed          bool // it terminated with an exception
}

// StreamBatch is one progress report of a Structured Streaming query.
type StreamBatch struct {
	StreamID, RunID, Name string
	BatchID               int64
	StartedAt             Time
	// SincePreviousMillis is the time since the trigger before, even if that found
	// nothing and was not logged. It is known only for a batch with rows.
	SincePreviousMillis Opt[int64]
	InputRows           Opt[int64]
	OutputRows          Opt[int64]
	DurationsMillis     []Count // by step: addBatch, triggerExecution and the like
	// Watermark and NewestEventAt are in event time, and unknown in a query without a watermark.
	Watermark, NewestEventAt Time
	StateRows                Opt[int64]
	StateMemoryBytes         Opt[int64]
	StateOperators           []StateOperator
	Sources                  []StreamSource
	Sink                     string
}

// StreamSource is one source's part in a micro-batch.
type StreamSource struct {
	Description string
	InputRows   Opt[int64]
	// The offsets are JSON in the source's own form, unless they were so long as to be cut.
	StartOffset, EndOffset, LatestOffset string
	// The backlog is what the source had when the batch began, and the batch did not take.
	BacklogRecords, BacklogBytes Opt[int64]
}

// StateOperator is one stateful operator's part in a micro-batch. Spark logs its name and its removals from 3.2.
type StateOperator struct {
	Name              string
	Rows, RemovedRows Opt[int64]
	LateRows          Opt[int64] // dropped for being older than the watermark
}

func (b *StreamBatch) step(name string) Opt[int64] {
	if i := slices.IndexFunc(b.DurationsMillis, func(step Count) bool { return step.Name == name }); i >= 0 {
		return Some(b.DurationsMillis[i].N)
	}
	return Opt[int64]{}
}

// Millis is how long the whole trigger took.
func (b *StreamBatch) Millis() Opt[int64] { return b.step("triggerExecution") }

// Ran reports whether a batch was executed. Up to 3.4, Spark also reports some triggers that found nothing.
func (b *StreamBatch) Ran() bool { return b.step("addBatch").Valid || b.InputRows.V > 0 }

// InputRate is Spark's inputRowsPerSecond: the rows taken, over the time since the trigger before.
func (b *StreamBatch) InputRate() Opt[float64] {
	if b.InputRows == Some[int64](0) {
		return Some(0.0)
	}
	return PerSecond(b.InputRows, b.SincePreviousMillis.V)
}

// ProcessedRate is the rows taken, over the time that the batch took.
func (b *StreamBatch) ProcessedRate() Opt[float64] { return PerSecond(b.InputRows, b.Millis().V) }

// PerSecond is a rate, which is unknown unless some time passed.
func PerSecond(n Opt[int64], millis int64) Opt[float64] {
	if !n.Valid || millis <= 0 {
		return Opt[float64]{}
	}
	return Some(1000 * float64(n.V) / float64(millis))
}

// BacklogRecords is the backlog of all sources. It is unknown if that of any is.
func (b *StreamBatch) BacklogRecords() Opt[int64] {
	return sumOf(b.Sources, func(s *StreamSource) Opt[int64] { return s.BacklogRecords })
}

// BacklogBytes is like BacklogRecords.
func (b *StreamBatch) BacklogBytes() Opt[int64] {
	return sumOf(b.Sources, func(s *StreamSource) Opt[int64] { return s.BacklogBytes })
}

// RemovedStateRows counts the rows that left the state stores.
func (b *StreamBatch) RemovedStateRows() Opt[int64] {
	return sumOf(b.StateOperators, func(o *StateOperator) Opt[int64] { return o.RemovedRows })
}

// LateRows counts the rows that were dropped for being older than the watermark.
func (b *StreamBatch) LateRows() Opt[int64] {
	return sumOf(b.StateOperators, func(o *StateOperator) Opt[int64] { return o.LateRows })
}

// WatermarkLagMillis is how far the watermark was behind the clock when the batch began.
func (b *StreamBatch) WatermarkLagMillis() Opt[int64] { return Span{b.Watermark, b.StartedAt}.Millis() }

func sumOf[T any](items []T, value func(*T) Opt[int64]) (total Opt[int64]) {
	for i := range items {
		n := value(&items[i])
		if !n.Valid {
			return Opt[int64]{}
		}
		total = Some(total.V + n.V)
	}
	return total
}

// Abandoned says of each of an application's runs, in their order, whether it died and was not started again.
func Abandoned(runs []Stream) []bool {
	abandoned, later := make([]bool, len(runs)), map[string]bool{}
	for i, s := range slices.Backward(runs) {
		// Without a checkpoint, a restart has a new id and only the name is left.
		abandoned[i] = s.Failed && !later[s.ID] && (s.Name == "" || !later[s.Name])
		later[s.ID], later[s.Name] = true, true
	}
	return abandoned
}
