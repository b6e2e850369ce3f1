package appview

import (
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

func toTable(t *testing.T, analysis *app.Analysis, opts TableOptions) string {
	t.Helper()
	var out strings.Builder
	if err := WriteTable(&out, analysis, opts); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTable(t *testing.T) {
	checkGolden(t, "testdata/troubles.txt", toTable(t, analyzeAll(t, "testdata/lakehouse/4.1-troubles.zstd")[0], TableOptions{TopN: 3}))
	checkGolden(t, "testdata/skewed_key.txt", toTable(t, analyzeAll(t, "testdata/history/12_skewed_key")[0], TableOptions{TopN: 3}))
}

func TestTableShowsNoZeroForSumsThatAreUnknown(t *testing.T) {
	got := toTable(t, analyzeAll(t, "testdata/spark43/logs/excluded_task_ends")[0], TableOptions{})
	if !strings.Contains(got, "- busy of 9.3 core-s held") || !strings.Contains(got, "- input") {
		t.Error(got)
	}
}

func TestTableOfAHudiRunHasHudisSections(t *testing.T) {
	got := toTable(t, analyzeAll(t, "testdata/hudi/logs/1.2.0-record-index.zstd")[0], TableOptions{TopN: 5})
	rest := got
	for _, text := range []string{
		"Application\n", "Hudi operations\n", "WRITE_OPERATION", "Hudi phases\n", "DEDUP_AND_INDEX_TAGGING", "latest 5 of", "Stages, longest 5 of",
		"operation", "phase", "tasks", "duration", "p50", "max", "skew", "shuffle", "failures\n", "How far to trust the attribution\n",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("no %q in its place:\n%s", text, got)
		}
	}
}

func TestTableFiltersAndShowsUnfinishedStages(t *testing.T) {
	got := toTable(t, analyzeAll(t, "testdata/logs/killed_zstd")[0], TableOptions{TopN: 20, MinStageMillis: 2000})
	for _, want := range []string{"longest 1 of 3", "unfinished: 374 of 3,000 tasks", "Not checked: idle_cores", "cut short"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestTablePrintsNoEscapeSequence(t *testing.T) {
	const escape = "\x1b]0;title\a"
	analysis := analyzeAll(t, "testdata/logs/rdd_retries")[0]
	analysis.App.Name, analysis.App.Reading.Problems = escape, []string{escape}
	analysis.Findings = []app.Finding{{Evidence: escape}}
	for i := range analysis.App.Stages {
		analysis.App.Stages[i].Description = escape
	}
	if got := toTable(t, analysis, TableOptions{TopN: 1}); strings.ContainsAny(got, "\x1b\a") || strings.Count(got, `\x1b]0;title\a`) != 4 {
		t.Errorf("%q", got)
	}
}
