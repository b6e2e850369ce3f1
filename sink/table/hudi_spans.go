package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type hudiSpanRow = row[app.HudiSpan]

var hudiSpansTable = newAppTable("hudi_spans", "One row per Hudi commit or table service that a log shows.",
	func(a *app.Analysis) []app.HudiSpan { return hudiOf(a).Spans },
	columnar.Text("app_name", "As in `apps`.", func(r hudiSpanRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "As in `apps`.", func(r hudiSpanRow) string { return r.a.Identity.JobKey }),
	columnar.Int("span_id", "Numbers an application's spans by start, from 0; see `stages.hudi_span_id`.", func(r hudiSpanRow) int { return r.a.Earlier.HudiSpans + r.i }),
	columnar.Text("hudi_table", "The table's name.", func(r hudiSpanRow) string { return r.v.Table }),
	columnar.Text("base_path", "The table's path, as the log gives it.", func(r hudiSpanRow) string { return r.v.BasePath }),
	columnar.Text("instant", "The instant, if the log names it.", func(r hudiSpanRow) string { return r.v.Instant }),
	columnar.Text("operation", "The write or table service.", func(r hudiSpanRow) app.HudiOperation { return r.v.Operation }),
	columnar.Text("write_type", "The kind of write, such as `upsert`.", func(r hudiSpanRow) string { return r.v.WriteType }),
	columnar.Text("index_type", "The index seen at work.", func(r hudiSpanRow) string { return r.v.IndexType }),
	columnar.Bool("failed", "One of its jobs failed.", func(r hudiSpanRow) bool { return r.v.Failed }),
	columnar.Text("stream_id", "The Structured Streaming query that made it.", func(r hudiSpanRow) string { return r.v.StreamID }),
	columnar.OptInt("batch_id", "Its micro-batch.", func(r hudiSpanRow) app.Opt[int64] { return r.v.BatchID }),
	columnar.Time("started_at", "Its first job's start.", func(r hudiSpanRow) app.Time { return r.v.Start }),
	columnar.Time("ended_at", "Its last job's end.", func(r hudiSpanRow) app.Time { return r.v.End }),
	columnar.OptInt("duration_ms", "End minus start.", func(r hudiSpanRow) app.Opt[int64] { return r.v.Millis() }),
	columnar.Counts("phases_ms", "Elapsed time by phase. Stages of different phases that run at once share that time equally.", func(r hudiSpanRow) []app.Count { return r.v.PhaseMillis }),
	columnar.Int("driver_ms", "The rest of the span, when none of its stages ran.", func(r hudiSpanRow) int64 { return r.v.DriverMillis }),
	columnar.Int("stage_count", "Its stage attempts that ran.", func(r hudiSpanRow) int { return len(r.v.Stages) }),
	columnar.Int("task_time_ms", "The task time of those stages.", func(r hudiSpanRow) int64 { return r.a.App.TaskMillis(r.v.Stages) }),
)
