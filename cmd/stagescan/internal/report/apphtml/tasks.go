package apphtml

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/humanize"
)

const tasksPerPage = 50

type task = *app.TaskRecord

// taskMeasure is a number of each task, by which the list can be sorted.
type taskMeasure struct {
	name, label string // in the address, and on the page
	unit        page.Unit
	of          func(task) app.Opt[int64]
}

func metric(of func(*app.TaskMetrics) int64) func(task) app.Opt[int64] {
	return func(t task) app.Opt[int64] { return app.Opt[int64]{V: of(&t.Metrics), Valid: t.Measured} }
}

var taskMeasures = []taskMeasure{
	{"time", "Time", page.Millis, task.DurationMillis},
	{"gc", "GC", page.Millis, metric(func(m *app.TaskMetrics) int64 { return m.GCMillis })},
	{"delay", "Scheduler delay", page.Millis, task.SchedulerDelayMillis},
	{"wait", "Fetch wait", page.Millis, metric(func(m *app.TaskMetrics) int64 { return m.ShuffleFetchWaitMillis })},
	{"read", "Read", page.Bytes, metric((*app.TaskMetrics).ReadBytes)},
	{"records", "Records", page.Count, metric((*app.TaskMetrics).ReadRecords)},
	{"write", "Shuffle write", page.Bytes, metric(func(m *app.TaskMetrics) int64 { return m.ShuffleWriteBytes })},
	{"spill", "Disk spill", page.Bytes, metric(func(m *app.TaskMetrics) int64 { return m.DiskSpilledBytes })},
}

var (
	byTaskID     = taskMeasure{name: "id", of: func(t task) app.Opt[int64] { return app.Some(t.ID) }}
	taskStatuses = []string{"success", "failed", "killed", "running"}
	unitFormats  = map[page.Unit]func(int64) string{page.Millis: humanize.Millis, page.Bytes: humanize.Bytes, page.Count: humanize.Count[int64]}
)

// TaskChoice says which of a stage's tasks to list.
type TaskChoice struct {
	Status string // in lower case
	On     string // an executor's id or a host
	Sort   string // a measure's name, after a minus sign for the largest first
	Page   int    // from 1

	measure taskMeasure
}

// ParseTaskChoice reads the query of an address.
func ParseTaskChoice(query url.Values, pageNumber int) (TaskChoice, error) {
	word := func(name string) string { return strings.ToLower(strings.TrimSpace(query.Get(name))) }
	c := TaskChoice{Status: word("status"), On: strings.TrimSpace(query.Get("on")), Sort: cmp.Or(word("sort"), "-time"), Page: pageNumber}
	if c.Status != "" && !slices.Contains(taskStatuses, c.Status) {
		return c, fmt.Errorf("status: %q is none of %v", c.Status, taskStatuses)
	}
	for _, measure := range append([]taskMeasure{byTaskID}, taskMeasures...) {
		if measure.name == strings.TrimPrefix(c.Sort, "-") {
			c.measure = measure
			return c, nil
		}
	}
	return c, fmt.Errorf("sort: tasks have no %q", c.Sort)
}

func (c TaskChoice) query(sort string) url.Values {
	query := url.Values{"sort": {sort}}
	for name, value := range map[string]string{"status": c.Status, "on": c.On} {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

func (c TaskChoice) apply(tasks []task) []task {
	tasks = slices.DeleteFunc(slices.Clone(tasks), func(t task) bool {
		elsewhere := c.On != "" && t.ExecutorID != c.On && !strings.EqualFold(t.Host, c.On)
		return elsewhere || (c.Status != "" && !strings.EqualFold(string(t.Status), c.Status))
	})
	sign := int64(1)
	if strings.HasPrefix(c.Sort, "-") {
		sign = -1
	}
	rank := func(t task) int64 {
		if value := c.measure.of(t); value.Valid {
			return sign * value.V
		}
		return math.MaxInt64 // unknown comes last either way
	}
	slices.SortFunc(tasks, func(a, b task) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.ID, b.ID)) })
	return tasks
}

// sortable makes a column's heading sort by a measure: the largest first, or else the other way round.
func (c TaskChoice) sortable(column page.Column[task], name string) page.Column[task] {
	next := "-" + name
	switch c.Sort {
	case name:
		column.Sorted = "ascending"
	case next:
		column.Sorted, next = "descending", name
	}
	column.Href = "?" + c.query(next).Encode()
	return column
}

type tasksView struct {
	stageView
	NoLog     string
	Choice    TaskChoice
	Statuses  []string
	Pager     page.Pager
	TaskTable *page.Table
}

// KeptTasks returns what stands in for [Pages.Tasks] when the log cannot give them, for a reason.
func (p Pages) KeptTasks(i int, reason string) (page.Page, error) {
	return p.tasksPage(tasksView{stageView: p.stageView(i), NoLog: reason})
}

// Tasks returns a page of the tasks of the stage attempt at an index.
func (p Pages) Tasks(i int, all []*app.TaskRecord, choice TaskChoice) (page.Page, error) {
	v := tasksView{stageView: p.stageView(i), Choice: choice, Statuses: taskStatuses}
	v.SpreadTable, v.ExecutorTable = spreadTable(spreadsOf(all)), p.workTable(v.Stage, first(app.WorkByExecutor(all), maxRows))

	chosen := choice.apply(all)
	from := min((choice.Page-1)*tasksPerPage, len(chosen))
	shown := first(chosen[from:], tasksPerPage)
	status := fmt.Sprintf("%s–%s of %s", humanize.Count(from+1), humanize.Count(from+len(shown)), humanize.Count(len(chosen)))
	if len(shown) == 0 {
		status = "No task matches"
	}
	v.Pager = page.NewPager(status, choice.query(choice.Sort), choice.Page, from+len(shown) < len(chosen))

	columns := []page.Column[task]{
		choice.sortable(page.Text("Task", page.Tight, func(t task) page.Cell { return taskCell(t.ID, t.Index, t.Attempt) }), byTaskID.name),
		page.Text("Status", statusWidth(shown, func(t task) string { return t.Error }), func(t task) page.Cell {
			cell := statusCell(t.Status, "")
			if t.Error != "" {
				failure := errorCell(t.Error)
				cell.Note, cell.More = failure.Text, failure.More
			} else if t.Speculative {
				cell.Note = "speculative"
			}
			return cell
		}),
		page.Text("Host", "", func(t task) page.Cell {
			return page.Cell{Link: page.Link{Text: t.Host}, Note: "executor " + t.ExecutorID}
		}),
		page.Time("Launched", func(t task) app.Time { return t.LaunchedAt }),
	}
	for _, measure := range taskMeasures {
		columns = append(columns, choice.sortable(page.Number(measure.label, measure.unit, measure.of), measure.name))
	}
	v.TaskTable = page.NewTable("tasks", shown, columns...).AsFixed()
	return p.tasksPage(v)
}

func (p Pages) tasksPage(v tasksView) (page.Page, error) {
	ref := v.Stage.Ref()
	return p.page("tasks", fmt.Sprintf("Tasks of stage %s of %s", ref, p.Name()), v, p.stageTrail(v.Stage, labelled("stage", p.stageLink(ref))))
}

func spreadsOf(tasks []task) (spreads []spread) {
	for _, measure := range taskMeasures {
		var values []int64
		for _, t := range tasks {
			if value := measure.of(t); value.Valid && t.Status == app.TaskSucceeded {
				values = append(values, value.V)
			}
		}
		if len(values) > 0 {
			spreads = append(spreads, spread{measure.label, unitFormats[measure.unit], app.SpreadOf(values)})
		}
	}
	return spreads
}
