package fleetview

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// WriteMarkdown writes the top of each list as a digest. It uses no tables, which chat tools do not show.
func WriteMarkdown(w io.Writer, r *fleet.Report) error {
	var out strings.Builder
	out.WriteString("# " + title + "\n")
	paragraph := func(s string) {
		if s != "" {
			out.WriteString("\n" + s + "\n")
		}
	}
	paragraph(window(r))
	if scope := filterWords(r); scope != "" {
		paragraph("Only " + text(scope) + ".")
	}
	for _, note := range r.Notes {
		paragraph(text(note))
	}
	var headlines []string
	for _, t := range tiles(r) {
		headlines = append(headlines, fmt.Sprintf("- %s: **%s** (%s)", t.Label, text(t.Value), t.Detail))
	}
	paragraph(strings.Join(headlines, "\n"))

	digest(&out, "Since yesterday", r.Incidents, 10, func(in *fleet.Incident) string {
		item := fmt.Sprintf("%s%s %s, %s UTC\n  - %s", marks(in.Standing), bold(in.JobKey), incidentWords(in), in.At.Format(minuteLayout), text(in.Reason))
		if in.Signature != "" {
			item += " " + text(in.Signature)
		}
		return item + "\n  - " + code(in.Command)
	})
	digest(&out, "Regressions", r.Regressions, 10, regressionItem)
	digest(&out, "Failures", r.Failures, 5, func(f *fleet.Failure) string {
		item := fmt.Sprintf("%s: %s of %s, last %s in %s", text(cmp.Or(f.Signature, "No message")),
			humanize.Plural(f.Apps, "run"), humanize.Plural(f.Jobs, "job"), f.LastAt.Format(time.DateOnly), text(f.JobKey))
		if f.New {
			return "**New:** " + item
		}
		return "Known: " + item
	})
	digest(&out, "Slow creep", r.Creep, 5, func(c *fleet.Creep) string {
		return fmt.Sprintf("%s: %s over %s", bold(seriesName(c.JobKey, c.Arguments)), change(c.Metric, c.EarlyMillis, c.LateMillis, c.Ratio), humanize.Plural(c.Runs, "run"))
	})
	digest(&out, "Jobs that stopped running", r.Stopped, 5, func(s *fleet.Stopped) string {
		return fmt.Sprintf("%s%s: silent for %s; it usually starts every %s", marks(s.Standing), bold(s.JobKey), humanize.Millis(s.SilentMillis), humanize.Millis(s.UsualGapMillis))
	})
	digest(&out, "Streams", r.Streams, 10, streamItem)
	digest(&out, "Jobs that were not judged", r.Unjudged, 5, func(u *fleet.Unjudged) string {
		return bold(seriesName(u.JobKey, u.Arguments)) + ": " + text(u.Reason)
	})
	digest(&out, "What to fix first", actionable(r), 5, func(a *fleet.Advice) string { return adviceItem(r, a) })
	digest(&out, "Advice that was tried", trialsOf(r), 5, trialItem)
	digest(&out, "Hosts that are slow or failing", r.Hosts, 5, hostItem)
	digest(&out, "Largest findings", r.Waste, 5, func(w *fleet.Waste) string {
		return fmt.Sprintf("%s: %s in %s; estimated recoverable: %s\n  - Evidence: %s\n  - Advice: %s", bold(w.JobKey), text(w.Title),
			humanize.Plural(w.Apps, "run"), coreTime(w.RecoverableCoreMillis)+costWords(r, w.RecoverableCost), text(w.Evidence), text(w.Advice))
	})
	usage := func(u *fleet.NamedUsage) string { return usageItem(r, cmp.Or(u.Name, "Not logged"), &u.Usage) }
	digest(&out, "Usage by month and team", r.Months, 36, func(m *fleet.MonthUsage) string {
		name := m.Month
		if m.Partial {
			name += " (in part)"
		}
		return usageItem(r, name+", "+cmp.Or(m.Team, "no team"), &m.Usage)
	})
	digest(&out, "Usage by user", r.Users, 5, usage)
	digest(&out, "Usage by queue", r.Queues, 5, usage)
	digest(&out, "Dearest tables", r.Tables, 5, func(t *fleet.TableUse) string {
		return fmt.Sprintf("%s: %s of task time; written by %s, read by %s", bold(t.Name), humanize.Millis(t.TaskMillis),
			humanize.Plural(t.WriterJobs, "job"), humanize.Plural(t.ReaderJobs, "job"))
	})
	digest(&out, "Tables that no log shows a read of", r.UnreadTables, 5, func(t *fleet.TableUse) string {
		return fmt.Sprintf("%s: %s of task time; written by %s", bold(t.Name), humanize.Millis(t.TaskMillis), text(strings.Join(t.Writers, ", ")))
	})
	digest(&out, "Delta and Iceberg phases", r.TableWriters, 5, func(w *fleet.TableWriter) string { return phasesItem(w.Name, &w.Phased) })
	digest(&out, "Hudi phases", r.HudiWriters, 5, func(h *fleet.HudiWriter) string { return phasesItem(cmp.Or(h.Name, h.Path), &h.Phased) })
	digest(&out, "Hudi table findings", r.HudiFindings, 5, func(f *fleet.TableFinding) string {
		return fmt.Sprintf("%s: %s\n  - Advice: %s", bold(f.Path), text(f.Evidence), text(f.Advice))
	})
	digest(&out, "Gluten candidates", r.GlutenJobs, 3, func(g *fleet.GlutenJob) string {
		return fmt.Sprintf("%s: %s of its task time is supported; an assumed gain of %s would save %s", bold(g.JobKey),
			humanize.Percent(app.Ratio(g.SupportedMillis, g.TaskTimeMillis).V), humanize.Percent(g.AssumedGain), humanize.CoreMillis(g.AssumedSavingMillis))
	})
	_, err := io.WriteString(w, out.String())
	return err
}

