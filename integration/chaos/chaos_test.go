//go:build integration

package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/testserver"
)

var (
	rounds    = flag.Int("rounds", 2, "rounds of three scans; two meet every kind of fault")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first round; each later one adds 1")
)

const (
	buckets      = "2"
	longestPause = 20 * ackWait
)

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
		// It sleeps until the next scan is under way, and wakes holding a task of this one.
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

// The seed fixes the archive and the faults. Where exactly each lands is up to the scheduler.
func TestIntegrationChaos(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "stagescan")
	command(t, "go", "build", "-ldflags=-s -w", "-o", binary, "github.com/stagescan/stagescan/cmd/stagescan")
	nats, db := testserver.NATSCluster(t), duck.Open(t)

	midRun := map[string]int{} // faults that struck an unfinished run
	for seed := *firstSeed; seed < *firstSeed+uint64(*rounds); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			logs := &archive{t, t.TempDir(), random}
			calm, f := filepath.Join(t.TempDir(), "calm"), newFleet(t, binary, nats, logs.dir)
			for night := range nights {
				logs.advance(night)
				start := time.Now()
				command(t, binary, "scan", logs.dir, "--out", calm, "--buckets", buckets)
				calmTime := time.Since(start)

				before, zombies := f.runsBegun(), f.paused
				f.coordinators, f.paused = []*process{f.startCoordinator()}, nil
				f.await("the run to begin", func() bool { return f.runsBegun() > before })
				wake(zombies)
				// One fault in rotation, and one of the cheap ones at random.
				for _, i := range []int{(int(seed)*nights + night) % len(faults), random.IntN(4)} {
					time.Sleep(time.Duration(random.Float64() * float64(calmTime)))
					if f.runsDone() < f.runsBegun() {
						midRun[faults[i].name]++
					}
					faults[i].inject(f, random)
				}
				// On local disk a process paused in the moment that it holds a file's lock keeps others waiting.
				paused := f.paused
				alarm := time.AfterFunc(longestPause, func() { wake(paused) })
				f.await("the scan to finish", f.coordinatorsSucceeded)
				if !alarm.Stop() && len(paused) > 0 {
					t.Logf("night %d: the paused worker woke before the scan had finished", night)
				}
				assertSameRows(t, db.For(t), calm, f.dest)
			}

			// The last zombies get to do their worst, and to finish it.
			wake(f.paused)
			for _, p := range f.paused {
				p.signal(syscall.SIGTERM)
				f.await("a woken worker to drain", func() bool { return !p.running() })
			}
			assertSameRows(t, db.For(t), calm, f.dest)
		})
	}
	if t.Logf("faults that struck an unfinished run: %v", midRun); len(midRun) == 0 {
		t.Error("every fault came too late to matter")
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
		rows := func(dataset string) string { return "SELECT * FROM " + duck.Table(dataset, table) }
		if diff := db.Lines(fmt.Sprintf("SELECT 'missing', * FROM (%s EXCEPT ALL %s) UNION ALL SELECT 'extra', * FROM (%[2]s EXCEPT ALL %[1]s) LIMIT 5",
			rows(want), rows(got))); len(diff) > 0 {
			t.Fatalf("%s differs from the calm scan: %q", table, diff)
		}
	}
}
