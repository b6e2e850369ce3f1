// Package lakehouse explains writes and maintenance on Hudi, Delta Lake and Iceberg tables in one model.
//
// Each format has an attributor, which turns what the log shows into drafts: delta.go,
// iceberg.go, and hudi.go over the work of package hudi. The drafts are then measured alike.
package lakehouse

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/naming"
	"github.com/stagescan/stagescan/analyzer/internal/plantext"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

// run is what the attributors read.
type run struct {
	app        *app.Application
	statements []*statement.Statement
	tables     *naming.Directory
	framed     map[string]app.Phase // by call stack, of which many stages share one
}

// draft is a write that has yet to be measured.
type draft struct {
	app.Write
	stages []stage
	// onlyDeclares marks a statement on a table's schema or properties, which writes no data.
	onlyDeclares bool
}

// stage is a stage attempt with its phase.
type stage struct {
	index int // into Application.Stages
	phase app.Phase
	table app.Table // if it works on another than its write's
}

// Attribute explains an application. hudi may be nil.
func Attribute(a *app.Application, hudi *app.Hudi, statements []*statement.Statement, tables *naming.Directory) app.Lakehouse {
	r := &run{a, statements, tables, map[string]app.Phase{}}
	hudiWrites := r.hudi(hudi)
	deltaWrites, deltaReads := r.delta()
	// Where two claim a stage the later wins, as the format that the statement itself names.
	drafts := slices.Concat(hudiWrites, deltaWrites, r.iceberg())
	if len(drafts)+len(deltaReads) == 0 {
		return app.Lakehouse{}
	}
	order := slices.SortedStableFunc(slices.Values(drafts), func(x, y *draft) int { return cmp.Compare(x.Start, y.Start) })
	l := app.Lakehouse{Writes: make([]app.Write, len(order)), Stages: make([]app.TableStage, len(a.Stages))}
	places := make(map[*draft]int, len(order))
	for i, d := range order {
		l.Writes[i], places[d] = r.measure(d), i
	}
	for _, s := range deltaReads {
		l.Stages[s.index] = app.TableStage{Table: s.table, Operation: app.OperationRead, Phase: s.phase}
	}
	for _, d := range drafts {
		for _, s := range d.stages {
			l.Stages[s.index] = app.TableStage{Table: cmp.Or(s.table, d.Table), Operation: d.Operation, Phase: s.phase, Write: app.Some(places[d])}
		}
	}
	return l
}

func newDraft(s *statement.Statement, table app.Table, operation app.Operation, command string) *draft {
	return &draft{Write: app.Write{
		Span: s.Span(), Table: table, Operation: operation, Command: command, Failed: s.Failed, QueryID: app.Some(s.Head.ID),
	}, onlyDeclares: s.Name == "CreateTable" || plantext.IsAlter(s.Name)}
}

// extend adds a statement to an operation that Spark did not log as one.
func (d *draft) extend(s *statement.Statement) {
	if s.Head.ID == d.QueryID.V {
		return
	}
	d.Continued = append(d.Continued, s.Head.ID)
	if d.Failed = d.Failed || s.Failed; d.End.Known() {
		d.End = max(d.End, s.Head.EndedAt)
	}
	if !s.Head.EndedAt.Known() {
		d.End = 0
	}
}

func (r *run) measure(d *draft) app.Write {
	w := d.Write
	var spans []app.NamedSpan
	for _, s := range d.stages {
		logged := &r.app.Stages[s.index]
		w.Stages = append(w.Stages, s.index)
		// A stage that adaptive execution abandoned may outlive its statement.
		end := cmp.Or(logged.CompletedAt, r.app.LastEventAt)
		spans = append(spans, app.NamedSpan{Name: string(s.phase), Span: app.Span{Start: max(logged.SubmittedAt, w.Start), End: min(end, cmp.Or(w.End, end))}})
		if !w.HudiSpan.Valid && w.StreamID == "" {
			w.StreamID, w.BatchID = logged.StreamID, logged.BatchID
		}
	}
	slices.Sort(w.Stages)
	w.PhaseMillis, w.DriverMillis = app.ShareElapsed(spans), w.Millis()
	for _, phase := range w.PhaseMillis {
		if w.DriverMillis.Valid {
			w.DriverMillis.V -= phase.N
		}
	}
	if rewroteFiles := !w.Operation.ChangesRows() && w.FilesRemoved.Valid; rewroteFiles {
		w.RowsWritten, w.BytesAdded = r.output(d.stages, app.PhaseExecution)
		w.RowsCopied = w.RowsWritten
	}
	if w.Failed || !w.End.Known() {
		w.Changes = app.Changes{}
	} else if d.onlyDeclares {
		none := app.Some[int64](0)
		w.RowsInserted, w.RowsWritten, w.FilesAdded, w.BytesAdded = none, none, none, none
	}
	return w
}

// output adds up what the stages of one phase wrote. It is unknown if none wrote, or if any task ran twice or was lost.
func (r *run) output(stages []stage, phase app.Phase) (rows, bytes app.Opt[int64]) {
	for _, s := range stages {
		logged := &r.app.Stages[s.index]
		if s.phase != phase || logged.Metrics.OutputRecords == 0 { // Spark writes a file for no rows too, and no table takes it
			continue
		}
		if !logged.RanEachTaskOnce() {
			return app.Opt[int64]{}, app.Opt[int64]{}
		}
		rows, bytes = app.Some(rows.V+logged.Metrics.OutputRecords), app.Some(bytes.V+logged.Metrics.OutputBytes)
	}
	return rows, bytes
}

// metric returns the first of several names that a node has a value for.
func metric(node *app.PlanNode, names ...string) (value app.Opt[int64]) {
	for _, name := range names {
		value = cmp.Or(value, node.Metric(name))
	}
	return value
}

func minus(a, b app.Opt[int64]) app.Opt[int64] {
	if a.V < b.V {
		return app.Opt[int64]{}
	}
	return app.Sum(a, app.Opt[int64]{V: -b.V, Valid: b.Valid})
}
