package fleetview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

var causeNames = map[regress.Cause]string{
	regress.CauseFailures:     "Failures and retries",
	regress.CauseMoreInput:    "More input",
	regress.CauseFewerCores:   "Fewer cores",
	regress.CauseMoreCores:    "More cores",
	regress.CauseSparkVersion: "Another Spark version",
	regress.CauseSetting:      "A setting changed",
	regress.CausePlan:         "The plan changed",
	regress.CauseSkew:         "Skewed data",
	regress.CauseStraggler:    "A straggler",
	regress.CauseMoreShuffle:  "More shuffled data",
	regress.CauseDriver:       "Time in the driver",
	regress.CauseUnknown:      "The logs show no cause",
}

// phaseName turns DATA_TABLE_WRITE into "Data table write".
func phaseName(phase string) string {
	if phase == "" {
		return ""
	}
	return phase[:1] + strings.ToLower(strings.ReplaceAll(phase[1:], "_", " "))
}

const minuteLayout = time.DateOnly + " 15:04"

func window(r *fleet.Report) string {
	if r.Until.IsZero() {
		return ""
	}
	return r.Since.Format(minuteLayout) + " to " + r.Until.Format(minuteLayout) + " UTC"
}

// filterWords says what the report was narrowed to, or returns "".
func filterWords(r *fleet.Report) string {
	var parts []string
	for _, part := range [][2]string{{"jobs that match", r.Job}, {"team", r.Team}, {"user", r.User}, {"queue", r.Queue}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" “"+part[1]+"”")
		}
	}
	return strings.Join(parts, ", ")
}

// incidentWords says what happened, as in "failed 3 times, with an error new to it".
func incidentWords(in *fleet.Incident) string {
	words := map[fleet.IncidentKind]string{
		fleet.Failed: "failed", fleet.Hanging: "hangs", fleet.Killed: "was killed", fleet.Overdue: "is overdue", fleet.Retried: "was retried", fleet.Cancelled: "was cancelled",
		fleet.StreamDied: "lost a stream", fleet.StreamBehind: "is late",
	}[in.Kind]
	if in.Runs > 1 {
		words += " in " + humanize.Plural(in.Runs, "run")
	}
	if in.NewError {
		words += ", with an error new to it"
	}
	if in.Recovered {
		words += ", and has run well since"
	}
	return words
}

// where names the stage that explains most of a regression.
func where(r *fleet.Regression) string {
	switch {
	case r.Cause == regress.CauseDriver:
		return "Between Spark jobs"
	case len(r.Stages) == 0:
		return "No stage grew"
	}
	s := &r.Stages[0]
	what := cmp.Or(s.Label, s.Name)
	if s.Phase != "" && s.Phase != string(app.PhaseUnknown) {
		what = phaseName(s.Phase)
	}
	return fmt.Sprintf("Stage %d: %s", s.ID, safetext.Cut(what, 80))
}

// slowRuns counts a run once, though it may have crossed the limits of both metrics.
func slowRuns(r *fleet.Regression) int {
	return len(slices.CompactFunc(slices.Clone(r.Runs), func(a, b fleet.SlowRun) bool {
		return a.AppKey == b.AppKey && a.SpanID == b.SpanID && a.WriteID == b.WriteID
	}))
}

func count[T any](list []T, match func(*T) bool) (n int) {
	for i := range list {
		if match(&list[i]) {
			n++
		}
	}
	return n
}

func ongoing(r *fleet.Report) int {
	return count(r.Regressions, func(r *fleet.Regression) bool { return r.Ongoing })
}

// tile is one headline figure.
type tile struct{ Section, Label, Value, Detail, Tone string }

// Number and Unit are the two parts of Value, which the page sets in different sizes.
func (t tile) Number() string {
	number, _, _ := strings.Cut(t.Value, " ")
	return number
}

func (t tile) Unit() string { return strings.TrimPrefix(t.Value, t.Number()) }

func tiles(r *fleet.Report) []tile {
	alarm := func(n int, tone string) string {
		if n == 0 {
			return ""
		}
		return tone
	}
	var list []tile
	if t := &r.Totals; t.Apps > 0 {
		regressed, fresh := r.Alerts()[config.AlertRegressions], count(r.Failures, func(f *fleet.Failure) bool { return f.New && !f.Cancelled })
		open := count(r.Incidents, func(in *fleet.Incident) bool { return in.Alerts })
		list = []tile{
			{"incidents", "Failed or late", humanize.Count(open), humanize.Count(count(r.Incidents, func(in *fleet.Incident) bool { return in.Alerts && in.New })) + " new", alarm(open, "bad")},
			{"regressions", "Regressions now", humanize.Count(regressed), humanize.Count(len(r.Creep)) + " more creeping", alarm(regressed, "bad")},
			{"failures", "New errors", humanize.Count(fresh), humanize.Plural(t.FailedApps, "run") + " failed", alarm(fresh, "bad")},
			{"stopped", "Stopped jobs", humanize.Count(len(r.Stopped)), "of " + humanize.Plural(t.Jobs, "job"), alarm(len(r.Stopped), "warn")},
			{"jobs", "Applications", humanize.Count(t.Apps), "on " + humanize.Plural(len(r.Days), "day"), ""},
		}
		if t.AllocatedCoreMillis.Valid {
			detail := "allocated"
			if idle := app.Ratio(t.IdleCoreMillis.V, t.AllocatedCoreMillis.V); idle.Valid && t.IdleCoreMillis.Valid {
				detail = humanize.Percent(idle.V) + " of it idle"
			}
			list = append(list, tile{"usage", "Core time", humanize.CoreMillis(t.AllocatedCoreMillis.V), detail, ""})
		}
		if t.Cost.Valid {
			list = append(list, tile{"usage", "Cost", money(r, t.Cost.V), "at your prices", ""})
		}
	}
	if len(list) == 0 && len(r.HudiTables) > 0 {
		list = append(list, tile{"hudi-commits", "Hudi timelines", humanize.Count(len(r.HudiTables)), humanize.Plural(len(r.HudiFindings), "finding"), ""})
	}
	logs, byStatus := 0, map[string]int{}
	for _, c := range r.Coverage {
		logs, byStatus[c.Status] = logs+c.Logs, c.Logs
	}
	if logs > 0 {
		detail := fmt.Sprintf("%s failed, %s partial", humanize.Count(byStatus["failed"]), humanize.Count(byStatus["partial"]))
		list = append(list, tile{"coverage", "Logs scanned", humanize.Count(logs), detail, alarm(byStatus["failed"], "warn")})
	}
	return list
}

func money(r *fleet.Report, amount float64) string {
	return strings.TrimSpace(humanize.Money(amount) + " " + r.Currency)
}

// seriesName tells apart the runs of one job that have different arguments.
func seriesName(jobKey, arguments string) string { return strings.TrimSpace(jobKey + " " + arguments) }
