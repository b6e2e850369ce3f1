package apphtml

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/humanize"
)

// maxChartedStreams bounds the page of a driver that starts a stream for each of many tables.
const maxChartedStreams = 100

// chartedStream is what ui.streamCharts takes.
type chartedStream struct {
	Label         string         `json:"label"`
	TriggerMillis app.Opt[int64] `json:"trigger_ms"`
	Past          flow.Past      `json:"past"`
	Steps         []flow.Step    `json:"steps"`
}

func chartedStreams(streams []appview.Stream) (charted []chartedStream) {
	for _, s := range first(streams, maxChartedStreams) {
		charted = append(charted, chartedStream{s.Label(), s.TriggerMillis, s.Past, s.Steps})
	}
	return charted
}

var streamTones = map[string]string{
	"keeping up": "good", "on time": "good", "catching up": "warn", "falling behind": "bad", "died": "bad", "slower": "bad", "more input": "warn",
}

func streamTable(streams []appview.Stream) *page.Table {
	type stream = appview.Stream
	return page.NewTable("streams", first(streams, maxRows),
		page.Text("Stream", page.Name, func(s stream) page.Cell {
			cell := page.Cell{Link: page.Link{Text: s.Label()}, Note: string(s.Status) + ", " + humanize.Plural(s.Runs, "run")}
			if s.FailedRuns > 0 {
				cell.Note += ", " + humanize.Count(s.FailedRuns) + " failed"
			}
			if s.StateEvidence != "" {
				cell.Badge, cell.Tone = "state unbounded", "bad"
			}
			return cell
		}),
		page.Text("How it stands", page.Wide, func(s stream) page.Cell {
			words, evidence := s.Standing()
			return page.Cell{Badge: words, Tone: streamTones[words], Note: appview.JoinKnown(" ", evidence, s.StateEvidence)}
		}),
		page.Text("Against its past", page.Prose, func(s stream) page.Cell {
			words := appview.Words(s.Past.Change)
			return page.Cell{Badge: words, Tone: streamTones[words], Note: s.Past.Text}
		}),
		page.Number("Trigger", page.Millis, func(s stream) app.Opt[int64] { return s.TriggerMillis }),
		page.Number("Batches", page.Count, func(s stream) int64 { return s.Executed }),
	)
}
