package fleet

import (
	"context"
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/humanize"
)

// GrownTable is the table behind a run that read more.
type GrownTable struct {
	Name string `json:"table_name"`
	Path string `json:"table_path"`
	// Writers are the jobs that changed its rows, the latest first.
	Writers []string `json:"writers"`
}

// loadReads adds the tables that whole runs read to their work.
func (b *builder) loadReads(ctx context.Context, runs []*Run, works map[workKey]*regress.Work) error {
	var x access
	var read regress.TableRead
	into := x.columns()
	into["rows"], into["bytes"], into["task_time_ms"] = &read.Rows, &read.Bytes, &read.TaskMillis
	return b.readRuns(ctx, "table_access", runs, into, func(r *Run) {
		if x.direction == string(app.DirectionRead) {
			works[workKey{run: r}].AddRead(app.Table{Name: x.name, Path: x.path, Format: app.Format(x.format)}, read)
		}
	})
}

// grownTable names the table of an episode that read more, with its writers. It is nil if no table shows the growth.
func (b *builder) grownTable(ctx context.Context, e episode) (*GrownTable, error) {
	for _, evidence := range e.Evidence {
		if more, ok := evidence.(regress.MoreInput); ok && more.Table != nil {
			everyone, err := b.everyone(ctx)
			if err != nil {
				return nil, err
			}
			t := more.Table.Table
			table := everyone.tables[everyone.keyOf(mention{t.Name, t.Path, string(t.Format)})]
			writers, _ := table.writers.since(0)
			return &GrownTable{table.name, table.path, writers}, nil
		}
	}
	return nil, nil
}

func phraseGrowth(growth *regress.TableGrowth, table *GrownTable) string {
	now, usual := humanize.Plural(growth.Now, "row"), humanize.Count(growth.Usual)
	if growth.Bytes {
		now, usual = humanize.Bytes(growth.Now), humanize.Bytes(growth.Usual)
	}
	text := fmt.Sprintf(" It read %s of %s, usually %s.", now, table.Name, usual)
	const most = 3
	switch n := len(table.Writers); {
	case n == 0:
		return text + " No job in these logs writes that table."
	case n > most:
		return text + " That table is written by " + strings.Join(table.Writers[:most], ", ") + " and others."
	}
	return text + " That table is written by " + strings.Join(table.Writers, ", ") + "."
}
