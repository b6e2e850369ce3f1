package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type (
	glutenAppRow     = row[app.Gluten]
	glutenBlockerRow = row[app.GlutenBlocker]
)

var glutenAppsTable = newAppTable("gluten_apps",
	"One row per application attempt: how much of its task time Apache Gluten could run natively. "+
		"Under the `velox` rules the five parts add up to `task_time_ms`.",
	func(a *app.Analysis) []app.Gluten {
		if a.Gluten == nil {
			return nil
		}
		return []app.Gluten{*a.Gluten}
	},
	columnar.Text("app_name", "As in `apps`.", func(r glutenAppRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "As in `apps`.", func(r glutenAppRow) string { return r.a.Identity.JobKey }),
	columnar.Time("last_event_at", "As in `apps`.", func(r glutenAppRow) app.Time { return r.a.App.LastEventAt }),
	columnar.Text("rules", "The rule set: `velox`, `reference` or the name of your own.", func(r glutenAppRow) string { return r.v.Rules }),
	columnar.Text("gluten_version", "The Gluten release that the rules describe.", func(r glutenAppRow) string { return r.v.GlutenVersion }),
	columnar.Text("verdict", "`recommended`, `unsure`, `not_recommended`, `already_native` or `no_tasks`.", func(r glutenAppRow) app.GlutenVerdict { return r.v.Verdict }),
	columnar.Text("native_engine", "The native engine that the run already used, such as `Gluten`, `Photon` or `Comet`.", func(r glutenAppRow) string { return r.v.NativeEngine }),
	columnar.Int("task_time_ms", "All task time. Under the `reference` rules, executor run time summed by job.", func(r glutenAppRow) int64 { return r.v.TaskTimeMillis }),
	glutenPartColumn("supported_ms", "In stages whose every operator would run natively.", func(g *app.Gluten) app.GlutenPart { return g.Supported }),
	glutenPartColumn("unsupported_ms", "In stages with an operator that would fall back.", func(g *app.Gluten) app.GlutenPart { return g.Unsupported }),
	glutenPartColumn("unsure_ms", "In stages of which the log says too little.", func(g *app.Gluten) app.GlutenPart { return g.Unsure }),
	glutenPartColumn("native_ms", "In stages that already ran on a native engine.", func(g *app.Gluten) app.GlutenPart { return g.Native }),
	glutenPartColumn("rdd_ms", "In work outside Spark SQL.", func(g *app.Gluten) app.GlutenPart { return g.RDD }),
	columnar.OptFloat("supported_fraction", "`supported_ms` over `task_time_ms`.", func(r glutenAppRow) app.Opt[float64] { return r.v.Supported.Share }),
	columnar.OptFloat("assumed_gain", "The fraction of supported time taken to be saved: a setting, not a measurement.", func(r glutenAppRow) app.Opt[float64] { return app.Some(r.v.AssumedGain) }),
	columnar.OptInt("assumed_saving_ms", "`supported_ms` times `assumed_gain`. NULL for a run that is already native or has no tasks.", func(r glutenAppRow) app.Opt[int64] { return r.v.AssumedSavingMillis }),
	columnar.Text("top_blocker", "The blocker whose removal would unlock the most time.", func(r glutenAppRow) string { return at(r.v.Blockers, 0).Name }),
	columnar.TextList("caveats", "What the verdict depends on or could not check.", func(r glutenAppRow) []string { return r.v.Caveats }),
)

// glutenPartColumn is NULL where the method cannot tell the part from the others.
func glutenPartColumn(name, doc string, part func(*app.Gluten) app.GlutenPart) columnar.Column[glutenAppRow] {
	return columnar.OptInt(name, doc, func(r glutenAppRow) app.Opt[int64] {
		p := part(r.v)
		return known(p.Millis, p.Share.Valid || r.v.TaskTimeMillis == 0)
	})
}

var glutenBlockersTable = newAppTable("gluten_blockers", "One row per application attempt and thing that keeps its work off Gluten's native engine.",
	func(a *app.Analysis) []app.GlutenBlocker {
		if a.Gluten == nil {
			return nil
		}
		return a.Gluten.Blockers
	},
	columnar.Text("job_key", "As in `apps`.", func(r glutenBlockerRow) string { return r.a.Identity.JobKey }),
	columnar.Time("last_event_at", "As in `apps`.", func(r glutenBlockerRow) app.Time { return r.a.App.LastEventAt }),
	columnar.Text("blocker", "Its name, equal across applications, such as `Function sequence`.", func(r glutenBlockerRow) string { return r.v.Name }),
	columnar.Text("kind", "`operator`, `function`, `udf`, `type`, `scan`, `write`, `setting` or `log`.", func(r glutenBlockerRow) string { return r.v.Kind }),
	columnar.Text("reason", "Why it blocks.", func(r glutenBlockerRow) string { return r.v.Reason }),
	columnar.Bool("unsure", "The log does not show whether it blocks.", func(r glutenBlockerRow) bool { return r.v.Unsure }),
	columnar.Int("occurrences", "Operators that have it; for a setting, queries.", func(r glutenBlockerRow) int64 { return r.v.Count }),
	columnar.Int("blocked_ms", "Task time of the stages that have it. Blockers overlap, so do not add these.", func(r glutenBlockerRow) int64 { return r.v.BlockedMillis }),
	columnar.OptInt("unlocked_ms", "Task time of the stages that nothing else blocks. NULL under the `reference` rules.", func(r glutenBlockerRow) app.Opt[int64] { return r.v.UnlockedMillis }),
	columnar.OptInt("query_id", "The first SQL execution that has it.", func(r glutenBlockerRow) app.Opt[int64] { return r.v.QueryID }),
	columnar.Text("operator", "The first operator that has it.", func(r glutenBlockerRow) string { return r.v.Operator }),
)
