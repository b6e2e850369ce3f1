package analyzer_test

import (
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/testkit/fixture"
)

var lakehouseModels sync.Map // by log

func explainRun(t *testing.T, run *fixture.LakehouseRun, opts analyzer.Options) *app.Analysis {
	t.Helper()
	model, done := lakehouseModels.Load(run.Log)
	if !done {
		model = replay(t, find(t, run.Log)[0])
		lakehouseModels.Store(run.Log, model)
	}
	analysis, err := analyzer.Explain(run.Log, model.(*app.Application), opts)
	if err != nil {
		t.Fatal(err)
	}
	return analysis
}

func eachLakehouseRun(t *testing.T, glob string, test func(*testing.T, *fixture.LakehouseRun, *app.Analysis)) {
	for _, run := range fixture.LakehouseRuns(t, glob) {
		t.Run(run.Name, func(t *testing.T) { test(t, &run, explainRun(t, &run, analyzer.Options{})) })
	}
}

// isTable demands that all that is said of a table is true, and that something is.
func isTable(got app.Table, want fixture.RecordedTable) bool {
	return got.String() != "" && (got.Name == "" || got.Name == strings.TrimPrefix(want.Name, "spark_catalog.")) &&
		(got.Path == "" || got.Path == want.Path) && (got.Format == "" || string(got.Format) == want.Format)
}

func writesOf(a *app.Analysis, s *fixture.Statement) []app.Write {
	return slices.DeleteFunc(slices.Clone(a.Lakehouse.Writes), func(w app.Write) bool { return !s.Covers(int64(w.Start)) })
}

// historyCounts pairs our counts with the names that Delta's and Iceberg's histories have for them.
func historyCounts(w *app.Write) map[string]app.Opt[int64] {
	if w.Table.Format == app.FormatIceberg {
		counts := map[string]app.Opt[int64]{
			"added-records": w.RowsWritten, "added-data-files": w.FilesAdded, "deleted-data-files": w.FilesRemoved,
			"added-delete-files": w.DeleteFilesAdded, "added-files-size": w.BytesAdded, "removed-files-size": w.BytesRemoved,
		}
		if w.Operation == app.OperationMerge {
			const prefix = "spark.merge-into.num-target-rows-"
			counts[prefix+"copied"], counts[prefix+"inserted"] = w.RowsCopied, w.RowsInserted
			counts[prefix+"updated"], counts[prefix+"deleted"] = w.RowsUpdated, w.RowsDeleted
		}
		return counts
	}
	return map[string]app.Opt[int64]{
		"numSourceRows": w.SourceRows, "numOutputRows": w.RowsWritten,
		"numTargetRowsInserted": w.RowsInserted, "numTargetRowsUpdated": w.RowsUpdated, "numUpdatedRows": w.RowsUpdated,
		"numTargetRowsDeleted": w.RowsDeleted, "numDeletedRows": w.RowsDeleted, "numTargetRowsCopied": w.RowsCopied, "numCopiedRows": w.RowsCopied,
		"numTargetFilesAdded": w.FilesAdded, "numAddedFiles": w.FilesAdded, "numFiles": w.FilesAdded,
		"numTargetFilesRemoved": w.FilesRemoved, "numRemovedFiles": w.FilesRemoved,
		"numTargetBytesAdded": w.BytesAdded, "numAddedBytes": w.BytesAdded, "numOutputBytes": w.BytesAdded,
		"numTargetBytesRemoved": w.BytesRemoved, "numRemovedBytes": w.BytesRemoved,
	}
}

// compareCounts returns how many counts both sides have.
func compareCounts(t *testing.T, label string, w *app.Write, history map[string]string) (compared int) {
	number := func(name string) int64 {
		n, _ := strconv.ParseInt(history[name], 10, 64) // Iceberg leaves out what is 0
		return n
	}
	for name, got := range historyCounts(w) {
		if _, listed := history[name]; got.Valid && (listed || w.Table.Format == app.FormatIceberg && !strings.HasPrefix(name, "spark.")) {
			if compared++; got.V != number(name) {
				t.Errorf("%s: %s is %d, and %d in the history", label, name, got.V, number(name))
			}
		}
	}
	if w.Table.Format == app.FormatIceberg && w.RowsInserted.Valid && w.RowsDeleted.Valid {
		gained := number("added-records") - number("deleted-records") - number("added-position-deletes") + number("removed-position-deletes")
		if compared++; w.RowsInserted.V-w.RowsDeleted.V != gained {
			t.Errorf("%s: %d rows inserted and %d deleted, but the table gained %d", label, w.RowsInserted.V, w.RowsDeleted.V, gained)
		}
	}
	return compared
}

