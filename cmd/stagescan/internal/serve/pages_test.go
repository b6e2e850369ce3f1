package serve_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/coordinator"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/hudijoin"
	"github.com/stagescan/stagescan/testkit/dataset"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/testkit/fleetgen"
	"github.com/stagescan/stagescan/testkit/scantest"
	"github.com/stagescan/stagescan/testkit/storetest"
)

var (
	linkInHTML = regexp.MustCompile(`<a [^>]*?href="([^"#]*)|"href":("[^"]*")`)
	tableData  = regexp.MustCompile(`class="table">(.*?)</script>`)
)

// crawl follows every link from the list of runs, but those that only sort or filter, and returns the number of pages.
func crawl(t *testing.T, s server) int {
	t.Helper()
	queue, seen := []string{s.URL + "/runs"}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		page := get(t, queue[0])
		policy := page.header.Get("Content-Security-Policy")
		if page.status != http.StatusOK || !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(page.body, "ZgotmplZ") || strings.Contains(page.body, "<img") {
			t.Errorf("%s: status %d, policy %q, or markup from a log", queue[0], page.status, policy)
		}
		base, _ := url.Parse(queue[0])
		for _, match := range linkInHTML.FindAllStringSubmatch(page.body, -1) {
			href := html.UnescapeString(match[1])
			if match[2] != "" && json.Unmarshal([]byte(match[2]), &href) != nil {
				t.Fatalf("not JSON: %s", match[2])
			}
			to, err := base.Parse(href)
			if err != nil || strings.HasPrefix(href, "/") || to.Host != base.Host {
				t.Fatalf("%s links to %q, which would lose a proxy's prefix", queue[0], href)
			}
			if query := to.Query(); !seen[to.String()] && !query.Has("sort") && !query.Has("on") && !query.Has("with") {
				seen[to.String()], queue = true, append(queue, to.String())
			}
		}
	}
	return len(seen)
}

func TestEveryLinkLeadsToAPage(t *testing.T) {
	hostileArchive := t.TempDir()
	writeHostileLog(t, hostileArchive)
	sources := []string{testdata(t, "logs/rdd_retries"), testdata(t, "logs/executor_lost"), testdata(t, "logs/killed_zstd"), hostileArchive}
	least := 70 // so that a crawl which finds no links fails
	if !testing.Short() {
		least = 80
		sources = append(sources, testdata(t, "logs"), testdata(t, "spark43/logs"))
		crawl(t, start(t, testdata(t, "dataset/format-1"), live.Config{}, serve.Access{}))
	}
	if pages := crawl(t, scanAndServe(t, sources...)); pages < least {
		t.Errorf("only %d pages", pages)
	}
}

// rowsOf returns the rows of the page's table with a label, each as JSON.
func rowsOf(t *testing.T, page answer, label string) (rows []string) {
	t.Helper()
	for _, match := range tableData.FindAllStringSubmatch(page.body, -1) {
		table := decode[struct {
			Label string
			Rows  []json.RawMessage
		}](t, answer{status: page.status, body: match[1]})
		for _, row := range table.Rows {
			if strings.HasPrefix(table.Label, label) {
				rows = append(rows, string(row))
			}
		}
	}
	return rows
}

func TestSearch(t *testing.T) {
	dest := t.TempDir()
	scantest.Into(t, dest, coordinator.Scan{Adjust: func(o *analyzer.Options, _ *config.Report) {
		file, err := config.Parse[analyzer.Config]([]byte("teams:\n  - {name: Finance, users: [sales]}\n"))
		if o.Config = file.Rules; err != nil {
			t.Error(err)
		}
	}}, testdata(t, "history"), testdata(t, "logs/rdd_retries"), testdata(t, "hudi/logs/1.2.0-record-index.zstd"))
	s := start(t, dest, live.Config{}, serve.Access{})
	key := s.open(t, retriesID).Key
	for query, want := range map[string]int{
		"": 16, "q=DAILY+2026-03-1": 5, "q=" + retriesID: 1, "q=" + key: 1, "q=+UMS%C3%84TZE+": 1, "q=nonesuch": 0, "q=financ": 14,
		"user=SALES": 14, "user=sale": 0, "team=finance": 14, "table=payments": 13, "table=Trips": 1, "outcome=Failed": 1,
		"until=2026-12-25T08:00Z": 1, "since=2026-12-25T10:03Z": 1, "since=2026-12-26": 0, "team=finance&outcome=succeeded&q=03-0": 9, "page=2": 0,
	} {
		if page := get(t, s.URL+"/runs?"+query); page.status != http.StatusOK || len(rowsOf(t, page, "runs")) != want {
			t.Errorf("%s: status %d and %d runs, want %d", query, page.status, len(rowsOf(t, page, "runs")), want)
		}
	}
	for path, cause := range map[string]string{
		"/runs?since=6m": "since:", "/runs?outcome=ok": "none of", "/runs?page=0": "from 1 to", "/?since=2026-02-01&until=2026-01-01": "is not before",
		"/runs/" + retriesID + "/stages/0.0/tasks?sort=colour": "sort:", "/runs/" + retriesID + "/stages/0.0/tasks?status=good": "status:",
	} {
		if page := get(t, s.URL+path); page.status != http.StatusBadRequest || !strings.Contains(page.body, cause) {
			t.Errorf("%s: status %d, without %q", path, page.status, cause)
		}
	}
}

