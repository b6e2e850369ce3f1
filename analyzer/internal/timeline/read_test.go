package timeline

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/testkit/fixture"
)

// The real tables that have an archive, in layouts 1 and 2.
var archivedTables = []string{"ledger_0150", "ledger_120"}

// commitJSON is a synthetic commit of one file.
func commitJSON(name string, bytes int) string {
	fileID, _, _ := strings.Cut(strings.TrimPrefix(name, "."), "_")
	return fmt.Sprintf(`{"operationType": "UPSERT", "partitionToWriteStats": {"p": [{"fileId": %q, "path": "p/%s",
		"numWrites": 5, "numInserts": 2, "numUpdateWrites": 1, "numDeletes": 0, "totalWriteBytes": %d}]}}`, fileID, name, bytes)
}

func TestEveryRealInstantIsRead(t *testing.T) {
	for _, run := range fixture.HudiRuns(t) {
		for _, table := range run.Tables {
			timeline := load(t, table.Dir).read(t, nil)
			if timeline.Name != table.HudiName || timeline.Type != table.TableType || len(timeline.Problems()) > 0 {
				t.Errorf("%s: read as %s, %s, with problems %q", table.Name, timeline.Name, timeline.Type, timeline.Problems())
			}
			var want []string
			var savepoint string
			for _, step := range run.Steps {
				for _, instant := range step.Instants {
					if step.Table != table.Name {
						continue
					}
					switch instant.Action {
					case "savepoint":
						savepoint = instant.Instant
					case "restore":
						want = slices.DeleteFunc(want, func(id string) bool { return id[:len(savepoint)] > savepoint })
					}
					want = append(want, instant.Instant+"."+instant.Action)
				}
			}
			for _, id := range want {
				if !slices.Contains(ids(timeline), id) {
					t.Errorf("%s: %s is not among %v", table.Name, id, ids(timeline))
				}
			}
		}
	}
}

// A file group is new in the first step of its workload that left a file with its id.
func TestNewFileGroups(t *testing.T) {
	var unsure []string
	for _, name := range []string{"0.15.0-log-first", "1.2.0-log-first", "0.15.0-foreach-batch", "1.2.0-foreach-batch"} {
		run, seen := fixture.Hudi(t, name), map[string]bool{}
		for _, step := range run.Steps {
			var want int64
			for file := range step.Files {
				id, _, _ := strings.Cut(strings.TrimPrefix(path.Base(file), "."), "_")
				if group := path.Join(step.Table, path.Dir(file), id); !strings.HasPrefix(file, ".hoodie/") && !seen[group] {
					seen[group] = true
					want++
				}
			}
			if len(step.Instants) != 1 {
				continue
			}
			instants := ours(t, step.Table).read(t, nil).Instants
			got := instants[slices.IndexFunc(instants, func(i app.Instant) bool { return i.ID == step.Instants[0].Instant })].Writes.V
			if got.NewFileGroups > want || got.NewFileGroups+got.PossibleFileGroups < want {
				t.Errorf("%s, %q: %d new file groups and %d possible ones, want %d", name, step.Name, got.NewFileGroups, got.PossibleFileGroups, want)
			}
			if got.PossibleFileGroups > 0 {
				unsure = append(unsure, name)
			}
		}
	}
	// Only from table version 8, and not for the logs of updates that the record index located.
	if want := slices.Repeat([]string{"1.2.0-log-first"}, 3); !slices.Equal(unsure, want) {
		t.Errorf("unsure of commits in %v, want %v", unsure, want)
	}
}

func TestRealServices(t *testing.T) {
	for _, name := range []string{"stock_0150", "stock_120"} {
		instants := ours(t, name).read(t, nil).Instants
		// The workload restores two commits, each of which wrote a file in two partitions.
		restore := instants[len(instants)-1]
		if restore.Action != "restore" || len(restore.RolledBack) != 2 || restore.FilesDeleted != some(4) || !restore.TakenMillis.Valid {
			t.Errorf("%s: %+v", name, restore)
		}
	}
}

