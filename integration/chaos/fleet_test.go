//go:build integration

package chaos

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stagescan/stagescan/testkit/testserver"
)

const (
	ackWait   = time.Second
	batchLogs = "3"
)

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
	*dataset
	binary string
	nats   *testserver.NATS
	output *os.File

	command []string // of the coordinators

	workers, coordinators []*process
	paused                []*process
}

func newFleet(t *testing.T, binary string, nats *testserver.NATS) *fleet {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = output.Close()
		if text, _ := os.ReadFile(output.Name()); t.Failed() {
			t.Logf("the processes wrote:\n%s", text[max(0, len(text)-20_000):])
		}
	})
	f := &fleet{dataset: newDataset(t), binary: binary, nats: nats, output: output}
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

// run starts a coordinator for a command.
func (f *fleet) run(command []string) {
	if f.command = command; command[0] == "scan" {
		f.command[0] = "coordinator"
	}
	f.coordinators = []*process{f.startCoordinator()}
}

// startCoordinator allows many tries, as no log here is to blame for a worker's death.
func (f *fleet) startCoordinator() *process {
	return f.start(slices.Concat(f.command, []string{"--batch-logs", batchLogs, "--poll", "200ms", "--max-tries", "100", "--log-level", "info"})...)
}

// whileFrozen holds all processes where they are, so that a fault strikes there however long it takes.
func (f *fleet) whileFrozen(do func()) {
	for _, p := range slices.Concat(f.workers, f.coordinators) {
		p.signal(syscall.SIGSTOP)
	}
	do()
	wake(slices.Concat(f.workers, f.coordinators))
}

// await polls until done. Meanwhile it does what a scheduler would: it starts
// again any process that could not reach the queue when it began.
func (f *fleet) await(what string, done func() bool) {
	deadline, restarts := time.Now().Add(5*time.Minute), 0
	for ; !done(); time.Sleep(time.Millisecond) {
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
