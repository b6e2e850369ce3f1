//go:build integration

package fleetview

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/testkit/browser"
	"github.com/stagescan/stagescan/testkit/fleetgen"
	"github.com/stagescan/stagescan/testkit/scantest"
)

var screenshot = flag.String("screenshot", "", "write the README's picture of the demo report to this PNG `file`")

func open(t *testing.T, html string) *browser.Tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(html), 0o644); err != nil {
		t.Fatal(err)
	}
	tab := browser.Open(t, path)
	tab.Emulate(1366, 900, "light")
	return tab
}

// expectSound checks what is on show at laptop and phone width, in light and dark.
func expectSound(t *testing.T, tab *browser.Tab) {
	t.Helper()
	backgrounds := map[string]bool{}
	for _, view := range []struct {
		width  int
		scheme string
	}{{390, "dark"}, {1366, "light"}} {
		tab.Emulate(view.width, 900, view.scheme)
		tab.Await(`$$(".chart svg").every((chart) => !chart.checkVisibility() || chart.querySelector("text"))`)
		tab.Expect(`document.documentElement.scrollWidth <= innerWidth`, true)
		tab.Expect(`$("main").innerHTML.match(/.{0,60}(undefined|NaN|Infinity|\[object|>null|>false).{0,20}/)?.[0] ?? ""`, "")
		backgrounds[tab.Eval(`getComputedStyle(document.body).backgroundColor`)] = true
	}
	if len(backgrounds) != 2 {
		t.Errorf("light and dark share the background %v", backgrounds)
	}
}

func TestIntegrationThePageInChromium(t *testing.T) {
	spec := fleetgen.Default(30, 14)
	if spec.Regressed = 0.3; *screenshot != "" {
		spec = fleetgen.Default(90, 30)
	}
	report, err := fleet.Build(t.Context(), scantest.Open(t, generate(t, spec)), fleet.Options{Dataset: "demo"})
	if err != nil {
		t.Fatal(err)
	}
	var html strings.Builder
	if err := WriteHTML(&html, report, "demo"); err != nil {
		t.Fatal(err)
	}
	tab := open(t, html.String())
	expectSound(t, tab)
	if *screenshot != "" {
		tab.Screenshot(*screenshot)
	}
	tab.Expect(`performance.getEntriesByType("resource").length`, 0)
	tab.Expect(`$$("#overview section:not(#unjudged)").every((s) => s.querySelector(".sql pre").textContent.includes("SELECT"))`, true)

	const firstJob = `$("#jobs tbody a").textContent`
	tab.Expect(firstJob, report.Jobs[0].Key)
	tab.Eval(`$$("#jobs .controls button").at(-1).click()`)
	tab.Expect(firstJob, report.Jobs[10].Key)
	for range 2 { // descending, then ascending
		tab.Eval(`$$("#jobs th button").find((b) => b.textContent === "Allocated").click()`)
	}
	tab.Expect(firstJob, report.Jobs[len(report.Jobs)-1].Key)

	regression := report.Regressions[0]
	tab.Eval(fmt.Sprintf(`Object.assign($("#jobs input"), { value: %q }).dispatchEvent(new Event("input"))`, strings.ToUpper(regression.JobKey)))
	tab.Expect(`$$("#jobs tbody a").map((a) => a.textContent)`, regression.JobKey)

	tab.Eval(`$("#jobs tbody a").click()`)
	tab.Await(`$("#overview").hidden`)
	expectSound(t, tab)
	tab.Expect(`$("#job h1").textContent`, regression.JobKey)
	tab.Expect(`$("#job .evidence b, #job .evidence li").textContent.startsWith(`+fmt.Sprintf("%q", causeNames[regression.Cause])+`)`, true)
	tab.Expect(`/^Wall time \((min|h)\)$/.test($("#job figcaption").textContent)`, true)
	tab.Expect(`$("#job polyline").points.length`, spec.Days)
	tab.Expect(`document.title`, regression.JobKey)
	tab.Tap(`$("#job .chart svg")`)
	tab.Expect(`$("#job .tip").innerText.includes("application_")`, true)
	tab.Press("Home")
	tab.Press("ArrowRight")
	tab.Expect(`$("#job .tip .muted").innerText.trim()`, report.Jobs[slices.IndexFunc(report.Jobs, func(j fleet.Job) bool { return j.Key == regression.JobKey })].Runs[1].ID)

	tab.Eval(`$("#job header a").click()`)
	tab.Await(`$("#job").hidden`)
	tab.Expect(`$$("#jobs tbody tr").length`, 1) // still filtered
	tab.Expect(`document.title.startsWith("Spark fleet report")`, true)

	expectPlaceIsKept(t, tab)

	tab.Eval(`location.hash = "job=nonesuch"`)
	tab.Await(`$("#overview").hidden`)
	tab.Expect(`$("#job h1").textContent + ": " + $("#job .note").textContent.split(".")[0]`, "nonesuch: This report has no page for a job with that key")
}

// expectPlaceIsKept checks that Back from a job's page, and a reload, lead to where the reader was.
func expectPlaceIsKept(t *testing.T, tab *browser.Tab) {
	t.Helper()
	tab.Eval(`Object.assign($("#jobs input"), { value: "_" }).dispatchEvent(new Event("input"))`)
	tab.Click(`$$("#jobs th button").find((b) => b.textContent === "Failed")`)
	tab.Click(`$$("#jobs .controls button").at(-1)`)
	tab.Eval(`$$("#jobs tbody a")[3].scrollIntoView({ block: "center" })`)
	const place = `[Math.round(scrollY), $("#jobs input").value, $("#jobs [aria-sort]").textContent, $("#jobs [role=status]").textContent, $("#jobs tbody a").textContent]`
	want := tab.Eval(place)
	if !strings.Contains(want, ",_,Failed,11–20 of") || strings.HasPrefix(want, "0,") {
		t.Fatalf("the reader is at %s", want)
	}
	tab.Click(`$$("#jobs tbody a")[3]`)
	tab.Await(`$("#overview").hidden && scrollY === 0`)
	tab.Eval(`history.back()`)
	tab.Await(`$("#job").hidden`)
	tab.Expect(place, want)
	tab.Reload()
	tab.Eval("0") // lets it draw
	tab.Expect(place, want)
}

func TestIntegrationHostileTextStaysTextInChromium(t *testing.T) {
	tab := open(t, render(t, writeHTML, syntheticReport(hostile)))
	expectSound(t, tab)
	tab.Expect(`$$("#overview section").filter((s) => !s.querySelector("tbody tr")).map((s) => s.id)`, "")
	tab.Expect(`$$("#hudi-commits figcaption").map((c) => c.textContent)`, "Instants,Bytes written (KiB),Record index hit rate (%)")
	tab.Expect(`$$("#streams figcaption").map((c) => c.textContent)`, "Batch time (s),Backlog in records")

	tab.Eval(`$("#regressions tbody a").click()`)
	tab.Await(`$("#overview").hidden`)
	expectSound(t, tab)
	tab.Expect(`$("#job h1").textContent`, hostile)
	tab.Expect(`$$("img").length`, 0)
}
