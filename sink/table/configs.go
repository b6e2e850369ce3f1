package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/setting"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type scopedSetting struct {
	app.Property
	scope   string
	queryID app.Opt[int64]
}

type configRow = row[scopedSetting]

var configsTable = newAppTable("configs", "One row per setting of an application, with secrets redacted. A session setting has a row for each value that it took.",
	scopedSettings,
	columnar.Text("scope", "`spark`, `system` (Java's properties), `jvm`, or `session` for a change that a SQL execution ran under.", func(r configRow) string { return r.v.scope }),
	columnar.Text("key", "The setting.", func(r configRow) string { return r.v.Key }),
	columnar.OptText("value", "Its value, which may be empty.", func(r configRow) app.Opt[string] { return app.Some(r.v.Value) }),
	columnar.Bool("volatile", "It differs between runs of its own accord, as hosts, ports, ids, times and temporary paths do.", func(r configRow) bool { return setting.Volatile(r.v.Key, r.v.Value) }),
	columnar.OptInt("query_id", "In the scope `session`, the first SQL execution that ran with this value.", func(r configRow) app.Opt[int64] { return r.v.queryID }),
)

func scopedSettings(a *app.Analysis) []scopedSetting {
	env := &a.App.Environment
	settings := make([]scopedSetting, 0, len(env.Spark)+len(env.System)+len(env.JVM))
	add := func(scope string, properties app.Properties) {
		for _, p := range properties {
			settings = append(settings, scopedSetting{Property: p, scope: scope})
		}
	}
	add("spark", env.Spark)
	add("system", env.System)
	add("jvm", env.JVM)

	seen := map[app.Property]bool{}
	for i := range a.App.Queries {
		q := &a.App.Queries[i]
		for _, p := range q.ModifiedConfigs {
			if !seen[p] {
				seen[p] = true
				settings = append(settings, scopedSetting{p, "session", app.Some(q.ID)})
			}
		}
	}
	return settings
}
