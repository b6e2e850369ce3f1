package appview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/grid"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// Phased reports whether a run wrote a Hudi, Delta or Iceberg table, and so is shown by phase.
func Phased(analysis *app.Analysis) bool {
	return analysis.Hudi != nil || len(analysis.Lakehouse.Writes) > 0
}

// PhaseOwner returns the word that says whose phases some analyses have, for a heading.
func PhaseOwner(analyses ...*app.Analysis) string {
	for _, analysis := range analyses {
		if slices.ContainsFunc(analysis.Lakehouse.Stages, func(s app.TableStage) bool { return s.Phase != "" && s.Table.Format != app.FormatHudi }) {
			return "Table"
		}
	}
	return "Hudi"
}

// OtherWrites returns the writes to Delta and Iceberg tables. Hudi's are shown as its spans.
func OtherWrites(analysis *app.Analysis) []app.Write {
	return slices.DeleteFunc(slices.Clone(analysis.Lakehouse.Writes), func(w app.Write) bool { return w.HudiSpan.Valid })
}

// RowsChanged adds up the rows that a write inserted, updated and deleted.
func RowsChanged(w *app.Write) app.Opt[int64] {
	if w.Operation.MatchesRows() {
		return app.Sum(w.RowsInserted, w.RowsUpdated, w.RowsDeleted)
	}
	return w.RowsInserted
}

// TableUse adds up a run's accesses to one table in one direction.
type TableUse struct {
	Table              app.Table
	Direction          app.Direction
	Statements         int64
	Bytes, Rows, Files app.Opt[int64] // unknown if any statement's are
	TaskMillis         app.Opt[int64]
}

// TableUses lists what a run read and wrote, the dearest first. A write's reading of its own table counts as writing.
func TableUses(analysis *app.Analysis) (uses []TableUse) {
	places := map[TableUse]int{}
	for i := range analysis.Lineage.Accesses {
		x := &analysis.Lineage.Accesses[i]
		key := TableUse{Table: x.Table, Direction: x.Direction}
		if x.ForWrite {
			key.Direction = app.DirectionWrite
		}
		at, seen := places[key]
		if !seen {
			none := app.Some[int64](0)
			at, places[key] = len(uses), len(uses)
			uses = append(uses, TableUse{Table: key.Table, Direction: key.Direction, Bytes: none, Rows: none, Files: none})
		}
		use := &uses[at]
		if x.TaskMillis.Valid {
			use.TaskMillis = app.Some(use.TaskMillis.V + x.TaskMillis.V)
		}
		if !x.ForWrite {
			use.Statements++
			use.Bytes, use.Rows, use.Files = app.Sum(use.Bytes, x.Bytes), app.Sum(use.Rows, x.Rows), app.Sum(use.Files, x.Files)
		}
	}
	slices.SortStableFunc(uses, func(x, y TableUse) int { return cmp.Compare(y.TaskMillis.V, x.TaskMillis.V) })
	return uses
}

// tableNameWidth is where a path is cut, at its front.
const tableNameWidth = 48

func shortName(t app.Table) string {
	name := []rune(cmp.Or(t.String(), "-"))
	if len(name) <= tableNameWidth {
		return string(name)
	}
	return "…" + string(name[len(name)-tableNameWidth+1:])
}

func writeSection(out *grid.Text, writes []app.Write, limit int) {
	if len(writes) == 0 {
		return
	}
	slices.SortStableFunc(writes, func(x, y app.Write) int { return cmp.Compare(y.Millis().V, x.Millis().V) })
	table, shown := grid.NewTable("query", "table", "operation", ">elapsed", ">driver", ">changed", ">copied", "longest phase"), writes[:min(limit, len(writes))]
	for i := range shown {
		w := &shown[i]
		operation := strings.ToLower(string(w.Operation))
		if w.Failed {
			operation += " (failed)"
		}
		table.Row(fmt.Sprint(w.QueryID.V), shortName(w.Table), operation, Show(w.Millis(), humanize.Millis), Show(w.DriverMillis, humanize.Millis),
			Show(RowsChanged(w), humanize.Count), Show(w.RowsCopied, humanize.Count), cmp.Or(LongestPhase(w.PhaseMillis), "-"))
	}
	out.Heading(fmt.Sprintf("Delta and Iceberg writes, longest %d of %d", len(shown), len(writes)))
	out.Table(table)
}

func tableSection(out *grid.Text, uses []TableUse, limit int) {
	if len(uses) == 0 {
		return
	}
	table, shown := grid.NewTable("table", "format", "access", ">statements", ">files", ">size", ">rows", ">task time"), uses[:min(limit, len(uses))]
	for _, u := range shown {
		table.Row(shortName(u.Table), safetext.Cut(cmp.Or(string(u.Table.Format), "-"), 12), string(u.Direction), humanize.Count(u.Statements),
			Show(u.Files, humanize.Count), Show(u.Bytes, humanize.Bytes), Show(u.Rows, humanize.Count), Show(u.TaskMillis, humanize.Millis))
	}
	out.Heading(fmt.Sprintf("Tables, dearest %d of %d", len(shown), len(uses)))
	out.Table(table)
}
