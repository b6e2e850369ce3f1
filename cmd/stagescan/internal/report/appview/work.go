package appview

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// QueryWork is a SQL execution with the sums of its stages.
type QueryWork struct {
	*app.Query
	Status  app.QueryStatus
	Reason  string         // for a failure: its own, or its first failed job's
	Millis  app.Opt[int64] // up to the log's end if it never finished
	Stages  []int          // indexes of the attempts that ran for it, the longest first
	Tasks   int64
	Metrics app.TaskMetrics
}

// WorkOf sums up one of an application's SQL executions.
func WorkOf(a *app.Application, q *app.Query) QueryWork {
	return sumUp(a, q, stagesByQuery(a)[q.ID])
}

// Queries sums up each of an application's SQL executions, by id.
func Queries(a *app.Application) []QueryWork {
	stages := stagesByQuery(a)
	return each(a.Queries, func(q *app.Query) QueryWork { return sumUp(a, q, stages[q.ID]) })
}

// stagesByQuery goes by the stages' own labels, which outlast the loss of a job's start.
func stagesByQuery(a *app.Application) map[int64][]int {
	stages := map[int64][]int{}
	for i := range a.Stages {
		if s := &a.Stages[i]; s.Ran() && s.QueryID.Valid {
			stages[s.QueryID.V] = append(stages[s.QueryID.V], i)
		}
	}
	return stages
}

func sumUp(a *app.Application, q *app.Query, stages []int) QueryWork {
	w := QueryWork{
		Query: q, Status: a.QueryStatus(q), Reason: q.Error, Stages: stages,
		Millis: app.Span{Start: q.StartedAt, End: cmp.Or(q.EndedAt, a.Lifetime().End)}.Millis(),
	}
	for _, id := range q.JobIDs {
		if w.Status == app.QueryFailed {
			w.Reason = cmp.Or(w.Reason, a.Job(id).FailureReason)
		}
	}
	for _, i := range stages {
		w.Tasks += a.Stages[i].Tasks.Seen()
		w.Metrics.Add(&a.Stages[i].Metrics)
	}
	sortLongestFirst(a, w.Stages)
	return w
}

// LongestQueries is [Queries], the longest first.
func LongestQueries(a *app.Application) []QueryWork {
	queries := Queries(a)
	slices.SortStableFunc(queries, func(x, y QueryWork) int { return cmp.Compare(y.Millis.V, x.Millis.V) })
	return queries
}

// BusiestExecutors lists executors by task time, the most first.
func BusiestExecutors(a *app.Application) []*app.Executor {
	executors := each(a.Executors, func(e *app.Executor) *app.Executor { return e })
	slices.SortStableFunc(executors, func(x, y *app.Executor) int { return cmp.Compare(y.TaskTimeMillis, x.TaskTimeMillis) })
	return executors
}

// ExecutorLife lasts to the application's end for an executor that was never removed.
func ExecutorLife(a *app.Application, e *app.Executor) app.Span {
	return app.Span{Start: e.AddedAt, End: cmp.Or(e.RemovedAt, a.Lifetime().End)}
}

// LongestPhase names the phase that took most of an operation, with its time. It is empty if no stage ran.
func LongestPhase(phases []app.Count) string {
	if len(phases) == 0 {
		return ""
	}
	phase := slices.MaxFunc(phases, func(a, b app.Count) int { return cmp.Compare(a.N, b.N) })
	return phase.Name + " " + humanize.Millis(phase.N)
}

// FindStage returns the index of the stage attempt with a name such as 3.1, or for 3 that stage's longest attempt.
func FindStage(a *app.Application, name string) (int, bool) {
	idText, attemptText, hasAttempt := strings.Cut(strings.TrimSpace(name), ".")
	id, idErr := strconv.Atoi(idText)
	attempt, attemptErr := strconv.Atoi(attemptText)
	if idErr != nil || (hasAttempt && attemptErr != nil) {
		return 0, false
	}
	if hasAttempt {
		return a.StageIndex(app.StageRef{ID: id, Attempt: attempt})
	}
	longest, to := a.Attempts(id)
	for i := longest; i < to; i++ {
		if Running(a, &a.Stages[i]).Millis().V > Running(a, &a.Stages[longest]).Millis().V {
			longest = i
		}
	}
	return longest, longest < to
}
