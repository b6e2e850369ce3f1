package qualify

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer/app"
)

// synthetic returns an application with this much supported, unsure and RDD time.
func synthetic(name string, verdict app.GlutenVerdict, supported, unsure, rdd int64, blockers ...app.GlutenBlocker) App {
	total := supported + unsure + rdd
	part := func(millis int64) app.GlutenPart {
		return app.GlutenPart{Millis: millis, Share: app.Ratio(millis, total)}
	}
	return App{Log: "file:///" + name, ID: "app-1", Name: name, BatchUUID: unknown, Gluten: &app.Gluten{
		Method: app.GlutenByTaskTime, Verdict: verdict, TaskTimeMillis: total, AssumedGain: 0.3,
		Supported: part(supported), Unsure: part(unsure), RDD: part(rdd), Blockers: blockers,
	}}
}

func TestRowsAreRankedAndSharesAddUp(t *testing.T) {
	udf := app.GlutenBlocker{Name: "Python UDF", Count: 2, BlockedMillis: 5}
	apps := ranked([]App{
		synthetic("idle", app.GlutenNoTasks, 0, 0, 0),
		synthetic("thirds", app.GlutenNotRecommended, 100, 100, 100, udf, app.GlutenBlocker{Name: "Cut", Unsure: true, Count: 1, BlockedMillis: 100}),
		synthetic("native", app.GlutenAlreadyNative, 50, 0, 0),
		synthetic("small", app.GlutenRecommended, 6, 0, 1, udf),
	})
	want := "" +
		"app-1\tsmall\tUNKNOWN\t14.3%\t0.0%\t7\t6\t85.7%\ttrue\t25.7%\n" +
		"app-1\tthirds\tUNKNOWN\t33.4%\t33.3%\t300\t100\t33.3%\tfalse\t10.0%\n" +
		"app-1\tnative\tUNKNOWN\t0.0%\t0.0%\t50\t50\t100.0%\tfalse\t0.0%\n" +
		"app-1\tidle\tUNKNOWN\t0.0%\t0.0%\t0\t0\t0.0%\tfalse\t0.0%\n" +
		"Cut (unsure)\t100\t1\n" +
		"Python UDF\t10\t4\n"
	if diff := cmp.Diff(want, tsv(appRows(apps)[1:])+tsv(operatorRows(apps)[1:])); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOddNamesStayOneHarmlessCell(t *testing.T) {
	for name, want := range map[string]string{
		"":                "",
		"a\tb\r\nc":       "a b  c",
		"=HYPERLINK(1)":   "'=HYPERLINK(1)",
		"\t@SUM(A1)":      "' @SUM(A1)",
		`"unclosed`:       `"unclosed`,
		"\x1b[2Jdonnées✓": `\x1b[2Jdonnées✓`,
	} {
		apps := []App{synthetic(name, app.GlutenRecommended, 1, 0, 0, app.GlutenBlocker{Name: name + "x"})}
		paths, err := WriteFiles(t.TempDir(), apps)
		if err != nil {
			t.Fatal(err)
		}
		for i, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			reader := csv.NewReader(strings.NewReader(string(data)))
			reader.Comma, reader.LazyQuotes = '\t', true
			rows, err := reader.ReadAll()
			if err != nil || len(rows) != 2 || !slices.Contains(rows[1], []string{want, want + "x", want}[i]) {
				t.Errorf("%q in %s: %q, %v", name, filepath.Base(path), rows, err)
			}
		}
		if summary := Summary(apps); strings.ContainsAny(summary, "\x1b\r\t") {
			t.Errorf("%q", summary)
		}
	}
}

func TestEarlierReportsAreKept(t *testing.T) {
	dir := t.TempDir()
	earlier := filepath.Join(dir, "UnsupportedOperators.tsv")
	if err := os.WriteFile(earlier, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"AppsRecommendedForBoost_1.tsv", "AppsRecommendedForBoost_2.tsv"} {
		if paths, err := WriteFiles(dir, nil); err != nil || paths[0] != filepath.Join(dir, want) {
			t.Errorf("%q, %v", paths, err)
		}
	}
	if data, err := os.ReadFile(earlier); string(data) != "mine" {
		t.Errorf("%q, %v", data, err)
	}
}

func TestDataprocBatchUUID(t *testing.T) {
	for host, want := range map[string]string{"gdpic-srvls-batch-1f0e-9a2b-m.c.example.internal": "1f0e-9a2b", "driver-m": unknown} {
		a := &app.Application{Environment: app.Environment{Spark: app.Properties{{Key: "spark.driver.host", Value: host}}}}
		if got := NewApp(&app.Analysis{App: a}).BatchUUID; got != want {
			t.Errorf("%s: %s", host, got)
		}
	}
}
