package hudi

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// maxPauseMillis is the longest that the driver is taken to work between two jobs of one
// call, where nothing else says whether they belong together.
const maxPauseMillis = 60_000

// span is a commit or table service whose jobs are being gathered.
type span struct {
	op      app.HudiOperation
	table   table
	instant string
	jobs    []*job
	before  *span // the latest in its lane when it began
	command call  // the latest command that ran one of its jobs

	worked bool // it got beyond planning or reading its source
	wrote  bool
	closed bool // its markers were deleted, or a job failed
}

// lane is one thread's work on one table. Asynchronous cleaning shares its
// writer's pool, so a lane has one open span for each operation.
type lane struct {
	open map[app.HudiOperation]*span
	last *span
	prev *job
	// early is work, mostly on the metadata table, that waits for the operation that it precedes.
	early []*job
}

type laneKey struct {
	thread
	table table
}

type instantKey struct {
	table   table
	instant string
}

type sequencer struct {
	spans     []*span
	latest    map[table]*span
	byInstant map[instantKey]*span
}

// sequence cuts attributed jobs into spans.
func sequence(jobs []*job) []*span {
	q := sequencer{latest: map[table]*span{}, byInstant: map[instantKey]*span{}}
	var lanes []*lane
	byKey := map[laneKey]*lane{}
	for _, j := range jobs {
		key := laneKey{j.thread, j.table}
		l := byKey[key]
		if l == nil {
			l = &lane{open: map[app.HudiOperation]*span{}}
			byKey[key], lanes = l, append(lanes, l)
		}
		if l.waiting() && l.early[0].call.isOtherCommand(j.call) {
			q.endWaiting(l)
		}
		l.completeFromPrevious(j)
		if s := q.spanFor(l, j); s != nil {
			q.add(l, s, j)
		} else {
			l.wait(j)
		}
		l.prev = j
	}
	for _, l := range lanes {
		if l.waiting() {
			q.endWaiting(l)
		}
	}
	return foldPlanning(q.spans)
}

func (l *lane) waiting() bool { return len(l.early) > 0 }

// wait keeps j for the operation that follows. Unnamed work in the midst of building a metadata partition is part of that.
func (l *lane) wait(j *job) {
	if l.continuesUpkeep(j) && !j.traits.has(upkeep) && l.prev.op == app.OpIndexing {
		j.op, j.opSource = app.OpIndexing, bySequence
	}
	l.early = append(l.early, j)
}

// endWaiting makes a span of early work that no operation followed.
func (q *sequencer) endWaiting(l *lane) {
	first := l.early[0]
	l.early = l.early[1:]
	q.add(l, q.begin(l, first, first.op), first)
}

// spanFor returns the span that j belongs to, which may be new, or nil if only a later job can tell.
func (q *sequencer) spanFor(l *lane, j *job) *span {
	switch {
	case l.continuesIndexing(j):
		return l.last
	case j.traits.has(upkeep), l.continuesUpkeep(j), q.beginsRollback(l, j):
		return nil
	case j.metadata || j.phase == markers:
		return q.finishedBy(l, j)
	}
	op := family(j.op)
	if s := l.open[op]; s != nil && s.takes(j, s == l.last) {
		return s
	}
	return q.begin(l, j, op)
}

// continuesIndexing reports whether j continues the index build that the lane ran last. Its stack seldom says
// so, because the indexer's frames lie beyond the 20 that Spark keeps.
func (l *lane) continuesIndexing(j *job) bool {
	isIndexing := l.last != nil && l.last.op == app.OpIndexing && !l.waiting()
	return isIndexing && j.traits.has(builds) && j.call.mayBe(l.prev.call)
}

// continuesUpkeep reports whether j is more of the work on the metadata table that is waiting.
func (l *lane) continuesUpkeep(j *job) bool {
	return l.waiting() && j.metadata && j.op == "" && !j.traits.has(commits)
}

