package hudi

import (
	"cmp"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// read attributes a job by its own evidence, and that of the jobs whose RDDs it reuses.
func (at *attribution) read(j *job) {
	if !at.labelsOnly {
		for _, s := range j.stages {
			j.traits |= s.stack.traits & (streams | rowWriter)
			s.shape = at.shaper.shape(s.Stage, j)
		}
	}
	writesRows := at.rowWriters[j]
	if j.label != nil && (writesRows || !j.fits(j.label)) {
		j.label, j.stale = nil, j.label.signed()
	}
	if j.label != nil {
		at.readLabel(j)
	}
	switch {
	case at.labelsOnly:
		j.setAll(j.phase, j.sub, j.source)
		return
	case j.stack.hudi:
		j.readStack()
	case writesRows:
		j.hudi, j.step, j.opSource, j.source = true, step{dataWrite, app.SubFileWrite, app.OpWrite}, bySequence, byDAG
		j.traits |= rowWriter
		j.last().writesRows = true
	case j.stack.blind && at.skipsData(j):
		j.traits, j.sub = j.traits|reads, subDataSkipping
	case j.stack.blind:
		j.readShapes()
	}
	if j.hudi {
		j.assignPhases()
	}
}

// skipsData recognises, without a stack, the queries that a command runs to choose the files that it reads.
func (at *attribution) skipsData(j *job) bool {
	nestedInCommand := j.call.command && j.query != j.call.id
	return nestedInCommand && j.label == nil && scansColumnStats(at.app.Query(j.query.V))
}

// fits reports whether a label describes this job rather than some earlier work on its thread.
func (j *job) fits(l *label) bool {
	switch s := j.stack; {
	case s.blind:
		// Planning and marker jobs run over lists of paths, never over the user's data.
		overPaths := l.phase == "" || l.phase == markers || l.phase == planning || l.phase == archival
		return l.signed() && (!overPaths || !j.any(func(s *stage) bool { return s.readsInput }))
	case !s.hudi:
		return false
	case l.phase == "":
		return s.traits.has(lists) || s.phase == ""
	case l.phase == markers:
		return s.traits.has(lists) || s.phase == markers
	case l.streams():
		return j.traits.has(streams)
	case s.traits.has(inMetadata) && !s.traits.has(streams):
		return l.phase == metadata || strings.HasSuffix(l.table, metadataSuffix)
	case s.phase == "":
		return !s.traits.has(reads | lists)
	case isService(s.op) || isService(l.op):
		return l.phase == servicePhase(s.phase, s.op) || l.phase == metadata && s.op == app.OpIndexing
	case s.op == app.OpStreamerSync || l.op == app.OpStreamerSync:
		return l.phase == s.phase
	default:
		return l.op == app.OpWrite && s.phase != markers && !s.traits.has(rowWriter)
	}
}

func (at *attribution) readLabel(j *job) {
	l := j.label
	j.hudi, j.step, j.opSource, j.source, j.table.name = true, l.step, l.opSource, byLabel, l.table
	if name, found := strings.CutSuffix(l.table, metadataSuffix); found && at.meansMetadataTable(j) {
		j.table.name, j.metadata = name, true
	}
	switch {
	case l.streams() && !at.labelsOnly:
		j.traits |= streams
		j.step, j.metadata = step{}, false
	case j.metadata || l.metadataPath || l.phase == metadata:
		switch {
		case l.op == app.OpIndexing:
			j.traits |= builds | upkeep
		case isService(l.op) && l.op != app.OpRollback:
			j.traits |= upkeep
		case l.sub == subProfile:
			j.traits |= commits
		}
		j.enterMetadata(l.step)
	}
}

// meansMetadataTable reports whether a label whose table ends in _metadata is about Hudi's metadata table. A
// user's own table may have such a name too.
func (at *attribution) meansMetadataTable(j *job) bool {
	if j.stack.traits.has(inMetadata) || j.label.streams() {
		return true
	}
	return !j.stack.traits.has(entry) && !at.dataTables[j.label.table]
}

// enterMetadata records that the job is on the metadata table. Hudi treats that as
// any other table, so inner is a write or a service, which becomes the sub-phase.
func (j *job) enterMetadata(inner step) {
	j.metadata, j.step = true, step{phase: metadata}
	switch l := j.label; {
	case j.traits.has(builds):
		j.op, j.sub = app.OpIndexing, subMetadataInit
		if l != nil && l.phase == metadata {
			j.sub = cmp.Or(l.sub, j.sub)
		}
	case inner.phase == markers:
		j.sub = subMetadataMarkers
	case l != nil && l.phase == "":
		j.sub = subMetadataListing
	default:
		j.sub = cmp.Or(metadataSubPhases[inner.op], subMetadataCommit)
	}
}

var metadataSubPhases = map[app.HudiOperation]string{
	app.OpCompaction:    "metadataCompaction",
	app.OpLogCompaction: "metadataCompaction",
	app.OpCleaning:      "metadataCleaning",
	app.OpArchival:      "metadataArchival",
	app.OpRollback:      "metadataRollback",
	app.OpRestore:       "metadataRollback",
}

// readStack lets the stack overrule the label. The label still holds where the stack was cut off before the
// frames that would say the same.
func (j *job) readStack() {
	s := j.stack
	j.hudi = true
	j.traits |= s.traits
	switch {
	case s.traits.has(streams) && j.any(func(s *stage) bool { return s.writesFiles || s.fillsCache }):
		// Metadata code that triggers the data write.
		j.metadata, j.step, j.opSource = false, step{op: s.op}, byStack
	case s.traits.has(inMetadata):
		j.readMetadataStack()
	case j.metadata:
		// The stack ends inside the metadata table's own client.
	case s.phase != "":
		found := step{phase: servicePhase(s.phase, s.op)}
		if found.phase == s.phase {
			found.sub = s.sub
		}
		j.phase, j.sub, j.source = found.phase, j.label.subPhase(found), byStack
		// Only the label tells log compaction from compaction once the outer frames are cut off.
		if s.op != "" && (j.op != app.OpLogCompaction || s.op != app.OpCompaction) {
			j.op, j.opSource = s.op, byStack
		}
	default:
		j.sub = cmp.Or(j.sub, s.sub)
		if j.op == "" {
			j.op, j.opSource = s.op, byStack
		}
	}
}

func (j *job) readMetadataStack() {
	s := j.stack
	switch {
	case s.op == app.OpIndexing:
		j.traits &^= upkeep // an operation in its own right
	case s.traits.has(commits | streams):
		j.traits &^= upkeep | builds // a commit may list partitions or add file groups too
	}
	j.enterMetadata(step{phase: s.phase, op: s.metadataOp})
	j.source, j.opSource = byStack, byStack
	if j.op == "" && !j.traits.has(upkeep) {
		j.op = s.op
	}
}

// readShapes recognises, without a stack, the job that writes files. From 1.2 it has no label either.
func (j *job) readShapes() {
	if j.last().joinsStatuses {
		j.hudi = true
		j.traits |= streams
	}
	labelDecides := j.label != nil && !j.label.streams()
	if labelDecides || !j.any(func(s *stage) bool { return s.writesFiles }) {
		return
	}
	for _, s := range j.stages {
		if owner := s.cachedBy; owner != nil && owner.hudi {
			j.hudi, j.table, j.metadata, j.source = true, owner.table, owner.metadata, byDAG
			if j.op, j.opSource = owner.op, bySequence; j.metadata {
				j.step = owner.step
			}
			return
		}
	}
	if op := poolOperations[j.thread.pool]; op != "" && j.hudi {
		j.op, j.opSource = op, bySequence
	}
}

// servicePhase maps the steps of a write, which clustering and bootstrap reuse, to a service's execution.
func servicePhase(phase app.Phase, op app.HudiOperation) app.Phase {
	if isService(op) && (phase == source || phase == tagging || phase == dataWrite) {
		return execution
	}
	return phase
}
