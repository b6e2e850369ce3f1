package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

// qualifyArchive copies fixtures into nested folders, so that they were all written just now.
func qualifyArchive(t *testing.T, logs map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for into, name := range logs {
		if err := os.CopyFS(filepath.Join(dir, into), os.DirFS(fixture.Path(t, "testdata", name))); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func qualifyColumn(t *testing.T, dir, file, name string) (cells []string) {
	t.Helper()
	for _, row := range fixture.TSV(t, filepath.Join(dir, file)) {
		cells = append(cells, row[name])
	}
	slices.Sort(cells)
	return cells
}

func TestQualifyFindsLogsAndSurvivesBadOnes(t *testing.T) {
	dir := qualifyArchive(t, map[string]string{"a/deep/down": "logs/executor_lost", "b": "logs/old_spark24"})
	for name, content := range map[string]string{"a/notes.txt": "no events here\n", "a/broken.zstd": "\x28\xb5\x2f\xfd damaged beyond the magic"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(dir)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")

	got := stagescan(t, "qualify", "-f", "a, b/local-1798166904473.lz4,missing,a/deep", "-o", "out/new", "-t", "2", "-p", "any", "-k", "a/notes.txt")
	for _, want := range []string{"left out 0 of 4 logs", "skipped: ", "notes.txt", "failed: ", "broken: unreadable", "missing", "Read 4 of 4 logs", "2 inputs could not be read"} {
		if !strings.Contains(got.stderr, want) {
			t.Errorf("no %q in %s", want, got.stderr)
		}
	}
	if got.code != exitLogsFailed || !strings.Contains(got.stdout, "not a measurement") || os.Getenv("GOOGLE_APPLICATION_CREDENTIALS") != "a/notes.txt" {
		t.Errorf("%+v", got)
	}
	ids := qualifyColumn(t, "out/new", "AppsRecommendedForBoost.tsv", "applicationId")
	if diff := cmp.Diff([]string{"app-20261225024208-0000", "local-1798166904473"}, ids); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestQualifyCountsARunOnceFromTheLogThatScanChooses(t *testing.T) {
	const id = "local-1798166576088"
	whole, err := os.ReadFile(fixture.Path(t, "testdata/logs/sql_aqe_skew", id))
	if err != nil {
		t.Fatal(err)
	}
	text := string(whole)
	events := slices.Collect(strings.Lines(text))
	logs := t.TempDir()
	for folder, content := range map[string]string{
		"a-cut":            strings.Join(events[:len(events)/2], ""),
		"b-without-end":    strings.Join(events[:len(events)-1], "") + `{"Event":"com.example.Other"}` + "\n",
		"c-whole":          text,
		"d-whole":          text,
		"e-second-attempt": strings.Replace(text, `"App ID":`, `"App Attempt ID":"2","App ID":`, 1),
	} {
		if err := os.CopyFS(filepath.Join(logs, folder), fstest.MapFS{id: {Data: []byte(content)}}); err != nil {
			t.Fatal(err)
		}
	}

	out := t.TempDir()
	got := stagescan(t, "qualify", "-f", logs, "-o", out, "--query", "0")
	if got.code != 0 || strings.Count(got.stderr, "duplicate: ") != 3 || strings.Count(got.stdout, "Query 0:") != 2 {
		t.Errorf("%+v", got)
	}
	counted := qualifyColumn(t, out, "AppVerdicts.tsv", "log")
	if len(counted) != 2 || !strings.Contains(counted[0], "c-whole") || !strings.Contains(counted[1], "e-second-attempt") {
		t.Errorf("counted %q", counted)
	}
	scanned := duck.Open(t).Lines("SELECT log FROM " + duck.Table(scantest.Scan(t, logs), "logs") + " WHERE has_rows ORDER BY 1")
	if diff := cmp.Diff(scanned, counted); diff != "" {
		t.Errorf("(-scan +qualify):\n%s", diff)
	}
}

func TestQualifyDateFilter(t *testing.T) {
	dir := qualifyArchive(t, map[string]string{".": "logs/old_spark24", "new": "logs/speculation"})
	midnight := time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)
	if err := os.Chtimes(filepath.Join(dir, "local-1798166904473.lz4"), midnight, midnight); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		flags   []string
		rows    int
		message string
	}{
		{nil, 1, "left out 1 of 2 logs"},
		{[]string{"-d", "2020-03-01"}, 2, "left out 0 of 2 logs"},
		{[]string{"--dateFilter", "2020-03-02"}, 1, "left out 1 of 2 logs, last written before 2020-03-02 00:00 UTC"},
		{[]string{"-d", "2999-01-01"}, 0, "left out 2 of 2 logs"},
	} {
		out := t.TempDir()
		got := stagescan(t, append([]string{"qualify", "-v", "-f", dir, "-o", out}, c.flags...)...)
		rows := qualifyColumn(t, out, "AppsRecommendedForBoost.tsv", "applicationId")
		if got.code != 0 || len(rows) != c.rows || !strings.Contains(got.stderr, c.message) || strings.Contains(got.stderr, "Read ") {
			t.Errorf("%q: rows %q: %+v", c.flags, rows, got)
		}
	}
	exitsSaying(t, exitBadInput, []string{"qualify", "-f", dir, "-d", "2999-01-01", "--explain", "--query", "1"}, "earlier --dateFilter")
}

func TestQualifyWithPrintedRulesOfOnesOwn(t *testing.T) {
	logs := qualifyArchive(t, map[string]string{".": "gluten"})
	printed := stagescan(t, "qualify", "--print-rules").stdout
	own := filepath.Join(t.TempDir(), "rules.yaml")
	if err := os.WriteFile(own, []byte(printed+"  - {names: [shout], verdict: supported}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for rules, wantBlocked := range map[string]bool{"velox": true, own: false} {
		out := t.TempDir()
		got := stagescan(t, "qualify", "-f", logs, "-o", out, "--rules", rules, "--assumed-gain", "0.5")
		blockers := qualifyColumn(t, out, "UnsupportedOperators.tsv", "unsupportedOperator")
		if got.code != 0 || slices.Contains(blockers, "UDF or unlisted function shout") != wantBlocked || !strings.Contains(got.stdout, "takes 50% off") ||
			strings.Contains(got.stdout, "velox (edited)") == wantBlocked {
			t.Errorf("%s: %q: %+v", rules, blockers, got)
		}
	}
}

func TestQualifyExplain(t *testing.T) {
	got := stagescan(t, "qualify", "-f", fixture.Path(t, "testdata/gluten/core.zstd"), "-d", "1970-01-01", "--explain", "--query", "72")
	_, plan, _ := strings.Cut(got.stdout, "Query 72")
	want := `: udf java
unsupported  Project [shout(name#342) AS shout(name)#3354]
             ^ UDF or unlisted function shout: not among Gluten's functions: a registered UDF, or a built-in that it does not know
neutral        ColumnarToRow
held back        FileScan parquet [name#342] Batched: true, DataFilters: [], Format: Parquet, Location: InMemoryFileIndex(1 pa…
                 ^ in its stage: UDF or unlisted function shout
`
	if diff := cmp.Diff(want, plan); got.code != 0 || diff != "" {
		t.Errorf("exit %d (-want +got):\n%s", got.code, diff)
	}
}

func TestQualifyRefusesBadArguments(t *testing.T) {
	logs := qualifyArchive(t, map[string]string{".": "logs/old_spark24"})
	notALog := fixture.Path(t, "go.mod")
	for want, args := range map[string][]string{
		"input":                 {},
		"no-such-folder":        {"-f", "no-such-folder"},
		"holds no files":        {"-f", t.TempDir()},
		"no file could be read": {"-f", notALog, "-d", "1970-01-01", "-o", t.TempDir()},
		"--dateFilter":          {"-f", logs, "-d", "01/02/2026"},
		"--threads":             {"-f", logs, "-t", "0"},
		"--gcsKey":              {"-f", logs, "-k", "no-such-key.json"},
		"not a local folder":    {"-f", logs, "-o", "s3://bucket/reports"},
		"not a directory":       {"-f", logs, "-o", notALog},
		"rules clickhouse":      {"-f", logs, "--rules", "clickhouse"},
		"not a fraction":        {"-f", logs, "--assumed-gain", "30"},
		"--query":               {"-f", logs, "--query", "999"},
	} {
		if got := stagescan(t, append([]string{"qualify"}, args...)...); got.code != exitBadInput || got.stdout != "" || !strings.Contains(got.stderr, want) {
			t.Errorf("%q: %+v", args, got)
		}
	}
}
