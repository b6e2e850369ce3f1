package apphtml

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/appview"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
	"github.com/stagescan/stagescan/testkit/fixture"
	"github.com/stagescan/stagescan/worker/source"
)

func analyze(t *testing.T, path string) *app.Analysis {
	t.Helper()
	logs, err := source.Logs(t.Context(), fixture.Path(t, "testdata", path))
	if err != nil {
		t.Fatal(err)
	}
	analysis, err := analyzer.Analyze(t.Context(), logs[0], analyzer.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return analysis
}

func render(t *testing.T, analysis *app.Analysis) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, analysis); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(out.String(), "ZgotmplZ") {
		t.Error("html/template refused a value")
	}
	return out.String()
}

const markup = `</script><img src=x onerror="document.title='ran'">`

// withMarkup puts markup wherever the page shows text from the log.
func withMarkup(analysis *app.Analysis) *app.Analysis {
	a := analysis.App
	a.Name, a.Executors[0].Host, a.Reading.Problems = markup, markup, []string{markup}
	analysis.Findings[0].Evidence = markup
	a.Failures = []app.Failure{{Signature: markup, Message: markup, ExecutorID: markup, Host: markup}}
	a.Queries[0].Description, a.Queries[0].Plan[0].Name, a.Queries[0].Plan[0].Description = markup, markup, markup
	a.Stages[0].Status, a.Stages[0].FailureReason = app.StageFailed, markup
	for i := range a.Stages {
		a.Stages[i].Description, analysis.Identity.Stages[i].Label = markup, markup
	}
	return analysis
}

func TestLogTextStaysText(t *testing.T) {
	got := render(t, withMarkup(analyze(t, "history/12_skewed_key")))
	if strings.Contains(got, "<img") || strings.Count(got, "</script>") != strings.Count(got, "<script") || !strings.Contains(got, "&lt;img src=x") {
		t.Error("markup from the log reached the page")
	}
}

func TestAFailedRunShowsItsError(t *testing.T) {
	_, section, _ := strings.Cut(render(t, analyze(t, "history/14_bad_row")), `id="errors"`)
	section, _, _ = strings.Cut(section, "</section>")
	if strings.Count(section, "<article>") != 1 || !strings.Contains(section, "on executor driver at ") || !strings.Contains(section, "task failure") || !strings.Contains(section, "no page in click 100") {
		t.Errorf("want the bad row's error once, as a task's:\n%s", section)
	}
}

func TestThePageSaysWhatItLeftOut(t *testing.T) {
	analysis := &app.Analysis{
		App:  &app.Application{StartedAt: 1, EndedAt: 2, Executors: make([]app.Executor, maxExecutors+1)},
		Hudi: &app.Hudi{Spans: make([]app.HudiSpan, maxSpans+2)},
	}
	for i := range maxErrors + 3 {
		analysis.App.Failures = append(analysis.App.Failures, app.Failure{Signature: strconv.Itoa(i)})
	}
	got := render(t, analysis)
	for _, want := range []string{"1 later executor left out", "2 earlier operations left out", "3 later errors left out"} {
		if !strings.Contains(got, want) {
			t.Errorf("the page does not say %q", want)
		}
	}
}

func TestStagesAreColouredByPhase(t *testing.T) {
	analysis := analyze(t, "hudi/logs/1.2.0-record-index.zstd")
	want := 0
	for _, h := range analysis.Hudi.Stages {
		if h.Phase == app.PhaseTagging {
			want++
		}
	}
	if got := strings.Count(render(t, analysis), "%; background: "+string(page.PhaseColor(app.PhaseTagging))); got != want || want == 0 {
		t.Errorf("%d bars in the colour of tagging, want %d", got, want)
	}
}

func TestBarsShareALaneUnlessTheyOverlap(t *testing.T) {
	var line timeline
	bars := line.add("stages", "", app.Span{Start: 100, End: 300}, []bar{
		{span: app.Span{Start: 200, End: 400}}, {span: app.Span{Start: 100, End: 200}}, {span: app.Span{Start: 150, End: 250}}, {},
	})
	if len(bars) != 3 || line.Tracks[0].Lanes != 2 || bars[1].Lane != 1 || bars[1].Left != 25 || bars[1].Width != 50 || bars[2].Lane != 0 || bars[2].Width != 50 {
		t.Errorf("%+v", bars)
	}
}

func TestTheCostlyInputComesFirstAndKeepsItsSide(t *testing.T) {
	work := appview.QueryWork{Stages: []int{0, 1}, Query: &app.Query{Plan: []app.PlanNode{
		{Name: "Join", Parent: -1, Children: []int{1, 2}}, {Name: "Cheap", StageIDs: []int{0}}, {Name: "Dear", StageIDs: []int{1}},
	}}}
	stages := []app.Stage{{ID: 0, Metrics: app.TaskMetrics{TaskTimeMillis: 1}}, {ID: 1, Metrics: app.TaskMetrics{TaskTimeMillis: 9}}}
	var got []string
	for _, input := range (Pages{Analysis: &app.Analysis{App: &app.Application{Stages: stages}}}).plan(work, nil).Root.Inputs {
		got = append(got, input.Operators[0].Name, input.Side)
	}
	if got, want := strings.Join(got, " "), "Dear right Cheap left"; got != want {
		t.Errorf("the inputs are %s, want %s", got, want)
	}
}

func TestTicksAreRound(t *testing.T) {
	for _, c := range []struct {
		length app.Time
		most   int64
		last   string
	}{{35_700, 6, "30s"}, {35_700, 384, "35.7s"}, {95 * 60_000, 6, "1h 20m"}, {95*60_000 + 25_000, 384, "1h 35m 20s"}, {400 * 86_400_000, 6, "324d"}} {
		if got := ticks(app.Span{Start: 1, End: 1 + c.length}, c.most); len(got) > int(c.most) || got[len(got)-1].Label != c.last {
			t.Errorf("%d ms: %d ticks, the last %v", c.length, len(got), got[len(got)-1])
		}
	}
}

func TestACancellationIsNoError(t *testing.T) {
	got := render(t, analyze(t, "logs/cancelled_plain"))
	_, section, _ := strings.Cut(got, `id="errors"`)
	section, _, _ = strings.Cut(section, "</section>")
	if strings.Count(section, "<article>") != 1 || !strings.Contains(section, "Cancelled, which is no error: 1 job") || strings.Count(got, `class="bar failed"`) != 1 {
		t.Errorf("want an error and a mark for the division by zero alone:\n%s", section)
	}
}

func TestAFileHasNoSettingsAndNoLinksToPages(t *testing.T) {
	got := render(t, analyze(t, "logs/sql_aqe_skew"))
	if strings.Contains(got, "spark.driver.port") || strings.Contains(got, "runs/") || !strings.Contains(got, `class="operator"`) {
		t.Error("want plans, and neither settings nor addresses of a server")
	}
}

func TestAnEmptyLogGetsAPlainSentence(t *testing.T) {
	if got := render(t, &app.Analysis{App: &app.Application{}}); !strings.Contains(got, "no times to draw") {
		t.Error(got)
	}
}
