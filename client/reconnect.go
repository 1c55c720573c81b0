package client

import (
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/evenstep/evenstep/wire"
)

const (
	// The pause between attempts doubles from the first to the longest.
	firstPause   = 100 * time.Millisecond
	longestPause = 5 * time.Second
	// longestAskedMs bounds the pause that a refusal may ask for.
	longestAskedMs = 60_000
	// steady is how long a connection must have lasted for the next attempt to
	// start at once. A server that accepts and then drops us is not hammered.
	steady = time.Second
)

// run keeps the client connected until it closes.
func (c *Client) run(endpoints []endpoint) {
	defer c.stop()
	var pause time.Duration
	for next, failures := 0, 0; c.ctx.Err() == nil; {
		lasted, attached := c.attempt(endpoints[next])
		asked := c.askedPause()
		if attached {
			failures = 0
		} else if next, failures = (next+1)%len(endpoints), failures+1; failures%len(endpoints) != 0 && asked == 0 {
			c.announceRetry(0)
			continue // each endpoint gets its try before a pause
		}
		if lasted >= steady {
			pause = 0
		} else if attached {
			pause = min(max(2*pause, firstPause), steady)
		} else {
			pause = min(max(2*pause, firstPause), longestPause)
		}
		// Jitter keeps the players of a restarted server from coming back as one.
		wait := max(pause/2+rand.N(pause/2+1), asked+rand.N(asked/4+1))
		c.announceRetry(wait)
		c.sleep(wait)
		for c.isBehind() && c.ctx.Err() == nil {
			c.sleep(firstPause)
		}
	}
}

// askedPause returns how long the server that ended the last attempt asked to
// be left alone, or 0.
func (c *Client) askedPause() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	refusal, ok := errors.AsType[*wire.Error](c.reason)
	if !ok || refusal == nil {
		return 0
	}
	ms, _ := strconv.ParseUint(refusal.Args["retry_ms"], 10, 64) // 0 if it is no number
	return time.Duration(min(ms, longestAskedMs)) * time.Millisecond
}

type failure struct {
	reason error
	pause  time.Duration
}

func (c *Client) announceRetry(pause time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config.OnRetry == nil || c.state == Closed {
		return
	}
	r := &failure{c.reason, pause}
	if c.untold != nil {
		*c.untold = *r
		return
	}
	c.untold = r
	c.later(func() {
		c.mu.Lock()
		if c.untold == r {
			c.untold = nil
		}
		c.mu.Unlock()
		c.config.OnRetry(r.reason, r.pause)
	})
}

func (c *Client) sleep(d time.Duration) {
	if d <= 0 {
		return
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-c.wake:
	case <-c.ctx.Done():
	}
}
