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
}
