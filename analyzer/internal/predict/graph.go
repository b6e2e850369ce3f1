package predict

import (
	"cmp"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
)

// node is a stage attempt, or a moment on the driver such as a job's start.
// It follows only nodes that stand before it, so there is no cycle. The last node is the application's end.
type node struct {
	stage       int   // an index into Application.Stages, or noStage
	delayMillis int64 // the driver's time between the end of all that it follows and its start
	follows     int32 // how many nodes
	followers   []int32
	endedAt     app.Time // in the real run
}

const noStage = -1

// builder goes through a run in the order of time. A log does not say which job waited for
// which, so that is inferred. A job that starts while none runs follows all earlier ones. Any
// other follows the finished jobs of its own query, or else the job that ended last, as the
// next job of a thread does.
type builder struct {
	app   *app.Application
	nodes []node

	ofStage  []int32 // 0 until the stage is submitted
	jobStart map[int]int32
	queries  map[int64][]int32 // what each query's next job follows

	running       int     // jobs
	quiet         int32   // the last moment at which none ran
	ended         []int32 // the jobs that have ended since
	stagesEndsAt  app.Time
	driverReadyAt app.Time
}

type moment struct {
	at    app.Time
	job   int
	kind  momentKind
	index int // into Application.Jobs or Stages
}

// momentKind orders what happens to one job within a millisecond.
type momentKind int

const (
	jobStarts momentKind = iota
	stageStarts
	jobEnds
)

func graphOf(a *app.Application) []node {
	life := a.Lifetime()
	b := builder{
		app: a, nodes: make([]node, 1, len(a.Stages)+3*len(a.Jobs)+3), ofStage: make([]int32, len(a.Stages)),
		jobStart: make(map[int]int32, len(a.Jobs)), queries: map[int64][]int32{},
	}
	b.nodes[0] = node{stage: noStage, endedAt: life.Start}
	for _, m := range momentsOf(a) {
		switch m.kind {
		case jobStarts:
			b.startJob(&a.Jobs[m.index])
		case stageStarts:
			b.startStage(m.index)
		case jobEnds:
			b.endJob(&a.Jobs[m.index], m.at)
		}
	}
	b.add(noStage, life.End, life.End, append(b.ended, b.quiet))
	return b.nodes
}

func momentsOf(a *app.Application) []moment {
	moments := make([]moment, 0, len(a.Stages)+2*len(a.Jobs))
	for i := range a.Jobs {
		if job := &a.Jobs[i]; job.SubmittedAt.Known() {
			end := max(job.SubmittedAt, cmp.Or(job.CompletedAt, a.Lifetime().End))
			moments = append(moments, moment{job.SubmittedAt, job.ID, jobStarts, i}, moment{end, job.ID, jobEnds, i})
		}
	}
	for i := range a.Stages {
		if s := &a.Stages[i]; s.Ran() && s.SubmittedAt.Known() {
			moments = append(moments, moment{s.SubmittedAt, s.JobID.V, stageStarts, i})
		}
	}
	slices.SortFunc(moments, func(x, y moment) int {
		return cmp.Or(cmp.Compare(x.at, y.at), cmp.Compare(x.job, y.job), cmp.Compare(x.kind, y.kind), cmp.Compare(x.index, y.index))
	})
	return moments
}

// add appends a node that really ran from start to end, after some others.
func (b *builder) add(stage int, start, end app.Time, after []int32) int32 {
	self := int32(len(b.nodes))
	var ready app.Time
	for _, earlier := range after {
		n := &b.nodes[earlier]
		n.followers, ready = append(n.followers, self), max(ready, n.endedAt)
	}
	b.nodes = append(b.nodes, node{stage: stage, delayMillis: max(int64(start-ready), 0), follows: int32(len(after)), endedAt: max(end, ready)})
	return self
}

func (b *builder) startJob(job *app.Job) {
	if b.running == 0 && len(b.ended) > 0 {
		b.quiet, b.ended = b.add(noStage, 0, 0, b.ended), b.ended[:0]
		clear(b.queries)
	}
	b.running++
	after, started := b.queries[job.QueryID.V]
	if !started || !job.QueryID.Valid {
		after = []int32{b.quiet}
		if len(b.ended) > 0 {
			after[0] = b.ended[len(b.ended)-1]
		}
	}
	start := b.add(noStage, job.SubmittedAt, job.SubmittedAt, after)
	b.jobStart[job.ID] = start
	if job.QueryID.Valid {
		b.queries[job.QueryID.V] = append(after[:0], start)
	}
}

func (b *builder) startStage(i int) {
	s := &b.app.Stages[i]
	after := []int32{cmp.Or(b.jobStart[s.JobID.V], b.quiet)}
	after = b.appendEnded(after, s.ID, s.SubmittedAt)
	for _, parent := range s.ParentIDs {
		after = b.appendEnded(after, parent, s.SubmittedAt)
	}
	// With no other stage to hold the cores, the wait for the first task is the driver's.
	// A stage that is submitted during that wait must not overtake it.
	start := max(s.SubmittedAt, b.driverReadyAt)
	if b.stagesEndsAt <= s.SubmittedAt {
		start = max(start, s.FirstLaunchAt)
		b.driverReadyAt = start
	}
	end := cmp.Or(s.CompletedAt, b.app.Lifetime().End)
	b.ofStage[i], b.stagesEndsAt = b.add(i, start, end, after), max(b.stagesEndsAt, end)
}

// appendEnded appends the attempts of a stage that had ended by some time.
func (b *builder) appendEnded(nodes []int32, stageID int, by app.Time) []int32 {
	for i, end := b.app.Attempts(stageID); i < end; i++ {
		if n := b.ofStage[i]; n != 0 && b.nodes[n].endedAt <= by {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (b *builder) endJob(job *app.Job, at app.Time) {
	after := []int32{b.jobStart[job.ID]}
	for _, id := range job.StageIDs {
		after = b.appendEnded(after, id, at)
	}
	end := b.add(noStage, at, at, after)
	b.running, b.ended = b.running-1, append(b.ended, end)
	if job.QueryID.Valid {
		b.queries[job.QueryID.V] = append(b.queries[job.QueryID.V], end)
	}
}