func TestEachCommitOfAHistoryIsOneWriteWithItsCounts(t *testing.T) {
	eachLakehouseRun(t, "*", func(t *testing.T, run *fixture.LakehouseRun, a *app.Analysis) {
		commits, compared, unnamed := 0, 0, 0
		for _, s := range run.Statements {
			writes := slices.DeleteFunc(writesOf(a, &s), func(w app.Write) bool { return w.Table.Format == app.FormatHudi })
			s.Commits = slices.DeleteFunc(s.Commits, func(c fixture.Commit) bool { return c.Operation == "VACUUM START" })
			// A statement that failed or found nothing to do has a row and no commit.
			if len(writes) != len(s.Commits) && (len(s.Commits) > 0 || len(writes) > 1 || s.Target == "") {
				t.Errorf("%s: %d writes for %d commits", s.Label, len(writes), len(s.Commits))
				continue
			}
			slices.SortStableFunc(writes, func(x, y app.Write) int { return strings.Compare(x.Table.Path, y.Table.Path) })
			slices.SortStableFunc(s.Commits, func(x, y fixture.Commit) int {
				return strings.Compare(run.Table(x.Table).Path, run.Table(y.Table).Path)
			})
			for i, w := range writes {
				table, operation := s.Target, s.Operation
				if i < len(s.Commits) {
					commits, table = commits+1, s.Commits[i].Table
					compared += compareCounts(t, s.Label, &w, s.Commits[i].Metrics)
					if i > 0 && s.Commits[i].Operation == "OPTIMIZE" {
						operation = string(app.OperationCompaction)
					}
				}
				if w.Table.String() == "" {
					unnamed++
					t.Logf("%s: its table is unknown", s.Label)
				}
				if string(w.Operation) != operation || w.Table.String() != "" && !isTable(w.Table, run.Table(table)) || w.Failed != s.Failed || !s.Covers(int64(w.End)) {
					t.Errorf("%s: got %s of %#v, failed %v; want %s of %s", s.Label, w.Operation, w.Table, w.Failed, operation, table)
				}
			}
		}
		if t.Logf("%d commits, %d counts", commits, compared); commits == 0 || compared < commits || unnamed*20 > commits {
			t.Error("too few were compared or named")
		}
	})
}

func TestAlmostAllStageTimeOfWritesHasAPhase(t *testing.T) {
	eachLakehouseRun(t, "*", func(t *testing.T, run *fixture.LakehouseRun, a *app.Analysis) {
		var total, unknown int64
		for i := range a.App.Stages {
			stage, got := &a.App.Stages[i], a.Lakehouse.Stage(i)
			at := slices.IndexFunc(run.Statements, func(s fixture.Statement) bool { return s.Covers(int64(stage.SubmittedAt)) })
			if at < 0 {
				continue
			}
			s := &run.Statements[at]
			if s.Target == "" || !app.Format(run.Table(s.Target).Format).Lakehouse() {
				if got.Write.Valid {
					t.Errorf("%s: stage %d is given to a write", s.Label, stage.ID)
				}
				continue
			}
			millis := stage.DurationMillis().V
			if s.Delay != nil && s.Delay.StageID == stage.ID {
				millis -= s.Delay.Millis // which would flatter the share
			}
			if total += millis; got.Phase == "" || got.Phase == app.PhaseUnknown {
				unknown += millis
				t.Logf("%s: stage %d has no phase", s.Label, stage.ID)
			}
		}
		if t.Logf("%.1f%% of %d ms", 100*float64(unknown)/float64(total), total); total == 0 || unknown*20 > total {
			t.Error("over 5% has no phase")
		}
	})
}

func TestAPlantedDelayRaisesItsPhaseAlone(t *testing.T) {
	delays := 0
	eachLakehouseRun(t, "*", func(t *testing.T, run *fixture.LakehouseRun, a *app.Analysis) {
		for _, s := range run.Statements {
			if s.Delay == nil {
				continue
			}
			delays++
			want := map[string]app.Phase{"source": app.PhaseSource, "write": app.PhaseDataWrite}[s.Delay.In]
			w := writesOf(a, &s)[0]
			var raised, others int64
			for _, phase := range w.PhaseMillis {
				if phase.Name == string(want) {
					raised = phase.N
				} else {
					others = max(others, phase.N)
				}
			}
			// Stages that run beside the one that sleeps take a little of its time.
			if raised < s.Delay.Millis*95/100 || max(others, w.DriverMillis.V) > s.Delay.Millis/4 {
				t.Errorf("%s: %v and %d ms on the driver, want %s alone to have the delay", s.Label, w.PhaseMillis, w.DriverMillis.V, want)
			}
		}
	})
	if t.Logf("%d delays", delays); delays == 0 {
		t.Error("no run has a delay")
	}
}

