package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/commit"
)

// Restore makes the state that an earlier run left current again, in a run of
// its own. With 0 for earlier, that is the state before the last command.
func (c *Coordinator) Restore(ctx context.Context, dest place.URL, earlier int) ([]Finished, error) {
	s, err := c.openExisting(ctx, dest)
	if err != nil {
		return nil, err
	}
	if s.current.Format == 1 {
		return nil, refusal{fmt.Errorf("%s has format 1, which keeps no earlier state", dest.Display())}
	}
	err = s.execute(ctx, commit.KindRestore, func(run *commit.Run) (bool, error) {
		target, err := s.restoreTarget(ctx, earlier)
		if err != nil || target == 0 {
			return false, err
		}
		if err = run.Restore(ctx, target); errors.Is(err, commit.ErrNotKept) {
			err = refusal{err}
		}
		return true, err
	})
	return s.runs, err
}

// restoreTarget returns the run whose state to bring back, or 0 if that is current already.
func (s *session) restoreTarget(ctx context.Context, asked int) (int, error) {
	noEarlierState := refusal{fmt.Errorf("%s keeps no state from before its last command", s.store.URL().Display())}
	if s.current.Run == 0 {
		return 0, noEarlierState
	}
	last, err := commit.ReadRun(ctx, s.store, s.current.Run)
	if err != nil {
		return 0, err
	}
	// Repeating a restore that was interrupted must finish it, and not undo it.
	resumed := slices.ContainsFunc(s.runs, func(run Finished) bool { return run.Number == last.Number && run.Restores != 0 })
	isCurrent := asked == last.Number || (asked != 0 && asked == last.Restores)
	switch {
	case isCurrent, asked == 0 && resumed:
		return 0, nil
	case asked == 0 && last.Undo == 0:
		return 0, noEarlierState
	}
	return cmp.Or(asked, last.Undo), nil
}
