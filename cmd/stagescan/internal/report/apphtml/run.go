package apphtml

import (
	"cmp"
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
)

// These bound the page for a streamer with hundreds of thousands of stages.
const (
	maxStages = 5000
	maxRows   = 2000 // of queries, of jobs and of executors
	maxErrors = 20
	// filePlans is for how many of the longest queries a file has the plan.
	filePlans = 10
)

type runView struct {
	Pages
	Attempts []page.Link
	Commits  []app.TableHistory

	Timeline              timeline
	Warnings              []string
	Ran, Shown            int // stages
	Errors                []appview.Error
	MoreErrors, Cancelled int
	Plans                 []*plan

	// PhaseOwner says whose phases the run has, and is empty if it has none.
	PhaseOwner string

	StreamTable, WriteTable, UseTable                                                    *page.Table
	PhaseTable, SpanTable, StageTable, QueryTable, JobTable, ExecutorTable, SettingTable *page.Table
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

// Run returns the run's page, with links to the application's other attempts and with its Hudi commits.
func (p Pages) Run(attempts []page.Link, commits []app.TableHistory) (page.Page, error) {
	a := p.App
	longest, errors, queries := appview.LongestStages(a), appview.Errors(a), first(appview.LongestQueries(a), maxRows)
	stages := first(longest, maxStages)
	v := runView{
		Pages: p, Attempts: attempts, Commits: commits, Timeline: p.timeline(stages), Warnings: appview.Warnings(a), Ran: len(longest), Shown: len(stages),
		Errors: first(errors, maxErrors), MoreErrors: max(len(errors)-maxErrors, 0), Cancelled: appview.CancelledJobs(a),
		StageTable: p.stageTable(stages), QueryTable: p.queryTable(queries), JobTable: p.jobTable(), ExecutorTable: p.executorTable(),
	}
	if v.UseTable = p.useTable(); appview.Phased(p.Analysis) {
		v.PhaseOwner = appview.PhaseOwner(p.Analysis)
		v.PhaseTable, v.WriteTable = p.phaseTable(v.PhaseOwner), p.writeTable()
	}
	streams := appview.Streams(p.Analysis)
	v.StreamTable = streamTable(streams)
	if p.Hudi != nil {
		v.SpanTable = p.spanTable()
	}
	if p.Site != nil {
		// A file gets passed around, and redaction can miss a secret.
		v.SettingTable = settingTable(a.Environment.Spark)
	} else {
		for _, query := range first(queries, filePlans) {
			v.Plans = append(v.Plans, p.plan(query, nil))
		}
	}
	title := p.Name()
	if p.Site != nil && a.ID != "" {
		title += ", " + a.ID
	}
	result, err := p.page("run", title, v, p.Trail()[:1])
	result.Sections, result.Data = v.sections(), chartedStreams(streams)
	return result, err
}

func (v runView) sections() (links []page.Link) {
	add := func(shown bool, id, text string) {
		if shown {
			links = append(links, page.Link{Text: text, Href: "#" + id})
		}
	}
	add(len(v.Errors)+v.Cancelled > 0, "errors", "Errors")
	add(v.StreamTable != nil, "streams", "Streams")
	add(true, "timeline", "Timeline")
	add(true, "findings", "Findings")
	add(v.PhaseOwner != "", "phases", v.PhaseOwner+" phases")
	add(len(v.Commits) > 0, "commits", "Commits")
	add(true, "stages", "Stages")
	add(v.QueryTable != nil, "queries", "Queries")
	add(v.UseTable != nil, "tables", "Tables")
	add(v.JobTable != nil, "jobs", "Spark jobs")
	add(v.ExecutorTable != nil, "executors", "Executors")
	add(v.SettingTable != nil, "settings", "Settings")
	return links
}

// BusyShare is the part of the core time held in which tasks ran.
func (v runView) BusyShare() app.Opt[float64] {
	usage := &v.App.Usage
	if !v.Sum(usage.BusyCoreMillis).Valid {
		return app.Opt[float64]{}
	}
	return app.Ratio(usage.BusyCoreMillis, usage.AllocatedCoreMillis.V)
}

// PlaceLink leads to the stage or query in which an error struck.
func (v runView) PlaceLink(place appview.Place) page.Link {
	link := page.Link{Text: place.Work()}
	if place.Stage.Valid {
		link.Href = v.Site.Stage(v.Key, place.Stage.V)
	} else if place.QueryID.Valid {
		link.Href = v.queryLink(place.QueryID.V).Href
	}
	return link
}

// CommitTable lists those of a table's commits that the run made.
func (v runView) CommitTable(history app.TableHistory) *page.Table {
	type commit = app.Commit
	return page.NewTable("commits to "+history.Name, appview.OwnCommits(v.Analysis, &history),
		page.Text("Instant", page.Name, func(c commit) page.Cell {
			return page.Cell{Link: page.Link{Text: c.ID}, Badge: cmp.Or(c.OperationType, c.Action), Note: appview.JoinKnown(" ", c.JoinNote, c.LookupNote)}
		}),
		page.Text("Stages", page.Tight, func(c commit) (cell page.Cell) {
			for _, s := range c.Stages {
				cell.Links = append(cell.Links, v.stageLink(app.StageRef{ID: s.ID, Attempt: s.Attempt}))
			}
			return cell
		}),
		page.Text("Joined by", page.Tight, func(c commit) page.Cell { return page.Plain(string(c.Method)) }),
		page.Number("Files", page.Count, func(c commit) app.Opt[int64] { return app.Opt[int64]{V: c.Writes.V.Files, Valid: c.Writes.Valid} }),
		page.Number("Written", page.Bytes, func(c commit) app.Opt[int64] { return c.Writes.V.Bytes }),
		page.Number("Records", page.Count, func(c commit) app.Opt[int64] { return c.Writes.V.Records }),
		page.Number("Changed", page.Count, func(c commit) app.Opt[int64] { return c.Writes.V.Changed() }),
		page.Number("Looked up", page.Count, func(c commit) app.Opt[int64] { return c.Lookup.Records }),
		page.Number("Hits", page.Share, func(c commit) app.Opt[float64] { return c.Lookup.HitRate() }),
		page.Number("Shards", page.Count, func(c commit) app.Opt[int64] { return c.Lookup.Shards }),
		page.Number("Look-up", page.Millis, func(c commit) app.Opt[int64] { return c.Lookup.Millis }),
	)
}

func (p Pages) phaseTable(owner string) *page.Table {
	type group = appview.Group
	return page.NewTable(owner+" phases", appview.Phases(p.Analysis),
		page.Text("Phase", page.Name, func(g group) page.Cell {
			return page.Cell{Link: page.Link{Text: g.Name}, Color: page.PhaseColor(app.Phase(g.Name))}
		}),
		page.Number("Share of stage time", page.Share, func(g group) app.Opt[float64] { return g.Share }),
		page.Number("Elapsed", page.Millis, func(g group) int64 { return g.ElapsedMillis }),
		page.Number("Task time", page.Millis, func(g group) app.Opt[int64] { return p.Sum(g.Metrics.TaskTimeMillis) }),
		page.Number("Stages", page.Count, func(g group) int64 { return g.Stages }),
		page.Number("Tasks", page.Count, func(g group) app.Opt[int64] { return p.Sum(g.Tasks) }),
	)
}

func (p Pages) spanTable() *page.Table {
	type span = app.HudiSpan
	return page.NewTable("Hudi writes and services", p.Hudi.Spans[max(len(p.Hudi.Spans)-maxSpans, 0):],
		page.Text("Operation", page.Name, func(s span) page.Cell {
			cell := page.Cell{Link: page.Link{Text: spanName(&s)}, Note: s.Instant}
			if s.Failed {
				cell.Badge, cell.Tone = "failed", "bad"
			}
			return cell
		}),
		page.Time("Started", func(s span) app.Time { return s.Start }),
		page.Text("Longest phase", page.Name, func(s span) page.Cell { return page.Plain(appview.LongestPhase(s.PhaseMillis)) }),
		page.Text("Longest stage", page.Tight, func(s span) page.Cell { return p.longestStage(s.Stages) }),
		page.Number("Elapsed", page.Millis, func(s span) app.Opt[int64] { return s.Millis() }),
		page.Number("On the driver", page.Millis, func(s span) int64 { return s.DriverMillis }),
	)
}

// maxLinks is how many stages one cell or operator links to.
const maxLinks = 6

// stageLinks leads to the attempts that ran of some stages.
func (p Pages) stageLinks(ids []int) (links []page.Link) {
	ran := p.App.RanStages(ids)
	for _, i := range first(ran, maxLinks) {
		links = append(links, p.stageLink(p.App.Stages[i].Ref()))
	}
	if more := len(ran) - maxLinks; more > 0 {
		links = append(links, page.Link{Text: fmt.Sprint(more, " more")})
	}
	return links
}
