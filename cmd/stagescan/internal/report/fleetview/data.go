package fleetview

import (
	"html/template"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/report/page"
)

// These bound the page's size, whatever the fleet's. The page says what they left out.
const (
	mostChanges     = 500    // incidents, regressions, creeping jobs and stopped jobs, each
	mostJobs        = 3000   // besides those that changed
	mostRuns        = 64_000 // shared out among the jobs
	mostTrendPoints = 60
)

// pageData is what the page's script reads: the report, with some lists replaced.
type pageData struct {
	fleet.Report
	Regressions []regressionData `json:"regressions"`
	Creep       []creepData      `json:"creep"`
	Jobs        []jobData        `json:"jobs"`
	Advice      []adviceData     `json:"advice"`
	Trials      []trialData      `json:"trials"`

	Site *page.Site `json:"site"`
	// JobPage says that the page is only that of the job in the report's filter.
	JobPage bool   `json:"job_page"`
	Window  string `json:"window"`

	ListLimit  int                      `json:"list_limit"`
	CauseNames map[regress.Cause]string `json:"cause_names"`
	Phases     []phaseData              `json:"phases"`
}

type regressionData struct {
	fleet.Regression
	AppKey   string  `json:"app_key"`
	Where    string  `json:"where"`
	SlowRuns int     `json:"slow_runs"`
	Trend    [][]any `json:"trend"`
}

type creepData struct {
	fleet.Creep
	Trend [][]any `json:"trend"`
}

type jobData struct {
	fleet.Job
	// Runs are arrays rather than objects, which would be three times the size; job.js names the fields.
	Runs [][]any `json:"runs"`
	// Failures pairs an index into the report's failures with a count of runs.
	Failures [][2]int `json:"failures,omitempty"`
}

type phaseData struct {
	Phase string       `json:"phase"`
	Name  string       `json:"name"`
	Color template.CSS `json:"color"`
}

func first[T any](list []T, n int) []T { return list[:min(len(list), n)] }

func newPageData(r *fleet.Report, site *page.Site) *pageData {
	d := &pageData{Report: *r, Site: site, ListLimit: fleet.ListLimit, CauseNames: causeNames, Regressions: []regressionData{}, Creep: []creepData{}, Jobs: []jobData{}}
	d.SQL, d.Incidents, d.Stopped, d.Unjudged = nil, first(r.Incidents, mostChanges), first(r.Stopped, mostChanges), first(r.Unjudged, mostJobs)
	for _, phase := range app.Phases() {
		d.Phases = append(d.Phases, phaseData{string(phase), phaseName(string(phase)), page.PhaseColor(phase)})
	}
	d.Phases = append(d.Phases, phaseData{fleet.DriverPhase, phaseName(fleet.DriverPhase), page.Color(8)})

	changed := map[string]bool{}
	d.Advice, d.Trials = make([]adviceData, len(r.Advice)), trialsOf(r)
	for i := range r.Advice {
		d.Advice[i], changed[r.Advice[i].JobKey] = newAdviceData(&r.Advice[i]), true
	}
	for _, regression := range first(r.Regressions, mostChanges) {
		changed[regression.JobKey] = true
		data := regressionData{regression, regression.Runs[0].AppKey, where(&regression), slowRuns(&regression), trend(regression.Trend)}
		data.Runs = nil
		d.Regressions = append(d.Regressions, data)
	}
	for _, creep := range first(r.Creep, mostChanges) {
		changed[creep.JobKey] = true
		d.Creep = append(d.Creep, creepData{creep, trend(creep.Trend)})
	}
	for _, stopped := range d.Stopped {
		changed[stopped.JobKey] = true
	}
	for i := range d.Incidents {
		changed[d.Incidents[i].JobKey] = true
	}
	for i := range d.Streams {
		changed[d.Streams[i].JobKey] = true
	}
	for i, job := range r.Jobs {
		if i < mostJobs || changed[job.Key] {
			d.Jobs = append(d.Jobs, jobData{Job: job})
		}
	}
	d.addRuns(r.SlowRuns())
	return d
}

func (d *pageData) addRuns(slow map[string]bool) {
	counts := make([]int, len(d.Jobs))
	for i := range d.Jobs {
		counts[i] = len(d.Jobs[i].Job.Runs)
	}
	most := fairShare(counts, mostRuns)
	failures := map[string][][2]int{}
	for i := range d.Failures {
		for key, apps := range d.Failures[i].AppsByJob {
			failures[key] = append(failures[key], [2]int{i, apps})
		}
	}
	for i := range d.Jobs {
		job := &d.Jobs[i]
		job.Failures = failures[job.Key]
		for _, run := range thin(job.Job.Runs, most, func(r *fleet.Run) bool { return slow[r.Key] || r.Failed() }) {
			state := string(run.Outcome)
			if slow[run.Key] {
				state = "slow"
			} else if run.Outcome == app.OutcomeSucceeded {
				state = ""
			}
			row := []any{run.ID, run.StartedAt / 1000, run.WallMillis, run.AllocatedCoreMillis, run.BusyCoreMillis, run.InputBytes, state}
			if d.Site != nil {
				row = append(row, run.Key)
			}
			job.Runs = append(job.Runs, row)
		}
	}
}

// fairShare returns the highest cap on each of counts that keeps their sum within budget.
func fairShare(counts []int, budget int) int {
	slices.Sort(counts)
	for i, n := range counts {
		if share := budget / (len(counts) - i); n > share {
			return share
		}
		budget -= n
	}
	return mostRuns
}

// thin picks one item from each of n even stretches: the last that stands out, else the last.
func thin[T any](items []T, n int, standsOut func(T) bool) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for i := range picked {
		stretch := items[i*len(items)/n : (i+1)*len(items)/n]
		picked[i] = stretch[len(stretch)-1]
		for _, item := range stretch {
			if standsOut(item) {
				picked[i] = item
			}
		}
	}
	return picked
}

func trend(points []fleet.Point) (rows [][]any) {
	for _, p := range thin(points, mostTrendPoints, func(p fleet.Point) bool { return p.Slow }) {
		rows = append(rows, []any{p.StartedAt, p.Millis, p.Slow})
	}
	return rows
}
