package evenstep

import (
	"context"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/pause"
)

// A client synchronises with its gateway, and stamps what it sends to rooms on
// other machines. So all nodes keep the time of the oldest.

const (
	clockEvery   = 5 * time.Second
	clockSamples = 5
	// A serving node's clock runs a hundredth fast or slow, and never steps.
	slewFactor = 100
	// A slew starts after slewDelay, when no reader can still have the one before,
	// and is over before the next.
	slewDelay = 500 * time.Millisecond
	maxSlew   = (clockEvery - 2*slewDelay) / slewFactor
)

// A skew is what is added to the process's own clock.
type skew struct {
	base, change time.Duration
	from         time.Duration // when the change begins, on the process's clock
}

func (s *skew) at(own time.Duration) time.Duration {
	limit := max(own-s.from, 0) / slewFactor
	return s.base + min(max(s.change, -limit), limit)
}

func (n *node) tellTime(context.Context, *trunkEnd, *nothing) (fleet.Time, error) {
	return fleet.Time{Now: n.srv.now()}, nil
}

// clockError returns how far the oldest node that answers is ahead, less what the
// round trip leaves in doubt.
func (n *node) clockError(ctx context.Context) time.Duration {
	for _, older := range n.Ledger.Nodes() {
		if older.ID >= n.Self.ID {
			break
		}
		if ahead, doubt, ok := n.compareClock(ctx, older.ID); ok {
			return ahead - min(max(ahead, -doubt), doubt)
		}
	}
	return 0
}

func (n *node) compareClock(ctx context.Context, with fleet.NodeID) (ahead, doubt time.Duration, ok bool) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	for range clockSamples {
		sent := n.srv.now()
		theirs, err := ask[fleet.Time](ctx, n, with, "time", nothing{})
		if err != nil {
			break
		}
		if half := (n.srv.now() - sent) / 2; !ok || half < doubt {
			ahead, doubt, ok = theirs.Now-sent-half, half, true
		}
	}
	return ahead, doubt, ok
}

// setClock steps the clock, which nothing depends on yet.
func (n *node) setClock(ctx context.Context) { n.srv.skew.Store(&skew{base: n.clockError(ctx)}) }

func (n *node) followClock(context.Context) {
	srv := n.srv
	for pause.For(srv.draining, clockEvery) {
		if change := n.clockError(srv.draining); change != 0 {
			own := srv.ownTime()
			srv.skew.Store(&skew{base: srv.skew.Load().at(own), change: min(max(change, -maxSlew), maxSlew), from: own + slewDelay})
		}
	}
}
