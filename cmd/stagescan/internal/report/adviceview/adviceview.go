// Package adviceview writes a job's advice, with the curve of one of its runs.
package adviceview

import (
	"encoding/json"
	"io"
	"slices"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
)

// Sheet is all that the advise command says.
type Sheet struct {
	JobKey string `json:"job_key"`
	advise.Advice
	MaxSlowdown float64 `json:"max_slowdown"`

	// Cores is the most that the run held at once, and ModelMillis its simulation on those.
	Cores       app.Opt[int64] `json:"cores"`
	ModelMillis app.Opt[int64] `json:"model_ms"`
	// Unpredictable says why the predictions are unknown, if they are.
	Unpredictable string       `json:"unpredictable,omitempty"`
	Predictions   []Prediction `json:"predictions"`
	// Caveats say why this run's predictions may be wrong.
	Caveats []string `json:"caveats"`
}

// Prediction is the whole application on some number of cores.
type Prediction struct {
	Cores          int64          `json:"cores"`
	DurationMillis app.Opt[int64] `json:"duration_ms"`
	CoreMillis     app.Opt[int64] `json:"core_ms"`
}

// New starts a sheet without a curve.
func New(jobKey string, advice advise.Advice, opts advise.Options) *Sheet {
	return &Sheet{JobKey: jobKey, Advice: advice, MaxSlowdown: opts.MaxSlowdown, Predictions: []Prediction{}, Caveats: []string{}}
}

// AddCurve predicts a run on each number of cores, or without any on some around its own.
func (s *Sheet) AddCurve(run *app.Analysis, cores []int64) {
	s.Cores = run.App.Usage.PeakCores
	asked := cores
	if len(cores) == 0 {
		cores = around(s.Cores.V, run.Sizing.Settings.CoreStep)
	}
	forecast, err := analyzer.Predict(run, cores...)
	if err != nil {
		s.LeaveUnknown(asked, err)
		return
	}
	s.ModelMillis = app.Some(forecast.ModelMillis)
	for _, p := range forecast.Predictions {
		s.Predictions = append(s.Predictions, Prediction{p.Cores, app.Some(p.DurationMillis), app.Some(p.CoreMillis)})
	}
	s.Caveats = caveatsOf(run, forecast.ModelMillis, slices.Min(cores), slices.Max(cores))
}

// LeaveUnknown lists some numbers of cores without predictions.
func (s *Sheet) LeaveUnknown(cores []int64, why error) {
	s.Unpredictable = why.Error()
	for _, n := range cores {
		s.Predictions = append(s.Predictions, Prediction{Cores: n})
	}
}

// around gives whole executors, from an eighth of the peak to four times as many.
func around(peak, step int64) (cores []int64) {
	step = max(step, 1)
	for _, eighths := range []int64{1, 2, 4, 6, 8, 12, 16, 32} {
		cores = append(cores, min(max(peak*eighths/8/step, 1)*step, analyzer.MaxPredictedCores))
	}
	return slices.Compact(cores)
}

func caveatsOf(run *app.Analysis, modelMillis, fewest, most int64) []string {
	caveats, sizing := []string{}, &run.Sizing
	add := func(applies bool, text string) {
		if applies {
			caveats = append(caveats, text)
		}
	}
	add(!advise.RunOf(run).Finished, "The run did not do all its work, so the figures are for the part that it did.")
	add(!advise.Fits(modelMillis, run.App.Lifetime().Millis().V), "The model is too far from the real run for its predictions to be trusted.")
	add(sizing.Strained() && fewest < sizing.PeakCores, "The run cached, spilled or ran out of memory. With less memory in all it may be far slower than predicted.")
	add(most > sizing.PeakCores, "Tasks keep their times in the model. Storage or a service that they share may be slower under more load.")
	return caveats
}

// WriteJSON writes the sheet as one object.
func (s *Sheet) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(s)
}
