package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/internal/usertext"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/dialect"
)

// queryFormats maps each format to the commands that select it in DuckDB's shell.
var queryFormats = map[string]string{
	"table": ".mode duckbox\n.maxrows 1000000",
	"csv":   ".mode csv\n.headers on\n.nullvalue ''\n.separator , \"\\n\"",
	"json":  ".output /dev/null\nFROM range(0);", // the last result is exported to a file; this empty one stands in if the SQL has none
}

type queryFlags struct {
	output           outputFlags
	duckDB, location string
}

func newQueryCommand() *cobra.Command {
	var f queryFlags
	cmd := &cobra.Command{
		Use:   "query DEST SQL",
		Short: "Run SQL on a dataset in DuckDB",
		Long: `Run SQL in the duckdb on PATH, with the views and macros of 'stagescan sql' loaded.
With - for SQL, the statements come from standard input.

The query sees one whole run, whatever scans do meanwhile. JSON is one array, with
the rows of the last statement that gives any result.`,
		Example: `  stagescan query out "SELECT app_name, idle_core_ms FROM apps ORDER BY 2 DESC LIMIT 10"
  stagescan query out "FROM stagescan_app('stages', 'application_1700000000000_0042')" --format csv
  stagescan query out - < question.sql`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error { return runQuery(cmd, args[0], args[1], f) },
	}
	f.output.register(cmd, "table", "csv", "json")
	flags := cmd.Flags()
	flags.StringVar(&f.duckDB, "duckdb", "duckdb", "the DuckDB `program`")
	flags.StringVar(&f.location, "location", "", "the `URL` at which DuckDB finds the dataset, with secrets of your own")
	flags.Bool("unchecked", true, "run even during a merge, as every query does")
	_ = flags.MarkHidden("unchecked") // the flag exists
	return cmd
}

func runQuery(cmd *cobra.Command, dest, sql string, f queryFlags) error {
	ctx := cmd.Context()
	sql, err := readSQL(sql, cmd.InOrStdin())
	if err != nil {
		return badInput(err)
	}
	view, err := openDataset(ctx, dest)
	if err != nil {
		return err
	}
	return f.output.write(cmd, func(w io.Writer) error {
		for view.Manifest().Format == 1 {
			newer, err := f.queryInPlace(cmd, w, dest, view, sql)
			if answered := newer == nil; answered || err != nil {
				return err
			}
			view = newer
		}
		return f.query(ctx, view, sql, w, cmd.ErrOrStderr())
	})
}

// queryInPlace answers from a view of format 1, whose files a run may replace. If one
// has committed meanwhile, it prints nothing and returns the newer view to ask instead.
func (f queryFlags) queryInPlace(cmd *cobra.Command, w io.Writer, dest string, view *sink.View, sql string) (newer *sink.View, err error) {
	var stdout, stderr store.Spool
	defer func() { err = errors.Join(err, stdout.Close(), stderr.Close()) }()
	queryErr := f.query(cmd.Context(), view, sql, &stdout, &stderr)
	if newer, err = openDataset(cmd.Context(), dest); err != nil || newer.Run() != view.Run() {
		return newer, err
	}
	_, outErr := io.Copy(w, stdout.Reader())
	_, _ = io.Copy(cmd.ErrOrStderr(), stderr.Reader())
	return nil, cmp.Or(queryErr, outErr)
}

func (f queryFlags) query(ctx context.Context, view *sink.View, sql string, stdout, stderr io.Writer) error {
	script, err := dialect.DuckDB(view.Manifest(), dialect.DuckDBOptions{Location: f.location})
	if err != nil {
		return err
	}
	// The script's own results are thrown away. The last semicolon has its
	// own line, in case the SQL ends in a comment.
	format := f.output.chosen()
	input := ".mode trash\n" + script.String() + queryFormats[format] + "\n" + sql + "\n;\n"
	if format != "json" {
		return f.runShell(ctx, input, stdout, stderr)
	}

	dir, err := os.MkdirTemp("", "stagescan-query-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is temporary
	path := filepath.Join(dir, "rows.json")
	if err := f.runShell(ctx, input+exportLastResult(path), stderr, stderr); err != nil {
		return err
	}
	rows, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("DuckDB gave no rows; the SQL may end within a string or a comment: %w", err)
	}
	defer func() { _ = rows.Close() }() // it was only read
	return joinRows(stdout, rows)
}

func (f queryFlags) runShell(ctx context.Context, input string, stdout, stderr io.Writer) error {
	program, err := exec.LookPath(f.duckDB)
	if err != nil {
		return fmt.Errorf("DuckDB is needed: install it from https://duckdb.org, or name it with --duckdb: %w", err)
	}
	shell := exec.CommandContext(ctx, program, "-batch", "-bail")
	shell.Stdin, shell.Stdout, shell.Stderr = strings.NewReader(input), stdout, stderr
	if err := shell.Run(); err != nil && !lostItsReader(err) {
		return fmt.Errorf("the query failed in DuckDB: %w", err)
	}
	return nil
}

// lostItsReader reports whether a program ended because the one after it in a pipe, such as head, had read enough.
func lostItsReader(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return false
	}
	status, ok := exit.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGPIPE
}

// readSQL takes the argument, or for "-" the input.
func readSQL(arg string, stdin io.Reader) (string, error) {
	if arg == "-" {
		data, err := io.ReadAll(stdin)
		if err == nil {
			arg, err = usertext.Decode(data)
		}
		if err != nil {
			return "", fmt.Errorf("read SQL from standard input: %w", err)
		}
	}
	if strings.TrimSpace(arg) == "" {
		return "", errors.New("the SQL is empty")
	}
	// DuckDB's shell ends a comment only at a line feed, and would run nothing.
	return lineEnd.ReplaceAllString(arg, "\n"), nil
}
