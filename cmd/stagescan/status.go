package main

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/status"
)

func newStatusCommand() *cobra.Command {
	var output outputFlags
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
			s, err := store.Open(cmd.Context(), args[0])
			if err != nil {
				return badInput(err)
			}
			found, err := status.Read(cmd.Context(), s, runs)
			if err != nil {
				return datasetError(err)
			}
			return output.print(cmd, found, func(p *linePrinter) { printStatus(p, s.URL(), found) })
		},
	}
	output.register(cmd, "text", "json")
	cmd.Flags().Var(newCountValue(&runs, 1, 1_000_000), "runs", "how many of the latest runs to show")
	return cmd
}

func printStatus(p *linePrinter, dest place.URL, s *status.Status) {
	p.line("%s: format %d, %s", dest.Display(), s.Format, humanize.Plural(s.Buckets, "bucket"))
	logs := cmp.Or(listStatuses(s.Logs), "none")
	if s.Pruned > 0 {
		logs += fmt.Sprintf(" (%s of the skipped were pruned)", humanize.Count(s.Pruned))
	}
	p.line("Logs: %s", logs)
	if s.OldestRun > 0 {
		p.line("Readers see run %d. Runs from %d on can be restored; superseded files stay for %s.", s.CurrentRun, s.OldestRun, keepInWords(s.KeepMillis))
	}

	p.line("")
	const runRow = "%5v  %-9s  %-9s  %-20s  %9s  %s"
	p.line(runRow, "Run", "Kind", "State", "Started", "Took", "Work")
	for _, run := range s.Runs {
		took := "-"
		if !run.FinishedAt.IsZero() {
			took = humanize.Millis(run.FinishedAt.Sub(run.StartedAt).Milliseconds())
		}
		p.line(runRow, run.Number, run.Kind, run.State, formatRunTime(run.StartedAt), took, describeRunWork(run))
	}

	p.line("")
	const tableRow = "%-24s  %7s  %10s  %12s"
	p.line(tableRow, "Table", "Files", "Size", "Largest file")
	for _, table := range s.Tables {
		p.line(tableRow, table.Name, humanize.Count(table.Files), humanize.Bytes(table.Bytes), humanize.Bytes(table.LargestFileBytes))
	}

	if len(s.Failures) > 0 {
		p.line("")
		p.line("Failed logs:")
		for _, failure := range s.Failures {
			p.remark(failure)
		}
	}
	latest := s.Runs[0]
	if latest.FinishedAt.IsZero() {
		p.remarks(fmt.Sprintf("Failed so far in run %d", latest.Number), latest.Totals.Failures, latest.Totals.Failed)
	}
	for _, advice := range statusAdvice(shellWord(typedURL(dest)), s) {
		p.line("")
		p.line("%s", advice)
	}
}

func statusAdvice(dest string, s *status.Status) (advice []string) {
	if latest := s.Runs[0]; latest.FinishedAt.IsZero() {
		advice = append(advice, fmt.Sprintf("Run %d is unfinished. If nothing is working on it, the next scan, rebuild or prune finishes it.", latest.Number))
	}
	if s.Outdated > 0 {
		advice = append(advice, fmt.Sprintf("The rows of %s came from older rules or other settings. To recompute them: stagescan rebuild %s",
			humanize.Plural(s.Outdated, "log"), dest))
	}
	if s.OlderReplay > 0 {
		advice = append(advice, fmt.Sprintf("An older replay read %s. To read again those that are still in the archive: stagescan rebuild %s",
			humanize.Plural(s.OlderReplay, "log"), dest))
	}
	if s.SuggestedBuckets > 0 {
		advice = append(advice, fmt.Sprintf("Some files are large, and one changed log rewrites a whole file. To split them: stagescan rebuild %s --buckets %d",
			dest, s.SuggestedBuckets))
	}
	return advice
}

func describeRunWork(run status.Run) string {
	var parts []string
	if run.Total > 0 {
		parts = append(parts, fmt.Sprintf("%s of %s done", humanize.Count(run.Done), humanize.Count(run.Total)))
	}
	if run.Restores > 0 {
		parts = append(parts, fmt.Sprintf("the state of run %d", run.Restores))
	}
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, humanize.Count(n)+" "+what)
		}
	}
	add(run.Totals.Read, "read")
	add(run.Totals.Recomputed, "from snapshots")
	add(run.Totals.Carried, "carried over")
	add(run.Totals.Pruned, "pruned")
	add(run.Totals.HudiTables, "of the Hudi tables")
	add(run.Totals.Failed, "failed")
	return cmp.Or(strings.Join(parts, ", "), "-")
}

func formatRunTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
