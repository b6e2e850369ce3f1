package coordinator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/sink/status"
	"github.com/stagescan/stagescan/testkit/storetest"
)

// ageSnapshots makes every snapshot one that an older replay made, which got the user's name wrong.
func (w *world) ageSnapshots() {
	w.t.Helper()
	for _, key := range w.snapshots() {
		path := filepath.Join(w.dest, key)
		encoded, err := os.ReadFile(path)
		w.check(err)
		snapshot, err := analyzer.DecodeSnapshot(encoded)
		w.check(err)
		snapshot.Replay, snapshot.App.User = analyzer.ReplayVersion-1, "misread"
		w.check(os.WriteFile(path, snapshot.Encode(), 0o600))
	}
}

func (w *world) olderReplays() int {
	w.t.Helper()
	found, err := status.Read(w.t.Context(), storetest.Open(w.t, w.dest), 1)
	w.check(err)
	return found.OlderReplay
}

func TestRebuildLearnsFromLogsButNeverTradesRowsForFewer(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, name := range []string{"cut", "emptied", "gone", "overwritten", "sound"} {
		w.put(name, synthetic{id: name, day: 1, jobs: 3})
	}
	w.put("grown", synthetic{id: "grown", day: 1, jobs: 3, running: true})
	w.put("lost and gained", synthetic{id: "s", day: 1, jobs: 3, running: true})
	w.scan()
	w.put("cut", synthetic{id: "cut", day: 1, jobs: 2, running: true})
	w.put("emptied", "")
	w.remove("gone")
	w.put("overwritten", synthetic{id: "another", day: 1, jobs: 9})
	w.put("grown", synthetic{id: "grown", day: 1, jobs: 4})
	// As after compaction: more events than before, but not the first job's.
	w.put("lost and gained", strings.Join(slices.Delete(synthetic{id: "s", day: 1, jobs: 9}.lines(), 2, 6), "\n")+"\n")
	want := []string{"cut|cut|3", "emptied|emptied|3", "gone|gone|3", "grown|grown|4", "lost and gained|s|3", "overwritten|overwritten|3", "sound|sound|3"}

	_, opened := w.rebuild(0)
	same(t, "opened with snapshots of this replay", opened, nil)

	w.ageSnapshots()
	totals, _ := w.rebuild(0)
	w.expectStages(want...)
	w.expect("SELECT log FROM {apps} WHERE user_name = 'ann' ORDER BY 1", "grown", "sound")
	if totals.Failed != 0 || len(totals.Warnings) != 4 || w.olderReplays() != 5 {
		t.Errorf("%d from an older replay; totals: %+v", w.olderReplays(), totals)
	}

	// Without snapshots, the logs table alone says how much there was.
	w.remove("lost and gained")
	w.check(os.RemoveAll(filepath.Join(w.dest, "_snapshots")))
	w.rebuild(0)
	w.expectStages(want...)
}

func TestAResumedLogStaysOfTheOlderReplay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	lines := synthetic{id: "s", day: 1, jobs: 6, running: true}.lines()
	putPart := func(n, from, to int) {
		w.put(fmt.Sprintf("eventlog_v2_s/events_%d_s", n), strings.Join(lines[from:to], "\n")+"\n")
	}
	w.put("eventlog_v2_s/appstatus_s.inprogress", "")
	putPart(1, 0, 10)
	putPart(2, 10, 18)
	w.scan()
	w.ageSnapshots()
	putPart(3, 18, len(lines))
	w.scan()
	afterScan := w.olderReplays()
	_, opened := w.rebuild(0)
	if afterScan != 1 || len(opened) != 3 || w.olderReplays() != 0 {
		t.Errorf("from an older replay: %d after a scan, and %d after a rebuild that opened %q", afterScan, w.olderReplays(), opened)
	}
}

func TestSnapshotsThatAreBrieflyAbsentAreNotForgotten(t *testing.T) {
	t.Parallel()
	w := withoutLogs(t)
	snapshots, aside := w.snapshots(), filepath.Join(t.TempDir(), "late")
	w.check(os.Rename(filepath.Join(w.dest, "_snapshots"), aside))
	if totals, _ := w.rebuild(0); totals.Carried != 3 {
		t.Errorf("without them: %+v", totals)
	}
	w.check(os.Rename(aside, filepath.Join(w.dest, "_snapshots")))
	w.wait(2 * week)
	w.do(pruning(march(0)))
	same(t, "snapshots", w.snapshots(), snapshots)
	if totals, _ := w.rebuild(0); totals.Recomputed != 3 {
		t.Errorf("with them back: %+v", totals)
	}
}
