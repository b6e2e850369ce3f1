package main

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/analyzer"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/pacer"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/store"
)

// liveFlags are those that serve and mcp share.
type liveFlags struct {
	config     live.Config
	sources    []string
	configFile string
}

func (f *liveFlags) register(cmd *cobra.Command) {
	f.config = live.Config{CacheBytes: live.DefaultCacheBytes, ReplayBytes: live.DefaultReplayBytes, Refresh: live.DefaultRefresh}
	flags := cmd.Flags()
	flags.StringSliceVar(&f.sources, "allow-source", nil, "read logs only below these `URLs` (default: the places that the dataset's scans have read)")
	flags.StringVar(&f.configFile, "config", "", "a `file` with prices, mutes and regression thresholds, in place of those that the dataset remembers")
	flags.Var(waitValue{&f.config.Refresh, 100 * time.Millisecond}, "refresh", "how often to look for a new run of the dataset")
	flags.Var(sizeValue{&f.config.CacheBytes, 1 << 20}, "cache-memory", "about how much to keep of runs, tasks and reports")
	flags.Var(sizeValue{&f.config.ReplayBytes, 1 << 20}, "replay-memory", "about how much one run, log or long report may take; two logs are read at once")
}

// follow opens a dataset, and keeps it at its newest run for as long as use takes.
func (f *liveFlags) follow(cmd *cobra.Command, dest string, opener *store.Opener, logger *slog.Logger, use func(*live.Dataset) error) (err error) {
	if f.config.Allowed, err = store.ParseAllowList(f.sources); err != nil {
		return badInput(fmt.Errorf("--allow-source: %w", err))
	}
	if cmd.Flags().Changed("config") {
		file, err := config.Load[analyzer.Config](f.configFile)
		if err != nil {
			return badInput(err)
		}
		f.config.Report = &file.Report
	}
	view, err := openDataset(cmd.Context(), dest)
	if err != nil {
		return err
	}
	defer pacer.Start(0)()
	// Work in hand outlasts a signal, so that the last requests get their answers.
	ctx, stop := context.WithCancel(context.WithoutCancel(cmd.Context()))
	var following sync.WaitGroup
	defer following.Wait()
	defer stop()
	interruptible := context.AfterFunc(cmd.Context(), stop)
	f.config.Name, f.config.Opener, f.config.Logger = shellWord(typedURL(view.Manifest().URL())), opener, logger
	dataset, err := live.Open(ctx, view, f.config)
	if interruptible(); err != nil {
		return err
	}
	following.Go(func() { dataset.Follow(ctx) })
	return use(dataset)
}
