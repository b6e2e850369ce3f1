package worker

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// tablesInFlight is how many of a batch's timelines are read at once. They mostly wait for storage.
const tablesInFlight = 4

// hudiTable is one job of a timeline task, as it goes along.
type hudiTable struct {
	sink.TableJob
	previous *sink.TableFacts
	timeline *app.Timeline
}

// fail gives the table's row a reason. A panic's stack goes only to our own log.
func (t *hudiTable) fail(a assignment, cause error) {
	a.logger.Info("table failed", "table", t.Path(), "error", cause)
	t.Failure = reason(t.Path(), cause)
}

// readTables stages the rows of a task's Hudi tables. A table that takes workers
// down is isolated and failed, as a log is.
func (w *Worker) readTables(ctx context.Context, a assignment) error {
	if err := a.run.CanStage(); err != nil {
		return err
	}
	batch, err := a.run.TableBatch(ctx, a.task)
	if err != nil {
		return err
	}
	for _, job := range batch.Jobs {
		if job.Read {
			if err := w.config.Sources.Check(job.URL); err != nil {
				return err
			}
		}
	}
	return w.try(ctx, a, func(died error) error {
		stage := a.run.NewStage()
		defer stage.Close()
		tables := make([]hudiTable, len(batch.Jobs))
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(tablesInFlight)
		for i, job := range batch.Jobs {
			tables[i].TableJob = job
			group.Go(func() error { return w.loadTimeline(groupCtx, a, &tables[i], died) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if err := stageTables(ctx, a, stage, tables, batch.Known); err != nil {
			return err
		}
		return stage.Commit(ctx, a.task)
	})
}

// loadTimeline gives the table its stored timeline, brought up to date if the job
// says so, unless reading it is what workers died of.
func (w *Worker) loadTimeline(ctx context.Context, a assignment, table *hudiTable, died error) (err error) {
	if table.previous, err = a.run.Dataset().TableFacts(ctx, &table.HudiTable); err != nil {
		return err
	}
	table.timeline = table.previous.Timeline
	lost := table.timeline == nil && table.Name != ""
	switch {
	case !table.Read && !lost:
	case died != nil:
		table.fail(a, died)
		table.Fatal = table.Listed
	case w.config.Sources.Check(table.URL) != nil:
		table.Failure = "its stored timeline is lost; name the table in a scan"
	default:
		table.Fatal = ""
		if err := w.readTimeline(ctx, table); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			table.fail(a, err) // whatever the cause, the next scan tries again
		}
	}
	if table.timeline == nil {
		table.timeline = &app.Timeline{Path: table.Path()}
	}
	table.Name = table.timeline.Name
	table.Retain(table.timeline)
	return nil
}

func (w *Worker) readTimeline(ctx context.Context, table *hudiTable) error {
	files, err := w.sources.HudiTable(ctx, table.URL)
	if err != nil {
		return err
	}
	timeline, err := analyzer.ReadTimeline(ctx, files, table.timeline)
	if err == nil {
		table.timeline, table.Failure = timeline, ""
	}
	return err
}

func stageTables(ctx context.Context, a assignment, stage *sink.Stage, tables []hudiTable, known []string) error {
	run := a.run
	entries := make([]sink.HudiTable, len(tables))
	for i := range tables {
		entries[i] = tables[i].HudiTable
	}
	inputs, evidence, err := run.Dataset().ReadEvidence(ctx, entries)
	if err != nil {
		return err
	}
	for _, table := range tables {
		history, err := analyzer.JoinTimeline(table.timeline, evidence, known, run.Rules.Options.Config)
		if errors.Is(err, analyzer.ErrPanic) {
			history = &app.TableHistory{Timeline: table.timeline}
			table.fail(a, err)
		} else if err != nil {
			return fmt.Errorf("join %s: %w", table.Path(), err)
		}
		table.Inputs = inputs.Digest(&table.HudiTable, known, run)
		if err := stage.ReplaceTable(ctx, table.TableJob, table.previous, history); err != nil {
			return err
		}
	}
	return nil
}
