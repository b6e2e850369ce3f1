package sink

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// Format is the version of the dataset's layout and of the commit protocol.
const Format = 1

// ErrOtherRelease marks a run whose pinned format, columns or rules this release does not have.
var ErrOtherRelease = errors.New("the run needs another release of stagescan")

// RunKind says what a run is for.
type RunKind string

// The kinds of run.
const (
	KindScan     RunKind = "scan"
	KindRebuild  RunKind = "rebuild"
	KindRebucket RunKind = "rebucket"
	KindPrune    RunKind = "prune"
)

// Run is one numbered change to a dataset. Its record pins everything that
// affects rows, so that any process can take up any of its tasks.
//
// A run goes through these steps, each of which ends in a file that is created
// only if absent, and is never changed:
//
//  1. [Run.Begin] claims the number, for a list of tasks.
//  2. Workers stage rows outside the tables, and record one [Result] for each task.
//  3. [Planner.Commit] says which rows go where. From here on the run can only roll forward.
//  4. Workers rewrite table files by compare-and-swap, in [Run.Merge].
//  5. [Run.Finish] lets the next run begin.
type Run struct {
	Format    int       `json:"format"`
	Number    int       `json:"number"`
	ID        string    `json:"id"` // random
	Kind      RunKind   `json:"kind"`
	StartedAt time.Time `json:"started_at"`

	Layout Layout `json:"layout"`
	// Before is the layout that the run found, which stands if the run is abandoned.
	Before Layout `json:"before,omitzero"`
	Rules  Rules  `json:"rules"`

	NoSnapshots bool `json:"no_snapshots,omitempty"`
	// NoLogs keeps a rebuild from reading a log whose snapshot is gone.
	NoLogs bool `json:"no_logs,omitempty"`
	// Window limits which new logs get rows.
	Window Window `json:"window,omitzero"`
	// PruneBefore is the last activity below which a prune removes a log's rows.
	PruneBefore app.Time `json:"prune_before,omitempty"`
	// MaxTries is how many workers one log may take down before it is failed.
	MaxTries int `json:"max_tries"`

	// Stores are the tops of the stores that scans have read, with the options to reach them.
	Stores []place.URL `json:"stores,omitempty"`
	Work   Work        `json:"work"`
	// Catalog is the last timelines run before this one, whose record lists the Hudi tables.
	Catalog int `json:"catalog,omitempty"`

	dataset *Dataset
}

// Layout is the shape of a dataset's tables. The zero Layout is that of no dataset.
type Layout struct {
	Buckets int                   `json:"buckets"`
	Tables  map[string]TableShape `json:"tables"`
}

// TableShape identifies a table's columns. As tables only gain columns, more is newer.
type TableShape struct {
	Columns     int    `json:"columns"`
	Fingerprint uint32 `json:"fingerprint"`
}

func currentTables() map[string]TableShape {
	tables := map[string]TableShape{}
	for _, schema := range schemas() {
		tables[schema.Name] = TableShape{len(schema.Fields), schema.Fingerprint()}
	}
	return tables
}

// Current reports whether the tables have exactly this release's columns.
func (l Layout) Current() bool { return maps.Equal(l.Tables, currentTables()) }

// newer reports whether the layout has columns that this release would drop.
func (l Layout) newer() bool {
	known := currentTables()
	for name, shape := range l.Tables {
		if shape.Columns > known[name].Columns {
			return true
		}
	}
	return false
}

// Rules are what turns a snapshot into rows.
type Rules struct {
	Version int              `json:"version"`
	Options analyzer.Options `json:"options"`
}

// ID is the short form that the logs table records.
func (r Rules) ID() string {
	options, _ := json.Marshal(r.Options) // plain data
	sum := sha256.Sum256(options)
	return fmt.Sprintf("%d-%x", r.Version, sum[:4])
}

// Window is a stretch of time from Since up to Until. A zero end is open.
type Window struct {
	Since app.Time `json:"since,omitempty"`
	Until app.Time `json:"until,omitempty"`
}

// Contains reports whether t lies in the window. An unknown time lies in every window.
func (w Window) Contains(t app.Time) bool {
	return !t.Known() || (t >= w.Since && (w.Until == 0 || t < w.Until))
}

