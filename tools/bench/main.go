// Command bench measures the stagescan binary beside its baselines, in one run.
//
//	go run ./tools/bench BENCHMARK [flags] [arguments]
//
// It builds the binary, writes its inputs to a temporary folder, and prints
// Markdown tables. docs/performance.md gives the commands and their results.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
)

type benchmark struct {
	about string
	// define declares the benchmark's flags and returns its body.
	define func(flags *flag.FlagSet) func(*workspace) error
}

var benchmarks = map[string]benchmark{
	"speed":     {"scan copies of a LOG, or a FOLDER as it is, beside DuckDB and decompression alone", defineSpeed},
	"against":   {"scan copies of each LOG, each FOLDER, and many small logs, beside another BINARY of stagescan", defineAgainst},
	"redaction": {"scan as against does, beside a build that redacts nothing", defineRedaction},
	"baselines": {"scan copies of a LOG beside Spark's own replay and NVIDIA's profiler", defineBaselines},
	"merge":     {"scan one changed log into a day with very many stage rows", defineMerge},
	"small":     {"scan many small logs, locally or from a slow S3, and scan them again", defineSmall},
	"workers":   {"one worker process against two, on copies of a LOG", defineWorkers},
	"large":     {"one log with very many tasks, and one with very many stages", defineLarge},
	"serve":     {"the first stage list of a large log beside the History Server, then many clients on a large fleet", defineServe},
	"stream":    {"one more day of a stream, at two ages", defineStream},
	"snapshot":  {"load a snapshot against a replay, and add a part to a rolling log", defineSnapshot},
}

func main() {
	if len(os.Args) < 2 || benchmarks[os.Args[1]].define == nil {
		fmt.Fprintln(os.Stderr, "usage: bench BENCHMARK [-h] [flags] [arguments]")
		for _, name := range slices.Sorted(maps.Keys(benchmarks)) {
			fmt.Fprintf(os.Stderr, "  %-9s %s\n", name, benchmarks[name].about)
		}
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(name string, args []string) error {
	flags := flag.NewFlagSet(name, flag.ExitOnError)
	binary := flags.String("stagescan", "", "the binary to measure (default: built from this checkout)")
	keep := flags.Bool("keep", false, "keep the inputs and outputs")
	body := benchmarks[name].define(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	dir, err := os.MkdirTemp("", "stagescan-bench-")
	if err != nil {
		return err
	}
	if *keep {
		fmt.Fprintln(os.Stderr, "working in", dir)
	} else {
		defer func() { _ = os.RemoveAll(dir) }()
	}
	w := &workspace{ctx: ctx, dir: dir, binary: *binary}
	if err := w.build(); err != nil {
		return err
	}
	return body(w)
}
