//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/testserver"
)

// TestIntegrationTrinoAgreesWithDuckDB is one test, so that Trino starts once.
func TestIntegrationTrinoAgreesWithDuckDB(t *testing.T) {
	dest := scanned(t, append(questionSources(t), "--buckets", "2",
		"--hudi-table", fixture.Path(t, "testdata/hudi/tables/trips_120"), "--hudi-table", syntheticTimeline(t))...)
	db, trino := duckWithViews(t, dest), testserver.Trino(t)
	for _, statement := range trinoStatements(t, dest) {
		trino.Query(t, statement)
	}
	agree := func(t *testing.T, query string, ordered bool) {
		t.Helper()
		_, values := db.For(t).Values(query)
		want, got := neutralRows(values), neutralRows(trino.Query(t, query))
		if !ordered {
			slices.Sort(want)
			slices.Sort(got)
		}
		if len(want) == 0 {
			t.Errorf("no rows to compare: %s", query)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-DuckDB +Trino):\n%s", query, diff)
		}
	}

	for _, table := range db.Lines("SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY 1") {
		t.Run("table "+table, func(t *testing.T) {
			// Naming the columns shows that none needs quotes.
			columns := db.For(t).Lines("SELECT column_name FROM (DESCRIBE " + table + ")")
			agree(t, "SELECT "+strings.Join(columns, ", ")+" FROM "+table, false)
		})
	}

	t.Run("filters that use statistics", func(t *testing.T) {
		agree(t, "SELECT app_id, key FROM configs WHERE value = ''", false)
		agree(t, "SELECT app_id FROM apps WHERE app_name > 'Umsätze' AND app_name < 'V'", false)
		agree(t, "SELECT app_id, stage_id FROM stages WHERE submitted_at = TIMESTAMP '2026-12-25 02:48:00.114'", false)
	})

	// TestQuestionsFindThePlantedFaults checks what DuckDB answers.
	for _, q := range documentedQuestions(t) {
		t.Run(q.title, func(t *testing.T) { agree(t, q.sql, true) })
	}

	t.Run("sync finds a later scan", func(t *testing.T) {
		source := folderOf(t, map[string]string{
			"later-1": `{"Event":"SparkListenerApplicationStart","App Name":"synthetic","App ID":"later-1","Timestamp":1900000000000,"User":"u"}` + "\n",
		})
		if got := stagescan(t, "scan", source, "--out", dest); got.code != 0 {
			t.Fatalf("%+v", got)
		}
		for _, statement := range trinoStatements(t, dest, "--sync-only") {
			trino.Query(t, statement)
		}
		agree(t, "SELECT app_id, day, bucket FROM apps WHERE app_id = 'later-1'", false)
	})

	t.Run("one bucket of 64", func(t *testing.T) { checkTrinoReadsOneBucket(t, trino) })
}

func trinoStatements(t *testing.T, dest string, flags ...string) []string {
	t.Helper()
	script := printedSQL(t, append([]string{dest, "--engine", "trino"}, flags...)...)
	return strings.Split(strings.TrimSuffix(script, ";\n"), ";\n\n")
}

