package analyzer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// The workload describes each query by the cause that it plants. Those that are not listed here are healthy.
func TestFindingsNameThePlantedCauseAndNoOther(t *testing.T) {
	for log, planted := range map[string]map[string]string{
		"causes/few_tasks": {
			"few_tasks in repartition": "repartition(1)", "few_tasks in repartition_2": "repartition(2)", "few_tasks in coalesce": "coalesce(1)",
			"few_tasks in window": "without PARTITION BY", "few_tasks in gzip": "cannot split", "few_tasks in jdbc": "over JDBC",
			"few_tasks in adaptive": "merged its partitions", "few_tasks in limit": "A limit",
		},
		"causes/data_shapes": {
			"scan_skew in scan_skew": "300 records", "data_skew in join_skew": "for a join", "data_skew in window_skew": "for Window",
			"exploding_join in exploding_join": "20,480,000 rows of 64,000 and 64,000", "repeated_work in repeated": "Stages 15, 18 and 21",
		},
		"causes/slow_commit":            {"query_on_driver in ": "after it had written 4,000 files", "small_files_written in ": "4,000 files"},
		"causes/dstream":                {},
		"cluster/slow_host-before":      {"slow_host in ": "127.0.0.4"},
		"cluster/single_task-before":    {"few_tasks in ": "repartition(1)"},
		"cluster/single_task-after":     {},
		"cluster/too_many_cores-before": {"idle_cores in ": "idle"},
	} {
		// The runs are short, so that the default floor on idle time would hide a wrong finding.
		config := analyzer.Config{Findings: map[string]float64{"idle_min_core_seconds": 200}, Disable: []app.FindingKind{"memory_too_large"}}
		analysis := analyzeFixture(t, "sizing/"+log+".zstd", config)
		for _, f := range analysis.Findings {
			var description string
			if i, found := analysis.App.StageIndex(app.StageRef{ID: f.StageID.V}); found && f.StageID.Valid {
				description = analysis.App.Stages[i].Description
			}
			name := fmt.Sprint(f.Kind, " in ", description)
			if want, listed := planted[name]; !listed || !strings.Contains(f.Evidence, want) {
				t.Errorf("%s: %s: %s", log, name, f.Evidence)
			}
			delete(planted, name)
		}
		if len(planted) > 0 {
			t.Errorf("%s lacks %v", log, planted)
		}
	}
}

// Each of these was read against its raw log. A change here needs the same.
func TestFindingsOnThePublicLogs(t *testing.T) {
	const rowGroups = "scan_skew: fewer row groups than splits"
	want := map[string][]string{
		"join_agg_on_yarn_eventlog": {rowGroups},
		"attempt_1_eventlog":        {rowGroups, "exploding_join: keys repeat"},
		"attempt_2_eventlog":        {rowGroups, "exploding_join: keys repeat"},
		"attempt_3_eventlog":        {rowGroups},
		"attempt_4_eventlog":        {rowGroups},
		"eventlog_dsv1":             {"memory_too_large: spark.driver.memory"},
		"nds_q72_dataproc_2_2":      {"memory_too_large: spark.executor.memory"},
	}
	for _, log := range find(t, fixture.Shared(t, "data/public")) {
		analysis, err := analyzer.Analyze(t.Context(), log, analyzer.Options{})
		if err != nil {
			continue // tables of expected values lie among the logs
		}
		name := strings.TrimSuffix(log.URL[strings.LastIndex(log.URL, "/")+1:], ".zstd")
		same := slices.EqualFunc(analysis.Findings, want[name], func(f app.Finding, want string) bool {
			kind, advice, _ := strings.Cut(want, ": ")
			return string(f.Kind) == kind && strings.Contains(f.Advice, advice)
		})
		if !same {
			t.Errorf("%s: got %+v, want %q", log.URL, analysis.Findings, want[name])
		}
		if len(analysis.Findings) > 0 {
			delete(want, name)
		}
	}
	if len(want) > 0 {
		t.Errorf("not seen: %q", want)
	}
}
