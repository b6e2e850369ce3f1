package commit

import (
	"context"
	"errors"

	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Commit creates the run's manifest from the results of all its merges, and
// returns it. Every coordinator sees the same results, and so makes the same one.
func (r *Run) Commit(ctx context.Context, merges []*Result) (*manifest.Manifest, error) {
	before, err := r.Before(ctx)
	if err != nil {
		return nil, err
	}
	source, err := r.source(ctx)
	if err != nil {
		return nil, err
	}
	var files []manifest.File
	tallies := []table.SpanTally{source.Spans}
	for _, merge := range merges {
		files, tallies = append(files, merge.Files...), append(tallies, merge.Spans)
	}
	header := manifest.Header{
		Format: manifest.Format, Run: r.Number, Settings: r.Settings,
		Location: r.store.URL().String(), Spans: table.SumTallies(tallies...),
	}
	if err := before.With(header, files).Create(ctx); err != nil {
		return nil, err
	}
	return r.After(ctx)
}

// filesPerPublish keeps a task's own requests few against those of its files.
const filesPerPublish = 128

// Publishing returns the tasks that follow a run's commit. They need no description but its manifest.
func (r *Run) Publishing(after *manifest.Manifest) (publish, export Work) {
	tasks := (len(newFiles(after)) + filesPerPublish - 1) / filesPerPublish
	return Work{Kind: TaskPublish, List: r.ID, Sizes: make([]int, tasks)}, Work{Kind: TaskExport, List: r.ID, Sizes: make([]int, 1)}
}

func newFiles(m *manifest.Manifest) (files []manifest.File) {
	for f := range m.AllFiles() {
		if run, _ := manifest.RunOfData(f.Key); run == m.Run {
			files = append(files, f)
		}
	}
	return files
}

// Publish does a publish task: it copies some of the run's new files to where
// plain globs find them. Doing one again, even long after the run, changes nothing.
func (r *Run) Publish(ctx context.Context, t Task) error {
	after, err := r.After(ctx)
	if err != nil {
		return err
	}
	files := newFiles(after)
	files = files[min(len(files), t.Index*filesPerPublish):min(len(files), (t.Index+1)*filesPerPublish)]
	replacements := make([]Replacement, len(files))
	for i, f := range files {
		key := f.PlainKey(f.Table)
		replacements[i] = Replacement{key, func(ctx context.Context, opts store.WriteOptions) error {
			return store.Copy(ctx, r.store, f.Key, key, opts)
		}}
	}
	if err := r.Replace(ctx, replacements); err != nil {
		return err
	}
	return r.Record(ctx, t, Result{})
}

// Replacement is a committed run's content for a key that later runs write too.
type Replacement struct {
	Key   string
	Write func(context.Context, store.WriteOptions) error
}

// maxConflicts only guards against a store that refuses every write: a true conflict takes a rival.
const maxConflicts = 5

// Replace writes files in place, unless the run has finished.
//
// It looks at their versions first, and at the run second. If the run is still
// unfinished then, no later run had written those versions, and a write that
// depends on them cannot undo a later run's, however long this process is paused.
func (r *Run) Replace(ctx context.Context, pending []Replacement) error {
	for range maxConflicts {
		versions, lost := make([]string, len(pending)), make([]bool, len(pending))
		err := parallel.Each(ctx, parallel.Requests, pending, func(ctx context.Context, i int, replacement Replacement) error {
			object, err := r.store.Stat(ctx, replacement.Key)
			if versions[i] = object.Version; errors.Is(err, store.ErrNotFound) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		if finished, err := r.Finished(ctx); finished || err != nil {
			return err
		}
		err = parallel.Each(ctx, parallel.Partitions, pending, func(ctx context.Context, i int, replacement Replacement) error {
			err := replacement.Write(ctx, store.Replacing(versions[i]))
			if lost[i] = errors.Is(err, store.ErrConflict); lost[i] {
				return nil
			}
			return err
		})
		var again []Replacement
		for i, replacement := range pending {
			if lost[i] {
				again = append(again, replacement)
			}
		}
		if pending = again; err != nil || len(pending) == 0 {
			return err
		}
	}
	return store.NewError(store.OpWrite, r.store.URL().Join(pending[0].Key), store.ErrConflict)
}
