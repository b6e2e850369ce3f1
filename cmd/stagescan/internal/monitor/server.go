package monitor

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

// WatchServer exposes what is served. It returns what counts and times the requests to each part of the server, or nil.
func (m *Monitor) WatchServer(dataset *live.Dataset) func(part string, handler http.Handler) http.Handler {
	if m == nil {
		return nil
	}
	stats := &dataset.Stats
	m.counters("serve_loads_total", "What had to be read or made, as the cache did not hold it.", "kind", map[string]func() int64{
		"snapshot": stats.Snapshots.Load, "replay": stats.Replays.Load, "report": stats.Reports.Load,
	})
	gauge := func(name, help string, value func() int64) {
		m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts(metricOpts(name, help)), func() float64 { return float64(value()) }))
	}
	gauge("serve_run_number", "The run of the dataset that is served.", func() int64 { return int64(dataset.State().View.Run()) })
	gauge("serve_applications", "Application attempts in it.", func() int64 { return int64(dataset.State().Len()) })
	gauge("serve_refreshed_timestamp_seconds", "When that run was last known to be the newest.", stats.RefreshedAt.Load)
	gauge("serve_cache_bytes", "The estimated size of the cache.", dataset.CachedBytes)

	seconds := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: namespace, Name: "serve_request_seconds", Help: "Requests, by the part of the server and the status.",
	}, []string{"part", "code"})
	m.registry.MustRegister(seconds)
	return func(part string, handler http.Handler) http.Handler {
		return promhttp.InstrumentHandlerDuration(seconds.MustCurryWith(prometheus.Labels{"part": part}), handler)
	}
}
