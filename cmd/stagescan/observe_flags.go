package main

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/cmd/stagescan/internal/monitor"
	"github.com/stagescan/stagescan/internal/store"
)

// observeFlags say how a process reports on itself.
type observeFlags struct {
	level, format *choiceValue
	address       string
}

// register declares the flags. A service says more by default than a command that a person waits for.
func (f *observeFlags) register(cmd *cobra.Command, service bool) {
	f.level = addChoiceFlag(cmd, "log-level", "the least level of what is logged to stderr", "warn", "info", "error")
	if service {
		f.level.chosen = "info"
		cmd.Flags().Lookup("log-level").DefValue = "info"
	}
	f.format = addChoiceFlag(cmd, "log-format", "the format of what is logged", "text", "json")
	cmd.Flags().StringVar(&f.address, "metrics-addr", "", "serve /metrics, /healthz and /readyz on this `host:port`")
}

func (f *observeFlags) logger(stderr io.Writer) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(f.level.chosen)) // every choice is a level
	options := &slog.HandlerOptions{Level: level}
	if f.format.chosen == "json" {
		return slog.New(slog.NewJSONHandler(stderr, options))
	}
	return slog.New(slog.NewTextHandler(stderr, options))
}

func (f *observeFlags) serve(opener *store.Opener, logger *slog.Logger) (*monitor.Monitor, error) {
	metrics, err := monitor.Start(f.address, opener, logger)
	if err != nil {
		return nil, badInput(fmt.Errorf("--metrics-addr: %w", err))
	}
	return metrics, nil
}
