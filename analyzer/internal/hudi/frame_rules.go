package hudi

import "github.com/stagescan/stagescan/analyzer/app"

// trait is something that a frame tells besides a step.
type trait uint16

const (
	inMetadata trait = 1 << iota // the frames inside this one work on the metadata table
	builds                       // builds a partition of the metadata table
	upkeep                       // services the metadata table, which Hudi does before an operation
	commits                      // commits an operation's changes to the metadata table
	streams                      // chains index records onto a data write that has yet to run
	lists                        // lists storage for some caller
	reads                        // plans a query of a table
	rowWriter                    // writes a DataFrame directly, under no label of its own
	outranks                     // its operation counts, and not that of a service which it calls
	entry                        // where a call enters Hudi, so no frame that matters was cut off
)

func (t trait) has(other trait) bool { return t&other != 0 }

// frameRule recognises a frame whose class contains class and whose method
// starts with method. The first rule that fits a frame is the frame's.
//
// A shuffle-map stage has the stack at which its last RDD was made, so its work
// lies upstream of that frame: the stage made in deduplicateRecords reads the source.
type frameRule struct {
	class, method string
	step
	traits trait
}

var frameRules = []frameRule{
	// Streaming metadata writes, from 1.1.
	{"StreamingMetadataWriteHandler", "streamWrite", step{}, streams},
	{"MetadataWriteClient", "firstUpsertPreppedRecords", step{}, inMetadata | streams},
	{"TableMetadataWriter", "streamWrite", step{}, inMetadata | streams},
	{"TableMetadataWriter", "maybeInitializeNewFileGroups", step{}, inMetadata | streams},

	{"TableMetadataWriter", "initializeFromFilesystem", step{}, inMetadata | builds | upkeep},
	{"TableMetadataWriter", "initializeFilegroupsAndCommit", step{}, inMetadata | builds | upkeep},
	{"TableMetadataWriter", "bulkCommit", step{}, inMetadata | builds | upkeep},
	{"TableMetadataWriter", "performTableServices", step{}, inMetadata | upkeep},
	{"TableMetadataWriter", "compactIfNecessary", step{}, inMetadata | upkeep},
	{"TableMetadataWriter", "cleanIfNecessary", step{}, inMetadata | upkeep},
	{"TableMetadataWriter", "update", step{}, inMetadata | commits},
	{"TableMetadataWriter", "processAndCommit", step{}, inMetadata | commits},
	{"TableMetadataWriter", "completeStreamingCommit", step{}, inMetadata | commits},
	{"TableMetadataWriter", "", step{}, inMetadata},
	{"MetadataWriteClient", "", step{}, inMetadata},

	{"WriteHelper", "deduplicateRecords", step{source, subSourceRead, app.OpWrite}, 0},
	{"WriteHelper", "doDeduplicateRecords", step{source, subSourceRead, app.OpWrite}, 0},
	{"DeleteHelper", "deduplicateKeys", step{source, subSourceRead, app.OpWrite}, 0},
	{"HoodieCreateRecordUtils", "", step{source, subSourceRead, app.OpWrite}, 0},
	{"SourceFormatAdapter", "", step{source, "sourceFetch", app.OpStreamerSync}, 0},
	{"Sync", "readFromSource", step{source, "", app.OpStreamerSync}, entry},
	{"Sync", "fetch", step{source, "", app.OpStreamerSync}, entry},

	{"SimpleIndex", "fetchRecordLocationsForAffectedPartitions", step{tagging, "", app.OpWrite}, 0},
	{"SimpleIndex", "fetchRecordLocations", step{tagging, app.SubSimpleIndexScan, app.OpWrite}, 0},
	{"SimpleIndex", "fetchRecordGlobalLocations", step{tagging, app.SubSimpleIndexScan, app.OpWrite}, 0},
	{"HoodieIndexUtils", "getLatestBaseFiles", step{tagging, "baseFileListing", app.OpWrite}, 0},
	{"HoodieIndexUtils", "mergeForPartitionUpdates", step{tagging, app.SubPartitionUpdateMerge, app.OpWrite}, 0},
	{"HoodieIndexUtils", "tagGlobalLocationBackToRecords", step{tagging, "tagging", app.OpWrite}, 0},
	{"BloomIndex", "loadColumnRangesFromFiles", step{tagging, "bloomRangePruning", app.OpWrite}, 0},
	{"BloomIndex", "loadColumnRangesFromMetaIndex", step{tagging, "bloomMetaIndexRanges", app.OpWrite}, 0},
	{"BloomIndexHelper", "computeComparisonsPerFileGroup", step{tagging, app.SubBloomComparisons, app.OpWrite}, 0},
	{"BloomIndexHelper", "", step{tagging, app.SubBloomIndexLookup, app.OpWrite}, 0},
	{"SparkMetadataTable", "lookupRecords", step{tagging, app.SubRecordIndexKeys, app.OpWrite}, 0},
	{"SparkMetadataTable", "tagLocation", step{tagging, app.SubRecordIndexKeys, app.OpWrite}, 0},
	{"Index", "tagLocation", step{tagging, "tagging", app.OpWrite}, 0},
	{"DeleteHelper", "execute", step{tagging, "tagging", app.OpWrite}, 0},
	{"CommitActionExecutor", "buildProfile", step{tagging, subProfile, app.OpWrite}, 0},
	{"CommitActionExecutor", "clusteringHandleUpdate", step{tagging, "clusteringUpdateHandling", app.OpWrite}, 0},

	{"UpsertPartitioner", "getSmallFiles", step{dataWrite, app.SubSmallFileProbe, app.OpWrite}, 0},
	{"CommitActionExecutor", "mapPartitionsAsRDD", step{dataWrite, app.SubWriteShuffle, app.OpWrite}, 0},
	{"CommitActionExecutor", "getPartitionToReplacedFileIds", step{dataWrite, subReplace, app.OpWrite}, 0},
	{"DeletePartitionCommitActionExecutor", "", step{dataWrite, subReplace, app.OpWrite}, 0},
	{"Partitioner", "repartitionRecords", step{dataWrite, app.SubBulkInsertSort, app.OpWrite}, 0},
	{"DatasetBulkInsertHelper", "bulkInsert", step{dataWrite, app.SubFileWrite, app.OpWrite}, rowWriter},
	{"DatasetBulkInsert", "doExecute", step{dataWrite, app.SubFileWrite, app.OpWrite}, rowWriter},
	{"CommitActionExecutor", "setCommitMetadata", step{dataWrite, "writeStatusCollect", app.OpWrite}, 0},

	{"HoodieTable", "reconcileAgainstMarkers", step{markers, "", ""}, 0},
	{"WriteMarkers", "quietDeleteMarkerDir", step{markers, subMarkerDirectory, ""}, 0},
	{"MarkerHandler", "", step{markers, "", ""}, 0},
	{"CommitMetadataUtils", "reconcileMetadataForMissingFiles", step{markers, "missingFileStats", ""}, 0},
	{"MarkerBasedCommitMetadataResolver", "", step{markers, "missingFileStats", ""}, 0},

	{"LogCompactionPlanGenerator", "", step{planning, "", app.OpLogCompaction}, outranks},
	{"Client", "logCompact", step{execution, "", app.OpLogCompaction}, outranks},
	{"Client", "commitLogCompaction", step{execution, "", app.OpLogCompaction}, outranks},
	{"Client", "completeLogCompaction", step{execution, "", app.OpLogCompaction}, outranks},
	{"ScheduleCompactionActionExecutor", "", step{planning, "", app.OpCompaction}, 0},
	{"RunCompactionActionExecutor", "", step{execution, "compaction", app.OpCompaction}, 0},
	{"Client", "commitCompaction", step{execution, "compaction", app.OpCompaction}, 0},
	{"Client", "completeCompaction", step{execution, "compactionCommit", app.OpCompaction}, 0},
	{"Client", "compact", step{execution, "compaction", app.OpCompaction}, 0},
	{"ClusteringPlanStrategy", "", step{planning, subClusteringPlan, app.OpClustering}, 0},
	{"ClusteringPlanActionExecutor", "", step{planning, subClusteringPlan, app.OpClustering}, 0},
	{"ExecuteClusteringCommitActionExecutor", "", step{execution, "clustering", app.OpClustering}, 0},
	{"ExecutionStrategy", "", step{execution, "clustering", app.OpClustering}, 0},
	{"Client", "commitClustering", step{execution, "clustering", app.OpClustering}, 0},
	{"Client", "completeClustering", step{execution, "clusteringCommit", app.OpClustering}, 0},
	{"Client", "cluster", step{execution, "clustering", app.OpClustering}, 0},
	{"CleanPlanActionExecutor", "", step{planning, "", app.OpCleaning}, 0},
	{"CleanActionExecutor", "", step{execution, "cleaning", app.OpCleaning}, 0},
	{"MarkerBasedRollbackStrategy", "", step{planning, subRollbackMarkers, app.OpRollback}, 0},
	{"ListingBasedRollbackStrategy", "", step{planning, "rollbackInstantListing", app.OpRollback}, 0},
	{"RollbackActionExecutor", "", step{execution, "rollback", app.OpRollback}, 0},
	{"RestoreActionExecutor", "", step{execution, "", app.OpRestore}, outranks},
	{"SavepointActionExecutor", "", step{planning, "savepointFileListing", app.OpSavepoint}, 0},
	{"BootstrapCommitActionExecutor", "", step{execution, "bootstrap", app.OpBootstrap}, outranks},
	{"RunIndexActionExecutor", "", step{execution, "", app.OpIndexing}, 0},
	{"ScheduleIndexActionExecutor", "", step{planning, "", app.OpIndexing}, 0},
	{"TimelineArchiver", "", step{archival, "archivedInstantDelete", app.OpArchival}, 0},

	// Whatever triggers a write that Hudi has only described so far.
	{"SparkRDDWriteClient", "commit", step{dataWrite, subCommitStats, app.OpWrite}, 0},
	{"HoodieSparkSqlWriter", "commitAndPerformPostOperations", step{dataWrite, subCommitStats, app.OpWrite}, entry},
	{"Sync", "writeToSink", step{dataWrite, subCommitStats, app.OpWrite}, entry},
	{"HoodieSparkSqlWriter", "", step{"", "", app.OpWrite}, entry},
	{"Procedure", "call", step{}, entry},

	{"FileSystemBackedTableMetadata", "", step{}, lists},
	{"FSUtils", "parallelize", step{}, lists},
	{"FileIndex", "", step{}, reads},
	{"IndexSupport", "", step{"", subDataSkipping, ""}, reads},
}
