package evenstep

import (
	"cmp"
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/wire"
)

// RoomConfig describes a kind of room whose state is a *T. Every field is
// optional.
//
// The hooks, the room's handlers and its timers run on the room's loop, one at
// a time. They need no locks and must not block: see [Room.Go]. A panic in one
// closes that room, and no further hook of it runs, Close included, since its
// state may be half changed.
type RoomConfig[T any] struct {
	// New makes the state. Nil gives a zero T. An error refuses the room.
	New func(*Room) (*T, error)
	// Join runs with the newcomer already among the members. An error refuses
	// the seat; Leave does not follow, and nothing sent to the newcomer leaves.
	Join func(*T, *Member) error
	// Leave runs once for each seat that Join accepted, with the member no
	// longer among the members.
	Leave func(state *T, m *Member, reason error)
	// Away runs when the member loses its connection. Messages for it queue.
	Away func(*T, *Member)
	// Back follows Away. If fresh is set the client has missed messages, or is
	// a new one, and needs everything again. Its views are resent for you.
	Back func(state *T, m *Member, fresh bool)
	// Tick runs TickRate times a second; dt is always the same.
	Tick func(state *T, dt time.Duration)
	// Close runs last, after every Leave and all work begun with Room.Go. It is
	// the one hook that may block: save here. An error is logged and counted.
	Close func(*T, context.Context) error
	// Save lets a cluster move the room off a node that drains. It returns the
	// state, in under 64 MiB, for [Room.Saved] to give to New on another node. The
	// members then leave with wire.ErrMoved, and join again there. A named room
	// is also saved when its node stops with nowhere to move it to.
	Save func(*T) ([]byte, error)

	// TickRate is 0 to 1,000. What a room sends leaves at the end of the tick
	// or, without one, as soon as the loop has nothing waiting. The default is
	// 20 if there is a Tick hook, and otherwise none.
	TickRate int
	// Capacity is the number of seats, away members included: 100 by default.
	Capacity int
	// InputsPerTick is how many of one member's messages run in a tick, or in
	// 50 ms without one: 16 by default. The rest wait their turn.
	InputsPerTick int
	// SeatHold is how long an away member keeps its seat. It defaults to
	// Config.ResumeWindow, and may be longer: a new login finds the seat.
	SeatHold time.Duration
	// ServerOnly stops clients from creating rooms of this kind.
	ServerOnly bool
	// Copies makes a join that finds a public room full, or all of the kind, open
	// a copy of it: a room with the same Args and the next free [Room.Number],
	// which closes when it is empty.
	Copies bool
}

// Bounds on the names of rooms, in bytes.
const (
	maxName  = 64
	maxLabel = 256
)

// A kind is a RoomConfig with its state's type erased.
type kind struct {
	name                      string
	capacity, inputsPerTick   int
	period                    time.Duration // of a tick, or 0
	seatHold                  time.Duration
	serverOnly, copies, saves bool
	newState                  func(*Room) (hooks, error)
	serverCalls               map[wire.ID]serverCall
	packets                   []*packetRoute

	rooms []*Room // open and public, oldest first; guarded by the directory's mu

	roomGauge, seatGauge     metrics.Gauge
	tickTime                 metrics.Observer
	skippedTicks, heldInputs metrics.Counter
}

// hooks is a room's state bound to its RoomConfig.
type hooks interface {
	state() any
	join(*Member) error
	leave(*Member, error)
	away(*Member)
	back(*Member, bool)
	tick(time.Duration)
	save() ([]byte, error)
	close(context.Context) error
}

// A roomHandler runs on the loop.
type roomHandler func(state any, m *Member, msg wire.Message) (wire.Message, error)

// A RoomKind is a kind of room whose state is a *T.
type RoomKind[T any] struct {
	srv  *Server
	kind *kind
}

