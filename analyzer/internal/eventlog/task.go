package eventlog

import (
	"bytes"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/jsonscan"
)

// resetTask empties the reused event but keeps its slices' room.
func (d *Decoder) resetTask() *TaskEnd {
	e := &d.taskEnd
	*e = TaskEnd{Updates: e.Updates[:0], NonNumeric: e.NonNumeric[:0]}
	return e
}

// task is the general decoder of TaskStart and TaskEnd.
func (d *Decoder) task() {
	e := d.resetTask()
	record := app.TaskRecord{Partition: -1}
	for key := range d.scan.Fields {
		switch string(key) {
		case "Stage ID":
			e.StageID = d.int()
		case "Stage Attempt ID":
			e.StageAttempt = d.int()
		case "Task End Reason":
			start := d.scan.Pos()
			d.taskEndReason(e)
			if d.TaskRecords && e.Reason != "Success" {
				record.Error = d.errorText(e, d.scan.Since(start))
			}
		case "Task Info":
			d.taskInfo(e, &record)
		case "Task Executor Metrics":
			e.Memory = d.memory()
		case "Task Metrics":
			var values numbers
			d.taskMetrics.learn(&d.scan, taskMetricFields, &values)
			values.toTask(e)
			record.Measured = values.present != 0
		}
	}
	if d.TaskRecords {
		record.ID, record.Index, record.Attempt, record.Speculative = e.TaskID, e.Index, e.Attempt, e.Speculative
		record.ExecutorID, record.Host, record.LaunchedAt = e.ExecutorID, e.Host, e.LaunchedAt
		e.Record = new(record)
	}
}

func (d *Decoder) memory() Memory {
	var values numbers
	d.executorMetrics.learn(&d.scan, executorMetricFields, &values)
	return values.toMemory()
}

func (d *Decoder) taskEndReason(e *TaskEnd) {
	var rootCause string
	for key := range d.scan.Fields {
		switch string(key) {
		case "Reason":
			e.Reason = d.text()
		case "Class Name":
			e.Class = d.text()
		case "Description", "Message", "Loss Reason", "Kill Reason":
			e.Message = d.text()
		case "Full Stack Trace":
			// Spark wraps errors, such as all of a write, so the innermost tells them apart.
			trace := d.scan.Raw()
			if i := bytes.LastIndex(trace, []byte(`\nCaused by: `)); i >= 0 {
				cause, _, _ := bytes.Cut(trace[i:], []byte(`\n\tat `))
				rootCause = d.texts.get(cause)
			}
		}
	}
	e.Message += rootCause
}

func (d *Decoder) taskInfo(e *TaskEnd, record *app.TaskRecord) {
	for key := range d.scan.Fields {
		switch string(key) {
		case "Task ID":
			e.TaskID = d.scan.Int()
		case "Index":
			e.Index = d.scan.Int()
		case "Attempt":
			e.Attempt = d.int()
		case "Partition ID":
			record.Partition = d.scan.Int()
		case "Locality":
			record.Locality = d.text()
		case "Getting Result Time":
			record.FetchedAt = d.time()
		case "Launch Time":
			e.LaunchedAt = d.time()
		case "Finish Time":
			e.FinishedAt = d.time()
		case "Executor ID":
			e.ExecutorID = d.text()
		case "Host":
			e.Host = d.text()
		case "Speculative":
			e.Speculative = d.scan.Bool()
		case "Accumulables":
			for range d.scan.Elements {
				d.accumulable(e)
			}
		}
	}
}

const internalPrefix = "internal.metrics."

func (d *Decoder) accumulable(e *TaskEnd) {
	var (
		update                   Update
		name                     []byte
		updated, numeric, forSQL bool
	)
	for key := range d.scan.Fields {
		switch string(key) {
		case "ID":
			update.ID = d.scan.Int()
		case "Name":
			name = d.scan.Raw()
		case "Metadata":
			forSQL = string(d.scan.Raw()) == "sql"
		case "Update":
			updated = true
			if d.scan.Peek() == '"' {
				update.Value, numeric = parseAmount(d.scan.Raw())
			} else {
				update.Value, numeric = d.scan.OptInt()
			}
		}
	}
	switch {
	case !updated || bytes.HasPrefix(name, []byte(internalPrefix)):
	case numeric:
		e.Updates = append(e.Updates, update)
	case forSQL:
		e.NonNumeric = append(e.NonNumeric, d.texts.get(name))
	}
}

// parseAmount reads a number, or the count in a size such as "1.5GB (1610612736 bytes)".
func parseAmount(text []byte) (int64, bool) {
	if size, ok := bytes.CutSuffix(text, []byte(" bytes)")); ok {
		text = size[bytes.LastIndexByte(size, '(')+1:]
	}
	return jsonscan.ParseInt(text)
}
