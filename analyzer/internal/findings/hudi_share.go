package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// shareRule fires when some stages take too much of a table's time.
type shareRule struct {
	kind  *kind
	what  string // names the stages in the evidence
	limit float64
	// spans chooses the commits and services to judge, and stages those of their stages that count.
	spans  func(*app.HudiSpan) bool
	stages func(*app.HudiStage) bool
	// confirm, if set, looks for the cause in the chosen stages and states it.
	confirm func(table *hudiTable, chosen []int) (evidence string, ok bool)
}

func (c *checker) shareRules() []shareRule {
	t := &c.t
	return []shareRule{
		{&hudiSimpleIndex, "Tagging with the simple index", t.HudiTaggingShare, c.choseSimpleIndex(), c.taggingWithoutPartitionUpdates(), nil},
		{&hudiBloomPruning, "Tagging with the Bloom index", t.HudiTaggingShare, indexed("BLOOM"), inPhase(app.PhaseTagging), c.confirmBloomFanOut},
		{&hudiSource, "Reading and transforming the source", t.HudiSourceShare, isIngestion, inPhase(app.PhaseSource), nil},
		{&hudiAmplification, "Writing files", t.HudiWriteShare, writeOf("upsert"), inSubPhase(app.SubFileWrite), c.confirmFewRecords},
		{&hudiSort, "Sampling and sorting", t.HudiSortShare, writeOf("bulk_insert"), inSubPhase(app.SubBulkInsertSort), nil},
		{&hudiMetadata, "Work on the metadata table", t.HudiMetadataShare, isIngestion, isMetadataWork, nil},
		{&hudiListing, "Listing storage", t.HudiUpkeepShare, anySpan, inSubPhase(app.SubFileListing, app.SubPartitionListing), c.confirmRecurring},
		{&hudiMarkers, "Handling markers", t.HudiMinorShare, isIngestion, inPhase(app.PhaseMarkers), nil},
		{&hudiCompaction, "Compaction", t.HudiServiceShare, anySpan, inOperation(app.OpCompaction), c.confirmInline},
		{&hudiClustering, "Clustering", t.HudiServiceShare, anySpan, inOperation(app.OpClustering), c.confirmInline},
		{&hudiClustering, "Planning, which exceeds execution,", 0.5, operation(app.OpClustering), inPhase(app.PhasePlanning), c.confirmExecuted},
		{&hudiCleaning, "Cleaning", t.HudiUpkeepShare, anySpan, inOperation(app.OpCleaning), c.confirmInline},
		{&hudiArchival, "Archival", t.HudiMinorShare, anySpan, inOperation(app.OpArchival), c.confirmInline},
	}
}

func anySpan(*app.HudiSpan) bool { return true }

func isIngestion(s *app.HudiSpan) bool {
	return s.Operation == app.OpWrite || s.Operation == app.OpStreamerSync
}

func operation(op app.HudiOperation) func(*app.HudiSpan) bool {
	return func(s *app.HudiSpan) bool { return s.Operation == op }
}

// indexed also takes the index's global form.
func indexed(index string) func(*app.HudiSpan) bool {
	return func(s *app.HudiSpan) bool { return s.Operation == app.OpWrite && strings.HasSuffix(s.IndexType, index) }
}

// choseSimpleIndex selects the writes for which a simple index was the user's choice. It leaves out
// those that stood in for a record index, and those of a table that has since moved to one.
func (c *checker) choseSimpleIndex() func(*app.HudiSpan) bool {
	type table struct{ name, basePath string }
	lastRecordIndex := map[table]app.Time{}
	for i := range c.Hudi.Spans {
		if s := &c.Hudi.Spans[i]; indexed("RECORD_INDEX")(s) {
			lastRecordIndex[table{s.Table, s.BasePath}] = s.Start
		}
	}
	return func(s *app.HudiSpan) bool {
		return indexed("SIMPLE")(s) && !s.AwaitsRecordIndex && lastRecordIndex[table{s.Table, s.BasePath}] < s.Start
	}
}

// taggingWithoutPartitionUpdates leaves out what any global index spends on keys that
// may have changed partition: the stages of that merge, and the one that joins their results.
func (c *checker) taggingWithoutPartitionUpdates() func(*app.HudiStage) bool {
	merging := map[int]bool{} // by stage id
	excluded := map[*app.HudiStage]bool{}
	for i := range c.Hudi.Stages {
		h, s := &c.Hudi.Stages[i], &c.App.Stages[i]
		merges := h.SubPhase == app.SubPartitionUpdateMerge
		if merges || len(merging) > 0 && slices.ContainsFunc(s.ParentIDs, func(id int) bool { return merging[id] }) {
			merging[s.ID], excluded[h] = merges, true
		}
	}
	return func(h *app.HudiStage) bool { return inPhase(app.PhaseTagging)(h) && !excluded[h] }
}

func writeOf(writeType string) func(*app.HudiSpan) bool {
	return func(s *app.HudiSpan) bool {
		return s.Operation == app.OpWrite && strings.HasPrefix(s.WriteType, writeType)
	}
}

// isMetadataWork leaves out lookups in the metadata table, which are tagging.
func isMetadataWork(h *app.HudiStage) bool {
	return h.Phase == app.PhaseMetadataWrite || h.MetadataTable && h.Phase != app.PhaseTagging
}

func inPhase(phase app.Phase) func(*app.HudiStage) bool {
	return func(h *app.HudiStage) bool { return h.Phase == phase && !isMetadataWork(h) }
}

func inOperation(op app.HudiOperation) func(*app.HudiStage) bool {
	return func(h *app.HudiStage) bool { return h.Operation == op && !isMetadataWork(h) }
}

