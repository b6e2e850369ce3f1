// Package worker takes tasks from the queue, does them and acknowledges them.
//
// A worker keeps no state. It writes a task's data, then its result, and only
// then acknowledges, so it may be killed or paused at any point. It alone
// decides whether an error fails one log, or returns the task to the queue.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/internal/pause"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/iceberg"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/worker/source"
)

// Config adjusts a worker. The zero value gives the defaults.
type Config struct {
	// Slots is how many tasks it holds, and how many logs it analyzes, at once. Default: one for each core.
	Slots int
	// MemoryBytes is the process's budget, half of which logs, Hudi tables and merges
	// share. A log or table that needs more is failed. Default: the analyzer's limit for each.
	MemoryBytes int64
	// Sources and Datasets limit what it reads and where it writes. Other tasks are left to other workers.
	Sources, Datasets store.AllowList
	// Drain is how long running tasks may go on once the worker is told to stop.
	Drain time.Duration
	// RetryDelay is the wait after a first failure; later waits grow. Default 250 ms.
	RetryDelay time.Duration
	Logger     *slog.Logger
}

// Stats count what a worker has done. They may be read while it runs.
type Stats struct {
	Busy                                 atomic.Int64 // tasks in hand
	TasksDone, TasksFailed, TasksRefused atomic.Int64
	LogsRead, LogsRecomputed, LogsFailed atomic.Int64
	StoredBytes, DecodedBytes            atomic.Int64
}

// Worker does the tasks of any dataset's runs.
type Worker struct {
	Stats Stats

	config  Config
	queue   *queue.Queue
	opener  *store.Opener
	sources *source.Reader
	// A task or log that must run alone takes all of its semaphore.
	tasks, cores *semaphore.Weighted
	memory       *budget.Memory
	// lastRun holds the manifests that its tasks have loaded, for the next task of that run.
	lastRun atomic.Pointer[commit.Run]
}

// New returns a worker that reaches sources and datasets through opener.
func New(q *queue.Queue, opener *store.Opener, config Config) *Worker {
	config.Slots = cmp.Or(config.Slots, runtime.GOMAXPROCS(0))
	config.RetryDelay = cmp.Or(config.RetryDelay, 250*time.Millisecond)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	return &Worker{
		config: config, queue: q, opener: opener, sources: source.New(opener),
		tasks: semaphore.NewWeighted(int64(config.Slots)), cores: semaphore.NewWeighted(int64(config.Slots)),
		memory: budget.New(config.MemoryBytes / 2), // the rest is for buffers, rows and garbage
	}
}

// Run works until ctx ends, and then drains: it takes no more tasks, and returns
// those to the queue that it cannot finish in time. It outlasts any loss of the queue.
func (w *Worker) Run(ctx context.Context) {
	working, interrupt := context.WithCancel(context.WithoutCancel(ctx))
	defer interrupt()
	var slots sync.WaitGroup
	for range w.config.Slots {
		slots.Go(func() { w.serve(ctx, working) })
	}
	<-ctx.Done()
	deadline := time.AfterFunc(w.config.Drain, interrupt)
	defer deadline.Stop()
	slots.Wait()
	if err := w.sources.Close(); err != nil {
		w.config.Logger.Warn("could not free temporary space", "error", err)
	}
}

func (w *Worker) serve(taking, working context.Context) {
	next := func() (*queue.Delivery, error) { return w.queue.Next(taking) }
	warn := func(err error, _ time.Duration) { w.config.Logger.Warn("cannot reach the queue", "error", err) }
	for taking.Err() == nil {
		// It gives up only when the context ends.
		delivery, err := backoff.Retry(taking, next, backoff.WithBackOff(w.pauses()), backoff.WithMaxElapsedTime(0), backoff.WithNotify(warn))
		if err == nil {
			w.handle(working, delivery)
		}
	}
}

// maxDeliveries ends an item that nobody can do. A coordinator that still wants it publishes it again.
const maxDeliveries = 30

// handle does an item's task and settles the item.
func (w *Worker) handle(ctx context.Context, delivery *queue.Delivery) {
	w.Stats.Busy.Add(1)
	defer w.Stats.Busy.Add(-1)
	logger := w.config.Logger
	item, err := delivery.Item()
	if errors.Is(err, queue.ErrBadMessage) {
		logger.Warn("dropped a message", "error", err)
		delivery.Finish()
		return
	}
	started := time.Now()
	if err == nil {
		logger = logger.With("dataset", place.Redact(item.Dataset), "run", item.Run, "task", item.Task)
		err = w.perform(ctx, item, logger)
	}

	report := queue.Report{State: queue.Done}
	switch {
	case err == nil:
		w.Stats.TasksDone.Add(1)
		logger.Info("task done", "duration", time.Since(started))
	case ctx.Err() != nil:
		logger.Info("task interrupted")
		delivery.Return(0)
		return
	case isRefusal(err):
		w.Stats.TasksRefused.Add(1)
		logger.Warn("task refused", "error", err)
		report = queue.Report{State: queue.Refused, Error: err.Error()}
	default:
		w.Stats.TasksFailed.Add(1)
		logger.Warn("task failed", "error", err)
		report = queue.Report{State: queue.Failed, Error: err.Error()}
	}
	if err == nil || delivery.Count() >= maxDeliveries {
		delivery.Finish()
	} else {
		delivery.Return(w.delay(delivery.Count()))
	}
	if item.RunID != "" {
		w.queue.Report(item, report)
	}
}

