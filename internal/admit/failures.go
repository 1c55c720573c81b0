package admit

import (
	"maps"
	"net/netip"
	"sync"
	"time"

	"github.com/evenstep/evenstep/internal/ratelimit"
	"github.com/evenstep/evenstep/wire"
)

// failureRate lets everyone behind a full NAT present a stale token several
// times over.
var failureRate = ratelimit.NewRule(wire.Rate{PerSecond: 20, Burst: 1000})

// Failures limits how often each address may fail to authenticate. It remembers
// an address only until its bucket has refilled, and never the zero address. It
// is safe for concurrent use.
type Failures struct {
	mu        sync.Mutex
	byAddress map[netip.Addr]ratelimit.Bucket
	sweepAt   int // how many addresses make it worth forgetting the rested ones
}

// Wait returns how long addr must wait before its next try.
func (f *Failures) Wait(addr netip.Addr, now time.Duration) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	bucket := f.byAddress[subscriber(addr)]
	wait, _ := bucket.Offer(&failureRate, now, now)
	return wait
}

// Add counts a failure.
func (f *Failures) Add(addr netip.Addr, now time.Duration) {
	if addr = subscriber(addr); !addr.IsValid() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byAddress == nil {
		f.byAddress = make(map[netip.Addr]ratelimit.Bucket)
	}
	if len(f.byAddress) > f.sweepAt {
		maps.DeleteFunc(f.byAddress, func(_ netip.Addr, b ratelimit.Bucket) bool { return b.FullAt() <= now })
		f.sweepAt = 2*len(f.byAddress) + 64
	}
	bucket := f.byAddress[addr]
	bucket.Take(&failureRate, now)
	f.byAddress[addr] = bucket
}
