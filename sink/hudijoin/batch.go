package hudijoin

import (
	"context"
	"errors"
	"fmt"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/budget"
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
	// Memory is shared by the worker's Slots.
	Memory *budget.Memory
	Slots  int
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
	inputs   string // the digest that new rows would be made from
	// tooLarge is set if its stored timeline or its spans do not fit its part of the memory.
	tooLarge error
	// unread is why its timeline could not be brought up to date.
	unread error
}

// lost reports whether the table was once read, but its timeline is not at hand.
func (t *pendingTable) lost() bool { return t.timeline == nil && t.Name != "" }

// carry keeps a table's rows as they are, with a warning. It also keeps the key of its stored timeline, since
// that file may yet arrive. The table's Inputs do not change, so if its rows are out of date, later runs try
// again.
func (t *pendingTable) carry(draft *commit.Draft, why string) error {
	draft.Count(commit.Totals{Warnings: []commit.Remark{{Log: t.Path(), Reason: "kept its rows: " + why}}})
	return draft.Note(t.Table)
}

// Draft stages the rows of the batch's tables. If workers have died of it, died
// says so, and its tables are failed instead of being read again.
//
// The tables share one slot's memory. One that does not fit is then tried alone with
// all that there is, so that its outcome depends neither on the others nor on the slots.
func (b *Batch) Draft(ctx context.Context, draft *commit.Draft, died error) error {
	all := b.worker.Memory.Bytes()
	crowdedOut, err := b.draftWithin(ctx, draft, b.Orders, all/int64(b.worker.Slots), died)
	for i := 0; i < len(crowdedOut) && err == nil; i++ {
		_, err = b.draftWithin(ctx, draft, crowdedOut[i:i+1], all, died)
	}
	return err
}

// draftWithin stages tables within a number of bytes that they share. It returns the orders of those that did
// not fit, unless a table already had all the memory to itself.
func (b *Batch) draftWithin(ctx context.Context, draft *commit.Draft, orders []order, bytes int64, died error) (crowdedOut []order, err error) {
	hasAll := len(orders) == 1 && bytes == b.worker.Memory.Bytes()
	err = b.worker.Memory.Hold(ctx, bytes, func() error {
		tables, evidence, err := b.load(ctx, orders, bytes, died)
		for i := 0; i < len(tables) && err == nil; i++ {
			t := &tables[i]
			if needsMore := t.tooLarge != nil || errors.Is(t.unread, budget.ErrExceeded); needsMore && !hasAll {
				crowdedOut = append(crowdedOut, orders[i])
			} else {
				err = b.stage(ctx, draft, t, evidence)
			}
		}
		return err
	})
	return crowdedOut, err
}

// load reads both sides of the tables' join.
func (b *Batch) load(ctx context.Context, orders []order, bytes int64, died error) ([]pendingTable, []app.SpanEvidence, error) {
	before, err := b.run.Before(ctx)
	if err != nil {
		return nil, nil, err
	}
	tables := make([]pendingTable, len(orders))
	err = parallel.Each(ctx, tablesInFlight, orders, func(ctx context.Context, i int, o order) error {
		tables[i].order = o
		return b.loadTimeline(ctx, before, &tables[i], max(1, bytes/int64(len(orders))), died)
	})
	if err != nil {
		return nil, nil, err
	}

	all, wanted := targetsOf(before), map[table.SpanTarget]bool{}
	for i := range tables {
		t := &tables[i]
		t.inputs = all.digest(&t.Table, b.Known, b.run)
		for _, g := range all.of(&t.Table) {
			wanted[g.SpanTarget] = true
		}
	}
	evidence, err := readEvidence(ctx, before, wanted, bytes)
	if errors.Is(err, budget.ErrExceeded) {
		for i := range tables {
			tables[i].tooLarge = budget.Exceeded(bytes)
		}
		return tables, nil, nil
	}
	return tables, evidence, err
}

// stage makes a table's rows, or leaves it those that it has if a side of its join is not at hand.
func (b *Batch) stage(ctx context.Context, draft *commit.Draft, t *pendingTable, evidence []app.SpanEvidence) error {
	if t.tooLarge != nil {
		t.Failure = b.worker.Reason(t.Path(), t.tooLarge)
		return t.carry(draft, t.Failure)
	}
	// If nobody asked to read a lost table it does not fail, as its stored timeline may yet turn up.
	if t.unread != nil && (t.Read || !t.lost()) {
		t.Failure = b.worker.Reason(t.Path(), t.unread) // whatever the cause, the next scan tries again
	}
	if t.lost() {
		return t.carry(draft, "its stored timeline is missing or damaged, and the table could not be read")
	}
	t.Inputs = t.inputs
	return b.join(ctx, draft, t, evidence)
}

// loadTimeline gives the table its stored timeline, brought up to date if the order says so.
func (b *Batch) loadTimeline(ctx context.Context, before *manifest.Manifest, t *pendingTable, limitBytes int64, died error) (err error) {
	if t.previous, err = loadFacts(ctx, before, &t.Table, limitBytes); errors.Is(err, budget.ErrExceeded) {
		t.tooLarge = err
		return nil
	} else if err != nil {
		return err
	}
	t.timeline = t.previous.Timeline
	switch {
	case !t.Read && !t.lost(): // the stored timeline will do
	case died != nil:
		t.unread, t.Fatal = died, t.Listed
	case b.worker.Allowed.Check(t.URL) != nil: // a lost table that this worker may not read stays lost
	default:
		if t.unread, t.Fatal = b.readTimeline(ctx, t, limitBytes), ""; ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if t.lost() {
		return nil
	}
	if t.timeline == nil {
		t.timeline = &app.Timeline{Path: t.Path()}
	}
	t.Name = t.timeline.Name
	t.retain(t.timeline)
	return nil
}

func (b *Batch) readTimeline(ctx context.Context, t *pendingTable, limitBytes int64) error {
	files, err := b.worker.Open(ctx, t.URL)
	if err != nil {
		return err
	}
	timeline, err := analyzer.ReadTimeline(ctx, files, t.timeline, analyzer.Limits{MemoryBytes: limitBytes})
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
