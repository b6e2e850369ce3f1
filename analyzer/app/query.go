package app

import (
	"slices"
	"strings"
)

// Query is one SQL execution.
type Query struct {
	ID                 int64
	RootID             Opt[int64] // the execution that this one is nested in, or itself
	Description        string
	Details            string // the driver's call stack
	StartedAt, EndedAt Time
	Error              string
	ErrorLogged        bool       // its end says whether it failed, as from Spark 3.4
	ModifiedConfigs    Properties // session settings that differ from the application's
	JobIDs             []int
	// Arguments are those of a command that writes, if only the text of its first plan has them. Only their
	// first line is kept, and of a data source's options only those that name the table.
	Arguments string

	Plan        Plan // the last one
	InitialPlan Plan // without metrics; empty unless adaptive execution replaced it
	PlanUpdates int64
}

// Plan is a tree of operators as Spark logged it, in pre-order: the root is
// first, and every node stands before its children.
type Plan []PlanNode

// PlanNode is one operator.
type PlanNode struct {
	Name        string
	Description string     // Spark's simpleString, which Spark may have truncated
	Metadata    Properties // of scans: Format, Location, ReadSchema and the like
	Parent      int        // an index into the plan, -1 for the root
	Children    []int
	Metrics     []Metric
	StageIDs    []int // the stages whose tasks updated its metrics, sorted
}

// Metric returns the value of the node's metric with this name.
func (n *PlanNode) Metric(name string) Opt[int64] {
	for i := range n.Metrics {
		if n.Metrics[i].Name == name {
			return n.Metrics[i].Value
		}
	}
	return Opt[int64]{}
}

// OutputRows is the name of the metric in which an operator counts its rows.
const OutputRows = "number of output rows"

// Rows returns the rows that node i passes on. An operator that does not count them has its children's.
func (p Plan) Rows(i int) Opt[int64] {
	rows := p[i].Metric(OutputRows)
	if rows.Valid {
		return rows
	}
	for _, child := range p[i].Children {
		if !strings.Contains(p[child].Name, "Subquery") {
			if more := p.Rows(child); more.Valid {
				rows = Some(rows.V + more.V)
			}
		}
	}
	// An operator that has the metric but no value for it passed on no rows, since a task sends no update for
	// 0.
	if slices.ContainsFunc(p[i].Metrics, func(m Metric) bool { return m.Name == OutputRows }) {
		rows.V = 0
	}
	return rows
}

// Metric is one SQL metric of an operator.
type Metric struct {
	ID   int64 // the accumulator; reused subtrees repeat it
	Name string
	Type string // sum, size (bytes), timing (ms), nsTiming, average, or a vendor's
	// Value adds the driver's update to one update per task index. Peaks combine
	// by maximum instead, and averages are unknown.
	Value Opt[int64]
	// UIValue is the total that Spark's SQL tab computes: always a sum, unknown
	// until the execution ends, without earlier stage attempts and without
	// stages whose job started before the metric was announced.
	UIValue Opt[int64]
}

// QueryDetail is what a log says of a SQL execution, beyond what a model keeps.
type QueryDetail struct {
	PlanText string                 // the last plan, as EXPLAIN prints it
	Metrics  map[int64]MetricSpread // by accumulator
}

// MetricSpread describes the values of one SQL metric, as Spark's SQL tab counts them:
// one for each task of the last attempts of its stages, and one for each update by the driver.
type MetricSpread struct {
	N, Sum, Min, Median, Max int64
	// The task that had the largest, unless the driver did.
	StageID, StageAttempt int
	TaskID                Opt[int64]
}

// QueryStatus is a SQL execution's status, in the History Server's words.
type QueryStatus string

// The statuses of a SQL execution.
const (
	QueryRunning   QueryStatus = "RUNNING"
	QueryCompleted QueryStatus = "COMPLETED"
	QueryFailed    QueryStatus = "FAILED"
)

// QueryStatus says how one of the application's SQL executions ended.
func (a *Application) QueryStatus(q *Query) QueryStatus {
	hasFailedJob := slices.ContainsFunc(q.JobIDs, func(id int) bool { return a.Job(id).Status == JobFailed })
	switch {
	case !q.EndedAt.Known():
		return QueryRunning
	case q.Error != "", hasFailedJob && !q.ErrorLogged:
		return QueryFailed
	}
	return QueryCompleted
}
