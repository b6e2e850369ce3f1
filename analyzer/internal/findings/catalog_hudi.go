package findings

import "github.com/stagescan/stagescan/analyzer/internal/conf"

// A log seldom holds the writer's configuration, so advice states Hudi's
// defaults and never assumes that they are in force.

const ifAtThreshold = "The task time of these stages falls until their share meets the threshold."

var (
	hudiSimpleIndex = kind{
		name: "hudi_simple_index", title: "The simple index scans the table",
		setting: "hoodie.index.type",
		advice: "A record or bucket index costs by the batch and not by the table, but changing the index is a migration. " +
			"An append-only table needs no lookup: insert instead.",
		assumption: ifAtThreshold,
	}
	hudiBloomPruning = kind{
		name: "hudi_bloom_pruning", title: "Key ranges do not prune the Bloom lookup",
		advice:     "Random keys fall in every file's range. Use ordered keys, or migrate to another index.",
		remedies:   []remedy{{setting: "hoodie.bloom.index.prune.by.ranges", value: "false", text: "Until then turn range pruning off (default true)."}},
		assumption: ifAtThreshold,
	}
	hudiBloomSkew = kind{
		name: "hudi_bloom_skew", title: "The Bloom lookup is skewed", idles: true,
		setting:    "hoodie.bloom.index.keys.per.bucket",
		advice:     "Lower it (default 10,000,000) so that a hot file's keys are split, or raise hoodie.bloom.index.parallelism.",
		assumption: ifBalanced,
	}
	hudiFewShards = kind{
		name: "hudi_record_index_shards", title: "The record index has too few shards", idles: true,
		setting:    "hoodie.metadata.record.index.min.filegroup.count",
		advice:     "One task reads each shard. Raise the count (default 10) and build the index again, since it applies only then.",
		assumption: ifAllCores,
	}
	hudiSource = kind{
		name: "hudi_source", title: "Reading the source dominates the write",
		advice:     "Tune the query or the source, not the index.",
		assumption: ifAtThreshold,
	}
	hudiFewTasks = kind{
		name: "hudi_low_parallelism", title: "The write has too few tasks", idles: true,
		setting:    "hoodie.upsert.shuffle.parallelism",
		advice:     "Raise it towards two or three times the cores (default 0, which follows the input).",
		assumption: ifAllCores,
	}
	hudiManyTasks = kind{
		name: "hudi_high_parallelism", title: "The write has too many tasks",
		setting:    "hoodie.upsert.shuffle.parallelism",
		advice:     "Lower it towards two or three times the cores (default 0, which follows the input).",
		assumption: ifFewerTasks,
	}
	hudiSpill = kind{
		name: "hudi_shuffle_spill", title: "Deduplication or tagging spills to disk",
		setting:    "hoodie.upsert.shuffle.parallelism",
		advice:     "Raise it. If the input's keys are already unique, turn hoodie.combine.before.upsert off (default true).",
		assumption: ifNoSpill,
	}
	hudiAmplification = kind{
		name: "hudi_write_amplification", title: "Copy-on-write rewrites files for few records",
		setting:    "hoodie.datasource.write.table.type",
		advice:     "Consider MERGE_ON_READ, which is a migration, or lower hoodie.parquet.max.file.size (default 120 MiB).",
		assumption: ifAtThreshold,
	}
	hudiMergeMemory = kind{
		name: "hudi_merge_memory", title: "Merging files strains the heap",
		setting: "hoodie.memory.merge.fraction",
		advice: "Give each core more heap, or review this and hoodie.memory.compaction.fraction (default 0.6). " +
			"What Hudi's merge spills does not show in Spark's metrics.",
		assumption: ifLessGC,
	}
	hudiProbe = kind{
		name: "hudi_small_file_probe", title: "One partition slows the search for small files", idles: true,
		setting:    "hoodie.parquet.small.file.limit",
		advice:     "That partition has too many files: cluster it. A limit of 0 (default 100 MiB) skips the search but leaves small files.",
		assumption: ifBalanced,
	}
	hudiLargeBuckets = kind{
		name: "hudi_insert_buckets", title: "Inserts go to a few large buckets", idles: true,
		setting:    "hoodie.copyonwrite.record.size.estimate",
		advice:     "Raise it to the true size (default 1,024 bytes, used until the table has history), or lower hoodie.parquet.max.file.size.",
		assumption: ifAllCores,
	}
	hudiSort = kind{
		name: "hudi_bulk_insert_sort", title: "Sorting dominates the bulk insert",
		advice:     "The sort pays only if readers gain from the better file layout.",
		remedies:   []remedy{{setting: "hoodie.bulkinsert.sort.mode", value: "NONE", text: "Otherwise use NONE (the default)."}},
		assumption: ifAtThreshold,
	}
	hudiMetadata = kind{
		name: "hudi_metadata", title: "Keeping up the metadata table is costly",
		setting: "hoodie.metadata.index.column.stats.column.list",
		advice: "Index only the columns that queries filter on (default up to 32, where column statistics are on), " +
			"and review hoodie.metadata.compact.max.delta.commits (default 10).",
		assumption: ifAtThreshold,
	}
	hudiStreamingCollapse = kind{
		name: "hudi_streaming_write_collapse", title: "Streaming metadata writes funnel the write into few tasks", idles: true,
		setting:    "hoodie.metadata.streaming.write.enabled",
		advice:     "Upgrade from Hudi 1.1.0, or turn it off (default true on Spark).",
		assumption: ifAllCores,
	}
	hudiListing = kind{
		name: "hudi_storage_listing", title: "Files are listed on storage again and again",
		remedies: []remedy{
			{setting: "hoodie.metadata.enable", value: "true", text: "Serve listings from the metadata table (default true)."},
			{setting: "hoodie.file.listing.parallelism", text: "A higher hoodie.file.listing.parallelism (default 200) shortens those that remain."},
		},
		assumption: ifAtThreshold,
	}
	hudiMarkers = kind{
		name: "hudi_markers", title: "Marker files are costly",
		assumption: ifAtThreshold,
	}
	hudiDuplicateWrites = kind{
		name: "hudi_duplicate_writes", title: "Data files are written twice",
		advice:     "Each extra attempt writes files that Hudi must find and delete. Fix any failures.",
		remedies:   []remedy{{setting: conf.Speculation, value: "false", text: "Turn speculation off."}},
		assumption: "Each file is written once.",
	}
	hudiCompaction = kind{
		name: "hudi_inline_compaction", title: "Compaction blocks ingestion",
		setting: "hoodie.compact.inline",
		advice: "Compact asynchronously, or less often with hoodie.compact.inline.max.delta.commits (default 5), " +
			"or less at a time with hoodie.compaction.target.io.",
		assumption: ifAtThreshold,
	}
	hudiClustering = kind{
		name: "hudi_clustering", title: "Clustering is too heavy",
		assumption: ifAtThreshold,
	}
	hudiCleaning = kind{
		name: "hudi_cleaning", title: "Cleaning takes much of each commit",
		setting: "hoodie.clean.trigger.max.commits", olderSetting: "hoodie.clean.max.commits",
		advice:     "Clean less often (default every commit) or asynchronously, and keep incremental cleaning on.",
		assumption: ifAtThreshold,
	}
	hudiRollbacks = kind{
		name: "hudi_rollbacks", title: "Rollbacks recur",
		advice:     "Earlier writes keep failing: find out why.",
		remedies:   []remedy{{setting: "hoodie.rollback.using.markers", value: "true", text: "If planning the rollback is slow, keep markers in use (default true)."}},
		assumption: "No rollback is needed. The failed writes' own cost is not counted.",
	}
	hudiArchival = kind{
		name: "hudi_archival", title: "Archival is slow",
		remedies: []remedy{
			{setting: "hoodie.archive.async", value: "true", text: "Archive asynchronously (default false)."},
			{setting: "hoodie.keep.max.commits", text: "A wider gap between hoodie.keep.min.commits and hoodie.keep.max.commits (default 20 and 30) " +
				"makes archival rarer. A savepoint or the cleaner's retention can hold it back."},
		},
		assumption: ifAtThreshold,
	}
	hudiDriver = kind{
		name: "hudi_driver_bound", title: "Commits wait for the driver",
		advice:     "Write fewer and larger batches. Look at the timeline's size, at locks and at catalog sync.",
		assumption: "The driver's share falls to the threshold, and the cores held meanwhile are freed.",
	}
	hudiGrowth = kind{
		name: "hudi_growth", title: "A phase grows with the table",
		advice:     "Its cost follows the table and not the batch, so it will keep rising. Fix this phase first.",
		assumption: "The phase stays at the cost of the first commits.",
	}
)
