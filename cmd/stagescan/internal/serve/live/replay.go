package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/archive"
	"github.com/stagescan/stagescan/internal/budget"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/worker/source"
)

const (
	// taskBytes is about the size of a task's record.
	taskBytes = 500
	// In a run with at most wholeRunTasks tasks, one replay keeps those of all stages, as the next request is
	// likely to be for another stage.
	wholeRunTasks = 50_000
)

// Tasks returns every task of some of the run's stages, by id. It fails with a
// [NoLogError] unless the log still has all those that the snapshot counts.
func (r *Run) Tasks(ctx context.Context, stages ...*app.Stage) (map[app.StageRef][]*app.TaskRecord, error) {
	count, scope := r.App.Usage.Tasks.Seen(), fmt.Sprint("all ", r.App.Segment.Span)
	wanted := func(ref app.StageRef) bool {
		_, shown := r.App.StageIndex(ref)
		return shown
	}
	isOneStage := len(stages) > 0 && !slices.ContainsFunc(stages, func(s *app.Stage) bool { return s.ID != stages[0].ID })
	if count > wholeRunTasks && isOneStage {
		id := stages[0].ID
		count, scope, wanted = 0, fmt.Sprint(id), func(ref app.StageRef) bool { return ref.ID == id }
		for i, to := r.App.Attempts(id); i < to; i++ {
			count += r.App.Stages[i].Tasks.Seen()
		}
	}
	if count*taskBytes > r.state.dataset.config.ReplayBytes {
		return nil, &NoLogError{Reason: fmt.Sprintf("%s are %v", humanize.Plural(count, "task"), ErrTooLarge)}
	}
	tasks, err := replayed(ctx, r, "tasks "+scope, func(ctx context.Context, log analyzer.Log, limits analyzer.Limits) (*app.Application, map[app.StageRef][]*app.TaskRecord, int64, error) {
		a, tasks, err := analyzer.ReplayTasks(ctx, log, limits, wanted)
		return a, tasks, count * taskBytes, err
	})
	if err != nil {
		return nil, err
	}
	for _, stage := range stages {
		if int64(len(tasks[stage.Ref()])) < stage.Tasks.Seen() {
			return nil, &NoLogError{Reason: "the log has lost tasks since it was scanned, as when the History Server compacts it"}
		}
	}
	return tasks, nil
}

// QueryDetails returns what the log has of the run's SQL executions, by id, or a [NoLogError].
func (r *Run) QueryDetails(ctx context.Context) (map[int64]app.QueryDetail, error) {
	return replayed(ctx, r, "queries", func(ctx context.Context, log analyzer.Log, limits analyzer.Limits) (*app.Application, map[int64]app.QueryDetail, int64, error) {
		a, details, err := analyzer.ReplayQueries(ctx, log, limits)
		var bytes int
		for _, detail := range details {
			bytes += len(detail.PlanText) + len(detail.Metrics)*metricBytes
		}
		return a, details, int64(bytes), err
	})
}

// replayed returns what read makes of a run's log, and keeps it.
func replayed[T any](ctx context.Context, r *Run, what string, read func(context.Context, analyzer.Log, analyzer.Limits) (*app.Application, T, int64, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	kept, err := cached(ctx, r.state.dataset.cache, r.state.key(what, r.Key), func(ctx context.Context) (got result, bytes int64, err error) {
		_, err = r.state.replay(ctx, r.Log, r.Key, func(ctx context.Context, log analyzer.Log, limits analyzer.Limits) (a *app.Application, err error) {
			a, got.value, bytes, err = read(ctx, log, limits)
			return a, err
		})
		if noLog, ok := errors.AsType[*NoLogError](err); ok && noLog.costly {
			return result{err: err}, recordBytes, nil
		}
		return got, recordBytes + bytes, err
	})
	return kept.value, cmp.Or(err, kept.err)
}

// replay calls read with a log of the dataset, which must still be that of the run with the key.
func (s *State) replay(ctx context.Context, logURL, key string, read func(context.Context, analyzer.Log, analyzer.Limits) (*app.Application, error)) (a *app.Application, err error) {
	d := s.dataset
	found, err := s.findLog(ctx, logURL)
	if err != nil {
		return nil, d.whyNoLog(logURL, err)
	}
	leave, err := d.replays.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	d.Stats.Replays.Add(1)
	limits := s.View.Options().Limits
	limits.MemoryBytes = d.config.ReplayBytes
	reader := source.New(d.config.Opener)
	defer func() { _ = reader.Close() }() // it only frees temporary space
	err = reader.Read(ctx, found, func(log analyzer.Log) (err error) {
		a, err = read(ctx, log, limits)
		return err
	})
	if err != nil {
		return nil, d.whyNoLog(logURL, err)
	}
	if analyzer.KeyOf(logURL, a) != key {
		return nil, &NoLogError{"the log now holds another application, or has lost its start", true}
	}
	return a, nil
}

// findLog returns a log as it is in the archive now, if it may be read.
func (s *State) findLog(ctx context.Context, logURL string) (archive.Log, error) {
	settings := &s.View.Manifest().Settings
	u, err := settings.Locate(logURL)
	if err != nil {
		return archive.Log{}, err
	}
	allowed := s.dataset.config.Allowed
	if len(allowed) == 0 {
		for _, scanned := range settings.Sources {
			scanned.Options = u.Options // they are those of its store, as a scan last reached it
			allowed = append(allowed, scanned)
		}
	}
	// A log's URL lacks its files' suffixes, so it may lie beside the file that was allowed.
	// This first check keeps the search for those files away from everything else.
	near := slices.ContainsFunc(allowed, func(prefix place.URL) bool {
		folder, _ := prefix.Split()
		return store.AllowList{folder}.Check(u) == nil
	})
	if !near {
		return archive.Log{}, store.ErrNotAllowed
	}
	found, err := archive.Find(ctx, s.dataset.config.Opener, u)
	if err != nil {
		return archive.Log{}, err
	}
	return found, found.Within(allowed)
}

func (d *Dataset) whyNoLog(logURL string, err error) error {
	switch {
	case errors.Is(err, store.ErrNotFound), errors.Is(err, source.ErrGone):
		return &NoLogError{Reason: "the log is gone"}
	case errors.Is(err, store.ErrNotAllowed):
		return &NoLogError{Reason: "the log lies outside the places that the server may read, which --allow-source sets"}
	case errors.Is(err, budget.ErrExceeded):
		return &NoLogError{"the log is " + ErrTooLarge.Error(), true}
	}
	d.config.Logger.Warn("cannot replay a log", "log", logURL, "error", err)
	return &NoLogError{"the log cannot be read; the server's own log says why", errors.Is(err, analyzer.ErrUnreadable)}
}
