// Package apphtml shows one application as pages: the run, and for a server also each of its
// queries and stages. The run's page works offline too, where it has no links but some plans.
package apphtml

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

var (
	//go:embed run.html
	runHTML string
	//go:embed query.html
	queryHTML string
	//go:embed stage.html
	stageHTML string
	//go:embed app.css
	style string
	//go:embed timeline.js
	timelineScript string
	//go:embed streams.js
	streamsScript string

	body = page.Templates(helpers, runHTML, queryHTML, stageHTML)
)

// Pages makes the pages of one run.
type Pages struct {
	*app.Analysis
	Site *page.Site // nil for a file
}

// Write writes the run's page as a file.
func Write(w io.Writer, analysis *app.Analysis) error {
	p, err := Pages{Analysis: analysis}.Run(nil, analysis.Timelines)
	if err != nil {
		return err
	}
	return page.Write(w, p)
}

// Name is what the run is called.
func (p Pages) Name() string { return cmp.Or(p.App.Name, p.App.ID, "Spark application") }

// Sum is a sum over tasks, which is unknown if the log has none of them.
func (p Pages) Sum(value int64) app.Opt[int64] { return p.App.Usage.Sum(value) }

// Trail leads from the job down to the run, and on through more links.
func (p Pages) Trail(more ...page.Link) []page.Link {
	return append([]page.Link{
		{Text: safetext.Cut(p.Identity.JobKey, 60), Href: p.Site.Job(p.Identity.JobKey)},
		{Text: cmp.Or(p.App.ID, "run"), Href: p.Site.Run(p.Key)},
	}, more...)
}

func (p Pages) page(name, title string, view any, trail []page.Link) (page.Page, error) {
	html, err := body(name, view)
	if p.Site == nil {
		trail = nil
	}
	return page.Page{Title: title, Body: html, Style: template.CSS(style), Script: template.JS(timelineScript + streamsScript), Site: p.Site, Trail: trail}, err
}

func (p Pages) stageLink(ref app.StageRef) page.Link {
	return page.Link{Text: ref.String(), Href: p.Site.Stage(p.Key, ref)}
}

func (p Pages) queryLink(id int64) page.Link {
	link := page.Link{Text: fmt.Sprint(id)}
	if p.App.Query(id) != nil {
		link.Href = p.Site.Query(p.Key, id)
	}
	return link
}

func labelled(label string, link page.Link) page.Link {
	link.Text = label + " " + link.Text
	return link
}

// finding is a finding with a link to what it concerns.
type finding struct {
	*app.Finding
	Subject page.Link
}

// Finding is for the template, which has only values.
func (p Pages) Finding(f app.Finding) finding { //nolint:revive // only the template calls it
	subject := page.Link{Text: appview.Subject(&f)}
	if f.StageID.Valid {
		subject.Href = p.Site.Stage(p.Key, app.StageRef{ID: f.StageID.V, Attempt: f.StageAttempt.V})
	} else if f.QueryID.Valid {
		subject.Href = p.queryLink(f.QueryID.V).Href
	}
	return finding{&f, subject}
}

func (p Pages) findings(concerns func(*app.Finding) bool) (list []finding) {
	for i := range p.Findings {
		if concerns(&p.Findings[i]) {
			list = append(list, p.Finding(p.Findings[i]))
		}
	}
	return list
}

func optional[T any](format func(T) string) func(app.Opt[T]) string {
	return func(value app.Opt[T]) string { return appview.Show(value, format) }
}

var helpers = template.FuncMap{
	"millis": humanize.Millis, "coreMillis": humanize.CoreMillis, "count": humanize.Count[int64],
	"plural": humanize.Plural[int], "plural64": humanize.Plural[int64], "moment": appview.Moment, "cut": safetext.Cut,
	"optMillis": optional(humanize.Millis), "optCores": optional(humanize.CoreMillis), "optBytes": optional(humanize.Bytes),
	"optCount": optional(humanize.Count[int64]), "optPercent": optional(humanize.Percent), "optTimes": optional(humanize.Times),
	"tone": page.OutcomeTone,
	"part": func(shown, all int) string {
		if shown == all {
			return ""
		}
		return fmt.Sprintf("The %s that took longest, of %s.", humanize.Count(shown), humanize.Count(all))
	},
}
