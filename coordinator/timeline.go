package coordinator

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/worker/source"
)

const (
	// batchTables share one reading of the logs' side of the join.
	batchTables = 16
	// parallelListings is how many tables are checked for changes at once.
	parallelListings = 16
)

// Timelines says which Hudi tables a scan reads. The dataset's other tables
// are not opened, but are still joined to new logs.
type Timelines struct {
	Tables []place.URL
	// Discover adds the tables that the dataset's logs name below these prefixes.
	Discover []place.URL
}

// TimelineSummary is what a scan found of the Hudi tables that it was given or discovered.
type TimelineSummary struct {
	Tables   int `json:"tables"`
	Changed  int `json:"changed"`
	Instants int `json:"instants"`
	// Failures are the tables that could not be read, and Damaged those read in part.
	Failures []TableRemark `json:"failures,omitempty"`
	Damaged  []TableRemark `json:"damaged,omitempty"`
	// Skipped are the paths in logs that were not followed.
	Skipped []TableRemark `json:"skipped,omitempty"`
}

// TableRemark is something to tell a person about a Hudi table.
type TableRemark struct {
	Table  string `json:"table"`
	Reason string `json:"reason"`
}

// timelineRequest is what an operation wants of the timelines run that follows it.
type timelineRequest struct {
	Timelines
	adjust      func(*analyzer.Options) // nil keeps those of the run before
	retryFailed bool
	pruneBefore app.Time
	rewrite     bool // every row, as a rebuild does
}

// adjust makes a scan's options the dataset's. One without sources says nothing
// about logs, so it changes the config alone, and only if it brings one.
func (scan *Scan) adjust(options *analyzer.Options) {
	if len(scan.Sources) > 0 {
		*options = scan.Options
	} else if !reflect.ValueOf(scan.Options.Config).IsZero() {
		options.Config = scan.Options.Config
	}
}

// followTimelines reads the requested tables that have changed, and joins again
// those whose logs have. Without any such table it begins no run. The summary
// is nil unless the request names tables or prefixes.
func (s *session) followTimelines(ctx context.Context, request timelineRequest) (*TimelineSummary, error) {
	asked := len(request.Tables)+len(request.Discover) > 0
	if !asked && !s.hasHudiTables {
		return nil, nil
	}
	var found *tableSurvey
	err := s.execute(ctx, func(state sink.State) (run *sink.Run, err error) {
		if found, err = s.surveyTables(ctx, state, request); err != nil {
			return nil, err
		}
		batch := found.batch()
		if len(batch.Jobs) == 0 {
			return nil, nil
		}
		if run, err = s.next(ctx, state, sink.KindTimelines); err != nil {
			return nil, err
		}
		run.Rules = found.next.Rules
		return run, run.AddTableBatches(ctx, batch, batchTables)
	})
	if err != nil || !asked {
		return nil, err
	}
	state, err := s.dataset.State(ctx)
	if err != nil {
		return nil, err
	}
	catalog, err := s.dataset.HudiTables(ctx, state)
	if err != nil {
		return nil, err
	}
	return found.summary(catalog), nil
}

// tableSurvey is the requested tables compared with the dataset's.
type tableSurvey struct {
	next    *sink.Run        // as it would be
	inputs  *sink.JoinInputs // nil if no log has changed since the last join
	tables  map[string]*surveyedTable
	skipped []TableRemark
}

type surveyedTable struct {
	sink.TableJob
	named, discovered bool
	altered           bool // its entry differs from the catalog's
}

