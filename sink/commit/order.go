package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/logname"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Order asks for the rows of one log. Exactly one of Log and Recompute is set.
type Order struct {
	// Log is to be read as it was listed.
	Log *archive.Log `json:"log,omitempty"`
	// PackLogs counts the logs of the zip or tar file that holds Log, if one does.
	PackLogs int `json:"pack_logs,omitempty"`
	// Recompute is the URL of a log whose rows are to be made from its snapshot.
	Recompute string `json:"recompute,omitempty"`
	// Held is where the logs table has the log's row, if it has one.
	Held *table.Partition `json:"held,omitempty"`
	// Namesakes are the partitions with rows of logs that have the same name but lie elsewhere. One of those
	// may be this log, from before its archive was moved.
	Namesakes []*table.Partition `json:"namesakes,omitempty"`
}

// URL returns the log's canonical URL.
func (o Order) URL() string {
	if o.Log != nil {
		return o.Log.URL
	}
	return o.Recompute
}

// Held is what the logs table has about the logs of some orders.
type Held struct {
	// Rows are their own, by URL.
	Rows map[string]*table.LogRow

	// counted are the logs with rows in the same partitions, by name.
	counted map[string][]*table.LogRow
}

// Relatives returns the rows of other logs that count, and may be of the same
// application as an order's: the one that it duplicates, or else its namesakes.
func (h Held) Relatives(order Order) []*table.LogRow {
	own := h.Rows[order.URL()]
	if own == nil || own.DuplicateOf == "" {
		return slices.DeleteFunc(slices.Clone(h.counted[logname.OfLog(order.URL())]), func(row *table.LogRow) bool {
			return !slices.ContainsFunc(order.Namesakes, func(p *table.Partition) bool { return *p == row.Partition })
		})
	}
	return slices.DeleteFunc(slices.Clone(h.counted[logname.OfLog(own.DuplicateOf)]), func(row *table.LogRow) bool { return row.Log != own.DuplicateOf })
}

// Held reads what the logs table has about the orders' logs.
func (r *Run) Held(ctx context.Context, orders []Order) (Held, error) {
	before, err := r.Before(ctx)
	if err != nil {
		return Held{}, err
	}
	held := Held{Rows: map[string]*table.LogRow{}, counted: map[string][]*table.LogRow{}}
	files, names := map[manifest.File]bool{}, map[string]bool{}
	need := func(p *table.Partition) {
		f, _ := before.File(table.Logs.Name, *p) // without one, the row is missed below
		files[f] = true
	}
	for _, order := range orders {
		if order.Held != nil {
			held.Rows[order.URL()] = nil
			need(order.Held)
		}
		for _, p := range order.Namesakes {
			names[logname.OfLog(order.URL())] = true
			need(p)
		}
	}
	collect := func(row *table.LogRow) {
		if _, wanted := held.Rows[row.Log]; wanted {
			held.Rows[row.Log] = new(*row)
		}
		if name := logname.OfLog(row.Log); row.HasRows && names[name] {
			held.counted[name] = append(held.counted[name], new(*row))
		}
	}
	if err := before.EachLogOf(ctx, slices.Collect(maps.Keys(files)), collect); err != nil {
		return Held{}, err
	}

	// A duplicate's winner lies in the same file, but its name was not known during the first pass. So those
	// files are read again.
	clear(files)
	clear(names)
	for log, row := range held.Rows {
		if row == nil {
			return Held{}, fmt.Errorf("the logs table of %s has lost the row of %s", before.URL().Display(), log)
		}
		if row.DuplicateOf != "" {
			names[logname.OfLog(row.DuplicateOf)] = true
			need(&row.Partition)
		}
	}
	err = before.EachLogOf(ctx, slices.Collect(maps.Keys(files)), collect)
	for _, rows := range held.counted {
		slices.SortFunc(rows, func(a, b *table.LogRow) int { return strings.Compare(a.Log, b.Log) })
	}
	return held, err
}
