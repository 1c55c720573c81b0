package netsim

import "time"

// Stats is what a link has carried since it was made. Sizes are of payload.
type Stats struct {
	Up, Down Traffic
}

// Traffic is what one direction has carried. Once nothing is on its way, Sent
// and Duplicated add up to Delivered and [Traffic.Dropped].
type Traffic struct {
	Sent       Count // written or injected
	Duplicated Count // extra copies that the link made
	Delivered  Count // put in the receiving socket's buffer

	// Drops, by cause.
	Tapped      Count // the tap held them back
	Blocked     Count // Profile.BlockUDP
	TooLarge    Count // Profile.MTU
	Silenced    Count // Link.Silence or an outage
	Overflowed  Count // Profile.Queue, or 4 MiB were on their way already
	Lost        Count // Profile.Loss
	Unreachable Count // no open socket had the address
	Unread      Count // the receiving socket held 4 MiB already

	// Largest is the size of the largest datagram sent, delivered or not.
	Largest int

	// StreamBytes have arrived on connections.
	StreamBytes int64

	// StreamOverflows counts the times that Profile.Queue dropped a stream's packet.
	StreamOverflows int64

	// Capacity is how many bytes the rate or the trace (the lesser, given both)
	// would have let through so far, silence and outages notwithstanding. Time
	// without a limit adds nothing.
	Capacity int64
}

// A Count is a number of datagrams and their total size.
type Count struct {
	Datagrams, Bytes int64
}

func (c *Count) add(data []byte) {
	c.Datagrams++
	c.Bytes += int64(len(data))
}

// Dropped is the sum over all causes.
func (t Traffic) Dropped() Count {
	var sum Count
	for _, c := range []Count{t.Tapped, t.Blocked, t.TooLarge, t.Silenced, t.Overflowed, t.Lost, t.Unreachable, t.Unread} {
		sum.Datagrams += c.Datagrams
		sum.Bytes += c.Bytes
	}
	return sum
}

// Stats returns the link's counts up to and including this instant.
func (l *Link) Stats() Stats {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.advance()
	now := time.Now()
	stats := Stats{Up: l.up.traffic, Down: l.down.traffic}
	stats.Up.Capacity, stats.Down.Capacity = l.up.capacity(now), l.down.capacity(now)
	return stats
}
