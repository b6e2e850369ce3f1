package page

import (
	"encoding/json"
	"html/template"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Unit says how a number is written. ui.js has the formats.
type Unit string

// The units.
const (
	Millis     Unit = "millis"
	CoreMillis Unit = "coreMillis"
	Bytes      Unit = "bytes"
	Count      Unit = "count"
	Share      Unit = "share"
	Ratio      Unit = "ratio"
	Moment     Unit = "second" // milliseconds since 1970, shown to the second
)

// Width says what a column of text needs. On a phone Name, Prose and Wide take a line of their own.
type Width string

// The widths.
const (
	Tight Width = "tight"
	Name  Width = "name"
	Prose Width = "prose"
	Wide  Width = "wide"
	// Figure is for numbers that are text already, as when each row has a unit of its own.
	Figure Width = "num"
)

// Cell is a text with what may go with it. Sorting and filtering see all of its words.
type Cell struct {
	Link
	Color template.CSS `json:"color,omitempty"` // of a swatch before it
	Badge string       `json:"badge,omitempty"`
	Tone  string       `json:"tone,omitempty"` // of the badge: good, warn or bad
	Links []Link       `json:"links,omitempty"`
	Note  string       `json:"note,omitempty"` // in small print beneath
	More  string       `json:"more,omitempty"` // a long text that opens on request
}

// Plain returns a cell that is only a text.
func Plain(text string) Cell { return Cell{Link: Link{Text: text}} }

// Column is a column of a table of items. The zero Column is left out.
type Column[T any] struct {
	Heading
	cell func(T) any
}

// Heading is what a table's script needs to know of a column.
type Heading struct {
	Label string `json:"label"`
	Unit  Unit   `json:"unit,omitempty"`
	Width Width  `json:"className,omitempty"`
	// In a table that the server pages, Href sorts by the column, and Sorted is ascending or descending if it is.
	Href   string `json:"href,omitempty"`
	Sorted string `json:"sorted,omitempty"`
}

// Text returns a column of cells.
func Text[T any](label string, width Width, cell func(T) Cell) Column[T] {
	return Column[T]{Heading{Label: label, Width: width}, func(item T) any { return cell(item) }}
}

// Number returns a column of numbers, which may be [app.Opt].
func Number[T, N any](label string, unit Unit, value func(T) N) Column[T] {
	return Column[T]{Heading{Label: label, Unit: unit}, func(item T) any { return value(item) }}
}

// Time returns a column of times in UTC.
func Time[T any](label string, at func(T) app.Time) Column[T] {
	column := Number(label+" (UTC)", Moment, func(item T) app.Opt[app.Time] { return app.Opt[app.Time]{V: at(item), Valid: at(item).Known()} })
	column.Width = Tight
	return column
}

// If returns the column, or else one that is left out.
func (c Column[T]) If(shown bool) Column[T] {
	if !shown {
		return Column[T]{}
	}
	return c
}

// Table is data for tables.js to draw, a page of rows at a time.
type Table struct {
	Label    string    `json:"label"`
	Columns  []Heading `json:"columns"`
	Rows     [][]any   `json:"rows"`
	PageSize int       `json:"pageSize,omitempty"`
	// Fixed says that the rows are shown as they are, without controls: the server pages them, or their order means something.
	Fixed bool `json:"fixed,omitempty"`
}

// NewTable returns a table of items, or nil if there are none.
func NewTable[T any](label string, items []T, columns ...Column[T]) *Table {
	if len(items) == 0 {
		return nil
	}
	columns = slices.DeleteFunc(columns, func(c Column[T]) bool { return c.cell == nil })
	t := &Table{Label: label, Rows: make([][]any, len(items))}
	for _, column := range columns {
		t.Columns = append(t.Columns, column.Heading)
	}
	for i, item := range items {
		for _, column := range columns {
			t.Rows[i] = append(t.Rows[i], column.cell(item))
		}
	}
	return t
}

// AsFixed sets Fixed, if there is a table.
func (t *Table) AsFixed() *Table {
	if t != nil {
		t.Fixed = true
	}
	return t
}

// HTML returns the element that stands for the table in a page's body.
func (t *Table) HTML() (template.HTML, error) {
	if t == nil {
		return "", nil
	}
	data, err := json.Marshal(t) // it escapes <, > and &
	return `<script type="application/json" class="table">` + template.HTML(data) + `</script>`, err
}
