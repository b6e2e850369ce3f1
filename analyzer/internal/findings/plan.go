package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/identity"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/internal/humanize"
)

// checkPlans runs the checks on the metrics of SQL operators.
func (c *checker) checkPlans() {
	seen := map[int64]bool{} // reused and cached subtrees repeat their metrics
	for i := range c.App.Queries {
		q := &c.App.Queries[i]
		for j := range q.Plan {
			node := &q.Plan[j]
			for k := range node.Metrics {
				m := &node.Metrics[k]
				var check func(q *app.Query, node int, value int64)
				switch m.Name {
				case "number of files read", "number of result data files":
					check = c.checkFilesRead
				case "number of written files":
					check = c.checkFilesWritten
				case "total planning duration (ms)":
					check = c.noteScanPlanning
				case "data size":
					check = c.checkBroadcast
				case app.OutputRows:
					if m.Value.V >= int64(c.t.JoinMinRows) {
						check = c.checkJoin
					}
				}
				if check != nil && m.Value.V > 0 && !seen[m.ID] {
					seen[m.ID] = true
					check(q, j, m.Value.V)
				}
			}
		}
	}
}

func (c *checker) scanned(q *app.Query, node int) app.Table {
	return c.Lineage.Scans[app.OperatorRef{QueryID: q.ID, Operator: node}]
}

func (c *checker) checkFilesRead(q *app.Query, at int, files int64) {
	node, table := &q.Plan[at], c.scanned(q, at)
	stages := c.App.RanStages(node.StageIDs)
	// A format's own metadata is small by design, and compaction is the cure.
	isMetadata := plantext.ContainsAny(node.Metadata.Get("Location"), "/.hoodie", "DeltaLogFileIndex") || table.Format == "" && strings.Contains(node.Name, "BatchScan")
	if isMetadata || slices.ContainsFunc(stages, func(i int) bool { return c.Lakehouse.Stage(i).Phase == app.PhaseExecution }) {
		return
	}
	if table.Format == app.FormatDelta || table.Format == app.FormatIceberg {
		if plantext.HasRuntimeFilter(node.Description) {
			return
		}
		c.checkTableScan(q, at, stages, table, files)
	} else {
		table = app.Table{Name: identity.Table(node)} // which is the same for each day's folder
	}
	if size := cmp.Or(node.Metric("size of files read"), node.Metric("total data file size (bytes)")); c.areSmall(files, size) {
		c.smallFilesHit(&smallFilesRead, q.ID, stages, table, files, size.V)
	}
}

func (c *checker) checkFilesWritten(q *app.Query, at int, files int64) {
	node := &q.Plan[at]
	if size := node.Metric("written output"); c.areSmall(files, size) {
		c.smallFilesHit(&smallFilesWritten, q.ID, c.App.RanStages(node.StageIDs), app.Table{Name: identity.Target(node)}, files, size.V)
	}
}

func (c *checker) areSmall(files int64, size app.Opt[int64]) bool {
	return size.Valid && float64(files) > c.t.SmallFilesCount && size.V/files < mebibytes(c.t.SmallFileMiB)
}

const (
	goodFileBytes = 128 << 20
	millisPerFile = 50
)

func (c *checker) smallFilesHit(k *kind, queryID int64, stages []int, table app.Table, files, size int64) {
	lost := min((files-size/goodFileBytes-1)*millisPerFile, c.App.TaskMillis(stages)/2)
	if t := c.hit(k, table.String(), c.coreMillis(lost)); t != nil {
		t.about(table)
		t.QueryID = app.Some(queryID)
		t.Evidence = fmt.Sprintf("%s of %s hold %s, %s each on average.",
			humanize.Plural(files, "file"), cmp.Or(table.String(), "an unnamed table"), humanize.Bytes(size), humanize.Bytes(size/files))
		t.Threshold = fmt.Sprintf("over %s files that average under %s", humanize.Number(c.t.SmallFilesCount), humanize.Bytes(mebibytes(c.t.SmallFileMiB)))
	}
}

func (c *checker) checkBroadcast(q *app.Query, at int, size int64) {
	node := &q.Plan[at]
	if size <= mebibytes(c.t.BroadcastMiB) || !strings.Contains(node.Name, "BroadcastExchange") {
		return
	}
	wait := node.Metric("time to build").V + node.Metric("time to broadcast").V
	cores := c.cores.mean(app.Span{Start: q.StartedAt, End: cmp.Or(q.EndedAt, c.App.Lifetime().End)})
	if t := c.hit(&largeBroadcast, "", scale(wait, max(cores, 1))); t != nil {
		t.QueryID = app.Some(q.ID)
		t.Evidence = fmt.Sprintf("A table of %s took %s to build and send.", humanize.Bytes(size), humanize.Millis(wait))
		if heap := c.largestHeap(); heap > 0 {
			t.Evidence += fmt.Sprintf(" It fills %s of an executor's heap.", share(size, heap))
		}
		t.Threshold = "over " + humanize.Bytes(mebibytes(c.t.BroadcastMiB))
		t.advise(c.settings.InQuery(q))
	}
}

func (c *checker) largestHeap() (bytes int64) {
	for i := range c.App.Executors {
		bytes = max(bytes, c.App.Executors[i].MemoryBytes.V)
	}
	return bytes
}

func (c *checker) checkJoin(q *app.Query, at int, rows int64) {
	node := &q.Plan[at]
	if len(node.Children) != 2 || len(node.StageIDs) == 0 || !plantext.ContainsAny(node.Name, "Join", "CartesianProduct") {
		return
	}
	left, right := q.Plan.Rows(node.Children[0]).V, q.Plan.Rows(node.Children[1]).V
	i, ran := c.App.StageIndex(app.StageRef{ID: node.StageIDs[0]})
	if !ran || left == 0 || right == 0 || !exceeds(rows, max(left, right), c.t.JoinRatio) {
		return
	}
	if t := c.stageHit(&explodingJoin, i, c.coreMillis(c.App.Stages[i].Metrics.TaskTimeMillis/2)); t != nil {
		t.Evidence = fmt.Sprintf("It made %s of %s and %s, %s its larger input: %s", humanize.Plural(rows, "row"),
			humanize.Count(left), humanize.Count(right), humanize.Times(app.Ratio(rows, max(left, right)).V), operatorText(node))
		t.Threshold = fmt.Sprintf("over %s its larger input, and at least %s rows", humanize.Times(c.t.JoinRatio), humanize.Number(c.t.JoinMinRows))
	}
}
