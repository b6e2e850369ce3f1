package hudijoin

import (
	"context"
	"errors"
	"fmt"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink/commit"
	"github.com/stagescan/stagescan/sink/internal/parallel"
	"github.com/stagescan/stagescan/sink/manifest"
	"github.com/stagescan/stagescan/sink/table"
)

// tablesInFlight is how many of a batch's timelines are read at once. They mostly wait for storage.
const tablesInFlight = 4

// Opener gives access to the files of a Hudi table.
type Opener func(context.Context, place.URL) (analyzer.HudiTable, error)

// order asks for the rows of one Hudi table.
type order struct {
	// Table is its entry in the catalog, with a new Failure or PrunedBefore if it has one.
	Table
	// Read asks to read the timeline. Otherwise the stored one is joined again.
	Read bool `json:"read,omitempty"`
	// Listed is the timeline's fingerprint, if the coordinator has looked at it.
	Listed string `json:"listed,omitempty"`
	// Rewrite asks for all of its rows, even those that should be there already.
	Rewrite bool `json:"rewrite,omitempty"`
}

// description is what the dataset stores of a timeline task.
type description struct {
	Orders []order `json:"orders"`
	// Known has the sorted paths of all of the dataset's tables.
	Known []string `json:"known"`
}

// Worker is what a timeline task needs of the worker that does it.
type Worker struct {
	Open    Opener
	Allowed store.AllowList
	// Reason logs why a table failed, and returns that as its row is to say it.
	Reason func(path string, cause error) string
}

// Batch is a timeline task in a worker's hands.
type Batch struct {
	description
	worker Worker
	run    *commit.Run
}

// ReadBatch returns what a timeline task is to do, or [store.ErrNotAllowed] if this worker may not.
func ReadBatch(ctx context.Context, run *commit.Run, task commit.Task, worker Worker) (*Batch, error) {
	d, err := commit.Description[description](ctx, run, task)
	if err != nil {
		return nil, err
	}
	to := min(task.To, len(d.Orders))
	d.Orders = d.Orders[min(task.From, to):to]
	for _, o := range d.Orders {
		if err := worker.Allowed.Check(o.URL); err != nil && o.Read {
			return nil, err
		}
	}
	return &Batch{*d, worker, run}, nil
}

// pendingTable is one order of a batch, as it goes along.
type pendingTable struct {
	order
	previous *facts
	timeline *app.Timeline
}

// lost reports whether the table was once read, but its timeline is not at hand.
func (t *pendingTable) lost() bool { return t.timeline == nil && t.Name != "" }

// carry leaves a table its rows and the name of its stored timeline, which may only be late.
// If its rows are out of date they stay so marked, and later runs try again.
func (t *pendingTable) carry(draft *commit.Draft) error {
	const why = "kept its rows: its stored timeline is missing or damaged, and the table could not be read"
	draft.Count(commit.Totals{Warnings: []commit.Remark{{Log: t.Path(), Reason: why}}})
	return draft.Note(t.Table)
}

// Draft stages the rows of the batch's tables. If workers have died of it, died
// says so, and its tables are failed instead of being read again.
func (b *Batch) Draft(ctx context.Context, draft *commit.Draft, died error) error {
	before, err := b.run.Before(ctx)
	if err != nil {
		return err
	}
	tables := make([]pendingTable, len(b.Orders))
	err = parallel.Each(ctx, tablesInFlight, b.Orders, func(ctx context.Context, i int, o order) error {
		tables[i].order = o
		return b.loadTimeline(ctx, before, &tables[i], died)
	})
	if err != nil {
		return err
	}

	all, wanted := targetsOf(before), map[table.SpanTarget]bool{}
	for i := range tables {
		for _, g := range all.of(&tables[i].Table) {
			wanted[g.SpanTarget] = true
		}
	}
	evidence, err := readEvidence(ctx, before, wanted)
	if err != nil {
		return err
	}
	for i := range tables {
		if t := &tables[i]; t.lost() {
			err = t.carry(draft)
		} else {
			t.Inputs = all.digest(&t.Table, b.Known, b.run)
			err = b.join(ctx, draft, t, evidence)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// loadTimeline gives the table its stored timeline, brought up to date if the order says so.
func (b *Batch) loadTimeline(ctx context.Context, before *manifest.Manifest, t *pendingTable, died error) (err error) {
	if t.previous, err = loadFacts(ctx, before, &t.Table); err != nil {
		return err
	}
	t.timeline = t.previous.Timeline
	failure := t.Failure
	switch {
	case !t.Read && !t.lost():
	case died != nil:
		t.Failure, t.Fatal = b.worker.Reason(t.Path(), died), t.Listed
	case b.worker.Allowed.Check(t.URL) != nil:
	default:
		t.Fatal = ""
		if err := b.readTimeline(ctx, t); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			t.Failure = b.worker.Reason(t.Path(), err) // whatever the cause, the next scan tries again
		}
	}
	if t.lost() {
		if !t.Read { // nobody asked to read it, and its stored timeline may yet turn up
			t.Failure = failure
		}
		return nil
	}
	if t.timeline == nil {
		t.timeline = &app.Timeline{Path: t.Path()}
	}
	t.Name = t.timeline.Name
	t.retain(t.timeline)
	return nil
}

func (b *Batch) readTimeline(ctx context.Context, t *pendingTable) error {
	files, err := b.worker.Open(ctx, t.URL)
	if err != nil {
		return err
	}
	timeline, err := analyzer.ReadTimeline(ctx, files, t.timeline)
	if err == nil {
		t.timeline, t.Failure = timeline, ""
	}
	return err
}

// join stages a table's rows, stores its facts, and notes its new entry in the catalog.
func (b *Batch) join(ctx context.Context, draft *commit.Draft, t *pendingTable, evidence []app.SpanEvidence) error {
	history, err := analyzer.JoinTimeline(t.timeline, evidence, b.Known, b.run.Rules.Options.Config)
	if errors.Is(err, analyzer.ErrPanic) {
		history, t.Failure = &app.TableHistory{Timeline: t.timeline}, b.worker.Reason(t.Path(), err)
	} else if err != nil {
		return fmt.Errorf("join %s: %w", t.Path(), err)
	}

	var f facts
	if history.Name != "" {
		f.Timeline = history.Timeline
	}
	if f.Placed, err = t.draftRows(draft, encodeRows(history, t.Failure, b.run.Layout.Buckets)); err != nil {
		return err
	}
	if t.Facts, err = writeFacts(ctx, b.run, &f); err != nil {
		return err
	}
	totals := commit.Totals{HudiTables: 1}
	if t.Oldest < t.PrunedBefore {
		totals.PrunedInstants = max(t.Instants-len(history.Instants), 0)
	}
	draft.Count(totals)
	t.describe(history.Timeline)
	return draft.Note(t.Table)
}
