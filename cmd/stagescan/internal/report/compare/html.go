package compare

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

var (
	//go:embed compare.html
	bodyHTML string

	body = page.Templates(template.FuncMap{"moment": appview.Moment, "tone": page.OutcomeTone, "mark": markOf, "plural": humanize.Plural[int]}, bodyHTML)
)

// These bound the page.
const (
	maxStages    = 2000
	maxPlans     = 20
	maxPlanLines = 500
)

// Page returns the comparison of a run with a baseline as a page. Others lead to more baselines, and usual says that this is one of them.
func Page(site *page.Site, baseline, run *app.Analysis, usual bool, others *page.Table) (page.Page, error) {
	c, keys := New(baseline, run), Pair[string]{baseline.Key, run.Key}
	view := map[string]any{
		"Site": site, "Baseline": baseline, "Run": run, "Usual": usual, "Others": others, "Comparison": c,
		"Totals": c.totalTable(), "PhaseOwner": c.PhaseOwner, "Phases": measureTable(c.PhaseOwner+" phases", c.Phases, func(i int) (string, func(int64) string) { return c.Phases[i].Name, humanize.Millis }),
		"Stages": c.stageTable(site, keys), "MoreStages": max(len(c.Stages)-maxStages, 0), "Settings": c.settingTable(),
	}
	changed := slices.DeleteFunc(slices.Clone(c.Plans), func(p Plan) bool { return !p.Changed })
	for i := range changed {
		if len(changed[i].Lines) > maxPlanLines {
			changed[i].Lines = append(changed[i].Lines[:maxPlanLines], Pair[string]{"…", "…"})
		}
	}
	view["Plans"], view["MorePlans"] = changed[:min(len(changed), maxPlans)], max(len(changed)-maxPlans, 0)
	html, err := body("compare", view)
	return page.Page{Title: fmt.Sprintf("%s beside %s", run.App.ID, baseline.App.ID), Body: html, Site: site}, err
}

func (c *Comparison) totalTable() *page.Table {
	return measureTable("totals", c.Totals, func(i int) (string, func(int64) string) { return totals[i].label, totals[i].format })
}

func measureTable(label string, measures []Measure, describe func(i int) (name string, format func(int64) string)) *page.Table {
	var rows [][]string
	for i, m := range measures {
		name, format := describe(i)
		rows = append(rows, append([]string{name}, change(m.Pair, format)...))
	}
	column := func(i int, label string, width page.Width) page.Column[[]string] {
		return page.Text(label, width, func(row []string) page.Cell { return page.Plain(row[i]) })
	}
	return page.NewTable(label, rows,
		column(0, "Measure", page.Name), column(1, "Baseline", page.Figure), column(2, "This run", page.Figure), column(3, "Change", page.Figure), column(4, "Ratio", page.Figure),
	).AsFixed()
}

func (c *Comparison) stageTable(site *page.Site, keys Pair[string]) *page.Table {
	link := func(label, key string, w *StageWork) []page.Link {
		if w == nil {
			return nil
		}
		return []page.Link{{Text: label + stageIDs(w), Href: site.LongestAttempt(key, w.longestID)}}
	}
	both := func(label string, of func(*StageWork) string) page.Column[Stage] {
		return page.Text(label, page.Figure, func(s Stage) page.Cell { return page.Plain(s.both(of)) })
	}
	return page.NewTable("stages", c.Stages[:min(len(c.Stages), maxStages)],
		page.Text("Work", page.Prose, func(s Stage) page.Cell {
			cell := page.Plain(s.label())
			if s.A == nil {
				cell.Badge, cell.Tone = "new", "warn"
			} else if s.B == nil {
				cell.Badge = "gone"
			}
			return cell
		}),
		page.Text("Stage", "", func(s Stage) page.Cell {
			return page.Cell{Links: append(link("", keys.B, s.B), link("was ", keys.A, s.A)...)}
		}),
		page.Number("Baseline", page.Millis, func(s Stage) number { return s.elapsed().A }),
		page.Number("This run", page.Millis, func(s Stage) number { return s.elapsed().B }),
		page.Number("Change", page.Millis, func(s Stage) int64 { return s.elapsed().B.V - s.elapsed().A.V }),
		both("Tasks", func(w *StageWork) string { return humanize.Count(w.Tasks) }),
		both("Records read", func(w *StageWork) string { return humanize.Count(w.ReadRecords) }),
		both("Skew", func(w *StageWork) string { return appview.Show(w.Skew, humanize.Times) }),
	)
}

func (c *Comparison) settingTable() *page.Table {
	value := func(text app.Opt[string]) page.Cell {
		return page.Plain(safetext.Cut(cmp.Or(text.Or("(not set)"), "(empty)"), 1000))
	}
	return page.NewTable("settings", slices.DeleteFunc(slices.Clone(c.Settings), func(s Setting) bool { return s.Volatile }),
		page.Text("Setting", page.Prose, func(s Setting) page.Cell { return page.Plain(s.Key) }),
		page.Text("Baseline", page.Prose, func(s Setting) page.Cell { return value(s.A) }),
		page.Text("This run", page.Prose, func(s Setting) page.Cell { return value(s.B) }),
	)
}
