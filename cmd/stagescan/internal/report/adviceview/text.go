package adviceview

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/grid"
	"github.com/stagescan/stagescan/internal/humanize"
)

// WriteConf writes the arguments for spark-submit on one line, or nothing if there are none.
func (s *Sheet) WriteConf(w io.Writer) error {
	if len(s.Conf) == 0 {
		return nil
	}
	_, err := fmt.Fprintln(w, strings.Join(s.Conf, " "))
	return err
}

// WriteText writes the sheet for a terminal.
func (s *Sheet) WriteText(w io.Writer) error {
	var t grid.Text
	t.Heading("Advice for " + s.JobKey)
	basis := "From the run " + cmp.Or(s.AppID, s.AppKey) + " alone. A job's history, with --from, is safer."
	if s.Runs > 1 {
		basis = fmt.Sprintf("From %s. Figures are for the largest with the present settings, %s.", humanize.Plural(s.Runs, "run"), cmp.Or(s.AppID, s.AppKey))
	}
	t.Prose("", basis)
	s.addChanges(&t)
	if s.Fix.Valid {
		t.Heading("Change in the program")
		t.Prose("", s.Fix.V.Text)
		t.Prose("", s.Outlook(s.Fix.V.Effect))
	}
	if len(s.Kept) > 0 {
		t.Heading("Left as it is")
		for _, k := range s.Kept {
			t.Prose("- ", k.String())
		}
	}
	if len(s.Trials) > 0 {
		t.Heading("Advice that was tried")
		for i := range s.Trials {
			trial := &s.Trials[i]
			t.Prose("It "+string(trial.Verdict)+": ", advise.Summary(trial.Changes)+". "+trial.Text)
		}
	}
	s.addCurve(&t)
	_, err := t.WriteTo(w)
	return err
}

func (s *Sheet) addChanges(t *grid.Text) {
	if s.Withdrawn {
		t.Heading("Set back")
	} else {
		t.Heading("Set")
	}
	if len(s.Changes) == 0 {
		t.Prose("", "No setting.")
		return
	}
	for i, line := range s.Conf {
		if i < len(s.Conf)-1 {
			line += ` \`
		}
		t.Prose("    ", line)
	}
	if note := s.FlagsNote(); note != "" {
		t.Prose("", note)
	}
	for _, reason := range s.Reasons() {
		t.Prose("- ", reason)
	}
	if s.Predicted.Valid {
		t.Prose("", s.Outlook(s.Predicted.V))
	}
}

func (s *Sheet) addCurve(t *grid.Text) {
	t.Heading("On other numbers of cores")
	if s.Unpredictable != "" {
		t.Prose("", "Unknown: "+s.Unpredictable+".")
		return
	}
	table := grid.NewTable(">Cores", ">Run time", ">Change", ">Core time", ">Change", "")
	var longest int64
	for _, p := range s.Predictions {
		longest = max(longest, p.DurationMillis.V)
	}
	for _, p := range s.Predictions {
		const barCells = 40
		bar := strings.Repeat("#", int((barCells*p.DurationMillis.V+longest-1)/max(longest, 1)))
		if p.Cores == s.Cores.V {
			bar += " as it ran"
		}
		table.Row(humanize.Count(p.Cores), humanize.Millis(p.DurationMillis.V), change(p.DurationMillis.V, s.DurationMillis),
			humanize.CoreMillis(p.CoreMillis.V), change(p.CoreMillis.V, s.CoreMillis), bar)
	}
	t.Table(table)
	t.Prose("", fmt.Sprintf("On its own %s the model gives %s for a run that took %s (%s).", humanize.Plural(s.Cores.V, "core"),
		humanize.Millis(s.ModelMillis.V), humanize.Millis(s.DurationMillis.V), cmp.Or(change(s.ModelMillis.V, s.DurationMillis), "the same")))
	for _, caveat := range s.Caveats {
		t.Prose("", caveat)
	}
}

func change(predicted int64, actual app.Opt[int64]) string {
	if !actual.Valid || predicted == actual.V {
		return ""
	}
	return fmt.Sprintf("%+.1f%%", 100*(app.Ratio(predicted, actual.V).V-1))
}
