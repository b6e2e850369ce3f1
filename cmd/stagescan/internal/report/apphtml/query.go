package apphtml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/plangraph"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

type queryView struct {
	Pages
	Query  *app.Query
	Work   appview.QueryWork
	Status page.Cell
	Root   *page.Link
	Own    []finding
	Plan   *plan
	Gluten bool

	StageTable, SettingTable *page.Table
}

// Query returns the page of one of the run's SQL executions, with Gluten's verdicts unless those are nil.
func (p Pages) Query(q *app.Query, verdicts []app.GlutenNode) (page.Page, error) {
	work := appview.WorkOf(p.App, q)
	v := queryView{
		Pages: p, Query: q, Work: work, Status: statusCell(work.Status, work.Reason), Plan: p.plan(work, verdicts), Gluten: verdicts != nil,
		Own:        p.findings(func(f *app.Finding) bool { return f.QueryID == app.Some(q.ID) }),
		StageTable: p.stageTable(first(work.Stages, maxStages)), SettingTable: settingTable(q.ModifiedConfigs),
	}
	if q.RootID.Or(q.ID) != q.ID {
		v.Root = new(labelled("query", p.queryLink(q.RootID.V)))
	}
	return p.page("query", fmt.Sprintf("Query %d of %s", q.ID, p.Name()), v, p.Trail())
}

// maxOperators bounds a drawn plan. Generated queries can have a million.
const maxOperators = 1000

type plan struct {
	QueryID     int64
	Root        *branch
	CostlyShare app.Opt[float64]
	LeftOut     int
}

// branch is a chain of operators, each fed by the next, and the branches that feed its last.
type branch struct {
	Operators []operator
	Inputs    []*branch
	Costly    bool
	Side      string // "left" or "right" for an input of a join
}

type operator struct {
	Anchor, Name, Description string
	ReuseOf                   string // the anchor of the operator that is drawn in full
	Figures, Metrics          []figure
	Stages                    []page.Link
	Gluten                    *page.Cell
}

type figure struct{ Name, Value string }

// planDrawing is the state of turning a graph into branches.
type planDrawing struct {
	Pages
	queryID  int64
	graph    plangraph.Graph
	inputs   [][]plangraph.Edge
	costly   []int
	verdicts map[int]app.GlutenNode // by index into the plan
	drawn    int
}

func (p Pages) plan(work appview.QueryWork, verdicts []app.GlutenNode) *plan {
	d := planDrawing{Pages: p, queryID: work.ID, graph: plangraph.Of(work.Plan), verdicts: map[int]app.GlutenNode{}}
	result, root := &plan{QueryID: work.ID}, d.graph.Root()
	if root == plangraph.None {
		return result
	}
	for _, verdict := range slices.Backward(verdicts) {
		d.verdicts[verdict.Node] = verdict
	}
	millisOf := map[int]int64{}
	for _, i := range work.Stages {
		millisOf[p.App.Stages[i].ID] += p.App.Stages[i].Metrics.TaskTimeMillis
	}
	path, millis := d.graph.CostliestPath(func(stageID int) int64 { return millisOf[stageID] })
	if d.inputs, d.costly = d.graph.Inputs(), path; len(path) > 0 {
		result.CostlyShare = app.Ratio(millis, work.Metrics.TaskTimeMillis)
	}
	result.Root = d.branch(plangraph.Edge{From: root})
	result.LeftOut = len(d.graph.Edges) + 1 - d.drawn
	return result
}

func (d *planDrawing) anchor(id int) string { return fmt.Sprintf("operator-%d-%d", d.queryID, id) }

