package analyzer

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/findings"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/threshold"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// The runs were made by Spark, with one fault planted in each.
func TestFindingsOnRealRuns(t *testing.T) {
	for _, c := range []struct {
		log    string
		config Config
		want   string
	}{
		{"history/01_*", Config{}, ""},
		{"history/*_more_data", Config{}, ""},
		{"history/*_skewed_key", Config{}, "data_skew in rank orders;"},
		{"history/*_broadcast_off", Config{}, "data_skew in convert payments;"},
		{"history/*_skewed_key", Config{Disable: []app.FindingKind{"data_skew"}}, ""},
		{"history/*_skewed_key", Config{Findings: map[string]float64{"skew_min_seconds": 600}}, ""},
		{"logs/executor_lost/*", Config{}, ""},
		{"logs/executor_lost/*", Config{Findings: map[string]float64{"min_core_seconds": 0}}, "executor_loss;"},
	} {
		paths, _ := filepath.Glob(fixture.Path(t, "testdata", c.log, "*.zstd"))
		if len(paths) != 1 {
			t.Fatalf("%s matches %q", c.log, paths)
		}
		analysis, err := Analyze(t.Context(), File(paths[0]), Options{Config: c.config})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, f := range analysis.Findings {
			got += string(f.Kind)
			if f.QueryID.Valid {
				got += " in " + analysis.App.Query(f.QueryID.V).Description
			}
			got += ";"
		}
		if got != c.want {
			t.Errorf("%s with %+v: %q, want %q", c.log, c.config, got, c.want)
		}
	}
}

// The fixtures are too small for the default thresholds, so these are lowered.
func TestHudiFindingsNameTheTablesThatTheWorkloadsRecord(t *testing.T) {
	config := Config{Findings: map[string]float64{"hudi_min_seconds": 0, "hudi_tagging_share": 0}}
	run := fixture.Hudi(t, "1.2.0-services")
	analysis, err := Analyze(t.Context(), File(run.Log), Options{Config: config})
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	for _, f := range analysis.Findings {
		if f.Kind == "hudi_simple_index" {
			got = append(got, f.Table)
		}
	}
	for _, table := range run.Tables {
		if strings.HasSuffix(table.IndexType, "SIMPLE") {
			want = append(want, table.Name)
		}
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) || len(want) == 0 {
		t.Errorf("found on %q, want %q", got, want)
	}
}

func TestJobRulesApply(t *testing.T) {
	config := Config{Jobs: []JobRule{{Match: `^daily_(\w+?)_\d`, Key: "daily/${1}"}}}
	analysis, err := Explain("log", &app.Application{Name: "daily_sales_7"}, Options{Config: config})
	if err != nil || analysis.Identity.JobKey != "daily/sales" {
		t.Errorf("%+v, %v", analysis, err)
	}
}

func TestDocsListEveryFindingAndDefault(t *testing.T) {
	doc, err := os.ReadFile(fixture.Path(t, "docs/findings.md"))
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for _, kind := range findings.Kinds() {
		wanted = append(wanted, fmt.Sprintf("| `%s` |", kind))
	}
	defaults := reflect.ValueOf(findings.Defaults())
	for i, key := range threshold.Keys[findings.Thresholds]() {
		wanted = append(wanted, fmt.Sprintf("`%s` (%s)", key, strconv.FormatFloat(defaults.Field(i).Float(), 'f', -1, 64)))
	}
	for _, text := range wanted {
		if !strings.Contains(string(doc), text) {
			t.Errorf("docs/findings.md lacks %s", text)
		}
	}
	_, example, _ := strings.Cut(string(doc), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if file, err := config.Parse[Config]([]byte(example)); err != nil || len(file.Rules.Jobs) == 0 {
		t.Errorf("the example gives %+v, %v", file, err)
	}
}
