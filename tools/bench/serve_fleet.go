package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/testkit/dataset"
	"github.com/stagescan/stagescan/testkit/fleetgen"
)

const (
	fleetDays = 400
	// wholeEvery says which runs are whole, with a snapshot. They are far more than the server's cache holds.
	wholeEvery  = 199
	scannedLogs = 3000
	quietTime   = 20 * time.Second
)

// writeFleet writes a generated fleet. Most runs lack their stages and queries, which would take an hour to write, and which a search does not read.
func (w *workspace) writeFleet(dest string, jobs int) error {
	logs, err := fleetgen.Load(w.ctx, fleetgen.ProjectLogs...)
	if err != nil {
		return err
	}
	plan, err := fleetgen.New(fleetgen.Default(jobs, fleetDays), logs)
	if err != nil {
		return err
	}
	analyses := func(yield func(*app.Analysis, error) bool) {
		tables, n := map[*fleetgen.Job][]string{}, 0
		for job, run := range plan.Runs() {
			_, known := tables[job]
			if n++; known && n%wholeEvery != 0 {
				run.Environment, run.Queries, run.Stages, run.Jobs, run.Usage.Gaps = app.Environment{}, nil, nil, run.Jobs[len(run.Jobs)-1:], nil
				run.Jobs = []app.Job{{ID: run.Jobs[0].ID, Status: run.Jobs[0].Status, SubmittedAt: run.Jobs[0].SubmittedAt, CompletedAt: run.Jobs[0].CompletedAt}}
			}
			analysis, err := analyzer.Explain(fleetgen.LogOf(run), run, analyzer.Options{})
			if err == nil && known {
				analysis.Identity.Tables = tables[job]
			} else if err == nil {
				tables[job] = analysis.Identity.Tables
			}
			if !yield(analysis, err) {
				return
			}
		}
	}
	return dataset.WriteWithSomeSnapshots(w.ctx, dest, 1, analyses, func(a *app.Analysis) bool { return len(a.App.Stages) > 0 })
}

// fleetRun is what a client knows of a run that can be opened.
type fleetRun struct {
	key, id, name, user string
	tables              []string
	start               app.Time
}

func (w *workspace) wholeRuns(dest string) (runs []fleetRun, all int, newest app.Time, err error) {
	view, err := sink.Open(w.ctx, dest)
	if err != nil {
		return nil, 0, 0, err
	}
	var run fleetRun
	var stages int
	err = view.Read(w.ctx, sink.Selection{Table: "apps"}, sink.Into{
		"app_key": &run.key, "app_id": &run.id, "app_name": &run.name, "user_name": &run.user, "table_names": &run.tables, "started_at": &run.start, "stage_count": &stages,
	}, func() error {
		if all, newest = all+1, max(newest, run.start); stages > 0 && strings.HasPrefix(run.id, "application_") {
			runs = append(runs, run)
		}
		return nil
	})
	return runs, all, newest, err
}

// searchFor makes one of seven kinds of search. The first four find less than a page, and so cover every run.
func searchFor(run fleetRun, random *rand.Rand) url.Values {
	return []url.Values{
		{"q": {run.id}},
		{"q": {run.name}},
		{"q": {fmt.Sprint("nonesuch", random.IntN(1000))}},
		{"q": {"zq"}},
		{"q": {run.name[:len(run.name)-len(time.DateOnly)]}},
		{"user": {run.user}, "outcome": {"failed"}},
		{"table": append(run.tables, "orders")[:1], "until": {run.start.UTC().Format(time.DateOnly)}},
	}[random.IntN(7)]
}

// load is what some clients measured.
type load struct {
	mu              sync.Mutex
	searches, pages []time.Duration
	errs            []error
}