func TestTasksAreSortedFilteredAndPaged(t *testing.T) {
	s := scanAndServe(t, testdata(t, "logs/rolling_many_parts"))
	byStage := map[int][]loggedTask{}
	for _, task := range loggedTasks(t, "logs/rolling_many_parts") {
		byStage[task.Stage] = append(byStage[task.Stage], task)
	}
	tasks := slices.MaxFunc(slices.Collect(maps.Values(byStage)), func(a, b []loggedTask) int { return len(a) - len(b) })
	slices.SortFunc(tasks, func(a, b loggedTask) int {
		return int(cmp.Or((b.Info.Finish-b.Info.Launch)-(a.Info.Finish-a.Info.Launch), a.Info.ID-b.Info.ID))
	})
	address := fmt.Sprintf("%s/runs/%s/stages/%d/tasks", s.URL, manyTaskID, tasks[0].Stage)
	second := rowsOf(t, get(t, address+"?page=2"), "tasks")
	if len(tasks) <= 50 || len(second) != min(len(tasks)-50, 50) || !strings.HasPrefix(second[0], fmt.Sprintf(`[{"text":"%d"`, tasks[50].Info.ID)) {
		t.Errorf("of %d tasks, the second page has %d: %.100q", len(tasks), len(second), second)
	}
	if onHost, failed := rowsOf(t, get(t, address+"?on="+tasks[0].Info.Host), "tasks"), rowsOf(t, get(t, address+"?status=failed"), "tasks"); len(onHost) != 50 || len(failed) > 0 {
		t.Errorf("%d tasks on the host, and %d failed", len(onHost), len(failed))
	}
	if replays := s.dataset.Stats.Replays.Load(); replays != 1 {
		t.Errorf("the log was read %d times", replays)
	}
}

func TestARunsPageHasItsHudiCommits(t *testing.T) {
	const name = "1.2.0-record-index"
	dest := t.TempDir()
	tables := []place.URL{storetest.URL(t, testdata(t, "hudi/tables/trips_120"))}
	scantest.Into(t, dest, coordinator.Scan{Timelines: hudijoin.Selection{Tables: tables}}, testdata(t, "hudi/logs/"+name+".zstd"))
	s := start(t, dest, live.Config{}, serve.Access{})
	shown := strings.Join(rowsOf(t, get(t, s.URL+"/runs/"+idOf(t, "hudi/logs/"+name+".zstd")), "commits to"), "\n")
	completed, _ := filepath.Glob(testdata(t, "hudi/tables/trips_120/.hoodie/timeline/*_*.commit"))
	for _, file := range completed {
		if instant, _, _ := strings.Cut(filepath.Base(file), "_"); !strings.Contains(shown, instant) {
			t.Errorf("the page lacks the commit %s", instant)
		}
	}
	if len(completed) == 0 || !strings.Contains(shown, "/stages/") {
		t.Errorf("%d commits, shown as %s", len(completed), shown)
	}
}

func TestATablesPageSaysWhoWroteAndReadIt(t *testing.T) {
	s := scanAndServe(t, testdata(t, "lakehouse/4.1-lineage.zstd"))
	for _, name := range []string{"mart.ledger", " /tmp/stagescan-fixtures/lakehouse/4.1-lineage/data/warehouse/mart.db/ledger"} {
		page := get(t, s.URL+"/table?name="+url.QueryEscape(name))
		// The workload creates it and merges into it, and reads it too.
		if writers, readers := rowsOf(t, page, "writers"), rowsOf(t, page, "readers"); len(writers) != 2 || len(readers) != 1 {
			t.Errorf("%s: writers %q, readers %q", name, writers, readers)
		}
	}
}

