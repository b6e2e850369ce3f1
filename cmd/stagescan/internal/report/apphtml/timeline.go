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
	Scales []scale
	Tracks []track
	Legend []swatch
	// ByPhase says that its colours stand for phases.
	ByPhase bool
	// Activity is a gradient of the colour that was at work at each moment.
	Activity template.CSS
	// MoreExecutors and MoreSpans count those left out.
	MoreExecutors, MoreSpans int
}

// HasFailures reports whether any bar is marked.
func (t timeline) HasFailures() bool {
	return slices.ContainsFunc(t.Tracks, func(tr track) bool { return slices.ContainsFunc(tr.Bars, func(b bar) bool { return b.Failed }) })
}

// scale is the ticks for one zoom.
type scale struct {
	Zoom  int
	Ticks []tick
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
	Href        string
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
	// ticksPerWidth is as many labels as fit a phone.
	ticksPerWidth = 6
	neutral       = template.CSS("var(--neutral)")
)

func (p Pages) timeline(stages []int) timeline {
	analysis, a := p.Analysis, p.App
	life := a.Lifetime()
	life.Start = min(life.Start, cmp.Or(a.FirstEventAt, life.Start)) // executors can register before the start event
	if life.Millis().V == 0 {
		return timeline{}
	}
	t := timeline{MoreExecutors: max(len(a.Executors)-maxExecutors, 0)}
	for _, zoom := range []int{1, 4, 16, 64} { // app.css has a rule for each
		cutOff := func(t tick) bool { return t.Left > 100-percent(4)/percent(zoom) }
		t.Scales = append(t.Scales, scale{zoom, slices.DeleteFunc(ticks(life, ticksPerWidth*int64(zoom)), cutOff)})
	}
	colorOf := t.palette(analysis)

	var stageBars []bar
	for _, i := range stages {
		s := &a.Stages[i]
		span, status, label := appview.Running(a, s), statusCell(s.Status, s.FailureReason), analysis.Identity.Stages[i].Label
		title := fmt.Sprintf("Stage %s: %s\n%s, %s, %s", s.Ref(), label, status.Badge, appview.Show(span.Millis(), humanize.Millis), humanize.Plural(s.Tasks.Seen(), "task"))
		stageBars = append(stageBars, bar{
			span: span, Color: colorOf(i), Text: label, Failed: status.Badge == "failed",
			Title: appview.JoinKnown("\n", title, status.Note), Href: p.Site.Stage(p.Key, s.Ref()),
		})
	}
	if h := analysis.Hudi; h != nil {
		t.MoreSpans = max(len(h.Spans)-maxSpans, 0)
		t.add("spans", "Hudi", life, spanBars(h.Spans[t.MoreSpans:]))
	}
	if writes := appview.OtherWrites(analysis); len(writes) > 0 {
		earlier := max(len(writes)-maxSpans, 0)
		t.MoreSpans += earlier
		t.add("spans", "Writes", life, writeBars(writes[earlier:], life))
	}
	t.Activity = activity(t.add("stages", "Stages", life, stageBars))
	t.add("executors", "Executors", life, executorBars(a.Executors[:min(len(a.Executors), maxExecutors)], life))
	return t
}

// palette fills the legend and returns each stage's colour: that of its
// phase, or else that of its job's description or call site.
func (t *timeline) palette(analysis *app.Analysis) func(stage int) template.CSS {
	if t.ByPhase = coloursByPhase(analysis); t.ByPhase {
		for _, g := range appview.Phases(analysis) {
			t.Legend = append(t.Legend, swatch{page.PhaseColor(app.Phase(g.Name)), g.Name})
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

func spanName(s *app.HudiSpan) string {
	return cmp.Or(s.WriteType, strings.ToLower(string(s.Operation))) + " " + s.Table
}

func spanBars(spans []app.HudiSpan) []bar {
	bars := make([]bar, len(spans))
	for i := range spans {
		s := &spans[i]
		text := spanName(s)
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

const (
	second = 1000
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

var tickSteps = []int64{
	1, 2, 5, 10, 20, 50, 100, 200, 500, second, 2 * second, 5 * second, 10 * second, 20 * second, 30 * second,
	minute, 2 * minute, 5 * minute, 10 * minute, 20 * minute, 30 * minute, hour, 2 * hour, 4 * hour, 8 * hour, 12 * hour, day, 2 * day, 5 * day, 10 * day, 30 * day,
}

// ticks marks the time since the start, at a round interval that gives at most so many.
func ticks(life app.Span, most int64) (marks []tick) {
	length := life.Millis().V
	step := (length/day/(most-1) + 1) * day
	if i := slices.IndexFunc(tickSteps, func(step int64) bool { return length/step < most }); i >= 0 {
		step = tickSteps[i]
	}
	for at := int64(0); at <= length; at += step {
		marks = append(marks, tick{position(life.Start+app.Time(at), life), offsetText(at)})
	}
	return marks
}

// offsetText writes a round time exactly, such as "1h 30m" or "2.5s".
func offsetText(millis int64) string {
	var parts []string
	for _, unit := range []struct {
		millis int64
		name   string
	}{{day, "d"}, {hour, "h"}, {minute, "m"}} {
		if millis >= unit.millis {
			parts, millis = append(parts, fmt.Sprint(millis/unit.millis, unit.name)), millis%unit.millis
		}
	}
	if millis > 0 || len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("%gs", float64(millis)/second))
	}
	return strings.Join(parts, " ")
}
