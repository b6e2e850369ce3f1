package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/internal/config"
	"github.com/stagescan/stagescan/internal/store"
)

type serveCommand struct {
	live               liveFlags
	observe            observeFlags
	access             serve.Access
	address, tokenFile string
	hosts              []string
}

func newServeCommand() *cobra.Command {
	var c serveCommand
	cmd := &cobra.Command{
		Use:   "serve DEST",
		Short: "Serve a dataset: pages, the History Server's API, MCP and an Iceberg catalog",
		Long: `Serve the dataset at DEST, read-only, and follow its new runs:

  /          pages, from the fleet's report to a stage's tasks
  /api/v1    the REST API of Spark's History Server
  /mcp       tools for the Model Context Protocol
  /iceberg   an Iceberg REST catalog, for Trino and others

Runs open from their snapshots. A log is read only for its single tasks and the
texts of its plans. On an address that other machines can reach, the server needs
--token-file or --proxy-authenticates.`,
		Example: `  stagescan serve out
  stagescan serve s3://analytics/stagescan --addr :18080 --host spark.example.com --token-file token`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.address, "addr", "127.0.0.1:18080", "listen on this `host:port`")
	flags.StringSliceVar(&c.hosts, "host", nil, "answer to these `names` too, besides localhost and the server's own address")
	flags.StringVar(&c.tokenFile, "token-file", "", "a `file` with the token that every request must have, as a bearer token or as a password")
	flags.BoolVar(&c.access.ProxyAuthenticates, "proxy-authenticates", false, "ask for no token, since nobody reaches the server but through a proxy that authenticates")
	c.live.register(cmd)
	c.observe.register(cmd, true)
	return cmd
}

func (c *serveCommand) readAccess() (err error) {
	if c.access.Hosts, err = serve.ParseHosts(c.hosts); err != nil {
		return fmt.Errorf("--host: %w", err)
	}
	if c.tokenFile == "" {
		return nil
	}
	text, err := config.ReadText(c.tokenFile)
	if err == nil {
		c.access.Token, err = serve.ParseToken(text)
	}
	if err != nil {
		return fmt.Errorf("--token-file %s: %w", c.tokenFile, err)
	}
	return nil
}

func (c *serveCommand) run(cmd *cobra.Command, dest string) error {
	if err := c.readAccess(); err != nil {
		return badInput(err)
	}
	listener, err := c.access.Listen(c.address)
	if err != nil {
		return badInput(fmt.Errorf("--addr: %w", err))
	}
	defer func() { _ = listener.Close() }() // serving has closed it, if it came to that
	logger, opener := c.observe.logger(cmd.ErrOrStderr()), new(store.Opener)
	defer func() { _ = opener.Close() }() // nothing was written
	metrics, err := c.observe.serve(opener, logger)
	if err != nil {
		return err
	}
	defer metrics.Close()

	return c.live.follow(cmd, dest, opener, logger, func(dataset *live.Dataset) error {
		ctx := cmd.Context()
		handler := serve.Handler(dataset, serve.Config{Access: c.access, Version: buildVersion(), Logger: logger, Observe: metrics.WatchServer(dataset)})
		metrics.SetReady(func() bool { return ctx.Err() == nil })
		_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Serving http://%s\n", listener.Addr())
		return serve.Run(ctx, listener, handler, logger)
	})
}
