package fleetview

import (
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/internal/humanize"
)

// section is a part of the page. overview.js fills it in by its ID.
type section struct {
	ID, Tab, Title, Lead string
	SQL                  []string
}

// sections lists the parts that the report has something to say in.
func sections(r *fleet.Report, shown *pageData) []section {
	var list []section
	add := func(id, tab, title, lead string, lists ...string) {
		s := section{ID: id, Tab: tab, Title: title, Lead: lead}
		for _, name := range lists {
			s.SQL = append(s.SQL, r.SQL[name])
		}
		list = append(list, s)
	}

	if r.Totals.Apps+len(r.Incidents)+len(r.Regressions)+len(r.Stopped)+len(r.Streams) > 0 {
		add("incidents", "Since yesterday", "Since yesterday", incidentsLead(r)+part(len(shown.Incidents), len(r.Incidents)), "incidents")
		add("regressions", "Regressions", "Regressions", regressionsLead(r)+part(len(shown.Regressions), len(r.Regressions)), "slow_runs", "slow_commits", "slow_writes")
		add("failures", "Failures", "Failures by signature",
			either(r.Failures, "Errors that ended a run come first, then those that were overcome, then cancellations. An error is new to a job for three days.", "Nothing failed."), "failures")
		add("creep", "Creep", "Slow creep",
			either(r.Creep, "These jobs rose steadily, though no one run stands out.", "No job rose steadily.")+part(len(shown.Creep), len(r.Creep)), "creep")
		add("stopped", "Stopped", "Jobs that stopped running",
			either(r.Stopped, "These jobs have been silent for far longer than they usually are.", "No recurring job is overdue.")+part(len(shown.Stopped), len(r.Stopped)), "stopped")
		if len(r.Streams) > 0 {
			add("streams", "Streams", "Streams", streamsLead(r), "streams")
		}
		add("advice", "Advice", "What to fix first", either(actionable(r),
			"Jobs by what they could have saved in this window, in money if there are prices. A job's settings and findings overlap, and count once.",
			"No recurring job has anything large to save."), "advice")
		add("waste", "Findings", "Findings",
			either(r.Waste, "By the core time that a fix would have saved in this window. These are estimates, and those of one job overlap.",
				"No finding is large enough to report."), "waste")
		add("hosts", "Hosts", "Hosts that are slow or failing",
			either(r.Hosts, "Each was set beside other hosts in the same stages, and stood out in several jobs.", "No host stands out from its peers in several jobs."), "hosts")
		add("usage", "Cost", "Usage and cost", usageLead(r), "totals", "days", "months", "teams", "users", "queues")
	}
	if len(r.Tables) > 0 {
		add("tables", "Tables", "Tables and queries", either(r.Tables, "By the task time of the stages that read and wrote each table.", ""), "tables", "queries", "unread_tables")
	}
	if len(r.TableWriters) > 0 {
		add("table-phases", "Delta, Iceberg", "Delta and Iceberg phases", "Where the time of each table's writes and maintenance went.", "table_writers")
	}
	if len(r.HudiWriters) > 0 {
		add("hudi-phases", "Hudi phases", "Hudi phases", "Where the time of each table's commits and table services went, from the event logs.", "hudi_writers")
	}
	if len(r.HudiTables) > 0 {
		add("hudi-commits", "Hudi commits", "Hudi commits", "What each table's timeline says was written, and how its record index did.", "hudi_tables", "hudi_findings")
	}
	if len(r.GlutenJobs)+len(r.GlutenBlockers) > 0 {
		add("gluten", "Gluten", "Gluten candidates",
			"Task time in stages that Apache Gluten could run natively. The saving assumes a gain that was set for the scan; it is not a measurement.",
			"gluten_jobs", "gluten_blockers")
	}
	if r.Totals.Apps > 0 {
		add("jobs", "Jobs", "All jobs", "By allocated core time. Each has a page with its trends."+part(len(shown.Jobs), len(r.Jobs)), "jobs")
	}
	if len(r.Unjudged) > 0 {
		add("unjudged", "Not judged", "Jobs that were not judged", "A regression in these would not be noticed."+part(len(shown.Unjudged), len(r.Unjudged)))
	}
	if len(r.Coverage) > 0 {
		add("coverage", "Coverage", "Scan coverage", "Logs of any job that started or were active on the window's days, and those without a date.", "coverage", "problem_logs")
	}
	return list
}

func either[T any](list []T, some, none string) string {
	if len(list) == 0 {
		return none
	}
	if len(list) == fleet.ListLimit {
		return fmt.Sprintf("%s The list stops at %d.", some, len(list))
	}
	return some
}

func part(shown, all int) string {
	if shown == all {
		return ""
	}
	return fmt.Sprintf(" The page has %s of %s; the JSON report has all.", humanize.Count(shown), humanize.Count(all))
}

func incidentsLead(r *fleet.Report) string {
	asOf := "the 24 hours up to " + r.AsOf.Format(minuteLayout) + " UTC"
	if len(r.Incidents) == 0 {
		return "Nothing failed, was killed, hangs or became overdue in " + asOf + "."
	}
	return "What failed, was killed, hangs, falls behind or is overdue in " + asOf + ", and earlier if the job has not run well since."
}

func regressionsLead(r *fleet.Report) string {
	judged := fmt.Sprintf("%s of %s had enough history to be judged.", humanize.Count(r.JudgedJobs), humanize.Plural(r.Totals.Jobs, "job"))
	switch {
	case r.JudgedJobs == 0:
		return "No job has enough history yet."
	case len(r.Regressions) == 0:
		return "Nothing regressed. " + judged
	}
	return fmt.Sprintf("%s ongoing and %s past, each against its own job's history. %s",
		humanize.Count(ongoing(r)), humanize.Count(len(r.Regressions)-ongoing(r)), judged)
}

func usageLead(r *fleet.Report) string {
	lead := "What applications held within the window, on the days on which they held it. Cost includes memory and drivers."
	if !slices.ContainsFunc(r.Users, func(u fleet.NamedUsage) bool { return u.Cost.Valid }) {
		lead += " Give prices in the file named by --config to see money."
	}
	return lead
}
