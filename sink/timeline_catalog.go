package sink

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
)

// Hudi timelines have runs of their own, each of which follows a run that
// changed the logs' rows. Logs store their side of the join in
// hudi_span_evidence and tables theirs in _timelines, so a table's rows are a
// function of the two, whichever came first. They go through the same steps as
// a log's, with table_path as their owner.
const (
	KindTimelines RunKind  = "timelines"
	TaskTimeline  TaskKind = "timeline" // read a batch of Hudi tables, and join them to the logs

	// catalogRecord lists every Hudi table of the dataset, as of a timelines run.
	catalogRecord = "tables.json"
)

// HudiTable is what a dataset knows of a Hudi table without opening its timeline.
type HudiTable struct {
	URL  place.URL `json:"url"`
	Name string    `json:"name,omitempty"`
	// Fingerprint is that of the timeline as it was last read.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Failure says why the latest reading failed, and Damage what it could not decode.
	Failure string `json:"failure,omitempty"`
	Damage  string `json:"damage,omitempty"`
	// Fatal is the fingerprint of a timeline that took workers down. It is not read again unasked.
	Fatal string `json:"fatal,omitempty"`
	// Inputs is the [JoinInputs.Digest] that its rows were made from.
	Inputs string `json:"inputs"`

	Instants int `json:"instants"`
	// Oldest is the time of its first instant. Those before PrunedBefore stay out.
	Oldest       app.Time `json:"oldest,omitempty"`
	PrunedBefore app.Time `json:"pruned_before,omitempty"`

	Facts string `json:"facts,omitempty"` // the key of its stored timeline
}

// Path is the table's canonical URL, which its rows carry.
func (t *HudiTable) Path() string { return t.URL.String() }

// catalogRun returns the number of the last timelines run that took effect, or 0.
func (s State) catalogRun() int {
	switch {
	case s.Run == nil:
		return 0
	case s.Run.Kind == KindTimelines && s.Plan != nil && !s.Plan.Abandoned:
		return s.Run.Number
	}
	return s.Run.Catalog
}

// HasHudiTables reports whether a scan has ever been given a Hudi table.
func (s State) HasHudiTables() bool { return s.catalogRun() != 0 }

// Joined reports whether no run has changed the logs' rows since the Hudi tables were last joined to them.
func (s State) Joined() bool { return s.Run != nil && s.catalogRun() == s.Run.Number }

// HudiTables returns the dataset's Hudi tables, by path. If it has none, that costs no request.
func (d *Dataset) HudiTables(ctx context.Context, state State) ([]HudiTable, error) {
	return d.catalog(ctx, state.catalogRun())
}

// HasInstantsBefore reports whether a prune up to a time would take rows from the table.
func (t *HudiTable) HasInstantsBefore(before app.Time) bool {
	return t.Oldest.Known() && t.Oldest < before
}

// ExpiringTables returns the paths of the Hudi tables that a prune would take
// rows from, in a dataset that came from [Open].
func (d *Dataset) ExpiringTables(ctx context.Context, before app.Time) (paths []string, err error) {
	tables, err := d.HudiTables(ctx, d.opened)
	for _, table := range tables {
		if table.HasInstantsBefore(before) {
			paths = append(paths, table.Path())
		}
	}
	return paths, err
}

func (d *Dataset) catalog(ctx context.Context, run int) ([]HudiTable, error) {
	if run == 0 {
		return nil, nil
	}
	tables, err := readRecord[[]HudiTable](ctx, d.store, runKey(run, catalogRecord))
	if err != nil {
		return nil, err
	}
	return *tables, nil
}

// TableJob asks for the rows of one Hudi table.
type TableJob struct {
	// HudiTable is its entry in the catalog, with a new Failure or PrunedBefore if it has one.
	HudiTable
	// Read asks to read the timeline. Otherwise the stored one is joined again.
	Read bool `json:"read,omitempty"`
	// Listed is the timeline's fingerprint, if the coordinator has looked at it.
	Listed string `json:"listed,omitempty"`
	// Rewrite asks for all of its rows, even those that should be there already.
	Rewrite bool `json:"rewrite,omitempty"`
}

// TableBatch describes a timeline task.
type TableBatch struct {
	Jobs []TableJob `json:"jobs"`
	// Known has the paths of all of the dataset's tables.
	Known []string `json:"known"`
}

// AddTableBatches describes timeline tasks of up to size tables each, as the run's work.
func (r *Run) AddTableBatches(ctx context.Context, all TableBatch, size int) (err error) {
	var batches []TableBatch
	for jobs := range slices.Chunk(all.Jobs, size) {
		batches = append(batches, TableBatch{jobs, all.Known})
	}
	if r.Work, err = describeTasks(ctx, r, TaskTimeline, r.ID, batches); err != nil {
		return err
	}
	for i, batch := range batches {
		r.Work.Sizes[i] = len(batch.Jobs)
	}
	return nil
}

// TableBatch returns what a timeline task is to do.
func (r *Run) TableBatch(ctx context.Context, t Task) (*TableBatch, error) {
	batch, err := readRecord[TableBatch](ctx, r.dataset.store, r.descriptionKey(t))
	if err != nil {
		return nil, err
	}
	to := min(t.To, len(batch.Jobs))
	batch.Jobs = batch.Jobs[min(t.From, to):to]
	return batch, nil
}

// tableOutcome is what the plan needs to know of a Hudi table whose rows were staged.
type tableOutcome struct {
	HudiTable
	// Leaves lists the partitions to evict it from, and Replaces those where its staged rows replace others.
	Leaves   []Partition `json:"leaves,omitempty"`
	Replaces []Partition `json:"replaces,omitempty"`
}

// addTables plans the removal of the tables' old rows, and records the new
// catalog. Every coordinator sees the same results, and so writes the same one.
func (p *Planner) addTables(ctx context.Context) error {
	before, err := p.run.dataset.catalog(ctx, p.run.Catalog)
	if err != nil {
		return err
	}
	tables := map[string]HudiTable{}
	for _, table := range before {
		tables[table.Path()] = table
	}
	for _, outcome := range p.tables {
		path := outcome.Path()
		tables[path] = outcome.HudiTable
		for _, at := range outcome.Leaves {
			p.partition(at).evictedTables = append(p.partition(at).evictedTables, path)
		}
		for _, at := range outcome.Replaces {
			p.partition(at).DropTables = append(p.partition(at).DropTables, path)
		}
	}
	catalog := slices.SortedFunc(maps.Values(tables), func(a, b HudiTable) int { return strings.Compare(a.Path(), b.Path()) })
	return createRecord(ctx, p.run.dataset.store, runKey(p.run.Number, catalogRecord), catalog)
}

// sweepTimelines deletes the stored timelines that a finished run has superseded.
// Their names hold a run's number, so no later run can want them again.
func (r *Run) sweepTimelines(ctx context.Context) error {
	if r.Kind != KindTimelines {
		return nil
	}
	plan, err := r.Plan(ctx)
	if err != nil {
		return err
	}
	tables, err := r.dataset.HudiTables(ctx, State{Run: r, Plan: plan})
	if err != nil {
		return err
	}
	used := map[string]bool{}
	for _, table := range tables {
		used[table.Facts] = true
	}
	var unused []string
	err = r.dataset.store.List(ctx, timelinesDir, store.ListOptions{}, func(object store.Object) error {
		if number, ok := runFolder(timelinesDir, object.Key); ok && number <= r.Number && !used[object.Key] {
			unused = append(unused, object.Key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return deleteAll(ctx, r.dataset.store, unused)
}
