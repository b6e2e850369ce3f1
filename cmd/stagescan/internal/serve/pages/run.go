package pages

import (
	"cmp"
	"errors"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/apphtml"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/compare"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/sink/table"
)

// runRequest is a call for a page of one run.
type runRequest struct {
	*request
	run   *live.Run
	pages apphtml.Pages
}

func inRun(draw func(runRequest) (page.Page, error)) func(*request) (page.Page, error) {
	return func(r *request) (page.Page, error) {
		run, err := r.state.OpenNamed(r.Context(), r.PathValue("run"), r.word("day"))
		if err == nil {
			run, err = run.Holding(r.Context(), r.namesWorkIn)
		}
		if err != nil {
			return page.Page{}, err
		}
		return draw(runRequest{r, run, apphtml.Pages{Analysis: run.Analysis, Site: r.site}})
	}
}

// namesWorkIn reports whether the path's stage or query is among some work.
func (r *request) namesWorkIn(ids app.WorkIDs) bool {
	has := func(set app.IDs, name string) bool {
		id, err := strconv.ParseInt(name, 10, 64)
		return err == nil && set.Has(id)
	}
	stage, _, _ := strings.Cut(r.PathValue("stage"), ".")
	return has(ids.Stages, stage) || has(ids.Queries, r.PathValue("query"))
}

// historyPage takes the addresses of the History Server's pages, to which YARN and schedulers link.
func historyPage(r *request) (page.Page, error) {
	attempts := index.Attempts(r.state.Find(r.PathValue("run")))
	if len(attempts) == 0 {
		return page.Page{}, live.NotFound("the run %q is not in the dataset; the next scan may add it", r.PathValue("run"))
	}
	attempt, _, _ := strings.Cut(r.PathValue("rest"), "/")
	named := max(slices.IndexFunc(attempts, func(e *index.Entry) bool { return e.Attempt == attempt }), 0)
	return page.Page{}, redirect(r.site.Run(attempts[named].Key()))
}

func runPage(r runRequest) (page.Page, error) {
	commits, err := r.run.Commits(r.Context())
	if err != nil {
		return page.Page{}, err
	}
	var others []page.Link
	if attempts := index.Attempts(r.state.Find(r.run.Entry.ID)); slices.Contains(attempts, r.run.Entry) {
		for _, other := range attempts {
			if other != r.run.Entry {
				others = append(others, page.Link{Text: "Attempt " + other.Attempt, Href: r.site.Run(other.Key())})
			}
		}
	}
	return r.pages.Run(append(others, r.otherDays()...), commits)
}

// otherDays links to the neighbours of the days that are shown of a long application.
func (r runRequest) otherDays() (links []page.Link) {
	shown, key := r.run.App.Segment, r.run.Key
	dayLink := func(text string, start app.Time) page.Link {
		day := table.DayOf(start)
		return page.Link{Text: text + day, Href: r.site.Run(key) + "?day=" + day}
	}
	if i := slices.IndexFunc(r.run.Seals, func(s app.Seal) bool { return s.End == shown.Start }); i >= 0 {
		links = append(links, dayLink("Earlier: ", r.run.Seals[i].Start))
	}
	if shown.IsSealed() {
		links = append(links, dayLink("Later: ", shown.End), page.Link{Text: "Latest days", Href: r.site.Run(key)})
	}
	return links
}

func comparePage(r runRequest) (page.Page, error) {
	usual, err := r.run.Usual(r.Context())
	if err != nil {
		return page.Page{}, err
	}
	with := r.word("with")
	if with == "" && len(usual) == 0 {
		html, err := body("alone", r.site.Search(url.Values{"job": {r.run.Identity.JobKey}}))
		return page.Page{Title: "Nothing to compare with", Body: html, Site: r.site, Trail: r.pages.Trail()}, err
	}
	if with == "" {
		with = usual[0].Key()
	}
	baseline, err := r.state.OpenNamed(r.Context(), with, "")
	if err != nil {
		return page.Page{}, err
	}
	others := runTable(r.site, usual, "Baseline", func(e *index.Entry) page.Link {
		if e == baseline.Entry {
			return page.Link{Text: "shown"}
		}
		return page.Link{Text: "Use", Href: r.site.Compare(r.run.Key, e.Key())}
	})
	p, err := compare.Page(r.site, baseline.Analysis, r.run.Analysis, slices.Contains(usual, baseline.Entry), others)
	p.Trail = r.pages.Trail()
	return p, err
}

func queryPage(r runRequest) (page.Page, error) {
	id, err := strconv.ParseInt(r.PathValue("query"), 10, 64)
	query := r.run.App.Query(id)
	if err != nil || query == nil {
		return page.Page{}, live.NotFound("the run has no query %s", r.PathValue("query"))
	}
	if r.word("gluten") == "" {
		return r.pages.Query(query, nil)
	}
	verdicts, err := r.state.View.Options().Gluten.ExplainQuery(r.run.App, query)
	if err != nil {
		return page.Page{}, err
	}
	return r.pages.Query(query, verdicts)
}

// stage returns the index of the attempt that the path names, or without an attempt the longest.
func (r runRequest) stage() (int, error) {
	name := r.PathValue("stage")
	if i, found := appview.FindStage(r.run.App, name); found {
		return i, nil
	}
	return 0, live.NotFound("the run has no stage %s", name)
}

func stagePage(r runRequest) (page.Page, error) {
	i, err := r.stage()
	if err != nil {
		return page.Page{}, err
	}
	return r.pages.Stage(i)
}

func tasksPage(r runRequest) (page.Page, error) {
	i, err := r.stage()
	number, numberErr := r.pageNumber(math.MaxInt32)
	if err := cmp.Or(err, numberErr); err != nil {
		return page.Page{}, err
	}
	choice, err := apphtml.ParseTaskChoice(r.form, number)
	if err != nil {
		return page.Page{}, live.BadRequest(err)
	}
	stage := &r.run.App.Stages[i]
	tasks, err := r.run.Tasks(r.Context(), stage)
	if noLog, ok := errors.AsType[*live.NoLogError](err); ok {
		return r.pages.KeptTasks(i, noLog.Reason)
	} else if err != nil {
		return page.Page{}, err
	}
	return r.pages.Tasks(i, tasks[stage.Ref()], choice)
}
