//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/storetest"
	"github.com/stagescan/stagescan/testkit/testserver"
)

// TestIntegrationTrinoAgreesWithDuckDB is one test, so that Trino starts once.
func TestIntegrationTrinoAgreesWithDuckDB(t *testing.T) {
	dest := scanned(t, append(questionSources(t), "--buckets", "2",
		"--hudi-table", fixture.Path(t, "testdata/hudi/tables/trips_120"), "--hudi-table", syntheticTimeline(t))...)
	s3 := testserver.MinIO(t)
	iceberg := testserver.Trino(t, s3, documentedCatalog(t, serving(t, dest, "--token-file", scratchFile(t, "token", servedToken))))
	hive, served := iceberg.In("hive"), iceberg.In("served")
	runInTrino(t, iceberg, dest, "--engine", "trino-iceberg")
	runInTrino(t, hive, dest, "--engine", "trino")

	db := duckWithViews(t, dest)
	for _, trino := range []testserver.TrinoServer{iceberg, hive} {
		for _, table := range db.Lines("SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY 1") {
			t.Run(trino.Catalog+" table "+table, func(t *testing.T) {
				// Naming the columns shows that none needs quotes.
				columns := db.For(t).Lines("SELECT column_name FROM (DESCRIBE " + table + ")")
				agree(t, db, trino, "SELECT "+strings.Join(columns, ", ")+" FROM "+table, false)
			})
		}
		t.Run(trino.Catalog+" filters that use statistics", func(t *testing.T) {
			agree(t, db, trino, "SELECT app_id, key FROM configs WHERE value = ''", false)
			agree(t, db, trino, "SELECT app_id FROM apps WHERE app_name > 'Umsätze' AND app_name < 'V'", false)
			zone := map[string]string{"iceberg": " UTC"}[trino.Catalog]
			agree(t, db, trino, "SELECT app_id, stage_id FROM stages WHERE submitted_at = TIMESTAMP '2026-12-25 02:48:00.114"+zone+"'", false)
		})
		// TestQuestionsFindThePlantedFaults checks what DuckDB answers.
		for _, q := range documentedQuestions(t) {
			t.Run(trino.Catalog+" "+q.title, func(t *testing.T) { agree(t, db, trino, q.sql, true) })
		}
	}

	t.Run("through the served catalog", func(t *testing.T) {
		tables := db.Lines("SELECT view_name FROM duckdb_views() WHERE NOT internal ORDER BY 1")
		agree(t, db, served, "SELECT table_name FROM information_schema.tables WHERE table_name IN ('"+strings.Join(tables, "', '")+"')", false)
		for _, table := range []string{"apps", "stages", "hudi_commits", "stages_written", "hudi_spans_written"} {
			agree(t, db, served, "SELECT "+strings.Join(db.Lines("SELECT column_name FROM (DESCRIBE "+table+")"), ", ")+" FROM "+table, false)
		}
		for _, statement := range []string{"DROP TABLE apps", "CREATE SCHEMA more", "CREATE TABLE more (n bigint)", "ALTER TABLE apps RENAME TO old"} {
			if _, err := served.Try(statement); err == nil {
				t.Errorf("%s succeeded", statement)
			}
		}
	})

	t.Run("a Hive catalog that shifts times is refused", func(t *testing.T) {
		shifting := iceberg.In("hive_default")
		var err error
		for _, statement := range trinoStatements(t, dest, "--engine", "trino", "--catalog", shifting.Catalog) {
			if strings.Contains(statement, "SCHEMA") || regexp.MustCompile(`\.logs |'logs'`).MatchString(statement) {
				_, err = shifting.Try(statement)
			}
		}
		if err == nil || !strings.Contains(err.Error(), "hive.parquet.time-zone=UTC") {
			t.Errorf("the script ended with %v", err)
		}
	})

	t.Run("saved scripts find a later run", func(t *testing.T) {
		saved := slices.Concat(trinoStatements(t, dest, "--engine", "trino-iceberg"), trinoStatements(t, dest, "--engine", "trino", "--sync-only"))
		source := folderOf(t, map[string]string{
			"later-1": `{"Event":"SparkListenerApplicationStart","App Name":"synthetic","App ID":"later-1","Timestamp":1900000000000,"User":"u"}` + "\n",
		})
		exitsSaying(t, 0, []string{"scan", source, "--out", dest})
		exitsSaying(t, 0, []string{"prune", dest, "--older-than", "2026-12-25T03:00Z"})
		const apps = "SELECT app_id, started_at, day, bucket FROM apps"
		agree(t, db, iceberg, apps, false) // each is still at the run that it was given
		for _, statement := range saved {
			iceberg.Query(t, statement)
		}
		later := duckWithViews(t, dest)
		agree(t, later, iceberg, apps, false)
		agree(t, later, hive, apps, false)
	})

	t.Run("the served catalog during a scan", func(t *testing.T) { checkServedDuringAScan(t, served, dest) })

	t.Run("dropping a table loses no row", func(t *testing.T) {
		rows := duckWithViews(t, dest).One("SELECT count(*), max(app_id) FROM jobs")
		iceberg.Query(t, "DROP TABLE jobs")
		if got := duckWithViews(t, dest).One("SELECT count(*), max(app_id) FROM jobs"); got != rows {
			t.Errorf("jobs had %s, and now has %s", rows, got)
		}
	})

	t.Run("a migrated dataset on S3", func(t *testing.T) {
		released, remote := fixture.Path(t, "testdata/dataset/format-1"), s3.URL("migrated")
		from := storetest.Open(t, released)
		for _, key := range storetest.Keys(t, from, "", store.ListOptions{}) {
			content, _, err := store.ReadAll(t.Context(), from, key)
			must(t, err)
			storetest.PutInto(storetest.Open(t, remote))(t, key, content)
		}
		exitsSaying(t, 0, []string{"scan", t.TempDir(), "--out", remote, "--migration-pause", "0s"}, "Migrated")
		runInTrino(t, iceberg, remote, "--engine", "trino-iceberg", "--schema", "migrated")
		db := duck.Open(t)
		db.Exec("CREATE SCHEMA migrated", "USE migrated", printedSQL(t, released))
		for _, table := range []string{"stages", "operators", "hudi_commits"} {
			agree(t, db, iceberg, "SELECT "+strings.Join(db.Lines("SELECT column_name FROM (DESCRIBE "+table+")"), ", ")+" FROM migrated."+table, false)
		}
		if rows := iceberg.Query(t, "SELECT * FROM migrated.hudi_table_findings"); len(rows) > 0 {
			t.Errorf("an empty table has %v", rows)
		}
	})

	t.Run("one bucket of 64", func(t *testing.T) {
		checkTrinoReadsOneBucket(t, iceberg, "trino-iceberg")
		checkTrinoReadsOneBucket(t, hive, "trino")
	})
}

