//go:build integration

package main

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/testserver"
)

func TestIntegrationQueryRunsDuckDB(t *testing.T) {
	t.Setenv("PATH", filepath.Dir(testserver.Binary(t, "duckdb"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("HOME", t.TempDir()) // no ~/.duckdbrc
	t.Setenv("TZ", "Asia/Kolkata")
	dest := scanned(t, fixture.Path(t, skewLog))

	const sql = "SELECT app_name, app_attempt, started_at FROM stagescan_app('apps', '" + skewAppID + "') -- a comment"
	for format, want := range map[string]string{
		"csv":  "app_name,app_attempt,started_at\norders-daily,,2026-12-25 02:42:54.358+00\n",
		"json": `[{"app_name":"orders-daily","app_attempt":null,"started_at":"2026-12-25 02:42:54.358+00"}]` + "\n",
	} {
		if got := stagescan(t, "query", dest, sql, "--format", format); got != (outcome{stdout: want}) {
			t.Errorf("%s: %+v, want %q", format, got, want)
		}
	}

	for sql, want := range map[string]string{
		"FROM apps WHERE false": `[]`,
		"SET threads = 1":       `[]`,
		"SELECT sum(range) AS sum, 1.50 AS decimal, true AS flag, [sum(1)] AS list, '7' AS text FROM range(5)": `[{"sum":10,"decimal":1.5,"flag":true,"list":[5],"text":"7"}]`,
		`SELECT 0/0 AS nan, [-1/0] AS list, 'a "NaN" \' AS "Infinity"`:                                         `[{"nan":null,"list":[null],"Infinity":"a \"NaN\" \\"}]`,
		"SELECT 1; CREATE TEMP TABLE t AS FROM range(2); SELECT range AS n FROM t ORDER BY 1 DESC;":            "[{\"n\":1},\n{\"n\":0}]",
	} {
		if got := printed(t, "query", dest, sql, "--format", "json"); got != want+"\n" {
			t.Errorf("%s: %s, want %s", sql, got, want)
		}
	}
	var many []struct{ Range int }
	must(t, json.Unmarshal([]byte(printed(t, "query", dest, "FROM range(300000)", "--format", "json")), &many))
	if len(many) != 300000 || many[299999].Range != 299999 {
		t.Errorf("got %d of 300000 rows, or in another order", len(many))
	}

	reader, pipe, err := os.Pipe()
	must(t, errors.Join(err, reader.Close()))
	var complaint strings.Builder
	if code := run(t.Context(), []string{"query", dest, "FROM range(300000)", "--format", "csv"}, pipe, &complaint); code != 0 || complaint.Len() > 0 {
		t.Errorf("a reader that has had enough gives exit code %d and %q", code, &complaint)
	}
	must(t, pipe.Close())

	file := filepath.Join(t.TempDir(), "rows.csv")
	printed(t, "query", dest, "SELECT 1 AS n", "--output-file", file)
	for _, sql := range []string{"SELECT 2 AS n; SELECT nonsense", "SELECT 'unended"} {
		exitsSaying(t, exitUnfinished, []string{"query", dest, sql, "--output-file", file, "--format", "json"})
	}
	if got, err := os.ReadFile(file); string(got) != "n\n1\n" {
		t.Errorf("the file must hold CSV, and outlast failed queries: %q, %v", got, err)
	}

	got := stagescan(t, "query", dest, "SELECT 'row ' || range || chr(27) || '[2J' AS text FROM range(100);")
	if got.code != 0 || strings.Count(got.stdout, "row ") != 100 || strings.Contains(got.stdout, "\x1b") {
		t.Errorf("a table must have every row and no terminal escape: %+v", got)
	}
	if got := stagescan(t, "query", dest, "SELECT nonsense FROM apps"); got.code != exitUnfinished || !strings.Contains(got.stderr, "nonsense") {
		t.Errorf("a wrong query: %+v", got)
	}

	if got := stagescan(t, "query", dest, sql, "--unchecked"); got.code != 0 || !strings.Contains(got.stdout, "orders-daily") {
		t.Errorf("with --unchecked: %+v", got)
	}

	// The query itself runs a command between two looks at a table, as a scan elsewhere might.
	self, err := os.Executable()
	must(t, err)
	t.Setenv(asCommand, "1")
	overlapped := func(dest string) string {
		const count = "SELECT count(*) AS n FROM apps;\n"
		prune := scratchFile(t, "prune.sh", self+" prune "+dest+" --older-than 2026-12-26 --migration-pause 0s >/dev/null")
		return printed(t, "query", dest, count+".shell sh "+prune+"\n"+count, "--format", "csv")
	}
	if got := overlapped(dest); got != "n\n1\nn\n1\n" {
		t.Errorf("across a prune: %q", got)
	}
	if got := overlapped(scratchCopy(t, "testdata/dataset/format-1")); got != "n\n0\nn\n0\n" {
		t.Errorf("across a migration and a prune: %q", got)
	}
}
