package main

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/streamgen"
)

// Each released dataset holds three applications, one of them Hudi's with its
// table's timeline, and from format 2 a synthetic stream. Their logs are not where
// it says, so only snapshots can rebuild it.
func TestReleasedDatasetsStillWork(t *testing.T) {
	released, err := filepath.Glob(fixture.Path(t, "testdata/dataset/format-*"))
	if err != nil || len(released) == 0 {
		t.Fatalf("no released dataset: %v", err)
	}
	for _, stored := range released {
		t.Run(filepath.Base(stored), func(t *testing.T) {
			dest, db := filepath.Join(t.TempDir(), "dataset"), duck.Open(t)
			if err := os.CopyFS(dest, os.DirFS(stored)); err != nil {
				t.Fatal(err)
			}
			assertFactsKept := func(after string) {
				for table, facts := range map[string]string{
					"apps":         "app_key, app_name, started_at, job_count",
					"stages":       "app_key, stage_id, stage_attempt, status, executor_run_ms, shuffle_write_bytes",
					"operators":    "app_key, query_id, name",
					"hudi_commits": "table_path, instant, total_write_bytes",
				} {
					from := func(dataset string) string { return "SELECT " + facts + " FROM " + duck.Table(dataset, table) }
					if lost := db.Lines(from(stored) + " EXCEPT ALL " + from(dest)); len(lost) > 0 || len(db.Lines(from(stored))) == 0 {
						t.Errorf("after %s, %s is empty or lacks %q", after, table, lost)
					}
				}
			}

			apps := len(db.Lines("FROM "+duck.Table(stored, "apps"))) + 1 // with the one that is scanned below
			if status := exitsSaying(t, 0, []string{"status", dest}); strings.HasSuffix(stored, "-1") && !strings.Contains(status.stdout, "An older replay read 3 logs") {
				t.Errorf("status: %s", status.stdout)
			}
			exitsSaying(t, 0, []string{"report", dest, "--format", "json"})
			exitsSaying(t, 0, []string{"analyze", "--from", dest, "local-1798166576088"}, "orders-daily")

			exitsSaying(t, 0, []string{"scan", fixture.Path(t, "testdata/logs/speculation"), "--out", dest, "--migration-pause", "0s"})
			assertFactsKept("a scan")
			if names := db.Lines("SELECT app_name FROM " + duck.Table(dest, "apps")); len(names) != apps || !slices.Contains(names, "geo-enrich") {
				t.Errorf("applications after a scan: %q", names)
			}

			// Other settings mark the rows that were really recomputed.
			exitsSaying(t, 0, []string{"rebuild", dest, "--rules", "reference"})
			assertFactsKept("a rebuild")
			if rules := db.Lines("SELECT rules FROM " + duck.Table(dest, "gluten_apps")); len(rules) != apps || strings.Count(strings.Join(rules, ","), "reference") != apps {
				t.Errorf("Gluten rules after a rebuild: %q", rules)
			}
		})
	}
}

func TestAReleasedStreamGoesOnFromItsSegments(t *testing.T) {
	dest, archive := scratchCopy(t, "testdata/dataset/format-2"), t.TempDir()
	stream := streamgen.Stream{ID: "s", Start: time.Date(2026, 12, 20, 12, 0, 0, 0, time.UTC)}
	must(t, stream.Write(archive, 6))
	for day := range 3 { // only the dataset has these now
		must(t, os.Remove(filepath.Join(archive, stream.PartName(day))))
	}
	exitsSaying(t, 0, []string{"scan", archive, "--out", dest})
	got := duck.Open(t).One("SELECT count(*), count(DISTINCT stage_id) FROM " + duck.Table(dest, "stages") + " WHERE app_id = 's'")
	if want := fmt.Sprintf("%d|%[1]d", 6*streamgen.JobsPerDay); got != want {
		t.Errorf("got %s stages, want %s", got, want)
	}
}

func TestEveryCommandRefusesANewerFormatUntouched(t *testing.T) {
	dest := scratchCopy(t, "testdata/dataset/format-1")
	newer := filepath.Join(dest, "_runs", "000003.run.json")
	must(t, os.WriteFile(newer, []byte(`{"format":1000}`), 0o600))
	contents := func() map[string]string {
		files := map[string]string{}
		must(t, filepath.WalkDir(dest, func(path string, entry fs.DirEntry, err error) error {
			var content []byte
			if err == nil && !entry.IsDir() {
				content, err = os.ReadFile(path)
			}
			files[path] = string(content)
			return err
		}))
		return files
	}
	before := contents()
	for _, args := range [][]string{
		{"scan", smallArchive(t), "--out", dest}, {"rebuild", dest}, {"prune", dest, "--older-than", "1d"},
		{"restore", dest}, {"status", dest}, {"report", dest}, {"sql", dest}, {"query", dest, "FROM apps"},
		{"analyze", "--from", dest, skewAppID}, {"compare", "--from", dest, skewAppID, skewAppID},
	} {
		exitsSaying(t, exitBadInput, args, "format 1000")
	}
	if !maps.Equal(before, contents()) {
		t.Error("the dataset was changed")
	}
}

func TestViewsOfFormat1HaveTodaysColumnsAndTables(t *testing.T) {
	dest := scratchCopy(t, "testdata/dataset/format-1")
	saved := printed(t, "sql", dest)
	counts := func() string {
		db := duck.Open(t)
		db.Exec(saved)
		return db.One("SELECT count(*), count(outcome), (FROM usage SELECT count(*)), (FROM stages_written SELECT count(*) > 0) FROM apps")
	}
	if got, want := counts(), "3|0|0|true"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	exitsSaying(t, 0, []string{"rebuild", dest, "--migration-pause", "0s"})
	if got, want := counts(), "3|3|3|true"; got != want {
		t.Errorf("the same script after a rebuild: got %q, want %q", got, want)
	}
}
