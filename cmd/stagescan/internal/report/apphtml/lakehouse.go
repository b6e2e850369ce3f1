package apphtml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/humanize"
)

func (p Pages) tableCell(t app.Table) page.Cell {
	cell := page.Cell{Link: page.Link{Text: cmp.Or(t.String(), "An unknown table")}, Badge: string(t.Format)}
	if t.String() != "" {
		cell.Href = p.Site.Table(cmp.Or(t.Path, t.Name))
	}
	if t.Name != "" {
		cell.Note = t.Path
	}
	return cell
}

func (p Pages) longestStage(stages []int) (cell page.Cell) {
	if len(stages) > 0 {
		millis := func(i int) int64 { return appview.Running(p.App, &p.App.Stages[i]).Millis().V }
		cell.Link = p.stageLink(p.App.Stages[slices.MaxFunc(stages, func(i, j int) int { return cmp.Compare(millis(i), millis(j)) })].Ref())
	}
	return cell
}

func (p Pages) writeTable() *page.Table {
	type write = app.Write
	writes := appview.OtherWrites(p.Analysis)
	return page.NewTable("Delta and Iceberg writes", writes[max(len(writes)-maxSpans, 0):],
		page.Text("Table", page.Name, func(w write) page.Cell { return p.tableCell(w.Table) }),
		page.Text("Operation", page.Tight, func(w write) page.Cell {
			cell := page.Cell{Link: page.Link{Text: string(w.Operation), Href: p.queryLink(w.QueryID.V).Href}}
			if w.Command != cell.Text {
				cell.Note = w.Command
			}
			if w.Failed {
				cell.Badge, cell.Tone = "failed", "bad"
			}
			return cell
		}),
		page.Time("Started", func(w write) app.Time { return w.Start }),
		page.Text("Longest phase", page.Name, func(w write) page.Cell { return page.Plain(appview.LongestPhase(w.PhaseMillis)) }),
		page.Text("Longest stage", page.Tight, func(w write) page.Cell { return p.longestStage(w.Stages) }),
		page.Number("Elapsed", page.Millis, func(w write) app.Opt[int64] { return w.Millis() }),
		page.Number("On the driver", page.Millis, func(w write) app.Opt[int64] { return w.DriverMillis }),
		page.Number("Rows changed", page.Count, func(w write) app.Opt[int64] { return appview.RowsChanged(&w) }),
		page.Number("Copied", page.Count, func(w write) app.Opt[int64] { return w.RowsCopied }),
	)
}

func (p Pages) useTable() *page.Table {
	type use = appview.TableUse
	return page.NewTable("tables", first(appview.TableUses(p.Analysis), maxRows),
		page.Text("Table", page.Name, func(u use) page.Cell { return p.tableCell(u.Table) }),
		page.Text("Access", page.Tight, func(u use) page.Cell { return page.Plain(string(u.Direction)) }),
		page.Number("Statements", page.Count, func(u use) int64 { return u.Statements }),
		page.Number("Files", page.Count, func(u use) app.Opt[int64] { return u.Files }),
		page.Number("Size", page.Bytes, func(u use) app.Opt[int64] { return u.Bytes }),
		page.Number("Rows", page.Count, func(u use) app.Opt[int64] { return u.Rows }),
		page.Number("Task time", page.Millis, func(u use) app.Opt[int64] { return u.TaskMillis }),
	)
}

func writeBars(writes []app.Write, life app.Span) []bar {
	bars := make([]bar, len(writes))
	for i := range writes {
		w := &writes[i]
		text := strings.ToLower(string(w.Operation)) + " " + w.Table.String()
		bars[i] = bar{
			span: app.Span{Start: w.Start, End: cmp.Or(w.End, life.End)}, Color: "var(--well)", Text: text, Failed: w.Failed,
			Title: text + "\n" + appview.Show(w.Millis(), humanize.Millis),
		}
	}
	return bars
}

// coloursByPhase is false for a run that is mostly queries, whose timeline would be grey.
func coloursByPhase(analysis *app.Analysis) bool {
	return analysis.Hudi != nil || appview.Phased(analysis) && !slices.ContainsFunc(appview.Phases(analysis), func(g appview.Group) bool {
		return g.Name == string(app.PhaseUnknown) && g.Share.V > 0.5
	})
}
