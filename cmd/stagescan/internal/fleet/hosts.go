package fleet

import (
	"cmp"
	"context"
	"math"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink"
)

// Host is a machine that was slow, or on which tasks failed, in several jobs and far more often than others.
type Host struct {
	Host    string `json:"host"`
	Slow    bool   `json:"slow"`
	Failing bool   `json:"failing"`
	// Apps ran tasks on it, and in ComparedApps it could be set beside its peers in two stages.
	Apps         int `json:"apps"`
	ComparedApps int `json:"compared_apps"`

	SlowApps int `json:"slow_apps"`
	SlowJobs int `json:"slow_jobs"`
	// In SlowApps its tasks took TaskMillis, and as many of the median executor's PeerMillis.
	TaskMillis int64 `json:"task_ms"`
	PeerMillis int64 `json:"peer_ms"`

	// In FailingApps some tasks failed on this host alone, and other hosts completed their stage.
	FailingApps  int   `json:"failing_apps"`
	FailingJobs  int   `json:"failing_jobs"`
	LoneFailures int64 `json:"lone_failures"`

	// Of the newest application in which it was slow or failed.
	LastAt time.Time `json:"last_at"`
	AppID  string    `json:"app_id"`
	AppKey string    `json:"app_key"`

	slowJobs, failingJobs distinct
	newest                *Run
}

const (
	// What one job sees on a host may lie in the job.
	minHostJobs = 2
	// falseHostChance is how likely it may be that a report names any host of a fleet in which all are alike.
	falseHostChance = 0.05
)

func (b *builder) addHosts(ctx context.Context) error {
	hosts := groups[string, Host]{}
	// A long application's rows are spread over its days, so a run is closed only once it can have no more.
	open := groups[*Run, groups[string, app.Standing]]{}
	closeRun := func(r *Run) {
		for name, standing := range *open[r] {
			hosts.at(name).add(name, r, standing)
		}
		delete(open, r)
	}
	var last *Run
	var name string
	var tasks int64
	var s app.Standing
	err := b.readRunsInWindow(ctx, "executors", b.inWindow, sink.Into{
		"host": &name, "tasks": &tasks, "compared_stages": &s.Stages, "slow_stages": &s.SlowStages,
		"compared_task_ms": &s.TaskMillis, "peer_task_ms": &s.PeerMillis, "lone_failures": &s.LoneFailures,
	}, func(r *Run) {
		if r != last && open[last] != nil && len(last.segmentDays) == 0 {
			closeRun(last)
		}
		if last = r; name != "" && tasks > 0 {
			if open[r] == nil {
				open[r] = &groups[string, app.Standing]{}
			}
			open[r].at(name).Add(s)
		}
	})
	for r := range open {
		closeRun(r)
	}
	judgeHosts(hosts)
	b.report.Hosts = top(hosts.sorted(func(x, y Host) int {
		return cmp.Or(y.SlowApps+y.FailingApps-x.SlowApps-x.FailingApps, strings.Compare(x.Host, y.Host))
	}))
	return err
}

func (h *Host) add(name string, r *Run, s *app.Standing) {
	h.Host, h.Apps = name, h.Apps+1
	if s.Stages >= app.MinSlowStages {
		h.ComparedApps++
	}
	if s.Slow() {
		h.SlowApps, h.SlowJobs = h.SlowApps+1, h.slowJobs.add(r.jobKey)
		h.TaskMillis, h.PeerMillis = h.TaskMillis+s.TaskMillis, h.PeerMillis+s.PeerMillis
	}
	if s.LoneFailures > 0 {
		h.FailingApps, h.FailingJobs, h.LoneFailures = h.FailingApps+1, h.failingJobs.add(r.jobKey), h.LoneFailures+s.LoneFailures
	}
	if (s.Slow() || s.LoneFailures > 0) && newer(r, h.newest) {
		h.newest, h.LastAt, h.AppID, h.AppKey = r, r.LastEventAt.UTC(), r.ID, r.Key
	}
}

// judgeHosts keeps those that stand out. On shared machines each is slow now and then, so a count alone would name them all.
func judgeHosts(hosts groups[string, Host]) {
	var all Host
	for _, h := range hosts {
		all.Apps, all.FailingApps = all.Apps+h.Apps, all.FailingApps+h.FailingApps
		all.ComparedApps, all.SlowApps = all.ComparedApps+h.ComparedApps, all.SlowApps+h.SlowApps
	}
	chance := falseHostChance / float64(2*len(hosts))
	for name, h := range hosts {
		h.Slow = h.SlowJobs >= minHostJobs && standsOut(h.SlowApps, h.ComparedApps, all.SlowApps, all.ComparedApps, chance)
		h.Failing = h.FailingJobs >= minHostJobs && standsOut(h.FailingApps, h.Apps, all.FailingApps, all.Apps, chance)
		if h.newest = nil; !h.Slow && !h.Failing {
			delete(hosts, name)
		}
	}
}

// standsOut reports whether a host's hits are at least three times as frequent as the other hosts', and that is no accident.
func standsOut(hits, tries, allHits, allTries int, chance float64) bool {
	const leastRatio = 3
	// Half a hit keeps the rate of a few flawless peers above zero.
	rate := (float64(allHits-hits) + 0.5) / float64(allTries-tries+1)
	return float64(hits) >= leastRatio*rate*float64(tries) && binomialTail(hits, tries, rate) < chance
}

// binomialTail is the chance of at least k hits in n tries.
func binomialTail(k, n int, rate float64) (chance float64) {
	logFactorial := func(n int) float64 {
		x, _ := math.Lgamma(float64(n + 1))
		return x
	}
	for ; k <= n; k++ {
		chance += math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) + float64(k)*math.Log(rate) + float64(n-k)*math.Log1p(-rate))
	}
	return chance
}
