package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/sink/table"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

const skewedRunID = "local-1798187658540"

func skewedRun(t *testing.T) string {
	return fixture.Path(t, "testdata/history/12_skewed_key", skewedRunID+".zstd")
}

func TestAnalyzeTakesTheFlagsOfHudisTool(t *testing.T) {
	log, file := skewedRun(t), filepath.Join(t.TempDir(), "run.json")
	if got := printed(t, "analyze", "-e", log, "-o", "Json", "--include-tasks", "-f", file); got != "" {
		t.Errorf("printed %q beside the file", got)
	}
	written, err := os.ReadFile(file)
	if err != nil || !json.Valid(written) || !strings.Contains(string(written), `"p99"`) {
		t.Errorf("%v: %s", err, written)
	}
	if again := printed(t, "analyze", "--event-log", log, "--output", "JSON", "--include-tasks"); again != string(written) {
		t.Error("the same log gave other bytes")
	}
	for want, flags := range map[string][]string{
		"longest 9 of 9": nil, "longest 2 of 9": {"-n", "2"}, "longest 3 of 9": {"--top-n=5", "-m", "1.5"}, "<!DOCTYPE html>": {"-o", "HTML"},
		"No check found anything": {"--config", scratchFile(t, "quiet.yaml", "disable: [data_skew]")},
	} {
		if got := printed(t, append([]string{"analyze", log}, flags...)...); !strings.Contains(got, want) {
			t.Errorf("%q: no %q in\n%s", flags, want, got)
		}
	}
}

func TestAnalyzeTakesFormatAndDashAsReportDoes(t *testing.T) {
	log := skewedRun(t)
	if got, want := printed(t, "analyze", log, "--format", "json", "--output-file", "-"), printed(t, "analyze", log, "-o", "json"); got != want {
		t.Errorf("got %.200q, want %.200q", got, want)
	}
}

func TestAnalyzeByLabelsAlone(t *testing.T) {
	log := fixture.Path(t, "testdata/hudi/logs/1.2.0-record-index.zstd")
	const byStack = `"phaseSource": "stack"`
	if !strings.Contains(printed(t, "analyze", log, "-o", "json"), byStack) ||
		strings.Contains(printed(t, "analyze", log, "-o", "json", "--attribution", "labels"), byStack) {
		t.Error("stacks should decide by default, and never with --attribution labels")
	}
}

func TestAnalyzeAndCompareRefuseBadInput(t *testing.T) {
	log := filepath.Join(scratchCopy(t, "testdata/history/12_skewed_key"), skewedRunID+".zstd")
	for _, c := range []struct {
		cause string
		args  []string
	}{
		{"name a log", []string{"analyze"}},
		{"give the log once", []string{"analyze", log, "-e", log}},
		{"choose from table, json, html", []string{"analyze", log, "-o", "xml"}},
		{"zero or more", []string{"analyze", log, "-m", "-1"}},
		{"nowhere", []string{"analyze", filepath.Join(t.TempDir(), "nowhere")}},
		{`no\x1b[2Jwhere`, []string{"analyze", filepath.Join(t.TempDir(), "no\x1b[2Jwhere")}},
		{"not a Spark event log", []string{"analyze", scratchFile(t, "rows.jsonl", `{"a":1}`+"\n")}},
		{"holds 14 logs", []string{"analyze", fixture.Path(t, "testdata/history")}},
		{`unknown key "finding"`, []string{"analyze", log, "--config", scratchFile(t, "c.yaml", "finding: {}")}},
		{"would overwrite the log", []string{"analyze", log, "-f", log}},
		{"no such file", []string{"analyze", log, "-f", filepath.Join(t.TempDir(), "a/b")}},
		{"no stagescan dataset", []string{"analyze", "--from", t.TempDir(), "app-1"}},
		{"accepts 2 arg", []string{"compare", log}},
		{"nowhere", []string{"compare", log, filepath.Join(t.TempDir(), "nowhere")}},
	} {
		if got := stagescan(t, c.args...); got.code != exitBadInput || got.stdout != "" || !strings.Contains(got.stderr, c.cause) {
			t.Errorf("%q: %+v, want exit 2 and %q", c.args, got, c.cause)
		}
	}
}

func TestSnapshotsGiveTheOutputOfTheirLogs(t *testing.T) {
	dirs := []string{"testdata/logs", "testdata/history", "testdata/hudi/logs"}
	if testing.Short() {
		dirs = dirs[1:2]
	}
	var archive []string
	for _, dir := range dirs {
		archive = append(archive, scratchCopy(t, dir))
	}
	dest := scantest.Scan(t, archive...)
	var rows []table.LogRow
	if err := scantest.Open(t, dest).Manifest().EachLog(t.Context(), func(row *table.LogRow) { rows = append(rows, *row) }); err != nil || len(rows) < 14 {
		t.Fatalf("%d logs: %v", len(rows), err)
	}
	// The JSON holds most of the model; a few runs stand for the other views.
	slices.SortFunc(rows, func(a, b table.LogRow) int { return strings.Compare(a.Log, b.Log) })
	formats := func(i int) []string {
		if i%8 == 7 {
			return []string{"json", "table", "html"}
		}
		return []string{"json"}
	}
	fromLog := map[string]string{}
	for i, row := range rows {
		for _, format := range formats(i) {
			fromLog[row.Log+format] = printed(t, "analyze", row.Log, "-o", format, "--include-tasks")
		}
	}
	compared := printed(t, "compare", rows[0].Log, rows[1].Log, "-o", "json")

	for _, dir := range archive {
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
	}
	for i, row := range rows {
		for _, format := range formats(i) {
			if printed(t, "analyze", "--from", dest, row.AppID, "-o", format, "--include-tasks") != fromLog[row.Log+format] {
				t.Errorf("%s as %s differs from its snapshot", row.Log, format)
			}
		}
	}
	if printed(t, "compare", "--from", dest, rows[0].AppID, rows[1].AppKey, "-o", "json") != compared || !json.Valid([]byte(compared)) {
		t.Errorf("compare differs between logs and snapshots:\n%s", compared)
	}
}

