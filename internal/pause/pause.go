// Package pause waits in a way that a context can interrupt.
package pause

import (
	"context"
	"time"
)

// For waits until d has passed, or returns the context's error if that ends first.
func For(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