// errOutOfReach marks a dataset that this machine does not see, such as one on another's disk.
var errOutOfReach = errors.New("this worker cannot see the run")

// isRefusal reports whether another worker might do what this one could not.
func isRefusal(err error) bool {
	return isAny(err, store.ErrNotAllowed, errOutOfReach, commit.ErrOtherRelease, manifest.ErrNewerFormat, queue.ErrNewerMessage)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

// assignment is a task with its run.
type assignment struct {
	item   queue.Item
	run    *commit.Run
	task   commit.Task
	logger *slog.Logger
}

// perform returns nil once the task needs no more work, whoever did it.
func (w *Worker) perform(ctx context.Context, item queue.Item, logger *slog.Logger) error {
	task, err := commit.ParseTask(item.Task)
	if err != nil {
		return fmt.Errorf("%w: %w", commit.ErrOtherRelease, err)
	}
	run, err := w.openRun(ctx, item)
	if err != nil || run.ID != item.RunID { // another id means that the dataset was deleted and made again
		return err
	}
	if result, err := run.Result(ctx, task); err != nil || result != nil {
		return err
	}
	if finished, err := run.Finished(ctx); err != nil || finished {
		return err
	}
	err = w.dispatch(ctx, assignment{item, run, task, logger})
	if err != nil {
		// A run that others finished meanwhile has had its staging swept from under us.
		if finished, _ := run.Finished(ctx); finished {
			return nil
		}
	}
	return err
}

func (w *Worker) openRun(ctx context.Context, item queue.Item) (*commit.Run, error) {
	var dest place.URL
	if err := dest.UnmarshalText([]byte(item.Dataset)); err != nil {
		return nil, fmt.Errorf("%w: %w", errOutOfReach, err)
	}
	if err := w.config.Datasets.Check(dest); err != nil {
		return nil, err
	}
	s, err := w.opener.Open(ctx, dest)
	if err != nil {
		return nil, err
	}
	run, err := commit.ReadRun(ctx, s, item.Run)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDenied) {
		return nil, fmt.Errorf("%w: %w", errOutOfReach, err)
	}
	if err != nil {
		return nil, err
	}
	if last := w.lastRun.Load(); last != nil && last.ID == run.ID && last.Store().URL() == dest {
		return last, nil
	}
	w.lastRun.Store(run)
	return run, nil
}

func (w *Worker) dispatch(ctx context.Context, a assignment) error {
	if err := a.run.CanMerge(); err != nil {
		return err
	}
	switch a.task.Kind {
	case commit.TaskRead:
		return w.readBatch(ctx, a)
	case commit.TaskTimeline:
		return w.readTables(ctx, a)
	case commit.TaskCarry:
		return holding(ctx, w.tasks, 1, func() error { return a.run.Carry(ctx, a.task, w.memory) })
	case commit.TaskMerge:
		return holding(ctx, w.tasks, 1, func() error { return a.run.Merge(ctx, a.task, w.memory) })
	case commit.TaskPublish:
		return a.run.Publish(ctx, a.task)
	case commit.TaskExport:
		if err := iceberg.Export(ctx, a.run); err != nil {
			return err
		}
		return a.run.Record(ctx, a.task, commit.Result{})
	}
	return fmt.Errorf("%w: it has tasks of kind %q", commit.ErrOtherRelease, a.task.Kind)
}

func holding(ctx context.Context, s *semaphore.Weighted, n int, do func() error) error {
	if err := s.Acquire(ctx, int64(n)); err != nil {
		return err
	}
	defer s.Release(int64(n))
	return do()
}

// pauses double with each failure, up to 32 times the first.
func (w *Worker) pauses() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: w.config.RetryDelay, Multiplier: 2, MaxInterval: 32 * w.config.RetryDelay}
}

// delay returns the pause after some failures, which may have been those of other workers.
func (w *Worker) delay(failures int) (last time.Duration) {
	pauses := w.pauses()
	for range max(failures, 1) {
		last = pauses.NextBackOff()
	}
	return last
}

func (w *Worker) backOff(ctx context.Context, failures int) {
	_ = pause.For(ctx, w.delay(failures)) // the caller's loop ends with the context
}
