package fleetgen

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stagescan/stagescan/analyzer/app"
)

// dataPerTaskTime makes up for real logs that read only kilobytes.
const dataPerTaskTime = 10

// clock maps the template's times to a run's.
type clock struct {
	from, to app.Time // the two starts
	pace     float64
	// The template's time within slowed counts 1+extra times.
	slowed app.Span
	extra  float64
}

func (c *clock) move(times ...*app.Time) {
	for _, t := range times {
		if t.Known() {
			within := min(max(*t, c.slowed.Start), c.slowed.End) - c.slowed.Start
			*t = c.to + app.Time(c.pace*(float64(*t-c.from)+c.extra*float64(within)))
		}
	}
}

func scale(factor float64, values ...*int64) {
	for _, v := range values {
		*v = int64(factor * float64(*v))
	}
}

func scaleSpread(factor float64, s *app.Spread) {
	scale(factor, &s.Min, &s.P25, &s.P50, &s.P75, &s.P95, &s.P99, &s.Max)
}

func longestStage(a *app.Application) (longest *app.Stage) {
	var millis int64
	for i := range a.Stages {
		if s := &a.Stages[i]; s.DurationMillis().V > millis {
			longest, millis = s, s.DurationMillis().V
		}
	}
	return longest
}

// attempts makes the one or two attempts of a run.
func (f *Fleet) attempts(job *Job, slot Slot) []*app.Application {
	if !slot.Retried {
		return []*app.Application{f.run(job, slot)}
	}
	first := f.run(job, slot)
	first.Attempt = "1"
	failJob(first, len(first.Jobs)-1, job.failure)
	slot.Delay = time.Duration(first.Lifetime().Millis().V)*time.Millisecond + time.Minute
	second := f.run(job, slot)
	second.Attempt = "2"
	return []*app.Application{first, second}
}

// failJob makes an error end one of a run's Spark jobs.
func failJob(a *app.Application, i int, cause app.Failure) {
	job := &a.Jobs[i]
	job.Status = app.JobFailed
	cause.FirstAt, cause.LastAt, cause.JobID, cause.QueryID = job.CompletedAt, job.CompletedAt, app.Some(job.ID), job.QueryID
	if i == len(a.Jobs)-1 {
		cause.FirstAt, cause.LastAt = a.LastEventAt, a.LastEventAt
	}
	abort := cause
	abort.Kind, abort.Consequent = app.JobFailure, true
	a.Failures = append(a.Failures, cause, abort)
}

// run makes one attempt. It shares with the template whatever it leaves alone.
func (f *Fleet) run(job *Job, slot Slot) *app.Application {
	a := *job.template
	a.ID, a.Attempt = fmt.Sprintf("application_%d_%04d", slot.Start.UnixMilli(), job.index+1), ""
	a.Name, a.User = job.Name+"_"+slot.Start.Format(time.DateOnly), job.User
	set(&a, "spark.app.id", a.ID)
	set(&a, "spark.app.name", a.Name)
	set(&a, "spark.yarn.queue", job.queue)
	if slot.Arguments != "" {
		a.Environment.System = with(a.Environment.System, "sun.java.command", "org.apache.spark.deploy.SparkSubmit "+job.Name+".py "+slot.Arguments)
	}

	c := clock{from: a.Lifetime().Start, to: app.Time(slot.Start.Add(slot.Delay).UnixMilli()), pace: job.pace * slot.Time}
	cores, data, change := float64(job.width), dataPerTaskTime*job.pace*slot.Input, slot.Change
	switch {
	case change == Creeping:
		growth := math.Pow(job.Factor, float64(slot.Start.Sub(f.firstDay)/day)/float64(f.spec.Days-1))
		c.pace, data = c.pace*growth, data*growth
	case change == MoreInput:
		c.pace, data = c.pace*job.Factor, data*job.Factor
	case change == FewerCores:
		c.pace, cores = c.pace*job.Factor, cores/job.Factor
	case change.IsRegression():
		s := longestStage(&a)
		c.slowed = app.Span{Start: s.SubmittedAt, End: s.CompletedAt}
		c.extra = (job.Factor - 1) * float64(a.Lifetime().Millis().V) / float64(s.DurationMillis().V)
	}

	a.Stages = slices.Clone(a.Stages)
	for i := range a.Stages {
		s := &a.Stages[i]
		planted := change
		if change == Skew && s.ID != job.StageID {
			planted = Steady
		}
		job.stretchStage(s, &c, planted, data)
	}
	stretchRest(&a, &c, cores, data)
	stretchStreams(&a, &c, job.Name)

	switch change {
	case SparkVersion:
		a.SparkVersion = "4.2.0"
	case Setting:
		set(&a, "spark.sql.files.maxPartitionBytes", "2g")
	case Failing:
		failJob(&a, len(a.Jobs)-1, job.failure)
	}
	if job.Rhythm == CaughtFailure {
		failJob(&a, 0, job.failure)
	}
	return &a
}

