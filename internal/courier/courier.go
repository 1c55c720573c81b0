// Package courier is the shell that calls a link's Flush: soon after something
// has happened, so that what is queued together shares a datagram, and
// whenever the link has asked for it.
package courier

import (
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/workers"
)

// A Courier's methods, but Run, need Lock to be held.
type Courier struct {
	Lock sync.Locker
	Pool *workers.Pool
	// Flush runs under Lock. It returns how long until its next call, or lane.Never.
	Flush func() time.Duration

	timer  *time.Timer
	armed  time.Duration // when timer fires, if Flushed set it last; otherwise 0
	coming bool
}

// Call makes Flush run soon.
func (c *Courier) Call() {
	if !c.coming {
		c.coming = true
		c.Pool.Go(c)
	}
}

// Run implements workers.Job.
func (c *Courier) Run() {
	c.Lock.Lock()
	defer c.Lock.Unlock()
	c.coming = false
	c.Now()
}

// Now runs Flush on the caller's goroutine.
func (c *Courier) Now() { c.arm(c.Flush()) }

// farOff is how distant an early timer must be to be left alone. On a link
// that is busy at each tick it is then moved now and then, and never fires.
const farOff = 80 * time.Millisecond

// Flushed is Now for a caller that has just flushed the link itself, which
// returned next.
func (c *Courier) Flushed(next, now time.Duration) {
	if next != lane.Never && next >= c.armed && c.armed > now+farOff {
		return
	}
	if c.arm(Until(next, now)); next != lane.Never {
		c.armed = next
	}
}

func (c *Courier) arm(wait time.Duration) {
	switch c.armed = 0; {
	case wait == lane.Never:
		c.Stop()
	case c.timer == nil:
		c.timer = time.AfterFunc(wait, func() { c.Pool.Go(c) }) // whose stacks have grown already
	default:
		c.timer.Reset(wait)
	}
}

// Stop cancels the call that Flush last asked for.
func (c *Courier) Stop() {
	if c.armed = 0; c.timer != nil {
		c.timer.Stop()
	}
}

// Until turns the time that a link returns into the wait that Flush does. It
// is never 0, so that a link which is wrong about its time cannot spin.
func Until(at, now time.Duration) time.Duration {
	if at == lane.Never {
		return at
	}
	return max(at-now, time.Millisecond)
}
