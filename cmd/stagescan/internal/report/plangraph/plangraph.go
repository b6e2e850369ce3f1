// Package plangraph turns a logged plan into the graph that Spark's SQL tab
// draws: without the operators that only wrap others, and with each reused
// exchange once. It follows SparkPlanGraph of Spark 4.1, so the ids are Spark's.
package plangraph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// None stands for no node.
const None = -1

const codegenPrefix = "WholeStageCodegen"

// Graph is a plan's operators. A node's id is its index in Nodes.
type Graph struct {
	Nodes []Node
	Edges []Edge
}

// Node is an operator, or a group of them that was compiled into one function.
type Node struct {
	*app.PlanNode
	PlanIndex int
	Codegen   int // the group that it belongs to, or None
}

// IsGroup reports whether the node stands for generated code, and so has no edges.
func (n *Node) IsGroup() bool { return strings.HasPrefix(n.Name, codegenPrefix) }

// Edge leads from an operator to the one that takes its rows.
type Edge struct {
	From, To int
	Reused   bool // an earlier edge leads from the same operator
}

type builder struct {
	Graph
	plan app.Plan
	// shapes has equal numbers for equal subtrees, and exchanges the node of each that can be reused.
	shapes    []int
	exchanges map[int]int
}

// Of returns the graph of a plan.
func Of(plan app.Plan) Graph {
	b := &builder{plan: plan, shapes: shapesOf(plan), exchanges: map[int]int{}}
	if len(plan) > 0 {
		b.add(0, None, None)
	}
	return b.Graph
}

func shapesOf(plan app.Plan) []int {
	type subtree struct{ name, description, children string }
	shapes, known := make([]int, len(plan)), map[subtree]int{}
	for i := len(plan) - 1; i >= 0; i-- {
		var children []byte
		for _, child := range plan[i].Children {
			children = fmt.Append(children, shapes[child], ",")
		}
		key := subtree{plan[i].Name, plan[i].Description, string(children)}
		if _, seen := known[key]; !seen {
			known[key] = i
		}
		shapes[i] = known[key]
	}
	return shapes
}

func (b *builder) add(i, parent, group int) {
	node := &b.plan[i]
	if len(node.Children) == 0 {
		b.addOperator(i, parent, group)
		return
	}
	child := node.Children[0]
	switch name := node.Name; {
	case strings.HasPrefix(name, codegenPrefix):
		b.Nodes = append(b.Nodes, Node{node, i, None})
		b.add(child, parent, len(b.Nodes)-1)
	case name == "InputAdapter", name == "TableCacheQueryStage", name == "ResultQueryStage":
		b.add(child, parent, None)
	case name == "BroadcastQueryStage", name == "ShuffleQueryStage":
		if !b.reuse(child, parent) {
			b.add(child, parent, None)
		}
	case name == "Subquery":
		if !b.reuse(i, parent) {
			b.addOperator(i, parent, None)
		}
	case name == "ReusedSubquery":
		b.add(child, parent, group)
	case name != "ReusedExchange" || !b.reuse(child, parent):
		b.addOperator(i, parent, group)
	}
}

// reuse adds an edge from the node that stands for a subtree already, if one does.
func (b *builder) reuse(i, parent int) bool {
	from, known := b.exchanges[b.shapes[i]]
	repeated := known && b.plan[i].Name == "Subquery" && slices.ContainsFunc(b.Edges, func(e Edge) bool { return e.From == from && e.To == parent })
	if known && !repeated && parent != None {
		b.Edges = append(b.Edges, Edge{from, parent, true})
	}
	return known
}

func (b *builder) addOperator(i, parent, group int) {
	node, id := &b.plan[i], len(b.Nodes)
	b.Nodes = append(b.Nodes, Node{node, i, group})
	if strings.Contains(node.Name, "Exchange") || node.Name == "Subquery" {
		b.exchanges[b.shapes[i]] = id
	}
	if parent != None {
		b.Edges = append(b.Edges, Edge{From: id, To: parent})
	}
	for _, child := range node.Children {
		b.add(child, id, group)
	}
}

// Root returns the operator that gives the query's result, or None.
func (g *Graph) Root() int {
	return slices.IndexFunc(g.Nodes, func(n Node) bool { return !n.IsGroup() })
}

// Inputs returns, for each node, the edges that lead to it.
func (g *Graph) Inputs() [][]Edge {
	inputs := make([][]Edge, len(g.Nodes))
	for _, edge := range g.Edges {
		inputs[edge.To] = append(inputs[edge.To], edge)
	}
	return inputs
}

// StageIDs returns the stages that ran a node. One without metrics goes by its group's.
func (g *Graph) StageIDs(id int) []int {
	if node := &g.Nodes[id]; len(node.StageIDs) > 0 || node.Codegen == None {
		return node.StageIDs
	}
	return g.Nodes[g.Nodes[id].Codegen].StageIDs
}

// CostliestPath returns the operators from the root to a source whose stages cost most in
// all, each counted once. Spark times few operators by themselves, but it times every stage.
// The path is empty if no stage has any cost.
func (g *Graph) CostliestPath(costOf func(stageID int) int64) (path []int, cost int64) {
	inputs, onPath := g.Inputs(), map[int]int{}
	var current []int
	var walk func(id int, sum int64)
	walk = func(id int, sum int64) {
		current = append(current, id)
		for _, stage := range g.StageIDs(id) {
			if onPath[stage]++; onPath[stage] == 1 {
				sum += costOf(stage)
			}
		}
		own := slices.DeleteFunc(inputs[id], func(e Edge) bool { return e.Reused })
		if len(own) == 0 && sum > cost {
			path, cost = slices.Clone(current), sum
		}
		for _, edge := range own {
			walk(edge.From, sum)
		}
		for _, stage := range g.StageIDs(id) {
			onPath[stage]--
		}
		current = current[:len(current)-1]
	}
	if root := g.Root(); root != None {
		walk(root, 0)
	}
	return path, cost
}
