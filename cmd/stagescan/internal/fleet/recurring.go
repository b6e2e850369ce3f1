package fleet

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
)

// recurring is the history of one job key. It has the last attempt of each application, by start.
type recurring struct {
	runs   []*Run
	series []*series
}

// series is the runs of a job that are compared with each other: those with the same arguments.
type series struct {
	arguments string
	runs      []*Run
	history   regress.History // of those that are comparable
}

func (job *recurring) newest() *Run { return job.runs[len(job.runs)-1] }
func (s *series) newest() *Run      { return s.runs[len(s.runs)-1] }

func recurringJobs(history []*Run) (jobs []*recurring) {
	byKey := map[string]*recurring{}
	for _, r := range history {
		if r.last != nil {
			continue
		}
		if byKey[r.jobKey] == nil {
			byKey[r.jobKey] = new(recurring)
			jobs = append(jobs, byKey[r.jobKey])
		}
		byKey[r.jobKey].runs = append(byKey[r.jobKey].runs, r)
	}
	for _, job := range jobs {
		job.splitByArguments()
	}
	return jobs
}

// splitByArguments fills in the job's series. If most runs have arguments that
// hardly repeat, those hold an id that was not recognised, and are passed over.
func (job *recurring) splitByArguments() {
	const repeats = 3
	counts := map[string]int{}
	for _, r := range job.runs {
		counts[r.arguments]++
	}
	var rare int
	for _, n := range counts {
		if n < repeats {
			rare += n
		}
	}
	byArguments := map[string]*series{}
	for _, r := range job.runs {
		arguments := r.arguments
		if 2*rare > len(job.runs) && counts[arguments] < repeats {
			arguments = ""
		}
		if byArguments[arguments] == nil {
			byArguments[arguments] = &series{arguments: arguments}
			job.series = append(job.series, byArguments[arguments])
		}
		byArguments[arguments].runs = append(byArguments[arguments].runs, r)
		r.series = arguments
		for _, attempt := range r.earlier {
			attempt.series = arguments
		}
	}
}

// scheduleOf is nil for fewer than two runs.
func scheduleOf(runs []*Run) regress.Schedule {
	starts := make([]app.Time, len(runs))
	for i, r := range runs {
		starts[i] = r.StartedAt
	}
	return regress.ScheduleOf(starts)
}

// wallMillisOf lists the wall times of the runs that are comparable.
func wallMillisOf(runs []*Run) (millis []float64) {
	for _, r := range runs {
		if r.comparable() && r.WallMillis.Valid {
			millis = append(millis, float64(r.WallMillis.V))
		}
	}
	return millis
}