func TestActiveFilesAreGrouped(t *testing.T) {
	commit := commitJSON("f_0-1-2_1.parquet", 7)
	timeline := synthetic(
		"01.commit.requested", "", "01.inflight", commit, "01.commit", commit, ".01.commit.crc", "x",
		"01.savepoint.inflight", "", "01.savepoint", "",
		"02.compaction.requested", "x", "02.compaction.inflight", "", "02.commit", commit,
		"03.logcompaction.requested", "x", "03.deltacommit.inflight", "", "03.deltacommit", commit,
		"04.clustering.requested", "x", "04_05.replacecommit", commit, "04_06.replacecommit", commit,
		"07.compaction.requested", "x", "08.inflight", commit, "09.clean.requested", "x",
		"README.txt", "x", "10.commit.tmp", "x", ".aux/11.commit", commit,
	).read(t, nil)

	if want := []string{"01.commit", "01.savepoint", "02.commit", "03.deltacommit", "04.replacecommit"}; !slices.Equal(ids(timeline), want) {
		t.Fatalf("completed %v, want %v", ids(timeline), want)
	}
	if want := []app.PendingInstant{{ID: "07", Action: "compaction"}, {ID: "08", Action: "commit"}, {ID: "09", Action: "clean"}}; !slices.Equal(timeline.Pending, want) {
		t.Errorf("pending %v, want %v", timeline.Pending, want)
	}
	if got := timeline.Instants[0].Writes.V.Bytes; got != app.Some[int64](7) {
		t.Errorf("wrote %v bytes: the inflight file is a plan and must not count", got)
	}
	if got := timeline.Instants[4].CompletionID; got != "06" {
		t.Errorf("completion %q, want the later one", got)
	}
}

func TestOnlyChangedFilesAreOpened(t *testing.T) {
	for _, name := range archivedTables {
		table := ours(t, name)
		fresh := table.read(t, nil)
		commits := table.names(t, "*.deltacommit")
		last := commits[len(commits)-1]
		content := table.files[last]
		delete(table.files, last)
		before := table.read(t, nil)
		table.files[last] = content

		if diff := cmp.Diff(fresh, table.read(t, before)); diff != "" {
			t.Errorf("%s (-fresh +incremental):\n%s", name, diff)
		}
		opened := slices.DeleteFunc(table.opened, func(name string) bool {
			return strings.HasSuffix(name, ".properties") || strings.HasSuffix(name, "_version_") || strings.Contains(name, "manifest_")
		})
		if !slices.Equal(opened, []string{last}) {
			t.Errorf("%s: opened %v, want only %s", name, opened, last)
		}
		if got, err := Fingerprint(t.Context(), table); err != nil || got != fresh.Fingerprint || got == before.Fingerprint {
			t.Errorf("%s: fingerprint %s, %v; want %s and not %s", name, got, err, fresh.Fingerprint, before.Fingerprint)
		}
	}
}

func TestArchivingKeepsEachInstantOnce(t *testing.T) {
	table := ours(t, "ledger_0150")
	fresh := table.read(t, nil)
	first := fresh.Instants[0]
	if !first.Archived {
		t.Fatal("the fixture has no archive")
	}
	// Hudi copies an instant to the archive first, and deletes its files later.
	active := ".hoodie/" + first.ID + "." + first.Action
	table.files[active] = commitJSON("f_0-1-2_1.parquet", 7)
	midway := table.read(t, nil)
	if !slices.Equal(ids(midway), ids(fresh)) || midway.Instants[0].Archived {
		t.Errorf("midway: %v", midway.Instants)
	}
	delete(table.files, active)
	if diff := cmp.Diff(fresh, table.read(t, midway)); diff != "" {
		t.Errorf("(-fresh +incremental):\n%s", diff)
	}

	table.remove(t, ".commits_.archive.*")
	if got := table.read(t, fresh); !slices.Equal(ids(got), ids(fresh)) {
		t.Errorf("after the archive was purged: %v, want %v", ids(got), ids(fresh))
	}
}

func TestRolledBackInstantLeaves(t *testing.T) {
	table := synthetic(
		"01.commit", commitJSON("00000001-a_0-1-2_01.parquet", 100),
		"02.deltacommit", commitJSON(".00000001-a_01.log.1_0-3-4", 10),
		"03.commit", commitJSON("00000001-a_0-5-6_03.parquet", 105),
	)
	before := table.read(t, nil)
	if want := []app.BucketFile{{Partition: "p", FileID: "00000001-a", Instant: "03", Bytes: 105}}; !slices.Equal(before.Buckets, want) {
		t.Errorf("live files %v, want %v", before.Buckets, want)
	}
	table.remove(t, "03.*")
	after := table.read(t, before)
	if len(after.Instants) != 2 || len(after.Buckets) != 2 {
		t.Errorf("instants %v, live files %v; want the first two of each", ids(after), after.Buckets)
	}
	if diff := cmp.Diff(table.read(t, nil), after); diff != "" {
		t.Errorf("(-fresh +incremental):\n%s", diff)
	}
}

func TestDamagedArchiveDoesNotPassForARollback(t *testing.T) {
	commit := commitJSON("f_0-1-2_1.parquet", 7)
	table := synthetic("01.commit", commit, "02.commit", commit, "03.commit", commit)
	before := table.read(t, nil)
	table.remove(t, "0[13].commit")
	table.files[".hoodie/archived/.commits_.archive.1_1-0-1"] = "garbage"
	if got, want := ids(table.read(t, before)), []string{"01.commit", "02.commit"}; !slices.Equal(got, want) {
		t.Errorf("instants %v, want %v", got, want)
	}
}

