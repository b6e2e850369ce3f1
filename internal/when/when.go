// Package when reads dates and ages as people type them on a command line.
//
// A date without a zone is in UTC, like the dataset's days. A form that could
// mean two things, such as 01/02/2026, is refused rather than guessed.
package when

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Forms describes what [Since] and [Until] accept, for a flag's help.
const Forms = "a date (2026-01-31), a time (2026-01-31T08:00Z) or an age (36h, 7d)"

const day = 24 * time.Hour

// Since returns the first moment that text names. Ages count back from now.
func Since(text string, now time.Time) (time.Time, error) {
	start, _, err := period(text, now)
	return start, err
}

// Until returns the exclusive end of what text names: a date includes its whole day.
func Until(text string, now time.Time) (time.Time, error) {
	_, end, err := period(text, now)
	return end, err
}

func period(text string, now time.Time) (start, end time.Time, err error) {
	s := normalize(text)
	today := now.UTC().Truncate(day)
	switch s {
	case "now":
		return now.UTC(), now.UTC(), nil
	case "today":
		return today, today.Add(day), nil
	case "yesterday":
		return today.Add(-day), today, nil
	}
	if n, err := strconv.ParseUint(s, 10, 63); err == nil {
		switch len(s) {
		case 10:
			if hour, err := time.Parse("2006010215", s); err == nil && s[0] == '2' {
				return start, end, fmt.Errorf("%q could be seconds since 1970 or a date and an hour; write it as %s", text, hour.Format("2006-01-02T15:04Z"))
			}
			start = time.Unix(int64(n), 0).UTC()
			return start, start, nil
		case 13:
			start = time.UnixMilli(int64(n)).UTC()
			return start, start, nil
		}
	}
	if agePattern.MatchString(strings.TrimSuffix(s, " ago")) {
		d, err := Age(text)
		start = now.UTC().Add(-d)
		return start, start, err
	}

	s, err = yearFirst(ordinal.ReplaceAllString(s, "$1"))
	if err != nil {
		return start, end, fmt.Errorf("%q %w", text, err)
	}
	s = strings.ToUpper(s) // Go matches month names in any case, but T, Z and PM only in this one
	for _, date := range dateLayouts {
		if t, err := time.Parse(date, s); err == nil {
			return t, t.Add(day), nil
		}
		for _, clock := range clockLayouts {
			for _, zone := range zoneLayouts {
				if t, err := time.Parse(date+clock+zone, s); err == nil {
					return t.UTC(), t.UTC(), nil
				}
			}
		}
	}
	if t, err := time.Parse("Mon Jan 2 15:04:05 UTC 2006", s); err == nil { // as date -u prints it
		return t, t, nil
	}
	if t, err := time.Parse("2006-01", s); err == nil {
		return t, t.AddDate(0, 1, 0), nil
	}
	return start, end, fmt.Errorf("%q is not %s; give a zone as Z or an offset such as +01:00", text, Forms)
}

var (
	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006",
		"Mon 2 Jan 2006", "Monday 2 January 2006", "Mon Jan 2 2006", "Monday January 2 2006",
	}
	clockLayouts = []string{
		"T15:04:05", "T15:04", " 15:04:05", " 15:04", "T150405", "150405",
		" 3:04:05 PM", " 3:04 PM", " 3:04PM",
	}
	// Abbreviations such as CST are left out: they name several zones.
	zoneLayouts = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", "GMT"}

	ordinal  = regexp.MustCompile(`\b(\d{1,2})(?:st|nd|rd|th)\b`)
	yearLast = regexp.MustCompile(`^(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d{2})($|[ t].*)`)

	// Word processors and chat clients swap dashes and quotes.
	typography = strings.NewReplacer("\u2010", "-", "\u2011", "-", "\u2013", "-", "\u2212", "-", "\ufeff", "", ", ", " ")
)

func normalize(text string) string {
	s := strings.Join(strings.Fields(typography.Replace(strings.ToLower(text))), " ")
	return strings.Trim(s, "\"'\u2018\u2019\u201c\u201d")
}

// yearFirst rewrites 31/01/2026 and 01/31/2026, whose order is plain to see.
func yearFirst(s string) (string, error) {
	m := yearLast.FindStringSubmatch(s)
	if m == nil {
		return s, nil
	}
	first, _ := strconv.Atoi(m[1])
	second, _ := strconv.Atoi(m[2])
	year, rest := m[3], m[4]
	switch {
	case len(year) == 2:
		return "", errors.New("has a two-digit year; write it as YYYY-MM-DD")
	case first > 12 || first == second:
		return fmt.Sprintf("%s-%d-%d%s", year, second, first, rest), nil
	case second > 12:
		return fmt.Sprintf("%s-%d-%d%s", year, first, second, rest), nil
	}
	return "", fmt.Errorf("could be day first or month first; write %[1]s-%02[2]d-%02[3]d or %[1]s-%02[3]d-%02[2]d", year, second, first)
}
