package main

import (
	"io"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/live"
	"github.com/stagescan/stagescan/cmd/stagescan/internal/serve/mcptools"
	"github.com/stagescan/stagescan/internal/store"
)

func newMCPCommand() *cobra.Command {
	var flags liveFlags
	cmd := &cobra.Command{
		Use:   "mcp DEST",
		Short: "Offer a dataset to an assistant, by MCP on standard input and output",
		Long: `Offer the dataset at DEST to an assistant, by the Model Context Protocol on standard
input and output. The tools are those of serve: what regressed and why, what failed,
a job's history, a run or a stage explained, two runs compared, and Hudi phases.`,
		Example: `  stagescan mcp s3://analytics/stagescan`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			logger, opener := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)), new(store.Opener)
			defer func() { _ = opener.Close() }() // nothing was written
			return flags.follow(cmd, args[0], opener, logger, func(dataset *live.Dataset) error {
				transport := &mcp.IOTransport{Reader: io.NopCloser(cmd.InOrStdin()), Writer: unclosed{cmd.OutOrStdout()}}
				if err := mcptools.NewServer(dataset, buildVersion(), logger).Run(cmd.Context(), transport); cmd.Context().Err() == nil {
					return err
				}
				return nil
			})
		},
	}
	flags.register(cmd)
	return cmd
}

type unclosed struct{ io.Writer }

func (unclosed) Close() error { return nil }