func TestDamageCostsOnlyItsOwnFile(t *testing.T) {
	cut := func(s string) string { return s[:len(s)/2] }
	garbage := func(string) string { return "\x00garbage" }
	for _, tc := range []struct {
		table, pattern string
		damage         func(string) string
		mayLose        bool
	}{
		{"ledger_0150", "*.deltacommit", cut, false},
		{"ledger_0150", "*.deltacommit", garbage, false},
		{"ledger_0150", "*.clean", cut, false},
		{"ledger_0150", ".commits_.archive.*", cut, true},
		{"ledger_0150", ".commits_.archive.*", garbage, true},
		{"ledger_120", "*.deltacommit", func(s string) string { return s[:len(s)-20] }, false},
		{"ledger_120", "*.parquet", cut, true},
		{"ledger_120", "_version_", garbage, false},
	} {
		table := ours(t, tc.table)
		whole := table.read(t, nil)
		name := table.names(t, tc.pattern)[0]
		content := table.files[name]
		table.files[name] = tc.damage(content)

		damaged := table.read(t, nil)
		if problems := damaged.Problems(); len(problems) != 1 || !strings.HasPrefix(problems[0], name+": ") {
			t.Errorf("%s: problems %q", name, problems)
		}
		for _, want := range whole.Instants {
			intact := slices.ContainsFunc(damaged.Instants, func(got app.Instant) bool {
				return cmp.Equal(got, want) || got.ID == want.ID && strings.Contains(got.Problem, want.ID) && !got.Writes.Valid
			})
			if !intact && (!tc.mayLose || !want.Archived) {
				t.Errorf("%s: lost instant %s", name, want.ID)
			}
		}
		if again := table.read(t, damaged); !cmp.Equal(again, damaged) {
			t.Errorf("%s: a second reading differs: %s", name, cmp.Diff(damaged, again))
		}
		table.files[name] = content
		if diff := cmp.Diff(whole, table.read(t, damaged)); diff != "" {
			t.Errorf("%s, repaired (-want +got):\n%s", name, diff)
		}
	}
}

func TestBrokenDownloadIsNotDamage(t *testing.T) {
	errLost := errors.New("connection lost")
	for _, name := range archivedTables {
		table := ours(t, name)
		table.read(t, nil)
		for _, file := range slices.Clone(table.opened) {
			table.broken = map[string]error{file: errLost}
			if _, err := Read(t.Context(), "mem://t", table, nil, budget.DefaultBytes); !errors.Is(err, errLost) || !strings.Contains(err.Error(), file) {
				t.Errorf("%s: error %v", file, err)
			}
		}
	}
}

func TestSupersededHistoryIsNotRead(t *testing.T) {
	table := ours(t, "ledger_120")
	want := table.read(t, nil)
	table.files[".hoodie/timeline/history/1_2_0.parquet"] = "merged long ago"
	if got := table.read(t, nil); !cmp.Equal(got.Instants, want.Instants) || len(got.Problems()) > 0 {
		t.Errorf("instants %v, problems %q", ids(got), got.Problems())
	}
	delete(table.files, ".hoodie/timeline/history/"+want.Archives[0].Name)
	if problems := table.read(t, nil).Problems(); len(problems) != 1 || !strings.Contains(problems[0], want.Archives[0].Name) {
		t.Errorf("with a listed file missing: problems %q", problems)
	}
}

func TestUnreadableTables(t *testing.T) {
	for properties, want := range map[string]string{
		"\x00\x01": "lacks hoodie.table.name",
		"hoodie.table.name=t\nhoodie.timeline.layout.version=3":                     `unknown timeline layout "3"`,
		"hoodie.table.name=t\nhoodie.archivelog.folder=../../other":                 "outside .hoodie",
		"hoodie.table.name=t\nhoodie.table.version=9\nhoodie.timeline.path=../data": "outside .hoodie",
		strings.Repeat("#", maxPropertiesBytes+1):                                   "too large",
	} {
		_, err := Read(t.Context(), "mem://t", synthetic("hoodie.properties", properties), nil, budget.DefaultBytes)
		if !errors.Is(err, ErrNotTable) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: error %v, want %s", properties, err, want)
		}
	}
	if _, err := Fingerprint(t.Context(), &memTable{}); !errors.Is(err, ErrNotTable) {
		t.Errorf("an empty folder: %v", err)
	}
	if got := synthetic("hoodie.properties", "", "hoodie.properties.backup", "hoodie.table.name=saved").read(t, nil); got.Name != "saved" {
		t.Errorf("with a backup: name %q", got.Name)
	}
}

func BenchmarkRead(b *testing.B) {
	for _, name := range archivedTables {
		table := ours(b, name)
		previous := table.read(b, nil)
		for _, start := range []string{"fresh", "unchanged"} {
			b.Run(name+"/"+start, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					table.read(b, map[string]*app.Timeline{"unchanged": previous}[start])
				}
			})
		}
	}
}
