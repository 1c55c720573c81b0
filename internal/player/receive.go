package player

import (
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

// Receive takes the bytes of any message from the server, and keeps no
// reference to them. One that it refuses is counted and changes nothing.
func (p *Player) Receive(message []byte) (err error) {
	if p.phase == Over || p.offline || p.outbox.closed {
		return nil
	}
	switch lockstep.KindOf(message) {
	case lockstep.KindTicks:
		err = p.receiveTicks(message)
	case lockstep.KindStart:
		var s lockstep.Start
		if s, err = lockstep.ReadStart(message); err == nil {
			p.restarted(&s)
			// Reliable messages may have been lost, either way.
			p.snapshot, p.outbox.ready, p.outbox.resultSent = nil, true, false
		}
	case lockstep.KindSnapshot:
		err = p.receivePiece(message)
	case lockstep.KindEnd:
		var end lockstep.End
		if lockstep.IsDispute(message) {
			err = p.receiveDispute(message)
		} else if end, err = lockstep.ReadEnd(message); err == nil {
			p.end, p.last = end, end.Ticks
		}
	}
	if err != nil {
		p.stats.Malformed++
	}
	return err
}

func (p *Player) receiveTicks(message []byte) error {
	run, err := p.history.Merge(message)
	if err != nil {
		return err
	}
	if run.Head > p.head {
		p.head, p.moved = run.Head, true
	}
	if run.HasSkew && len(p.skews) < samples {
		p.skews = append(p.skews, run.Skew)
	}
	if run.Late > p.stats.Late && p.phase < Finished {
		p.stats.Late = run.Late
		p.clock.missed()
	}
	return nil
}

func (p *Player) receivePiece(message []byte) error {
	piece, err := lockstep.ReadPiece(message)
	held := len(p.tick.Held)
	if err != nil || piece.Offset != len(p.snapshot) || piece.Tick == 0 || piece.Total < held+p.rules.Players || !p.blank() {
		return lockstep.ErrMalformed
	}
	p.snapshot, p.total, p.head = append(p.snapshot, piece.Data...), piece.Total, max(p.head, piece.Tick)
	if len(p.snapshot) < p.total {
		return nil
	}
	p.tick.Number = piece.Tick - 1
	copy(p.tick.Held, p.snapshot)
	for i := range p.tick.Presence {
		p.tick.Presence[i] = sim.Presence(p.snapshot[held+i])
	}
	if err := p.engine.Restore(p.snapshot[held+p.rules.Players:], &p.tick.Inputs); err != nil {
		p.stop(err)
	}
	if p.records() {
		p.startRecord(piece.Tick, p.snapshot[held+p.rules.Players:])
	}
	p.history, p.snapshot = lockstep.NewHistory(p.rules, piece.Tick), nil
	return nil
}

// blank reports whether nothing would be lost by starting from a snapshot.
func (p *Player) blank() bool { return p.history.End() == 0 && p.stats.Inputs == 0 }
