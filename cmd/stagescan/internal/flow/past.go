package flow

import (
	"fmt"
	"math"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// Change says how a stream's batches compare with its earlier ones.
type Change string

// The changes.
const (
	Unknown   Change = "unknown" // it has too little past
	Usual     Change = "usual"
	Unsteady  Change = "unsteady" // far from the usual, but so were its earlier periods
	Faster    Change = "faster"
	Slower    Change = "slower"
	MoreInput Change = "more_input" // slower, but input has grown about as much
)

const (
	minEarlierPeriods = 3
	minBatches        = 8
	// A change must be by this factor, this much time, and this many median absolute deviations of the earlier periods.
	minRatio      = 1.5
	minMillis     = 1000
	minDeviations = 4
	// Input explains a slowdown of up to this many times its own growth.
	inputExcuse = 1.25
)

// Past sets a stream's last period against the median of those before it.
type Past struct {
	Change Change `json:"change"`
	Text   string `json:"text"`
	// PeriodMillis is a day, or less for a young stream.
	PeriodMillis     app.Opt[int64]   `json:"period_ms"`
	BatchMillis      app.Opt[int64]   `json:"batch_ms"`
	UsualBatchMillis app.Opt[int64]   `json:"usual_batch_ms"`
	InputRate        app.Opt[float64] `json:"input_rows_per_second"`
	UsualInputRate   app.Opt[float64] `json:"usual_input_rows_per_second"`
}

// Past judges the stream against its own past.
func (t *Tally) Past() Past {
	periods := stepsOf(t.periods)
	var batches int64
	for i := range periods {
		batches += periods[i].Batches
	}
	if len(periods) <= minEarlierPeriods || batches < minBatches {
		return Past{Change: Unknown, Text: "It has too few batches to be set against its past."}
	}
	last, earlier := periods[len(periods)-1], periods[:len(periods)-1]
	var durations, rates []float64
	for i := range earlier {
		if durations = append(durations, float64(earlier[i].BatchMillis)); earlier[i].InputRate.Valid {
			rates = append(rates, earlier[i].InputRate.V)
		}
	}
	now, usual := float64(last.BatchMillis), median(durations).V
	p := Past{
		PeriodMillis: app.Some(t.periodMillis), BatchMillis: app.Some(last.BatchMillis), UsualBatchMillis: app.Some(int64(usual)),
		InputRate: last.InputRate, UsualInputRate: median(rates),
	}
	for i := range durations {
		durations[i] = math.Abs(durations[i] - usual)
	}
	inputExplains := p.InputRate.V > 0 && p.UsualInputRate.Valid && now*p.UsualInputRate.V <= inputExcuse*usual*p.InputRate.V
	switch difference := math.Abs(now - usual); {
	case difference < minMillis || max(now, usual) < minRatio*min(now, usual):
		p.Change = Usual
	case difference < minDeviations*median(durations).V:
		p.Change = Unsteady
	case now < usual:
		p.Change = Faster
	case inputExplains:
		p.Change = MoreInput
	default:
		p.Change = Slower
	}
	p.Text = p.describe()
	return p
}

func (p *Past) describe() string {
	period := humanize.Millis(p.PeriodMillis.V)
	if p.PeriodMillis.V == dayMillis {
		period = "day"
	}
	text := fmt.Sprintf("In its last %s batches took %s, against %s before.", period, humanize.Millis(p.BatchMillis.V), humanize.Millis(p.UsualBatchMillis.V))
	if p.InputRate.Valid && p.UsualInputRate.Valid {
		text += fmt.Sprintf(" It read %s rows a second, against %s.", humanize.Number(p.InputRate.V), humanize.Number(p.UsualInputRate.V))
	}
	return text
}

func median(values []float64) app.Opt[float64] {
	if len(values) == 0 {
		return app.Opt[float64]{}
	}
	sorted := slices.Sorted(slices.Values(values))
	return app.Some((sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2)
}
