package appview

import "github.com/stagescan/stagescan/analyzer/app"

// These types are the JSON document, and docs/analyze.schema.json derives from
// them. Each starts with the fields of Hudi's envelope 1.1.0, in its order and
// with its meanings; ours follow after a blank line. Hudi's fields write an
// underivable number as -1, and ours as null.

type envelope struct {
	SchemaVersion    string             `json:"schemaVersion" doc:"The version of Hudi's envelope that this document is a superset of."`
	EventLogPath     string             `json:"eventLogPath" doc:"The log's canonical URL, as in the log column of a dataset."`
	Application      application        `json:"application"`
	OperationSummary []operationSummary `json:"operationSummary"`
	PhaseSummary     []phaseSummary     `json:"phaseSummary"`
	Stages           []stage            `json:"stages" doc:"Stage attempts that ran, by id and attempt."`
	Caveats          []string           `json:"caveats" doc:"How far to trust the attribution."`
	Warnings         []string           `json:"warnings" doc:"What the log lacks."`

	StagescanSchemaVersion int            `json:"stagescanSchemaVersion" doc:"Changes only if a field that stagescan added changes its meaning."`
	Hudi                   *hudi          `json:"hudi" doc:"Null unless the application used Hudi."`
	Findings               []finding      `json:"findings" doc:"By recoverable core time."`
	WithheldChecks         []withheld     `json:"withheldChecks" doc:"Checks that could not run."`
	Timelines              []timeline     `json:"timelines" doc:"One for each table given with --hudi-table."`
	Queries                []query        `json:"queries" doc:"SQL executions, by id."`
	Executors              []executor     `json:"executors" doc:"In order of appearance."`
	Errors                 []errorSummary `json:"errors" doc:"Distinct errors in order of first occurrence, without cancellations."`
	Writes                 []write        `json:"writes" doc:"Writes and maintenance on Hudi, Delta and Iceberg tables, by start."`
	TableAccess            []tableAccess  `json:"tableAccess" doc:"One for each statement, table and direction."`
	Streams                []stream       `json:"streams" doc:"Structured Streaming queries across their restarts, those in trouble first."`
}

type application struct {
	Name                   text                `json:"name"`
	ID                     text                `json:"id"`
	StartTimeEpochMillis   int64               `json:"startTimeEpochMillis"`
	EndTimeEpochMillis     int64               `json:"endTimeEpochMillis"`
	SparkVersion           text                `json:"sparkVersion"`
	Observed               applicationObserved `json:"observed"`
	ExecutorRemovalReasons map[string]string   `json:"executorRemovalReasons" doc:"The reason's first line, by executor id."`

	Attempt      text   `json:"attempt"`
	User         text   `json:"user"`
	AppKey       string `json:"appKey"`
	JobKey       string `json:"jobKey"`
	JobKeySource string `json:"jobKeySource"`
	Completed    bool   `json:"completed" doc:"The log holds the application's end."`

	Outcome       string `json:"outcome" doc:"succeeded, failed, killed, running or unknown."`
	OutcomeReason string `json:"outcomeReason" doc:"The evidence for outcome."`
}

type applicationObserved struct {
	DurationMillis          int64 `json:"durationMillis" doc:"End minus start, else from the first stage's submission to the last one's completion."`
	CriticalPathMillis      int64 `json:"criticalPathMillis" doc:"Each job's longest stage, summed. See dagCriticalPathMillis."`
	JobCount                int   `json:"jobCount"`
	FailedJobCount          int   `json:"failedJobCount" doc:"Jobs that did not succeed, unfinished ones included."`
	StageCount              int   `json:"stageCount"`
	FailedStageCount        int   `json:"failedStageCount"`
	TaskCount               int64 `json:"taskCount"`
	FailedTaskCount         int64 `json:"failedTaskCount"`
	ExecutorRunTimeMillis   int64 `json:"executorRunTimeMillis"`
	ShuffleReadBytes        int64 `json:"shuffleReadBytes"`
	ShuffleWriteBytes       int64 `json:"shuffleWriteBytes"`
	MemoryBytesSpilled      int64 `json:"memoryBytesSpilled"`
	DiskBytesSpilled        int64 `json:"diskBytesSpilled"`
	PeakConcurrentExecutors int64 `json:"peakConcurrentExecutors"`
	EventsRead              int64 `json:"eventsRead"`

	ElapsedMillis         app.Opt[int64] `json:"elapsedMillis" doc:"The run's length; its first or last event stands in for a missing start or end."`
	DAGCriticalPathMillis app.Opt[int64] `json:"dagCriticalPathMillis" doc:"The longest chain of stages that waited for each other."`
	NoJobMillis           app.Opt[int64] `json:"noJobMillis" doc:"Time during which no job ran."`
	AllocatedCoreMillis   app.Opt[int64] `json:"allocatedCoreMillis"`
	BusyCoreMillis        int64          `json:"busyCoreMillis"`
	IdleCoreMillis        app.Opt[int64] `json:"idleCoreMillis"`
	InputBytes            int64          `json:"inputBytes"`
	OutputBytes           int64          `json:"outputBytes"`
	MissingTaskCount      int64          `json:"missingTaskCount" doc:"Tasks of completed stages whose end is not in the log."`
	BadLines              int64          `json:"badLines"`
}

