package predict

import (
	"math"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/analyzer/internal/conf"
	"github.com/stagescan/stagescan/analyzer/internal/division"
)

// Even reports whether a stage's tasks read so evenly that more of them would share the work.
func Even(s *app.Stage) bool {
	const mostSkew = 2
	return s.ReadRecords.P25 > 0 && s.ReadRecords.Max <= mostSkew*s.ReadRecords.P50
}

// divider describes how a stage's number of tasks follows the cores. The zero divider means that it does not.
type divider struct {
	most float64 // the most tasks that its data can be divided into
	// partitions are those of a shuffle, which adaptive execution packs into tasks whole.
	partitions float64
}

// tasksOn says how many tasks a stage would have on some cores; a fraction is a last, smaller task. By default Spark
// cuts a small scan, and merges a small shuffle, into about one task for each core. Any other stage keeps its tasks.
func (m *Model) tasksOn(cores int64, index int) float64 {
	s := &m.app.Stages[index]
	seen := s.Tasks.Seen()
	aboutOneEach := 4*seen >= 3*m.Cores() && 2*seen <= 3*m.Cores()
	if cores == m.Cores() || seen != s.NumTasks || !aboutOneEach || !Even(s) {
		return float64(seen)
	}
	d, known := m.dividers[index]
	if !known {
		d = dividerOf(m.app, s)
		m.dividers[index] = d
	}
	switch {
	case d.most == 0:
		return float64(seen)
	case d.partitions == 0:
		return max(min(math.Round(float64(seen*cores)/float64(m.Cores())), max(d.most, float64(seen))), 1)
	}
	// ShufflePartitionsUtil closes a task before it would pass its share, on average by half a partition.
	// What is left makes a few more tasks than cores, and so a second wave, unless it is under the least size.
	count := d.partitions / max(d.partitions/min(float64(cores), d.most)-0.5, 1)
	if whole, part := math.Modf(count); part*d.most < count {
		return max(whole, 1)
	}
	return count
}

func dividerOf(a *app.Application, s *app.Stage) divider {
	scope := conf.Of(a, nil).In(s)
	if scope.Int(conf.Parallelism) > 0 {
		return divider{}
	}
	switch d := division.Of(a, s); {
	case d.Cause == division.Splits && scope.Int(conf.MinScanTasks)+scope.Int(conf.LeafParallelism) == 0:
		// A columnar file is divided only between its row groups, of which the log says nothing.
		if files, _ := d.Files(); d.Columnar() {
			return divider{most: float64(files)}
		}
		return divider{most: float64(d.Weight(scope) / max(scope.Bytes(conf.OpenCost), 1))}
	case d.Cause == division.Adaptive && scope.On(conf.ParallelismFirst):
		most := s.Metrics.ShuffleReadBytes() / max(scope.Bytes(conf.MinPartitionBytes), 1)
		return divider{float64(most), float64(scope.Int(scope.PartitionsKey()))}
	}
	return divider{}
}
