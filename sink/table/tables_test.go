package table

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/testkit/fixture"
)

var updateTablesPage = flag.Bool("update", false, "rewrite the generated part of docs/tables.md")

func TestTablesPage(t *testing.T) {
	const marker = "<!-- The rest is generated from sink/table: go test ./sink/table -run TestTablesPage -update -->\n"
	path := fixture.Path(t, "docs", "tables.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, got, found := strings.Cut(string(page), marker)
	if !found {
		t.Fatalf("%s lacks the line %s", path, marker)
	}
	want := tablesReference()
	if *updateTablesPage {
		if err := os.WriteFile(path, []byte(prose+marker+want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(got, want); diff != "" {
		t.Errorf("docs/tables.md is out of date; run go test ./sink/table -run TestTablesPage -update\n%s", diff)
	}
}

func tablesReference() string {
	lines := []string{"", "## Reference", "", "Every table also has the partition columns `day` and `bucket`. Types are those of Trino's Hive connector; in DuckDB and Iceberg a timestamp has a time zone.", ""}
	row := func(cells ...string) {
		for i := range cells {
			cells[i] = strings.ReplaceAll(cells[i], "|", `\|`)
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
	}
	columns := func(fields []columnar.Field) {
		lines = append(lines, "", "| Column | Type | Meaning |", "|---|---|---|")
		for _, f := range fields {
			row("`"+f.Name+"`", SQLType(f), f.Doc)
		}
	}

	lines = append(lines, "| Table | Rows |", "|---|---|")
	for _, s := range All() {
		summary, _, _ := strings.Cut(strings.TrimSuffix(s.Doc, "."), ". ")
		row(fmt.Sprintf("[`%s`](#%[1]s)", s.Name), summary+".")
	}
	for _, v := range Views {
		row("`"+v.Name+"`", "A view, from `stagescan sql`. "+v.Doc)
	}

	shared := appsTable.Fields[:len(appColumns[any]())]
	lines = append(lines, "", "### Application columns", "", "Each table about an application begins with these.")
	columns(shared)
	for _, s := range All() {
		doc, fields := s.Doc, s.Fields
		if s != Logs.Schema && Owner(s) == OwnedByLog {
			doc, fields = doc+" It begins with the [application columns](#application-columns).", fields[len(shared):]
		}
		lines = append(lines, "", "### "+s.Name, "", doc)
		columns(fields)
	}
	return strings.Join(lines, "\n") + "\n"
}

// Users' queries rely on these names.
func TestFixedColumnsExist(t *testing.T) {
	for table, columns := range map[string]string{
		"logs": "log status reason bad_lines",
		"apps": "log app_id app_attempt app_key app_name spark_version started_at ended_at last_event_at completed " +
			"job_count failed_job_count job_key hudi_version",
		"stages": "log app_id app_attempt app_key stage_id stage_attempt submitted_at completed_at duration_ms stage_key " +
			"status num_tasks tasks_complete tasks_failed tasks_killed executor_run_ms executor_cpu_ns gc_ms input_bytes input_records " +
			"output_bytes output_records shuffle_read_bytes shuffle_read_records shuffle_write_bytes shuffle_write_records " +
			"memory_spilled_bytes disk_spilled_bytes hudi_table hudi_operation hudi_phase hudi_sub_phase",
		"hudi_commits": "table_path instant action operation_type files_written num_writes num_inserts num_update_writes " +
			"num_deletes total_write_bytes rli_records_looked_up rli_hits rli_misses rli_shards_read rli_source",
	} {
		for column := range strings.FieldsSeq(columns) {
			if Named(table).Index(column) < 0 {
				t.Errorf("table %s lacks the column %s", table, column)
			}
		}
	}
}

func TestColumnsFollowTheConventions(t *testing.T) {
	snakeCase := regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)
	for _, s := range All() {
		for _, f := range s.Fields {
			switch name := s.Name + "." + f.Name; {
			case !snakeCase.MatchString(f.Name):
				t.Errorf("%s is not in snake_case", name)
			case f.Name == "day" || f.Name == "bucket":
				t.Errorf("%s hides a partition column", name)
			case strings.HasSuffix(f.Name, "_at") != (f.Kind == columnar.KindTime):
				t.Errorf("%s: times, and only times, end in _at", name)
			case !strings.HasSuffix(f.Doc, "."):
				t.Errorf("%s is not described in a sentence", name)
			}
		}
	}
}

func TestEveryColumnOfTheLogsTableIsReadBack(t *testing.T) {
	into := new(LogRow).Into()
	if err := into.Check(Logs.Schema); err != nil || len(into) != len(Logs.Fields) {
		t.Errorf("%d of %d columns would survive a merge: %v", len(into), len(Logs.Fields), err)
	}
}

func TestEveryTableHasAnOwnerAndDistinctFieldIDs(t *testing.T) {
	for _, s := range All() {
		if owner := Owner(s); owner != OwnedByLog && owner != OwnedByHudiTable {
			t.Errorf("%s begins with %s", s.Name, owner)
		}
		named := map[int]string{}
		for _, f := range append([]columnar.Field{{Name: "day"}, {Name: "bucket"}}, s.Fields...) {
			for _, id := range []int{f.ID(), f.PartID("element"), f.PartID("key"), f.PartID("value")} {
				if other, taken := named[id]; taken {
					t.Errorf("%s: %s and %s share a field id; give the newer one another name", s.Name, other, f.Name)
				}
				named[id] = f.Name
			}
		}
	}
}