// loadWhile lets clients search and open runs in turn, for as long as work takes.
func (w *workspace) loadWhile(s *served, runs []fleetRun, clients int, work func() error) (*load, error) {
	l := new(load)
	ctx, stop := context.WithCancel(w.ctx)
	var group sync.WaitGroup
	for i := range clients {
		group.Go(func() {
			for random := rand.New(rand.NewPCG(uint64(i), uint64(time.Now().Unix()))); ctx.Err() == nil; {
				run := runs[random.IntN(len(runs))]
				_, search, searchErr := fetch(w.ctx, s.url+"/runs?"+searchFor(run, random).Encode())
				_, page, pageErr := fetch(w.ctx, s.url+"/runs/"+run.key)
				l.mu.Lock()
				l.searches, l.pages = append(l.searches, search), append(l.pages, page)
				if err := errors.Join(searchErr, pageErr); err != nil {
					l.errs = append(l.errs, err)
				}
				l.mu.Unlock()
			}
		})
	}
	err := work()
	stop()
	group.Wait()
	return l, err
}

func (l *load) print(name string) {
	millis := func(times []time.Duration, percent int) int64 {
		slices.Sort(times)
		return times[(len(times)-1)*percent/100].Milliseconds()
	}
	printRow("%s | %d | %d | %d | %d | %d | %d", name, 2*len(l.pages),
		millis(l.searches, 50), millis(l.searches, 95), millis(l.pages, 50), millis(l.pages, 95), len(l.errs))
}

// newLogs writes logs that fall into the fleet's last 30 days, so that a scan has to merge those, and returns the last one's id.
func (w *workspace) newLogs(folder string, newest app.Time) (id string, err error) {
	g, err := newGenerator()
	for i := 0; i < scannedLogs && err == nil; i++ {
		id = fmt.Sprint("scanned-", time.Now().UnixNano())
		_, err = g.log(filepath.Join(folder, id+".zstd"), id, int64(newest)-int64(i)*30*dayMillis/scannedLogs, 5, 6)
	}
	return id, err
}

func (w *workspace) manyClients(dest string, jobs, clients int) error {
	if _, err := sink.Open(w.ctx, dest); errors.Is(err, sink.ErrNoDataset) {
		if err := w.writeFleet(dest, jobs); err != nil {
			return err
		}
	}
	runs, all, newest, err := w.wholeRuns(dest)
	if err != nil {
		return err
	}
	lastID, err := w.newLogs(w.path("new"), newest)
	if err != nil {
		return err
	}

	forgetOwnPeak()
	began := time.Now()
	s, err := w.startServe(dest)
	if err != nil {
		return err
	}
	fmt.Printf("\n%d applications, of which clients open %d. The server started in %.1f s.\n", all, len(runs), time.Since(began).Seconds())
	err = w.loadServer(s, dest, runs, clients, lastID)
	if err := errors.Join(err, s.stop()); err != nil {
		return err
	}
	fmt.Printf("The server's peak memory was %d MB.\n", s.cost.peakBytes/1e6)
	return nil
}

func (w *workspace) loadServer(s *served, dest string, runs []fleetRun, clients int, lastID string) error {
	quiet, _ := w.loadWhile(s, runs, clients, func() error { time.Sleep(quietTime); return nil })
	scanning, err := w.loadWhile(s, runs, clients, func() error {
		if _, err := measure(w.stagescan("scan", w.path("new"), "--out", dest)); err != nil {
			return err
		}
		return await(w.ctx, s.url+"/api/v1/applications/"+lastID, lastID)
	})
	if err != nil {
		return err
	}
	printHeader("Clients | Requests | Search p50, ms | Search p95, ms | Run's page p50, ms | Run's page p95, ms | Errors")
	quiet.print(fmt.Sprint(clients))
	scanning.print(fmt.Sprint(clients, ", while a scan merges"))

	printHeader("Then, by one client | First, ms | Again, ms")
	for _, path := range []string{"/", "/job?key=" + runs[len(runs)/2].key, "/api/v1/applications?limit=100"} {
		_, first, firstErr := fetch(w.ctx, s.url+path)
		_, again, againErr := fetch(w.ctx, s.url+path)
		if err := errors.Join(firstErr, againErr); err != nil {
			return err
		}
		printRow("%s | %d | %d", path, first.Milliseconds(), again.Milliseconds())
	}
	return errors.Join(slices.Concat(quiet.errs, scanning.errs)[:min(len(quiet.errs)+len(scanning.errs), 3)]...)
}
