package fleet_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/fleet"
	"github.com/stagescan/stagescan/testkit/dataset"
	"github.com/stagescan/stagescan/testkit/scantest"
)

// The runs in this file are synthetic. They give the cases that the real history lacks.

const (
	minute = int64(time.Minute / time.Millisecond)
	day    = 24 * 60 * minute
)

var firstDay = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func date(d int) time.Time { return firstDay.AddDate(0, 0, d) }

// synthetic is a run on 16 cores: a minute in the driver, then the stages
// "read" and "write" of five minutes each.
type synthetic struct {
	*app.Analysis
	driverMillis, cores int64
}

func (s *synthetic) stage(i int) *app.Stage { return &s.App.Stages[i] }

// slow makes all of a stage's tasks take factor times as long.
func (s *synthetic) slow(stage int, factor float64) {
	spread := &s.stage(stage).TaskTimeMillis
	spread.P50, spread.Max = int64(factor*float64(spread.P50)), int64(factor*float64(spread.Max))
}

func (s *synthetic) set(key, value string) {
	s.App.Environment.Spark = append(s.App.Environment.Spark, app.Property{Key: key, Value: value})
}

func (s *synthetic) addStage(key string) {
	s.Identity.Stages = append(s.Identity.Stages, app.StageIdentity{Key: key, Label: key})
	s.App.Stages = append(s.App.Stages, app.Stage{
		ID: len(s.App.Stages), Status: app.StageComplete, NumTasks: 16, Tasks: app.TaskCounts{Complete: 16}, Slowest: app.Task{Host: "node-7"},
		Metrics:        app.TaskMetrics{InputRecords: 16_000},
		TaskTimeMillis: app.Spread{N: 16, P50: 5 * minute, Max: 5 * minute},
		ReadRecords:    app.Spread{N: 16, P50: 1000, Max: 1000},
	})
}

// runOf makes a job's run of one day. After change, times follow from the stages' slowest tasks.
func runOf(job string, d int, change func(*synthetic)) *app.Analysis {
	id := fmt.Sprintf("%s-%d", job, d)
	a := &app.Application{ID: id, Name: job, SparkVersion: "3.5.1", Completed: true, StartedAt: app.Time(date(d).UnixMilli() + 60*minute)}
	s := &synthetic{driverMillis: minute, cores: 16, Analysis: &app.Analysis{
		Log: "file:///logs/" + id, Key: id, App: a, Outcome: app.Outcome{Kind: app.OutcomeSucceeded},
		Identity: app.Identity{JobKey: job, JobKeySource: app.JobFromName},
	}}
	s.addStage("read")
	s.addStage("write")
	if change != nil {
		change(s)
	}
	now := a.StartedAt + app.Time(s.driverMillis)
	for i := range a.Stages {
		stage := s.stage(i)
		stage.SubmittedAt, stage.CompletedAt = now, now+app.Time(stage.TaskTimeMillis.Max)
		stage.Metrics.TaskTimeMillis = 15*stage.TaskTimeMillis.P50 + stage.TaskTimeMillis.Max
		a.Usage.Metrics.Add(&stage.Metrics)
		now = stage.CompletedAt
	}
	a.FirstEventAt, a.EndedAt, a.LastEventAt = a.StartedAt, now, now
	a.Usage.AllocatedCoreMillis = app.Some(s.cores * int64(now-a.StartedAt))
	a.Usage.IdleCoreMillis = app.Some(s.cores * s.driverMillis)
	a.Usage.PeakCores, a.Usage.NoJobMillis = app.Some(s.cores), app.Some(s.driverMillis)
	return s.Analysis
}

// daily makes a job's runs of days from to before to.
func daily(job string, from, to int, change func(d int, s *synthetic)) (runs []*app.Analysis) {
	for d := from; d < to; d++ {
		runs = append(runs, runOf(job, d, func(s *synthetic) {
			if change != nil {
				change(d, s)
			}
		}))
	}
	return runs
}

// streamer started on day d and made one Hudi commit, of a tagging and a writing stage, every ten minutes.
func streamer(d, commits int, change func(commit int, s *synthetic)) *app.Analysis {
	a := runOf("streamer", d, func(s *synthetic) {
		s.App.Stages, s.Identity.Stages, s.Hudi, s.App.Completed, s.Outcome.Kind = nil, nil, &app.Hudi{}, false, app.OutcomeRunning
		for i := range commits {
			for _, phase := range []app.Phase{app.PhaseTagging, app.PhaseDataWrite} {
				s.addStage(string(phase))
				s.Hudi.Stages = append(s.Hudi.Stages, app.HudiStage{Table: "trips", Operation: app.OpWrite, Phase: phase, Span: app.Some(i)})
			}
			change(i, s)
		}
	})
	for i := range commits {
		tag, write := &a.App.Stages[2*i], &a.App.Stages[2*i+1]
		a.Hudi.Spans = append(a.Hudi.Spans, app.HudiSpan{
			Span: app.Span{Start: tag.SubmittedAt, End: write.CompletedAt}, Table: "trips", Operation: app.OpWrite, Instant: fmt.Sprint("instant-", i),
			PhaseMillis: []app.Count{
				{Name: string(app.PhaseDataWrite), N: write.DurationMillis().V}, {Name: string(app.PhaseTagging), N: tag.DurationMillis().V},
			},
		})
	}
	return a
}

func write(t *testing.T, runs []*app.Analysis) string {
	t.Helper()
	dest := filepath.Join(t.TempDir(), "dataset")
	err := dataset.Write(t.Context(), dest, 1, func(yield func(*app.Analysis, error) bool) {
		for _, run := range runs {
			if !yield(run, nil) {
				return
			}
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	return dest
}

func build(t *testing.T, dest string, opts fleet.Options) *fleet.Report {
	t.Helper()
	report, err := fleet.Build(t.Context(), scantest.Open(t, dest), opts)
	if err != nil {
		t.Fatal(err)
	}
	return report
}
