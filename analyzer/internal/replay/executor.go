package replay

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// executor returns the executor with this id, adding it if it was never announced.
func (r *Replayer) executor(id string) *app.Executor {
	i, known := r.executors[id]
	if !known {
		i = len(r.App.Executors)
		r.executors[id], r.App.Executors = i, append(r.App.Executors, app.Executor{ID: id})
		r.Weight += recordWeight
	}
	return &r.App.Executors[i]
}

func (r *Replayer) executorAdded(e *eventlog.ExecutorAdded) {
	if executor := r.executor(e.ID); !executor.AddedAt.Known() {
		executor.AddedAt, executor.Host, executor.Cores, executor.ResourceProfileID = r.seen(e.At), e.Host, e.Cores, e.ResourceProfileID
		executor.LogURLs = e.LogURLs
	}
}

// blockManagerAdded keeps the time of the first registration. One that has missed a heartbeat registers again.
func (r *Replayer) blockManagerAdded(e *eventlog.BlockManagerAdded) {
	r.seen(e.AddedAt)
	if i, known := r.blockManagers[e.ExecutorID]; known {
		e.AddedAt = r.App.BlockManagers[i].AddedAt
		r.App.BlockManagers[i] = e.BlockManager
		return
	}
	r.blockManagers[e.ExecutorID] = len(r.App.BlockManagers)
	r.App.BlockManagers = append(r.App.BlockManagers, e.BlockManager)
	r.Weight += itemWeight
}

func (r *Replayer) executorRemoved(e *eventlog.ExecutorRemoved) {
	r.seen(e.At)
	if executor := r.executor(e.ID); !executor.RemovedAt.Known() {
		executor.RemovedAt, executor.RemovedReason = e.At, clip(e.Reason)
	}
}

func (r *Replayer) executorMemory(e *eventlog.ExecutorMemory) {
	// The driver reports too, but is an executor only in local mode.
	if i, known := r.executors[e.ExecutorID]; known {
		sample(&r.App.Executors[i], e.Memory)
	}
}

func sample(executor *app.Executor, memory eventlog.Memory) {
	if memory.HeapBytes > 0 {
		executor.MemorySamples++
		executor.PeakHeapBytes = app.Some(max(executor.PeakHeapBytes.V, memory.HeapBytes))
	}
	if memory.RSSBytes > 0 {
		executor.PeakRSSBytes = app.Some(max(executor.PeakRSSBytes.V, memory.RSSBytes))
	}
}
