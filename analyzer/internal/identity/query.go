package identity

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// query is what the keys keep of one SQL execution.
type query struct {
	key                    digest
	initialPlan, finalPlan digest
	lineage                digest // its logical operators
	planned, writes        bool
	table                  string       // written, else first read; "" if none is named
	tables                 []string     // all that are named
	work                   map[int]work // by stage id
}

func (q *query) identity() app.QueryIdentity {
	if !q.planned {
		return app.QueryIdentity{}
	}
	return app.QueryIdentity{Key: q.key.String(), InitialPlanHash: q.initialPlan.String(), FinalPlanHash: q.finalPlan.String()}
}

// describeQueries keys each query by the data that it reads and writes, and
// by its logical operators too if another query has the same data.
func describeQueries(a *app.Application) []query {
	stagesOf := map[int64][]*app.Stage{}
	for i := range a.Stages {
		if s := &a.Stages[i]; s.QueryID.Valid && s.Ran() {
			stagesOf[s.QueryID.V] = append(stagesOf[s.QueryID.V], s)
		}
	}
	queries := make([]query, len(a.Queries))
	known, ambiguous := operators{}, clashes{}
	for i := range a.Queries {
		logged, q := &a.Queries[i], &queries[i]
		if len(logged.Plan) == 0 {
			continue
		}
		final := newTree(logged.Plan, known)
		// Adaptive execution may drop whole branches that turn out empty.
		initial := final
		if len(logged.InitialPlan) > 0 {
			initial = newTree(logged.InitialPlan, known)
		}
		q.planned, q.initialPlan, q.finalPlan = true, initial.nodes[0].shape, final.nodes[0].shape
		q.key, q.table = initial.data()
		q.tables = initial.tables()
		q.work = final.workOf(stagesOf[logged.ID])
		q.lineage = initial.nodes[0].lineage
		q.writes = slices.ContainsFunc(initial.nodes, func(n node) bool { return n.role == write })
		ambiguous.note(q.key, q.lineage)
	}
	for i := range queries {
		queries[i].key = ambiguous.resolve(queries[i].key, queries[i].lineage)
	}
	return queries
}

// data digests what a plan reads and writes, and names its main table.
func (t tree) data() (_ digest, table string) {
	data := digestSet{}
	for i := range t.nodes {
		switch n := &t.nodes[i]; {
		case n.optional:
		case n.role == write:
			data.add(digest(write).text(n.table))
			table = cmp.Or(table, n.table)
		case n.role == scan || n.end == i+1:
			data.add(n.lineage)
		}
	}
	return data.sum().with(0), cmp.Or(table, t.nodes[0].source)
}

func (t tree) tables() (names []string) {
	for i := range t.nodes {
		if name := t.nodes[i].table; name != "" {
			names = append(names, name)
		}
	}
	return names
}

// maxTables bounds the list for an application that reads a new folder in every query.
const maxTables = 200

// tablesOf lists the first tables that an application names, sorted.
func tablesOf(queries []query, analysis *app.Analysis) (names []string) {
	names = slices.Clone(analysis.Earlier.Tables)
	add := func(name string) {
		if i, known := slices.BinarySearch(names, name); !known && name != "" && len(names) < maxTables {
			names = slices.Insert(names, i, name)
		}
	}
	if hudi := analysis.Hudi; hudi != nil {
		for _, table := range hudi.Tables {
			add(table.Name)
		}
	}
	for i := range queries {
		for _, name := range queries[i].tables {
			add(name)
		}
	}
	var last app.Table
	for i := range analysis.Lineage.Accesses {
		if table := analysis.Lineage.Accesses[i].Table; table != last {
			add(shortName(table))
			last = table
		}
	}
	return names
}

// workOf finds the fragment that each stage ran.
func (t tree) workOf(stages []*app.Stage) map[int]work {
	if len(stages) == 0 {
		return nil
	}
	// A stage also updates the exchanges that it reads, but its own top is larger.
	tops := map[int]int{}
	for i := range t.plan {
		for _, id := range t.plan[i].StageIDs {
			if top, ok := tops[id]; !ok || t.size(i) > t.size(top) {
				tops[id] = i
			}
		}
	}
	var codegen map[string]int
	byFragment, byStage := map[int]work{}, make(map[int]work, len(stages))
	ambiguous := clashes{}
	for _, s := range stages {
		top, ok := tops[s.ID]
		if !ok {
			if codegen == nil {
				codegen = t.codegenNodes()
			}
			if top, ok = t.topByScope(s, codegen); !ok {
				continue
			}
		}
		fragment := t.nodes[top].fragment
		w, ok := byFragment[fragment]
		if !ok {
			w = t.work(fragment)
			byFragment[fragment] = w
		}
		byStage[s.ID] = w
		if len(s.ParentIDs) == 0 {
			ambiguous.note(w.lineage, w.columns)
		}
	}
	for _, s := range stages {
		if w, ok := byStage[s.ID]; ok {
			if !ambiguous[w.lineage].many || len(s.ParentIDs) > 0 {
				w.columns = 0
			}
			byStage[s.ID] = w
		}
	}
	return byStage
}

func (t tree) size(i int) int { return t.nodes[i].end - i }

// codegenNodes indexes "WholeStageCodegen (n)" by name. Subqueries number theirs
// anew, so a name that stands for different work maps to -1.
func (t tree) codegenNodes() map[string]int {
	index := map[string]int{}
	for i := range t.plan {
		if name := t.plan[i].Name; strings.HasPrefix(name, "WholeStageCodegen (") {
			if j, seen := index[name]; !seen {
				index[name] = i
			} else if j >= 0 && t.nodes[j].shape != t.nodes[i].shape {
				index[name] = -1
			}
		}
	}
	return index
}

// topByScope places a stage that updated no metric, as when all its tasks failed.
func (t tree) topByScope(s *app.Stage, codegen map[string]int) (top int, found bool) {
	for i := range s.RDDs {
		if n, ok := codegen[s.RDDs[i].Scope]; ok && n >= 0 && (!found || t.size(n) > t.size(top)) {
			top, found = n, true
		}
	}
	return top, found
}
