package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
)

func newStatusCommand() *cobra.Command {
	var format *choiceValue
	runs := 5
	cmd := &cobra.Command{
		Use:   "status DEST",
		Short: "Show a dataset's runs, progress and failed logs",
		Long: `Status shows how far the latest runs have come, which logs failed and why, and
how large the tables are. It reads the dataset alone, and is safe during a run.`,
		Example: `  stagescan status out
  stagescan status s3://analytics/stagescan --format json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dataset, err := openDataset(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			status, err := dataset.Status(cmd.Context(), runs)
			if err != nil {
				return err
			}
			return printAs(cmd, format, status, func(p *linePrinter) { printStatus(p, dataset.URL(), status) })
		},
	}
	format = addChoiceFlag(cmd, "format", "the output's format", "text", "json")
	cmd.Flags().Var(newCountValue(&runs, 1, 1_000_000), "runs", "how many of the latest runs to show")
	return cmd
}

// openDataset opens the dataset that a user named, for reading.
func openDataset(ctx context.Context, rawURL string) (*sink.Dataset, error) {
	s, err := store.Open(ctx, rawURL)
	if err != nil {
		return nil, badInput(err)
	}
	dataset, err := sink.Open(ctx, s)
	if store.IsPermanent(err) {
		return nil, badInput(err)
	}
	return dataset, withExitCode(err)
}

func printStatus(p *linePrinter, dest place.URL, status *sink.Status) {
	p.line("%s: format %d, %s", dest.Display(), status.Format, humanize.Plural(status.Buckets, "bucket"))
	logs := cmp.Or(listStatuses(status.Logs), "none")
	if status.Pruned > 0 {
		logs += fmt.Sprintf(" (%s of the skipped were pruned)", humanize.Count(status.Pruned))
	}
	p.line("Logs: %s", logs)

	p.line("")
	const runRow = "%5v  %-9s  %-9s  %-20s  %9s  %s"
	p.line(runRow, "Run", "Kind", "State", "Started", "Took", "Work")
	for _, run := range status.Runs {
		took := "-"
		if !run.FinishedAt.IsZero() {
			took = humanize.Millis(run.FinishedAt.Sub(run.StartedAt).Milliseconds())
		}
		p.line(runRow, run.Number, run.Kind, run.State, formatRunTime(run.StartedAt), took, describeRunWork(run))
	}

	p.line("")
	const tableRow = "%-24s  %7s  %10s  %12s"
	p.line(tableRow, "Table", "Files", "Size", "Largest file")
	for _, table := range status.Tables {
		p.line(tableRow, table.Name, humanize.Count(table.Files), humanize.Bytes(table.Bytes), humanize.Bytes(table.LargestFileBytes))
	}

	if len(status.Failures) > 0 {
		p.line("")
		p.line("Failed logs:")
		for _, failure := range status.Failures {
			p.remark(failure)
		}
	}
	latest := status.Runs[0]
	if latest.FinishedAt.IsZero() {
		p.remarks(fmt.Sprintf("Failed so far in run %d", latest.Number), latest.Totals.Failures, latest.Totals.Failed)
	}
	for _, advice := range statusAdvice(shellWord(typedURL(dest)), status) {
		p.line("")
		p.line("%s", advice)
	}
}

func statusAdvice(dest string, status *sink.Status) (advice []string) {
	if latest := status.Runs[0]; latest.FinishedAt.IsZero() {
		advice = append(advice, fmt.Sprintf("Run %d is unfinished. If nothing is working on it, the next scan, rebuild or prune finishes it.", latest.Number))
	}
	if status.Outdated > 0 {
		advice = append(advice, fmt.Sprintf("The rows of %s came from older rules or other settings. To recompute them: stagescan rebuild %s",
			humanize.Plural(status.Outdated, "log"), dest))
	}
	if status.SuggestedBuckets > 0 {
		advice = append(advice, fmt.Sprintf("Some files are large, and one changed log rewrites a whole file. To split them: stagescan rebuild %s --buckets %d",
			dest, status.SuggestedBuckets))
	}
	return advice
}

func describeRunWork(run sink.RunStatus) string {
	var parts []string
	if run.Total > 0 {
		parts = append(parts, fmt.Sprintf("%s of %s done", humanize.Count(run.Done), humanize.Count(run.Total)))
	}
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, humanize.Count(n)+" "+what)
		}
	}
	add(run.Totals.Read, "read")
	add(run.Totals.Restored, "from snapshots")
	add(run.Totals.Carried, "carried over")
	add(run.Totals.Pruned, "pruned")
	add(run.Totals.HudiTables, "of the Hudi tables")
	add(run.Totals.Failed, "failed")
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func formatRunTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
