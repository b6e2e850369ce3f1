package commit

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/table"
)

// A long application's work lies in the partitions of its segments' days, and the
// rest of its rows in that of its log's row. This file keeps the former in step with the latter.

// SealedRows are the rows of a sealed segment. They count only once a [Change] names them.
type SealedRows struct {
	day string
	extent
}

// AddSealed puts the rows of a sealed segment aside. Its errors are those of [Draft.Replace].
func (d *Draft) AddSealed(analysis *app.Analysis) (SealedRows, error) {
	frames, _, err := encodeAnalysis(analysis)
	if err != nil {
		return SealedRows{}, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	spooled, err := d.write(frames)
	return SealedRows{table.DayOf(analysis.App.Lifetime().Start), spooled}, err
}

// vacated returns the partitions, apart from that of its row, in which a log's old rows must go.
func (c *Change) vacated() (partitions []table.Partition) {
	for _, day := range c.Previous.SegmentDays {
		if c.Previous.HasRows && day != c.Previous.Partition.Day && !c.keeps(day) {
			partitions = append(partitions, c.Previous.In(day))
		}
	}
	return partitions
}

func (c *Change) keeps(day string) bool {
	_, kept := slices.BinarySearch(c.KeptDays, day)
	return kept
}

// voidSegments takes from a log that is demoted or pruned the rows of its segments, old and staged.
func (p *Planner) voidSegments(log string, home table.Partition, days []string) {
	for _, day := range days {
		if day != home.Day {
			planned := p.partition(table.Partition{Day: day, Bucket: home.Bucket})
			planned.Void = append(planned.Void, log)
		}
	}
}
