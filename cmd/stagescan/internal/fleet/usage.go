package fleet

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/regress"
	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/table"
)

// Usage sums up some applications. Each counts in full, however long it ran before the window.
type Usage struct {
	Apps                int            `json:"apps"`
	Jobs                int            `json:"jobs"`
	FailedApps          int            `json:"failed_apps"`
	AllocatedCoreMillis app.Opt[int64] `json:"allocated_core_ms"`
	BusyCoreMillis      int64          `json:"busy_core_ms"`
	IdleCoreMillis      app.Opt[int64] `json:"idle_core_ms"`
	// Cost is unknown without prices.
	Cost app.Opt[float64] `json:"cost"`

	jobs distinct
}

// DayUsage is the usage of the applications whose last event fell on one day, in UTC.
type DayUsage struct {
	Day string `json:"day"`
	Usage
}

// NamedUsage is the usage of one user or queue. The name is empty where logs give none.
type NamedUsage struct {
	Name string `json:"name"`
	Usage
}

// Job is a recurring job, or a run that nothing ties to others.
type Job struct {
	Key       string `json:"job_key"`
	KeySource string `json:"job_key_source"`
	// Of its newest run.
	AppName string `json:"app_name"`
	User    string `json:"user_name"`
	Queue   string `json:"queue"`

	LastEventAt      time.Time      `json:"last_event_at"`
	MedianWallMillis app.Opt[int64] `json:"median_wall_ms"`
	Usage
	Runs []*Run `json:"-"` // those in the window, by start
}

func (u *Usage) add(r *Run, cost app.Opt[float64]) {
	u.Apps++
	u.Jobs = u.jobs.add(r.jobKey)
	if r.Failed {
		u.FailedApps++
	}
	addKnown(&u.AllocatedCoreMillis, r.AllocatedCoreMillis)
	u.BusyCoreMillis += r.BusyCoreMillis
	addKnown(&u.IdleCoreMillis, r.idleCoreMillis)
	addKnown(&u.Cost, cost)
}

func byCoreTime(a, b *Usage) int {
	return cmp.Compare(b.AllocatedCoreMillis.V, a.AllocatedCoreMillis.V)
}

func (b *builder) priced() bool { return b.prices.CoreHour > 0 || b.prices.MemoryGiBHour > 0 }

// cost prices the cores and, where the log tells it, the executors' heap.
func (b *builder) cost(r *Run) app.Opt[float64] {
	if !b.priced() || !r.AllocatedCoreMillis.Valid {
		return app.Opt[float64]{}
	}
	perHour := b.prices.CoreHour*float64(r.AllocatedCoreMillis.V) + b.prices.MemoryGiBHour*float64(r.memoryMiBMillis.V)/1024
	return app.Some(perHour / float64(time.Hour.Milliseconds()))
}

func (b *builder) addUsage() {
	days, jobs := groups[string, DayUsage]{}, groups[string, Job]{}
	users, queues := groups[string, NamedUsage]{}, groups[string, NamedUsage]{}
	for _, r := range b.inWindow {
		date := dayOf(r.LastEventAt)
		daily, user, queue, job := days.at(date), users.at(r.user), queues.at(r.queue), jobs.at(r.jobKey)
		daily.Day, user.Name, queue.Name = date, r.user, r.queue
		job.Key, job.KeySource, job.AppName, job.User, job.Queue = r.jobKey, r.jobKeySource, r.Name, r.user, r.queue
		job.Runs = append(job.Runs, r)
		for _, usage := range []*Usage{&b.report.Totals, &daily.Usage, &user.Usage, &queue.Usage, &job.Usage} {
			usage.add(r, b.cost(r))
		}
	}
	for _, job := range jobs {
		var walls []float64
		var last app.Time
		for _, r := range job.Runs {
			last = max(last, r.LastEventAt)
			if r.WallMillis.Valid {
				walls = append(walls, float64(r.WallMillis.V))
			}
		}
		job.LastEventAt = last.UTC()
		job.MedianWallMillis = app.Opt[int64]{V: regress.Round(regress.Median(walls)), Valid: len(walls) > 0}
	}

	named := func(x, y NamedUsage) int {
		return cmp.Or(byCoreTime(&x.Usage, &y.Usage), strings.Compare(x.Name, y.Name))
	}
	b.report.Users, b.report.Queues = users.sorted(named), queues.sorted(named)
	b.report.Days = days.sorted(func(x, y DayUsage) int { return strings.Compare(x.Day, y.Day) })
	b.report.Jobs = jobs.sorted(func(x, y Job) int { return cmp.Or(byCoreTime(&x.Usage, &y.Usage), strings.Compare(x.Key, y.Key)) })
}

// LogCount counts the logs of one status that started on the window's days or have no date.
type LogCount struct {
	Status   string `json:"status"`
	Logs     int    `json:"logs"`
	BadLines int64  `json:"bad_lines"`
}

// ProblemLog is a log that failed or was read only in part.
type ProblemLog struct {
	Log    string `json:"log"`
	Status string `json:"status"`
	Reason string `json:"reason"`
}

func (b *builder) addCoverage(ctx context.Context) error {
	counts, problems := groups[string, LogCount]{}, groups[string, ProblemLog]{}
	from, to := dayOf(b.since), dayOf(b.until-1)
	selection := sink.Selection{Table: "logs", Partitions: func(p sink.Partition) bool {
		return from <= p.Day && p.Day <= to || p.Day == undatedDay
	}}
	var log ProblemLog
	var badLines int64
	into := sink.Into{"log": &log.Log, "status": &log.Status, "reason": &log.Reason, "bad_lines": &badLines}
	err := b.data.Read(ctx, selection, into, func() error {
		count := counts.at(log.Status)
		*count = LogCount{log.Status, count.Logs + 1, count.BadLines + badLines}
		if status := table.LogStatus(log.Status); status == table.LogFailed || status == table.LogPartial {
			*problems.at(log.Log) = log
		}
		return nil
	})
	b.report.Coverage = counts.sorted(func(x, y LogCount) int { return cmp.Or(y.Logs-x.Logs, strings.Compare(x.Status, y.Status)) })
	b.report.ProblemLogs = top(problems.sorted(func(x, y ProblemLog) int {
		return cmp.Or(strings.Compare(x.Status, y.Status), strings.Compare(x.Log, y.Log))
	}))
	return err
}
