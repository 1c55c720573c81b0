package player

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
)

const (
	samples = 32 // about a second of them
	// outliers is how many of the worst samples are ignored.
	outliers = 2
	// maxStretch is the most that time is stretched by: one part in so many.
	maxStretch = 10
	spare      = 2 * lockstep.Millisecond
	// slowFrame is the longest time between frames that input leaves early for.
	slowFrame = lockstep.Second / 10
)

// A clock says which tick to display and which to take input for.
//
// Match time is that at which tick n closes at n periods. The server tells how
// late in match time a packet arrived for the local time at which it left, so
// the time to send each input at is measured, and there is no loop to oscillate.
// Input must follow that at once, and the display may only drift: input delay
// is the difference.
type clock struct {
	period   int64
	options  Options
	watching bool

	offsets [samples]int64 // match time less local time
	heard   int
	offset  int64 // of a slow packet
	typical int64 // of a median one
	caution int64 // extra lead, after inputs were late
	frame   int64 // the usual time between frames
	span    int64 // the usual time from taking an input to its confirmation

	running     bool
	now         int64
	position    int64 // the match time on display
	delay, want int64 // ticks
	frozen      int64
}

func newClock(period int64, o Options, watching bool) clock {
	c := clock{period: period, options: o, watching: watching, frame: period / 2}
	if !watching {
		c.delay, c.want = int64(o.MinDelay), int64(o.MinDelay)
	}
	return c
}

func (c *clock) hear(offset int64) {
	c.offsets[c.heard%samples] = offset
	c.heard++
	all := c.offsets
	sorted := all[:min(c.heard, samples)]
	slices.Sort(sorted)
	skip := min(outliers, len(sorted)/4)
	if c.offset, c.typical = sorted[len(sorted)-1-skip], sorted[len(sorted)/2]; c.watching {
		c.offset = sorted[skip]
	}
}

// hearSkew widens a skew to the offset that puts now nearest to the server's head.
func (c *clock) hearSkew(skew uint16, head uint64, now int64) {
	near := (int64(head)*c.period - now) / lockstep.Millisecond
	c.hear((near + int64(int16(skew-uint16(near)))) * lockstep.Millisecond)
}

// hearHead notes that the server's newest tick has just come.
func (c *clock) hearHead(head uint64, now int64) {
	closed := int64(head-1) * c.period
	if c.watching {
		c.hear(closed - now)
		return
	}
	if !c.running {
		return
	}
	depth := int64(c.options.MaxPrediction) * c.period
	span := min(c.target(now)-closed, depth+int64(c.options.MaxDelay)*c.period)
	c.span += (span - c.span) / 16
	// Beyond about half of the allowed depth, delay takes half of the rest, and
	// all of what would leave too little room for a burst of losses.
	need := max((c.span-depth*45/100)/2, c.span-depth*7/10)
	if need > c.want*c.period {
		c.want = min(c.want+1, int64(c.options.MaxDelay))
	} else if need < (c.want-1)*c.period-c.period/3 {
		c.want = max(c.want-1, int64(c.options.MinDelay))
	}
}

func (c *clock) missed() { c.caution = min(c.caution+c.period/8, c.period/2) }

// target is the match time whose input should be taken now. It is early enough
// for a slow packet, for the wait for a frame, and for the next packet to make
// up for a lost one. A spectator stays as far behind instead.
func (c *clock) target(now int64) int64 {
	if c.watching {
		return now + c.offset - 2*c.period
	}
	return now + c.offset + max(c.period, c.frame) + c.frame + c.caution + spare
}

func (c *clock) elapse(now int64) int64 {
	elapsed := max(0, now-c.now)
	if c.now = now; !c.running {
		return 0
	}
	return elapsed
}

// advance moves the display towards its target, but not beyond limit ticks.
func (c *clock) advance(now int64, limit uint64, playing bool) {
	elapsed := c.elapse(now)
	if c.heard == 0 {
		return
	}
	if elapsed > 0 {
		c.frame += (min(elapsed, max(c.period, slowFrame)) - c.frame) / 16
		c.caution = max(0, c.caution-elapsed/500)
	}
	target, end := c.target(now), int64(limit)*c.period-1
	c.position += elapsed
	behind := target - c.want*c.period - c.position
	switch {
	case !c.running, behind > (int64(c.options.MaxDelay)-c.want+1)*c.period:
		c.position += behind // no delay could cover it
	case behind < -lockstep.Second/2:
		c.position -= elapsed / 2
	default:
		stretch := min(elapsed, lockstep.Second/2) * behind / (lockstep.Second / 2)
		c.position += max(-elapsed/maxStretch, min(stretch, elapsed/maxStretch))
	}
	c.running = true
	if c.position > end {
		if playing && limit > 0 {
			c.frozen += min(elapsed, c.position-end)
		}
		c.position = end
	}
	if c.watching {
		return
	}
	for c.delay < int64(c.options.MaxDelay) && target-c.position-c.delay*c.period > c.period/2 {
		c.delay++
	}
	for c.delay > int64(c.options.MinDelay) && target-c.position-c.delay*c.period < -c.period*3/4 {
		c.delay--
	}
}

// coast moves the display at its natural pace, with no server to follow.
func (c *clock) coast(now int64, limit uint64) {
	c.position = min(c.position+c.elapse(now), int64(limit)*c.period-1)
	c.running, c.delay = true, 0
}

func (c *clock) ticksAt(position int64) uint64 { return uint64(max(0, position+c.period) / c.period) }

// goal is how many ticks should be on display.
func (c *clock) goal() uint64 { return c.ticksAt(c.position) }

// inputGoal is how many ticks should have their local input.
func (c *clock) inputGoal() uint64 { return c.ticksAt(c.position + c.delay*c.period) }

// phase is the time since the displayed tick began.
func (c *clock) phase() int64 { return max(0, c.position) % c.period }

// lead is how early an input for tick that leaves now will typically arrive.
func (c *clock) lead(tick uint64) int64 {
	if c.heard == 0 {
		return 0
	}
	return int64(tick)*c.period - c.now - c.typical
}
