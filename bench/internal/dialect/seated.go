package dialect

import (
	"errors"
	"time"

	"github.com/evenstep/evenstep/bench/internal/load"
	"github.com/evenstep/evenstep/internal/drop"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/lane"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// A role is what a seated client does.
type role interface {
	// enter asks for a seat, once the lane is up.
	enter() error
	take(*frame.Message) error
	frame() error
	playing() bool
	count(*load.Tally)
}

// seated is an Evenstep client with a lane, on the Go client's state machines
// and without its goroutines.
type seated struct {
	*evenstep
	role   role
	socket *load.Socket

	now, flushAt time.Duration
	entered      bool
}

func newSeated(mode Mode, index int, socket *load.Socket, r role) (*seated, error) {
	e, err := newEvenstep(mode, index)
	if err != nil {
		return nil, err
	}
	e.seated = &seated{evenstep: e, role: r, socket: socket, flushAt: lane.Never}
	return e.seated, nil
}

func (s *seated) openLane(body []byte) error {
	var rsp syspb.LaneRsp
	if rsp.UnmarshalVT(body) != nil || len(rsp.ClientKey) != 16 || len(rsp.ServerKey) != 16 {
		return wire.ErrBadBody
	}
	s.link.AddLane(rsp.LaneId, [16]byte(rsp.ClientKey), [16]byte(rsp.ServerKey), true, s.now).SetPeer(lane.Addr{Via: s.socket}, s.now)
	s.flushAt = 0
	return s.socket.Connect(s.lanePort)
}

func (s *seated) Receive(now time.Duration, data []byte, deliver func([]byte)) error {
	s.now = now
	return s.evenstep.Receive(now, data, deliver)
}

func (s *seated) Datagram(now time.Duration, packet []byte) error {
	s.now = now
	id, ok := lane.ParseID(packet)
	if !ok || !s.link.ReceiveDatagram(id, packet, lane.Addr{Via: s.socket}, now, s) {
		return errors.New("a datagram is not authentic")
	}
	s.flushAt = s.link.Flush(now)
	return s.err
}

// Admit implements link.Gate.
func (*seated) Admit(frame.Message) drop.Reason { return "" }

func (s *seated) Frame(now time.Duration) (err error) {
	if s.now = now; s.entered {
		err = s.role.frame()
	} else if s.entered = s.onLane(); s.entered {
		err = s.role.enter()
	}
	if now >= s.flushAt {
		s.flushAt = s.link.Flush(now)
	}
	return err
}

func (s *seated) onLane() bool { return s.link.Quality(s.now).Lane }

func (s *seated) Playing() bool { return s.onLane() && s.role.playing() }

func (s *seated) Count(t *load.Tally) { s.role.count(t) }

// A packed message is one of the system's that only wrap bytes.
type packed interface {
	wire.Message
	MarshalVT() ([]byte, error)
}

// send queues a message for the seat, in the class that its schema names.
func (s *seated) send(msg packed) error {
	body, err := msg.MarshalVT()
	if err != nil {
		return err
	}
	typ := msg.WireType()
	m := frame.Message{ID: typ.ID, Class: typ.Class, Keyed: typ.Class == wire.Realtime, Seat: s.seat, Body: body}
	if m.Numbered() {
		return s.queue(&m)
	}
	s.flushAt = 0
	if err := s.link.QueueLatest(&m, s.now); err != nil {
		return err
	}
	return nil
}
