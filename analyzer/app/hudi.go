package app

import (
	"cmp"
	"slices"
	"strings"
)

// Hudi's phases. Writes have the first five; table services plan and execute.
const (
	PhaseSource        Phase = "SOURCE_READ_AND_TRANSFORM"
	PhaseTagging       Phase = "DEDUP_AND_INDEX_TAGGING"
	PhaseDataWrite     Phase = "DATA_TABLE_WRITE"
	PhaseMarkers       Phase = "MARKER_RECONCILIATION"
	PhaseMetadataWrite Phase = "METADATA_TABLE_WRITE"
	PhasePlanning      Phase = "PLANNING"
	PhaseExecution     Phase = "EXECUTION"
	PhaseArchival      Phase = "ARCHIVAL"
	PhaseUnknown       Phase = "UNKNOWN"
)

// HudiPhases lists them, in the order in which a commit passes through them.
func HudiPhases() []Phase {
	return []Phase{
		PhaseSource, PhaseTagging, PhaseDataWrite, PhaseMarkers, PhaseMetadataWrite,
		PhasePlanning, PhaseExecution, PhaseArchival, PhaseUnknown,
	}
}

// HudiOperation is a write or a table service.
type HudiOperation string

// The operations.
const (
	OpWrite         HudiOperation = "WRITE_OPERATION" // any insert, upsert, delete or overwrite
	OpCompaction    HudiOperation = "COMPACTION"
	OpLogCompaction HudiOperation = "LOG_COMPACTION"
	OpClustering    HudiOperation = "CLUSTERING"
	OpCleaning      HudiOperation = "CLEANING"
	OpArchival      HudiOperation = "ARCHIVAL"
	OpRollback      HudiOperation = "ROLLBACK"
	OpRestore       HudiOperation = "RESTORE"
	OpSavepoint     HudiOperation = "SAVEPOINT"
	OpBootstrap     HudiOperation = "BOOTSTRAP"
	OpIndexing      HudiOperation = "INDEXING"      // building a partition of the metadata table
	OpStreamerSync  HudiOperation = "STREAMER_SYNC" // a streamer's own jobs on its source
	OpUnknown       HudiOperation = "UNKNOWN"
)

// The sub-phases that other rules build on. docs/hudi.md lists all of them.
const (
	// SubRecordIndexLookup reads the shuffled keys and looks them up, one task per shard.
	SubRecordIndexLookup = "recordIndexLookup"
	// SubRecordIndexKeys only shuffles the keys to their shards.
	SubRecordIndexKeys = "recordIndexKeyShuffle"
	// SubSimpleIndexScan reads the keys of the table's base files.
	SubSimpleIndexScan = "simpleIndexScan"
	// SubPartitionUpdateMerge is a global index's extra work for keys that may have changed partition.
	SubPartitionUpdateMerge = "partitionUpdateMerge"
	// SubBloomIndexLookup is any stage that probes Bloom filters or prepares the probe.
	SubBloomIndexLookup = "bloomIndexLookup"
	// SubBloomComparisons counts the pairs of key and file that pruning left.
	SubBloomComparisons = "bloomComparisonFanout"
	// SubSmallFileProbe looks for small files to add inserts to, one task per partition.
	SubSmallFileProbe = "smallFileProbe"
	// SubWriteShuffle shuffles records into write buckets.
	SubWriteShuffle = "writeShuffle"
	// SubFileWrite writes the data table's files.
	SubFileWrite = "fileWrite"
	// SubBulkInsertSort samples or sorts the records of a bulk insert.
	SubBulkInsertSort = "bulkInsertSort"
	// SubStreamingMetadataWrite writes index files at the end of the job that wrote the data files.
	SubStreamingMetadataWrite = "streamingMetadataWrite"
	// SubPartitionListing lists partitions on storage, not in the metadata table.
	SubPartitionListing = "partitionListing"
	// SubFileListing lists files on storage.
	SubFileListing = "fileListing"
	// SubStrayFiles deletes the files of retried or speculative tasks.
	SubStrayFiles = "strayFileDeletion"
)

