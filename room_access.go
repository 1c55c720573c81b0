package evenstep

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// RoomOptions are the choices for one room.
type RoomOptions struct {
	// ID names the room, in up to 64 bytes. The default is a random id.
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
	Members, Capacity           int
	Locked                      bool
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
	d := &k.srv.rooms
	d.mu.Lock()
	r, err := d.create(k.kind, options, args)
	d.mu.Unlock()
	if err != nil {
		return RoomInfo{}, err
	}
	return await(ctx, r, func() (RoomInfo, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return r.info(), r.failure
	})
}

// List returns the kind's public rooms, oldest first.
func (k RoomKind[T]) List(ctx context.Context) ([]RoomInfo, error) {
	rooms, _ := k.srv.rooms.list(k.kind, 0, math.MaxInt)
	return rooms, ctx.Err()
}

// JoinOptions pick a room by the first of InviteCode, RoomID and Kind that is
// set. Kind takes the oldest public room with a free seat, or opens a new one.
type JoinOptions struct {
	InviteCode, RoomID, Kind string
	// Args go to the Join hook, through Member.Args.
	Args wire.Message
}

// Join seats the player as if its client had asked, but reaches private rooms
// by id too. If the user already has such a seat, it does nothing. It returns
// the room's id. On a room's loop, call it through [Room.Go].
func (s *Session) Join(ctx context.Context, options JoinOptions) (roomID string, err error) {
	if s.dry || IsDryRun(ctx) {
		return "", errDryRun
	}
	args, err := encodeArgs(s.srv, options.Args)
	if err != nil {
		return "", err
	}
	m, err := s.join(ctx, options, args, false)
	if err != nil {
		return "", err
	}
	return m.room.id, nil
}

func (s *Session) join(ctx context.Context, target JoinOptions, args *syspb.Args, byClient bool) (*Member, error) {
	target.InviteCode = tidyInviteCode(target.InviteCode)
	if m := s.user.findSeat(target.matches); m != nil {
		return m, nil
	}
	// A room that was picked by kind can close or lock before the join runs.
	const tries = 3
	for try := 1; ; try++ {
		m, err := s.takeSeat(ctx, args, func() (*Room, error) { return s.srv.rooms.reserve(target, byClient) })
		unlucky := errors.Is(err, wire.ErrRoomClosed) || errors.Is(err, wire.ErrRoomLocked)
		if !unlucky || target.InviteCode+target.RoomID != "" || try == tries {
			return m, err
		}
	}
}

func (o JoinOptions) matches(m *Member) bool {
	switch {
	case o.InviteCode != "":
		return m.room.code == o.InviteCode
	case o.RoomID != "":
		return m.room.id == o.RoomID
	}
	return m.room.kind.name == o.Kind
}

func (s *Session) takeSeat(ctx context.Context, args *syspb.Args, reserve func() (*Room, error)) (*Member, error) {
	if err := checkArgs(args); err != nil {
		return nil, err
	}
	s.user.mu.Lock()
	live, seats := s.user.liveSession() == s, len(s.user.seats)
	s.user.mu.Unlock()
	switch {
	case !live:
		return nil, wire.ErrNoSession
	case seats >= s.srv.config.Limits.SeatsPerUser:
		return nil, wire.ErrTooManySeats
	}
	r, err := reserve()
	if err != nil {
		return nil, err
	}
	return await(ctx, r, func() (*Member, error) { return r.seat(s, args) })
}

// A serverCall runs on the loop. Bodies go in and out, so that the caller and
// the room share no memory and could be on different machines.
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
		req := PReq(new(Req))
		if err := wire.CodecOf(req).Decode(body, req); err != nil {
			return nil, err
		}
		rsp, err := orEmpty(handler(r.hooks.state().(*T), req))
		if err != nil {
			return nil, err
		}
		return wire.CodecOf(rsp).Encode(nil, rsp)
	}
}

// CallRoom sends a request to a room's [OnServerCall] handler and waits for the
// response. If ctx ends first the handler may still run. On a room's loop, call
// it through [Room.Go].
func CallRoom[Rsp wire.Message](ctx context.Context, srv *Server, roomID string, req wire.Call[Rsp]) (Rsp, error) {
	var none Rsp
	if IsDryRun(ctx) {
		return none, errDryRun
	}
	if err := checkFields(req); err != nil {
		return none, err
	}
	r := srv.rooms.find(roomID)
	if r == nil {
		return none, wire.ErrNoRoom
	}
	handler := r.kind.serverCalls[req.WireType().ID]
	if handler == nil {
		return none, wire.ErrUnknownMessage.With("id", req.WireType().ID)
	}
	args, err := encodeArgs(srv, req)
	if err != nil {
		return none, err
	}
	body, err := await(ctx, r, func() (body []byte, err error) {
		if r.shutting {
			return nil, wire.ErrRoomClosed
		}
		err = wire.ErrInternal
		r.game(func() { body, err = handler(r, args.Body) })
		return body, err
	})
	if err != nil {
		return none, err
	}
	rsp := req.NewResponse()
	return rsp, wire.CodecOf(rsp).Decode(body, rsp)
}
