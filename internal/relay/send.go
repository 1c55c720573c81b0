package relay

import "github.com/evenstep/evenstep/internal/lockstep"

const (
	// maxPacket keeps a packet's ticks within one datagram.
	maxPacket = 900
	// A peer gets one reliable message a tick, of about this size, while it
	// has acknowledged all but the window.
	chunk  = 8 << 10
	window = 64 << 10
	// snapshotAfter is the tick from which a snapshot replaces the history. It
	// is beyond any prediction, so a client gives no input while one is on its way.
	snapshotAfter = lockstep.MaxAhead
	retellLate    = 4
)

// head is how many ticks a peer may have.
func (r *Relay) head(p *Peer) uint64 {
	if p.place != lockstep.Spectator || r.end.Ending != 0 {
		return r.Ticks()
	}
	return r.Ticks() - min(r.Ticks(), uint64(r.config.SpectatorDelay))
}

func (r *Relay) offerSnapshot(p *Peer) {
	if r.config.Snapshot == nil || r.end.Ending != 0 || r.head(p) < r.Ticks() || r.Ticks() < snapshotAfter {
		return
	}
	// Latecomers within a second share one, so a crowd does not hold up the ticks.
	if r.snapshot.Tick == 0 {
		r.snapshot = r.takeSnapshot()
	}
	if r.snapshot.Data != nil {
		p.snapshot, p.acked = r.snapshot, r.snapshot.Tick
		r.stats.Snapshots++
	}
}

// takeSnapshot gives no Data if the state cannot be sent.
func (r *Relay) takeSnapshot() lockstep.Piece {
	data := append([]byte(nil), r.tick.Held...)
	for _, presence := range r.tick.Presence {
		data = append(data, byte(presence))
	}
	data, err := r.config.Snapshot(data)
	if err != nil || len(data) > lockstep.MaxSnapshot {
		data = nil
	}
	return lockstep.Piece{Tick: r.Ticks(), Total: len(data), Data: data}
}

func (r *Relay) send(p *Peer) {
	heard := p.heard
	p.heard = false
	if !p.ready {
		return
	}
	if len(p.snapshot.Data) > 0 {
		r.sendPiece(p)
		return
	}
	head := r.head(p)
	run := lockstep.Run{From: p.acked, Head: head}
	run.To = r.history.Fit(run.From, min(head, run.From+uint64(r.rules.Rate)), maxPacket)
	switch {
	case !heard && (run.To < head || r.end.Ending != 0 && p.acked == head):
		return // more would only wait in a stalled link's queue
	case run.To < head:
		// The packet goes too: the lane may be back before the connection is.
		r.fillGap(p, head)
	}
	if heard && p.place != lockstep.Spectator {
		clock := (r.due-1)*r.rules.Period() + p.arrived - r.now
		run.Skew, run.HasSkew = uint16(clock/lockstep.Millisecond)-p.stamp, true
	}
	if p.retell > 0 || head%32 == 0 {
		run.Late, p.retell = p.late, max(0, p.retell-1)
	}
	r.writer.Reset()
	r.history.Write(&r.writer, run)
	p.conn.Packet(r.writer.Bytes())
}

func (r *Relay) fillGap(p *Peer, head uint64) {
	from := max(p.filled, p.acked)
	if from >= head || r.history.Size(p.acked, from) >= window {
		return
	}
	p.filled = max(from+1, r.history.Fit(from, head, chunk))
	r.writer.Reset()
	r.history.Write(&r.writer, lockstep.Run{From: from, To: p.filled, Head: head})
	p.conn.Feed(r.writer.Bytes())
	r.stats.Fills++
}

func (r *Relay) sendPiece(p *Peer) {
	piece := p.snapshot
	if piece.Offset-p.snapshotArrived >= window {
		return
	}
	piece.Data = piece.Data[:min(chunk, len(piece.Data))]
	r.writer.Reset()
	piece.Write(&r.writer)
	p.conn.Feed(r.writer.Bytes())
	p.snapshot.Offset += len(piece.Data)
	if p.snapshot.Data = p.snapshot.Data[len(piece.Data):]; len(p.snapshot.Data) == 0 {
		p.snapshot.Data = nil
	}
}

func (r *Relay) sendEnd(p *Peer) {
	r.writer.Reset()
	r.end.Write(&r.writer)
	p.conn.Feed(r.writer.Bytes())
}