func inSubPhase(names ...string) func(*app.HudiStage) bool {
	return func(h *app.HudiStage) bool { return slices.Contains(names, h.SubPhase) && !isMetadataWork(h) }
}

func (c *checker) checkShare(table *hudiTable, rule *shareRule) {
	var judged []app.Span
	var chosen []int
	var spans int64
	for _, span := range table.spans {
		if !rule.spans(span) {
			continue
		}
		judged = append(judged, span.Span)
		before := len(chosen)
		for _, i := range span.Stages {
			if rule.stages(&c.Hudi.Stages[i]) {
				chosen = append(chosen, i)
			}
		}
		if len(chosen) > before {
			spans++
		}
	}
	part, whole := app.CoveredMillis(c.stageSpans(chosen)), app.CoveredMillis(judged)
	if part < millis(c.t.HudiMinSeconds) || !exceeds(part, whole, rule.limit) {
		return
	}
	cause := ""
	if rule.confirm != nil {
		var ok bool
		if cause, ok = rule.confirm(table, chosen); !ok {
			return
		}
	}
	if t := c.tableHit(rule.kind, table, scale(c.busyMillis(chosen), excess(part, whole, rule.limit))); t != nil {
		t.Occurrences, t.Phase = spans, c.commonPhase(chosen)
		t.Evidence = fmt.Sprintf("%s took %s of %s (%s) on %s.%s%s",
			rule.what, humanize.Millis(part), humanize.Millis(whole), share(part, whole), table.name, cause, table.doubt)
		t.Threshold = c.shareThreshold(rule.limit)
		t.advise(c.settings, c.hudiRemedies(rule.kind, table)...)
	}
}

// excess returns by what fraction part must shrink for its share of whole to fall to limit. whole includes
// part, and so shrinks with it.
func excess(part, whole int64, limit float64) float64 {
	if part <= 0 || limit >= 1 {
		return 0
	}
	allowed := limit * float64(max(whole-part, 0)) / (1 - limit)
	return max(1-allowed/float64(part), 0)
}

func (c *checker) shareThreshold(limit float64) string {
	return fmt.Sprintf("over %s of the time, and at least %s", humanize.Percent(limit), humanize.Millis(millis(c.t.HudiMinSeconds)))
}

func (c *checker) commonPhase(stages []int) app.Phase {
	phase := c.Hudi.Stages[stages[0]].Phase
	if slices.ContainsFunc(stages, func(i int) bool { return c.Hudi.Stages[i].Phase != phase }) {
		return ""
	}
	return phase
}

// confirmBloomFanOut compares the pairs of key and file with the batch's records.
func (c *checker) confirmBloomFanOut(table *hudiTable, _ []int) (string, bool) {
	var pairs, records int64
	for _, span := range table.spans {
		var most int64
		for _, i := range span.Stages {
			if sub := c.Hudi.Stages[i].SubPhase; sub == app.SubBloomIndexLookup || sub == app.SubBloomComparisons {
				most = max(most, c.App.Stages[i].Metrics.ShuffleWriteRecords)
			}
		}
		if batch := c.batchRecords(span); most > 0 && batch > 0 {
			pairs, records = pairs+most, records+batch
		}
	}
	return fmt.Sprintf(" It compared %s of key and file for %s; the limit is %s.",
		humanize.Plural(pairs, "pair"), humanize.Plural(records, "record"), humanize.Times(c.t.HudiBloomRatio)), exceeds(pairs, records, c.t.HudiBloomRatio)
}

// confirmFewRecords tells rewriting old records from writing many new ones.
func (c *checker) confirmFewRecords(table *hudiTable, chosen []int) (string, bool) {
	var records, tasks, taskMillis int64
	for _, i := range chosen {
		s := &c.App.Stages[i]
		records, tasks, taskMillis = records+s.Metrics.ShuffleReadRecords, tasks+s.Tasks.Complete, taskMillis+s.Metrics.TaskTimeMillis
	}
	rate := 1000 * app.Ratio(records, taskMillis).V
	return fmt.Sprintf(" %s applied %s, %s a second each; the limit is %s.",
			humanize.Plural(tasks, "task"), humanize.Plural(records, "record"), humanize.Number(rate), humanize.Number(c.t.HudiWriteRecordsPerSecond)),
		table.copyOnWrite && records > 0 && rate < c.t.HudiWriteRecordsPerSecond
}

func (c *checker) confirmRecurring(_ *hudiTable, chosen []int) (string, bool) {
	first, last := c.Hudi.Stages[chosen[0]].Span, c.Hudi.Stages[chosen[len(chosen)-1]].Span
	return "", first != last
}

// confirmInline spares a service that has the application to itself or runs beside the writes.
func (c *checker) confirmInline(table *hudiTable, chosen []int) (string, bool) {
	var writes []app.Span
	for _, span := range table.spans {
		if span.Operation == app.OpWrite {
			writes = append(writes, c.stageSpans(span.Stages)...)
		}
	}
	service := c.stageSpans(chosen)
	overlaps := app.CoveredMillis(slices.Concat(writes, service)) < app.CoveredMillis(writes)+app.CoveredMillis(service)
	return " No write ran meanwhile.", len(writes) > 0 && !overlaps
}

// confirmExecuted spares an application that only schedules.
func (c *checker) confirmExecuted(table *hudiTable, _ []int) (string, bool) {
	return "", slices.ContainsFunc(table.spans, func(s *app.HudiSpan) bool {
		return s.Operation == app.OpClustering && s.Phase(app.PhaseExecution) > 0
	})
}
