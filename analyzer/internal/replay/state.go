// Package replay folds events into the application model.
//
// Stage rows equal the History Server's, except where the server loses work:
// a finished stage that a later job lists again keeps its row, and a task that
// ends late or whose start was dropped still counts.
package replay

import (
	"fmt"
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/eventlog"
)

// State is everything known after some prefix of a log. It is plain data, so
// that it can be stored as a checkpoint; all of its text is redacted.
type State struct {
	// App's lists are in order of appearance until Finish sorts them.
	App        app.Application
	Databricks bool
	Recognised int64 // events that are certainly Spark's
	LastPart   int   // the number of the last part of a rolling log that was read
	// Rollover is the same for a Databricks log, whose parts hold their numbers.
	Rollover app.Opt[int64]
	Orphans  app.EventKinds // the kinds of start event that are missing for App.Reading.OrphanEnds

	OpenStages  map[int]*OpenStage // by index into App.Stages
	OpenQueries map[int64]*OpenQuery
	Profiles    map[int]eventlog.ResourceProfile
	Unknown     map[string]int64
	NonNumeric  map[string]int64

	Sealed Sealed

	Weight int64 // roughly the bytes held, strings apart
}

// Approximate sizes in memory, for State.Weight.
const (
	stageWeight      = 1300
	stageExtraWeight = 600 // its lists, and its entries in indexes
	openStageWeight  = 1000
	rddWeight        = 110
	recordWeight     = 300 // a job, executor, failure, batch, query or plan node
	metricWeight     = 80
	taskWeight       = 64
	itemWeight       = 150 // an outstanding task, or an executor's work in a stage
)

type failureKey struct {
	stage           app.StageRef
	host, signature string
	// A task that is killed because its job was aborted quotes the error, and so has its signature.
	reason string
}

// Replayer applies events to a State.
type Replayer struct {
	State
	// Overlap says that events may repeat ones already applied, as those of a
	// compacted part do when a replay resumes into it.
	Overlap bool
	// RawPlanBytes is the text that the plans of open queries hold.
	RawPlanBytes int64
	// Growth, if set, estimates how many times as large the state will become.
	Growth func() float64

	decoder *eventlog.Decoder

	// Indexes into the lists of App.
	stages        map[app.StageRef]int
	lastAttempt   map[int]int
	jobs          map[int]int
	queries       map[int64]int
	executors     map[string]int
	blockManagers map[string]int
	taskFailures  map[failureKey]int

	sparePlan eventlog.RawPlan // the memory of the last query that closed
	recent    recentStage
	labels    struct { // the last properties seen, and what they gave
		from   *eventlog.Properties
		result app.Labels
	}
}

// New continues from state, which is the zero State at the start of a log.
// The decoder must be the one that the events come from.
func New(state State, decoder *eventlog.Decoder) *Replayer {
	r := &Replayer{State: state, decoder: decoder}
	allocate(&r.OpenStages)
	allocate(&r.OpenQueries)
	allocate(&r.Profiles)
	allocate(&r.Unknown)
	allocate(&r.NonNumeric)
	r.App.Reading.Itemized = r.App.Reading.Itemized || state.Recognised == 0
	r.index()
	return r
}

// index finds the items of App's lists anew.
func (r *Replayer) index() {
	r.stages, r.lastAttempt, r.jobs, r.queries = map[app.StageRef]int{}, map[int]int{}, map[int]int{}, map[int64]int{}
	r.executors, r.blockManagers, r.taskFailures = map[string]int{}, map[string]int{}, map[failureKey]int{}
	r.recent = recentStage{}

	a := &r.App
	for i := range a.BlockManagers {
		r.blockManagers[a.BlockManagers[i].ExecutorID] = i
	}
	for i := range a.Stages {
		r.indexStage(i)
	}
	for i := range a.Jobs {
		r.jobs[a.Jobs[i].ID] = i
	}
	for i := range a.Queries {
		r.queries[a.Queries[i].ID] = i
	}
	for i := range a.Executors {
		r.executors[a.Executors[i].ID] = i
	}
	for i := range a.Failures {
		if a.Failures[i].Kind == app.TaskFailure {
			r.taskFailures[keyOf(&a.Failures[i])] = i
		}
	}
}

