package lineage

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

func (t *tracer) lakehouseWrites(writes ...*app.Write) (accesses []access) {
	for _, w := range writes {
		if w.Table.String() == "" {
			continue
		}
		x := access{Access: app.Access{
			Direction: app.DirectionWrite, Table: w.Table, Operation: w.Operation, Failed: w.Failed, Bytes: w.BytesAdded, Rows: w.RowsWritten, Files: w.FilesAdded,
		}}
		for _, i := range w.Stages {
			if stage := t.lake.Stage(i); stage.Phase != app.PhaseSource && stage.Table.Is(w.Table) {
				x.stages = append(x.stages, i)
			}
		}
		accesses = append(accesses, x)
	}
	return merge(accesses)
}

// plainWrite returns a statement's write to files, Hive, JDBC or Kafka, if it has one.
func (t *tracer) plainWrite(s *statement.Statement) []access {
	if inserts := s.Inserts(); len(inserts) > 0 {
		return t.severalWrites(s, inserts)
	}
	table, operation := t.tables.Target(s), plainOperation(s, s.Command)
	// A lakehouse table that was created has its write, unless it was there already.
	if table.String() == "" || operation == "" || table.Format.Lakehouse() && strings.Contains(s.Name, "AsSelect") {
		return nil
	}
	x := access{Access: app.Access{Direction: app.DirectionWrite, Table: table, Operation: operation}}
	for _, q := range s.Queries {
		if node := statement.CommandOf(q).Node; node != nil && node.Metric("number of written files").Valid {
			x.countWritten(node)
		}
	}
	var rows, bytes int64
	exact := !s.Failed
	for _, i := range s.Stages {
		if stage := &t.app.Stages[i]; stage.Metrics.OutputRecords > 0 {
			x.stages, rows, bytes = append(x.stages, i), rows+stage.Metrics.OutputRecords, bytes+stage.Metrics.OutputBytes
			exact = exact && stage.RanEachTaskOnce()
		}
	}
	if len(x.stages) == 0 && len(s.Stages) > 0 && !s.Failed { // Kafka's writer counts nothing
		x.stages = s.Stages[len(s.Stages)-1:]
	}
	x.Rows = cmp.Or(x.Rows, app.Opt[int64]{V: rows, Valid: exact && rows > 0})
	x.Bytes = cmp.Or(x.Bytes, app.Opt[int64]{V: bytes, Valid: exact && bytes > 0})
	return []access{x}
}

func (t *tracer) severalWrites(s *statement.Statement, inserts []statement.Command) (accesses []access) {
	for _, c := range inserts {
		if table := t.tables.TargetOf(c); table.String() != "" {
			x := access{Access: app.Access{Direction: app.DirectionWrite, Table: table, Operation: cmp.Or(plainOperation(s, c), app.OperationWrite)}}
			x.countWritten(c.Node)
			accesses = append(accesses, x)
		}
	}
	return merge(accesses)
}

func (x *access) countWritten(command *app.PlanNode) {
	x.Files, x.Bytes, x.Rows = command.Metric("number of written files"), command.Metric("written output"), command.Metric(app.OutputRows)
}

// overwrites finds the save mode among a command's arguments, or the flag that a Hive write has after its SerDe or its folder.
var overwrites = regexp.MustCompile(`[\])], Overwrite\b|SerDe, (?:(?:Map\(|\[)[^\])]*[\])], )?true, `)

// plainOperation is empty for a statement that writes no plain table, though it may name one.
func plainOperation(s *statement.Statement, c statement.Command) app.Operation {
	switch {
	case c.Node == nil:
		return app.OperationAppend // a stream's sink
	case strings.Contains(c.Name, "AsSelect"):
		if len(s.Stages) == 0 && !s.Failed {
			return "" // the table was there already
		}
		if strings.Contains(c.Arguments, "`, Append") {
			return app.OperationAppend
		}
		if strings.Contains(c.Arguments, "`, Overwrite") || strings.Contains(c.Name, "Replace") {
			return app.OperationOverwrite
		}
		return app.OperationCreate
	case !strings.Contains(c.Name, "InsertInto") && !strings.Contains(c.Name, "SaveInto"):
		return ""
	case strings.Contains(c.Name, "DirCommand") || overwrites.MatchString(c.Arguments):
		return app.OperationOverwrite
	}
	return app.OperationAppend
}
