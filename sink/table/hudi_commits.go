package table

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// commitTables are the tables about the commits of a Hudi table. Their rows
// belong to that table, which the column "table_path" names.
var commitTables = []commitTable{hudiCommitsTable, hudiCommitStagesTable, hudiCommitLookupsTable}

// commitTable is a table with some rows for each commit.
type commitTable struct {
	*columnar.Schema
	appendRows func(block []byte, table *app.Timeline, commits []app.Commit) []byte
}

// commitItem is one row of a [commitTable]: the item v of a commit.
type commitItem[T any] struct {
	table *app.Timeline
	*app.Commit
	v *T
}

func (r commitItem[T]) writer() *app.SpanEvidence {
	if r.Writer == nil {
		return &app.SpanEvidence{}
	}
	return r.Writer
}

func newCommitTable[T any](name, doc string, items func(*app.Commit) []T, columns ...[]columnar.Column[commitItem[T]]) commitTable {
	type row = commitItem[T]
	table := columnar.NewTable(name, doc, append([]columnar.Column[row]{
		columnar.Text("table_path", "The table's canonical base URL.", func(r row) string { return r.table.Path }),
		columnar.Text("table_name", "Its name, which other tables may share.", func(r row) string { return r.table.Name }),
		columnar.Text("instant", "When the action was requested, on the writer's clock. A savepoint shares its commit's.", func(r row) string { return r.ID }),
	}, slices.Concat(columns...)...)...)
	return commitTable{table.Schema, func(block []byte, timeline *app.Timeline, commits []app.Commit) []byte {
		var rows []row
		for i := range commits {
			items := items(&commits[i])
			for j := range items {
				rows = append(rows, row{timeline, &commits[i], &items[j]})
			}
		}
		return table.Append(block, rows)
	}}
}

func writerColumns[T any]() []columnar.Column[commitItem[T]] {
	type row = commitItem[T]
	return []columnar.Column[row]{
		columnar.Text("app_id", "The application that made the commit.", func(r row) string { return r.WriterAppID() }),
		columnar.Text("app_attempt", "Its attempt.", func(r row) string { return r.writer().AppAttempt }),
		columnar.Text("app_key", "Joins the application's tables. NULL unless a log shows the commit being made.", func(r row) string { return r.writer().AppKey }),
		columnar.OptInt("span_id", "As in `hudi_spans`.", func(r row) app.Opt[int] { return known(r.writer().SpanID, r.Writer != nil) }),
	}
}

func volumeColumns[R any](of func(R) app.Opt[app.Volume]) []columnar.Column[R] {
	return []columnar.Column[R]{
		columnar.OptInt("files_written", "Base and log files written.", func(r R) app.Opt[int64] { return known(of(r).V.Files, of(r).Valid) }),
		columnar.OptInt("num_writes", "Records written, with the unchanged ones that were copied.", func(r R) app.Opt[int64] { return of(r).V.Records }),
		columnar.OptInt("num_inserts", "Records inserted. Table services count copies here too.", func(r R) app.Opt[int64] { return of(r).V.Inserts }),
		columnar.OptInt("num_update_writes", "Records updated.", func(r R) app.Opt[int64] { return of(r).V.Updates }),
		columnar.OptInt("num_deletes", "Records deleted.", func(r R) app.Opt[int64] { return of(r).V.Deletes }),
		columnar.OptInt("total_write_bytes", "Bytes written.", func(r R) app.Opt[int64] { return of(r).V.Bytes }),
	}
}

func lookupColumns[R any](of func(R) app.IndexLookup) []columnar.Column[R] {
	return []columnar.Column[R]{
		columnar.OptInt("rli_records_looked_up", "Records looked up in the record index. NULL without a look-up.", func(r R) app.Opt[int64] { return of(r).Records }),
		columnar.OptInt("rli_hits", "Those that were found.", func(r R) app.Opt[int64] { return of(r).Hits }),
		columnar.OptInt("rli_misses", "Those that were not.", func(r R) app.Opt[int64] { return of(r).Misses }),
		columnar.OptInt("rli_shards_read", "Shards of the index that were read.", func(r R) app.Opt[int64] { return of(r).Shards }),
		columnar.OptFloat("rli_hit_rate", "Hits over hits and misses.", func(r R) app.Opt[float64] { return of(r).HitRate() }),
		columnar.OptInt("rli_time_ms", "The look-up's time, summed over shards.", func(r R) app.Opt[int64] { return of(r).Millis }),
	}
}

type commitRow = commitItem[struct{}]

// ofWrites declares a counter that is known when the commit's write statistics are.
func ofWrites(name, doc string, value func(*app.CommitWrites) int64) columnar.Column[commitRow] {
	return columnar.OptInt(name, doc, func(r commitRow) app.Opt[int64] { return known(value(&r.Writes.V), r.Writes.Valid) })
}

