package qualify

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/worker/source"
)

var referenceRules = analyzer.Options{Gluten: analyzer.GlutenOptions{Rules: "reference"}}

func qualifyLog(t *testing.T, path string, opts analyzer.Options) (App, error) {
	t.Helper()
	logs, err := source.Logs(t.Context(), path)
	if err != nil || len(logs) != 1 {
		t.Fatalf("%s: %d logs, %v", path, len(logs), err)
	}
	analysis, err := analyzer.Analyze(t.Context(), logs[0], opts)
	if err != nil {
		return App{}, err
	}
	return NewApp(analysis), nil
}

// byLog reads the tool's rows, as the lines that it wrote for each log.
func byLog(t *testing.T, name string, header []string) map[string][]string {
	lines := map[string][]string{}
	for _, row := range fixture.TSV(t, fixture.Shared(t, "data/public", name)) {
		var cells []string
		for _, column := range header {
			cells = append(cells, row[column])
		}
		lines[row["log"]] = append(lines[row["log"]], strings.Join(cells, "\t"))
	}
	return lines
}

// sortedLines drops the header and the order, because the tool orders ties by chance.
func sortedLines(rows [][]string) []string {
	return slices.Sorted(slices.Values(strings.FieldsFunc(tsv(rows[1:]), func(r rune) bool { return r == '\n' })))
}

func TestReferenceRulesEqualGlutensTool(t *testing.T) {
	wantApps := byLog(t, "gluten-apps.tsv", appRows(nil)[0])
	wantOperators := byLog(t, "gluten-operators.tsv", operatorRows(nil)[0])
	operators := 0
	for log, want := range wantApps {
		got, err := qualifyLog(t, fixture.Shared(t, "data/public", log), referenceRules)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, sortedLines(appRows([]App{got}))); diff != "" {
			t.Errorf("%s: application row (-want +got):\n%s", log, diff)
		}
		slices.Sort(wantOperators[log])
		if diff := cmp.Diff(wantOperators[log], sortedLines(operatorRows([]App{got}))); diff != "" {
			t.Errorf("%s: operator rows (-want +got):\n%s", log, diff)
		}
		operators += len(wantOperators[log])
	}
	t.Logf("compared %d logs and %d operator rows", len(wantApps), operators)
	if len(wantApps) < 46 || operators < 175 {
		t.Error("expected rows are missing")
	}
}

func TestReportsEqualThoseInGlutensRepository(t *testing.T) {
	dir := fixture.Shared(t, "data/public/gluten")
	var apps []App
	for _, log := range []string{"local-unsupported", "local-rdd", "local-sql-supported"} {
		a, err := qualifyLog(t, filepath.Join(dir, log), referenceRules)
		if err != nil {
			t.Fatal(err)
		}
		apps = append(apps, a)
	}
	paths, err := WriteFiles(t.TempDir(), apps)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths[:2] {
		want, wantErr := os.ReadFile(filepath.Join(dir, filepath.Base(path)))
		got, gotErr := os.ReadFile(path)
		if err := errors.Join(wantErr, gotErr); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(strings.TrimSpace(string(want)), strings.TrimSpace(string(got))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", filepath.Base(path), diff)
		}
	}
}

func TestLogsThatDefeatGlutensToolAreQualified(t *testing.T) {
	for _, row := range fixture.TSV(t, fixture.Shared(t, "data/public/gluten-failures.tsv")) {
		got, err := qualifyLog(t, fixture.Shared(t, "data/public", row["log"]), referenceRules)
		switch {
		case strings.Contains(row["reason"], "not an event log"):
			if !errors.Is(err, analyzer.ErrNotEventLog) {
				t.Errorf("%s: %v", row["log"], err)
			}
		case err != nil:
			t.Errorf("%s: %v", row["log"], err)
		default:
			line := sortedLines(appRows([]App{got}))
			t.Logf("%s: %s", row["log"], line)
			if len(line) != 1 || got.Verdict == "" {
				t.Errorf("%s: %q", row["log"], line)
			}
		}
	}
}
