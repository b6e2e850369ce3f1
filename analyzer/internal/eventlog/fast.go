package eventlog

import (
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/pattern"
)

// The fast path matches text exactly as Spark writes it, instead of parsing
// keys. On any surprise it gives up, and the general decoder takes the value or
// the line. FuzzFastPath holds the two equal.

// cursor is the unread rest of a line. A failed step empties it, so that every
// later step fails too and only the last needs checking.
type cursor []byte

func (c cursor) has(literal string) bool {
	return len(c) >= len(literal) && string(c[:len(literal)]) == literal
}

func (c cursor) after(literal string) cursor {
	if c.has(literal) {
		return c[len(literal):]
	}
	return nil
}

// match passes over the first of the patterns that fits, and sets d.captures.
func (d *Decoder) match(c cursor, patterns ...*pattern.Pattern) cursor {
	for _, p := range patterns {
		if n := p.Match(c, &d.captures); n > 0 {
			return c[n:]
		}
	}
	return nil
}

// rest is where the general decoder stands, or nil if the fast path is off.
func (d *Decoder) rest() cursor {
	if d.GeneralOnly {
		return nil
	}
	return d.scan.Rest()
}

// resume moves the general decoder up to c, and reports whether the steps that led there succeeded.
func (d *Decoder) resume(c cursor) bool {
	if c != nil {
		d.scan.Advance(len(d.scan.Rest()) - len(c))
	}
	return c != nil
}

var (
	scopedRDD   = pattern.Compile(`{"RDD ID":#,"Name":"$","Scope":"{\"id\":\"_\",\"name\":\"$\"}","Callsite":"$","Parent IDs":[`)
	firstParent = pattern.Compile(`#,`)
	lastParent  = pattern.Compile(`#]`)
	// Spark 3.5 added "Use Off Heap".
	unpersistedRDD = []*pattern.Pattern{unpersisted(`"Use Off Heap":false,`), unpersisted("")}
)

func unpersisted(offHeap string) *pattern.Pattern {
	return pattern.Compile(`,"Storage Level":{"Use Disk":false,"Use Memory":false,` + offHeap + `"Deserialized":false,"Replication":1},` +
		`"Barrier":false,"DeterministicLevel":"$","Number of Partitions":#,"Number of Cached Partitions":_,"Memory Size":_,"Disk Size":_}`)
}

func (d *Decoder) fastRDD() (rdd app.RDD, ok bool) {
	text := d.rest()
	c := d.match(text, scopedRDD)
	if c == nil {
		return rdd, false
	}
	rdd.ID = int(d.captures[0])
	name, scope, callSite := d.captures.Text(1, text), d.captures.Text(2, text), d.captures.Text(3, text)
	if c.has("]") {
		c = c[1:]
	} else {
		for next := d.match(c, firstParent); next != nil; next = d.match(c, firstParent) {
			c, rdd.ParentIDs = next, append(rdd.ParentIDs, int(d.captures[0]))
		}
		c = d.match(c, lastParent)
		rdd.ParentIDs = append(rdd.ParentIDs, int(d.captures[0]))
	}
	if !d.resume(d.match(c, unpersistedRDD...)) {
		return rdd, false
	}
	rdd.Partitions = d.captures[1]
	rdd.Name, rdd.Scope, rdd.CallSite = d.texts.get(name), strings.TrimSpace(d.texts.get(scope)), d.texts.get(callSite)
	return rdd, true
}

var stageAccumulables = []*pattern.Pattern{
	pattern.Compile(`{"ID":_,"Name":"$","Value":_,"Internal":true,"Count Failed Values":true}`),
	pattern.Compile(`{"ID":_,"Name":"$","Value":"$","Internal":true,"Count Failed Values":true,"Metadata":"sql"}`),
}

// skipStageAccumulables passes over totals that the model takes from the tasks instead.
func (d *Decoder) skipStageAccumulables() {
	for range d.scan.Elements {
		d.resume(d.match(d.rest(), stageAccumulables...))
	}
}

var planMetrics = []*pattern.Pattern{
	pattern.Compile(`{"name":"$","accumulatorId":#,"metricType":"$"}`),
	pattern.Compile(`{"name":"$","accumulatorId":#,"metricType":"$","experimental":false}`), // Databricks
	pattern.Compile(`{"name":"$","accumulatorId":#,"metricType":"$","experimental":true}`),
}

func (d *Decoder) fastPlanMetric(node int) (rawMetric, bool) {
	text := d.rest()
	if !d.resume(d.match(text, planMetrics...)) {
		return rawMetric{}, false
	}
	return rawMetric{node, d.captures[1], d.plan.keep(d.captures.Text(0, text)), d.plan.keep(d.captures.Text(2, text))}, true
}
