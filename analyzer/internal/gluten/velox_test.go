package gluten_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/gluten"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func compile(tb testing.TB, text string) *gluten.Rules {
	tb.Helper()
	if builtIn, found := gluten.BuiltIn(text); found {
		text = builtIn
	}
	rules, err := gluten.Compile(text)
	if err != nil {
		tb.Fatal(err)
	}
	return rules
}

func replay(tb testing.TB, path string) *app.Application {
	tb.Helper()
	a, err := analyzer.Replay(tb.Context(), analyzer.File(path), analyzer.Limits{})
	if err != nil {
		tb.Fatal(err)
	}
	return a
}

// workloadLog returns one of the logs of testdata/workloads/gluten.
func workloadLog(tb testing.TB, name string) *app.Application {
	return replay(tb, fixture.Path(tb, "testdata/gluten", name+".zstd"))
}

// keepStages returns a copy of the application with only some of its stages.
func keepStages(a *app.Application, keep func(*app.Stage) bool) *app.Application {
	part := *a
	part.Stages = slices.DeleteFunc(slices.Clone(a.Stages), func(s app.Stage) bool { return !keep(&s) })
	return &part
}

// described keeps the stages of the queries with this description that read the
// user's data, leaving out those with which Delta reads its own log.
func described(a *app.Application, description string) *app.Application {
	return keepStages(a, func(s *app.Stage) bool {
		q := a.Query(s.QueryID.V)
		return s.QueryID.Valid && q.Description == description &&
			!slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool { return strings.Contains(n.Name, "Delta Table State") })
	})
}

func blockerNames(g *app.Gluten) (names []string) {
	for _, b := range g.Blockers {
		if b.Unsure {
			b.Name += "?"
		}
		names = append(names, b.Name)
	}
	slices.Sort(names)
	return names
}

func TestVeloxRulesOnPlansThatSparkWrote(t *testing.T) {
	rules := compile(t, gluten.Velox)
	for log, cases := range wantBlockers {
		a := workloadLog(t, log)
		for name, want := range cases {
			got := rules.Qualify(described(a, name), 0.3)
			if diff := cmp.Diff(want, blockerNames(got)); diff != "" {
				t.Errorf("%s (-want +got):\n%s", name, diff)
			}
			if allSupported := got.Supported.Millis == got.TaskTimeMillis; got.TaskTimeMillis == 0 || got.RDD.Millis != 0 || allSupported != (want == nil) {
				t.Errorf("%s: %d of %d ms supported, %d ms of RDDs", name, got.Supported.Millis, got.TaskTimeMillis, got.RDD.Millis)
			}
		}
		t.Logf("%s: %d cases", log, len(cases))
	}
}

func TestABlockerCostsItsOwnStageOnly(t *testing.T) {
	core := workloadLog(t, "core")
	a := described(core, "function sin")
	ran := keepStages(a, (*app.Stage).Ran).Stages
	if len(ran) != 2 {
		t.Fatalf("%d stages", len(ran))
	}
	filter, aggregate := ran[0].Metrics.TaskTimeMillis, ran[1].Metrics.TaskTimeMillis
	got := compile(t, gluten.Velox).Qualify(a, 0.5)
	if got.Unsupported.Millis != filter || got.Supported.Millis != aggregate || got.AssumedSavingMillis != app.Some(aggregate/2) {
		t.Errorf("stages of %d and %d ms gave %+v", filter, aggregate, got)
	}
	if b := got.Blockers[0]; b.UnlockedMillis != app.Some(filter) || b.BlockedMillis != filter || b.Count != 1 || b.Operator != "Filter" {
		t.Errorf("%+v", b)
	}
}

func TestRemovingABlockerUnlocksWhatWasPromised(t *testing.T) {
	core, lake := workloadLog(t, "core"), workloadLog(t, "lake")
	for _, c := range []struct {
		app              *app.Application
		blocker, removal string
		overlaps         bool
	}{
		{core, "Function percentile", "functions: [{names: [percentile], verdict: supported}]", false},
		{core, "Function randn", "functions: [{names: [randn], verdict: supported}]", true},
		{core, "ANSI mode", "settings: [{names: [ANSI mode], verdict: supported}]", false},
		{lake, "Scan of an RDD", "scans: [{names: [ExistingRDD], verdict: supported}]", true},
	} {
		before := compile(t, gluten.Velox).Qualify(c.app, 0.3)
		after := compile(t, "extends: velox\n"+c.removal).Qualify(c.app, 0.3)
		b := before.Blockers[slices.IndexFunc(before.Blockers, func(b app.GlutenBlocker) bool { return b.Name == c.blocker })]
		if unlocked := before.Unsupported.Millis - after.Unsupported.Millis; b.UnlockedMillis.V != unlocked || c.overlaps != (b.BlockedMillis > unlocked) {
			t.Errorf("%s unlocked %d ms: %+v", c.blocker, unlocked, b)
		}
	}
}

