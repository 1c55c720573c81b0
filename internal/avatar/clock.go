package avatar

// A Clock is the world's time on a client. It follows the session's estimate
// of the server's clock, which a stall can skew either way, but never stands or
// runs backwards, and is never behind an update that has arrived.
type Clock struct {
	started     bool
	local, last float64
	least       float64 // of the world's time less the local, as updates have proved
}

const (
	// slowest is the pace of a clock that finds itself ahead.
	slowest = 0.8
	// drift is how fast a proof wears off: well above that of any crystal.
	drift = 0.001
)

// Read takes a local time, the session's estimate, and a time that the world's
// clock is known to have passed.
func (c *Clock) Read(local, estimate, atLeast float64) float64 {
	if !c.started {
		*c = Clock{true, local, estimate, atLeast - local}
	}
	passed := max(local-c.local, 0)
	c.least = max(c.least-passed*drift, atLeast-local)
	c.local, c.last = local, max(estimate, local+c.least, c.last+passed*slowest)
	return c.last
}
