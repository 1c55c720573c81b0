package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/evenstep/evenstep/wire"
)

// An idempotent request is tried up to maxTries times. The pause starts at
// about firstRetry, and doubles.
const (
	maxTries   = 5
	firstRetry = 200 * time.Millisecond
)

// awaitRetry pauses after a failed try, and reports whether another may follow.
func (c *Client) awaitRetry(ctx context.Context, err error, tries int) bool {
	reason, ok := errors.AsType[*wire.Error](err)
	if !ok || reason.Code.Type() != wire.System || reason.Code == wire.ErrNoSession.Code || tries == maxTries {
		return false
	}
	pause := firstRetry << (tries - 1)
	timer := time.NewTimer(pause/2 + rand.N(pause/2))
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
	return false
}

type quietKey struct{}

// Quiet returns a context whose calls keep their errors from Config.ShowError,
// for a caller that deals with them itself.
func Quiet(ctx context.Context) context.Context { return context.WithValue(ctx, quietKey{}, true) }

// show passes on what the player should be told.
func (c *Client) show(reason *wire.Error) {
	if t := reason.Code.Type(); c.config.ShowError != nil && (t == wire.Argument || t == wire.Logic) {
		c.later(func() { c.config.ShowError(reason) })
	}
}
