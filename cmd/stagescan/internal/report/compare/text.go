package compare

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/grid"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// sideWidth is the room that each run gets for free text.
const sideWidth = 56

// WriteText writes the comparison for a terminal, with at most topN stages and plans.
func (c *Comparison) WriteText(w io.Writer, topN int) error {
	var out grid.Text
	c.runSection(&out)
	c.totalSection(&out)
	c.stageSection(&out, topN)
	c.settingSection(&out)
	c.planSection(&out, topN)
	_, err := out.WriteTo(w)
	return err
}

func (c *Comparison) runSection(out *grid.Text) {
	table := grid.NewTable("", "A", "B")
	row := func(label string, of func(Run) string) {
		p := pairOf(c.Runs, func(r Run) string { return safetext.Cut(cmp.Or(of(r), "-"), sideWidth) })
		table.Row(label, p.A, p.B)
	}
	row("name", func(r Run) string { return r.AppName })
	row("id", func(r Run) string { return r.AppID })
	row("job", func(r Run) string { return r.JobKey })
	row("started", func(r Run) string { return appview.Moment(r.startedAt) })
	row("outcome", func(r Run) string { return r.Outcome })
	row("findings", func(r Run) string { return strings.Trim(fmt.Sprint(r.Findings), "[]") })
	out.Heading("Runs")
	out.Table(table)
	if !c.SameJob {
		out.Prose("", "The runs have different job keys, so stages may match by chance or not at all.")
	}
	for _, warning := range c.Runs.A.Warnings {
		out.Prose("A: ", warning)
	}
	for _, warning := range c.Runs.B.Warnings {
		out.Prose("B: ", warning)
	}
}

func (c *Comparison) totalSection(out *grid.Text) {
	table := grid.NewTable("", ">A", ">B", ">change", ">ratio")
	for i, m := range c.Totals {
		table.Row(append([]string{totals[i].label}, change(m.Pair, totals[i].format)...)...)
	}
	out.Heading("Totals")
	out.Table(table)

	if len(c.Phases) > 0 {
		table = grid.NewTable("", ">A", ">B", ">change", ">ratio")
		for _, m := range c.Phases {
			table.Row(append([]string{m.Name}, change(m.Pair, humanize.Millis)...)...)
		}
		out.Heading(c.PhaseOwner + " phases, elapsed")
		out.Table(table)
	}
}

// change returns four cells: A, B, their difference and their ratio.
func change(p Pair[number], format func(int64) string) []string {
	cells := []string{appview.Show(p.A, format), appview.Show(p.B, format), "", ""}
	if p.A.Valid && p.B.Valid && p.A != p.B {
		if cells[2] = format(p.B.V - p.A.V); p.B.V > p.A.V {
			cells[2] = "+" + cells[2]
		}
		if p.A.V > 0 {
			cells[3] = fmt.Sprintf("%.2f×", float64(p.B.V)/float64(p.A.V))
		}
	}
	return cells
}

func (c *Comparison) stageSection(out *grid.Text, topN int) {
	table := grid.NewTable("stage", ">A", ">B", ">change", ">task time", ">tasks", ">records read", ">skew")
	matched := 0
	for i := range c.Stages {
		s := &c.Stages[i]
		if s.A != nil && s.B != nil {
			matched++
		}
		if i >= topN {
			continue
		}
		elapsed := change(s.elapsed(), humanize.Millis)
		if s.A == nil {
			elapsed[2] = "only in B"
		} else if s.B == nil {
			elapsed[2] = "only in A"
		}
		table.Row(s.both(stageIDs), elapsed[0], elapsed[1], elapsed[2],
			s.both(func(w *StageWork) string { return humanize.Millis(w.TaskTimeMillis) }),
			s.both(func(w *StageWork) string { return humanize.Count(w.Tasks) }),
			s.both(func(w *StageWork) string { return humanize.Count(w.ReadRecords) }),
			s.both(func(w *StageWork) string { return appview.Show(w.Skew, humanize.Times) }))
		table.Note(safetext.Cut(s.label(), 2*sideWidth))
	}
	out.Heading(fmt.Sprintf("Stages by change in elapsed time: %d matched, %d in one run only", matched, len(c.Stages)-matched))
	out.Table(table)
	more(out, len(c.Stages)-topN)
}

