package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/qualify"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/internal/when"
	"github.com/stagescan/stagescan/worker/source"
)

// qualifyCommand takes the flags of Gluten's Qualification Tool, under that tool's names.
type qualifyCommand struct {
	inputs              []string
	dir, since, key     string
	output              outputFlags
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
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&c.inputs, "input", "f", nil, "comma-separated `LOGS`: files, folders or URLs; one with a comma goes in double quotes")
	flags.StringVarP(&c.dir, "output", "o", "", "local `DIR` for the reports (default: a new temporary one)")
	flags.IntVarP(&c.threads, "threads", "t", 4, "logs to read at once")
	flags.StringVarP(&c.since, "dateFilter", "d", "90d", "leave out logs last written before this `time`: "+when.Forms)
	flags.StringVarP(&c.key, "gcsKey", "k", "", "service-account key `file` for gs:// logs")
	flags.StringP("project", "p", "", "ignored, as in Gluten's tool")
	flags.BoolVarP(&c.quiet, "verbose", "v", false, "turn progress off, as in Gluten's tool")
	flags.BoolVar(&c.explain, "explain", false, "print each query's plan with verdicts and reasons; write reports only with -o")
	flags.Int64SliceVar(&c.queryIDs, "query", nil, "explain only the queries with these `IDS`")
	flags.BoolVar(&c.printRules, "print-rules", false, "print the rules and exit")
	c.gluten.register(cmd)
	c.output.register(cmd, "text", "json")
	cmd.MarkFlagsOneRequired("input", "print-rules")
	return cmd
}

func (c *qualifyCommand) run(cmd *cobra.Command) error {
	ctx := cmd.Context()
	opts, err := c.gluten.options()
	if err != nil {
		return err
	}
	if c.printRules {
		return c.printTheRules(cmd, opts)
	}
	c.explain = c.explain || len(c.queryIDs) > 0
	if c.threads < 1 {
		return badInput(fmt.Errorf("--threads: %d is not a positive number", c.threads))
	}
	if err := useGCSKey(c.key); err != nil {
		return badInput(err)
	}

	since, err := when.Since(c.since, time.Now().UTC().Truncate(time.Second))
	if err != nil {
		return badInput(fmt.Errorf("--dateFilter: %w", err))
	}

	batch := qualify.Batch{
		Reader: source.New(nil), Options: opts, Threads: c.threads,
		Explain: c.explain, QueryIDs: c.queryIDs, Notes: cmd.ErrOrStderr(), Quiet: c.quiet,
	}
	defer func() { _ = batch.Reader.Close() }()
	logs, unlisted, err := batch.FindLogs(ctx, c.inputs, since)
	if err != nil {
		return unreadable(err)
	}
	dir, err := c.makeOutputDir()
	if err != nil {
		return badInput(err)
	}
	results := batch.Qualify(ctx, logs)
	if err := ctx.Err(); err != nil {
		return err
	}
	return c.report(cmd, results, unlisted, dir)
}

func (c *qualifyCommand) printTheRules(cmd *cobra.Command, opts analyzer.GlutenOptions) error {
	text, err := opts.Text()
	if err != nil {
		return err
	}
	var rules map[string]any
	if err := yaml.Unmarshal([]byte(text), &rules); err != nil {
		return err
	}
	return c.output.print(cmd, rules, func(p *linePrinter) { p.WriteString(text) })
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

// makeOutputDir returns the folder for the reports, or "" if there are to be none.
func (c *qualifyCommand) makeOutputDir() (string, error) {
	if c.dir == "" && c.explain {
		return "", nil
	}
	if c.dir == "" {
		return os.MkdirTemp("", "stagescan-qualify-")
	}
	u, err := place.Parse(c.dir)
	if err != nil {
		return "", fmt.Errorf("--output: %w", err)
	}
	if !u.IsLocal() {
		return "", fmt.Errorf("--output: %s is not a local folder", u.Display())
	}
	return u.LocalPath(), os.MkdirAll(u.LocalPath(), 0o777)
}

func (c *qualifyCommand) report(cmd *cobra.Command, results []qualify.Outcome, failed int, dir string) error {
	var apps []qualify.App
	var plans []string
	for _, result := range results {
		if result.DuplicateOf != "" {
			continue
		}
		if result.Err == nil {
			apps = append(apps, result.App)
		} else if !result.Skipped() {
			failed++
		}
		if result.Plans != "" {
			plans = append(plans, result.Plans)
		}
	}
	if len(apps) == 0 && len(results) > 0 {
		return badInput(errors.New("no file could be read as an event log"))
	}
	if len(c.queryIDs) > 0 && len(results) == 0 {
		return badInput(errors.New("--query: no log was read; give an earlier --dateFilter if they are old"))
	}
	if len(c.queryIDs) > 0 && len(plans) == 0 {
		return badInput(fmt.Errorf("--query: no log has a query with an id in %v", c.queryIDs))
	}

	var paths []string
	if dir != "" {
		var err error
		if paths, err = qualify.WriteFiles(dir, apps); err != nil {
			return fmt.Errorf("write reports: %w", err)
		}
	}
	err := c.output.print(cmd, qualify.NewDocument(apps, plans, paths), func(p *linePrinter) {
		sections := plans
		if dir != "" {
			sections = append(sections, qualify.Summary(apps), "Wrote "+safetext.Block(strings.Join(paths, "\n      "))+"\n")
		}
		p.WriteString(strings.Join(sections, "\n"))
	})
	if err != nil {
		return err
	}
	if failed > 0 {
		return &exitError{exitLogsFailed, fmt.Errorf("%s could not be read", humanize.Plural(failed, "input"))}
	}
	return nil
}
