package fleetview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// summaryBytes is the room for a summary's list. With its first and last lines it fits Discord's 2,000 characters, the least among chat tools.
const summaryBytes = 1600

// news is one line of a summary.
type news struct {
	fleet.Standing
	job, what string
}

// WriteSummary writes what needs a person today, in one chat message. What is new since yesterday comes first.
func WriteSummary(w io.Writer, r *fleet.Report) error {
	var fresh, known []news
	var muted, minor int
	for _, n := range newsOf(r) {
		switch {
		case n.Alerts && n.New:
			fresh = append(fresh, n)
		case n.Alerts:
			known = append(known, n)
		case n.Muted:
			muted++
		case n.New:
			minor++
		}
	}

	var out strings.Builder
	out.WriteString("**" + title + "**")
	if scope := filterWords(r); scope != "" {
		out.WriteString(", " + brief(scope))
	}
	switch {
	case r.AsOf.IsZero() || r.Empty() && len(fresh)+len(known) == 0:
		out.WriteString(": nothing ran.\n")
	case len(fresh)+len(known) == 0:
		fmt.Fprintf(&out, ", as of %s UTC: nothing needs attention.\n", r.AsOf.Format(minuteLayout))
	default:
		fmt.Fprintf(&out, ", as of %s UTC: %s new, %s known.\n", r.AsOf.Format(minuteLayout), humanize.Count(len(fresh)), humanize.Count(len(known)))
	}
	out.WriteString(newsLines(slices.Concat(fresh, known)))
	if r.Totals.Apps > 0 {
		fmt.Fprintf(&out, "\n%s of %s judged; %s muted; %s minor.\n", humanize.Count(r.JudgedJobs), humanize.Plural(r.Totals.Jobs, "job"), humanize.Count(muted), humanize.Count(minor))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

func newsOf(r *fleet.Report) (list []news) {
	for i := range r.Incidents {
		in := &r.Incidents[i]
		what := cmp.Or(in.Signature, in.Reason)
		if in.Stream != "" && in.Signature != "" {
			what = in.Stream + ". " + in.Signature
		}
		list = append(list, news{in.Standing, in.JobKey, incidentWords(in) + ": " + brief(what)})
	}
	for i := range r.Regressions {
		re := &r.Regressions[i]
		if re.Ongoing || re.New {
			span := "since"
			if re.Kind == fleet.Spike {
				span = "once, on"
			}
			list = append(list, news{re.Standing, seriesName(re.JobKey, re.Arguments), fmt.Sprintf("%s %s %s. %s",
				change(re.Metric, re.BaselineMillis, re.Millis, re.Ratio), span, re.StartedAt.Format(time.DateOnly), causeNames[re.Cause])})
		}
	}
	for _, s := range r.Stopped {
		list = append(list, news{s.Standing, s.JobKey, "stopped, silent for " + humanize.Millis(s.SilentMillis)})
	}
	return list
}

func newsLines(list []news) string {
	var out strings.Builder
	for i, n := range list {
		line := "- " + marks(n.Standing) + brief(n.job)
		if n.Team != "" {
			line += " (" + brief(n.Team) + ")"
		}
		if line += " " + n.what + "\n"; out.Len()+len(line) > summaryBytes {
			fmt.Fprintf(&out, "- and %s more\n", humanize.Count(len(list)-i))
			break
		}
		out.WriteString(line)
	}
	return out.String()
}

// brief is like text, but shorter. A zero-width space keeps an @channel in a log from calling everyone.
func brief(s string) string {
	return strings.ReplaceAll(safetext.Markdown(safetext.Cut(strings.TrimSpace(s), 100)), "@", "@\u200b")
}