func TestLineageFindsTheTablesAndInventsNone(t *testing.T) {
	eachLakehouseRun(t, "*", func(t *testing.T, run *fixture.LakehouseRun, a *app.Analysis) {
		wanted, found := 0, 0
		for _, s := range run.Statements {
			accesses := slices.DeleteFunc(slices.Clone(a.Lineage.Accesses), func(x app.Access) bool { return !s.Covers(int64(x.StartedAt)) })
			want := map[app.Direction][]string{app.DirectionRead: s.Reads}
			if s.Target != "" {
				want[app.DirectionWrite] = slices.DeleteFunc([]string{s.Target, s.Also}, func(table string) bool { return table == "" })
			}
			for direction, tables := range want {
				for _, table := range tables {
					if wanted++; slices.ContainsFunc(accesses, func(x app.Access) bool { return x.Direction == direction && isTable(x.Table, run.Table(table)) }) {
						found++
					} else {
						t.Logf("%s: no %s of %s", s.Label, direction, table)
					}
				}
			}
			for _, x := range accesses {
				if x.Direction == app.DirectionWrite && string(x.Operation) != s.Operation {
					t.Errorf("%s: the write of %s is %s, want %s", s.Label, x.Table, x.Operation, s.Operation)
				}
				tables := want[x.Direction]
				if x.ForWrite {
					tables = want[app.DirectionWrite]
				}
				if !slices.ContainsFunc(tables, func(table string) bool { return isTable(x.Table, run.Table(table)) }) {
					t.Errorf("%s: invented a %s of %#v", s.Label, x.Direction, x.Table)
				}
			}
		}
		if t.Logf("%d of %d in %d statements", found, wanted, len(run.Statements)); found*100 < wanted*95 {
			t.Error("under 95% were found")
		}
	})
}

func TestATableHasOneNameWhetherReachedByPathOrByCatalog(t *testing.T) {
	eachLakehouseRun(t, "*", func(t *testing.T, run *fixture.LakehouseRun, a *app.Analysis) {
		for _, table := range run.Tables {
			names := map[string]bool{}
			for _, x := range a.Lineage.Accesses {
				if isTable(x.Table, table) {
					names[x.Table.String()] = true
				}
			}
			if len(names) > 1 {
				t.Errorf("one table is called %v", names)
			}
		}
	})
}

func TestFindingsFallOnTheBadlyKeptTablesAlone(t *testing.T) {
	// The tables are small, so only the floors on time are lowered.
	config := analyzer.Config{Findings: map[string]float64{"min_core_seconds": 0.001, "min_core_share": 0.000001}}
	for _, run := range fixture.LakehouseRuns(t, "*-troubles") {
		var got []string
		for _, f := range explainRun(t, &run, analyzer.Options{Config: config}).Findings {
			if slices.Contains([]app.FindingKind{"write_amplification", "file_skipping", "delete_files", "small_files_read", "small_files_written"}, f.Kind) {
				got = append(got, string(f.Kind)+" "+f.Table)
				t.Logf("%s: %s", f.Kind, f.Evidence)
			}
		}
		slices.Sort(got)
		want := []string{
			"delete_files lake.kept.ordered",
			"file_skipping kept.ordered", // the MERGE without a bound; its look-up skips well
			"file_skipping kept.scattered", "file_skipping lake.kept.scattered",
			"small_files_read kept.ordered", "small_files_read kept.scattered", "small_files_read lake.kept.ordered", "small_files_read lake.kept.scattered",
			"write_amplification kept.copied", "write_amplification lake.kept.copied",
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", run.Name, diff)
		}
	}
}

