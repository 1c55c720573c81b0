package bulk

import (
	"slices"
	"time"
)

const (
	// target is the queue that a transfer keeps at the narrowest point of its path.
	target = 8 * time.Millisecond
	// Up to maxJitter of a delay is put down to jitter, or a transfer would
	// starve on an empty path. Other traffic's bursts alone make minJitter.
	minJitter, maxJitter = 5 * time.Millisecond, 40 * time.Millisecond
	// stall is a delay that, if chunks then come together, was a retransmission.
	stall, together = 100 * time.Millisecond, 500 * time.Microsecond

	firstWindow, minWindow = 4 << 10, 1 << 10
	firstRTT               = 100 * time.Millisecond
	// hurry is the growth of a round on a path that has shown no queue for
	// calmRounds. More would overshoot by more than a few times target.
	hurry      = 1.25
	calmRounds = 6

	// pacingGain lets the window, not the pace, be what limits.
	pacingGain = 1.2
	// A chunk is chunkTime's worth, and a late timer may catch up as much.
	chunkTime = 4 * time.Millisecond
	minChunk  = 2 * shortChunk

	// Each period begins with a pause that empties our own queue, or it would
	// pass for the path's delay.
	period = 10 * time.Second
	pause  = 4 * target
	// forgetAfter is the idle time after which the path may be another.
	forgetAfter = 2 * time.Second
)

// A pacer decides when chunks leave. Like LEDBAT (RFC 6817) it takes the queue
// to be the one-way delay above the lowest seen, so the clocks' offset cancels
// and the way back does not matter. Like FAST TCP it scales its window, once a
// round, to what would leave a queue of target.
type pacer struct {
	window, inFlight int
	rtt              time.Duration // the lowest of the last round
	next             time.Duration // when the next chunk may leave
	active           time.Duration // when a chunk last left or arrived

	// The lowest of this period and of the one before.
	baseDelay, baseRTT [2]time.Duration
	periodEnd          time.Duration

	round       round
	lastQueue   time.Duration
	lastArrival time.Duration
	falls       [7]time.Duration // of the last rounds without a stall
	calm        int              // rounds in a row without a queue
}

// A round lasts until a chunk that left after its start has arrived.
type round struct {
	start   time.Duration
	delays  []time.Duration
	rtt     time.Duration
	full    bool // the window was in use
	stalled bool
}

// A departure is what the pacer must be told again when a chunk has arrived.
type departure struct {
	at           time.Duration
	size, window int
}

// ready returns when the next chunk may leave.
func (p *pacer) ready(now time.Duration) time.Duration {
	if p.window == 0 || p.inFlight == 0 && now-p.active > forgetAfter {
		*p = pacer{
			window: firstWindow, rtt: firstRTT, active: now, calm: calmRounds,
			baseDelay: [2]time.Duration{Never, Never}, baseRTT: [2]time.Duration{Never, Never},
			periodEnd: now + period, round: round{start: now, rtt: Never},
		}
	}
	if p.inFlight >= p.window {
		return Never
	}
	return p.next
}

// rate is in bytes per second.
func (p *pacer) rate() float64 {
	return pacingGain * float64(p.window) / max(p.rtt, time.Microsecond).Seconds()
}

func (p *pacer) chunkSize() int {
	return max(int(min(p.rate()*chunkTime.Seconds(), float64(p.window/4), maxChunk)), minChunk)
}

func (p *pacer) send(size int, now time.Duration) departure {
	p.inFlight += size
	p.round.full = p.round.full || 2*p.inFlight >= p.window
	p.active = now
	p.next = max(p.next, now-chunkTime) + time.Duration(float64(size)/p.rate()*float64(time.Second))
	if now >= p.periodEnd {
		p.periodEnd, p.next = now+period, p.next+pause
		p.baseDelay = [2]time.Duration{Never, p.baseDelay[0]}
		p.baseRTT = [2]time.Duration{Never, p.baseRTT[0]}
	}
	return departure{now, size, p.window}
}

// forget takes a chunk whose ack will not come.
func (p *pacer) forget(d departure) { p.inFlight -= d.size }

// arrive takes a chunk that arrived by then, on the receiver's clock.
func (p *pacer) arrive(d departure, then, now time.Duration) {
	p.inFlight -= d.size
	p.active = now
	delay, rtt, r := then-d.at, now-d.at, &p.round
	p.baseDelay[0], p.baseRTT[0] = min(p.baseDelay[0], delay), min(p.baseRTT[0], rtt)
	r.rtt = min(r.rtt, rtt)
	// A queue lets chunks go one by one. Those that waited for a lost packet
	// come together, and only the first of them counts.
	r.stalled = r.stalled || delay-p.base() > stall
	if !r.stalled || len(r.delays) == 0 || then-p.lastArrival > together {
		r.delays = append(r.delays, delay)
	}
	p.lastArrival = then
	if d.at >= r.start {
		p.endRound(d.window)
		*r = round{start: now, delays: r.delays[:0], rtt: Never}
	}
}

func (p *pacer) base() time.Duration { return min(p.baseDelay[0], p.baseDelay[1]) }

// jitter goes by how far the delay falls within a typical round, since a rise
// could be our own doing.
func (p *pacer) jitter() time.Duration {
	if r := &p.round; !r.stalled {
		var fall time.Duration
		peak := r.delays[0]
		for _, delay := range r.delays {
			peak = max(peak, delay)
			fall = max(fall, peak-delay)
		}
		copy(p.falls[1:], p.falls[:])
		p.falls[0] = fall
	}
	sorted := p.falls
	slices.Sort(sorted[:])
	return min(max(sorted[len(sorted)/2]-minJitter, 0), maxJitter)
}

// endRound sets the window, given the one that the round's chunks left under.
func (p *pacer) endRound(window int) {
	// Jitter and a stream's retransmissions delay some chunks, a queue all of
	// them. The very lowest would miss a queue that builds after each stall.
	r, jitter := &p.round, p.jitter()
	slices.Sort(r.delays)
	above := r.delays[len(r.delays)/4] - p.base()
	queue := max(above-jitter, 0)
	lasting := min(queue, p.lastQueue)
	p.rtt, p.lastQueue = min(r.rtt, 2*p.rtt+target), queue
	if p.calm++; above > target/4 || r.stalled {
		p.calm = 0
	}

	idle := min(p.baseRTT[0], p.baseRTT[1]).Seconds()
	fit := func(queue time.Duration) float64 { return (idle + target.Seconds()) / (idle + queue.Seconds()) }
	next := float64(p.window)
	switch {
	case queue > target:
		// One late round may be a retransmission, and costs a fifth at most.
		next = min(next, float64(window)*max(min(fit(lasting), max(fit(queue), 1/hurry)), 0.5))
	case !r.full:
	case p.calm >= calmRounds:
		next *= hurry
	default:
		next = max(next, float64(window)*min(fit(queue), hurry))
	}
	p.window = min(max(int(next), minWindow), MaxOpen*Window)
}
