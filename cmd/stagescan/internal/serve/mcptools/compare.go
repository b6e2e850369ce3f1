package mcptools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/compare"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

type comparisonQuestion struct {
	Run      string `json:"run" jsonschema:"An app_key, an application id, or a job_key for its latest run."`
	Baseline string `json:"baseline,omitempty" jsonschema:"Another run. Unless set, the most typical normal run of the same job."`
	Paging
}

type comparison struct {
	Run          listedRun       `json:"run"`
	Baseline     listedRun       `json:"baseline"`
	SameJob      bool            `json:"same_job" jsonschema:"If not, stages may match by chance."`
	Warnings     []string        `json:"warnings,omitempty"`
	Totals       map[string]pair `json:"totals"`
	Phases       map[string]pair `json:"phases_ms,omitempty"`
	SettingCount int             `json:"changed_setting_count"`
	Settings     []setting       `json:"changed_settings,omitempty" jsonschema:"The first ten."`
	ChangedPlans []int64         `json:"queries_with_another_plan,omitempty" jsonschema:"The first ten, by their ids in the run."`
	Stages       []stagePair     `json:"stages" jsonschema:"Matched by their work, the largest change first. Offset and limit page these."`
}

type pair struct {
	Baseline *int64 `json:"baseline,omitempty"`
	Run      *int64 `json:"run,omitempty"`
}

type setting struct {
	Key      string `json:"key"`
	Baseline string `json:"baseline"`
	Run      string `json:"run"`
}

type stagePair struct {
	Label    string `json:"label"`
	StageIDs []int  `json:"stage_ids,omitempty" jsonschema:"The first five, in the run."`
	Millis   pair   `json:"elapsed_ms"`
	Tasks    pair   `json:"tasks"`
	Records  pair   `json:"read_records"`
}

func compareRuns(ctx context.Context, state *live.State, in comparisonQuestion) (out comparison, next int, err error) {
	run, err := open(ctx, state, in.Run)
	if err != nil {
		return out, 0, err
	}
	if strings.TrimSpace(in.Baseline) == "" {
		usual, err := run.Usual(ctx)
		if err != nil || len(usual) == 0 {
			return out, 0, cmp.Or(err, live.BadRequest(errors.New("no other run of this job went normally; name a baseline")))
		}
		in.Baseline = usual[0].Key()
	}
	baseline, err := open(ctx, state, in.Baseline)
	if err != nil {
		return out, 0, err
	}
	c := compare.New(baseline.Analysis, run.Analysis)
	settings := slices.DeleteFunc(c.Settings, func(s compare.Setting) bool { return s.Volatile })
	plans := slices.DeleteFunc(c.Plans, func(p compare.Plan) bool { return !p.Changed })
	out = comparison{
		Run: newListedRun(run.Entry), Baseline: newListedRun(baseline.Entry), SameJob: c.SameJob, Warnings: texts(slices.Concat(c.Runs.A.Warnings, c.Runs.B.Warnings)),
		Totals: pairsOf(c.Totals), Phases: pairsOf(c.Phases), SettingCount: len(settings),
		Settings: firstOf(settings, defaultLimit, func(s *compare.Setting) setting {
			return setting{text(s.Key), text(s.A.Or("(not set)")), text(s.B.Or("(not set)"))}
		}),
		ChangedPlans: firstOf(plans, defaultLimit, func(p *compare.Plan) int64 { return p.B.QueryID }),
	}
	out.Stages, next, err = pageOf(c.Stages, in.Paging, newStagePair)
	return out, next, err
}

func pairsOf(measures []compare.Measure) map[string]pair {
	pairs := map[string]pair{}
	for _, m := range measures {
		pairs[m.Name] = pair{known(m.A), known(m.B)}
	}
	return pairs
}

func newStagePair(s *compare.Stage) stagePair {
	both := func(of func(*compare.StageWork) int64) pair {
		side := func(w *compare.StageWork) *int64 {
			if w == nil {
				return nil
			}
			return new(of(w))
		}
		return pair{side(s.A), side(s.B)}
	}
	p := stagePair{
		Label:  text(cmp.Or(s.B, s.A).Label),
		Millis: both(func(w *compare.StageWork) int64 { return w.ElapsedMillis }), Tasks: both(func(w *compare.StageWork) int64 { return w.Tasks }),
		Records: both(func(w *compare.StageWork) int64 { return w.ReadRecords }),
	}
	if s.B != nil {
		p.StageIDs = s.B.StageIDs[:min(len(s.B.StageIDs), listed)]
	}
	return p
}