var hudiCommitsTable = newCommitTable(HudiCommits, "One row per completed instant of a Hudi table's timeline.",
	func(*app.Commit) []struct{} { return make([]struct{}, 1) },
	[]columnar.Column[commitRow]{
		columnar.Text("action", "`commit`, `deltacommit`, `replacecommit`, `clean`, `rollback` and so on.", func(r commitRow) string { return r.Action }),
		columnar.Text("operation_type", "Of the three kinds of commit: `UPSERT`, `COMPACT` and so on.", func(r commitRow) string { return r.OperationType }),
		columnar.Text("operation", "As in `hudi_spans`. Sum only `WRITE_OPERATION` for what was ingested.", func(r commitRow) app.HudiOperation { return r.Operation }),
		columnar.Bool("archived", "It has left the active timeline.", func(r commitRow) bool { return r.Archived }),
		columnar.Text("completion_instant", "When it completed, on the writer's clock, where the timeline says.", func(r commitRow) string { return r.CompletionID }),
		columnar.Time("requested_at", "The instant in UTC.", func(r commitRow) app.Time { return r.RequestedAt }),
		columnar.Time("completed_at", "NULL for an active instant up to table version 6 whose file has been copied.", func(r commitRow) app.Time { return r.CompletedAt }),
		columnar.Text("zone_source", "What gave the writer's zone: `table`, `log` or `properties`.", func(r commitRow) string { return r.ZoneSource }),
		columnar.OptInt("duration_ms", "From request to completion, with any wait of a planned service.", func(r commitRow) app.Opt[int64] { return r.DurationMillis }),
	},
	volumeColumns(func(r commitRow) app.Opt[app.Volume] { return known(r.Writes.V.Volume, r.Writes.Valid) }),
	[]columnar.Column[commitRow]{
		columnar.OptFloat("write_amplification", "Records written over records changed. NULL for table services.", func(r commitRow) app.Opt[float64] { return r.WriteAmplification() }),
		ofWrites("partitions_written", "Partitions with a written file.", func(w *app.CommitWrites) int64 { return w.Partitions }),
		ofWrites("log_files_written", "The log files among the files.", func(w *app.CommitWrites) int64 { return w.LogFiles }),
		ofWrites("log_write_bytes", "The bytes written to them.", func(w *app.CommitWrites) int64 { return w.LogBytes }),
		ofWrites("small_files", "Base files written that are under 32 MiB.", func(w *app.CommitWrites) int64 { return w.SmallFiles }),
		columnar.OptInt("new_file_groups", "File groups that it started. NULL where the commit cannot tell.", func(r commitRow) app.Opt[int64] {
			return known(r.Writes.V.NewFileGroups, r.Writes.Valid && r.Writes.V.PossibleFileGroups == 0)
		}),
		ofWrites("replaced_file_groups", "File groups that it replaced.", func(w *app.CommitWrites) int64 { return w.ReplacedFileGroups }),
		ofWrites("write_errors", "Records that failed.", func(w *app.CommitWrites) int64 { return w.WriteErrors }),
		columnar.OptInt("files_deleted", "By a clean, rollback or restore.", func(r commitRow) app.Opt[int64] { return r.FilesDeleted }),
		columnar.OptInt("service_time_ms", "The time that one of those reports.", func(r commitRow) app.Opt[int64] { return r.TakenMillis }),
		columnar.TextList("rolled_back_instants", "The instants that it undid.", func(r commitRow) []string { return r.RolledBack }),
		columnar.Text("hudi_version", "The writer's release, if the commit names it.", func(r commitRow) string { return r.HudiVersion }),
	},
	writerColumns[struct{}](),
	[]columnar.Column[commitRow]{
		columnar.Text("app_name", "As in `apps`.", func(r commitRow) string { return r.writer().AppName }),
		columnar.OptInt("span_duration_ms", "The span's duration.", func(r commitRow) app.Opt[int64] { return r.writer().Millis() }),
		columnar.IntList("stage_ids", "The stages that wrote its files; see `hudi_commit_stages`.", func(r commitRow) (ids []int) {
			for _, stage := range r.Stages {
				ids = append(ids, stage.ID)
			}
			return slices.Compact(ids)
		}),
		columnar.Text("join_method", "`app_id`, `instant`, `token` or `time`. NULL if the writer is unknown or ambiguous.", func(r commitRow) app.JoinMethod { return r.Method }),
		columnar.Text("join_note", "Why the join is missing or incomplete, if a log came close.", func(r commitRow) string { return r.JoinNote }),
	},
	lookupColumns(func(r commitRow) app.IndexLookup { return r.Lookup }),
	[]columnar.Column[commitRow]{
		columnar.Text("rli_source", "`reported` by the commit, or `derived` from the log and the write statistics.", func(r commitRow) string { return r.LookupSource }),
		columnar.Text("rli_note", "How the counters or their sources disagree. NULL if they do not.", func(r commitRow) string { return r.LookupNote }),
		columnar.Text("problem", "Why the instant could not be decoded, naming the file.", func(r commitRow) string { return r.Problem }),
	},
)

type commitStageRow = commitItem[app.StageWrite]

var hudiCommitStagesTable = newCommitTable("hudi_commit_stages", "One row per stage attempt that wrote files of a commit. Spark itself reports no output for them.",
	func(c *app.Commit) []app.StageWrite { return c.Stages },
	writerColumns[app.StageWrite](),
	[]columnar.Column[commitStageRow]{
		columnar.Int("stage_id", "As in `stages`.", func(r commitStageRow) int { return r.v.ID }),
		columnar.Int("stage_attempt", "As in `stages`.", func(r commitStageRow) int { return r.v.Attempt }),
		columnar.Bool("by_token", "The files' names point to the stage. If not, it is the span's only stage that writes files.", func(r commitStageRow) bool { return r.v.ByToken }),
	},
	volumeColumns(func(r commitStageRow) app.Opt[app.Volume] { return app.Some(r.v.Volume) }),
)

type commitLookupRow = commitItem[app.CallerLookup]

var hudiCommitLookupsTable = newCommitTable("hudi_commit_lookups", "One row per caller of the record index, for commits that report their look-ups.",
	func(c *app.Commit) []app.CallerLookup { return c.Lookups },
	[]columnar.Column[commitLookupRow]{
		columnar.Text("caller", "Such as `tag` or `dedupe`. NULL for the total of a commit that gives one.", func(r commitLookupRow) string { return r.v.Caller }),
	},
	lookupColumns(func(r commitLookupRow) app.IndexLookup { return r.v.IndexLookup }),
)
