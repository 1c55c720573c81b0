package evenstep

import (
	"context"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// listPage is the most rooms in one answer.
const listPage = 100

// handleRoomRequests registers the requests of module 240.
func handleRoomRequests(srv *Server) {
	handleRequest(routeFor[syspb.RoomJoinReq](srv), joinRoom)
	handleRequest(routeFor[syspb.RoomCreateReq](srv), createRoom)
	handleRequest(routeFor[syspb.RoomListReq](srv), listRooms)
	handleRequest(routeFor[syspb.RoomLeaveReq](srv), leaveRoom)
}

func joinRoom(ctx context.Context, s *Session, req *syspb.RoomJoinReq) (*syspb.RoomJoinRsp, error) {
	w := JoinOptions{InviteCode: req.InviteCode, RoomID: req.RoomId, Kind: req.Kind}.wish()
	w.ByClient = true
	seat, err := s.join(ctx, w, req.Args, 0)
	return &syspb.RoomJoinRsp{Seat: seat}, err
}

func createRoom(ctx context.Context, s *Session, req *syspb.RoomCreateReq) (*syspb.RoomCreateRsp, error) {
	switch k := s.srv.rooms.kinds[req.Kind]; {
	case k == nil:
		return nil, errNoKind
	case k.serverOnly:
		return nil, wire.ErrNoRoom
	}
	if err := checkArgs(req.RoomArgs); err != nil {
		return nil, err
	}
	seat, err := s.takeSeat(ctx, req.JoinArgs, func() (spot, error) {
		at, _, err := s.srv.openRoom(ctx, &fleet.Opening{Kind: req.Kind, Private: req.Private, Args: req.RoomArgs, Users: []string{s.user.id}})
		return at, err
	})
	return &syspb.RoomCreateRsp{Seat: seat}, err
}

func listRooms(ctx context.Context, s *Session, req *syspb.RoomListReq) (*syspb.RoomListRsp, error) {
	if s.srv.rooms.kinds[req.Kind] == nil {
		return nil, errNoKind
	}
	const largestEntry = 2*maxName + maxLabel + 40
	limit := min(listPage, s.srv.limits.MaxMessage/largestEntry)
	rooms, rsp := s.srv.list(ctx, &fleet.Listing{Kind: req.Kind, After: req.After, Limit: limit + 1}), new(syspb.RoomListRsp)
	if len(rooms) > limit {
		rooms, rsp.Next = rooms[:limit], rooms[limit-1].Serial
	}
	for _, r := range rooms {
		rsp.Rooms = append(rsp.Rooms, &syspb.RoomInfo{
			Id: r.ID, Kind: r.Kind, Label: r.Label, Members: uint32(r.Members), Capacity: uint32(r.Capacity), Locked: r.Locked,
		})
	}
	return rsp, nil
}

func leaveRoom(ctx context.Context, s *Session, req *syspb.RoomLeaveReq) (*syspb.RoomLeaveRsp, error) {
	s.user.mu.Lock()
	m := s.user.seat(req.Seat)
	var far *trunkEnd
	if f := s.user.farSeat(req.Seat); f != nil {
		far = f.end
	}
	s.user.mu.Unlock()
	switch {
	case m != nil:
		return nil, m.askToLeave(ctx)
	case far != nil:
		_, err := far.trunk.Call(ctx, "leave", toJSON(&fleet.Leaving{Seat: req.Seat}))
		return nil, err
	}
	return nil, wire.ErrNoSeat
}

func (m *Member) askToLeave(ctx context.Context) error {
	if m.room.inDoubt() {
		return errNoLedger
	}
	_, err := await(ctx, m.room, func() (nothing, error) {
		m.leave(wire.ErrLeft)
		return nothing{}, nil
	})
	return err
}
