package gluten

import (
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

var badRules = map[string]string{
	"":                                   "no rules",
	"name: mine":                         "extends: velox",
	"extends: clickhouse":                `"clickhouse" is neither`,
	"extends: velox\nfunction: []":       `line 2: unknown key "function"`,
	"extends: velox\nassumed_gain: 30":   "assumed_gain: 30 is not a fraction",
	"extends: velox\nrecommend_at: .nan": "recommend_at: NaN",
	"extends: velox\nmethod: guess":      `method: "guess"`,
	"extends: velox\n---\nname: second":  "more than one",
	"extends: velox\ntypes: [{names: [a], verdict: maybe}]":                       `types, rule 1: verdict "maybe"`,
	"extends: velox\nscans: [{verdict: supported}]":                               "scans, rule 1: names",
	"extends: velox\nscans: [{names: [a], verdict: unsure, setting: b}]":          "key=value",
	"extends: velox\nscans: [{names: [a], verdict: unsure, since_spark: latest}]": "no Spark version",
	"extends: velox\nscans: [{names: [a], verdict: unsure, matching: '('}]":       "missing closing )",
	"extends: velox\nshapes: [{names: [Round], verdict: unsure}]":                 `shapes: "Round"`,
	"extends: reference\nfunctions: [{names: [a], verdict: unsure}]":              "reads only operators",
}

func TestBadRulesAreRefusedWithTheirCause(t *testing.T) {
	for text, want := range badRules {
		if _, err := Compile(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
}

func TestOwnRulesOverrideTheirBase(t *testing.T) {
	a := application(outline("WholeStageCodegen 5", " Project [My_UDF(a#1)]", "  Range"))
	a.SparkVersion = "3.4.1"
	for text, want := range map[string]app.GlutenVerdict{
		"extends: velox": app.GlutenNotRecommended,
		"extends: velox\nfunctions: [{names: [my_udf], verdict: supported}]":                     app.GlutenRecommended,
		"extends: velox\nfunctions: [{names: [my_udf], verdict: supported, since_spark: 3.5}]":   app.GlutenNotRecommended,
		"extends: velox\nfunctions: [{names: [my_udf], verdict: supported, before_spark: 3.10}]": app.GlutenRecommended,
		"extends: velox\nfunctions: [{names: [my_udf], verdict: supported, before_spark: 3.4}]":  app.GlutenNotRecommended,
		`{"extends": "velox", "functions": [{"names": ["*"], "verdict": "unsure"}]}`:             app.GlutenUndecided,
		"extends: reference": app.GlutenNotRecommended,
		"extends: reference\noperators: [{names: [Range], verdict: supported}]": app.GlutenRecommended,
		"{method: task-time, assumed_gain: 0.1, recommend_at: 1}":               app.GlutenRecommended,
	} {
		rules, err := Compile(text)
		if err != nil {
			t.Fatal(err)
		}
		if got := rules.Qualify(a, rules.AssumedGain()); got.Verdict != want || got.Rules != "custom" {
			t.Errorf("%q: %+v", text, got)
		}
	}
}

func TestVeloxRulesAgreeWithGlutensLists(t *testing.T) {
	// Where Gluten's source overrules its lists, and whether it refuses the function.
	overruled := map[string]bool{
		"split_part": true, "median": true, "try_sum": true, "tryeval": true,
		"input_file_name": false, "input_file_block_start": false, "input_file_block_length": false,
	}
	rules, compared := mustCompile(t, Velox), 0
	for _, row := range fixture.TSV(t, fixture.Shared(t, "reference/gluten-support.tsv")) {
		name, section := strings.ToLower(row["name"]), rules.functions
		switch row["kind"] {
		case "operator", "format":
			continue
		case "type":
			section = rules.types
		}
		if !isLetter(name[0]) || name == "udt" {
			continue
		}
		compared++
		refused, found := overruled[name]
		if !found {
			refused = row["support"] == "none"
		}
		if r := section.find(name, subject{}, nil); section[name] == nil || r.objects() != refused {
			t.Errorf("%s %s is listed as %s", row["kind"], name, row["support"])
		}
	}
	if compared < 400 {
		t.Errorf("only %d names compared", compared)
	}
}

func FuzzCompile(f *testing.F) {
	for text := range badRules {
		f.Add(text)
	}
	f.Add(referenceText)
	f.Add("{method: task-time, assumed_gain: 0, recommend_at: 0, scans: [{names: ['*'], verdict: unsure, refuses: [int], setting: a!=b}]}")
	a := joinOfAnUnsupportedSide()
	f.Fuzz(func(t *testing.T, text string) {
		if rules, err := Compile(text); err == nil {
			if got := rules.Qualify(a, rules.AssumedGain()); got.AssumedSavingMillis.V < 0 || got.AssumedSavingMillis.V > got.TaskTimeMillis {
				t.Errorf("%+v", got)
			}
		}
	})
}
