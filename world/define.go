package world

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/logsample"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

// State is a pointer to a struct that embeds a [World].
type State[T any, S proto.Message] interface {
	*T
	world() *World[S]
}

// A kind is what all worlds of one name share. It never changes.
type kind struct {
	srv        *evenstep.Server
	name       string
	core       realm.Config
	speed      int32
	bodyLength float64
	navigator  func() grid.Navigator
	base       *grid.Map // nil with a navigator
	start      Point
	packed     []byte
	hash       []byte
	series     series
	log        *logsample.Logger
	board      *inside.Board
}

// Define registers a kind of world, which clients join like any room. Add the
// game's own messages to the result with [evenstep.On] and [evenstep.OnCall].
// It panics on a mistake in config, and must be called before serving.
func Define[T any, S proto.Message, PT State[T, S]](srv *evenstep.Server, name string, config Config[T, S]) evenstep.RoomKind[T] {
	core, err := config.settle()
	if err != nil {
		panic(fmt.Sprintf("world: the kind of world %q: %v", name, err))
	}
	if realm.Experiment != nil {
		realm.Experiment(name, &core)
	}
	server := inside.ServerOf(srv)
	k := &kind{
		srv: srv, name: name, core: core, navigator: config.Navigator,
		speed: motion.Speed(config.Movement.Speed), bodyLength: config.Movement.BodyLength,
		series: newSeries(server.Metrics(), name, len(core.Tiers)), log: server.Log(), board: inside.BoardOf(server),
	}
	if config.Map != nil {
		k.base = new(config.Map.Clone())
		var found bool
		if k.start, found = middleOf(k.base); !found {
			panic(fmt.Sprintf("world: the kind of world %q: the Map has no open cell", name))
		}
		k.packed = worldpack.PackMap(k.base)
		k.hash = []byte(worldpack.MapHash(k.packed))
	}
	h := &hooks[T, S, PT]{config, k}
	room := evenstep.DefineRoom(srv, name, evenstep.RoomConfig[T]{
		New: h.open, Join: h.join, Leave: h.leave, Away: h.away, Back: h.back, Tick: h.tick, Close: h.close, Save: h.save,
		TickRate: config.TickRate, Capacity: config.Capacity, SeatHold: config.SeatHold, ServerOnly: config.ServerOnly, Copies: !config.NoCopies,
	})
	k.board.Worlds[name] = h.sketch
	server.OnPacket(name, (*syspb.WorldInput)(nil).WireType(), inside.PacketRoute{Handle: h.input, AtTick: true})
	evenstep.OnCall(room, func(_ *T, _ *evenstep.Member, req *syspb.WorldMapReq) (*syspb.WorldMapRsp, error) {
		return k.mapPiece(req.Offset), nil
	})
	evenstep.On(room, func(_ *T, _ *evenstep.Member, report *syspb.WorldReport) error { return k.takeReport(report) })
	return room
}

// hooks are a room's hooks in terms of a world's.
type hooks[T any, S proto.Message, PT State[T, S]] struct {
	Config[T, S]
	kind *kind
}

func (h *hooks[T, S, PT]) open(room *evenstep.Room) (*T, error) {
	state := new(T)
	w := PT(state).world()
	if w == nil {
		return nil, fmt.Errorf("world: %T must embed a World, not a pointer to one", state)
	}
	w.open(h.kind, room)
	w.realm.Watches = h.Enter != nil || h.Exit != nil
	if h.Visible != nil {
		w.realm.Visible = func(viewer, e *realm.Entity) bool { return h.Visible(state, outer[S](viewer), outer[S](e)) }
	}
	if saved := room.Saved(); saved != nil {
		if err := h.restore(state, saved); err != nil {
			return state, fmt.Errorf("world: restoring %q from its save: %w", room.ID(), err)
		}
		return state, nil
	}
	if h.Open == nil {
		return state, nil
	}
	return state, h.Open(state)
}

func (h *hooks[T, S, PT]) join(state *T, m *evenstep.Member) error {
	w := PT(state).world()
	r, id, hook := w.returner(m), uint64(0), h.Join
	if r != nil {
		id = r.ID
	}
	e := w.admit(m, id)
	rejoins := r != nil && h.Rejoin != nil
	if rejoins {
		e.putBack(r)
		hook = h.Rejoin
	}
	delete(w.returning, m.UserID())
	if hook != nil {
		if err := hook(state, e); err != nil {
			w.dismiss(e)
			return err
		}
	}
	if r != nil {
		if w.reunite(); !rejoins {
			e.putBack(r)
		}
	}
	w.welcome(e)
	return nil
}

func (h *hooks[T, S, PT]) leave(state *T, m *evenstep.Member, reason error) {
	w := PT(state).world()
	e := w.players[m]
	if h.Leave != nil {
		h.Leave(state, e, reason)
	}
	w.dismiss(e)
	h.dispatch(state)
}

func (h *hooks[T, S, PT]) away(state *T, m *evenstep.Member) {
	e := PT(state).world().players[m]
	if e.core.Viewer.Away = true; h.Away != nil {
		h.Away(state, e)
	}
}

func (h *hooks[T, S, PT]) back(state *T, m *evenstep.Member, fresh bool) {
	w := PT(state).world()
	e := w.players[m]
	if e.core.Viewer.Away = false; fresh {
		w.welcome(e)
	}
	if h.Back != nil {
		h.Back(state, e, fresh)
	}
}

func (h *hooks[T, S, PT]) input(state, member any, body []byte, arrived time.Duration) {
	w := PT(state.(*T)).world()
	w.in = syspb.WorldInput{Packed: w.in.Packed[:0]}
	if w.in.UnmarshalVT(body) != nil {
		w.in.Packed = w.in.Packed[:0] // which is malformed too
	}
	viewer := w.players[member.(*evenstep.Member)].core.Viewer
	w.realm.Receive(viewer, w.in.Packed, arrived.Milliseconds()-w.origin, w.now())
}

func (h *hooks[T, S, PT]) tick(state *T, dt time.Duration) {
	w := PT(state).world()
	h.dispatch(state)
	if h.Tick != nil {
		h.Tick(state, dt)
	}
	w.realm.Tick(w.now())
	h.kind.series.take(&w.realm.Tally)
	h.dispatch(state)
}

func (h *hooks[T, S, PT]) close(state *T, ctx context.Context) error {
	h.kind.series.entities.Sub(float64(len(PT(state).world().realm.Entities())))
	if h.Close == nil {
		return nil
	}
	return h.Close(state, ctx)
}

// dispatch runs the hooks for what has happened, which may cause more.
func (h *hooks[T, S, PT]) dispatch(state *T) {
	r := PT(state).world().realm
	for i := 0; i < len(r.Happenings); i++ { //nolint:intrange // the hooks append to it
		happened := r.Happenings[i]
		switch e := outer[S](happened.Entity); {
		case happened.Kind == realm.Entered && h.Enter != nil:
			h.Enter(state, e, outer[S](happened.Other))
		case happened.Kind == realm.Exited && h.Exit != nil:
			h.Exit(state, e, outer[S](happened.Other))
		case happened.Kind == realm.Arrived && h.Arrive != nil && !e.Removed():
			h.Arrive(state, e)
		case happened.Kind == realm.Refused:
			signal := Signal{Reason(happened.Refusal), happened.Distance}
			h.kind.postSignal(PT(state).world().room, e.member, signal)
			if h.kind.noteRefusal(e.member, signal); h.Refused != nil {
				h.Refused(state, e, signal)
			}
		}
	}
	clear(r.Happenings)
	r.Happenings = r.Happenings[:0]
}
