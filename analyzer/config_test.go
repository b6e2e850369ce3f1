package analyzer

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/findings"
	"github.com/stagescan/stagescan/internal/fixture"
)

const sampleConfig = `# Zürich
jobs:
  - match: '^daily_(\w+?)_\d'
    key: daily/${1}
findings:
  skew_min_seconds: 0
  min_core_seconds: "1_000"
disable: [gc]
regressions:
  min_runs: 3
prices: {currency: €, core_hour: .05}
`

func TestConfigAsPeopleSaveIt(t *testing.T) {
	want := Config{
		Jobs:        []JobRule{{Match: `^daily_(\w+?)_\d`, Key: "daily/${1}"}},
		Findings:    map[string]float64{"skew_min_seconds": 0, "min_core_seconds": 1000},
		Disable:     []app.FindingKind{"gc"},
		Regressions: map[string]float64{"min_runs": 3},
		Prices:      Prices{Currency: "€", CoreHour: 0.05},
	}
	wide := func(order binary.ByteOrder, text string) string {
		data, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
		return string(data)
	}
	crlf := strings.ReplaceAll(sampleConfig, "\n", "\r\n")
	asJSON, _ := json.MarshalIndent(want, "", "\t")
	for form, text := range map[string]string{
		"plain": sampleConfig, "CRLF": crlf, "BOM": "\ufeff" + crlf, "markers": "---\n" + sampleConfig + "---\n", "JSON": string(asJSON),
		"PowerShell": wide(binary.LittleEndian, "\ufeff"+crlf), "big-endian": wide(binary.BigEndian, "\ufeff"+sampleConfig),
	} {
		got, err := ParseConfig([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", form, err, diff)
		}
	}
	for _, text := range []string{"", "# nothing yet\n", "findings:\nprices:\n"} {
		if got, err := ParseConfig([]byte(text)); err != nil || !reflect.DeepEqual(got, Config{}) {
			t.Errorf("%q: %+v, %v", text, got, err)
		}
	}
}

func TestConfigErrorsNameTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"price:\n  core_hour: 1":                      `line 1: unknown key "price"`,
		"jobs:\n  - name: x":                          `line 2: unknown key "name"`,
		"findings:\n  skew_ration: 2":                 `findings: unknown key "skew_ration"`,
		"regressions: {min_run: 2}":                   `regressions: unknown key "min_run"`,
		"disable: [skew]":                             `unknown finding "skew"`,
		"findings:\n\tgc_share: 1":                    "line 2 is indented with a tab",
		"```yaml\ndisable: [gc]\n```":                 "line 1 is a Markdown fence",
		"jobs:\n  - match: \u2018a\u2019":             "straight quotes",
		"prices: {currency: \x80}":                    "save it as UTF-8",
		"disable: gc":                                 "disable must be a list",
		"findings:\n  skew_ratio:":                    "line 2: skew_ratio must be a plain number",
		"findings:\n  skew_ratio: 010":                `not "010"`,
		"prices:\n  core_hour: 0,05":                  `not "0,05"`,
		"findings:\n  gc_share: 10":                   "write 0.3 for 30%",
		"prices:\n  core_hour: -1":                    "prices.core_hour is -1",
		"findings:\n  gc_share: .1\n  gc_share: .2":   `"gc_share" already defined`,
		"jobs:\n  - match: '('":                       "rule 1: error parsing regexp",
		"jobs:\n  - key: x":                           "needs match or property",
		"jobs:\n  - match: [a-z]":                     "single quotes",
		"jobs:\n  - match: (a)\n    key: $1_daily":    `group "1_daily"`,
		"disable: [gc]\n---\nprices: {core_hour: 1}":  "second document",
		"spark.executor.memory=4g\nspark.master=yarn": `"key: value" lines`,
	} {
		path := filepath.Join(t.TempDir(), "my.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadConfig(path); err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: %v, want the file's name and %q", text, err, cause)
		}
	}
}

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
	config, _ := ParseConfig([]byte(sampleConfig))
	analysis, err := Explain("log", &app.Application{Name: "daily_sales_7"}, Options{Config: config})
	if err != nil || analysis.Identity.JobKey != "daily/sales" {
		t.Errorf("%+v, %v", analysis, err)
	}
	if got := config.RegressionThresholds(); got.MinRuns != 3 || got.MinRatio != defaultRegressions.MinRatio {
		t.Errorf("%+v", got)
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
	for i, key := range tags(defaults.Type(), "key") {
		wanted = append(wanted, fmt.Sprintf("`%s` (%v)", key, defaults.Field(i)))
	}
	for _, text := range wanted {
		if !strings.Contains(string(doc), text) {
			t.Errorf("docs/findings.md lacks %s", text)
		}
	}
	_, example, _ := strings.Cut(string(doc), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	if config, err := ParseConfig([]byte(example)); err != nil || len(config.Jobs) == 0 {
		t.Errorf("the example gives %+v, %v", config, err)
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add([]byte(sampleConfig))
	f.Add([]byte("jobs: &a [*a]\nfindings: {<<: {gc_share: 1}}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if config, err := ParseConfig(data); err == nil {
			if _, err := json.Marshal(config); err != nil {
				t.Errorf("a run could not pin %+v: %v", config, err)
			}
		}
	})
}
