package apphtml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/safetext"
)

// noteWidth is where the small print of a cell is cut.
const noteWidth = 200

// statusCell shows how a stage, job or query ended, with the reason for a failure.
func statusCell[S ~string](status S, reason string) page.Cell {
	cell := page.Cell{Badge: appview.StatusWord(status, reason), Note: safetext.Cut(appview.Headline(reason), noteWidth)}
	cell.Tone = map[string]string{"failed": "bad", "running": "warn", "active": "warn", "killed": "warn"}[cell.Badge]
	return cell
}

// statusWidth makes room for reasons, if there are any.
func statusWidth[T any](items []T, reason func(T) string) page.Width {
	if slices.ContainsFunc(items, func(item T) bool { return reason(item) != "" }) {
		return page.Name
	}
	return page.Tight
}

// stageTable lists the stages at some indexes.
func (p Pages) stageTable(indexes []int) *page.Table {
	stage := func(i int) *app.Stage { return &p.App.Stages[i] }
	sum := func(label string, unit page.Unit, of func(*app.Stage) int64) page.Column[int] {
		return page.Number(label, unit, func(i int) app.Opt[int64] { return stage(i).Sum(of(stage(i))) })
	}
	table := page.NewTable("stages", indexes,
		page.Text("Stage", page.Tight, func(i int) page.Cell { return page.Cell{Link: p.stageLink(stage(i).Ref())} }),
		page.Text("Work", page.Prose, func(i int) page.Cell {
			cell := page.Cell{Link: page.Link{Text: p.Identity.Stages[i].Label}, Note: safetext.Cut(stage(i).Description, 120)}
			if phase := appview.Attribution(p.Analysis, i).Phase; p.Hudi != nil || phase != app.PhaseUnknown {
				cell.Color, cell.Badge = page.PhaseColor(phase), string(phase)
			}
			return cell
		}),
		page.Text("Status", statusWidth(indexes, func(i int) string { return stage(i).FailureReason }), func(i int) page.Cell {
			return statusCell(stage(i).Status, stage(i).FailureReason)
		}),
		page.Number("Duration", page.Millis, func(i int) app.Opt[int64] { return appview.Running(p.App, stage(i)).Millis() }),
		sum("Tasks", page.Count, func(s *app.Stage) int64 { return s.Tasks.Seen() }),
		sum("Task time", page.Millis, func(s *app.Stage) int64 { return s.Metrics.TaskTimeMillis }),
		page.Number("Skew", page.Ratio, func(i int) app.Opt[float64] { return stage(i).TaskTimeMillis.Skew() }),
		sum("Read", page.Bytes, func(s *app.Stage) int64 { return s.Metrics.ReadBytes() }),
		sum("Shuffle write", page.Bytes, func(s *app.Stage) int64 { return s.Metrics.ShuffleWriteBytes }),
		sum("Disk spill", page.Bytes, func(s *app.Stage) int64 { return s.Metrics.DiskSpilledBytes }),
	)
	if table != nil {
		table.PageSize = 15
	}
	return table
}

func (p Pages) queryTable(queries []appview.QueryWork) *page.Table {
	type query = appview.QueryWork
	return page.NewTable("queries", queries,
		page.Text("Query", page.Tight, func(q query) page.Cell { return page.Cell{Link: p.queryLink(q.ID)} }),
		page.Text("Description", page.Prose, func(q query) page.Cell { return page.Plain(safetext.Cut(q.Description, noteWidth)) }),
		page.Text("Status", statusWidth(queries, func(q query) string { return q.Reason }), func(q query) page.Cell { return statusCell(q.Status, q.Reason) }),
		page.Number("Duration", page.Millis, func(q query) app.Opt[int64] { return q.Millis }),
		page.Number("Stages", page.Count, func(q query) int { return len(q.Stages) }),
		page.Number("Task time", page.Millis, func(q query) app.Opt[int64] { return p.Sum(q.Metrics.TaskTimeMillis) }),
		page.Number("Input", page.Bytes, func(q query) app.Opt[int64] { return p.Sum(q.Metrics.InputBytes) }),
		page.Number("Shuffle write", page.Bytes, func(q query) app.Opt[int64] { return p.Sum(q.Metrics.ShuffleWriteBytes) }),
		page.Number("Disk spill", page.Bytes, func(q query) app.Opt[int64] { return p.Sum(q.Metrics.DiskSpilledBytes) }),
	)
}