func TestWorkOutsideSQLAndCommandsBlockNothing(t *testing.T) {
	core := workloadLog(t, "core")
	got := compile(t, gluten.Velox).Qualify(keepStages(core, func(s *app.Stage) bool {
		return s.Description == "rdd only" || s.Description == "operator command"
	}), 0.3)
	if got.RDD.Share != app.Some(1.0) || got.Verdict != app.GlutenNotRecommended || got.Blockers != nil {
		t.Errorf("%+v", got)
	}
}

func TestDeltaWriteIsUnsure(t *testing.T) {
	lake := workloadLog(t, "lake")
	writing := keepStages(lake, func(s *app.Stage) bool { return s.Description == "setup" && s.Metrics.OutputRecords == 100 })
	got := compile(t, gluten.Velox).Qualify(writing, 0.3)
	if !slices.Equal(blockerNames(got), []string{"Write outside the logged plan?"}) || got.Verdict != app.GlutenUndecided {
		t.Errorf("%+v", got)
	}
}

// The Iceberg fixture has position deletes only, so the equality delete is planted in its scan's metric.
func TestIcebergEqualityDeletesFallBack(t *testing.T) {
	lake := workloadLog(t, "lake")
	a := described(lake, "iceberg position deletes")
	for _, n := range a.Query(a.Stages[0].QueryID.V).Plan {
		if i := slices.IndexFunc(n.Metrics, func(m app.Metric) bool { return m.Name == "number of equality delete files" }); i >= 0 {
			n.Metrics[i].Value = app.Some[int64](1)
		}
	}
	if got := blockerNames(compile(t, gluten.Velox).Qualify(a, 0.3)); !slices.Equal(got, []string{"Scan of Iceberg with equality deletes"}) {
		t.Errorf("%q", got)
	}
}

func TestANSIIsTheDefaultSinceSpark4(t *testing.T) {
	rules := compile(t, gluten.Velox)
	a := replay(t, fixture.Path(t, "testdata/logs/sql_aqe_skew/local-1798166576088"))
	for version, want := range map[string]bool{"3.5.1": false, "4.0.0": true, "4.1.0-preview1": true, "": false} {
		a.SparkVersion = version
		if got := rules.Qualify(a, 0.3); slices.Contains(blockerNames(got), "ANSI mode") != want || (got.Supported.Millis == 0) != want {
			t.Errorf("Spark %s: %+v", version, got)
		}
	}
}

func TestHudiReads(t *testing.T) {
	const fileGroupReader = "Scan of Hudi through the file-group reader"
	rules := compile(t, gluten.Velox)
	for name, want := range map[string]map[string]string{
		"0.15.0-record-index": {"COPY_ON_WRITE": "", "MERGE_ON_READ": "Scan of Hudi merge-on-read"},
		"1.2.0-record-index":  {"COPY_ON_WRITE": fileGroupReader, "MERGE_ON_READ": fileGroupReader},
	} {
		run := fixture.Hudi(t, name)
		a := replay(t, run.Log)
		for _, step := range run.Steps {
			if step.API != "read" {
				continue
			}
			table := run.Tables[slices.IndexFunc(run.Tables, func(table fixture.HudiTable) bool { return table.Name == step.Table })]
			wantScan, first := want[table.TableType]
			if !first {
				continue
			}
			delete(want, table.TableType)
			// The step's last query is the user's; those before it are Hudi's own.
			var last *app.Query
			for i, q := range a.Queries {
				if int64(q.StartedAt) >= step.StartedAtMillis && int64(q.EndedAt) <= step.EndedAtMillis && (last == nil || q.EndedAt > last.EndedAt) {
					last = &a.Queries[i]
				}
			}
			got := rules.Qualify(keepStages(a, func(s *app.Stage) bool { return s.QueryID == app.Some(last.ID) }), 0.3)
			if scan := strings.Join(blockerNames(got), ", "); scan != wantScan || got.Supported.Millis == 0 {
				t.Errorf("%s, %s: %+v", name, step.Name, got)
			}
		}
		if len(want) > 0 {
			t.Errorf("%s has no read of %v", name, want)
		}

		whole := rules.Qualify(a, 0.3)
		if whole.RDD.Share.V < 0.5 || whole.Verdict != app.GlutenNotRecommended || !slices.Contains(blockerNames(whole), "Write through a v1 data source") {
			t.Errorf("%s, mostly writes: %+v", name, whole)
		}
	}
}

