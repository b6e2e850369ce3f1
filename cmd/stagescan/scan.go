package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/pprof"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/internal/when"
	"github.com/stagescan/stagescan/sink/commit"
)

func newScanCommand() *cobra.Command {
	var (
		scan       scanFlags
		engine     engineFlags
		cpuProfile string
	)
	cmd := &cobra.Command{
		Use:   "scan SOURCE... --out DEST",
		Short: "Scan an archive of event logs into Parquet tables",
		Long: `Scan lists the sources, analyzes the logs that are new or have changed, and
brings the tables in DEST up to date. A source is a folder, a log, or a zip or tar
file, on local disk or at an s3://, gs://, azblob:// or hdfs:// URL.

It can be stopped at any point; the next scan resumes the work. To spread the
same work over machines, use the coordinator and worker commands.`,
		Example: `  stagescan scan testdata/logs --out out
  stagescan scan s3://logs/spark --out s3://analytics/stagescan --since 30d
  stagescan scan s3://logs/spark --out out --hudi-table s3://lake/trips
  stagescan scan /var/log/spark --out out --exclude 'adhoc-*' --dry-run`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if cpuProfile != "" {
				stop, err := startCPUProfile(cpuProfile)
				if err != nil {
					return badInput(err)
				}
				defer stop()
			}
			return scan.run(cmd, args, &engine)
		},
	}
	scan.register(cmd)
	engine.register(cmd, withWorkers)
	cmd.Flags().StringVar(&cpuProfile, "cpuprofile", "", "write a CPU profile to this `file`")
	_ = cmd.Flags().MarkHidden("cpuprofile") // the flag exists
	return cmd
}

func startCPUProfile(path string) (stop func(), err error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return func() {
		pprof.StopCPUProfile()
		_ = file.Close() // pprof would complain of a cut profile
	}, nil
}

// scanFlags are what the scan and coordinator commands share.
type scanFlags struct {
	out, since, until   string
	include, exclude    []string
	dryRun, retryFailed bool
	snapshots           bool
	buckets             int
	output              outputFlags
	rules               ruleFlags
	timelines           timelineFlags
}

func (f *scanFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.out, "out", "o", "", "the dataset's folder or `URL` (required)")
	flags.StringVar(&f.since, "since", "", "only logs last active at or after this `time`: "+when.Forms)
	flags.StringVar(&f.until, "until", "", "only logs last active up to this `time`; a date includes its day")
	flags.StringSliceVar(&f.include, "include", nil, "only logs whose path matches a `pattern`, such as 'prod/**' or 'application_17*'; repeatable")
	flags.StringSliceVar(&f.exclude, "exclude", nil, "leave out logs whose path matches a `pattern`; repeatable")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list the logs that would be read, and write nothing")
	flags.BoolVar(&f.retryFailed, "retry-failed", false, "read failed logs and Hudi tables again although they have not changed")
	flags.Var(newCountValue(&f.buckets, 1, maxBuckets), "buckets", "files for each table and day, in a new dataset (default 1)")
	flags.BoolVar(&f.snapshots, "snapshots", true, "keep a snapshot of each log, for rebuild, analyze --from and growing logs; =false keeps none")
	f.output.register(cmd, "text", "json")
	f.rules.register(cmd)
	f.timelines.register(cmd)
	_ = cmd.MarkFlagRequired("out") // the flag exists
}

// maxBuckets is far beyond any use; more is a slip that would make millions of files.
const maxBuckets = 4096

func (f *scanFlags) request(cmd *cobra.Command, sources []string, now time.Time) (scan coordinator.Scan, err error) {
	timelines, err := f.timelines.request()
	if err != nil {
		return scan, err
	}
	if len(sources)+len(timelines.Tables)+len(timelines.Discover) == 0 {
		return scan, fmt.Errorf("name at least one source, as in: stagescan %s /var/log/spark --out out", cmd.Name())
	}
	scan = coordinator.Scan{RetryFailed: f.retryFailed, Buckets: f.buckets, NoSnapshots: !f.snapshots, Timelines: timelines}
	for _, raw := range sources {
		source, err := place.Parse(raw)
		if err != nil {
			return scan, err
		}
		scan.Sources = append(scan.Sources, source)
	}
	if scan.Dest, err = place.Parse(f.out); err != nil {
		return scan, fmt.Errorf("--out: %w", err)
	}
	if scan.Dest.IsLocal() && place.HasScheme(f.out) && place.LooksEscaped(scan.Dest.Path) { // the wrong reading would start a second dataset
		return scan, fmt.Errorf("--out: a %% in %s could be an escape or itself; write it as a plain path", scan.Dest)
	}
	if scan.Filter, err = coordinator.NewFilter(f.include, f.exclude); err != nil {
		return scan, err
	}
	if scan.Window, err = f.window(now); err != nil {
		return scan, err
	}
	scan.Adjust, err = f.rules.load(cmd)
	return scan, err
}

func (f *scanFlags) window(now time.Time) (window commit.Window, err error) {
	if f.since != "" {
		since, err := when.Since(f.since, now)
		if err != nil {
			return window, fmt.Errorf("--since: %w", err)
		}
		window.Since = app.Time(since.UnixMilli())
	}
	if f.until != "" {
		until, err := when.Until(f.until, now)
		if err != nil {
			return window, fmt.Errorf("--until: %w", err)
		}
		if window.Until = app.Time(until.UnixMilli()); window.Until <= window.Since {
			return window, fmt.Errorf("--until %s leaves no time to scan: it is not after --since", f.until)
		}
	}
	return window, nil
}

func (f *scanFlags) run(cmd *cobra.Command, sources []string, engineFlags *engineFlags) error {
	started := time.Now()
	scan, err := f.request(cmd, sources, started)
	if err != nil {
		return badInput(err)
	}
	if f.dryRun {
		return f.rehearse(cmd, scan)
	}
	var summary *coordinator.ScanSummary
	requests, err := engineFlags.run(cmd, func(c *coordinator.Coordinator) (err error) {
		summary, err = c.Scan(cmd.Context(), scan)
		return err
	})
	if err != nil {
		return err
	}
	outcome := scanOutcome{summary, scan.Dest.Display(), time.Since(started).Milliseconds(), requests}
	if err := f.output.print(cmd, outcome, func(p *linePrinter) { outcome.print(p, scan.Dest) }); err != nil {
		return err
	}
	return errors.Join(logsFailed(len(summary.Failures)), foldersUnlisted(len(summary.Unlisted)), tablesFailed(summary.Timelines))
}

func (f *scanFlags) rehearse(cmd *cobra.Command, scan coordinator.Scan) error {
	opener := new(store.Opener)
	defer func() { _ = opener.Close() }() // it only read
	result := rehearsal{Logs: []rehearsedLog{}}
	summary, err := coordinator.New(nil, opener, coordinator.Config{}).DryRun(cmd.Context(), scan, result.add)
	if err != nil {
		return withExitCode(err)
	}
	result.Listed, result.Unlisted = summary.Listed, summary.Unlisted
	return cmp.Or(f.output.print(cmd, result, result.print), foldersUnlisted(len(summary.Unlisted)))
}

// finishedBut returns the error of a command that finished without some things, if there are any.
func finishedBut(n int, noun, fate string) error {
	if n == 0 {
		return nil
	}
	return &exitError{exitLogsFailed, fmt.Errorf("%s %s", humanize.Plural(n, noun), fate)}
}

func logsFailed(n int) error      { return finishedBut(n, "log", "failed") }
func foldersUnlisted(n int) error { return finishedBut(n, "folder", "could not be listed") }
