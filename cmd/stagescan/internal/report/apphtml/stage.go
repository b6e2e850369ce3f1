package apphtml

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/humanize"
)

// minSketchBars is how many tasks it takes for their times to have a shape.
const minSketchBars = 5

type stageView struct {
	Pages
	Stage        *app.Stage
	Label, Phase string
	Status       page.Cell
	Related      []page.Link
	Millis       app.Opt[int64]
	Failed       int64
	Own          []finding
	Sketch       []percent // of the slowest task's time

	FailedTable, SlowestTable, SpreadTable, ExecutorTable *page.Table
}

// Sum is a sum over the stage's tasks.
func (v stageView) Sum(value int64) app.Opt[int64] { return v.Stage.Sum(value) }

// Stage returns the page of the stage attempt at an index. It needs no more than the snapshot.
func (p Pages) Stage(i int) (page.Page, error) {
	s := &p.App.Stages[i]
	v := p.stageView(i)
	v.Own = p.findings(func(f *app.Finding) bool { return f.StageID == app.Some(s.ID) && f.StageAttempt.V == s.Attempt })
	v.ExecutorTable = p.workTable(s, s.ByExecutor)
	if s.TaskTimeMillis.N > 0 {
		v.SpreadTable = spreadTable([]spread{
			{"Task time", humanize.Millis, s.TaskTimeMillis}, {"Bytes read", humanize.Bytes, s.ReadBytes}, {"Records read", humanize.Count[int64], s.ReadRecords},
		})
	}
	if len(s.TimeSketch) >= minSketchBars {
		for _, millis := range s.TimeSketch {
			v.Sketch = append(v.Sketch, percent(100*app.Ratio(millis, s.TaskTimeMillis.Max).V))
		}
	}
	return p.page("stage", fmt.Sprintf("Stage %s of %s", s.Ref(), p.Name()), v, p.stageTrail(s))
}

func (p Pages) stageView(i int) stageView {
	s := &p.App.Stages[i]
	v := stageView{
		Pages: p, Stage: s, Label: cmp.Or(p.Identity.Stages[i].Label, s.Name), Status: statusCell(s.Status, s.FailureReason),
		Millis: appview.Running(p.App, s).Millis(), Failed: s.Tasks.Failed - s.Tasks.Resubmitted,
		FailedTable: p.keptTaskTable("failed tasks", s.FailedTasks), SlowestTable: p.keptTaskTable("slowest tasks", s.SlowestTasks()),
	}
	if h := appview.Attribution(p.Analysis, i); h.Phase != app.PhaseUnknown {
		v.Phase = appview.JoinKnown(", ", string(h.Phase), h.SubPhase, h.Table)
	}
	for _, link := range p.stageLinks([]int{s.ID}) {
		if link.Href != "" && link.Text != s.Ref().String() {
			v.Related = append(v.Related, labelled("attempt", link))
		}
	}
	for _, link := range p.stageLinks(s.ParentIDs) {
		v.Related = append(v.Related, labelled("after", link))
	}
	return v
}

func (p Pages) stageTrail(s *app.Stage, more ...page.Link) []page.Link {
	if p.App.QueryOf(s.QueryID) != nil {
		more = slices.Insert(more, 0, labelled("query", p.queryLink(s.QueryID.V)))
	}
	return p.Trail(more...)
}

// keptTaskTable lists tasks that a snapshot keeps.
func (p Pages) keptTaskTable(label string, tasks []app.Task) *page.Table {
	type task = app.Task
	itemized := p.App.Reading.Itemized
	return page.NewTable(label, tasks,
		page.Text("Task", page.Tight, func(t task) page.Cell {
			if !itemized {
				return page.Plain(fmt.Sprint(t.ID))
			}
			return taskCell(t.ID, t.Index, t.Attempt)
		}),
		page.Text("Executor", page.Tight, func(t task) page.Cell { return page.Plain(t.ExecutorID) }),
		page.Text("Host", "", func(t task) page.Cell { return page.Plain(t.Host) }),
		page.Text("Error", page.Prose, func(t task) page.Cell { return errorCell(t.Error) }).If(len(tasks) > 0 && tasks[0].Error != ""),
		page.Time("Launched", func(t task) app.Time { return t.LaunchedAt }),
		page.Number("Time", page.Millis, func(t task) int64 { return t.TimeMillis }),
		// A failed task often reports no metrics, and the snapshot does not say which did.
		page.Number("GC", page.Millis, func(t task) int64 { return t.GCMillis }).If(succeeded(tasks)),
		page.Number("Read", page.Bytes, func(t task) int64 { return t.ReadBytes }).If(succeeded(tasks)),
		page.Number("Records", page.Count, func(t task) int64 { return t.ReadRecords }).If(succeeded(tasks)),
		page.Number("Disk spill", page.Bytes, func(t task) int64 { return t.DiskSpilledBytes }).If(itemized && succeeded(tasks)),
	)
}

func succeeded(tasks []app.Task) bool { return len(tasks) > 0 && tasks[0].Error == "" }

func taskCell(id, index int64, attempt int) page.Cell {
	cell := page.Cell{Link: page.Link{Text: fmt.Sprint(id)}, Note: fmt.Sprint("index ", index)}
	if attempt > 0 {
		cell.Note += fmt.Sprint(", attempt ", attempt)
	}
	return cell
}

func errorCell(message string) page.Cell { return longText(appview.Headline(message), message) }

type spread struct {
	name   string
	format func(int64) string
	app.Spread
}

func spreadTable(spreads []spread) *page.Table {
	column := func(label string, of func(spread) int64) page.Column[spread] {
		return page.Text(label, page.Figure, func(s spread) page.Cell { return page.Plain(s.format(of(s))) })
	}
	return page.NewTable("distributions", spreads,
		page.Text("Of a task", page.Name, func(s spread) page.Cell { return page.Plain(s.name) }),
		column("Least", func(s spread) int64 { return s.Min }), column("25%", func(s spread) int64 { return s.P25 }),
		column("Median", func(s spread) int64 { return s.P50 }), column("75%", func(s spread) int64 { return s.P75 }),
		column("95%", func(s spread) int64 { return s.P95 }), column("Most", func(s spread) int64 { return s.Max }),
	).AsFixed()
}

func (p Pages) workTable(s *app.Stage, executors []app.ExecutorWork) *page.Table {
	type work = app.ExecutorWork
	return page.NewTable("totals by executor", executors,
		page.Text("Executor", page.Tight, func(w work) page.Cell {
			return page.Cell{Link: page.Link{Text: w.ExecutorID, Href: p.Site.Tasks(p.Key, s.Ref(), url.Values{"on": {w.ExecutorID}})}}
		}),
		page.Text("Host", "", func(w work) page.Cell { return page.Plain(w.Host) }),
		page.Number("Tasks", page.Count, func(w work) int64 { return w.Ended() }),
		page.Number("Failed", page.Count, func(w work) int64 { return w.Failed }),
		page.Number("Task time", page.Millis, func(w work) int64 { return w.TaskTimeMillis }),
		page.Number("Mean", page.Millis, func(w work) app.Opt[float64] { return app.Ratio(w.TaskTimeMillis, w.Ended()) }),
		page.Number("GC", page.Millis, func(w work) int64 { return w.GCMillis }),
		page.Number("Read", page.Bytes, func(w work) int64 { return w.ReadBytes() }),
		page.Number("Shuffle write", page.Bytes, func(w work) int64 { return w.ShuffleWriteBytes }),
		page.Number("Disk spill", page.Bytes, func(w work) int64 { return w.DiskSpilledBytes }),
	)
}
