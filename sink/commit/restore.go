package commit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/internal/store"
)

// ErrNotKept marks a state that cannot be restored.
var ErrNotKept = errors.New("cannot be restored")

// Restore makes the run bring back the state that an earlier run left, settings included.
func (r *Run) Restore(ctx context.Context, earlier int) error {
	notKept := func(why string) error {
		return fmt.Errorf("%s: the state of run %d %w: %s; runs %d to %d are kept", r.store.URL().Display(), earlier, ErrNotKept, why, r.Retention.Horizon, r.Base)
	}
	switch {
	case earlier < r.Retention.Horizon:
		return notKept("its files are no longer kept")
	case earlier > r.Base:
		return notKept("no such run has committed")
	}
	m, err := r.manifest(ctx, earlier)
	if errors.Is(err, store.ErrNotFound) {
		return notKept("it has no manifest, as when a run was abandoned")
	}
	if err != nil {
		return err
	}
	r.Restores = earlier
	r.Layout.Buckets, r.Rules.Options, r.Report, r.Catalog = m.Layout.Buckets, m.Rules.Options, m.Report, m.Catalog
	r.Retention.Restores = append(slices.Clone(r.Retention.Restores), r.Number)
	return nil
}

// addRestoring has each file written anew that has changed since the earlier state. Listing the old files
// again would be cheaper, but then an old version would be published a second time. A paused worker of a run
// in between could mistake it for the version that it had meant to replace, and overwrite it.
func (p *Planner) addRestoring(ctx context.Context) error {
	earlier, err := p.run.source(ctx)
	if err != nil {
		return err
	}
	for f := range p.before.AllFiles() {
		if was, _ := earlier.File(f.Table, f.Partition); was.Key != f.Key && was.Rows+f.Rows > 0 {
			p.partition(f.Partition).rewrite(f.Table)
		}
	}
	return nil
}
