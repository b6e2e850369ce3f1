package hudi

import "github.com/stagescan/stagescan/analyzer/app"

// Short names keep each rule on one line.
const (
	source    = app.PhaseSource
	tagging   = app.PhaseTagging
	dataWrite = app.PhaseDataWrite
	markers   = app.PhaseMarkers
	metadata  = app.PhaseMetadataWrite
	planning  = app.PhasePlanning
	execution = app.PhaseExecution
	archival  = app.PhaseArchival
)

// step is what one piece of evidence says about a stage. Any part may be empty:
// a storage listing has no phase of its own, and marker handling no operation.
type step struct {
	phase app.Phase
	sub   string
	op    app.HudiOperation
}

// labelRule recognises the activity that Hudi passes to setJobStatus, in any case.
//
// In a pattern, {n} is a number and {*} any text; {table}, {instant}, {partition}
// and {paths} are kept. Every pattern may be followed by a colon and the table's name, which
// most labels gained in 0.12.
type labelRule struct {
	pattern string
	step
}

var labelRules = []labelRule{
	{"Fetching next batch", step{source, "sourceFetch", app.OpStreamerSync}},
	{"Checking if input is empty", step{source, "emptyInputCheck", app.OpStreamerSync}},
	{"Fetch Avro data from files", step{source, "sourceFetch", app.OpStreamerSync}},
	{"Fetch new data", step{source, "sourceFetch", app.OpStreamerSync}},
	{"Build records for import", step{source, "import", app.OpWrite}},

	{"Tagging", step{tagging, "tagging", app.OpWrite}},
	{"Obtain key ranges for file slices (range pruning=on)", step{tagging, "bloomRangePruning", app.OpWrite}},
	{"Load meta index key ranges for file slices", step{tagging, "bloomMetaIndexRanges", app.OpWrite}},
	{"Compute all comparisons needed between records and files", step{tagging, app.SubBloomComparisons, app.OpWrite}},
	{"Load latest base files from all partitions", step{tagging, "baseFileListing", app.OpWrite}},
	{"Building workload profile", step{tagging, subProfile, app.OpWrite}},
	// Despite its name this belongs to an ordinary write, whose tagging it forces.
	{"Handling updates which are under clustering", step{tagging, "clusteringUpdateHandling", app.OpWrite}},

	{"Doing partition and writing data", step{dataWrite, "write", app.OpWrite}},
	{"Commit write status collect", step{dataWrite, "writeStatusCollect", app.OpWrite}},
	{"Committing stats", step{dataWrite, subCommitStats, app.OpWrite}},
	{"Getting small files from partitions", step{dataWrite, app.SubSmallFileProbe, app.OpWrite}},
	{"Getting ExistingFileIds of all partitions", step{dataWrite, subReplace, app.OpWrite}},
	{"Getting ExistingFileIds of matching static partitions", step{dataWrite, subReplace, app.OpWrite}},
	{"Resolving file groups being replaced across all partitions", step{dataWrite, subReplace, app.OpWrite}},
	{"Gather all file ids from all deleting partitions", step{dataWrite, subReplace, app.OpWrite}},

	{"Committing to metadata table", step{metadata, "", ""}},
	{"Upserting at {instant} into metadata table {table}", step{metadata, "", ""}},
	{"Upserting with instant {instant} into metadata table {table}", step{metadata, "", ""}},
	{"Dropping partitions from metadata table", step{metadata, "", app.OpIndexing}},
	{"Initializing metadata table by listing files and partitions", step{metadata, subMetadataInit, app.OpIndexing}},
	{"Listing {n} partitions from filesystem", step{metadata, subMetadataInit, app.OpIndexing}},
	{"Creating {n} file groups for partition {partition}", step{metadata, subMetadataInit, app.OpIndexing}},
	{"Bulk inserting at {*} into metadata table {table}", step{metadata, subMetadataInit, app.OpIndexing}},
	{"Creating records for metadata FILES partition", step{metadata, "filesPartition", app.OpIndexing}},
	{"Record Index: reading record keys from {*}", step{metadata, "recordIndex", app.OpIndexing}},
	{"Secondary Index: reading secondary keys from {*}", step{metadata, "secondaryIndex", app.OpIndexing}},

	{"Obtaining marker files for all created, merged paths", step{markers, subMarkerListing, ""}},
	{"Deleting marker directory:{paths}", step{markers, subMarkerDirectory, ""}},
	{"Deleting marker directory", step{markers, subMarkerDirectory, ""}},
	{"Cleaning up marker directories for commit {instant} in table {table}", step{markers, subMarkerDirectory, ""}},
	{"Delete all partially written files", step{markers, app.SubStrayFiles, ""}},
	{"Delete invalid files generated during the write operation", step{markers, app.SubStrayFiles, ""}},
	{"Wait for all files to appear/disappear", step{markers, "consistencyCheck", ""}},
	{"Preparing data for missing files to assist with generating write stats", step{markers, "missingFileStats", ""}},
	{"Generating writeStat for missing log files", step{markers, "missingFileStats", ""}},
	// A listing, unless its paths are markers: see label.readPaths.
	{"Parallel listing paths {paths}", step{"", app.SubFileListing, ""}},

	{"Compaction: generating compaction plan", step{planning, "compactionPlan", app.OpCompaction}},
	{"Looking for files to compact", step{planning, "compactionCandidateScan", app.OpCompaction}},
	{"Validate compaction operations", step{planning, "compactionValidation", app.OpCompaction}},
	{"Execute unschedule operations", step{planning, "compactionUnschedule", app.OpCompaction}},
	{"Generate compaction unscheduling operations", step{planning, "compactionUnschedule", app.OpCompaction}},
	{"Compacting file slices", step{execution, "compaction", app.OpCompaction}},
	{"Preparing compaction metadata", step{execution, "compactionMetadata", app.OpCompaction}},
	{"Collect compaction write status and commit compaction", step{execution, "compactionCommit", app.OpCompaction}},
	{"Collect compaction write status", step{execution, "compactionCommit", app.OpCompaction}},
	{"Collect log compaction write status and commit compaction", step{execution, "logCompactionCommit", app.OpLogCompaction}},
	{"Clustering records for {table}", step{execution, "clustering", app.OpClustering}},
	{"Collect clustering write status and commit clustering", step{execution, "clusteringCommit", app.OpClustering}},

	{"Obtaining list of partitions to be cleaned", step{planning, subCleanPartitions, app.OpCleaning}},
	{"Generating list of file slices to be cleaned", step{planning, "cleanFileSliceScan", app.OpCleaning}},
	{"Generates list of file slices to be cleaned", step{planning, "cleanFileSliceScan", app.OpCleaning}},
	{"Perform cleaning of table", step{execution, "cleaning", app.OpCleaning}},
	{"Perform cleaning of partitions", step{execution, "cleaning", app.OpCleaning}},

	{"Creating Listing Rollback Plan", step{planning, "rollbackInstantListing", app.OpRollback}},
	{"Creating Rollback Plan", step{planning, "rollbackInstantListing", app.OpRollback}},
	{"Generate all rollback requests", step{planning, "rollbackInstantListing", app.OpRollback}},
	{"Perform rollback actions", step{execution, "rollback", app.OpRollback}},
	{"Collect rollback stats", step{execution, "rollbackStats", app.OpRollback}},
	{"Collect rollback stats for upgrade/downgrade", step{execution, "rollbackStatsUpgradeDowngrade", app.OpRollback}},

	{"Collecting latest files for savepoint {instant} {table}", step{planning, "savepointFileListing", app.OpSavepoint}},
	{"Collecting latest files for savepoint {instant}", step{planning, "savepointFileListing", app.OpSavepoint}},
	{"Run metadata-only bootstrap operation", step{execution, "bootstrap", app.OpBootstrap}},
	{"Bootstrap metadata table", step{execution, "bootstrap", app.OpBootstrap}},
	{"Delete archived instants", step{archival, "archivedInstantDelete", app.OpArchival}},

	{"Listing all partitions on {table} with prefix{*}", step{"", app.SubPartitionListing, ""}},
	{"Listing all partitions with prefix{*}", step{"", app.SubPartitionListing, ""}},
	{"Processing listed partitions", step{"", app.SubPartitionListing, ""}},
	{"Processing recursively listed partitions on {table}", step{"", app.SubPartitionListing, ""}},
	{"Listing all files in {n} partitions from {table}", step{"", app.SubFileListing, ""}},
	{"Listing all files in {n} partitions", step{"", app.SubFileListing, ""}},
	{"Getting list of log files in {n} partition(s)", step{"", "logFileListing", ""}},
	{"Getting log file map for {n} partition(s)", step{"", "logFileListing", ""}},
	{"Reading keys from metadata table partition {*}", step{"", "metadataLookup", ""}},
	{"Lookup secondary keys from metadata table partition {*}", step{"", "metadataLookup", ""}},

	{"Creating a snapshot{*}", step{app.PhaseUnknown, "export", ""}},
	{"Exporting as HUDI dataset", step{app.PhaseUnknown, "export", ""}},
	{"Exporting as non-HUDI dataset{*}", step{app.PhaseUnknown, "export", ""}},
	{"Lookup all performance stats", step{app.PhaseUnknown, "utility", ""}},
	{"Sending requests to driver host", step{app.PhaseUnknown, "utility", ""}},
}

// Sub-phases that the code tests for, besides those of package app.
const (
	subProfile         = "workloadProfile"
	subCommitStats     = "commitStats"
	subReplace         = "partitionReplace"
	subSourceRead      = "sourceRead"
	subMarkerListing   = "markerListing"
	subMarkerDirectory = "markerDirectory"
	subRollbackMarkers = "rollbackMarkerListing"
	subDataSkipping    = "dataSkipping"
	subCleanPartitions = "cleanPartitionScan"
	subClusteringPlan  = "clusteringPlan"
	subMetadataInit    = "metadataInit"
	subMetadataCommit  = "metadataCommit"
	subMetadataMarkers = "metadataMarkers"
	subMetadataListing = "metadataListing"
)
