package history

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/index"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
)

type applicationInfo struct {
	ID       string        `json:"id"`
	Name     string        `json:"name"`
	Attempts []attemptInfo `json:"attempts"`
}

type attemptInfo struct {
	AttemptID        string   `json:"attemptId,omitempty"`
	StartTime        date     `json:"startTime"`
	EndTime          date     `json:"endTime"`
	LastUpdated      date     `json:"lastUpdated"`
	Duration         int64    `json:"duration"`
	SparkUser        string   `json:"sparkUser"`
	Completed        bool     `json:"completed"`
	AppSparkVersion  string   `json:"appSparkVersion"`
	StartTimeEpoch   app.Time `json:"startTimeEpoch"`
	EndTimeEpoch     app.Time `json:"endTimeEpoch"`
	LastUpdatedEpoch app.Time `json:"lastUpdatedEpoch"`
}

// noTime is how Spark writes the end of an application that has none.
const noTime = -1

func newAttemptInfo(e *index.Entry) attemptInfo {
	traits, start, end := e.Traits(), cmp.Or(e.StartedAt, noTime), cmp.Or(e.EndedAt, noTime)
	return attemptInfo{
		AttemptID: e.Attempt, StartTime: date(start), EndTime: date(end), LastUpdated: date(e.LastEventAt),
		Duration: app.Span{Start: start, End: end}.Millis().V, SparkUser: traits.User, Completed: traits.Completed, AppSparkVersion: traits.SparkVersion,
		StartTimeEpoch: start, EndTimeEpoch: end, LastUpdatedEpoch: e.LastEventAt,
	}
}

func newApplicationInfo(attempts []*index.Entry) applicationInfo {
	info := applicationInfo{ID: attempts[0].ID, Name: attempts[0].Name}
	for _, attempt := range attempts {
		info.Attempts = append(info.Attempts, newAttemptInfo(attempt))
	}
	return info
}

func listApplications(r *request) (any, error) {
	const earliest, latest = "2010-01-01", "3000-01-01"
	statuses, limit := r.filter("status", "COMPLETED", "RUNNING"), r.count("limit", math.MaxInt)
	starts := app.Span{Start: r.date("minDate", earliest), End: r.date("maxDate", latest)}
	ends := app.Span{Start: r.date("minEndDate", earliest), End: r.date("maxEndDate", latest)}
	mayEndLater := ends.End.UTC().After(time.Now())
	within := func(at app.Time, bounds app.Span) bool { return bounds.Start <= at && at <= bounds.End }

	passes := func(attempts []*index.Entry) bool {
		status, completed := "RUNNING", attempts[0].Traits().Completed
		if completed {
			status = "COMPLETED"
		}
		return statuses.passes(status) && slices.ContainsFunc(attempts, func(e *index.Entry) bool {
			endsWithin := (completed && within(e.EndedAt, ends)) || (!completed && mayEndLater)
			return within(e.StartedAt, starts) && endsWithin
		})
	}
	return arrayOf(func(yield func(applicationInfo) bool) {
		for _, attempts := range r.state.Applications() {
			if passes(attempts) {
				if limit--; limit < 0 || !yield(newApplicationInfo(attempts)) {
					return
				}
			}
		}
	}), r.err
}

func oneApplication(r *request) (any, error) {
	attempts := index.Attempts(r.state.Find(r.PathValue("app")))
	if len(attempts) == 0 {
		return nil, live.NotFound("unknown app: %s", r.PathValue("app"))
	}
	return newApplicationInfo(attempts), nil
}

func oneAttempt(r *request) (any, error) {
	id, attempt := r.PathValue("appID"), r.PathValue("appAttempt")
	for _, entry := range index.Attempts(r.state.Find(id)) {
		if entry.Attempt == attempt {
			return newAttemptInfo(entry), nil
		}
	}
	return nil, live.NotFound("unknown app %s, attempt %s", id, attempt)
}

type environmentInfo struct {
	Runtime          runtimeInfo `json:"runtime"`
	SparkProperties  [][2]string `json:"sparkProperties"`
	SystemProperties [][2]string `json:"systemProperties"`
}

type runtimeInfo struct {
	JavaVersion  string `json:"javaVersion,omitempty"`
	JavaHome     string `json:"javaHome,omitempty"`
	ScalaVersion string `json:"scalaVersion,omitempty"`
}

func environment(r *request) (any, error) {
	pairs := func(properties app.Properties) [][2]string {
		list := make([][2]string, len(properties))
		for i, p := range properties {
			list[i] = [2]string{p.Key, p.Value}
		}
		return list
	}
	env := &r.run.App.Environment
	runtime := runtimeInfo{env.JVM.Get("Java Version"), env.JVM.Get("Java Home"), env.JVM.Get("Scala Version")}
	return environmentInfo{runtime, pairs(env.Spark), pairs(env.System)}, nil
}
