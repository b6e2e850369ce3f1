package commit

import (
	"slices"

	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/table"
)

// The rows of a long application lie in several partitions. Those about the whole lie with its row of the logs
// table, and those of each segment in the partition of that segment's day. This file makes the segments' rows
// follow when the log is replaced, moved, demoted or pruned.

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

// vacated returns the partitions from which the old rows of the log's segments must go. It leaves out the
// partition of the log's own row, which the caller deals with.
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

// voidSegments drops the rows of a demoted or pruned log, old and staged, from the days of its segments. The
// edit of its home partition already drops those that lie there.
func (p *Planner) voidSegments(log string, home table.Partition, days []string) {
	for _, day := range days {
		if day != home.Day {
			planned := p.partition(table.Partition{Day: day, Bucket: home.Bucket})
			planned.Void = append(planned.Void, log)
		}
	}
}
