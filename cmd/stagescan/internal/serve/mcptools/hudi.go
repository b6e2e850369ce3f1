package mcptools

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

type hudiQuestion struct {
	Run   string `json:"run,omitempty" jsonschema:"An app_key, an application id, or a job_key for its latest run. Unless set, the answer is by table."`
	Table string `json:"table,omitempty" jsonschema:"A part of a table's name or path."`
	Scope
}

type hudiWork struct {
	Total   int          `json:"total"`
	Work    []hudiPhased `json:"work" jsonschema:"The longest first."`
	Caveats []string     `json:"caveats,omitempty" jsonschema:"How far to trust the attribution."`
}

// hudiPhased is one operation of a run, or all operations on a table.
type hudiPhased struct {
	Table      string           `json:"table"`
	Path       string           `json:"path,omitempty"`
	Operation  string           `json:"operation,omitempty"`
	Instant    string           `json:"instant,omitempty"`
	Failed     bool             `json:"failed,omitempty"`
	Operations int              `json:"operations,omitempty"`
	Millis     *int64           `json:"duration_ms,omitempty"`
	Phases     map[string]int64 `json:"phases_ms" jsonschema:"DRIVER is the time in which none of its stages ran."`
}

func hudiPhases(ctx context.Context, state *live.State, in hudiQuestion) (out hudiWork, next int, err error) {
	var all []hudiPhased
	if strings.TrimSpace(in.Run) != "" {
		all, out.Caveats, err = phasesOfRun(ctx, state, in.Run)
	} else {
		all, err = phasesOfTables(ctx, state, in.Scope)
	}
	if err != nil {
		return out, 0, err
	}
	part := strings.ToLower(strings.TrimSpace(in.Table))
	all = slices.DeleteFunc(all, func(w hudiPhased) bool { return !strings.Contains(strings.ToLower(w.Table+"\n"+w.Path), part) })
	out.Total = len(all)
	out.Work, next, err = pageOf(all, in.Paging, func(w *hudiPhased) hudiPhased { return *w })
	return out, next, err
}

func phasesOfRun(ctx context.Context, state *live.State, name string) (all []hudiPhased, caveats []string, err error) {
	run, err := open(ctx, state, name)
	if err != nil {
		return nil, nil, err
	}
	if run.Hudi == nil {
		return nil, nil, live.BadRequest(errors.New("the run's log shows no Hudi write or table service"))
	}
	spans := slices.Clone(run.Hudi.Spans)
	slices.SortStableFunc(spans, func(a, b app.HudiSpan) int { return cmp.Compare(b.Millis().V, a.Millis().V) })
	return firstOf(spans, len(spans), func(s *app.HudiSpan) hudiPhased {
		phases := map[string]int64{fleet.DriverPhase: s.DriverMillis}
		for _, phase := range s.PhaseMillis {
			phases[phase.Name] = phase.N
		}
		return hudiPhased{
			Table: text(s.Table), Path: text(s.BasePath), Operation: text(cmp.Or(s.WriteType, string(s.Operation))), Instant: text(s.Instant),
			Failed: s.Failed, Millis: known(s.Millis()), Phases: phases,
		}
	}), texts(run.Hudi.Caveats), nil
}

func phasesOfTables(ctx context.Context, state *live.State, scope Scope) ([]hudiPhased, error) {
	report, err := scope.report(ctx, state)
	if err != nil {
		return nil, err
	}
	return firstOf(report.HudiWriters, len(report.HudiWriters), func(w *fleet.HudiWriter) hudiPhased {
		return hudiPhased{Table: text(w.Name), Path: text(w.Path), Operations: w.Operations, Millis: &w.Millis, Phases: w.PhaseMillis}
	}), nil
}
