package main

import (
	"context"
	"errors"

	"github.com/stagescan/stagescan/internal/place"
	"github.com/stagescan/stagescan/internal/store"
	"github.com/stagescan/stagescan/sink"
)

// openDataset opens the newest run of the dataset that a user named.
func openDataset(ctx context.Context, rawURL string) (*sink.View, error) {
	if _, err := place.Parse(rawURL); err != nil {
		return nil, badInput(err)
	}
	view, err := sink.Open(ctx, rawURL)
	return view, datasetError(err)
}

// datasetError blames the arguments for a dataset that cannot be read as it was named.
func datasetError(err error) error {
	failed, _ := errors.AsType[*store.Error](err)
	if store.IsPermanent(err) || (failed != nil && failed.Op == store.OpOpen) {
		return badInput(err)
	}
	return withExitCode(err)
}
