package link

import "time"

const (
	clockSamples = 8
	// slewDivisor lets the offset move by 5% of the time that passes.
	slewDivisor = 20
	// stepBeyond is an error that slewing would take too long to remove, as
	// after a device slept.
	stepBeyond = time.Second
)

// A Clock estimates the round trip and the peer's time. Queues only ever add
// delay, so the sample with the lowest round trip is the least skewed.
type Clock struct {
	samples [clockSamples]struct{ rtt, offset time.Duration }
	count   int // samples since the last step

	rtt            time.Duration // of the newest sample
	offset, target time.Duration // offset is as of since, and moves towards target
	since          time.Duration
}

// Sample adds a measurement: peerTime was stamped about rtt/2 before now.
func (c *Clock) Sample(now, rtt, peerTime time.Duration) {
	measured := peerTime + rtt/2 - now
	c.offset, c.since, c.rtt = c.offsetAt(now), now, rtt
	// Uneven delay explains an error of at most half the round trip.
	if c.count == 0 || (measured-c.offset).Abs() > stepBeyond+rtt/2 {
		c.count, c.offset = 0, measured
	}
	newest := &c.samples[c.count%clockSamples]
	newest.rtt, newest.offset = rtt, measured
	c.count++
	best := *newest
	for _, s := range c.samples[:min(c.count, clockSamples)] {
		if s.rtt < best.rtt {
			best = s
		}
	}
	c.target = best.offset
}

func (c *Clock) offsetAt(now time.Duration) time.Duration {
	reach := max(now-c.since, 0) / slewDivisor
	return c.offset + min(max(c.target-c.offset, -reach), reach)
}

// PeerTime returns the peer's time at local time now.
func (c *Clock) PeerTime(now time.Duration) time.Duration { return now + c.offsetAt(now) }

// RTT returns the newest round trip, or 0 before the first.
func (c *Clock) RTT() time.Duration { return c.rtt }

// SampledAt returns when the newest sample was taken.
func (c *Clock) SampledAt() time.Duration { return c.since }
