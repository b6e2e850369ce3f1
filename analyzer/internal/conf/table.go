package conf

import "time"

// entry is what the sources of Spark or Hudi say of a setting.
type entry struct {
	since    string // the first release that has it; for Hudi, empty if 0.13 has
	fallback string // its default, for those that rules read
}

// The Spark settings that rules read or advise.
const (
	Master            = "spark.master"
	CoresMax          = "spark.cores.max"
	Instances         = "spark.executor.instances"
	ExecutorMemory    = "spark.executor.memory"
	ExecutorOverhead  = "spark.executor.memoryOverhead"
	yarnOverhead      = "spark.yarn.executor.memoryOverhead" // its name before 2.3, which later releases still read
	DriverMemory      = "spark.driver.memory"
	MemoryFraction    = "spark.memory.fraction"
	OffHeap           = "spark.memory.offHeap.enabled"
	PollingInterval   = "spark.executor.metrics.pollingInterval"
	Speculation       = "spark.speculation"
	Parallelism       = "spark.default.parallelism"
	ShuffleService    = "spark.shuffle.service.enabled"
	Decommission      = "spark.decommission.enabled"
	DecommissionBlock = "spark.storage.decommission.enabled"

	Dynamic           = "spark.dynamicAllocation.enabled"
	MinExecutors      = "spark.dynamicAllocation.minExecutors"
	MaxExecutors      = "spark.dynamicAllocation.maxExecutors"
	InitialExecutors  = "spark.dynamicAllocation.initialExecutors"
	IdleTimeout       = "spark.dynamicAllocation.executorIdleTimeout"
	CachedIdleTimeout = "spark.dynamicAllocation.cachedExecutorIdleTimeout"
	ShuffleTracking   = "spark.dynamicAllocation.shuffleTracking.enabled"
	TrackingTimeout   = "spark.dynamicAllocation.shuffleTracking.timeout"

	ShufflePartitions  = "spark.sql.shuffle.partitions"
	SplitBytes         = "spark.sql.files.maxPartitionBytes"
	ListingTasks       = "spark.sql.sources.parallelPartitionDiscovery.parallelism"
	OpenCost           = "spark.sql.files.openCostInBytes"
	MinScanTasks       = "spark.sql.files.minPartitionNum"
	LeafParallelism    = "spark.sql.leafNodeDefaultParallelism"
	BroadcastThreshold = "spark.sql.autoBroadcastJoinThreshold"

	Adaptive          = "spark.sql.adaptive.enabled"
	Coalescing        = "spark.sql.adaptive.coalescePartitions.enabled"
	InitialPartitions = "spark.sql.adaptive.coalescePartitions.initialPartitionNum"
	MinPartitionBytes = "spark.sql.adaptive.coalescePartitions.minPartitionSize"
	ParallelismFirst  = "spark.sql.adaptive.coalescePartitions.parallelismFirst"
	AdvisoryBytes     = "spark.sql.adaptive.advisoryPartitionSizeInBytes"
	SkewJoin          = "spark.sql.adaptive.skewJoin.enabled"
	SkewJoinBytes     = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes"
	ForceSkewJoin     = "spark.sql.adaptive.forceOptimizeSkewedJoin"
)

