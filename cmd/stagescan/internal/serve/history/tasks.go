package history

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

var taskStatuses = []string{"RUNNING", "SUCCESS", "FAILED", "KILLED", "UNKNOWN"}

// briefTask is as much of a task as a snapshot keeps.
type briefTask struct {
	TaskID       int64          `json:"taskId"`
	Index        int64          `json:"index"`
	Attempt      int            `json:"attempt"`
	LaunchTime   date           `json:"launchTime"`
	Duration     app.Opt[int64] `json:"duration,omitzero"`
	ExecutorID   string         `json:"executorId"`
	Host         string         `json:"host"`
	Status       app.TaskStatus `json:"status"`
	ErrorMessage string         `json:"errorMessage,omitempty"`
}

type taskData struct {
	briefTask
	PartitionID       int64             `json:"partitionId"`
	ResultFetchStart  date              `json:"resultFetchStart,omitzero"`
	TaskLocality      string            `json:"taskLocality"`
	Speculative       bool              `json:"speculative"`
	TaskMetrics       *taskMetrics      `json:"taskMetrics,omitempty"`
	ExecutorLogs      map[string]string `json:"executorLogs,omitzero"`
	SchedulerDelay    int64             `json:"schedulerDelay"`
	GettingResultTime int64             `json:"gettingResultTime"`
}

// generalMetrics have the same names in a task and in a stage.
type generalMetrics struct {
	ExecutorDeserializeTime    int64 `json:"executorDeserializeTime"`
	ExecutorDeserializeCPUTime int64 `json:"executorDeserializeCpuTime"`
	ExecutorRunTime            int64 `json:"executorRunTime"`
	ExecutorCPUTime            int64 `json:"executorCpuTime"`
	ResultSize                 int64 `json:"resultSize"`
	JVMGCTime                  int64 `json:"jvmGcTime"`
	ResultSerializationTime    int64 `json:"resultSerializationTime"`
	MemoryBytesSpilled         int64 `json:"memoryBytesSpilled"`
	DiskBytesSpilled           int64 `json:"diskBytesSpilled"`
}

func newGeneralMetrics(m *app.TaskMetrics) generalMetrics {
	return generalMetrics{
		m.DeserializeMillis, m.DeserializeCPUNanos, m.ExecutorRunMillis, m.ExecutorCPUNanos, m.ResultSizeBytes,
		m.GCMillis, m.ResultSerializationMillis, m.MemorySpilledBytes, m.DiskSpilledBytes,
	}
}

type taskMetrics struct {
	generalMetrics
	PeakExecutionMemory int64               `json:"peakExecutionMemory"`
	Input               inputMetrics        `json:"inputMetrics"`
	Output              outputMetrics       `json:"outputMetrics"`
	ShuffleRead         shuffleReadMetrics  `json:"shuffleReadMetrics"`
	ShuffleWrite        shuffleWriteMetrics `json:"shuffleWriteMetrics"`
}

type inputMetrics struct {
	BytesRead   int64 `json:"bytesRead"`
	RecordsRead int64 `json:"recordsRead"`
}

type outputMetrics struct {
	BytesWritten   int64 `json:"bytesWritten"`
	RecordsWritten int64 `json:"recordsWritten"`
}

type shuffleReadMetrics struct {
	RemoteBlocksFetched   int64 `json:"remoteBlocksFetched"`
	LocalBlocksFetched    int64 `json:"localBlocksFetched"`
	FetchWaitTime         int64 `json:"fetchWaitTime"`
	RemoteBytesRead       int64 `json:"remoteBytesRead"`
	RemoteBytesReadToDisk int64 `json:"remoteBytesReadToDisk"`
	LocalBytesRead        int64 `json:"localBytesRead"`
	RecordsRead           int64 `json:"recordsRead"`
	RemoteReqsDuration    int64 `json:"remoteReqsDuration"`
}

type shuffleWriteMetrics struct {
	BytesWritten   int64 `json:"bytesWritten"`
	WriteTime      int64 `json:"writeTime"`
	RecordsWritten int64 `json:"recordsWritten"`
}

func newTaskData(t *app.TaskRecord, logs map[string]map[string]string) taskData {
	data := taskData{
		briefTask:   briefTask{t.ID, t.Index, t.Attempt, date(t.LaunchedAt), t.DurationMillis(), t.ExecutorID, t.Host, t.Status, t.Error},
		PartitionID: t.Partition, ResultFetchStart: date(t.FetchedAt), TaskLocality: t.Locality, Speculative: t.Speculative,
		ExecutorLogs: logs[t.ExecutorID], SchedulerDelay: t.SchedulerDelayMillis().V, GettingResultTime: t.FetchMillis(),
	}
	if m := &t.Metrics; t.Measured {
		data.TaskMetrics = &taskMetrics{
			newGeneralMetrics(m), m.PeakExecutionMemoryBytes.V, inputMetrics{m.InputBytes, m.InputRecords}, outputMetrics{m.OutputBytes, m.OutputRecords},
			shuffleReadMetrics{
				m.ShuffleRemoteBlocks, m.ShuffleLocalBlocks, m.ShuffleFetchWaitMillis, m.ShuffleRemoteBytes, m.ShuffleRemoteToDiskBytes,
				m.ShuffleLocalBytes, m.ShuffleReadRecords, m.ShuffleRemoteRequestsMillis.V,
			},
			shuffleWriteMetrics{m.ShuffleWriteBytes, m.ShuffleWriteNanos, m.ShuffleWriteRecords},
		}
	}
	return data
}

