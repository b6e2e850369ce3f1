// Package predict replays a run's schedule on another number of cores.
//
// A [Model] is a graph of what waited for what, with the driver's time on its edges and
// the tasks of each stage in its nodes. Tasks keep their times, so the model sees neither
// a cache that no longer fits nor a service that is slower under more load.
package predict

import (
	"errors"
	"iter"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/replay"
)

// Model predicts one run.
type Model struct {
	app   *app.Application
	nodes []node
	// held yields the real run's cores over time.
	held iter.Seq2[app.Time, int64]
	// slotsPerCore is under 1 if a task holds several cores.
	slotsPerCore   float64
	dynamic, local bool
	// own is the simulation of the run as it was.
	own int64
	// dividers are by the index of a stage, and found on first use.
	dividers map[int]divider
}

// New builds the model of a run, or says why its log cannot support one.
func New(a *app.Application, p app.Platform) (*Model, error) {
	if reason := Unfit(a, p); reason != "" {
		return nil, errors.New(reason)
	}
	e := Worker(a)
	m := &Model{app: a, nodes: graphOf(a), held: replay.CoresOver(a), dynamic: p.Dynamic, local: p.Manager == app.ManagerLocal, dividers: map[int]divider{}}
	m.slotsPerCore = float64(e.Slots.V) / float64(e.Cores.V)
	m.own = m.simulate(m.Cores(), nil)
	return m, nil
}

// Unfit says why a run cannot be predicted, if it cannot.
func Unfit(a *app.Application, p app.Platform) string {
	switch e := Worker(a); {
	case a.MissingWork() != "":
		return a.MissingWork()
	case p.Mode == app.ModeStream:
		return "a stream's time follows its input and its trigger"
	case a.Segment.IsCut():
		return "it ran for days, and is kept day by day"
	case p.GPU:
		return "its tasks share GPUs, so its time does not follow its cores"
	case e == nil:
		return "it ran no task"
	case !a.Reading.Itemized:
		return "its snapshot is too old to hold task times; rebuild the dataset"
	case !a.Usage.PeakCores.Valid || e.Slots.V == 0 || a.Lifetime().Millis().V == 0:
		return "the log does not say how many cores it held"
	}
	for i := range a.Stages {
		if s := &a.Stages[i]; s.Ran() && s.ResourceProfileID != 0 {
			return "some stages have executors of their own, by a resource profile"
		}
	}
	return ""
}

// Worker returns the first executor that ran a task, or nil.
func Worker(a *app.Application) *app.Executor {
	for i := range a.Executors {
		if a.Executors[i].Tasks > 0 {
			return &a.Executors[i]
		}
	}
	return nil
}

// Cores is the most that the run held at once.
func (m *Model) Cores() int64 { return m.app.Usage.PeakCores.V }

// Slots is how many tasks some cores run at once.
func (m *Model) Slots(cores int64) int64 {
	const rounding = 1e-9
	return max(int64(float64(float64(cores)*m.slotsPerCore)+rounding), 1)
}

// OwnMillis is the simulation of the run as it was. Its distance from the real duration shows how well the model fits.
func (m *Model) OwnMillis() int64 { return m.own }

// Predict returns how the run would go on at most this many cores. tasks may give some stages, by their index,
// another number of tasks for the same work. Time of the real run that the model does not explain is added
// unchanged.
func (m *Model) Predict(cores int64, tasks map[int]int64) app.Prediction {
	simulated := m.simulate(cores, tasks)
	actual := m.app.Lifetime().Millis().V
	// A model that takes too long is scaled instead, since its error must not make a short run negative.
	duration := simulated + actual - m.own
	if m.own > actual {
		duration = int64(float64(simulated) * (float64(actual) / float64(m.own)))
	}
	held := m.heldWith(cores) + (duration-actual)*cores
	return app.Prediction{Cores: cores, DurationMillis: duration, CoreMillis: max(held, m.app.Usage.BusyCoreMillis)}
}

// heldWith is the core time of the real run, had its cores been bounded or scaled.
func (m *Model) heldWith(cores int64) (coreMillis int64) {
	var since app.Time
	var level int64
	for at, held := range m.held {
		coreMillis += level * int64(at-since)
		since, level = at, m.scaled(held, cores)
	}
	return coreMillis
}

// scaled returns how many cores the predicted run has at a moment when the real run had held. Dynamic
// allocation asks by demand, so a smaller maximum changes nothing until it is reached.
func (m *Model) scaled(held, cores int64) int64 {
	if m.dynamic && cores <= m.Cores() {
		return min(held, cores)
	}
	return (held*cores + m.Cores() - 1) / m.Cores()
}
