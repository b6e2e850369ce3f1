package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/report/qualify"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/internal/source"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/internal/when"
)

// glutenFlags choose the rules of Gluten qualification, for each command that applies them.
type glutenFlags struct {
	cmd   *cobra.Command
	rules string
	gain  float64
}

func (g *glutenFlags) register(cmd *cobra.Command) {
	g.cmd = cmd
	cmd.Flags().StringVar(&g.rules, "rules", "velox", "Gluten rules: velox, reference or a `file` of your own")
	cmd.Flags().Float64Var(&g.gain, "assumed-gain", 0, "the `fraction` of supported task time that Gluten is assumed to save (default: the rules', 0.3)")
}

func (g *glutenFlags) options() (analyzer.GlutenOptions, error) {
	opts, err := analyzer.LoadGlutenOptions(g.rules)
	if err != nil {
		return opts, badInput(err)
	}
	if g.cmd.Flags().Changed("assumed-gain") {
		opts.AssumedGain = &g.gain
	}
	return opts, badInput(opts.Validate())
}

// qualifyCommand takes the flags of Gluten's Qualification Tool, under that tool's names.
type qualifyCommand struct {
	inputs              []string
	output, since, key  string
	threads             int
	quiet               bool
	explain, printRules bool
	queryIDs            []int64
	gluten              glutenFlags
}

func newQualifyCommand() *cobra.Command {
	var c qualifyCommand
	cmd := &cobra.Command{
		Use:   "qualify -f LOGS [-o DIR]",
		Short: "Find the applications that Apache Gluten could speed up, and what blocks the rest",
		Long: `Qualify takes the flags of Gluten's Qualification Tool and writes its two reports,
AppsRecommendedForBoost.tsv and UnsupportedOperators.tsv, and AppVerdicts.tsv beside them.

The default rules, velox, follow what Gluten really supports and weigh by task time.
The reference rules give that tool's own numbers.`,
		Example: `  stagescan qualify -f s3://logs/spark -o reports
  stagescan qualify -f logs,more-logs -d 2026-01-01 --rules reference -o reports
  stagescan qualify -f application_1700000000000_0042.zstd --explain --query 3`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return c.run(cmd.Context(), cmd.OutOrStdout(), cmd.ErrOrStderr())
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&c.inputs, "input", "f", nil, "comma-separated `LOGS`: files, folders or URLs")
	flags.StringVarP(&c.output, "output", "o", "", "local `DIR` for the reports (default: a new temporary one)")
	flags.IntVarP(&c.threads, "threads", "t", 4, "logs to read at once")
	flags.StringVarP(&c.since, "dateFilter", "d", "90d", "leave out logs last written before this `time`: "+when.Forms)
	flags.StringVarP(&c.key, "gcsKey", "k", "", "service-account key `file` for gs:// logs")
	flags.StringP("project", "p", "", "ignored, as in Gluten's tool")
	flags.BoolVarP(&c.quiet, "verbose", "v", false, "turn progress off, as in Gluten's tool")
	flags.BoolVar(&c.explain, "explain", false, "print each query's plan with verdicts and reasons; write reports only with -o")
	flags.Int64SliceVar(&c.queryIDs, "query", nil, "explain only the queries with these `IDS`")
	flags.BoolVar(&c.printRules, "print-rules", false, "print the rules and exit")
	c.gluten.register(cmd)
	cmd.MarkFlagsOneRequired("input", "print-rules")
	return cmd
}

func (c *qualifyCommand) run(ctx context.Context, stdout, stderr io.Writer) error {
	opts, err := c.gluten.options()
	if err != nil {
		return err
	}
	if c.printRules {
		text, err := opts.Text()
		if err == nil {
			_, err = io.WriteString(stdout, text)
		}
		return err
	}
	c.explain = c.explain || len(c.queryIDs) > 0
	if c.threads < 1 {
		return badInput(fmt.Errorf("--threads: %d is not a positive number", c.threads))
	}
	if err := useGCSKey(c.key); err != nil {
		return badInput(err)
	}

	reader := source.New(nil)
	defer func() { _ = reader.Close() }()
	logs, unlisted, err := c.findLogs(ctx, reader, stderr)
	if err != nil {
		return err
	}
	dir, err := c.makeOutputDir()
	if err != nil {
		return badInput(err)
	}
	results := c.qualifyAll(ctx, reader, logs, opts, stderr)
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.report(results, unlisted, dir, stdout)
}

// useGCSKey points Google's client at a key file, in the one way that all its versions honour.
func useGCSKey(path string) error {
	if path == "" {
		return nil
	}
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("--gcsKey: %w", err)
	}
	return os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", path)
}

