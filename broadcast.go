package evenstep

import (
	"github.com/evenstep/evenstep/internal/compress"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/payload"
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
	message      frame.Message // uncompressed, with its body in bodies
	except       *Member
	versioned    *wire.Type // set if some members may not get it
	simple       bool       // plain control that stays as it is
	compressible bool
	packed       [compress.Snappy + 1][]byte // by codec, once a member has needed it
}

// add copies b's body.
func (log *broadcastLog) add(b broadcast) {
	start := len(log.bodies)
	log.bodies = append(log.bodies, b.message.Body...)
	b.message.Body = log.bodies[start:]
	b.simple = isPlain(&b.message) && !b.compressible && b.versioned == nil
	log.entries = append(log.entries, b)
}

func (log *broadcastLog) reset() {
	clear(log.entries)
	log.entries, log.bodies = log.entries[:0], log.bodies[:0]
}

// forCodec returns b as a member with that codec gets it.
func (log *broadcastLog) forCodec(b *broadcast, codec compress.Codec) frame.Message {
	m := b.message
	if !b.compressible || codec == compress.None || int(codec) >= len(b.packed) { // a newer gateway's
		return m
	}
	if b.packed[codec] == nil {
		if bodies, smaller := codec.Append(log.bodies, m.Body); smaller {
			b.packed[codec], log.bodies = bodies[len(log.bodies):], bodies
		} else {
			b.packed[codec] = m.Body
		}
	}
	if packed := b.packed[codec]; len(packed) < len(m.Body) {
		m.Body, m.Codec = packed, uint8(codec)
	}
	return m
}

// maxLogged bounds the entries of a log, since bodies can be empty.
const maxLogged = 4096

// Broadcast sends a notify to every member that supports it, encoding it once, and
// compressing it once for each codec in use. It fails only if msg cannot be encoded,
// is too large or goes only to servers.
//
// A member too far behind to take a control message or a notice gets
// a resync; any other that a member's session refuses is logged and counted.
func (r *Room) Broadcast(msg wire.Message) error { return r.BroadcastExcept(nil, msg) }

// BroadcastExcept is Broadcast to all members but one.
func (r *Room) BroadcastExcept(except *Member, msg wire.Message) error {
	b := broadcast{except: except}
	if err := r.srv.encode(&b.message, &r.scratch, msg, wire.Notify); err != nil {
		return err
	}
	typ := msg.WireType()
	if typ.Budget != (wire.Budget{}) {
		r.chargeBroadcast(typ, len(b.message.Body))
	}
	if versioned(typ) {
		b.versioned = typ
	}
	b.compressible = payload.Compressible(&b.message, typ.Compression)
	log := &r.log
	if log.add(b); len(log.bodies) >= earlyFlush || len(log.entries) == maxLogged {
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
		log.reset()
		r.endShipments()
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
	if m.stream.via != nil && m.state != joining { // a newcomer may outwait the log
		m.noteSpans()
		return
	}
	pending := m.buffer()
	address := frame.AddressTo(m.seat)
	for i := m.logged; i < len(log.entries); i++ {
		switch b := &log.entries[i]; {
		case b.except == m:
		case b.simple:
			pending.B = address.Append(pending.B, b.message.ID, b.message.Body)
		case b.versioned != nil && m.room.srv.withholds(b.versioned, m.stream.version):
		default:
			out := log.forCodec(b, m.stream.codec)
			m.put(&out)
		}
	}
	m.logged = len(log.entries)
}
