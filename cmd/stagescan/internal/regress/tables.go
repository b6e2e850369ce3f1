package regress

import (
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// TableRead adds up a run's reads of one table.
type TableRead struct {
	Table       app.Table
	Rows, Bytes app.Opt[int64]
	TaskMillis  int64
}

// AddRead counts one statement's read.
func (w *Work) AddRead(table app.Table, read TableRead) {
	if w.Reads == nil {
		w.Reads = map[string]TableRead{}
	}
	if earlier, seen := w.Reads[table.String()]; seen {
		read = TableRead{Rows: app.Sum(earlier.Rows, read.Rows), Bytes: app.Sum(earlier.Bytes, read.Bytes), TaskMillis: earlier.TaskMillis + read.TaskMillis}
	}
	read.Table = table
	w.Reads[table.String()] = read
}

// TableGrowth is the rows, or else bytes, that were read of one table.
type TableGrowth struct {
	Shift
	Table app.Table
	Bytes bool
}

// grownTable returns the table whose growth cost most task time, or nil. It looks only at tables that most
// references read too, and of which the slow run read clearly more.
func (c *comparison) grownTable() (grown *TableGrowth) {
	var most int64
	for _, name := range slices.Sorted(maps.Keys(c.Work.Reads)) {
		now := c.Work.Reads[name]
		var earlier []TableRead
		for _, ref := range c.References {
			if read, found := ref.Work.Reads[name]; found {
				earlier = append(earlier, read)
			}
		}
		if 2*len(earlier) <= len(c.References) {
			continue
		}
		growth := &TableGrowth{Table: now.Table}
		measure := func(r TableRead) app.Opt[int64] { return r.Rows }
		if growth.Bytes = !now.Rows.Valid; growth.Bytes {
			measure = func(r TableRead) app.Opt[int64] { return r.Bytes }
		}
		growth.Shift = Shift{measure(now).V, medianOf(earlier, func(r TableRead) int64 { return measure(r).V })}
		extra := now.TaskMillis - medianOf(earlier, func(r TableRead) int64 { return r.TaskMillis })
		if app.Ratio(growth.Now, growth.Usual).V >= minGrowth && (grown == nil || extra > most) {
			grown, most = growth, extra
		}
	}
	return grown
}
