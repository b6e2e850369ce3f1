package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

type executorSummary struct {
	ID            string `json:"id"`
	HostPort      string `json:"hostPort"`
	IsActive      bool   `json:"isActive"`
	TotalCores    int64  `json:"totalCores"`
	FailedTasks   int64  `json:"failedTasks"`
	TotalDuration int64  `json:"totalDuration"`
	AddTime       date   `json:"addTime,omitzero"`
	RemoveTime    date   `json:"removeTime,omitzero"`
	RemoveReason  string `json:"removeReason,omitempty"`
	ProfileID     int    `json:"resourceProfileId"`
	*executorWork        // nil in a model that is not itemized
	*cachedBlocks

	MemoryMetrics     *memoryMetrics   `json:"memoryMetrics,omitempty"`
	PeakMemoryMetrics map[string]int64 `json:"peakMemoryMetrics,omitempty"`
}

type executorWork struct {
	MaxTasks          int64             `json:"maxTasks"`
	ActiveTasks       int64             `json:"activeTasks"`
	CompletedTasks    int64             `json:"completedTasks"`
	TotalTasks        int64             `json:"totalTasks"`
	TotalGCTime       int64             `json:"totalGCTime"`
	TotalInputBytes   int64             `json:"totalInputBytes"`
	TotalShuffleRead  int64             `json:"totalShuffleRead"`
	TotalShuffleWrite int64             `json:"totalShuffleWrite"`
	MaxMemory         int64             `json:"maxMemory"`
	ExecutorLogs      map[string]string `json:"executorLogs"`
}

// cachedBlocks come from events that Spark does not log by default. The History Server
// then gives zeros, which clients add up. We read none of those events, so where they are logged we give nothing.
type cachedBlocks struct {
	RDDBlocks  int64 `json:"rddBlocks"`
	MemoryUsed int64 `json:"memoryUsed"`
	DiskUsed   int64 `json:"diskUsed"`
}

type memoryMetrics struct {
	*usedStorage
	TotalOnHeap  int64 `json:"totalOnHeapStorageMemory"`
	TotalOffHeap int64 `json:"totalOffHeapStorageMemory"`
}

// usedStorage is known whenever cachedBlocks are.
type usedStorage struct {
	UsedOnHeap  int64 `json:"usedOnHeapStorageMemory"`
	UsedOffHeap int64 `json:"usedOffHeapStorageMemory"`
}

const driverID = "driver"

func allExecutors(r *request) (any, error) { return executorsOf(r.run.App), nil }

func activeExecutors(r *request) (any, error) {
	active := slices.DeleteFunc(executorsOf(r.run.App), func(e executorSummary) bool { return !e.IsActive })
	slices.Reverse(active) // as Spark lists them
	return active, nil
}

// executorsOf includes the driver, which in a cluster is known by its block manager alone.
func executorsOf(a *app.Application) []executorSummary {
	executors, managers := map[string]*app.Executor{}, map[string]*app.BlockManager{}
	for i := range a.BlockManagers {
		manager := &a.BlockManagers[i]
		executors[manager.ExecutorID], managers[manager.ExecutorID] = &app.Executor{ID: manager.ExecutorID}, manager
	}
	for i := range a.Executors {
		executors[a.Executors[i].ID] = &a.Executors[i]
	}
	delete(executors, "fallback") // storage for the blocks of decommissioned executors

	summaries, logs := []executorSummary{}, executorLogs(a)
	for _, id := range slices.Sorted(maps.Keys(executors)) {
		summaries = append(summaries, newExecutorSummary(a, executors[id], cmp.Or(managers[id], new(app.BlockManager)), logs[id]))
	}
	return summaries
}

func newExecutorSummary(a *app.Application, e *app.Executor, manager *app.BlockManager, logs map[string]string) executorSummary {
	s := executorSummary{
		ID: e.ID, HostPort: e.Host, IsActive: !e.RemovedAt.Known(), TotalCores: e.Cores.V,
		FailedTasks: e.FailedTasks, TotalDuration: e.TaskTimeMillis, ProfileID: e.ResourceProfileID,
		AddTime: date(cmp.Or(e.AddedAt, manager.AddedAt)), RemoveTime: date(e.RemovedAt), RemoveReason: e.RemovedReason,
	}
	if manager.Host != "" {
		s.HostPort = fmt.Sprintf("%s:%d", manager.Host, manager.Port)
	}
	if e.ID == driverID {
		s.TotalDuration = a.Lifetime().Millis().V
	}
	if w := &e.Work; a.Reading.Itemized {
		s.executorWork = &executorWork{
			e.Slots.V, e.UnendedTasks, w.Succeeded, w.Ended() + e.UnendedTasks, w.GCMillis, w.InputBytes, w.ShuffleReadBytes, w.ShuffleWriteBytes,
			manager.MaxBytes, logs,
		}
	}
	var used *usedStorage
	if !strings.EqualFold(a.Environment.Spark.Get("spark.eventLog.logBlockUpdates.enabled"), "true") {
		s.cachedBlocks, used = new(cachedBlocks), new(usedStorage)
	}
	if manager.OnHeapBytes.Valid {
		s.MemoryMetrics = &memoryMetrics{used, manager.OnHeapBytes.V, manager.OffHeapBytes.V}
	}
	if e.PeakHeapBytes.Valid {
		s.PeakMemoryMetrics = map[string]int64{"JVMHeapMemory": e.PeakHeapBytes.V}
	}
	return s
}

// executorLogs returns the addresses of each executor's own logs, by its id.
func executorLogs(a *app.Application) map[string]map[string]string {
	byName := func(urls app.Properties) map[string]string {
		named := make(map[string]string, len(urls))
		for _, url := range urls {
			named[url.Key] = url.Value
		}
		return named
	}
	logs := map[string]map[string]string{}
	for i := range a.BlockManagers {
		logs[a.BlockManagers[i].ExecutorID] = byName(nil)
	}
	for i := range a.Executors {
		logs[a.Executors[i].ID] = byName(a.Executors[i].LogURLs)
	}
	if len(a.DriverLogURLs) > 0 {
		logs[driverID] = byName(a.DriverLogURLs)
	}
	return logs
}
