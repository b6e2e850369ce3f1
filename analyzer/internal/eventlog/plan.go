package eventlog

import (
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// RawPlan is a SQL plan whose strings are not yet decoded. Adaptive execution
// logs the whole plan again after every stage, and only the last is kept.
type RawPlan struct {
	text     []byte
	nodes    []rawNode
	metrics  []rawMetric
	metadata []rawProperty
}

// rawText is a string's place in a text that is kept, such as RawPlan.text.
type rawText struct{ start, end int }

func (t rawText) in(text []byte) []byte { return text[t.start:t.end] }

type rawNode struct {
	name, description rawText
	parent            int
}

type rawMetric struct {
	node       int
	id         int64
	name, kind rawText
}

type rawProperty struct {
	node       int
	key, value rawText
}

// Swap exchanges two plans. The decoder then reads its next into the memory that it got back.
func (p *RawPlan) Swap(other *RawPlan) { *p, *other = *other, *p }

// Clear empties the plan, and keeps its memory.
func (p *RawPlan) Clear() { *p = RawPlan{p.text[:0], p.nodes[:0], p.metrics[:0], p.metadata[:0]} }

// TextBytes returns the size of the plan's strings.
func (p *RawPlan) TextBytes() int64 { return int64(len(p.text)) }

// Metrics counts the plan's metrics.
func (p *RawPlan) Metrics() int { return len(p.metrics) }

// MetricIDs iterates over the accumulators of the plan's metrics.
func (p *RawPlan) MetricIDs(yield func(int64) bool) {
	for i := range p.metrics {
		if !yield(p.metrics[i].id) {
			return
		}
	}
}

func (p *RawPlan) keep(raw []byte) rawText {
	p.text = append(p.text, raw...)
	return rawText{len(p.text) - len(raw), len(p.text)}
}

func (d *Decoder) rawPlan() *RawPlan {
	d.plan.Clear()
	if d.scan.Peek() == '{' {
		d.planNode(-1)
	}
	return &d.plan
}

func (d *Decoder) planNode(parent int) {
	p := &d.plan
	node := len(p.nodes)
	if node >= d.MaxPlanNodes {
		d.scan.Fail(fmt.Errorf("plan has more than the limit of %d nodes", d.MaxPlanNodes))
		return
	}
	p.nodes = append(p.nodes, rawNode{parent: parent})
	for key := range d.scan.Fields {
		switch string(key) {
		case "nodeName":
			p.nodes[node].name = p.keep(d.scan.Raw())
		case "simpleString":
			p.nodes[node].description = p.keep(d.scan.Raw())
		case "children":
			for range d.scan.Elements {
				d.planNode(node)
			}
		case "metadata":
			for key := range d.scan.Fields {
				p.metadata = append(p.metadata, rawProperty{node, p.keep(key), p.keep(d.scan.Raw())})
			}
		case "metrics":
			for range d.scan.Elements {
				p.metrics = append(p.metrics, d.planMetric(node))
			}
		}
	}
}

func (d *Decoder) planMetric(node int) rawMetric {
	if metric, ok := d.fastPlanMetric(node); ok {
		return metric
	}
	metric := rawMetric{node: node}
	for key := range d.scan.Fields {
		switch string(key) {
		case "name":
			metric.name = d.plan.keep(d.scan.Raw())
		case "accumulatorId":
			metric.id = d.scan.Int()
		case "metricType":
			metric.kind = d.plan.keep(d.scan.Raw())
		}
	}
	return metric
}

// BuildPlan decodes a raw plan, with or without its metrics, whose values it leaves unknown.
func (d *Decoder) BuildPlan(raw *RawPlan, withMetrics bool) app.Plan {
	if len(raw.nodes) == 0 {
		return nil
	}
	bytesOf := func(t rawText) []byte { return t.in(raw.text) }
	plan := make(app.Plan, len(raw.nodes))
	// Most nodes have one child, and those lists share one allocation.
	firstChildren := make([]int, len(raw.nodes))
	for i, node := range raw.nodes {
		plan[i] = app.PlanNode{Name: d.texts.get(bytesOf(node.name)), Description: d.texts.get(bytesOf(node.description)), Parent: node.parent}
		if node.parent < 0 {
			continue
		}
		parent := &plan[node.parent]
		if parent.Children == nil {
			parent.Children = firstChildren[i : i : i+1]
		}
		parent.Children = append(parent.Children, i)
	}
	for _, property := range raw.metadata {
		node := &plan[property.node]
		node.Metadata = append(node.Metadata, d.texts.property(bytesOf(property.key), bytesOf(property.value)))
	}
	for i := range plan {
		SortProperties(plan[i].Metadata)
	}
	if !withMetrics {
		return plan
	}
	// A node's metrics stand together, so all nodes can share one allocation.
	metrics, first := make([]app.Metric, len(raw.metrics)), 0
	for i, metric := range raw.metrics {
		metrics[i] = app.Metric{ID: metric.id, Name: d.texts.get(bytesOf(metric.name)), Type: d.texts.get(bytesOf(metric.kind))}
		if metric.node != raw.metrics[first].node {
			first = i
		}
		plan[metric.node].Metrics = slices.Clip(metrics[first : i+1])
	}
	return plan
}