func TestASavesOptionsAreNotKeptButForItsTable(t *testing.T) {
	const arguments = `net.snowflake.DefaultSource@1, [pem=MIIEvQIBADANBg, dbtable=crm.people, sfRole=planted], Append`
	for _, text := range []string{
		`== Physical Plan ==\nExecute SaveIntoDataSourceCommand (1)\n   +- SaveIntoDataSourceCommand (2)\n\n\n(1) Execute SaveIntoDataSourceCommand\nOutput: []\n\n(2) SaveIntoDataSourceCommand\nArguments: ` + arguments + `\n\n`,
		`== Parsed Logical Plan ==\nX\n\n== Physical Plan ==\nExecute SaveIntoDataSourceCommand\n   +- SaveIntoDataSourceCommand ` + arguments + `\n      +- Range`,
	} {
		lines := append(textOf(t, ownLog(t, "rdd_retries"))[:5], `{"Event":"org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart","executionId":0,"time":1,`+
			`"physicalPlanDescription":"`+text+`","sparkPlanInfo":{"nodeName":"Execute SaveIntoDataSourceCommand"}}`+"\n")
		if got, want := replay(t, memoryLog(lines...)).Queries[0].Arguments, "net.snowflake.DefaultSource@1, [dbtable=crm.people], Append"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestLineageHasTheVolumesThatTheWorkloadChose(t *testing.T) {
	// Each is of one statement, as lineage.py wrote it: 900 rows in three partitions of two files, and three rows in dims.
	want := map[string]string{
		"write by path": "write 900 6", "read by path": "read 300 2", "read a glob": "read 900 6", "self join": "read 990 10",
		"hive read": "read 990 -", "jdbc to jdbc": "read 3 -, write 3 -", "read a topic": "read 3 -", "write clicks": "read 3 -, write - -", "read the cache": "",
	}
	eachLakehouseRun(t, "*-lineage", func(t *testing.T, run *fixture.LakehouseRun, a *app.Analysis) {
		show := func(n app.Opt[int64]) string {
			if !n.Valid {
				return "-"
			}
			return strconv.FormatInt(n.V, 10)
		}
		for _, s := range run.Statements {
			var got []string
			var shared, whole int64
			for _, x := range a.Lineage.Accesses {
				if s.Covers(int64(x.StartedAt)) {
					got = append(got, string(x.Direction)+" "+show(x.Rows)+" "+show(x.Files))
					shared, whole = shared+x.TaskMillis.V, x.StatementTaskMillis
				}
			}
			if expected, listed := want[s.Label]; listed && (strings.Join(got, ", ") != expected || shared > whole || (shared == 0) != (expected == "")) {
				t.Errorf("%s: got %q in %d of %d ms, want %q", s.Label, got, shared, whole, expected)
			}
		}
	})
}

func TestEveryHudiCommitIsAWriteAndNamesakesStayApart(t *testing.T) {
	for _, run := range fixture.HudiRuns(t) {
		a, err := analyzer.Analyze(t.Context(), find(t, run.Log)[0], analyzer.Options{})
		if err != nil {
			t.Fatal(err)
		}
		for _, call := range run.Steps {
			for _, instant := range call.Instants {
				// With a metadata table, a savepoint runs no job.
				if instant.Operation != string(app.OpSavepoint) && !slices.ContainsFunc(a.Lakehouse.Writes, func(w app.Write) bool {
					sameKind := string(w.Operation) == instant.Operation || w.Operation.ChangesRows() && instant.Operation == string(app.OpWrite)
					return sameKind && int64(w.Start) <= call.EndedAtMillis && int64(w.End) >= call.StartedAtMillis && (w.Table.Path == "" || strings.HasSuffix(w.Table.Path, "/"+call.Table))
				}) {
					t.Errorf("%s, %s: no write for the %s of %s", run.Name, call.Name, instant.Operation, call.Table)
				}
			}
		}
		for _, table := range run.Tables {
			names := map[string]bool{}
			for _, x := range a.Lineage.Accesses {
				if x.Table.Path == table.BasePath || x.Table.Name == "default."+table.Name {
					names[x.Table.String()] = true
				}
			}
			if len(names) > 1 {
				t.Errorf("%s: one table is called %v", run.Name, names)
			}
		}
		paths := map[string]string{}
		for i, s := range a.Lakehouse.Stages {
			if id := a.Identity.Stages[i]; id.Source == app.StageFromHudi && s.Table.Path != "" {
				if other, seen := paths[id.Key]; seen && other != s.Table.Path {
					t.Errorf("%s: stages of %s and of %s share a key", run.Name, other, s.Table.Path)
				}
				paths[id.Key] = s.Table.Path
			}
		}
	}
}

func TestPlanningIsAtLeastWhatDeltaLabelsSo(t *testing.T) {
	config := analyzer.Config{Findings: map[string]float64{"planning_min_seconds": 0.001, "planning_share": 0.0001}}
	run := fixture.LakehouseRuns(t, "4.1-delta")[0]
	a := explainRun(t, &run, analyzer.Options{Config: config})
	var labelled, found int64
	for _, q := range a.App.Queries {
		if strings.Contains(q.Description, "Compute snapshot for version") {
			labelled += int64(q.EndedAt - q.StartedAt)
		}
	}
	for _, f := range a.Findings {
		if f.Kind == "table_planning" {
			found += f.RecoverableCoreMillis.V // half of the time, on two cores
		}
	}
	if found < labelled || found > a.App.Lifetime().Millis().V/2 {
		t.Errorf("%d ms of planning, of which Delta labels %d", found, labelled)
	}
}

func BenchmarkAnalyzeLakehouse(b *testing.B) {
	for _, name := range []string{"hudi/logs/1.2.0-record-index.zstd", "lakehouse/4.1-delta.zstd", "lakehouse/4.1-iceberg.zstd"} {
		log := find(b, fixture.Path(b, "testdata", name))[0]
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if _, err := analyzer.Analyze(b.Context(), log, analyzer.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