type operationSummary struct {
	Operation string `json:"operation"`
	summary
}

type phaseSummary struct {
	Phase string `json:"phase"`
	summary
}

type summary struct {
	StageCount            int64   `json:"stageCount"`
	TaskCount             int64   `json:"taskCount"`
	StageWallClockMillis  int64   `json:"stageWallClockMillis" doc:"Finished stages' durations, summed, so overlaps count twice."`
	ExecutorRunTimeMillis int64   `json:"executorRunTimeMillis"`
	ShuffleBytes          int64   `json:"shuffleBytes" doc:"Read plus written."`
	SpilledBytes          int64   `json:"spilledBytes" doc:"Memory plus disk, which counts the same data twice. See diskBytesSpilled."`
	ShareOfStageWallClock float64 `json:"shareOfStageWallClock"`

	ElapsedMillis    int64 `json:"elapsedMillis" doc:"Time during which any of the stages ran, unfinished ones too."`
	DiskBytesSpilled int64 `json:"diskBytesSpilled"`
}

type stage struct {
	StageID                   int              `json:"stageId"`
	AttemptID                 int              `json:"attemptId"`
	Name                      string           `json:"name"`
	JobID                     app.Opt[int]     `json:"jobId" doc:"The job that ran the stage."`
	JobDescription            text             `json:"jobDescription"`
	Module                    text             `json:"module"`
	Operation                 string           `json:"operation"`
	OperationSource           string           `json:"operationSource"`
	Phase                     string           `json:"phase"`
	SubPhase                  text             `json:"subPhase"`
	BundledSteps              []string         `json:"bundledSteps,omitempty" doc:"Steps that Spark fused into this stage, if it holds 15% of the stage time."`
	SubmissionTimeEpochMillis int64            `json:"submissionTimeEpochMillis"`
	CompletionTimeEpochMillis int64            `json:"completionTimeEpochMillis"`
	FailureReason             text             `json:"failureReason"`
	Observed                  stageObserved    `json:"observed"`
	TaskFailureReasons        map[string]int64 `json:"taskFailureReasons"`

	PhaseSource    string         `json:"phaseSource" doc:"The evidence that decided the phase."`
	Table          text           `json:"table"`
	MetadataTable  bool           `json:"metadataTable" doc:"The stage works on the table's metadata table."`
	StaleLabel     bool           `json:"staleLabel" doc:"Its job's label was left over from earlier work, and ignored."`
	SpanIndex      app.Opt[int]   `json:"spanIndex" doc:"An index into hudi.spans."`
	TableFormat    text           `json:"tableFormat" doc:"hudi, delta or iceberg, if it worked on such a table."`
	TableName      text           `json:"tableName"`
	TableOperation text           `json:"tableOperation" doc:"In the words of all three formats, where operation has Hudi's alone."`
	TablePhase     text           `json:"tablePhase" doc:"Likewise for phase."`
	WriteIndex     app.Opt[int]   `json:"writeIndex" doc:"An index into writes."`
	Status         string         `json:"status"`
	ParentStageIDs []int          `json:"parentStageIds"`
	QueryID        app.Opt[int64] `json:"queryId"`
	StageKey       string         `json:"stageKey"`
	StageKeySource string         `json:"stageKeySource"`
	Label          string         `json:"label"`
}

