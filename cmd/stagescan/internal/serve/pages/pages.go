// Package pages routes the addresses of a dataset's pages to the views that draw them.
package pages

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

var (
	//go:embed pages.html
	bodyHTML string

	body = page.Templates(nil, bodyHTML)
)

// request is one call for a page.
type request struct {
	*http.Request
	form  url.Values
	state *live.State
	site  *page.Site
}

// redirect sends the reader to an address of the site.
type redirect string

func (r redirect) Error() string { return "see " + string(r) }

var routes = map[string]func(*request) (page.Page, error){
	"/{$}":                             reportPage,
	"/job":                             jobPage,
	"/table":                           tablePage,
	"/runs":                            searchPage,
	"/runs/{run}":                      inRun(runPage),
	"/runs/{run}/compare":              inRun(comparePage),
	"/runs/{run}/queries/{query}":      inRun(queryPage),
	"/runs/{run}/stages/{stage}":       inRun(stagePage),
	"/runs/{run}/stages/{stage}/tasks": inRun(tasksPage),
	"/history/{run}":                   historyPage,
	"/history/{run}/{rest...}":         historyPage,
	"/":                                unknownPage,
}

// unknownPage forgives a slash at the end, as people type it and as Spark's own pages have it.
func unknownPage(r *request) (page.Page, error) {
	if path, found := strings.CutSuffix(r.URL.EscapedPath(), "/"); found {
		return page.Page{}, redirect(strings.TrimSuffix(r.site.Root+path[1:]+"?"+r.URL.RawQuery, "?"))
	}
	return page.Page{}, live.NotFound("there is no page at this address")
}

// Handler serves the pages.
func Handler(dataset *live.Dataset, logger *slog.Logger) http.Handler {
	mux := http.NewServeMux()
	for pattern, draw := range routes {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) {
			site := &page.Site{Root: "./"}
			if depth := strings.Count(r.URL.EscapedPath(), "/") - 1; depth > 0 {
				site.Root = strings.Repeat("../", depth)
			}
			p, err := draw(&request{r, r.URL.Query(), dataset.State(), site})
			if to, moved := errors.AsType[redirect](err); moved {
				// Not http.Redirect, which would make the address absolute and so lose a proxy's prefix.
				w.Header().Set("Location", string(to))
				w.WriteHeader(http.StatusFound)
				return
			}
			status := http.StatusOK
			if err != nil {
				p, status, err = errorPage(err, site, w.Header(), logger)
			}
			var html bytes.Buffer
			if err := errors.Join(err, page.Write(&html, p)); err != nil {
				status, text := live.Explain(err, w.Header(), logger)
				http.Error(w, text, status)
				return
			}
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.Header().Set("Content-Security-Policy", p.Policy()+"; frame-ancestors 'none'")
			w.WriteHeader(status)
			_, _ = html.WriteTo(w) // it fails only if the client has gone
		})
	}
	return mux
}

func errorPage(cause error, site *page.Site, header http.Header, logger *slog.Logger) (page.Page, int, error) {
	status, text := live.Explain(cause, header, logger)
	html, err := body("error", map[string]any{"Title": http.StatusText(status), "Text": text, "Site": site})
	return page.Page{Title: http.StatusText(status), Body: html, Site: site}, status, err
}

// word reads a field of the form without the space that a paste brings.
func (r *request) word(name string) string { return strings.TrimSpace(r.form.Get(name)) }

// pageNumber is counted from 1.
func (r *request) pageNumber(most int) (int, error) {
	if r.word("page") == "" {
		return 1, nil
	}
	n, err := strconv.Atoi(r.word("page"))
	if err != nil || n < 1 || n > most {
		return 0, live.BadRequest(fmt.Errorf("page: give a number from 1 to %d, or narrow the list", most))
	}
	return n, nil
}
