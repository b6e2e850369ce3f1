package history

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

// params reads a query string as Spark does, and keeps the first error.
type params struct {
	url.Values
	err error
}

func (p *params) refuse(status int, format string, args ...any) {
	p.err = cmp.Or(p.err, error(&live.Refusal{Status: status, Text: fmt.Sprintf(format, args...)}))
}

// flag takes every word but "true" for false, as Java does.
func (p *params) flag(name string, byDefault bool) bool {
	if !p.Has(name) {
		return byDefault
	}
	return strings.EqualFold(p.Get(name), "true")
}

// count refuses with 404, which is Jersey's answer to a parameter that it cannot convert.
func (p *params) count(name string, byDefault int) int {
	if p.Get(name) == "" {
		return byDefault
	}
	n, err := strconv.ParseInt(p.Get(name), 10, 32)
	if err != nil {
		p.refuse(http.StatusNotFound, "%s is not a number: %s", name, p.Get(name))
	}
	return max(int(n), 0)
}

// filter holds the values of a parameter that may repeat. Without any it lets all pass.
type filter []string

func (f filter) passes(value string) bool { return len(f) == 0 || slices.Contains(f, value) }

func (p *params) filter(name string, choices ...string) (f filter) {
	for _, value := range p.Values[name] {
		if f = append(f, strings.ToUpper(value)); !slices.Contains(choices, strings.ToUpper(value)) {
			p.refuse(http.StatusNotFound, "Illegal %s='%s'. Supported type values: %s", name, value, strings.Join(choices, ", "))
		}
	}
	return f
}

// maxQuantiles bounds an answer that has some forty values for each, in every stage.
const maxQuantiles = 101

// quantiles returns them in order.
func (p *params) quantiles(byDefault string) (quantiles []float64) {
	for text := range strings.SplitSeq(cmp.Or(strings.TrimRight(p.Get("quantiles"), ","), byDefault), ",") {
		q, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil || math.IsNaN(q) || math.IsInf(q, 0) {
			p.refuse(http.StatusBadRequest, `Bad value for parameter "quantiles".  Expected a double, got "%s"`, text)
		}
		quantiles = append(quantiles, q)
	}
	if len(quantiles) > maxQuantiles {
		p.refuse(http.StatusBadRequest, "more than the limit of %d quantiles", maxQuantiles)
	}
	slices.Sort(quantiles)
	return quantiles
}

// dateForm matches from the start only, as Java's SimpleDateFormat does. So a time
// that lacks milliseconds or a zone, or ends in Z, is taken for its day.
var dateForm = regexp.MustCompile(`^(\d{4}-\d\d?-\d\d?)(?:T(\d\d:\d\d:\d\d\.\d{3})(?:(?:GMT)?([+-]\d\d?):?(\d\d)|([A-Za-z]{2,5})))?`)

// zoneHours has the abbreviations that mean one offset wherever they are used.
var zoneHours = map[string]int{
	"GMT": 0, "UTC": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9,
	"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}

func (p *params) date(name, byDefault string) app.Time {
	text := byDefault
	if p.Has(name) {
		text = p.Get(name)
	}
	match := dateForm.FindStringSubmatch(text)
	if match == nil {
		match = make([]string, 6)
	}
	day, clock, zone := match[1], cmp.Or(match[2], "00:00:00.000"), strings.ToUpper(match[5])
	at, err := time.Parse("2006-1-2 15:04:05.000", day+" "+clock)
	hours, known := zoneHours[cmp.Or(zone, "GMT")]
	if err != nil || !known {
		p.refuse(http.StatusBadRequest, "Couldn't parse date: %s", text)
	}
	offset := time.Duration(hours) * time.Hour
	if match[3] != "" {
		offset, _ = time.ParseDuration(match[3] + "h" + match[4] + "m") // the pattern has checked it
	}
	return app.Time(at.Add(-offset).UnixMilli())
}

// date is a time as the API writes it. The zero date is left out.
type date app.Time

func (d date) MarshalText() ([]byte, error) {
	return app.Time(d).UTC().AppendFormat(nil, "2006-01-02T15:04:05.000GMT"), nil
}

// paged returns the part of a list that offset and length choose.
func paged[T any](list []T, offset, length int) []T {
	list = list[min(offset, len(list)):]
	return list[:min(length, len(list))]
}