// documentedCatalog returns the settings that the docs give for Trino, for a server at a URL.
func documentedCatalog(t *testing.T, url string) []string {
	page, err := os.ReadFile(fixture.Path(t, "docs", "serve.md"))
	must(t, err)
	_, rest, _ := strings.Cut(string(page), "```properties\n")
	settings, _, _ := strings.Cut(rest, "\n```")
	return strings.Split(strings.NewReplacer("http://127.0.0.1:18080", url, "warehouse=spark", "warehouse=served", "${ENV:STAGESCAN_TOKEN}", servedToken).Replace(settings), "\n")
}

// checkServedDuringAScan asks again and again while scans run. Each answer must be that of a whole run, and the last that of the newest.
func checkServedDuringAScan(t *testing.T, served testserver.TrinoServer, dest string) {
	const query = "SELECT count(*), count(DISTINCT app_key), CAST(sum(task_time_ms) AS BIGINT) FROM stages"
	state := func() string {
		_, values := duckWithViews(t, dest).Values(query)
		return neutralRows(values)[0]
	}
	runs := []string{state()}
	testserver.Eventually(t, "the catalog to have the run", func() error {
		if got := neutralRows(served.Query(t, query))[0]; got != runs[0] {
			return fmt.Errorf("%s, want %s", got, runs[0])
		}
		return nil
	})
	during := 0
	for _, source := range []string{"testdata/outcomes/logs", "testdata/spark43/logs", "testdata/gluten"} {
		ended := make(chan outcome, 1)
		go func() { ended <- stagescan(t, "scan", fixture.Path(t, source), "--out", dest) }()
		var answers []string
		for ; len(ended) == 0; during++ {
			answers = append(answers, neutralRows(served.Query(t, query))...)
		}
		if got := <-ended; got.code != 0 {
			t.Fatal(got.stderr)
		}
		runs = append(runs, state())
		for _, answer := range answers {
			if !slices.Contains(runs, answer) {
				t.Errorf("%s is the answer of none of the runs %q", answer, runs)
			}
		}
	}
	testserver.Eventually(t, "the catalog to have the newest run", func() error {
		if got := neutralRows(served.Query(t, query))[0]; got != runs[len(runs)-1] {
			return fmt.Errorf("%s, want the last of %q", got, runs)
		}
		return nil
	})
	if t.Logf("%d queries began during the scans", during); runs[0] == runs[1] {
		t.Error("the scan changed nothing")
	}
}

func agree(t *testing.T, db *duck.DB, trino testserver.TrinoServer, query string, ordered bool) {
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

func trinoStatements(t *testing.T, args ...string) []string {
	t.Helper()
	return strings.Split(strings.TrimSuffix(printedSQL(t, args...), ";\n"), ";\n\n")
}

func runInTrino(t *testing.T, trino testserver.TrinoServer, args ...string) {
	t.Helper()
	for _, statement := range trinoStatements(t, args...) {
		trino.Query(t, statement)
	}
}

func checkTrinoReadsOneBucket(t *testing.T, trino testserver.TrinoServer, engine string) {
	dest := scanned(t, fixture.Path(t, "testdata/logs"), "--buckets", "64")
	db, statements := duckWithViews(t, dest), trinoStatements(t, dest, "--engine", engine, "--schema", "bucketed")
	needed := regexp.MustCompile(`CREATE SCHEMA|EXISTS \S+\.stages \(|'stages'`)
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

	// It keeps to its plan: the other buckets' files may as well be rubbish. They are hard links to those of Iceberg.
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
		if at, err := time.Parse("2006-01-02 15:04:05.000 UTC", v); err == nil { // a time with a zone, from Iceberg
			return neutral(at)
		}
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
