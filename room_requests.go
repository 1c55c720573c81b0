package evenstep

import (
	"context"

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
	m, err := s.join(ctx, JoinOptions{InviteCode: req.InviteCode, RoomID: req.RoomId, Kind: req.Kind}, req.Args, true)
	if err != nil {
		return nil, err
	}
	return &syspb.RoomJoinRsp{Seat: m.describe()}, nil
}

func createRoom(ctx context.Context, s *Session, req *syspb.RoomCreateReq) (*syspb.RoomCreateRsp, error) {
	d := &s.srv.rooms
	k := d.kinds[req.Kind]
	if k == nil || k.serverOnly {
		return nil, wire.ErrNoRoom
	}
	if err := checkArgs(req.RoomArgs); err != nil {
		return nil, err
	}
	m, err := s.takeSeat(ctx, req.JoinArgs, func() (*Room, error) {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.createReserved(k, RoomOptions{Private: req.Private}, req.RoomArgs)
	})
	if err != nil {
		return nil, err
	}
	return &syspb.RoomCreateRsp{Seat: m.describe()}, nil
}

func listRooms(_ context.Context, s *Session, req *syspb.RoomListReq) (*syspb.RoomListRsp, error) {
	k := s.srv.rooms.kinds[req.Kind]
	if k == nil {
		return nil, wire.ErrNoRoom
	}
	const largestEntry = 2*maxName + maxLabel + 32
	rooms, next := s.srv.rooms.list(k, req.After, min(listPage, s.srv.limits.MaxMessage/largestEntry))
	rsp := &syspb.RoomListRsp{Next: next}
	for _, r := range rooms {
		rsp.Rooms = append(rsp.Rooms, &syspb.RoomInfo{
			Id: r.ID, Kind: r.Kind, Label: r.Label, Members: uint32(r.Members), Capacity: uint32(r.Capacity), Locked: r.Locked,
		})
	}
	return rsp, nil
}

func leaveRoom(ctx context.Context, s *Session, req *syspb.RoomLeaveReq) (*syspb.RoomLeaveRsp, error) {
	m := s.user.findSeat(func(m *Member) bool { return m.seat == req.Seat })
	if m == nil {
		return nil, wire.ErrNoSeat
	}
	return await(ctx, m.room, func() (*syspb.RoomLeaveRsp, error) {
		m.leave(wire.ErrLeft)
		return nil, nil
	})
}
