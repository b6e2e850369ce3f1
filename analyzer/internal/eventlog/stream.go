package eventlog

import (
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

func (d *Decoder) streamStart() *StreamStart {
	e := new(StreamStart)
	for key := range d.scan.Fields {
		switch string(key) {
		case "id":
			e.ID = d.text()
		case "runId":
			e.RunID = d.text()
		case "name":
			e.Name = d.text()
		case "timestamp":
			e.At = d.isoTime()
		}
	}
	return e
}

func (d *Decoder) streamEnd() *StreamEnd {
	e := new(StreamEnd)
	for key := range d.scan.Fields {
		switch string(key) {
		case "id":
			e.ID = d.text()
		case "runId":
			e.RunID = d.text()
		case "exception":
			e.Error = d.text()
		}
	}
	return e
}

// streamIdle keeps only the time. From Spark 3.5, it is all that shows an application with an idle stream to be alive.
func (d *Decoder) streamIdle(name string) *Other {
	e := &Other{Name: name, Stock: true}
	for key := range d.scan.Fields {
		if string(key) == "timestamp" {
			e.At = d.isoTime()
		}
	}
	return e
}

func (d *Decoder) isoTime() app.Time {
	at, err := time.Parse(time.RFC3339, string(d.scan.Raw()))
	if err != nil {
		return 0
	}
	return toTime(at.UnixMilli())
}

func (d *Decoder) streamProgress() *StreamProgress {
	e := new(StreamProgress)
	for key := range d.scan.Fields {
		if string(key) == "progress" {
			d.streamBatch(&e.StreamBatch)
		}
	}
	slices.SortStableFunc(e.DurationsMillis, func(a, b app.Count) int { return strings.Compare(a.Name, b.Name) })
	return e
}

func (d *Decoder) streamBatch(batch *app.StreamBatch) {
	for key := range d.scan.Fields {
		switch string(key) {
		case "id":
			batch.StreamID = d.text()
		case "runId":
			batch.RunID = d.text()
		case "name":
			batch.Name = d.text()
		case "batchId":
			batch.BatchID = d.scan.Int()
		case "timestamp":
			batch.StartedAt = d.isoTime()
		case "durationMs":
			for step := range d.scan.Fields {
				batch.DurationsMillis = append(batch.DurationsMillis, app.Count{Name: d.texts.get(step), N: d.scan.Int()})
			}
		case "eventTime":
			d.eventTimes(batch)
		case "sources":
			for range d.scan.Elements {
				source, rowsPerSecond := d.streamSource()
				batch.Sources = append(batch.Sources, source)
				addKnown(&batch.InputRows, source.InputRows)
				if since := sincePrevious(source.InputRows.V, rowsPerSecond); since.Valid {
					batch.SincePreviousMillis = since
				}
			}
		case "stateOperators":
			for range d.scan.Elements {
				d.stateOperator(batch)
			}
		case "sink":
			d.streamSink(batch)
		}
	}
}

func (d *Decoder) eventTimes(batch *app.StreamBatch) {
	for key := range d.scan.Fields {
		switch string(key) {
		case "watermark": // until it is first set, it is the epoch, and so unknown
			batch.Watermark = d.isoTime()
		case "max":
			batch.NewestEventAt = d.isoTime()
		}
	}
}

func (d *Decoder) stateOperator(batch *app.StreamBatch) {
	var operator app.StateOperator
	for key := range d.scan.Fields {
		switch string(key) {
		case "operatorName":
			operator.Name = d.text()
		case "numRowsTotal":
			operator.Rows = d.count()
		case "numRowsRemoved":
			operator.RemovedRows = d.count()
		case "numRowsDroppedByWatermark":
			operator.LateRows = d.count()
		case "memoryUsedBytes":
			addKnown(&batch.StateMemoryBytes, d.count())
		}
	}
	addKnown(&batch.StateRows, operator.Rows)
	batch.StateOperators = append(batch.StateOperators, operator)
}

func (d *Decoder) streamSink(batch *app.StreamBatch) {
	for key := range d.scan.Fields {
		switch string(key) {
		case "description":
			batch.Sink = d.text()
		case "numOutputRows":
			batch.OutputRows = d.count()
		}
	}
}

// count reads a number of things, for which Spark writes -1 if it does not know.
func (d *Decoder) count() app.Opt[int64] {
	if n := d.optInt(); n.V >= 0 {
		return n
	}
	return app.Opt[int64]{}
}

func addKnown(total *app.Opt[int64], n app.Opt[int64]) {
	if n.Valid {
		*total = app.Some(total.V + n.V)
	}
}
