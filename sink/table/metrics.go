package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// Groups of columns that several tables share.

func taskCountColumns[R any](c func(R) *app.TaskCounts) []columnar.Column[R] {
	return []columnar.Column[R]{
		columnar.Int("tasks_started", "Task attempts whose start is in the log.", func(r R) int64 { return c(r).Started }),
		columnar.Int("tasks_seen", "Task attempts whose end is in the log.", func(r R) int64 { return c(r).Seen() }),
		columnar.Int("tasks_complete", "Task attempts that succeeded.", func(r R) int64 { return c(r).Complete }),
		columnar.Int("tasks_failed", "Task attempts that failed. Like the History Server, this includes `tasks_resubmitted`.", func(r R) int64 { return c(r).Failed }),
		columnar.Int("tasks_killed", "Task attempts that were killed.", func(r R) int64 { return c(r).Killed }),
		columnar.Int("tasks_resubmitted", "Finished tasks whose output was lost.", func(r R) int64 { return c(r).Resubmitted }),
		columnar.Int("tasks_speculative", "Speculative copies.", func(r R) int64 { return c(r).Speculative }),
	}
}

// mainMetricColumns are the task metrics that applications have as well as stages.
func mainMetricColumns[R any](m func(R) *app.TaskMetrics) []columnar.Column[R] {
	return []columnar.Column[R]{
		columnar.Int("task_time_ms", "Finish minus launch, summed over all ended tasks, successful or not, as the following metrics are.", func(r R) int64 { return m(r).TaskTimeMillis }),
		columnar.Int("failed_task_time_ms", "The part of `task_time_ms` in failed tasks.", func(r R) int64 { return m(r).FailedTimeMillis }),
		columnar.Int("killed_task_time_ms", "The part of `task_time_ms` in killed tasks.", func(r R) int64 { return m(r).KilledTimeMillis }),
		columnar.Int("speculative_task_time_ms", "The part of `task_time_ms` in speculative copies, however they ended.", func(r R) int64 { return m(r).SpeculativeTimeMillis }),
		columnar.Int("executor_run_ms", "Time running task code.", func(r R) int64 { return m(r).ExecutorRunMillis }),
		columnar.Int("executor_cpu_ns", "CPU time of the tasks' JVM threads.", func(r R) int64 { return m(r).ExecutorCPUNanos }),
		columnar.Int("gc_ms", "Garbage collection while tasks ran.", func(r R) int64 { return m(r).GCMillis }),
		columnar.OptFloat("gc_fraction", "`gc_ms` over `executor_run_ms`.", func(r R) app.Opt[float64] { return m(r).GCFraction() }),
		columnar.Int("input_bytes", "Read from sources and cached blocks.", func(r R) int64 { return m(r).InputBytes }),
		columnar.Int("input_records", "Records in `input_bytes`.", func(r R) int64 { return m(r).InputRecords }),
		columnar.Int("output_bytes", "Written through Spark's writers. Hudi's writes are not counted; see `hudi_commits`.", func(r R) int64 { return m(r).OutputBytes }),
		columnar.Int("output_records", "Records in `output_bytes`.", func(r R) int64 { return m(r).OutputRecords }),
		columnar.Int("shuffle_read_bytes", "Read from shuffles, local and remote.", func(r R) int64 { return m(r).ShuffleReadBytes() }),
		columnar.Int("shuffle_read_records", "Records in `shuffle_read_bytes`.", func(r R) int64 { return m(r).ShuffleReadRecords }),
		columnar.Int("shuffle_write_bytes", "Written to shuffles.", func(r R) int64 { return m(r).ShuffleWriteBytes }),
		columnar.Int("shuffle_write_records", "Records in `shuffle_write_bytes`.", func(r R) int64 { return m(r).ShuffleWriteRecords }),
		columnar.Int("memory_spilled_bytes", "Spilled data's size in memory. Never add it to `disk_spilled_bytes`: it is the same data.", func(r R) int64 { return m(r).MemorySpilledBytes }),
		columnar.Int("disk_spilled_bytes", "Spilled data's size on disk.", func(r R) int64 { return m(r).DiskSpilledBytes }),
		columnar.OptInt("peak_execution_memory_bytes", "The largest of any one task. Spark 3.0 and later.", func(r R) app.Opt[int64] { return m(r).PeakExecutionMemoryBytes }),
	}
}

