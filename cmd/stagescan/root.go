package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/stagescan/stagescan/internal/safetext"
)

const (
	exitUnfinished = 1
	exitBadInput   = 2
	exitLogsFailed = 3
	exitAlert      = 4
)

// version is set by the release build.
var version string

// exitError gives an error its exit code. Other errors of a command exit with exitUnfinished.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return e.err.Error() }
func (e *exitError) Unwrap() error { return e.err }

// badInput marks bad arguments or unreadable input. It passes nil through.
func badInput(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitBadInput, err}
}

// run executes one command line and returns its exit code.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // given nil, cobra would read os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)

	// Any error before a command's own code starts is one of usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := flagsFromEnvironment(cmd); err != nil {
			return err
		}
		if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
			return err
		}
		started = true
		return nil
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	_, _ = fmt.Fprintf(stderr, "stagescan: %s\n", safetext.Block(err.Error()))
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.code
	}
	if !started {
		_, _ = fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitBadInput
	}
	return exitUnfinished
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "stagescan",
		Short: "Turn Spark event logs into Parquet tables and reports",
		Long: `stagescan turns an archive of Spark event logs into Parquet tables and a report
that says which job got slower, in which stage or Hudi phase, and why.

Every flag can also be set as STAGESCAN_<COMMAND>_<FLAG>, such as STAGESCAN_SCAN_OUT.

Exit codes: 0 done; 1 could not finish; 2 bad arguments or unreadable input;
3 the scan finished but some logs failed; 4 the report has an alert named by --fail-on.`,
		Example: `  stagescan scan s3://logs/spark --out out
  stagescan report out --output-file report.html
  stagescan serve out
  stagescan analyze application_1700000000000_0042.zstd`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newScanCommand(), newCoordinatorCommand(), newWorkerCommand(),
		newAnalyzeCommand(), newCompareCommand(), newAdviseCommand(), newReportCommand(), newQualifyCommand(),
		newSQLCommand(), newQueryCommand(), newServeCommand(), newMCPCommand(),
		newStatusCommand(), newRebuildCommand(), newPruneCommand(), newRestoreCommand(),
	)
	return root
}

// flagsFromEnvironment sets each flag that the command line left alone.
func flagsFromEnvironment(cmd *cobra.Command) error {
	// Two names of one flag share a value, and either on the command line overrides both variables.
	given := map[pflag.Value]bool{}
	cmd.Flags().Visit(func(flag *pflag.Flag) { given[flag.Value] = true })
	var errs []error
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		name := strings.ToUpper(strings.ReplaceAll("stagescan_"+cmd.Name()+"_"+flag.Name, "-", "_"))
		if value := os.Getenv(name); value != "" && !given[flag.Value] {
			if err := cmd.Flags().Set(flag.Name, value); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", name, err))
			}
		}
	})
	return errors.Join(errs...)
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
