// Package fleet computes the morning report from a dataset: what failed, what
// regressed and why, what is wasted, and what it all costs.
//
// [Build] reads the applications of the window and of the weeks before it, then
// only those days and columns of other tables that each section needs. Verdicts
// are made as of the newest data, and the window only chooses which are shown.
package fleet

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/sink"
)

const (
	day = 24 * time.Hour
	// DefaultWindow is how far a report reaches back unless it is told.
	DefaultWindow = 30 * day
	// newsAge is how long trouble that does not go away is still reported as current.
	newsAge = 30 * day

	// Verdicts rest on this much history, or on more for a job that has few runs in it, such as a monthly one.
	recentHistory  = 100 * day
	rareJobHistory = 400 * day
	rareJobRuns    = 40
	// historyBeforeWindow gives the first runs of a long window their baselines.
	historyBeforeWindow = 60 * day

	// ListLimit caps the lists that rank things, which have a long tail of trivia.
	ListLimit = 500
)

// Options choose what a report covers. The zero value gives all jobs over the
// 30 days up to the newest data.
type Options struct {
	Since, Until time.Time // Until is exclusive
	Filter
	// JobIsKey says that Filter.Job is a job's key, so that no other job's runs need be held.
	// The report's coverage, and whether its commands can name runs by id, then go by that job alone.
	JobIsKey bool
	Config   config.Report
	// Dataset is how the report's commands name the dataset, quoted for a shell.
	Dataset string
	// Now ends mutes, and tells a wrong clock from a right one. It is the present if zero.
	Now time.Time
}

// Report is the state of the fleet over a window. Its JSON form is the output
// of "report --format json", and grows only by gaining fields.
type Report struct {
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"`
	// AsOf is the newest event before Until. Verdicts are those of that moment.
	AsOf time.Time `json:"as_of,omitzero"`
	Filter
	Dataset  string `json:"-"`
	Currency string `json:"currency,omitempty"`
	// Notes say in plain sentences what limits the report, such as too little history.
	Notes []string `json:"notes"`

	Incidents []Incident `json:"incidents"`

	Totals      Usage        `json:"totals"`
	Days        []DayUsage   `json:"days"`
	Coverage    []LogCount   `json:"coverage"`
	ProblemLogs []ProblemLog `json:"problem_logs"`

	JudgedJobs  int          `json:"judged_jobs"` // those with enough history to show a regression
	Unjudged    []Unjudged   `json:"unjudged"`
	Regressions []Regression `json:"regressions"`
	Creep       []Creep      `json:"creep"`
	Stopped     []Stopped    `json:"stopped"`
	Failures    []Failure    `json:"failures"`

	Streams []Stream `json:"streams"`
	Hosts   []Host   `json:"hosts"`

	Advice []Advice     `json:"advice"`
	Waste  []Waste      `json:"waste"`
	Months []MonthUsage `json:"months"`
	Teams  []NamedUsage `json:"teams"`
	Users  []NamedUsage `json:"users"`
	Queues []NamedUsage `json:"queues"`

	Tables []TableUse `json:"tables"`
	// UnreadTables gained or lost rows in the window, and no log of the dataset shows a read of them.
	UnreadTables []TableUse  `json:"unread_tables"`
	Queries      []DearQuery `json:"queries"`

	TableWriters []TableWriter  `json:"table_writers"` // Delta's and Iceberg's
	HudiWriters  []HudiWriter   `json:"hudi_writers"`
	HudiTables   []HudiTable    `json:"hudi_tables"`
	HudiFindings []TableFinding `json:"hudi_findings"`

	GlutenJobs     []GlutenJob     `json:"gluten_jobs"`
	GlutenBlockers []GlutenBlocker `json:"gluten_blockers"`

	Jobs []Job `json:"jobs"`

	// SQL has a DuckDB query for each list but Unjudged, under the list's JSON name.
	// The runs of Regressions come from "slow_runs", "slow_commits" and "slow_writes".
	SQL map[string]string `json:"sql"`
}

// builder holds what the sections share. They run at once, and each writes only its own fields of report.
type builder struct {
	data       *sink.View
	config     config.Report
	thresholds config.RegressionThresholds
	report     *Report

	since, until app.Time
	asOf         app.Time  // the last activity before until, of any application
	today        time.Time // for mutes
	wrongClocks  int       // applications whose times were not believed
	conditions   []string  // the filter in SQL
	jobIsKey     bool

	// All of these are by start.
	history  []*Run // up to asOf
	inWindow []*Run // whose last event is
	active   []*Run // for some of the window
	jobs     []*recurring

	idCounts         map[string]int
	activePartitions map[sink.Partition]bool

	usersOnce sync.Once
	users     *tableUsers // see everyone
	usersErr  error

	origins         map[*regress.Sample]origin // of the section that finds changes
	newErrors       map[jobError]bool          // of the section on failures
	streamIncidents []Incident                 // of the section on streams
	advice          map[*series]*Advice
	leading         groups[[2]string, leading] // of the section on waste
	rates           map[string]float64         // the cost of each job's core time
}

// Build computes the report.
func Build(ctx context.Context, data *sink.View, opts Options) (*Report, error) {
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	b := &builder{data: data, config: opts.Config, thresholds: opts.Config.RegressionThresholds(), report: newReport(opts), jobIsKey: opts.JobIsKey}
	newest, err := b.newestActivity(ctx, opts)
	if err != nil {
		return nil, err
	}
	b.setWindow(opts, newest)
	if err := b.loadRuns(ctx, opts.JobIsKey); err != nil {
		return nil, err
	}

	group, ctx := errgroup.WithContext(ctx)
	for _, section := range []func(context.Context) error{
		b.addChanges, b.addUsage, b.addCoverage, b.addFailures, b.addStreams, b.addHosts, b.addWaste, b.adviseSeries,
		b.addTables, b.addTableWriters, b.addHudiWriters, b.addHudiTables, b.addGlutenJobs, b.addGlutenBlockers,
	} {
		group.Go(func() error { return section(ctx) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	b.addSilences()
	b.addIncidents()
	b.addMoney()
	b.rankAdvice()
	b.addNotes(newest)
	return b.report, b.addSQL()
}

// newReport starts every list empty, so that JSON never has null for one.
func newReport(opts Options) *Report {
	return &Report{
		Filter: opts.Filter, Dataset: opts.Dataset, Currency: opts.Config.Prices.Currency, Notes: []string{},
		Incidents: []Incident{}, Unjudged: []Unjudged{}, Regressions: []Regression{}, Creep: []Creep{}, Stopped: []Stopped{},
	}
}

// Empty reports whether the window holds neither an application nor a Hudi commit.
func (r *Report) Empty() bool { return r.Totals.Apps == 0 && len(r.HudiTables) == 0 }
