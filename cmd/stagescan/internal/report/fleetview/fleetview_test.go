package fleetview

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/flow"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
)

const hostile = `</script><img src=x onerror="alert(1)"> [a](b) #job=&% ` + "\x1b[31m\n# heading"

var noon = time.Date(2026, 3, 9, 12, 0, 0, 0, time.UTC)

// syntheticReport has something in every section, with text wherever a log can put some.
func syntheticReport(text string) *fleet.Report {
	at := app.Time(noon.UnixMilli())
	usage := fleet.Usage{Apps: 2, Jobs: 1, AllocatedCoreMillis: app.Some[int64](7_200_000), BusyCoreMillis: app.Some[int64](3_600_000), Cost: app.Some(1.5)}
	trend := []fleet.Point{{StartedAt: at - 86_400_000, Millis: 600_000}, {StartedAt: at, Millis: 1_200_000, Slow: true}}
	standing := fleet.Standing{Team: text, New: true, Alerts: true}
	phases := map[string]int64{string(app.PhaseTagging): 1000}
	phased := fleet.Phased{Millis: 1000, PhaseMillis: phases, TopPhase: string(app.PhaseTagging), StepMillis: 1000, Steps: []fleet.PhaseStep{{At: noon, PhaseMillis: phases}}}
	tables := []fleet.TableUse{{Name: text, Path: "/" + text, Format: text, Reads: 1, Writes: 1, Readers: []string{text}, Writers: []string{text}}}
	commits := fleet.Commits{Instants: 1, Writes: 1, Bytes: app.Some[int64](4096), Hits: app.Some[int64](3), Misses: app.Some[int64](1)}
	changes := []advise.Change{{Resource: advise.Cores, Setting: "spark.cores.max", From: "16", To: "8", Evidence: text}}
	return &fleet.Report{
		Since: noon.AddDate(0, 0, -30), Until: noon, AsOf: noon, Filter: fleet.Filter{Job: text, Team: text}, Dataset: "out", Currency: text, Notes: []string{"Note " + text}, JudgedJobs: 1,
		Incidents: []fleet.Incident{{Kind: fleet.Failed, JobKey: text, Standing: standing, At: noon, Reason: text, Signature: text, Command: "stagescan analyze"}},
		Unjudged:  []fleet.Unjudged{{JobKey: text, Arguments: text, Reason: text}},
		Months:    []fleet.MonthUsage{{Month: "2026-03", Team: text, Usage: usage}},
		Totals:    usage, Days: []fleet.DayUsage{{Day: "2026-03-09", Usage: usage}},
		Users: []fleet.NamedUsage{{Name: text, Usage: usage}}, Queues: []fleet.NamedUsage{{Name: text, Usage: usage}},
		Coverage: []fleet.LogCount{{Status: "failed", Logs: 1}}, ProblemLogs: []fleet.ProblemLog{{Log: text, Status: "failed", Reason: text}},
		Regressions: []fleet.Regression{{
			JobKey: text, AppName: text, AppID: text, StartedAt: noon, Table: text, Operation: string(app.OpWrite), Ongoing: true,
			Metric: regress.Wall.String(), Millis: 1_200_000, BaselineMillis: 600_000, Ratio: 2, Trend: trend,
			Cause: regress.CauseSetting, Evidence: []fleet.Evidence{{Cause: regress.CauseSetting, Text: text}},
			Stages: []regress.StageChange{{ID: 4, Label: text, Description: text}}, Phases: []regress.PhaseChange{{Phase: string(app.PhaseTagging)}},
			Runs: []fleet.SlowRun{{AppKey: "key"}}, BaselineRuns: []fleet.BaselineRun{{AppID: text}}, Kind: fleet.Lasting, Command: "stagescan compare",
		}},
		Creep:    []fleet.Creep{{JobKey: text, Metric: regress.Core.String(), Trend: trend}},
		Stopped:  []fleet.Stopped{{JobKey: text, LastEventAt: noon}},
		Failures: []fleet.Failure{{Signature: text, Message: text, JobKey: text, AppID: text, New: true, FirstAt: noon, LastAt: noon, AppsByJob: map[string]int{text: 1}}},
		Waste:    []fleet.Waste{{JobKey: text, Title: text, Evidence: text, Advice: text, Setting: text}},
		Advice: []fleet.Advice{{
			JobKey: text, Arguments: text, Apps: 2, Command: "stagescan advise", SavingCoreMillis: app.Some[int64](3_600_000),
			Finding: app.Some(fleet.Leading{Title: text, Evidence: text, Advice: text}),
			Advice: advise.Advice{
				Conf: []string{"--conf spark.cores.max=8"}, Changes: changes, Kept: []advise.Kept{{Resource: advise.Heap, Reason: text}},
				Trials: []advise.Trial{{Changes: changes, Verdict: advise.Hurt, Text: text, AppID: text, FirstRunAt: noon}},
			},
		}},
		Streams: []fleet.Stream{{
			JobKey: text, Label: text, SeenAt: noon, Status: app.StreamDied, Error: text, Pace: app.PaceUnknown, Evidence: text, StateEvidence: text,
			Past: flow.Past{Change: flow.Slower, Text: text}, Steps: []flow.Step{{At: noon, Batches: 1, BatchMillis: 3000, BacklogRecords: app.Some[int64](7)}},
		}},
		Hosts:        []fleet.Host{{Host: text, Slow: true, Failing: true, TaskMillis: 3, PeerMillis: 1, AppID: text, LastAt: noon}},
		HudiWriters:  []fleet.HudiWriter{{Name: text, Path: text, Phased: phased}},
		TableWriters: []fleet.TableWriter{{Name: text, Path: text, Format: text, Phased: phased}},
		Tables:       tables, UnreadTables: tables,
		Queries:        []fleet.DearQuery{{JobKey: text, Operation: text, Target: text, Sources: []string{text}}},
		HudiTables:     []fleet.HudiTable{{Path: text, Commits: commits, StepMillis: 1000, Steps: []fleet.CommitStep{{At: noon, Commits: commits}}}},
		HudiFindings:   []fleet.TableFinding{{Path: text, Title: text, Evidence: text, Advice: text}},
		GlutenJobs:     []fleet.GlutenJob{{JobKey: text, TopBlocker: text, Verdict: "recommended"}},
		GlutenBlockers: []fleet.GlutenBlocker{{Blocker: text, Reason: text}},
		Jobs: []fleet.Job{{Key: text, AppName: text, User: text, Queue: text, LastEventAt: noon, Usage: usage,
			Runs: []*fleet.Run{{Key: "key", ID: text, StartedAt: at}}}},
		SQL: map[string]string{"jobs": "SELECT '" + text + "'"},
	}
}

