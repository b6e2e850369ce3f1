package lineage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// reads returns what a statement read: by its plans, by its stream's progress, and by its RDDs where it has no plan.
func (t *tracer) reads(s *statement.Statement) []access {
	reads := t.planReads(s)
	if s.Stream != nil {
		reads = t.withSources(s, reads)
	}
	return merge(appendUnknown(reads, t.scopeReads(s.Stages)))
}

// scanned is one scan, which may stand in several plans and at several places of each.
type scanned struct {
	tables             []app.Table
	bytes, rows, files app.Opt[int64]
	stageIDs           []int
	rowsOf             int64 // the query whose rows were last added
}

// planReads takes the scans that ran. One beneath a cache that was filled earlier did not.
func (t *tracer) planReads(s *statement.Statement) (reads []access) {
	var scans []*scanned
	var fallbacks []access // for tables that no scan with metrics of its own shows
	byMetric := map[int64]*scanned{}
	for _, q := range s.Queries {
		for i := range q.Plan {
			node := &q.Plan[i]
			if !strings.Contains(node.Name, "Scan") || !slices.ContainsFunc(node.Metrics, func(m app.Metric) bool { return m.Value.Valid }) {
				continue
			}
			found := t.tables.Scan(node)
			if found.Metadata || len(found.Tables) == 0 {
				continue
			}
			if found.Delegates {
				fallbacks = append(fallbacks, read(found.Tables[0], t.app.RanStages(node.StageIDs)))
				continue
			}
			id := slices.MinFunc(node.Metrics, func(a, b app.Metric) int { return cmp.Compare(a.ID, b.ID) }).ID
			if byMetric[id] == nil {
				byMetric[id] = &scanned{tables: found.Tables, rowsOf: -1}
				scans = append(scans, byMetric[id])
			}
			byMetric[id].add(node, q)
		}
		fallbacks = append(fallbacks, t.droppedReads(q)...)
	}
	for _, scan := range scans {
		stages := t.app.RanStages(scan.stageIDs)
		if scan.files == app.Some[int64](0) {
			scan.rows = scan.files
		}
		for _, table := range scan.tables {
			x := read(table, stages)
			if len(scan.tables) == 1 {
				x.Bytes, x.Rows, x.Files = scan.bytes, scan.rows, scan.files
			}
			reads = append(reads, x)
		}
	}
	return appendUnknown(reads, fallbacks)
}

// appendUnknown adds those of more that are of other tables than any in known.
func appendUnknown(known, more []access) []access {
	return append(known, slices.DeleteFunc(more, func(x access) bool {
		return slices.ContainsFunc(known, func(other access) bool { return other.Table.Is(x.Table) })
	})...)
}

// droppedReads finds the scans that ran and that adaptive execution then took out of the plan, because they gave no rows.
func (t *tracer) droppedReads(q *app.Query) (reads []access) {
	emptied := slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool {
		return n.Name == "EmptyRelation" || strings.HasPrefix(n.Description, "LocalTableScan <empty>")
	})
	if !emptied || len(q.JobIDs) == 0 {
		return nil
	}
	for i := range q.InitialPlan {
		if scan := t.tables.Scan(&q.InitialPlan[i]); !scan.Metadata {
			for _, table := range scan.Tables {
				reads = append(reads, read(table, nil))
			}
		}
	}
	return reads
}

func read(table app.Table, stages []int) access {
	return access{app.Access{Direction: app.DirectionRead, Table: table}, stages}
}

func (s *scanned) add(node *app.PlanNode, q *app.Query) {
	if !plantext.HasRuntimeFilter(node.Description) {
		s.files = cmp.Or(s.files, node.Metric("number of result data files"))
		s.bytes = cmp.Or(s.bytes, node.Metric("total data file size (bytes)"))
	}
	s.files, s.bytes = cmp.Or(s.files, node.Metric("number of files read")), cmp.Or(s.bytes, node.Metric("size of files read"))
	// A task sends no update for a count of 0.
	if rows := node.Metric(app.OutputRows); (rows.Valid || len(node.StageIDs) > 0) && s.rowsOf != q.ID {
		s.rows, s.rowsOf = app.Some(s.rows.V+rows.V), q.ID
	}
	s.stageIDs = append(s.stageIDs, node.StageIDs...)
}

// withSources adds a micro-batch's sources, which its plan may not name, or only by that batch's files.
func (t *tracer) withSources(s *statement.Statement, reads []access) []access {
	for _, source := range s.Stream.Sources {
		tables := t.tables.Source(source.Description)
		for _, table := range tables {
			planned := false
			for i := range reads {
				if x := &reads[i]; x.Table.Is(table) || table.Path != "" && strings.HasPrefix(x.Table.Path, table.Path+"/") {
					table.Format = cmp.Or(table.Format, x.Table.Format)
					x.Table, planned = table, true
					if s.OwnProgress {
						x.Rows = cmp.Or(x.Rows, source.InputRows)
					}
				}
			}
			if !planned && s.OwnProgress && source.InputRows.V > 0 {
				x := read(table, t.kafkaStages(s, table))
				if len(tables) == 1 {
					x.Rows = source.InputRows
				}
				reads = append(reads, x)
			}
		}
	}
	return reads
}

func (t *tracer) kafkaStages(s *statement.Statement, table app.Table) (stages []int) {
	for _, q := range s.Queries {
		for i := range q.Plan {
			if node := &q.Plan[i]; table.Format == app.FormatKafka && strings.Contains(node.Description, "$KafkaScan") {
				stages = append(stages, t.app.RanStages(node.StageIDs)...)
			}
		}
	}
	return stages
}

// scopeReads finds scans that ran outside any plan, as the sources of Hudi's and Kafka's writes do.
// An RDD's scope has a scan's name but no path, so a table that is read by path stays unknown.
func (t *tracer) scopeReads(stages []int) (reads []access) {
	for _, i := range stages {
		stage := &t.app.Stages[i]
		var tables []app.Table
		for j := range stage.RDDs {
			rdd := &stage.RDDs[j]
			if len(rdd.ParentIDs) > 0 || !strings.Contains(rdd.Scope, "Scan") {
				continue
			}
			cached := t.computed[rdd.ID] && stage.Caches()
			if t.computed[rdd.ID] = true; cached {
				continue
			}
			if scan := t.tables.Scope(rdd.Scope); !scan.Metadata {
				tables = append(tables, scan.Tables...)
			}
		}
		for _, table := range tables {
			x := read(table, []int{i})
			// The input of a stage that caches includes what it reads back.
			if len(tables) == 1 && !stage.Caches() && stage.RanEachTaskOnce() && inputsOf(stage) == 1 {
				x.Rows = app.Some(stage.Metrics.InputRecords)
			}
			reads = append(reads, x)
		}
	}
	return reads
}

// inputsOf counts the RDDs of a stage that have no parent.
func inputsOf(stage *app.Stage) (n int) {
	for i := range stage.RDDs {
		if len(stage.RDDs[i].ParentIDs) == 0 {
			n++
		}
	}
	return n
}
