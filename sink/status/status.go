// Package status describes a dataset and its latest runs. It is safe during a run.
package status

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// Status describes a dataset's current state, and its latest runs.
type Status struct {
	Format  int `json:"format"`
	Buckets int `json:"buckets"`
	// SuggestedBuckets is set when files have grown too large.
	SuggestedBuckets int `json:"suggested_buckets,omitempty"`
	// CurrentRun is the run that readers see, and OldestRun the oldest that can be restored.
	CurrentRun int   `json:"current_run"`
	OldestRun  int   `json:"oldest_run,omitempty"`
	KeepMillis int64 `json:"keep_ms"`

	Logs   map[table.LogStatus]int `json:"logs"`
	Pruned int                     `json:"pruned"` // among the skipped
	// Outdated counts the logs whose rows came from other rules or options than the
	// dataset's, and OlderReplay those that an older replay read.
	Outdated    int             `json:"outdated"`
	OlderReplay int             `json:"older_replay"`
	Failures    []commit.Remark `json:"failures"` // by URL

	Tables []Table `json:"tables"`
	Runs   []Run   `json:"runs"` // newest first
}

// Table says how large a table is.
type Table struct {
	Name             string `json:"name"`
	Files            int    `json:"files"`
	Bytes            int64  `json:"bytes"`
	LargestFileBytes int64  `json:"largest_file_bytes"`
}

// Read inspects a dataset, and up to maxRuns of its runs.
func Read(ctx context.Context, s store.Store, maxRuns int) (*Status, error) {
	m, openErr := manifest.Newest(ctx, s)
	if openErr != nil && !errors.Is(openErr, manifest.ErrNoDataset) {
		return nil, openErr
	}
	newest, err := record.NewestRun(ctx, s)
	if err != nil || newest.Number == 0 {
		return nil, cmp.Or(err, openErr, fmt.Errorf("%s has tables but no _runs folder: %w", s.URL().Display(), store.ErrNotFound))
	}
	if m == nil { // the first run is under way
		first, err := commit.ReadRun(ctx, s, newest.Number)
		if err != nil {
			return nil, err
		}
		m = manifest.None(s).With(manifest.Header{Format: first.Format, Settings: first.Settings}, nil)
	}

	status := &Status{
		Format: m.Format, Buckets: m.Buckets(), CurrentRun: m.Run, OldestRun: min(m.Retention.Horizon, m.Run),
		KeepMillis: m.Retention.Keep.Milliseconds(), Runs: make([]Run, max(0, min(maxRuns, newest.Number))),
	}
	if err := status.addLogs(ctx, m); err != nil {
		return nil, err
	}
	status.addTables(m)
	return status, parallel.Each(ctx, parallel.Requests, status.Runs, func(ctx context.Context, i int, _ Run) (err error) {
		status.Runs[i], err = readRun(ctx, s, newest.Number-i)
		return err
	})
}

func (s *Status) addLogs(ctx context.Context, m *manifest.Manifest) error {
	s.Logs, s.Failures = map[table.LogStatus]int{}, []commit.Remark{}
	rules := m.Rules.OfThisRelease().ID()
	err := m.EachLog(ctx, func(row *table.LogRow) {
		s.Logs[row.Status]++
		if row.Status == table.LogFailed {
			s.Failures = append(s.Failures, commit.Remark{Log: row.Log, Reason: row.Reason})
		}
		if row.Pruned {
			s.Pruned++
		}
		if row.HasRows && row.Rules != rules {
			s.Outdated++
		}
		if row.HasRows && row.Replay < analyzer.ReplayVersion {
			s.OlderReplay++
		}
	})
	slices.SortFunc(s.Failures, func(a, b commit.Remark) int { return cmp.Compare(a.Log, b.Log) })
	return err
}

func (s *Status) addTables(m *manifest.Manifest) {
	for _, schema := range table.All() {
		t := Table{Name: schema.Name}
		for _, f := range m.Files(schema.Name) {
			t.Files, t.Bytes, t.LargestFileBytes = t.Files+1, t.Bytes+f.Bytes, max(t.LargestFileBytes, f.Bytes)
		}
		s.Tables = append(s.Tables, t)
		s.SuggestedBuckets = max(s.SuggestedBuckets, suggestBuckets(s.Buckets, t.LargestFileBytes))
	}
}

// largeFileBytes is where rewriting a whole file for one changed log starts to hurt.
const largeFileBytes = 256 << 20

// suggestBuckets returns a count that leaves room for files to double, or 0 if they are small enough.
func suggestBuckets(buckets int, largestFileBytes int64) int {
	if largestFileBytes <= largeFileBytes {
		return 0
	}
	for ; largestFileBytes > largeFileBytes/2; largestFileBytes /= 2 {
		buckets *= 2
	}
	return buckets
}
