package fleetview

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/internal/humanize"
)

// adviceData is a job's advice, put into words.
type adviceData struct {
	JobKey     string `json:"job_key"`
	Arguments  string `json:"arguments,omitempty"`
	Apps       int    `json:"apps"`
	Actionable bool   `json:"actionable"`
	Withdrawn  bool   `json:"withdrawn,omitempty"`

	Lines     string   `json:"lines,omitempty"`
	FlagsNote string   `json:"flags_note,omitempty"`
	Reasons   []string `json:"reasons,omitempty"`
	Outlook   string   `json:"outlook,omitempty"`
	Kept      []string `json:"kept,omitempty"`

	// Work is what no setting does: the fix, or else the largest finding.
	Work app.Opt[work] `json:"work"`

	SavingCoreMillis     app.Opt[int64]   `json:"saving_core_ms"`
	SavingMemoryGiBHours app.Opt[float64] `json:"saving_memory_gib_hours"`
	SavingCost           app.Opt[float64] `json:"saving_cost"`
	Command              string           `json:"command"`
}

type work struct {
	Title  string `json:"title"`
	Text   string `json:"text"`
	AppKey string `json:"app_key"`
}

func newAdviceData(a *fleet.Advice) adviceData {
	d := adviceData{
		JobKey: a.JobKey, Arguments: a.Arguments, Apps: a.Apps, Actionable: a.Actionable(), Withdrawn: a.Withdrawn,
		Lines: strings.Join(a.Conf, " "), FlagsNote: a.FlagsNote(), Reasons: a.Reasons(), Command: a.Command,
		SavingCoreMillis: a.SavingCoreMillis, SavingMemoryGiBHours: a.SavingMemoryGiBHours, SavingCost: a.SavingCost,
	}
	if a.Predicted.Valid {
		d.Outlook = a.Outlook(a.Predicted.V)
	}
	for _, k := range a.Kept {
		d.Kept = append(d.Kept, k.String())
	}
	switch f := &a.Finding.V; {
	case a.Fix.Valid:
		d.Work = app.Some(work{"Change the program", a.Fix.V.Text + " " + a.Outlook(a.Fix.V.Effect), a.AppKey})
	case a.Finding.Valid:
		d.Work = app.Some(work{f.Title, f.Evidence + " " + f.Advice, f.AppKey})
	}
	return d
}

type trialData struct {
	advise.Trial
	JobKey  string `json:"job_key"`
	Changes string `json:"changes"`
}

func trialsOf(r *fleet.Report) []trialData {
	trials := []trialData{}
	for i := range r.Advice {
		for _, trial := range r.Advice[i].Trials {
			trials = append(trials, trialData{trial, r.Advice[i].JobKey, advise.Summary(trial.Changes)})
		}
	}
	return trials
}

func actionable(r *fleet.Report) []fleet.Advice {
	return slices.DeleteFunc(slices.Clone(r.Advice), func(a fleet.Advice) bool { return !a.Actionable() })
}

func adviceItem(r *fleet.Report, advice *fleet.Advice) string {
	a := newAdviceData(advice)
	item := bold(seriesName(a.JobKey, a.Arguments))
	switch {
	case a.Withdrawn:
		item += ": earlier advice hurt, so set these back"
	case a.SavingCoreMillis.Valid:
		item += fmt.Sprintf(": could save %s in %s", coreTime(a.SavingCoreMillis)+costWords(r, a.SavingCost), humanize.Plural(a.Apps, "run"))
	}
	if a.Lines != "" {
		item += "\n  - " + strings.TrimSpace(code(a.Lines)+" "+text(a.Outlook))
	} else if len(a.Reasons) > 0 {
		item += "\n  - " + text(a.Reasons[0])
	}
	if a.Work.Valid {
		item += "\n  - " + text(a.Work.V.Title) + ". " + text(a.Work.V.Text)
	}
	return item + "\n  - " + code(a.Command)
}

func trialItem(t *trialData) string {
	return fmt.Sprintf("%s: %s, since %s. It %s.\n  - %s", bold(t.JobKey), text(t.Changes), t.FirstRunAt.Format(time.DateOnly), t.Verdict, text(t.Text))
}

func hostItem(h *fleet.Host) string {
	var faults []string
	if h.Slow {
		faults = append(faults, fmt.Sprintf("tasks took %s as long as on its peers in %s of %s",
			humanize.Times(app.Ratio(h.TaskMillis, h.PeerMillis).V), humanize.Plural(h.SlowApps, "run"), humanize.Plural(h.SlowJobs, "job")))
	}
	if h.Failing {
		faults = append(faults, fmt.Sprintf("tasks failed on it alone in %s of %s", humanize.Plural(h.FailingApps, "run"), humanize.Plural(h.FailingJobs, "job")))
	}
	return bold(h.Host) + ": " + strings.Join(faults, "; ")
}
