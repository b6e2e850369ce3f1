package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type (
	streamRow      = row[app.StreamHealth]
	streamBatchRow = row[app.StreamBatch]
)

var streamsTable = newAppTable("streams", "One row per run of a Structured Streaming query, as it stood at `seen_at`. In a long application a run has several, of which the latest counts.",
	func(a *app.Analysis) []app.StreamHealth { return a.Streams },
	columnar.Text("app_name", "As in `apps`.", func(r streamRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "As in `apps`.", func(r streamRow) string { return r.a.Identity.JobKey }),
	columnar.Text("stream_id", "The streaming query, across restarts.", func(r streamRow) string { return r.v.ID }),
	columnar.Text("stream_run_id", "This start of it.", func(r streamRow) string { return r.v.RunID }),
	columnar.Text("stream_name", "Its name.", func(r streamRow) string { return r.v.Name }),
	columnar.Time("started_at", "When the run started.", func(r streamRow) app.Time { return r.v.StartedAt }),
	columnar.Time("seen_at", "Its end, else the application's last event. The verdicts are of this moment.", func(r streamRow) app.Time { return r.v.SeenAt }),
	columnar.Text("status", "`active`, `stopped`, `restarted` after an error, or `died`.", func(r streamRow) app.StreamStatus { return r.v.Status }),
	columnar.Text("error_signature", "Of the failure that ended it, as in `failures`.", func(r streamRow) string { return r.v.Error }),
	columnar.Time("first_batch_at", "The start of the first batch that this row covers.", func(r streamRow) app.Time { return r.v.FirstBatchAt }),
	columnar.Time("last_batch_at", "The start of the last.", func(r streamRow) app.Time { return r.v.LastBatchAt }),
	columnar.OptInt("trigger_ms", "The trigger's interval, where the starts of its batches show it.", func(r streamRow) app.Opt[int64] { return r.v.TriggerMillis }),
	columnar.OptInt("recent_batch_ms", "The median of the batches by which `pace` was judged.", func(r streamRow) app.Opt[int64] { return r.v.RecentBatchMillis }),
	columnar.Text("pace", "`keeping_up`, `on_time`, `falling_behind`, `catching_up`, `idle` or `unknown`.", func(r streamRow) app.Pace { return r.v.Pace }),
	columnar.Text("pace_evidence", "Why.", func(r streamRow) string { return r.v.Evidence }),
	columnar.Time("fell_behind_at", "When it began to fall behind, if it still does.", func(r streamRow) app.Time { return r.v.BehindSince }),
	columnar.OptInt("behind_ms", "For how long it was falling behind, in all.", func(r streamRow) app.Opt[int64] { return r.v.BehindMillis }),
	columnar.Text("state_evidence", "NULL unless its state grows without bound.", func(r streamRow) string { return r.v.StateEvidence }),
)

var streamBatchesTable = newAppTable("stream_batches", "One row per progress report of a Structured Streaming query.",
	func(a *app.Analysis) []app.StreamBatch { return a.App.Batches },
	columnar.Text("stream_id", "The streaming query, across restarts.", func(r streamBatchRow) string { return r.v.StreamID }),
	columnar.Text("stream_run_id", "This start of it.", func(r streamBatchRow) string { return r.v.RunID }),
	columnar.Text("stream_name", "Its name.", func(r streamBatchRow) string { return r.v.Name }),
	columnar.Int("batch_id", "The micro-batch.", func(r streamBatchRow) int64 { return r.v.BatchID }),
	columnar.Time("started_at", "When the trigger fired.", func(r streamBatchRow) app.Time { return r.v.StartedAt }),
	columnar.OptInt("duration_ms", "The whole trigger: Spark's `triggerExecution`.", func(r streamBatchRow) app.Opt[int64] { return r.v.Millis() }),
	columnar.Counts("steps_ms", "Time by step, such as `addBatch`.", func(r streamBatchRow) []app.Count { return r.v.DurationsMillis }),
	columnar.OptInt("input_rows", "Rows from all sources.", func(r streamBatchRow) app.Opt[int64] { return r.v.InputRows }),
	columnar.OptInt("state_rows", "Rows in the state stores.", func(r streamBatchRow) app.Opt[int64] { return r.v.StateRows }),
	columnar.OptInt("state_memory_bytes", "Memory of the state stores.", func(r streamBatchRow) app.Opt[int64] { return r.v.StateMemoryBytes }),
	columnar.Text("sink", "The sink's description.", func(r streamBatchRow) string { return safetext.Cut(r.v.Sink, maxDescription) }),
	columnar.Bool("executed", "A batch ran. Up to 3.4, Spark also reports some triggers that found nothing.", func(r streamBatchRow) bool { return r.v.Ran() }),
	columnar.OptFloat("input_rows_per_second", "`input_rows` over the time since the trigger before. NULL for a run's first batch.", func(r streamBatchRow) app.Opt[float64] { return r.v.InputRate() }),
	columnar.OptFloat("processed_rows_per_second", "`input_rows` over `duration_ms`.", func(r streamBatchRow) app.Opt[float64] { return r.v.ProcessedRate() }),
	columnar.OptInt("output_rows", "Rows written, where the sink counts them.", func(r streamBatchRow) app.Opt[int64] { return r.v.OutputRows }),
	columnar.TextList("sources", "Each source's description, cut at 500 characters.", ofSources(func(s *app.StreamSource) string { return safetext.Cut(s.Description, maxDescription) })),
	columnar.TextList("start_offsets", "For each of `sources`, where the batch began: JSON, cut at 500 characters, or empty if it is not logged.", ofSources(func(s *app.StreamSource) string { return s.StartOffset })),
	columnar.TextList("end_offsets", "Where it ended.", ofSources(func(s *app.StreamSource) string { return s.EndOffset })),
	columnar.TextList("latest_offsets", "How far the source reached when the batch began.", ofSources(func(s *app.StreamSource) string { return s.LatestOffset })),
	columnar.OptInt("backlog_records", "Records that the sources had and the batch left. NULL unless each is Kafka or was read to its latest offset.", func(r streamBatchRow) app.Opt[int64] { return r.v.BacklogRecords() }),
	columnar.OptInt("backlog_bytes", "The backlog that Databricks' Delta and file sources report.", func(r streamBatchRow) app.Opt[int64] { return r.v.BacklogBytes() }),
	columnar.Time("watermark_at", "The watermark that the batch used.", func(r streamBatchRow) app.Time { return r.v.Watermark }),
	columnar.OptInt("watermark_lag_ms", "`started_at` minus that.", func(r streamBatchRow) app.Opt[int64] { return r.v.WatermarkLagMillis() }),
	columnar.Time("newest_event_at", "The latest event time that it read, in a query with a watermark.", func(r streamBatchRow) app.Time { return r.v.NewestEventAt }),
	columnar.OptInt("state_rows_removed", "Rows that left the state stores.", func(r streamBatchRow) app.Opt[int64] { return r.v.RemovedStateRows() }),
	columnar.OptInt("late_rows", "Rows dropped for being older than the watermark.", func(r streamBatchRow) app.Opt[int64] { return r.v.LateRows() }),
)

// maxDescription bounds text that each batch repeats. Kafka's lists every topic, or every partition.
const maxDescription = 500

func ofSources(text func(*app.StreamSource) string) func(streamBatchRow) []string {
	return func(r streamBatchRow) []string {
		texts := make([]string, len(r.v.Sources))
		for i := range texts {
			texts[i] = text(&r.v.Sources[i])
		}
		return texts
	}
}
