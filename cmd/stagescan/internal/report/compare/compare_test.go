package compare

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/worker/source"
)

func analyze(t *testing.T, path string) *app.Analysis {
	t.Helper()
	logs, err := source.Logs(t.Context(), fixture.Path(t, "testdata", path))
	if err != nil {
		t.Fatal(err)
	}
	analysis, err := analyzer.Analyze(t.Context(), logs[0], analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return analysis
}

func text(t *testing.T, c *Comparison) string {
	t.Helper()
	var out strings.Builder
	if err := c.WriteText(&out, 20); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// The expected answers are the changes that testdata/workloads/history plants.
func TestPlantedChanges(t *testing.T) {
	base := analyze(t, "history/02_unchanged")
	for run, want := range map[string]struct{ stage, settings, plans string }{
		"03_unchanged":        {},
		"08_more_data":        {stage: "scan clicks"},
		"09_fewer_partitions": {stage: "write ranks", settings: "spark.sql.shuffle.partitions"},
		"11_broadcast_off":    {stage: "write converted", settings: "spark.sql.autoBroadcastJoinThreshold", plans: "convert payments"},
		"12_skewed_key":       {stage: "write ranks"},
		"13_fewer_cores":      {settings: "spark.master"},
	} {
		c := New(base, analyze(t, "history/"+run))
		var settings, plans string
		for _, s := range c.Settings {
			if !s.Volatile {
				settings += s.Key
			}
		}
		for _, p := range c.Plans {
			if p.Changed {
				plans += p.B.Description
			}
		}
		top := c.Stages[0]
		if !c.SameJob || top.A == nil || top.B == nil || !strings.Contains(top.B.Label, want.stage) || settings != want.settings || plans != want.plans {
			t.Errorf("%s, want %+v:\n%s", run, want, text(t, c))
		}
	}
}

func TestTextSetsPlansSideBySide(t *testing.T) {
	got := text(t, New(analyze(t, "history/02_unchanged"), analyze(t, "history/11_broadcast_off")))
	got = strings.Join(strings.Fields(got), " ")
	for _, want := range []string{
		"6 matched, 1 in one run only", "9 → 12", "only in B", "spark.sql.autoBroadcastJoinThreshold (not set) -1",
		"Plans: 1 changed, 2 the same", "- BroadcastHashJoin [currency]", "+ SortMergeJoin [currency]", "Filter isnotnull(currency) Filter isnotnull(currency)",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %s", want, got)
		}
	}
}

func TestHudiPhasesAcrossReleases(t *testing.T) {
	c := New(analyze(t, "hudi/logs/0.15.0-record-index.zstd"), analyze(t, "hudi/logs/1.2.0-record-index.zstd"))
	if !slices.ContainsFunc(c.Phases, func(m Measure) bool { return m.Name == string(app.PhaseTagging) && m.A.V > 0 && m.B.V > 0 }) {
		t.Errorf("phases %+v", c.Phases)
	}
	if !slices.Contains(c.Settings, Setting{Key: "Hudi version", Pair: Pair[app.Opt[string]]{app.Some("0.15.0"), app.Some("1.2.0")}}) {
		t.Errorf("settings %+v", c.Settings)
	}
}

func TestDeltasPhasesAcrossReleases(t *testing.T) {
	c := New(analyze(t, "lakehouse/3.5-delta.zstd"), analyze(t, "lakehouse/4.1-delta.zstd"))
	at := slices.IndexFunc(c.Phases, func(m Measure) bool { return m.Name == string(app.PhaseSource) })
	// Each run has two sleeps of 20 s in the source.
	if at < 0 || min(c.Phases[at].A.V, c.Phases[at].B.V) < 40_000 || !strings.Contains(text(t, c), "Table phases, elapsed") {
		t.Errorf("%+v", c.Phases)
	}
}

func TestUnrelatedAndEmptyRuns(t *testing.T) {
	got := text(t, New(analyze(t, "logs/killed_zstd"), &app.Analysis{App: &app.Application{}}))
	for _, want := range []string{"different job keys", "A: ", "0 matched", "only in A"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestAlign(t *testing.T) {
	steps := func(texts ...string) (all []step) {
		for _, text := range texts {
			all = append(all, step{text: text})
		}
		return all
	}
	got := align(steps("Write a", "Join", "Filter y", "Scan"), steps("Write b", "Filter x", "Filter y", "Scan", "Sort"))
	want := []Pair[string]{{"Write a", "Write b"}, {"Join", ""}, {"", "Filter x"}, {"Filter y", "Filter y"}, {"Scan", "Scan"}, {"", "Sort"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLongValuesShowTheirDifference(t *testing.T) {
	common := strings.Repeat("-Dx=y ", 20)
	if a, b := whereTheyDiffer(common+"-Xss1m", common+"-Xss8m"); !strings.HasSuffix(a, "-Xss1m") || !strings.HasSuffix(b, "-Xss8m") {
		t.Errorf("%q and %q", a, b)
	}
}