func set(a *app.Application, key, value string) {
	a.Environment.Spark = with(a.Environment.Spark, key, value)
}

func with(properties app.Properties, key, value string) app.Properties {
	properties = slices.Clone(properties)
	i, found := slices.BinarySearchFunc(properties, key, func(p app.Property, key string) int { return strings.Compare(p.Key, key) })
	if !found {
		properties = slices.Insert(properties, i, app.Property{})
	}
	properties[i] = app.Property{Key: key, Value: value}
	return properties
}

// stretchStage gives a stage more tasks, each slower and with data times as much to read.
func (job *Job) stretchStage(s *app.Stage, c *clock, planted Change, data float64) {
	before := s.DurationMillis().V
	c.move(&s.SubmittedAt, &s.CompletedAt, &s.FirstLaunchAt)
	pace := max(c.pace, app.Ratio(s.DurationMillis().V, before).V) // the clock's, if it took no time
	switch planted {
	case Skew:
		pace = c.pace
	case FewerCores:
		pace /= job.Factor
	}

	width, m := float64(job.width), &s.Metrics
	scale(width, &s.NumTasks, &s.Tasks.Started, &s.Tasks.Complete, &s.Tasks.Failed, &s.Tasks.Killed, &s.Tasks.Distinct,
		&s.TaskTimeMillis.N, &s.AttemptTimeMillis.N, &s.ReadBytes.N, &s.ReadRecords.N)
	scale(width*pace, &m.TaskTimeMillis, &m.FailedTimeMillis, &m.KilledTimeMillis, &m.SpeculativeTimeMillis,
		&m.ExecutorRunMillis, &m.ExecutorCPUNanos, &m.GCMillis, &m.ShuffleFetchWaitMillis, &s.RunMillisAtCompletion)
	scale(width*data, &m.InputBytes, &m.InputRecords, &m.OutputBytes, &m.OutputRecords, &m.MemorySpilledBytes, &m.DiskSpilledBytes,
		&m.ShuffleLocalBytes, &m.ShuffleRemoteBytes, &m.ShuffleReadRecords, &m.ShuffleWriteBytes, &m.ShuffleWriteRecords)
	scaleSpread(pace, &s.TaskTimeMillis)
	scaleSpread(pace, &s.AttemptTimeMillis)
	scaleSpread(data, &s.ReadBytes)
	scaleSpread(data, &s.ReadRecords)
	stretchItems(s, c, width, pace, data)

	if planted == Skew { // one task holds the stage up
		longer := s.DurationMillis().V - int64(pace*float64(before))
		scale(1+app.Ratio(longer, s.TaskTimeMillis.Max).V, &s.ReadBytes.Max, &s.ReadRecords.Max)
		s.Slowest.ReadBytes, s.Slowest.ReadRecords = s.ReadBytes.Max, s.ReadRecords.Max
		for _, millis := range []*int64{&s.TaskTimeMillis.Max, &s.AttemptTimeMillis.Max, &s.Slowest.TimeMillis, &m.TaskTimeMillis, &m.ExecutorRunMillis} {
			*millis += longer
		}
		if n := len(s.TimeSketch); n > 0 {
			s.TimeSketch[n-1] += longer
		}
		if i := slices.IndexFunc(s.ByExecutor, func(w app.ExecutorWork) bool { return w.ExecutorID == s.Slowest.ExecutorID }); i >= 0 {
			s.ByExecutor[i].TaskTimeMillis += longer
		}
	}
}