// table has every setting that advice names. sources_test.go holds it to the
// sources of Spark and Hudi, and TestAdviceNamesOnlySettingsOfTheTable holds advice to it.
var table = map[string]entry{
	Master:            {},
	CoresMax:          {since: "0.6"},
	Instances:         {since: "1.0"},
	ExecutorMemory:    {"0.7", "1g"},
	ExecutorOverhead:  {since: "2.3"},
	yarnOverhead:      {},
	DriverMemory:      {"1.1", "1g"},
	MemoryFraction:    {"1.6", "0.6"},
	OffHeap:           {"1.6", "false"},
	PollingInterval:   {"3.0", "0"},
	Speculation:       {"0.6", "false"},
	Parallelism:       {since: "0.5"},
	ShuffleService:    {"1.2", "false"},
	Decommission:      {"3.1", "false"},
	DecommissionBlock: {"3.1", "false"},

	Dynamic:           {"1.2", "false"},
	MinExecutors:      {"1.2", "0"},
	MaxExecutors:      {since: "1.2"},
	InitialExecutors:  {since: "1.3"},
	IdleTimeout:       {"1.2", "60"},
	CachedIdleTimeout: {since: "1.4"},
	ShuffleTracking:   {"3.0", "true"},
	TrackingTimeout:   {since: "3.0"},

	ShufflePartitions:  {"1.1", "200"},
	ListingTasks:       {"2.1", "10000"},
	SplitBytes:         {"2.0", "128MB"},
	OpenCost:           {"2.0", "4MB"},
	MinScanTasks:       {since: "3.1"},
	LeafParallelism:    {since: "3.2"},
	BroadcastThreshold: {"1.1", "10MB"},

	Adaptive:          {"1.6", "true"},
	Coalescing:        {"3.0", "true"},
	InitialPartitions: {since: "3.0"},
	MinPartitionBytes: {"3.2", "1MB"},
	ParallelismFirst:  {"3.2", "true"},
	AdvisoryBytes:     {since: "3.0"},
	SkewJoin:          {"3.0", "true"},
	SkewJoinBytes:     {"3.0", "256MB"},
	ForceSkewJoin:     {"3.3", "false"},

	"hoodie.archive.async":                             {},
	"hoodie.bloom.index.keys.per.bucket":               {},
	"hoodie.bloom.index.parallelism":                   {},
	"hoodie.bloom.index.prune.by.ranges":               {},
	"hoodie.bucket.index.hash.field":                   {},
	"hoodie.bucket.index.num.buckets":                  {},
	"hoodie.bulkinsert.shuffle.parallelism":            {},
	"hoodie.bulkinsert.sort.mode":                      {},
	"hoodie.clean.max.commits":                         {},
	"hoodie.clean.trigger.max.commits":                 {since: "1.0"},
	"hoodie.clustering.async.enabled":                  {},
	"hoodie.clustering.inline":                         {},
	"hoodie.clustering.inline.max.commits":             {},
	"hoodie.clustering.plan.strategy.max.num.groups":   {},
	"hoodie.combine.before.upsert":                     {},
	"hoodie.compact.inline":                            {},
	"hoodie.compact.inline.max.delta.commits":          {},
	"hoodie.compaction.target.io":                      {},
	"hoodie.copyonwrite.record.size.estimate":          {},
	"hoodie.datasource.write.operation":                {},
	"hoodie.datasource.write.table.type":               {},
	"hoodie.delete.shuffle.parallelism":                {},
	"hoodie.file.listing.parallelism":                  {},
	"hoodie.global.index.reconcile.parallelism":        {since: "0.14"},
	"hoodie.global.simple.index.parallelism":           {},
	"hoodie.index.type":                                {},
	"hoodie.insert.shuffle.parallelism":                {},
	"hoodie.keep.max.commits":                          {},
	"hoodie.keep.min.commits":                          {},
	"hoodie.markers.delete.parallelism":                {},
	"hoodie.memory.compaction.fraction":                {},
	"hoodie.memory.merge.fraction":                     {},
	"hoodie.metadata.compact.max.delta.commits":        {},
	"hoodie.metadata.enable":                           {},
	"hoodie.metadata.index.column.stats.column.list":   {},
	"hoodie.metadata.record.index.min.filegroup.count": {since: "0.14"},
	"hoodie.metadata.streaming.write.enabled":          {since: "1.1"},
	"hoodie.parquet.max.file.size":                     {},
	"hoodie.parquet.small.file.limit":                  {},
	"hoodie.rollback.using.markers":                    {},
	"hoodie.simple.index.parallelism":                  {},
	"hoodie.streamer.kafka.source.maxEvents":           {since: "0.14"},
	"hoodie.streamer.source.kafka.minPartitions":       {since: "0.14"},
	"hoodie.upsert.shuffle.parallelism":                {},
	"hoodie.write.markers.type":                        {},
}

// DefaultIdleTimeout is that of [IdleTimeout].
const DefaultIdleTimeout = time.Minute

// onSince has the switches that were off by default in the releases before one.
var onSince = map[string]string{Adaptive: "3.2", ShuffleTracking: "3.4"}