func TestTheHistoryServersAddressesLeadToTheRun(t *testing.T) {
	s := scanAndServe(t, testdata(t, "logs/rdd_retries"))
	key := s.open(t, retriesID).Key
	for path, want := range map[string]string{"": "../runs/" + key, "/": "../../runs/" + key, "/1/jobs/": "../../../../runs/" + key} {
		if got := get(t, s.URL+"/history/"+retriesID+path); got.status != http.StatusFound || got.header.Get("Location") != want {
			t.Errorf("%q: status %d to %q, want %q", path, got.status, got.header.Get("Location"), want)
		}
	}
}

func TestASlashAtTheEndIsForgiven(t *testing.T) {
	s := scanAndServe(t, testdata(t, "logs/rdd_retries"))
	for path, want := range map[string]string{"/runs/?q=a+b": "../runs?q=a+b", "/runs/a%2Fb/": "../../runs/a%2Fb"} {
		if got := get(t, s.URL+path); got.status != http.StatusFound || got.header.Get("Location") != want {
			t.Errorf("%q: status %d to %q, want %q", path, got.status, got.header.Get("Location"), want)
		}
	}
}

func TestEveryRunOfAGeneratedFleetOpens(t *testing.T) {
	var locations []string
	for _, path := range fleetgen.ProjectLogs {
		locations = append(locations, fixture.Path(t, path))
	}
	logs, err := fleetgen.Load(t.Context(), locations...)
	if err != nil {
		t.Fatal(err)
	}
	spec := fleetgen.Default(90, 30) // the README's demo
	if !*wholeDemo {
		spec = fleetgen.Default(12, 8)
	}
	plan, err := fleetgen.New(spec, logs)
	dest := t.TempDir()
	if err != nil || dataset.WriteWithSnapshots(t.Context(), dest, 1, plan.Analyses()) != nil {
		t.Fatal("cannot write the fleet", err)
	}
	s, opened := start(t, dest, live.Config{}, serve.Access{}), 0
	for entry := range s.dataset.State().Search(index.Query{}) {
		for _, below := range []string{"", "/compare", "/stages/0", "/stages/0/tasks"} {
			if page := get(t, s.URL+"/runs/"+entry.Key()+below); page.status != http.StatusOK {
				t.Fatalf("%s%s: status %d", entry.ID, below, page.status)
			}
		}
		opened++
	}
	if opened < spec.Jobs*spec.Days*9/10 {
		t.Errorf("only %d runs", opened)
	}
}

var wholeDemo = flag.Bool("whole-demo", false, "open every run of the README's demo, and not of a smaller fleet like it")

func TestAReportOnTooLongAWindowIsRefused(t *testing.T) {
	// Synthetic: one job that ran every 10 days for 400, so 11 times within the default window's history.
	dest, first := t.TempDir(), time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	err := dataset.WriteWithSnapshots(t.Context(), dest, 1, func(yield func(*app.Analysis, error) bool) {
		for i := range 40 {
			at := app.Time(first.AddDate(0, 0, 10*i).UnixMilli())
			run := &app.Application{ID: fmt.Sprint("app-", i), Name: "rare", StartedAt: at, FirstEventAt: at, EndedAt: at + 1000, LastEventAt: at + 1000, Completed: true}
			if !yield(analyzer.Explain(fleetgen.LogOf(run), run, analyzer.Options{})) {
				return
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	s := start(t, dest, live.Config{ReplayBytes: 1 << 10}, serve.Access{})
	for path, want := range map[string]int{
		"/": 200, "/?since=2026-01-01": 200, "/?until=2025-02-01": 200, "/?since=2025-01-01": 507, "/?since=1960-01-01": 507,
		"/job?key=rare&since=2025-01-01": 200, "/runs/app-3/compare": 200,
	} {
		if got := get(t, s.URL+path); got.status != want {
			t.Errorf("%s: status %d, want %d", path, got.status, want)
		}
	}
	// A job's page reaches back for its runs, and so does the search for an old run's usual ones.
	if page := get(t, s.URL+"/job?key=rare").body; !strings.Contains(page, `["app-10"`) || strings.Contains(page, `["app-9"`) {
		t.Error("the job's page does not have its last 30 runs")
	}
	if usual := rowsOf(t, get(t, s.URL+"/runs/app-3/compare"), "runs"); len(usual) != 3 {
		t.Errorf("the fourth run has %d usual ones", len(usual))
	}
}
