// Package appview shows one application as terminal text or as JSON.
//
// Both follow the draft event-log analyzer of Apache Hudi, so that its users'
// habits and scripts carry over, and add to it.
package appview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/internal/humanize"
)

// Attribution returns what is known of stage i, in the shape that Hudi's has. Outside any table's work it is UNKNOWN.
func Attribution(analysis *app.Analysis, i int) *app.HudiStage {
	if s := analysis.Lakehouse.Stage(i); s.Phase != "" && s.Table.Format != app.FormatHudi {
		return &app.HudiStage{Table: s.Table.String(), Operation: app.HudiOperation(s.Operation), OperationSource: "plan", Phase: s.Phase, PhaseSource: "plan"}
	}
	return hudiAttribution(analysis, i)
}

// hudiAttribution keeps to Hudi's words, as the fields of its envelope must.
func hudiAttribution(analysis *app.Analysis, i int) *app.HudiStage {
	if analysis.Hudi == nil || analysis.Hudi.Stages[i].Phase == "" {
		return &unattributed
	}
	return &analysis.Hudi.Stages[i]
}

var unattributed = app.HudiStage{Operation: app.OpUnknown, OperationSource: "none", Phase: app.PhaseUnknown, PhaseSource: "none"}

// Running returns the time that a stage ran, up to the log's end if it never finished.
func Running(a *app.Application, s *app.Stage) app.Span {
	return app.Span{Start: s.SubmittedAt, End: cmp.Or(s.CompletedAt, a.Lifetime().End)}
}

// Group sums the stages of one operation or phase.
type Group struct {
	Name          string
	Stages, Tasks int64
	// StageMillis adds up finished stages, so overlaps count twice. ElapsedMillis
	// is the time during which any of the stages ran, unfinished ones too.
	StageMillis, ElapsedMillis int64
	Share                      app.Opt[float64] // of all groups' StageMillis
	Metrics                    app.TaskMetrics
}

// Operations groups the stages that ran by operation, the longest first.
func Operations(analysis *app.Analysis) []Group {
	return groups(analysis, func(i int) string { return string(Attribution(analysis, i).Operation) })
}

// Phases groups the stages that ran by phase, the longest first.
func Phases(analysis *app.Analysis) []Group {
	return groups(analysis, func(i int) string { return string(Attribution(analysis, i).Phase) })
}

func groups(analysis *app.Analysis, nameOf func(stage int) string) []Group {
	var all []Group
	var total int64
	spans := map[string][]app.Span{}
	for i := range analysis.App.Stages {
		s := &analysis.App.Stages[i]
		if !s.Ran() {
			continue
		}
		name := nameOf(i)
		n := slices.IndexFunc(all, func(g Group) bool { return g.Name == name })
		if n < 0 {
			n, all = len(all), append(all, Group{Name: name})
		}
		g := &all[n]
		g.Stages++
		g.Tasks += s.Tasks.Seen()
		g.StageMillis += s.DurationMillis().V
		g.Metrics.Add(&s.Metrics)
		total += s.DurationMillis().V
		spans[name] = append(spans[name], Running(analysis.App, s))
	}
	for i := range all {
		all[i].Share, all[i].ElapsedMillis = app.Ratio(all[i].StageMillis, total), app.CoveredMillis(spans[all[i].Name])
	}
	slices.SortFunc(all, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.StageMillis, a.StageMillis), cmp.Compare(a.Name, b.Name))
	})
	return all
}

// LongestStages returns the indexes of the stages that ran, the longest first.
func LongestStages(a *app.Application) []int {
	var order []int
	for i := range a.Stages {
		if a.Stages[i].Ran() {
			order = append(order, i)
		}
	}
	sortLongestFirst(a, order)
	return order
}

func sortLongestFirst(a *app.Application, stages []int) {
	slices.SortStableFunc(stages, func(i, j int) int {
		return cmp.Compare(Running(a, &a.Stages[j]).Millis().V, Running(a, &a.Stages[i]).Millis().V)
	})
}

// Caveats say how far to trust the attribution.
func Caveats(analysis *app.Analysis) []string {
	if analysis.Hudi == nil {
		return nil
	}
	return analysis.Hudi.Caveats
}

// Warnings say what the log lacks.
func Warnings(a *app.Application) []string {
	warnings := slices.Clone(a.Reading.Problems)
	if life := a.Lifetime(); a.Segment.IsCut() {
		warnings = append(warnings, fmt.Sprintf("This is only the work from %s to %s of an application that began at %s.",
			Moment(life.Start), Moment(life.End), Moment(a.WholeLife().Start)))
	}
	if !a.Completed && !a.Segment.IsSealed() {
		warnings = append(warnings, "The log has no application end, so times run to its last event.")
	}
	if n := a.Usage.MissingTasks; n > 0 {
		warnings = append(warnings, fmt.Sprintf("The log lacks the end of %s of completed stages, so their sums are too low.", humanize.Plural(n, "task")))
	}
	return warnings
}

// Subject says what a finding concerns, or returns "" for the whole application.
func Subject(f *app.Finding) string {
	var parts []string
	if f.StageID.Valid {
		parts = append(parts, fmt.Sprintf("stage %d.%d", f.StageID.V, f.StageAttempt.V))
	} else if f.QueryID.Valid {
		parts = append(parts, fmt.Sprintf("query %d", f.QueryID.V))
	}
	if f.Table != "" {
		parts = append(parts, "table "+f.Table)
	}
	if f.Stream != "" {
		parts = append(parts, "stream "+f.Stream)
	}
	return strings.Join(parts, ", ")
}

// Show formats a value that may be unknown.
func Show[T any](value app.Opt[T], format func(T) string) string {
	if !value.Valid {
		return "-"
	}
	return format(value.V)
}

// Moment formats a time that may be unknown.
func Moment(t app.Time) string {
	if !t.Known() {
		return "-"
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}

func firstLine(s string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(s), "\n")
	return strings.TrimSpace(line)
}
