package client

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// JoinOptions pick a room by the first of InviteCode, RoomID and Kind that is
// set. Kind takes any public room with a free seat, or opens a new one.
type JoinOptions struct {
	InviteCode, RoomID, Kind string
	// Args go to the room's Join hook.
	Args wire.Message
}

// Join takes a seat. If the user already has one in that room, or in a room of
// that kind, it returns that seat. Errors are those of [Call].
func (c *Client) Join(ctx context.Context, options JoinOptions) (*Seat, error) {
	args, err := encodeArgs(options.Args)
	if err != nil {
		return nil, err
	}
	rsp, err := Call(ctx, c, &syspb.RoomJoinReq{Kind: options.Kind, RoomId: options.RoomID, InviteCode: options.InviteCode, Args: args})
	return c.granted(rsp.GetSeat(), err)
}

// RoomOptions are the choices for a new room.
type RoomOptions struct {
	Kind string
	// Private keeps the room out of listings. Others join it by its invite code.
	Private bool
	// RoomArgs go to the room's New hook, and JoinArgs to its Join hook.
	RoomArgs, JoinArgs wire.Message
}

// CreateRoom opens a room and takes its first seat.
func (c *Client) CreateRoom(ctx context.Context, options RoomOptions) (*Seat, error) {
	roomArgs, err := encodeArgs(options.RoomArgs)
	if err != nil {
		return nil, err
	}
	joinArgs, err := encodeArgs(options.JoinArgs)
	if err != nil {
		return nil, err
	}
	rsp, err := Call(ctx, c, &syspb.RoomCreateReq{Kind: options.Kind, Private: options.Private, RoomArgs: roomArgs, JoinArgs: joinArgs})
	return c.granted(rsp.GetSeat(), err)
}

func (c *Client) granted(info *syspb.Seat, err error) (*Seat, error) {
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if seat := c.seats[info.GetNumber()]; seat != nil {
		return seat, nil
	}
	return nil, wire.ErrNoSeat // it has ended already; OnLeft has the reason
}

func encodeArgs(msg wire.Message) (*syspb.Args, error) {
	if msg == nil {
		return nil, nil
	}
	if typ := msg.WireType(); typ.Sealed {
		return nil, fmt.Errorf("client: %s is sealed, and the arguments of a room or a join never are", typ.Name)
	}
	body, err := wire.CodecOf(msg).Encode(nil, msg)
	if err != nil {
		return nil, fmt.Errorf("client: encoding %s: %w", msg.WireType().Name, err)
	}
	return &syspb.Args{Id: uint32(msg.WireType().ID), Body: body}, nil
}

// RoomInfo describes a public room at one moment.
type RoomInfo struct {
	ID, Kind, Label   string
	Members, Capacity int
	Locked            bool
}

// ListRooms returns the oldest 1,000 public rooms of a kind, oldest first.
func (c *Client) ListRooms(ctx context.Context, kind string) ([]RoomInfo, error) {
	// As many pages as the server's rate limit on listing allows at once, with room to spare.
	const maxPages = 10
	var rooms []RoomInfo
	req := &syspb.RoomListReq{Kind: kind}
	for range maxPages {
		rsp, err := Call(ctx, c, req)
		if err != nil {
			return nil, err
		}
		for _, r := range rsp.Rooms {
			rooms = append(rooms, RoomInfo{r.Id, r.Kind, r.Label, int(r.Members), int(r.Capacity), r.Locked})
		}
		if req.After = rsp.Next; req.After == 0 {
			break
		}
	}
	return rooms, nil
}

// Seats returns the seats that the user holds, oldest first.
func (c *Client) Seats() []*Seat {
	c.mu.Lock()
	defer c.mu.Unlock()
	var seats []*Seat
	for _, number := range slices.Sorted(maps.Keys(c.seats)) {
		seats = append(seats, c.seats[number])
	}
	return seats
}
