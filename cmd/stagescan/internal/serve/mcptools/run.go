package mcptools

import (
	"context"
	"fmt"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

// open returns the run with a key or an id, or else a job's latest.
func open(ctx context.Context, state *live.State, name string) (*live.Run, error) {
	entry := state.Named(strings.TrimSpace(name))
	if entry == nil {
		return nil, live.BadRequest(fmt.Errorf("%q is not in the dataset, or fits several jobs; find_runs lists what fits", name))
	}
	return state.OpenRecent(ctx, entry)
}

type runQuestion struct {
	Run string `json:"run" jsonschema:"An app_key, an application id, or a job_key for its latest run."`
	Paging
}

type explanation struct {
	Run           listedRun  `json:"run"`
	OutcomeReason string     `json:"outcome_reason"`
	Warnings      []string   `json:"warnings,omitempty" jsonschema:"What the log lacks."`
	BusyMillis    *int64     `json:"busy_core_ms,omitempty"`
	NoJobMillis   *int64     `json:"no_job_ms,omitempty" jsonschema:"Time in which only the driver worked."`
	Errors        []runError `json:"errors,omitempty" jsonschema:"The first five."`
	Findings      []finding  `json:"findings,omitempty" jsonschema:"The five that would save most."`
	Queries       []query    `json:"longest_queries,omitempty"`
	StageCount    int        `json:"stage_count"`
	Stages        []stage    `json:"stages" jsonschema:"The longest first. Offset and limit page these."`
}

type runError struct {
	Message string   `json:"message"`
	Count   int64    `json:"count"`
	Places  []string `json:"places,omitempty"`
}

type finding struct {
	Kind         string `json:"kind"`
	Subject      string `json:"subject,omitempty"`
	Evidence     string `json:"evidence"`
	Advice       string `json:"advice"`
	Setting      string `json:"setting,omitempty"`
	SavingMillis *int64 `json:"estimated_saving_core_ms,omitempty"`
}

type query struct {
	ID          int64  `json:"query_id"`
	Description string `json:"description"`
	Status      string `json:"status"`
	Millis      *int64 `json:"duration_ms,omitempty"`
}

type stage struct {
	Stage          string   `json:"stage" jsonschema:"Its id and attempt."`
	Label          string   `json:"label"`
	Phase          string   `json:"phase,omitempty" jsonschema:"Its step in a write to a Hudi, Delta or Iceberg table."`
	Status         string   `json:"status"`
	Reason         string   `json:"failure_reason,omitempty"`
	Millis         *int64   `json:"duration_ms,omitempty"`
	Tasks          *int64   `json:"tasks,omitempty"`
	TaskTimeMillis *int64   `json:"task_time_ms,omitempty"`
	Skew           *float64 `json:"skew,omitempty" jsonschema:"The slowest task's time over the median."`
	ReadBytes      *int64   `json:"read_bytes,omitempty"`
	SpilledBytes   *int64   `json:"disk_spilled_bytes,omitempty"`
}

func newStage(run *live.Run, i int) stage {
	s, m := &run.App.Stages[i], &run.App.Stages[i].Metrics
	skew := s.TaskTimeMillis.Skew()
	skew.V = rounded(skew.V)
	out := stage{
		Stage: s.Ref().String(), Label: text(run.Identity.Stages[i].Label), Status: appview.StatusWord(s.Status, s.FailureReason), Reason: text(appview.Headline(s.FailureReason)),
		Millis: known(appview.Running(run.App, s).Millis()), Tasks: known(s.Sum(s.Tasks.Seen())), TaskTimeMillis: known(s.Sum(m.TaskTimeMillis)), Skew: known(skew),
		ReadBytes: known(s.Sum(m.ReadBytes())), SpilledBytes: known(s.Sum(m.DiskSpilledBytes)),
	}
	out.Phase = string(run.Lakehouse.Stage(i).Phase)
	return out
}

func explainRun(ctx context.Context, state *live.State, in runQuestion) (out explanation, next int, err error) {
	run, err := open(ctx, state, in.Run)
	if err != nil {
		return out, 0, err
	}
	usage, stages := &run.App.Usage, appview.LongestStages(run.App)
	out = explanation{
		Run: newListedRun(run.Entry), OutcomeReason: text(run.Outcome.Reason), Warnings: texts(appview.Warnings(run.App)),
		BusyMillis: known(usage.Sum(usage.BusyCoreMillis)), NoJobMillis: known(usage.NoJobMillis), StageCount: len(stages),
		Errors: firstOf(appview.Errors(run.App), listed, func(e *appview.Error) runError {
			return runError{text(e.Headline), e.Count, firstOf(e.Places, listed, func(p *appview.Place) string { return text(p.String()) })}
		}),
		Findings: firstOf(run.Findings, listed, func(f *app.Finding) finding {
			return finding{string(f.Kind), text(appview.Subject(f)), text(f.Evidence), text(f.Advice), f.Setting, known(f.RecoverableCoreMillis)}
		}),
		Queries: firstOf(appview.LongestQueries(run.App), 3, func(q *appview.QueryWork) query {
			return query{q.ID, text(q.Description), appview.StatusWord(q.Status, q.Reason), known(q.Millis)}
		}),
	}
	out.Run.InputBytes = known(usage.Sum(usage.Metrics.InputBytes))
	out.Stages, next, err = pageOf(stages, in.Paging, func(i *int) stage { return newStage(run, *i) })
	return out, next, err
}

type stageQuestion struct {
	Run   string `json:"run" jsonschema:"An app_key or an application id."`
	Stage string `json:"stage" jsonschema:"Such as 3.0, or 3 for its longest attempt."`
}

type stageExplanation struct {
	Stage      stage      `json:"stage"`
	TaskMillis *spread    `json:"task_ms,omitempty" jsonschema:"Over successful tasks."`
	ReadBytes  *spread    `json:"task_read_bytes,omitempty"`
	Slowest    []task     `json:"slowest_tasks,omitempty"`
	Failed     []task     `json:"first_failed_tasks,omitempty"`
	Executors  []executor `json:"busiest_executors,omitempty"`
}

type spread struct {
	Min    int64 `json:"min"`
	Median int64 `json:"median"`
	P95    int64 `json:"p95"`
	Max    int64 `json:"max"`
}

func newSpread(s app.Spread) *spread {
	return known(app.Opt[spread]{V: spread{s.Min, s.P50, s.P95, s.Max}, Valid: s.N > 0})
}

type task struct {
	ID        int64  `json:"task_id"`
	Executor  string `json:"executor"`
	Host      string `json:"host"`
	Millis    int64  `json:"time_ms"`
	ReadBytes *int64 `json:"read_bytes,omitempty"`
	Error     string `json:"error,omitempty"`
}

func newTask(t *app.Task) task {
	return task{t.ID, text(t.ExecutorID), text(t.Host), t.TimeMillis, known(app.Opt[int64]{V: t.ReadBytes, Valid: t.Error == ""}), text(appview.Headline(t.Error))}
}

type executor struct {
	Executor string `json:"executor"`
	Host     string `json:"host"`
	Tasks    int64  `json:"tasks"`
	Failed   int64  `json:"failed_tasks"`
	Millis   int64  `json:"task_time_ms"`
}

func explainStage(ctx context.Context, state *live.State, in stageQuestion) (out stageExplanation, _ int, err error) {
	run, err := open(ctx, state, in.Run)
	if err != nil {
		return out, 0, err
	}
	i, found := appview.FindStage(run.App, in.Stage)
	if !found {
		return out, 0, live.BadRequest(fmt.Errorf("the run has no stage %q", in.Stage))
	}
	s := &run.App.Stages[i]
	return stageExplanation{
		newStage(run, i), newSpread(s.TaskTimeMillis), newSpread(s.ReadBytes), firstOf(s.SlowestTasks(), listed, newTask), firstOf(s.FailedTasks, listed, newTask),
		firstOf(s.ByExecutor, listed, func(w *app.ExecutorWork) executor {
			return executor{text(w.ExecutorID), text(w.Host), w.Ended(), w.Failed, w.TaskTimeMillis}
		}),
	}, 0, nil
}
