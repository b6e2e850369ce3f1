package table

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

type findingRow = row[app.Finding]

var findingsTable = newAppTable("findings", "One row per thing worth fixing in an application.",
	func(a *app.Analysis) []app.Finding { return a.Findings },
	columnar.Text("app_name", "As in `apps`.", func(r findingRow) string { return r.a.App.Name }),
	columnar.Text("job_key", "As in `apps`.", func(r findingRow) string { return r.a.Identity.JobKey }),
	columnar.Text("kind", "The check, such as `data_skew`.", func(r findingRow) app.FindingKind { return r.v.Kind }),
	columnar.Text("title", "The kind, in words.", func(r findingRow) string { return r.v.Title }),
	columnar.OptInt("stage_id", "The worst stage that it concerns.", func(r findingRow) app.Opt[int] { return r.v.StageID }),
	columnar.OptInt("stage_attempt", "Its attempt.", func(r findingRow) app.Opt[int] { return r.v.StageAttempt }),
	columnar.Text("stage_key", "As in `stages`.", func(r findingRow) string { return r.v.StageKey }),
	columnar.OptInt("query_id", "The SQL execution.", func(r findingRow) app.Opt[int64] { return r.v.QueryID }),
	columnar.Text("table_name", "The table or the scanned data.", func(r findingRow) string { return r.v.Table }),
	columnar.Text("hudi_phase", "The Hudi phase.", hudiPhaseOfFinding),
	columnar.Int("occurrences", "Stage attempts, scans or commits folded into it.", func(r findingRow) int64 { return r.v.Occurrences }),
	columnar.Text("evidence", "What was measured.", func(r findingRow) string { return r.v.Evidence }),
	columnar.Text("threshold", "The rule that it crossed.", func(r findingRow) string { return r.v.Threshold }),
	columnar.Text("advice", "What to do.", func(r findingRow) string { return r.v.Advice }),
	columnar.Text("setting", "The setting to move.", func(r findingRow) string { return r.v.Setting }),
	columnar.OptInt("recoverable_core_ms", "What a fix would save. Findings overlap, so a sum over several kinds overstates it; `apps` has the total.", func(r findingRow) app.Opt[int64] { return r.v.RecoverableCoreMillis }),
	columnar.Text("assumption", "What that estimate assumes.", func(r findingRow) string { return r.v.Assumption }),
	columnar.Text("table_format", "Of a Hudi, Delta or Iceberg table.", func(r findingRow) app.Format { return r.v.Format }),
	columnar.Text("phase", "As in `stages`.", func(r findingRow) app.Phase { return r.v.Phase }),
)

func hudiPhaseOfFinding(r findingRow) app.Phase {
	if r.v.Format == app.FormatDelta || r.v.Format == app.FormatIceberg {
		return ""
	}
	return r.v.Phase
}
