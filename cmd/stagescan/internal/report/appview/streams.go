package appview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/grid"
	"github.com/stagescan/stagescan/internal/humanize"
)

// Stream is a streaming query across its restarts within one application.
type Stream struct {
	*app.StreamHealth // of its last run
	Runs, FailedRuns  int
	Executed          int64 // batches, of all runs
	Past              flow.Past
	Steps             []flow.Step
}

// Streams lists an application's streams, those in trouble first.
func Streams(analysis *app.Analysis) []Stream {
	var streams []Stream
	for _, runs := range app.GroupRuns(analysis.Streams) {
		streams = append(streams, newStream(analysis.App, runs))
	}
	slices.SortStableFunc(streams, func(x, y Stream) int { return y.gravity() - x.gravity() })
	return streams
}

func newStream(a *app.Application, runs []*app.StreamHealth) Stream {
	s := Stream{StreamHealth: runs[len(runs)-1], Runs: len(runs)}
	var life app.Span
	for _, run := range runs {
		life = app.Span{Start: cmp.Or(life.Start, run.FirstBatchAt), End: max(life.End, run.LastBatchAt)}
	}
	tally := flow.NewTally(life, 0)
	for _, run := range runs {
		if run.Status == app.StreamDied || run.Status == app.StreamRestarted {
			s.FailedRuns++
		}
		for _, i := range run.Batches {
			if b := &a.Batches[i]; b.Ran() {
				s.Executed++
				tally.Add(&flow.Batch{
					StartedAt: b.StartedAt, Millis: b.Millis().V, Rows: b.InputRows, BacklogRecords: b.BacklogRecords(), BacklogBytes: b.BacklogBytes(),
					StateRows: b.StateRows, WatermarkLagMillis: b.WatermarkLagMillis(), TriggerMillis: run.TriggerMillis,
				})
			}
		}
	}
	s.Past, s.Steps = tally.Past(), tally.Steps()
	return s
}

func (s *Stream) gravity() int {
	switch {
	case s.Status == app.StreamDied:
		return 3
	case s.Pace == app.PaceFallingBehind:
		return 2
	case s.StateEvidence != "":
		return 1
	}
	return 0
}

// Standing says in a word or two how the stream stands, and why.
func (s *Stream) Standing() (words, evidence string) {
	if s.Status == app.StreamDied {
		return "died", s.Error
	}
	return Words(s.Pace), s.Evidence
}

// Words turns falling_behind into "falling behind".
func Words[S ~string](name S) string { return strings.ReplaceAll(string(name), "_", " ") }

func streamSection(out *grid.Text, streams []Stream, limit int) {
	if len(streams) == 0 {
		return
	}
	table := grid.NewTable("stream", "stands", "status", ">runs", ">batches", ">trigger", "its past", "batch time", "backlog")
	shown := streams[:min(len(streams), limit)]
	for i := range shown {
		s := &shown[i]
		words, evidence := s.Standing()
		table.Row(s.Label(), words, string(s.Status), humanize.Count(s.Runs), humanize.Count(s.Executed), Show(s.TriggerMillis, humanize.Millis), Words(s.Past.Change),
			sparkline(s.Steps, func(step *flow.Step) app.Opt[int64] { return app.Some(step.BatchMillis) }),
			sparkline(s.Steps, func(step *flow.Step) app.Opt[int64] { return cmp.Or(step.BacklogRecords, step.BacklogBytes) }))
		for _, note := range []string{evidence, s.StateEvidence} {
			if note != "" {
				table.Note(note)
			}
		}
		if s.Past.Change != flow.Usual && s.Past.Change != flow.Unknown {
			table.Note(s.Past.Text)
		}
	}
	out.Heading(fmt.Sprintf("Streams, %d of %d", len(shown), len(streams)))
	out.Table(table)
}

// sparkWidth is the most characters of a chart in a terminal.
const sparkWidth = 16

// sparkline draws the peak of each part of the steps, on a scale from zero. What is unknown is a dot.
func sparkline(steps []flow.Step, value func(*flow.Step) app.Opt[int64]) string {
	peaks := make([]app.Opt[int64], min(len(steps), sparkWidth))
	var highest app.Opt[int64]
	for i := range steps {
		if v, peak := value(&steps[i]), &peaks[i*len(peaks)/len(steps)]; v.Valid {
			*peak, highest = app.Some(max(peak.V, v.V)), app.Some(max(highest.V, v.V))
		}
	}
	if !highest.Valid {
		return "-"
	}
	bars := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, len(peaks))
	for i, peak := range peaks {
		if line[i] = '·'; peak.Valid {
			line[i] = bars[int(app.Ratio(peak.V, highest.V).V*float64(len(bars)-1)+0.5)]
		}
	}
	return string(line)
}
