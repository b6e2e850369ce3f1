package app

// Timeline holds the facts of one Hudi table's timeline. It survives
// encoding/json, so that a later reading opens only the files that changed.
type Timeline struct {
	Path           string // the table's canonical base URL
	Name, Database string
	Type           string // COPY_ON_WRITE or MERGE_ON_READ
	Version        Opt[int64]
	RecordIndex    bool // its metadata table has a record index

	// UTC is set when the table declares its instants to be in UTC. Otherwise they
	// are in each writer's zone, and OffsetSeconds is how far east of UTC the
	// writer of hoodie.properties was.
	UTC           bool
	OffsetSeconds Opt[int64]

	Instants []Instant        // the completed ones, by id, then action
	Pending  []PendingInstant // by id
	Buckets  []BucketFile     // the live files of a bucket index

	Fingerprint string        // of the listing that was read
	Archives    []ArchiveFile // by name
}

// Problems says, naming each file, what could not be decoded.
func (t *Timeline) Problems() []string {
	var problems []string
	for _, file := range t.Archives {
		if file.Problem != "" {
			problems = append(problems, file.Problem)
		}
	}
	for i := range t.Instants {
		if problem := t.Instants[i].Problem; problem != "" {
			problems = append(problems, problem)
		}
	}
	return problems
}

// ArchiveFile is a file of the archived timeline that has been read.
type ArchiveFile struct{ Name, Version, Problem string }

// PendingInstant is an action that was requested and has not completed.
type PendingInstant struct{ ID, Action string }

// Instant is one completed action on a table.
type Instant struct {
	// ID is when the action was requested, as yyyyMMddHHmmssSSS in the writer's
	// zone. CompletionID is when it completed, where the timeline records that.
	ID, CompletionID string
	Action           string // commit, deltacommit, replacecommit, clean, rollback and so on
	OperationType    string // of the three kinds of commit: UPSERT, COMPACT and so on
	Archived         bool

	// Of an active instant: the version of its completed file, and the
	// modification times of its first and its completed file.
	FileVersion             string
	FirstFileAt, LastFileAt Time

	Writes Opt[CommitWrites] // known for a commit that could be decoded

	// Of cleans, rollbacks and restores.
	FilesDeleted, TakenMillis Opt[int64]
	RolledBack                []string // the instants that it undid

	// What the writer stamped on the commit.
	AppID, HudiVersion string
	Lookups            []CallerLookup // by caller

	Problem string // why it could not be decoded, naming the file
}

// CommitWrites sums up a commit's write statistics.
type CommitWrites struct {
	Volume
	Partitions, WriteErrors           int64
	NewFileGroups, ReplacedFileGroups int64
	// PossibleFileGroups counts the other groups whose log files may hold new records. From
	// table version 8 a commit does not say whether it started these too.
	PossibleFileGroups int64
	LogFiles, LogBytes int64 // the part of Volume that is not in base files
	SmallFiles         int64 // base files under SmallFileBytes
	NewSmallFiles      int64 // those of them that started a file group
	BucketFiles        int64 // files named as a bucket index names them
	Tokens             []WriteToken
}

// SmallFileBytes is about a quarter of the 120 MiB that Hudi aims for by default.
const SmallFileBytes = 32 << 20

// Volume is what was written to some files.
type Volume struct {
	Files                     int64
	Bytes                     Opt[int64]
	Records                   Opt[int64] // unchanged records that were copied too
	Inserts, Updates, Deletes Opt[int64]
}

// Add adds other to v. A sum with an unknown part is unknown.
func (v *Volume) Add(other Volume) {
	switch {
	case other.Files == 0:
	case v.Files == 0:
		*v = other
	default:
		*v = Volume{
			Files: v.Files + other.Files, Bytes: Sum(v.Bytes, other.Bytes), Records: Sum(v.Records, other.Records),
			Inserts: Sum(v.Inserts, other.Inserts), Updates: Sum(v.Updates, other.Updates), Deletes: Sum(v.Deletes, other.Deletes),
		}
	}
}

// Changed counts the records that were inserted, updated or deleted.
func (v Volume) Changed() Opt[int64] { return Sum(v.Inserts, v.Updates, v.Deletes) }

// WriteToken is what the names of some of a commit's files say about the tasks that wrote them.
type WriteToken struct {
	// The token of a file is partition-stage-task. Files are grouped by stage, with
	// the range of their task ids. Some bulk inserts write partition-task-0 instead.
	Stage, FirstTask, LastTask int64
	// Inheritable is set for log files that may have taken over an earlier file's
	// token, and for files without one, whose Stage is -1.
	Inheritable bool
	Volume
}

