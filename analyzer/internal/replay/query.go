package replay

import (
	"maps"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// OpenQuery holds what a SQL execution needs until it ends.
type OpenQuery struct {
	// Announced gives, for each metric, how many of the query's jobs had started before it was known.
	Announced map[int64]int
	Driver    Totals
	Closed    map[int][]Total // the accumulators of its closed stages, by index into App.Stages

	latest  eventlog.RawPlan
	pending bool // latest has yet to be built
}

func (r *Replayer) queryStart(e *eventlog.QueryStart) {
	if _, known := r.queries[e.ID]; known {
		if open := r.OpenQueries[e.ID]; open != nil && r.Overlap {
			open.Driver = Totals{} // its updates are about to be added again
		}
		return
	}
	r.queries[e.ID] = len(r.App.Queries)
	r.App.Queries = append(r.App.Queries, app.Query{
		ID: e.ID, RootID: e.RootID, Description: e.Description, Details: e.Details,
		StartedAt: r.seen(e.At), ModifiedConfigs: e.ModifiedConfigs, Arguments: r.decoder.Arguments(e),
	})
	r.Weight += recordWeight
	open := new(OpenQuery)
	open.latest.Swap(&r.sparePlan)
	r.OpenQueries[e.ID] = open
	r.setPlan(open, e.Plan, 0)
}

func (r *Replayer) setPlan(o *OpenQuery, plan *eventlog.RawPlan, jobsStarted int) {
	r.RawPlanBytes += plan.TextBytes() - o.latest.TextBytes()
	o.latest.Swap(plan)
	o.pending = true
	if o.Announced == nil {
		o.Announced = make(map[int64]int, o.latest.Metrics())
	}
	for id := range o.latest.MetricIDs {
		o.announce(id, jobsStarted)
	}
}

func (o *OpenQuery) announce(id int64, jobsStarted int) {
	if _, known := o.Announced[id]; !known {
		allocate(&o.Announced)
		o.Announced[id] = jobsStarted
	}
}

func (r *Replayer) planUpdate(e *eventlog.PlanUpdate) {
	i, known := r.queries[e.QueryID]
	open := r.OpenQueries[e.QueryID]
	if !known || open == nil {
		return
	}
	query := &r.App.Queries[i]
	for _, id := range e.MetricIDs {
		open.announce(id, len(query.JobIDs))
	}
	if e.Plan == nil {
		return
	}
	if query.PlanUpdates++; query.PlanUpdates == 1 {
		if open.pending {
			query.Plan = r.decoder.BuildPlan(&open.latest, false)
		}
		query.InitialPlan, query.Plan = query.Plan, nil
		for i := range query.InitialPlan {
			query.InitialPlan[i].Metrics = nil
		}
		r.Weight += int64(len(query.InitialPlan)) * recordWeight
	}
	r.setPlan(open, e.Plan, len(query.JobIDs))
}

func (r *Replayer) driverUpdates(e *eventlog.DriverUpdates) {
	if open := r.OpenQueries[e.QueryID]; open != nil {
		open.Driver.add(e.Updates)
	}
}

func (r *Replayer) addJobToQuery(job *app.Job) {
	if i, known := r.queries[job.QueryID.V]; known && job.QueryID.Valid {
		r.App.Queries[i].JobIDs = append(r.App.Queries[i].JobIDs, job.ID)
	}
}

func (r *Replayer) queryEnd(e *eventlog.QueryEnd) {
	r.seen(e.At)
	i, known := r.queries[e.ID]
	if !known {
		r.orphan(0)
	}
	if r.OpenQueries[e.ID] == nil {
		return
	}
	query := &r.App.Queries[i]
	query.EndedAt, query.Error, query.ErrorLogged = e.At, clip(e.Error), e.ErrorLogged
	if e.Error != "" {
		r.addFailure(app.Failure{Kind: app.QueryFailure, FirstAt: e.At, Reason: "QueryFailed", Message: e.Error, QueryID: app.Some(e.ID)})
	}
	r.closeQuery(e.ID, true)
}

// Settle builds the plans that are still raw, after which State holds everything.
func (r *Replayer) Settle() {
	for id := range r.OpenQueries {
		r.buildPlan(id)
	}
}

func (r *Replayer) buildPlan(id int64) {
	if open := r.OpenQueries[id]; open.pending {
		r.App.Queries[r.queries[id]].Plan, open.pending = r.decoder.BuildPlan(&open.latest, true), false
	}
}

// metricValue gathers one accumulator over a query's stages.
type metricValue struct {
	all      Total
	ui       app.Opt[int64]
	stageIDs []int
}

func (r *Replayer) closeQuery(id int64, ended bool) {
	r.buildPlan(id)
	query := &r.App.Queries[r.queries[id]]
	values := r.metricValues(query, r.OpenQueries[id])
	r.RawPlanBytes -= r.OpenQueries[id].latest.TextBytes()
	r.sparePlan.Swap(&r.OpenQueries[id].latest)
	r.sparePlan.Clear()
	delete(r.OpenQueries, id)

	for i := range query.Plan {
		node := &query.Plan[i]
		r.Weight += recordWeight + int64(len(node.Metrics))*metricWeight
		for j := range node.Metrics {
			metric := &node.Metrics[j]
			value := values[metric.ID]
			if value == nil {
				continue
			}
			node.StageIDs = append(node.StageIDs, value.stageIDs...)
			if ended {
				metric.UIValue = value.ui
			}
			switch {
			case !value.all.Measured || metric.Type == "average":
			case isPeak(metric.Name):
				metric.Value = app.Some(value.all.Max)
			default:
				metric.Value = app.Some(value.all.Sum)
			}
		}
		slices.Sort(node.StageIDs)
		node.StageIDs = slices.Compact(node.StageIDs)
	}
}

func isPeak(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "peak") || strings.HasPrefix(name, "max ")
}

func (r *Replayer) metricValues(query *app.Query, open *OpenQuery) map[int64]*metricValue {
	values := make(map[int64]*metricValue)
	add := func(total Total, shown bool) *metricValue {
		value := values[total.ID]
		if value == nil {
			value = new(metricValue)
			values[total.ID] = value
		}
		value.all.merge(total)
		if shown {
			value.ui = app.Some(value.ui.V + total.Sum)
		}
		return value
	}
	for _, total := range open.Driver.List {
		add(total, true)
	}

	firstJob := make(map[int]int) // by stage id: the position of the first job that lists it
	for position, jobID := range slices.Backward(query.JobIDs) {
		for _, stageID := range r.App.Jobs[r.jobs[jobID]].StageIDs {
			firstJob[stageID] = position
		}
	}
	for _, stageID := range slices.Sorted(maps.Keys(firstJob)) {
		latest := true
		for i := range r.attempts(stageID) {
			totals := open.Closed[i]
			if running := r.OpenStages[i]; running != nil {
				totals = running.totals()
			}
			for _, total := range totals {
				jobsBefore, announced := open.Announced[total.ID]
				value := add(total, latest && announced && jobsBefore <= firstJob[stageID])
				value.stageIDs = append(value.stageIDs, stageID)
			}
			latest = false
		}
	}
	return values
}
