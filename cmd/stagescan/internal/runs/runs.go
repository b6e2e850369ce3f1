// Package runs opens one run of an application, from its log or from a dataset.
package runs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/safetext"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/worker/source"
)

// Opener opens runs one at a time, and explains them by the same rules.
type Opener struct {
	// Day, as YYYY-MM-DD, opens only that day of a long application in the dataset.
	Day string

	opener  *store.Opener
	reader  *source.Reader
	dataset *sink.View
	options analyzer.Options
	notes   io.Writer
	read    []archive.Log
}

// NewOpener returns an opener for the caller to close. With a nil dataset it opens logs.
// It writes to notes when a run is not quite what was asked for.
func NewOpener(dataset *sink.View, options analyzer.Options, notes io.Writer) *Opener {
	opener := new(store.Opener)
	return &Opener{opener: opener, reader: source.New(opener), dataset: dataset, options: options, notes: notes}
}

// Dataset returns the dataset in which runs are looked up, or nil.
func (o *Opener) Dataset() *sink.View { return o.dataset }

// Close drops the opener's connections and temporary files.
func (o *Opener) Close() { _ = errors.Join(o.reader.Close(), o.opener.Close()) } // nothing was written

// Analyze explains the run that name stands for: a log, or with a dataset an
// application's id or key, or else a job, for its latest run.
func (o *Opener) Analyze(ctx context.Context, name string) (*app.Analysis, error) {
	if o.dataset != nil {
		analysis, err := o.fromDataset(ctx, name)
		if err != nil {
			return nil, err
		}
		analysis.Outcome, err = o.outcomeInDataset(ctx, analysis)
		return analysis, err
	}
	log, err := o.reader.One(ctx, name)
	if err != nil {
		return nil, err
	}
	return o.fromLog(ctx, log)
}

func (o *Opener) fromLog(ctx context.Context, log archive.Log) (analysis *app.Analysis, err error) {
	o.read = append(o.read, log)
	err = o.reader.Read(ctx, log, func(log analyzer.Log) (err error) {
		analysis, err = analyzer.Analyze(ctx, log, o.options)
		return err
	})
	return analysis, err
}

// Find returns the log of the run in the dataset that a name stands for, as in [Opener.Analyze].
func (o *Opener) Find(ctx context.Context, id string) (*sink.LogRow, error) {
	rows, err := o.dataset.FindApp(ctx, id)
	if err == nil && len(rows) == 0 {
		rows, err = o.latestOfJob(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s has no application with the id or app_key %q, and no job of that name", o.dataset.Manifest().URL().Display(), place.Redact(id))
	}
	if len(rows) > 1 {
		o.note("%d runs have the id %s. This is the latest; name another by its app_key:", len(rows), id)
		for i := range rows {
			o.note("  %s  %s", rows[i].AppKey, rows[i].Log)
		}
	}

	return &rows[0], nil
}

func (o *Opener) fromDataset(ctx context.Context, id string) (*app.Analysis, error) {
	row, err := o.Find(ctx, id)
	if err != nil {
		return nil, err
	}
	analysis, snapshotErr := o.dataset.Explain(ctx, row, sink.Extent{Day: o.Day, MaxStages: sink.RecentStages}, o.options)
	if snapshotErr == nil || errors.Is(snapshotErr, sink.ErrNoSuchDay) {
		return analysis, snapshotErr
	}
	log, err := o.findLog(ctx, row)
	if err != nil {
		return nil, fmt.Errorf("%s can be opened neither from its snapshot (%w) nor from its log: %w", id, snapshotErr, err)
	}
	if !errors.Is(snapshotErr, fs.ErrNotExist) {
		o.note("Reading the log instead of its snapshot: %v", snapshotErr)
	}
	return o.fromLog(ctx, log)
}

// findLog returns a log of the logs table as it is in the archive now.
func (o *Opener) findLog(ctx context.Context, row *sink.LogRow) (archive.Log, error) {
	u, err := o.dataset.Manifest().Locate(row.Log)
	if err != nil {
		return archive.Log{}, err
	}
	return archive.Find(ctx, o.opener, u)
}

func (o *Opener) note(format string, args ...any) {
	_, _ = fmt.Fprintln(o.notes, safetext.Line(fmt.Sprintf(format, args...)))
}

// HasRead reports whether path is a file of a log that was read. Other tools take their input as -f, which
// here names the output, so a slip could overwrite the log.
func (o *Opener) HasRead(path string) bool {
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