// BucketFile is the latest base file of a bucket or a log file written after it.
type BucketFile struct {
	Partition, FileID, Instant string
	Log                        string // a log file's name; empty for a base file
	Bytes                      int64
	Replaced                   bool // no file: Instant replaced the whole file group
}

// IndexLookup counts the work of a record index. It counts records, not distinct keys.
type IndexLookup struct {
	Records, Hits, Misses, Shards Opt[int64]
	Millis                        Opt[int64] // summed over shards
}

// HitRate is hits over hits and misses.
func (l IndexLookup) HitRate() Opt[float64] {
	return Ratio(l.Hits.V, Sum(l.Hits, l.Misses).V)
}

// CallerLookup is the look-up work that a commit reports for one caller, such as tag or dedupe.
type CallerLookup struct {
	Caller string // empty where the commit does not tell callers apart
	IndexLookup
}

// SpanEvidence is what a log knows that ties one [HudiSpan] to a commit.
type SpanEvidence struct {
	Log, AppKey, AppID, AppAttempt, AppName string
	AppStartedAt                            Time
	TimeZone                                string // the driver's user.timezone
	PeakCores                               Opt[int64]

	SpanID int // an index into Hudi.Spans
	Span
	Table, BasePath, Instant string
	Operation                HudiOperation
	Stages                   []StageEvidence // those with a successful task, in order
	// Lookup has the records, shards and time of the span's record-index look-up.
	Lookup IndexLookup
}

// StageEvidence places a stage attempt among its application's tasks.
type StageEvidence struct {
	ID, Attempt         int
	FirstTask, LastTask int64 // the range of its successful tasks' ids
	WritesFiles         bool  // attributed as writing the data table's files
}

// JoinMethod is the evidence that tied a commit to its writer.
type JoinMethod string

// The join methods, strongest first.
const (
	JoinAppID   JoinMethod = "app_id"  // the commit names its application
	JoinInstant JoinMethod = "instant" // the log names the instant
	JoinToken   JoinMethod = "token"   // the file names fit one stage's tasks, at the right time
	JoinTime    JoinMethod = "time"    // one span of the table ran at the time
)

// The sources of a commit's record-index counters.
const (
	LookupReported = "reported"
	LookupDerived  = "derived"
)

// Commit is a completed instant with what the logs add to it.
type Commit struct {
	Instant
	Operation HudiOperation

	RequestedAt, CompletedAt Time
	// ZoneSource says what placed the instant in UTC: "table", "log" or "properties".
	ZoneSource     string
	DurationMillis Opt[int64]

	Method   JoinMethod    // empty if the writer is unknown or ambiguous
	JoinNote string        // what stood in the way
	Writer   *SpanEvidence // nil if no log shows the commit being made
	Stages   []StageWrite  // the stage attempts that wrote its files, in order

	Lookup       IndexLookup
	LookupSource string // LookupReported, LookupDerived, or empty without a look-up
	LookupNote   string // how the counters or their sources disagree
}

// WriterAppID is the id of the application that made the commit, or "".
func (c *Commit) WriterAppID() string {
	if c.Writer != nil && c.Writer.AppID != "" {
		return c.Writer.AppID
	}
	return c.AppID
}

// WriteAmplification is records written over records changed. Table services have none.
func (c *Commit) WriteAmplification() Opt[float64] {
	if c.Operation != OpWrite || !c.Writes.V.Records.Valid {
		return Opt[float64]{}
	}
	return Ratio(c.Writes.V.Records.V, c.Writes.V.Changed().V)
}

// StageWrite is what one stage attempt wrote for a commit.
type StageWrite struct {
	ID, Attempt int
	// ByToken is set if the files' names point to the stage. Otherwise it is the
	// only stage of the span that writes files.
	ByToken bool
	Volume
}

// TableHistory is a timeline with everything that the logs and the rules make of it.
type TableHistory struct {
	*Timeline
	Commits  []Commit // one for each of Timeline.Instants
	Findings []TableFinding
}

// TableFinding is something worth fixing in a Hudi table, with its evidence.
type TableFinding struct {
	Kind                        FindingKind
	Title                       string // the same for every finding of a kind
	Evidence, Threshold, Advice string
	Setting                     string       // the Hudi setting that Advice is about
	Value                       Opt[float64] // the figure that crossed the threshold
	SuggestedCount              Opt[int64]   // of buckets or shards
	FirstInstant, LastInstant   string       // the stretch of the timeline that was judged
}
