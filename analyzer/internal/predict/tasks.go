package predict

import (
	"math"

	"github.com/stagescan/stagescan/analyzer/app"
)

// tasks hands out the times of a stage's tasks. A model knows the slowest few and their
// places. Of the rest it has a sketch, whose times are dealt out in an order without pattern.
type tasks struct {
	stage        *app.Stage
	count, taken int64
	millis       int64 // of all
	placed       []app.Task
	// slowest are those of placed that the sketch holds too, at its top.
	slowest []app.Task
	// passedOver is how many of the sketch's lowest ranks are left out. The shortest task may be only the
	// remainder from when Spark divided the stage, and says nothing of the tasks of another division.
	passedOver int64

	rest, restTaken int64
	stride          int64   // through the ranks of the rest
	meanMicros      float64 // of the rest
	scale           float64 // from the sketch's milliseconds to microseconds that add up to the stage's time
}

// tasksOf divides a stage's work into count tasks. A fraction in count stands for a last, smaller task. Each
// task has the overhead of a real one.
func tasksOf(s *app.Stage, count float64) tasks {
	t := tasks{stage: s, count: int64(math.Ceil(count))}
	seen := s.Tasks.Seen()
	overhead := max(s.Metrics.TaskTimeMillis-s.Metrics.ExecutorRunMillis, 0) / seen
	t.millis = s.Metrics.TaskTimeMillis + (t.count-seen)*overhead
	restMillis := t.millis
	switch whole, part := math.Modf(count); {
	case part > 0:
		t.placed = []app.Task{{Index: int64(whole), TimeMillis: int64(part / count * float64(restMillis))}}
	case t.count == seen && seen == s.NumTasks: // else an index says nothing of a task's place
		t.placed = s.SlowestTasks()
		t.slowest = t.placed
	}
	if count != float64(seen) && s.TaskTimeMillis.N > 1 {
		t.passedOver = 1
	}
	for i := range t.placed {
		restMillis -= t.placed[i].TimeMillis
	}
	if t.rest = t.count - int64(len(t.placed)); t.rest <= 0 {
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
	unplaced := n - int64(len(t.slowest))
	rank = t.passedOver + (2*rank+1)*(unplaced-t.passedOver)/(2*t.rest)
	if int64(len(sketch)) == n {
		return max(sketch[rank], 1)
	}
	steps := int64(len(sketch) - 1)
	step := rank * steps / n
	lowRank, low, highRank, high := step*n/steps, sketch[step], (step+1)*n/steps, sketch[step+1]
	if highRank > unplaced && len(t.slowest) > 0 {
		highRank, high = unplaced, t.slowest[len(t.slowest)-1].TimeMillis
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