// Hudi explains an application in Apache Hudi's terms.
type Hudi struct {
	// Version is the release, from a jar's name. Without one it is empty, and
	// VersionRange brackets it by the labels and classes seen, such as "1.1 or later".
	Version, VersionRange string
	LabelsOnly            bool // attributed by job labels alone, as a baseline

	Tables  []HudiTable // by name, then base path
	Stages  []HudiStage // one for each of Application.Stages, in the same order
	Spans   []HudiSpan  // by start
	Caveats []string    // how far to trust this attribution; only those that apply
}

// TableOf returns the name of the table of stage i. If the application has several tables of that name, it
// returns the base path instead, where that is known.
func (h *Hudi) TableOf(i int) string {
	s := &h.Stages[i]
	if s.Span.Valid && h.SharesName(s.Table) {
		return cmp.Or(h.Spans[s.Span.V].BasePath, s.Table)
	}
	return s.Table
}

// SharesName reports whether the application worked on several tables of this name, which only their base paths tell apart.
func (h *Hudi) SharesName(name string) bool {
	first, _ := slices.BinarySearchFunc(h.Tables, name, func(t HudiTable, name string) int { return strings.Compare(t.Name, name) })
	paths := 0
	for _, t := range h.Tables[first:] {
		if t.Name != name || paths > 1 {
			break
		}
		if t.BasePath != "" {
			paths++
		}
	}
	return paths > 1
}

// HudiTable is a table that the application worked on. Its metadata table counts as part of it.
type HudiTable struct {
	Name, BasePath string
	Type           string // COPY_ON_WRITE or MERGE_ON_READ
	// IndexType is the index last seen at work, not the one configured: SIMPLE,
	// GLOBAL_SIMPLE, BLOOM, GLOBAL_BLOOM, RECORD_INDEX (global),
	// PARTITIONED_RECORD_INDEX, BUCKET or HBASE.
	IndexType string
}

// HudiStage attributes one stage attempt. A stage that never ran has the zero
// value. One that ran and that nothing ties to Hudi has the operation and
// phase UNKNOWN, both from the source "none".
type HudiStage struct {
	Table  string // the data table, also for work on its metadata table
	Module string // the class in the job's label

	Operation HudiOperation
	// OperationSource is the evidence that decided: "stack", "module" (the
	// label's class), "label" (its text), "sequence" (the stages around it) or "none".
	OperationSource string
	Phase           Phase
	// PhaseSource is the evidence that decided: "stack", "rdd" (the call sites of
	// its RDDs), "dag" (its place among other stages), "label" or "none".
	PhaseSource string
	SubPhase    string
	// BundledSteps names the steps that Spark fused into this stage. Only a stage
	// with 15% or more of the application's stage time has them.
	BundledSteps []string

	MetadataTable bool     // it works on the table's metadata table
	StaleLabel    bool     // its label was left over from earlier work, and ignored
	Span          Opt[int] // an index into Hudi.Spans
}

// HudiSpan is one commit or table service. It runs from its first job's start
// to its last job's end, since the log shows nothing of the driver around them.
type HudiSpan struct {
	Span
	Table, BasePath, Instant string
	Operation                HudiOperation
	// WriteType is the kind of write, such as upsert, upsert_prepped or
	// bulk_insert, in the lower case of Hudi's operation types.
	WriteType string
	IndexType string // as in HudiTable, for this write alone
	// AwaitsRecordIndex means that the table has a record index that was still empty or
	// unbuilt, so that Hudi tagged this write with the global simple index instead.
	AwaitsRecordIndex bool
	Failed            bool // one of its jobs failed

	StreamID string     // the Structured Streaming query that made it
	BatchID  Opt[int64] // and its micro-batch

	Stages []int // indexes into Application.Stages, ascending; only stages that ran
	// PhaseMillis is elapsed time by phase, sorted by name. Stages of different
	// phases that run at once share that time equally.
	PhaseMillis []Count
	// DriverMillis is the rest of the span, when none of its stages ran.
	DriverMillis int64
}

// Phase returns the span's elapsed time in one phase, 0 if it has no such stage.
func (s *HudiSpan) Phase(phase Phase) int64 {
	for _, c := range s.PhaseMillis {
		if c.Name == string(phase) {
			return c.N
		}
	}
	return 0
}
