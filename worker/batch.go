package worker

import (
	"context"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/table"
)

// logsInFlight is how many of a batch's logs are under way at once. Only as many
// as there are slots use a core; the others wait for storage meanwhile.
const logsInFlight = 16

// reportEvery spaces a batch's reports of progress.
const reportEvery = 200 * time.Millisecond

// batch is one try of a read task.
type batch struct {
	*Worker
	assignment
	draft *commit.Draft

	mu         sync.Mutex
	progress   queue.Report
	reportedAt time.Time
}

// readBatch stages the rows of a task's logs.
func (w *Worker) readBatch(ctx context.Context, a assignment) error {
	if err := a.run.CanDraft(); err != nil {
		return err
	}
	orders, err := a.run.Orders(ctx, a.task)
	if err != nil {
		return err
	}
	for _, order := range orders {
		if order.Log != nil {
			if err := order.Log.Within(w.config.Sources); err != nil {
				return err
			}
		}
	}
	return w.try(ctx, a, func(died error) error {
		b := &batch{Worker: w, assignment: a, draft: a.run.NewDraft(), reportedAt: time.Now()}
		defer b.draft.Close()
		if died == nil {
			return b.each(ctx, orders, b.do)
		}
		return b.each(ctx, orders, func(_ context.Context, order commit.Order, held commit.Held) error {
			return b.giveUp(order, held.Rows[order.URL()], died)
		})
	})
}

// try records a try of a batch and calls do. If too many workers have died of the batch, do is given that as
// an error, and must record the failure instead of doing the work.
//
// A try that was never ended, and whose lease nobody holds, means that a worker died, perhaps of one of these
// logs or tables. Such a batch is split until each is alone. It is then tried with nothing else running, so
// that no other log takes the blame.
func (w *Worker) try(ctx context.Context, a assignment, do func(died error) error) error {
	deaths, err := a.run.Deaths(ctx, a.task)
	if err != nil {
		return err
	}
	if deaths > 0 && a.task.Logs() > 1 {
		a.logger.Info("splitting a batch that was begun before", "logs", a.task.Logs())
		return a.run.Record(ctx, a.task, commit.Result{Split: true})
	}
	if deaths >= a.run.MaxTries {
		return do(fmt.Errorf("%d workers died or stalled while reading it; it may need more memory", deaths))
	}
	share := 1
	if deaths > 0 {
		share = w.config.Slots
	}
	return holding(ctx, w.tasks, share, func() error {
		end, err := a.run.BeginTry(ctx, a.task, deaths)
		if err != nil {
			return err
		}
		defer end() // even after an error: the worker has survived, so this try is no death
		return do(nil)
	})
}

// each calls do with every order and what the logs table has of them, and submits the draft.
func (b *batch) each(ctx context.Context, orders []commit.Order, do func(context.Context, commit.Order, commit.Held) error) error {
	held, err := b.run.Held(ctx, orders)
	if err != nil {
		return err
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(logsInFlight, b.config.Slots))
	for _, order := range orders {
		group.Go(func() error {
			if err := groupCtx.Err(); err != nil {
				return err
			}
			defer b.advance(order)
			return do(groupCtx, order, held)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return b.draft.Submit(ctx, b.task)
}

func (b *batch) do(ctx context.Context, order commit.Order, held commit.Held) error {
	if order.Log == nil {
		return b.recompute(ctx, held.Rows[order.URL()])
	}
	known, err := b.loadHistory(ctx, order, held)
	if err != nil {
		return err
	}
	return b.read(ctx, order, known)
}

// giveUp records that an order cannot be done.
func (b *batch) giveUp(order commit.Order, previous *table.LogRow, cause error) error {
	if order.Log == nil {
		return b.failRecompute(previous, cause)
	}
	return b.fail(listedRow(order), previous, cause)
}

// count adds to the task's totals and to the worker's.
func (b *batch) count(totals commit.Totals) {
	b.draft.Count(totals)
	b.Stats.LogsRead.Add(int64(totals.Read))
	b.Stats.LogsRecomputed.Add(int64(totals.Recomputed))
	b.Stats.LogsFailed.Add(int64(totals.Failed))
	b.Stats.StoredBytes.Add(totals.StoredBytes)
	b.Stats.DecodedBytes.Add(totals.DecodedBytes)
}

func (b *batch) advance(order commit.Order) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.progress.State = queue.Working
	b.progress.Logs++
	if order.Log != nil {
		b.progress.Bytes += order.Log.Size()
	}
	if time.Since(b.reportedAt) >= reportEvery {
		b.reportedAt = time.Now()
		b.queue.Report(b.item, b.progress)
	}
}
