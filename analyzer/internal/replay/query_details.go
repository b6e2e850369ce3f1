package replay

import (
	"maps"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// QueryRecorder keeps the text of each SQL execution's plan, and the spread of each of its
// metrics. It follows Spark's SQLAppStatusListener, as of 4.1.
type QueryRecorder struct {
	replayer *Replayer
	open     map[int64]*queryValues
	done     map[int64]app.QueryDetail
}

// queryValues is what an execution has gathered until it ends.
type queryValues struct {
	planText eventlog.RawText
	driver   []eventlog.Update
	stages   map[int]*stageValues
	weight   int64
}

// stageValues holds the updates of the last attempt of a stage.
type stageValues struct {
	attempt   int
	succeeded map[int64]bool // by task index
	metrics   map[int64]*metricValues
}

type metricValues struct {
	byIndex        []int64 // 0 for a task that has sent none
	max, maxTaskID int64
}

// NewQueryRecorder returns a recorder whose memory counts as the replayer's.
func NewQueryRecorder(r *Replayer) *QueryRecorder {
	return &QueryRecorder{r, map[int64]*queryValues{}, map[int64]app.QueryDetail{}}
}

// Observe takes an event that the replayer has applied.
func (q *QueryRecorder) Observe(event eventlog.Event) {
	switch e := event.(type) {
	case *eventlog.QueryStart:
		if _, ended := q.done[e.ID]; !ended && q.open[e.ID] == nil {
			q.open[e.ID] = &queryValues{stages: map[int]*stageValues{}}
			q.setPlanText(q.open[e.ID], e.PlanText)
		}
	case *eventlog.PlanUpdate:
		if open := q.open[e.QueryID]; open != nil && e.Plan != nil {
			q.setPlanText(open, e.PlanText)
		}
	case *eventlog.DriverUpdates:
		if open := q.open[e.QueryID]; open != nil {
			open.driver = append(open.driver, e.Updates...)
		}
	case *eventlog.TaskEnd:
		q.taskEnd(e)
	case *eventlog.QueryEnd:
		if open := q.open[e.ID]; open != nil {
			q.close(e.ID, open.spreads(q.replayer.App.Queries[q.replayer.queries[e.ID]].Plan))
		}
	}
}

func (q *QueryRecorder) charge(open *queryValues, bytes int64) {
	open.weight += bytes
	q.replayer.Weight += bytes
}

func (q *QueryRecorder) setPlanText(open *queryValues, text eventlog.RawText) {
	q.charge(open, int64(len(text)-len(open.planText)))
	open.planText = append(open.planText[:0], text...)
}

// maxStageTasks keeps a stage that only claims to be huge from taking all memory at once.
const maxStageTasks = 1 << 22

func (q *QueryRecorder) taskEnd(e *eventlog.TaskEnd) {
	stage := &q.replayer.App.Stages[q.replayer.stages[app.StageRef{ID: e.StageID, Attempt: e.StageAttempt}]]
	open, tasks := q.open[stage.QueryID.V], min(stage.NumTasks, maxStageTasks)
	if open == nil || !stage.QueryID.Valid || e.Index < 0 || e.Index >= tasks {
		return
	}
	values := open.stages[e.StageID]
	if values == nil || values.attempt < e.StageAttempt {
		values = &stageValues{e.StageAttempt, map[int64]bool{}, map[int64]*metricValues{}}
		open.stages[e.StageID] = values
	}
	if values.attempt > e.StageAttempt || values.succeeded[e.Index] {
		return
	}
	values.succeeded[e.Index] = e.Reason == "Success"
	for _, update := range e.Updates {
		metric := values.metrics[update.ID]
		if metric == nil {
			metric = &metricValues{make([]int64, tasks), update.Value, e.TaskID}
			values.metrics[update.ID] = metric
			q.charge(open, 8*tasks)
		}
		if e.Index >= int64(len(metric.byIndex)) {
			continue // the stage's end claims more tasks than its start did
		}
		if metric.byIndex[e.Index] = update.Value; update.Value > metric.max {
			metric.max, metric.maxTaskID = update.Value, e.TaskID
		}
	}
}

func (q *QueryRecorder) close(id int64, spreads map[int64]app.MetricSpread) {
	open := q.open[id]
	q.done[id] = app.QueryDetail{PlanText: q.replayer.decoder.Text(open.planText), Metrics: spreads}
	q.replayer.Weight += int64(len(spreads))*metricWeight - open.weight
	delete(q.open, id)
}

// Finish returns the details by execution id, given what the replayer has finished.
func (q *QueryRecorder) Finish(a *app.Application) map[int64]app.QueryDetail {
	for id, open := range q.open {
		q.close(id, open.spreads(a.Query(id).Plan))
	}
	return q.done
}

func (v *queryValues) spreads(plan app.Plan) map[int64]app.MetricSpread {
	spreads, stageIDs := map[int64]app.MetricSpread{}, slices.Sorted(maps.Keys(v.stages))
	for i := range plan {
		for _, metric := range plan[i].Metrics {
			if _, known := spreads[metric.ID]; known {
				continue
			}
			if spread, updated := v.spread(&metric, stageIDs); updated {
				spreads[metric.ID] = spread
			}
		}
	}
	return spreads
}

func (v *queryValues) spread(metric *app.Metric, stageIDs []int) (s app.MetricSpread, updated bool) {
	var all []int64
	var largest int64
	for _, id := range stageIDs {
		if values := v.stages[id].metrics[metric.ID]; values != nil {
			all = append(all, values.byIndex...)
			if !s.TaskID.Valid || values.max > largest {
				largest, s.StageID, s.StageAttempt, s.TaskID = values.max, id, v.stages[id].attempt, app.Some(values.maxTaskID)
			}
		}
	}
	for _, update := range v.driver {
		if update.ID == metric.ID {
			if all = append(all, update.Value); update.Value > largest {
				s.TaskID = app.Opt[int64]{}
			}
		}
	}
	updated = len(all) > 0
	// A size or time that was never set is negative, and an average 0.
	all = slices.DeleteFunc(all, func(value int64) bool {
		return metric.Type != "sum" && (value < 0 || (value == 0 && metric.Type == "average"))
	})
	slices.Sort(all)
	for _, value := range all {
		s.Sum += value
	}
	if s.N = int64(len(all)); s.N > 0 {
		s.Min, s.Median, s.Max = all[0], all[s.N/2], all[s.N-1]
	}
	return s, updated
}
