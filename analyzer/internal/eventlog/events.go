package eventlog

import "github.com/stagescan/stagescan/analyzer/app"

// Event is a pointer to one of the types in this file.
type Event any

// LogStart opens a log, or each part of a Databricks log.
type LogStart struct {
	SparkVersion string
	Databricks   bool
	Rollover     app.Opt[int64] // Databricks' number for the part, from 0
}

// ApplicationStart names the application.
type ApplicationStart struct {
	ID, Attempt, Name, User string
	At                      app.Time
	DriverLogURLs           app.Properties
}

// ApplicationEnd closes the application.
type ApplicationEnd struct {
	At       app.Time
	ExitCode app.Opt[int64]
}

// EnvironmentUpdate gives the application's settings.
type EnvironmentUpdate struct{ app.Environment }

// ResourceProfile says what executors and tasks of a profile ask for.
type ResourceProfile struct {
	ID int
	// A task holds TaskCPUs cores and, from Spark 4.3, TaskNanoCPUs billionths of another.
	TaskCPUs, TaskNanoCPUs int64

	MemoryBytes, OverheadBytes, OffHeapBytes, PythonBytes int64
}

// ExecutorAdded starts an executor's life.
type ExecutorAdded struct {
	ID, Host          string
	At                app.Time
	Cores             app.Opt[int64]
	ResourceProfileID int
	LogURLs           app.Properties
}

// BlockManagerAdded says how much memory an executor or the driver has for Spark's pool.
type BlockManagerAdded struct{ app.BlockManager }

// ExecutorRemoved ends an executor's life.
type ExecutorRemoved struct {
	ID, Reason string
	At         app.Time
}

// ExecutorMemory carries the memory peaks of a heartbeat or of a stage.
type ExecutorMemory struct {
	ExecutorID string
	Memory
}

// Memory is a sample of an executor's memory. Zero means that none was taken.
type Memory struct{ HeapBytes, RSSBytes int64 }

// JobStart lists a job's stages, also those that will be skipped.
type JobStart struct {
	ID         int
	At         app.Time
	StageIDs   []int
	Stages     []StageInfo
	Properties *Properties
}

// JobEnd gives a job's result.
type JobEnd struct {
	ID      int
	At      app.Time
	Failed  bool
	Message string
}

// StageInfo describes a stage attempt.
type StageInfo struct {
	ID, Attempt              int
	Name, Details            string
	NumTasks                 int64
	RDDs                     []app.RDD
	ParentIDs                []int
	SubmittedAt, CompletedAt app.Time
	Failed                   bool
	FailureReason            string
	ResourceProfileID        int
}

// StageSubmitted starts a stage attempt.
type StageSubmitted struct {
	StageInfo
	Properties *Properties
}

// StageCompleted ends a stage attempt, though some of its tasks may still run.
type StageCompleted struct{ StageInfo }

// Properties are the settings of a job or stage. Events that follow each other
// with the same settings share one value, so pointers can be compared.
type Properties struct{ List []app.Property }

// TaskStart starts a task attempt.
type TaskStart struct {
	StageID, StageAttempt int
	LaunchedAt            app.Time
	ExecutorID            string
	// Record is the caller's to keep. It is nil unless [Decoder.TaskRecords] is set, and lacks the metrics' values.
	Record *app.TaskRecord
}

// TaskEnd ends a task attempt.
type TaskEnd struct {
	TaskStart
	TaskID, Index int64
	Attempt       int
	FinishedAt    app.Time
	Host          string
	Speculative   bool

	Reason, Class, Message string // Spark's name for the end; the exception, if any

	Metrics  app.TaskMetrics     // without the times that derive from launch and finish
	Unlogged app.OptionalMetrics // those that the task's metrics lack
	Negative bool                // a metric was below 0, and is 0 in Metrics
	Memory   Memory
	// Updates holds the task's accumulators, except for the internal.metrics.*
	// ones, which repeat Metrics. NonNumeric names SQL metrics left out of it.
	Updates    []Update
	NonNumeric []string
}

// Update is an amount added to an accumulator.
type Update struct{ ID, Value int64 }

// QueryStart starts a SQL execution.
type QueryStart struct {
	ID                   int64
	RootID               app.Opt[int64]
	At                   app.Time
	Description, Details string
	ModifiedConfigs      app.Properties
	Plan                 *RawPlan
	PlanText             RawText
}

// RawText is a string as the log has it, valid until the next event. [Decoder.Text] decodes it.
type RawText []byte

// PlanUpdate replaces a query's plan, or with a nil Plan only announces metrics.
type PlanUpdate struct {
	QueryID   int64
	Plan      *RawPlan
	PlanText  RawText
	MetricIDs []int64
}

// DriverUpdates carries SQL metrics that the driver measured.
type DriverUpdates struct {
	QueryID int64
	Updates []Update
}

// QueryEnd ends a SQL execution.
type QueryEnd struct {
	ID          int64
	At          app.Time
	Error       string
	ErrorLogged bool // Error is empty because there was none
}

// StreamStart starts a run of a Structured Streaming query.
type StreamStart struct {
	ID, RunID, Name string
	At              app.Time
}

// StreamEnd ends that run.
type StreamEnd struct{ ID, RunID, Error string }

// StreamProgress reports one Structured Streaming batch.
type StreamProgress struct{ app.StreamBatch }

// Other is an event that the model has no use for, beyond its time.
type Other struct {
	Name  string
	Stock bool // Apache Spark writes it
	At    app.Time
}
