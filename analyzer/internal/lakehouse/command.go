package lakehouse

import (
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// command is an operation with the format's own word for it.
type command struct {
	operation app.Operation
	word      string
}

// sparkCommand reads those of Spark's own commands that any format may serve.
func sparkCommand(s *statement.Statement) (command, bool) {
	switch name := s.Name; {
	case strings.Contains(name, "CreateTable"):
		// CREATE TABLE IF NOT EXISTS shows the same whether it does anything or not, unless it then runs a query.
		ranQuery := len(s.Queries) > 1 || len(s.Stages) > 0
		if strings.HasSuffix(name, "AsSelect") { // planning the SELECT may read a log
			ranQuery = slices.ContainsFunc(s.Queries[1:], func(q *app.Query) bool { return !labelledPhase(q.Description).ReadsLog() }) || len(s.Head.JobIDs) > 0
		}
		return command{app.OperationCreate, "CREATE TABLE"}, ranQuery || !strings.HasSuffix(s.Arguments, ", true")
	case strings.Contains(name, "ReplaceTable"):
		return command{app.OperationOverwrite, "REPLACE TABLE"}, true
	case plantext.IsAlter(name):
		return command{app.OperationAlter, "ALTER TABLE"}, true
	case name == "DeleteFromTable", name == "TruncateTable":
		return command{app.OperationDelete, "DELETE"}, true
	case strings.HasPrefix(name, "Overwrite"), name == "SaveIntoDataSourceCommand" && plantext.ParseSave(s.Arguments).Mode == "Overwrite":
		return command{app.OperationOverwrite, "INSERT OVERWRITE"}, true
	case name == "WriteToDataSourceV2":
		return command{sinkOperation(s), "INSERT"}, true
	case strings.HasPrefix(name, "AppendData"), name == "SaveIntoDataSourceCommand":
		return command{app.OperationAppend, "INSERT"}, true
	}
	return command{}, false
}

// sinkOperation returns what a stream's write does. One in complete mode writes its whole result each time,
// and so overwrites.
func sinkOperation(s *statement.Statement) app.Operation {
	for _, q := range s.Queries {
		if slices.ContainsFunc(q.Plan, func(n app.PlanNode) bool {
			return strings.Contains(n.Name, "StateStoreSave") && strings.Contains(n.Description, ", Complete")
		}) {
			return app.OperationOverwrite
		}
	}
	return app.OperationAppend
}
