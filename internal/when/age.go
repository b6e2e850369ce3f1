package when

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	agePattern = regexp.MustCompile(`^(?:\d+(?:\.\d+)? ?[a-z]+ ?)+$`)
	agePart    = regexp.MustCompile(`(\d+(?:\.\d+)?) ?([a-z]+)`)

	units = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "second": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute,
		"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
		"d": day, "day": day,
		"w": 7 * day, "wk": 7 * day, "week": 7 * day,
		"y": 365 * day, "yr": 365 * day, "year": 365 * day,
	}
)

// Age reads a length of time, such as 90d, 36h, "2 weeks" or 1h30m. A year is
// 365 days. Months are refused, and so are 6m and 1y6m, which may mean them: taken
// for minutes, 6m would have prune remove nearly everything.
func Age(text string) (time.Duration, error) {
	s := strings.TrimSuffix(normalize(text), " ago")
	if !agePattern.MatchString(s) {
		return 0, fmt.Errorf("%q is no age; write one such as 7d or 36h", text)
	}
	var nanos float64
	var previous time.Duration
	for _, part := range agePart.FindAllStringSubmatch(s, -1) {
		name := part[2]
		if len(name) > 2 {
			name = strings.TrimSuffix(name, "s")
		}
		unit, known := units[name]
		switch {
		case name == "m" && previous != time.Hour:
			return 0, fmt.Errorf("%q could be minutes or months; write min, or days such as 30d", text)
		case name == "mo" || name == "month":
			return 0, fmt.Errorf("%q: months differ in length; write days, such as 30d", text)
		case !known:
			return 0, fmt.Errorf("%q has the unknown unit %q; use s, min, h, d, w or y", text, part[2])
		}
		n, _ := strconv.ParseFloat(part[1], 64) // the pattern admits only numbers; overflow gives +Inf
		nanos, previous = nanos+n*float64(unit), unit
	}
	if nanos >= math.MaxInt64 {
		return 0, fmt.Errorf("%q is too long an age", text)
	}
	return time.Duration(math.Round(nanos)), nil
}
