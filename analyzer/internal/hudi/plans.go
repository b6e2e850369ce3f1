package hudi

import "github.com/stagescan/stagescan/analyzer/app"

// plan is a job that plans a table service under no label of its own.
type plan struct {
	job *job
	step
}

var (
	clusteringPlan = step{planning, subClusteringPlan, app.OpClustering}
	rollbackPlan   = step{planning, subRollbackMarkers, app.OpRollback}
)

// callProgress is how far one call has come, on one thread.
type callProgress struct {
	last             *job
	lastIsLeftOver   bool // the last job ran under the label of the job before it
	wrote, committed bool
}

// findPlans returns the jobs without a stack that plan clustering or a rollback.
// Neither sets a label, so they are known by their place in their call.
// labelsListings says that this release gives storage listings labels of their own.
func findPlans(jobs []*job, labelsListings bool) (plans []plan) {
	calls := map[callKey]callProgress{}
	for _, j := range jobs {
		if j.listsStorage() {
			continue // clustering lists its input between planning and execution
		}
		c := calls[j.callKey()]
		if c.last != nil && c.last.mapsListUnseen() {
			if found, ok := c.planBefore(j); ok {
				plans = append(plans, plan{c.last, found})
			}
		}
		if c.committed && j.mapsListUnseen() && j.schedulesClustering(labelsListings) {
			plans = append(plans, plan{j, clusteringPlan})
		}

		c.lastIsLeftOver = c.last != nil && j.label != nil && j.label == c.last.label
		c.wrote = c.wrote || !j.metadata && j.wrote()
		c.committed = c.wrote && (c.committed || j.marks() != "") && !j.beginsWrite()
		c.last = j
		calls[j.callKey()] = c
	}
	return plans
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

// schedulesClustering decides for a job that follows a commit, whether or not clustering then runs.
// Everything else that Hudi does after a commit sets a label first.
func (j *job) schedulesClustering(labelsListings bool) bool {
	if j.label == nil {
		return j.call.command // outside a command it may be the user's own
	}
	return j.label.sub == subCleanPartitions && (labelsListings || j.label.current)
}

// mapsListUnseen reports whether the job has no stack and only maps a list from the driver, as planning does.
func (j *job) mapsListUnseen() bool {
	return j.stack.blind && !j.any(func(s *stage) bool { return !s.mapsList })
}

// adopt makes the job what it was found to be, and drops whatever its label said.
func (p plan) adopt() {
	j := p.job
	j.stale, j.label = j.stale || j.label != nil, nil
	j.hudi, j.metadata, j.traits = true, false, 0
	j.step, j.source, j.opSource = p.step, byDAG, bySequence
	j.setAll(p.phase, p.sub, byDAG)
}