func TestNativeRunsAreRecognised(t *testing.T) {
	rules := compile(t, gluten.Velox)
	for log, engine := range map[string]string{
		"spark-events-qualification/nds_q88_photon_db_13_3.zstd": "Photon",
		"spark-events-profiling/rapids_join_eventlog.zstd":       "RAPIDS",
		"event_logs/join_agg_on_yarn_eventlog.zstd":              "",
	} {
		got := rules.Qualify(replay(t, fixture.Shared(t, "data/public", log)), 0.3)
		native := engine != ""
		if got.NativeEngine != engine || (got.Verdict == app.GlutenAlreadyNative) != native ||
			(got.Native.Share.V > 0.5) != native || got.AssumedSavingMillis.Valid == native || native && got.Blockers != nil {
			t.Errorf("%s: %+v", log, got)
		}
	}
}

func TestOnlyAnEngineThatRanMakesARunNative(t *testing.T) {
	rules, comet := compile(t, gluten.Velox), workloadLog(t, "comet")
	on := rules.Qualify(described(comet, "comet aggregate"), 0.3)
	if on.Verdict != app.GlutenAlreadyNative || on.NativeEngine != "Comet" || on.Native.Share != app.Some(1.0) || on.Blockers != nil {
		t.Errorf("%+v", on)
	}
	for name, a := range map[string]*app.Application{
		"for one query": described(comet, "comet switched off"),
		"for the run":   workloadLog(t, "spark4"),
	} {
		if !strings.Contains(a.Environment.Spark.Get("spark.plugins"), "Comet") {
			t.Fatalf("switched off %s: the plugin was not loaded", name)
		}
		if off := rules.Qualify(a, 0.3); off.NativeEngine != "" || off.Native.Millis != 0 || !off.AssumedSavingMillis.Valid {
			t.Errorf("switched off %s: %+v", name, off)
		}
	}
}

func TestTPCDSQueryIsSupported(t *testing.T) {
	got := compile(t, gluten.Velox).Qualify(replay(t, fixture.Shared(t, "data/public/spark-events-qualification/nds_q72_dataproc_2_2.zstd")), 0.3)
	if got.Verdict != app.GlutenRecommended || got.Blockers != nil {
		t.Errorf("%+v", got)
	}
}

func TestPartsAddUpToTaskTime(t *testing.T) {
	rules := compile(t, gluten.Velox)
	for _, pattern := range []string{"gluten/*.zstd", "logs/*/local-*", "hudi/logs/*record-index.zstd"} {
		paths, err := filepath.Glob(fixture.Path(t, "testdata", pattern))
		if err != nil || paths == nil {
			t.Fatalf("%s: no logs: %v", pattern, err)
		}
		for _, path := range paths {
			a := replay(t, path)
			g := rules.Qualify(a, 0.3)
			if sum := g.Supported.Millis + g.Unsupported.Millis + g.Unsure.Millis + g.Native.Millis + g.RDD.Millis; sum != a.Usage.Metrics.TaskTimeMillis || sum != g.TaskTimeMillis {
				t.Errorf("%s: %d ms of tasks gave %+v", path, a.Usage.Metrics.TaskTimeMillis, g)
			}
		}
	}
}

// BenchmarkQualify sets qualification beside the replay of the same log, which is nearly all plans.
func BenchmarkQualify(b *testing.B) {
	path := fixture.Path(b, "testdata/gluten/core.zstd")
	a := replay(b, path)
	nodes := 0
	for _, q := range a.Queries {
		nodes += len(q.Plan)
	}
	b.Run("replay", func(b *testing.B) {
		for b.Loop() {
			replay(b, path)
		}
	})
	for _, name := range []string{gluten.Velox, gluten.Reference} {
		rules := compile(b, name)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				rules.Qualify(a, 0.3)
			}
			b.ReportMetric(float64(nodes), "nodes")
		})
	}
	b.Run("compile", func(b *testing.B) {
		for b.Loop() {
			compile(b, gluten.Velox)
		}
	})
}
