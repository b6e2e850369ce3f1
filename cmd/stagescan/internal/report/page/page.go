// Package page is the frame that stagescan's HTML pages share: one file that
// works offline, with styles for light and dark, sortable tables and charts.
//
// The scripts define a global "ui" with el, format, table and chart; each is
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

	"github.com/stagescan/stagescan/analyzer/app"
)

var (
	//go:embed page.html
	frameHTML string
	//go:embed page.css
	frameStyle string
	//go:embed ui.js
	uiScript string
	//go:embed table.js
	tableScript string
	//go:embed chart.js
	chartScript string

	frame = template.Must(template.New("page").Parse(frameHTML))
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
}

// Write writes the page. Its content security policy allows no request and no
// script but its own, as a second guard against text from logs.
func Write(w io.Writer, p Page) error {
	p.Style = template.CSS(frameStyle) + p.Style
	p.Script = template.JS(uiScript+tableScript+chartScript) + p.Script
	hash := sha256.Sum256([]byte(p.Script))
	err := frame.Execute(w, struct {
		Page
		ScriptHash string
	}{p, base64.StdEncoding.EncodeToString(hash[:])})
	if err != nil {
		return fmt.Errorf("write page: %w", err)
	}
	return nil
}

// Color returns the CSS colour of the i-th series of a chart.
func Color(i int) template.CSS { return template.CSS(fmt.Sprintf("var(--c%d)", i%12)) }

// PhaseColor returns a Hudi phase's CSS colour, the same on every page. Unknown is grey.
func PhaseColor(phase app.HudiPhase) template.CSS {
	if i := slices.Index(app.HudiPhases(), phase); i >= 0 && phase != app.PhaseUnknown {
		return Color(i)
	}
	return "var(--neutral)"
}
