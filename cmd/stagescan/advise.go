package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/adviceview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/runs"
)

type adviseCommand struct {
	runs        runFlags
	output      runOutputFlags
	cores       coresValue
	maxSlowdown slowdownValue
}

func newAdviseCommand() *cobra.Command {
	c := adviseCommand{maxSlowdown: advise.DefaultMaxSlowdown}
	cmd := &cobra.Command{
		Use:   "advise {LOG | --from DEST JOB | --from DEST APP_ID}",
		Short: "Say which settings a job should have, and what they save",
		Long: `Say how many cores, how much memory and how many partitions a job should have, as
--conf lines with their evidence and saving, and predict it on other numbers of cores.

Steps are small, and nothing shrinks in a job that spills, caches or ran out of memory.
With --from, advice goes by the job's larger runs, and is withdrawn if it was tried
and hurt. An application id gives the advice as of that run.`,
		Example: `  stagescan advise application_1700000000000_0042.zstd
  stagescan advise --from out daily_sales --max-slowdown 25%
  stagescan advise --from out daily_sales --format conf
  stagescan advise run.zstd --cores 4,16 --format json`,
		Args: cobra.ExactArgs(1),
		RunE: c.run,
	}
	cmd.Flags().Var(&c.cores, "cores", "predict the run on these numbers of cores, such as 4,16")
	cmd.Flags().Var(&c.maxSlowdown, "max-slowdown", "how much slower a run may get for a saving: 25%, 0.25 or 1.25x")
	c.output.register(cmd, "table", "json", "conf")
	c.runs.register(cmd)
	return cmd
}

func (c *adviseCommand) run(cmd *cobra.Command, args []string) error {
	opener, err := c.runs.open(cmd)
	if err != nil {
		return err
	}
	defer opener.Close()
	opts := fleet.AdviceOptions(c.runs.report)
	if cmd.Flags().Changed("max-slowdown") {
		opts.MaxSlowdown = float64(c.maxSlowdown)
	}
	sheetOf := c.ofLog
	if opener.Dataset() != nil {
		sheetOf = c.ofHistory
	}
	sheet, err := sheetOf(cmd.Context(), opener, args[0], opts)
	if err != nil {
		return unreadable(err)
	}
	return c.output.write(cmd, opener, func(w io.Writer) error {
		switch c.output.chosen() {
		case "json":
			return sheet.WriteJSON(w)
		case "conf":
			if note := sheet.FlagsNote(); note != "" {
				_, _ = fmt.Fprintln(cmd.ErrOrStderr(), note)
			}
			return sheet.WriteConf(w)
		}
		return sheet.WriteText(w)
	})
}

func (c *adviseCommand) ofLog(ctx context.Context, opener *runs.Opener, log string, opts advise.Options) (*adviceview.Sheet, error) {
	run, err := opener.Analyze(ctx, log)
	if err != nil {
		return nil, err
	}
	sheet := adviceview.New(run.Identity.JobKey, advise.For([]advise.Run{advise.RunOf(run)}, opts), opts)
	sheet.AddCurve(run, c.cores)
	return sheet, nil
}

func (c *adviseCommand) ofHistory(ctx context.Context, opener *runs.Opener, name string, opts advise.Options) (*adviceview.Sheet, error) {
	log, err := opener.Find(ctx, name)
	if err != nil {
		return nil, err
	}
	advice, err := fleet.Advise(ctx, opener.Dataset(), log, opts)
	if err != nil {
		return nil, err
	}
	sheet := adviceview.New(advice.JobKey, advice.Advice, opts)
	// The lines come from rows, and stand even if neither the run's snapshot nor its log is left.
	if run, err := opener.Analyze(ctx, advice.AppKey); err != nil {
		sheet.LeaveUnknown(c.cores, err)
	} else {
		sheet.AddCurve(run, c.cores)
	}
	return sheet, ctx.Err()
}

// coresValue is a flag that takes numbers of cores.
type coresValue []int64

func (*coresValue) String() string { return "" }
func (*coresValue) Type() string   { return "N,…" }

func (v *coresValue) Set(text string) error {
	for word := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(text), ","), ",") {
		var n int
		// Without this, 1,024 would be 1 and 24.
		if word = strings.TrimSpace(word); strings.HasPrefix(word, "0") || newCountValue(&n, 1, analyzer.MaxPredictedCores).Set(word) != nil {
			return fmt.Errorf("give whole numbers from 1 to %d with commas between them and none within, such as 16,1024", analyzer.MaxPredictedCores)
		}
		*v = append(*v, int64(n))
	}
	return nil
}

// slowdownValue is a flag that takes a share of a run's time.
type slowdownValue float64

func (v *slowdownValue) String() string {
	return strconv.FormatFloat(100*float64(*v), 'g', 4, 64) + "%"
}
func (*slowdownValue) Type() string { return "share" }

func (v *slowdownValue) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	number := strings.TrimRight(text, "%x× ")
	x, err := strconv.ParseFloat(number, 64)
	switch unit := strings.TrimSpace(text[len(number):]); {
	case unit == "%":
		x /= 100
	case unit == "x" || unit == "×":
		x--
	case unit != "" || x >= 1: // 1.2 might be 20% or 120%, and 10 might be 10%
		err = strconv.ErrSyntax
	}
	if inRange := x >= 0 && x <= 100; err != nil || !inRange {
		return errors.New("give a percentage such as 25%, a share below 1 such as 0.25, or a factor such as 1.25x")
	}
	*v = slowdownValue(x)
	return nil
}
