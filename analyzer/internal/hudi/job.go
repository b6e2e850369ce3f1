package hudi

import (
	"cmp"

	"github.com/stagescan/stagescan/analyzer/app"
)

// job is one Spark job. All of its stages belong to one operation on one table.
type job struct {
	stages []*stage // those that ran; parents stand before their children
	time   app.Span
	failed bool
	thread thread
	batch  app.Opt[int64]
	query  app.Opt[int64] // its SQL execution
	call   call
	// inherited means that it ran on a thread that outlived the SQL execution in which
	// it was started, as a timeline server's may. It then has neither query nor call.
	inherited bool

	stack *stack // of the action that started it
	label *label // nil if it is not Hudi's, or stale
	stale bool

	hudi     bool
	step     // of the job as a whole; a stage may differ
	opSource string
	source   string // the evidence for step.phase
	table    table

	metadata  bool         // it works on the metadata table alone
	traits    trait        // its stages' stacks', and what its label implies
	indexLast bool         // it ends in a streaming metadata write
	span      app.Opt[int] // an index into the result's spans
}

// thread is as close as a log comes to the thread that started a job.
type thread struct{ pool, stream string }

// callKey tells apart the calls of one thread. Its jobs outside any call share a key.
type callKey struct {
	thread
	id app.Opt[int64]
}

func (j *job) callKey() callKey { return callKey{j.thread, j.call.id} }

func (at *attribution) newJob(first *app.Stage) *job {
	j := &job{
		time:   app.Span{Start: first.SubmittedAt, End: first.CompletedAt},
		failed: first.Status == app.StageFailed,
		thread: thread{first.Pool, first.StreamID},
		batch:  first.BatchID,
		label:  at.label(&first.Labels),
	}
	last := first
	if logged := at.app.Job(first.JobID.Or(-1)); logged != nil {
		j.time, j.failed = app.Span{Start: logged.SubmittedAt, End: logged.CompletedAt}, logged.Status == app.JobFailed
		// The last stage has the action's stack even if the job died before it ran.
		if n := len(logged.StageIDs); n > 0 {
			if from, to := at.app.Attempts(logged.StageIDs[n-1]); from < to {
				last = &at.app.Stages[from]
			}
		}
	}
	j.time.End = cmp.Or(j.time.End, at.app.LastEventAt)
	j.stack = at.stack(last)
	if id := first.QueryID; id.Valid {
		q := at.app.Query(id.V)
		if j.inherited = q != nil && q.EndedAt.Known() && q.EndedAt < j.time.Start; !j.inherited {
			j.query, j.call = id, cmp.Or(at.calls[id.V], call{id: id})
		}
	}
	return j
}

func (j *job) any(is func(*stage) bool) bool {
	for _, s := range j.stages {
		if is(s) {
			return true
		}
	}
	return false
}

func (j *job) last() *stage { return j.stages[len(j.stages)-1] }
