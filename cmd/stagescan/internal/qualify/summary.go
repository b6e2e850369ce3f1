package qualify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/grid"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

const (
	summaryRows = 10
	nameWidth   = 50
)

// Summary tells a terminal's reader the verdicts, the best candidates and the worst blockers.
func Summary(apps []App) string {
	if len(apps) == 0 {
		return "No application was qualified.\n"
	}
	var b strings.Builder
	first := apps[0]
	fmt.Fprintf(&b, "%s under the %s rules (Gluten %s): %s.\n\n", humanize.Plural(len(apps), "application"),
		safetext.Line(first.Rules), safetext.Line(cmp.Or(first.GlutenVersion, "version not stated")), countVerdicts(apps))

	rows := [][]string{{"Application", "Name", "Verdict", "Task time", "Supported", "Unsure", "Assumed saving", "Top blocker"}}
	for _, a := range ranked(apps) {
		saving := "-"
		if a.AssumedSavingMillis.Valid {
			saving = humanize.Millis(a.AssumedSavingMillis.V)
		}
		rows = append(rows, []string{
			a.ID, a.Name, verdictWords(a.Gluten), humanize.Millis(a.TaskTimeMillis), share(a.Supported), share(a.Unsure), saving, a.topBlocker(),
		})
	}
	writeTable(&b, rows)

	blockers := sumBlockers(apps)
	rows = [][]string{{"Blocker", "Applications", "Blocks", "Removing it unlocks"}}
	slices.SortStableFunc(blockers, func(a, b blocker) int { return cmp.Compare(b.unlocked, a.unlocked) })
	for _, x := range blockers {
		unlocks := "-"
		if first.Method == app.GlutenByTaskTime {
			unlocks = humanize.Millis(x.unlocked)
		}
		rows = append(rows, []string{x.name, humanize.Count(x.apps), humanize.Millis(x.blockedMillis), unlocks})
	}
	writeTable(&b, rows)

	fmt.Fprintf(&b, "Savings assume that a native engine takes %s off supported task time. That is a setting (--assumed-gain), not a measurement.\n",
		humanize.Percent(first.AssumedGain))
	return b.String()
}

func countVerdicts(apps []App) string {
	counts := map[app.GlutenVerdict]int{}
	for _, a := range apps {
		counts[a.Verdict]++
	}
	var parts []string
	for _, v := range []app.GlutenVerdict{app.GlutenRecommended, app.GlutenUndecided, app.GlutenNotRecommended, app.GlutenAlreadyNative, app.GlutenNoTasks} {
		if counts[v] > 0 {
			parts = append(parts, humanize.Count(counts[v])+" "+verdictWords(&app.Gluten{Verdict: v}))
		}
	}
	return strings.Join(parts, ", ")
}

func verdictWords(g *app.Gluten) string {
	switch {
	case g.NativeEngine != "":
		return "already on " + g.NativeEngine
	case g.Verdict == app.GlutenNoTasks:
		return "without tasks"
	}
	return strings.ReplaceAll(string(g.Verdict), "_", " ")
}

func share(part app.GlutenPart) string {
	if !part.Share.Valid {
		return "-"
	}
	return humanize.Percent(part.Share.V)
}

// writeTable writes a header and the first rows, or nothing if there are none.
func writeTable(b *strings.Builder, rows [][]string) {
	if len(rows) == 1 {
		return
	}
	shown := rows[:min(len(rows), 1+summaryRows)]
	var table grid.Table
	for _, row := range shown {
		for i, cell := range row {
			row[i] = safetext.Cut(safetext.Line(cell), nameWidth)
		}
		table.Row(row...)
	}
	var text grid.Text
	text.Table(&table)
	_, _ = text.WriteTo(b) // into memory
	if more := len(rows) - len(shown); more > 0 {
		fmt.Fprintf(b, "and %s more\n", humanize.Count(more))
	}
	b.WriteByte('\n')
}
