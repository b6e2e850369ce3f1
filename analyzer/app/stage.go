package app

import (
	"slices"
	"strconv"
)

// StageStatus is a stage attempt's status, in the History Server's words.
type StageStatus string

// The statuses of a stage attempt.
const (
	StagePending  StageStatus = "PENDING"
	StageActive   StageStatus = "ACTIVE"
	StageComplete StageStatus = "COMPLETE"
	StageFailed   StageStatus = "FAILED"
	StageSkipped  StageStatus = "SKIPPED"
)

// StageRef names a stage attempt.
type StageRef struct{ ID, Attempt int }

// String writes the name as Spark does, such as 3.0.
func (r StageRef) String() string { return strconv.Itoa(r.ID) + "." + strconv.Itoa(r.Attempt) }

// Stage is one stage attempt.
type Stage struct {
	ID, Attempt              int
	Status                   StageStatus
	Name                     string // the short call site
	Details                  string // the driver's call stack, innermost first
	ParentIDs                []int  // sorted
	RDDs                     []RDD  // in the log's order: the stage's last RDD first
	SubmittedAt, CompletedAt Time
	FirstLaunchAt            Time // of any task
	FailureReason            string
	ResourceProfileID        int

	JobID  Opt[int] // the job that ran it, else the first that listed it
	JobIDs []int    // every job that listed it, in order
	Labels          // its own if it was submitted, else its job's

	NumTasks int64 // expected
	Tasks    TaskCounts
	Metrics  TaskMetrics // summed over all ended tasks, successful or not
	// RunMillisAtCompletion is Metrics.ExecutorRunMillis without the tasks that outlived the stage.
	RunMillisAtCompletion int64

	// Spreads over successful tasks, unknown if some are missing. Read is input plus shuffle read.
	TaskTimeMillis, ReadBytes, ReadRecords Spread
	// AttemptTimeMillis is the spread over every timed task, whatever its end.
	AttemptTimeMillis Spread
	Slowest           Task // of the successful tasks
	// The lowest and highest id of a successful task.
	FirstTaskID, LastTaskID Opt[int64]

	TaskFailures []Count // by "Reason" or "Reason: exception class"

	// The rest is known only if Reading.Itemized is set.

	RunnersUp   []Task // the next slowest after Slowest, in order
	FailedTasks []Task // the first that failed
	// TimeSketch is of the same tasks as TaskTimeMillis.
	TimeSketch Sketch
	// ByExecutor holds those of the stage's executors that worked longest, in that order.
	ByExecutor    []ExecutorWork
	ExecutorCount int
	// SummedPeakMemoryBytes adds up the tasks' peaks of execution memory, as the History Server does.
	SummedPeakMemoryBytes int64
}

// SlowestTasks returns the slowest successful tasks, the slowest first.
func (s *Stage) SlowestTasks() []Task {
	if s.TaskTimeMillis.N == 0 {
		return nil
	}
	return append([]Task{s.Slowest}, s.RunnersUp...)
}

// Ref names the stage attempt.
func (s *Stage) Ref() StageRef { return StageRef{s.ID, s.Attempt} }

// Ran reports whether the stage was ever submitted.
func (s *Stage) Ran() bool { return s.Status != StageSkipped && s.Status != StagePending }

// Caches reports whether the stage fills or reads a cache.
func (s *Stage) Caches() bool {
	return slices.ContainsFunc(s.RDDs, func(r RDD) bool { return r.Persisted })
}

// MissingTasks counts the tasks of a completed stage whose success was never logged.
// It is 0 for a retry, whose tasks an earlier attempt may have finished.
func (s *Stage) MissingTasks() int64 {
	if s.Status != StageComplete || s.Attempt > 0 {
		return 0
	}
	return max(0, s.NumTasks-s.Tasks.Complete)
}

// RanEachTaskOnce reports whether its sums count all of its work, and none twice.
func (s *Stage) RanEachTaskOnce() bool {
	return s.Attempt == 0 && s.Tasks.Seen() == s.NumTasks && s.Tasks.Complete == s.NumTasks
}

// Sum returns one of the sums over its tasks. It is unknown if tasks ran and the log has the end of none.
func (s *Stage) Sum(value int64) Opt[int64] {
	if s.MissingTasks() > 0 && s.Tasks.Seen() == 0 {
		return Opt[int64]{}
	}
	return Some(value)
}

// DurationMillis is completion minus submission.
func (s *Stage) DurationMillis() Opt[int64] { return Span{s.SubmittedAt, s.CompletedAt}.Millis() }

// RDD is one dataset that a stage computes or reads.
type RDD struct {
	ID         int
	Name       string
	Scope      string // the operation that made it, such as "WholeStageCodegen (1)"
	CallSite   string
	ParentIDs  []int
	Partitions int64
	Persisted  bool
}

// TaskCounts counts task attempts as the History Server does, and a little more.
type TaskCounts struct {
	Started                  int64
	Complete, Failed, Killed int64
	Resubmitted              int64 // finished outputs that were lost; Failed includes them
	Speculative              int64
	// Distinct counts task indexes that succeeded; a recomputed task counts once.
	Distinct int64
	// ReadingShuffle counts those of Distinct that read at least one shuffle record,
	// and DistinctShuffleReadRecords the records that they read.
	ReadingShuffle, DistinctShuffleReadRecords int64
}

// Seen counts the task attempts whose end is in the log.
func (c TaskCounts) Seen() int64 { return c.Complete + c.Failed + c.Killed - c.Resubmitted }

