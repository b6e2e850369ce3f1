package live

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/table"
)

// Run is an application attempt that has been opened. Callers share it, and must not change it.
type Run struct {
	*app.Analysis
	Entry *index.Entry

	state *State
}

// Approximate sizes in memory, with what the rules add.
const (
	runBytes    = 64 << 10
	stageBytes  = 4 << 10
	recordBytes = 600 // a job, executor, failure, batch or plan node
	metricBytes = 100
)

// OpenNamed is [State.OpenRecent] for the run with an app_key, or the latest with an application id.
// If a day is given, as YYYY-MM-DD, it opens that day of a long application.
func (s *State) OpenNamed(ctx context.Context, idOrKey, day string) (*Run, error) {
	found := s.Find(idOrKey)
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("the run %q is %w", idOrKey, ErrUnknown)
	case day != "":
		return s.open(ctx, found[0], sink.Extent{Day: day})
	}
	return s.OpenRecent(ctx, found[0])
}

// OpenRecent explains a run from its snapshot, or from its log if it has none. Of a long application it opens the latest days.
func (s *State) OpenRecent(ctx context.Context, entry *index.Entry) (*Run, error) {
	return s.open(ctx, entry, sink.Extent{MaxStages: min(entry.Stages, sink.RecentStages, s.maxStages())})
}

// OpenWhole opens all of a run, or fails. It is for answers that could not say that they cover only some days.
func (s *State) OpenWhole(ctx context.Context, entry *index.Entry) (*Run, error) {
	if entry.Stages > s.maxStages() {
		return nil, tooLarge(entry)
	}
	run, err := s.open(ctx, entry, sink.Extent{MaxStages: entry.Stages})
	if err == nil && run.App.Segment.IsCut() {
		return nil, NotFound("the first days of %s were pruned; its page shows the rest", entry.ID)
	}
	return run, err
}

func (s *State) maxStages() int { return int(s.dataset.config.ReplayBytes / stageBytes) }

func tooLarge(entry *index.Entry) error {
	return fmt.Errorf("%s has %s, which need about %s: %w",
		entry.ID, humanize.Plural(entry.Stages, "stage"), humanize.Bytes(int64(entry.Stages)*stageBytes), ErrTooLarge)
}

// Holding returns the part of the application that has the work which holds looks for. That is r itself,
// unless the work lies in a sealed segment that r does not show.
func (r *Run) Holding(ctx context.Context, holds func(app.WorkIDs) bool) (*Run, error) {
	shown := r.App.Lifetime()
	for _, seal := range r.Seals {
		if isShown := shown.Start <= seal.Start && seal.End <= shown.End; !isShown && holds(seal.IDs) {
			return r.state.open(ctx, r.Entry, sink.Extent{Day: table.DayOf(seal.Start)})
		}
	}
	return r, nil
}

func (s *State) open(ctx context.Context, entry *index.Entry, extent sink.Extent) (*Run, error) {
	analysis, err := cached(ctx, s.dataset.cache, s.key(fmt.Sprint("run ", extent), entry.Key()), func(ctx context.Context) (*app.Analysis, int64, error) {
		analysis, err := s.explain(ctx, entry, extent)
		if err != nil {
			return nil, 0, err
		}
		return analysis, sizeOf(analysis.App), nil
	})
	if err != nil {
		return nil, err
	}
	return &Run{analysis, entry, s}, nil
}

func (s *State) explain(ctx context.Context, entry *index.Entry, extent sink.Extent) (*app.Analysis, error) {
	leave, err := s.dataset.snapshots.enter(ctx)
	if err != nil {
		return nil, err
	}
	defer leave()
	row, err := s.logOf(ctx, entry)
	if err != nil {
		return nil, err
	}
	if len(row.SegmentSnapshots) == 0 && row.PrunedBeforeDay == "" && entry.Stages > s.maxStages() {
		return nil, tooLarge(entry)
	}
	analysis, err := s.analysisOf(ctx, row, extent)
	if err != nil {
		return nil, err
	}
	latest := 0
	for _, attempt := range s.Find(entry.ID) {
		latest = max(latest, table.AttemptNumber(attempt.ID, attempt.Attempt))
	}
	analysis.Outcome = table.OutcomeAmongAttempts(analysis.Outcome, table.AttemptNumber(entry.ID, entry.Attempt), latest)
	return analysis, nil
}

// logOf returns the log whose rows count for a run, with the columns that opening it needs.
func (s *State) logOf(ctx context.Context, entry *index.Entry) (*sink.LogRow, error) {
	var row sink.LogRow
	found, key := errors.New("found"), entry.Key()
	selection := sink.Selection{Table: table.Logs.Name, Partitions: func(p sink.Partition) bool { return p == *entry.Partition }}
	err := s.View.Read(ctx, selection, sink.Into{
		"log": &row.Log, "app_key": &row.AppKey, "has_rows": &row.HasRows,
		"snapshot": &row.Snapshot, "segment_snapshots": &row.SegmentSnapshots, "pruned_before_day": &row.PrunedBeforeDay,
	}, func() error {
		if row.HasRows && row.AppKey == key {
			return found
		}
		return nil
	})
	switch {
	case errors.Is(err, found):
		return &row, nil
	case err != nil:
		return nil, err
	}
	return nil, fmt.Errorf("the log of %s is %w", entry.ID, ErrUnknown)
}

func (s *State) analysisOf(ctx context.Context, row *sink.LogRow, extent sink.Extent) (*app.Analysis, error) {
	s.dataset.Stats.Snapshots.Add(1)
	analysis, snapshotErr := s.View.Explain(ctx, row, extent, s.View.Options())
	if snapshotErr == nil {
		return analysis, nil
	}
	if errors.Is(snapshotErr, sink.ErrNoSuchDay) {
		return nil, NotFound("%v", snapshotErr)
	}
	if !errors.Is(snapshotErr, fs.ErrNotExist) {
		s.dataset.config.Logger.Warn("reading a log instead of its snapshot", "error", snapshotErr)
	}
	a, err := s.replay(ctx, row.Log, row.AppKey, analyzer.Replay)
	if err != nil {
		return nil, fmt.Errorf("the run opens neither from its snapshot (%v) nor from its log: %w", snapshotErr, err) //nolint:errorlint // the log's fate decides the answer
	}
	return analyzer.Explain(row.Log, a, s.View.Options())
}

func sizeOf(a *app.Application) int64 {
	records, metrics := len(a.Jobs)+len(a.Executors)+len(a.Batches), 0
	texts := 0
	for i := range a.Failures {
		records, texts = records+1, texts+len(a.Failures[i].Message)
	}
	for i := range a.Queries {
		for _, plan := range []app.Plan{a.Queries[i].Plan, a.Queries[i].InitialPlan} {
			for n := range plan {
				records, metrics, texts = records+1, metrics+len(plan[n].Metrics), texts+len(plan[n].Description)
			}
		}
	}
	return runBytes + int64(len(a.Stages)*stageBytes+records*recordBytes+metrics*metricBytes+texts)
}
