package fleet

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
)

// sectionsSQL defines a template for each list of the report. Those that only
// serve as parts of others have names that start with an underscore.
//
//go:embed sections.sql
var sectionsSQL string

var sqlTemplates = template.Must(template.New("_").Option("missingkey=error").Parse(sectionsSQL))

func (b *builder) addSQL() error {
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	cost := "NULL"
	if b.priced() {
		cost = fmt.Sprintf("sum(%s::DOUBLE * allocated_core_ms + %s::DOUBLE * coalesce(allocated_memory_mib_ms, 0) / 1024) / 3600000",
			number(b.prices.CoreHour), number(b.prices.MemoryGiBHour))
	}
	l := b.limits(regress.Wall)
	values := map[string]any{
		"Since": timeSQL(b.since), "Until": timeSQL(b.until), "HistoryFrom": timeSQL(max(before(b.since, lookBack), 1)),
		"FirstDay": dayOf(b.since), "LastDay": dayOf(b.until - 1), "NewFrom": timeSQL(before(b.until, newFailureAge)),
		"Job": b.jobCondition, "Cost": cost, "Limit": ListLimit, "HudiLimit": mostHudiTables,
		"MinRuns": l.History, "MinRatio": number(l.Ratio), "MinDeviations": number(l.Deviations),
		"MinWall": number(l.MinIncrease), "MinCore": number(b.limits(regress.Core).MinIncrease),
		"BaselineRuns": regress.BaselineRuns, "AloneFactor": regress.AloneFactor,
		"CreepRuns": regress.CreepRuns, "CreepRatio": regress.CreepRatio, "CreepTrend": regress.CreepTrend,
		"UsualGaps": regress.StoppedUsualGaps, "LongestGaps": regress.StoppedLongestGaps, "Silence": regress.StoppedSilence.Milliseconds(),
	}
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

func jobInSQL(keys map[string]bool) string {
	var quoted []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		quoted = append(quoted, quoteSQL(key))
	}
	return "job_key IN (" + strings.Join(quoted, ", ") + ")"
}