func checkTrinoReadsOneBucket(t *testing.T, trino testserver.TrinoServer) {
	dest := scanned(t, fixture.Path(t, "testdata/logs"), "--buckets", "64")
	db, statements := duckWithViews(t, dest), trinoStatements(t, dest, "--schema", "bucketed")
	needed := regexp.MustCompile(`CREATE SCHEMA|EXISTS \S+\.stages \(|'stages', 'FULL'`)
	for _, statement := range statements {
		if needed.MatchString(statement) {
			trino.Query(t, statement)
		}
	}

	hint := regexp.MustCompile(`--   (WHERE .*)`).FindStringSubmatch(statements[0])
	page, err := os.ReadFile(fixture.Path(t, "docs", "tables.md"))
	if hint == nil || err != nil || !strings.Contains(string(page), hint[1]) {
		t.Fatalf("the script's predicate %q is not the documented one: %v", hint, err)
	}
	pruned := "SELECT stage_id FROM bucketed.stages " + strings.ReplaceAll(hint[1], "APP_ID", skewAppID)
	bucket, stages, _ := strings.Cut(db.One("SELECT bucket, stage_count FROM apps WHERE app_id = ?", skewAppID), "|")
	if got := plannedBuckets(t, trino, pruned); !slices.Equal(got, []string{bucket + "-" + bucket}) {
		t.Errorf("Trino plans to read the buckets %v, want only %s", got, bucket)
	}

	// It keeps to its plan: the other buckets' files may as well be rubbish.
	for _, file := range db.Lines("SELECT file FROM glob(" + duck.Quote(dest+"/stages/*/*/*") + ")") {
		if !strings.Contains(file, "/bucket="+bucket+"/") {
			if err := os.WriteFile(file, []byte("this is not Parquet"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	if got := len(trino.Query(t, pruned)); strconv.Itoa(got) != stages {
		t.Errorf("%d stages, want %s", got, stages)
	}
	if _, err := trino.Try("SELECT stage_id FROM bucketed.stages WHERE app_id = '" + skewAppID + "'"); err == nil {
		t.Error("without the predicate, Trino did not trip over the other buckets")
	}
}

// syntheticTimeline fills the tables that no real timeline of ours has rows in:
// it has a commit that reports its look-ups, and rollbacks enough for a finding.
func syntheticTimeline(t *testing.T) string {
	t.Helper()
	files := map[string]string{
		".hoodie/hoodie.properties": "hoodie.table.name=synthetic\nhoodie.table.version=6\nhoodie.table.timeline.timezone=UTC\n",
		".hoodie/20250101120000000.commit": `{"operationType": "UPSERT", "partitionToWriteStats": {},
			"extraMetadata": {"hoodie.rli.lookup.tag.records_looked_up": "9", "hoodie.rli.lookup.tag.hits": "4"}}`,
	}
	for hour := range 20 {
		files[fmt.Sprintf(".hoodie/20250102%02d0000000.rollback", hour)] = ""
	}
	return folderOf(t, files)
}

// plannedBuckets returns the ranges of buckets that Trino's plan for a query reads.
func plannedBuckets(t *testing.T, trino testserver.TrinoServer, query string) (ranges []string) {
	t.Helper()
	type bound struct{ Value string }
	var plan struct {
		InputTableColumnInfos []struct {
			Constraint struct {
				ColumnConstraints []struct {
					ColumnName string
					Domain     struct{ Ranges []struct{ Low, High bound } }
				}
			}
		}
	}
	text := fmt.Sprint(trino.Query(t, "EXPLAIN (TYPE IO, FORMAT JSON) "+query)[0][0])
	if err := json.Unmarshal([]byte(text), &plan); err != nil || len(plan.InputTableColumnInfos) != 1 {
		t.Fatalf("%v\n%s", err, text)
	}
	for _, column := range plan.InputTableColumnInfos[0].Constraint.ColumnConstraints {
		for _, r := range column.Domain.Ranges {
			if column.ColumnName == "bucket" {
				ranges = append(ranges, r.Low.Value+"-"+r.High.Value)
			}
		}
	}
	return ranges
}

// neutralRows spells the values of either engine alike, one line to a row.
func neutralRows(rows [][]any) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = neutral(row)
	}
	return lines
}

func neutral(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, element := range v {
			parts = append(parts, neutral(element))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, key+"="+neutral(v[key]))
		}
	case time.Time:
		return neutral(v.UTC().Format("2006-01-02 15:04:05.000"))
	case string:
		return strconv.Quote(strings.TrimSuffix(v, " 00:00:00.000")) // DuckDB's driver gives a date as midnight
	case json.Number:
		if f, err := v.Float64(); err == nil && strings.ContainsAny(v.String(), ".eE") {
			return neutral(f)
		}
		return v.String()
	case float64:
		return strconv.FormatFloat(v+0, 'e', -1, 64) // adding 0 drops the sign of -0
	default:
		return fmt.Sprint(v)
	}
	return "[" + strings.Join(parts, " ") + "]"
}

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

	got := stagescan(t, "query", dest, "SELECT 'row ' || range || chr(27) || '[2J' AS text FROM range(100);")
	if got.code != 0 || strings.Count(got.stdout, "row ") != 100 || strings.Contains(got.stdout, "\x1b") {
		t.Errorf("a table must have every row and no terminal escape: %+v", got)
	}
	if got := stagescan(t, "query", dest, "SELECT nonsense FROM apps"); got.code != exitUnfinished || !strings.Contains(got.stderr, "nonsense") {
		t.Errorf("a wrong query: %+v", got)
	}

	// The query itself plans a second run, as a scan elsewhere might.
	second := filepath.Join(dest, "_runs", "000002.plan.json")
	if got := stagescan(t, "query", dest, "COPY (SELECT 1) TO '"+second+"'"); got.code != exitUnfinished || !strings.Contains(got.stderr, "may be wrong") {
		t.Errorf("a merge that begins during the query: %+v", got)
	}
	if err := os.Remove(second); err != nil {
		t.Fatal(err)
	}
	markMerging(t, dest)
	if got := stagescan(t, "query", dest, sql); got.code != exitUnfinished || got.stdout != "" || !strings.Contains(got.stderr, "--unchecked") {
		t.Errorf("during a merge: %+v", got)
	}
	if got := stagescan(t, "query", dest, sql, "--unchecked"); got.code != 0 || !strings.Contains(got.stdout, "orders-daily") {
		t.Errorf("unchecked: %+v", got)
	}
}
