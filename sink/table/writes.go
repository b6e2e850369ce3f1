package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type writeRow = row[app.Write]

var writesTable = newAppTable("writes", "One row per write or maintenance operation on a Hudi, Delta or Iceberg table. A count is NULL where the log lacks it, and for a write that failed.",
	func(a *app.Analysis) []app.Write { return a.Lakehouse.Writes },
	columnar.Text("app_name", "As in `apps`.", func(r writeRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "As in `apps`.", func(r writeRow) string { return r.a.Identity.JobKey }),
	columnar.Int("write_id", "Numbers an application's writes by start, from 0; see `stages.write_id`.", func(r writeRow) int { return r.a.Earlier.Writes + r.i }),
	columnar.Text("format", "`hudi`, `delta` or `iceberg`.", func(r writeRow) app.Format { return r.v.Table.Format }),
	columnar.Text("table_name", "As in `table_access`.", func(r writeRow) string { return r.v.Table.String() }),
	columnar.Text("table_path", "As in `table_access`.", func(r writeRow) string { return r.v.Table.Path }),
	columnar.Text("operation", "Such as `MERGE`, `APPEND` or `COMPACTION`, in words that the formats share.", func(r writeRow) app.Operation { return r.v.Operation }),
	columnar.Text("command", "The format's own word, such as `OPTIMIZE`, `merge-on-read` or `bulk_insert`.", func(r writeRow) string { return r.v.Command }),
	columnar.Bool("failed", "It ended in an error.", func(r writeRow) bool { return r.v.Failed }),
	columnar.OptInt("query_id", "The SQL execution of its statement.", func(r writeRow) app.Opt[int64] { return r.v.QueryID }),
	columnar.OptInt("hudi_span_id", "Its row in `hudi_spans`, through which a timeline gives Hudi's counts.", func(r writeRow) app.Opt[int] { return numberedFrom(r.a.Earlier.HudiSpans, r.v.HudiSpan) }),
	columnar.Text("stream_id", "The Structured Streaming query that made it.", func(r writeRow) string { return r.v.StreamID }),
	columnar.OptInt("batch_id", "Its micro-batch.", func(r writeRow) app.Opt[int64] { return r.v.BatchID }),
	columnar.Time("started_at", "Its statement's start; for Hudi, its first job's.", func(r writeRow) app.Time { return r.v.Start }),
	columnar.Time("ended_at", "Its statement's end; for Hudi, its last job's.", func(r writeRow) app.Time { return r.v.End }),
	columnar.OptInt("duration_ms", "End minus start.", func(r writeRow) app.Opt[int64] { return r.v.Millis() }),
	columnar.Counts("phases_ms", "Elapsed time by phase. Stages of different phases that run at once share that time equally.", func(r writeRow) []app.Count { return r.v.PhaseMillis }),
	columnar.OptInt("driver_ms", "The rest of its duration, when none of its stages ran.", func(r writeRow) app.Opt[int64] { return r.v.DriverMillis }),
	columnar.Int("stage_count", "Its stage attempts that ran.", func(r writeRow) int { return len(r.v.Stages) }),
	columnar.Int("task_time_ms", "The task time of those stages.", func(r writeRow) int64 { return r.a.App.TaskMillis(r.v.Stages) }),
	columnar.OptInt("source_rows", "The rows of a MERGE's source.", func(r writeRow) app.Opt[int64] { return r.v.SourceRows }),
	columnar.OptInt("rows_inserted", "New rows.", func(r writeRow) app.Opt[int64] { return r.v.RowsInserted }),
	columnar.OptInt("rows_updated", "Rows that it changed.", func(r writeRow) app.Opt[int64] { return r.v.RowsUpdated }),
	columnar.OptInt("rows_deleted", "Rows that it deleted.", func(r writeRow) app.Opt[int64] { return r.v.RowsDeleted }),
	columnar.OptInt("rows_copied", "Rows written again unchanged, because their file was.", func(r writeRow) app.Opt[int64] { return r.v.RowsCopied }),
	columnar.OptInt("rows_written", "Rows written to data files, copies included.", func(r writeRow) app.Opt[int64] { return r.v.RowsWritten }),
	columnar.OptInt("rows_matched", "Iceberg: the table's rows that its condition matched, which is at least those updated and deleted.", func(r writeRow) app.Opt[int64] { return r.v.RowsMatched }),
	columnar.OptInt("rows_in_matched_files", "Iceberg's copy-on-write: all rows of the files that it rewrote.", func(r writeRow) app.Opt[int64] { return r.v.RowsInMatchedFiles }),
	columnar.OptInt("files_added", "New data files.", func(r writeRow) app.Opt[int64] { return r.v.FilesAdded }),
	columnar.OptInt("files_removed", "Data files that left the table.", func(r writeRow) app.Opt[int64] { return r.v.FilesRemoved }),
	columnar.OptInt("delete_files_added", "Iceberg's new delete files.", func(r writeRow) app.Opt[int64] { return r.v.DeleteFilesAdded }),
	columnar.OptInt("bytes_added", "The size of its new files.", func(r writeRow) app.Opt[int64] { return r.v.BytesAdded }),
	columnar.OptInt("bytes_removed", "The size of the files that left.", func(r writeRow) app.Opt[int64] { return r.v.BytesRemoved }),
	columnar.OptInt("files_searched", "Files that skipping left to be read for matches.", func(r writeRow) app.Opt[int64] { return r.v.FilesSearched }),
	columnar.OptInt("files_matched", "Those in which it found any.", func(r writeRow) app.Opt[int64] { return r.v.FilesMatched }),
	columnar.OptInt("files_skipped", "Files that skipping ruled out. Iceberg does not count those in a manifest that it skipped whole.", func(r writeRow) app.Opt[int64] { return r.v.FilesSkipped }),
)
