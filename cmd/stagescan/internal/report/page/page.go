// Package page is the frame that stagescan's HTML pages share, whether they are files or
// served: one document that asks for nothing else, with styles for light and dark, tables and charts.
//
// The scripts define a global "ui" with el, format, keep, table, chart and streamCharts; each is
// described in its file. Charts are SVG, so that the style sheet colours them.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/stagescan/stagescan/analyzer/app"
)

var (
	//go:embed page.html
	frameHTML string
	//go:embed page.css
	frameStyle string
	//go:embed ui.js
	uiScript string
	//go:embed state.js
	stateScript string
	//go:embed table.js
	tableScript string
	//go:embed tables.js
	tablesScript string
	//go:embed chart.js
	chartScript string
	//go:embed streams.js
	streamsScript string

	frame = Templates(nil, `{{define "page"}}`+frameHTML+`{{end}}`)
)

// Page is what goes into the frame.
type Page struct {
	Title string
	Body  template.HTML
	Style template.CSS // added to the shared styles
	// Script runs after the shared scripts. It must not hold text from logs.
	Script template.JS
	// Data is embedded as JSON, and Script finds it in ui.data.
	Data any

	Site     *Site  // nil for a file
	Sections []Link // to the parts of a long page
	Trail    []Link // to the pages above this one
}

// Templates returns a function that renders what some sources define. They
// are parsed on first use, so that other commands do not pay for it at start-up.
func Templates(funcs template.FuncMap, sources ...string) func(name string, data any) (template.HTML, error) {
	parsed := sync.OnceValues(func() (*template.Template, error) {
		return template.New("").Funcs(funcs).Parse(strings.Join(sources, ""))
	})
	return func(name string, data any) (template.HTML, error) {
		var html strings.Builder
		set, err := parsed()
		if err == nil {
			err = set.ExecuteTemplate(&html, name, data)
		}
		if err != nil {
			return "", fmt.Errorf("render %s: %w", name, err)
		}
		return template.HTML(html.String()), nil
	}
}

func (p Page) withShared() Page {
	p.Style = template.CSS(frameStyle) + p.Style
	p.Script = template.JS(uiScript+stateScript+tableScript+tablesScript+chartScript+streamsScript) + p.Script
	return p
}

// Policy is the page's content security policy. It allows no request, and no script or style
// sheet but the page's own, as a second guard against text from logs.
func (p Page) Policy() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	forms, whole := "'none'", p.withShared()
	if p.Site != nil {
		forms = "'self'"
	}
	// Bars and swatches are placed and coloured by their style attributes.
	return fmt.Sprintf("default-src 'none'; base-uri 'none'; form-action %s; img-src data:; script-src %s; style-src %s; style-src-attr 'unsafe-inline'",
		forms, hash(string(whole.Script)), hash(string(whole.Style)))
}

// Write writes the page.
func Write(w io.Writer, p Page) error {
	html, err := frame("page", struct {
		Page
		Policy string
	}{p.withShared(), p.Policy()})
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, string(html))
	return err
}

// OutcomeTone is the class of an outcome's badge.
func OutcomeTone(kind app.OutcomeKind) string {
	switch kind {
	case app.OutcomeSucceeded:
		return "good"
	case app.OutcomeFailed, app.OutcomeKilled:
		return "bad"
	}
	return "warn"
}

// Color returns the CSS colour of the i-th series of a chart.
func Color(i int) template.CSS { return template.CSS(fmt.Sprintf("var(--c%d)", i%12)) }

// otherPhaseColors are those of Delta's and Iceberg's own phases. Two share the colour of the like step in Hudi.
var otherPhaseColors = map[app.Phase]int{
	app.PhaseFindMatches: 1, app.PhaseDeletionVectors: 3, app.PhaseLogReplay: 10, app.PhaseFileSkipping: 11, app.PhaseCheckpoint: 9,
}

// PhaseColor returns a phase's CSS colour, the same on every page. Unknown is grey.
func PhaseColor(phase app.Phase) template.CSS {
	if i, own := otherPhaseColors[phase]; own {
		return Color(i)
	}
	if i := slices.Index(app.HudiPhases(), phase); i >= 0 && phase != app.PhaseUnknown {
		return Color(i)
	}
	return "var(--neutral)"
}
