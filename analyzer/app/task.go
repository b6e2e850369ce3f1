package app

import (
	"cmp"
	"math"
	"slices"
)

// Task describes one task attempt that stands out.
type Task struct {
	ID                     int64
	ExecutorID, Host       string
	LaunchedAt             Time
	TimeMillis, GCMillis   int64
	ReadBytes, ReadRecords int64

	// These are known only if Reading.Itemized is set.
	Index            int64
	Attempt          int
	DiskSpilledBytes int64
	Error            string // of a failed task: Spark's reason or the exception, and its innermost cause
}

// TaskStatus is a task attempt's status, in the History Server's words.
type TaskStatus string

// The statuses of a task attempt. One whose end is not in the log is running.
const (
	TaskRunning   TaskStatus = "RUNNING"
	TaskSucceeded TaskStatus = "SUCCESS"
	TaskFailed    TaskStatus = "FAILED"
	TaskKilled    TaskStatus = "KILLED"
)

// TaskRecord is all that a log says of one task attempt. No model holds these.
type TaskRecord struct {
	ID, Index                  int64
	Partition                  int64 // -1 before Spark 3.3
	Attempt                    int
	ExecutorID, Host, Locality string
	Status                     TaskStatus
	Error                      string // as the History Server words it
	// FetchedAt is when the driver began to fetch a result that was too large to be sent.
	LaunchedAt, FetchedAt, FinishedAt Time
	Speculative                       bool
	Measured                          bool // it reported Metrics
	Metrics                           TaskMetrics
}

// DurationMillis is finish minus launch.
func (t *TaskRecord) DurationMillis() Opt[int64] { return Span{t.LaunchedAt, t.FinishedAt}.Millis() }

// FetchMillis is the time that the driver took to fetch the result.
func (t *TaskRecord) FetchMillis() int64 { return Span{t.FetchedAt, t.FinishedAt}.Millis().V }

// SchedulerDelayMillis is the part of the duration that no metric accounts for.
func (t *TaskRecord) SchedulerDelayMillis() Opt[int64] {
	m, duration := &t.Metrics, t.DurationMillis()
	if !t.Measured || !duration.Valid {
		return Opt[int64]{}
	}
	return Some(max(0, duration.V-m.ExecutorRunMillis-m.DeserializeMillis-m.ResultSerializationMillis-t.FetchMillis()))
}

// Work sums some task attempts that have ended.
type Work struct {
	Succeeded, Failed, Killed              int64
	TaskTimeMillis, GCMillis               int64
	InputBytes, InputRecords               int64
	OutputBytes, OutputRecords             int64
	ShuffleReadBytes, ShuffleReadRecords   int64
	ShuffleWriteBytes, ShuffleWriteRecords int64
	MemorySpilledBytes, DiskSpilledBytes   int64
}

// Add adds a task that has ended.
func (w *Work) Add(status TaskStatus, m *TaskMetrics) {
	switch status {
	case TaskSucceeded:
		w.Succeeded++
	case TaskKilled:
		w.Killed++
	default:
		w.Failed++
	}
	w.TaskTimeMillis += m.TaskTimeMillis
	w.GCMillis += m.GCMillis
	w.InputBytes += m.InputBytes
	w.InputRecords += m.InputRecords
	w.OutputBytes += m.OutputBytes
	w.OutputRecords += m.OutputRecords
	w.ShuffleReadBytes += m.ShuffleReadBytes()
	w.ShuffleReadRecords += m.ShuffleReadRecords
	w.ShuffleWriteBytes += m.ShuffleWriteBytes
	w.ShuffleWriteRecords += m.ShuffleWriteRecords
	w.MemorySpilledBytes += m.MemorySpilledBytes
	w.DiskSpilledBytes += m.DiskSpilledBytes
}

// AddWork adds other to w.
func (w *Work) AddWork(other *Work) {
	w.Succeeded += other.Succeeded
	w.Failed += other.Failed
	w.Killed += other.Killed
	w.TaskTimeMillis += other.TaskTimeMillis
	w.GCMillis += other.GCMillis
	w.InputBytes += other.InputBytes
	w.InputRecords += other.InputRecords
	w.OutputBytes += other.OutputBytes
	w.OutputRecords += other.OutputRecords
	w.ShuffleReadBytes += other.ShuffleReadBytes
	w.ShuffleReadRecords += other.ShuffleReadRecords
	w.ShuffleWriteBytes += other.ShuffleWriteBytes
	w.ShuffleWriteRecords += other.ShuffleWriteRecords
	w.MemorySpilledBytes += other.MemorySpilledBytes
	w.DiskSpilledBytes += other.DiskSpilledBytes
}

// ReadBytes is input plus shuffle read.
func (w *Work) ReadBytes() int64 { return w.InputBytes + w.ShuffleReadBytes }

// Ended counts the tasks.
func (w *Work) Ended() int64 { return w.Succeeded + w.Failed + w.Killed }

// ExecutorWork is what one executor did in a stage.
type ExecutorWork struct {
	ExecutorID, Host string
	Work
}

// WorkByExecutor sums those of some tasks that have ended, for each executor. The busiest comes first.
func WorkByExecutor(tasks []*TaskRecord) (all []ExecutorWork) {
	places := map[string]int{}
	for _, t := range tasks {
		if t.Status == TaskRunning {
			continue
		}
		i, known := places[t.ExecutorID]
		if !known {
			i, places[t.ExecutorID], all = len(all), len(all), append(all, ExecutorWork{ExecutorID: t.ExecutorID, Host: t.Host})
		}
		all[i].Add(t.Status, &t.Metrics)
	}
	slices.SortFunc(all, BusiestFirst)
	return all
}

// BusiestFirst orders executors by their task time.
func BusiestFirst(a, b ExecutorWork) int {
	return cmp.Or(cmp.Compare(b.TaskTimeMillis, a.TaskTimeMillis), cmp.Compare(a.ExecutorID, b.ExecutorID))
}

// Sketch summarizes some values in bounded room. If there are at most 21, it holds them all, in order.
// Otherwise it holds their quantiles 0, 0.05, 0.1 and so on, by [Rank].
type Sketch []int64

const sketchSteps = 20

// SketchOf summarizes values that are sorted.
func SketchOf(sorted []int64) Sketch {
	if len(sorted) <= sketchSteps+1 {
		return append(Sketch(nil), sorted...)
	}
	sketch := make(Sketch, sketchSteps+1)
	for step := range sketch {
		sketch[step] = sorted[Rank(float64(step)/sketchSteps, int64(len(sorted)))]
	}
	return sketch
}

// Quantile returns the exact quantile q of the n values, if the sketch holds it.
func (s Sketch) Quantile(q float64, n int64) Opt[int64] {
	if len(s) == 0 {
		return Opt[int64]{}
	}
	if int64(len(s)) == n {
		return Some(s[Rank(q, n)])
	}
	step := int(math.Round(min(max(q, 0), 1) * sketchSteps))
	if len(s) <= sketchSteps || Rank(float64(step)/sketchSteps, n) != Rank(q, n) {
		return Opt[int64]{}
	}
	return Some(s[step])
}

// Rank is the index of the quantile q among n sorted values, as Spark takes it.
func Rank(q float64, n int64) int64 { return max(min(int64(q*float64(n)), n-1), 0) }

// Quantiles sorts values, of which there must be some, and returns those at the given quantiles.
func Quantiles(values []int64, quantiles []float64) []int64 {
	slices.Sort(values)
	picked := make([]int64, len(quantiles))
	for i, q := range quantiles {
		picked[i] = values[Rank(q, int64(len(values)))]
	}
	return picked
}
