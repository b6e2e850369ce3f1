package findings

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// hudiTable is one table's commits and services.
type hudiTable struct {
	logged      string // its name in the log, which may be empty, or its base path if another table has that name
	name        string // for the evidence
	copyOnWrite bool
	spans       []*app.HudiSpan // by start
	doubt       string          // a sentence for the evidence, if much of the time is unattributed
}

func (c *checker) checkHudiTables() {
	if c.Hudi == nil {
		return
	}
	rules, lacks := c.shareRules(), c.App.Reading.Lacks
	// A missing job reads as time on the driver, and makes every other phase's share larger.
	if lacks&app.JobEvents != 0 {
		const reason = "jobs are missing from the log"
		for i := range rules {
			c.withhold(reason, rules[i].kind)
		}
		c.withhold(reason, &hudiRollbacks, &hudiDriver, &hudiGrowth)
		return
	}
	if lacks&app.TaskEvents != 0 {
		c.withhold("tasks are missing from the log", &hudiBloomPruning) // it compares the records of two stages
		rules = slices.DeleteFunc(rules, func(rule shareRule) bool { return rule.kind == &hudiBloomPruning })
	}
	for _, table := range c.hudiTables() {
		for i := range rules {
			c.checkShare(table, &rules[i])
		}
		c.checkRollbacks(table)
		c.checkDriverBound(table)
		c.checkGrowth(table)
	}
}

// hudiTables groups the spans by table. A span that could be either of two tables' is left out.
func (c *checker) hudiTables() []*hudiTable {
	logged := func(name, basePath string) (string, bool) {
		if c.Hudi.SharesName(name) {
			return basePath, basePath != ""
		}
		return name, true
	}
	var tables []*hudiTable
	byKey := map[string]*hudiTable{}
	for i := range c.Hudi.Spans {
		span := &c.Hudi.Spans[i]
		key, known := logged(span.Table, span.BasePath)
		if !known {
			continue
		}
		table := byKey[key]
		if table == nil {
			table = &hudiTable{logged: key, name: cmp.Or(key, "an unnamed table")}
			byKey[key] = table
			tables = append(tables, table)
		}
		table.spans = append(table.spans, span)
	}
	for _, listed := range c.Hudi.Tables {
		if key, known := logged(listed.Name, listed.BasePath); known && byKey[key] != nil {
			byKey[key].copyOnWrite = listed.Type == "COPY_ON_WRITE"
		}
	}
	for _, table := range tables {
		var unknown, all int64
		for _, span := range table.spans {
			unknown, all = unknown+span.Phase(app.PhaseUnknown), all+span.Millis().V-span.DriverMillis
		}
		if exceeds(unknown, all, 0.25) {
			table.doubt = fmt.Sprintf(" The share is uncertain: %s of the table's stage time has no phase.", share(unknown, all))
		}
	}
	return tables
}

// tableHit is a hit that its check has found material by elapsed time.
func (c *checker) tableHit(k *kind, table *hudiTable, coreMillis int64) *tally {
	if c.tallies[subject{k, table.logged}] != nil {
		return nil // two rules of one kind would count the same time twice
	}
	t := c.hit(k, table.logged, coreMillis)
	t.Table, t.urgent = table.logged, true
	return t
}

func (c *checker) stageSpans(stages []int) []app.Span {
	spans := make([]app.Span, len(stages))
	for n, i := range stages {
		spans[n] = stageSpan(&c.App.Stages[i])
	}
	return spans
}

func (c *checker) busyMillis(stages []int) int64 { return c.coreMillis(c.App.TaskMillis(stages)) }

// batchRecords is the size of a write's input, or 0 if no source stage shows it.
func (c *checker) batchRecords(span *app.HudiSpan) (records int64) {
	for _, i := range span.Stages {
		if c.Hudi.Stages[i].Phase == app.PhaseSource {
			// The last source stage feeds the write; earlier ones may feed a join or a filter.
			m := &c.App.Stages[i].Metrics
			records = cmp.Or(m.ShuffleWriteRecords, records, m.InputRecords)
		}
	}
	return records
}

func (c *checker) checkRollbacks(table *hudiTable) {
	var rounds, elapsed, busy int64
	wrote := true
	for _, span := range table.spans {
		if span.Operation == app.OpRollback {
			if wrote {
				rounds++
			}
			wrote, elapsed, busy = false, elapsed+span.Millis().V, busy+c.busyMillis(span.Stages)
		}
		wrote = wrote || span.Operation == app.OpWrite
	}
	if rounds < 2 || elapsed < millis(c.t.HudiMinSeconds) {
		return
	}
	t := c.tableHit(&hudiRollbacks, table, busy)
	t.Occurrences = rounds
	t.Evidence = fmt.Sprintf("%s was rolled back in %s, with writes between them, for %s in all.", table.name, humanize.Plural(rounds, "round"), humanize.Millis(elapsed))
	t.Threshold = "2 rounds, and at least " + humanize.Millis(millis(c.t.HudiMinSeconds))
}

