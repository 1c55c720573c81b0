package peerplay

import (
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
)

const (
	countdown = lockstep.Second / 2
	// longestFrame is the most time that passes in one. After a longer one the
	// others have been waiting, and are no further ahead than that.
	longestFrame = lockstep.Second / 4
	// maxStretch is the most that time is stretched by: one part in so many.
	maxStretch = 10
	// delayEvery is how often the input delay may change, by one tick.
	delayEvery = lockstep.Second / 4
)

// A gauge compares the clocks of two peers. A lag is how far the receiver's
// display is beyond the sender's when a datagram comes: the trip's time, plus
// the receiver's lead. Half the sum of the two lags is the one, and half their
// difference the other.
type gauge struct {
	lag, theirLag int64
	theirDelay    int64 // in ticks
	samples       int64
}

func (g *gauge) hear(lag, theirLag, theirDelay int64) {
	g.samples = min(g.samples+1, 8)
	g.lag += (lag - g.lag) / g.samples
	g.theirLag, g.theirDelay = theirLag, theirDelay
}

// A pace says which tick to display and which to take input for.
type pace struct {
	period    int64
	options   player.Options
	now       int64
	position  int64 // the match time on display
	delay     int64 // in ticks
	delayedAt int64
	frozen    int64
}

// advance moves the display on, to at most limit ticks, and reports whether
// that held it back.
//
// A peer predicts as deep as its lag less the other's input delay. Whoever
// predicts deeper than the others slows down, and they speed up.
func (c *pace) advance(now int64, limit uint64, peers []*gauge) (starved bool) {
	elapsed := min(max(0, now-c.now), longestFrame)
	var advantage, trip int64
	for _, g := range peers {
		advantage += (g.lag - g.theirLag + (c.delay-g.theirDelay)*c.period) / 2 / int64(len(peers))
		trip = max(trip, (g.lag+g.theirLag)/2)
	}
	stretch := elapsed * min(max(advantage, -lockstep.Second), lockstep.Second) / lockstep.Second
	c.now, c.position = now, c.position+elapsed-max(-elapsed/maxStretch, min(stretch, elapsed/maxStretch))
	c.adapt(trip)
	over := c.position - (int64(min(limit, lockstep.MaxTicks))*c.period - 1)
	if over > 0 {
		c.frozen, c.position = c.frozen+min(elapsed, over), c.position-over
	}
	return over > 0
}

// adapt has input delay take half of a trip beyond a quarter of the allowed
// prediction, and all of what would leave too little for a burst of losses.
func (c *pace) adapt(trip int64) {
	if c.now-c.delayedAt < delayEvery {
		return
	}
	depth := int64(c.options.MaxPrediction) * c.period
	need := max((trip-depth/4)/2, trip-depth/2)
	if c.delayedAt = c.now; need > c.delay*c.period {
		c.delay = min(c.delay+1, int64(c.options.MaxDelay))
	} else if need < (c.delay-1)*c.period-c.period/3 {
		c.delay = max(c.delay-1, int64(c.options.MinDelay))
	}
}

// show puts so many ticks on display.
func (c *pace) show(ticks uint64) { c.position = int64(ticks)*c.period - 1 }

func (c *pace) ticksAt(position int64) uint64 { return uint64(max(0, position+c.period) / c.period) }

// goal is how many ticks should be on display.
func (c *pace) goal() uint64 { return c.ticksAt(c.position) }

// inputGoal is how many ticks should have their local input.
func (c *pace) inputGoal() uint64 {
	return min(c.ticksAt(c.position+c.delay*c.period), lockstep.MaxTicks)
}