// completeFromPrevious fills in what a job without a whole stack cannot say for itself.
func (l *lane) completeFromPrevious(j *job) {
	prev := l.prev
	if prev == nil {
		return
	}
	// Both tables list their markers under the same label, and the stack may end before it shows which.
	mayBeEitherTable := j.sub == subMarkerListing && !j.stack.traits.has(entry)
	metadataMarkersRemain := prev.metadata && prev.marks() == ""
	// Log compaction runs under compaction's label, and only its planning has one of its own.
	compactsUnseen := j.stack.blind && j.op == app.OpCompaction && j.phase == execution
	switch {
	case mayBeEitherTable && metadataMarkersRemain:
		j.metadata, j.step = true, step{metadata, subMetadataMarkers, ""}
		j.setAll(metadata, subMetadataMarkers, byDAG)
	case j.op == "" && j.indexLast && prev.phase == planning:
		j.op, j.opSource = prev.op, bySequence
	case compactsUnseen && prev.op == app.OpLogCompaction && j.call.mayBe(prev.call):
		j.op, j.opSource = prev.op, bySequence
	}
}

// beginsRollback reports whether a job without a stack handles the markers of an
// instant that no span is finishing. That is how the rollback of a failed write begins.
func (q *sequencer) beginsRollback(l *lane, j *job) bool {
	if !j.stack.blind || j.phase != markers || j.marks() == "" {
		return false
	}
	if owner := q.byInstant[instantKey{j.table, j.marks()}]; owner != nil && !owner.isOver(j) {
		return false
	}
	last := l.last
	if last == nil || last.isOver(j) {
		return true
	}
	return last.closed && !undoes(last.op) || last.onlyReadItsSource()
}

// finishedBy returns the span whose markers or metadata commit j handles.
func (q *sequencer) finishedBy(l *lane, j *job) *span {
	latest := q.latest[j.table]
	owner := q.byInstant[instantKey{j.table, j.marks()}]
	// Markers belong to the span of their instant, unless a rollback is under way: that deletes the markers of
	// the write that it undoes.
	if owner != nil && !j.metadata && !undoes(latest.op) && !owner.isOver(j) {
		return owner
	}

	s, op := l.last, family(j.op)
	switch {
	case op != "" && (s == nil || s.op != op):
		if s = l.open[op]; s != nil && s.closed {
			s = nil
		}
	case s == nil && !j.metadata:
		s = latest // a timeline server's thread may be in another pool than the writer
	}
	if s == nil || s.isOver(j) || s.hasCommittedBefore(j) {
		return q.begin(l, j, op)
	}
	return s
}

// isOver reports whether the command that ran s returned before j's began.
func (s *span) isOver(j *job) bool { return s.command.isOtherCommand(j.call) }

// hasCommittedBefore reports whether j commits to the metadata table although s has already ended. j then
// belongs to a new operation that ran no other job, such as an empty commit.
func (s *span) hasCommittedBefore(j *job) bool {
	commitsOnce := !undoes(s.op) && s.op != app.OpIndexing
	return commitsOnce && s.closed && j.traits.has(commits)
}

func (s *span) onlyReadItsSource() bool {
	return s.op == app.OpWrite && !s.wrote && s.lastJob().phase == source
}

func (s *span) lastJob() *job { return s.jobs[len(s.jobs)-1] }

// followsSoon reports whether j began within maxPauseMillis of the end of s.
func (s *span) followsSoon(j *job) bool { return j.time.Start-s.lastJob().time.End <= maxPauseMillis }

// takes reports whether a job on the data table continues s rather than begins the next of its kind.
// uninterrupted says that no other span of the lane has run since.
func (s *span) takes(j *job, uninterrupted bool) bool {
	if s.op == app.OpWrite {
		return s.writeTakes(j)
	}
	marksOtherInstant := s.instant != "" && j.marks() != "" && s.instant != j.marks()
	plansAgain := j.phase == planning && s.worked
	writesAgain := s.wrote && j.wrote() && s.op != app.OpClustering // which may run a job for each group of files
	// One command may schedule a service and the next run it, but no two run the same.
	runsAgain := s.worked && s.isOver(j)
	switch {
	case s.closed, marksOtherInstant, runsAgain:
		return false
	case s.op == app.OpRestore:
		return uninterrupted // it plans and rolls back once for each commit
	case plansAgain, writesAgain:
		return false
	case j.phase == planning, j.phase == archival:
		return uninterrupted && s.followsSoon(j)
	}
	return uninterrupted || s.followsSoon(j)
}

