package hudi

import "github.com/stagescan/stagescan/analyzer/app"

// serviceJob is a job that works for a table service under no label of its own.
type serviceJob struct {
	job *job
	step
}

var (
	clusteringPlan = step{planning, subClusteringPlan, app.OpClustering}
	clusteringRun  = step{execution, "clustering", app.OpClustering}
	rollbackPlan   = step{planning, subRollbackMarkers, app.OpRollback}
)

// callProgress is how far one call has come, on one thread.
type callProgress struct {
	last             *job
	lastIsLeftOver   bool // the last job ran under the label of the job before it
	wrote, committed bool
	plan             *job // that of clustering, until a job with a label of its own follows
}

// findServiceJobs returns the jobs without a stack that plan clustering or a rollback, or that
// cluster in Hudi 0.14.0. None sets a label, so they are known by their place in their call.
// labelsListings says that this release gives storage listings labels of their own.
func findServiceJobs(jobs []*job, labelsListings bool) (found []serviceJob) {
	calls := map[callKey]callProgress{}
	for _, j := range jobs {
		if j.listsStorage() {
			continue // clustering lists its input between planning and execution
		}
		c := calls[j.callKey()]
		if c.last != nil && c.last.mapsListUnseen() {
			if plan, ok := c.planBefore(j); ok {
				found = append(found, serviceJob{c.last, plan})
			}
		}
		switch {
		case c.committed && j.mapsListUnseen() && j.schedulesClustering(labelsListings):
			found, c.plan = append(found, serviceJob{j, clusteringPlan}), j
		case c.plan != nil && j.carriesOut(c.plan):
			found = append(found, serviceJob{j, clusteringRun})
		default:
			c.plan = nil
		}

		c.lastIsLeftOver = c.last != nil && j.label != nil && j.label == c.last.label
		c.wrote = c.wrote || !j.metadata && j.wrote()
		c.committed = c.wrote && (c.committed || j.marks() != "") && !j.beginsWrite()
		c.last = j
		calls[j.callKey()] = c
	}
	return found
}

// planBefore says what the call's last job planned, given that next followed it.
func (c *callProgress) planBefore(next *job) (step, bool) {
	unlabelled := c.last.label == nil
	executes := func(op app.HudiOperation) bool { return next.op == op && next.phase == execution }
	// With streaming metadata writes a service's job has no label, but compaction's planning has one.
	executesUnnamedService := next.op == "" && next.indexLast
	switch {
	case executes(app.OpClustering):
		return clusteringPlan, unlabelled || c.lastIsLeftOver || c.last.label.runsNoJob()
	case executesUnnamedService:
		return clusteringPlan, unlabelled
	case executes(app.OpRollback):
		return rollbackPlan, unlabelled
	}
	return step{}, false
}

// schedulesClustering reports whether a job that follows a commit plans clustering, whether or not that then
// runs. Such a job has no label of its own, whereas everything else that Hudi does after a commit sets one
// first.
func (j *job) schedulesClustering(labelsListings bool) bool {
	if j.label == nil {
		return j.call.command // outside a command it may be the user's own
	}
	return j.label.sub == subCleanPartitions && (labelsListings || j.label.current)
}

// carriesOut reports whether the job went on from a clustering plan with no label set in between.
func (j *job) carriesOut(plan *job) bool {
	sameLabel := j.label == nil || j.label == plan.label
	return j.stack.blind && j.call.command && sameLabel && !j.indexLast
}

// mapsListUnseen reports whether the job has no stack and only maps a list from the driver, as planning does.
func (j *job) mapsListUnseen() bool {
	return j.stack.blind && !j.any(func(s *stage) bool { return !s.mapsList })
}

// adopt makes the job what it was found to be, and drops whatever its label said.
func (p serviceJob) adopt() {
	j := p.job
	j.stale, j.label = j.stale || j.label != nil, nil
	j.hudi, j.metadata, j.traits = true, false, 0
	j.step, j.source, j.opSource = p.step, byDAG, bySequence
	j.setAll(p.phase, p.sub, byDAG)
}
