package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/pacer"
	"github.com/stagescan/stagescan/internal/queue"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/worker"
)

type workerCommand struct {
	config            worker.Config
	cluster           queue.Options
	observe           observeFlags
	sources, datasets []string
}

func newWorkerCommand() *cobra.Command {
	c := &workerCommand{config: worker.Config{Drain: 25 * time.Second, RetryDelay: time.Second}}
	cmd := &cobra.Command{
		Use:   "worker --nats URL",
		Short: "Do the tasks that coordinators publish on a NATS cluster",
		Long: `A worker analyzes logs and merges partitions for any coordinator on its NATS
cluster, with its own storage credentials. Workers may join and leave at any time.

On SIGTERM it takes no more tasks, finishes those it holds or hands them back,
and exits with 0.

Whoever can publish to the cluster can direct a worker to any dataset. Limit it
with --allow-source and --allow-dest.`,
		Example: `  stagescan worker --nats nats://nats:4222 --memory 4GiB \
    --allow-source s3://logs/spark --allow-dest s3://analytics/stagescan`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	registerClusterFlags(cmd, &c.cluster)
	registerWorkerFlags(cmd, &c.config)
	flags.StringSliceVar(&c.sources, "allow-source", nil, "read logs only below these `URLs`")
	flags.StringSliceVar(&c.datasets, "allow-dest", nil, "work only on datasets at or below these `URLs`")
	flags.Var(waitValue{&c.config.Drain, 0}, "drain-timeout", "how long tasks may go on after SIGTERM")
	flags.Var(waitValue{&c.config.RetryDelay, time.Millisecond}, "retry-delay", "the wait after a first failure; later waits grow to 32 times this")
	c.observe.register(cmd, true)
	return cmd
}

func (c *workerCommand) run(cmd *cobra.Command) (err error) {
	if err := requireCluster(c.cluster); err != nil {
		return err
	}
	if c.config.Sources, err = store.ParseAllowList(c.sources); err != nil {
		return badInput(fmt.Errorf("--allow-source: %w", err))
	}
	if c.config.Datasets, err = store.ParseAllowList(c.datasets); err != nil {
		return badInput(fmt.Errorf("--allow-dest: %w", err))
	}
	defer pacer.Start(c.config.MemoryBytes)()
	ctx, logger := cmd.Context(), c.observe.logger(cmd.ErrOrStderr())
	c.config.Logger = logger
	opener := new(store.Opener)
	defer func() { _ = opener.Close() }() // every write was committed or given up
	metrics, err := c.observe.serve(opener, logger)
	if err != nil {
		return err
	}
	defer metrics.Close()
	q, err := queue.Connect(c.cluster, logger)
	if err != nil {
		return withExitCode(err)
	}
	defer q.Close()

	w := worker.New(q, opener, c.config)
	metrics.WatchWorker(&w.Stats)
	metrics.SetReady(func() bool { return q.Connected() && ctx.Err() == nil })
	logger.Info("worker started", "version", buildVersion())
	w.Run(ctx)
	logger.Info("worker stopped", "tasks", w.Stats.TasksDone.Load())
	return nil
}
