// Package fleetview writes a fleet report as an HTML page, JSON, Markdown or a summary for chat.
package fleetview

import (
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
)

var (
	//go:embed report.html
	bodyHTML string
	//go:embed report.css
	style string
	//go:embed cells.js
	cellsScript string
	//go:embed streams.js
	streamsScript string
	//go:embed overview.js
	overviewScript string
	//go:embed job.js
	jobScript string

	body = page.Templates(nil, bodyHTML)
)

const title = "Spark fleet report"

// WriteJSON writes the report as one JSON object.
func WriteJSON(w io.Writer, r *fleet.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

// WriteHTML writes the report as one page that needs no other file. The
// headlines are in its HTML; its script draws tables and charts from embedded
// data, a page of rows at a time, so that a large fleet stays quick.
func WriteHTML(w io.Writer, r *fleet.Report, dataset string) error {
	p, err := Page(r, dataset, nil, nil)
	if err != nil {
		return err
	}
	return page.Write(w, p)
}

// Page returns the report's page. For a site, form is what the reader asked for.
func Page(r *fleet.Report, dataset string, site *page.Site, form url.Values) (page.Page, error) {
	data := newPageData(r, site)
	parts := sections(r, data)
	p, err := newPage("report", data, map[string]any{
		"Title": title, "Dataset": dataset, "Window": window(r), "Filter": filterWords(r), "Report": r,
		"Tiles": tiles(r), "Sections": parts, "Site": site, "Form": form,
	})
	p.Title = strings.Join(slices.DeleteFunc([]string{title, window(r), filterWords(r)}, func(part string) bool { return part == "" }), ", ")
	for _, section := range parts {
		p.Sections = append(p.Sections, page.Link{Text: section.Tab, Href: "#" + section.ID})
	}
	return p, err
}

// JobPage returns the page of the job that a report was narrowed to.
func JobPage(r *fleet.Report, site *page.Site, form url.Values) (page.Page, error) {
	data := newPageData(r, site)
	data.JobPage, data.Window = true, window(r)
	p, err := newPage("job", data, map[string]any{"Job": r.Job, "Form": form})
	p.Title = r.Job
	return p, err
}

func newPage(name string, data *pageData, view map[string]any) (page.Page, error) {
	html, err := body(name, view)
	return page.Page{Body: html, Data: data, Site: data.Site, Style: template.CSS(style), Script: template.JS(cellsScript + streamsScript + overviewScript + jobScript)}, err
}
