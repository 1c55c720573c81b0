package evenstep

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// A room is wherever a live node says that it is. No list of rooms is stored, so
// none can outlive its node.

// maxLocated bounds the rooms whose nodes are remembered.
const maxLocated = 50_000

func (n *node) remember(roomID string, at fleet.NodeID) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.located) >= maxLocated {
		clear(n.located)
	}
	if roomID != "" && at != 0 && at != n.Self.ID {
		n.located[roomID] = at
	}
}

func (n *node) sight(_ context.Context, _ *trunkEnd, w *fleet.Wish) (fleet.Sighting, error) {
	d := &n.srv.rooms
	d.mu.Lock()
	defer d.mu.Unlock()
	r := d.named(w)
	return fleet.Sighting{Found: r != nil, InDoubt: r != nil && (r.closing || r.inDoubt())}, nil
}

// atRoom runs try with the node of the room that w names by code or id.
func atRoom[T any](ctx context.Context, n *node, w *fleet.Wish, try func(fleet.NodeID) (T, error)) (value T, err error) {
	n.mu.Lock()
	likely := n.located[w.RoomID]
	n.mu.Unlock()
	if here, _ := n.sight(ctx, nil, w); here.Found {
		likely = n.Self.ID
	} else if w.InviteCode != "" {
		likely = 0
	}
	if likely != 0 {
		// These mean that nothing was done, so the room may have moved.
		if value, err = try(likely); !errors.Is(err, wire.ErrNoRoom) && !errors.Is(err, wire.ErrRoomClosed) && !errors.Is(err, wire.ErrUnavailable) {
			return value, err
		}
	}
	sightings, partial := gather[fleet.Sighting](ctx, n, "sight", w)
	var at fleet.NodeID
	for id, sighting := range sightings {
		if sighting.Found && (at == 0 || !sighting.InDoubt) {
			at = id
		}
	}
	switch at {
	case 0:
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.located, w.RoomID)
		return value, cmp.Or(partial, error(wire.ErrNoRoom))
	case likely:
		return value, err
	}
	if w.InviteCode == "" {
		n.remember(w.RoomID, at)
	}
	return try(at)
}

func (n *node) reserve(ctx context.Context, w *fleet.Wish) (found spot, err error) {
	if w.InviteCode+w.RoomID != "" {
		found.Spot, err = atRoom(ctx, n, w, func(id fleet.NodeID) (fleet.Spot, error) { return n.askForPlaces(ctx, id, "promise", w) })
		if err != nil || found.Overflow == "" {
			return found, err
		}
		w = &fleet.Wish{Kind: found.Overflow, Family: w.RoomID, Users: w.Users}
	}
	if n.srv.rooms.kinds[w.Kind] == nil {
		return found, errNoKind
	}
	found.Spot, err = n.reserveInKind(ctx, w)
	return found, err
}

func (n *node) callRoom(ctx context.Context, call *fleet.RoomCall) ([]byte, error) {
	return atRoom(ctx, n, &fleet.Wish{RoomID: call.RoomID}, func(id fleet.NodeID) ([]byte, error) {
		if id == n.Self.ID {
			return n.srv.callRoom(ctx, call)
		}
		return ask[[]byte](ctx, n, id, "call room", call)
	})
}

func (n *node) callRoomHere(ctx context.Context, _ *trunkEnd, call *fleet.RoomCall) ([]byte, error) {
	return n.srv.callRoom(ctx, call)
}

func (n *node) listHere(_ context.Context, _ *trunkEnd, l *fleet.Listing) ([]fleet.Room, error) {
	return n.srv.rooms.list(l), nil
}

// list returns up to l.Limit rooms of the nodes that answer.
func (n *node) list(ctx context.Context, l *fleet.Listing) (rooms []fleet.Room) {
	pages, _ := gather[[]fleet.Room](ctx, n, "list", l)
	for _, page := range pages {
		rooms = append(rooms, page...)
	}
	slices.SortFunc(rooms, func(a, b fleet.Room) int { return cmp.Compare(a.Serial, b.Serial) })
	return rooms[:min(len(rooms), l.Limit)]
}
