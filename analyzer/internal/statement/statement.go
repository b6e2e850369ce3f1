// Package statement gathers SQL executions into the statements that a user ran.
//
// One MERGE into a Delta table is a dozen executions. Spark links each to its root
// from 3.4, but under foreachBatch that root is the micro-batch, which may hold many
// statements. So an execution belongs to the command that was running when it started.
package statement

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
)

// Statement is a SQL execution with those that it caused.
type Statement struct {
	Head    *app.Query
	Queries []*app.Query // the head first
	Stages  []int        // those that ran, as indexes into Application.Stages
	Command              // of the head
	Failed  bool

	// Stream is a progress report of the stream whose micro-batch this runs.
	// OwnProgress says that it is the report on this very batch.
	Stream      *app.StreamBatch
	OwnProgress bool
}

// Command is the node at the top of a plan that does more than return rows. The zero value is none.
type Command struct {
	Node      *app.PlanNode
	Name      string // such as MergeIntoCommand or AppendData
	Arguments string
}

// v2Commands are those of Spark's commands whose names do not start with Execute.
var v2Commands = []string{
	"AppendData", "Overwrite", "ReplaceData", "WriteDelta", "WriteToDataSourceV2", "DeleteFromTable", "TruncateTable",
	"Call", "CreateTable", "ReplaceTable", "Atomic", "CacheTable",
}

// CommandOf returns a query's command.
func CommandOf(q *app.Query) Command {
	if len(q.Plan) == 0 {
		return Command{}
	}
	c := commandAt(q.Plan, 0)
	if c.Node != nil {
		c.Arguments = cmp.Or(q.Arguments, c.Arguments)
	}
	return c
}

// Inserts returns the commands of a statement that inserts into several tables, which Spark 4.1 runs as one union.
func (s *Statement) Inserts() (commands []Command) {
	if plan := s.Head.Plan; len(plan) > 0 && plan[0].Name == "Union" {
		for _, child := range plan[0].Children {
			if c := commandAt(plan, child); c.Node != nil {
				commands = append(commands, c)
			}
		}
	}
	return commands
}

func commandAt(plan app.Plan, top int) Command {
	for i := top; i < len(plan); i++ {
		node := &plan[i]
		startsName := func(prefix string) bool { return strings.HasPrefix(node.Name, prefix) }
		if startsName("Execute ") || slices.ContainsFunc(v2Commands, startsName) || plantext.IsAlter(node.Name) {
			name := plantext.CommandName(node.Name)
			arguments := strings.TrimSpace(strings.TrimPrefix(node.Description, node.Name))
			return Command{node, name, strings.TrimPrefix(arguments, name+" ")} // Spark 2 prints the name twice
		}
		wraps := node.Name == "AdaptiveSparkPlan" || node.Name == "ResultQueryStage" || strings.HasSuffix(node.Name, "ToRow")
		if !wraps {
			break
		}
	}
	return Command{}
}

// Span is when the statement ran.
func (s *Statement) Span() app.Span { return app.Span{Start: s.Head.StartedAt, End: s.Head.EndedAt} }

// Of returns an application's statements, in order.
func Of(a *app.Application) []*Statement {
	var all, running []*Statement
	owners := make(map[int64]*Statement, len(a.Queries))
	for i := range a.Queries {
		q := &a.Queries[i]
		running = slices.DeleteFunc(running, func(s *Statement) bool { return s.Head.EndedAt.Known() && s.Head.EndedAt < q.StartedAt })
		running = running[max(0, len(running)-maxRunning):]
		command := CommandOf(q)
		s := owner(q, command, running)
		if s == nil {
			s = &Statement{Head: q, Command: command}
			all, running = append(all, s), append(running, s)
		}
		s.Queries, owners[q.ID] = append(s.Queries, q), s
		// Before Spark 3.4 only a job's failure shows, and that may be a nested execution's.
		if decides := q == s.Head || !s.Head.ErrorLogged; decides && a.QueryStatus(q) == app.QueryFailed {
			s.Failed = true
		}
	}
	for i := range a.Stages {
		if stage := &a.Stages[i]; stage.Ran() && stage.QueryID.Valid && owners[stage.QueryID.V] != nil {
			s := owners[stage.QueryID.V]
			s.Stages = append(s.Stages, i)
		}
	}
	linkStreams(a, all)
	return all
}

