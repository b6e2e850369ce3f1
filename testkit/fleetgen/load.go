package fleetgen

import (
	"context"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/analyzer/app"
	"github.com/stagescan/stagescan/worker/source"
)

// Load replays the logs at some paths or URLs, for [New].
func Load(ctx context.Context, locations ...string) ([]*app.Application, error) {
	logs, err := source.Logs(ctx, locations...)
	if err != nil {
		return nil, err
	}
	applications := make([]*app.Application, len(logs))
	for i, log := range logs {
		if applications[i], err = analyzer.Replay(ctx, log, analyzer.Limits{}); err != nil {
			return nil, err
		}
	}
	return applications, nil
}

// ProjectLogs are the project's own logs that make a varied fleet, as paths from its root.
var ProjectLogs = []string{
	"testdata/history/01_unchanged", "testdata/history/14_bad_row",
	"testdata/logs/sql_aqe_skew", "testdata/logs/spill_sort", "testdata/logs/rdd_retries",
	"testdata/sizing/cores/backfill-32.zstd", "testdata/sizing/cores/long_tail-32.zstd",
	"testdata/hudi/logs/1.2.0-record-index.zstd",
}
