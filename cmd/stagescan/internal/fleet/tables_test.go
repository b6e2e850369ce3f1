package fleet_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/scantest"
)

func scanLakehouse(t *testing.T) string {
	dest := t.TempDir()
	scantest.Into(t, dest, coordinator.Scan{}, fixture.Path(t, "testdata/lakehouse/3.5-lineage.zstd"), fixture.Path(t, "testdata/lakehouse/4.1-troubles.zstd"))
	return dest
}

func TestRealWritesToDeltaAndIcebergAreJudgedByPhase(t *testing.T) {
	report := build(t, scanLakehouse(t), fleet.Options{Config: shortRuns})
	var got []string
	for _, r := range report.Regressions {
		got = append(got, strings.Join([]string{r.Format, r.Table, r.Operation, r.Phases[0].Phase, r.HudiTable + r.Phases[0].HudiPhase}, " "))
	}
	slices.Sort(got)
	// The workload planted a delay in the last of ten merges into each.
	want := []string{"delta kept.slowed MERGE DATA_TABLE_WRITE ", "iceberg lake.kept.slowed MERGE SOURCE_READ_AND_TRANSFORM "}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	// What the workloads' records say was written and never read.
	var unread []string
	for _, run := range slices.Concat(fixture.LakehouseRuns(t, "3.5-lineage"), fixture.LakehouseRuns(t, "4.1-troubles")) {
		for _, table := range run.Tables {
			has := func(keys ...string) bool {
				return slices.Contains(keys, table.Name) && table.Name != "" || slices.Contains(keys, table.Path) && table.Path != ""
			}
			written := slices.ContainsFunc(run.Statements, func(s fixture.Statement) bool { return has(s.Target) })
			read := slices.ContainsFunc(run.Statements, func(s fixture.Statement) bool { return has(s.Reads...) })
			if written && !read && table.Name != "echo" { // a stream's sink logs no topic
				unread = append(unread, table.Path)
			}
		}
	}
	got = nil
	for _, table := range report.UnreadTables {
		got = append(got, table.Path)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(unread))) {
		t.Errorf("never read: got %q, want %q", got, unread)
	}
}

// uses gives a synthetic run one statement on a table.
func (s *synthetic) uses(direction app.Direction, table app.Table, rows int64) {
	x := app.Access{StartedAt: s.App.StartedAt, Direction: direction, Table: table, Rows: app.Some(rows), TaskMillis: app.Some(rows)}
	if direction == app.DirectionWrite {
		x.Operation = app.OperationAppend
	}
	s.Lineage.Accesses = append(s.Lineage.Accesses, x)
}

func TestJobsAgreeOnATableThatTheyReachInDifferentWays(t *testing.T) {
	job := func(name string, day int, direction app.Direction, tables ...app.Table) *app.Analysis {
		return runOf(name, day, func(s *synthetic) {
			for _, table := range tables {
				s.uses(direction, table, 10)
			}
		})
	}
	dest := write(t, []*app.Analysis{
		job("yearly", -200, app.DirectionRead, app.Table{Path: "s3://lake/archive"}),
		job("load", 1, app.DirectionWrite, app.Table{Name: "db.orders"}, app.Table{Path: "s3://lake/archive"}, app.Table{Path: "s3://lake/logs"},
			app.Table{Path: "s3://lake/log"}, app.Table{Name: "db.orders", Format: app.FormatJDBC}),
		job("audit", 2, app.DirectionRead, app.Table{Name: "db.orders", Path: "s3://lake/orders"}),
		job("export", 3, app.DirectionRead, app.Table{Path: "s3://lake/orders"}, app.Table{Path: "s3://lake/logs/errors"}),
	})
	// A report on the writer alone still knows the other jobs' reads.
	report := build(t, dest, fleet.Options{Filter: fleet.Filter{Job: "load"}})
	orders := report.Tables[slices.IndexFunc(report.Tables, func(t fleet.TableUse) bool { return t.Path == "s3://lake/orders" })]
	if orders.Name != "db.orders" || !slices.Equal(orders.Writers, []string{"load"}) || !slices.Equal(orders.Readers, []string{"export", "audit"}) {
		t.Errorf("%+v", orders)
	}
	var unread []string
	for _, table := range report.UnreadTables {
		unread = append(unread, table.Format+":"+table.Name)
	}
	if want := []string{"jdbc:db.orders", ":s3://lake/log"}; !slices.Equal(unread, want) {
		t.Errorf("never read: got %q, want %q", unread, want)
	}

	tables, err := fleet.JobsOfTable(t.Context(), scantest.Open(t, dest), "db.orders")
	if err != nil || len(tables) != 2 || len(tables[0].Jobs) != 1 || len(tables[1].Jobs) != 3 {
		t.Errorf("want the JDBC table with one job and the other with three, got %+v, %v", tables, err)
	}
}

func TestMoreInputNamesTheTableThatGrewAndItsWriter(t *testing.T) {
	clicks, users := app.Table{Name: "db.clicks", Path: "/clicks"}, app.Table{Name: "db.users"}
	runs := daily("report", 0, 15, func(d int, s *synthetic) {
		rows := int64(1000)
		if d == 14 {
			rows = 3000
			s.slow(0, 3)
			s.stage(0).Metrics.InputRecords *= 3
		}
		s.uses(app.DirectionRead, users, 50_000)
		s.uses(app.DirectionRead, clicks, rows)
	})
	runs = append(runs, runOf("ingest", 13, func(s *synthetic) { s.uses(app.DirectionWrite, app.Table{Path: "/clicks"}, 2000) }))
	dest := write(t, runs)
	for _, opts := range []fleet.Options{{}, {Filter: fleet.Filter{Job: "report"}, JobIsKey: true}} {
		regressions := build(t, dest, opts).Regressions
		const want = "It read 3,000 rows of db.clicks, usually 1,000. That table is written by ingest."
		if len(regressions) != 1 || !strings.HasSuffix(regressions[0].Evidence[0].Text, want) {
			t.Errorf("%+v", regressions)
		}
	}
}