// Add adds other to c.
func (c *TaskCounts) Add(other *TaskCounts) {
	c.Started += other.Started
	c.Complete += other.Complete
	c.Failed += other.Failed
	c.Killed += other.Killed
	c.Resubmitted += other.Resubmitted
	c.Speculative += other.Speculative
	c.Distinct += other.Distinct
	c.ReadingShuffle += other.ReadingShuffle
	c.DistinctShuffleReadRecords += other.DistinctShuffleReadRecords
}

// TaskMetrics are Spark's task metrics, of one task or summed over many.
type TaskMetrics struct {
	TaskTimeMillis        int64 // finish minus launch
	FailedTimeMillis      int64 // the part of it in failed tasks
	KilledTimeMillis      int64 // in killed tasks
	SpeculativeTimeMillis int64 // in speculative copies, however they ended

	ExecutorRunMillis, ExecutorCPUNanos        int64
	DeserializeMillis, DeserializeCPUNanos     int64
	GCMillis                                   int64
	ResultSizeBytes, ResultSerializationMillis int64
	MemorySpilledBytes, DiskSpilledBytes       int64
	InputBytes, InputRecords                   int64
	OutputBytes, OutputRecords                 int64

	ShuffleLocalBytes, ShuffleRemoteBytes, ShuffleRemoteToDiskBytes int64
	ShuffleLocalBlocks, ShuffleRemoteBlocks                         int64
	ShuffleReadRecords, ShuffleFetchWaitMillis                      int64
	ShuffleWriteBytes, ShuffleWriteRecords, ShuffleWriteNanos       int64

	// Metrics that older Spark versions lack.
	PeakExecutionMemoryBytes    Opt[int64] // the largest of any task, not a sum
	ShuffleRemoteRequestsMillis Opt[int64]
	ShuffleMergedBytes          Opt[int64] // read through push-based shuffle
}

// ShuffleReadBytes is local plus remote.
func (m *TaskMetrics) ShuffleReadBytes() int64 { return m.ShuffleLocalBytes + m.ShuffleRemoteBytes }

// ReadBytes is input plus shuffle read.
func (m *TaskMetrics) ReadBytes() int64 { return m.InputBytes + m.ShuffleReadBytes() }

// ReadRecords is input plus shuffle read.
func (m *TaskMetrics) ReadRecords() int64 { return m.InputRecords + m.ShuffleReadRecords }

// GCFraction is GC time over run time.
func (m *TaskMetrics) GCFraction() Opt[float64] { return Ratio(m.GCMillis, m.ExecutorRunMillis) }

// Add adds other to m.
func (m *TaskMetrics) Add(other *TaskMetrics) {
	m.TaskTimeMillis += other.TaskTimeMillis
	m.FailedTimeMillis += other.FailedTimeMillis
	m.KilledTimeMillis += other.KilledTimeMillis
	m.SpeculativeTimeMillis += other.SpeculativeTimeMillis
	m.ExecutorRunMillis += other.ExecutorRunMillis
	m.ExecutorCPUNanos += other.ExecutorCPUNanos
	m.DeserializeMillis += other.DeserializeMillis
	m.DeserializeCPUNanos += other.DeserializeCPUNanos
	m.GCMillis += other.GCMillis
	m.ResultSizeBytes += other.ResultSizeBytes
	m.ResultSerializationMillis += other.ResultSerializationMillis
	m.MemorySpilledBytes += other.MemorySpilledBytes
	m.DiskSpilledBytes += other.DiskSpilledBytes
	m.InputBytes += other.InputBytes
	m.InputRecords += other.InputRecords
	m.OutputBytes += other.OutputBytes
	m.OutputRecords += other.OutputRecords
	m.ShuffleLocalBytes += other.ShuffleLocalBytes
	m.ShuffleRemoteBytes += other.ShuffleRemoteBytes
	m.ShuffleRemoteToDiskBytes += other.ShuffleRemoteToDiskBytes
	m.ShuffleLocalBlocks += other.ShuffleLocalBlocks
	m.ShuffleRemoteBlocks += other.ShuffleRemoteBlocks
	m.ShuffleReadRecords += other.ShuffleReadRecords
	m.ShuffleFetchWaitMillis += other.ShuffleFetchWaitMillis
	m.ShuffleWriteBytes += other.ShuffleWriteBytes
	m.ShuffleWriteRecords += other.ShuffleWriteRecords
	m.ShuffleWriteNanos += other.ShuffleWriteNanos
	if peak := other.PeakExecutionMemoryBytes; peak.Valid {
		m.PeakExecutionMemoryBytes = Some(max(m.PeakExecutionMemoryBytes.V, peak.V))
	}
	if wait := other.ShuffleRemoteRequestsMillis; wait.Valid {
		m.ShuffleRemoteRequestsMillis = Some(m.ShuffleRemoteRequestsMillis.V + wait.V)
	}
	if merged := other.ShuffleMergedBytes; merged.Valid {
		m.ShuffleMergedBytes = Some(m.ShuffleMergedBytes.V + merged.V)
	}
}

// Spread holds exact nearest-rank percentiles of N values. With N zero they are unknown.
type Spread struct {
	N                                 int64
	Min, P25, P50, P75, P95, P99, Max int64
}

// SpreadOf sorts values and picks their percentiles.
func SpreadOf(values []int64) Spread {
	n := len(values)
	if n == 0 {
		return Spread{}
	}
	slices.Sort(values)
	rank := func(percent int) int64 { return values[(percent*n+99)/100-1] }
	return Spread{N: int64(n), Min: values[0], P25: rank(25), P50: rank(50), P75: rank(75), P95: rank(95), P99: rank(99), Max: values[n-1]}
}

// Skew is the maximum over the median.
func (s Spread) Skew() Opt[float64] { return Ratio(s.Max, s.P50) }
