package commit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// runKey names the footer entry that holds a file's run. It keeps two runs from writing the same bytes. A
// store could give equal bytes the same version, and [Run.Replace] could then not tell them apart.
const runKey = "stagescan.run"

// Merge does a merge task: it writes new files for one partition, and records
// them as its result. Nothing reads them unless the run's manifest lists them.
func (r *Run) Merge(ctx context.Context, t Task, memory *budget.Memory) error {
	e, err := Description[edit](ctx, r, t)
	if err != nil {
		return err
	}
	source, err := r.source(ctx)
	if err != nil {
		return err
	}
	staged, err := r.fetch(ctx, e.Sections)
	if err != nil {
		return err
	}
	defer staged.close()

	m := &merge{edit: e, run: r.Number, access: r.Access, id: record.NewID(), source: source, staged: staged}
	m.void = setOf(e.Void, e.Pruned, slices.Collect(maps.Keys(e.Demoted)))
	if m.migrates = r.Kind == KindMigrate; m.migrates {
		if m.snapshots, err = r.migrateSnapshots(ctx, m, memory); err != nil {
			return err
		}
	}
	tables := table.All()
	written := make([]*manifest.File, len(tables))
	result := Result{Withheld: e.Withheld}
	err = eachTable(ctx, memory, tables, func(ctx context.Context, i int, schema *columnar.Schema) (err error) {
		if schema == table.Logs.Schema {
			written[i], err = m.replaceLogs(ctx)
		} else {
			written[i], err = m.replaceRows(ctx, schema, m.leaving(schema))
		}
		if written[i] != nil && schema.Name == table.SpanEvidence {
			result.Spans, err = m.changeInSpans(ctx, *written[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, f := range written {
		if f != nil {
			result.Files = append(result.Files, *f)
		}
	}
	return r.Record(ctx, t, result)
}

// eachTable calls do for several items at once. Each call first reserves the memory that rewriting one file
// takes.
func eachTable[T any](ctx context.Context, memory *budget.Memory, items []T, do func(context.Context, int, T) error) error {
	return parallel.Each(ctx, parallel.Tables, items, func(ctx context.Context, i int, item T) error {
		return memory.Hold(ctx, columnar.RewriteBytes, func() error { return do(ctx, i, item) })
	})
}

// merge is one try at applying an edit to the files of its partition.
type merge struct {
	*edit
	run    int
	access manifest.Access
	id     string
	source *manifest.Manifest
	staged *stagedRows
	void   map[string]bool // the logs whose rows do not count

	// migrates says that the run is a migration, which redacts the old rows again. snapshots then has the key
	// that each log's row is to refer to, by log.
	migrates  bool
	snapshots map[string]string
}

// leaving returns the owners whose old rows go from a table.
func (m *merge) leaving(schema *columnar.Schema) map[string]bool {
	if table.Owner(schema) == table.OwnedByHudiTable {
		return setOf(m.DropTables)
	}
	some := m.DropWork
	if table.IsOfWhole(schema.Name) {
		some = m.DropWhole
	}
	logs := setOf(m.Drop, m.Leaving, some)
	maps.Copy(logs, m.void)
	return logs
}

// replaceRows writes a table's old rows, less those of the leaving owners, plus
// the staged ones. It returns nil if the old file stays.
func (m *merge) replaceRows(ctx context.Context, schema *columnar.Schema, leaving map[string]bool) (*manifest.File, error) {
	frames := slices.DeleteFunc(m.staged.tables[schema.Name], func(f frame) bool { return m.void[f.owner] })
	needed := len(frames) > 0 || slices.Contains(m.Rewrite, schema.Name)
	if !needed && len(leaving) == 0 {
		return nil, nil
	}
	var owner string
	change := columnar.Edit{Add: func(w *columnar.Writer) error { return m.staged.each(ctx, frames, w.Append) }, Meta: m.footer()}
	if len(leaving) > 0 {
		change.Into, change.Keep = columnar.Into{table.Owner(schema): &owner}, func() bool { return !leaving[owner] }
	}
	switch {
	case m.migrates:
		change.Texts = table.Redactor(schema)
	case schema.Name == table.Apps && len(m.LatestAttempts) > 0:
		change.Texts = table.FailRetried(m.LatestAttempts)
	}
	var written *manifest.File
	err := m.useOld(ctx, schema.Name, func(old *columnar.File) (err error) {
		if !needed && old != nil {
			err = old.Scan(change.Into, func() error {
				needed = needed || leaving[owner]
				return nil
			})
		}
		if needed && err == nil {
			written, err = m.write(ctx, schema.Name, func(out io.Writer) (int64, error) { return columnar.Rewrite(out, schema, old, change) })
		}
		return err
	})
	return written, err
}

// replaceLogs does the same for the logs table, whose rows also take the plan's verdicts.
func (m *merge) replaceLogs(ctx context.Context) (*manifest.File, error) {
	frames := m.staged.tables[table.Logs.Name]
	replaced := setOf(m.Leaving)
	for _, f := range frames {
		replaced[f.owner] = true
	}
	if len(replaced)+len(m.Pruned)+len(m.PrunedSegments)+len(m.Demoted) == 0 && !slices.Contains(m.Rewrite, table.Logs.Name) {
		return nil, nil
	}
	return m.write(ctx, table.Logs.Name, func(out io.Writer) (int64, error) {
		w := &logsWriter{Writer: columnar.NewWriter(out, table.Logs.Schema), demoted: m.Demoted, pruned: setOf(m.Pruned)}
		err := m.source.EachLogIn(ctx, m.Partition, func(row *table.LogRow) {
			if !replaced[row.Log] {
				row.Snapshot = cmp.Or(m.snapshots[row.Log], row.Snapshot)
				if n := m.PrunedSegments[row.Log]; n > 0 {
					row.PruneSegments(n)
				}
				w.add(*row)
			}
		})
		if err != nil {
			return 0, err
		}
		err = m.staged.each(ctx, frames, func(encoded []byte) error {
			var row table.LogRow
			if err := json.Unmarshal(encoded, &row); err != nil {
				return fmt.Errorf("%w: %w", errBadFrame, err)
			}
			w.add(row)
			return nil
		})
		if err != nil {
			return 0, err
		}
		w.flush()
		return w.Rows(), w.Close(m.footer())
	})
}

// logsWriter writes rows of the logs table. Close returns any error.
type logsWriter struct {
	*columnar.Writer
	demoted map[string]string
	pruned  map[string]bool
	rows    []*table.LogRow
	block   []byte
}

const logRowsPerBlock = 256

func (w *logsWriter) add(row table.LogRow) {
	if winner := w.demoted[row.Log]; winner != "" {
		row.Demote(winner)
	}
	if w.pruned[row.Log] {
		row.Prune()
	}
	if w.rows = append(w.rows, &row); len(w.rows) == logRowsPerBlock {
		w.flush()
	}
}

func (w *logsWriter) flush() {
	w.block, w.rows = table.Logs.Append(w.block[:0], w.rows), w.rows[:0]
	_ = w.Append(w.block)
}

// changeInSpans returns what a new file of span evidence adds to the source's tally.
func (m *merge) changeInSpans(ctx context.Context, written manifest.File) (table.SpanTally, error) {
	var added, removed table.SpanTally
	tally := func(into *table.SpanTally) func(*columnar.File) error {
		return func(file *columnar.File) (err error) {
			if file != nil {
				*into, err = table.TallySpans(file)
			}
			return err
		}
	}
	var err error
	if !written.Empty() {
		err = m.source.Use(ctx, written, tally(&added))
	}
	if hasTally := m.source.Format == manifest.Format; hasTally && err == nil {
		err = m.useOld(ctx, written.Table, tally(&removed))
	}
	return table.SumTallies(added, removed.Negated()), err
}

// useOld calls use with the table's file in the source, or with nil if it has no rows there.
func (m *merge) useOld(ctx context.Context, tableName string, use func(old *columnar.File) error) error {
	if old, ok := m.source.File(tableName, m.Partition); ok && !old.Empty() {
		return m.source.Use(ctx, old, use)
	}
	return use(nil)
}

func (m *merge) footer() map[string]string { return map[string]string{runKey: strconv.Itoa(m.run)} }

func (m *merge) write(ctx context.Context, tableName string, fill func(io.Writer) (rows int64, err error)) (*manifest.File, error) {
	f := &manifest.File{Table: tableName, Partition: m.Partition, Key: manifest.DataKey(tableName, m.Partition, m.run, m.id)}
	err := store.Write(ctx, m.source.Store(), f.Key, store.WriteOptions{Mode: m.access.Mode(m.Withheld)}, func(out io.Writer) (err error) {
		f.Rows, err = fill(countingWriter{out, &f.Bytes})
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

type countingWriter struct {
	io.Writer
	bytes *int64
}

func (w countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	*w.bytes += int64(n)
	return n, err
}