// stretchItems keeps what a stage says of single tasks and executors in step with its sums.
func stretchItems(s *app.Stage, c *clock, width, pace, data float64) {
	stretch := func(t *app.Task) {
		c.move(&t.LaunchedAt)
		scale(pace, &t.TimeMillis, &t.GCMillis)
		scale(data, &t.ReadBytes, &t.ReadRecords, &t.DiskSpilledBytes)
	}
	stretch(&s.Slowest)
	s.RunnersUp, s.FailedTasks, s.ByExecutor = slices.Clone(s.RunnersUp), slices.Clone(s.FailedTasks), slices.Clone(s.ByExecutor)
	for _, tasks := range [][]app.Task{s.RunnersUp, s.FailedTasks} {
		for i := range tasks {
			stretch(&tasks[i])
		}
	}
	for i := range s.ByExecutor {
		stretchWork(&s.ByExecutor[i].Work, width, pace, data)
	}
	var times []int64
	for _, millis := range s.TimeSketch {
		times = append(times, slices.Repeat([]int64{int64(pace * float64(millis))}, int(width))...)
	}
	s.TimeSketch = app.SketchOf(times)
}

func stretchWork(w *app.Work, width, pace, data float64) {
	scale(width, &w.Succeeded, &w.Failed, &w.Killed)
	scale(width*pace, &w.TaskTimeMillis, &w.GCMillis)
	scale(width*data, &w.InputBytes, &w.InputRecords, &w.OutputBytes, &w.OutputRecords, &w.MemorySpilledBytes, &w.DiskSpilledBytes,
		&w.ShuffleReadBytes, &w.ShuffleReadRecords, &w.ShuffleWriteBytes, &w.ShuffleWriteRecords)
}

// stretchRest moves all other times, multiplies the cores and sums up the stages again.
func stretchRest(a *app.Application, c *clock, cores, data float64) {
	before := a.Lifetime().Millis().V
	c.move(&a.StartedAt, &a.EndedAt, &a.FirstEventAt, &a.LastEventAt)
	pace := app.Ratio(a.Lifetime().Millis().V, before).V

	a.Jobs, a.Queries, a.Executors = slices.Clone(a.Jobs), slices.Clone(a.Queries), slices.Clone(a.Executors)
	a.Failures, a.Usage.Gaps = slices.Clone(a.Failures), slices.Clone(a.Usage.Gaps)
	for i := range a.Jobs {
		c.move(&a.Jobs[i].SubmittedAt, &a.Jobs[i].CompletedAt)
	}
	for i := range a.Queries {
		c.move(&a.Queries[i].StartedAt, &a.Queries[i].EndedAt)
	}
	for i := range a.Executors {
		e := &a.Executors[i]
		c.move(&e.AddedAt, &e.RemovedAt)
		scale(cores, &e.Cores.V, &e.Slots.V, &e.MemoryBytes.V, &e.PeakHeapBytes.V, &e.Tasks)
		scale(cores*pace, &e.TaskTimeMillis)
		stretchWork(&e.Work, cores, pace, data)
	}
	a.BlockManagers = slices.Clone(a.BlockManagers)
	for i := range a.BlockManagers {
		c.move(&a.BlockManagers[i].AddedAt)
	}
	for i := range a.Failures {
		c.move(&a.Failures[i].FirstAt, &a.Failures[i].LastAt)
	}

	u := &a.Usage
	for i := range u.Gaps {
		c.move(&u.Gaps[i].Start, &u.Gaps[i].End)
		scale(cores*c.pace, &u.Gaps[i].HeldCoreMillis.V)
	}
	scale(cores, &u.PeakCores.V)
	scale(cores*pace, &u.AllocatedCoreMillis.V)
	scale(c.pace, &u.NoJobMillis.V)
	scale(pace, &u.CriticalPathMillis.V)
	u.Tasks, u.Metrics = app.TaskCounts{}, app.TaskMetrics{}
	for i := range a.Stages {
		u.Tasks.Add(&a.Stages[i].Tasks)
		u.Metrics.Add(&a.Stages[i].Metrics)
	}
	u.BusyCoreMillis = min(u.Metrics.TaskTimeMillis, u.AllocatedCoreMillis.V)
	u.IdleCoreMillis.V = u.AllocatedCoreMillis.V - u.BusyCoreMillis
}
