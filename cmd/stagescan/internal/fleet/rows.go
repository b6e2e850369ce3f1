package fleet

import (
	"context"
	"slices"

	"github.com/stagescan/stagescan/sink"
	"github.com/stagescan/stagescan/sink/table"
)

// findSegments notes in which days the work of long applications lies.
func (b *builder) findSegments(ctx context.Context, runs []*Run) error {
	long := slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return before(r.LastEventAt, day) < r.StartedAt })
	var days []string
	var hasRows bool
	return b.readRuns(ctx, table.Logs.Name, long, sink.Into{"segment_days": &days, "has_rows": &hasRows}, func(r *Run) {
		if hasRows {
			r.segmentDays = days
		}
	})
}

// readRuns calls row for each of a table's rows that belongs to one of runs. It opens only their partitions.
func (b *builder) readRuns(ctx context.Context, tableName string, runs []*Run, into sink.Into, row func(*Run)) error {
	return b.readRunsFrom(ctx, "", tableName, runs, into, row)
}

// readRunsInWindow does the same, but leaves out the segments of long applications that ended before the window.
func (b *builder) readRunsInWindow(ctx context.Context, tableName string, runs []*Run, into sink.Into, row func(*Run)) error {
	return b.readRunsFrom(ctx, dayOf(b.since), tableName, runs, into, row)
}

func (b *builder) readRunsFrom(ctx context.Context, fromDay, tableName string, runs []*Run, into sink.Into, row func(*Run)) error {
	if len(runs) == 0 {
		return nil
	}
	byKey := make(map[string]*Run, len(runs))
	partitions := map[sink.Partition]bool{}
	ofWhole := table.IsOfWhole(tableName)
	for _, r := range runs {
		if byKey[r.Key] = r; ofWhole || len(r.segmentDays) == 0 {
			partitions[r.partition] = true
			continue
		}
		for _, day := range r.segmentsFrom(fromDay) {
			partitions[sink.Partition{Day: day, Bucket: r.partition.Bucket}] = true
		}
	}
	var key, lastKey, day, firstDay string
	var run *Run
	into["app_key"], into["day"] = &key, &day
	selection := sink.Selection{Table: tableName, Partitions: func(p sink.Partition) bool { return partitions[p] }}
	return b.data.Read(ctx, selection, into, func() error {
		if key != lastKey { // within a file, an application's rows are adjacent
			if run, lastKey, firstDay = byKey[key], key, ""; run != nil && !ofWhole && len(run.segmentDays) > 0 {
				firstDay = run.segmentsFrom(fromDay)[0]
			}
		}
		if run != nil && day >= firstDay {
			row(run)
		}
		return nil
	})
}

// segmentsFrom returns the days of a long application's segments, from the one that covers a day.
func (r *Run) segmentsFrom(day string) []string {
	return r.segmentDays[table.SegmentOn(r.segmentDays, day):]
}
