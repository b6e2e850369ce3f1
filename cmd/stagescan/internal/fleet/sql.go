package fleet

import (
	"cmp"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

// sectionsSQL defines a template for each list of the report. Those that only
// serve as parts of others have names that start with an underscore.
//
//go:embed sections.sql
var sectionsSQL string

var sqlTemplates = template.Must(template.New("_").Option("missingkey=error").Parse(sectionsSQL))

func (b *builder) addSQL() error {
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	values := map[string]any{
		"Since": timeSQL(b.since), "Until": timeSQL(b.until), "SinceMillis": b.since, "UntilMillis": b.until,
		"AsOf": timeSQL(b.asOf), "NewFrom": timeSQL(before(b.asOf, newFailureAge)),
		"Horizon": timeSQL(before(b.asOf, recentHistory)), "FirstDay": dayOf(b.since), "LastDay": dayOf(b.until - 1),
		"Filter": strings.Join(b.conditions, " AND "), "Limit": ListLimit, "HudiLimit": mostChartedTables,
		"Priced": b.priced(), "CoreHour": number(b.config.Prices.CoreHour), "MemoryGiBHour": number(b.config.Prices.MemoryGiBHour),
		"MostUsers": mostUsers, "RowOperations": rowOperationsSQL(),
		"SlowRatio": app.SlowRatio, "MinSlowStages": app.MinSlowStages,
		"ScheduleRuns": scheduleRuns, "ScheduleMillis": scheduleAge.Milliseconds(),
	}
	b.addVerdicts(values)
	b.report.SQL = map[string]string{}
	for _, t := range sqlTemplates.Templates() {
		if strings.HasPrefix(t.Name(), "_") {
			continue
		}
		var sql strings.Builder
		if err := t.Execute(&sql, values); err != nil {
			return fmt.Errorf("write the report's SQL: %w", err)
		}
		b.report.SQL[t.Name()] = strings.TrimSpace(sql.String())
	}
	return nil
}

func timeSQL(t app.Time) string {
	return "TIMESTAMPTZ '" + t.UTC().Format(time.DateTime+".999") + "+00'"
}

// quoteSQL makes a string literal. A literal cannot hold NUL.
func quoteSQL(s string) string {
	return "'" + strings.NewReplacer("'", "''", "\x00", "' || chr(0) || '").Replace(s) + "'"
}

func listSQL(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = quoteSQL(text)
	}
	return strings.Join(quoted, ", ")
}

func rowOperationsSQL() string {
	var names []string
	for _, operation := range app.RowOperations() {
		names = append(names, string(operation))
	}
	return listSQL(names)
}

// addVerdicts spells out what was decided in Go, so that queries can fetch the rows that it rests on.
func (b *builder) addVerdicts(values map[string]any) {
	rows := map[string][]string{}
	add := func(list, format string, args ...any) {
		if len(rows[list]) < ListLimit {
			rows[list] = append(rows[list], fmt.Sprintf("("+format+")", args...))
		}
	}
	for i := range b.report.Regressions {
		for _, run := range b.report.Regressions[i].Runs {
			if run.SpanID.Valid {
				add("SlowCommits", "%s, %d, %d, %d", quoteSQL(run.AppKey), run.SpanID.V, run.BaselineMillis, run.LimitMillis)
			} else if run.WriteID.Valid {
				add("SlowWrites", "%s, %d, %d, %d", quoteSQL(run.AppKey), run.WriteID.V, run.BaselineMillis, run.LimitMillis)
			} else {
				add("SlowRuns", "%s, '%s', %d, %d", quoteSQL(run.AppKey), run.Metric, run.BaselineMillis, run.LimitMillis)
			}
		}
	}
	for _, c := range b.report.Creep {
		add("Creep", "%s, %s, '%s', %d", quoteSQL(c.JobKey), quoteSQL(c.Arguments), c.Metric, c.Runs)
	}
	for _, s := range b.report.Stopped {
		add("Stopped", "%s", quoteSQL(s.JobKey))
	}
	for i := range b.report.Advice {
		add("Advice", "%d, %s", i, quoteSQL(b.report.Advice[i].AppKey))
	}
	for i := range b.report.UnreadTables {
		add("Unread", "%s", quoteSQL(b.report.UnreadTables[i].key))
	}
	for i := range b.report.Streams {
		row := b.report.Streams[i].life.latest()
		add("Streams", "%d, %s, %s, %d", i, quoteSQL(row.run.Key), quoteSQL(row.RunID), row.SeenAt)
	}
	for i := range b.report.Hosts {
		add("Hosts", "%s", quoteSQL(b.report.Hosts[i].Host))
	}
	for i := range b.report.Incidents {
		add("Incidents", "%d, %s, '%s'", i, quoteSQL(b.report.Incidents[i].AppKey), b.report.Incidents[i].Kind)
	}
	// VALUES needs a row, and one of NULLs joins nothing.
	for list, none := range map[string]string{
		"SlowCommits": "(NULL, NULL, NULL, NULL)", "SlowRuns": "(NULL, NULL, NULL, NULL)", "Creep": "(NULL, NULL, NULL, NULL)",
		"SlowWrites": "(NULL, NULL, NULL, NULL)", "Unread": "(NULL)", "Stopped": "(NULL)", "Hosts": "(NULL)", "Advice": "(NULL, NULL)", "Incidents": "(NULL, NULL, NULL)",
		"Streams": "(NULL, NULL, NULL, NULL)",
	} {
		values[list] = cmp.Or(strings.Join(rows[list], ",\n  "), none)
	}
}
