// Package lineage says which statement read or wrote which table, and what that took.
package lineage

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/naming"
	"github.com/stagescan/stagescan/analyzer/internal/statement"
)

type tracer struct {
	app    *app.Application
	lake   *app.Lakehouse
	tables *naming.Directory
	// computed holds the RDDs of scans that a stage has run, which a cache may now stand in for.
	computed map[int]bool
}

// access is an [app.Access] in the making.
type access struct {
	app.Access
	stages []int // indexes into Application.Stages
}

// Trace returns the lineage of an application whose lakehouse writes are known.
func Trace(a *app.Application, lake *app.Lakehouse, statements []*statement.Statement, tables *naming.Directory) app.Lineage {
	t := &tracer{a, lake, tables, map[int]bool{}}
	writes := map[app.Opt[int64]][]*app.Write{}
	for i := range lake.Writes {
		w := &lake.Writes[i]
		writes[w.QueryID] = append(writes[w.QueryID], w)
	}

	var l app.Lineage
	for _, s := range joined(statements, lake.Writes) {
		id := app.Some(s.Head.ID)
		accesses := slices.Concat(t.reads(s), t.lakehouseWrites(writes[id]...))
		if len(writes[id]) == 0 {
			accesses = append(accesses, t.plainWrite(s)...)
		}
		l.Accesses = append(l.Accesses, t.finish(accesses, s.Stages, app.Access{QueryID: id, StartedAt: s.Head.StartedAt, Failed: s.Failed})...)
	}
	for _, w := range writes[app.Opt[int64]{}] {
		accesses := slices.Concat(merge(t.scopeReads(w.Stages)), t.lakehouseWrites(w))
		l.Accesses = append(l.Accesses, t.finish(accesses, w.Stages, app.Access{StartedAt: w.Start, Failed: w.Failed})...)
	}
	l.Scans = t.scans()
	return l
}

// joined makes one statement of those that are one write.
func joined(statements []*statement.Statement, writes []app.Write) (all []*statement.Statement) {
	firsts, places := map[int64]int64{}, map[int64]int{}
	for i := range writes {
		for _, id := range writes[i].Continued {
			firsts[id] = writes[i].QueryID.V
		}
	}
	if len(firsts) == 0 {
		return statements
	}
	for _, s := range statements {
		first, continues := firsts[s.Head.ID]
		if !continues {
			own := *s
			own.Queries, own.Stages = slices.Clip(s.Queries), slices.Clip(s.Stages)
			places[s.Head.ID], all = len(all), append(all, &own)
			continue
		}
		whole := all[places[first]]
		whole.Queries, whole.Stages = append(whole.Queries, s.Queries...), append(whole.Stages, s.Stages...)
	}
	return all
}

func (t *tracer) scans() map[app.OperatorRef]app.Table {
	scans := map[app.OperatorRef]app.Table{}
	for i := range t.app.Queries {
		q := &t.app.Queries[i]
		for j := range q.Plan {
			if len(q.Plan[j].Children) > 1 {
				continue // a scan has at most a subquery
			}
			if scan := t.tables.Scan(&q.Plan[j]); len(scan.Tables) == 1 && !scan.Metadata {
				scans[app.OperatorRef{QueryID: q.ID, Operator: j}] = scan.Tables[0]
			}
		}
	}
	return scans
}

// finish adds what a statement's accesses share, and shares out the time of their stages.
func (t *tracer) finish(accesses []access, stages []int, shared app.Access) (done []app.Access) {
	if len(accesses) == 0 {
		return nil
	}
	shared.StatementTaskMillis = t.app.TaskMillis(stages)
	users := map[int]int64{}
	for i := range accesses {
		slices.Sort(accesses[i].stages)
		accesses[i].stages = slices.Compact(accesses[i].stages)
		for _, stage := range accesses[i].stages {
			users[stage]++
		}
	}
	for _, x := range accesses {
		x.QueryID, x.StartedAt, x.Failed, x.StatementTaskMillis = shared.QueryID, shared.StartedAt, shared.Failed || x.Failed, shared.StatementTaskMillis
		for _, i := range x.stages {
			stage := &t.app.Stages[i]
			x.TaskMillis = stage.Sum(x.TaskMillis.V + stage.Metrics.TaskTimeMillis/users[i])
		}
		x.ForWrite = x.Direction == app.DirectionRead && slices.ContainsFunc(accesses, func(other access) bool {
			return other.Direction == app.DirectionWrite && other.Table.Is(x.Table)
		})
		done = append(done, x.Access)
	}
	return done
}

// merge adds up the accesses to each table. A sum is unknown if a part is.
func merge(accesses []access) (merged []access) {
	places := map[app.Table]int{}
	for _, x := range accesses {
		at, seen := places[x.Table]
		if !seen {
			places[x.Table], merged = len(merged), append(merged, x)
			continue
		}
		m := &merged[at]
		m.stages = slices.Concat(m.stages, x.stages)
		if m.Operation.ChangesRows() != x.Operation.ChangesRows() { // maintenance brings no rows of its own
			if x.Operation.ChangesRows() {
				m.Access = x.Access
			}
			continue
		}
		m.Bytes, m.Rows, m.Files = app.Sum(m.Bytes, x.Bytes), app.Sum(m.Rows, x.Rows), app.Sum(m.Files, x.Files)
	}
	return merged
}
