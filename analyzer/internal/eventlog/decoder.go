// Package eventlog splits an event log into lines and decodes them into events.
//
// Every string but the application's id is redacted on its way out. Each kind of event
// has a general decoder that takes keys in any order and spacing. What Spark
// writes most often is first tried on a fast path (fast*.go).
package eventlog

import (
	"bytes"
	"errors"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/jsonscan"
	"github.com/stagescan/stagescan/analyzer/internal/pattern"
)

var (
	errNoEvent       = errors.New(`not a JSON object with an "Event" field`)
	errPrettyPrinted = errors.New("JSON that is spread over lines; jq -c . puts each event on one")
)

// Decoder decodes the lines of one log.
type Decoder struct {
	// MaxPlanNodes bounds a SQL plan. An event with a larger one is an error.
	MaxPlanNodes int
	// GeneralOnly turns the fast path off, for comparing the two.
	GeneralOnly bool
	// TaskRecords gives task events their Record, which the fast path cannot.
	TaskRecords bool

	scan     jsonscan.Scanner
	texts    texts
	captures pattern.Captures // of the last match

	taskStart                    TaskStart
	taskEnd                      TaskEnd
	taskMetrics, executorMetrics shape
	plan                         RawPlan

	rddLists       [rddListSlots]rddList // by stage id
	lastProperties propertyMemo
}

// TextBytes is the size of the distinct strings decoded so far.
func (d *Decoder) TextBytes() int64 { return d.texts.total }

// Forget lets go of the strings decoded so far, once the model that shared them is gone.
func (d *Decoder) Forget() { d.texts = texts{} }

// Decode returns the event on a line. Task events, [Properties] and a [RawPlan] are
// valid until the next call; everything else is the caller's to keep.
func (d *Decoder) Decode(line []byte) (Event, error) {
	if !d.GeneralOnly && !d.TaskRecords {
		if event := d.fastTaskEvent(line); event != nil {
			return event, nil
		}
	}
	name, err := d.eventName(line)
	if err != nil {
		return nil, err
	}
	d.scan.Reset(line, 0)
	event := d.event(name)
	if err := d.scan.Finish(); err != nil {
		return nil, err
	}
	return event, nil
}

func (d *Decoder) eventName(line []byte) (string, error) {
	var name string
	if rest, ok := bytes.CutPrefix(line, []byte(`{"Event":`)); ok {
		d.scan.Reset(rest, 0)
		name = d.text()
	} else {
		if string(line) == "{" {
			return "", errPrettyPrinted
		}
		d.scan.Reset(line, 0)
		if d.scan.Peek() != '{' {
			return "", errNoEvent
		}
		for key := range d.scan.Fields {
			if string(key) == "Event" {
				name = d.text()
			}
		}
	}
	if err := d.scan.Err(); err != nil {
		return "", err
	}
	if name == "" {
		return "", errNoEvent
	}
	return name, nil
}

const (
	sqlEvent    = "org.apache.spark.sql.execution.ui.SparkListener"
	streamEvent = "org.apache.spark.sql.streaming.StreamingQueryListener$"
)

// KindOf reports whether rows are made from events of this name, and which figures cannot do without them.
func KindOf(name string) (kinds app.EventKinds, used bool) {
	switch name {
	case "SparkListenerTaskEnd":
		return app.TaskEvents, true
	case "SparkListenerJobStart", "SparkListenerJobEnd", "SparkListenerStageSubmitted", "SparkListenerStageCompleted":
		return app.JobEvents, true
	case "SparkListenerExecutorAdded", "SparkListenerExecutorRemoved":
		return app.ExecutorEvents, true
	case "SparkListenerBlockManagerAdded":
		return 0, false
	}
	var d Decoder
	d.scan.Reset([]byte("{}"), 0)
	_, other := d.event(name).(*Other)
	return 0, !other
}

func (d *Decoder) event(name string) Event {
	switch name {
	case "SparkListenerTaskEnd":
		d.task()
		return &d.taskEnd
	case "SparkListenerTaskStart":
		d.task()
		d.taskStart = d.taskEnd.TaskStart
		return &d.taskStart
	case "SparkListenerStageSubmitted":
		return d.stageEvent()
	case "SparkListenerStageCompleted":
		return &StageCompleted{d.stageEvent().StageInfo}
	case "SparkListenerJobStart":
		return d.jobStart()
	case "SparkListenerJobEnd":
		return d.jobEnd()
	case "SparkListenerLogStart":
		return d.logStart(false)
	case "DBCEventLoggingListenerMetadata":
		return d.logStart(true)
	case "SparkListenerApplicationStart":
		return d.applicationStart()
	case "SparkListenerApplicationEnd":
		return d.applicationEnd()
	case "SparkListenerEnvironmentUpdate":
		return d.environment()
	case "SparkListenerResourceProfileAdded":
		return d.resourceProfile()
	case "SparkListenerExecutorAdded":
		return d.executorAdded()
	case "SparkListenerBlockManagerAdded":
		return d.blockManagerAdded()
	case "SparkListenerExecutorRemoved":
		return d.executorRemoved()
	case "SparkListenerExecutorMetricsUpdate", "SparkListenerStageExecutorMetrics":
		return d.executorMemory()
	case sqlEvent + "SQLExecutionStart":
		return d.queryStart()
	case sqlEvent + "SQLAdaptiveExecutionUpdate", sqlEvent + "SQLAdaptiveSQLMetricUpdates":
		return d.planUpdate()
	case sqlEvent + "DriverAccumUpdates":
		return d.driverUpdates()
	case sqlEvent + "SQLExecutionEnd":
		return d.queryEnd()
	case streamEvent + "QueryStartedEvent":
		return d.streamStart()
	case streamEvent + "QueryTerminatedEvent":
		return d.streamEnd()
	case streamEvent + "QueryProgressEvent":
		return d.streamProgress()
	case streamEvent + "QueryIdleEvent":
		return d.streamIdle(name)
	}
	return d.other(name)
}

func (d *Decoder) other(name string) *Other {
	e := &Other{Name: name, Stock: strings.HasPrefix(name, "SparkListener") || strings.HasPrefix(name, "org.apache.spark.")}
	for key := range d.scan.Fields {
		if string(key) == "Timestamp" && e.Stock { // a vendor's might be in another unit
			e.At = d.time()
		}
	}
	return e
}

// Text unescapes and redacts a string.
func (d *Decoder) Text(raw RawText) string { return d.texts.get(raw) }

// text decodes a string; any other value gives "".
func (d *Decoder) text() string { return d.texts.get(d.scan.Raw()) }

// id decodes a string that a cluster manager generated. It may look random, but is no secret, and rows join on it.
func (d *Decoder) id() string { return jsonscan.Unescape(d.scan.Raw()) }

func (d *Decoder) int() int { return int(d.scan.Int()) }

func (d *Decoder) optInt() app.Opt[int64] {
	n, ok := d.scan.OptInt()
	return app.Opt[int64]{V: n, Valid: ok}
}

func (d *Decoder) time() app.Time { return toTime(d.scan.Int()) }

// maxTime is the end of the year 9999, beyond which no day can be named.
const maxTime = 253402300799999

func toTime(millis int64) app.Time {
	if millis < 0 || millis > maxTime {
		return 0
	}
	return app.Time(millis)
}

func (d *Decoder) ints() []int {
	var list []int
	for range d.scan.Elements {
		list = append(list, d.int())
	}
	return list
}
