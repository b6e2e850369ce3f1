package app

import (
	"cmp"
	"slices"
	"sort"
)

// Application is one application attempt, as its event log tells it.
type Application struct {
	ID, Attempt  string
	Name, User   string
	SparkVersion string // as the History Server shows it
	// VendorSparkVersion is the version in Databricks' own header, which the server ignores.
	VendorSparkVersion string

	StartedAt, EndedAt        Time // from the start and end events only
	FirstEventAt, LastEventAt Time // from events of any kind
	Completed                 bool // the log holds the end event
	ExitCode                  Opt[int64]

	DriverLogURLs Properties // by name, where the cluster manager gives them

	Environment Environment
	Executors   []Executor // in order of appearance
	Jobs        []Job      // by id
	Stages      []Stage    // by id, then attempt; skipped ones too
	Queries     []Query    // by id
	Failures    []Failure  // by first occurrence
	Streams     []Stream   // in order of appearance
	Batches     []StreamBatch
	// BlockManagers has one for each executor that registered, and for the driver.
	BlockManagers []BlockManager

	Usage   Usage
	Reading Reading
	Segment Segment
}

// Version is the Spark version, wherever the log gave it.
func (a *Application) Version() string { return cmp.Or(a.SparkVersion, a.VendorSparkVersion) }

// Lifetime is the time that the model covers: its segment, or else [Application.WholeLife].
func (a *Application) Lifetime() Span {
	whole := a.WholeLife()
	return Span{cmp.Or(a.Segment.Start, whole.Start), cmp.Or(a.Segment.End, whole.End)}
}

// WholeLife is the application's run. Where the start or end event is missing,
// the first or last event stands in for it.
func (a *Application) WholeLife() Span {
	return Span{cmp.Or(a.StartedAt, a.FirstEventAt), cmp.Or(a.EndedAt, a.LastEventAt)}
}

// Job returns the job with this id, or nil.
func (a *Application) Job(id int) *Job {
	i, found := slices.BinarySearchFunc(a.Jobs, id, func(j Job, id int) int { return cmp.Compare(j.ID, id) })
	if !found {
		return nil
	}
	return &a.Jobs[i]
}

// Query returns the SQL execution with this id, or nil.
func (a *Application) Query(id int64) *Query {
	i, found := a.QueryIndex(id)
	if !found {
		return nil
	}
	return &a.Queries[i]
}

// QueryOf returns the SQL execution of a stage or a job, or nil if it has none or the log lacks it.
func (a *Application) QueryOf(id Opt[int64]) *Query {
	if !id.Valid {
		return nil
	}
	return a.Query(id.V)
}

// QueryIndex returns the place of a SQL execution in Queries.
func (a *Application) QueryIndex(id int64) (int, bool) {
	return sort.Find(len(a.Queries), func(i int) int { return cmp.Compare(id, a.Queries[i].ID) })
}