func (s *session) surveyTables(ctx context.Context, state sink.State, request timelineRequest) (*tableSurvey, error) {
	catalog, err := s.dataset.HudiTables(ctx, state)
	if err != nil {
		return nil, err
	}
	v := &tableSurvey{next: s.dataset.Next(state, sink.KindTimelines, s.config.Now()), tables: map[string]*surveyedTable{}}
	if options := &v.next.Rules.Options; request.adjust != nil {
		request.adjust(options)
	}
	for _, entry := range catalog {
		table := &surveyedTable{TableJob: sink.TableJob{HudiTable: entry, Rewrite: request.rewrite}}
		if entry.HasInstantsBefore(request.pruneBefore) {
			table.PrunedBefore, table.altered = request.pruneBefore, true
		}
		v.tables[entry.Path()] = table
	}
	for _, u := range request.Tables {
		v.want(u).named = true
	}
	// A new table may claim spans that a namesake had.
	if !state.Joined() || len(request.Discover) > 0 || len(v.tables) > len(catalog) {
		if v.inputs, _, err = s.dataset.ReadEvidence(ctx, nil); err != nil {
			return nil, err
		}
	}
	if len(request.Discover) > 0 {
		v.discover(request.Discover)
	}
	return v, v.check(ctx, source.New(s.opener), request.retryFailed)
}

func (v *tableSurvey) want(u place.URL) *surveyedTable {
	table := v.tables[u.String()]
	if table == nil {
		table = new(surveyedTable)
		v.tables[u.String()] = table
	}
	table.URL = u // perhaps with another endpoint
	return table
}

func (v *tableSurvey) discover(prefixes []place.URL) {
	for _, path := range v.inputs.Paths() {
		if table := v.tables[path]; table != nil && table.named {
			continue
		}
		if u, ok := withinPrefix(prefixes, path); ok {
			v.want(u).discovered = true
		} else {
			v.skipped = append(v.skipped, TableRemark{path, store.ErrNotAllowed.Error()})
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
func (v *tableSurvey) check(ctx context.Context, sources *source.Reader, retryFailed bool) error {
	paths := slices.Sorted(maps.Keys(v.tables))
	fingerprints, errs := make([]string, len(paths)), make([]error, len(paths))
	var group errgroup.Group
	group.SetLimit(parallelListings)
	for i, path := range paths {
		if table := v.tables[path]; table.named || table.discovered {
			group.Go(func() error {
				var files analyzer.HudiTable
				if files, errs[i] = sources.HudiTable(ctx, table.URL); errs[i] == nil {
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
		switch table, err := v.tables[path], errs[i]; {
		case table.discovered && errors.Is(err, analyzer.ErrNotHudiTable):
			// Logs outlive their tables, which is no reason to fail every later scan.
			v.skipped = append(v.skipped, TableRemark{path, "no Hudi table is there"})
			if table.discovered = false; table.Inputs == "" {
				delete(v.tables, path)
			}
		case err != nil:
			table.altered = table.altered || table.Failure != err.Error()
			table.Failure, table.Fatal = err.Error(), ""
		case table.named || table.discovered:
			table.Listed = fingerprints[i]
			table.Read = (table.Failure != "" || table.Fingerprint != table.Listed) && (table.Fatal != table.Listed || retryFailed)
		}
	}
	return nil
}

// batch returns a job for each table whose rows may change.
func (v *tableSurvey) batch() sink.TableBatch {
	batch := sink.TableBatch{Known: slices.Sorted(maps.Keys(v.tables))}
	for _, path := range batch.Known {
		table := v.tables[path]
		stale := !table.Settled(v.next) || v.inputs != nil && table.Inputs != v.inputs.Digest(&table.HudiTable, batch.Known, v.next)
		if table.Read || table.Rewrite || table.altered || stale {
			batch.Jobs = append(batch.Jobs, table.TableJob)
		}
	}
	return batch
}

func (v *tableSurvey) summary(catalog []sink.HudiTable) *TimelineSummary {
	summary := &TimelineSummary{Skipped: v.skipped}
	for _, entry := range catalog {
		table := v.tables[entry.Path()]
		if table == nil || !table.named && !table.discovered {
			continue
		}
		summary.Tables++
		summary.Instants += entry.Instants
		if table.Read {
			summary.Changed++
		}
		if entry.Failure != "" {
			summary.Failures = append(summary.Failures, TableRemark{entry.Path(), entry.Failure})
		} else if entry.Damage != "" {
			summary.Damaged = append(summary.Damaged, TableRemark{entry.Path(), entry.Damage})
		}
	}
	return summary
}
