//go:build integration

package serve_test

import (
	"flag"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/testkit/browser"
)

var (
	screenshots = flag.String("screenshots", "", "write a picture of every page, at both widths and in both themes, into this `folder`")
	screenshot  = flag.String("screenshot", "", "write the README's picture to this PNG `file`")
)

// skewedRegression is the row of the real run testdata/history/12_skewed_key.
const skewedRegression = `$$("#regressions tbody tr").find((row) => /skew/i.test(row.textContent))`

func TestIntegrationFromARegressionToTheSlowTask(t *testing.T) {
	s := serveHistory(t, testdata(t, "history"))
	id, host := slowestLogged(t, "history/12_skewed_key", 5)
	tab := browser.OpenURL(t, s.URL)
	tab.Emulate(1366, 900, "light")

	ways := map[string]func(element string){
		"by clicks":   func(element string) { tab.Loading(func() { tab.Click(element) }) },
		"by keyboard": func(element string) { tab.TabTo(element); tab.Loading(func() { tab.Press("Enter") }) },
	}
	for name, follow := range ways {
		t.Log(name)
		tab.Go(s.URL)
		follow(skewedRegression + `.querySelector("a")`)
		tab.Expect(`$("h1").textContent`, "sales/daily_sales_*/daily_sales.py")
		follow(`$$("section").find((s) => /skew/i.test(s.querySelector(".evidence b")?.textContent)).querySelector("tbody a")`)
		tab.Expect(`$("h1").textContent.split(":")[0]`, "Stage 5.0")
		tab.Expect(`$$("#slowest tbody tr:first-child td").slice(0, 3).map((cell) => cell.firstChild.textContent)`, fmt.Sprintf("%d,driver,%s", id, host))
		follow(`$(".actions a")`)
		tab.Expect(`[0, 2].map((i) => $("#tasks tbody tr").cells[i].firstChild.textContent)`, fmt.Sprintf("%d,%s", id, host))
		follow(`$$(".trail a").find((a) => a.textContent.startsWith("query"))`)
		tab.Expect(`$$(".costly > .operator a").some((a) => a.textContent === "5.0")`, true)
		follow(`$$(".trail a").at(-1)`)
		follow(`$(".actions a")`)
		tab.Expect(`$("#stages tbody a").textContent`, "5")
	}

	tab.Go(s.URL)
	tab.Click(`$(".site input")`)
	tab.Type(" DAILY_sales ")
	tab.Loading(func() { tab.Press("Enter") })
	tab.Expect(`$$("#runs tbody tr").length`, s.dataset.State().Len())
}

func TestIntegrationBackLeadsToWhereTheReaderWas(t *testing.T) {
	s := scanAndServe(t, testdata(t, "hudi/logs/1.2.0-record-index.zstd"))
	tab := browser.OpenURL(t, s.URL+"/runs")
	tab.Emulate(1366, 900, "light")
	tab.Loading(func() { tab.Click(`$("#runs tbody a")`) })
	tab.Click(`$("#stages input")`)
	tab.Type("write")
	tab.Click(`$$("#stages th button").find((b) => b.textContent === "Tasks")`)
	tab.Click(`$$("#stages .controls button").at(-1)`)
	const link = `$$("#stages tbody a")[2]`
	tab.Eval(link + `.scrollIntoView({ block: "center" })`)
	const place = `[Math.round(scrollY), $("#stages input").value, $("#stages [aria-sort]").textContent, $("#stages [role=status]").textContent, ` + link + `.textContent]`
	want := tab.Eval(place)
	if !strings.Contains(want, ",write,Tasks,16–30 of") {
		t.Fatalf("the reader is at %s", want)
	}
	tab.Loading(func() { tab.Click(link) })
	tab.Back()
	tab.Eval("0") // lets it draw
	tab.Expect(place, want)
}