func TestAnalyzeFromFallsBackToTheLog(t *testing.T) {
	archive := scratchCopy(t, "testdata/history/12_skewed_key")
	dest := filepath.Join(t.TempDir(), "out")
	stagescan(t, "scan", archive, "--out", dest, "--config", scratchFile(t, "c.yaml", "jobs: [{match: sales, key: mine}]"))
	want := printed(t, "analyze", "--from", dest, skewedRunID)
	if !strings.Contains(want, "mine (rule)") {
		t.Errorf("the dataset's rules did not apply:\n%s", want)
	}
	snapshots, _ := filepath.Glob(filepath.Join(dest, "_*", "*", "*.snap"))
	if len(snapshots) != 1 {
		t.Fatalf("snapshots %q", snapshots)
	}
	for _, step := range []struct {
		damage func() error
		code   int
		note   string
	}{
		{func() error { return os.Truncate(snapshots[0], 100) }, 0, "corrupt snapshot"},
		{func() error { return os.Remove(snapshots[0]) }, 0, ""},
		{func() error { return os.RemoveAll(archive) }, exitBadInput, "neither from its snapshot"},
	} {
		if err := step.damage(); err != nil {
			t.Fatal(err)
		}
		got := stagescan(t, "analyze", "--from", dest, skewedRunID)
		if got.code != step.code || !strings.Contains(got.stderr, step.note) || (got.stdout == want) != (step.code == 0) {
			t.Errorf("want exit %d and %q: %+v", step.code, step.note, got)
		}
	}
	if got := stagescan(t, "analyze", "--from", dest, "app-0"); got.code != exitBadInput || !strings.Contains(got.stderr, `"app-0"`) {
		t.Errorf("%+v", got)
	}
}

func TestAnalyzeFromSaysWhenAnIDRepeats(t *testing.T) {
	start := func(millis string) string {
		return `{"Event":"SparkListenerApplicationStart","App Name":"at ` + millis + `","App ID":"app-1","Timestamp":` + millis + `,"User":"u"}` + "\n"
	}
	dest := scantest.Scan(t, scratchFile(t, "east", start("1700000000000")), scratchFile(t, "west", start("1700000009000")))
	got := stagescan(t, "analyze", "--from", dest, "app-1")
	if got.code != 0 || !strings.Contains(got.stdout, "at 1700000009000") || !strings.Contains(got.stderr, "2 runs have the id app-1") {
		t.Errorf("%+v", got)
	}
}

func TestAnalyzePassesOverStrayFiles(t *testing.T) {
	strays := map[string]string{"prices.json": `{"core_hour": 0.05}`, "README": "logs of Tuesday", "_SUCCESS": ""}
	exitsSaying(t, exitBadInput, []string{"analyze", folderOf(t, strays)}, "holds 3 files, and none is a Spark event log")
	strays["eventlog"] = startEvent("the-one") + endEvent
	exitsSaying(t, 0, []string{"analyze", folderOf(t, strays)}, "the-one")
}

func TestTheFilesExtensionImpliesTheFormat(t *testing.T) {
	for _, c := range []struct {
		args       []string
		file, want string
	}{
		{[]string{"analyze", skewedRun(t)}, "run.html", "<!DOCTYPE"}, {[]string{"analyze", skewedRun(t)}, "RUN.JSON", "{"},
		{[]string{"analyze", skewedRun(t)}, "run.txt", "Application"}, {[]string{"analyze", skewedRun(t), "--format", "table"}, "run.html", "Application"},
		{[]string{"compare", skewedRun(t), skewedRun(t)}, "both.json", "{"},
	} {
		path := filepath.Join(t.TempDir(), c.file)
		printed(t, append(c.args, "-f", path)...)
		if got, err := os.ReadFile(path); err != nil || !strings.HasPrefix(string(got), c.want) {
			t.Errorf("%q into %s: %.20q, %v", c.args, c.file, got, err)
		}
	}
}

func TestAnalyzeFromTakesAJobForItsLatestRun(t *testing.T) {
	dest := scanned(t, fixture.Path(t, "testdata/history"), smallArchive(t))
	for _, name := range []string{"sales/daily_sales_*/daily_sales.py", " Daily_Sales "} {
		exitsSaying(t, 0, []string{"analyze", "--from", dest, name}, "daily_sales_2026-03-14", "The latest run of", "on executor driver at localhost")
	}
	exitsSaying(t, 0, []string{"analyze", "--from", dest, "daily_sales_2026-03-02"}, "02_unchanged")
	exitsSaying(t, 2, []string{"analyze", "--from", dest, ".py"}, "fits 3 jobs")
	exitsSaying(t, 2, []string{"analyze", "--from", dest, "nonesuch"}, "no job of that name")
}
