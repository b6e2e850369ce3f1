package appview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/grid"
	"github.com/stagescan/stagescan/internal/humanize"
	"github.com/stagescan/stagescan/internal/safetext"
)

// TableOptions choose the rows of the long sections.
type TableOptions struct {
	TopN           int
	MinStageMillis int64
}

// noteWidth is where the lines beneath a stage are cut.
const noteWidth = 150

// WriteTable writes the analysis for a terminal.
func WriteTable(w io.Writer, analysis *app.Analysis, opts TableOptions) error {
	var out grid.Text
	applicationSection(&out, analysis)
	streamSection(&out, Streams(analysis), opts.TopN)
	if Phased(analysis) {
		groupSection(&out, PhaseOwner(analysis)+" operations", "operation", Operations(analysis))
		groupSection(&out, PhaseOwner(analysis)+" phases", "phase", Phases(analysis))
	}
	if analysis.Hudi != nil {
		spanSection(&out, analysis.Hudi.Spans, opts.TopN)
	}
	writeSection(&out, OtherWrites(analysis), opts.TopN)
	timelineSections(&out, analysis, opts.TopN)
	stageSection(&out, analysis, opts)
	querySection(&out, analysis.App, opts.TopN)
	tableSection(&out, TableUses(analysis), opts.TopN)
	executorSection(&out, analysis.App, opts.TopN)
	errorSection(&out, Errors(analysis.App), opts.TopN)
	findingSection(&out, analysis)
	listSection(&out, "How far to trust the attribution", Caveats(analysis))
	listSection(&out, "Warnings", Warnings(analysis.App))
	_, err := out.WriteTo(w)
	return err
}

func applicationSection(out *grid.Text, analysis *app.Analysis) {
	a, usage := analysis.App, &analysis.App.Usage
	var facts grid.Table
	facts.Row("name", cmp.Or(a.Name, "-"))
	id := cmp.Or(a.ID, "-")
	if a.Attempt != "" {
		id += ", attempt " + a.Attempt
	}
	facts.Row("id", id)
	facts.Row("job", fmt.Sprintf("%s (%s)", analysis.Identity.JobKey, analysis.Identity.JobKeySource))
	facts.Row("log", analysis.Log)
	facts.Row("Spark", cmp.Or(a.Version(), "-"))
	if h := analysis.Hudi; h != nil {
		facts.Row("Hudi", cmp.Or(h.Version, h.VersionRange, "-"))
		for _, table := range h.Tables {
			facts.Row("table", JoinKnown(", ", table.Name, table.Type, table.IndexType, table.BasePath))
		}
	}
	facts.Row("started", Moment(a.Lifetime().Start))
	facts.Row("outcome", string(analysis.Outcome.Kind)+". "+analysis.Outcome.Reason)
	facts.Row("duration", fmt.Sprintf("%s; critical path %s, no job for %s", Show(a.Lifetime().Millis(), humanize.Millis),
		Show(usage.CriticalPathMillis, humanize.Millis), Show(usage.NoJobMillis, humanize.Millis)))
	ran, failed := countStages(a)
	facts.Row("work", fmt.Sprintf("%s (%d failed), %s (%d failed), %s (%d failed)", humanize.Plural(len(a.Jobs), "job"), a.FailedJobs(),
		humanize.Plural(ran, "stage"), failed, humanize.Plural(usage.Tasks.Seen(), "task"), failedTasks(usage.Tasks)))
	facts.Row("cores", fmt.Sprintf("%s busy of %s held; at most %s on %s", Show(usage.Sum(usage.BusyCoreMillis), humanize.CoreMillis), Show(usage.AllocatedCoreMillis, humanize.CoreMillis),
		Show(usage.PeakCores, counted("core")), Show(usage.PeakExecutors, counted("executor"))))
	m, size := &usage.Metrics, func(bytes int64) string { return Show(usage.Sum(bytes), humanize.Bytes) }
	facts.Row("data", fmt.Sprintf("%s input, %s output, %s shuffle read, %s shuffle write, %s spilled to disk", size(m.InputBytes),
		size(m.OutputBytes), size(m.ShuffleReadBytes()), size(m.ShuffleWriteBytes), size(m.DiskSpilledBytes)))
	out.Heading("Application")
	out.Table(&facts)
}

func counted(noun string) func(int64) string {
	return func(n int64) string { return humanize.Plural(n, noun) }
}

