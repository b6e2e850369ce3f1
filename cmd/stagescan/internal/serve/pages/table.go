package pages

import (
	"errors"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

// mostTableJobs bounds the page of a table that every job reads.
const mostTableJobs = 2000

func tablePage(r *request) (page.Page, error) {
	name := r.word("name")
	if name == "" {
		return page.Page{}, live.BadRequest(errors.New("name: give a table's name or path"))
	}
	tables, err := r.state.Table(r.Context(), name)
	if err != nil {
		return page.Page{}, err
	}
	type view struct {
		fleet.TableJobs
		Writers, Readers *page.Table
	}
	var views []view
	for _, t := range tables {
		var writers, readers []fleet.TableJob
		for _, job := range t.Jobs[:min(len(t.Jobs), mostTableJobs)] {
			if job.Operation == app.OperationRead {
				readers = append(readers, job)
			} else {
				writers = append(writers, job)
			}
		}
		name = t.Name
		views = append(views, view{t, tableJobs(r.site, "writers", writers), tableJobs(r.site, "readers", readers)})
	}
	html, err := body("table", map[string]any{"Name": name, "Tables": views})
	return page.Page{Title: name, Body: html, Site: r.site}, err
}

func tableJobs(site *page.Site, label string, jobs []fleet.TableJob) *page.Table {
	type job = fleet.TableJob
	return page.NewTable(label, jobs,
		page.Text("Job", page.Name, func(j job) page.Cell { return page.Cell{Link: page.Link{Text: j.JobKey, Href: site.Job(j.JobKey)}} }),
		page.Text("Operation", page.Tight, func(j job) page.Cell {
			link := page.Link{Text: string(j.Operation), Href: site.Run(j.AppKey)}
			if j.QueryID.Valid {
				link.Href = site.Query(j.AppKey, j.QueryID.V)
			}
			return page.Cell{Link: link}
		}),
		page.Time("First", func(j job) app.Time { return j.FirstAt }),
		page.Time("Last", func(j job) app.Time { return j.LastAt }),
		page.Number("Statements", page.Count, func(j job) int64 { return int64(j.Statements) }),
		page.Number("Size", page.Bytes, func(j job) app.Opt[int64] { return j.Bytes }),
		page.Number("Rows", page.Count, func(j job) app.Opt[int64] { return j.Rows }),
		page.Number("Task time", page.Millis, func(j job) app.Opt[int64] { return j.TaskMillis }),
	)
}
