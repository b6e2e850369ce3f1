package hudi

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// stage is a stage attempt that ran, with its evidence and the verdict on it.
type stage struct {
	*app.Stage
	position int // in Application.Stages
	stack    *stack
	shape

	phase       app.Phase
	sub, source string

	writes     bool // it writes the data table's files
	afterWrite bool // it consumes the statuses of that write
	feedsWrite bool // a stage that writes reads its shuffle
	feedsJoin  bool // a stage that joins reads its shuffle
	feedsInput bool // it is part of the query that a source stage reads
}

func (s *stage) set(phase app.Phase, sub, source string) {
	s.phase, s.sub, s.source = phase, sub, source
}

// fusesSourceAndWrite reports whether Spark ran a whole write as this one stage.
func (s *stage) fusesSourceAndWrite() bool { return s.phase == dataWrite && s.writes && s.readsInput }

// fusesSourceAndTagging reports whether no deduplication shuffle separated the source from the index.
func (s *stage) fusesSourceAndTagging() bool {
	return s.phase == source && (s.stack.index < len(indexTypes) || s.keysRecords)
}

// parents calls visit for each stage of the job that s waited for.
func (j *job) parents(s *stage, visit func(*stage)) {
	for _, id := range s.ParentIDs {
		i, _ := slices.BinarySearchFunc(j.stages, id, func(s *stage, id int) int { return cmp.Compare(s.ID, id) })
		for ; i < len(j.stages) && j.stages[i].ID == id; i++ {
			visit(j.stages[i])
		}
	}
}

func (j *job) hasParent(s *stage, is func(*stage) bool) (found bool) {
	j.parents(s, func(parent *stage) { found = found || is(parent) })
	return found
}

// assignPhases gives each stage of a job its phase. Only the job that writes data mixes phases.
func (j *job) assignPhases() {
	if j.metadata || j.phase == markers || j.phase == planning || j.phase == archival {
		j.setAll(j.phase, j.sub, j.source)
		return
	}
	j.traceWrite()
	if j.op == "" && j.any(func(s *stage) bool { return s.writesFiles && s.writes }) {
		j.op, j.opSource = app.OpWrite, bySequence
	}
	for _, s := range j.stages {
		switch {
		case j.indexLast && (s == j.last() || s.afterWrite || s.readsStatuses):
			s.set(metadata, app.SubStreamingMetadataWrite, byDAG)
		case j.phase == execution:
			s.set(execution, j.sub, j.source)
		case j.runsService():
			s.set(execution, "", byDAG)
		case j.op != "":
			j.assignWritePhase(s)
		}
	}
}

// runsService reports whether the job works for a table service. That includes a job that ends in index writes
// although nothing shows it to be a write.
func (j *job) runsService() bool { return isService(j.op) || j.op == "" && j.indexLast }

func (j *job) setAll(phase app.Phase, sub, source string) {
	for _, s := range j.stages {
		s.set(phase, sub, source)
	}
}

// traceWrite finds where in the job's DAG the data files are written.
//
// With streaming metadata writes the last stage runs write handles too, on index
// records, and two sibling stages hold the data write: whichever reaches a
// partition first writes it.
func (j *job) traceWrite() {
	last := j.last()
	j.indexLast = j.traits.has(streams) && last.writesFiles &&
		(last.joinsStatuses || j.hasParent(last, func(p *stage) bool { return p.stack.traits.has(streams) }))
	for _, s := range j.stages {
		s.afterWrite = j.hasParent(s, func(p *stage) bool { return p.writes || p.afterWrite })
		if s.afterWrite || j.indexLast && s == last {
			continue
		}
		// A service's statuses have no shape of their own, but it persists nothing else.
		service := j.runsService() && s.fillsCache && s.cachedBy == nil
		endsRowWrite := s.stack.traits.has(rowWriter) && !s.feedsExchange
		s.writes = s.writesFiles || s.writesRows || service || endsRowWrite
	}
	for _, s := range slices.Backward(j.stages) {
		j.parents(s, func(p *stage) {
			p.feedsWrite = p.feedsWrite || s.writes
			p.feedsJoin = p.feedsJoin || s.joins
			p.feedsInput = p.feedsInput || s.feedsInput || s.readsInput
		})
	}
}

func (j *job) assignWritePhase(s *stage) {
	own := s.stack
	switch {
	case s.writes && (s.writesFiles || s.writesRows):
		s.set(dataWrite, app.SubFileWrite, byRDD)
	case s.writes:
		s.set(dataWrite, app.SubFileWrite, byStack)
	case own.phase == source:
		s.set(source, j.label.subPhase(own.step), byStack)
	case j.op == app.OpStreamerSync:
		s.set(j.phase, j.sub, j.source)
	case s.readsInput:
		s.set(source, subSourceRead, byRDD)
	case s.feedsInput, !own.hudi && !own.blind:
		s.set(source, subSourceRead, byDAG)
	case j.looksUpRecordIndex(s):
		s.set(tagging, app.SubRecordIndexLookup, byRDD)
	case own.phase != "" && !own.traits.has(streams):
		s.set(own.phase, j.label.subPhase(own.step), byStack)
	case s.afterWrite, s.readsStatuses:
		s.set(dataWrite, subCommitStats, byDAG)
	case s.feedsWrite:
		s.set(dataWrite, app.SubWriteShuffle, byDAG)
	case s.keysRecords && j.phase == tagging:
		s.set(tagging, app.SubRecordIndexKeys, byRDD)
	case j.tagsUnseen(s) && s.mapsList && s.feedsJoin:
		s.set(tagging, app.SubSimpleIndexScan, byRDD)
	case j.tagsUnseen(s) && j.mergesPartitionUpdates(s):
		s.set(tagging, app.SubPartitionUpdateMerge, byRDD)
	case j.phase == "" && j.hasParent(s, func(p *stage) bool { return p.phase == source }):
		s.set(source, subSourceRead, byDAG)
	default:
		s.set(j.phase, j.sub, j.source)
	}
}

func (j *job) looksUpRecordIndex(s *stage) bool {
	followsKeys := s.stack.blind && j.hasParent(s, func(p *stage) bool { return p.keysRecords })
	return s.probesShards && (s.stack.sub == app.SubRecordIndexKeys || followsKeys)
}

// tagsUnseen reports whether s is part of tagging and has no stack to say which part.
func (j *job) tagsUnseen(s *stage) bool { return s.stack.blind && j.phase == tagging }

// mergesPartitionUpdates recognises the stages that a global index adds for keys that may have changed partition.
// They filter the tagged records before anything persists them, and shuffle them on towards a second join.
func (j *job) mergesPartitionUpdates(s *stage) bool {
	if s.joins {
		return s.filters && !s.fillsCache && s != j.last()
	}
	return j.hasParent(s, func(p *stage) bool { return p.sub == app.SubPartitionUpdateMerge })
}