// expectSound checks a page at laptop and phone width, in light and dark.
func expectSound(t *testing.T, tab *browser.Tab, name string) {
	t.Helper()
	for _, width := range []int{1366, 390} {
		tab.Emulate(width, 900, "light")
		tab.Reload() // a table chooses its page size once
		for _, scheme := range []string{"light", "dark"} {
			tab.Emulate(width, 900, scheme)
			for _, check := range []string{
				`document.documentElement.scrollWidth <= innerWidth`,
				`innerWidth > 640 || $$(".scroll:has(table)").every((s) => s.scrollWidth <= s.clientWidth)`,
				`!/undefined|NaN|Infinity|\[object|ZgotmplZ/.test($("main").innerText)`,
				`$$("script.table, img").length === 0 && performance.getEntriesByType("resource").length === 0`,
			} {
				if tab.Eval(check) != "true" {
					t.Errorf("%s, %d px, %s: false: %s", name, width, scheme, check)
				}
			}
			if *screenshots != "" {
				var height int
				_, _ = fmt.Sscan(tab.Eval(`Math.min(document.documentElement.scrollHeight, 2600)`), &height)
				tab.Emulate(width, height, scheme)
				tab.Screenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)))
			}
		}
	}
}

func TestIntegrationEveryPageInChromium(t *testing.T) {
	archive := archiveOf(t, "history", "logs/executor_lost", "logs/rdd_retries", "hudi/logs/1.2.0-record-index.zstd", "logs/speculation", "logs/sql_aqe_skew")
	writeHostileLog(t, archive)
	s := serveHistory(t, archive)
	remove(t, filepath.Join(archive, "speculation"))
	skewed, hudi := idOf(t, "history/12_skewed_key"), idOf(t, "hudi/logs/1.2.0-record-index.zstd")
	query := fmt.Sprint(s.open(t, skewed).App.Stages[5].QueryID.V)

	tab := browser.OpenURL(t, s.URL)
	for name, path := range map[string]string{
		"report": "/", "search": "/runs", "job": "/job?key=daily_sales", "job-without-runs": "/job?key=daily_sales&until=2020-01-01",
		"run": "/runs/" + skewed, "run-failed": "/runs/" + lostID, "run-hudi": "/runs/" + hudi,
		"compare": "/runs/" + skewed + "/compare", "compare-plan": "/runs/" + idOf(t, "history/11_broadcast_off") + "/compare", "compare-alone": "/runs/" + hudi + "/compare",
		"query": "/runs/" + skewed + "/queries/" + query, "query-gluten": "/runs/" + skewed + "/queries/" + query + "?gluten=1",
		"query-join": "/runs/" + skewID + "/queries/1",
		"stage":      "/runs/" + skewed + "/stages/5.0", "stage-failed": "/runs/" + retriesID + "/stages/5.0",
		"tasks": "/runs/" + retriesID + "/stages/5.0/tasks", "tasks-gone": "/runs/app-20261225024025-0000/stages/0/tasks", "missing": "/runs/nonesuch",
	} {
		tab.Go(s.URL + path)
		expectSound(t, tab, name)
	}
	if *screenshot != "" {
		tab.Emulate(1366, 1000, "light")
		tab.Go(s.URL + "/runs/" + skewed + "/stages/5.0")
		tab.Screenshot(*screenshot)
	}

	run := s.open(t, hostileID)
	for _, path := range []string{
		"/", "/runs?q=" + url.QueryEscape(hostile), "/job?key=" + url.QueryEscape(run.Identity.JobKey), "/runs/" + hostileID, "/runs/" + hostileID + "/compare?with=" + skewed,
		"/runs/" + hostileID + "/queries/2", "/runs/" + hostileID + "/stages/0.0", "/runs/" + hostileID + "/stages/0.0/tasks", "/runs/" + url.PathEscape(hostile),
	} {
		tab.Go(s.URL + path)
		if got := tab.Eval(`[$$("img").length, window.ran, document.body.innerHTML.includes("img src=x")]`); got != "0,,true" {
			t.Errorf("%s: images, whether a script ran, and whether the text is there: %s", path, got)
		}
	}
}
