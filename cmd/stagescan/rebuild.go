package main

import (
	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/commit"
)

type rebuildCommand struct {
	buckets int
	output  outputFlags
	rules   ruleFlags
	engine  engineFlags
}

func newRebuildCommand() *cobra.Command {
	var c rebuildCommand
	cmd := &cobra.Command{
		Use:   "rebuild DEST",
		Short: "Recompute the tables from snapshots, or change the number of buckets",
		Long: `Rebuild applies this release's rules to every application in DEST. It works from
snapshots, and reads a log again only where its snapshot is missing or came from
an older replay. It never trades an application's rows for fewer. Settings that
are not given are those that the dataset remembers.

With --buckets it moves rows into that many buckets and reads no log.

It can be stopped at any point. With --nats, that cluster's workers do the work.`,
		Example: `  stagescan rebuild out --config thresholds.yaml
  stagescan rebuild s3://analytics/stagescan --buckets 16`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	cmd.Flags().Var(newCountValue(&c.buckets, 1, maxBuckets), "buckets", "spread each table's day over this many files")
	c.output.register(cmd, "text", "json")
	c.rules.register(cmd)
	c.engine.register(cmd, withWorkers|withCluster)
	return cmd
}

func (c *rebuildCommand) run(cmd *cobra.Command, dest string) (err error) {
	rebuild := coordinator.Rebuild{Buckets: c.buckets}
	if rebuild.Dest, err = place.Parse(dest); err != nil {
		return badInput(err)
	}
	if rebuild.Adjust, err = c.rules.load(cmd); err != nil {
		return badInput(err)
	}
	var result struct {
		Runs []coordinator.Finished `json:"runs"`
	}
	_, err = c.engine.run(cmd, func(coordinator *coordinator.Coordinator) (err error) {
		result.Runs, err = coordinator.Rebuild(cmd.Context(), rebuild)
		return err
	})
	if err != nil {
		return err
	}
	if err := c.output.print(cmd, result, func(p *linePrinter) { printRebuild(p, result.Runs) }); err != nil {
		return err
	}
	failed := 0
	for _, run := range result.Runs {
		if run.Kind == commit.KindRebuild {
			failed = run.Totals.Failed // the last rebuild has tried all that earlier ones did
		}
	}
	return logsFailed(failed)
}

func printRebuild(p *linePrinter, runs []coordinator.Finished) {
	totals := p.runs(runs)
	if len(runs) == 0 {
		p.line("Nothing to do.")
	}
	for _, run := range runs {
		switch t := run.Totals; {
		case run.Abandoned:
		case run.Kind == commit.KindRebucket:
			p.line("Moved the rows of %s to other buckets.", humanize.Plural(t.Carried, "log"))
		case run.Kind == commit.KindRebuild:
			p.line("Rebuilt %s from snapshots and %s from the archive; carried over %s.",
				humanize.Plural(t.Recomputed, "log"), humanize.Count(t.Read), humanize.Count(t.Carried))
		}
	}
	p.remarks("Warnings", totals.Warnings, len(totals.Warnings))
	p.remarks("Failed, and left with the rows that they had", totals.Failures, totals.Failed)
}
