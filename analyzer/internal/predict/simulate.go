package predict

import "github.com/stagescan/stagescan/analyzer/app"

// The simulation counts in microseconds, since a scaled task may take less than a millisecond.
const microsPerMilli = 1000

// event is something that will happen to a node, or the arrival of slots.
type event struct {
	kind eventKind
	n    int32 // the node, or how many slots
}

type eventKind int8

const (
	slotsArrive eventKind = iota
	nodeStarts
	tasksEnd // those that one slot ran in a row
)

// simulation schedules tasks as Spark does by default: a free slot goes to the earliest job, and there to the earliest stage.
type simulation struct {
	*Model
	cores, slots int64
	redivided    map[int]int64

	now, free int64
	waiting   []int32 // by node, how many of those that it follows have yet to end
	active    map[int32]*activeStage
	events    queue[event]        // by time
	ready     queue[*activeStage] // by job and stage
}

type activeStage struct {
	tasks
	node    int32
	running int64   // slots
	pace    float64 // how many times as long its tasks take
}

// simulate returns the application's duration in milliseconds.
func (m *Model) simulate(cores int64, redivided map[int]int64) int64 {
	s := simulation{
		Model: m, cores: cores, slots: m.Slots(cores), redivided: redivided,
		waiting: make([]int32, len(m.nodes)), active: map[int32]*activeStage{},
	}
	for i := range m.nodes {
		s.waiting[i] = m.nodes[i].follows
	}
	s.addArrivals()
	s.end(0)
	for len(s.events) > 0 {
		e := s.events[0].value
		s.now = s.events[0].key
		s.events.dropFirst()
		switch e.kind {
		case slotsArrive:
			s.free += int64(e.n)
		case nodeStarts:
			if int(e.n) == len(m.nodes)-1 {
				return s.now / microsPerMilli
			}
			s.start(e.n)
		case tasksEnd:
			s.endTasks(s.active[e.n])
		}
		s.launch()
	}
	return s.now / microsPerMilli
}

// addArrivals brings in slots at the times at which the real run first had as many. None leaves.
func (s *simulation) addArrivals() {
	start := s.app.Lifetime().Start
	var arrived int64
	for at, held := range s.held {
		if slots := s.Slots(s.scaled(held, s.cores)); held > 0 && slots > arrived {
			s.events.push(max(int64(at-start), 0)*microsPerMilli, event{slotsArrive, int32(slots - arrived)})
			arrived = slots
		}
	}
}

func (s *simulation) start(n int32) {
	i := s.nodes[n].stage
	if i == noStage || s.app.Stages[i].Tasks.Seen() == 0 {
		s.end(n)
		return
	}
	stage := &s.app.Stages[i]
	count := float64(s.redivided[i])
	if count == 0 {
		count = s.tasksOn(s.cores, i)
	}
	active := &activeStage{tasks: tasksOf(stage, count), node: n}
	active.pace = s.paceOf(&active.tasks)
	s.active[n] = active
	s.ready.push(int64(stage.JobID.V)<<32+int64(stage.ID), active)
}

// paceOf allows for garbage collection, which stops all the tasks of a process and is charged to each.
// An executor keeps its slots in any cluster, but in local mode the one process has them all.
func (s *simulation) paceOf(t *tasks) float64 {
	if !s.local {
		return 1
	}
	crowding := app.Ratio(min(t.count, s.slots), min(t.stage.Tasks.Seen(), s.Slots(s.Cores()))).V
	return 1 + (crowding-1)*min(app.Ratio(t.stage.Metrics.GCMillis, t.millis).V, 1)
}

func (s *simulation) launch() {
	for s.free > 0 && len(s.ready) > 0 {
		stage := s.ready[0].value
		// Far from a stage's end the order of its tasks does not matter, so a slot takes many at once.
		const wavesAlone = 2
		micros := stage.take(max(stage.left()/(wavesAlone*s.slots), 1))
		s.events.push(s.now+int64(stage.pace*float64(micros)), event{tasksEnd, stage.node})
		s.free, stage.running = s.free-1, stage.running+1
		if stage.left() == 0 {
			s.ready.dropFirst()
		}
	}
}

func (s *simulation) endTasks(stage *activeStage) {
	s.free, stage.running = s.free+1, stage.running-1
	if stage.running == 0 && stage.left() == 0 {
		delete(s.active, stage.node)
		s.end(stage.node)
	}
}

func (s *simulation) end(n int32) {
	for _, follower := range s.nodes[n].followers {
		if s.waiting[follower]--; s.waiting[follower] == 0 {
			s.events.push(s.now+s.nodes[follower].delayMillis*microsPerMilli, event{nodeStarts, follower})
		}
	}
}
