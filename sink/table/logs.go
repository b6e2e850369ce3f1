package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// LogStatus is what came of a listed log.
type LogStatus string

// The statuses of a log.
const (
	LogOK        LogStatus = "ok"
	LogPartial   LogStatus = "partial"
	LogDuplicate LogStatus = "duplicate"
	LogSkipped   LogStatus = "skipped"
	LogFailed    LogStatus = "failed"
)

// LogRow is a row of the logs table, which is also the dataset's memory of
// what has been read. The table's declaration describes the fields.
type LogRow struct {
	Log                       string
	AppID, AppAttempt, AppKey string
	Status                    LogStatus
	Reason                    string
	DuplicateOf               string
	HasRows                   bool
	Pruned, OutsideWindow     bool

	Completed                      app.Opt[bool]
	LastEventAt                    app.Time
	BadLines, Events, DecodedBytes app.Opt[int64]

	InProgress  bool
	StoredBytes int64
	Files       int
	PackLogs    app.Opt[int]
	ModifiedAt  app.Time
	Fingerprint string

	Snapshot string
	Rules    string
	Replay   int

	SegmentDays, SegmentSnapshots []string `json:",omitempty"`
	PrunedBeforeDay               string   `json:",omitempty"`

	Partition Partition // where the row lies
}

// Logs is the table of [LogRow].
var Logs = columnar.NewTable("logs", "One row for each log that a scan has listed, also after the log has left the archive.",
	columnar.Text("log", "The log's canonical URL.", func(r *LogRow) string { return r.Log }),
	columnar.Text("app_id", "Spark's application id.", func(r *LogRow) string { return r.AppID }),
	columnar.Text("app_attempt", "The application's attempt, where the cluster manager numbers them.", func(r *LogRow) string { return r.AppAttempt }),
	columnar.Text("app_key", "The join key. Duplicates share it, so join on `log` or filter on `has_rows`.", func(r *LogRow) string { return r.AppKey }),
	columnar.Text("status", "`ok`, `partial` (events are missing), `duplicate`, `skipped` or `failed`.", func(r *LogRow) LogStatus { return r.Status }),
	columnar.Text("reason", "Why the status is not `ok`.", func(r *LogRow) string { return r.Reason }),
	columnar.OptInt("bad_lines", "Lines that were no event, or beyond a limit.", func(r *LogRow) app.Opt[int64] { return r.BadLines }),
	columnar.Text("duplicate_of", "For a duplicate, the log whose rows count.", func(r *LogRow) string { return r.DuplicateOf }),
	columnar.Bool("has_rows", "The other tables hold this log's rows. A failed log keeps those of its last good version.", func(r *LogRow) bool { return r.HasRows }),
	columnar.Bool("pruned", "Retention removed the log's rows. It is not read again unless it changes.", func(r *LogRow) bool { return r.Pruned }),
	columnar.Bool("outside_window", "The log was skipped for `--since` or `--until`. A scan whose window holds it reads it again.", func(r *LogRow) bool { return r.OutsideWindow }),
	columnar.OptBool("completed", "The log holds the application's end event.", func(r *LogRow) app.Opt[bool] { return r.Completed }),
	columnar.Time("last_event_at", "The latest time in any event.", func(r *LogRow) app.Time { return r.LastEventAt }),
	columnar.OptInt("event_count", "Whole events of every kind.", func(r *LogRow) app.Opt[int64] { return r.Events }),
	columnar.OptInt("decoded_bytes", "The log's size after decompression.", func(r *LogRow) app.Opt[int64] { return r.DecodedBytes }),
	columnar.Bool("in_progress", "The log's name says that it is still being written.", func(r *LogRow) bool { return r.InProgress }),
	columnar.Int("stored_bytes", "The size of the log's files.", func(r *LogRow) int64 { return r.StoredBytes }),
	columnar.Int("file_count", "Files that the log consists of.", func(r *LogRow) int { return r.Files }),
	columnar.OptInt("archive_log_count", "For a log inside a zip or tar file, how many logs that holds.", func(r *LogRow) app.Opt[int] { return r.PackLogs }),
	columnar.Time("modified_at", "When the newest of those files was written.", func(r *LogRow) app.Time { return r.ModifiedAt }),
	columnar.Text("fingerprint", "Changes when the log's files do. NULL after a failure that may pass, so that the next scan tries again.", func(r *LogRow) string { return r.Fingerprint }),
	columnar.Text("snapshot", "The path of the log's snapshot within the dataset.", func(r *LogRow) string { return r.Snapshot }),
	columnar.Text("rules", "The version of the rules that made the log's rows, and a hash of their settings.", func(r *LogRow) string { return r.Rules }),
	columnar.OptInt("replay_version", "The version of the replay that read the log. `rebuild` reads it again if that is older, or NULL.", func(r *LogRow) app.Opt[int] { return known(r.Replay, r.Replay > 0) }),
	columnar.TextList("segment_days", "For a [long application](long-applications.md), the partition `day` of each of its segments.", func(r *LogRow) []string { return r.SegmentDays }),
	columnar.TextList("segment_snapshots", "The snapshot of each of those but the last, which is in `snapshot`.", func(r *LogRow) []string { return r.SegmentSnapshots }),
	columnar.Text("pruned_before_day", "Retention removed its segments of earlier days.", func(r *LogRow) string { return r.PrunedBeforeDay }),
)

