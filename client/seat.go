package client

import (
	"context"
	"maps"
	"slices"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/view"
	"github.com/evenstep/evenstep/wire"
)

// A Seat is the user's membership of one room. It stays the same through
// reconnects and resyncs.
type Seat struct {
	client *Client
	info   *syspb.Seat
	views  map[wire.ID]heldView // guarded by the client's mu, as are the rest
	ended  error
	onLeft []func(reason error)
}

type heldView struct {
	encoded []byte // never changes
	sealed  bool   // all that it was made of came sealed
}

func (s *Seat) target() (*Client, *Seat) { return s.client, s }

// Number returns the number that the room knows the seat by.
func (s *Seat) Number() uint64 { return s.info.Number }

// RoomID returns the id of the room.
func (s *Seat) RoomID() string { return s.info.RoomId }

// Kind returns the kind of the room.
func (s *Seat) Kind() string { return s.info.Kind }

// InviteCode returns the code of a private room, or "".
func (s *Seat) InviteCode() string { return s.info.InviteCode }

// Send is [Client.Send] to the room. It fails with wire.ErrNoSeat once the seat
// has ended.
func (s *Seat) Send(msg wire.Message) error {
	_, err := s.client.send(msg, s, nil)
	return err
}

// Leave gives the seat up.
func (s *Seat) Leave(ctx context.Context) error {
	s.client.mu.Lock()
	held := s.held()
	s.client.mu.Unlock()
	if !held {
		return wire.ErrNoSeat
	}
	_, err := Call(ctx, s.client, &syspb.RoomLeaveReq{Seat: s.info.Number})
	return err
}

// OnLeft adds a callback that runs after everything else of the seat, just
// before Config.OnLeft. If the seat has ended already, it runs all the same.
func (s *Seat) OnLeft(fn func(reason error)) {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	if s.held() {
		s.onLeft = append(s.onLeft, fn)
	} else {
		s.client.later(func() { fn(s.ended) })
	}
}

// View returns a copy of the newest view of type V that the room has published
// to the seat, or nil if there is none. Use [On] to hear of changes.
func View[V any, PV wire.Pointer[V]](s *Seat) PV {
	v := PV(new(V))
	if encoded, ok := s.view(v.WireType()); !ok || wire.CodecOf(v).Decode(encoded, v) != nil {
		return nil
	}
	return v
}

func (s *Seat) view(typ *wire.Type) (encoded []byte, ok bool) {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	held, ok := s.views[typ.ID]
	return held.encoded, ok && (held.sealed || !typ.Sealed)
}

// The caller of everything below holds the client's mu.

func (s *Seat) held() bool { return s.client.seats[s.info.Number] == s }

func (s *Seat) updateView(m *frame.Message) (_ heldView, ok bool) {
	old, held := s.views[m.ID]
	if !held && !view.IsWhole(m.Body) {
		return old, false // the base was lost, and that was reported
	}
	encoded, err := view.Apply(old.encoded, m.Body)
	if err != nil {
		delete(s.views, m.ID) // later changes would make a state that the room never had
		s.client.reportRefusal(m.ID, wire.ErrBadBody.With("cause", err))
		return old, false
	}
	s.views[m.ID] = heldView{encoded, m.Sealed && (old.sealed || view.IsWhole(m.Body))}
	return s.views[m.ID], true
}

func (c *Client) changeSeats(m *frame.Message) {
	var joined syspb.RoomJoined
	var left syspb.RoomLeft
	switch {
	case m.ID == joinedID && joined.UnmarshalVT(m.Body) == nil && joined.Seat != nil:
		c.addSeat(joined.Seat)
	case m.ID == leftID && left.UnmarshalVT(m.Body) == nil:
		c.removeSeat(left.Seat, link.ErrorFromWire(left.Reason))
	default:
		c.reportRefusal(m.ID, wire.ErrBadBody)
	}
}

func (c *Client) addSeat(info *syspb.Seat) {
	if seat := c.seats[info.Number]; seat != nil {
		clear(seat.views)
		return
	}
	seat := &Seat{client: c, info: info, views: make(map[wire.ID]heldView)}
	c.seats[info.Number] = seat
	if onJoined := c.config.OnJoined; onJoined != nil {
		c.later(func() { onJoined(seat) })
	}
}

func (c *Client) removeSeat(number uint64, reason error) {
	seat := c.seats[number]
	if seat == nil {
		return
	}
	delete(c.seats, number)
	c.link.ForgetSeat(number)
	for _, fn := range seat.onLeft {
		c.later(func() { fn(reason) })
	}
	seat.ended, seat.onLeft = reason, nil
	if onLeft := c.config.OnLeft; onLeft != nil {
		c.later(func() { onLeft(seat, reason) })
	}
}

// keepSeats makes the seats those that the server lists. The others end for reason.
func (c *Client) keepSeats(listed []*syspb.Seat, reason error) {
	for _, number := range slices.Sorted(maps.Keys(c.seats)) {
		// A restarted server counts seats from 1 again, so the room must match too.
		roomID := c.seats[number].info.RoomId
		if !slices.ContainsFunc(listed, func(info *syspb.Seat) bool { return info.Number == number && info.RoomId == roomID }) {
			c.removeSeat(number, reason)
		}
	}
	for _, info := range listed {
		c.addSeat(info)
	}
}
