package pages

import (
	"cmp"
	"fmt"
	"net/url"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/fleetview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/internal/humanize"
)

const (
	runsPerPage = 50
	maxRunPages = 200
)

func (r *request) window() (since, until time.Time, err error) {
	return live.ParseWindow(r.word("since"), r.word("until"))
}

func reportPage(r *request) (page.Page, error) {
	since, until, err := r.window()
	if err != nil {
		return page.Page{}, err
	}
	report, err := r.state.Report(r.Context(), since, until, fleet.Filter{Team: r.word("team"), User: r.word("user"), Queue: r.word("queue")})
	if err != nil {
		return page.Page{}, err
	}
	return fleetview.Page(report, r.state.View.Manifest().URL().Display(), r.site, r.form)
}

func jobPage(r *request) (page.Page, error) {
	since, until, err := r.window()
	if err != nil {
		return page.Page{}, err
	}
	run := r.state.Named(r.form.Get("key"))
	if run == nil && r.word("key") != r.form.Get("key") { // a key may end in a space, and so may a paste
		run = r.state.Named(r.word("key"))
	}
	if run == nil {
		return page.Page{}, live.NotFound("no one job has the key or name %q", r.form.Get("key"))
	}
	report, err := r.state.JobReport(r.Context(), run, since, until)
	if err != nil {
		return page.Page{}, err
	}
	return fleetview.JobPage(report, r.site, r.form)
}

func searchPage(r *request) (page.Page, error) {
	query := index.Query{Text: r.word("q"), User: r.word("user"), Team: r.word("team"), Table: r.word("table"), JobKey: r.form.Get("job")}
	number, err := r.pageNumber(maxRunPages)
	if err != nil {
		return page.Page{}, err
	}
	if query.Since, query.Until, err = r.window(); err != nil {
		return page.Page{}, err
	}
	if query.Outcome, err = index.ParseOutcome(r.word("outcome")); err != nil {
		return page.Page{}, live.BadRequest(err)
	}
	skipped := (number - 1) * runsPerPage
	runs, more := r.state.Page(query, skipped, runsPerPage)
	status := fmt.Sprintf("%s–%s", humanize.Count(skipped+1), humanize.Count(skipped+len(runs)))
	switch {
	case len(runs) == 0:
		status = "No run matches"
	case more && number == maxRunPages:
		status += ". For earlier runs, set Until."
	case !more:
		status += " of " + humanize.Count(skipped+len(runs))
	}
	compare := func(e *index.Entry) page.Link { return page.Link{Text: "Compare", Href: r.site.Compare(e.Key(), "")} }
	html, err := body("search", map[string]any{
		"Site": r.site, "Form": r.form, "Total": humanize.Count(r.state.Len()), "Outcomes": index.Outcomes, "Outcome": query.Outcome,
		"Pager": page.NewPager(status, r.form, number, more && number < maxRunPages), "Table": runTable(r.site, runs, "Against the usual", compare),
	})
	return page.Page{Title: searchTitle(r.form), Body: html, Site: r.site}, err
}

func searchTitle(form url.Values) string {
	title := "Runs"
	for _, name := range []string{"q", "job", "user", "team", "table", "outcome"} {
		if value := form.Get(name); value != "" {
			title += ", " + value
		}
	}
	return title
}

// runTable lists runs, each with one more link under a label.
func runTable(site *page.Site, runs []*index.Entry, label string, link func(*index.Entry) page.Link) *page.Table {
	type run = *index.Entry
	return page.NewTable("runs", runs,
		page.Text("Run", page.Name, func(e run) page.Cell {
			cell := page.Cell{Link: page.Link{Text: cmp.Or(e.Name, e.ID, "no name"), Href: site.Run(e.Key())}, Note: e.ID}
			if e.Attempt != "" {
				cell.Note += ", attempt " + e.Attempt
			}
			return cell
		}),
		page.Text("Outcome", page.Tight, func(e run) page.Cell {
			return page.Cell{Badge: string(e.Traits().Outcome), Tone: page.OutcomeTone(e.Traits().Outcome)}
		}),
		page.Time("Started", func(e run) app.Time { return e.StartedAt }),
		page.Number("Duration", page.Millis, run.WallMillis),
		page.Number("Core time", page.CoreMillis, func(e run) app.Opt[int64] { return e.AllocatedCoreMillis }),
		page.Text("Job", page.Name, func(e run) page.Cell {
			return page.Cell{Link: page.Link{Text: e.Traits().JobKey, Href: site.Job(e.Traits().JobKey)}}
		}),
		page.Text("User", "", func(e run) page.Cell { return page.Cell{Link: page.Link{Text: e.Traits().User}, Note: e.Traits().Team} }),
		page.Text(label, page.Tight, func(e run) page.Cell { return page.Cell{Link: link(e)} }),
	).AsFixed()
}