type stageObserved struct {
	NumTasksPlanned               int64       `json:"numTasksPlanned"`
	NumTasksObserved              int64       `json:"numTasksObserved"`
	DurationMillis                int64       `json:"durationMillis"`
	ExecutorRunTimeMillis         int64       `json:"executorRunTimeMillis"`
	ExecutorDeserializeTimeMillis int64       `json:"executorDeserializeTimeMillis"`
	JVMGCTimeMillis               int64       `json:"jvmGcTimeMillis"`
	GCFractionOfRunTime           float64     `json:"gcFractionOfRunTime"`
	ResultSizeBytes               int64       `json:"resultSizeBytes"`
	InputBytes                    int64       `json:"inputBytes"`
	InputRecords                  int64       `json:"inputRecords"`
	OutputBytes                   int64       `json:"outputBytes" doc:"Zero for Hudi writes, which bypass Spark's writer."`
	OutputRecords                 int64       `json:"outputRecords"`
	ShuffleReadBytes              int64       `json:"shuffleReadBytes"`
	ShuffleReadRecords            int64       `json:"shuffleReadRecords"`
	ShuffleFetchWaitTimeMillis    int64       `json:"shuffleFetchWaitTimeMillis"`
	ShuffleWriteBytes             int64       `json:"shuffleWriteBytes"`
	ShuffleWriteRecords           int64       `json:"shuffleWriteRecords"`
	ShuffleWriteTimeNanos         int64       `json:"shuffleWriteTimeNanos"`
	MemoryBytesSpilled            int64       `json:"memoryBytesSpilled"`
	DiskBytesSpilled              int64       `json:"diskBytesSpilled"`
	TasksSucceeded                int64       `json:"tasksSucceeded"`
	TasksFailed                   int64       `json:"tasksFailed"`
	TasksKilled                   int64       `json:"tasksKilled"`
	TasksSpeculative              int64       `json:"tasksSpeculative"`
	SkewRatio                     float64     `json:"skewRatio" doc:"max over p50 of taskDurationMillis."`
	TaskDurationMillis            percentiles `json:"taskDurationMillis" doc:"Nearest rank over every attempt, failed and killed ones too."`

	ElapsedMillis                app.Opt[int64]   `json:"elapsedMillis" doc:"The duration, or for an unfinished stage the time up to the log's end."`
	TaskTimeMillis               int64            `json:"taskTimeMillis" doc:"Finish minus launch, summed."`
	TasksResubmitted             int64            `json:"tasksResubmitted" doc:"Finished tasks whose output was lost."`
	SuccessfulSkewRatio          app.Opt[float64] `json:"successfulSkewRatio"`
	SuccessfulTaskDurationMillis *percentiles     `json:"successfulTaskDurationMillis" doc:"Nearest rank over successful tasks."`
}

type percentiles struct {
	P50 int64  `json:"p50"`
	P95 int64  `json:"p95"`
	Max int64  `json:"max"`
	P25 *int64 `json:"p25,omitempty" doc:"With --include-tasks, as are p75 and p99."`
	P75 *int64 `json:"p75,omitempty"`
	P99 *int64 `json:"p99,omitempty"`
}

type hudi struct {
	Version      text        `json:"version"`
	VersionRange text        `json:"versionRange" doc:"What labels and classes say, when no jar names the version."`
	LabelsOnly   bool        `json:"labelsOnly"`
	Tables       []hudiTable `json:"tables"`
	Spans        []hudiSpan  `json:"spans" doc:"One for each commit or table service, by start."`
}

type hudiTable struct {
	Name      text `json:"name"`
	BasePath  text `json:"basePath"`
	Type      text `json:"type"`
	IndexType text `json:"indexType"`
}

type hudiSpan struct {
	Table                text             `json:"table"`
	Instant              text             `json:"instant"`
	Operation            string           `json:"operation"`
	WriteType            text             `json:"writeType"`
	IndexType            text             `json:"indexType"`
	Failed               bool             `json:"failed"`
	StartTimeEpochMillis app.Opt[int64]   `json:"startTimeEpochMillis"`
	ElapsedMillis        app.Opt[int64]   `json:"elapsedMillis"`
	PhaseMillis          map[string]int64 `json:"phaseMillis" doc:"Elapsed time by phase."`
	DriverMillis         int64            `json:"driverMillis" doc:"Time during which none of its stages ran."`
}

type finding struct {
	Kind                  string         `json:"kind"`
	Title                 string         `json:"title"`
	StageID               app.Opt[int]   `json:"stageId"`
	AttemptID             app.Opt[int]   `json:"attemptId"`
	StageKey              text           `json:"stageKey"`
	QueryID               app.Opt[int64] `json:"queryId"`
	Table                 text           `json:"table"`
	Phase                 text           `json:"phase"`
	Occurrences           int64          `json:"occurrences"`
	Evidence              string         `json:"evidence"`
	Threshold             string         `json:"threshold"`
	Advice                string         `json:"advice"`
	Setting               text           `json:"setting"`
	RecoverableCoreMillis app.Opt[int64] `json:"recoverableCoreMillis"`
	Assumption            string         `json:"assumption"`
	Stream                text           `json:"stream"`
}

type withheld struct {
	Kind   string `json:"kind"`
	Reason string `json:"reason"`
}

// text is a string that may be absent.
type text = app.Opt[string]

func textOf[S ~string](s S) text { return text{V: string(s), Valid: s != ""} }