// RanStages lists the attempts that ran of some stages, as indexes into Stages.
func (a *Application) RanStages(ids []int) (indexes []int) {
	for _, id := range ids {
		for i, end := a.Attempts(id); i < end; i++ {
			if a.Stages[i].Ran() {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

// TaskMillis adds up the task time of some stages, which are indexes into Stages.
func (a *Application) TaskMillis(stages []int) (millis int64) {
	for _, i := range stages {
		millis += a.Stages[i].Metrics.TaskTimeMillis
	}
	return millis
}

// Attempts returns the range of Stages that holds the attempts of one stage.
func (a *Application) Attempts(stageID int) (from, to int) {
	low, high := 0, len(a.Stages)
	for low < high { // by hand, as a comparison function would copy each large Stage
		if mid := (low + high) / 2; a.Stages[mid].ID < stageID {
			low = mid + 1
		} else {
			high = mid
		}
	}
	for high < len(a.Stages) && a.Stages[high].ID == stageID {
		high++
	}
	return low, high
}

// StageIndex returns the place of a stage attempt in Stages.
func (a *Application) StageIndex(ref StageRef) (int, bool) {
	for i, to := a.Attempts(ref.ID); i < to; i++ {
		if a.Stages[i].Attempt == ref.Attempt {
			return i, true
		}
	}
	return 0, false
}

// FailedJobs counts the jobs that ended in failure.
func (a *Application) FailedJobs() int {
	n := 0
	for i := range a.Jobs {
		if a.Jobs[i].Status == JobFailed {
			n++
		}
	}
	return n
}

// Caches reports whether any stage fills or reads a cache.
func (a *Application) Caches() bool {
	for i := range a.Stages {
		if a.Stages[i].Caches() {
			return true
		}
	}
	return false
}

// MissingWork says why the log shows less work than was done, if it does.
func (a *Application) MissingWork() string {
	reading, usage := &a.Reading, &a.Usage
	switch {
	case reading.Compacted:
		return "compaction has removed finished jobs from the log"
	case usage.MissingTasks > 0:
		return "the log lacks the end of some tasks"
	case reading.Lacks != 0 || reading.BadLines > 0 || reading.StartMissing || (reading.Partial() && !a.Completed):
		return "events are missing from the log"
	case !a.Completed && usage.Tasks.Started > usage.Tasks.Seen():
		return "tasks were still running when the log ends"
	}
	return ""
}

// Environment is what the application was started with. Hadoop's own
// properties are left out; those set through spark.hadoop.* are in Spark.
type Environment struct {
	Spark, System, JVM Properties
	Jars               []string // file names on the class path, sorted
	DefaultFS          string   // where a path without a scheme lies; Spark logs it from 3.0
}

// Usage is how the application used its cores and its time.
type Usage struct {
	AllocatedCoreMillis Opt[int64] // each executor's cores times its lifetime
	BusyCoreMillis      int64      // task time times the cores that a task holds
	IdleCoreMillis      Opt[int64] // unknown when tasks are missing or busy exceeds allocated
	IdleUnknownReason   string     // why IdleCoreMillis is unknown
	PeakExecutors       Opt[int64]
	PeakCores           Opt[int64]
	// These three are unknown when jobs are missing.
	NoJobMillis        Opt[int64] // lifetime during which no job ran
	CriticalPathMillis Opt[int64] // the longest chain of stages that waited for each other
	Gaps               []Gap      // in time order

	Tasks   TaskCounts // summed over all stages
	Metrics TaskMetrics
	// MissingTasks counts tasks of completed stages whose end was never logged.
	MissingTasks int64
	// ImpossibleTasks counts tasks with a metric that cannot be true, which the sums leave out.
	ImpossibleTasks int64
	// Unlogged names the metrics that this Spark does not write. Their sums are 0, and mean nothing.
	Unlogged OptionalMetrics
}

// Sum returns one of the sums over tasks. It is unknown if tasks ran and the log has the end of none.
func (u *Usage) Sum(value int64) Opt[int64] {
	if u.MissingTasks > 0 && u.Tasks.Seen() == 0 {
		return Opt[int64]{}
	}
	return Some(value)
}

// OptionalMetrics is a set of metrics that old logs lack. [TaskMetrics] holds them as plain numbers, and so
// cannot itself say that they are unknown.
type OptionalMetrics int

// The optional metrics.
const (
	CPUTimeMetrics     OptionalMetrics = 1 << iota // ExecutorCPUNanos and DeserializeCPUNanos, from Spark 2.1
	RemoteToDiskMetric                             // ShuffleRemoteToDiskBytes, from Spark 2.3
)

// Gap is a stretch of at least a second with no job running.
type Gap struct {
	Span
	HeldCoreMillis Opt[int64] // core time allocated meanwhile
	NextJobID      Opt[int]
}

// Reading says how much of the log could be used.
type Reading struct {
	Events       int64 // whole events, of every kind
	DecodedBytes int64
	BadLines     int64   // lines that were no event, or beyond a limit
	Unknown      []Count // event types that stock Spark does not write
	NonNumeric   []Count // SQL metrics whose values were no numbers
	OrphanEnds   int64   // end events whose start is missing

	InProgress   bool // the log's name says that it is still being written
	Compacted    bool // the History Server has removed finished jobs
	StartMissing bool // the opening events are missing
	// Itemized says that stages have their outstanding tasks, and executors their Work.
	// It is false in a model that replay version 1 began.
	Itemized bool

	// Lacks holds the kinds of event that are missing from within the log. What
	// would follow the end of a cut or running log does not count.
	Lacks EventKinds
	// Problems says, naming the file, why events are missing. A log with any is partial.
	Problems []string
}

// EventKinds is a set of kinds of event, grouped by the figures that rest on them.
type EventKinds int

// The kinds of event.
const (
	JobEvents      EventKinds = 1 << iota // starts and ends of jobs and stages
	TaskEvents                            // ends of tasks
	ExecutorEvents                        // additions and removals of executors

	AllEvents = JobEvents | TaskEvents | ExecutorEvents
)

// Partial reports whether events are known to be missing.
func (r *Reading) Partial() bool { return len(r.Problems) > 0 }

// Executor is one executor's life. Local mode has one, named "driver".
type Executor struct {
	ID, Host           string
	Cores              Opt[int64]
	AddedAt, RemovedAt Time // executors alive at shutdown have no removal
	RemovedReason      string
	ResourceProfileID  int
	MemoryBytes        Opt[int64] // the heap that was asked for
	// What its resource profile asks for beside the heap; 0 leaves it to the settings.
	OverheadBytes, OffHeapBytes, PythonBytes int64

	Tasks, FailedTasks int64
	TaskTimeMillis     int64
	LostTasks          int64 // running tasks and finished outputs that went with it

	PeakHeapBytes Opt[int64] // known only if Spark sampled it
	PeakRSSBytes  Opt[int64] // of the whole process tree
	MemorySamples int64

	// These are known only if Reading.Itemized is set.
	Work         Work
	UnendedTasks int64      // started, with no end in the log
	Slots        Opt[int64] // tasks that its cores can run at once
	LogURLs      Properties // by name, such as stderr
	Standing     Standing
}

// Standing compares an executor with its peers, in the stages that at least three executors shared.
type Standing struct {
	// Of the stages in which its tasks read about as much as the others'.
	Stages, SlowStages int64
	// TaskMillis is its time in those, and PeerMillis what the median executor took for as many tasks.
	TaskMillis, PeerMillis int64
	// LoneFailures counts its failed tasks in stages that completed, and in which no other host had any.
	LoneFailures int64
}

const (
	// SlowRatio is how many times as long as its peers an executor must take to count as slow.
	SlowRatio = 1.5
	// MinSlowStages is the fewest stages in which it must be slow. One stage cannot tell a slow machine from a
	// hard task.
	MinSlowStages = 2
)

// Add adds other to s.
func (s *Standing) Add(other Standing) {
	s.Stages += other.Stages
	s.SlowStages += other.SlowStages
	s.TaskMillis += other.TaskMillis
	s.PeerMillis += other.PeerMillis
	s.LoneFailures += other.LoneFailures
}

// Slow reports whether it was slow in most stages and in sum.
func (s *Standing) Slow() bool {
	return s.SlowStages >= MinSlowStages && 2*s.SlowStages > s.Stages && float64(s.TaskMillis) > SlowRatio*float64(s.PeerMillis)
}

// BlockManager is the part of an executor, or of the driver, that holds cached data.
type BlockManager struct {
	ExecutorID, Host string
	Port             int
	AddedAt          Time
	// MaxBytes is Spark's pool for storage and execution, on and off the heap.
	MaxBytes                  int64
	OnHeapBytes, OffHeapBytes Opt[int64]
}

// JobStatus is how a job ended.
type JobStatus string

// The statuses of a job.
const (
	JobRunning   JobStatus = "RUNNING"
	JobSucceeded JobStatus = "SUCCEEDED"
	JobFailed    JobStatus = "FAILED"
)

// Job is one Spark job.
type Job struct {
	ID                       int
	Status                   JobStatus
	SubmittedAt, CompletedAt Time
	StageIDs                 []int // sorted; skipped ones too
	FailureReason            string
	Labels
}

// Labels are the thread-local properties that a job or stage ran under.
type Labels struct {
	Description, Group, Pool string
	QueryID                  Opt[int64] // the SQL execution
	StreamID                 string     // the Structured Streaming query
	BatchID                  Opt[int64]
	// Properties holds those others that differ from Environment.Spark.
	Properties Properties
}
