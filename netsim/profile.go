package netsim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Profile says how bad a link is. The zero value is a perfect link. No field
// may be negative, and no duration over 24 hours.
type Profile struct {
	// RTT is the round trip of an idle link, half of it in each direction.
	RTT time.Duration

	// Jitter moves each round trip by up to this much either way. A stream
	// keeps its order, so a late packet holds up those behind it. Datagrams
	// overtake each other.
	Jitter time.Duration

	// Loss is the share, below 1, of packets that are lost in each direction.
	// A stream sends it again after RTT + 200 ms,
	// twice that if it is lost again, and so on; the packets behind it wait.
	// Congestion control is not modelled.
	Loss float64

	// Burst is how many packets in a row are lost on average, by Gilbert's
	// model; the share lost is still Loss. It is at least 1, and at least
	// Loss/(1-Loss). With 0, each packet is lost independently.
	Burst float64

	// Duplicate is the chance that a datagram arrives twice.
	Duplicate float64

	// Reorder is the chance that a datagram takes RTT/2 + 50 ms longer, while
	// those behind it pass.
	Reorder float64

	// MTU is the largest datagram that crosses, in bytes of payload; larger
	// ones vanish. Streams are not affected. 0 is no limit.
	MTU int

	// BlockUDP drops every datagram, as some firewalls do.
	BlockUDP bool

	// Up and Down limit the payload, in bytes per second, of all the link's
	// streams and datagrams together. 0 is no limit.
	Up, Down int

	// UpTrace and DownTrace limit it to a recorded capacity, which plays from
	// the moment that the link is first given that trace.
	UpTrace, DownTrace *Trace

	// Queue is the longest that a packet waits for that capacity. A datagram
	// that would wait longer is dropped; so is a stream's packet, which is sent
	// again after RTT + 200 ms at the earliest. 0 is no limit.
	Queue time.Duration

	// The link goes dead both ways for the last Outage of each OutageEvery,
	// counted from the moment that it is first given these two. Datagrams sent
	// or due in an outage are dropped, and streams wait for its end. Outage
	// must be the shorter; 0 is none.
	Outage, OutageEvery time.Duration

	// RandomOutages lets the seed place each outage within its period.
	RandomOutages bool

	// SendBuffer is how many bytes one end may have written that the other has
	// not read; then Write blocks. Like a TCP window, it also caps a stream at
	// that many bytes per one-way delay. 0 is 64 KiB.
	SendBuffer int
}

const (
	defaultSendBuffer = 64 << 10

	// Enough to be overtaken by the next tick of a game that sends at 20 Hz.
	reorderDelay = 50 * time.Millisecond

	// It keeps sums of delays far from overflow.
	maxDuration = 24 * time.Hour

	maxBurst = 10_000

	// Linux's bounds on TCP's retransmission timeout.
	minRetransmit = 200 * time.Millisecond
	maxRetransmit = 2 * time.Minute
)

// Check says what is out of range in p, if anything. Use it on a profile made
// from input, since [Network.Link] and [Link.SetProfile] panic.
func (p Profile) Check() error {
	for _, f := range []struct {
		name  string
		value time.Duration
	}{{"RTT", p.RTT}, {"Jitter", p.Jitter}, {"Queue", p.Queue}, {"Outage", p.Outage}, {"OutageEvery", p.OutageEvery}} {
		if f.value < 0 || f.value > maxDuration {
			return fmt.Errorf("netsim: Profile.%s is %v; use 0 to 24h", f.name, f.value)
		}
	}
	for _, f := range []struct {
		name  string
		value int
	}{{"Up", p.Up}, {"Down", p.Down}, {"MTU", p.MTU}, {"SendBuffer", p.SendBuffer}} {
		if f.value < 0 {
			return fmt.Errorf("netsim: Profile.%s is %d; it must not be negative", f.name, f.value)
		}
	}
	for _, f := range []struct {
		name  string
		value float64
	}{{"Loss", p.Loss}, {"Duplicate", p.Duplicate}, {"Reorder", p.Reorder}} {
		if !(f.value >= 0 && f.value <= 1) {
			return fmt.Errorf("netsim: Profile.%s is %v; use a fraction, such as 0.05 for 5%%", f.name, f.value)
		}
	}
	if p.Loss == 1 {
		return errors.New("netsim: Profile.Loss is 1, so nothing would ever arrive; use Link.Silence")
	}
	if least := max(1, p.Loss/(1-p.Loss)); p.Burst != 0 && !(p.Burst >= least && p.Burst <= maxBurst) {
		return fmt.Errorf("netsim: Profile.Burst is %v; at this loss use %.3g to %d packets, or 0 for independent loss", p.Burst, least, maxBurst)
	}
	if p.Outage > 0 && p.Outage >= p.OutageEvery {
		return fmt.Errorf("netsim: Profile.Outage is %v; it must be shorter than Profile.OutageEvery, which is %v", p.Outage, p.OutageEvery)
	}
	return nil
}

// flightTime draws one packet's one-way delay.
func (p *Profile) flightTime(r *rand.Rand) time.Duration {
	roundTrip := p.RTT
	if p.Jitter > 0 {
		roundTrip += time.Duration(r.Int64N(2*int64(p.Jitter)+1)) - p.Jitter
	}
	return max(roundTrip/2, 0)
}

// retransmitTime draws how long a stream spends on one packet's lost copies.
// Only the first belongs to a burst, which is over by the time of the next.
func (p *Profile) retransmitTime(chain *lossChain) time.Duration {
	var total time.Duration
	timeout := p.RTT + minRetransmit
	for lost := chain.loses(p); lost; lost = happens(chain.rand, p.Loss) {
		total += timeout
		timeout = min(2*timeout, maxRetransmit)
	}
	return total
}
