package history

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/plangraph"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

type executionData struct {
	ID              int64           `json:"id"`
	Status          app.QueryStatus `json:"status"`
	Description     string          `json:"description"`
	PlanDescription string          `json:"planDescription"`
	SubmissionTime  date            `json:"submissionTime"`
	Duration        int64           `json:"duration"`
	RunningJobIDs   []int           `json:"runningJobIds"`
	SuccessJobIDs   []int           `json:"successJobIds"`
	FailedJobIDs    []int           `json:"failedJobIds"`
	Nodes           []node          `json:"nodes"`
	Edges           []edge          `json:"edges"`
}

type node struct {
	NodeID    int            `json:"nodeId"`
	NodeName  string         `json:"nodeName"`
	CodegenID app.Opt[int64] `json:"wholeStageCodegenId,omitzero"`
	Metrics   []metric       `json:"metrics"`
}

type metric struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type edge struct {
	FromID int `json:"fromId"`
	ToID   int `json:"toId"`
}

func listQueries(r *request) (any, error) {
	queries := paged(r.run.App.Queries, r.count("offset", 0), r.count("length", 20))
	describe, err := r.queryDescriber(queries)
	return arrayOf(func(yield func(executionData) bool) {
		for i := range queries {
			if !yield(describe(&queries[i])) {
				return
			}
		}
	}), err
}

func oneQuery(r *request) (any, error) {
	id, err := r.number("query")
	if err != nil {
		return nil, err
	}
	query := r.run.App.Query(int64(id))
	if query == nil {
		return nil, live.NotFound("unknown query execution id: %d", id)
	}
	describe, err := r.queryDescriber([]app.Query{*query})
	return describe(query), err
}

// queryDescriber replays the log if the answer on some queries needs that.
func (r *request) queryDescriber(queries []app.Query) (func(*app.Query) executionData, error) {
	withNodes, withText, err := r.flag("details", true), r.flag("planDescription", true), r.err
	var details map[int64]app.QueryDetail
	if err == nil && len(queries) > 0 && (withNodes || withText) {
		details, err = r.run.QueryDetails(r.Context())
		for i := range queries {
			if _, logged := details[queries[i].ID]; err == nil && !logged {
				r.header.Set(PartialHeader, "from the snapshot: the log has lost queries since it was scanned")
			}
		}
	}
	return func(q *app.Query) executionData {
		data := newExecutionData(r.run.App, q)
		detail, logged := details[q.ID]
		if withText {
			data.PlanDescription = cmp.Or(detail.PlanText, outline(q.Plan))
		}
		if withNodes {
			data.addGraph(plangraph.Of(q.Plan), func(m *app.Metric) (string, bool) {
				if spread, updated := detail.Metrics[m.ID]; logged {
					return metricText(m.Type, spread), updated
				}
				return metricText(m.Type, app.MetricSpread{N: 1, Sum: m.UIValue.V}), m.UIValue.Valid && m.Type != "average"
			})
		}
		return data
	}, r.fallBack(err)
}

func newExecutionData(a *app.Application, q *app.Query) executionData {
	jobs := func(status app.JobStatus) []int {
		return slices.DeleteFunc(append([]int{}, q.JobIDs...), func(id int) bool { return a.Job(id).Status != status })
	}
	return executionData{
		ID: q.ID, Status: a.QueryStatus(q), Description: q.Description, SubmissionTime: date(q.StartedAt),
		Duration:      app.Span{Start: q.StartedAt, End: cmp.Or(q.EndedAt, a.LastEventAt)}.Millis().V,
		RunningJobIDs: jobs(app.JobRunning), SuccessJobIDs: jobs(app.JobSucceeded), FailedJobIDs: jobs(app.JobFailed), Nodes: []node{}, Edges: []edge{},
	}
}

func (d *executionData) addGraph(graph plangraph.Graph, textOf func(*app.Metric) (string, bool)) {
	for id, from := range slices.Backward(graph.Nodes) {
		n := node{NodeID: id, NodeName: strings.TrimSpace(from.Name), Metrics: []metric{}}
		if from.Codegen != plangraph.None {
			_, number, _ := strings.Cut(strings.TrimSpace(graph.Nodes[from.Codegen].Name), " (")
			codegenID, err := strconv.ParseInt(strings.TrimSuffix(number, ")"), 10, 64)
			n.CodegenID = app.Opt[int64]{V: codegenID, Valid: err == nil}
		}
		for i := range from.Metrics {
			if text, known := textOf(&from.Metrics[i]); known {
				n.Metrics = append(n.Metrics, metric{strings.TrimSpace(from.Metrics[i].Name), text})
			}
		}
		d.Nodes = append(d.Nodes, n)
	}
	for _, e := range graph.Edges {
		d.Edges = append(d.Edges, edge{e.From, e.To})
	}
}

// outline stands in for a plan's text, which a snapshot lacks.
func outline(plan app.Plan) string {
	const maxIndent = 100
	var text strings.Builder
	text.WriteString("== Physical Plan ==\n")
	depths := make([]int, len(plan))
	for i := range plan {
		if plan[i].Parent >= 0 {
			depths[i] = min(depths[plan[i].Parent]+1, maxIndent)
		}
		fmt.Fprintf(&text, "%s%s\n", strings.Repeat("  ", depths[i]), cmp.Or(plan[i].Description, plan[i].Name))
	}
	return text.String()
}
