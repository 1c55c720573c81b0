package player

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
)

// reportEvery keeps hash reports far below the rate limit on control messages.
const reportEvery = lockstep.Second / 4

type outbox struct {
	now             int64
	started, closed bool
	writer          lockstep.Writer

	input  lockstep.Input
	fresh  bool // there is an input that has never been sent
	sentAt int64

	ready, loaded, resultSent bool
	hashes                    lockstep.Report
	hashedAt                  int64
}

func (o *outbox) addHash(tick, hash uint64, every int) {
	h := &o.hashes
	if len(h.Hashes) == lockstep.MaxHashes { // while catching up; the newest matter
		h.First, h.Hashes = h.First+uint64(every), slices.Delete(h.Hashes, 0, 1)
	}
	if len(h.Hashes) == 0 {
		h.Kind, h.First = lockstep.KindHashes, tick
	}
	h.Hashes = append(h.Hashes, hash)
}

// TakeInput returns the bytes of a BattleInput if one is due, or nil. They are
// valid until the next TakeInput or TakeReport.
func (p *Player) TakeInput() []byte {
	o, l := &p.outbox, &p.local
	// The last one, which acknowledges the end, lets the server close the room.
	if !o.started || o.closed || p.offline || p.err != nil || !o.fresh && o.now-o.sentAt < 2*p.clock.period && (p.phase != Over || o.input.Ack == p.history.End()) {
		return nil
	}
	o.fresh, o.sentAt = false, o.now
	in := &o.input
	in.Ack, in.Stamp, in.Snapshot = p.history.End(), uint16(o.now/lockstep.Millisecond), len(p.snapshot)

	in.Commands = in.Commands[:0]
	for _, c := range l.sent {
		if len(in.Commands) == 0 {
			if in.Seq = c.seq; c.decided {
				continue
			}
		}
		in.Commands = append(in.Commands, c.Timed)
	}
	from, to := min(max(l.first, in.Ack), l.next), l.next
	for {
		in.First, in.Count, in.Held = from, int(to-from), in.Held[:0]
		for tick := from; tick < to; tick++ {
			in.Held = append(in.Held, p.heldOn(tick)...)
		}
		o.writer.Reset()
		p.rules.WriteInput(&o.writer, in)
		switch {
		case len(o.writer.Bytes()) <= lockstep.MaxInput:
			return o.writer.Bytes()
		case len(in.Commands) > 8:
			in.Commands = in.Commands[:len(in.Commands)*3/4]
		case p.rules.Strict: // the server waits for the oldest
			to -= max(1, (to-from)/4)
		default:
			from += max(1, (to-from)/4)
		}
	}
}

// TakeReport returns the bytes of the next BattleReport, or nil if there is
// none. They are valid until the next TakeInput or TakeReport.
func (p *Player) TakeReport() []byte {
	o := &p.outbox
	o.writer.Reset()
	switch {
	case o.closed || p.offline || !o.started && p.engine != nil:
		return nil
	case o.ready:
		o.ready = false
		(&lockstep.Report{Kind: lockstep.KindReady, Identity: p.game.Identity, Have: p.history.End(), Blank: !o.loaded}).Write(&o.writer)
		o.loaded = true // ticks may be on their way from now on, which a snapshot would cross
	case len(p.dispute.replies) > 0:
		p.dispute.writeReply(&o.writer)
	case len(o.hashes.Hashes) > 0 && (o.now-o.hashedAt >= reportEvery || p.phase >= Finished):
		o.hashes.Write(&o.writer)
		o.hashes.Hashes, o.hashedAt = o.hashes.Hashes[:0], o.now
	case p.phase == Finished && !o.resultSent && p.start.Place != lockstep.Spectator:
		o.resultSent = true
		result, _ := p.result()
		(&lockstep.Report{Kind: lockstep.KindResult, Result: result}).Write(&o.writer)
	default:
		return nil
	}
	return o.writer.Bytes()
}
