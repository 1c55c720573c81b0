package dialect

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/load"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

var (
	helloID    = (*syspb.HelloRsp)(nil).WireType().ID
	loginID    = (*syspb.LoginRsp)(nil).WireType().ID
	laneRspID  = (*syspb.LaneRsp)(nil).WireType().ID
	closeID    = (*syspb.Close)(nil).WireType().ID
	joinedID   = (*syspb.RoomJoined)(nil).WireType().ID
	joinRspID  = (*syspb.RoomJoinRsp)(nil).WireType().ID
	typedReqID = (*game.TypedReq)(nil).WireType().ID
	typedRspID = (*game.TypedRsp)(nil).WireType().ID
)

// evenstep runs on the Go client's own state machine, so it numbers, batches,
// acknowledges and beats exactly as that does.
type evenstep struct {
	mode     Mode
	greeting []byte // hello and login, the request for a lane or a logout, until written
	decoder  frame.Decoder
	link     link.Link
	limits   link.Limits

	loggedIn        bool
	lanePort        uint16
	seat            uint64
	calls, answered uint64
	scratch         []byte

	seated *seated // nil unless the client plays in a world or a battle

	deliver func([]byte) // during Receive
	err     error
}

// Evenstep returns a client that logs in by JWT and, for a fan-out, joins the room.
func Evenstep(w Work, _ netip.AddrPort, index int) (load.Client, error) {
	return newEvenstep(w.Mode, index)
}

func newEvenstep(mode Mode, index int) (*evenstep, error) {
	token, err := game.Token(index)
	if err != nil {
		return nil, err
	}
	e := &evenstep{mode: mode}
	e.link.Limits = &e.limits
	e.greeting = link.AppendSystem(nil, &syspb.HelloReq{Version: link.Version})
	e.greeting = link.AppendSystem(e.greeting, &syspb.LoginReq{Token: token, Instance: []byte(rand.Text()[:16])})
	return e, nil
}

func (e *evenstep) Ready() bool { return e.loggedIn && (e.mode != Fanout || e.seat != 0) }

func (e *evenstep) Send(payload []byte) error {
	switch e.mode {
	case Fanout:
		return e.queue(&frame.Message{ID: game.SayID, Seat: e.seat, Body: payload})
	case Join:
		return e.call(link.Encode(&syspb.RoomJoinReq{Kind: game.TableKind}))
	case Typed:
		e.scratch = appendTyped(e.scratch[:0], payload)
		return e.call(&frame.Message{ID: typedReqID, Body: e.scratch})
	default:
		return e.call(&frame.Message{ID: game.EchoReqID, Body: payload})
	}
}

func (e *evenstep) call(m *frame.Message) error {
	e.calls++
	m.Call = e.calls
	return e.queue(m)
}

func (e *evenstep) queue(m *frame.Message) error {
	if err := e.link.Queue(m); err != nil {
		return err
	}
	return nil
}

// Tick leaves timeouts to the workloads, which notice silence themselves.
func (e *evenstep) Tick(now time.Duration) {
	if e.loggedIn {
		e.link.Tick(now)
	}
}

func (e *evenstep) AppendOutput(now time.Duration, dst []byte) []byte {
	dst, e.greeting = append(dst, e.greeting...), nil
	return e.link.AppendOutput(dst, func() time.Duration { return now })
}

func (e *evenstep) Receive(now time.Duration, data []byte, deliver func([]byte)) error {
	e.deliver = deliver
	e.link.Hear(now)
	e.decoder.Feed(data)
	var f frame.Frame
	for e.decoder.Next(&f) {
		if err := e.takeFrame(now, &f); err != nil {
			return err
		}
	}
	if err := e.decoder.Err(); err != nil {
		return err
	}
	e.link.Acknowledge()
	return e.err
}

func (e *evenstep) takeFrame(now time.Duration, f *frame.Frame) error {
	switch f.ID {
	case helloID:
		var hello syspb.HelloRsp
		err := hello.UnmarshalVT(f.Body)
		e.limits = link.Limits{
			MaxMessage: int(hello.MaxMessageBytes),
			MaxQueued:  int(hello.MaxQueuedBytes),
			Interval:   time.Duration(hello.HeartbeatIntervalMs) * time.Millisecond,
			Timeout:    time.Duration(hello.HeartbeatTimeoutMs) * time.Millisecond,
		}
		e.lanePort = uint16(hello.LanePort)
		return err
	case laneRspID:
		return e.seated.openLane(f.Body)
	case loginID:
		e.loggedIn = true
		e.decoder.Allow(e.limits.MaxMessage)
		e.link.Connect(now)
		e.link.Probe()
		if e.seated != nil {
			e.greeting = link.AppendSystem(nil, &syspb.LaneReq{})
		}
		if e.mode == Visit {
			e.greeting = link.AppendSystem(nil, &syspb.Close{Final: true})
		}
		if e.mode == Fanout {
			return e.call(link.Encode(&syspb.RoomJoinReq{Kind: game.RoomKind}))
		}
		return nil
	case closeID:
		if e.mode == Visit && e.loggedIn {
			return nil // the server's count of logouts is checked
		}
		var closing syspb.Close
		err := closing.UnmarshalVT(f.Body)
		return errors.Join(fmt.Errorf("closed by the server: %w", link.ErrorFromWire(closing.Reason)), err)
	}
	if err := e.link.Receive(f, now, e); err != nil {
		return err
	}
	return nil
}

// Deliver implements [link.Sink].
func (e *evenstep) Deliver(m frame.Message) {
	if e.err == nil {
		e.err = e.takeMessage(&m)
	}
}

func (e *evenstep) takeMessage(m *frame.Message) (err error) {
	if m.Error {
		return fmt.Errorf("%v was refused: %w", m.ID, link.ParseRefusal(m.Body))
	}
	if m.ID.Kind() == wire.Response {
		if e.answered++; m.Call != e.answered {
			return fmt.Errorf("call %d was answered in place of %d", m.Call, e.answered)
		}
	}
	switch m.ID {
	case game.EchoRspID, game.SayID:
		e.deliver(m.Body)
	case typedRspID:
		if e.scratch, err = appendUntyped(e.scratch[:0], m.Body); err == nil {
			e.deliver(e.scratch)
		}
	case joinRspID:
		var rsp syspb.RoomJoinRsp
		err = rsp.UnmarshalVT(m.Body)
		if e.seat = rsp.GetSeat().GetNumber(); e.mode == Join && e.seat != 0 {
			e.deliver(nil)
		}
	case joinedID:
	default:
		if e.seated != nil {
			return e.seated.role.take(m)
		}
		err = unexpected(m)
	}
	return err
}

func unexpected(m *frame.Message) error { return fmt.Errorf("unexpected message %v", m.ID) }
