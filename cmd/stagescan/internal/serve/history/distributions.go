package history

import (
	"slices"
	"strconv"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

// object is a JSON object of distributions, each a list that runs parallel to its "quantiles".
type object map[string]any

// double is a whole number that Spark writes as a Double, for the clients that tell 1.0 from 1.
type double int64

func (d double) MarshalJSON() ([]byte, error) {
	return append(strconv.AppendInt(nil, int64(d), 10), ".0"...), nil
}

// spreader returns a function that gives the quantiles of some value of items, of which there must be some.
func spreader[T any](items []T, quantiles []float64) func(value func(T) int64) []double {
	values := make([]int64, len(items))
	return func(value func(T) int64) (picked []double) {
		for i, item := range items {
			values[i] = value(item)
		}
		for _, v := range app.Quantiles(values, quantiles) {
			picked = append(picked, double(v))
		}
		return picked
	}
}

func taskSummary(r *request) (any, error) {
	quantiles := r.quantiles("0.05,0.25,0.5,0.75,0.95")
	stage, err := r.namedStage()
	if err != nil {
		return nil, err
	}
	none := live.NotFound("No tasks reported metrics for %d / %d yet.", stage.ID, stage.Attempt)
	if stage.Tasks.Complete == 0 {
		return nil, none
	}
	tasks, err := r.tasksOf(stage)
	if err != nil {
		if durations := durationDistribution(stage, quantiles); durations != nil {
			return durations, r.fallBack(err)
		}
		return nil, withKeptTasks(err)
	}
	if distributions := taskDistributions(tasks, quantiles); distributions != nil {
		return distributions, nil
	}
	return nil, none
}

// durationDistribution is what a snapshot has of a summary. It is nil unless each quantile is exact.
func durationDistribution(s *app.Stage, quantiles []float64) object {
	var durations []double
	for _, q := range quantiles {
		millis := s.TimeSketch.Quantile(q, s.TaskTimeMillis.N)
		if !millis.Valid {
			return nil
		}
		durations = append(durations, double(millis.V))
	}
	return object{"quantiles": quantiles, "duration": durations}
}

// taskDistributions are over the successful tasks, and nil without any.
func taskDistributions(tasks []*app.TaskRecord, quantiles []float64) object {
	type task = *app.TaskRecord
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t task) bool { return t.Status != app.TaskSucceeded || !t.Measured })
	if len(tasks) == 0 {
		return nil
	}
	of := spreader(tasks, quantiles)
	return object{
		"quantiles":                  quantiles,
		"duration":                   of(func(t task) int64 { return t.DurationMillis().V }),
		"executorDeserializeTime":    of(func(t task) int64 { return t.Metrics.DeserializeMillis }),
		"executorDeserializeCpuTime": of(func(t task) int64 { return t.Metrics.DeserializeCPUNanos }),
		"executorRunTime":            of(func(t task) int64 { return t.Metrics.ExecutorRunMillis }),
		"executorCpuTime":            of(func(t task) int64 { return t.Metrics.ExecutorCPUNanos }),
		"resultSize":                 of(func(t task) int64 { return t.Metrics.ResultSizeBytes }),
		"jvmGcTime":                  of(func(t task) int64 { return t.Metrics.GCMillis }),
		"resultSerializationTime":    of(func(t task) int64 { return t.Metrics.ResultSerializationMillis }),
		"gettingResultTime":          of(task.FetchMillis),
		"schedulerDelay":             of(func(t task) int64 { return t.SchedulerDelayMillis().V }),
		"peakExecutionMemory":        of(func(t task) int64 { return t.Metrics.PeakExecutionMemoryBytes.V }),
		"memoryBytesSpilled":         of(func(t task) int64 { return t.Metrics.MemorySpilledBytes }),
		"diskBytesSpilled":           of(func(t task) int64 { return t.Metrics.DiskSpilledBytes }),
		"inputMetrics": object{
			"bytesRead":   of(func(t task) int64 { return t.Metrics.InputBytes }),
			"recordsRead": of(func(t task) int64 { return t.Metrics.InputRecords }),
		},
		"outputMetrics": object{
			"bytesWritten":   of(func(t task) int64 { return t.Metrics.OutputBytes }),
			"recordsWritten": of(func(t task) int64 { return t.Metrics.OutputRecords }),
		},
		"shuffleReadMetrics": object{
			"readBytes":             of(func(t task) int64 { return t.Metrics.ShuffleReadBytes() }),
			"readRecords":           of(func(t task) int64 { return t.Metrics.ShuffleReadRecords }),
			"remoteBlocksFetched":   of(func(t task) int64 { return t.Metrics.ShuffleRemoteBlocks }),
			"localBlocksFetched":    of(func(t task) int64 { return t.Metrics.ShuffleLocalBlocks }),
			"totalBlocksFetched":    of(func(t task) int64 { return t.Metrics.ShuffleRemoteBlocks + t.Metrics.ShuffleLocalBlocks }),
			"fetchWaitTime":         of(func(t task) int64 { return t.Metrics.ShuffleFetchWaitMillis }),
			"remoteBytesRead":       of(func(t task) int64 { return t.Metrics.ShuffleRemoteBytes }),
			"remoteBytesReadToDisk": of(func(t task) int64 { return t.Metrics.ShuffleRemoteToDiskBytes }),
			"remoteReqsDuration":    of(func(t task) int64 { return t.Metrics.ShuffleRemoteRequestsMillis.V }),
		},
		"shuffleWriteMetrics": object{
			"writeBytes":   of(func(t task) int64 { return t.Metrics.ShuffleWriteBytes }),
			"writeRecords": of(func(t task) int64 { return t.Metrics.ShuffleWriteRecords }),
			"writeTime":    of(func(t task) int64 { return t.Metrics.ShuffleWriteNanos }),
		},
	}
}

func executorDistributions(byExecutor []app.ExecutorWork, quantiles []float64) object {
	if len(byExecutor) == 0 {
		return nil
	}
	of := spreader(byExecutor, quantiles)
	return object{
		"quantiles":           quantiles,
		"taskTime":            of(func(w app.ExecutorWork) int64 { return w.TaskTimeMillis }),
		"failedTasks":         of(func(w app.ExecutorWork) int64 { return w.Failed }),
		"succeededTasks":      of(func(w app.ExecutorWork) int64 { return w.Succeeded }),
		"killedTasks":         of(func(w app.ExecutorWork) int64 { return w.Killed }),
		"inputBytes":          of(func(w app.ExecutorWork) int64 { return w.InputBytes }),
		"inputRecords":        of(func(w app.ExecutorWork) int64 { return w.InputRecords }),
		"outputBytes":         of(func(w app.ExecutorWork) int64 { return w.OutputBytes }),
		"outputRecords":       of(func(w app.ExecutorWork) int64 { return w.OutputRecords }),
		"shuffleRead":         of(func(w app.ExecutorWork) int64 { return w.ShuffleReadBytes }),
		"shuffleReadRecords":  of(func(w app.ExecutorWork) int64 { return w.ShuffleReadRecords }),
		"shuffleWrite":        of(func(w app.ExecutorWork) int64 { return w.ShuffleWriteBytes }),
		"shuffleWriteRecords": of(func(w app.ExecutorWork) int64 { return w.ShuffleWriteRecords }),
		"memoryBytesSpilled":  of(func(w app.ExecutorWork) int64 { return w.MemorySpilledBytes }),
		"diskBytesSpilled":    of(func(w app.ExecutorWork) int64 { return w.DiskSpilledBytes }),
	}
}
