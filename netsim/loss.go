package netsim

import "math/rand/v2"

// A lossChain decides which of a run of packets are lost. It is Gilbert's model
// with a bad state that loses everything and a good one that loses nothing.
type lossChain struct {
	rand    *rand.Rand
	started bool
	bad     bool
}

func (c *lossChain) loses(p *Profile) bool {
	switch {
	case p.Burst == 0 || p.Loss == 0 || !c.started:
		c.bad = happens(c.rand, p.Loss)
	case c.bad:
		c.bad = !happens(c.rand, 1/p.Burst)
	default:
		// As many bursts must begin as end: (1-Loss) × this = Loss / Burst.
		c.bad = happens(c.rand, p.Loss/(p.Burst*(1-p.Loss)))
	}
	c.started = true
	return c.bad
}

// happens draws nothing for a fault that is off, so adding a kind of fault to
// the package does not change what a seed gives without it.
func happens(r *rand.Rand, chance float64) bool {
	return chance > 0 && r.Float64() < chance
}
