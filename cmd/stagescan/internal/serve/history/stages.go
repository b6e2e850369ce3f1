package history

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

type stageData struct {
	Status              app.StageStatus `json:"status"`
	StageID             int             `json:"stageId"`
	AttemptID           int             `json:"attemptId"`
	NumTasks            int64           `json:"numTasks"`
	NumActiveTasks      int64           `json:"numActiveTasks"`
	NumCompleteTasks    int64           `json:"numCompleteTasks"`
	NumFailedTasks      int64           `json:"numFailedTasks"`
	NumKilledTasks      int64           `json:"numKilledTasks"`
	NumCompletedIndices int64           `json:"numCompletedIndices"`

	SubmissionTime        date   `json:"submissionTime,omitzero"`
	FirstTaskLaunchedTime date   `json:"firstTaskLaunchedTime,omitzero"`
	CompletionTime        date   `json:"completionTime,omitzero"`
	FailureReason         string `json:"failureReason,omitempty"`

	generalMetrics
	PeakExecutionMemory          app.Opt[int64] `json:"peakExecutionMemory,omitzero"`
	InputBytes                   int64          `json:"inputBytes"`
	InputRecords                 int64          `json:"inputRecords"`
	OutputBytes                  int64          `json:"outputBytes"`
	OutputRecords                int64          `json:"outputRecords"`
	ShuffleRemoteBlocksFetched   int64          `json:"shuffleRemoteBlocksFetched"`
	ShuffleLocalBlocksFetched    int64          `json:"shuffleLocalBlocksFetched"`
	ShuffleFetchWaitTime         int64          `json:"shuffleFetchWaitTime"`
	ShuffleRemoteBytesRead       int64          `json:"shuffleRemoteBytesRead"`
	ShuffleRemoteBytesReadToDisk int64          `json:"shuffleRemoteBytesReadToDisk"`
	ShuffleLocalBytesRead        int64          `json:"shuffleLocalBytesRead"`
	ShuffleReadBytes             int64          `json:"shuffleReadBytes"`
	ShuffleReadRecords           int64          `json:"shuffleReadRecords"`
	ShuffleRemoteReqsDuration    int64          `json:"shuffleRemoteReqsDuration"`
	ShuffleWriteBytes            int64          `json:"shuffleWriteBytes"`
	ShuffleWriteTime             int64          `json:"shuffleWriteTime"`
	ShuffleWriteRecords          int64          `json:"shuffleWriteRecords"`

	Name               string           `json:"name"`
	Description        string           `json:"description,omitempty"`
	Details            string           `json:"details"`
	SchedulingPool     string           `json:"schedulingPool"`
	RDDIDs             []int            `json:"rddIds"`
	KilledTasksSummary map[string]int64 `json:"killedTasksSummary"`
	ResourceProfileID  int              `json:"resourceProfileId"`

	Tasks                        map[int64]taskData              `json:"tasks,omitzero"`
	ExecutorSummary              map[string]executorStageSummary `json:"executorSummary,omitzero"`
	SpeculationSummary           speculationSummary              `json:"speculationSummary,omitzero"`
	TaskMetricsDistributions     object                          `json:"taskMetricsDistributions,omitzero"`
	ExecutorMetricsDistributions object                          `json:"executorMetricsDistributions,omitzero"`
}

type executorStageSummary struct {
	TaskTime            int64 `json:"taskTime"`
	FailedTasks         int64 `json:"failedTasks"`
	SucceededTasks      int64 `json:"succeededTasks"`
	KilledTasks         int64 `json:"killedTasks"`
	InputBytes          int64 `json:"inputBytes"`
	InputRecords        int64 `json:"inputRecords"`
	OutputBytes         int64 `json:"outputBytes"`
	OutputRecords       int64 `json:"outputRecords"`
	ShuffleRead         int64 `json:"shuffleRead"`
	ShuffleReadRecords  int64 `json:"shuffleReadRecords"`
	ShuffleWrite        int64 `json:"shuffleWrite"`
	ShuffleWriteRecords int64 `json:"shuffleWriteRecords"`
	MemoryBytesSpilled  int64 `json:"memoryBytesSpilled"`
	DiskBytesSpilled    int64 `json:"diskBytesSpilled"`
}

type speculationSummary struct {
	NumTasks          int `json:"numTasks"`
	NumActiveTasks    int `json:"numActiveTasks"`
	NumCompletedTasks int `json:"numCompletedTasks"`
	NumFailedTasks    int `json:"numFailedTasks"`
	NumKilledTasks    int `json:"numKilledTasks"`
}

