package coordinator

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/manifest"
)

// session is one operation on one dataset.
type session struct {
	*Coordinator
	store  store.Store
	probed bool
	runs   []Finished
	// current is the dataset's state as last seen.
	current *manifest.Manifest
	// undo is the state that the operation's first run started from, once it has had one.
	undo app.Opt[int]
	// expiredSnapshots counts those that its sweeps deleted.
	expiredSnapshots int
	// sweptTo is the horizon up to which it has deleted expired files.
	sweptTo int
}

func (c *Coordinator) open(ctx context.Context, dest place.URL) (*session, error) {
	s, err := c.opener.Open(ctx, dest)
	if err != nil {
		return nil, err
	}
	return &session{Coordinator: c, store: s}, nil
}

// openExisting is like open, for an operation that needs a dataset to work on.
func (c *Coordinator) openExisting(ctx context.Context, dest place.URL) (*session, error) {
	s, err := c.open(ctx, dest)
	if err != nil {
		return nil, err
	}
	state, err := s.state(ctx)
	if err == nil && state.Last == nil {
		err = fmt.Errorf("%s: %w; stagescan scan makes one", dest.Display(), manifest.ErrNoDataset)
	}
	return s, err
}

// probe checks the store before the session's first write.
func (s *session) probe(ctx context.Context) error {
	if s.probed {
		return nil
	}
	err := store.Probe(ctx, s.store)
	if store.IsPermanent(err) {
		return refusal{err}
	}
	s.probed = err == nil
	return err
}

// state reads the dataset's state, and refuses one that a run would damage.
func (s *session) state(ctx context.Context) (commit.State, error) {
	state, err := commit.ReadState(ctx, s.store)
	if err != nil {
		return state, err
	}
	s.current = state.Current
	if lost, err := state.HasLostItsRuns(ctx); lost || err != nil {
		return state, cmp.Or[error](err, refusal{fmt.Errorf("%s has tables but no _runs folder; bring that back, or scan into an empty place", s.store.URL().Display())})
	}
	return state, state.Writable()
}

// settle finishes the dataset's unfinished runs, and returns its idle state.
func (s *session) settle(ctx context.Context) (commit.State, error) {
	for {
		state, err := s.state(ctx)
		if err != nil || state.Done {
			return state, err
		}
		s.config.Logger.Info("resuming an unfinished run", "run", state.Last.Number, "kind", state.Last.Kind)
		if err := s.finish(ctx, state.Last, true); err != nil {
			return state, err
		}
	}
}

// execute carries out a run of some kind, if prepare gives it work or it alters
// the dataset's settings. If another coordinator gets in first, its run is
// finished and prepare is called again. A dataset of an earlier release is migrated beforehand.
func (s *session) execute(ctx context.Context, kind commit.RunKind, prepare func(*commit.Run) (hasWork bool, err error)) error {
	for {
		state, err := s.settle(ctx)
		if err != nil {
			return err
		}
		if state.Current.NeedsMigration() {
			if _, err := s.begin(ctx, s.next(state, commit.KindMigrate)); err != nil {
				return err
			}
			continue
		}
		run := s.next(state, kind)
		hasWork, err := prepare(run)
		if err != nil {
			return err
		}
		if !hasWork && !state.Alters(run) {
			s.sweep(ctx, state.Last) // in case its coordinator died just short of that
			return nil
		}
		if won, err := s.begin(ctx, run); won || err != nil {
			return err
		}
	}
}

func (s *session) next(state commit.State, kind commit.RunKind) *commit.Run {
	run := state.Next(kind, s.config.Now())
	run.MaxTries = s.config.MaxTries
	if s.undo.Valid {
		run.Undo = s.undo.V
	} else if n := len(s.runs); n > 0 && s.runs[n-1].isContinuedBy(kind) {
		run.Undo = s.runs[n-1].Undo
	}
	if s.config.Keep != nil {
		run.Retention.Keep = *s.config.Keep
	}
	if s.config.FileMode != nil {
		run.Access.Chosen = *s.config.FileMode
	}
	return run
}

// isContinuedBy reports whether the next run, of the given kind, belongs to the same command as f. That is so
// when a command was interrupted and is now repeated. One restore then undoes both runs.
func (f Finished) isContinuedBy(kind commit.RunKind) bool {
	if !f.Resumed || f.Abandoned || f.Undo == 0 || kind == commit.KindRestore {
		return false
	}
	return kind == f.Kind || kind == commit.KindTimelines || (f.Kind == commit.KindRebucket && kind == commit.KindRebuild)
}

// begin takes a prepared run to its end. It reports false if another coordinator took its number.
func (s *session) begin(ctx context.Context, run *commit.Run) (won bool, err error) {
	if err := s.probe(ctx); err != nil {
		return false, err
	}
	if run.Kind != commit.KindRestore { // which must not expire the state that it reads
		if err := run.Expire(ctx); err != nil {
			return false, err
		}
	}
	if won, err = run.Begin(ctx); err != nil {
		return false, fmt.Errorf("begin run %d: %w", run.Number, err)
	}
	if !won {
		return false, nil
	}
	s.config.Logger.Info("run begun", "run", run.Number, "kind", run.Kind, "tasks", len(run.Work.Sizes), "logs", run.Work.Logs())
	if run.Kind != commit.KindMigrate {
		s.undo = app.Some(run.Undo)
	}
	return true, s.finish(ctx, run, false)
}
