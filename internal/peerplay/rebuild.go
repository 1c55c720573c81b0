package peerplay

import (
	"slices"

	"github.com/evenstep/evenstep/sim"
)

// rebuild simulates the confirmed ticks again, after a ruling that came too late
// for them. If the match now ends among them, it stops before the last tick.
func (p *Peer) rebuild() error {
	state, last, err := p.simulate(min(p.engine.Confirmed(), p.last()))
	if state == nil && err == nil {
		state, last, err = p.simulate(last.Number)
	}
	if err != nil {
		return err
	}
	for i := range p.views {
		p.views[i].given = 0
	}
	p.reports.hashes, p.dirty = nil, forever
	return p.player.Restore(state, last)
}

// simulate gives no state if the match ends on the tick last.
func (p *Peer) simulate(ticks uint64) (state []byte, last *sim.Inputs, _ error) {
	m, err := p.program.Open(p.player.Setup())
	if err != nil {
		return nil, nil, err
	}
	defer m.Close()
	last = &p.rules.NewTick().Inputs
	last.Number-- // before tick 0
	for tick := range ticks {
		p.assemble(tick, last)
		events, err := m.Step(last)
		if err != nil || slices.ContainsFunc(events, func(e sim.Event) bool { return e.Final }) {
			return nil, last, err
		}
	}
	state, err = m.Encode(nil)
	return state, last, err
}
