package netsim

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// A Profile says how bad a link is. The zero value is a perfect link. No field
// may be negative.
type Profile struct {
	// RTT is the round trip of an idle link, half of it in each direction.
	RTT time.Duration

	// Jitter moves each round trip by up to this much either way. A stream
	// keeps its order, so a late packet holds up those behind it.
	Jitter time.Duration

	// Loss is the chance, below 1, that a packet is lost, independently for
	// each packet and direction. A stream sends it again after RTT + 200 ms,
	// twice that if it is lost again, and so on; the packets behind it wait.
	// Congestion control is not modelled.
	Loss float64

	// Up and Down limit the payload, in bytes per second, of all the link's
	// connections together. 0 is no limit.
	Up, Down int

	// UpTrace and DownTrace limit it to a recorded capacity, which plays from
	// the moment that the link is first given that trace.
	UpTrace, DownTrace *Trace

	// SendBuffer is how many bytes one end may have written that the other has
	// not read; then Write blocks. Like a TCP window, it also caps a stream at
	// that many bytes per one-way delay. 0 is 64 KiB.
	SendBuffer int
}

const (
	defaultSendBuffer = 64 << 10

	// Linux's bounds on TCP's retransmission timeout.
	minRetransmit = 200 * time.Millisecond
	maxRetransmit = 2 * time.Minute
)

func (p *Profile) check() error {
	if p.RTT < 0 || p.Jitter < 0 || p.Up < 0 || p.Down < 0 || p.SendBuffer < 0 {
		return fmt.Errorf("netsim: Profile has a negative field: %+v", *p)
	}
	if p.Loss == 1 {
		return errors.New("netsim: Profile.Loss is 1, so nothing would ever arrive; use Link.Silence")
	}
	if !(p.Loss >= 0 && p.Loss < 1) {
		return fmt.Errorf("netsim: Profile.Loss is %v; use a fraction, such as 0.05 for 5%%", p.Loss)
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
func (p *Profile) retransmitTime(r *rand.Rand) time.Duration {
	var total time.Duration
	for timeout := p.RTT + minRetransmit; p.Loss > 0 && r.Float64() < p.Loss; timeout = min(2*timeout, maxRetransmit) {
		total += timeout
	}
	return total
}