// stageView says what to add to each stage of an answer.
type stageView struct {
	details, summaries bool
	quantiles          []float64
	taskStatuses       filter

	app   *app.Application
	kills kills
	logs  map[string]map[string]string
	tasks map[app.StageRef][]*app.TaskRecord // nil without the log
}

func (r *request) stageView(detailsByDefault bool) *stageView {
	return &stageView{
		details: r.flag("details", detailsByDefault), summaries: r.flag("withSummaries", false), quantiles: r.quantiles("0.0,0.25,0.5,0.75,1.0"),
		taskStatuses: r.filter("taskStatus", taskStatuses...), app: r.run.App, kills: killsOf(r.run.App), logs: executorLogs(r.run.App),
	}
}

// load replays the log, if the view needs single tasks.
func (v *stageView) load(r *request, stages ...*app.Stage) (err error) {
	if r.err != nil || len(stages) == 0 || (!v.details && !v.summaries) {
		return r.err
	}
	v.tasks, err = r.run.Tasks(r.Context(), stages...)
	return r.fallBack(err)
}

func (v *stageView) list(r *request, stages []*app.Stage) (any, error) {
	return arrayOf(func(yield func(stageData) bool) {
		for _, stage := range stages {
			if !yield(v.data(stage)) {
				return
			}
		}
	}), v.load(r, stages...)
}

func listStages(r *request) (any, error) {
	view, statuses := r.stageView(false), r.filter("status", "ACTIVE", "COMPLETE", "FAILED", "PENDING", "SKIPPED")
	var stages []*app.Stage
	for i := len(view.app.Stages) - 1; i >= 0; i-- {
		if s := &view.app.Stages[i]; statuses.passes(string(s.Status)) && (!view.details || hasTasks(s, view.taskStatuses)) {
			stages = append(stages, s)
		}
	}
	return view.list(r, stages)
}

func hasTasks(s *app.Stage, statuses filter) bool {
	counts := map[string]int64{"SUCCESS": s.Tasks.Complete, "FAILED": s.Tasks.Failed, "KILLED": s.Tasks.Killed, "RUNNING": activeTasks(s)}
	counts["UNKNOWN"] = s.NumTasks - s.Tasks.Complete - s.Tasks.Failed - s.Tasks.Killed - activeTasks(s)
	return len(statuses) == 0 || slices.ContainsFunc(statuses, func(status string) bool { return counts[status] > 0 })
}

// attempts returns those of the stage that the path names.
func (r *request) attempts() (stages []*app.Stage, err error) {
	id, err := r.number("stage")
	if err != nil {
		return nil, err
	}
	for i, to := r.run.App.Attempts(id); i < to; i++ {
		stages = append(stages, &r.run.App.Stages[i])
	}
	if len(stages) == 0 {
		return nil, live.NotFound("unknown stage: %d", id)
	}
	return stages, nil
}

func stageAttempts(r *request) (any, error) {
	stages, err := r.attempts()
	if err != nil {
		return nil, err
	}
	return r.stageView(true).list(r, stages)
}

func oneStage(r *request) (any, error) {
	stages, err := r.attempts()
	attempt, attemptErr := r.number("attempt")
	if err := cmp.Or(attemptErr, err); err != nil {
		return nil, err
	}
	var found []string
	for _, stage := range stages {
		if stage.Attempt == attempt {
			view := r.stageView(true)
			if err := view.load(r, stage); err != nil {
				return nil, err
			}
			return view.data(stage), nil
		}
		found = append(found, strconv.Itoa(stage.Attempt))
	}
	return nil, live.NotFound("unknown attempt for stage %d.  Found attempts: [%s]", stages[0].ID, strings.Join(found, ","))
}

func (v *stageView) data(s *app.Stage) stageData {
	data := newStageData(s, v.app.Reading.Itemized)
	maps.Copy(data.KilledTasksSummary, v.kills[s.Ref()])
	if !v.details && !v.summaries {
		return data
	}
	tasks := v.tasks[s.Ref()]
	work, allExecutors := v.workByExecutor(s)
	data.SpeculationSummary = speculationOf(tasks)
	if v.details && allExecutors {
		data.ExecutorSummary = executorSummaries(work)
	}
	if v.details && v.tasks != nil {
		data.Tasks = map[int64]taskData{}
		for _, task := range tasks {
			if v.taskStatuses.passes(string(task.Status)) {
				data.Tasks[task.ID] = newTaskData(task, v.logs)
			}
		}
	}
	if v.summaries {
		data.TaskMetricsDistributions, data.ExecutorMetricsDistributions = taskDistributions(tasks, v.quantiles), executorDistributions(work, v.quantiles)
		if v.tasks == nil {
			data.TaskMetricsDistributions = durationDistribution(s, v.quantiles)
		}
	}
	return data
}

