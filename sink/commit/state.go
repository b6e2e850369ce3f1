package commit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/internal/redact"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// State is how far a dataset's newest run has come. All runs before it are done.
type State struct {
	Last *Run // nil before the first
	Done bool
	// Current is what the next run starts from, or the unfinished one did.
	Current *manifest.Manifest
}

// ReadState reads the newest run, and the state that goes with it.
func ReadState(ctx context.Context, s store.Store) (state State, err error) {
	newest, err := record.NewestRun(ctx, s)
	if err != nil || newest.Number == 0 {
		return State{Done: true, Current: manifest.None(s)}, err
	}
	if state.Last, err = ReadRun(ctx, s, newest.Number); err != nil {
		return State{}, err
	}
	state.Done = newest.Done
	state.Current, err = state.Last.outcome(ctx, newest.Done)
	return state, err
}

// outcome returns the run's own state if it is done and took effect, else that before it.
func (r *Run) outcome(ctx context.Context, done bool) (*manifest.Manifest, error) {
	if done && r.Format == manifest.Format {
		if plan, err := finalPlan(ctx, r.store, r.Number); err != nil {
			return nil, err
		} else if !plan.Abandoned {
			return r.After(ctx)
		}
	}
	if r.Base != 0 {
		return r.Before(ctx)
	}
	m, err := manifest.Newest(ctx, r.store) // of format 1, if any
	if errors.Is(err, manifest.ErrNoDataset) {
		return manifest.None(r.store), nil
	}
	return m, err
}

// Writable returns [manifest.ErrNewerFormat] if a run of this release would lose columns.
func (s State) Writable() error {
	if s.Current.Layout.Newer() || (!s.Done && s.Last.Layout.Newer()) {
		return fmt.Errorf("%s: %w: it has columns that this release would drop", s.Current.URL().Display(), manifest.ErrNewerFormat)
	}
	return nil
}

// HasLostItsRuns reports whether there are tables but no record of the runs
// that made them. New runs would count from 1 again, and be taken for old ones.
func (s State) HasLostItsRuns(ctx context.Context) (bool, error) {
	if s.Last != nil {
		return false, nil
	}
	found := false
	for _, dir := range []string{manifest.Dir, table.Logs.Name + "/" + table.Timeless.String()} {
		objects, err := store.ListAll(ctx, s.Current.Store(), dir, store.ListOptions{})
		if err != nil {
			return false, err
		}
		found = found || len(objects) > 0
	}
	if !found {
		return false, nil
	}
	newest, err := record.NewestRun(ctx, s.Current.Store()) // a rival may have made them meanwhile
	return newest.Number == 0, err
}

// Next prepares the run that follows a finished state, with this release's
// tables and rules. It keeps the dataset's other settings until the caller
// changes them. Nothing is written yet.
func (s State) Next(kind RunKind, now time.Time) *Run {
	run := &Run{
		Format: manifest.Format, Number: 1, ID: record.NewID(), Kind: kind, StartedAt: now.UTC().Truncate(time.Millisecond),
		Settings: s.Current.Settings, store: s.Current.Store(),
	}
	run.Layout = manifest.Layout{Buckets: s.Current.Buckets(), Tables: table.Shapes()}
	run.Rules, run.Redaction = run.Rules.OfThisRelease(), max(run.Redaction, redact.Version)
	if s.Last != nil {
		run.Number = s.Last.Number + 1
	}
	if s.Current.Format == manifest.Format {
		run.Base, run.Undo = s.Current.Run, s.Current.Run
	}
	if s.Current.Format == 0 || kind == KindMigrate { // no state is kept that holds what a migration removes
		run.Retention.Horizon, run.Retention.Restores = run.Number, nil
	}
	run.manifests = map[int]*manifest.Manifest{run.Base: s.Current}
	return run
}

// Alters reports whether a run would change the dataset even with no work: its columns, or what it remembers.
func (s State) Alters(run *Run) bool {
	remembered := func(settings manifest.Settings) string {
		text, _ := json.Marshal([]any{settings.Layout, settings.Rules.Options, settings.Report, settings.Retention.Keep, settings.Access}) // plain data
		return string(text)
	}
	return remembered(s.Current.Settings) != remembered(run.Settings)
}

// Expire moves the run's retention horizon past the states that were superseded at least Retention.Keep before
// the run started. It never passes the state from before the user's command, so that the command can always be
// undone.
func (r *Run) Expire(ctx context.Context) error {
	retention, cutoff := &r.Retention, r.StartedAt.Add(-r.Retention.Keep)
	for number := retention.Horizon + 1; number <= r.Undo; number++ {
		at, err := finishedAt(ctx, r.store, number)
		if err != nil {
			return err
		}
		if at.After(cutoff) {
			break
		}
		plan, err := finalPlan(ctx, r.store, number)
		if err != nil {
			return err
		}
		if !plan.Abandoned {
			retention.Horizon = number
		}
	}
	retention.Restores = slices.DeleteFunc(slices.Clone(retention.Restores), func(run int) bool { return run <= retention.Horizon })
	return nil
}

// Owns reports whether a path within a dataset lies in a folder that runs write to.
func Owns(path string) bool {
	folder, _, _ := strings.Cut(path, "/")
	return table.Named(folder) != nil || strings.HasPrefix(folder, "_")
}
