package gluten

import (
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
)

var callCases = map[string]string{
	"[SIN(x#1) AS SIN(x)#2, concat(s#3, cos(y)) AS c#4]":           "SIN concat",
	"[(a#1 + 1) AS (rand() + 1)#2, uuid() AS uuid()#3]":            "uuid",
	"[CASE WHEN f(a#1) THEN 1 END AS CASE WHEN f(a) THEN 1 END#2]": "f",
	"(keys=[], functions=[partial_sum(UnscaledValue(p#1))])":       "UnscaledValue sum",
	"RLIKE(s#1, a\\(b)":                   "RLIKE",
	"upper(s#1) = :-)))":                  "upper",
	"static_invoke(UrlCodec.encode(s#1))": "UrlCodec.encode static_invoke",
	"staticinvoke(class a.b.UrlCodec$, StringType, decode, s#1, true)":               "UrlCodec.decode",
	"staticinvoke(class a.b.ByteArray, BinaryType, lpad, s#1) AND UDF(7) AND 12(#1)": "ByteArray.lpad UDF",
}

func TestCallsAreToldFromNamesAndLiterals(t *testing.T) {
	var s expressionScanner
	for text, want := range callCases {
		s.scan(text)
		var names []string
		for _, c := range s.calls {
			names = append(names, c.function())
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
}

// Searching the keys once for each bound would read two terabytes.
func TestRangeFrameWithVeryManyBounds(t *testing.T) {
	text := "windowspecdefinition(" + strings.Repeat("a#1 ASC, ", 250_000) + "specifiedwindowframe(RangeFrame, " + strings.Repeat("1, ", 1_000_000)
	for last, want := range map[string]bool{"1))": false, "1.5))": true} {
		if got := (call{"windowspecdefinition", text + last}).hasRefusedRangeFrame(); got != want {
			t.Errorf("ending in %s: refused is %v", last, got)
		}
	}
}

// The refusals are those of RE2's syntax page, for what Java accepts.
func TestPatternsThatRE2Refuses(t *testing.T) {
	for text, want := range map[string]bool{
		`RLIKE(s#1, (a)\1)`:                 true,
		`RLIKE(s#1, a++b)`:                  true,
		`RLIKE(s#1, (?>a)b)`:                true,
		`RLIKE(s#1, a{1001})`:               true,
		`RLIKE(s#1, [\u4e00-\u9fa5])`:       true,
		`RLIKE(s#1, [a[b]])`:                true,
		`RLIKE(s#1, \++[*+]\[[a\[])`:        false,
		`RLIKE(s#1, (?i)(?<year>\d{4})\b)`:  false,
		`RLIKE(s#1, (a, b)+\()`:             false,
		`regexp_replace(s#1, (a), \1, 1)`:   false,
		`split(concat(s#1, a++), [, ], -1)`: false,
	} {
		pattern, found := call{textBefore(text, "("), text}.pattern()
		if !found || refusedByRE2(pattern) != want {
			t.Errorf("%s: pattern %q, want refused: %v", text, pattern, want)
		}
	}
}

var typeCases = map[string][]string{
	"struct<>": {"struct"},
	"struct<map:decimal(10,2),int:varchar(3)>": {"struct", "decimal", "varchar"},
	"struct<a:array<struct<b:int>>,c:date>":    {"struct", "array", "struct", "array of struct", "int", "date"},
	"map<struct<k:int>,array<string>>":         {"map", "struct", "map with struct keys", "int", "array", "map with array values", "string"},
	"struct<a:interval month,b:timestamp...":   {"struct", "interval year to month"},
	"struct<a:int,lon...":                      {"struct", "int"},
}

func TestTypesIn(t *testing.T) {
	for text, want := range typeCases {
		var got []string
		for found := range typesIn(text) {
			got = append(got, found.name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
}

func FuzzOperatorText(f *testing.F) {
	for text := range callCases {
		f.Add("Project", text)
	}
	for text := range typeCases {
		f.Add("BatchScan t", "x Format: orc, ReadSchema: "+text)
	}
	f.Add("Window", "windowspecdefinition(a#1 DESC , specifiedwindowframe(RangeFrame, -2, cast(b#2 as map<int,int>)))")
	f.Add("Project", `[split(concat(s#1, \(), [a[b]], -1), s#1 IN (t#2)]`)
	velox, reference := mustCompile(f, Velox), mustCompile(f, Reference)
	f.Fuzz(func(t *testing.T, name, description string) {
		a := application(app.Plan{{Name: name, Description: description, Parent: none}})
		g := velox.Qualify(a, 0.3)
		if sum := g.Supported.Millis + g.Unsupported.Millis + g.Unsure.Millis + g.Native.Millis + g.RDD.Millis; sum != 1000 {
			t.Errorf("%+v", g)
		}
		for _, rules := range []*Rules{velox, reference} {
			nodes := rules.Explain(a, &a.Queries[0])
			objects := slices.ContainsFunc(nodes, func(n app.GlutenNode) bool {
				return n.Support == app.GlutenUnsupported || n.Support == app.GlutenUnsure
			})
			if blockers := rules.Qualify(a, 0.3).Blockers; objects != (blockers != nil) {
				t.Errorf("%s explains %+v but reports %+v", rules.name, nodes, blockers)
			}
		}
	})
}