func phasesItem(name string, p *fleet.Phased) string {
	return fmt.Sprintf("%s: %s in %s; %s takes %s", bold(cmp.Or(name, "Unnamed table")), humanize.Millis(p.Millis),
		humanize.Plural(p.Operations, "operation"), strings.ToLower(phaseName(p.TopPhase)), humanize.Percent(app.Ratio(p.PhaseMillis[p.TopPhase], p.Millis).V))
}

func digest[T any](out *strings.Builder, heading string, list []T, most int, item func(*T) string) {
	if len(list) == 0 {
		return
	}
	out.WriteString("\n## " + heading + "\n\n")
	for i := range first(list, most) {
		out.WriteString("- " + item(&list[i]) + "\n")
	}
	if len(list) > most {
		out.WriteString("- and " + humanize.Count(len(list)-most) + " more\n")
	}
}

func usageItem(r *fleet.Report, name string, u *fleet.Usage) string {
	return fmt.Sprintf("%s: allocated %s, idle %s%s", bold(name), coreTime(u.AllocatedCoreMillis), coreTime(u.IdleCoreMillis), costWords(r, u.Cost))
}

func costWords(r *fleet.Report, cost app.Opt[float64]) string {
	if !cost.Valid {
		return ""
	}
	return ", cost " + text(money(r, cost.V))
}

func marks(s fleet.Standing) string {
	switch {
	case s.Muted:
		return "Muted: "
	case s.New:
		return "**New:** "
	}
	return ""
}

func regressionItem(r *fleet.Regression) string {
	name := marks(r.Standing) + bold(seriesName(r.JobKey, r.Arguments))
	if r.Operation != "" {
		name += fmt.Sprintf(", %s of %s", strings.ToLower(phaseName(r.Operation)), text(cmp.Or(r.Table, "a table")))
	}
	state := "past, began"
	switch {
	case r.Kind == fleet.Spike && r.Ongoing:
		state = "its newest run, on"
	case r.Kind == fleet.Spike:
		state = "one run, on"
	case r.Ongoing:
		state = "ongoing since"
	}
	item := fmt.Sprintf("%s: %s; %s %s (%s)\n  - %s\n  - %s.", name, change(r.Metric, r.BaselineMillis, r.Millis, r.Ratio),
		state, r.StartedAt.Format(time.DateOnly), text(r.AppID), text(where(r)), causeNames[r.Cause])
	for _, e := range r.Evidence {
		item += " " + text(e.Text)
	}
	normal := make([]string, len(r.BaselineRuns))
	for i, run := range r.BaselineRuns {
		if normal[i] = cmp.Or(run.Instant, run.AppID, run.AppKey); run.WriteID.Valid {
			normal[i] = fmt.Sprint("write ", run.WriteID.V)
		}
	}
	return item + "\n  - Set against " + text(strings.Join(normal, ", ")) + "\n  - " + code(r.Command)
}

func change(metric string, from, to int64, ratio float64) string {
	name, format := "wall time", humanize.Millis
	if metric == regress.Core.String() {
		name, format = "core time", humanize.CoreMillis
	}
	return fmt.Sprintf("%s %s, from %s to %s", name, humanize.Times(ratio), format(from), format(to))
}

func coreTime(millis app.Opt[int64]) string {
	if !millis.Valid {
		return "unknown"
	}
	return humanize.CoreMillis(millis.V)
}

// text makes text from logs literal, and short enough for a message.
func text(s string) string { return safetext.Markdown(safetext.Cut(strings.TrimSpace(s), 400)) }

func bold(s string) string { return "**" + text(s) + "**" }

// code sets a command so that it can be copied. Its fence is longer than any run of backticks within.
func code(command string) string {
	fence := strings.Repeat("`", strings.Count(command, "`")+1)
	return fence + safetext.Line(command) + fence
}