// findLogs returns the logs that pass the date filter, and how many inputs could not be listed.
func (c *qualifyCommand) findLogs(ctx context.Context, reader *source.Reader, stderr io.Writer) (logs []archive.Log, unlisted int, err error) {
	since, err := when.Since(c.since, time.Now().UTC().Truncate(time.Second))
	if err != nil {
		return nil, 0, badInput(fmt.Errorf("--dateFilter: %w", err))
	}
	var failures []error
	seen := map[string]bool{}
	for _, location := range splitInputs(c.inputs) {
		found, err := reader.Resolve(ctx, location)
		if err != nil {
			failures = append(failures, err)
		}
		for _, log := range found {
			if key := log.URL + log.Fingerprint(); !seen[key] {
				seen[key] = true
				logs = append(logs, log)
			}
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, 0, ctx.Err()
	case len(logs) == 0 && len(failures) > 0:
		return nil, 0, badInput(errors.Join(failures...))
	case len(logs) == 0:
		return nil, 0, badInput(errors.New("--input holds no files"))
	}
	for _, err := range failures {
		_, _ = fmt.Fprintf(stderr, "failed: %s\n", safetext.Line(err.Error()))
	}

	found := len(logs)
	logs = slices.DeleteFunc(logs, func(log archive.Log) bool { return log.ModTime().Before(since) })
	_, _ = fmt.Fprintf(stderr, "The date filter (-d) left out %s of %s, last written before %s.\n",
		humanize.Count(found-len(logs)), humanize.Plural(found, "log"), since.UTC().Format("2006-01-02 15:04 MST"))
	return logs, len(failures), nil
}

// splitInputs splits comma lists, but not the name of a local file that has a comma in it.
func splitInputs(inputs []string) (locations []string) {
	for _, input := range inputs {
		if _, err := os.Stat(input); err == nil {
			locations = append(locations, input)
			continue
		}
		for location := range strings.SplitSeq(input, ",") {
			if location = strings.TrimSpace(location); location != "" {
				locations = append(locations, location)
			}
		}
	}
	return locations
}

// makeOutputDir returns the folder for the reports, or "" if there are to be none.
func (c *qualifyCommand) makeOutputDir() (string, error) {
	if c.output == "" && c.explain {
		return "", nil
	}
	if c.output == "" {
		return os.MkdirTemp("", "stagescan-qualify-")
	}
	u, err := store.Parse(c.output)
	if err != nil {
		return "", fmt.Errorf("--output: %w", err)
	}
	if !u.IsLocal() {
		return "", fmt.Errorf("--output: %s is not a local folder", u.Display())
	}
	return u.LocalPath(), os.MkdirAll(u.LocalPath(), 0o777)
}

// qualified is the outcome of one log.
type qualified struct {
	app   qualify.App
	plans string
	err   error
}

func (c *qualifyCommand) qualifyAll(ctx context.Context, reader *source.Reader, logs []archive.Log, opts analyzer.GlutenOptions, stderr io.Writer) []qualified {
	results := make([]qualified, len(logs))
	var (
		group errgroup.Group
		mu    sync.Mutex // guards done and stderr
		done  int
	)
	group.SetLimit(c.threads)
	for i := 0; i < len(logs) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			var problems []string
			result := &results[i]
			result.err = reader.Read(ctx, logs[i], func(log analyzer.Log) error {
				analysis, err := analyzer.Analyze(ctx, log, analyzer.Options{Gluten: opts})
				if err != nil {
					return err
				}
				result.app, problems = qualify.NewApp(analysis), analysis.App.Reading.Problems
				if c.explain {
					result.plans, err = qualify.Explain(analysis, opts, c.queryIDs)
				}
				return err
			})

			mu.Lock()
			defer mu.Unlock()
			done++
			if note := outcomeNote(logs[i].URL, result.err, problems); note != "" && ctx.Err() == nil {
				_, _ = fmt.Fprintln(stderr, safetext.Line(note))
			}
			if newTenth := done*10/len(logs) > (done-1)*10/len(logs); newTenth && !c.quiet && len(logs) > 1 {
				_, _ = fmt.Fprintf(stderr, "Read %s of %s.\n", humanize.Count(done), humanize.Plural(len(logs), "log"))
			}
			return nil
		})
	}
	_ = group.Wait() // a log's error is part of its result
	return results
}

func outcomeNote(logURL string, err error, problems []string) string {
	switch {
	case errors.Is(err, analyzer.ErrNotEventLog):
		return "skipped: " + err.Error()
	case err != nil:
		return "failed: " + err.Error()
	case len(problems) > 0:
		return "partial: " + logURL + ": " + strings.Join(problems, "; ")
	}
	return ""
}

func (c *qualifyCommand) report(results []qualified, failed int, dir string, stdout io.Writer) error {
	var apps []qualify.App
	var sections []string
	for _, result := range results {
		if result.err == nil {
			apps = append(apps, result.app)
		} else if !errors.Is(result.err, analyzer.ErrNotEventLog) {
			failed++
		}
		if result.plans != "" {
			sections = append(sections, result.plans)
		}
	}
	if len(apps) == 0 && len(results) > 0 {
		return badInput(errors.New("no file could be read as an event log"))
	}
	if len(c.queryIDs) > 0 && len(sections) == 0 {
		return badInput(fmt.Errorf("--query: no log has a query with an id in %v", c.queryIDs))
	}

	if dir != "" {
		paths, err := qualify.WriteFiles(dir, apps)
		if err != nil {
			return fmt.Errorf("write reports: %w", err)
		}
		sections = append(sections, qualify.Summary(apps), "Wrote "+safetext.Block(strings.Join(paths, "\n      "))+"\n")
	}
	if _, err := io.WriteString(stdout, strings.Join(sections, "\n")); err != nil {
		return err
	}
	if failed > 0 {
		return &exitError{exitLogsFailed, fmt.Errorf("%s could not be read", humanize.Plural(failed, "input"))}
	}
	return nil
}
