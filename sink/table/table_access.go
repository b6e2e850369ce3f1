package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type accessRow = row[app.Access]

var tableAccessTable = newAppTable("table_access", "One row per statement, table and direction. A statement is a SQL execution with those that are nested in it.",
	func(a *app.Analysis) []app.Access { return a.Lineage.Accesses },
	columnar.Text("app_name", "As in `apps`.", func(r accessRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "As in `apps`.", func(r accessRow) string { return r.a.Identity.JobKey }),
	columnar.OptInt("query_id", "The statement's SQL execution. NULL for Hudi's work outside SQL, where each commit counts as a statement.", func(r accessRow) app.Opt[int64] { return r.v.QueryID }),
	columnar.Text("query_key", "As in `queries`.", accessQueryKey),
	columnar.Time("started_at", "When the statement started.", func(r accessRow) app.Time { return r.v.StartedAt }),
	columnar.Bool("failed", "The statement failed, so a write may have left nothing.", func(r accessRow) bool { return r.v.Failed }),
	columnar.Text("direction", "`read` or `write`.", func(r accessRow) app.Direction { return r.v.Direction }),
	columnar.Text("table_name", "The catalog's name, without `spark_catalog`, if the application shows it anywhere; else the path. Or a JDBC table, or a Kafka topic.", func(r accessRow) string { return r.v.Table.String() }),
	columnar.Text("table_path", "The table's root, without partitions and without the scheme `file:`. `s3a` and `s3n` are written `s3`.", func(r accessRow) string { return r.v.Table.Path }),
	columnar.Text("format", "`hudi`, `delta`, `iceberg`, `hive`, `jdbc`, `kafka`, or a file format such as `parquet`.", func(r accessRow) app.Format { return r.v.Table.Format }),
	columnar.Text("operation", "Of a write, as in `writes`.", func(r accessRow) app.Operation { return r.v.Operation }),
	columnar.Bool("for_write", "A read of the table that the same statement writes, as a MERGE makes.", func(r accessRow) bool { return r.v.ForWrite }),
	columnar.OptInt("bytes", "The size of the files that were written, or chosen to be read. A scan may read only some of their columns.", func(r accessRow) app.Opt[int64] { return r.v.Bytes }),
	columnar.OptInt("rows", "Rows that its scans returned, or that were written. A table that is scanned twice counts twice.", func(r accessRow) app.Opt[int64] { return r.v.Rows }),
	columnar.OptInt("files", "Files read or written.", func(r accessRow) app.Opt[int64] { return r.v.Files }),
	columnar.OptInt("task_time_ms", "Of the stages that read or wrote it. A stage that served several rows is shared equally, so sums count nothing twice.", func(r accessRow) app.Opt[int64] { return r.v.TaskMillis }),
	columnar.Int("query_task_time_ms", "Of the whole statement; the same in each of its rows.", func(r accessRow) int64 { return r.v.StatementTaskMillis }),
)

func accessQueryKey(r accessRow) string {
	if i, known := r.a.App.QueryIndex(r.v.QueryID.V); known && r.v.QueryID.Valid {
		return at(r.a.Identity.Queries, i).Key
	}
	return ""
}
