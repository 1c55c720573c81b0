package evenstep

import (
	"context"
	"fmt"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// RoomOptions are the choices for one room.
type RoomOptions struct {
	// ID names the room, in up to 64 bytes. The default is a random id. In a
	// cluster a named room has one owner, and stands still while that is in doubt.
	ID string
	// Private keeps the room out of listings and gives it an invite code,
	// without which no client can join it.
	Private bool
	// Permanent keeps the room open while it is empty. Any other closes when
	// its last member leaves, or if nobody joins it within a minute.
	Permanent bool
	// Args go to the New hook, through Room.Args.
	Args wire.Message
}

// RoomInfo describes a room at one moment.
type RoomInfo struct {
	ID, Kind, InviteCode, Label string
	// Number is that of [Room.Number].
	Number, Members, Capacity int
	Locked                    bool
}

// Create opens a room and waits for its New hook. On a room's loop, call it
// through [Room.Go].
func (k RoomKind[T]) Create(ctx context.Context, options RoomOptions) (RoomInfo, error) {
	if IsDryRun(ctx) {
		return RoomInfo{}, errDryRun
	}
	if options.ID != "" && !validName(options.ID) {
		return RoomInfo{}, fmt.Errorf("evenstep: the room id %q is not up to %d bytes of UTF-8", options.ID, maxName)
	}
	args, err := encodeArgs(k.srv, options.Args)
	if err != nil {
		return RoomInfo{}, err
	}
	_, info, err := k.srv.openRoom(ctx, &fleet.Opening{
		Kind: k.kind.name, ID: options.ID, Named: options.ID != "", Private: options.Private, Permanent: options.Permanent, Args: args,
	})
	return roomInfo(info), err
}

// openRoom opens a room, in a cluster on the least loaded node, and waits for New.
func (srv *Server) openRoom(ctx context.Context, o *fleet.Opening) (spot, fleet.Room, error) {
	pinned := inside.IsHere(ctx)
	if n := srv.node; n != nil && !pinned {
		n.awaitHost(ctx, o.Kind)
		return n.open(ctx, o)
	}
	r, err := srv.rooms.open(o, roomOrigin{pinned: pinned})
	if err != nil {
		return spot{}, fleet.Room{}, err
	}
	info, err := r.awaitOpen(ctx)
	return spot{fleet.Spot{RoomID: r.id}, r}, info, err
}

func (r *Room) awaitOpen(ctx context.Context) (fleet.Room, error) {
	return await(ctx, r, func() (fleet.Room, error) {
		r.srv.rooms.mu.Lock()
		defer r.srv.rooms.mu.Unlock()
		return r.info(), r.failure
	})
}

func roomInfo(r fleet.Room) RoomInfo {
	return RoomInfo{
		ID: r.ID, Kind: r.Kind, InviteCode: r.InviteCode, Label: r.Label,
		Number: r.Number, Members: r.Members, Capacity: r.Capacity, Locked: r.Locked,
	}
}

// List returns the kind's public rooms, oldest first. In a cluster it leaves out
// those of a node that does not answer.
func (k RoomKind[T]) List(ctx context.Context) (rooms []RoomInfo, _ error) {
	for l := (&fleet.Listing{Kind: k.kind.name, Limit: 2000}); ; {
		page := k.srv.list(ctx, l)
		for _, r := range page {
			rooms, l.After = append(rooms, roomInfo(r)), r.Serial
		}
		if len(page) < l.Limit {
			return rooms, ctx.Err()
		}
	}
}

func (srv *Server) list(ctx context.Context, l *fleet.Listing) []fleet.Room {
	if srv.node != nil {
		return srv.node.list(ctx, l)
	}
	return srv.rooms.list(l)
}

// A serverCall runs on the loop.
type serverCall func(r *Room, body []byte) ([]byte, error)

// OnServerCall registers the handler of a request that the game itself sends
// to rooms of a kind, with [CallRoom]. No client can reach it.
func OnServerCall[T, Req, Rsp any, PReq wire.Pointer[Req], PRsp wire.Pointer[Rsp]](
	k RoomKind[T], handler func(*T, PReq) (PRsp, error),
) {
	k.srv.mustBeUnstarted("OnServerCall")
	mustPair[Req, Rsp, PReq, PRsp]()
	typ := PReq(new(Req)).WireType()
	if _, taken := k.kind.serverCalls[typ.ID]; taken {
		panic(fmt.Sprintf("evenstep: %s already has a server handler in rooms of kind %q", typ.Name, k.kind.name))
	}
	k.kind.serverCalls[typ.ID] = func(r *Room, body []byte) ([]byte, error) {
		return answerByBody(body, func(req PReq) (PRsp, error) { return handler(r.hooks.state().(*T), req) })
	}
}

// CallRoom sends a request to a room's [OnServerCall] handler and waits for the
// response. If ctx ends first the handler may still run. On a room's loop, call
// it through [Room.Go].
func CallRoom[Rsp wire.Message](ctx context.Context, srv *Server, roomID string, req wire.Call[Rsp]) (Rsp, error) {
	call := srv.callRoom
	if srv.node != nil {
		call = srv.node.callRoom
	}
	return askByBody(ctx, srv, req, func(args *syspb.Args) ([]byte, error) {
		return call(ctx, &fleet.RoomCall{RoomID: roomID, Args: args})
	})
}

// callRoom reaches a room of this process.
func (srv *Server) callRoom(ctx context.Context, call *fleet.RoomCall) ([]byte, error) {
	r, id := srv.rooms.find(call.RoomID), wire.ID(call.Args.GetId())
	switch {
	case r == nil:
		return nil, wire.ErrNoRoom
	case r.kind.serverCalls[id] == nil:
		return nil, wire.ErrUnknownMessage.With("id", id)
	case r.inDoubt():
		return nil, errNoLedger
	}
	return await(ctx, r, func() (body []byte, err error) {
		if r.shutting {
			return nil, wire.ErrRoomClosed
		}
		err = wire.ErrInternal
		r.game(func() { body, err = r.kind.serverCalls[id](r, call.Args.Body) })
		return body, err
	})
}