// workByExecutor reports whether it has all of a stage's executors, and otherwise returns none.
func (v *stageView) workByExecutor(s *app.Stage) ([]app.ExecutorWork, bool) {
	switch {
	case v.tasks != nil:
		return app.WorkByExecutor(v.tasks[s.Ref()]), true
	case v.app.Reading.Itemized && len(s.ByExecutor) == s.ExecutorCount:
		return s.ByExecutor, true
	}
	return nil, false
}

func executorSummaries(work []app.ExecutorWork) map[string]executorStageSummary {
	summaries := map[string]executorStageSummary{}
	for _, w := range work {
		summaries[w.ExecutorID] = executorStageSummary{
			w.TaskTimeMillis, w.Failed, w.Succeeded, w.Killed, w.InputBytes, w.InputRecords, w.OutputBytes, w.OutputRecords,
			w.ShuffleReadBytes, w.ShuffleReadRecords, w.ShuffleWriteBytes, w.ShuffleWriteRecords, w.MemorySpilledBytes, w.DiskSpilledBytes,
		}
	}
	return summaries
}

func speculationOf(tasks []*app.TaskRecord) speculationSummary {
	counts, all := map[app.TaskStatus]int{}, 0
	for _, task := range tasks {
		if task.Speculative {
			counts[task.Status]++
			all++
		}
	}
	return speculationSummary{all, counts[app.TaskRunning], counts[app.TaskSucceeded], counts[app.TaskFailed], counts[app.TaskKilled]}
}

func newStageData(s *app.Stage, itemized bool) stageData {
	m := &s.Metrics
	data := stageData{
		Status: s.Status, StageID: s.ID, AttemptID: s.Attempt, NumTasks: s.NumTasks, NumActiveTasks: activeTasks(s),
		NumCompleteTasks: s.Tasks.Complete, NumFailedTasks: s.Tasks.Failed, NumKilledTasks: s.Tasks.Killed, NumCompletedIndices: s.Tasks.Distinct,
		SubmissionTime: date(s.SubmittedAt), CompletionTime: date(s.CompletedAt), FailureReason: s.FailureReason,

		generalMetrics: newGeneralMetrics(m),
		InputBytes:     m.InputBytes, InputRecords: m.InputRecords, OutputBytes: m.OutputBytes, OutputRecords: m.OutputRecords,
		ShuffleRemoteBlocksFetched: m.ShuffleRemoteBlocks, ShuffleLocalBlocksFetched: m.ShuffleLocalBlocks, ShuffleFetchWaitTime: m.ShuffleFetchWaitMillis,
		ShuffleRemoteBytesRead: m.ShuffleRemoteBytes, ShuffleRemoteBytesReadToDisk: m.ShuffleRemoteToDiskBytes, ShuffleLocalBytesRead: m.ShuffleLocalBytes,
		ShuffleReadBytes: m.ShuffleReadBytes(), ShuffleReadRecords: m.ShuffleReadRecords, ShuffleRemoteReqsDuration: m.ShuffleRemoteRequestsMillis.V,
		ShuffleWriteBytes: m.ShuffleWriteBytes, ShuffleWriteTime: m.ShuffleWriteNanos, ShuffleWriteRecords: m.ShuffleWriteRecords,

		Name: s.Name, Details: s.Details, SchedulingPool: "default", RDDIDs: make([]int, len(s.RDDs)),
		KilledTasksSummary: map[string]int64{}, ResourceProfileID: s.ResourceProfileID,
	}
	if itemized {
		data.FirstTaskLaunchedTime, data.PeakExecutionMemory = date(s.FirstLaunchAt), app.Some(s.SummedPeakMemoryBytes)
	}
	if s.Ran() { // else the labels are its job's
		data.Description, data.SchedulingPool = s.Description, cmp.Or(s.Pool, data.SchedulingPool)
	}
	for i := range s.RDDs {
		data.RDDIDs[i] = s.RDDs[i].ID
	}
	return data
}