// maxRunning bounds the work on a log in which the ends of executions are lost.
const maxRunning = 256

// owner returns the running statement that caused q, or nil if q is a statement of its own.
func owner(q *app.Query, command Command, running []*Statement) *Statement {
	if q.RootID.Valid && q.RootID.V == q.ID {
		return nil
	}
	var root *Statement
	var commands []*Statement
	for _, s := range running {
		switch {
		case !s.mayHaveCaused(q):
		case command.Node != nil && !s.delegatesTo(command):
		case s.Head.ID == q.RootID.Or(-1) || s.Node == nil:
			root = s
		default:
			commands = append(commands, s)
		}
	}
	if len(commands) > 1 { // they run on threads of their own
		commands = slices.DeleteFunc(commands, func(s *Statement) bool { return !s.namesPathOf(q) })
	}
	if len(commands) == 1 {
		return commands[0]
	}
	return root
}

func (s *Statement) mayHaveCaused(q *app.Query) bool {
	head := s.Head
	if head.EndedAt.Known() && head.EndedAt < q.EndedAt {
		return false
	}
	if q.RootID.Valid {
		return head.RootID == q.RootID
	}
	// Without a root, an execution on another thread must not be taken for a nested one.
	nests := s.Node != nil && (len(s.Node.Children) == 0 || strings.HasPrefix(s.Name, "Atomic")) || isMicroBatch(head)
	sameWork := strings.Contains(q.Description, head.Description) ||
		plantext.ContainsAny(q.Details, "DatabricksLogging", ".delta.", ".tahoe.", ".iceberg.", ".hudi.") ||
		plantext.ContainsAny(q.Description, "Delta: ", "<br/>Optimizing ")
	return nests && sameWork
}

// delegatesTo reports whether the statement could do its writing through this inner command. If not, the
// command merely runs at the same time, on another thread.
func (s *Statement) delegatesTo(inner Command) bool {
	isV2Write := strings.HasPrefix(inner.Name, "AppendData") || strings.HasPrefix(inner.Name, "Overwrite")
	isHudisRowWriter := inner.Name == "AppendData" && !strings.Contains(inner.Arguments, "IcebergWrite")
	switch {
	case strings.Contains(s.Name, "Hoodie"):
		return isHudisRowWriter || inner.maySaveToHudi()
	case strings.Contains(s.Name, "AsSelect"):
		return isV2Write || inner.isSave() || plantext.ContainsAny(inner.Name, "InsertInto", "WriteIntoDelta")
	case s.maySaveToHudi():
		return isHudisRowWriter
	case s.isSave(), strings.HasSuffix(s.Name, "ExecV1"):
		return inner.Name == "WriteIntoDeltaCommand" // on Databricks
	case s.Name == "Call":
		return isV2Write
	case strings.HasSuffix(s.Name, "DirCommand"):
		return strings.Contains(inner.Name, "InsertInto")
	}
	return s.Name == "WriteToDataSourceV2" && inner.Name == s.Name
}

func (c Command) isSave() bool { return c.Name == "SaveIntoDataSourceCommand" }

func (c Command) maySaveToHudi() bool {
	return c.isSave() && !plantext.ContainsAny(c.Arguments, "Delta", "Jdbc", "Kafka")
}

// namesPathOf reports whether the statement's arguments have the path that one of q's scans starts with.
func (s *Statement) namesPathOf(q *app.Query) bool {
	return slices.ContainsFunc(q.Plan, func(node app.PlanNode) bool {
		text := node.Metadata.Get("Location") + node.Name
		_, path, _ := strings.Cut(text, ":/")
		path, _, _ = strings.Cut(path, "]")
		path, _, _ = strings.Cut(path, "/_delta_log")
		path = strings.TrimLeft(path, "/")
		return path != "" && plantext.ContainsAny(s.Arguments, path+",", path+"]")
	})
}
