package fleet

import (
	"cmp"
	"context"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// Waste is one kind of finding in one job, over the window.
type Waste struct {
	JobKey string `json:"job_key"`
	Kind   string `json:"kind"`
	Title  string `json:"title"`
	Apps   int    `json:"apps"`
	// RecoverableCoreMillis is an estimate. Kinds overlap, so a sum over them overstates it.
	RecoverableCoreMillis app.Opt[int64]   `json:"recoverable_core_ms"`
	RecoverableCost       app.Opt[float64] `json:"recoverable_cost"`

	// Of the largest such finding in the newest run that had one.
	AppID      string `json:"app_id"`
	Evidence   string `json:"evidence"`
	Threshold  string `json:"threshold"`
	Advice     string `json:"advice"`
	Setting    string `json:"setting"`
	Assumption string `json:"assumption"`

	apps    distinct
	newest  *Run
	largest int64
}

// leading is the largest finding of the newest run of a series that had any.
type leading struct {
	Leading
	newest     *Run
	coreMillis int64
}

func seriesOf(r *Run) [2]string { return [2]string{r.jobKey, r.series} }

func (b *builder) addWaste(ctx context.Context) error {
	waste := groups[[2]string, Waste]{}
	b.leading = groups[[2]string, leading]{}
	var kind string
	var f app.Finding
	err := b.readRunsInWindow(ctx, "findings", b.inWindow, sink.Into{
		"kind": &kind, "title": &f.Title, "recoverable_core_ms": &f.RecoverableCoreMillis, "evidence": &f.Evidence,
		"threshold": &f.Threshold, "advice": &f.Advice, "setting": &f.Setting, "assumption": &f.Assumption,
	}, func(r *Run) {
		w := waste.at([2]string{r.jobKey, kind})
		w.JobKey, w.Kind, w.Apps = r.jobKey, kind, w.apps.add(r.Key)
		addKnown(&w.RecoverableCoreMillis, f.RecoverableCoreMillis)
		// The newest run's largest finding describes them all. Without estimates its last one does,
		// which in a long application is that of the latest day.
		isLargest := f.RecoverableCoreMillis.V > w.largest || !f.RecoverableCoreMillis.Valid
		if newer(r, w.newest) || (r == w.newest && isLargest) {
			w.newest, w.largest, w.AppID = r, f.RecoverableCoreMillis.V, r.ID
			w.Title, w.Evidence, w.Threshold, w.Advice, w.Setting, w.Assumption = f.Title, f.Evidence, f.Threshold, f.Advice, f.Setting, f.Assumption
		}
		if l := b.leading.at(seriesOf(r)); newer(r, l.newest) || r == l.newest && f.RecoverableCoreMillis.V > l.coreMillis {
			*l = leading{Leading{kind, f.Title, f.Evidence, f.Advice, r.ID, r.Key}, r, f.RecoverableCoreMillis.V}
		}
		if f.RecoverableCoreMillis.V > r.recoverableCoreMillis.V { // its rows are older than that total
			r.recoverableCoreMillis = f.RecoverableCoreMillis
		}
	})
	b.report.Waste = top(waste.sorted(func(x, y Waste) int {
		return cmp.Or(cmp.Compare(y.RecoverableCoreMillis.V, x.RecoverableCoreMillis.V),
			strings.Compare(x.JobKey, y.JobKey), strings.Compare(x.Kind, y.Kind))
	}))
	return err
}