func writeHTML(w io.Writer, r *fleet.Report) error { return WriteHTML(w, r, r.Job) }

func render(tb testing.TB, write func(io.Writer, *fleet.Report) error, r *fleet.Report) string {
	tb.Helper()
	var out bytes.Buffer
	if err := write(&out, r); err != nil {
		tb.Fatal(err)
	}
	return out.String()
}

func TestTextFromLogsStaysText(t *testing.T) {
	report := syntheticReport(hostile)
	for format, test := range map[string]struct {
		out       string
		forbidden []string
	}{
		"html":     {render(t, writeHTML, report), []string{"<img", "</script><img"}},
		"markdown": {render(t, WriteMarkdown, report), []string{"><img", "[a](b)", "\x1b", "\n# heading"}},
		"summary":  {render(t, WriteSummary, report), []string{"><img", "[a](b)", "\x1b", "\n# heading"}},
		"json":     {render(t, WriteJSON, report), []string{"\x1b"}},
	} {
		if !strings.Contains(test.out, "onerror") {
			t.Errorf("%s: the text is missing", format)
		}
		for _, text := range test.forbidden {
			if strings.Contains(test.out, text) {
				t.Errorf("%s holds %q", format, text)
			}
		}
	}
}

func TestMarkdownExplainsARegression(t *testing.T) {
	const want = `
## Regressions

- **sales**, write operation of sales: wall time 2×, from 10m 00s to 20m 00s; ongoing since 2026-03-09 (sales)
  - Stage 4: sales
  - A setting changed. sales
  - Set against sales
  - ` + "`stagescan compare`" + `
`
	if got := render(t, WriteMarkdown, syntheticReport("sales")); !strings.Contains(got, want) {
		t.Errorf("got:\n%s\nwant it to hold:%s", got, want)
	}
}

