package apphtml

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// timeline is laid out here, in percent of the run, so that it needs no script and fits any width.
type timeline struct {
	Ticks  []tick
	Tracks []track
	Legend []swatch
	// Activity is a gradient of the colour that was at work at each moment.
	Activity template.CSS
	// MoreExecutors and MoreSpans count those left out.
	MoreExecutors, MoreSpans int
}

type tick struct {
	Left  percent
	Label string
}

type swatch struct {
	Color template.CSS
	Label string
}

// track is a labelled band of bars, in as many lanes as overlap.
type track struct {
	Class, Label string
	Lanes        int
	Bars         []bar
}

type bar struct {
	Left, Width percent
	Lane        int
	Color       template.CSS
	Text, Title string
	Failed      bool

	span app.Span
}

// Right is the distance from the bar's end to the run's.
func (b bar) Right() percent { return max(100-b.Left-b.Width, 0) }

type percent float64

func (p percent) String() string { return fmt.Sprintf("%.3f%%", float64(p)) }

const (
	maxLanes     = 40
	maxExecutors = 200
	maxSpans     = 2000
	neutral      = template.CSS("var(--neutral)")
)

func newTimeline(analysis *app.Analysis, stages []int) timeline {
	a := analysis.App
	life := a.Lifetime()
	life.Start = min(life.Start, cmp.Or(a.FirstEventAt, life.Start)) // executors can register before the start event
	if life.Millis().V == 0 {
		return timeline{}
	}
	t := timeline{Ticks: ticks(life), MoreExecutors: max(len(a.Executors)-maxExecutors, 0)}
	colorOf := t.palette(analysis)

	var stageBars []bar
	for _, i := range stages {
		s := &a.Stages[i]
		span := appview.Running(a, s)
		stageBars = append(stageBars, bar{
			span: span, Color: colorOf(i), Text: analysis.Identity.Stages[i].Label, Failed: s.Status == app.StageFailed,
			Title: fmt.Sprintf("Stage %s, %s\n%s\n%s, %s", stageName(s), strings.ToLower(string(s.Status)), analysis.Identity.Stages[i].Label,
				appview.Show(span.Millis(), humanize.Millis), humanize.Plural(s.Tasks.Seen(), "task")),
		})
	}
	if h := analysis.Hudi; h != nil {
		t.MoreSpans = max(len(h.Spans)-maxSpans, 0)
		t.add("spans", "Hudi", life, spanBars(h.Spans[t.MoreSpans:]))
	}
	t.Activity = activity(t.add("stages", "Stages", life, stageBars))
	t.add("executors", "Executors", life, executorBars(a.Executors[:min(len(a.Executors), maxExecutors)], life))
	return t
}

// palette fills the legend and returns each stage's colour: that of its Hudi
// phase, or outside Hudi that of its job's description or call site.
func (t *timeline) palette(analysis *app.Analysis) func(stage int) template.CSS {
	if analysis.Hudi != nil {
		for _, g := range appview.Phases(analysis) {
			t.Legend = append(t.Legend, swatch{page.PhaseColor(app.HudiPhase(g.Name)), g.Name})
		}
		return func(i int) template.CSS { return page.PhaseColor(appview.Attribution(analysis, i).Phase) }
	}
	const colors, listingJob = 10, "Listing leaf files and directories"
	a := analysis.App
	nameOf := func(i int) string {
		name, _, _ := strings.Cut(strings.TrimSpace(cmp.Or(a.Stages[i].Description, a.Stages[i].Name)), "\n")
		if strings.HasPrefix(name, listingJob) {
			return listingJob // without the paths, which would give each its own colour
		}
		return safetext.Cut(name, 60)
	}
	assigned := map[string]template.CSS{}
	for _, i := range appview.LongestStages(a) {
		if name := nameOf(i); assigned[name] == "" {
			if len(assigned) == colors {
				t.Legend = append(t.Legend, swatch{neutral, "other"})
				break
			}
			assigned[name] = page.Color(len(assigned))
			t.Legend = append(t.Legend, swatch{assigned[name], name})
		}
	}
	return func(i int) template.CSS { return cmp.Or(assigned[nameOf(i)], neutral) }
}

