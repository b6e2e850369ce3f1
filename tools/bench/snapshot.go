package main

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/worker/source"
)

func defineSnapshot(flags *flag.FlagSet) func(*workspace) error {
	parts := flags.Int("parts", 100, "parts of the rolling log, each of two stages with 1,000 tasks")
	return func(w *workspace) error {
		g, err := newGenerator()
		if err != nil {
			return err
		}
		folder := w.path("eventlog_v2_rolling")
		addPart := func(n int) error {
			_, err := writeLog(fmt.Sprintf("%s/events_%d_rolling.zstd", folder, n), func(w *bufio.Writer) {
				if n == 1 {
					g.start(w, "rolling", firstDayMillis)
				}
				g.stages(w, 2, 1000)
			})
			return err
		}
		for n := range *parts {
			if err := addPart(n + 1); err != nil {
				return err
			}
		}
		if err := os.WriteFile(folder+"/appstatus_rolling.inprogress", nil, 0o644); err != nil {
			return err
		}

		var snapshot *analyzer.Snapshot
		replayed, err := measureHere(func() (err error) { snapshot, _, err = capture(w.ctx, folder, nil); return err })
		if err != nil {
			return err
		}
		stored, decoded := snapshot.Encode(), snapshot.App.Reading.DecodedBytes
		loaded, err := measureHere(func() (err error) { snapshot, err = analyzer.DecodeSnapshot(stored); return err })
		if err != nil {
			return err
		}
		if err := addPart(*parts + 1); err != nil {
			return err
		}
		_, share, err := capture(w.ctx, folder, snapshot)
		if err != nil {
			return err
		}

		printHeader(fmt.Sprintf("A rolling log of %d MB in %d parts | Result", decoded/1e6, *parts))
		printRow("replay | %.0f ms", replayed.wall.Seconds()*1000)
		printRow("loading its snapshot | %.1f ms, %.0f times faster", loaded.wall.Seconds()*1000, replayed.wall.Seconds()/loaded.wall.Seconds())
		printRow("snapshot size, with checkpoints | %d kB, %.4f%% of the log", len(stored)/1000, 100*float64(len(stored))/float64(decoded))
		printRow("bytes read after one more part | %.1f%%", 100*share)
		return nil
	}
}

// capture also returns the share of the log's stored bytes that it opened.
func capture(ctx context.Context, folder string, previous *analyzer.Snapshot) (*analyzer.Snapshot, float64, error) {
	logs, err := source.Logs(ctx, folder)
	if err != nil {
		return nil, 0, err
	}
	var total, opened int64
	for i, part := range logs[0].Parts {
		total += part.Size
		logs[0].Parts[i].Open = func(ctx context.Context) (io.ReadCloser, error) {
			opened += part.Size
			return part.Open(ctx)
		}
	}
	snapshot, err := analyzer.Capture(ctx, logs[0], previous, analyzer.Limits{})
	return snapshot, float64(opened) / float64(total), err
}