func (p Pages) jobTable() *page.Table {
	type job = *app.Job
	millis := func(j job) app.Opt[int64] {
		return app.Span{Start: j.SubmittedAt, End: cmp.Or(j.CompletedAt, p.App.Lifetime().End)}.Millis()
	}
	jobs := make([]job, len(p.App.Jobs))
	for i := range jobs {
		jobs[i] = &p.App.Jobs[i]
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(millis(b).V, millis(a).V) })
	jobs = first(jobs, maxRows)
	return page.NewTable("Spark jobs", jobs,
		page.Text("Job", page.Tight, func(j job) page.Cell { return page.Plain(fmt.Sprint(j.ID)) }),
		page.Text("Description", page.Prose, func(j job) page.Cell {
			name := j.Description
			if len(j.StageIDs) > 0 {
				if from, to := p.App.Attempts(slices.Max(j.StageIDs)); from < to {
					name = cmp.Or(name, p.App.Stages[from].Name)
				}
			}
			return page.Plain(safetext.Cut(name, noteWidth))
		}),
		page.Text("Status", statusWidth(jobs, func(j job) string { return j.FailureReason }), func(j job) page.Cell { return statusCell(j.Status, j.FailureReason) }),
		page.Text("Stages that ran", "", func(j job) page.Cell { return page.Cell{Links: p.stageLinks(j.StageIDs)} }),
		page.Text("Query", page.Tight, func(j job) (cell page.Cell) {
			if j.QueryID.Valid {
				cell.Link = p.queryLink(j.QueryID.V)
			}
			return cell
		}).If(len(p.App.Queries) > 0),
		page.Time("Submitted", func(j job) app.Time { return j.SubmittedAt }),
		page.Number("Duration", page.Millis, millis),
	)
}

func (p Pages) executorTable() *page.Table {
	type executor = *app.Executor
	executors, itemized := first(appview.BusiestExecutors(p.App), maxRows), p.App.Reading.Itemized
	sum := func(label string, unit page.Unit, of func(executor) int64) page.Column[executor] {
		return page.Number(label, unit, func(e executor) app.Opt[int64] { return p.Sum(of(e)) })
	}
	return page.NewTable("executors", executors,
		page.Text("Executor", page.Tight, func(e executor) page.Cell { return page.Plain(e.ID) }),
		page.Text("Host", page.Name, func(e executor) page.Cell {
			cell := page.Cell{Link: page.Link{Text: e.Host}, Note: safetext.Cut(appview.Headline(e.RemovedReason), noteWidth)}
			if e.LostTasks > 0 {
				cell.Badge, cell.Tone = "lost", "bad"
			} else if e.RemovedAt.Known() {
				cell.Badge = "removed"
			}
			return cell
		}),
		page.Number("Cores", page.Count, func(e executor) app.Opt[int64] { return e.Cores }),
		page.Number("Life", page.Millis, func(e executor) app.Opt[int64] { return appview.ExecutorLife(p.App, e).Millis() }),
		sum("Tasks", page.Count, func(e executor) int64 { return e.Tasks }),
		sum("Failed", page.Count, func(e executor) int64 { return e.FailedTasks }),
		sum("Task time", page.Millis, func(e executor) int64 { return e.TaskTimeMillis }),
		sum("GC", page.Millis, func(e executor) int64 { return e.Work.GCMillis }).If(itemized),
		sum("Read", page.Bytes, func(e executor) int64 { return e.Work.ReadBytes() }).If(itemized),
		sum("Disk spill", page.Bytes, func(e executor) int64 { return e.Work.DiskSpilledBytes }).If(itemized),
		page.Number("Heap", page.Bytes, func(e executor) app.Opt[int64] { return e.MemoryBytes }),
		page.Number("Peak heap", page.Bytes, func(e executor) app.Opt[int64] { return e.PeakHeapBytes }),
	)
}

func settingTable(settings app.Properties) *page.Table {
	return page.NewTable("settings", settings,
		page.Text("Setting", page.Prose, func(s app.Property) page.Cell { return page.Plain(s.Key) }),
		page.Text("Value", page.Wide, func(s app.Property) page.Cell { return longText(s.Value, s.Value) }),
	)
}

// longText shows the start of a text, and on request the whole that it is from.
func longText(text, whole string) page.Cell {
	const maxWhole = 8000
	cell := page.Plain(safetext.Cut(text, noteWidth))
	if cell.Text != strings.TrimSpace(whole) && cell.Text != whole {
		cell.More = safetext.Cut(whole, maxWhole)
	}
	return cell
}
