// Package division finds what decided into how many tasks a stage was divided.
package division

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
)

// Cause is what decided a stage's number of tasks.
type Cause int

// The causes.
const (
	Unknown Cause = iota

	// These stages read a shuffle.
	Repartition // the program named a number
	Window      // one without PARTITION BY
	Limit       // which gathers its rows in one task
	Total       // an aggregate without keys
	Partitions  // the setting for shuffle partitions
	Adaptive    // adaptive execution merged small partitions

	Coalesce // the program merged partitions without a shuffle

	// These read a source.
	Splits       // Spark cut files by their size
	Unsplittable // it could not cut them
	Buckets      // of a bucketed table
	JDBC
)

// Division is how one stage was divided.
type Division struct {
	Cause Cause
	// Source is the scan or exchange that the stage reads, where its plan shows that.
	Source *app.PlanNode
	// Consumer is the operator for which the exchange was made.
	Consumer *app.PlanNode
}

// Of explains a stage that has run.
func Of(a *app.Application, s *app.Stage) Division {
	// Each side of a union brings tasks of its own.
	if hasScope(s, "Union") || hasScope(s, "union") || hasScope(s, "CartesianProduct") {
		return Division{}
	}
	switch {
	case hasScope(s, "Coalesce") || hasScope(s, "coalesce"):
		return Division{Cause: Coalesce}
	case !s.QueryID.Valid && slices.ContainsFunc(s.RDDs, func(r app.RDD) bool { return r.Name == "CoalescedRDD" && r.Scope == "repartition" }):
		return Division{Cause: Repartition}
	}
	q := a.QueryOf(s.QueryID)
	if q == nil {
		return Division{}
	}
	scope := conf.Of(a, nil).In(s)
	for i := range q.Plan {
		if node := &q.Plan[i]; node.Name == "Exchange" && slices.Index(node.StageIDs, s.ID) > 0 { // the first stage wrote it
			return ofShuffle(q.Plan, node, s, scope)
		}
	}
	if scan := ScanOf(a, s); scan != nil && strings.HasPrefix(scan.Name, "Scan ") {
		return ofScan(scan, s, scope, coresAt(a, q.StartedAt))
	}
	return Division{}
}

// ScanOf returns the scan that a stage runs, or nil unless there is exactly one.
func ScanOf(a *app.Application, s *app.Stage) (scan *app.PlanNode) {
	q := a.QueryOf(s.QueryID)
	if q == nil {
		return nil
	}
	for i := range q.Plan {
		node := &q.Plan[i]
		if len(node.Metrics) == 0 || !slices.Contains(node.StageIDs, s.ID) || !strings.Contains(node.Name, "Scan") {
			continue
		}
		if scan != nil && scan.Metrics[0].ID != node.Metrics[0].ID { // a reused one is listed again
			return nil
		}
		scan = node
	}
	return scan
}

func hasScope(s *app.Stage, name string) bool {
	return slices.ContainsFunc(s.RDDs, func(r app.RDD) bool { return r.Scope == name })
}

// between lists the operators that stand between an exchange and the one that needs it.
var between = []string{
	"ShuffleQueryStage", "AQEShuffleRead", "CustomShuffleReader", "ReusedExchange", "InputAdapter", "WholeStageCodegen", "Sort",
}

func ofShuffle(plan app.Plan, exchange *app.PlanNode, s *app.Stage, scope conf.Scope) Division {
	d := Division{Source: exchange}
	var reader string // how adaptive execution read it
	for i := exchange.Parent; i >= 0 && d.Consumer == nil; i = plan[i].Parent {
		name, _, _ := strings.Cut(plan[i].Name, " ")
		if strings.Contains(name, "ShuffleRead") {
			reader = plan[i].Description
		}
		if !slices.Contains(between, name) {
			d.Consumer = &plan[i]
		}
	}
	single := strings.Contains(exchange.Description, "SinglePartition")
	switch {
	case strings.Contains(exchange.Description, "REPARTITION_BY_NUM"), strings.Contains(exchange.Description, "REPARTITION_WITH_NUM"):
		d.Cause = Repartition
	case single && d.Feeds("Window"):
		d.Cause = Window
	case single && d.Feeds("Limit"):
		d.Cause = Limit
	case single && d.Feeds("Aggregate"):
		d.Cause = Total
	case strings.Contains(reader, "coalesced"):
		d.Cause = Adaptive
	case reader != "" || single:
	case strings.Contains(exchange.Description, "RoundRobin") && !strings.Contains(exchange.Description, ", RE"): // before Spark 3.1 named its origin
		d.Cause = Repartition
	case s.NumTasks == scope.Int(scope.PartitionsKey()):
		d.Cause = Partitions
	}
	return d
}

// Feeds reports whether the stage's shuffle was made for an operator with a word in its name, such as "Join".
func (d Division) Feeds(word string) bool {
	return d.Consumer != nil && strings.Contains(d.Consumer.Name, word)
}

// Files returns how many files a scan read, and their size. Both are 0 if the log does not say.
func (d Division) Files() (count, bytes int64) {
	if d.Source == nil {
		return 0, 0
	}
	return d.Source.Metric("number of files read").V, d.Source.Metric("size of files read").V
}

// Columnar reports whether a scan reads files that only divide between their row groups.
func (d Division) Columnar() bool {
	format := strings.ToLower(d.Source.Metadata.Get("Format"))
	return strings.Contains(format, "parquet") || strings.Contains(format, "orc")
}

// Weight is the size of a scan as Spark counts it, with a cost for opening each file.
func (d Division) Weight(scope conf.Scope) int64 {
	files, bytes := d.Files()
	return bytes + files*scope.Bytes(conf.OpenCost)
}

func ofScan(scan *app.PlanNode, s *app.Stage, scope conf.Scope, cores int64) Division {
	d := Division{Source: scan}
	switch {
	case strings.Contains(scan.Name, "JDBCRelation"):
		d.Cause = JDBC
	case scan.Metadata.Get("Format") == "":
	case scan.Metadata.Get("SelectedBucketsCount") != "":
		d.Cause = Buckets
	default:
		// By FilePartition.maxSplitBytes, Spark cuts every file that it can into pieces of at most this size.
		wanted := cmp.Or(scope.Int(conf.MinScanTasks), scope.Int(conf.LeafParallelism), scope.Int(conf.Parallelism), cores, 1)
		piece := min(scope.Bytes(conf.SplitBytes), max(d.Weight(scope)/wanted, scope.Bytes(conf.OpenCost)))
		d.Cause = Splits
		if files, bytes := d.Files(); piece > 0 && s.NumTasks <= files && bytes/piece > s.NumTasks {
			d.Cause = Unsplittable
		}
	}
	return d
}

// coresAt counts the cores of the executors that were registered at a time.
func coresAt(a *app.Application, at app.Time) (cores int64) {
	for i := range a.Executors {
		if e := &a.Executors[i]; e.AddedAt <= at && (!e.RemovedAt.Known() || at < e.RemovedAt) {
			cores += e.Cores.V
		}
	}
	return cores
}
