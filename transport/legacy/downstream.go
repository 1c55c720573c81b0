package legacy

import (
	"encoding/binary"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/view"
	"github.com/evenstep/evenstep/wire"
)

var (
	helloID     = (*syspb.HelloRsp)(nil).WireType().ID
	loginID     = (*syspb.LoginRsp)(nil).WireType().ID
	heartbeatID = (*syspb.Heartbeat)(nil).WireType().ID
	closeID     = (*syspb.Close)(nil).WireType().ID
	joinID      = (*syspb.RoomJoinRsp)(nil).WireType().ID
	joinedID    = (*syspb.RoomJoined)(nil).WireType().ID
	leftID      = (*syspb.RoomLeft)(nil).WireType().ID
)

// A downstream turns the server's frames into messages. They come from this
// process through a pipe, so it trusts them to be whole and in order.
type downstream struct {
	*bridge
	decoder  frame.Decoder
	received uint64
	pieces   [wire.Notice + 1][]byte
	newest   latest.Filter
	settles  []byte
	views    map[latest.Slot][]byte

	session *evenstep.Session
	closing *syspb.Close
}

func (d *downstream) run() {
	defer d.finish()
	buf := make([]byte, 2<<10)
	for d.closing == nil {
		n, err := d.server.Read(buf)
		if err != nil {
			return
		}
		before := d.received
		d.decoder.Feed(buf[:n])
		for f := new(frame.Frame); d.decoder.Next(f); {
			d.takeFrame(f)
		}
		if d.received != before {
			d.toServer(&frame.Frame{Message: frame.Message{ID: frame.Ack}, Ack: d.received})
		}
		if d.settles != nil {
			d.toServer(&frame.Frame{Message: frame.Message{ID: frame.Settle, Body: d.settles}})
			d.settles = nil
		}
	}
}

func (d *downstream) finish() {
	reason := link.ErrorFromWire(d.closing.GetReason())
	asked := reason.Is(wire.ErrLoggedOut)
	if d.session != nil && !asked && !d.closing.GetFinal() {
		d.session.Kick(reason) // or it would wait for a resume that cannot come
	}
	if d.closing != nil && !asked {
		if !d.loggedIn {
			d.answerLogin(-1)
		}
		d.tell(closeName, reason)
	}
	_ = d.server.Close()
	if half, ok := d.client.(interface{ CloseWrite() error }); ok {
		_ = half.CloseWrite()
	}
	d.update(func() { d.over = true })
}

func (d *downstream) takeFrame(f *frame.Frame) {
	if f.Ack != 0 {
		d.update(func() { d.acked = f.Ack })
	}
	if !f.Batch {
		d.takePiece(&f.Message, f.Seq != 0)
		return
	}
	var m frame.Message
	for rest := f.Body; len(rest) > 0; rest = rest[frame.RecordSize(rest):] {
		frame.ParseRecord(&m, rest)
		d.takePiece(&m, f.Seq != 0)
	}
}

func (d *downstream) takePiece(m *frame.Message, numbered bool) {
	switch pieces := &d.pieces[m.Class]; {
	case numbered:
		d.received++
		if m.Fragment {
			*pieces = append(*pieces, m.Body...)
			return
		}
		if *pieces != nil {
			m.Body, *pieces = append(*pieces, m.Body...), nil
		}
	case !m.Numbered():
		if m.Class == wire.Soft {
			d.settles = binary.AppendUvarint(d.settles, m.Stamp)
		}
		if m.Seat != 0 && !slices.ContainsFunc(d.seats, numberIs(m.Seat)) || d.newest.Pass(m) != "" {
			return
		}
	}
	if m.ID.Kind() == wire.Response && m.Call != 0 {
		defer d.update(func() { d.calls-- })
	}
	switch {
	case m.ID.Reserved():
		d.takeSystem(m)
	case m.Error:
		d.takeRefusal(m)
	default:
		d.forward(m)
	}
}

func (d *downstream) takeRefusal(m *frame.Message) {
	id := m.ID
	if id.Kind() == wire.Response {
		id = id.WithKind(wire.Request)
	}
	if name, ok := d.routes.names[id]; ok {
		d.refuse(name, link.ParseRefusal(m.Body), nil)
	}
}

func (d *downstream) forward(m *frame.Message) {
	rt := d.routes.out[m.ID]
	if rt == nil {
		d.log.Sample(slog.LevelDebug, "a message has no legacy route", "id", m.ID)
		return
	}
	body, err := m.Body, error(nil)
	if slot := latest.SlotOf(m); m.ID.Kind() == wire.Sync {
		if d.views == nil {
			d.views = make(map[latest.Slot][]byte)
		}
		body, err = view.Apply(d.views[slot], m.Body)
		d.views[slot] = body
	}
	w := newWriter(d.config.Codec, rt.name)
	if err == nil {
		err = rt.encode(w, body)
	}
	if !d.send(rt.name, w, err) {
		d.tell(rt.name, wire.ErrInternal)
	}
}

func (d *downstream) takeSystem(m *frame.Message) {
	switch m.ID {
	case helloID:
		limit := int(decode[syspb.HelloRsp](m).MaxMessageBytes)
		d.decoder.Allow(limit)
		d.update(func() { d.maxMessage = limit })
	case loginID:
		login := decode[syspb.LoginRsp](m)
		d.session = d.srv.Session(login.UserId)
		d.answerLogin(0)
		d.update(func() { d.loggedIn, d.ready, d.seats = true, d.config.Join == "", login.Seats })
	case heartbeatID:
		// Without an echo, since the pipe's round trip is not the client's.
		if decode[syspb.Heartbeat](m).Answer {
			d.system(&syspb.Heartbeat{TimeUs: time.Now().UnixMicro()})
		}
	case frame.Settle:
		for rest := m.Body; len(rest) > 0; {
			stamp, n := binary.Uvarint(rest)
			d.update(func() { d.settled = max(d.settled, stamp) })
			rest = rest[n:]
		}
	case closeID:
		d.closing = decode[syspb.Close](m)
	case joinID:
		if m.Error {
			d.log.Sample(slog.LevelWarn, "a legacy client got no seat", "kind", d.config.Join, "reason", link.ParseRefusal(m.Body))
			d.closing = &syspb.Close{Reason: decode[syspb.Error](m)}
			return
		}
		d.update(func() { d.ready = true })
	case joinedID:
		d.update(func() { d.seats = append(d.seats, decode[syspb.RoomJoined](m).Seat) })
	case leftID:
		seat := decode[syspb.RoomLeft](m).Seat
		d.update(func() { d.seats = slices.DeleteFunc(d.seats, numberIs(seat)) })
		d.newest.ForgetSeat(seat)
		maps.DeleteFunc(d.views, func(slot latest.Slot, _ []byte) bool { return slot.Seat == seat })
	}
}

func (d *downstream) answerLogin(result int64) {
	if d.config.Login != "" {
		w := newWriter(d.config.Codec, d.config.Login)
		d.send(d.config.Login, w, w.int(result))
	}
}

func numberIs(seat uint64) func(*syspb.Seat) bool {
	return func(s *syspb.Seat) bool { return s.Number == seat }
}

func decode[T any, P interface {
	*T
	UnmarshalVT([]byte) error
}](m *frame.Message) P {
	message := P(new(T))
	_ = message.UnmarshalVT(m.Body) // this process encoded it
	return message
}
