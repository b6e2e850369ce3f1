// Package monitor serves a process's metrics and health over HTTP.
package monitor

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/worker"
)

// Monitor is a running server. A nil Monitor does nothing.
type Monitor struct {
	server   *http.Server
	registry *prometheus.Registry
	ready    atomic.Pointer[func() bool]

	done, total  *prometheus.GaugeVec
	run, waiting prometheus.Gauge
}

// Start listens on an address, or returns nil if that is empty.
func Start(address string, opener *store.Opener, logger *slog.Logger) (*Monitor, error) {
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	m := &Monitor{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m.counters("storage_requests_total", "Requests to stores, retries included.", "op", map[string]func() int64{
		"list":   func() int64 { return opener.Requests().List },
		"stat":   func() int64 { return opener.Requests().Stat },
		"read":   func() int64 { return opener.Requests().Read },
		"write":  func() int64 { return opener.Requests().Write },
		"delete": func() int64 { return opener.Requests().Delete },
	})

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if ready := m.ready.Load(); ready == nil || !(*ready)() {
			http.Error(w, "starting, draining, or not connected to the queue", http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	m.server = &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go func() {
		if err := m.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("stopped serving metrics", "error", err)
		}
	}()
	logger.Info("serving metrics", "address", listener.Addr().String())
	return m, nil
}

// Close stops the server.
func (m *Monitor) Close() {
	if m != nil {
		_ = m.server.Close() // the process is ending
	}
}

// SetReady says how to answer /readyz, which fails until then.
func (m *Monitor) SetReady(ready func() bool) {
	if m != nil {
		m.ready.Store(&ready)
	}
}

const namespace = "stagescan"

func metricOpts(name, help string) prometheus.Opts {
	return prometheus.Opts{Namespace: namespace, Name: name, Help: help}
}

// counters exposes counts that are kept elsewhere, one for each value of a label.
func (m *Monitor) counters(name, help, label string, counts map[string]func() int64) {
	for value, count := range counts {
		opts := metricOpts(name, help)
		opts.ConstLabels = prometheus.Labels{label: value}
		m.registry.MustRegister(prometheus.NewCounterFunc(prometheus.CounterOpts(opts), func() float64 { return float64(count()) }))
	}
}

// WatchWorker exposes a worker's counts.
func (m *Monitor) WatchWorker(stats *worker.Stats) {
	if m == nil {
		return
	}
	m.counters("tasks_total", "Tries of tasks that this worker has ended.", "outcome", map[string]func() int64{
		"done": stats.TasksDone.Load, "failed": stats.TasksFailed.Load, "refused": stats.TasksRefused.Load,
	})
	m.counters("logs_total", "Logs read, restored from snapshots, and failed.", "event", map[string]func() int64{
		"read": stats.LogsRead.Load, "restored": stats.LogsRecomputed.Load, "failed": stats.LogsFailed.Load,
	})
	m.counters("log_bytes_total", "Size of the logs read.", "form", map[string]func() int64{
		"stored": stats.StoredBytes.Load, "decoded": stats.DecodedBytes.Load,
	})
	busy := prometheus.GaugeOpts(metricOpts("tasks_in_hand", "Tasks that this worker holds."))
	m.registry.MustRegister(prometheus.NewGaugeFunc(busy, func() float64 { return float64(stats.Busy.Load()) }))
}

// ShowProgress exposes a coordinator's progress. It takes calls from one goroutine only.
func (m *Monitor) ShowProgress(p coordinator.Progress) {
	if m == nil {
		return
	}
	if m.run == nil {
		gauge := func(name, help string) prometheus.GaugeOpts { return prometheus.GaugeOpts(metricOpts(name, help)) }
		m.run = prometheus.NewGauge(gauge("run_number", "The run being driven; 0 while listing."))
		m.waiting = prometheus.NewGauge(gauge("run_waiting", "1 while the run waits for workers or for the queue."))
		m.done = prometheus.NewGaugeVec(gauge("phase_done", "Logs or tasks that a phase has behind it."), []string{"phase"})
		m.total = prometheus.NewGaugeVec(gauge("phase_size", "Logs or tasks that a phase has in all."), []string{"phase"})
		m.registry.MustRegister(m.run, m.waiting, m.done, m.total)
	}
	m.run.Set(float64(p.Run))
	m.waiting.Set(float64(min(len(p.Waiting), 1)))
	m.done.WithLabelValues(p.Phase).Set(float64(p.Done))
	m.total.WithLabelValues(p.Phase).Set(float64(p.Total))
}
