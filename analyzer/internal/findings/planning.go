package findings

import (
	"fmt"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// planning is the time that went to one table's metadata.
type planning struct {
	table  app.Table
	spans  []app.Span // of Delta's queries on its log
	millis int64      // that Iceberg's scans report
	count  int64
}

// plannings has one for each table, in order of appearance.
type plannings struct {
	all     []*planning
	byTable map[app.Table]*planning
}

// count notes one more query or scan on a table.
func (p *plannings) count(table app.Table) *planning {
	if p.byTable == nil {
		p.byTable = map[app.Table]*planning{}
	}
	if p.byTable[table] == nil {
		p.byTable[table] = &planning{table: table}
		p.all = append(p.all, p.byTable[table])
	}
	p.byTable[table].count++
	return p.byTable[table]
}

func (c *checker) noteScanPlanning(q *app.Query, at int, millis int64) {
	if table := c.scanned(q, at); table.Format == app.FormatIceberg {
		c.plannings.count(table).millis += millis
	}
}

// checkPlanning sets the time on each table's metadata against the time in which any query ran.
func (c *checker) checkPlanning() {
	seen := map[int64]bool{}
	for i, s := range c.Lakehouse.Stages {
		if id := c.App.Stages[i].QueryID; s.Phase.ReadsLog() && id.Valid && !seen[id.V] {
			seen[id.V] = true
			q, p := c.App.Query(id.V), c.plannings.count(s.Table)
			p.spans = append(p.spans, app.Span{Start: q.StartedAt, End: q.EndedAt})
		}
	}
	if len(c.plannings.all) == 0 {
		return
	}
	queries := make([]app.Span, len(c.App.Queries))
	for i := range queries {
		queries[i] = app.Span{Start: c.App.Queries[i].StartedAt, End: c.App.Queries[i].EndedAt}
	}
	inQueries := app.CoveredMillis(queries)
	for _, p := range c.plannings.all {
		c.judgePlanning(p, inQueries)
	}
}

func (c *checker) judgePlanning(p *planning, inQueries int64) {
	// Iceberg plans before its query starts, and Delta mostly within it.
	spent, whole := p.millis+app.CoveredMillis(p.spans), p.millis+inQueries
	if spent < millis(c.t.PlanningMinSeconds) || !exceeds(spent, whole, c.t.PlanningShare) {
		return
	}
	t := c.hit(&slowPlanning, p.table.String(), min(scale(spent/2, max(c.cores.mean(c.App.Lifetime()), 1)), c.held()))
	if t == nil {
		return
	}
	t.about(p.table)
	t.Occurrences, t.urgent = p.count, true
	work := "Replaying the log of %s, skipping files and writing checkpoints took %s in %s"
	counted := humanize.Count(p.count) + " queries"
	if p.table.Format == app.FormatIceberg {
		work, counted = "Planning scans of %s took %s in %s", humanize.Plural(p.count, "scan")
	}
	t.Evidence = fmt.Sprintf(work+", %s of the time in SQL.", p.table, humanize.Millis(spent), counted, share(spent, whole))
	t.Threshold = fmt.Sprintf("over %s of the time in SQL, and at least %s", humanize.Percent(c.t.PlanningShare), humanize.Millis(millis(c.t.PlanningMinSeconds)))
}
