// Package pause waits for as long as a context lets it.
package pause

import (
	"context"
	"time"
)

// For returns after d, or as soon as ctx ends. It reports whether ctx lives.
func For(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
