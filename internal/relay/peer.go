package relay

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
)

// A Conn takes a peer's messages, which are valid only during the call.
type Conn interface {
	// Start and Feed deliver once and in order, or else lead to Restart.
	Start(message []byte)
	Feed(message []byte)
	// Packet may lose its message.
	Packet(message []byte)
}

// A Peer is a client: a player or a spectator.
type Peer struct {
	conn  Conn
	place int

	ready   bool   // it has loaded, since its last start
	playing bool   // its client has given an input, and has no result
	since   uint64 // the tick of that input
	acked   uint64 // ticks that it has
	filled  uint64 // ticks that it has or will get reliably
	reached uint64 // ticks that it has given input for

	heard   bool // since the last send
	stamp   uint16
	arrived int64
	late    uint64
	retell  int // packets that are still to carry late

	snapshot        lockstep.Piece // Data is what has yet to be sent
	snapshotArrived int
}

// Place returns the peer's place, or lockstep.Spectator.
func (p *Peer) Place() int { return p.place }

// Attach adds the client of a taken place, or a spectator, and sends its start.
func (r *Relay) Attach(place int, conn Conn) *Peer {
	p := &Peer{conn: conn, place: place}
	if place == lockstep.Spectator {
		r.peers = append(r.peers, p)
	} else {
		r.peers, r.places[place].peer = slices.Insert(r.peers, 0, p), p
	}
	r.Restart(p)
	return p
}

// Detach forgets a peer, and vacates its place.
func (r *Relay) Detach(p *Peer) {
	r.peers = slices.DeleteFunc(r.peers, func(other *Peer) bool { return other == p })
	if p.place != lockstep.Spectator {
		r.places[p.place].peer = nil
		r.Vacate(p.place)
	}
}

// Restart begins again with a client that has missed messages or is a new one.
// Nothing that it sent before may reach the relay afterwards.
func (r *Relay) Restart(p *Peer) {
	*p = Peer{conn: p.conn, place: p.place, playing: p.playing, since: p.since, late: p.late, retell: retellLate}
	c := &r.config
	start := lockstep.Start{Identity: c.Identity, Rules: c.Rules, Seed: c.Seed, Data: c.Data, Place: p.place}
	if p.place != lockstep.Spectator {
		pl := &r.places[p.place]
		if n := len(pl.queue); n > 0 {
			pl.floor = pl.queue[n-1].Tick + 1
		}
		pl.floor = max(pl.floor, r.Ticks())
		start.Seq, start.From = pl.seq, pl.floor
	}
	var w lockstep.Writer // not r's, which would stay as large as the set-up data
	start.Write(&w)
	p.conn.Start(w.Bytes())
	if r.end.Ending != 0 {
		r.sendEnd(p)
	}
}

// Ready takes a peer's report that it has loaded. It fails if the peer runs
// another build.
func (r *Relay) Ready(p *Peer, report *lockstep.Report) error {
	if err := r.config.Identity.Check(report.Identity); err != nil || p.ready {
		return err
	}
	p.ready, p.acked = true, min(report.Have, r.head(p))
	if report.Have == 0 { // a new client does not answer for its forerunner
		p.playing, p.since, p.late = false, 0, 0
	}
	if report.Blank && p.acked == 0 {
		r.offerSnapshot(p)
	}
	return nil
}

// Finished notes that a peer's simulation has ended, so no input is late any more.
func (r *Relay) Finished(p *Peer) { p.playing, p.since = false, lockstep.MaxTicks }

// Receive takes an input packet.
func (r *Relay) Receive(p *Peer, packet []byte, arrived int64) error {
	in := &r.input
	if err := r.rules.ReadInput(packet, in); err != nil || !p.ready {
		return err
	}
	r.inferRollback(p, in)
	p.acked = max(p.acked, min(in.Ack, r.head(p)))
	p.heard, p.stamp, p.arrived, p.snapshotArrived = true, in.Stamp, arrived, in.Snapshot
	if p.place == lockstep.Spectator || !r.started || r.end.Ending != 0 {
		return nil
	}
	if in.Count > 0 && !p.playing && p.since == 0 {
		p.playing, p.since = true, in.First
	}
	r.takeHeld(&r.places[p.place], in)
	r.takeCommands(p.place, in)
	return nil
}