// namedStage returns the stage attempt that the path names. For one that does not exist it returns one without tasks, as Spark does.
func (r *request) namedStage() (*app.Stage, error) {
	id, err := r.number("stage")
	attempt, attemptErr := r.number("attempt")
	if i, found := r.run.App.StageIndex(app.StageRef{ID: id, Attempt: attempt}); found {
		return &r.run.App.Stages[i], cmp.Or(err, attemptErr, r.err)
	}
	return &app.Stage{ID: id, Attempt: attempt}, cmp.Or(err, attemptErr, r.err)
}

func (r *request) tasksOf(stage *app.Stage) ([]*app.TaskRecord, error) {
	if stage.Tasks == (app.TaskCounts{}) {
		return nil, nil
	}
	tasks, err := r.run.Tasks(r.Context(), stage)
	return tasks[stage.Ref()], err
}

func taskList(r *request) (any, error) {
	offset, length, statuses := r.count("offset", 0), r.count("length", 20), r.filter("status", taskStatuses...)
	order := r.filter("sortBy", "ID", "RUNTIME", "INCREASING_RUNTIME", "-RUNTIME", "DECREASING_RUNTIME")
	stage, err := r.namedStage()
	if err != nil {
		return nil, err
	}
	all, err := r.tasksOf(stage)
	if err != nil {
		if kept, whole := keptTasks(r.run.App, stage, statuses, offset+length); whole && order.passes("ID") {
			return paged(kept, offset, length), r.fallBack(err)
		}
		return nil, withKeptTasks(err)
	}

	tasks := slices.DeleteFunc(slices.Clone(all), func(t *app.TaskRecord) bool { return !statuses.passes(string(t.Status)) })
	if !order.passes("ID") {
		slices.SortStableFunc(tasks, func(a, b *app.TaskRecord) int { return cmp.Compare(runTimeRank(a), runTimeRank(b)) })
		if order.passes("-RUNTIME") || order.passes("DECREASING_RUNTIME") {
			slices.Reverse(tasks)
		}
	}
	logs := executorLogs(r.run.App)
	return arrayOf(func(yield func(taskData) bool) {
		for _, task := range paged(tasks, offset, length) {
			if !yield(newTaskData(task, logs)) {
				return
			}
		}
	}), nil
}

// runTimeRank follows Spark's index, which holds the times of unsuccessful tasks as negative numbers.
func runTimeRank(t *app.TaskRecord) int64 {
	if t.Status != app.TaskSucceeded {
		return -t.Metrics.ExecutorRunMillis - 1
	}
	return t.Metrics.ExecutorRunMillis
}

// keptTasks lists, by id, the tasks with some statuses that a snapshot has kept. A client would take a list
// with gaps for a whole one, so whole says whether it has them all. If only failed tasks are asked for, the
// first n are enough.
func keptTasks(a *app.Application, s *app.Stage, statuses filter, n int) (kept []briefTask, whole bool) {
	kept, whole = []briefTask{}, a.Reading.Itemized
	add := func(status app.TaskStatus, tasks []app.Task, count int64) {
		if !statuses.passes(string(status)) {
			return
		}
		firstFailures := status == app.TaskFailed && len(statuses) == 1 && n <= len(tasks)
		whole = whole && (int64(len(tasks)) == count || firstFailures)
		for _, t := range tasks {
			kept = append(kept, briefTask{t.ID, t.Index, t.Attempt, date(t.LaunchedAt), app.Some(t.TimeMillis), t.ExecutorID, t.Host, status, t.Error})
		}
	}
	add(app.TaskSucceeded, s.SlowestTasks(), s.Tasks.Complete)
	add(app.TaskFailed, s.FailedTasks, s.Tasks.Failed-s.Tasks.Resubmitted)
	add(app.TaskKilled, nil, s.Tasks.Killed)
	add(app.TaskRunning, nil, activeTasks(s))
	slices.SortFunc(kept, func(a, b briefTask) int { return cmp.Compare(a.TaskID, b.TaskID) })
	return kept, whole
}

// withKeptTasks adds to the lack of a log what can still be asked.
func withKeptTasks(err error) error {
	if _, noLog := errors.AsType[*live.NoLogError](err); !noLog {
		return err
	}
	return &live.Refusal{Status: http.StatusGone, Text: fmt.Sprintf("%v. A snapshot has each stage's first 20 failed tasks (taskList?status=failed), "+
		"and the quantiles of its tasks' durations in steps of 0.05 (taskSummary).", err)}
}
