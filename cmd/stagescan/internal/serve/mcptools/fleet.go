package mcptools

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

// Window is a stretch of time. Like [Paging], it is exported to be embedded.
type Window struct {
	Since string `json:"since,omitempty" jsonschema:"A date (2026-01-31), a time (2026-01-31T08:00Z) or an age (36h, 7d)."`
	Until string `json:"until,omitempty" jsonschema:"Like since. A date includes its whole day."`
}

func (w Window) times() (since, until time.Time, err error) {
	return live.ParseWindow(w.Since, w.Until)
}

// Scope narrows the fleet. Without a window it covers the 30 days up to the newest data.
type Scope struct {
	Window
	Team string `json:"team,omitempty"`
	User string `json:"user,omitempty"`
	Paging
}

func (s Scope) report(ctx context.Context, state *live.State) (*fleet.Report, error) {
	since, until, err := s.times()
	if err != nil {
		return nil, err
	}
	return state.Report(ctx, since, until, fleet.Filter{Team: strings.TrimSpace(s.Team), User: strings.TrimSpace(s.User)})
}

type regressions struct {
	AsOf        string       `json:"as_of" jsonschema:"The newest event. Verdicts are those of that moment."`
	Total       int          `json:"total"`
	JudgedJobs  int          `json:"judged_jobs" jsonschema:"Jobs with enough history. A regression in another would not be noticed."`
	Jobs        int          `json:"jobs"`
	Regressions []regression `json:"regressions"`
	Notes       []string     `json:"notes,omitempty"`
}

type regression struct {
	JobKey      string       `json:"job_key"`
	Team        string       `json:"team,omitempty"`
	Kind        string       `json:"kind" jsonschema:"spike for one slow run, lasting for several."`
	Ongoing     bool         `json:"ongoing"`
	Muted       bool         `json:"muted,omitempty"`
	Since       string       `json:"since"`
	Metric      string       `json:"metric"`
	Millis      int64        `json:"value_ms"`
	UsualMillis int64        `json:"usual_ms"`
	Ratio       float64      `json:"ratio"`
	Cause       string       `json:"cause"`
	Evidence    []string     `json:"evidence,omitempty"`
	Table       string       `json:"table,omitempty" jsonschema:"Set where commits of this table were compared, and not runs."`
	Stages      []grownStage `json:"stages,omitempty"`
	Phases      []string     `json:"phases,omitempty" jsonschema:"Those that grew most."`
	AppKey      string       `json:"app_key" jsonschema:"The first slow run."`
}

type grownStage struct {
	StageID int     `json:"stage_id"`
	Label   string  `json:"label"`
	Share   float64 `json:"share_of_increase"`
}

func newRegression(r *fleet.Regression) regression {
	return regression{
		JobKey: text(r.JobKey), Team: text(r.Team), Kind: r.Kind, Ongoing: r.Ongoing, Muted: r.Muted, Since: r.StartedAt.Format(time.RFC3339),
		Metric: r.Metric, Millis: r.Millis, UsualMillis: r.BaselineMillis, Ratio: rounded(r.Ratio), Cause: string(r.Cause),
		Evidence: firstOf(r.Evidence, 3, func(e *fleet.Evidence) string { return text(e.Text) }),
		Table:    text(r.Table), AppKey: r.Runs[0].AppKey,
		Stages: firstOf(r.Stages, 3, func(s *regress.StageChange) grownStage {
			return grownStage{s.ID, text(cmp.Or(s.Label, s.Name)), rounded(s.Share)}
		}),
		Phases: firstOf(r.Phases, 3, func(p *regress.PhaseChange) string { return p.Phase }),
	}
}

func asOf(r *fleet.Report) string { return moment(app.Time(max(r.AsOf.UnixMilli(), 0))) }

func whatRegressed(ctx context.Context, state *live.State, in Scope) (out regressions, next int, err error) {
	report, err := in.report(ctx, state)
	if err != nil {
		return out, 0, err
	}
	out = regressions{AsOf: asOf(report), Total: len(report.Regressions), JudgedJobs: report.JudgedJobs, Jobs: report.Totals.Jobs, Notes: texts(report.Notes)}
	out.Regressions, next, err = pageOf(report.Regressions, in.Paging, newRegression)
	return out, next, err
}

type incidents struct {
	AsOf      string     `json:"as_of"`
	Total     int        `json:"total"`
	Incidents []incident `json:"incidents"`
	Notes     []string   `json:"notes,omitempty"`
}

type incident struct {
	JobKey    string `json:"job_key"`
	Team      string `json:"team,omitempty"`
	Kind      string `json:"kind"`
	At        string `json:"at"`
	Runs      int    `json:"runs"`
	Reason    string `json:"reason"`
	Error     string `json:"error,omitempty" jsonschema:"With numbers and paths masked. explain_run has the real message."`
	Recovered bool   `json:"recovered,omitempty"`
	Muted     bool   `json:"muted,omitempty"`
	AppKey    string `json:"app_key"`
}

func whatFailed(ctx context.Context, state *live.State, in Scope) (out incidents, next int, err error) {
	report, err := in.report(ctx, state)
	if err != nil {
		return out, 0, err
	}
	out = incidents{AsOf: asOf(report), Total: len(report.Incidents), Notes: texts(report.Notes)}
	out.Incidents, next, err = pageOf(report.Incidents, in.Paging, func(i *fleet.Incident) incident {
		return incident{text(i.JobKey), text(i.Team), string(i.Kind), i.At.Format(time.RFC3339), i.Runs, text(i.Reason), text(i.Signature), i.Recovered, i.Muted, i.AppKey}
	})
	return out, next, err
}

