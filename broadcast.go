package evenstep

import (
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

// A broadcastLog holds a room's broadcasts since the last flush. Each is
// written once when it is made, and copied to the members when they are next
// touched, which keeps a broadcast from walking every member's memory.
type broadcastLog struct {
	entries []broadcast
	bodies  []byte
}

type broadcast struct {
	id         wire.ID
	start, end int // in bodies
	except     *Member
}

// maxLogged bounds the entries of a log, since bodies can be empty.
const maxLogged = 4096

// Broadcast sends a notify to every member, encoding it once. It fails only if
// msg cannot be encoded or is too large. A member too far behind to take it
// gets a resync.
func (r *Room) Broadcast(msg wire.Message) error { return r.BroadcastExcept(nil, msg) }

// BroadcastExcept is Broadcast to all members but one.
func (r *Room) BroadcastExcept(except *Member, msg wire.Message) error {
	id, err := r.srv.encode(&r.scratch, msg, wire.Notify)
	if err != nil {
		return err
	}
	log := &r.log
	start := len(log.bodies)
	log.bodies = append(log.bodies, r.scratch.B...)
	log.entries = append(log.entries, broadcast{id, start, len(log.bodies), except})
	if len(log.bodies) >= earlyFlush || len(log.entries) == maxLogged {
		r.Flush()
	}
	return nil
}

// Flush sends at once what the room has queued, rather than at the end of the
// tick.
func (r *Room) Flush() {
	if log := &r.log; len(log.entries) > 0 {
		for _, m := range r.members {
			m.flush()
			m.logged = 0
		}
		clear(log.entries)
		log.entries, log.bodies = log.entries[:0], log.bodies[:0]
	}
	for _, m := range r.unsent {
		m.listed = false
		m.flush()
	}
	clear(r.unsent)
	r.unsent = r.unsent[:0]
}

// catchUp copies the broadcasts that m has not had, so that they stay in order
// with what is sent to it alone.
func (m *Member) catchUp() {
	log := &m.room.log
	if m.logged == len(log.entries) || m.state == gone {
		return
	}
	pending := m.buffer()
	out, address := pending.B, frame.AddressTo(m.seat)
	for i := m.logged; i < len(log.entries); i++ {
		if b := &log.entries[i]; b.except != m {
			out = address.Append(out, b.id, log.bodies[b.start:b.end])
		}
	}
	pending.B, m.logged = out, len(log.entries)
}
