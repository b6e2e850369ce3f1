package lakehouse

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

var (
	optimize = command{app.OperationCompaction, "OPTIMIZE"}
	vacuum   = command{app.OperationCleaning, "VACUUM"}
)

// deltaCommands are Delta Lake's own. Their words are those of DESCRIBE HISTORY.
var deltaCommands = map[string]command{
	"MergeIntoCommand":                      {app.OperationMerge, "MERGE"},
	"UpdateCommand":                         {app.OperationUpdate, "UPDATE"},
	"DeleteCommand":                         {app.OperationDelete, "DELETE"},
	"DeltaDynamicPartitionOverwriteCommand": {app.OperationOverwrite, "WRITE"},
	"WriteIntoDeltaCommand":                 {app.OperationWrite, "WRITE"},
	"OptimizeTableCommand":                  optimize,
	"DeltaReorgTableCommand":                {app.OperationCompaction, "REORG"},
	"VacuumTableCommand":                    vacuum,
	"RestoreTableCommand":                   {app.OperationRestore, "RESTORE"},
	"CreateDeltaTableCommand":               {app.OperationCreate, "CREATE TABLE"},
	"CloneTableCommand":                     {app.OperationCreate, "CLONE"},
	"ConvertToDeltaCommand":                 {app.OperationCreate, "CONVERT"},
}

// delta returns the writes to Delta tables, and the stages that read a Delta log for any other statement.
func (r *run) delta() (writes []*draft, reads []stage) {
	var loose *draft // maintenance that the Scala API runs as several statements
	for _, s := range r.statements {
		if c, found := r.deltaCommand(s); found {
			writes, loose = append(writes, r.deltaWrite(s, c)...), nil
			continue
		}
		c, found := looseMaintenance(s)
		if !found {
			reads = append(reads, r.deltaStages(s.Stages, app.OperationRead)...)
			continue
		}
		table := r.deltaTableOf(s.Queries)
		if loose == nil || loose.Command != c.word || areOtherTables(table, loose.Table) {
			loose = newDraft(s, table, c.operation, c.word)
			writes = append(writes, loose)
		}
		if loose.extend(s); table.String() != "" {
			loose.Table = table
		}
		r.addMaintenance(loose, s.Queries, s.Stages)
	}
	return writes, append(reads, r.deltaSourceStages()...)
}

// areOtherTables reports whether both tables are known, and differ.
func areOtherTables(a, b app.Table) bool { return a.String() != "" && b.String() != "" && !a.Is(b) }

func (r *run) deltaCommand(s *statement.Statement) (command, bool) {
	if s.Name == "CreateDeltaTableCommand" && strings.Contains(s.Arguments, "CloneTableCommand") {
		return deltaCommands["CloneTableCommand"], true
	}
	if c, found := deltaCommands[s.Name]; found {
		return c, true
	}
	if r.tables.Target(s).Format != app.FormatDelta || !namesDelta(s) {
		return command{}, false
	}
	if s.Node == nil {
		return command{sinkOperation(s), "STREAMING UPDATE"}, true
	}
	c, found := sparkCommand(s)
	if c.operation == app.OperationAppend || c.operation == app.OperationOverwrite && !strings.Contains(s.Name, "Table") {
		c.word = "WRITE"
	}
	return c, found
}

// namesDelta tells a write through Delta from one of plain files into a table's folder.
func namesDelta(s *statement.Statement) bool {
	return s.Node == nil && strings.HasPrefix(s.Stream.Sink, "Delta") || s.Node != nil && !strings.Contains(s.Name, "InsertInto")
}

func looseMaintenance(s *statement.Statement) (command, bool) {
	switch {
	case s.Node != nil:
	case optimizes(s.Head):
		return optimize, true
	case strings.Contains(s.Head.Details, ".VacuumCommand"):
		return vacuum, true
	}
	return command{}, false
}

func optimizes(q *app.Query) bool { return strings.Contains(q.Description, "<br/>Optimizing ") }

// deltaWrite returns a statement's write, and the automatic compaction that followed it, which is a commit of its own.
func (r *run) deltaWrite(s *statement.Statement, c command) []*draft {
	table := r.tables.Target(s)
	// A clone may read only the log of its source.
	if _, own := deltaCommands[s.Name]; table.String() == "" && own && c.word != "CLONE" {
		table = r.deltaTableOf(s.Queries)
	}
	table.Format = app.FormatDelta
	d := newDraft(s, table, c.operation, c.word)
	if !c.operation.ChangesRows() {
		r.addMaintenance(d, s.Queries, s.Stages)
		return []*draft{d}
	}
	drafts, stages := []*draft{d}, s.Stages
	if first := slices.IndexFunc(s.Queries, optimizes); first > 0 {
		q := s.Queries[first]
		compaction := newDraft(s, table, optimize.operation, optimize.word)
		compaction.Start, d.End = q.StartedAt, q.StartedAt
		later := slices.IndexFunc(stages, func(i int) bool { return r.app.Stages[i].SubmittedAt >= q.StartedAt })
		if later >= 0 {
			r.addMaintenance(compaction, s.Queries[first:], stages[later:])
			stages = stages[:later]
		}
		drafts = append(drafts, compaction)
	}
	d.stages = r.deltaStages(stages, c.operation)
	d.Changes = r.deltaChanges(s, d)
	return drafts
}

