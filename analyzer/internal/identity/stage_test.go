package identity_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/identity"
	"github.com/stagescan/stagescan/testkit/fixture"
)

func analyze(tb testing.TB, pattern string) *app.Analysis {
	tb.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		tb.Fatalf("%s matches %q", pattern, paths)
	}
	analysis, err := analyzer.Analyze(tb.Context(), analyzer.File(paths[0]), analyzer.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return analysis
}

func history(t *testing.T, run string) *app.Analysis {
	return analyze(t, fixture.Path(t, "testdata/history", run, "*"))
}

// ran maps the id of each stage that ran to its identity.
func ran(analysis *app.Analysis) map[int]app.StageIdentity {
	stages := map[int]app.StageIdentity{}
	for i := range analysis.App.Stages {
		if s := &analysis.App.Stages[i]; s.Ran() {
			stages[s.ID] = analysis.Identity.Stages[i]
		}
	}
	return stages
}

func keys(analysis *app.Analysis) []string {
	var all []string
	for stage := range maps.Values(ran(analysis)) {
		all = append(all, stage.Key)
	}
	slices.Sort(all)
	return all
}

func TestKeysSurviveDataPartitionsAndCores(t *testing.T) {
	first := history(t, "01_*")
	for _, run := range []string{"02_*", "*_more_data", "*_fewer_partitions", "*_skewed_key", "*_fewer_cores"} {
		later := history(t, run)
		if later.App.Name == first.App.Name || later.Identity.JobKey != first.Identity.JobKey {
			t.Errorf("%s: %q is job %q, want %q", run, later.App.Name, later.Identity.JobKey, first.Identity.JobKey)
		}
		if diff := cmp.Diff(keys(first), keys(later)) + cmp.Diff(first.Identity.Queries, later.Identity.Queries); diff != "" {
			t.Errorf("%s: %s", run, diff)
		}
	}
	// Four schema reads do the same work; the other five stages differ.
	if distinct := slices.Compact(keys(first)); len(distinct) != 6 {
		t.Errorf("%d distinct keys in %v", len(distinct), ran(first))
	}
}

func TestKeysSurviveAChangeOfJoinStrategy(t *testing.T) {
	broadcast, shuffled := history(t, "01_*"), history(t, "*_broadcast_off")
	var added []string
	for _, stage := range ran(shuffled) {
		if !slices.Contains(keys(broadcast), stage.Key) {
			added = append(added, stage.Label)
		}
	}
	if !slices.Equal(added, []string{"scan payments"}) || len(keys(shuffled)) != len(keys(broadcast))+1 {
		t.Errorf("new stages %q, want only the shuffle of payments", added)
	}
	for i, before := range broadcast.Identity.Queries {
		after := shuffled.Identity.Queries[i]
		joins := broadcast.App.Queries[i].Description == "convert payments"
		if before.Key != after.Key || (before.FinalPlanHash != after.FinalPlanHash) != joins {
			t.Errorf("query %d went from %v to %v", i, before, after)
		}
	}
}

func TestAFailedStageKeepsItsKey(t *testing.T) {
	if good, failed := ran(history(t, "01_*"))[1], ran(history(t, "*_bad_row"))[1]; good != failed || good.Source != app.StageFromPlan {
		t.Errorf("%v became %v", good, failed)
	}
}

func TestKeysFollowSwappedIDs(t *testing.T) {
	dir := fixture.Shared(t, "data/public/spark-events-qualification/multiple_attempts")
	first, second := analyze(t, filepath.Join(dir, "attempt_1*")), analyze(t, filepath.Join(dir, "attempt_2*"))
	// The code generation numbers in the RDD scopes show that stages 1 and 2 traded places.
	scope := func(a *app.Analysis, id int) string {
		i, _ := a.App.Attempts(id)
		return a.App.Stages[i].RDDs[1].Scope
	}
	if scope(first, 1) != scope(second, 2) || scope(first, 1) == scope(first, 2) {
		t.Fatalf("scopes %q and %q, then %q", scope(first, 1), scope(first, 2), scope(second, 2))
	}
	a, b := ran(first), ran(second)
	if a[1] != b[2] || a[2] != b[1] || a[1].Key == a[2].Key || a[3] != b[3] || a[5] != b[5] {
		t.Errorf("%v against %v", a, b)
	}
	if diff := cmp.Diff(first.Identity.Queries, second.Identity.Queries); diff != "" {
		t.Errorf("hosts and random seeds changed a plan hash: %s", diff)
	}
}

