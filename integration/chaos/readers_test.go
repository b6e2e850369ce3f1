//go:build integration

package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stagescan/stagescan/testkit/duck"
	"github.com/stagescan/stagescan/testkit/testserver"
)

// readers read a dataset without a pause, each in its own way, and fail the test
// if they are refused or see anything but a whole run.
type readers struct {
	t    *testing.T
	stop func()

	mu sync.Mutex
	// digests are those of all whole runs so far. A read that begins now must see the oldest or a later one.
	digests []string
	oldest  int
	counts  map[string]int
}

// startReaders begins with the digest of the present state. It counts the reads of each kind.
func startReaders(t *testing.T, binary, dest, digest string, counts map[string]int) *readers {
	duckDB := testserver.Binary(t, "duckdb")
	saved, err := exec.Command(binary, "sql", dest).Output()
	if err != nil {
		t.Fatal(err)
	}
	// The applications that the dataset starts with stay, but change their buckets.
	ids := duck.Open(t).Lines("SELECT app_id FROM " + duck.Table(dest, "apps"))

	r := &readers{t: t, digests: []string{digest}, counts: counts}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	repeat := func(read func(i int) (kind string, err error)) {
		running.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				kind, err := read(i)
				r.mu.Lock()
				r.counts[kind]++
				r.mu.Unlock()
				if err != nil {
					t.Errorf("%s: %v", kind, err)
					return
				}
			}
		})
	}
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.stop)

	repeat(func(int) (string, error) {
		return "query", r.seesAWholeRun(gently(binary, "query", dest, digestQuery, "--format", "csv", "--duckdb", duckDB))
	})
	repeat(func(int) (string, error) {
		shell := gently(duckDB, "-bail", "-csv")
		shell.Stdin = strings.NewReader(string(saved) + digestQuery)
		return "saved views", r.seesAWholeRun(shell)
	})
	repeat(func(i int) (string, error) {
		id := ids[i%len(ids)]
		output, err := gently(binary, "analyze", "--from", dest, id, "-o", "json").Output()
		if exit, failed := errors.AsType[*exec.ExitError](err); failed {
			err = fmt.Errorf("%w: %s", err, exit.Stderr)
		} else if !bytes.Contains(output, []byte(id)) {
			err = fmt.Errorf("no %s in %.300s", id, output)
		}
		return "analyze --from", err
	})
	return r
}

// gently runs a reader at a lower priority, so that three of them leave the cluster some of a small machine.
func gently(args ...string) *exec.Cmd {
	return exec.Command("nice", append([]string{"-n", "5"}, args...)...)
}

// allow adds a state that a reader may see from now on.
func (r *readers) allow(digest string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.digests = append(r.digests, digest)
}

// allowOnlyTheLast says that a command has finished, so that no read that begins from now on may see an earlier state.
func (r *readers) allowOnlyTheLast() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.oldest = len(r.digests) - 1
}

func (r *readers) seesAWholeRun(cmd *exec.Cmd) error {
	r.mu.Lock()
	oldest := r.oldest
	r.mu.Unlock()
	seen, err := lastLine(cmd)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil && !slices.Contains(r.digests[oldest:], seen) {
		return fmt.Errorf("saw %s, which is none of\n%s", seen, strings.Join(r.digests[oldest:], "\n"))
	}
	return err
}
