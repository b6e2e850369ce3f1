// Package parallel works through a list on a bounded number of goroutines.
package parallel

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// How many things of each kind are under way at once.
const (
	Requests   = 16 // small files that are read, written or deleted
	Partitions = 8  // files of one table that are open
	Tables     = 4  // files of one partition that are rewritten
)

// Each calls do for each item, at most limit at a time, until one fails.
func Each[T any](ctx context.Context, limit int, items []T, do func(ctx context.Context, i int, item T) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, item := range items {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error { return do(groupCtx, i, item) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