// Next prepares the run that follows a finished state, with this release's
// tables. It keeps the buckets and options of the run before until the caller
// changes them. Nothing is written yet.
func (d *Dataset) Next(state State, kind RunKind, now time.Time) *Run {
	run := &Run{
		Format: Format, Number: 1, ID: newID(), Kind: kind, StartedAt: now.UTC().Truncate(time.Millisecond),
		Before:  state.Layout(),
		Layout:  Layout{Buckets: max(state.Layout().Buckets, 1), Tables: currentTables()},
		Rules:   Rules{Version: analyzer.RulesVersion},
		Catalog: state.catalogRun(),
		dataset: d,
	}
	if last := state.Run; last != nil {
		run.Number, run.Rules.Options, run.NoSnapshots = last.Number+1, last.Rules.Options, last.NoSnapshots
		run.Stores = slices.Clone(last.Stores)
	}
	return run
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// AddStores remembers how to reach the stores of some sources, which the URLs of logs do not say.
func (r *Run) AddStores(sources []place.URL) {
	for _, top := range sources {
		top.Path = ""
		r.Stores = slices.DeleteFunc(r.Stores, func(u place.URL) bool { return u.String() == top.String() })
		r.Stores = append(r.Stores, top)
	}
}

// Locate returns the place of a log of the logs table. Its error matches [store.ErrNotFound].
func (r *Run) Locate(log string) (place.URL, error) {
	for _, top := range r.Stores {
		if path, ok := strings.CutPrefix(log, strings.TrimSuffix(top.String(), "/")+"/"); ok {
			return top.Join(path), nil
		}
	}
	return place.URL{}, fmt.Errorf("%s is on no store that a scan has read: %w", log, store.ErrNotFound)
}

// Dataset returns the dataset that the run changes.
func (r *Run) Dataset() *Dataset { return r.dataset }

// Begin publishes the run. It reports false if another coordinator took the number first.
func (r *Run) Begin(ctx context.Context) (won bool, err error) {
	if err := createRecord(ctx, r.dataset.store, runKey(r.Number, runRecord), r); err != nil {
		return false, err
	}
	winner, err := r.dataset.Run(ctx, r.Number)
	return err == nil && winner.ID == r.ID, err
}

// Run reads the record of one run.
func (d *Dataset) Run(ctx context.Context, number int) (*Run, error) {
	key := runKey(number, runRecord)
	data, _, err := store.ReadAll(ctx, d.store, key)
	if err != nil {
		return nil, err
	}
	// A later format may change other fields' types, which must not hide its number.
	run := &Run{dataset: d}
	err = json.Unmarshal(data, run)
	if run.Format > Format {
		return nil, fmt.Errorf("%s: %w: it has format %d, and this release knows %d", d.URL().Display(), ErrNewerFormat, run.Format, Format)
	}
	if err == nil && (run.Format < 1 || run.Number != number || run.Layout.Buckets < 1) {
		err = errors.New("it lacks its format, number or buckets")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", d.URL().Join(key).Display(), err)
	}
	return run, nil
}

// CanStage returns [ErrOtherRelease] unless this release makes the rows that the run pins.
func (r *Run) CanStage() error {
	if r.Rules.Version != analyzer.RulesVersion {
		return fmt.Errorf("%w: run %d has rules version %d, this one %d", ErrOtherRelease, r.Number, r.Rules.Version, analyzer.RulesVersion)
	}
	return r.CanMerge()
}

// CanMerge returns [ErrOtherRelease] unless this release can read the run's staged rows.
func (r *Run) CanMerge() error {
	if !r.Layout.Current() {
		return fmt.Errorf("%w: the tables of run %d have other columns", ErrOtherRelease, r.Number)
	}
	return nil
}

type completion struct {
	FinishedAt time.Time `json:"finished_at"`
}

// FinishedAt returns when the run finished, or the zero time if it has not.
func (r *Run) FinishedAt(ctx context.Context) (time.Time, error) {
	done, err := findRecord[completion](ctx, r.dataset.store, runKey(r.Number, doneRecord))
	if done == nil {
		return time.Time{}, err
	}
	return done.FinishedAt, nil
}

// Finished reports whether some coordinator has finished the run.
func (r *Run) Finished(ctx context.Context) (bool, error) {
	at, err := r.FinishedAt(ctx)
	return !at.IsZero(), err
}

// Finish marks the run as done. Every task of its plan must have a result.
func (r *Run) Finish(ctx context.Context, now time.Time) error {
	return createRecord(ctx, r.dataset.store, runKey(r.Number, doneRecord), completion{now.UTC().Truncate(time.Millisecond)})
}

// Sweep deletes what a finished run and those before it left in staging,
// including whatever a zombie has written there since.
func (r *Run) Sweep(ctx context.Context) error {
	var keys []string
	err := r.dataset.store.List(ctx, stagingDir, store.ListOptions{}, func(object store.Object) error {
		if number, ok := runFolder(stagingDir, object.Key); ok && number <= r.Number {
			keys = append(keys, object.Key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return errors.Join(deleteAll(ctx, r.dataset.store, keys), r.sweepTimelines(ctx))
}

// The records that each run leaves for ever. Deleting one would let a zombie write another.
const (
	runRecord  = "run.json"
	planRecord = "plan.json"
	doneRecord = "done.json"
)

func runKey(number int, record string) string {
	return fmt.Sprintf("%s/%06d.%s", runsDir, number, record)
}

func (r *Run) stagingKey(name string) string {
	return fmt.Sprintf("%s/%06d/%s", stagingDir, r.Number, name)
}

// runFolder returns the number of the run whose folder in dir holds key.
func runFolder(dir, key string) (int, bool) {
	folder, _, _ := strings.Cut(strings.TrimPrefix(key, dir+"/"), "/")
	number, err := strconv.Atoi(folder)
	return number, err == nil
}
