package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
)

const (
	second = 1000
	minute = 60 * second
	gib    = 1 << 30

	testCores          = 40
	testStart app.Time = 1_700_000_000_000
)

// run builds a synthetic application: stages one after another, on one executor.
type run struct {
	app.Analysis
	now    app.Time
	result Result
}

func newRun() *run {
	r := &run{now: testStart}
	r.App = &app.Application{SparkVersion: "3.5.1", StartedAt: testStart, Completed: true}
	r.App.Executors = []app.Executor{{ID: "1", Cores: app.Some[int64](testCores), AddedAt: testStart, MemoryBytes: app.Some[int64](16 * gib), Tasks: 1}}
	r.Identity.JobKeySource = app.JobFromName
	return r
}

// set takes settings as key=value.
func (r *run) set(settings ...string) {
	all := &r.App.Environment.Spark
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		*all = append(*all, app.Property{Key: key, Value: value})
	}
	slices.SortFunc(*all, func(a, b app.Property) int { return strings.Compare(a.Key, b.Key) })
}

// addHost adds an executor that has run a task, and holds no core.
func (r *run) addHost(name string, standing app.Standing) {
	r.App.Executors[0].Host = "first"
	r.App.Executors = append(r.App.Executors, app.Executor{ID: name, Host: name, Tasks: 1, Standing: standing})
}

// scan adds a stage that reads the files under a path.
func (r *run) scan(path string, bytes int64) *app.Stage {
	s := r.stage(testCores, minute)
	s.RDDs, s.Metrics.InputBytes, s.Metrics.InputRecords = []app.RDD{{Name: path, CallSite: "textFile at Job.scala:7"}}, bytes, 1_000_000
	return s
}

// join adds a query whose join makes some rows of two inputs.
func (r *run) join(rows, left, right int64) {
	r.stage(testCores, minute)
	r.operator("SortMergeJoin", map[string]int64{app.OutputRows: rows}).Children = []int{1, 2}
	plan := &r.App.Queries[0].Plan
	for i, n := range []int64{left, right} {
		*plan = append(*plan, app.PlanNode{Name: "Scan", Metrics: []app.Metric{{ID: int64(10 + i), Name: app.OutputRows, Value: app.Some(n)}}})
	}
}

// stage adds a stage of equal tasks. The result is good until the next is added.
func (r *run) stage(tasks, taskMillis int64) *app.Stage {
	s := app.Stage{ID: len(r.App.Stages), Status: app.StageComplete, NumTasks: tasks, SubmittedAt: r.now}
	r.now += app.Time((tasks + testCores - 1) / testCores * taskMillis)
	s.CompletedAt = r.now
	s.Tasks = app.TaskCounts{Started: tasks, Complete: tasks, Distinct: tasks}
	s.Metrics = app.TaskMetrics{TaskTimeMillis: tasks * taskMillis, ExecutorRunMillis: tasks * taskMillis}
	s.TaskTimeMillis = app.Spread{N: tasks, P50: taskMillis, Max: taskMillis}
	s.ReadBytes, s.Slowest.ReadBytes = app.Spread{N: tasks, P50: 1 << 20}, 1<<20
	r.App.Stages = append(r.App.Stages, s)
	r.Identity.Stages = append(r.Identity.Stages, app.StageIdentity{Key: fmt.Sprint("key", s.ID)})
	return &r.App.Stages[s.ID]
}

// stretch makes one task of the latest stage end later than the rest.
func (r *run) stretch(millis int64) *app.Stage {
	s := &r.App.Stages[len(r.App.Stages)-1]
	r.now += app.Time(millis)
	s.CompletedAt = r.now
	s.TaskTimeMillis.Max += millis
	s.Metrics.TaskTimeMillis += millis
	return s
}

// gap lets time pass with no job running.
func (r *run) gap(millis int64) {
	usage := &r.App.Usage
	usage.Gaps = append(usage.Gaps, app.Gap{Span: app.Span{Start: r.now, End: r.now + app.Time(millis)}, HeldCoreMillis: app.Some(millis * testCores)})
	usage.NoJobMillis = app.Some(usage.NoJobMillis.V + millis)
	r.now += app.Time(millis)
}