// deltaTableOf returns the one table whose files, or else whose log, some queries read.
func (r *run) deltaTableOf(queries []*app.Query) app.Table {
	var rewritten, logs []app.Table
	for _, q := range queries {
		for i := range q.Plan {
			switch scan := r.tables.Scan(&q.Plan[i]); {
			case len(scan.Tables) == 0 || scan.Tables[0].Format != app.FormatDelta:
			case scan.Metadata:
				logs = append(logs, scan.Tables[0])
			case readsDeltaTarget(&q.Plan[i]):
				rewritten = append(rewritten, scan.Tables[0])
			}
		}
	}
	for _, tables := range [][]app.Table{rewritten, logs} {
		if tables = slices.CompactFunc(tables, app.Table.Is); len(tables) == 1 {
			return tables[0]
		}
	}
	return app.Table{Format: app.FormatDelta}
}

// addMaintenance adds some queries and their stages to a write that changes no rows.
func (r *run) addMaintenance(d *draft, queries []*app.Query, stages []int) {
	d.stages = append(d.stages, r.deltaStages(stages, d.Operation)...)
	wrote := map[int64]bool{} // clustering also samples the files, in queries that write nothing
	for _, i := range stages {
		if s := &r.app.Stages[i]; s.Metrics.OutputBytes > 0 {
			wrote[s.QueryID.V] = true
		}
	}
	for _, q := range queries {
		if !optimizes(q) {
			continue
		}
		if slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool {
			return plantext.ContainsAny(n.Description, "interleavebits(", "hilbertlongindex(", "hilbertbytearrayindex(")
		}) {
			d.Operation = app.OperationClustering
		}
		if at := slices.IndexFunc(q.Plan, func(n app.PlanNode) bool { return n.Metric("number of files read").Valid }); wrote[q.ID] && at >= 0 {
			d.FilesRemoved = app.Some(d.FilesRemoved.V + q.Plan[at].Metric("number of files read").V)
			d.BytesRemoved = app.Sum(cmp.Or(d.BytesRemoved, app.Some[int64](0)), q.Plan[at].Metric("size of files read"))
		}
	}
}

var rewriting = regexp.MustCompile(`Rewriting (\d+) files`)

// deltaChanges reads the commit's own counts, which Delta posts to the node of a MERGE, UPDATE or DELETE.
func (r *run) deltaChanges(s *statement.Statement, d *draft) (c app.Changes) {
	if !d.Operation.MatchesRows() {
		c.RowsWritten, c.BytesAdded = r.output(d.stages, app.PhaseDataWrite)
		if d.Operation != app.OperationOverwrite { // replaceWhere also copies rows
			c.RowsInserted = c.RowsWritten
		}
		return c
	}
	node, none := s.Node, app.Some[int64](0)
	c = app.Changes{
		SourceRows:    metric(node, "number of source rows"),
		RowsInserted:  metric(node, "number of inserted rows"),
		RowsUpdated:   metric(node, "number of updated rows", "number of rows updated."),
		RowsDeleted:   metric(node, "number of deleted rows", "number of rows deleted."),
		RowsCopied:    metric(node, "number of target rows rewritten unmodified", "number of rows copied.", "number of rows copied"),
		FilesAdded:    metric(node, "number of files added to target", "number of files added."),
		FilesRemoved:  metric(node, "number of files removed to target", "number of files removed."),
		BytesAdded:    metric(node, "number of target bytes added", "number of bytes added"),
		BytesRemoved:  metric(node, "number of target bytes removed", "number of bytes removed"),
		FilesSearched: metric(node, "number of target files after skipping", "number of files after skipping"),
	}
	c.FilesSkipped = minus(metric(node, "number of target files before skipping", "number of files before skipping"), c.FilesSearched)
	switch {
	case d.Operation == app.OperationUpdate && c.RowsUpdated.Valid:
		c.RowsInserted, c.RowsDeleted = none, none
	case d.Operation == app.OperationDelete && c.RowsDeleted.Valid:
		c.RowsInserted, c.RowsUpdated = none, none
	}
	for _, q := range s.Queries {
		if match := rewriting.FindStringSubmatch(q.Description); match != nil {
			files, err := strconv.ParseInt(match[1], 10, 64)
			c.FilesMatched = app.Opt[int64]{V: files, Valid: err == nil}
		}
	}
	c.RowsWritten = app.Sum(c.RowsInserted, c.RowsUpdated, c.RowsCopied)
	return c
}
