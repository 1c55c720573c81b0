package player

import (
	"bytes"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/sim"
)

const (
	// The newest hashed states are kept in case the server disputes one.
	keptFor   = 10 * lockstep.Second
	keptBytes = 4 << 20
	// maxExhibits is how many disputed states a recording holds.
	maxExhibits  = 4
	evidenceSize = 16 << 10
)

// A State is the encoded state after a tick.
type State struct {
	Tick uint64
	Data []byte
}

// A Hash is that of the state after a tick.
type Hash struct{ Tick, Hash uint64 }

// A Record is what a player has seen. Only read it.
type Record struct {
	// History has the ticks from First to before Ticks. With First above 0,
	// Start is the state that they follow.
	History      *lockstep.History
	First, Ticks uint64
	Start        State
	Hashes       []Hash
	// Exhibits are the states that the server found wrong.
	Exhibits []State
	// Result is this player's own, if it has Ticks.
	Result lockstep.Result

	before sim.Inputs // of the tick before First
}

// Before returns the tick that History.Read turns into the first.
func (r *Record) Before() *lockstep.Tick {
	return &lockstep.Tick{Inputs: sim.Inputs{Number: r.before.Number, Held: bytes.Clone(r.before.Held), Presence: slices.Clone(r.before.Presence)}}
}

// dispute is the player's part in finding and curing a desync.
type dispute struct {
	record Record
	kept   []State // in no order
	hashed int     // the entry of kept that was written last

	replies  []lockstep.Dispute // to be sent
	cure     lockstep.Piece
	revived  bool   // it takes no input until the next start
	resolved uint64 // ticks whose commands have their fates
}

func (p *Player) records() bool { return !p.offline && p.start.Place != lockstep.Spectator }

// startRecord takes the tick before the first, and with a snapshot its state.
func (p *Player) startRecord(first uint64, state []byte) {
	r := &p.dispute.record
	r.First, r.Start, r.before = first, State{first - 1, state}, p.tick.Inputs
	r.before, r.Hashes = r.Before().Inputs, make([]Hash, 0, 512)
}

// keep runs again for a tick that is rolled back, so the last word is the confirmed one.
func (p *Player) keep(tick uint64, m sim.Machine) error {
	if !p.records() {
		return nil
	}
	d, at := &p.dispute, 0
	for i, s := range d.kept {
		if s.Tick == tick {
			at = i
			break
		} else if s.Tick < d.kept[at].Tick {
			at = i
		}
	}
	if n := len(d.kept); n == 0 || d.kept[at].Tick != tick && n < p.keptRoom() {
		d.kept, at = append(d.kept, State{}), n
	}
	data, err := m.Encode(d.kept[at].Data[:0])
	d.kept[at], d.hashed = State{tick, data}, at
	return err
}

func (p *Player) keptRoom() int {
	d := &p.dispute
	return max(2, min(p.rules.Ticks(keptFor)/p.rules.HashEvery, 64, keptBytes/max(1, len(d.kept[d.hashed].Data))))
}

func (p *Player) receiveDispute(message []byte) error {
	step, err := lockstep.ReadDispute(message)
	switch {
	case err != nil || !p.records():
	case step.Step == lockstep.Accuse:
		p.testify(step.Tick)
		return nil
	case step.Step == lockstep.Cure && p.dispute.cure.Gather(step.Piece):
		return nil
	}
	return lockstep.ErrMalformed
}

// testify sets aside the first state that is kept from a disputed tick on.
func (p *Player) testify(tick uint64) {
	d := &p.dispute
	if len(d.record.Exhibits) == maxExhibits {
		return
	}
	// The hashes tell a confirmed state from one that was only ever predicted.
	for _, h := range d.record.Hashes {
		if h.Tick < tick {
			continue
		}
		if i := slices.IndexFunc(d.kept, func(s State) bool { return s.Tick == h.Tick }); i >= 0 {
			exhibit := State{h.Tick, bytes.Clone(d.kept[i].Data)}
			d.record.Exhibits = append(d.record.Exhibits, exhibit)
			evidence := lockstep.Piece{Tick: h.Tick}
			if len(exhibit.Data) <= lockstep.MaxEvidence {
				evidence.Total, evidence.Data = len(exhibit.Data), exhibit.Data
			}
			d.replies = append(d.replies, lockstep.Dispute{Step: lockstep.Evidence, Piece: evidence})
			return
		}
	}
}

func (d *dispute) writeReply(w *lockstep.Writer) {
	next := &d.replies[0]
	lockstep.Dispute{Step: next.Step, Piece: next.Cut(evidenceSize)}.Write(w)
	if len(next.Data) == 0 {
		d.replies = slices.Delete(d.replies, 0, 1)
	}
}

// Record returns what this player has seen, or nil if its state was never
// found wrong and its result is the server's.
func (p *Player) Record() *Record {
	if !p.records() || p.engine == nil {
		return nil
	}
	r := &p.dispute.record
	r.History, r.Ticks, r.Result = p.history, p.engine.Confirmed(), lockstep.Result{}
	if result, finished := p.result(); finished {
		r.Result = result
	}
	differs := p.phase == Over && p.err == nil && p.end.Ending == lockstep.Finished && r.Result != p.end.Result &&
		(r.Result.Ticks > 0 || r.Ticks >= p.end.Ticks)
	if len(r.Exhibits) == 0 && !differs {
		return nil
	}
	return r
}
