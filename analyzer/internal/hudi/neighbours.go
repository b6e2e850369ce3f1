package hudi

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// successors are the attributed jobs that a call runs after some point.
type successors struct {
	next *job
	data *job // the next that works on the data table
	// write is the next of those that is no rollback. A write first rolls back its
	// failed predecessors, and does so after Spark has planned its source.
	write *job
}

// adoptPreludes attributes the jobs that Hudi runs on the way to another: storage
// listings, and what Spark runs to plan a write's source, such as broadcasts.
// It works backwards, so that each finds its successor already attributed.
func adoptPreludes(jobs []*job) {
	onThread := map[thread]*job{}
	inCall := map[callKey]successors{}
	for _, j := range slices.Backward(jobs) {
		after := inCall[j.callKey()]
		if n := onThread[j.thread]; n != nil && j.call.mayBe(n.call) {
			after.next = n
		}
		switch {
		case j.listsSource(after):
			j.traits |= reads
			j.prepare(after.write)
		case j.listsStorage():
			if after.next != nil && j.leadsTo(after.next) {
				j.follow(after.next)
			}
		case !j.unexplained(): // its own evidence has placed it
		case j.preparesSourceOf(after.data):
			j.prepare(after.data)
		case j.readsSource() && j.preparesSourceOf(after.write):
			j.prepare(after.write)
		}
		if !j.attributed() {
			continue
		}
		onThread[j.thread], after.next = j, j
		if !j.metadata {
			after.data = j
		}
		if !j.metadata && !j.mayRollBack() {
			after.write = j
		}
		inCall[j.callKey()] = after
	}
}

// listsStorage reports whether the job is one of Hudi's listings for a write or a service, and not of markers.
func (j *job) listsStorage() bool {
	lists := j.traits.has(lists) || j.label != nil && j.label.phase == ""
	return j.hudi && lists && !j.traits.has(reads) && !j.handlesMarkers()
}

// listsSource recognises, without a stack, the listing of a Hudi table that a write reads.
// A write lists whole partitions of its own table only for the metadata table's upkeep.
func (j *job) listsSource(after successors) bool {
	listsFiles := j.stack.blind && j.listsStorage() && j.sub == app.SubFileListing && !j.metadata
	if !listsFiles || after.write == nil || after.write.op != app.OpWrite || !j.call.command {
		return false
	}
	return !after.next.metadata || after.next.traits.has(builds)
}

func (j *job) handlesMarkers() bool { return j.phase == markers || j.sub == subMetadataMarkers }

func (j *job) unexplained() bool { return j.phase == "" && j.op == "" && !j.indexLast }

// mayRollBack also holds for a marker job without a stack, which has no operation yet.
func (j *job) mayRollBack() bool { return j.op == app.OpRollback || j.op == "" && j.phase == markers }

// readsSource reports whether the job reads the user's data or plans a query of a table.
func (j *job) readsSource() bool {
	return j.traits.has(reads) || j.any(func(s *stage) bool { return s.readsInput })
}

// leadsTo reports whether n may be what the listing j was made for.
func (j *job) leadsTo(n *job) bool {
	if j.metadata && !n.metadata {
		return false
	}
	if j.stack.phase == "" {
		return n.phase != markers
	}
	// The stack names the caller but is too short to show for which table it works.
	return n.stack.phase == j.stack.phase
}

// follow makes a listing part of the job that it was made for.
func (j *job) follow(n *job) {
	sub := j.sub
	if j.label != nil {
		sub = j.label.sub
	}
	if n.metadata {
		sub = subMetadataListing
	}
	phase := n.phase
	if !n.metadata && n.stages[0].phase != "" {
		phase = n.stages[0].phase
	}
	if phase != j.phase {
		j.source = byDAG
	}
	if n.op != j.op {
		j.opSource = bySequence
	}
	j.step, j.metadata, j.table.name = step{phase, sub, n.op}, n.metadata, cmp.Or(j.table.name, n.table.name)
	j.traits = j.traits&lists | n.traits&(builds|upkeep|commits)
	j.setAll(phase, sub, j.source)
}

// preparesSourceOf reports whether j reads the source of data, a later job of its call.
// Executions nested in the call count only if Hudi started them, since another thread of the user's may have.
func (j *job) preparesSourceOf(data *job) bool {
	if data == nil || !j.query.Valid {
		return false
	}
	hasSource := data.op == app.OpWrite || data.op == app.OpClustering || data.op == app.OpBootstrap
	// The row writer's own execution begins after the command has run the shuffles and broadcasts of its source.
	inCommand := j.call.command && j.query == j.call.id && !j.last().mapsList
	return hasSource && data.phase != planning && (j.query == data.query || inCommand || j.traits.has(reads))
}

// prepare makes j a step towards the data job that its SQL execution ran later.
func (j *job) prepare(data *job) {
	j.hudi, j.op, j.opSource, j.table, j.source = true, data.op, bySequence, data.table, byDAG
	// A delete sets no label until it has tagged its keys.
	mayTag := j.stack.blind && j.readsSource() && !j.traits.has(reads) && !data.traits.has(rowWriter)
	switch {
	case isService(j.op) && !j.readsSource():
		j.op = "" // it may as well be the service's planning
	case isService(j.op):
		j.phase = execution
		j.setAll(execution, j.sub, byDAG)
	case mayTag:
		j.phase, j.sub = tagging, "tagging"
		j.assignPhases()
	default:
		j.phase, j.sub = source, cmp.Or(j.sub, subSourceRead)
		j.setAll(source, j.sub, byDAG)
	}
}

// attributed reports whether a stage of the job has a phase.
func (j *job) attributed() bool {
	return j.any(func(s *stage) bool { return s.phase != "" && s.phase != app.PhaseUnknown })
}