func minorMetricColumns[R any](m func(R) *app.TaskMetrics) []columnar.Column[R] {
	return []columnar.Column[R]{
		columnar.Int("deserialize_ms", "Time deserializing tasks.", func(r R) int64 { return m(r).DeserializeMillis }),
		columnar.Int("deserialize_cpu_ns", "CPU time deserializing tasks.", func(r R) int64 { return m(r).DeserializeCPUNanos }),
		columnar.Int("result_size_bytes", "Results sent to the driver.", func(r R) int64 { return m(r).ResultSizeBytes }),
		columnar.Int("result_serialization_ms", "Time serializing results.", func(r R) int64 { return m(r).ResultSerializationMillis }),
		columnar.Int("shuffle_local_bytes", "The part of `shuffle_read_bytes` from local disk.", func(r R) int64 { return m(r).ShuffleLocalBytes }),
		columnar.Int("shuffle_remote_bytes", "The part of `shuffle_read_bytes` from other executors.", func(r R) int64 { return m(r).ShuffleRemoteBytes }),
		columnar.Int("shuffle_remote_to_disk_bytes", "Remote blocks too large to fetch into memory.", func(r R) int64 { return m(r).ShuffleRemoteToDiskBytes }),
		columnar.OptInt("shuffle_merged_bytes", "Read through push-based shuffle. NULL where Spark does not report it.", func(r R) app.Opt[int64] { return m(r).ShuffleMergedBytes }),
		columnar.Int("shuffle_local_blocks", "Local shuffle blocks read.", func(r R) int64 { return m(r).ShuffleLocalBlocks }),
		columnar.Int("shuffle_remote_blocks", "Remote shuffle blocks read.", func(r R) int64 { return m(r).ShuffleRemoteBlocks }),
		columnar.Int("shuffle_fetch_wait_ms", "Time blocked on shuffle blocks.", func(r R) int64 { return m(r).ShuffleFetchWaitMillis }),
		columnar.OptInt("shuffle_remote_requests_ms", "Time in remote shuffle requests. NULL where Spark does not report it.", func(r R) app.Opt[int64] { return m(r).ShuffleRemoteRequestsMillis }),
		columnar.Int("shuffle_write_ns", "Time writing shuffle files.", func(r R) int64 { return m(r).ShuffleWriteNanos }),
	}
}

// spreadColumns declares prefix_min_unit to prefix_max_unit.
func spreadColumns[R any](prefix, unit, what string, spread func(R) *app.Spread) []columnar.Column[R] {
	column := func(point, doc string, pick func(*app.Spread) int64) columnar.Column[R] {
		return columnar.OptInt(prefix+"_"+point+"_"+unit, doc+" "+what+" of a successful task.", func(r R) app.Opt[int64] {
			s := spread(r)
			return known(pick(s), s.N > 0)
		})
	}
	return []columnar.Column[R]{
		column("min", "Least", func(s *app.Spread) int64 { return s.Min }),
		column("p25", "25th percentile of the", func(s *app.Spread) int64 { return s.P25 }),
		column("p50", "Median", func(s *app.Spread) int64 { return s.P50 }),
		column("p75", "75th percentile of the", func(s *app.Spread) int64 { return s.P75 }),
		column("p95", "95th percentile of the", func(s *app.Spread) int64 { return s.P95 }),
		column("p99", "99th percentile of the", func(s *app.Spread) int64 { return s.P99 }),
		column("max", "Greatest", func(s *app.Spread) int64 { return s.Max }),
	}
}

func labelColumns[R any](l func(R) *app.Labels) []columnar.Column[R] {
	return []columnar.Column[R]{
		columnar.Text("description", "The job description that it ran under.", func(r R) string { return l(r).Description }),
		columnar.Text("job_group", "The job group.", func(r R) string { return l(r).Group }),
		columnar.Text("pool", "The fair scheduler's pool.", func(r R) string { return l(r).Pool }),
		columnar.OptInt("query_id", "The SQL execution; see `queries`.", func(r R) app.Opt[int64] { return l(r).QueryID }),
		columnar.Text("stream_id", "The Structured Streaming query.", func(r R) string { return l(r).StreamID }),
		columnar.OptInt("batch_id", "Its micro-batch; see `stream_batches`.", func(r R) app.Opt[int64] { return l(r).BatchID }),
	}
}
