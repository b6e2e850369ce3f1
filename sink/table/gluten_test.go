package table_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

func TestScanWritesGlutenTables(t *testing.T) {
	logs := []string{fixture.Path(t, "testdata/gluten/core.zstd"), fixture.Path(t, "testdata/gluten/lake.zstd")}
	velox, reference := scantest.Scan(t, logs...), t.TempDir()
	scantest.Into(t, reference, coordinator.Scan{Adjust: func(o *analyzer.Options, _ *config.Report) { o.Gluten.Rules = "reference" }}, logs...)

	db := duck.Open(t)
	for query, want := range map[string][]string{
		`SELECT app_name, rules, verdict, assumed_gain, supported_ms + unsupported_ms + unsure_ms + native_ms + rdd_ms = task_time_ms,
			task_time_ms = (SELECT sum(task_time_ms) FROM ` + duck.Table(velox, "stages") + ` s WHERE s.app_key = g.app_key)
		FROM ` + duck.Table(velox, "gluten_apps") + ` g ORDER BY 1`: {
			"gluten core|velox|not_recommended|0.3|true|true",
			"gluten lake|velox|not_recommended|0.3|true|true",
		},
		`SELECT kind, unsure, occurrences, query_id, operator,
			unlocked_ms = (SELECT sum(task_time_ms) FROM ` + duck.Table(velox, "stages") + ` s WHERE s.app_key = b.app_key AND s.query_id = b.query_id)
		FROM ` + duck.Table(velox, "gluten_blockers") + ` b WHERE blocker = 'Function sequence'`: {
			"function|false|1|53|Project|true",
		},
		`SELECT DISTINCT rules, unsure_ms, native_ms, unlocked_ms
		FROM ` + duck.Table(reference, "gluten_apps") + ` JOIN ` + duck.Table(reference, "gluten_blockers") + ` USING (app_key)`: {
			"reference|NULL|NULL|NULL",
		},
	} {
		if diff := cmp.Diff(want, db.Lines(query)); diff != "" {
			t.Errorf("%s\n(-want +got):\n%s", query, diff)
		}
	}
}
