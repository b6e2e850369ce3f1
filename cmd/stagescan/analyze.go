package main

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/apphtml"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/runs"
	"github.com/stagescan/stagescan/internal/when"
)

// analyzeCommand takes the flags of Hudi's draft event-log analyzer, under that tool's names.
type analyzeCommand struct {
	runs            runFlags
	output          runOutputFlags
	hudiTables      hudiTableFlags
	eventLog        string
	day             string
	minStageSeconds float64
	includeTasks    bool
}

func newAnalyzeCommand() *cobra.Command {
	var c analyzeCommand
	cmd := &cobra.Command{
		Use:   "analyze {LOG | --from DEST APP_ID | --from DEST JOB}",
		Short: "Explain one application as a table, JSON or an HTML page",
		Long: `Explain one application: where its time went, by stage and by Hudi operation and
phase, and what is worth fixing.

LOG is a file, a rolling log's directory or a zip, on any store. With --from, the
run opens from its snapshot in a dataset, even when the log is gone. A job's key or
name stands for its latest run.`,
		Example: `  stagescan analyze application_1700000000000_0042.zstd
  stagescan analyze -e s3://logs/spark/eventlog_v2_app-1 -f run.json
  stagescan analyze --from out daily_sales -f run.html`,
		Args: cobra.MaximumNArgs(1),
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&c.eventLog, "event-log", "e", "", "the `LOG`, in place of the argument")
	flags.StringVar(&c.day, "day", "", "with --from, open this `date` of an application that ran for days, instead of its latest days")
	flags.Float64VarP(&c.minStageSeconds, "min-stage-seconds", "m", 0, "leave stages shorter than these `seconds` out of the table")
	flags.BoolVar(&c.includeTasks, "include-tasks", false, "add p25, p75 and p99 of task durations to the JSON")
	c.output.register(cmd, "table", "json", "html")
	c.output.registerTopN(cmd)
	c.runs.register(cmd)
	c.hudiTables.register(cmd)
	return cmd
}

func (c *analyzeCommand) run(cmd *cobra.Command, args []string) error {
	name := c.eventLog
	switch {
	case len(args) == 1 && name != "":
		return badInput(errors.New("give the log once: as the argument or with --event-log"))
	case len(args) == 1:
		name = args[0]
	}
	if name == "" {
		return badInput(errors.New("name a log, or with --from an application id or a job"))
	}
	if c.minStageSeconds < 0 || math.IsNaN(c.minStageSeconds) {
		return badInput(fmt.Errorf("--min-stage-seconds is %v, but must be zero or more", c.minStageSeconds))
	}
	tables, err := c.hudiTables.tables()
	if err != nil {
		return badInput(err)
	}
	opener, err := c.runs.open(cmd)
	if err != nil {
		return err
	}
	defer opener.Close()
	if opener.Day, err = c.chosenDay(opener); err != nil {
		return badInput(fmt.Errorf("--day: %w", err))
	}
	analysis, err := opener.Analyze(cmd.Context(), name)
	if err != nil {
		return unreadable(err)
	}
	if err := opener.AddTimelines(cmd.Context(), analysis, tables); err != nil {
		return unreadable(err)
	}
	return c.output.write(cmd, opener, func(w io.Writer) error { return c.render(w, c.output.chosen(), analysis) })
}

func (c *analyzeCommand) chosenDay(opener *runs.Opener) (string, error) {
	if c.day == "" {
		return "", nil
	}
	if opener.Dataset() == nil {
		return "", errors.New("it needs --from, since a log is read whole")
	}
	at, err := when.Since(c.day, time.Now())
	return at.UTC().Format(time.DateOnly), err
}

func (c *analyzeCommand) render(w io.Writer, format string, analysis *app.Analysis) error {
	switch format {
	case "json":
		return appview.WriteJSON(w, analysis, c.includeTasks)
	case "html":
		return apphtml.Write(w, analysis)
	}
	return appview.WriteTable(w, analysis, appview.TableOptions{TopN: c.output.topN, MinStageMillis: int64(min(c.minStageSeconds, 1e12) * 1000)})
}
