package fleet

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
)

// Creep is a job that rose steadily over the window without any one run being a regression.
type Creep struct {
	JobKey string `json:"job_key"`
	Metric string `json:"metric"`
	Runs   int    `json:"runs"`
	// The medians of the first and the last third of its runs.
	EarlyMillis int64   `json:"early_ms"`
	LateMillis  int64   `json:"late_ms"`
	Ratio       float64 `json:"ratio"`
	// InputRatio compares the bytes that the same runs read.
	InputRatio app.Opt[float64] `json:"input_ratio"`
	Trend      []Point          `json:"-"`
}

func (b *builder) addCreep(histories []regress.History) {
	for _, h := range histories {
		if c, found := h.Creep(b.thresholds); found {
			b.report.Creep = append(b.report.Creep, Creep{
				JobKey: b.origins[h[0]].run.jobKey, Metric: c.Metric.String(), Runs: c.Runs, EarlyMillis: c.EarlyMillis, LateMillis: c.LateMillis,
				Ratio: c.Ratio, InputRatio: c.InputRatio, Trend: b.trend(h, c.Metric),
			})
		}
	}
	slices.SortFunc(b.report.Creep, func(x, y Creep) int {
		return cmp.Or(cmp.Compare(y.Ratio, x.Ratio), strings.Compare(x.JobKey, y.JobKey))
	})
}

// Stopped is a recurring job that ran in the window and has since been silent for unusually long.
type Stopped struct {
	JobKey      string    `json:"job_key"`
	Runs        int       `json:"runs"`
	LastEventAt time.Time `json:"last_event_at"`
	// UsualGapMillis is the median time between its starts.
	UsualGapMillis int64 `json:"usual_gap_ms"`
	// SilentMillis runs up to the newest event of any job, so that a late scan stops nothing.
	SilentMillis int64 `json:"silent_ms"`
}

func (b *builder) addStopped() {
	for _, runs := range b.jobs {
		if len(runs) < max(b.minRuns(), 2) {
			continue
		}
		last := runs[0].LastEventAt
		var gaps []float64
		for i, r := range runs[1:] {
			last = max(last, r.LastEventAt)
			gaps = append(gaps, float64(r.StartedAt-runs[i].StartedAt))
		}
		silent := int64(b.newestApp - last)
		if usual, stopped := regress.Stopped(gaps, silent); stopped && b.covers(last) {
			b.report.Stopped = append(b.report.Stopped, Stopped{runs[0].jobKey, len(runs), last.UTC(), usual, silent})
		}
	}
	slices.SortFunc(b.report.Stopped, func(x, y Stopped) int {
		return cmp.Or(cmp.Compare(x.SilentMillis, y.SilentMillis), strings.Compare(x.JobKey, y.JobKey))
	})
}