// DefineRoom registers a kind of room, under a name of 1 to 64 bytes by which
// clients list, create and join its rooms.
func DefineRoom[T any](srv *Server, name string, config RoomConfig[T]) RoomKind[T] {
	srv.mustBeUnstarted("DefineRoom")
	switch {
	case !validName(name):
		panic(fmt.Sprintf("evenstep: the kind of room %q needs a name of 1 to %d bytes of UTF-8", name, maxName))
	case srv.rooms.kinds[name] != nil:
		panic(fmt.Sprintf("evenstep: the kind of room %q is defined twice", name))
	case config.TickRate > 1000 || min(config.TickRate, config.Capacity, config.InputsPerTick) < 0 || config.SeatHold < 0:
		panic(fmt.Sprintf("evenstep: the kind of room %q has a negative setting, or a TickRate over 1,000", name))
	}
	m := srv.metrics
	k := &kind{
		name:          name,
		capacity:      cmp.Or(config.Capacity, 100),
		inputsPerTick: cmp.Or(config.InputsPerTick, 16),
		seatHold:      cmp.Or(config.SeatHold, srv.config.ResumeWindow),
		serverOnly:    config.ServerOnly,
		copies:        config.Copies,
		saves:         config.Save != nil,
		newState:      config.bind,
		serverCalls:   make(map[wire.ID]serverCall),
		roomGauge:     m.Rooms.WithLabelValues(name),
		seatGauge:     m.Seats.WithLabelValues(name),
		tickTime:      m.Tick.WithLabelValues(name),
		skippedTicks:  m.SkippedTicks.WithLabelValues(name),
		heldInputs:    m.HeldInputs.WithLabelValues(name),
	}
	if config.TickRate > 0 || config.Tick != nil {
		k.period = time.Second / time.Duration(cmp.Or(config.TickRate, 20))
	}
	srv.rooms.kinds[name] = k
	return RoomKind[T]{srv, k}
}

func validName(name string) bool { return name != "" && len(name) <= maxName && utf8.ValidString(name) }

// On registers the handler of a notify that members send to rooms of a kind.
// Errors are treated as in [Handle].
func On[T, Msg any, PMsg wire.Pointer[Msg]](k RoomKind[T], handler func(*T, *Member, PMsg) error) {
	k.add(gameRoute[Msg, PMsg](k.srv, wire.Notify), func(state any, m *Member, msg wire.Message) (wire.Message, error) {
		return nil, handler(state.(*T), m, msg.(PMsg))
	})
}

// OnCall registers the handler of a request that members send to rooms of a
// kind. The response leaves at once, behind whatever the room has sent that
// member, and may point into the room's state.
func OnCall[T, Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	k RoomKind[T], handler func(*T, *Member, PReq) (PRsp, error),
) {
	rt := gameRoute[Req, PReq](k.srv, wire.Request)
	answerWith[Req, Rsp, PReq, PRsp](rt)
	k.add(rt, func(state any, m *Member, msg wire.Message) (wire.Message, error) {
		return orEmpty(handler(state.(*T), m, msg.(PReq)))
	})
}

func (k RoomKind[T]) add(rt *route, h roomHandler) {
	if rt.rooms[k.kind] != nil {
		panic(fmt.Sprintf("evenstep: %s already has a handler in rooms of kind %q", rt.typ.Name, k.kind.name))
	}
	rt.rooms[k.kind] = h
}

type boundHooks[T any] struct {
	config *RoomConfig[T]
	value  *T
}

func (c *RoomConfig[T]) bind(r *Room) (_ hooks, err error) {
	var value *T
	if c.New != nil {
		value, err = c.New(r)
	}
	if value == nil {
		value = new(T)
	}
	return &boundHooks[T]{c, value}, err
}

func (h *boundHooks[T]) state() any { return h.value }

func (h *boundHooks[T]) join(m *Member) error {
	if h.config.Join == nil {
		return nil
	}
	return h.config.Join(h.value, m)
}

func (h *boundHooks[T]) leave(m *Member, reason error) {
	if h.config.Leave != nil {
		h.config.Leave(h.value, m, reason)
	}
}

func (h *boundHooks[T]) away(m *Member) {
	if h.config.Away != nil {
		h.config.Away(h.value, m)
	}
}

func (h *boundHooks[T]) back(m *Member, fresh bool) {
	if h.config.Back != nil {
		h.config.Back(h.value, m, fresh)
	}
}

func (h *boundHooks[T]) tick(dt time.Duration) {
	if h.config.Tick != nil {
		h.config.Tick(h.value, dt)
	}
}

func (h *boundHooks[T]) save() ([]byte, error) {
	if h.config.Save == nil {
		return nil, nil
	}
	return h.config.Save(h.value)
}

func (h *boundHooks[T]) close(ctx context.Context) error {
	if h.config.Close == nil {
		return nil
	}
	return h.config.Close(h.value, ctx)
}
