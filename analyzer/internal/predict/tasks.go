package predict

import (
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/division"
)

// tasks hands out the times of a stage's tasks. A model knows the slowest few and their
// places. Of the rest it has a sketch, whose times are dealt out in an order without pattern.
type tasks struct {
	stage        *app.Stage
	count, taken int64
	placed       []app.Task

	rest, restTaken int64
	stride          int64   // through the ranks of the rest
	meanMicros      float64 // of the rest
	scale           float64 // from the sketch's milliseconds to microseconds that add up to the stage's time
}

// tasksOf divides a stage's work into count tasks. Each also has the overhead of a real one.
func tasksOf(s *app.Stage, count int64) tasks {
	t := tasks{stage: s, count: count}
	seen := s.Tasks.Seen()
	overhead := max(s.Metrics.TaskTimeMillis-s.Metrics.ExecutorRunMillis, 0) / seen
	restMillis := s.Metrics.TaskTimeMillis + (count-seen)*overhead
	if count == seen && seen == s.NumTasks { // else an index says nothing of a task's place
		t.placed = s.SlowestTasks()
	}
	for i := range t.placed {
		restMillis -= t.placed[i].TimeMillis
	}
	if t.rest = count - int64(len(t.placed)); t.rest <= 0 {
		return t
	}
	t.meanMicros = float64(max(restMillis, 0)) * microsPerMilli / float64(t.rest)

	const mostSamples = 64
	samples := min(t.rest, mostSamples)
	var sum int64
	for i := range samples {
		sum += t.sketched((2*i + 1) * t.rest / (2 * samples))
	}
	t.scale = t.meanMicros * float64(samples) / float64(sum)

	// A stride near the golden ratio spreads long tasks evenly, and one without a common divisor visits every rank.
	t.stride = t.rest*618/1000 + 1
	for !coprime(t.stride, t.rest) {
		t.stride++
	}
	return t
}

func coprime(a, b int64) bool {
	for b != 0 {
		a, b = b, a%b
	}
	return a == 1
}

// sketched returns the time of a rank among the rest, by the sketch. It is at least 1.
func (t *tasks) sketched(rank int64) int64 {
	sketch, n := t.stage.TimeSketch, t.stage.TaskTimeMillis.N
	if len(sketch) == 0 {
		return 1
	}
	unplaced := n - int64(len(t.placed))
	rank = (2*rank + 1) * unplaced / (2 * t.rest)
	if int64(len(sketch)) == n {
		return max(sketch[rank], 1)
	}
	steps := int64(len(sketch) - 1)
	step := rank * steps / n
	lowRank, low, highRank, high := step*n/steps, sketch[step], (step+1)*n/steps, sketch[step+1]
	if highRank > unplaced && len(t.placed) > 0 {
		highRank, high = unplaced, t.placed[len(t.placed)-1].TimeMillis
	}
	return max(low+(high-low)*(rank-lowRank)/max(highRank-lowRank, 1), 1)
}

func (t *tasks) left() int64 { return t.count - t.taken }

// take returns the time of the next n tasks, in microseconds.
func (t *tasks) take(n int64) (micros int64) {
	others := n
	for i := range t.placed {
		if task := &t.placed[i]; task.Index >= t.taken && task.Index < t.taken+n {
			micros, others = micros+task.TimeMillis*microsPerMilli, others-1
		}
	}
	t.taken += n
	switch {
	case others <= 0 || t.rest <= 0:
		return micros
	case others == 1:
		t.restTaken++
		return micros + int64(t.scale*float64(t.sketched(t.restTaken*t.stride%t.rest)))
	}
	return micros + int64(t.meanMicros*float64(others))
}

// Even reports whether a stage's tasks read so evenly that more of them would share the work.
func Even(s *app.Stage) bool {
	const mostSkew = 2
	return s.ReadRecords.P25 > 0 && s.ReadRecords.Max <= mostSkew*s.ReadRecords.P50
}

// tasksOn says how many tasks a stage would have on some cores. By default Spark cuts a small
// scan, and merges a small shuffle, into about one task for each core. Any other stage keeps its tasks.
func (m *Model) tasksOn(cores int64, index int) int64 {
	s := &m.app.Stages[index]
	seen := s.Tasks.Seen()
	aboutOneEach := 4*seen >= 3*m.Cores() && 2*seen <= 3*m.Cores()
	if cores == m.Cores() || seen != s.NumTasks || !aboutOneEach {
		return seen
	}
	most, known := m.mostTasks[index]
	if !known {
		most = mostTasks(m.app, s)
		m.mostTasks[index] = most
	}
	if most == 0 {
		return seen
	}
	return max(min((seen*cores+m.Cores()/2)/m.Cores(), max(most, seen)), 1)
}

// mostTasks returns into how many tasks Spark would at most divide a stage by its cores, or 0 if it does not.
func mostTasks(a *app.Application, s *app.Stage) int64 {
	scope := conf.Of(a, nil).In(s)
	if scope.Int(conf.Parallelism) > 0 {
		return 0
	}
	switch d := division.Of(a, s); {
	case d.Cause == division.Splits && scope.Int(conf.MinScanTasks)+scope.Int(conf.LeafParallelism) == 0:
		// A columnar file is divided only between its row groups, of which the log says nothing.
		if files, _ := d.Files(); d.Columnar() {
			return files
		}
		return d.Weight(scope) / max(scope.Bytes(conf.OpenCost), 1)
	case d.Cause == division.Adaptive && scope.On(conf.ParallelismFirst):
		return min(s.Metrics.ShuffleReadBytes()/max(scope.Bytes(conf.MinPartitionBytes), 1), scope.Int(scope.PartitionsKey()))
	}
	return 0
}
