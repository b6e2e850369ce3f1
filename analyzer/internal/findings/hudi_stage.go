package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// checkHudiParallelism looks for a Hudi stage whose few long tasks leave cores idle.
func (c *checker) checkHudiParallelism(i int, s *app.Stage) {
	h, times := c.hudiStage(i), &s.TaskTimeMillis
	if h.Phase == "" || times.N == 0 || times.P50 <= millis(c.t.HudiLongTaskSeconds) {
		return
	}
	var k *kind
	used := 0.5 // of the cores, below which there are too few tasks
	switch {
	case h.SubPhase == app.SubRecordIndexLookup:
		k, used = &hudiFewShards, 1
	case h.SubPhase == app.SubStreamingMetadataWrite && c.Hudi.Version == "1.1.0":
		k = &hudiStreamingCollapse
	case h.SubPhase == app.SubFileWrite && strings.HasPrefix(c.writeType(i), "insert"):
		k = &hudiLargeBuckets
	case c.followsShuffleParallelism(i) && times.Max < 2*times.P50:
		k = &hudiFewTasks
	default:
		return
	}
	cores := c.cores.mean(stageSpan(s))
	if float64(times.N)*c.taskCores() >= used*cores {
		return
	}
	idle := scale(s.DurationMillis().V, c.cores.free(stageSpan(s), s, c.taskCores())) - c.coreMillis(s.Metrics.TaskTimeMillis)
	if t := c.stageHit(k, i, idle); t != nil {
		t.Evidence = fmt.Sprintf("%s ran on %s cores, for a median of %s.", humanize.Plural(times.N, "task"), humanize.Number(cores), humanize.Millis(times.P50))
		t.Threshold = fmt.Sprintf("tasks for under %s of the cores, with a median over %s", humanize.Percent(used), humanize.Millis(millis(c.t.HudiLongTaskSeconds)))
		c.nameParallelism(t, i)
	}
}

// followsShuffleParallelism reports whether a hoodie.*.shuffle.parallelism sets
// the stage's task count. Lookups and an upsert's file writes follow the table's files instead.
func (c *checker) followsShuffleParallelism(i int) bool {
	h := c.hudiStage(i)
	if h.Operation != app.OpWrite || h.MetadataTable {
		return false
	}
	switch h.SubPhase {
	case app.SubFileWrite:
		return c.writeType(i) == "bulk_insert"
	case app.SubRecordIndexLookup, app.SubSimpleIndexScan, app.SubBloomIndexLookup, app.SubBloomComparisons, app.SubSmallFileProbe:
		return false
	}
	return (h.Phase == app.PhaseTagging || h.SubPhase == app.SubWriteShuffle) && len(c.App.Stages[i].ParentIDs) > 0
}

// nameParallelism points a finding at the parallelism setting of the stage's kind of write.
func (c *checker) nameParallelism(t *tally, i int) {
	if !strings.HasSuffix(t.Setting, ".shuffle.parallelism") {
		return
	}
	// A global index that moves records between partitions shuffles again, and later stages inherit that.
	if span := c.hudiStage(i).Span; span.Valid && slices.ContainsFunc(c.Hudi.Spans[span.V].Stages, func(j int) bool {
		return j <= i && c.Hudi.Stages[j].SubPhase == app.SubPartitionUpdateMerge
	}) {
		t.Setting = "hoodie.global.index.reconcile.parallelism"
		t.Advice = "Move it towards two or three times the cores (default 60)."
		return
	}
	name := "upsert"
	switch write := c.writeType(i); {
	case write == "bulk_insert":
		name = "bulkinsert"
	case write == "delete":
		name = write
	case strings.HasPrefix(write, "insert"):
		name = "insert"
	}
	t.Setting = "hoodie." + name + ".shuffle.parallelism"
}

func (c *checker) writeType(i int) string {
	if span := c.hudiStage(i).Span; span.Valid {
		return c.Hudi.Spans[span.V].WriteType
	}
	return ""
}