func TestThePageIsBoundedAndKeepsWhatChanged(t *testing.T) {
	r := syntheticReport("regressed")
	runs := make([]*fleet.Run, 720)
	for i := range runs {
		runs[i] = &fleet.Run{
			Key: fmt.Sprint(i), ID: "application_1772323200000_123456", StartedAt: app.Time(noon.UnixMilli()), Outcome: app.OutcomeSucceeded,
			WallMillis: app.Some[int64](1_234_567), AllocatedCoreMillis: app.Some[int64](123_456_789), BusyCoreMillis: app.Some[int64](98_765_432), InputBytes: app.Some[int64](123_456_789_012),
		}
	}
	r.Regressions[0].Runs[0].AppKey = "101"
	r.Jobs = nil
	for i := range 20_000 {
		r.Jobs = append(r.Jobs, fleet.Job{Key: fmt.Sprint("some_team/an_hourly_job_", i), AppName: "an_hourly_job_2026-03-09", Usage: r.Totals, Runs: runs})
	}
	r.Jobs[len(r.Jobs)-1].Key = "regressed"

	page := render(t, writeHTML, r)
	if len(page) > 10e6 || !strings.Contains(page, "The page has 3,001 of 20,000") {
		t.Errorf("the page has %d bytes; want under 10 MB, and a word on what it left out", len(page))
	}
	jobs := newPageData(r, nil).Jobs
	last, err := json.Marshal(jobs[len(jobs)-1])
	if err != nil || !bytes.Contains(last, []byte(`"job_key":"regressed"`)) || !bytes.Contains(last, []byte(`"slow"`)) {
		t.Errorf("the regressed job or its slow run was left out: %s, %v", last, err)
	}
}

func TestTheSummaryFitsAChatMessageAndStartsWithWhatIsNew(t *testing.T) {
	r := syntheticReport("sales")
	r.Filter, r.Incidents = fleet.Filter{}, nil
	for i := range 300 {
		standing := fleet.Standing{New: i == 250, Muted: i == 0, Alerts: i > 0}
		r.Incidents = append(r.Incidents, fleet.Incident{Kind: fleet.Failed, JobKey: fmt.Sprint("job", i), Standing: standing, Reason: "@channel " + strings.Repeat("é", 999)})
	}
	got := render(t, WriteSummary, r)
	const start = "**Spark fleet report**, as of 2026-03-09 12:00 UTC: 1 new, 298 known.\n- **New:** job250 failed: "
	if !strings.HasPrefix(got, start) || len(got) > 2000 || strings.Contains(got, "job0 ") || strings.Contains(got, "@channel") || !strings.Contains(got, "1 muted") {
		t.Errorf("got %d bytes:\n%s", len(got), got)
	}
}

func TestRunsWithOtherArgumentsAreToldApart(t *testing.T) {
	r := syntheticReport("sales")
	r.Regressions[0].Arguments, r.Regressions[0].Alerts, r.Creep[0].Arguments = "acme", true, "globex"
	if got := render(t, WriteSummary, r); !strings.Contains(got, "sales acme") {
		t.Errorf("the summary does not name the arguments:\n%s", got)
	}
	if got := render(t, WriteMarkdown, r); !strings.Contains(got, "sales acme") || !strings.Contains(got, "sales globex") {
		t.Errorf("the Markdown does not name the arguments:\n%s", got)
	}
}
