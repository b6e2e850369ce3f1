package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/internal/when"
)

type pruneCommand struct {
	olderThan string
	dryRun    bool
	output    outputFlags
	engine    engineFlags
}

func newPruneCommand() *cobra.Command {
	var c pruneCommand
	cmd := &cobra.Command{
		Use:   "prune DEST --older-than AGE",
		Short: "Remove the rows and snapshots of old applications",
		Long: `Prune removes the applications whose last event is older than an age or a date,
and the older days of those that ran for long.
A pruned log keeps its row in the logs table, so that it does not come back unless
it changes. Prune never touches the logs themselves.

For seven days, or as long as --keep says, 'stagescan restore DEST' undoes a prune.
After that, a later run deletes the files and snapshots.

It can be stopped at any point. With --nats, that cluster's workers do the work.`,
		Example: `  stagescan prune out --older-than 400d --dry-run
  stagescan prune s3://analytics/stagescan --older-than 2025-01-01`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	cmd.Flags().StringVar(&c.olderThan, "older-than", "", "remove what was last active before this `time`: "+when.Forms+" (required)")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "list the logs that would be pruned, and write nothing")
	c.output.register(cmd, "text", "json")
	c.engine.register(cmd, withWorkers|withCluster)
	_ = cmd.MarkFlagRequired("older-than") // the flag exists
	return cmd
}

func (c *pruneCommand) run(cmd *cobra.Command, rawDest string) error {
	now := time.Now()
	before, err := when.Since(c.olderThan, now)
	if err == nil && before.After(now) {
		err = fmt.Errorf("%s is in the future, which would remove everything", c.olderThan)
	}
	if err != nil {
		return badInput(fmt.Errorf("--older-than: %w", err))
	}
	dest, err := place.Parse(rawDest)
	if err != nil {
		return badInput(err)
	}
	if c.dryRun {
		return c.rehearse(cmd, dest, before)
	}
	var summary *coordinator.PruneSummary
	_, err = c.engine.run(cmd, func(coordinator *coordinator.Coordinator) (err error) {
		summary, err = coordinator.Prune(cmd.Context(), dest, app.Time(before.UnixMilli()))
		return err
	})
	if err != nil {
		return err
	}
	return c.output.print(cmd, summary, func(p *linePrinter) {
		totals := p.runs(summary.Runs)
		p.line("Pruned %s last active before %s, and %s.",
			humanize.Plural(totals.Pruned, "log"), formatRunTime(before), humanize.Plural(summary.Orphans, "orphaned snapshot"))
		if totals.PrunedSegments > 0 {
			p.line("Pruned %s of long applications that stay.", humanize.Plural(totals.PrunedSegments, "older segment"))
		}
		if totals.PrunedInstants > 0 {
			p.line("Pruned %s of Hudi tables.", humanize.Plural(totals.PrunedInstants, "instant"))
		}
		if totals.Pruned+totals.PrunedSegments+totals.PrunedInstants > 0 {
			p.line("To undo this within %s: stagescan restore %s --run %d",
				keepInWords(summary.KeepMillis), shellWord(typedURL(dest)), summary.Runs[len(summary.Runs)-1].Undo)
		}
	})
}

func (c *pruneCommand) rehearse(cmd *cobra.Command, dest place.URL, before time.Time) error {
	opener := new(store.Opener)
	defer func() { _ = opener.Close() }() // it only read
	result, err := coordinator.New(nil, opener, c.engine.coordinator).RehearsePrune(cmd.Context(), dest, app.Time(before.UnixMilli()))
	if err != nil {
		return datasetError(err)
	}
	return c.output.print(cmd, result, func(p *linePrinter) {
		for _, log := range result.Logs {
			p.line("%s", log)
		}
		for _, log := range result.LongLogs {
			p.line("%s (its older days)", log)
		}
		for _, table := range result.HudiTables {
			p.line("%s (its older commits)", table)
		}
		p.line("Would prune %s last active before %s, and %s. Nothing was written.",
			humanize.Plural(len(result.Logs), "log"), formatRunTime(before), humanize.Plural(result.Orphans, "orphaned snapshot"))
	})
}

// keepInWords says how long superseded files stay, in days where that is exact.
func keepInWords(millis int64) string {
	if day := (24 * time.Hour).Milliseconds(); millis > 0 && millis%day == 0 {
		return humanize.Plural(millis/day, "day")
	}
	return humanize.Millis(millis)
}
