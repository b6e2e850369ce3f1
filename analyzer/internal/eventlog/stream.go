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
		case "sources":
			for range d.scan.Elements {
				source := d.streamSource()
				batch.Sources = append(batch.Sources, source)
				if source.InputRows.Valid {
					batch.InputRows = app.Some(batch.InputRows.V + source.InputRows.V)
				}
			}
		case "stateOperators":
			d.sumFields(map[string]*app.Opt[int64]{"numRowsTotal": &batch.StateRows, "memoryUsedBytes": &batch.StateMemoryBytes})
		case "sink":
			batch.Sink = d.textField("description")
		}
	}
}

func (d *Decoder) streamSource() (source app.StreamSource) {
	for key := range d.scan.Fields {
		switch string(key) {
		case "description":
			source.Description = d.text()
		case "numInputRows":
			source.InputRows = d.optInt()
		}
	}
	return source
}

// sumFields adds up the named numbers over a list of objects.
func (d *Decoder) sumFields(totals map[string]*app.Opt[int64]) {
	for range d.scan.Elements {
		for key := range d.scan.Fields {
			if total := totals[string(key)]; total != nil {
				if n := d.optInt(); n.Valid {
					*total = app.Some(total.V + n.V)
				}
			}
		}
	}
}
