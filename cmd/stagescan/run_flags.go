package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/runs"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/sink"
)

// runFlags say where the commands on single runs find them, and by which rules they explain them.
type runFlags struct {
	from, config string
	attribution  *choiceValue
	// report is set by open, from the config file or else the dataset.
	report config.Report
}

func (f *runFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "look application ids and jobs up in the dataset at `DEST`, and open their snapshots")
	cmd.Flags().StringVar(&f.config, "config", "", "a YAML or JSON `file` of job rules and thresholds")
	f.attribution = addChoiceFlag(cmd, "attribution", "how stages are attributed to Hudi phases", "full", "labels")
}

// open returns an opener for the caller to close. A dataset's own rules apply unless a flag overrides them.
func (f *runFlags) open(cmd *cobra.Command) (*runs.Opener, error) {
	file, err := config.Load[analyzer.Config](f.config)
	if err != nil {
		return nil, badInput(err)
	}
	var dataset *sink.View
	var options analyzer.Options
	if cmd.Flags().Changed("from") {
		if dataset, err = openDataset(cmd.Context(), f.from); err != nil {
			return nil, unreadable(err)
		}
		options, f.report = dataset.Options(), dataset.Manifest().Report
	}
	if cmd.Flags().Changed("config") {
		options.Config, f.report = file.Rules, file.Report
	}
	if cmd.Flags().Changed("attribution") {
		options.LabelsOnly = f.attribution.chosen == "labels"
	}
	return runs.NewOpener(dataset, options, cmd.ErrOrStderr()), nil
}

// unreadable blames the input for any error but an interruption or a bug.
func unreadable(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, analyzer.ErrPanic) {
		return err
	}
	return badInput(err)
}

// runOutputFlags are the output flags of the commands on single runs, which also take the names of Hudi's analyzer.
type runOutputFlags struct {
	outputFlags
	topN int
}

func (f *runOutputFlags) register(cmd *cobra.Command, formats ...string) {
	f.declare(cmd, "f", formats)
	cmd.Flags().VarP(&f.format, "output", "o", "the same as --format")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// registerTopN is for the commands whose tables can be long.
func (f *runOutputFlags) registerTopN(cmd *cobra.Command) {
	f.topN = 20
	cmd.Flags().VarP(newCountValue(&f.topN, 0, math.MaxInt32), "top-n", "n", "rows in each long section of the table")
}

// write renders what was made of some runs, but never over the log of one.
func (f *runOutputFlags) write(cmd *cobra.Command, opener *runs.Opener, render func(io.Writer) error) error {
	if f.toFile() && opener.HasRead(f.file) {
		return badInput(fmt.Errorf("--output-file %s would overwrite the log", f.file))
	}
	return f.outputFlags.write(cmd, render)
}