// JoinKnown joins the parts that are not empty.
func JoinKnown(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func groupSection(out *grid.Text, title, column string, groups []Group) {
	table := grid.NewTable(column, ">stages", ">tasks", ">stage time", ">share", ">elapsed", ">run time", ">shuffle", ">disk spill")
	for i := range groups {
		g := &groups[i]
		table.Row(g.Name, humanize.Count(g.Stages), humanize.Count(g.Tasks), humanize.Millis(g.StageMillis), Show(g.Share, humanize.Percent),
			humanize.Millis(g.ElapsedMillis), humanize.Millis(g.Metrics.ExecutorRunMillis), humanize.Bytes(shuffleBytes(&g.Metrics)), humanize.Bytes(g.Metrics.DiskSpilledBytes))
	}
	out.Heading(title)
	out.Table(table)
}

// spanSection shows the latest spans, since a streamer may have thousands.
func spanSection(out *grid.Text, spans []app.HudiSpan, limit int) {
	if len(spans) == 0 {
		return
	}
	table := grid.NewTable("started", "table", "operation", "instant", ">elapsed", ">driver", "longest phase")
	shown := spans[max(len(spans)-limit, 0):]
	for i := range shown {
		s := &shown[i]
		operation := cmp.Or(s.WriteType, string(s.Operation))
		if s.Failed {
			operation += " (failed)"
		}
		table.Row(strings.TrimSuffix(Moment(s.Start), " UTC"), cmp.Or(s.Table, "-"), operation, cmp.Or(s.Instant, "-"),
			Show(s.Millis(), humanize.Millis), humanize.Millis(s.DriverMillis), cmp.Or(LongestPhase(s.PhaseMillis), "-"))
	}
	out.Heading(fmt.Sprintf("Hudi writes and services, latest %d of %d", len(shown), len(spans)))
	out.Table(table)
}

func stageSection(out *grid.Text, analysis *app.Analysis, opts TableOptions) {
	a, order := analysis.App, LongestStages(analysis.App)
	headers := []string{"stage", "operation", "phase", ">tasks", ">duration", ">p50", ">max", ">skew", ">shuffle", ">failures"}
	// Without phases, two columns of UNKNOWN would say nothing.
	columns := func(cells ...string) []string {
		if !Phased(analysis) {
			return slices.Delete(cells, 1, 3)
		}
		return cells
	}
	table, shown := grid.NewTable(columns(headers...)...), 0
	for _, i := range order {
		s, h := &a.Stages[i], Attribution(analysis, i)
		if shown == opts.TopN || Running(a, s).Millis().V < opts.MinStageMillis {
			break
		}
		shown++
		duration, p50, longest := Show(Running(a, s).Millis(), humanize.Millis), "-", "-"
		if !s.CompletedAt.Known() {
			duration = ">" + duration
		}
		if times := s.TaskTimeMillis; times.N > 0 {
			p50, longest = humanize.Millis(times.P50), humanize.Millis(times.Max)
		}
		table.Row(columns(fmt.Sprintf("%d.%d", s.ID, s.Attempt), string(h.Operation), string(h.Phase), humanize.Count(s.Tasks.Seen()), duration, p50, longest,
			Show(s.TaskTimeMillis.Skew(), humanize.Times), humanize.Bytes(shuffleBytes(&s.Metrics)), humanize.Count(failedTasks(s.Tasks)))...)
		for _, note := range stageNotes(s, h, analysis.Identity.Stages[i]) {
			table.Note(safetext.Cut(note, noteWidth))
		}
	}
	out.Heading(fmt.Sprintf("Stages, longest %d of %d", shown, len(order)))
	out.Table(table)
}

func stageNotes(s *app.Stage, h *app.HudiStage, id app.StageIdentity) (notes []string) {
	if len(h.BundledSteps) > 0 {
		notes = append(notes, "bundles: "+strings.Join(h.BundledSteps, ", "))
	}
	what := h.SubPhase
	if id.Source == app.StageFromPlan {
		what = cmp.Or(what, id.Label)
	}
	notes = append(notes, JoinKnown(": ", what, strings.Join(strings.Fields(cmp.Or(s.Description, s.Name)), " ")))
	if !s.CompletedAt.Known() {
		notes = append(notes, fmt.Sprintf("unfinished: %s of %s done", humanize.Count(s.Tasks.Distinct), humanize.Plural(s.NumTasks, "task")))
	}
	if s.FailureReason != "" {
		notes = append(notes, StatusWord(s.Status, s.FailureReason)+": "+firstLine(s.FailureReason))
	}
	for _, reason := range s.TaskFailures {
		notes = append(notes, fmt.Sprintf("%s: %s", humanize.Plural(reason.N, "task"), reason.Name))
	}
	return notes
}

func querySection(out *grid.Text, a *app.Application, limit int) {
	all := LongestQueries(a)
	if len(all) == 0 {
		return
	}
	size := func(bytes int64) string { return Show(a.Usage.Sum(bytes), humanize.Bytes) }
	table, shown := grid.NewTable("query", "status", ">duration", ">stages", ">task time", ">input", ">shuffle", ">disk spill"), all[:min(limit, len(all))]
	for i := range shown {
		q := &shown[i]
		table.Row(fmt.Sprint(q.ID), StatusWord(q.Status, q.Reason), Show(q.Millis, humanize.Millis), humanize.Count(len(q.Stages)),
			Show(a.Usage.Sum(q.Metrics.TaskTimeMillis), humanize.Millis), size(q.Metrics.InputBytes), size(q.Metrics.ShuffleWriteBytes), size(q.Metrics.DiskSpilledBytes))
		for _, note := range []string{strings.Join(strings.Fields(q.Description), " "), Headline(q.Reason)} {
			if note != "" {
				table.Note(safetext.Cut(note, noteWidth))
			}
		}
	}
	out.Heading(fmt.Sprintf("Queries, longest %d of %d", len(shown), len(all)))
	out.Table(table)
}

func executorSection(out *grid.Text, a *app.Application, limit int) {
	all := BusiestExecutors(a)
	if len(all) == 0 {
		return
	}
	count := func(n int64) string { return Show(a.Usage.Sum(n), humanize.Count) }
	table, shown := grid.NewTable("executor", "host", ">cores", ">life", ">tasks", ">failed", ">task time", ">peak heap"), all[:min(limit, len(all))]
	for _, e := range shown {
		table.Row(e.ID, cmp.Or(e.Host, "-"), Show(e.Cores, humanize.Count), Show(ExecutorLife(a, e).Millis(), humanize.Millis), count(e.Tasks), count(e.FailedTasks),
			Show(a.Usage.Sum(e.TaskTimeMillis), humanize.Millis), Show(e.PeakHeapBytes, humanize.Bytes))
		if e.RemovedReason != "" {
			table.Note(safetext.Cut("removed: "+firstLine(e.RemovedReason), noteWidth))
		}
	}
	out.Heading(fmt.Sprintf("Executors, busiest %d of %d", len(shown), len(all)))
	out.Table(table)
}

func errorSection(out *grid.Text, all []Error, limit int) {
	if len(all) == 0 {
		return
	}
	table, shown := grid.NewTable(">count", "of", "error"), all[:min(limit, len(all))]
	for _, e := range shown {
		table.Row(humanize.Count(e.Count), string(e.Kind), safetext.Cut(e.Headline, noteWidth))
		for _, place := range e.Places {
			table.Note(place.String())
		}
	}
	out.Heading(fmt.Sprintf("Errors, first %d of %d", len(shown), len(all)))
	out.Table(table)
}

func findingSection(out *grid.Text, analysis *app.Analysis) {
	out.Heading("Findings")
	if len(analysis.Findings) == 0 {
		out.Prose("", "No check found anything material.")
	}
	for i := range analysis.Findings {
		f := &analysis.Findings[i]
		out.Prose(fmt.Sprintf("%d. ", i+1), fmt.Sprintf("%s (%s)", f.Title, JoinKnown(", ", string(f.Kind), Subject(f))))
		out.Prose("   evidence   ", f.Evidence)
		out.Prose("   threshold  ", f.Threshold)
		if f.Setting != "" {
			out.Prose("   setting    ", f.Setting)
		}
		out.Prose("   advice     ", f.Advice)
		if f.RecoverableCoreMillis.Valid {
			out.Prose("   saving     ", "about "+humanize.CoreMillis(f.RecoverableCoreMillis.V))
			out.Prose("   assuming   ", f.Assumption)
		}
	}
	for _, w := range analysis.Withheld {
		out.Prose("Not checked: ", fmt.Sprintf("%s, because %s.", w.Kind, strings.TrimSuffix(w.Reason, ".")))
	}
}

func listSection(out *grid.Text, title string, items []string) {
	if len(items) > 0 {
		out.Heading(title)
	}
	for _, item := range items {
		out.Prose("- ", item)
	}
}
