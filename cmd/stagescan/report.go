package main

import (
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/fleetview"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/when"
)

type reportCommand struct {
	output               outputFlags
	since, until, config string
	filter               fleet.Filter
	failOn               []string
}

func newReportCommand() *cobra.Command {
	var c reportCommand
	cmd := &cobra.Command{
		Use:   "report DEST",
		Short: "Report regressions, failures, waste and cost across the fleet",
		Long: `Report on the dataset at DEST: what failed, hangs or is overdue since yesterday;
which jobs got slower or dearer, in which stage or Hudi phase and why; what to fix
first; and cost by team and month. A terminal gets Markdown, and anything else HTML.
The format "summary" fits a chat message.

The HTML page is one file that works offline. The window defaults to the 30 days
up to the newest data. It chooses what is shown, and its start changes no verdict.`,
		Example: `  stagescan report out --output-file report.html
  stagescan report s3://lake/spark --team growth --format summary --fail-on regressions,failures
  stagescan report out --job daily_sales --format json`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	c.output.register(cmd, "html", "json", "markdown", "summary")
	flags.StringVar(&c.since, "since", "", "the `time` at which the window starts: "+when.Forms)
	flags.StringVar(&c.until, "until", "", "the `time` at which it ends; a date includes its whole day")
	flags.StringVar(&c.filter.Job, "job", "", "only this `job`: its key or a part of it, or the name or id of one of its runs")
	flags.StringVar(&c.filter.Team, "team", "", "only the applications of this `team`")
	flags.StringVar(&c.filter.User, "user", "", "only the applications of this `user`")
	flags.StringVar(&c.filter.Queue, "queue", "", "only the applications in this YARN `queue` or Kubernetes namespace")
	flags.StringSliceVar(&c.failOn, "fail-on", nil, "exit with 4 if any of these `alerts` is current and not muted: regressions, failures, stopped")
	flags.StringVar(&c.config, "config", "", "a `file` with prices, mutes and regression thresholds, in place of those that the dataset remembers")
	return cmd
}

func (c *reportCommand) run(cmd *cobra.Command, dest string) error {
	opts, err := c.options(time.Now())
	if err != nil {
		return badInput(err)
	}
	file, err := config.Load[analyzer.Config](c.config)
	if err != nil {
		return badInput(err)
	}
	dataset, err := openDataset(cmd.Context(), dest)
	if err != nil {
		return err
	}
	stored := dataset.Manifest().Settings
	if opts.Config = stored.Report; cmd.Flags().Changed("config") {
		opts.Config = file.Report
	}
	opts.Dataset = shellWord(typedURL(dataset.Manifest().URL()))
	report, err := fleet.Build(cmd.Context(), dataset, opts)
	if err != nil {
		return err
	}
	if teams := file.Rules.Teams; len(teams) > 0 && !reflect.DeepEqual(teams, stored.Rules.Options.Config.Teams) {
		report.Notes = append(report.Notes, "The config file's teams are not those that the dataset's rows were made with. A rebuild with the file applies them.")
	}
	if err := c.write(cmd, report, dest); err != nil {
		return err
	}
	return c.fail(report)
}

// fail returns an error if the report has any of the alerts that the user asked to fail on.
func (c *reportCommand) fail(report *fleet.Report) error {
	var found []string
	for alert, n := range report.Alerts() {
		if slices.Contains(c.failOn, string(alert)) {
			found = append(found, fmt.Sprintf("%s: %d", alert, n))
		}
	}
	if len(found) == 0 {
		return nil
	}
	slices.Sort(found)
	return &exitError{exitAlert, fmt.Errorf("the report has alerts (%s)", strings.Join(found, ", "))}
}

func (c *reportCommand) write(cmd *cobra.Command, report *fleet.Report, dest string) error {
	err := c.output.write(cmd, func(w io.Writer) error {
		switch c.chooseFormat(cmd) {
		case "json":
			return fleetview.WriteJSON(w, report)
		case "summary":
			return fleetview.WriteSummary(w, report)
		case "markdown":
			return fleetview.WriteMarkdown(w, report)
		}
		return fleetview.WriteHTML(w, report, place.Redact(dest))
	})
	if err != nil || !c.output.toFile() {
		return err
	}
	for _, note := range report.Notes {
		_, _ = fmt.Fprintln(cmd.ErrOrStderr(), note)
	}
	_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", c.output.file)
	return nil
}

func (c *reportCommand) chooseFormat(cmd *cobra.Command) string {
	file, isFile := cmd.OutOrStdout().(*os.File)
	toTerminal := !c.output.toFile() && isFile && term.IsTerminal(int(file.Fd()))
	if toTerminal && !c.output.format.given {
		return "markdown"
	}
	return c.output.chosen()
}

func (c *reportCommand) options(now time.Time) (opts fleet.Options, err error) {
	opts.Filter, opts.Now = c.filter, now
	for _, name := range []*string{&opts.Job, &opts.Team, &opts.User, &opts.Queue} {
		*name = strings.TrimSpace(*name)
	}
	for i, alert := range c.failOn {
		c.failOn[i] = strings.ToLower(strings.TrimSpace(alert))
		if err := config.Alert(c.failOn[i]).Validate(); err != nil {
			return opts, fmt.Errorf("--fail-on: %w", err)
		}
	}
	if c.since != "" {
		if opts.Since, err = when.Since(c.since, now); err != nil {
			return opts, fmt.Errorf("--since: %w", err)
		}
	}
	if c.until != "" {
		if opts.Until, err = when.Until(c.until, now); err != nil {
			return opts, fmt.Errorf("--until: %w", err)
		}
		if !opts.Since.Before(opts.Until) {
			return opts, fmt.Errorf("--since %s is not before --until %s", c.since, c.until)
		}
	}
	return opts, nil
}
