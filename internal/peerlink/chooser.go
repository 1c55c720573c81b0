package peerlink

import "time"

const (
	// tick is how often a path is probed while the game sends on it.
	tick = 50 * time.Millisecond
	// idleProbe is how often the server's path is, and an idle or long dead one.
	idleProbe = time.Second
	// proof is the number of answers that make a path usable.
	proof = 3
	// A path is in doubt, then down, once a probe's answer is this overdue.
	doubtAfter = 75 * time.Millisecond
	downAfter  = 250 * time.Millisecond
	// downProbes must have gone unanswered too, so that a pause of this process
	// does not count as the path's silence.
	downProbes = 5
	// On a lossy path that is later by lapses times its recent longest lapse, of at
	// most maxLapse. It costs the game nothing, since doubt brings in the other paths.
	lapses   = 4
	maxLapse = 250 * time.Millisecond
	// maxRTT is the age past which an answer proves nothing.
	maxRTT = 3 * time.Second
)

// health is what probes have shown of one path. An answer comes back by the
// path of its probe, so it vouches for both directions.
type health struct {
	open, up    bool
	since       time.Duration // when it opened
	answers     int
	rtt, spread time.Duration
	lapse       time.Duration   // the longest run of lost probes of late
	probed      time.Duration   // when the last probe left
	waiting     []time.Duration // when those left that are newer than any answered
}

// overdue returns how late the oldest awaited answer is.
func (h *health) overdue(now time.Duration) time.Duration {
	if len(h.waiting) == 0 {
		return 0
	}
	return now - h.waiting[0] - h.rtt - min(2*h.spread, 2*tick)
}

func (h *health) doubtful(now time.Duration) bool { return h.overdue(now) > doubtAfter }

// A chooser decides which paths to probe and to send on. It does no I/O.
type chooser struct {
	paths [3]health
	sent  time.Duration // when the game last sent a datagram
}

// reset forgets p, which can now be probed or not.
func (c *chooser) reset(p Path, open bool, now time.Duration) {
	c.paths[p] = health{open: open, since: now, probed: now - idleProbe}
}

// best returns the path in use. The server's needs no proof, being the last.
func (c *chooser) best() Path {
	p := Direct
	for p > ViaServer && !c.paths[p].up {
		p--
	}
	return p
}

// routes returns the paths for a datagram: the best, and if that is in doubt
// every lesser one too, since what silenced it may have silenced the next.
func (c *chooser) routes(now time.Duration) (use [3]bool) {
	best := c.best()
	use[best] = true
	if c.paths[best].doubtful(now) {
		use[ViaServer], use[Relayed] = true, c.paths[Relayed].up
	}
	return use
}

// step takes silent paths down, and returns those to probe now.
func (c *chooser) step(now time.Duration) (probe [3]bool) {
	for p := range c.paths {
		h := &c.paths[p]
		if h.answers > 0 && len(h.waiting) >= downProbes && h.overdue(now) > downAfter+lapses*h.lapse {
			h.up, h.answers = false, 0
		}
	}
	use := c.routes(now)
	for p := range c.paths {
		h := &c.paths[p]
		every := idleProbe
		switch {
		case !h.open, Path(p) == ViaServer && c.best() != ViaServer:
			continue
		case Path(p) == ViaServer, h.overdue(now) > maxRTT:
		case use[p] && now-c.sent < idleProbe || !h.up || h.doubtful(now):
			every = tick
		}
		if now-h.probed < every-tick/2 {
			continue
		}
		for len(h.waiting) > 0 && now-h.waiting[0] > 2*maxRTT {
			h.waiting = h.waiting[1:]
		}
		h.probed, h.waiting, probe[p] = now, append(h.waiting, now), true
	}
	return probe
}

// answered takes the answer to the probe that left on p at sent.
func (c *chooser) answered(p Path, sent, now time.Duration) {
	h := &c.paths[p]
	if !h.open || sent < h.since || sent > h.probed || now-sent > maxRTT {
		return
	}
	if h.lapse -= h.lapse / 128; h.answers > 0 && len(h.waiting) > 0 {
		h.lapse = max(h.lapse, min(sent-h.waiting[0], maxLapse))
	}
	for len(h.waiting) > 0 && h.waiting[0] <= sent {
		h.waiting = h.waiting[1:]
	}
	sample := now - sent
	if h.answers == 0 {
		h.rtt, h.spread = sample, sample/4
	}
	h.spread += ((sample - h.rtt).Abs() - h.spread) / 4 // RFC 6298
	h.rtt += (sample - h.rtt) / 8
	h.answers = min(h.answers+1, proof)
	h.up = h.answers == proof
}
