package sink

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/columnar"
)

// stampKey names the footer entry that orders a file's versions: 2N after run
// N's eviction, 2N+1 after its merge.
const stampKey = "stagescan.stamp"

// parallelTables is how many of a partition's files are rewritten at once.
const parallelTables = 4

// Merge does an evict or merge task and records its result. Doing one again,
// even long after the run, changes nothing.
func (r *Run) Merge(ctx context.Context, t Task) error {
	plan, err := r.Plan(ctx)
	if err != nil {
		return err
	}
	if plan == nil || (t.List != plan.Evictions.List && t.List != plan.Merges.List) {
		return fmt.Errorf("task %s is not in the plan of run %d", t, r.Number)
	}
	e, err := readRecord[edit](ctx, r.dataset.store, r.descriptionKey(t))
	if err != nil {
		return err
	}
	staged, err := r.fetch(ctx, e.Sections)
	if err != nil {
		return err
	}
	defer staged.close()

	m := &merge{dataset: r.dataset, edit: e, staged: staged, stamp: 2*r.Number + 1, evicting: t.Kind == TaskEvict}
	if m.evicting {
		m.stamp--
	}
	if err := m.run(ctx); err != nil {
		return err
	}
	return r.Record(ctx, t, Result{})
}

// merge applies an edit to the files of its partition.
type merge struct {
	*edit
	dataset  *Dataset
	staged   *stagedRows
	stamp    int
	evicting bool
}

func (m *merge) run(ctx context.Context) error {
	leaving := setOf(m.Drop, m.Pruned, slices.Collect(maps.Keys(m.Demoted)))
	err := inParallel(ctx, parallelTables, schemas(), func(ctx context.Context, _ int, schema *columnar.Schema) error {
		switch {
		case schema == logsTable.Schema:
			return nil
		case slices.ContainsFunc(appTables, func(t appTable) bool { return t.Schema == schema }):
			return m.replaceRows(ctx, schema, ownerColumn, leaving)
		}
		return m.replaceRows(ctx, schema, "table_path", setOf(m.DropTables))
	})
	if err != nil {
		return err
	}
	// The logs table goes last, so that it never claims rows that are not there yet.
	if err := m.replaceLogs(ctx); err != nil {
		return err
	}
	return deleteAll(ctx, m.dataset.store, slices.DeleteFunc(m.Obsolete, func(key string) bool { return !isSnapshotKey(key) }))
}

// replaceRows rewrites a table's file as its old rows, less those whose owner
// column holds one of leaving, plus the staged ones.
func (m *merge) replaceRows(ctx context.Context, schema *columnar.Schema, column string, leaving map[string]bool) error {
	frames := slices.DeleteFunc(m.staged.tables[schema.Name], func(f frame) bool { return m.Demoted[f.owner] != "" })
	if len(frames) == 0 && len(leaving) == 0 && !m.Upgrade {
		return nil
	}
	var owner string
	change := columnar.Edit{Add: func(w *columnar.Writer) error { return m.staged.each(ctx, frames, w.Append) }, Meta: m.footer()}
	if len(leaving) > 0 {
		change.Into, change.Keep = columnar.Into{column: &owner}, func() bool { return !leaving[owner] }
	}
	needed := func(old *columnar.File) (bool, error) {
		switch {
		case len(frames) > 0:
			return true, nil
		case old == nil:
			return m.Upgrade && m.Partition == timeless, nil
		case !old.Current(schema) || len(leaving) == 0:
			return !old.Current(schema), nil
		}
		found := false
		err := old.Scan(change.Into, func() error {
			found = found || leaving[owner]
			return nil
		})
		return found, err
	}
	return m.rewrite(ctx, schema.Name, needed, func(out io.Writer, old *columnar.File) error {
		return columnar.Rewrite(out, schema, old, change)
	})
}

func (m *merge) footer() map[string]string { return map[string]string{stampKey: strconv.Itoa(m.stamp)} }

const logRowsPerBlock = 256

// replaceLogs rewrites the logs table's file with the staged rows and the plan's verdicts.
func (m *merge) replaceLogs(ctx context.Context) error {
	frames := m.staged.tables[logsTable.Name]
	pruned, replaced := setOf(m.Pruned), map[string]bool{}
	if m.evicting {
		replaced = setOf(m.Drop)
	}
	for _, f := range frames {
		replaced[f.owner] = true
	}
	needed := func(old *columnar.File) (bool, error) {
		if old == nil {
			return len(frames) > 0 || m.Partition == timeless, nil
		}
		return len(replaced)+len(pruned)+len(m.Demoted) > 0 || !old.Current(logsTable.Schema), nil
	}
	return m.rewrite(ctx, logsTable.Name, needed, func(out io.Writer, old *columnar.File) error {
		w := columnar.NewWriter(out, logsTable.Schema)
		var block []byte
		var rows []*LogRow
		flush := func() error {
			block, rows = logsTable.Append(block[:0], rows), rows[:0]
			return w.Append(block)
		}
		write := func(row LogRow) error {
			if winner := m.Demoted[row.Log]; winner != "" {
				row.demote(winner)
			}
			if pruned[row.Log] {
				row.prune()
			}
			if rows = append(rows, &row); len(rows) < logRowsPerBlock {
				return nil
			}
			return flush()
		}
		if old != nil {
			var row LogRow
			err := old.Scan(row.into(), func() error {
				if replaced[row.Log] {
					return nil
				}
				return write(row)
			})
			if err != nil {
				return err
			}
		}
		err := m.staged.each(ctx, frames, func(encoded []byte) error {
			var row LogRow
			if err := json.Unmarshal(encoded, &row); err != nil {
				return fmt.Errorf("%w: %w", errBadFrame, err)
			}
			return write(row)
		})
		if err != nil {
			return err
		}
		if err := flush(); err != nil {
			return err
		}
		return w.Close(m.footer())
	})
}

// maxConflicts only guards against a store that refuses every write: each true
// conflict raises the stamp, which ends the rewrite.
const maxConflicts = 5

// rewrite replaces a table's file by compare-and-swap, unless its stamp is
// already as high or needed says no. Both functions get nil if there is no file.
//
// A file is emptied rather than deleted, as a zombie could create it again.
func (m *merge) rewrite(ctx context.Context, table string,
	needed func(old *columnar.File) (bool, error), write func(out io.Writer, old *columnar.File) error,
) error {
	d, p := m.dataset, m.Partition
	try := func() error {
		stored, err := d.openTable(ctx, table, p)
		if err != nil {
			return err
		}
		var old *columnar.File
		var version string
		if stored != nil {
			defer stored.close()
			old, version = stored.File, stored.stored.Object.Version
			has, err := strconv.Atoi(old.Meta(stampKey))
			if err != nil {
				return errors.New("the file was not written by stagescan")
			}
			if has >= m.stamp {
				return nil
			}
		}
		if wanted, err := needed(old); !wanted || err != nil {
			return err
		}
		return store.Write(ctx, d.store, p.file(table), store.Replacing(version), func(out io.Writer) error { return write(out, old) })
	}
	for conflicts := 0; ; conflicts++ {
		err := try()
		if conflicts == maxConflicts || (!errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrChanged)) {
			return d.fileError(table, p, err)
		}
	}
}
