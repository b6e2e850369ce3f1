package table

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type appRow = row[app.Totals]

var appsTable = newAppTable(Apps, "One row per application attempt.",
	func(a *app.Analysis) []app.Totals { return []app.Totals{a.App.Totals()} },
	slices.Concat(
		appFactColumns,
		appUsageColumns,
		taskCountColumns(func(r appRow) *app.TaskCounts { return &r.v.Usage.Tasks }),
		mainMetricColumns(func(r appRow) taskSums { return sumsOfUsage(&r.v.Usage) }),
		appHudiColumns,
	)...)

var appFactColumns = []columnar.Column[appRow]{
	columnar.Text("app_name", "The application's name.", func(r appRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "Shared by the runs of one recurring job.", func(r appRow) string { return r.a.Identity.JobKey }),
	columnar.Text("job_key_source", "How `job_key` was derived. With `ungrouped`, nothing ties this run to others, and the key is its own.", func(r appRow) app.JobKeySource { return r.a.Identity.JobKeySource }),
	columnar.Text("arguments", "The program's arguments, with dates and ids masked. Runs of one job are compared only if these are equal.", func(r appRow) string { return r.a.Identity.Arguments }),
	columnar.Text("user_name", "Who ran it.", func(r appRow) string { return r.a.App.User }),
	columnar.Text("queue", "The YARN queue or Kubernetes namespace.", func(r appRow) string { return r.a.Identity.Queue }),
	columnar.Text("team", "From the first of the `teams` rules that matches.", func(r appRow) string { return r.a.Team }),
	columnar.TextList("table_names", "The tables that its SQL plans read or write, and its Hudi tables; at most 200. One without a name goes by its folder's.", func(r appRow) []string { return r.a.Identity.Tables }),
	columnar.Text("spark_version", "Spark's version, as the History Server gives it. NULL in a Databricks log.", func(r appRow) string { return r.a.App.SparkVersion }),
	columnar.Text("vendor_spark_version", "Spark's version in the header of a Databricks log.", func(r appRow) string { return r.a.App.VendorSparkVersion }),
	columnar.Text("master", "`spark.master`.", func(r appRow) string { return r.a.App.Environment.Spark.Get("spark.master") }),
	columnar.Time("started_at", "From the start event.", func(r appRow) app.Time { return r.a.App.StartedAt }),
	columnar.Time("ended_at", "From the end event.", func(r appRow) app.Time { return r.a.App.EndedAt }),
	columnar.Time("first_event_at", "The earliest time in the log.", func(r appRow) app.Time { return r.a.App.FirstEventAt }),
	columnar.Time("last_event_at", "The latest time in the log. Windows and retention go by this.", func(r appRow) app.Time { return r.a.App.LastEventAt }),
	columnar.OptInt("duration_ms", "From start to end. The first or last event stands in for one that is missing.", func(r appRow) app.Opt[int64] { return r.a.App.WholeLife().Millis() }),
	columnar.Bool("completed", "The log holds the end event. That does not mean success.", func(r appRow) bool { return r.a.App.Completed }),
	columnar.Text("outcome", "`succeeded`, `failed`, `killed`, `running` or `unknown`: see [outcomes](outcomes.md).", func(r appRow) app.OutcomeKind { return r.a.Outcome.Kind }),
	columnar.Text("outcome_reason", "The evidence for `outcome`.", func(r appRow) string { return r.a.Outcome.Reason }),
	columnar.Text("outcome_signature", "The `failures.signature` of the error that ended it.", func(r appRow) string { return r.a.Outcome.Signature }),
	columnar.OptInt("exit_code", "The driver's exit code, where Spark logs it. Spark also logs 0 for drivers that fail or are killed.", func(r appRow) app.Opt[int64] { return r.a.App.ExitCode }),
	columnar.Bool("partial", "Events are known to be missing; `logs.reason` says why.", func(r appRow) bool { return r.a.App.Reading.Partial() }),
	columnar.Bool("compacted", "The History Server has removed finished jobs from the log.", func(r appRow) bool { return r.a.App.Reading.Compacted }),
	columnar.Int("job_count", "Spark jobs.", func(r appRow) int { return r.v.Jobs }),
	columnar.Int("failed_job_count", "Spark jobs that failed.", func(r appRow) int { return r.v.FailedJobs }),
	columnar.Int("stage_count", "Stage attempts, skipped ones too.", func(r appRow) int { return r.v.Stages }),
	columnar.Int("query_count", "SQL executions.", func(r appRow) int { return r.v.Queries }),
	columnar.Int("stream_batch_count", "Structured Streaming progress reports.", func(r appRow) int { return r.v.Batches }),
	columnar.TextList("withheld_checks", "Checks that could not run, as `kind: reason`. Their absence from `findings` proves nothing.", func(r appRow) []string {
		checks := make([]string, len(r.a.Withheld))
		for i, w := range r.a.Withheld {
			checks[i] = string(w.Kind) + ": " + w.Reason
		}
		return checks
	}),
}

var appUsageColumns = []columnar.Column[appRow]{
	columnar.OptInt("allocated_core_ms", "Each executor's cores times its lifetime.", func(r appRow) app.Opt[int64] { return r.v.Usage.AllocatedCoreMillis }),
	columnar.OptInt("busy_core_ms", "Task time times the cores that a task holds.", func(r appRow) app.Opt[int64] {
		return r.v.Usage.Sum(r.v.Usage.BusyCoreMillis)
	}),
	columnar.OptInt("idle_core_ms", "Allocated minus busy.", func(r appRow) app.Opt[int64] { return r.v.Usage.IdleCoreMillis }),
	columnar.Text("idle_unknown_reason", "Why `idle_core_ms` is NULL.", func(r appRow) string { return r.v.Usage.IdleUnknownReason }),
	columnar.OptInt("allocated_memory_mib_ms", "Each executor's heap times its lifetime. NULL if either is unknown for any executor.", func(r appRow) app.Opt[int64] { return r.v.HeapMiBMillis }),
	columnar.OptInt("peak_executors", "The most executors alive at once.", func(r appRow) app.Opt[int64] { return r.v.Usage.PeakExecutors }),
	columnar.OptInt("peak_cores", "The most cores held at once.", func(r appRow) app.Opt[int64] { return r.v.Usage.PeakCores }),
	columnar.OptFloat("mean_cores", "`allocated_core_ms` over `duration_ms`.", func(r appRow) app.Opt[float64] {
		allocated := r.v.Usage.AllocatedCoreMillis
		mean := app.Ratio(allocated.V, r.a.App.WholeLife().Millis().V)
		return known(mean.V, mean.Valid && allocated.Valid)
	}),
	columnar.OptInt("no_job_ms", "Time with no job running; `gaps` lists the longer stretches.", func(r appRow) app.Opt[int64] { return r.v.Usage.NoJobMillis }),
	columnar.OptInt("critical_path_ms", "The longest chain of stages that waited for each other.", func(r appRow) app.Opt[int64] { return r.v.Usage.CriticalPathMillis }),
	columnar.OptInt("total_recoverable_core_ms", "What fixing all its findings would save, with overlaps counted once. NULL if none has an estimate.", func(r appRow) app.Opt[int64] { return r.a.RecoverableCoreMillis }),
	columnar.Int("tasks_missing", "Tasks of completed stages whose end was never logged. Sums over tasks are too low by their share.", func(r appRow) int64 { return r.v.Usage.MissingTasks }),
	columnar.Int("tasks_impossible", "Tasks with a metric that cannot be true, such as a run time beyond their life. Sums leave that value out.", func(r appRow) int64 { return r.v.Usage.ImpossibleTasks }),
}

var appHudiColumns = []columnar.Column[appRow]{
	columnar.Bool("uses_hudi", "The application used Apache Hudi.", func(r appRow) bool { return latestHudi(r.a) != &noHudi }),
	columnar.Text("hudi_version", "Hudi's release, from a jar's name.", func(r appRow) string { return latestHudi(r.a).Version }),
	columnar.Text("hudi_version_range", "Without such a jar, the releases that fit the labels and classes seen.", func(r appRow) string { return latestHudi(r.a).VersionRange }),
	columnar.OptFloat("hudi_unattributed_fraction", "The share of task time in stages whose Hudi phase is `UNKNOWN`.", func(r appRow) app.Opt[float64] { return unattributedFraction(r.a) }),
	columnar.TextList("hudi_caveats", "How far to trust the Hudi attribution.", func(r appRow) []string { return latestHudi(r.a).Caveats }),
}

var noHudi app.Hudi

// hudiOf returns the Hudi attribution, which is empty outside Hudi applications.
func hudiOf(a *app.Analysis) *app.Hudi {
	if a.Hudi == nil {
		return &noHudi
	}
	return a.Hudi
}

// latestHudi is that of the last segment that used Hudi.
func latestHudi(a *app.Analysis) *app.Hudi { return cmp.Or(a.Hudi, a.Earlier.Hudi, &noHudi) }

func unattributedFraction(a *app.Analysis) app.Opt[float64] {
	if latestHudi(a) == &noHudi {
		return app.Opt[float64]{}
	}
	total, unknown := a.Unattributed()
	return app.Ratio(unknown, total)
}
