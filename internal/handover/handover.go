// Package handover is how a battle and a match among peers give a result to the
// game's OnResult: a few at once, each for a limited time, again and again.
package handover

import (
	"context"
	"fmt"
	"time"

	"github.com/evenstep/evenstep/internal/pause"
)

const (
	maxCalls = 16
	timeout  = 30 * time.Second
	// LongestWait bounds the time between two tries.
	LongestWait = time.Minute
)

// Calls bounds those of one hook that run at once.
type Calls chan struct{}

// NewCalls returns one with none running.
func NewCalls() Calls { return make(Calls, maxCalls) }

// Do runs onResult in its turn, and makes its panic an error. If ctx ends before
// that turn, called is false and the error is that of ctx.
func (c Calls) Do(ctx context.Context, onResult func(context.Context) error) (called bool, err error) {
	select {
	case c <- struct{}{}:
		defer func() { <-c }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		if v := recover(); v != nil {
			called, err = true, fmt.Errorf("OnResult panicked: %v", v)
		}
	}()
	return true, onResult(ctx)
}

// Retry repeats try until it succeeds, or has failed after draining ended.
func Retry(draining context.Context, try func() bool) bool {
	for wait := time.Second; !try(); wait = min(2*wait, LongestWait) {
		if draining.Err() != nil {
			return false
		}
		pause.For(draining, wait)
	}
	return true
}
