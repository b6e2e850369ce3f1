package lakehouse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// readsIcebergTarget recognises the scan of a table that is being changed, by the metadata column that it asks for.
func readsIcebergTarget(node *app.PlanNode) bool {
	columns, _, _ := strings.Cut(node.Description, "]")
	// A wide table's columns are cut, and then the filter on files shows it.
	return strings.Contains(node.Name, "BatchScan") && (plantext.ContainsAny(columns, " _file#", "[_file#") || plantext.ContainsAny(node.Description, "(_file#", "CopyOnWriteScan("))
}

// rowChange is the plan of a MERGE, UPDATE or DELETE.
type rowChange struct {
	plan   app.Plan
	target int   // the scan whose rows are rewritten
	above  []int // the nodes from there up to the command
}

func findRowChange(plan app.Plan) (rowChange, bool) {
	var wide []rowChange
	for i := range plan {
		if !strings.Contains(plan[i].Name, "BatchScan") {
			continue
		}
		c := rowChange{plan: plan, target: i}
		for at := plan[i].Parent; at >= 0; at = plan[at].Parent {
			c.above = append(c.above, at)
		}
		switch columns, _, _ := strings.Cut(plan[i].Description, "]"); {
		case c.find("Subquery") != nil:
		case readsIcebergTarget(&plan[i]):
			return c, true
		case strings.HasSuffix(columns, " more fields"):
			wide = append(wide, c)
		}
	}
	// Spark cut the column that would tell. An UPDATE or DELETE has its table leftmost, but a MERGE need not.
	if len(wide) == 1 || len(wide) > 1 && wide[0].find("MergeRows") == nil {
		return wide[0], true
	}
	return rowChange{}, false
}

// find returns the first node above the target whose name starts with prefix.
func (c rowChange) find(prefix string) *app.PlanNode {
	for _, at := range c.above {
		if strings.HasPrefix(c.plan[at].Name, prefix) {
			return &c.plan[at]
		}
	}
	return nil
}

// rewrites tells copy-on-write from merge-on-read.
func (c rowChange) rewrites() bool { return strings.HasPrefix(c.plan[0].Name, "ReplaceData") }

// operation tells an UPDATE from a DELETE by whether the plan computes any of the table's columns.
// It is unknown where Spark cut the list of columns before one that it computes.
func (c rowChange) operation() app.Operation {
	if c.find("MergeRows") != nil {
		return app.OperationMerge
	}
	if c.find("Expand") != nil || c.find("Union") != nil || c.find("UpdateRows") != nil {
		return app.OperationUpdate
	}
	isCut, dropsRows := false, false
	for _, at := range c.above {
		switch node := &c.plan[at]; {
		// Spark's RowDeltaUtils numbers a delete 1 and an update 2.
		case strings.HasPrefix(node.Description, "Project [1 AS __row_operation#"):
			return app.OperationDelete
		case strings.HasPrefix(node.Description, "Project [2 AS __row_operation#"), node.Name == "Project" && assignsColumn(node.Description):
			return app.OperationUpdate
		case node.Name == "Project":
			isCut = isCut || strings.Contains(node.Description, " more fields")
		case node.Name == "Filter" || strings.Contains(node.Name, "Join"):
			dropsRows = true
		}
	}
	switch {
	case c.rewrites() && !dropsRows:
		return app.OperationUpdate
	case isCut && !c.rewrites():
		return app.OperationWrite
	}
	return app.OperationDelete
}

func assignsColumn(project string) bool {
	return slices.ContainsFunc(strings.Split(project, " AS ")[1:], func(name string) bool { return !strings.HasPrefix(name, "_") })
}

