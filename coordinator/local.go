package coordinator

import (
	"context"
	"sync"

	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/worker"
)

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
