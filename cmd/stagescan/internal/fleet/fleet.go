// Package fleet computes the morning report from a dataset: what regressed and
// why, what is wasted, what fails, and what it all costs.
//
// [Build] reads the applications of the window and of the weeks before it, then
// only those days and columns of other tables that each section needs. Every
// list in a [Report] comes with SQL that gives the same figures.
package fleet

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/sink"
)

const (
	day           = 24 * time.Hour
	defaultWindow = 30 * day
	// lookBack is the history read before the window: enough for a weekly job's baseline.
	lookBack = 60 * day
	// ListLimit caps the lists that rank things, which have a long tail of trivia.
	ListLimit = 500
)

// Options choose what a report covers. The zero value gives all jobs over the
// 30 days up to the newest data.
type Options struct {
	Since, Until time.Time // Until is exclusive
	// Job is a job key, an application's name or id, or else a part of job keys.
	Job    string
	Config config.Report
}

// Report is the state of the fleet over a window. Its JSON form is the output
// of "report --format json", and grows only by gaining fields.
type Report struct {
	Since    time.Time `json:"since,omitzero"`
	Until    time.Time `json:"until,omitzero"`
	Job      string    `json:"job,omitempty"`
	Currency string    `json:"currency,omitempty"`
	// Notes say in plain sentences what limits the report, such as too little history.
	Notes []string `json:"notes"`

	Totals      Usage        `json:"totals"`
	Days        []DayUsage   `json:"days"`
	Coverage    []LogCount   `json:"coverage"`
	ProblemLogs []ProblemLog `json:"problem_logs"`

	JudgedJobs  int          `json:"judged_jobs"` // those with enough history to show a regression
	Regressions []Regression `json:"regressions"`
	Creep       []Creep      `json:"creep"`
	Stopped     []Stopped    `json:"stopped"`
	Failures    []Failure    `json:"failures"`

	Waste  []Waste      `json:"waste"`
	Users  []NamedUsage `json:"users"`
	Queues []NamedUsage `json:"queues"`

	HudiWriters  []HudiWriter   `json:"hudi_writers"`
	HudiTables   []HudiTable    `json:"hudi_tables"`
	HudiFindings []TableFinding `json:"hudi_findings"`

	GlutenJobs     []GlutenJob     `json:"gluten_jobs"`
	GlutenBlockers []GlutenBlocker `json:"gluten_blockers"`

	Jobs []Job `json:"jobs"`

	// SQL has a DuckDB query for each list, under the list's JSON name. The runs of
	// Regressions come from "slow_runs" and "slow_commits".
	SQL map[string]string `json:"sql"`
}

// builder holds what the sections share. They run at once, and each writes only its own fields of report.
type builder struct {
	data       *sink.View
	prices     config.Prices
	thresholds config.RegressionThresholds
	report     *Report

	since, until app.Time
	newestApp    app.Time // the last activity before until, of any job
	jobCondition string   // Options.Job in SQL

	history  []*Run // of the window and lookBack, by start
	inWindow []*Run
	jobs     [][]*Run // history by recurring job

	origins map[*regress.Sample]origin // of the section that finds changes
}

// Build computes the report.
func Build(ctx context.Context, data *sink.View, opts Options) (*Report, error) {
	b := &builder{
		data: data, prices: opts.Config.Prices, thresholds: opts.Config.RegressionThresholds(),
		report: newReport(opts),
	}
	newest, err := b.newestActivity(ctx, opts.Until)
	if err != nil {
		return nil, err
	}
	b.setWindow(opts, newest)
	if err := b.loadRuns(ctx, opts.Job); err != nil {
		return nil, err
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, section := range []func(context.Context) error{
		b.addChanges, b.addCoverage, b.addFailures, b.addWaste,
		b.addHudiWriters, b.addHudiTables, b.addGlutenJobs, b.addGlutenBlockers,
	} {
		group.Go(func() error { return section(ctx) })
	}
	b.addUsage()
	b.addStopped()
	if err := group.Wait(); err != nil {
		return nil, err
	}
	b.addNotes(newest)
	return b.report, b.addSQL()
}

// newReport starts every list empty, so that JSON never has null for one.
func newReport(opts Options) *Report {
	return &Report{
		Job: opts.Job, Currency: opts.Config.Prices.Currency, Notes: []string{},
		Regressions: []Regression{}, Creep: []Creep{}, Stopped: []Stopped{},
	}
}

// Empty reports whether the window holds neither an application nor a Hudi commit.
func (r *Report) Empty() bool { return r.Totals.Apps == 0 && len(r.HudiTables) == 0 }
