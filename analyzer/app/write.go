package app

import (
	"cmp"
	"slices"
)

// Phase is a step of a write or of maintenance.
type Phase string

// The phases that Delta Lake and Iceberg have besides [PhaseSource], [PhaseDataWrite] and [PhaseExecution].
const (
	PhaseLogReplay       Phase = "LOG_REPLAY"    // building a table's state from its log
	PhaseFileSkipping    Phase = "FILE_SKIPPING" // choosing files by their statistics
	PhaseFindMatches     Phase = "FIND_MATCHES"  // reading the table to find the files that must change
	PhaseDeletionVectors Phase = "DELETION_VECTORS"
	PhaseCheckpoint      Phase = "CHECKPOINT"
)

// Phases lists the phases of all formats, in the order in which a commit passes through them.
func Phases() []Phase {
	return []Phase{
		PhaseLogReplay, PhaseFileSkipping, PhaseSource, PhaseTagging, PhaseFindMatches, PhaseDataWrite, PhaseDeletionVectors,
		PhaseMarkers, PhaseMetadataWrite, PhaseCheckpoint, PhasePlanning, PhaseExecution, PhaseArchival, PhaseUnknown,
	}
}

// ReadsLog reports whether the phase works on a Delta table's log, and not on its rows.
func (p Phase) ReadsLog() bool {
	return p == PhaseLogReplay || p == PhaseFileSkipping || p == PhaseCheckpoint
}

// Operation is what is done to a table, in words that all formats share.
// Hudi's other table services keep the name of their [HudiOperation].
type Operation string

// The operations that change a table's rows.
const (
	OperationAppend    Operation = "APPEND"
	OperationOverwrite Operation = "OVERWRITE"
	OperationCreate    Operation = "CREATE"
	OperationMerge     Operation = "MERGE"
	OperationUpsert    Operation = "UPSERT"
	OperationUpdate    Operation = "UPDATE"
	OperationDelete    Operation = "DELETE"
	OperationWrite     Operation = "WRITE" // the log does not say which
)

// The other operations.
const (
	OperationCompaction      Operation = "COMPACTION"
	OperationClustering      Operation = "CLUSTERING"
	OperationCleaning        Operation = "CLEANING" // removing files and versions that are no longer needed
	OperationRestore         Operation = "RESTORE"
	OperationManifestRewrite Operation = "MANIFEST_REWRITE"
	OperationAlter           Operation = "ALTER"
	OperationRead            Operation = "READ" // only of stages, which replay a log or skip files for a query
)

// RowOperations lists the operations that bring rows or change them. All others are maintenance.
func RowOperations() []Operation {
	return []Operation{OperationAppend, OperationOverwrite, OperationCreate, OperationMerge, OperationUpsert, OperationUpdate, OperationDelete, OperationWrite}
}

// ChangesRows reports whether the operation is one of [RowOperations].
func (o Operation) ChangesRows() bool { return slices.Contains(RowOperations(), o) }

// MatchesRows reports whether the operation first looks for the rows that it changes.
func (o Operation) MatchesRows() bool {
	return o == OperationMerge || o == OperationUpdate || o == OperationDelete
}

// Lakehouse explains an application's work on Hudi, Delta Lake and Iceberg tables.
type Lakehouse struct {
	Writes []Write // by start
	// Stages has one for each of Application.Stages, or none if no stage worked on such a table.
	Stages []TableStage
}

// Stage returns what stage i did for a table. It is the zero value if it did nothing.
func (l *Lakehouse) Stage(i int) TableStage {
	if i < len(l.Stages) {
		return l.Stages[i]
	}
	return TableStage{}
}

// TableStage attributes one stage attempt.
type TableStage struct {
	Table     Table // that its write changes, or whose log it reads
	Operation Operation
	Phase     Phase
	Write     Opt[int] // an index into Lakehouse.Writes
}

// Write is one write or maintenance operation.
type Write struct {
	// Span is that of its SQL executions, and has no end if the log has none. Hudi's is that of its jobs.
	Span
	Table     Table
	Operation Operation
	Command   string // the format's own word, such as OPTIMIZE, rewrite_data_files or bulk_insert
	Failed    bool

	QueryID Opt[int64] // its statement
	// Continued lists its further statements, where Spark logged it as several.
	Continued []int64
	HudiSpan  Opt[int] // an index into Hudi.Spans
	StreamID  string
	BatchID   Opt[int64]

	Stages      []int   // indexes into Application.Stages, ascending
	PhaseMillis []Count // as [ShareElapsed] gives it
	// DriverMillis is the rest of the span, when none of its stages ran.
	DriverMillis Opt[int64]
	Changes
}

// Changes counts what a write did. Those of a write that failed are unknown.
type Changes struct {
	SourceRows                             Opt[int64]
	RowsInserted, RowsUpdated, RowsDeleted Opt[int64]
	RowsCopied                             Opt[int64] // unchanged, but written again with the rest of their file
	RowsWritten                            Opt[int64] // to data files, copies too
	// RowsMatched counts the table's rows that a condition matched, and RowsInMatchedFiles
	// all rows of their files. They bound the changes and the copies where the log counts neither.
	RowsMatched, RowsInMatchedFiles Opt[int64]

	FilesAdded, FilesRemoved, BytesAdded, BytesRemoved Opt[int64]
	DeleteFilesAdded                                   Opt[int64]
	// FilesSearched are those that file skipping left to be read for matches, and FilesMatched those that had any.
	FilesSearched, FilesSkipped, FilesMatched Opt[int64]
}

// NamedSpan is a stretch of time that belongs to something, such as a phase.
type NamedSpan struct {
	Name string
	Span
}

// ShareElapsed shares out each moment equally among the names that have a span running.
// The parts add up to exactly the time that the spans cover.
func ShareElapsed(spans []NamedSpan) []Count {
	type edge struct {
		at          Time
		name, delta int
	}
	var names []string // there are few
	for _, s := range spans {
		if at, seen := slices.BinarySearch(names, s.Name); !seen && s.Millis().Valid {
			names = slices.Insert(names, at, s.Name)
		}
	}
	edges := make([]edge, 0, 2*len(spans))
	for _, s := range spans {
		if s.Millis().Valid {
			name := slices.Index(names, s.Name)
			edges = append(edges, edge{s.Start, name, 1}, edge{s.End, name, -1})
		}
	}
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.at, b.at) })

	var counts []Count
	for _, name := range names {
		counts = append(counts, Count{Name: name})
	}
	running := make([]int, len(names))
	for i, e := range edges {
		if i > 0 {
			shareOut(int64(e.at-edges[i-1].at), running, counts)
		}
		running[e.name] += e.delta
	}
	return counts
}

func shareOut(millis int64, running []int, counts []Count) {
	var active int64
	for _, n := range running {
		if n > 0 {
			active++
		}
	}
	for i, n := range running {
		if n > 0 {
			share := millis / active
			counts[i].N += share
			millis, active = millis-share, active-1
		}
	}
}