func (r *run) icebergRowChange(s *statement.Statement) *draft {
	q, table := s.Head, r.tables.Target(s)
	final, placed := findRowChange(q.Plan)
	// Adaptive execution drops the branches that turn out empty.
	planned, found := findRowChange(q.InitialPlan)
	if !found {
		planned, found = final, placed
	}
	operation := app.OperationWrite
	if found {
		operation = planned.operation()
		if scanned := r.tables.Scan(&planned.plan[planned.target]).Tables; len(scanned) == 1 {
			table = cmp.Or(table, scanned[0])
		}
	} else if slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool { return strings.HasPrefix(n.Name, "MergeRows") }) {
		operation = app.OperationMerge
	}
	if table.Format != app.FormatIceberg && !strings.Contains(s.Arguments, ".iceberg.") {
		return nil
	}
	table.Format = app.FormatIceberg

	mode := map[string]string{"ReplaceData": "copy-on-write", "WriteDelta": "merge-on-read"}[s.Name]
	d := newDraft(s, table, operation, mode)
	sides := sidesOf(q.Plan, func(n *app.PlanNode) bool { return readsIcebergTarget(n) || placed && n == &q.Plan[final.target] })
	phases := map[side]app.Phase{unplaced: app.PhaseUnknown, sourceSide: app.PhaseSource, searchSide: app.PhaseFindMatches, targetSide: app.PhaseDataWrite}
	if s.Name == "WriteDelta" { // nothing is rewritten: the table is read only to find rows
		phases[targetSide] = app.PhaseFindMatches
	}
	for _, i := range s.Stages {
		logged, phase := &r.app.Stages[i], app.PhaseDataWrite
		if !r.writesFiles(logged, q) {
			phase = phases[sides[logged.ID]]
			if !placed && phase == app.PhaseSource { // without the target's scan, everything looks like the source
				phase = app.PhaseUnknown
			}
		}
		d.stages = append(d.stages, stage{index: i, phase: phase})
	}
	if d.Changes = r.icebergChanges(d, s.Queries); placed {
		final.count(&d.Changes, operation)
	}
	return d
}

// count adds what the plan's operators counted.
func (c rowChange) count(changes *app.Changes, operation app.Operation) {
	target, none := &c.plan[c.target], app.Some[int64](0)
	changes.FilesSearched, changes.FilesSkipped = target.Metric("number of result data files"), target.Metric("number of skipped data files")
	if c.rewrites() {
		changes.RowsMatched, changes.FilesMatched = c.matchedInSubquery()
		if c.find("Union") == nil { // which reads the files twice
			changes.RowsInMatchedFiles = target.Metric(app.OutputRows)
		}
	} else if changes.RowsCopied = none; operation != app.OperationMerge {
		changes.RowsMatched = c.rowsWritten()
	}
	switch operation {
	case app.OperationMerge:
		if merge := c.find("MergeRows"); merge != nil && len(merge.Metrics) > 0 && len(merge.StageIDs) > 0 {
			// A task sends no update for a count of 0.
			count := func(name string) app.Opt[int64] { return app.Some(merge.Metric("number of target rows " + name).V) }
			changes.RowsInserted, changes.RowsUpdated, changes.RowsDeleted = count("inserted"), count("updated"), count("deleted")
			changes.RowsCopied = count("copied unmodified because they did not match any action")
		}
	case app.OperationUpdate:
		changes.RowsInserted, changes.RowsUpdated, changes.RowsDeleted = none, changes.RowsMatched, none
		changes.RowsCopied = cmp.Or(changes.RowsCopied, minus(changes.RowsWritten, changes.RowsMatched))
	case app.OperationDelete:
		changes.RowsInserted, changes.RowsUpdated, changes.RowsDeleted = none, none, changes.RowsMatched
		changes.RowsCopied = cmp.Or(changes.RowsCopied, changes.RowsWritten)
	}
}

// matchedInSubquery counts the rows from which the subquery beneath the target took the names of files, and those files.
func (c rowChange) matchedInSubquery() (rows, files app.Opt[int64]) {
	for at := c.target; len(c.plan[at].Children) == 1; {
		if at = c.plan[at].Children[0]; strings.Contains(c.plan[at].Description, "Aggregate(keys=[_file#") && len(c.plan[at].Children) == 1 {
			// The highest aggregate is the final one, and the lowest takes the rows.
			rows, files = c.plan.Rows(c.plan[at].Children[0]), cmp.Or(files, c.plan.Rows(at))
		}
	}
	return rows, files
}

// rowsWritten counts the rows that reach the writer, before an UPDATE splits each into a delete and an insert.
func (c rowChange) rowsWritten() app.Opt[int64] {
	if expand := c.find("Expand"); expand != nil && len(expand.Children) == 1 {
		return c.plan.Rows(expand.Children[0])
	}
	if len(c.plan[0].Children) != 1 {
		return app.Opt[int64]{}
	}
	return c.plan.Rows(c.plan[0].Children[0])
}
