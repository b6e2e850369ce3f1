package page

import (
	"html/template"
	"maps"
	"net/url"
	"strconv"
)

// Pager leads through a list that the server sends a part at a time.
type Pager struct {
	Status         string
	Previous, Next string
}

// NewPager returns the links around one page, counted from 1, of the list that a query chooses.
func NewPager(status string, query url.Values, number int, more bool) Pager {
	link := func(number int) string {
		changed := maps.Clone(query)
		changed.Set("page", strconv.Itoa(number))
		return "?" + changed.Encode()
	}
	p := Pager{Status: status}
	if number > 1 {
		p.Previous = link(number - 1)
	}
	if more {
		p.Next = link(number + 1)
	}
	return p
}

var pagerTemplate = Templates(nil, `{{define "pager"}}<div class="controls pager"><span role="status">{{.Status}}</span>
{{- with .Previous}}<a class="button" rel="prev" href="{{.}}">Previous</a>{{end}}
{{- with .Next}}<a class="button" rel="next" href="{{.}}">Next</a>{{end}}</div>{{end}}`)

// HTML returns the pager's element.
func (p Pager) HTML() (template.HTML, error) { return pagerTemplate("pager", p) }
