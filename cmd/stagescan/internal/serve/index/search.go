package index

import (
	"cmp"
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/when"
)

// Query chooses runs. Each field that is set must match.
type Query struct {
	// Text has words, each a part of the run's name, id, job, user, team or tables, in any case. Or it is an app_key.
	Text string
	// Table is a part of a table's name, in any case.
	Table string
	// User and Team are whole names, in any case.
	User, Team string
	JobKey     string
	Outcome    app.OutcomeKind
	// A run matches if it was active at some time from Since and before Until.
	Since, Until time.Time
}

// Outcomes lists those that a query may ask for.
var Outcomes = [...]app.OutcomeKind{app.OutcomeSucceeded, app.OutcomeFailed, app.OutcomeKilled, app.OutcomeRunning, app.OutcomeUnknown}

// ParseOutcome reads an outcome as a user typed it. None is no error.
func ParseOutcome(text string) (app.OutcomeKind, error) {
	outcome := app.OutcomeKind(strings.ToLower(strings.TrimSpace(text)))
	if outcome != "" && !slices.Contains(Outcomes[:], outcome) {
		return "", fmt.Errorf("outcome: %q is none of %v", text, Outcomes)
	}
	return outcome, nil
}

// ParseWindow reads two times as a user typed them. Either may be empty.
func ParseWindow(sinceText, untilText string, now time.Time) (since, until time.Time, err error) {
	if strings.TrimSpace(sinceText) != "" {
		if since, err = when.Since(sinceText, now); err != nil {
			return since, until, fmt.Errorf("since: %w", err)
		}
	}
	if strings.TrimSpace(untilText) != "" {
		if until, err = when.Until(untilText, now); err != nil {
			return since, until, fmt.Errorf("until: %w", err)
		}
		if !since.Before(until) {
			return since, until, fmt.Errorf("since %s is not before until %s", sinceText, untilText)
		}
	}
	return since, until, nil
}

func (e *Entry) texts(t *Traits) [6]string {
	return [...]string{e.Name, e.ID, t.JobKey, t.User, t.Team, t.tables}
}

// matcher is a query, made ready for a million runs.
type matcher struct {
	Query
	words        []string
	grams        []uint32
	since, until app.Time
}

func newMatcher(q Query) *matcher {
	q.Table, q.User, q.Team = strings.ToLower(strings.TrimSpace(q.Table)), strings.TrimSpace(q.User), strings.TrimSpace(q.Team)
	m := &matcher{Query: q, words: strings.Fields(strings.ToLower(q.Text)), until: 1 << 62}
	slices.Sort(m.words)
	m.words = slices.Compact(m.words)
	for _, text := range append([]string{q.Table, q.User, q.Team, q.JobKey}, m.words...) {
		m.grams = append(m.grams, gramsOf(text)...)
	}
	if !q.Since.IsZero() {
		m.since = app.Time(q.Since.UnixMilli())
	}
	if !q.Until.IsZero() {
		m.until = app.Time(q.Until.UnixMilli())
	}
	return m
}

func (m *matcher) matches(e *Entry) bool {
	if e.LastEventAt < m.since || e.StartedAt >= m.until {
		return false
	}
	t := e.Traits()
	switch {
	case m.Outcome != "" && t.Outcome != m.Outcome,
		m.JobKey != "" && t.JobKey != m.JobKey,
		m.User != "" && !strings.EqualFold(t.User, m.User),
		m.Team != "" && !strings.EqualFold(t.Team, m.Team),
		m.Table != "" && !strings.Contains(strings.ToLower(t.tables), m.Table):
		return false
	}
	texts := e.texts(&t)
	for _, word := range m.words {
		if !slices.ContainsFunc(texts[:], func(text string) bool { return strings.Contains(strings.ToLower(text), word) }) {
			return false
		}
	}
	return true
}

// Search yields the runs that match, by start, the newest first.
func (x *Index) Search(q Query) iter.Seq[*Entry] {
	text := strings.TrimSpace(q.Text)
	if _, isKey := parseKey(text); isKey {
		if found := x.Find(text); len(found) > 0 {
			q.Text = ""
			m := newMatcher(q)
			return slices.Values(slices.DeleteFunc(found, func(e *Entry) bool { return !m.matches(e) }))
		}
	}
	m := newMatcher(q)
	return func(yield func(*Entry) bool) {
		for _, d := range x.days {
			if d.lastEventAt >= m.since && !d.search(m, yield) {
				return
			}
		}
	}
}

// search reports whether yield wants more.
func (d *day) search(m *matcher, yield func(*Entry) bool) bool {
	if len(d.entries) == 0 || d.entries[len(d.entries)-1].StartedAt >= m.until {
		return true
	}
	for b := range d.blocks {
		for left := d.blocks[b].candidates(m.grams, m.Outcome); left != 0; left &= left - 1 {
			i := b*blockSize + bits.TrailingZeros64(left)
			if i < len(d.entries) && m.matches(&d.entries[i]) && !yield(&d.entries[i]) {
				return false
			}
		}
	}
	return true
}

// Page returns up to n of the runs that match, after the first offset, and whether more follow.
func (x *Index) Page(q Query, offset, n int) (page []*Entry, more bool) {
	for entry := range x.Search(q) {
		switch {
		case offset > 0:
			offset--
		case len(page) == n:
			return page, true
		default:
			page = append(page, entry)
		}
	}
	return page, false
}

// Named returns the newest run that a name stands for, or nil. The name is a run's app_key or
// id, else a job's key, else a run's name, else a part of the key of one job alone.
func (x *Index) Named(name string) *Entry {
	if strings.TrimSpace(name) == "" {
		return nil
	}
	if runs := x.Find(name); len(runs) > 0 {
		return runs[0]
	}
	for entry := range x.Search(Query{JobKey: name}) {
		return entry
	}
	var byPart *Entry
	part, ambiguous := strings.ToLower(name), false
	for entry := range x.Search(Query{Text: name}) {
		jobKey := entry.Traits().JobKey
		if entry.Name == name {
			return entry
		}
		if strings.Contains(strings.ToLower(jobKey), part) {
			byPart = cmp.Or(byPart, entry)
			ambiguous = ambiguous || byPart.Traits().JobKey != jobKey
		}
	}
	if ambiguous {
		return nil
	}
	return byPart
}
