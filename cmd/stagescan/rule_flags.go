package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
)

// ruleFlags are the settings that a dataset remembers.
type ruleFlags struct {
	config      string
	attribution *choiceValue
	gluten      glutenFlags
}

func (f *ruleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.config, "config", "", "a YAML or JSON `file` of job rules, thresholds and prices; the dataset remembers it")
	f.attribution = addChoiceFlag(cmd, "attribution", "how stages are attributed to Hudi phases", "full", "labels")
	f.gluten.register(cmd)
}

// load returns a function that applies the flags that were given, and leaves the other options alone.
func (f *ruleFlags) load(cmd *cobra.Command) (coordinator.Adjust, error) {
	file, err := config.Load[analyzer.Config](f.config)
	if err != nil {
		return nil, err
	}
	gluten, err := f.gluten.options()
	if err != nil {
		return nil, err
	}
	given := cmd.Flags().Changed
	return func(options *analyzer.Options, report *config.Report) {
		if given("config") {
			options.Config, *report = file.Rules, file.Report
		}
		if given("rules") {
			options.Gluten.Rules, options.Gluten.CustomRules = gluten.Rules, gluten.CustomRules
		}
		if given("assumed-gain") {
			options.Gluten.AssumedGain = gluten.AssumedGain
		}
		if given("attribution") {
			options.LabelsOnly = f.attribution.chosen == "labels"
		}
	}, nil
}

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
	opts, err := loadGlutenRules(g.rules)
	if err != nil {
		return opts, badInput(err)
	}
	if g.cmd.Flags().Changed("assumed-gain") {
		opts.AssumedGain = &g.gain
	}
	return opts, badInput(opts.Validate())
}

// loadGlutenRules takes a built-in rule set's name, or the path of a rules file, whose content the options then carry.
func loadGlutenRules(rules string) (opts analyzer.GlutenOptions, err error) {
	switch rules {
	case "", "velox":
		return opts, nil
	case "reference":
		return analyzer.GlutenOptions{Rules: rules}, nil
	}
	opts.CustomRules, err = config.ReadText(rules)
	switch {
	case errors.Is(err, os.ErrNotExist):
		err = errors.New("neither velox, reference nor a file that exists")
	case err == nil && opts.CustomRules == "":
		err = errors.New("no rules in it")
	case err == nil:
		err = opts.Validate()
	}
	if err != nil {
		return analyzer.GlutenOptions{}, fmt.Errorf("rules %s: %w", rules, err)
	}
	return opts, nil
}