func allocate[K comparable, V any](m *map[K]V) {
	if *m == nil {
		*m = make(map[K]V)
	}
}

// Apply folds one event into the state.
func (r *Replayer) Apply(event eventlog.Event) {
	latest := r.App.LastEventAt
	r.Recognised++
	if !r.App.Segment.IsCut() || !r.passOverSealed(event) {
		r.apply(event)
	}
	if isNew := !r.Overlap || r.App.LastEventAt > latest; isNew {
		r.App.Reading.Events++
	}
}

func (r *Replayer) apply(event eventlog.Event) {
	switch e := event.(type) {
	case *eventlog.TaskEnd:
		r.taskEnd(e)
	case *eventlog.TaskStart:
		r.taskStart(e)
	case *eventlog.StageSubmitted:
		r.stageSubmitted(e)
	case *eventlog.StageCompleted:
		r.stageCompleted(e)
	case *eventlog.JobStart:
		r.jobStart(e)
	case *eventlog.JobEnd:
		r.jobEnd(e)
	case *eventlog.QueryStart:
		r.queryStart(e)
	case *eventlog.PlanUpdate:
		r.planUpdate(e)
	case *eventlog.DriverUpdates:
		r.driverUpdates(e)
	case *eventlog.QueryEnd:
		r.queryEnd(e)
	case *eventlog.ExecutorAdded:
		r.executorAdded(e)
	case *eventlog.BlockManagerAdded:
		r.blockManagerAdded(e)
	case *eventlog.ExecutorRemoved:
		r.executorRemoved(e)
	case *eventlog.ExecutorMemory:
		r.executorMemory(e)
	default:
		r.applicationEvent(event)
	}
}

func (r *Replayer) applicationEvent(event eventlog.Event) {
	a := &r.App
	switch e := event.(type) {
	case *eventlog.LogStart:
		if e.Databricks {
			a.VendorSparkVersion, r.Databricks = e.SparkVersion, true
		} else {
			a.SparkVersion = e.SparkVersion
		}
	case *eventlog.ApplicationStart:
		if a.ID != "" && e.ID != a.ID {
			r.Problem(fmt.Sprintf("the log also holds the start of application %s", e.ID))
			return
		}
		a.ID, a.Attempt, a.Name, a.User, a.StartedAt = e.ID, e.Attempt, e.Name, e.User, r.seen(e.At)
		a.DriverLogURLs = e.DriverLogURLs
	case *eventlog.ApplicationEnd:
		a.Completed, a.EndedAt, a.ExitCode = true, r.seen(e.At), e.ExitCode
	case *eventlog.EnvironmentUpdate:
		a.Environment, r.labels.from = e.Environment, nil
	case *eventlog.ResourceProfile:
		r.Profiles[e.ID] = *e
	case *eventlog.StreamStart:
		r.streamStart(e)
	case *eventlog.StreamEnd:
		r.streamEnd(e)
	case *eventlog.StreamProgress:
		r.seen(e.StartedAt)
		if !r.Overlap || !slices.ContainsFunc(a.Batches, func(b app.StreamBatch) bool { return b.RunID == e.RunID && b.StartedAt == e.StartedAt }) {
			a.Batches = append(a.Batches, e.StreamBatch)
			r.Weight += recordWeight
		}
	case *eventlog.Other:
		r.seen(e.At)
		if !e.Stock {
			r.Recognised--
			tally(r.Unknown, e.Name)
		}
	}
}

// seen notes the time of an event, and returns it.
func (r *Replayer) seen(at app.Time) app.Time {
	a := &r.App
	if at.Known() && (at < a.FirstEventAt || !a.FirstEventAt.Known()) {
		a.FirstEventAt = at
	}
	a.LastEventAt = max(a.LastEventAt, at)
	return at
}

const (
	maxProblems = 20
	maxTallies  = 200
)

// Problem records why events are missing.
func (r *Replayer) Problem(text string) {
	if problems := &r.App.Reading.Problems; len(*problems) < maxProblems && !slices.Contains(*problems, text) {
		*problems = append(*problems, text)
	}
}

func tally(counts map[string]int64, name string) {
	if len(counts) >= maxTallies && counts[name] == 0 {
		name = "(others)"
	}
	counts[name]++
}
