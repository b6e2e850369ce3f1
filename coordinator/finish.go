package coordinator

import (
	"context"
	"errors"
	"fmt"

	"github.com/stagescan/stagescan/internal/pause"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/sink/retention"
)

// errOvertaken ends a wait for tasks that another coordinator has already put behind it.
var errOvertaken = errors.New("another coordinator is further on")

// finish takes a run from wherever it is to its end.
func (s *session) finish(ctx context.Context, run *commit.Run, resumed bool) error {
	if err := s.probe(ctx); err != nil {
		return err
	}
	if err := s.advance(ctx, run); err != nil {
		// A rival that finishes the run sweeps its staging from under us.
		if finished, _ := run.Finished(ctx); !finished {
			return fmt.Errorf("run %d is unfinished, and the next one will resume it: %w", run.Number, err)
		}
	}
	plan, err := run.Plan(ctx)
	if err != nil {
		return err
	}
	if plan == nil {
		return fmt.Errorf("run %d is done but has lost its plan", run.Number)
	}
	if !plan.Abandoned {
		if s.current, err = run.After(ctx); err != nil {
			return err
		}
	}
	s.runs = append(s.runs, Finished{
		Number: run.Number, Kind: run.Kind, Resumed: resumed, Abandoned: plan.Abandoned,
		Undo: run.Undo, Restores: run.Restores, Totals: plan.Totals,
	})
	s.config.Logger.Info("run finished", "run", run.Number, "kind", run.Kind, "read", plan.Totals.Read, "failed", plan.Totals.Failed)
	s.sweep(ctx, run)
	if s.queue.Connected() {
		_ = s.queue.Discard(ctx, run.ID) // else workers drop what is left
	}
	return nil
}

func (s *session) advance(ctx context.Context, run *commit.Run) error {
	plan, err := run.Plan(ctx)
	if err == nil && plan == nil {
		if plan, err = s.plan(ctx, run); err != nil {
			if rivals, _ := run.Plan(ctx); rivals != nil {
				plan, err = rivals, nil
			}
		}
	}
	if err == nil && !plan.Abandoned {
		err = s.apply(ctx, run, plan)
	}
	if err != nil {
		return err
	}
	return run.Finish(ctx, s.config.Now())
}

// plan has the run's rows staged, and says where they go.
func (s *session) plan(ctx context.Context, run *commit.Run) (*commit.Plan, error) {
	if err := run.CanDraft(); err != nil {
		// No table has changed yet, and the next run will find the same work.
		s.config.Logger.Warn("abandoning a run", "run", run.Number, "reason", err)
		return run.Abandon(ctx)
	}
	planner, err := run.NewPlanner(ctx)
	if err != nil {
		return nil, err
	}
	for work := run.Work; ; {
		if err := s.await(ctx, run, work, planner.Add); err != nil {
			return nil, err
		}
		promotions, err := planner.Elect(ctx)
		if err != nil {
			return nil, err
		}
		if len(promotions) == 0 {
			break
		}
		if work, err = run.AddRound(ctx, promotions, s.batchLimits()); err != nil {
			return nil, err
		}
	}
	if run.Kind == commit.KindTimelines {
		if err := hudijoin.RecordCatalog(ctx, run, planner.Notes()); err != nil {
			return nil, err
		}
	}
	return planner.Finish(ctx)
}

// apply has the plan's files written, commits them, and has them published.
func (s *session) apply(ctx context.Context, run *commit.Run, plan *commit.Plan) error {
	if err := run.CanMerge(); err != nil {
		return fmt.Errorf("%w; let the release that began it finish it", err)
	}
	var merges []*commit.Result
	if err := s.await(ctx, run, plan.Merges, func(result *commit.Result) { merges = append(merges, result) }); err != nil {
		return err
	}
	after, err := run.Commit(ctx, merges)
	if err != nil {
		return err
	}
	if run.Kind == commit.KindMigrate {
		if pause.For(ctx, s.config.MigrationPause) != nil {
			return context.Cause(ctx)
		}
	}
	publish, export := run.Publishing(after)
	if err := s.await(ctx, run, publish, nil); err != nil {
		return err
	}
	return s.await(ctx, run, export, nil)
}

// sweep deletes the files that a finished run no longer needs. A failure is only logged: it costs space until
// the next sweep.
func (s *session) sweep(ctx context.Context, run *commit.Run) {
	if run == nil {
		return
	}
	due, err := retention.Due(ctx, s.current)
	if due || run.Kind == commit.KindMigrate { // which leaves snapshots with secrets behind
		err = s.deleteExpired(ctx)
	}
	if err := errors.Join(err, run.SweepStaging(ctx)); err != nil && ctx.Err() == nil {
		s.config.Logger.Warn("could not remove files that are no longer needed", "error", err)
	}
}

func (s *session) deleteExpired(ctx context.Context) error {
	horizon := s.current.Retention.Horizon
	if horizon == s.sweptTo {
		return nil
	}
	expired, err := retention.Find(ctx, s.store, s.current.Retention)
	if err != nil {
		return err
	}
	s.expiredSnapshots += len(expired.Snapshots)
	if err := expired.Delete(ctx); err != nil {
		return err
	}
	s.sweptTo = horizon
	return nil
}
