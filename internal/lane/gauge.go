package lane

import (
	"slices"
	"time"
)

// Rates, in bytes per second.
const (
	startRate  = 512 << 10
	lowestRate = 16 << 10
	topRate    = 8 << 20
	burstBytes = 16 << 10
)

const (
	// Radio links lose packets at any rate, so only heavy loss means "slow down".
	congestedLoss  = 0.15
	congestedDelay = 60 * time.Millisecond
	longQueue      = 500 * time.Millisecond
	shortestRound  = 100 * time.Millisecond
	// baseLife is how long a lowest round trip is believed, since routes change.
	baseLife = 15 * time.Second
	// A missing packet counts as lost once this many later ones are acknowledged,
	// and it is this much older than a round trip: jitter reorders a burst.
	reorderSlack = 3
	reorderTime  = 30 * time.Millisecond
	// maxTracked is half a second at the top rate.
	maxTracked = 4096
)

// A flight is a packet that was sent.
type flight struct {
	at     time.Duration // 0 if it is not measured, or has been judged
	size   uint16
	missed bool // an acknowledgement has left it out
}

// A gauge measures round trip and loss from acknowledgements, and paces sending.
type gauge struct {
	sent    uint64   // the last number
	flights []flight // from the oldest that is not judged, up to sent

	rtt, queue time.Duration // smoothed; and the last round's lowest above the base
	loss       float64
	base       [2]time.Duration // the lowest round trip of this period and the one before
	baseUntil  time.Duration

	rate       int64
	paidAt     time.Duration // when what was sent is paid off
	roundStart time.Duration
	roundBytes int64         // that arrived
	roundRTT   time.Duration // the lowest
}

// restart forgets the old path.
func (g *gauge) restart(now time.Duration) {
	*g = gauge{sent: g.sent, rtt: g.rtt, rate: startRate, roundStart: now}
}

// readyAt returns when a payload may next be sent.
func (g *gauge) readyAt() time.Duration { return g.paidAt - g.cost(burstBytes) }

func (g *gauge) cost(bytes int) time.Duration {
	return time.Duration(bytes) * time.Second / time.Duration(g.rate)
}

// noteSent records the packet whose number is sent.
func (g *gauge) noteSent(size int, measured bool, now time.Duration) {
	if len(g.flights) == maxTracked {
		g.flights = slices.Delete(g.flights, 0, maxTracked/8)
	}
	if measured {
		g.flights = append(g.flights, flight{at: now, size: uint16(size)})
	} else if len(g.flights) > 0 {
		g.flights = append(g.flights, flight{})
	}
	g.paidAt = max(g.paidAt, now) + g.cost(size)
}

// noteAck reports whether a acknowledges for the first time a measured packet.
func (g *gauge) noteAck(a ack, now time.Duration) (progress bool) {
	if a.highest > g.sent {
		return false
	}
	first, judged := g.sent+1-uint64(len(g.flights)), 0
	for i := 0; i < len(g.flights) && first+uint64(i) <= a.highest; i++ {
		f, behind := &g.flights[i], a.highest-first-uint64(i)
		switch {
		case f.at == 0:
		case behind == 0 || behind <= 32 && a.below>>(behind-1)&1 != 0:
			g.roundBytes += int64(f.size)
			if behind == 0 {
				g.noteRTT(max(now-f.at-a.delay, 0), now)
			}
			f.at, progress, g.loss = 0, true, g.loss*31/32
		case behind > 32 && !f.missed:
			// It may be the acknowledgements that were lost.
			f.at, g.roundBytes = 0, g.roundBytes+int64(f.size)
		case behind > 32 || behind >= reorderSlack && now-f.at-a.delay > g.rtt+reorderTime:
			f.at, g.loss = 0, (g.loss*31+1)/32
		default:
			f.missed = true
		}
		if f.at == 0 && i == judged {
			judged++
		}
	}
	g.flights = slices.Delete(g.flights, 0, judged)
	return progress
}

func (g *gauge) noteRTT(rtt, now time.Duration) {
	rtt = max(rtt, 1) // 0 means none
	if g.baseUntil == 0 {
		g.rtt, g.base = rtt, [2]time.Duration{rtt, rtt}
	}
	if now >= g.baseUntil {
		g.base, g.baseUntil = [2]time.Duration{rtt, g.base[0]}, now+baseLife
	}
	g.rtt += (rtt - g.rtt) / 8
	g.base[0] = min(g.base[0], rtt)
	if g.roundRTT == 0 || rtt < g.roundRTT {
		g.roundRTT = rtt
	}
	// Not the smoothed round trip, or a growing queue would slow the answer to it.
	length, base := now-g.roundStart, min(g.base[0], g.base[1])
	if length < max(base, shortestRound) {
		return
	}
	// The round's lowest sample sees a standing queue and ignores jitter.
	g.queue = g.roundRTT - base
	if g.queue > congestedDelay || g.loss > congestedLoss {
		// What arrived is what the path carries: one step finds it, and the
		// rate stays there while the queue drains.
		carried := g.roundBytes * 1000 / length.Milliseconds()
		if g.queue > longQueue {
			carried /= 2 // it must be gone before it is taken for the base
		}
		g.rate = max(min(g.rate, carried*4/5), lowestRate)
	} else {
		g.rate = min(g.rate+g.rate/8, topRate)
	}
	g.roundStart, g.roundBytes, g.roundRTT = now, 0, 0
}
