package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/compare"
)

type compareCommand struct {
	runs   runFlags
	output runOutputFlags
}

func newCompareCommand() *cobra.Command {
	var c compareCommand
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Set two runs side by side",
		Long: `Set two runs side by side: totals, Hudi phases, stages matched by the work that
they do, changed settings and changed plans. Changes read from A to B.

A and B are logs, or with --from application ids, or jobs for their latest runs.`,
		Example: `  stagescan compare monday.zstd tuesday.zstd
  stagescan compare --from out application_1700000000000_0042 application_1700000000000_0107 -o json`,
		Args: cobra.ExactArgs(2),
		RunE: c.run,
	}
	c.output.register(cmd, "table", "json")
	c.output.registerTopN(cmd)
	c.runs.register(cmd)
	return cmd
}

func (c *compareCommand) run(cmd *cobra.Command, args []string) error {
	opener, err := c.runs.open(cmd)
	if err != nil {
		return err
	}
	defer opener.Close()
	a, err := opener.Analyze(cmd.Context(), args[0])
	if err != nil {
		return unreadable(err)
	}
	b, err := opener.Analyze(cmd.Context(), args[1])
	if err != nil {
		return unreadable(err)
	}
	comparison := compare.New(a, b)
	return c.output.write(cmd, opener, func(w io.Writer) error {
		if c.output.chosen() == "json" {
			return comparison.WriteJSON(w)
		}
		return comparison.WriteText(w, c.output.topN)
	})
}
