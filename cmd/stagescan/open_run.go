package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/internal/source"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
)

// runFlags say where the commands on single runs find them, and by which rules they explain them.
type runFlags struct {
	from, config string
	attribution  *choiceValue
}

func (f *runFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.from, "from", "", "look application ids up in the dataset at `DEST`, and open their snapshots")
	cmd.Flags().StringVar(&f.config, "config", "", "a YAML or JSON `file` of job rules and thresholds")
	f.attribution = addChoiceFlag(cmd, "attribution", "how stages are attributed to Hudi phases", "full", "labels")
}

// runOpener opens runs from logs or from a dataset.
type runOpener struct {
	opener  *store.Opener
	reader  *source.Reader
	dataset *sink.Dataset // nil without --from
	options analyzer.Options
	stderr  io.Writer
	read    []archive.Log
}

// open returns an opener for the caller to close. A dataset's own rules apply unless a flag overrides them.
func (f *runFlags) open(cmd *cobra.Command) (*runOpener, error) {
	config, err := analyzer.LoadConfig(f.config)
	if err != nil {
		return nil, badInput(err)
	}
	o := &runOpener{opener: new(store.Opener), stderr: cmd.ErrOrStderr()}
	if cmd.Flags().Changed("from") {
		if o.dataset, err = openDataset(cmd.Context(), f.from); err != nil {
			return nil, unreadable(err)
		}
		o.options = o.dataset.Options()
	}
	if cmd.Flags().Changed("config") {
		o.options.Config = config
	}
	if cmd.Flags().Changed("attribution") {
		o.options.LabelsOnly = f.attribution.chosen == "labels"
	}
	o.reader = source.New(o.opener)
	return o, nil
}

func (o *runOpener) close() { _ = errors.Join(o.reader.Close(), o.opener.Close()) } // nothing was written

// analyze explains the run that name stands for: a log, or with a dataset an application's id or key.
func (o *runOpener) analyze(ctx context.Context, name string) (*app.Analysis, error) {
	if o.dataset != nil {
		analysis, err := o.fromDataset(ctx, name)
		return analysis, unreadable(err)
	}
	log, err := o.reader.One(ctx, name)
	if err != nil {
		return nil, unreadable(err)
	}
	analysis, err := o.fromLog(ctx, log)
	return analysis, unreadable(err)
}

// unreadable blames the input for any error but an interruption or a bug.
func unreadable(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, analyzer.ErrPanic) {
		return err
	}
	return badInput(err)
}

func (o *runOpener) fromLog(ctx context.Context, log archive.Log) (analysis *app.Analysis, err error) {
	o.read = append(o.read, log)
	err = o.reader.Read(ctx, log, func(log analyzer.Log) (err error) {
		analysis, err = analyzer.Analyze(ctx, log, o.options)
		return err
	})
	return analysis, err
}

func (o *runOpener) fromDataset(ctx context.Context, id string) (*app.Analysis, error) {
	rows, err := o.dataset.FindApp(ctx, id)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s has no application with the id or app_key %q", o.dataset.URL().Display(), store.Redact(id))
	}
	row := &rows[0]
	if len(rows) > 1 {
		o.note("%d runs have the id %s. This is the latest; name another by its app_key:", len(rows), id)
		for i := range rows {
			o.note("  %s  %s", rows[i].AppKey, rows[i].Log)
		}
	}

	snapshot, snapshotErr := o.dataset.ReadSnapshot(ctx, row)
	if snapshotErr == nil {
		return analyzer.Explain(row.Log, snapshot.App, o.options)
	}
	log, err := o.dataset.FindLog(ctx, o.opener, row)
	if err != nil {
		return nil, fmt.Errorf("%s can be opened neither from its snapshot (%w) nor from its log: %w", id, snapshotErr, err)
	}
	if !errors.Is(snapshotErr, fs.ErrNotExist) {
		o.note("Reading the log instead of its snapshot: %v", snapshotErr)
	}
	return o.fromLog(ctx, log)
}

func (o *runOpener) note(format string, args ...any) {
	_, _ = fmt.Fprintln(o.stderr, safetext.Line(fmt.Sprintf(format, args...)))
}

// write renders to the file at path, or to stdout if path is empty or "-".
func (o *runOpener) write(cmd *cobra.Command, path string, render func(io.Writer) error) error {
	if path == "" || path == "-" {
		return render(cmd.OutOrStdout())
	}
	if o.hasRead(path) {
		return badInput(fmt.Errorf("--output-file %s would overwrite the log", path))
	}
	file, err := os.Create(path)
	if err != nil {
		return badInput(err)
	}
	return badInput(errors.Join(render(file), file.Close()))
}

// hasRead reports whether path is a file of a log that was read. Other tools take their input as -f.
func (o *runOpener) hasRead(path string) bool {
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	for _, log := range o.read {
		parts := log.Parts
		if log.Pack != nil {
			parts = []archive.Part{*log.Pack}
		}
		for _, part := range parts {
			if u := log.Dir.Join(string(part.Name)); u.IsLocal() {
				if info, err := os.Stat(u.LocalPath()); err == nil && os.SameFile(info, target) {
					return true
				}
			}
		}
	}
	return false
}
