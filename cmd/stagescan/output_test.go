package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/testkit/fixture"
)

func TestEveryCommandThatPrintsHasTheOutputFlags(t *testing.T) {
	servers := []string{"worker", "serve", "mcp"}
	for _, cmd := range newRootCommand().Commands() {
		format := cmd.Flags().Lookup("format")
		has := format != nil && strings.Contains(format.Value.Type(), "json") && cmd.Flags().Lookup("output-file") != nil
		if has == slices.Contains(servers, cmd.Name()) {
			t.Errorf("%s: has --format json and --output-file: %v", cmd.Name(), has)
		}
	}
}

// The test of query needs DuckDB's shell, and is among the integration tests.
func TestTheOutputFlagsMeanTheSameEverywhere(t *testing.T) {
	log := fixture.Path(t, skewLog)
	dest := scanned(t, log)
	for _, command := range [][]string{
		{"scan", log, "--out", dest}, {"scan", log, "--out", dest, "--dry-run"},
		{"rebuild", dest}, {"restore", dest}, {"prune", dest, "--older-than", "2001-01-01"},
		{"status", dest}, {"sql", dest}, {"report", dest},
		{"analyze", log}, {"compare", log, log}, {"advise", log},
		{"qualify", "-f", log, "-d", "2001-01-01", "-o", t.TempDir()}, {"qualify", "--print-rules"},
	} {
		t.Run(command[0], func(t *testing.T) {
			with := func(code int, flags ...string) string {
				t.Helper()
				return exitsSaying(t, code, slices.Concat(command, flags)).stdout
			}
			dir := t.TempDir()
			written := func(name string, flags ...string) []byte {
				t.Helper()
				path := filepath.Join(dir, name)
				if stdout := with(0, append(flags, "--output-file", path)...); stdout != "" {
					t.Errorf("beside %s it printed %q", name, stdout)
				}
				content, err := os.ReadFile(path)
				must(t, err)
				return content
			}

			if got := with(0, "--format", "JSON", "--output-file", "-"); !json.Valid([]byte(got)) {
				t.Errorf("--format JSON printed %s", got)
			}
			if got := written("implied.JSON"); !json.Valid(got) {
				t.Errorf("a .JSON file got %s", got)
			}
			plain := []string{"text", "table"}
			if command[0] == "report" {
				plain = []string{"markdown"}
			}
			for _, format := range plain {
				if got := written("overruled.json", "--format", format); len(got) == 0 || json.Valid(got) {
					t.Errorf("--format %s wrote %q", format, got)
				}
			}
			for _, path := range []string{dir, filepath.Join(dir, "absent", "file"), "s3://bucket/file"} {
				with(exitBadInput, "--output-file", path)
			}
			with(exitBadInput, "--format", "xml")
		})
	}
}

func TestAWrongOutputFileStopsACommandBeforeItsWork(t *testing.T) {
	dest := filepath.Join(t.TempDir(), "out")
	exitsSaying(t, exitBadInput, []string{"scan", fixture.Path(t, skewLog), "--out", dest, "--output-file", dest + "-absent/summary"}, "--output-file")
	if _, err := os.Stat(dest); err == nil {
		t.Error("the scan made a dataset")
	}
}

func TestEitherNameOfTheFormatOverridesTheEnvironment(t *testing.T) {
	log := fixture.Path(t, skewLog)
	for variable, flag := range map[string]string{"STAGESCAN_ANALYZE_FORMAT": "-o", "STAGESCAN_ANALYZE_OUTPUT": "--format"} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, "json")
			if !json.Valid([]byte(printed(t, "analyze", log))) || json.Valid([]byte(printed(t, "analyze", log, flag, "table"))) {
				t.Errorf("the variable must give JSON, unless %s says otherwise", flag)
			}
		})
	}
}

func TestQualifyGivesItsVerdictsAsJSON(t *testing.T) {
	args := []string{"qualify", "-f", fixture.Path(t, "testdata/gluten"), "-d", "2001-01-01", "-o", t.TempDir(), "--format", "json"}
	var got struct {
		Applications []map[string]json.RawMessage
		Reports      []string
	}
	must(t, json.Unmarshal([]byte(exitsSaying(t, 0, args).stdout), &got))
	verdicts, err := os.ReadFile(got.Reports[2])
	must(t, err)
	rows := strings.Split(strings.TrimSuffix(string(verdicts), "\n"), "\n")
	if len(got.Applications) == 0 || len(got.Applications) != len(rows)-1 {
		t.Fatalf("%d applications, and %d rows in %s", len(got.Applications), len(rows)-1, got.Reports[2])
	}
	for i, application := range got.Applications {
		cells := strings.Split(rows[i+1], "\t")
		for j, column := range strings.Split(rows[0], "\t") {
			value := string(application[column])
			if same := strings.Trim(value, `"`) == cells[j] || value == "null" && cells[j] == ""; !same && column != "caveats" {
				t.Errorf("%s is %s in JSON, and %q in the file", column, value, cells[j])
			}
		}
	}
}
