package qualify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

const (
	descriptionWidth = 110
	// maxIndent keeps the text of a very deep plan linear in its size.
	maxIndent = 40
)

// Explain returns the plans of the queries with these ids, or else of all that
// ran a job, with each operator's verdict and reasons. It returns nothing if
// the application has none of the ids.
func Explain(a *app.Analysis, opts analyzer.GlutenOptions, queryIDs []int64) (string, error) {
	var plans strings.Builder
	for i := range a.App.Queries {
		q := &a.App.Queries[i]
		if wanted := slices.Contains(queryIDs, q.ID) || len(queryIDs) == 0 && len(q.JobIDs) > 0; !wanted {
			continue
		}
		nodes, err := opts.ExplainQuery(a.App, q)
		if err != nil {
			return "", err
		}
		writePlan(&plans, q, nodes)
	}
	if plans.Len() == 0 && len(queryIDs) > 0 {
		return "", nil
	}

	var b strings.Builder
	fmt.Fprintf(&b, "%s (%s): %s; supported %s of %s\n", safetext.Line(cmp.Or(a.App.ID, a.Log)), safetext.Line(a.App.Name),
		safetext.Line(verdictWords(a.Gluten)), share(a.Gluten.Supported), humanize.Millis(a.Gluten.TaskTimeMillis))
	for _, caveat := range a.Gluten.Caveats {
		fmt.Fprintf(&b, "Note: %s\n", safetext.Line(caveat))
	}
	b.WriteString(cmp.Or(plans.String(), "No SQL query ran a job.\n"))
	return b.String(), nil
}

func writePlan(b *strings.Builder, q *app.Query, nodes []app.GlutenNode) {
	fmt.Fprintf(b, "\nQuery %d: %s\n", q.ID, oneLine(q.Description))
	for _, n := range nodes {
		operator := &q.Plan[n.Node]
		indent := strings.Repeat("  ", min(n.Depth, maxIndent))
		text := oneLine(cmp.Or(operator.Description, operator.Name))
		if n.Reused {
			text = "(reused) " + text
		}
		fmt.Fprintf(b, "%-12s %s%s\n", n.Support, indent, text)
		for _, reason := range n.Reasons {
			fmt.Fprintf(b, "%-12s %s^ %s\n", "", indent, safetext.Line(reason))
		}
	}
}

func oneLine(text string) string {
	return safetext.Line(safetext.Cut(strings.TrimSpace(text), descriptionWidth))
}