// operator adds a query of one operator, which ran in stage 0.
func (r *run) operator(name string, metrics map[string]int64) *app.PlanNode {
	node := app.PlanNode{Name: name, Parent: -1, StageIDs: []int{0}}
	for name, value := range metrics {
		node.Metrics = append(node.Metrics, app.Metric{ID: int64(len(node.Metrics)), Name: name, Value: app.Some(value)})
	}
	r.App.Queries = append(r.App.Queries, app.Query{StartedAt: testStart, EndedAt: r.now, Plan: app.Plan{node}})
	r.Identity.Queries = append(r.Identity.Queries, app.QueryIdentity{Key: name})
	return &r.App.Queries[0].Plan[0]
}

// begin opens a span on the Hudi table "trips".
func (r *run) begin(op app.HudiOperation, writeType string) *app.HudiSpan {
	if r.Hudi == nil {
		r.Hudi = &app.Hudi{Version: "1.2.0", Tables: []app.HudiTable{{Name: "trips", Type: "MERGE_ON_READ"}}}
	}
	r.Hudi.Spans = append(r.Hudi.Spans, app.HudiSpan{Span: app.Span{Start: r.now, End: r.now}, Table: "trips", Operation: op, WriteType: writeType})
	return &r.Hudi.Spans[len(r.Hudi.Spans)-1]
}

// step adds a stage to the open span.
func (r *run) step(phase app.Phase, subPhase string, tasks, taskMillis int64) *app.Stage {
	s, n := r.stage(tasks, taskMillis), len(r.Hudi.Spans)-1
	s.ParentIDs = []int{s.ID - 1}
	span := &r.Hudi.Spans[n]
	span.Stages, span.End = append(span.Stages, s.ID), r.now
	span.PhaseMillis = append(span.PhaseMillis, app.Count{Name: string(phase), N: s.DurationMillis().V})
	r.Hudi.Stages = append(r.Hudi.Stages, app.HudiStage{Table: "trips", Operation: span.Operation, Phase: phase, SubPhase: subPhase, Span: app.Some(n)})
	return s
}

// commit adds a write whose stages of one kind take percent of its 1,000 seconds.
func (r *run) commit(writeType string, phase app.Phase, subPhase string, percent int64) (*app.HudiSpan, *app.Stage) {
	span := r.begin(app.OpWrite, writeType)
	r.step(app.PhaseSource, "", testCores, 1).Metrics.ShuffleWriteRecords = 1000
	r.step(app.PhaseDataWrite, "", testCores, (100-percent)*10*second)
	return span, r.step(phase, subPhase, testCores, percent*10*second)
}

// service adds a write and a table service that takes percent of their 1,000 seconds.
func (r *run) service(op app.HudiOperation, percent int64) {
	r.begin(app.OpWrite, "upsert")
	r.step(app.PhaseDataWrite, "", testCores, (100-percent)*10*second)
	r.begin(op, "")
	r.step(app.PhaseExecution, "", testCores, percent*10*second)
}

func (r *run) find() ([]app.Finding, []app.Withheld) {
	r.App.EndedAt = r.now
	usage := &r.App.Usage
	for i := range r.App.Stages {
		usage.Metrics.Add(&r.App.Stages[i].Metrics)
		usage.Tasks.Add(&r.App.Stages[i].Tasks)
	}
	usage.BusyCoreMillis = usage.Metrics.TaskTimeMillis
	usage.AllocatedCoreMillis = app.Some(testCores * int64(r.now-testStart))
	usage.IdleCoreMillis = app.Some(usage.AllocatedCoreMillis.V - usage.BusyCoreMillis)
	r.Platform = conf.PlatformOf(&r.Analysis)
	r.result = Find(&r.Analysis, Defaults(), nil)
	return r.result.Findings, r.result.Withheld
}
