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
	settings := r.Settings
	for _, merge := range merges {
		settings.Access.Withheld |= merge.Withheld
		files, tallies = append(files, merge.Files...), append(tallies, merge.Spans)
	}
	header := manifest.Header{
		Format: manifest.Format, Run: r.Number, Settings: settings,
		Location: r.store.URL().String(), Spans: table.SumTallies(tallies...),
	}
	if err := before.With(header, files).Create(ctx); err != nil {
		return nil, err
	}
	return r.After(ctx)
}

// filesPerPublish is large enough that the requests which any task costs are few beside those that copy its
// files.
const filesPerPublish = 128

// Publishing returns the tasks that follow a run's commit. They need no description but its manifest.
func (r *Run) Publishing(after *manifest.Manifest) (publish, export Work) {
	tasks := (len(r.newFiles(after)) + filesPerPublish - 1) / filesPerPublish
	return Work{Kind: TaskPublish, List: r.ID, Sizes: make([]int, tasks)}, Work{Kind: TaskExport, List: r.ID, Sizes: make([]int, 1)}
}

// newFiles returns the files that the run wrote. It goes through the manifest
// once, since a rebuild of a large dataset has a thousand publish tasks.
func (r *Run) newFiles(after *manifest.Manifest) []manifest.File {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.written == nil {
		for f := range after.AllFiles() {
			if run, _ := manifest.RunOfData(f.Key); run == r.Number {
				r.written = append(r.written, f)
			}
		}
	}
	return r.written
}

// Publish does a publish task: it copies some of the run's new files to where
// plain globs find them. Doing one again, even long after the run, changes nothing.
func (r *Run) Publish(ctx context.Context, t Task) error {
	after, err := r.After(ctx)
	if err != nil {
		return err
	}
	files := r.newFiles(after)
	files = files[min(len(files), t.Index*filesPerPublish):min(len(files), (t.Index+1)*filesPerPublish)]
	copies := make([]Copy, len(files))
	for i, f := range files {
		copies[i] = Copy{From: f.Key, To: f.PlainKey(f.Table)}
	}
	if err := r.Replace(ctx, copies); err != nil {
		return err
	}
	return r.Record(ctx, t, Result{})
}

// Copy takes one of a committed run's immutable files to a key that later runs write too.
type Copy struct {
	From, To string
	NoSync   bool // as in [store.WriteOptions]
}

// maxConflicts bounds the tries of a copy. A true conflict needs a rival and does not recur for long, so this
// only guards against a store that refuses every write.
const maxConflicts = 5

// Replace makes copies in place of what their keys hold, unless the run has finished.
//
// It looks at their versions first, and at the run second. If the run is still
// unfinished then, no later run had written those versions, and a write that
// depends on them cannot undo a later run's, however long this process is paused.
func (r *Run) Replace(ctx context.Context, pending []Copy) error {
	for range maxConflicts {
		versions, lost := make([]string, len(pending)), make([]bool, len(pending))
		err := parallel.Each(ctx, parallel.Requests, pending, func(ctx context.Context, i int, c Copy) error {
			object, err := r.store.Stat(ctx, c.To)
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
		err = parallel.Each(ctx, parallel.Partitions, pending, func(ctx context.Context, i int, c Copy) error {
			opts := store.Replacing(versions[i])
			opts.NoSync = c.NoSync
			err := store.Copy(ctx, r.store, c.From, c.To, opts)
			if lost[i] = errors.Is(err, store.ErrConflict); lost[i] {
				return nil
			}
			return err
		})
		var again []Copy
		for i, c := range pending {
			if lost[i] {
				again = append(again, c)
			}
		}
		if pending = again; err != nil || len(pending) == 0 {
			return err
		}
	}
	return store.NewError(store.OpWrite, r.store.URL().Join(pending[0].To), store.ErrConflict)
}