// branch draws from the operator that an edge leads from.
func (d *planDrawing) branch(edge plangraph.Edge) *branch {
	b := &branch{Costly: !edge.Reused && slices.Contains(d.costly, edge.From)}
	for d.drawn < maxOperators {
		if d.drawn++; edge.Reused {
			b.Operators = append(b.Operators, operator{Name: d.graph.Nodes[edge.From].Name, ReuseOf: d.anchor(edge.From)})
			break
		}
		b.Operators = append(b.Operators, d.operator(edge.From))
		inputs := d.inputs[edge.From]
		if len(inputs) == 1 {
			edge = inputs[0]
			continue
		}
		b.Inputs = d.branches(inputs, strings.Contains(d.graph.Nodes[edge.From].Name, "Join"))
		break
	}
	return b
}

// branches draws an operator's inputs. The costly one comes first, so that its path runs straight down a plan of any width.
func (d *planDrawing) branches(inputs []plangraph.Edge, ofJoin bool) (branches []*branch) {
	for i, input := range inputs {
		if d.drawn >= maxOperators {
			break
		}
		b := d.branch(input)
		if ofJoin && i < 2 { // further inputs are subqueries
			b.Side = [...]string{"left", "right"}[i]
		}
		if b.Costly {
			branches = slices.Insert(branches, 0, b)
		} else {
			branches = append(branches, b)
		}
	}
	return branches
}

var glutenTones = map[app.GlutenSupport]string{
	app.GlutenSupported: "good", app.GlutenNative: "good", app.GlutenUnsupported: "bad", app.GlutenUnsure: "warn", app.GlutenHeldBack: "warn",
}

func (d *planDrawing) operator(id int) operator {
	node := &d.graph.Nodes[id]
	op := operator{
		Anchor: d.anchor(id), Name: safetext.Cut(strings.TrimSpace(node.Name), 100), Description: safetext.Cut(node.Description, 1000),
		Figures: figuresOf(node.PlanNode), Stages: d.stageLinks(d.graph.StageIDs(id)),
	}
	// Generated code is timed as a whole, which its topmost operator shows.
	if group := node.Codegen; group != plangraph.None && group == id-1 {
		if millis := d.graph.Nodes[group].Metric("duration"); millis.Valid {
			op.Figures = append(op.Figures, figure{"time of its pipeline", humanize.Millis(millis.V)})
		}
	}
	for i := range node.Metrics {
		if m := &node.Metrics[i]; m.Value.Valid {
			op.Metrics = append(op.Metrics, figure{m.Name, metricText(m)})
		}
	}
	slices.SortFunc(op.Metrics, func(a, b figure) int { return strings.Compare(a.Name, b.Name) })
	if verdict, judged := d.verdicts[node.PlanIndex]; judged {
		op.Gluten = &page.Cell{Badge: string(verdict.Support), Tone: glutenTones[verdict.Support], Note: strings.Join(verdict.Reasons, "; ")}
	}
	return op
}

// figuresOf picks an operator's rows, its longest time and its spill.
func figuresOf(node *app.PlanNode) (figures []figure) {
	if rows := cmp.Or(node.Metric(app.OutputRows), node.Metric("shuffle records written")); rows.Valid {
		figures = append(figures, figure{"rows", humanize.Count(rows.V)})
	}
	var longest *app.Metric
	for i := range node.Metrics {
		if m := &node.Metrics[i]; millisOf(m).Valid && (longest == nil || millisOf(m).V > millisOf(longest).V) {
			longest = m
		}
	}
	if longest != nil {
		figures = append(figures, figure{longest.Name, metricText(longest)})
	}
	if spill := node.Metric("spill size"); spill.Valid {
		figures = append(figures, figure{"spill", humanize.Bytes(spill.V)})
	}
	return figures
}

func millisOf(m *app.Metric) app.Opt[int64] {
	switch m.Type {
	case "timing":
		return m.Value
	case "nsTiming":
		return app.Opt[int64]{V: m.Value.V / 1e6, Valid: m.Value.Valid}
	}
	return app.Opt[int64]{}
}

func metricText(m *app.Metric) string {
	if millis := millisOf(m); millis.Valid {
		return humanize.Millis(millis.V)
	}
	if m.Type == "size" {
		return humanize.Bytes(m.Value.V)
	}
	return humanize.Count(m.Value.V)
}
