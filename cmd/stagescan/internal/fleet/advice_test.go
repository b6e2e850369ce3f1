package fleet_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/advise"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/internal/config"
)

// halvable holds 176 core-minutes, and would hold 88 on half of its cores.
func halvable(s *synthetic) {
	s.Sizing = app.Sizing{
		Keys: app.SettingKeys{Cores: "spark.executor.instances"}, ContainerMiB: 1024, Settings: app.Settings{CoreStep: 4, MaxCores: 16},
		Curve: []app.Prediction{{Cores: 8, DurationMillis: 11 * minute, CoreMillis: 88 * minute}},
	}
}

func finding(kind app.FindingKind, coreMinutes int64) app.Finding {
	return app.Finding{Kind: kind, RecoverableCoreMillis: app.Some(coreMinutes * minute)}
}

func advisedFleet() []*app.Analysis {
	return slices.Concat(
		daily("lines", 0, 10, func(_ int, s *synthetic) {
			halvable(s)
			s.Findings = []app.Finding{finding("idle_cores", 60)}
		}),
		daily("overlaps", 0, 10, func(_ int, s *synthetic) {
			s.Findings, s.RecoverableCoreMillis = []app.Finding{finding("spill", 70), finding("gc", 50)}, app.Some(70*minute)
		}),
		daily("memory", 0, 10, func(_ int, s *synthetic) {
			s.Sizing = app.Sizing{
				Keys: app.SettingKeys{Heap: "spark.executor.memory"}, ContainerMiB: 1 << 18, Settings: app.Settings{CoreStep: 4, HeapMiB: 1 << 18},
				PeakHeapMiB: app.Some[int64](100), HeapSamples: 99,
			}
		}),
		daily("mended", 0, 10, func(d int, s *synthetic) {
			if d < 9 {
				s.Findings = []app.Finding{finding("spill", 170)}
			}
		}),
		daily("peak", 0, 10, func(d int, s *synthetic) {
			if d == 7 {
				s.stage(0).Metrics.InputBytes, s.Findings = 1<<40, []app.Finding{finding("spill", 30)}
			}
			s.stage(1).Metrics.InputBytes = 1 << 30
		}),
		daily("hurt", 0, 10, func(d int, s *synthetic) {
			if halvable(s); d >= 8 {
				s.cores, s.Sizing.Settings.MaxCores = 8, 8
				s.slow(0, 5)
			}
		}),
	)
}

func TestJobsAreRankedByWhatTheyCouldSave(t *testing.T) {
	dest := write(t, advisedFleet())
	ranking := func(c config.Report) (list []string) {
		for _, a := range build(t, dest, fleet.Options{Config: c}).Advice {
			list = append(list, fmt.Sprint(a.JobKey, " ", a.SavingCoreMillis.V/minute, a.Conf))
			if a.Withdrawn != (a.JobKey == "hurt") || a.Withdrawn && a.Trials[0].Verdict != advise.Hurt {
				t.Errorf("%+v", a)
			}
		}
		return list
	}
	hurt, lines := "hurt 0 [--conf spark.executor.instances=4]", "lines 880 [--conf spark.executor.instances=2]"
	overlaps, memory := "overlaps 700 []", "memory 0 [--conf spark.executor.memory=128g]"
	if got, want := ranking(config.Report{}), []string{hurt, lines, overlaps, "peak 30 []", memory}; !slices.Equal(got, want) {
		t.Errorf("by core time: %q, want %q", got, want)
	}
	priced := config.Report{Prices: config.Prices{CoreHour: 0.04, MemoryGiBHour: 0.005}}
	if got, want := ranking(priced), []string{hurt, memory, lines, overlaps, "peak 30 []"}; !slices.Equal(got, want) {
		t.Errorf("by money: %q, want %q", got, want)
	}
}

// hostFleet has 10 jobs on 20 hosts for 20 days. Each host is slow in one run of ten, and fails alone in one of fifty.
func hostFleet(seed uint64, fault func(job int, host string, s *app.Standing)) (runs []*app.Analysis) {
	random := rand.New(rand.NewPCG(seed, 0))
	for job := range 10 {
		runs = append(runs, daily(fmt.Sprint("job", job), 0, 20, func(_ int, s *synthetic) {
			for _, n := range random.Perm(20)[:5] {
				e := app.Executor{ID: fmt.Sprint(n), Host: fmt.Sprint("node-", n), Tasks: 1, Standing: app.Standing{Stages: 2, TaskMillis: minute, PeerMillis: minute}}
				if random.IntN(10) == 0 {
					slowDown(&e.Standing)
				}
				if random.IntN(50) == 0 {
					e.Standing.LoneFailures = 1
				}
				fault(job, e.Host, &e.Standing)
				s.App.Executors = append(s.App.Executors, e)
			}
		})...)
	}
	return runs
}

func slowDown(s *app.Standing) { s.SlowStages, s.TaskMillis = s.Stages, 2*s.PeerMillis }

func badHosts(job int, host string, s *app.Standing) {
	switch {
	case host == "node-3":
		slowDown(s)
	case host == "node-7" && job < 5:
		s.LoneFailures = 4
	}
}

func TestOnlyHostsThatStandOutAreNamed(t *testing.T) {
	for seed := range uint64(3) {
		if hosts := build(t, write(t, hostFleet(seed, func(int, string, *app.Standing) {})), fleet.Options{}).Hosts; len(hosts) > 0 {
			t.Errorf("seed %d: among equal hosts, %+v", seed, hosts)
		}
	}
	var got []string
	for _, h := range build(t, write(t, hostFleet(0, badHosts)), fleet.Options{}).Hosts {
		got = append(got, fmt.Sprintf("%s slow %t failing %t", h.Host, h.Slow, h.Failing))
	}
	if want := []string{"node-3 slow true failing false", "node-7 slow false failing true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
