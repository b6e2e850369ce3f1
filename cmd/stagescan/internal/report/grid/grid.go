// Package grid lays out reports for a terminal: headings, wrapped text and
// aligned tables. Everything given to it is made safe to print.
package grid

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/stagescan/stagescan/internal/safetext"
)

// lineWidth is where prose wraps. It is fixed, so that output does not depend on the terminal.
const lineWidth = 110

// Text is a report being written.
type Text struct{ b strings.Builder }

// Heading starts a section.
func (t *Text) Heading(title string) {
	if t.b.Len() > 0 {
		t.b.WriteByte('\n')
	}
	title = safetext.Line(title)
	t.line(title)
	t.line(strings.Repeat("-", uniseg.StringWidth(title)))
}

// Prose writes wrapped text, with lead before its first line and as much space before the others.
func (t *Text) Prose(lead, text string) {
	line, empty := lead, true
	for word := range strings.FieldsSeq(safetext.Line(text)) {
		if !empty && uniseg.StringWidth(line)+1+uniseg.StringWidth(word) > lineWidth {
			t.line(line)
			line, empty = strings.Repeat(" ", uniseg.StringWidth(lead)), true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	t.line(line)
}

// Table writes rows in columns.
func (t *Text) Table(table *Table) {
	var widths []int
	for _, row := range table.rows {
		for i, cell := range row.cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], uniseg.StringWidth(cell))
		}
	}
	for _, row := range table.rows {
		var line strings.Builder
		for i, cell := range row.cells {
			pad := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell))
			if i < len(table.right) && table.right[i] {
				line.WriteString(pad + cell + "  ")
			} else {
				line.WriteString(cell + pad + "  ")
			}
		}
		t.line(line.String())
		for _, note := range row.notes {
			t.line("    " + note)
		}
	}
}

func (t *Text) line(s string) { t.b.WriteString(strings.TrimRight(s, " ") + "\n") }

// WriteTo writes the report.
func (t *Text) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, t.b.String())
	return int64(n), err
}

// Table is rows waiting to be aligned. The zero Table has no header.
type Table struct {
	right []bool
	rows  []row
}

type row struct{ cells, notes []string }

// NewTable starts a table. A header that begins with ">" aligns its column to the right.
func NewTable(headers ...string) *Table {
	t := &Table{right: make([]bool, len(headers))}
	names := make([]string, len(headers))
	for i, header := range headers {
		names[i], t.right[i] = strings.CutPrefix(header, ">")
	}
	t.Row(names...)
	return t
}

// Row adds a row.
func (t *Table) Row(values ...string) {
	r := row{cells: make([]string, len(values))}
	for i, value := range values {
		r.cells[i] = safetext.Line(value)
	}
	t.rows = append(t.rows, r)
}

// Note adds a line beneath the latest row, outside the columns.
func (t *Table) Note(text string) {
	last := &t.rows[len(t.rows)-1]
	last.notes = append(last.notes, safetext.Line(text))
}