// Into binds every column to its field.
func (r *LogRow) Into() columnar.Into {
	return columnar.Into{
		"log": &r.Log, "app_id": &r.AppID, "app_attempt": &r.AppAttempt, "app_key": &r.AppKey,
		"status": (*string)(&r.Status), "reason": &r.Reason, "bad_lines": &r.BadLines, "duplicate_of": &r.DuplicateOf,
		"has_rows": &r.HasRows, "pruned": &r.Pruned, "outside_window": &r.OutsideWindow,
		"completed": &r.Completed, "last_event_at": &r.LastEventAt, "event_count": &r.Events, "decoded_bytes": &r.DecodedBytes,
		"in_progress": &r.InProgress, "stored_bytes": &r.StoredBytes, "file_count": &r.Files, "modified_at": &r.ModifiedAt,
		"archive_log_count": &r.PackLogs, "fingerprint": &r.Fingerprint, "snapshot": &r.Snapshot, "rules": &r.Rules,
		"replay_version": &r.Replay, "segment_days": &r.SegmentDays, "segment_snapshots": &r.SegmentSnapshots, "pruned_before_day": &r.PrunedBeforeDay,
	}
}

// Demote makes a row that of a duplicate. A failed log stays failed, and out of later elections.
func (r *LogRow) Demote(winner string) {
	r.HasRows, r.Rules = false, ""
	if r.Status != LogFailed {
		r.Status, r.DuplicateOf, r.Reason = LogDuplicate, winner, "the same application attempt as "+winner
	}
}

// Prune makes a row a tombstone. Its fingerprint keeps the next scan from bringing the log back.
func (r *LogRow) Prune() {
	r.Status, r.Reason, r.Pruned = LogSkipped, "pruned", true
	r.HasRows, r.DuplicateOf, r.Snapshot, r.Rules = false, "", "", ""
	r.SegmentDays, r.SegmentSnapshots = nil, nil
}

// SegmentsBefore counts the segments whose work all ended before a time. The last is never among them.
func (r *LogRow) SegmentsBefore(at app.Time) int { return SegmentOn(r.SegmentDays, DayOf(at)) }

// PruneSegments removes the first n segments.
func (r *LogRow) PruneSegments(n int) {
	r.SegmentDays, r.SegmentSnapshots = r.SegmentDays[n:], r.SegmentSnapshots[min(n, len(r.SegmentSnapshots)):]
	r.PrunedBeforeDay = r.SegmentDays[0]
}

// In returns the partition of one of the log's segments.
func (r *LogRow) In(day string) Partition { return Partition{day, r.Partition.Bucket} }