func (s *span) writeTakes(j *job) bool {
	stillFetching := j.op == app.OpStreamerSync && !s.worked
	switch {
	case s.isOver(j):
		return false
	case stillFetching:
		return !s.closed && s.followsSoon(j)
	case s.closed:
		return !j.beginsWrite() && j.sub != subReplace
	}
	return !s.wrote || !j.beginsWrite()
}

func (q *sequencer) begin(l *lane, j *job, op app.HudiOperation) *span {
	s := &span{op: cmp.Or(op, app.OpUnknown), table: j.table, before: l.last}
	q.spans = append(q.spans, s)
	l.open[s.op] = s
	return s
}

// add puts j into s, together with the work that waited for it.
func (q *sequencer) add(l *lane, s *span, j *job) {
	for _, early := range l.early {
		if early.phase == markers && undoes(s.op) {
			early.setAll(planning, subRollbackMarkers, byDAG)
		}
	}
	s.jobs = append(append(s.jobs, l.early...), j)
	l.early, l.last, q.latest[s.table] = nil, s, s
	if j.call.command {
		s.command = j.call
	}

	instant := j.marks()
	onlyPrepares := j.op == app.OpStreamerSync || j.phase == planning
	deletesMarkers := instant != "" && j.phase != planning
	s.worked = s.worked || !onlyPrepares
	s.wrote = s.wrote || j.wrote()
	s.closed = s.closed || j.failed || deletesMarkers

	// Undoing, indexing and the metadata table's upkeep write markers for instants other than the span's.
	marksOwnInstant := isInstant(instant) && !undoes(s.op) && s.op != app.OpIndexing && !j.traits.has(upkeep)
	if s.instant == "" && marksOwnInstant {
		s.instant = instant
		q.byInstant[instantKey{s.table, instant}] = s
	}
}

// foldPlanning returns the spans without those that only planned, whose jobs join the span
// before them. After most commits Hudi looks for something to clean or compact, and finds nothing.
func foldPlanning(spans []*span) (kept []*span) {
	foldedInto := map[*span]*span{}
	for _, s := range spans {
		into := cmp.Or(foldedInto[s.before], s.before)
		first := s.jobs[0]
		if s.onlyPlanned() && into != nil && into.followsSoon(first) && !into.isOver(first) {
			into.jobs, foldedInto[s] = append(into.jobs, s.jobs...), into
		} else {
			kept = append(kept, s)
		}
	}
	return kept
}

var optionalServices = []app.HudiOperation{app.OpCleaning, app.OpCompaction, app.OpLogCompaction, app.OpClustering}

func (s *span) onlyPlanned() bool { return !s.worked && slices.Contains(optionalServices, s.op) }

// marks returns the instant that the job's label names, if any.
func (j *job) marks() string {
	if j.label == nil || j.label.phase == metadata {
		return ""
	}
	return j.label.instant
}

// wrote reports whether the job wrote the data table's files. With labels alone that is a guess.
func (j *job) wrote() bool {
	return j.any(func(s *stage) bool {
		labelledAsWrite := s.source == byLabel && s.phase == dataWrite
		onlyListsFiles := s.sub == app.SubSmallFileProbe || s.sub == subReplace
		return s.writes || labelledAsWrite && !onlyListsFiles
	})
}

// beginsWrite reports whether the job does something that a write does not do after writing its files.
func (j *job) beginsWrite() bool {
	return j.any(func(s *stage) bool {
		return s.writes || s.phase == source || s.phase == tagging || s.sub == app.SubSmallFileProbe || s.sub == app.SubBulkInsertSort
	})
}

// family returns the operation of the span that a job belongs to: a streamer's reading begins its write.
func family(op app.HudiOperation) app.HudiOperation {
	if op == app.OpStreamerSync {
		return app.OpWrite
	}
	return op
}

func undoes(op app.HudiOperation) bool { return op == app.OpRollback || op == app.OpRestore }

// isInstant excludes the metadata table's own instants, to which 0.14 adds three digits.
func isInstant(s string) bool { return isNumber(s) && (len(s) == 14 || len(s) == 17) }
