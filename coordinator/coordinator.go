// Package coordinator decides what a run must do, publishes its tasks and
// drives it to its end.
//
// A coordinator holds no lock and no state of its own. Each operation first
// finishes whatever run the dataset was left in, so one may be killed at any
// point, and two may work on one dataset at once.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/worker"
)

// The defaults of [Config].
const (
	DefaultBatchLogs  = 256
	DefaultBatchBytes = 256 << 20
	DefaultMaxTries   = 3
	DefaultPoll       = 2 * time.Second
)

// ErrRefused marks a request that contradicts the dataset or its store.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (r refusal) Is(target error) bool { return target == ErrRefused }
func (r refusal) Unwrap() error        { return r.error }

// Config adjusts a coordinator. The zero value gives the defaults.
type Config struct {
	// BatchLogs and BatchBytes bound a batch; a larger log is a batch of its own.
	BatchLogs  int
	BatchBytes int64
	// MaxTries is how many workers one log may take down before it is failed.
	MaxTries int
	// Poll is how often the dataset and the queue are checked when workers report nothing.
	Poll time.Duration
	// Stall gives up on a run in which nothing has happened for this long. Default: never.
	Stall time.Duration

	// Progress, if set, is told how the work is going, one call at a time.
	Progress func(Progress)
	Logger   *slog.Logger
	Now      func() time.Time
}

// Progress is how far one phase of the work has come.
type Progress struct {
	Run int // 0 while listing
	// Phase is "list", or the kind of the tasks being waited for.
	Phase string
	// Done and Total count logs while they are listed or read, else tasks. Total is 0 if unknown.
	Done, Total           int
	DoneBytes, TotalBytes int64
	// Waiting, if set, says why nothing is happening.
	Waiting string
}

// PhaseList is the phase in which sources are listed.
const PhaseList = "list"

// Coordinator runs scans, rebuilds and prunes. It does one at a time.
type Coordinator struct {
	config Config
	queue  *queue.Queue
	opener *store.Opener
}

// New returns a coordinator whose workers take tasks from q.
func New(q *queue.Queue, opener *store.Opener, config Config) *Coordinator {
	config.BatchLogs = cmp.Or(config.BatchLogs, DefaultBatchLogs)
	config.BatchBytes = cmp.Or(config.BatchBytes, DefaultBatchBytes)
	config.MaxTries = cmp.Or(config.MaxTries, DefaultMaxTries)
	config.Poll = cmp.Or(config.Poll, DefaultPoll)
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if config.Progress == nil {
		config.Progress = func(Progress) {}
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	return &Coordinator{config, q, opener}
}

func (c *Coordinator) batchLimits() sink.BatchLimits {
	return sink.BatchLimits{Logs: c.config.BatchLogs, Bytes: c.config.BatchBytes}
}

// Local is a coordinator with a queue and a worker of its own, all in this process.
type Local struct {
	*Coordinator
	Worker *worker.Worker
	stop   func()
}

// StartLocal starts an embedded queue and a worker. The caller must close the result.
func StartLocal(ctx context.Context, opener *store.Opener, config Config, workerConfig worker.Config) (*Local, error) {
	q, err := queue.Embedded()
	if err != nil {
		return nil, err
	}
	if err := q.Prepare(ctx); err != nil {
		q.Close()
		return nil, err
	}
	w := worker.New(q, opener, workerConfig)
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		w.Run(ctx)
	}()
	return &Local{New(q, opener, config), w, sync.OnceFunc(func() {
		cancel()
		<-stopped
		q.Close()
	})}, nil
}

// Close stops the worker and the queue.
func (l *Local) Close() { l.stop() }

// Finished is a run that an operation saw to its end.
type Finished struct {
	Number int          `json:"number"`
	Kind   sink.RunKind `json:"kind"`
	// Resumed says that another coordinator began it.
	Resumed   bool        `json:"resumed,omitempty"`
	Abandoned bool        `json:"abandoned,omitempty"`
	Totals    sink.Totals `json:"totals"`
}

// session is one operation on one dataset.
type session struct {
	*Coordinator
	store   store.Store
	dataset *sink.Dataset
	probed  bool
	runs    []Finished
	// hasHudiTables spares a dataset without any the look at its timelines.
	hasHudiTables bool
}

func (c *Coordinator) open(ctx context.Context, dest place.URL) (*session, error) {
	s, err := c.opener.Open(ctx, dest)
	if err != nil {
		return nil, err
	}
	return &session{Coordinator: c, store: s, dataset: sink.At(s)}, nil
}

// openExisting is like open, for an operation that needs a dataset to work on.
func (c *Coordinator) openExisting(ctx context.Context, dest place.URL) (*session, error) {
	s, err := c.open(ctx, dest)
	if err == nil {
		_, err = sink.Open(ctx, s.store)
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

// settle finishes the dataset's unfinished runs, and returns its idle state.
func (s *session) settle(ctx context.Context) (sink.State, error) {
	for {
		state, err := s.dataset.State(ctx)
		if err == nil {
			err = state.Writable()
		}
		s.hasHudiTables = s.hasHudiTables || state.HasHudiTables()
		if err != nil || state.Idle() {
			return state, err
		}
		s.config.Logger.Info("resuming an unfinished run", "run", state.Run.Number, "kind", state.Run.Kind)
		if err := s.finish(ctx, state.Run, true); err != nil {
			return state, err
		}
	}
}

// execute carries out the run that prepare makes of the dataset's idle state,
// unless it returns nil. If another coordinator gets in first, its run is
// finished and prepare is called again.
func (s *session) execute(ctx context.Context, prepare func(sink.State) (*sink.Run, error)) error {
	for {
		state, err := s.settle(ctx)
		if err != nil {
			return err
		}
		run, err := prepare(state)
		if err != nil {
			return err
		}
		if run == nil {
			unchanged, err := s.dataset.Unchanged(ctx, state)
			if err != nil {
				return err
			}
			if !unchanged {
				continue
			}
			s.sweep(ctx, state.Run) // in case its coordinator died just short of that
			return nil
		}
		won, err := run.Begin(ctx)
		if err != nil {
			return fmt.Errorf("begin run %d: %w", run.Number, err)
		}
		if won {
			s.config.Logger.Info("run begun", "run", run.Number, "kind", run.Kind, "tasks", len(run.Work.Sizes), "logs", run.Work.Logs())
			return s.finish(ctx, run, false)
		}
	}
}

// next prepares a run, once the store has proved fit for it.
func (s *session) next(ctx context.Context, state sink.State, kind sink.RunKind) (*sink.Run, error) {
	run := s.dataset.Next(state, kind, s.config.Now())
	run.MaxTries = s.config.MaxTries
	return run, s.probe(ctx)
}