// both writes something of a stage in both runs, once if it is the same.
func (s *Stage) both(of func(*StageWork) string) string {
	p := pairOf(s.Pair, func(w *StageWork) string { return appview.Show(app.Opt[*StageWork]{V: w, Valid: w != nil}, of) })
	if p.A == p.B {
		return p.A
	}
	return p.A + " → " + p.B
}

func (s *Stage) label() string {
	label := cmp.Or(s.B, s.A).Label
	if s.A != nil && s.A.Label != label {
		return s.A.Label + " → " + label
	}
	return label
}

// markOf says how a line of a plan changed, or is empty if it did not.
func markOf(line Pair[string]) string {
	switch {
	case line.A == "":
		return "+"
	case line.B == "":
		return "-"
	case strings.TrimSpace(line.A) != strings.TrimSpace(line.B):
		return "~"
	}
	return ""
}

func stageIDs(w *StageWork) string {
	if len(w.StageIDs) == 1 {
		return fmt.Sprint(w.StageIDs[0])
	}
	return fmt.Sprintf("%d (+%d)", w.StageIDs[0], len(w.StageIDs)-1)
}

func more(out *grid.Text, n int) {
	if n > 0 {
		out.Prose("", fmt.Sprintf("%s more; raise --top-n to see them.", humanize.Count(n)))
	}
}

func (c *Comparison) settingSection(out *grid.Text) {
	table, volatile := grid.NewTable("", "A", "B"), 0
	for _, s := range c.Settings {
		if s.Volatile {
			volatile++
			continue
		}
		a, b := whereTheyDiffer(s.A.Or("(not set)"), s.B.Or("(not set)"))
		table.Row(s.Key, a, b)
	}
	out.Heading("Settings")
	if volatile < len(c.Settings) {
		out.Table(table)
	} else {
		out.Prose("", "No setting changed.")
	}
	if volatile > 0 {
		out.Prose("", fmt.Sprintf("Left out: %s for hosts, ports, ids and the like.", humanize.Plural(volatile, "setting")))
	}
}

// whereTheyDiffer shortens two long values so that their first difference shows.
func whereTheyDiffer(a, b string) (string, string) {
	x, y := []rune(a), []rune(b)
	same := 0
	for same < min(len(x), len(y)) && x[same] == y[same] {
		same++
	}
	if skip := same - sideWidth/4; max(len(x), len(y)) > sideWidth && same > sideWidth/2 {
		a, b = "…"+string(x[skip:]), "…"+string(y[skip:])
	}
	return safetext.Cut(a, sideWidth), safetext.Cut(b, sideWidth)
}

func (c *Comparison) planSection(out *grid.Text, topN int) {
	var changed []*Plan
	var same, alone int
	for i := range c.Plans {
		switch p := &c.Plans[i]; {
		case p.Changed:
			changed = append(changed, p)
		case p.A == nil || p.B == nil:
			alone++
		default:
			same++
		}
	}
	if len(c.Plans) == 0 {
		return
	}
	out.Heading(fmt.Sprintf("Plans: %d changed, %d the same, %d in one run only", len(changed), same, alone))
	for _, p := range changed[:min(topN, len(changed))] {
		titles := pairOf(p.Pair, func(e *Execution) string {
			return safetext.Cut(fmt.Sprintf("query %d: %s", e.QueryID, e.Description), sideWidth)
		})
		table := grid.NewTable("", "A, "+titles.A, "B, "+titles.B)
		for _, line := range p.Lines {
			table.Row(markOf(line), safetext.Cut(line.A, sideWidth), safetext.Cut(line.B, sideWidth))
		}
		out.Table(table)
	}
	more(out, len(changed)-topN)
}
