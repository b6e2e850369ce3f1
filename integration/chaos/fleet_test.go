//go:build integration

package chaos

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stagescan/stagescan/testkit/testserver"
)

const ackWait = time.Second

// process is a running stagescan.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) } // it may have exited

func (p *process) kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// fleet is the processes of one round.
type fleet struct {
	t             *testing.T
	binary        string
	nats          *testserver.NATS
	archive, dest string
	output        *os.File

	workers, coordinators []*process
	paused                []*process
}

func newFleet(t *testing.T, binary string, nats *testserver.NATS, archive string) *fleet {
	dir := t.TempDir()
	output, err := os.Create(filepath.Join(dir, "output"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = output.Close()
		if text, _ := os.ReadFile(output.Name()); t.Failed() {
			t.Logf("the processes wrote:\n%s", text[max(0, len(text)-20_000):])
		}
	})
	f := &fleet{t: t, binary: binary, nats: nats, archive: archive, dest: filepath.Join(dir, "dataset"), output: output}
	f.workers = []*process{f.startWorker(), f.startWorker()}
	return f
}

func (f *fleet) start(args ...string) *process {
	args = append(args, "--nats", f.nats.URL(), "--nats-replicas", "3", "--ack-wait", ackWait.String())
	p := &process{exec.CommandContext(context.Background(), f.binary, args...), make(chan struct{})}
	p.cmd.Stderr = f.output
	if err := p.cmd.Start(); err != nil {
		f.t.Fatal(err)
	}
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	f.t.Cleanup(p.kill)
	return p
}

func (f *fleet) startWorker() *process {
	return f.start("worker", "--workers", "1", "--retry-delay", "50ms", "--log-level", "warn")
}

// startCoordinator allows many tries, as no log here is to blame for a worker's death.
func (f *fleet) startCoordinator() *process {
	return f.start("coordinator", f.archive, "--out", f.dest, "--buckets", buckets,
		"--batch-logs", "3", "--poll", "200ms", "--max-tries", "100", "--log-level", "info")
}

// runsBegun and runsDone count the dataset's run records.
func (f *fleet) runsBegun() int { return f.records("*.run.json") }
func (f *fleet) runsDone() int  { return f.records("*.done.json") }

func (f *fleet) records(pattern string) int {
	names, err := filepath.Glob(filepath.Join(f.dest, "_runs", pattern))
	if err != nil {
		f.t.Fatal(err)
	}
	return len(names)
}

// await polls until done. Meanwhile it does what a scheduler would: it starts
// again any process that could not reach the queue when it began.
func (f *fleet) await(what string, done func() bool) {
	deadline, restarts := time.Now().Add(5*time.Minute), 0
	for ; !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) || restarts > 20 {
			f.t.Fatalf("gave up waiting for %s, after %d restarts", what, restarts)
		}
		for i, p := range f.workers {
			if !p.running() {
				f.workers[i], restarts = f.startWorker(), restarts+1
			}
		}
		for i, p := range f.coordinators {
			if !p.running() && !p.cmd.ProcessState.Success() {
				f.t.Logf("a coordinator ended with %s", p.cmd.ProcessState)
				f.coordinators[i], restarts = f.startCoordinator(), restarts+1
			}
		}
	}
}

func (f *fleet) coordinatorsSucceeded() bool {
	for _, p := range f.coordinators {
		if p.running() || !p.cmd.ProcessState.Success() {
			return false
		}
	}
	return true
}
