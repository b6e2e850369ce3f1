package findings

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// checkWrites runs the checks on writes to Delta and Iceberg tables.
func (c *checker) checkWrites() {
	for i := range c.Lakehouse.Writes {
		if w := &c.Lakehouse.Writes[i]; w.Table.Format != app.FormatHudi && w.Operation.ChangesRows() {
			c.checkCopies(w)
			c.checkSearch(w)
			if c.areSmall(w.FilesAdded.V, w.BytesAdded) {
				c.smallFilesHit(&smallFilesWritten, w.QueryID.V, c.stagesIn(w, app.PhaseDataWrite), w.Table, w.FilesAdded.V, w.BytesAdded.V)
			}
		}
	}
}

func (c *checker) stagesIn(w *app.Write, phase app.Phase) []int {
	return slices.DeleteFunc(slices.Clone(w.Stages), func(i int) bool { return c.Lakehouse.Stage(i).Phase != phase })
}

// isFormatsOwn reports whether a stage is a format's bookkeeping or maintenance, which no query of the user's divides.
func (c *checker) isFormatsOwn(i int) bool {
	phase := c.Lakehouse.Stage(i).Phase
	return phase.ReadsLog() || phase == app.PhaseExecution
}

// isRepeatedByFormat also holds for all of a MERGE, UPDATE or DELETE, which read their inputs twice by design.
func (c *checker) isRepeatedByFormat(i int) bool {
	return c.isFormatsOwn(i) || c.Lakehouse.Stage(i).Operation.MatchesRows()
}

// partHit is a hit that would recover a part of some stages.
func (c *checker) partHit(k *kind, table app.Table, queryID int64, stages []int, part float64) *tally {
	t := c.hit(k, table.String(), c.coreMillis(scale(c.App.TaskMillis(stages), part)))
	all := c.tallies[subject{k, table.String()}]
	for _, i := range stages {
		all.shares = append(all.shares, stageShare{i, c.coreMillis(scale(c.App.Stages[i].Metrics.TaskTimeMillis, part))})
	}
	if t != nil {
		t.about(table)
		t.QueryID = app.Some(queryID)
	}
	return t
}

// about names a finding's table, and gives it the advice of the table's format if that has its own.
func (t *tally) about(table app.Table) {
	if t.Table = table.String(); table.Format.Lakehouse() {
		t.Format = table.Format
	}
	t.Advice = cmp.Or(formatAdvice[t.kind][table.Format], t.Advice)
}

func (c *checker) checkCopies(w *app.Write) {
	changed, copied := app.Sum(w.RowsInserted, w.RowsUpdated, w.RowsDeleted), w.RowsCopied
	words := "changed %s and copied %s"
	if !changed.Valid && w.RowsMatched.Valid && w.RowsInMatchedFiles.Valid && w.RowsWritten.Valid {
		// What it wrote beyond the rows of the matched files is new.
		changed = app.Some(w.RowsMatched.V + max(w.RowsWritten.V-w.RowsInMatchedFiles.V, 0))
		copied, words = app.Some(w.RowsInMatchedFiles.V-w.RowsMatched.V), "matched or added %s and copied at least %s"
	}
	if !changed.Valid || !copied.Valid || !exceeds(copied.V, max(changed.V, 1), c.t.CopiedRowsRatio) {
		return
	}
	part := min(app.Ratio(copied.V, copied.V+changed.V).V, 0.8)
	if t := c.partHit(&copiedRows, w.Table, w.QueryID.V, c.stagesIn(w, app.PhaseDataWrite), part); t != nil {
		t.Phase = app.PhaseDataWrite
		t.Evidence = fmt.Sprintf("%s of %s "+words+", %s as many.", w.Operation, w.Table, humanize.Plural(changed.V, "row"),
			humanize.Count(copied.V), humanize.Times(app.Ratio(copied.V, max(changed.V, 1)).V))
		t.Threshold = "over " + humanize.Times(c.t.CopiedRowsRatio) + " as many rows copied as changed"
	}
}

