package eventlog

import (
	"cmp"
	"fmt"
)

// errorText words the end of an unsuccessful task as Spark's TaskEndReason.toErrorString does.
// It reads the reason a second time, since a scan has no use for whole stack traces.
func (d *Decoder) errorText(e *TaskEnd, reason []byte) string {
	outer := d.scan
	defer func() { d.scan = outer }()
	d.scan.Reset(reason, 0)

	var trace, executorID string
	address, causedByApp := "null", false
	numbers := map[string]int64{}
	for key := range d.scan.Fields {
		switch name := string(key); name {
		case "Full Stack Trace":
			trace = d.text()
		case "Executor ID":
			executorID = d.text()
		case "Exit Caused By App":
			causedByApp = d.scan.Bool()
		case "Block Manager Address":
			id, host, port := d.blockManagerID()
			address = fmt.Sprintf("BlockManagerId(%s, %s, %d, None)", id, host, port)
		case "Shuffle ID", "Map ID", "Map Index", "Reduce ID", "Job ID", "Partition ID", "Attempt Number":
			numbers[name] = d.scan.Int()
		}
	}

	switch e.Reason {
	case "ExceptionFailure":
		return cmp.Or(trace, e.Class+": "+e.Message)
	case "TaskKilled":
		return e.Message
	case "FetchFailed":
		mapIndex := "Unknown"
		if index, logged := numbers["Map Index"]; logged {
			mapIndex = fmt.Sprint(index)
		}
		return fmt.Sprintf("FetchFailed(%s, shuffleId=%d, mapIndex=%s, mapId=%d, reduceId=%d, message=\n%s\n)",
			address, numbers["Shuffle ID"], mapIndex, numbers["Map ID"], numbers["Reduce ID"], e.Message)
	case "TaskCommitDenied":
		return fmt.Sprintf("TaskCommitDenied (Driver denied task commit) for job: %d, partition: %d, attemptNumber: %d",
			numbers["Job ID"], numbers["Partition ID"], numbers["Attempt Number"])
	case "TaskResultLost":
		return "TaskResultLost (result lost from block manager)"
	case "ExecutorLostFailure":
		blame := "unrelated to the running tasks"
		if causedByApp {
			blame = "caused by one of the running tasks"
		}
		text := fmt.Sprintf("ExecutorLostFailure (executor %s exited %s)", executorID, blame)
		if e.Message != "" {
			text += " Reason: " + e.Message
		}
		return text
	}
	return e.Reason
}
