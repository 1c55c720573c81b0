package player

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

// takeCure replaces the confirmed state by the true one, once all of that has
// come and the player has got as far. No tick is confirmed twice.
func (p *Player) takeCure() error {
	d, e := &p.dispute, p.engine
	cure, confirmed := d.cure, e.Confirmed()
	if cure.Total == 0 || len(cure.Data) < cure.Total || cure.Tick >= p.history.End() || cure.Tick >= confirmed && p.phase != Finished {
		return nil
	}
	if d.cure = (lockstep.Piece{}); cure.Tick+1 < d.record.First {
		return nil // the app was reloaded since, from a newer snapshot
	}
	state, last, err := p.bringForward(cure, max(confirmed, cure.Tick+1))
	if state == nil {
		return err
	}
	if err := e.Restore(state, &last.Inputs); err != nil {
		return err
	}
	p.tick, p.outbox.hashes.Hashes, p.outbox.resultSent = last, p.outbox.hashes.Hashes[:0], false
	p.stats.Resyncs++
	reply := lockstep.Dispute{Step: lockstep.Cured, Piece: lockstep.Piece{Tick: last.Number}}
	l := &p.local
	if p.phase == Finished {
		// Its commands were given up, so the server must say where their numbers stand.
		p.phase, p.start.From, d.revived, reply.Step = CatchingUp, lockstep.MaxTicks, true, lockstep.Revived
		l.first, l.next = 0, 0
	}
	d.replies = append(d.replies, reply)
	for tick := max(l.first, e.Confirmed()); tick < l.next && !d.revived; tick++ {
		if err := p.predict(tick); err != nil {
			return err
		}
	}
	return nil
}

// bringForward runs a cure up to so many ticks on a machine of its own. It gives
// no state if the match ends on the way, which the server is about to say.
func (p *Player) bringForward(cure lockstep.Piece, ticks uint64) (state []byte, last *lockstep.Tick, _ error) {
	m, err := p.program.Open(p.Setup())
	if err != nil {
		return nil, nil, err
	}
	defer m.Close()
	if err := m.Decode(cure.Data); err != nil {
		return nil, nil, err
	}
	last = p.dispute.record.Before()
	for tick := p.dispute.record.First; tick < ticks; tick++ {
		if p.history.Read(tick, last); tick > cure.Tick {
			events, err := m.Step(&last.Inputs)
			if err != nil || slices.ContainsFunc(events, func(e sim.Event) bool { return e.Final }) {
				return nil, nil, err
			}
		}
	}
	if state, err = m.Encode(nil); err != nil {
		return nil, nil, err
	}
	return state, last, nil
}

// restarted takes a further start.
func (p *Player) restarted(s *lockstep.Start) {
	if l := &p.local; p.dispute.revived {
		p.dispute.revived, p.start.From, l.seq, l.first, l.next = false, s.From, s.Seq, 0, 0
	}
}
