package fleet_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/dialect"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/testkit/dataset"
	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/fleetgen"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/storetest"
)

type row = map[string]any

func TestSQLGivesTheReportsFigures(t *testing.T) {
	generated, spec := t.TempDir(), fleetgen.Default(12, 14)
	spec.Regressed = 0.5
	if err := dataset.Write(t.Context(), generated, 2, planFleet(t, spec, "testdata/history/01_unchanged", "testdata/logs/spill_sort").Analyses()); err != nil {
		t.Fatal(err)
	}
	eventful := write(t, eventfulFleet())
	realLogs := t.TempDir()
	var tables []place.URL
	for _, name := range []string{"trips_120", "fares_120", "ledger_120"} {
		tables = append(tables, storetest.URL(t, fixture.Path(t, "testdata/hudi/tables", name)))
	}
	scan := coordinator.Scan{Timelines: hudijoin.Selection{Tables: tables}}
	scan.Adjust = func(o *analyzer.Options, _ *config.Report) {
		o.Config.HudiTables = map[string]float64{"small_files": 2} // so that these tiny tables have a finding
	}
	scantest.Into(t, realLogs, scan, fixture.Path(t, "testdata/history"), fixture.Path(t, "testdata/logs"),
		fixture.Path(t, "testdata/hudi/logs/1.2.0-record-index.zstd"))
	lakehouse := scanLakehouse(t)
	priced := config.Report{Prices: config.Prices{CoreHour: 0.04, MemoryGiBHour: 0.005}}

	rowsSeen := map[string]int{}
	for _, test := range []struct {
		name, dest string
		opts       fleet.Options
	}{
		{"real", realLogs, fleet.Options{Config: shortRuns}},
		{"lakehouse", lakehouse, fleet.Options{Config: shortRuns}},
		{"one job's tables", lakehouse, fleet.Options{Filter: fleet.Filter{Job: "lineage"}}},
		{"streams", scanStreams(t), fleet.Options{}},
		{"long streams", scanLongStreams(t), fleet.Options{}},
		{"generated", generated, fleet.Options{Config: priced}},
		{"synthetic", eventful, fleet.Options{}},
		{"advice and hosts", write(t, append(advisedFleet(), hostFleet(0, badHosts)...)), fleet.Options{}},
		{"long applications", scanLong(t), lastOfLong},
		{"window", eventful, fleet.Options{Since: date(11), Until: date(29)}},
		{"job", eventful, fleet.Options{Filter: fleet.Filter{Job: "ST"}}},
		{"odd job", eventful, fleet.Options{Filter: fleet.Filter{Job: "x'); DROP VIEW apps; --"}}},
	} {
		t.Run(test.name, func(t *testing.T) {
			script, err := dialect.DuckDB(scantest.Open(t, test.dest).Manifest(), dialect.DuckDBOptions{})
			if err != nil {
				t.Fatal(err)
			}
			db := duck.Open(t)
			db.Exec(script...)
			db.Exec("SET TimeZone = 'Asia/Kolkata'")
			report := build(t, test.dest, test.opts)
			lists := listsOf(t, report)
			for name, sql := range report.SQL {
				var got []row
				for _, line := range db.Lines("SELECT to_json(q)::VARCHAR FROM (" + sql[:len(sql)-1] + ") q") {
					got = append(got, decode[row](t, []byte(line)))
				}
				rowsSeen[name] += len(got)
				compareRows(t, name, got, lists[name])
			}
		})
	}
	for name, n := range rowsSeen {
		if n == 0 {
			t.Errorf("%s was never compared on a row", name)
		}
	}
}

func decode[T any](t *testing.T, data []byte) (v T) {
	t.Helper()
	if err := json.Unmarshal(data, &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// listsOf returns the report's JSON as rows, under the names of its queries.
func listsOf(t *testing.T, report *fleet.Report) map[string][]row {
	t.Helper()
	data, err := json.Marshal(report)
	if err != nil {
		t.Fatal(err)
	}
	fields := decode[map[string]json.RawMessage](t, data)
	lists := map[string][]row{"totals": {decode[row](t, fields["totals"])}}
	for name, field := range fields {
		if field[0] == '[' && name != "notes" && name != "regressions" && name != "unjudged" {
			if lists[name] = decode[[]row](t, field); report.SQL[name] == "" {
				t.Errorf("%s has no SQL", name)
			}
		}
	}
	for _, regression := range decode[[]row](t, fields["regressions"]) {
		for _, run := range regression["runs"].([]any) {
			run, name := run.(row), "slow_runs"
			if run["span_id"] != nil {
				name = "slow_commits"
			} else if run["write_id"] != nil {
				name = "slow_writes"
			}
			run["job_key"] = regression["job_key"]
			lists[name] = append(lists[name], run)
		}
	}
	for _, name := range []string{"slow_runs", "slow_commits", "slow_writes"} {
		slices.SortStableFunc(lists[name], func(a, b row) int {
			return cmp.Or(cmp.Compare(a["job_key"].(string), b["job_key"].(string)), parseTime(a["started_at"]).Compare(parseTime(b["started_at"])))
		})
	}
	return lists
}

func compareRows(t *testing.T, name string, fromSQL, fromReport []row) {
	t.Helper()
	if len(fromSQL) != len(fromReport) {
		t.Errorf("%s: SQL gives %d rows, the report has %d", name, len(fromSQL), len(fromReport))
		return
	}
	for i := range fromSQL {
		for _, column := range slices.Sorted(maps.Keys(fromSQL[i])) {
			if value, ok := fromReport[i][column]; !ok && (name == "incidents" || name == "advice" || strings.HasPrefix(column, "last_day_")) {
				continue // the evidence behind the verdict
			} else if !ok || !sameValue(fromSQL[i][column], value) {
				t.Errorf("%s, row %d: SQL gives %s = %v, the report has %v", name, i, column, fromSQL[i][column], value)
				return
			}
		}
	}
}

func sameValue(fromSQL, fromReport any) bool {
	x, isNumber := fromSQL.(float64)
	if y, ok := fromReport.(float64); ok && isNumber {
		return math.Abs(x-y) <= 1e-9*math.Abs(x)
	}
	if at := parseTime(fromSQL); !at.IsZero() {
		return at.Equal(parseTime(fromReport))
	}
	return reflect.DeepEqual(fromSQL, fromReport) || fromSQL == nil && fromReport == ""
}

func parseTime(value any) time.Time {
	text, _ := value.(string)
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at
		}
	}
	return time.Time{}
}