func (c *checker) checkDriverBound(table *hudiTable) {
	var commits, driver, elapsed, held int64
	for i, span := range table.spans {
		if span.Operation == app.OpWrite {
			rollingBack := rollbacksInside(span, table.spans[i+1:])
			waited := max(span.DriverMillis-rollingBack, 0)
			commits, driver, elapsed = commits+1, driver+waited, elapsed+span.Millis().V-rollingBack
			held += scale(waited, c.cores.mean(span.Span))
		}
	}
	if driver < millis(c.t.HudiMinSeconds) || !exceeds(driver, elapsed, c.t.HudiDriverShare) {
		return
	}
	if reason := c.App.MissingWork(); reason != "" && !c.App.Reading.InProgress {
		c.withhold(reason, &hudiDriver)
		return
	}
	t := c.tableHit(&hudiDriver, table, scale(held, excess(driver, elapsed, c.t.HudiDriverShare)))
	t.Occurrences = commits
	t.Evidence = fmt.Sprintf("No stage ran for %s of the %s (%s) in %s to %s. Waits between commits are left out.",
		humanize.Millis(driver), humanize.Millis(elapsed), share(driver, elapsed), humanize.Plural(commits, "commit"), table.name)
	t.Threshold = c.shareThreshold(c.t.HudiDriverShare)
	t.advise(c.settings, c.hudiRemedies(&hudiDriver, table)...)
}

// rollbacksInside is the time of the rollbacks that a write ran between planning its source and reading it.
func rollbacksInside(write *app.HudiSpan, later []*app.HudiSpan) (total int64) {
	for _, span := range later {
		if span.Operation != app.OpRollback || span.End > write.End {
			break
		}
		total += span.Millis().V
	}
	return total
}

// flatInput is how much the batches may grow while the input counts as flat.
const flatInput = 1.25

// checkGrowth compares the first quarter of a table's commits with the last, by medians.
func (c *checker) checkGrowth(table *hudiTable) {
	commits := usualCommits(table)
	if float64(len(commits)) < max(c.t.HudiGrowthCommits, 4) {
		return
	}
	early, late := commits[:len(commits)/4], commits[len(commits)-len(commits)/4:]
	inputBefore, inputAfter := median(early, c.batchRecords), median(late, c.batchRecords)
	if inputBefore == 0 || inputAfter == 0 {
		c.withhold("no stage shows the size of the batches written to "+table.name, &hudiGrowth)
		return
	}
	if exceeds(inputAfter, inputBefore, flatInput) {
		return
	}
	for _, phase := range app.HudiPhases() {
		elapsed := func(s *app.HudiSpan) int64 { return s.Phase(phase) }
		before, after := median(early, elapsed), median(late, elapsed)
		if phase == app.PhaseUnknown || !exceeds(after, before, c.t.HudiGrowthRatio) {
			continue
		}
		var added, addedCores int64
		for _, span := range commits {
			more := max(elapsed(span)-before, 0)
			added, addedCores = added+more, addedCores+scale(more, c.cores.mean(span.Span))
		}
		if added < millis(c.t.HudiMinSeconds) {
			continue
		}
		t := c.hit(&hudiGrowth, table.logged+"\x00"+string(phase), addedCores)
		t.Table, t.Phase, t.Setting, t.Occurrences, t.urgent = table.logged, phase, growthSettings[phase], int64(len(commits)), true
		t.Evidence = fmt.Sprintf("Over %s to %s, %s went from %s to %s a commit, and the batch from %s to %s.%s",
			humanize.Plural(len(commits), "commit"), table.name, phase, humanize.Millis(before), humanize.Millis(after),
			humanize.Count(inputBefore), humanize.Plural(inputAfter, "record"), table.doubt)
		t.Threshold = fmt.Sprintf("over %s in at least %s commits, with batches within %s",
			humanize.Times(c.t.HudiGrowthRatio), humanize.Number(c.t.HudiGrowthCommits), humanize.Percent(flatInput-1))
	}
}

// usualCommits returns the successful writes of the table's most frequent type, since a delete is no measure for an upsert.
func usualCommits(table *hudiTable) (usual []*app.HudiSpan) {
	byType := map[string][]*app.HudiSpan{}
	for _, span := range table.spans {
		if span.Operation == app.OpWrite && !span.Failed {
			same := append(byType[span.WriteType], span)
			if byType[span.WriteType] = same; len(same) > len(usual) {
				usual = same
			}
		}
	}
	return usual
}

var growthSettings = map[app.Phase]string{
	app.PhaseTagging:       hudiSimpleIndex.setting,
	app.PhaseDataWrite:     hudiAmplification.setting,
	app.PhaseMarkers:       markerType,
	app.PhaseMetadataWrite: hudiMetadata.setting,
}

func median(spans []*app.HudiSpan, measure func(*app.HudiSpan) int64) int64 {
	values := make([]int64, len(spans))
	for i, span := range spans {
		values[i] = measure(span)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
