// Package hudijoin owns the state of the join between logs and Hudi timelines.
//
// Logs store their side in hudi_span_evidence, and tables theirs in _timelines.
// A table's rows are a function of the two, whichever came first. They are made
// in a timelines run, which follows each run that may have changed either side:
//
//  1. The coordinator calls [NewSurvey] to find the tables whose rows are out of date. It reads no table of the dataset.
//  2. Workers call [ReadBatch] and [Batch.Draft].
//  3. The coordinator calls [RecordCatalog] before it plans the run.
//
// No other package looks inside the catalog, the stored timelines or the tasks.
package hudijoin

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/internal/record"
	"github.com/stagescan/stagescan/sink/manifest"
)

// catalogRecord lists every Hudi table of the dataset, as of a timelines run.
const catalogRecord = "tables.json"

// Table is what a dataset knows of a Hudi table without opening its timeline.
type Table struct {
	URL  place.URL `json:"url"`
	Name string    `json:"name,omitempty"`
	// Fingerprint is that of the timeline as it was last read.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Failure says why the latest reading failed, and Damage what it could not decode.
	Failure string `json:"failure,omitempty"`
	Damage  string `json:"damage,omitempty"`
	// Fatal is the fingerprint of a timeline that took workers down. It is not read again unasked.
	Fatal string `json:"fatal,omitempty"`
	// Inputs is the [targets.digest] from when its rows were made. If that now differs, they are out of date.
	Inputs string `json:"inputs"`

	Instants int `json:"instants"`
	// Oldest is the time of its first instant. Those before PrunedBefore stay out.
	Oldest       app.Time `json:"oldest,omitempty"`
	PrunedBefore app.Time `json:"pruned_before,omitempty"`

	Facts string `json:"facts,omitempty"` // the key of its stored timeline
}

// Path is the table's canonical URL, which its rows carry.
func (t *Table) Path() string { return t.URL.String() }

// hasInstantsBefore reports whether a prune up to a time would take rows from the table.
func (t *Table) hasInstantsBefore(before app.Time) bool { return t.Oldest.Known() && t.Oldest < before }

// catalog returns a state's Hudi tables, by path. If it has none, that costs no request.
func catalog(ctx context.Context, m *manifest.Manifest) ([]Table, error) {
	if m.Catalog == 0 {
		return nil, nil
	}
	tables, err := record.Read[[]Table](ctx, m.Store(), record.Key(m.Catalog, catalogRecord))
	if err != nil {
		return nil, err
	}
	return *tables, nil
}

// Expiring returns the paths of the Hudi tables that a prune would take rows from.
func Expiring(ctx context.Context, m *manifest.Manifest, before app.Time) (paths []string, err error) {
	tables, err := catalog(ctx, m)
	for _, t := range tables {
		if t.hasInstantsBefore(before) {
			paths = append(paths, t.Path())
		}
	}
	return paths, err
}

// EachStoredTimeline calls visit with the key of each file in [TimelinesDir] that a state needs.
func EachStoredTimeline(ctx context.Context, m *manifest.Manifest, visit func(key string)) error {
	tables, err := catalog(ctx, m)
	for _, t := range tables {
		visit(t.Facts)
	}
	return err
}

// RecordCatalog stores a timelines run's catalog, given the notes of all its
// tasks. Every coordinator sees the same ones, and so writes the same catalog.
func RecordCatalog(ctx context.Context, run *commit.Run, notes []json.RawMessage) error {
	before, err := run.Before(ctx)
	if err != nil {
		return err
	}
	entries, err := catalog(ctx, before)
	if err != nil {
		return err
	}
	tables := map[string]Table{}
	for _, t := range entries {
		tables[t.Path()] = t
	}
	for _, note := range notes {
		var t Table
		if err := json.Unmarshal(note, &t); err != nil {
			return fmt.Errorf("read the outcome of a Hudi table: %w", err)
		}
		tables[t.Path()] = t
	}
	entries = slices.SortedFunc(maps.Values(tables), func(a, b Table) int { return strings.Compare(a.Path(), b.Path()) })
	return record.Create(ctx, run.Store(), record.Key(run.Number, catalogRecord), entries)
}
