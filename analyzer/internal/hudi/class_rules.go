package hudi

import "github.com/stagescan/stagescan/analyzer/app"

// moduleRules name the operation where a label's class says more than its text,
// which several operations share. The first class that the module contains wins.
var moduleRules = []struct {
	class string
	op    app.HudiOperation
}{
	{"LogCompaction", app.OpLogCompaction},
	{"ClusteringCommitActionExecutor", app.OpClustering},
	{"ExecutionStrategy", app.OpClustering},
	{"RestoreActionExecutor", app.OpRestore},
	{"SparkBootstrap", app.OpBootstrap},
	{"CompactionActionExecutor", app.OpCompaction},
	{"CompactionPlanGenerator", app.OpCompaction},
	{"CompactionAdminClient", app.OpCompaction},
	{"Compactor", app.OpCompaction},
	{"CleanPlanActionExecutor", app.OpCleaning},
	{"CleanActionExecutor", app.OpCleaning},
	{"RollbackStrategy", app.OpRollback},
	{"RollbackHelper", app.OpRollback},
	{"SavepointActionExecutor", app.OpSavepoint},
	{"TimelineArchive", app.OpArchival},
	{"StreamSync", app.OpStreamerSync},
	{"DeltaSync", app.OpStreamerSync},
	{"Indexer", app.OpIndexing},
	{"CommitActionExecutor", app.OpWrite},
	{"UpsertPartitioner", app.OpWrite},
	{"WriteHelper", app.OpWrite},
}

// writeTypes name a write by its commit executor, as a module or a frame. The first match wins.
var writeTypes = []struct{ class, writeType string }{
	{"OverwriteTable", "insert_overwrite_table"},
	{"Overwrite", "insert_overwrite"},
	{"DeletePartition", "delete_partition"},
	{"BulkInsertPrepped", "bulk_insert_prepped"},
	{"BulkInsert", "bulk_insert"},
	{"InsertPrepped", "insert_prepped"},
	{"SparkInsert", "insert"},
	{"UpsertPrepped", "upsert_prepped"},
	{"SparkUpsert", "upsert"},
	{"DeletePrepped", "delete_prepped"},
	{"SparkDelete", "delete"},
}

// indexTypes name an index by its class, as a module or a frame. Several can be
// on one stack, and the first here is the one at work: an unbuilt record index
// calls the global simple index, which in turn calls its superclass.
var indexTypes = []struct{ class, indexType string }{
	{"HoodieGlobalSimpleIndex", indexGlobalSimple},
	{"HoodieSimpleIndex", indexSimple},
	{"HoodieGlobalBloomIndex", "GLOBAL_BLOOM"},
	{"BloomIndex", "BLOOM"},
	{"SparkMetadataTableRecordLevelIndex", indexPartitionedRecord},
	{"SparkMetadataTablePartitionedRecordIndex", indexPartitionedRecord},
	{"SparkMetadataTableGlobalRecordLevelIndex", indexRecord},
	{"SparkMetadataTableRecordIndex", indexRecord},
	{"BucketIndex", indexBucket},
	{"HBaseIndex", "HBASE"},
}

const (
	indexSimple            = "SIMPLE"
	indexGlobalSimple      = "GLOBAL_SIMPLE"
	indexBucket            = "BUCKET"
	indexRecord            = "RECORD_INDEX"
	indexPartitionedRecord = "PARTITIONED_RECORD_INDEX"
)

// poolOperations are the scheduler pools of Hudi's asynchronous services.
var poolOperations = map[string]app.HudiOperation{
	"hoodiecompact": app.OpCompaction,
	"hoodiecluster": app.OpClustering,
}
