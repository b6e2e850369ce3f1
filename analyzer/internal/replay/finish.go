package replay

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/stagescan/stagescan/analyzer/app"
)

// Finish closes whatever is still open and returns the model. The Replayer is spent.
func (r *Replayer) Finish() *app.Application {
	for i := range r.OpenStages {
		r.closeStage(i)
	}
	for id := range r.OpenQueries {
		r.closeQuery(id, false)
	}

	a := &r.App
	sortLists(a)
	a.Reading.Unknown, a.Reading.NonNumeric = sortedCounts(r.Unknown), sortedCounts(r.NonNumeric)
	r.findMissing()
	r.complete(a, a.Jobs)
	if a.Segment.IsCut() {
		totals := r.Sealed.plus(a, r.Sealed.Chains.through(a))
		a.Segment.Totals, a.Segment.EarlierDays, a.Segment.EarlierSetback = &totals, r.Sealed.Days, r.Sealed.Setback
	}
	return new(*a) // a copy, which lets the indexes go
}

func sortLists(a *app.Application) {
	slices.SortFunc(a.Jobs, func(x, y app.Job) int { return cmp.Compare(x.ID, y.ID) })
	slices.SortFunc(a.Queries, func(x, y app.Query) int { return cmp.Compare(x.ID, y.ID) })
	sortStages(a.Stages)
}

func sortFailures(failures []app.Failure) {
	slices.SortStableFunc(failures, func(x, y app.Failure) int { return cmp.Compare(x.FirstAt, y.FirstAt) })
}

// complete derives the rest of a model whose lists are sorted. allJobs are those
// that ran during its lifetime, of which a sealed segment holds only the finished.
func (r *Replayer) complete(a *app.Application, allJobs []app.Job) {
	linkConsequences(a.Failures)
	a.Failures = append(a.Failures, executorFailures(a.Executors)...)
	sortFailures(a.Failures)
	for i := range a.Executors {
		e := &a.Executors[i]
		r.addMemory(e)
		e.Slots = app.Opt[int64]{V: int64(float64(e.Cores.V) / r.taskCPUs(e.ResourceProfileID)), Valid: e.Cores.Valid}
	}
	for i := range a.Stages {
		if s := &a.Stages[i]; s.MissingTasks() > 0 { // percentiles of some of the tasks would mislead
			s.TaskTimeMillis, s.ReadBytes, s.ReadRecords, s.Slowest = app.Spread{}, app.Spread{}, app.Spread{}, app.Task{}
			s.RunnersUp, s.TimeSketch = nil, nil
		}
	}
	addUsage(a, allJobs, r.taskCPUs)
	if a.Usage.NoJobMillis.Valid && len(r.Sealed.Gaps) > 0 {
		a.Usage.Gaps = slices.Concat(r.Sealed.Gaps, a.Usage.Gaps)
	}
}

func sortedCounts(counts map[string]int64) []app.Count {
	var list []app.Count
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, app.Count{Name: name, N: counts[name]})
	}
	return list
}

// maxTaskCPUs is more cores than any machine has.
const maxTaskCPUs = 1 << 16

// taskCPUs returns the cores that a task holds, which from Spark 4.3 may be a fraction.
func (r *Replayer) taskCPUs(profileID int) float64 {
	profile := r.Profiles[profileID]
	setting, _ := strconv.ParseFloat(strings.TrimSpace(r.App.Environment.Spark.Get("spark.task.cpus")), 64)
	for _, cpus := range []float64{float64(profile.TaskCPUs) + float64(profile.TaskNanoCPUs)/1e9, setting} {
		if cpus > 0 && cpus <= maxTaskCPUs {
			return cpus
		}
	}
	return 1
}

func (r *Replayer) addMemory(e *app.Executor) {
	settings, profile := r.App.Environment.Spark, r.Profiles[e.ResourceProfileID]
	if e.ID == "driver" {
		e.MemoryBytes = settings.Bytes("spark.driver.memory", "m")
		return
	}
	e.MemoryBytes = settings.Bytes("spark.executor.memory", "m")
	if profile.MemoryBytes > 0 {
		e.MemoryBytes = app.Some(profile.MemoryBytes)
	}
	e.OverheadBytes, e.OffHeapBytes, e.PythonBytes = profile.OverheadBytes, profile.OffHeapBytes, profile.PythonBytes
}
