package findings

// Thresholds say when a check fires. The tags are their names in the config file.
type Thresholds struct {
	// A finding is material if it could recover this much core time, and this
	// share of what the application held.
	MinCoreSeconds float64 `key:"min_core_seconds"`
	MinCoreShare   float64 `key:"min_core_share"`

	SkewRatio      float64 `key:"skew_ratio"`
	SkewMinSeconds float64 `key:"skew_min_seconds"`
	SkewDataRatio  float64 `key:"skew_data_ratio"`

	FewTasksShare      float64 `key:"few_tasks_share"`
	FewTasksMinSeconds float64 `key:"few_tasks_min_seconds"`
	JoinRatio          float64 `key:"join_ratio"`
	JoinMinRows        float64 `key:"join_min_rows"`
	RepeatedReadMiB    float64 `key:"repeated_read_mib"`

	SpillMinMiB float64 `key:"spill_min_mib"`
	SpillShare  float64 `key:"spill_share"`
	GCShare     float64 `key:"gc_share"`

	TinyTasksCount  float64 `key:"tiny_tasks_count"`
	TinyTaskMillis  float64 `key:"tiny_task_ms"`
	SmallFilesCount float64 `key:"small_files_count"`
	SmallFileMiB    float64 `key:"small_file_mib"`
	BroadcastMiB    float64 `key:"broadcast_mib"`

	IdleShare             float64 `key:"idle_share"`
	IdleMinCoreSeconds    float64 `key:"idle_min_core_seconds"`
	DriverGapShare        float64 `key:"driver_gap_share"`
	QueryDriverShare      float64 `key:"query_driver_share"`
	QueryDriverMinSeconds float64 `key:"query_driver_min_seconds"`
	RetryShare            float64 `key:"retry_share"`

	MemoryUsedShare  float64 `key:"memory_used_share"`
	MemoryMinSamples float64 `key:"memory_min_samples"`

	CopiedRowsRatio      float64 `key:"copied_rows_ratio"`
	SkippingMinFiles     float64 `key:"skipping_min_files"`
	SkippingKeptShare    float64 `key:"skipping_kept_share"`
	SkippingMatchedShare float64 `key:"skipping_matched_share"`
	PlanningShare        float64 `key:"planning_share"`
	PlanningMinSeconds   float64 `key:"planning_min_seconds"`
	DeleteFilesCount     float64 `key:"delete_files_count"`
	DeleteFilesShare     float64 `key:"delete_files_share"`

	StreamMinBatches   float64 `key:"stream_min_batches"`
	StreamMinSeconds   float64 `key:"stream_min_seconds"`
	StreamOverrunShare float64 `key:"stream_overrun_share"`
	StreamBehindShare  float64 `key:"stream_behind_share"`
	StreamStateMinRows float64 `key:"stream_state_min_rows"`

	// A Hudi finding is material if what it concerns took this long.
	HudiMinSeconds            float64 `key:"hudi_min_seconds"`
	HudiTaggingShare          float64 `key:"hudi_tagging_share"`
	HudiSourceShare           float64 `key:"hudi_source_share"`
	HudiWriteShare            float64 `key:"hudi_write_share"`
	HudiSortShare             float64 `key:"hudi_sort_share"`
	HudiMetadataShare         float64 `key:"hudi_metadata_share"`
	HudiServiceShare          float64 `key:"hudi_service_share"`
	HudiUpkeepShare           float64 `key:"hudi_upkeep_share"`
	HudiMinorShare            float64 `key:"hudi_minor_share"`
	HudiDriverShare           float64 `key:"hudi_driver_share"`
	HudiLongTaskSeconds       float64 `key:"hudi_long_task_seconds"`
	HudiTinyTasksCount        float64 `key:"hudi_tiny_tasks_count"`
	HudiTinyTaskMillis        float64 `key:"hudi_tiny_task_ms"`
	HudiBloomRatio            float64 `key:"hudi_bloom_ratio"`
	HudiWriteRecordsPerSecond float64 `key:"hudi_write_records_per_second"`
	HudiGrowthCommits         float64 `key:"hudi_growth_commits"`
	HudiGrowthRatio           float64 `key:"hudi_growth_ratio"`
}

// Defaults returns the thresholds that apply without a config file.
func Defaults() Thresholds {
	return Thresholds{
		MinCoreSeconds: 60, MinCoreShare: 0.01,
		SkewRatio: 5, SkewMinSeconds: 10, SkewDataRatio: 3,
		FewTasksShare: 0.25, FewTasksMinSeconds: 10, JoinRatio: 10, JoinMinRows: 1e6, RepeatedReadMiB: 1024,
		SpillMinMiB: 256, SpillShare: 0.1, GCShare: 0.1,
		TinyTasksCount: 5000, TinyTaskMillis: 500,
		SmallFilesCount: 100, SmallFileMiB: 3, BroadcastMiB: 1024,
		IdleShare: 0.5, IdleMinCoreSeconds: 1800, DriverGapShare: 0.5, RetryShare: 0.1,
		QueryDriverShare: 0.25, QueryDriverMinSeconds: 10,
		MemoryUsedShare: 0.5, MemoryMinSamples: 10,

		CopiedRowsRatio: 20, SkippingMinFiles: 100, SkippingKeptShare: 0.01, SkippingMatchedShare: 0.1,
		PlanningShare: 0.3, PlanningMinSeconds: 60, DeleteFilesCount: 100, DeleteFilesShare: 0.2,

		StreamMinBatches: 8, StreamMinSeconds: 180, StreamOverrunShare: 0.8, StreamBehindShare: 0.25, StreamStateMinRows: 100_000,

		HudiMinSeconds: 30, HudiTaggingShare: 0.3, HudiSourceShare: 0.4, HudiWriteShare: 0.5,
		HudiSortShare: 0.3, HudiMetadataShare: 0.2, HudiServiceShare: 0.3, HudiUpkeepShare: 0.1,
		HudiMinorShare: 0.05, HudiDriverShare: 0.3, HudiLongTaskSeconds: 60,
		HudiTinyTasksCount: 1000, HudiTinyTaskMillis: 100, HudiBloomRatio: 10,
		HudiWriteRecordsPerSecond: 1000, HudiGrowthCommits: 20, HudiGrowthRatio: 2,
	}
}
