//go:build integration

package apphtml

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stagescan/stagescan/testkit/browser"
)

func TestIntegrationPageInChromium(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.html")
	if err := os.WriteFile(path, []byte(render(t, withMarkup(analyze(t, "history/12_skewed_key")))), 0o600); err != nil {
		t.Fatal(err)
	}
	tab := browser.Open(t, path)
	tab.Emulate(390, 800, "dark")
	for expression, want := range map[string]string{
		`document.title`:         markup,
		`document.images.length`: "0",
		`document.querySelectorAll(".stages .bar").length`:       "9",
		`document.querySelectorAll(".executors .bar").length`:    "1",
		`document.querySelector("#stages tbody td").textContent`: "5.0", // the skewed stage is the longest
		`document.documentElement.scrollWidth <= innerWidth`:     "true",
	} {
		if got := tab.Eval(expression); got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
	tab.Eval(`Object.assign(document.getElementById("zoom"), {value: 4}).dispatchEvent(new Event("change"))`)
	if got := tab.Eval(`((line) => Math.round(line.clientWidth / line.parentNode.clientWidth))(document.querySelector(".timeline"))`); got != "4" {
		t.Errorf("zoomed %s times, want 4", got)
	}
	const ticksShown = `$$(".tick").filter((tick) => tick.checkVisibility()).length`
	tab.Expect(ticksShown+` > 2 * $$(".zoom1 .tick").length`, true)
	tab.Reload()
	tab.Expect(`$("#zoom").value + $(".timeline").dataset.zoom`, "44")
	tab.Expect(`$$(".scroll:has(table)").every((s) => s.scrollWidth <= s.clientWidth)`, true)
	tab.Expect(`$$("#queries tbody tr").length > 0 && $$("#executors tbody tr").length`, 1)
}

func TestIntegrationAFailedStageSaysWhy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.html")
	if err := os.WriteFile(path, []byte(render(t, analyze(t, "history/14_bad_row"))), 0o600); err != nil {
		t.Fatal(err)
	}
	const reason = `.textContent.includes("no page in click 100")`
	tab := browser.Open(t, path)
	tab.Emulate(1366, 900, "dark")
	tab.Expect(`$("#stages tr:has(.badge.bad)")`+reason, true)
	tab.Tap(`$(".bar.failed")`)
	tab.Expect(`$(".readout")`+reason, true)

	tab.Eval(`$(".stages .bar").focus()`)
	tab.Expect(`$(".readout")`+reason, false)
	tab.Press("End")
	tab.Expect(`$(".readout")`+reason, true)
}

func TestIntegrationEachStreamHasItsCharts(t *testing.T) {
	analysis := analyze(t, "streams/3.5-shop.zstd")
	analysis.Streams[0].Name = markup
	path := filepath.Join(t.TempDir(), "run.html")
	if err := os.WriteFile(path, []byte(render(t, analysis)), 0o600); err != nil {
		t.Fatal(err)
	}
	tab := browser.Open(t, path)
	tab.Emulate(390, 800, "light")
	tab.Expect(`$$("#streams option").length + " " + document.images.length`, "12 0")
	tab.Expect(`document.documentElement.scrollWidth <= innerWidth`, true)
	for stream, want := range map[string]string{
		"overruns": "Batch time,Rows a second,Backlog in records", "idles": "Batch time,Rows a second",
		"plateaus": "Batch time,Rows a second,Backlog in records,Watermark behind the clock,Rows of state",
	} {
		tab.Eval(`Object.assign($("#streams .picker select"), {value: "` + stream + `"}).dispatchEvent(new Event("change"))`)
		tab.Expect(`$$("#streams figcaption").map((c) => c.firstChild.textContent)`, want)
		tab.Expect(`$("#streams .legend").textContent.includes("Outlasted the trigger")`, stream == "overruns")
	}
}
