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

// taskSums are the metrics of a stage or an application, with what the log leaves unknown of them.
type taskSums struct {
	*app.TaskMetrics
	unlogged app.OptionalMetrics
	unseen   bool // tasks ran, and the log has the end of none
}

func sumsOfUsage(u *app.Usage) taskSums {
	return taskSums{&u.Metrics, u.Unlogged, !u.Sum(0).Valid}
}

func sumsOfStage(r stageRow) taskSums {
	return taskSums{&r.v.Metrics, r.a.App.Usage.Unlogged, !r.v.Sum(0).Valid}
}

func sum[R any](of func(R) taskSums, name, doc string, pick func(*app.TaskMetrics) int64) columnar.Column[R] {
	return optionalSum(of, name, doc, 0, pick)
}

func optionalSum[R any](of func(R) taskSums, name, doc string, metric app.OptionalMetrics, pick func(*app.TaskMetrics) int64) columnar.Column[R] {
	return columnar.OptInt(name, doc, func(r R) app.Opt[int64] {
		sums := of(r)
		return known(pick(sums.TaskMetrics), !sums.unseen && sums.unlogged&metric == 0)
	})
}

// mainMetricColumns are the task metrics that applications have as well as stages.
func mainMetricColumns[R any](of func(R) taskSums) []columnar.Column[R] {
	return []columnar.Column[R]{
		sum(of, "task_time_ms", "Finish minus launch, summed over all ended tasks, successful or not, as the following metrics are. They are NULL if tasks ran and the log has the end of none.", func(m *app.TaskMetrics) int64 { return m.TaskTimeMillis }),
		sum(of, "failed_task_time_ms", "The part of `task_time_ms` in failed tasks.", func(m *app.TaskMetrics) int64 { return m.FailedTimeMillis }),
		sum(of, "killed_task_time_ms", "The part of `task_time_ms` in killed tasks.", func(m *app.TaskMetrics) int64 { return m.KilledTimeMillis }),
		sum(of, "speculative_task_time_ms", "The part of `task_time_ms` in speculative copies, however they ended.", func(m *app.TaskMetrics) int64 { return m.SpeculativeTimeMillis }),
		sum(of, "executor_run_ms", "Time running task code.", func(m *app.TaskMetrics) int64 { return m.ExecutorRunMillis }),
		optionalSum(of, "executor_cpu_ns", "CPU time of the tasks' JVM threads. Spark 2.1 and later.", app.CPUTimeMetrics, func(m *app.TaskMetrics) int64 { return m.ExecutorCPUNanos }),
		sum(of, "gc_ms", "Garbage collection while tasks ran.", func(m *app.TaskMetrics) int64 { return m.GCMillis }),
		columnar.OptFloat("gc_fraction", "`gc_ms` over `executor_run_ms`.", func(r R) app.Opt[float64] { return of(r).GCFraction() }),
		sum(of, "input_bytes", "Read from sources and cached blocks.", func(m *app.TaskMetrics) int64 { return m.InputBytes }),
		sum(of, "input_records", "Records in `input_bytes`.", func(m *app.TaskMetrics) int64 { return m.InputRecords }),
		sum(of, "output_bytes", "Written through Spark's writers. Hudi's writes are not counted; see `hudi_commits`.", func(m *app.TaskMetrics) int64 { return m.OutputBytes }),
		sum(of, "output_records", "Records in `output_bytes`.", func(m *app.TaskMetrics) int64 { return m.OutputRecords }),
		sum(of, "shuffle_read_bytes", "Read from shuffles, local and remote.", func(m *app.TaskMetrics) int64 { return m.ShuffleReadBytes() }),
		sum(of, "shuffle_read_records", "Records in `shuffle_read_bytes`.", func(m *app.TaskMetrics) int64 { return m.ShuffleReadRecords }),
		sum(of, "shuffle_write_bytes", "Written to shuffles.", func(m *app.TaskMetrics) int64 { return m.ShuffleWriteBytes }),
		sum(of, "shuffle_write_records", "Records in `shuffle_write_bytes`.", func(m *app.TaskMetrics) int64 { return m.ShuffleWriteRecords }),
		sum(of, "memory_spilled_bytes", "Spilled data's size in memory. Never add it to `disk_spilled_bytes`: it is the same data.", func(m *app.TaskMetrics) int64 { return m.MemorySpilledBytes }),
		sum(of, "disk_spilled_bytes", "Spilled data's size on disk.", func(m *app.TaskMetrics) int64 { return m.DiskSpilledBytes }),
		columnar.OptInt("peak_execution_memory_bytes", "The largest of any one task. Spark 3.0 and later.", func(r R) app.Opt[int64] { return of(r).PeakExecutionMemoryBytes }),
	}
}

func minorMetricColumns[R any](of func(R) taskSums) []columnar.Column[R] {
	return []columnar.Column[R]{
		sum(of, "deserialize_ms", "Time deserializing tasks.", func(m *app.TaskMetrics) int64 { return m.DeserializeMillis }),
		optionalSum(of, "deserialize_cpu_ns", "CPU time deserializing tasks. Spark 2.1 and later.", app.CPUTimeMetrics, func(m *app.TaskMetrics) int64 { return m.DeserializeCPUNanos }),
		sum(of, "result_size_bytes", "Results sent to the driver.", func(m *app.TaskMetrics) int64 { return m.ResultSizeBytes }),
		sum(of, "result_serialization_ms", "Time serializing results.", func(m *app.TaskMetrics) int64 { return m.ResultSerializationMillis }),
		sum(of, "shuffle_local_bytes", "The part of `shuffle_read_bytes` from local disk.", func(m *app.TaskMetrics) int64 { return m.ShuffleLocalBytes }),
		sum(of, "shuffle_remote_bytes", "The part of `shuffle_read_bytes` from other executors.", func(m *app.TaskMetrics) int64 { return m.ShuffleRemoteBytes }),
		optionalSum(of, "shuffle_remote_to_disk_bytes", "Remote blocks too large to fetch into memory. Spark 2.3 and later.", app.RemoteToDiskMetric, func(m *app.TaskMetrics) int64 { return m.ShuffleRemoteToDiskBytes }),
		columnar.OptInt("shuffle_merged_bytes", "Read through push-based shuffle. NULL where Spark does not report it.", func(r R) app.Opt[int64] { return of(r).ShuffleMergedBytes }),
		sum(of, "shuffle_local_blocks", "Local shuffle blocks read.", func(m *app.TaskMetrics) int64 { return m.ShuffleLocalBlocks }),
		sum(of, "shuffle_remote_blocks", "Remote shuffle blocks read.", func(m *app.TaskMetrics) int64 { return m.ShuffleRemoteBlocks }),
		sum(of, "shuffle_fetch_wait_ms", "Time blocked on shuffle blocks.", func(m *app.TaskMetrics) int64 { return m.ShuffleFetchWaitMillis }),
		columnar.OptInt("shuffle_remote_requests_ms", "Time in remote shuffle requests. NULL where Spark does not report it.", func(r R) app.Opt[int64] { return of(r).ShuffleRemoteRequestsMillis }),
		sum(of, "shuffle_write_ns", "Time writing shuffle files.", func(m *app.TaskMetrics) int64 { return m.ShuffleWriteNanos }),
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
