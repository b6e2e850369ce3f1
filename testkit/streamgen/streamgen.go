// Package streamgen writes the synthetic event log of a stream that runs for months, a day at a time.
//
// Each micro-batch is a Hudi commit of two jobs, and one of them runs at every
// midnight. Every second job spills, an executor is replaced each day, and now and then a task fails.
package streamgen

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// What each day holds.
const (
	BatchesPerDay = 96
	JobsPerDay    = 2 * BatchesPerDay
	TasksPerJob   = 2
)

const (
	sqlEvent    = "org.apache.spark.sql.execution.ui.SparkListener"
	streamEvent = "org.apache.spark.sql.streaming.StreamingQueryListener$"
	streamIDs   = `"id":"0c1d","runId":"9e8f","name":"orders"`

	period  = 24 * time.Hour / BatchesPerDay
	jobTime = 2 * time.Minute
	// lead is how long before each full period a batch starts, so that midnight falls into its second job.
	lead = 3 * time.Minute
)

// Stream is one application.
type Stream struct {
	ID string
	// Start should be a full hour.
	Start time.Time
}

// PartName names the part of the rolling log that holds a day, counted from 0.
func (s Stream) PartName(day int) string {
	return fmt.Sprintf("eventlog_v2_%s/events_%d_%[1]s", s.ID, day+1)
}

// MarkerName names the file that says that the log is still being written.
func (s Stream) MarkerName() string {
	return fmt.Sprintf("eventlog_v2_%s/appstatus_%[1]s.inprogress", s.ID)
}

// Write puts the log's first days into a folder.
func (s Stream) Write(folder string, days int) error {
	marker := filepath.Join(folder, s.MarkerName())
	if err := os.MkdirAll(filepath.Dir(marker), 0o777); err != nil {
		return err
	}
	for day := range days {
		if err := os.WriteFile(filepath.Join(folder, s.PartName(day)), []byte(s.Day(day)), 0o644); err != nil {
			return err
		}
	}
	return os.WriteFile(marker, nil, 0o644)
}

// Day returns the events of the 24 hours from Start plus so many days.
func (s Stream) Day(day int) string {
	var w writer
	from := s.Start.AddDate(0, 0, day)
	if day == 0 {
		w.event("SparkListenerLogStart", `"Spark Version":"3.5.1"`)
		w.event("SparkListenerEnvironmentUpdate", `"Spark Properties":{"spark.master":"yarn","spark.executor.memory":"4g"}`)
		w.event("SparkListenerApplicationStart", `"App Name":"synthetic stream","App ID":%q,"Timestamp":%d,"User":"ann"`, s.ID, from.UnixMilli())
		w.executorAdded(0, from)
		w.event(streamEvent+"QueryStartedEvent", `%s,"timestamp":%q`, streamIDs, from.Format(time.RFC3339))
	} else {
		w.event("SparkListenerExecutorRemoved", `"Timestamp":%d,"Executor ID":"%d","Removed Reason":"idle"`, from.Add(time.Minute).UnixMilli(), day)
	}
	w.executorAdded(day+1, from.Add(2*time.Minute))
	for n := range BatchesPerDay {
		w.batch(day*BatchesPerDay+n, day+1, from.Add(time.Duration(n+1)*period-lead))
	}
	return w.String()
}

type writer struct{ strings.Builder }

func (w *writer) event(name, format string, args ...any) {
	_, _ = fmt.Fprintf(w, `{"Event":%q,%s}`+"\n", name, fmt.Sprintf(format, args...))
}

func (w *writer) executorAdded(id int, at time.Time) {
	w.event("SparkListenerExecutorAdded", `"Timestamp":%d,"Executor ID":"%d","Executor Info":{"Host":"host-%[2]d","Total Cores":4}`, at.UnixMilli(), id)
}

func (w *writer) batch(id, executor int, at time.Time) {
	w.event(sqlEvent+"SQLExecutionStart", `"executionId":%d,"description":"orders","time":%d,`+
		`"sparkPlanInfo":{"nodeName":"Range","simpleString":"Range (0, 9)","children":[],"metrics":[]}`, id, at.UnixMilli())
	for step, label := range []string{"Building workload profile:orders", "Doing partition and writing data: orders"} {
		properties := fmt.Sprintf(`{"spark.sql.execution.id":"%d","sql.streaming.queryId":"0c1d","streaming.sql.batchId":"%[1]d",`+
			`"spark.job.description":%q,"spark.jobGroup.id":"SparkUpsertCommitActionExecutor"}`, id, label)
		w.job(2*id+step, executor, properties, at.Add(time.Duration(step)*jobTime))
	}
	w.event(sqlEvent+"SQLExecutionEnd", `"executionId":%d,"time":%d`, id, at.Add(2*jobTime).UnixMilli())
	w.event(streamEvent+"QueryProgressEvent", `"progress":{%s,"timestamp":%q,"batchId":%d,"numInputRows":10,"durationMs":{"addBatch":%d,"triggerExecution":%[4]d}}`,
		streamIDs, at.Format(time.RFC3339), id, (2 * jobTime).Milliseconds())
}

// failEvery is after how many jobs a task fails, and is tried again.
const failEvery = 150

func (w *writer) job(id, executor int, properties string, at time.Time) {
	start, end := at.UnixMilli(), at.Add(jobTime).UnixMilli()
	stage := fmt.Sprintf(`"Stage ID":%d,"Stage Attempt ID":0,"Stage Name":"count at HoodieJavaRDD.java:%d","Number of Tasks":%d,"Submission Time":%d`,
		id, id%2, TasksPerJob, start)
	w.event("SparkListenerJobStart", `"Job ID":%d,"Submission Time":%d,"Stage Infos":[{%s}],"Stage IDs":[%[1]d],"Properties":%[4]s`, id, start, stage, properties)
	w.event("SparkListenerStageSubmitted", `"Stage Info":{%s},"Properties":%s`, stage, properties)
	taskID := id*TasksPerJob + (id+failEvery-1)/failEvery
	task := func(index, executor int, reason string, end int64) {
		info := fmt.Sprintf(`"Stage ID":%d,"Stage Attempt ID":0,"Task Info":{"Task ID":%d,"Index":%d,"Executor ID":"%d","Host":"host-%[4]d","Launch Time":%d`,
			id, taskID, index, executor, start)
		w.event("SparkListenerTaskStart", `%s}`, info)
		w.event("SparkListenerTaskEnd", `%s,"Finish Time":%d},"Task End Reason":%s,"Task Metrics":{"Executor Run Time":%d,"Disk Bytes Spilled":%d}`,
			info, end, reason, end-start, id%2<<31)
		taskID++
	}
	if id%failEvery == 0 {
		task(0, 0, `{"Reason":"ExceptionFailure","Class Name":"java.io.IOException","Description":"no answer"}`, start+1000)
	}
	task(0, 0, `{"Reason":"Success"}`, end)
	task(1, executor, `{"Reason":"Success"}`, end-int64(id%7)*1000)
	w.event("SparkListenerStageCompleted", `"Stage Info":{%s,"Completion Time":%d}`, stage, end)
	w.event("SparkListenerJobEnd", `"Job ID":%d,"Completion Time":%d,"Job Result":{"Result":"JobSucceeded"}`, id, end)
}
