package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// DearQuery is a statement that a job ran, once or again and again.
type DearQuery struct {
	JobKey     string   `json:"job_key"`
	QueryKey   string   `json:"query_key"`
	Operation  string   `json:"operation"`
	Target     string   `json:"target"`
	Sources    []string `json:"sources"`
	Executions int      `json:"executions"`
	TaskMillis int64    `json:"task_time_ms"`
	// The dearest execution.
	AppKey  string         `json:"app_key"`
	QueryID app.Opt[int64] `json:"query_id"`

	dearest int64
}

// statementRow is what the rows of one statement share. They are adjacent.
type statementRow struct {
	run       *Run
	id        app.Opt[int64]
	startedAt app.Time
	key       string
	millis    int64
}

// statementRanking groups statements by their key and their tables, since all MERGEs have one key.
type statementRanking struct {
	queries groups[[5]string, DearQuery]

	current           statementRow
	operation, target string
	sources           []string
}

func (r *statementRanking) add(s statementRow, x *access) {
	if s != r.current {
		r.flush()
		r.current = s
	}
	if x.isRead() {
		r.sources = append(r.sources, x.name)
	} else if !x.forWrite && (r.target == "" || x.name < r.target) {
		r.operation, r.target = x.operation, x.name
	}
}

func (r *statementRanking) flush() {
	s := r.current
	if s.run == nil {
		return
	}
	slices.Sort(r.sources)
	sources := slices.Compact(r.sources)
	q := r.queries.at([...]string{s.run.jobKey, s.key, r.operation, r.target, strings.Join(sources, "\x00")})
	if q.Executions == 0 {
		*q = DearQuery{JobKey: s.run.jobKey, QueryKey: s.key, Operation: r.operation, Target: r.target, Sources: append([]string{}, sources...), dearest: -1}
	}
	if q.Executions, q.TaskMillis = q.Executions+1, q.TaskMillis+s.millis; s.millis > q.dearest {
		q.dearest, q.AppKey, q.QueryID = s.millis, s.run.Key, s.id
	}
	r.current, r.operation, r.target, r.sources = statementRow{}, "", "", r.sources[:0]
}

func (r *statementRanking) ranked() []DearQuery {
	r.flush()
	return top(r.queries.sorted(func(x, y DearQuery) int {
		return cmp.Or(cmp.Compare(y.TaskMillis, x.TaskMillis), strings.Compare(x.JobKey, y.JobKey), strings.Compare(x.QueryKey, y.QueryKey),
			strings.Compare(x.Operation, y.Operation), strings.Compare(x.Target, y.Target), slices.Compare(x.Sources, y.Sources))
	}))
}