func TestStagesOfALargeQueryAreToldApart(t *testing.T) {
	q72 := analyze(t, fixture.Shared(t, "data/public/spark-events-qualification/nds_q72_dataproc_2_2.zstd"))
	owners := map[string]int{}
	for id, stage := range ran(q72) {
		if stage.Source != app.StageFromPlan {
			continue
		}
		if other, taken := owners[stage.Key]; taken {
			t.Errorf("stages %d and %d share a key: %s", id, other, stage.Label)
		}
		owners[stage.Key] = id
	}
	if len(owners) != 18 {
		t.Errorf("%d of the query's 18 stages were found in its plan", len(owners))
	}
}

func TestMicroBatchesShareKeys(t *testing.T) {
	stream := analyze(t, fixture.Path(t, "testdata/logs/streaming_counts/*"))
	if all := keys(stream); len(all) != 10 || len(slices.Compact(all)) != 2 {
		t.Errorf("five batches of two stages gave %v", ran(stream))
	}
}

func TestSkippedStagesTakeTheKeyOfTheStageThatRan(t *testing.T) {
	analysis := analyze(t, fixture.Path(t, "testdata/logs/sql_aqe_skew/*"))
	for skipped, original := range map[int]int{5: 2, 4: 3, 9: 8} { // by their RDD ids in the log
		i, _ := analysis.App.Attempts(skipped)
		if got, want := analysis.Identity.Stages[i], ran(analysis)[original]; got != want {
			t.Errorf("stage %d is %v, want %v", skipped, got, want)
		}
	}
}

func TestKeysSurviveChangedLiteralsAndMovedLines(t *testing.T) {
	edit := strings.NewReplacer("#1", "#71", "% 10", "% 12", "200000", "990000", "/tmp/w/", "/mnt/run-20260301/", ".py:", ".py:1")
	for _, log := range []string{"sql_aqe_skew", "rdd_retries"} {
		analysis := analyze(t, fixture.Path(t, "testdata/logs", log, "*"))
		a, before := analysis.App, fmt.Sprint(analysis.App.Queries, analysis.App.Stages)
		for i := range a.Queries {
			for _, plan := range []app.Plan{a.Queries[i].Plan, a.Queries[i].InitialPlan} {
				for j := range plan {
					plan[j].Description = edit.Replace(plan[j].Description)
				}
			}
		}
		for i := range a.Stages {
			a.Stages[i].Name = edit.Replace(a.Stages[i].Name)
		}
		if before == fmt.Sprint(a.Queries, a.Stages) {
			t.Fatalf("%s: the edit changed nothing", log)
		}
		if diff := cmp.Diff(analysis.Identity, identity.Identify(analysis, nil)); diff != "" {
			t.Errorf("%s: %s", log, diff)
		}
	}
}

func TestStagesThatDifferOnlyInTheirLineAreToldApart(t *testing.T) {
	a := &app.Application{}
	for id, line := range []int{10, 20, 10} {
		a.Stages = append(a.Stages, app.Stage{ID: id, Status: app.StageComplete, Name: fmt.Sprintf("count at Job.scala:%d", line)})
	}
	if got := identity.Identify(&app.Analysis{App: a}, nil).Stages; got[0].Key == got[1].Key || got[0].Key != got[2].Key {
		t.Errorf("lines 10, 20 and 10 gave %v", got)
	}
}

func BenchmarkIdentify(b *testing.B) {
	for _, log := range []string{"nds_q72_dataproc_2_2", "nds_q88_photon_db_13_3"} {
		analysis := analyze(b, fixture.Shared(b, "data/public/spark-events-qualification", log+".zstd"))
		b.Run(log, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				identity.Identify(analysis, nil)
			}
		})
	}
}