type search struct {
	Words   string `json:"words,omitempty" jsonschema:"Each must be a part of the run's name, id, job, user, team or tables."`
	User    string `json:"user,omitempty"`
	Team    string `json:"team,omitempty"`
	Table   string `json:"table,omitempty" jsonschema:"A part of the name of a table that it read or wrote."`
	Outcome string `json:"outcome,omitempty" jsonschema:"succeeded, failed, killed, running or unknown."`
	Window
	Paging
}

type runList struct {
	Runs []listedRun `json:"runs"`
}

type listedRun struct {
	AppKey     string `json:"app_key"`
	AppID      string `json:"app_id"`
	Name       string `json:"name,omitempty"`
	JobKey     string `json:"job_key,omitempty"`
	User       string `json:"user,omitempty"`
	Team       string `json:"team,omitempty"`
	Outcome    string `json:"outcome"`
	StartedAt  string `json:"started_at,omitempty"`
	WallMillis *int64 `json:"wall_ms,omitempty"`
	CoreMillis *int64 `json:"core_ms,omitempty" jsonschema:"Cores held times their time."`
	InputBytes *int64 `json:"input_bytes,omitempty"`
	Slow       bool   `json:"slow,omitempty"`
}

func newListedRun(e *index.Entry) listedRun {
	t := e.Traits()
	return listedRun{
		AppKey: e.Key(), AppID: text(e.ID), Name: text(e.Name), JobKey: text(t.JobKey), User: text(t.User), Team: text(t.Team), Outcome: string(t.Outcome),
		StartedAt: moment(e.StartedAt), WallMillis: known(e.WallMillis()), CoreMillis: known(e.AllocatedCoreMillis),
	}
}

func findRuns(_ context.Context, state *live.State, in search) (out runList, next int, err error) {
	query := index.Query{Text: in.Words, User: in.User, Team: in.Team, Table: in.Table}
	if query.Since, query.Until, err = in.times(); err != nil {
		return out, 0, err
	}
	if query.Outcome, err = index.ParseOutcome(in.Outcome); err != nil {
		return out, 0, live.BadRequest(err)
	}
	paging, err := in.checked()
	if err != nil {
		return out, 0, err
	}
	found, more := state.Page(query, paging.Offset, paging.Limit)
	if more {
		next = paging.Offset + paging.Limit
	}
	return runList{firstOf(found, len(found), func(e **index.Entry) listedRun { return newListedRun(*e) })}, next, nil
}

type jobQuestion struct {
	Job string `json:"job" jsonschema:"A job_key, or the name, id or app_key of one of its runs."`
	Window
	Paging
}

type history struct {
	JobKey           string       `json:"job_key"`
	Runs             int          `json:"runs_in_window"`
	FailedRuns       int          `json:"failed_runs"`
	MedianWallMillis *int64       `json:"median_wall_ms,omitempty"`
	NotJudged        string       `json:"not_judged,omitempty" jsonschema:"Why a regression would not be noticed."`
	Regressions      []regression `json:"regressions,omitempty"`
	Advice           []advice     `json:"advice,omitempty" jsonschema:"One for each set of arguments."`
	History          []listedRun  `json:"runs"`
}

type advice struct {
	Arguments string   `json:"arguments,omitempty"`
	Conf      []string `json:"conf,omitempty" jsonschema:"Arguments for spark-submit."`
	Notes     []string `json:"notes,omitempty" jsonschema:"Evidence, predictions, and why the rest stays."`
}

func newAdvice(a *fleet.Advice) advice {
	notes := append(a.Reasons(), a.FlagsNote())
	if a.Predicted.Valid {
		notes = append(notes, a.Outlook(a.Predicted.V))
	}
	if a.Fix.Valid {
		notes = append(notes, a.Fix.V.Text, a.Outlook(a.Fix.V.Effect))
	}
	for _, k := range a.Kept {
		notes = append(notes, k.String())
	}
	return advice{text(a.Arguments), a.Conf, texts(slices.DeleteFunc(notes, func(note string) bool { return note == "" }))}
}

func jobHistory(ctx context.Context, state *live.State, in jobQuestion) (out history, next int, err error) {
	since, until, err := in.times()
	if err != nil {
		return out, 0, err
	}
	run := state.Named(strings.TrimSpace(in.Job))
	if run == nil {
		return out, 0, live.BadRequest(fmt.Errorf("no one job has the key or name %q; find_runs lists those that fit", in.Job))
	}
	report, err := state.JobReport(ctx, run, since, until)
	if err != nil {
		return out, 0, err
	}
	out = history{JobKey: text(report.Job), Regressions: firstOf(report.Regressions, listed, newRegression), Advice: firstOf(report.Advice, 3, newAdvice)}
	var runs []*fleet.Run
	if i := slices.IndexFunc(report.Jobs, func(j fleet.Job) bool { return j.Key == report.Job }); i >= 0 {
		job := &report.Jobs[i]
		out.Runs, out.FailedRuns, out.MedianWallMillis, runs = len(job.Runs), job.FailedApps, known(job.MedianWallMillis), slices.Clone(job.Runs)
	}
	if len(report.Unjudged) > 0 {
		out.NotJudged = text(report.Unjudged[0].Reason)
	}
	slices.Reverse(runs)
	slow := report.SlowRuns()
	out.History, next, err = pageOf(runs, in.Paging, func(run **fleet.Run) listedRun {
		r := *run
		return listedRun{
			AppKey: r.Key, AppID: text(r.ID), Outcome: string(r.Outcome), StartedAt: moment(r.StartedAt),
			WallMillis: known(r.WallMillis), CoreMillis: known(r.AllocatedCoreMillis), InputBytes: known(r.InputBytes), Slow: slow[r.Key],
		}
	})
	return out, next, err
}
