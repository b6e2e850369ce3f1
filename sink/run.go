package sink

import (
	"context"
	"errors"
	"fmt"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/sink/table"
)

// Extent says how much of a long application to open. An application that was never cut has only one segment.
type Extent struct {
	// Day, as YYYY-MM-DD, asks for the one segment that covers it.
	Day string
	// MaxStages applies without a Day: the latest segments open, as many as have no more stages than this
	// together. The last one opens whatever its size.
	MaxStages int
}

// RecentStages is an [Extent.MaxStages] that opens in about a second.
const RecentStages = 50_000

// ErrNoSuchDay says that a dataset has no work of an application on the day that was asked for.
var ErrNoSuchDay = errors.New("the dataset has none of its work on that day")

// Explain opens an application from the snapshots that its log's row refers to,
// and applies rules. Its errors are [ErrNoSuchDay], or those of [View.ReadSnapshot].
func (v *View) Explain(ctx context.Context, row *LogRow, extent Extent, opts analyzer.Options) (*app.Analysis, error) {
	last, err := v.ReadSnapshot(ctx, row)
	if err != nil {
		return nil, err
	}
	// The snapshot lists every segment that was ever sealed, and the row only those that no prune has taken,
	// which are the last.
	kept := last.Seals[max(0, len(last.Seals)-len(row.SegmentSnapshots)):]
	from, to, err := extent.choose(kept, last.App)
	if err != nil {
		return nil, err
	}
	if len(last.Seals) == 0 {
		return analyzer.Explain(row.Log, last.App, opts)
	}
	var segments []*app.Application
	for i := from; i < to; i++ {
		segment := last
		if i < len(kept) {
			if segment, err = v.state.ReadSnapshot(ctx, row.SegmentSnapshots[i]); err != nil {
				return nil, err
			}
		}
		segments = append(segments, segment.App)
	}
	analysis, err := last.ExplainSegments(row.Log, segments, opts)
	if err == nil {
		analysis.Seals = kept
	}
	return analysis, err
}

// choose returns the segments to open, from an index up to but not including another. The index len(sealed)
// stands for the last segment, which is not sealed.
func (e Extent) choose(sealed []app.Seal, last *app.Application) (from, to int, err error) {
	if e.Day == "" {
		from = len(sealed)
		for stages := len(last.Stages); from > 0 && stages+sealed[from-1].Stages <= e.MaxStages; from-- {
			stages += sealed[from-1].Stages
		}
		return from, len(sealed) + 1, nil
	}
	var days []string
	for _, seal := range sealed {
		days = append(days, table.DayOf(seal.Start))
	}
	days = append(days, table.DayOf(last.Lifetime().Start))
	if lastDay := table.DayOf(last.Lifetime().End); e.Day < days[0] || e.Day > lastDay {
		return 0, 0, fmt.Errorf("%s: %w, only from %s to %s", e.Day, ErrNoSuchDay, days[0], lastDay)
	}
	from = table.SegmentOn(days, e.Day)
	return from, from + 1, nil
}