// checkSearch judges a MERGE, whose join no scan's filter shows.
func (c *checker) checkSearch(w *app.Write) {
	searched, matched := w.FilesSearched.V, w.FilesMatched
	if w.Operation != app.OperationMerge || float64(searched) < c.t.SkippingMinFiles || !matched.Valid || exceeds(matched.V, searched, c.t.SkippingMatchedShare) {
		return
	}
	if t := c.partHit(&poorSkipping, w.Table, w.QueryID.V, c.stagesIn(w, app.PhaseFindMatches), 0.9); t != nil {
		t.Phase = app.PhaseFindMatches
		t.Evidence = fmt.Sprintf("MERGE read %s of %s to find matches in %s.", humanize.Plural(searched, "file"), w.Table, humanize.Count(matched.V))
		t.Threshold = fmt.Sprintf("%s files, with matches in at most %s", humanize.Number(c.t.SkippingMinFiles), humanize.Percent(c.t.SkippingMatchedShare))
		t.Advice = "A join alone skips no file. Add to the ON clause a bound on the table's columns that holds for the source, such as its range of dates or keys. " +
			"It helps if the table is partitioned or sorted by them."
	}
}

// comparison matches the filters that statistics can rule files out by, as Spark and as Iceberg print them.
var comparison = regexp.MustCompile(`\b(EqualTo|GreaterThan|GreaterThanOrEqual|LessThan|LessThanOrEqual|In|StringStartsWith)\(| (=|<|<=|>|>=|IN) `)

// checkTableScan runs the checks on a scan of a Delta or Iceberg table.
func (c *checker) checkTableScan(q *app.Query, at int, stages []int, table app.Table, files int64) {
	node := &q.Plan[at]
	filters := cmp.Or(node.Metadata.Get("PushedFilters"), plantext.Between(node.Description, "filters=", ", runtimeFilters="), plantext.Between(node.Description, "filters=", ", groupedBy="))
	read, kept := node.Metric(app.OutputRows).V, rowsKept(q.Plan, at)
	if float64(files) >= c.t.SkippingMinFiles && comparison.MatchString(filters) && read > 0 && kept.Valid && !exceeds(kept.V, read, c.t.SkippingKeptShare) {
		if t := c.partHit(&poorSkipping, table, q.ID, stages, 0.9); t != nil {
			t.Phase = ""
			t.Evidence = fmt.Sprintf("A scan of %s read %s in %s to keep %s, by %s.", table, humanize.Plural(read, "row"),
				humanize.Plural(files, "file"), humanize.Count(kept.V), safetext.Cut(strings.Trim(filters, "[]"), 120))
			t.Threshold = fmt.Sprintf("%s files, of whose rows a filter keeps at most %s", humanize.Number(c.t.SkippingMinFiles), humanize.Percent(c.t.SkippingKeptShare))
		}
	}

	deletes := node.Metric("number of result delete files").V
	if float64(deletes) < c.t.DeleteFilesCount || !exceeds(deletes, files, c.t.DeleteFilesShare) {
		return
	}
	if t := c.partHit(&deleteFiles, table, q.ID, stages, min(app.Ratio(deletes, deletes+files).V, 0.5)); t != nil {
		t.Evidence = fmt.Sprintf("A scan of %s applied %s to %s.", table, humanize.Plural(deletes, "delete file"), humanize.Plural(files, "data file"))
		t.Threshold = fmt.Sprintf("%s delete files, and over %s of the data files", humanize.Number(c.t.DeleteFilesCount), humanize.Percent(c.t.DeleteFilesShare))
	}
}

// rowsKept returns what the filter directly above a scan lets through.
func rowsKept(plan app.Plan, scan int) app.Opt[int64] {
	for at := plan[scan].Parent; at >= 0; at = plan[at].Parent {
		switch node := &plan[at]; node.Name {
		case "Filter":
			// A task sends no update for a count of 0.
			return app.Opt[int64]{V: node.Metric(app.OutputRows).V, Valid: len(node.Metrics) > 0}
		case "ColumnarToRow", "InputAdapter", "Project":
		default:
			return app.Opt[int64]{}
		}
	}
	return app.Opt[int64]{}
}
