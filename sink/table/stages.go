package table

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type stageRow = row[app.Stage]

var stagesTable = newAppTable("stages",
	"One row per stage attempt, skipped ones too. Percentiles are exact and nearest-rank, or NULL if tasks are missing. Bytes and records read are input plus shuffle.",
	func(a *app.Analysis) []app.Stage { return a.App.Stages },
	slices.Concat(
		stageFactColumns,
		labelColumns(func(r stageRow) *app.Labels { return &r.v.Labels }),
		taskCountColumns(func(r stageRow) *app.TaskCounts { return &r.v.Tasks }),
		mainMetricColumns(sumsOfStage),
		minorMetricColumns(sumsOfStage),
		spreadColumns("task_time", "ms", "time", func(r stageRow) *app.Spread { return &r.v.TaskTimeMillis }),
		spreadColumns("task_read", "bytes", "bytes read", func(r stageRow) *app.Spread { return &r.v.ReadBytes }),
		stageSkewColumns,
		stageHudiColumns,
		stageTableColumns,
	)...)

var stageFactColumns = []columnar.Column[stageRow]{
	columnar.Text("app_name", "As in `apps`.", func(r stageRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "As in `apps`.", func(r stageRow) string { return r.a.Identity.JobKey }),
	columnar.Text("user_name", "As in `apps`.", func(r stageRow) string { return r.a.App.User }),
	columnar.Text("spark_version", "As in `apps`.", func(r stageRow) string { return r.a.App.SparkVersion }),
	columnar.Time("app_started_at", "`apps.started_at`.", func(r stageRow) app.Time { return r.a.App.StartedAt }),
	columnar.Int("stage_id", "Spark's stage id.", func(r stageRow) int { return r.v.ID }),
	columnar.Int("stage_attempt", "The attempt, from 0.", func(r stageRow) int { return r.v.Attempt }),
	columnar.Text("stage_key", "The same stage across runs of one job. Stages that repeat the same work share it: add them up.", func(r stageRow) string { return at(r.a.Identity.Stages, r.i).Key }),
	columnar.Text("stage_key_source", "How `stage_key` was derived: `hudi`, `plan` or `call_site`.", func(r stageRow) app.StageKeySource { return at(r.a.Identity.Stages, r.i).Source }),
	columnar.Text("stage_label", "What the stage does, in a few words.", func(r stageRow) string { return at(r.a.Identity.Stages, r.i).Label }),
	columnar.Text("name", "Spark's name for it: the short call site.", func(r stageRow) string { return r.v.Name }),
	columnar.Text("status", "`COMPLETE`, `FAILED`, `SKIPPED`, `ACTIVE` or `PENDING`.", func(r stageRow) app.StageStatus { return r.v.Status }),
	columnar.Time("submitted_at", "When it was submitted.", func(r stageRow) app.Time { return r.v.SubmittedAt }),
	columnar.Time("completed_at", "When it ended.", func(r stageRow) app.Time { return r.v.CompletedAt }),
	columnar.OptInt("duration_ms", "Completion minus submission. Stages overlap, so a sum is not elapsed time.", func(r stageRow) app.Opt[int64] { return r.v.DurationMillis() }),
	columnar.Text("failure_reason", "Why the stage failed.", func(r stageRow) string { return r.v.FailureReason }),
	columnar.Counts("task_failures", "Tasks that did not succeed, by reason and exception class.", func(r stageRow) []app.Count { return r.v.TaskFailures }),
	columnar.IntList("parent_ids", "The stages whose output it reads.", func(r stageRow) []int { return r.v.ParentIDs }),
	columnar.OptInt("job_id", "The job that ran it, else the first that listed it.", func(r stageRow) app.Opt[int] { return r.v.JobID }),
	columnar.Int("resource_profile_id", "The resource profile; 0 is the default.", func(r stageRow) int { return r.v.ResourceProfileID }),
	columnar.Int("num_tasks", "Tasks expected; compare `tasks_seen`.", func(r stageRow) int64 { return r.v.NumTasks }),
}

var stageSkewColumns = []columnar.Column[stageRow]{
	columnar.OptInt("task_read_p50_records", "Median records read by a successful task.", func(r stageRow) app.Opt[int64] { return known(r.v.ReadRecords.P50, r.v.ReadRecords.N > 0) }),
	columnar.OptInt("task_read_max_records", "Most records read by a successful task.", func(r stageRow) app.Opt[int64] { return known(r.v.ReadRecords.Max, r.v.ReadRecords.N > 0) }),
	columnar.OptFloat("time_skew", "`task_time_max_ms` over `task_time_p50_ms`.", func(r stageRow) app.Opt[float64] { return r.v.TaskTimeMillis.Skew() }),
	columnar.OptFloat("read_skew", "`task_read_max_bytes` over `task_read_p50_bytes`.", func(r stageRow) app.Opt[float64] { return r.v.ReadBytes.Skew() }),
	columnar.Text("slowest_host", "Where the slowest successful task ran.", func(r stageRow) string { return r.v.Slowest.Host }),
	columnar.Text("slowest_executor_id", "Its executor.", func(r stageRow) string { return r.v.Slowest.ExecutorID }),
	columnar.OptInt("slowest_read_bytes", "What it read. Near the median means a straggler, not uneven data.", func(r stageRow) app.Opt[int64] { return known(r.v.Slowest.ReadBytes, r.v.ReadBytes.N > 0) }),
}

var stageHudiColumns = []columnar.Column[stageRow]{
	columnar.Text("hudi_table", "The Hudi table. The `hudi_` columns are NULL outside Hudi applications and for stages that never ran.", func(r stageRow) string { return hudiStage(r).Table }),
	columnar.Text("hudi_operation", "The write or table service.", func(r stageRow) app.HudiOperation { return hudiStage(r).Operation }),
	columnar.Text("hudi_operation_source", "The evidence that decided the operation.", func(r stageRow) string { return hudiStage(r).OperationSource }),
	columnar.Text("hudi_phase", "The step of the operation.", func(r stageRow) app.Phase { return hudiStage(r).Phase }),
	columnar.Text("hudi_phase_source", "The evidence that decided the phase.", func(r stageRow) string { return hudiStage(r).PhaseSource }),
	columnar.Text("hudi_sub_phase", "The step within the phase.", func(r stageRow) string { return hudiStage(r).SubPhase }),
	columnar.Text("hudi_module", "The class in the job's label.", func(r stageRow) string { return hudiStage(r).Module }),
	columnar.OptBool("hudi_metadata_table", "It works on the table's metadata table.", func(r stageRow) app.Opt[bool] { return known(hudiStage(r).MetadataTable, hudiStage(r).Phase != "") }),
	columnar.OptInt("hudi_span_id", "The commit or table service; see `hudi_spans`.", func(r stageRow) app.Opt[int] { return numberedFrom(r.a.Earlier.HudiSpans, hudiStage(r).Span) }),
}

var stageTableColumns = []columnar.Column[stageRow]{
	columnar.Text("table_format", "`hudi`, `delta` or `iceberg`. This and the next five are NULL for a stage that did no work for such a table.", func(r stageRow) app.Format { return tableStage(r).Table.Format }),
	columnar.Text("table_name", "The table that its write changes, or whose log it reads, as in `table_access`.", func(r stageRow) string { return tableStage(r).Table.String() }),
	columnar.Text("table_path", "That table's path.", func(r stageRow) string { return tableStage(r).Table.Path }),
	columnar.Text("operation", "As in `writes`, or `READ` where it replays a log or skips files for a query.", func(r stageRow) app.Operation { return tableStage(r).Operation }),
	columnar.Text("phase", "The step of the operation.", func(r stageRow) app.Phase { return tableStage(r).Phase }),
	columnar.OptInt("write_id", "The operation; see `writes`.", func(r stageRow) app.Opt[int] { return numberedFrom(r.a.Earlier.Writes, tableStage(r).Write) }),
}

func tableStage(r stageRow) app.TableStage { return r.a.Lakehouse.Stage(r.i) }

var noHudiStage app.HudiStage

func hudiStage(r stageRow) *app.HudiStage {
	if stages := hudiOf(r.a).Stages; r.i < len(stages) {
		return &stages[r.i]
	}
	return &noHudiStage
}
