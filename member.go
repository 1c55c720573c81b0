package evenstep

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/evenstep/evenstep/internal/bufpool"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/payload"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/view"
	"github.com/evenstep/evenstep/wire"
)

type memberState uint8

const (
	joining memberState = iota // in the Join hook: nothing may leave yet
	seated
	kicked // the leave is on its way
	gone
)

// earlyFlush is how much a member's messages may add up to before they leave
// without waiting for the tick.
const earlyFlush = 64 << 10

// A Member is a user's seat in a room. It stays the same through reconnects
// and new logins, so it serves as a map key. Use it only on the room's loop.
type Member struct {
	room  *Room
	user  *user
	seat  uint64
	attrs map[string]string
	args  *syspb.Args

	// The loop's.
	state   memberState
	away    bool
	listed  bool   // in room.unsent
	mixed   bool   // pending holds more than plain control
	stream  stream // the user's, as last announced
	logged  int    // entries of room.log that it has had
	pending *bufpool.Buffer
	spans   []span // in place of copies in pending, if its gateway is another node
	views   []publishedView
	hold    *Timer
	round   uint64
	inputs  int // in that round
}

type publishedView struct {
	typ     *wire.Type
	encoded []byte
	meter   budgetMeter
}

// Room returns the room that the seat is in.
func (m *Member) Room() *Room { return m.room }

// Seat returns the seat's number, which the server never gives out again.
func (m *Member) Seat() uint64 { return m.seat }

// UserID returns the id of the user who holds the seat.
func (m *Member) UserID() string { return m.user.id }

// Attr returns an attribute of the session that joined, or "".
func (m *Member) Attr(name string) string { return m.attrs[name] }

// Args decodes the arguments of the join into msg, as [Room.Args] does.
func (m *Member) Args(msg wire.Message) error {
	return m.room.srv.takeArgs(m.args, msg, m.stream.version)
}

// Quality returns how the member's link is doing.
func (m *Member) Quality() wire.Quality {
	m.user.mu.Lock()
	s := m.user.anySession()
	m.user.mu.Unlock()
	if s == nil {
		return wire.Quality{Weak: true}
	}
	return s.Quality()
}

// Away reports whether every path to the member is silent.
func (m *Member) Away() bool { return m.away }

// Send sends the member a notify, in order with the room's other messages of
// its class. It fails as [Room.Broadcast] does, with wire.ErrSealingRequired, and
// with wire.ErrNoSeat after the member has left.
func (m *Member) Send(msg wire.Message) error {
	var out frame.Message
	err := m.encode(&out, msg, wire.Notify)
	if err == nil {
		m.queue(&out, msg.WireType())
	}
	return err
}

// SendNow is Send without the wait for the end of the tick.
func (m *Member) SendNow(msg wire.Message) error {
	defer m.flush()
	return m.Send(msg)
}

// Publish sets what the member sees of the room: a protobuf message of kind
// sync, built for this member alone. The client gets it whole the first time
// and after a resync, and otherwise only the top-level fields that changed,
// so publishing an equal view sends nothing. A member has one view per id.
func (m *Member) Publish(v wire.Message) error {
	if wire.CodecOf(v) != wire.Protobuf() {
		return fmt.Errorf("evenstep: the view %s must use the protobuf codec", v.WireType().Name)
	}
	var out frame.Message
	err := m.encode(&out, v, wire.Sync)
	if err != nil {
		return err
	}
	encoded := out.Body
	if limit := m.room.srv.limits.MaxMessage - 1; len(encoded) > limit {
		return wire.ErrTooLarge.With("limit", limit) // a whole view has one byte in front
	}
	i := slices.IndexFunc(m.views, func(p publishedView) bool { return p.typ.ID == out.ID })
	if i < 0 {
		m.views = append(m.views, publishedView{typ: v.WireType(), encoded: bytes.Clone(encoded)})
		m.views[len(m.views)-1].meter.charge(m.room, v.WireType(), len(encoded))
		m.sendWhole(m.views[len(m.views)-1])
		return nil
	}
	update := bufpool.Get()
	defer update.Release()
	if update.B, err = view.AppendChange(update.B, m.views[i].encoded, encoded); err != nil {
		return err
	}
	if len(update.B) > 0 {
		m.views[i].encoded = append(m.views[i].encoded[:0], encoded...)
		m.views[i].meter.charge(m.room, v.WireType(), len(encoded))
		out.Body = update.B
		m.queue(&out, v.WireType())
	}
	return nil
}

// Kick takes the seat away when the running hook or handler has returned. The
// client is told reason, or wire.ErrKicked if that is nil, and keeps its session.
func (m *Member) Kick(reason *wire.Error) {
	if reason == nil {
		reason = wire.ErrKicked
	}
	if m.state == seated {
		m.state = kicked
	}
	m.room.post(func() { m.leave(reason) })
}

func (m *Member) encode(out *frame.Message, msg wire.Message, want wire.Kind) error {
	switch {
	case m.state == gone:
		return wire.ErrNoSeat
	case msg.WireType().Sealed && !m.stream.sealing && m.Supports(msg):
		return wire.ErrSealingRequired
	}
	return m.room.srv.encode(out, &m.room.scratch, msg, want)
}

func (m *Member) sendWhole(v publishedView) {
	m.queue(&frame.Message{ID: v.typ.ID, Sealed: v.typ.Sealed, Body: view.AppendWhole(nil, v.encoded)}, v.typ)
}

// put adds a message to pending. Plain control goes in as the pieces that will
// be sent; the rest stays whole, for the session to stamp, seal or hold back.
func (m *Member) put(out *frame.Message) {
	pending := m.buffer()
	pending.B, m.mixed = appendFor(pending.B, out, m.seat), m.mixed || !isPlain(out)
}

func appendFor(dst []byte, out *frame.Message, seat uint64) []byte {
	if out.Seat = seat; isPlain(out) {
		return frame.AppendPieces(dst, out)
	}
	return frame.AppendRecord(dst, out)
}

func isPlain(m *frame.Message) bool { return m.Class == wire.Control && !m.Sealed }

// queue keeps a message for the next flush.
func (m *Member) queue(out *frame.Message, typ *wire.Type) {
	if versioned(typ) && m.room.srv.withholds(typ, m.stream.version) {
		return
	}
	m.catchUp()
	packed := bufpool.Get()
	defer packed.Release()
	payload.Compress(out, packed, typ.Compression, m.stream.codec)
	m.put(out)
	if !m.listed {
		m.listed, m.room.unsent = true, append(m.room.unsent, m)
	}
	if len(m.pending.B) >= earlyFlush {
		m.flush()
	}
}

func (m *Member) buffer() *bufpool.Buffer {
	if m.pending == nil {
		m.pending = bufpool.Get()
	}
	return m.pending
}

func (m *Member) flush() {
	m.catchUp()
	if m.pending == nil || m.state == joining {
		return
	}
	switch {
	case len(m.pending.B)+len(m.spans) == 0:
	case m.stream.via != nil:
		m.flushFar()
	default:
		m.user.deliver(m.stream, m.pending.B, !m.mixed)
	}
	m.dropPending()
}

// dropPending forgets all that the room has sent m so far.
func (m *Member) dropPending() {
	m.logged, m.mixed, m.spans = len(m.room.log.entries), false, m.spans[:0]
	if m.pending != nil {
		m.pending.Release()
		m.pending = nil
	}
}

func (m *Member) describe() *syspb.Seat {
	return &syspb.Seat{Number: m.seat, RoomId: m.room.id, Kind: m.room.kind.name, InviteCode: m.room.code}
}
