package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stagescan/stagescan/internal/archive"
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
}

// URL returns the log's canonical URL.
func (o Order) URL() string {
	if o.Log != nil {
		return o.Log.URL
	}
	return o.Recompute
}

// HeldRows returns the rows that the logs table has for the orders' logs, by URL.
func (r *Run) HeldRows(ctx context.Context, orders []Order) (map[string]*table.LogRow, error) {
	before, err := r.Before(ctx)
	if err != nil {
		return nil, err
	}
	rows, files := map[string]*table.LogRow{}, map[manifest.File]bool{}
	for _, order := range orders {
		if order.Held != nil {
			f, _ := before.File(table.Logs.Name, *order.Held) // without one, the row is missed below
			rows[order.URL()], files[f] = nil, true
		}
	}
	err = before.EachLogOf(ctx, slices.Collect(maps.Keys(files)), func(row *table.LogRow) {
		if _, wanted := rows[row.Log]; wanted {
			rows[row.Log] = new(*row)
		}
	})
	if err != nil {
		return nil, err
	}
	for log, row := range rows {
		if row == nil {
			return nil, fmt.Errorf("the logs table of %s has lost the row of %s", before.URL().Display(), log)
		}
	}
	return rows, nil
}
