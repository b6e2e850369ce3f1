package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stagescan/stagescan/sink"
)

// workspace is where one benchmark runs.
type workspace struct {
	ctx    context.Context
	dir    string
	binary string
}

func (w *workspace) path(elem ...string) string {
	return filepath.Join(append([]string{w.dir}, elem...)...)
}

func (w *workspace) build() error {
	if w.binary != "" {
		return nil
	}
	w.binary = w.path("stagescan")
	_, err := measure(exec.CommandContext(w.ctx, "go", "build", "-o", w.binary, "github.com/stagescan/stagescan/cmd/stagescan"))
	return err
}

func (w *workspace) stagescan(args ...string) *exec.Cmd {
	return exec.CommandContext(w.ctx, w.binary, args...)
}

// scan adds source to the workspace's dataset.
func (w *workspace) scan(source string, flags ...string) (cost, error) {
	return measure(w.stagescan(append([]string{"scan", source, "--out", w.path("out")}, flags...)...))
}

// freshScan scans source into an empty dataset. The one before is moved aside and
// not deleted, since ext4 without a journal is slow to create files just after many were deleted.
func (w *workspace) freshScan(source string, flags ...string) (cost, error) {
	if err := os.Rename(w.path("out"), w.path("earlier-"+rand.Text())); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cost{}, err
	}
	return w.scan(source, flags...)
}

// eachStage reads the stages of the workspace's dataset.
func (w *workspace) eachStage(into sink.Into, visit func()) error {
	view, err := sink.Open(w.ctx, w.path("out"))
	if err != nil {
		return err
	}
	return view.Read(w.ctx, sink.Selection{Table: "stages"}, into, func() error {
		visit()
		return nil
	})
}

// cost is what a process took.
type cost struct {
	cpu, wall time.Duration
	peakBytes int64
}

func (c cost) cells() string {
	peak := ""
	if c.peakBytes > 0 {
		peak = fmt.Sprint(c.peakBytes / 1e6)
	}
	return fmt.Sprintf("%.2f | %.2f | %s", c.cpu.Seconds(), c.wall.Seconds(), peak)
}

const costColumns = "CPU s | Wall s | Peak MB"

func measure(cmd *exec.Cmd) (cost, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	forgetOwnPeak()
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	c := cost{cpu: state.UserTime() + state.SystemTime(), wall: time.Since(start)}
	if usage, ok := state.SysUsage().(*syscall.Rusage); ok {
		if c.peakBytes = usage.Maxrss; runtime.GOOS != "darwin" {
			c.peakBytes *= 1024
		}
	}
	return c, nil
}

// forgetOwnPeak is needed on Linux, where a child's peak memory starts at its parent's.
func forgetOwnPeak() {
	runtime.GC() // a second collection, in FreeOSMemory, empties the pools too
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// measureHere gives the cost of work done in this process, without its memory.
func measureHere(work func() error) (cost, error) {
	cpuSoFar := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for bad arguments
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	start, before := time.Now(), cpuSoFar()
	err := work()
	return cost{cpu: cpuSoFar() - before, wall: time.Since(start)}, err
}

// medians runs the contenders in turn, round after round, so that a noisy
// moment hits all alike. It returns each one's round of median CPU time.
func medians(rounds int, contenders ...func() (cost, error)) ([]cost, error) {
	all := make([][]cost, len(contenders))
	for range max(1, rounds) {
		for i, contender := range contenders {
			c, err := contender()
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], c)
		}
	}
	result := make([]cost, len(all))
	for i, costs := range all {
		slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.cpu, b.cpu) })
		result[i] = costs[len(costs)/2]
	}
	return result, nil
}

func printHeader(columns string) {
	fmt.Printf("\n| %s |\n|%s\n", columns, strings.Repeat("---|", strings.Count(columns, "|")+1))
}

func printRow(format string, args ...any) { fmt.Printf("| "+format+" |\n", args...) }
