package table

import (
	"cmp"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type executorRow = row[app.Executor]

var executorsTable = newAppTable("executors", "One row per executor. Local mode has one, named `driver`.",
	func(a *app.Analysis) []app.Executor { return a.App.OwnExecutors() },
	columnar.Text("executor_id", "Spark's executor id.", func(r executorRow) string { return r.v.ID }),
	columnar.Text("host", "Where it ran.", func(r executorRow) string { return r.v.Host }),
	columnar.OptInt("cores", "Its cores.", func(r executorRow) app.Opt[int64] { return r.v.Cores }),
	columnar.OptInt("memory_bytes", "The heap that was asked for.", func(r executorRow) app.Opt[int64] { return r.v.MemoryBytes }),
	columnar.Int("resource_profile_id", "The resource profile; 0 is the default.", func(r executorRow) int { return r.v.ResourceProfileID }),
	columnar.Time("added_at", "When it joined.", func(r executorRow) app.Time { return r.v.AddedAt }),
	columnar.Time("removed_at", "When it left. NULL if it was alive at the end of the log.", func(r executorRow) app.Time { return r.v.RemovedAt }),
	columnar.OptInt("duration_ms", "From joining until it left or the log ended.", func(r executorRow) app.Opt[int64] { return executorLifetime(r.a.App, r.v) }),
	columnar.Text("removed_reason", "Why it left, in Spark's words.", func(r executorRow) string { return r.v.RemovedReason }),
	columnar.Text("removal_class", "`removed_reason` sorted by its wording and exit status: `out_of_memory`, `preempted`, `decommissioned`, `released` (on purpose, as in scaling down) or `other`.", func(r executorRow) app.RemovalClass { return app.ClassOfRemoval(r.v.RemovedReason) }),
	columnar.OptInt("exit_status", "The exit status in `removed_reason`. YARN's own are negative, and 128 + N is signal N.", func(r executorRow) app.Opt[int64] { return app.ExitStatusIn(r.v.RemovedReason) }),
	columnar.Int("tasks", "Task attempts that ended on it.", func(r executorRow) int64 { return r.v.Tasks }),
	columnar.Int("tasks_failed", "Those that failed.", func(r executorRow) int64 { return r.v.FailedTasks }),
	columnar.Int("tasks_lost", "Running tasks and finished outputs that went with it.", func(r executorRow) int64 { return r.v.LostTasks }),
	columnar.Int("task_time_ms", "Finish minus launch, summed over its tasks.", func(r executorRow) int64 { return r.v.TaskTimeMillis }),
	columnar.OptInt("peak_heap_bytes", "The largest sample of the heap, garbage included.", func(r executorRow) app.Opt[int64] { return r.v.PeakHeapBytes }),
	columnar.OptInt("peak_rss_bytes", "The largest sample of its process tree's resident memory.", func(r executorRow) app.Opt[int64] { return r.v.PeakRSSBytes }),
	columnar.Int("memory_samples", "How many samples the peaks rest on.", func(r executorRow) int64 { return r.v.MemorySamples }),
	columnar.Int("compared_stages", "Stages in which it was compared with its peers: at least three executors ran tasks of half a second, and its own read about as much as theirs.", func(r executorRow) int64 { return r.v.Standing.Stages }),
	columnar.Int("slow_stages", "Those in which its tasks took over 1.5 times as long as the median executor's.", func(r executorRow) int64 { return r.v.Standing.SlowStages }),
	columnar.Int("compared_task_ms", "Its task time in the compared stages.", func(r executorRow) int64 { return r.v.Standing.TaskMillis }),
	columnar.Int("peer_task_ms", "What the median executor took there for as many tasks.", func(r executorRow) int64 { return r.v.Standing.PeerMillis }),
	columnar.Int("lone_failures", "Its failed tasks in stages that completed, and in which no other host had any.", func(r executorRow) int64 { return r.v.Standing.LoneFailures }),
)

func executorLifetime(a *app.Application, e *app.Executor) app.Opt[int64] {
	return millisBetween(e.AddedAt, cmp.Or(e.RemovedAt, a.Lifetime().End))
}
