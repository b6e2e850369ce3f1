package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/place"
)

type restoreCommand struct {
	earlier int
	output  outputFlags
	engine  engineFlags
}

func newRestoreCommand() *cobra.Command {
	var c restoreCommand
	cmd := &cobra.Command{
		Use:   "restore DEST [--run N]",
		Short: "Undo a prune, a rebuild or a scan",
		Long: `Restore makes an earlier state of the dataset current again, with its rows,
snapshots, buckets and config. By default that is the state before the last
command that changed the dataset. 'stagescan status' says which runs are kept.

A restore is a run like any other, so it can be undone too. The next scan reads
again whatever logs the restored state lacks.

It can be stopped at any point. With --nats, that cluster's workers do the work.`,
		Example: `  stagescan restore out
  stagescan restore s3://analytics/stagescan --run 41`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	cmd.Flags().Var(newCountValue(&c.earlier, 1, math.MaxInt32), "run", "bring back the state that this run left")
	c.output.register(cmd, "text", "json")
	c.engine.register(cmd, withWorkers|withCluster)
	return cmd
}

func (c *restoreCommand) run(cmd *cobra.Command, rawDest string) error {
	dest, err := place.Parse(rawDest)
	if err != nil {
		return badInput(err)
	}
	var result struct {
		Runs []coordinator.Finished `json:"runs"`
	}
	_, err = c.engine.run(cmd, func(coordinator *coordinator.Coordinator) (err error) {
		result.Runs, err = coordinator.Restore(cmd.Context(), dest, c.earlier)
		return err
	})
	if err != nil {
		return err
	}
	return c.output.print(cmd, result, func(p *linePrinter) {
		p.runs(result.Runs)
		if len(result.Runs) == 0 || result.Runs[len(result.Runs)-1].Restores == 0 {
			p.line("Nothing to do: that state is current.")
			return
		}
		run := result.Runs[len(result.Runs)-1]
		p.line("Restored the state of run %d, as run %d.", run.Restores, run.Number)
		p.line("To undo this: stagescan restore %s --run %d", shellWord(typedURL(dest)), run.Undo)
	})
}
