package hudijoin

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/manifest"
)

// batchTables is how many tables one task takes. They share one reading of the logs' side of the join.
const batchTables = 16

// Selection says which Hudi tables a scan reads. The dataset's other tables
// are not opened, but are still joined to new logs.
type Selection struct {
	Tables []place.URL
	// Discover adds the tables that the dataset's logs name below these prefixes.
	Discover []place.URL
}

// Summary is what a scan found of the Hudi tables that it was given or discovered.
type Summary struct {
	Tables   int `json:"tables"`
	Changed  int `json:"changed"`
	Instants int `json:"instants"`
	// Failures are the tables that could not be read, and Damaged those read in part.
	Failures []Remark `json:"failures,omitempty"`
	Damaged  []Remark `json:"damaged,omitempty"`
	// Skipped are the paths in logs that were not followed.
	Skipped []Remark `json:"skipped,omitempty"`
}

// Remark is something to tell a person about a Hudi table.
type Remark struct {
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// Request is what a command wants of the timelines run that follows it.
type Request struct {
	Selection
	RetryFailed bool
	PruneBefore app.Time
	Rewrite     bool // every row, as a rebuild does
}

// Survey is the requested tables compared with the dataset's.
type Survey struct {
	targets targets
	tables  map[string]*surveyedTable
	skipped []Remark
}

type surveyedTable struct {
	order
	named, discovered bool
	altered           bool // its entry differs from the catalog's
}

// NewSurvey lists the selected tables, and compares them with a state of the dataset.
func NewSurvey(ctx context.Context, m *manifest.Manifest, request Request, open Opener) (*Survey, error) {
	entries, err := catalog(ctx, m)
	if err != nil {
		return nil, err
	}
	v := &Survey{targets: targetsOf(m), tables: map[string]*surveyedTable{}}
	for _, entry := range entries {
		t := &surveyedTable{order: order{Table: entry, Rewrite: request.Rewrite}}
		if entry.hasInstantsBefore(request.PruneBefore) {
			t.PrunedBefore, t.altered = request.PruneBefore, true
		}
		v.tables[entry.Path()] = t
	}
	for _, u := range request.Tables {
		v.want(u).named = true
	}
	if len(request.Discover) > 0 {
		v.discover(request.Discover)
	}
	return v, v.check(ctx, open, request.RetryFailed)
}

// Assign gives a timelines run a task for each batch of tables whose rows may
// change. It reports false, and writes nothing, if there are none.
func (v *Survey) Assign(ctx context.Context, run *commit.Run) (needed bool, err error) {
	known := slices.Sorted(maps.Keys(v.tables))
	var orders []order
	for _, path := range known {
		t := v.tables[path]
		if t.Read || t.Rewrite || t.altered || t.Inputs != v.targets.digest(&t.Table, known, run) {
			orders = append(orders, t.order)
		}
	}
	var batches []description
	for some := range slices.Chunk(orders, batchTables) {
		batches = append(batches, description{some, known})
	}
	run.Catalog = run.Number
	run.Work, err = commit.DescribeTasks(ctx, run, commit.TaskTimeline, run.ID, batches)
	for i, batch := range batches {
		run.Work.Sizes[i] = len(batch.Orders)
	}
	return len(batches) > 0, err
}

func (v *Survey) want(u place.URL) *surveyedTable {
	t := v.tables[u.String()]
	if t == nil {
		t = new(surveyedTable)
		v.tables[u.String()] = t
	}
	t.URL = u // perhaps with another endpoint
	return t
}

func (v *Survey) discover(prefixes []place.URL) {
	for _, path := range v.targets.paths() {
		if t := v.tables[path]; t != nil && t.named {
			continue
		}
		if u, ok := withinPrefix(prefixes, path); ok {
			v.want(u).discovered = true
		} else {
			v.skipped = append(v.skipped, Remark{path, store.ErrNotAllowed.Error()})
		}
	}
}

// withinPrefix returns the URL of a path that lies below one of the prefixes. Whoever
// can write a log chooses the path, so how to reach it comes from the prefix alone.
func withinPrefix(prefixes []place.URL, path string) (place.URL, bool) {
	for _, prefix := range prefixes {
		key, ok := place.RelKey(strings.TrimSuffix(prefix.String(), "/"), path)
		if u := prefix.Join(key); ok && store.AllowList(prefixes).Check(u) == nil {
			return u, true
		}
	}
	return place.URL{}, false
}

// check lists each wanted table, to see whether it has changed.
func (v *Survey) check(ctx context.Context, open Opener, retryFailed bool) error {
	paths := slices.Sorted(maps.Keys(v.tables))
	fingerprints, errs := make([]string, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(parallel.Requests)
	for i, path := range paths {
		if t := v.tables[path]; t.named || t.discovered {
			group.Go(func() error {
				var files analyzer.HudiTable
				if files, errs[i] = open(ctx, t.URL); errs[i] == nil {
					fingerprints[i], errs[i] = analyzer.TimelineFingerprint(ctx, files)
				}
				return context.Cause(ctx)
			})
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, path := range paths {
		switch t, err := v.tables[path], errs[i]; {
		case t.discovered && errors.Is(err, analyzer.ErrNotHudiTable):
			// Logs outlive their tables, which is no reason to fail every later scan.
			v.skipped = append(v.skipped, Remark{path, "no Hudi table is there"})
			if t.discovered = false; t.Inputs == "" {
				delete(v.tables, path)
			}
		case err != nil:
			t.altered = t.altered || t.Failure != err.Error()
			t.Failure, t.Fatal = err.Error(), ""
		case t.named || t.discovered:
			t.Listed = fingerprints[i]
			outdated := t.Failure != "" || t.Fingerprint != t.Listed
			tookWorkersDown := t.Fatal == t.Listed
			t.Read = outdated && (!tookWorkersDown || retryFailed)
		}
	}
	return nil
}

// Summary describes the selected tables, given the state after the survey's run, if it had one.
func (v *Survey) Summary(ctx context.Context, m *manifest.Manifest) (*Summary, error) {
	entries, err := catalog(ctx, m)
	if err != nil {
		return nil, err
	}
	summary := &Summary{Skipped: v.skipped}
	for _, entry := range entries {
		t := v.tables[entry.Path()]
		if t == nil || !t.named && !t.discovered {
			continue
		}
		summary.Tables++
		summary.Instants += entry.Instants
		if t.Read {
			summary.Changed++
		}
		if entry.Failure != "" {
			summary.Failures = append(summary.Failures, Remark{entry.Path(), entry.Failure})
		} else if entry.Damage != "" {
			summary.Damaged = append(summary.Damaged, Remark{entry.Path(), entry.Damage})
		}
	}
	return summary, nil
}