func spanBars(spans []app.HudiSpan) []bar {
	bars := make([]bar, len(spans))
	for i := range spans {
		s := &spans[i]
		text := cmp.Or(s.WriteType, strings.ToLower(string(s.Operation))) + " " + s.Table
		bars[i] = bar{
			span: s.Span, Color: "var(--well)", Text: text, Failed: s.Failed,
			Title: strings.TrimSpace(text + "\n" + appview.Show(s.Millis(), humanize.Millis) + "\n" + s.Instant),
		}
	}
	return bars
}

func executorBars(executors []app.Executor, life app.Span) []bar {
	bars := make([]bar, len(executors))
	for i := range executors {
		e := &executors[i]
		bars[i] = bar{
			span: app.Span{Start: cmp.Or(e.AddedAt, life.Start), End: cmp.Or(e.RemovedAt, life.End)}, Failed: e.LostTasks > 0,
			Title: strings.TrimSpace(fmt.Sprintf("Executor %s on %s\n%s, %s failed, %s lost\n%s", e.ID, e.Host,
				humanize.Plural(e.Tasks, "task"), humanize.Count(e.FailedTasks), humanize.Count(e.LostTasks), safetext.Cut(e.RemovedReason, 200))),
		}
	}
	return bars
}

// add places bars, each in the first lane that is free, and returns those that have a place in time.
func (t *timeline) add(class, label string, life app.Span, bars []bar) []bar {
	bars = slices.DeleteFunc(bars, func(b bar) bool { return !b.span.Millis().Valid })
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(a.span.Start, b.span.Start) })
	limit := maxLanes
	if class == "executors" {
		limit = maxExecutors
	}
	var freeAt []app.Time
	for i := range bars {
		b := &bars[i]
		b.Left = position(b.span.Start, life)
		b.Width = position(b.span.End, life) - b.Left
		b.Lane = slices.IndexFunc(freeAt, func(at app.Time) bool { return at <= b.span.Start })
		switch {
		case b.Lane >= 0:
		case len(freeAt) < limit:
			b.Lane, freeAt = len(freeAt), append(freeAt, 0)
		default:
			b.Lane = slices.Index(freeAt, slices.Min(freeAt))
		}
		freeAt[b.Lane] = max(freeAt[b.Lane], b.span.End)
	}
	if len(bars) > 0 {
		t.Tracks = append(t.Tracks, track{class, label, len(freeAt), bars})
	}
	return bars
}

func position(at app.Time, life app.Span) percent {
	return percent(min(max(100*float64(at-life.Start)/float64(life.End-life.Start), 0), 100))
}

// activity paints the run in slices, each in the colour of the stage that began last in it.
func activity(stages []bar) template.CSS {
	const count = 1000
	var colors [count]template.CSS
	for _, b := range stages {
		for i := int(b.Left*count/100 + 0.5); i < int((b.Left+b.Width)*count/100+0.5) && i < count; i++ {
			colors[i] = b.Color
		}
	}
	stops := []string{"to right"}
	for from, to := 0, 1; to <= count; to++ {
		if to == count || colors[to] != colors[from] {
			stops = append(stops, fmt.Sprintf("%s %s %s", cmp.Or(colors[from], "var(--line)"), percent(from)*100/count, percent(to)*100/count))
			from = to
		}
	}
	return template.CSS("linear-gradient(" + strings.Join(stops, ", ") + ")")
}

// ticks marks the time since the start, at a round interval that gives at most six.
func ticks(life app.Span) []tick {
	units := []struct {
		name   string
		millis int64
		steps  []int64
	}{
		{"ms", 1, []int64{10, 50, 200, 500}}, {"s", 1000, []int64{1, 2, 5, 10, 20, 30}},
		{"min", 60_000, []int64{1, 2, 5, 10, 20, 30}}, {"h", 3_600_000, []int64{1, 2, 4, 8, 12}},
		{"d", 86_400_000, []int64{1, 2, 5, 10, 30, life.Millis().V/86_400_000/5 + 1}},
	}
	length := life.Millis().V
	for _, unit := range units {
		for _, step := range unit.steps {
			if length/(step*unit.millis) >= 6 {
				continue
			}
			var marks []tick
			for n := range length/(step*unit.millis) + 1 {
				marks = append(marks, tick{position(life.Start+app.Time(n*step*unit.millis), life), fmt.Sprintf("%d %s", n*step, unit.name)})
			}
			return marks
		}
	}
	return nil
}
