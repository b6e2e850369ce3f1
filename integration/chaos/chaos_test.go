//go:build integration

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/testserver"
)

var (
	rounds    = flag.Int("rounds", 2, "rounds, each of which meets every kind of fault")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first round; each later one adds 1")
)

// longestPause ends a pause early. On local disk, a process that is paused in the
// moment that it holds the lock of a published file keeps others waiting.
const longestPause = 5 * ackWait

var faults = []struct {
	name   string
	inject func(f *fleet, random *rand.Rand)
}{
	{"worker killed", func(f *fleet, random *rand.Rand) {
		i := random.IntN(len(f.workers))
		f.workers[i].kill()
		f.workers[i] = f.startWorker()
	}},
	{"coordinator killed", func(f *fleet, _ *rand.Rand) {
		f.coordinators[0].kill()
		f.coordinators[0] = f.startCoordinator()
	}},
	{"worker paused past its deadline", func(f *fleet, random *rand.Rand) {
		// It sleeps until the next command is under way, and wakes holding a task of this one.
		i := random.IntN(len(f.workers))
		f.workers[i].signal(syscall.SIGSTOP)
		f.paused, f.workers[i] = append(f.paused, f.workers[i]), f.startWorker()
	}},
	{"second coordinator", func(f *fleet, _ *rand.Rand) { f.coordinators = append(f.coordinators, f.startCoordinator()) }},
	{"NATS node killed", func(f *fleet, random *rand.Rand) {
		f.nats.WaitHealthy() // two nodes down at once is the wipe's case
		f.nats.Restart(random.IntN(3))
	}},
	{"queue wiped", func(f *fleet, _ *rand.Rand) { f.nats.Wipe() }},
}

// step is one command of a round.
type step struct {
	name string
	// night is the state that the archive is brought to before a scan.
	night int
	// args gives the command for a dataset whose newest run is current.
	args func(dest string, current int) []string
}

func stepsOn(archive string) []step {
	scan := func(dest string, _ int) []string { return []string{"scan", archive, "--out", dest} }
	beforePrune := map[string]int{}
	return []step{
		{"migrate and scan", 0, scan},
		{"scan", 1, scan},
		{"rebucket", -1, func(dest string, _ int) []string { return []string{"rebuild", dest, "--buckets", "3"} }},
		{"prune", -1, func(dest string, current int) []string {
			beforePrune[dest] = current
			return []string{"prune", dest, "--older-than", "2026-12-24"}
		}},
		{"restore", -1, func(dest string, _ int) []string {
			return []string{"restore", dest, "--run", fmt.Sprint(beforePrune[dest])}
		}},
		{"scan", 2, scan},
		{"rebuild", -1, func(dest string, _ int) []string { return []string{"rebuild", dest, "--rules", "reference"} }},
	}
}

// Each round takes the dataset of the first release through seven commands, on
// a cluster that is struck twice in each, while readers read it. The same commands
// on a copy, in calm, say which states a reader may see and which rows must come out.
//
// The seed fixes the archive, the faults, and after how many of a command's writes each strikes.
func TestIntegrationChaos(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "stagescan")
	command(t, "go", "build", "-ldflags=-s -w", "-o", binary, "github.com/stagescan/stagescan/cmd/stagescan")
	nats, db := testserver.NATSCluster(t), duck.Open(t)

	struck, reads := map[string]int{}, map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+uint64(*rounds); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			logs := &archive{t, t.TempDir(), random}
			calm, f := newDataset(t), newFleet(t, binary, nats)
			readers := startReaders(t, binary, f.dest, calm.digest(calm.current()), reads)

			for i, step := range stepsOn(logs.dir) {
				if step.night >= 0 {
					logs.advance(step.night)
				}
				before, writes := calm.current(), calm.writes()
				command(t, binary, append(step.args(calm.dest, before), "--batch-logs", batchLogs, "--migration-pause", "0s")...)
				writes = calm.writes() - writes
				for run := before + 1; run <= calm.current(); run++ {
					readers.allow(calm.digest(run))
				}

				// One fault in rotation, and one of the cheap ones at random.
				planned := []int{(int(seed) + i) % len(faults), random.IntN(4)}
				// Most writes publish, so one fault goes among the first, which stage and merge.
				points := []int{f.writes() + 1 + random.IntN(writes/6), f.writes() + 1 + random.IntN(writes)}
				slices.Sort(points)
				zombies := f.paused
				f.paused = nil
				f.run(step.args(f.dest, f.current()))
				for j, point := range points {
					f.await("the point of a fault", func() bool { return f.writes() >= point || f.coordinatorsSucceeded() })
					f.whileFrozen(func() {
						struck[f.phase()]++
						faults[planned[j]].inject(f, random)
					})
					wake(zombies)
				}
				paused := f.paused
				alarm := time.AfterFunc(longestPause, func() { wake(paused) })
				f.await(step.name+" to finish", f.coordinatorsSucceeded)
				alarm.Stop()
				assertSameRows(t, db.For(t), calm.dest, f.dest)
				readers.allowOnlyTheLast()
			}

			// The last zombies get to do their worst, and to finish it.
			wake(f.paused)
			for _, p := range f.paused {
				p.signal(syscall.SIGTERM)
				f.await("a woken worker to drain", func() bool { return !p.running() })
			}
			readers.stop()
			assertSameRows(t, db.For(t), calm.dest, f.dest)
			if got, want := f.digest(f.current()), calm.digest(calm.current()); got != want {
				t.Errorf("the last manifest holds %s, want %s", got, want)
			}
		})
	}
	t.Logf("faults by the phase that they struck: %v", struck)
	t.Logf("reads: %v", reads)
	if all := *rounds * 2 * len(stepsOn("")); struck[idle] > all/2 {
		t.Errorf("%d of %d faults struck no run", struck[idle], all)
	}
}

func wake(paused []*process) {
	for _, p := range paused {
		p.signal(syscall.SIGCONT)
	}
}

func command(t *testing.T, name string, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), name, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, output)
	}
}

func assertSameRows(t *testing.T, db *duck.DB, want, got string) {
	t.Helper()
	tables, err := filepath.Glob(filepath.Join(want, "[a-z]*"))
	if err != nil || db.One("SELECT count(*) > 0 FROM "+duck.Table(want, "stages")) != "true" {
		t.Fatalf("the calm scan wrote no stages: %v", err)
	}
	for _, path := range tables {
		table := filepath.Base(path)
		columns := "*"
		if table == "logs" { // a snapshot's name holds a run's number, and a command that is repeated may add a run
			columns = "* REPLACE (snapshot IS NOT NULL AS snapshot)"
		}
		rows := func(dataset string) string { return "SELECT " + columns + " FROM " + duck.Table(dataset, table) }
		if diff := db.Lines(fmt.Sprintf("SELECT 'missing', * FROM (%s EXCEPT ALL %s) UNION ALL SELECT 'extra', * FROM (%[2]s EXCEPT ALL %[1]s) LIMIT 5",
			rows(want), rows(got))); len(diff) > 0 {
			t.Fatalf("%s differs from the calm scan: %q", table, diff)
		}
	}
}
