package evenstep

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/wire"
)

// JoinOptions pick a room by the first of InviteCode, RoomID and Kind that is
// set. Kind takes the oldest public room with a free seat, or opens a new one.
type JoinOptions struct {
	InviteCode, RoomID, Kind string
	// Args go to the Join hook, through Member.Args.
	Args wire.Message
}

func (o JoinOptions) wish() fleet.Wish {
	return fleet.Wish{InviteCode: tidyInviteCode(o.InviteCode), RoomID: o.RoomID, Kind: o.Kind}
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
	seat, err := s.join(ctx, options.wish(), args, 0)
	return seat.GetRoomId(), err
}

// JoinTogether seats a party in one room that has places for them all, and
// returns its id. If one has no session, or there is no such room, nobody is
// seated. If the room then refuses some, the id comes with their errors.
// On a room's loop, call it through [Room.Go].
func (srv *Server) JoinTogether(ctx context.Context, userIDs []string, options JoinOptions) (roomID string, err error) {
	if IsDryRun(ctx) {
		return "", errDryRun
	}
	args, err := encodeArgs(srv, options.Args)
	if err == nil {
		err = checkArgs(args)
	}
	if err != nil {
		return "", err
	}
	w := options.wish()
	var party []*Session
	for _, user := range userIDs {
		if slices.Contains(w.Users, user) {
			continue
		}
		s, err := srv.Find(ctx, user)
		if err != nil {
			return "", fmt.Errorf("evenstep: the user %q: %w", user, err)
		}
		party, w.Users = append(party, s), append(w.Users, user)
	}
	if len(party) == 0 {
		return "", errors.New("evenstep: a party needs a user")
	}
	at, err := srv.reserve(ctx, &w)
	if err != nil {
		return "", err
	}
	var errs []error
	for _, s := range party {
		if _, err := s.join(ctx, fleet.Wish{RoomID: at.RoomID}, args, at.Node); err != nil {
			errs = append(errs, fmt.Errorf("evenstep: the user %q: %w", s.UserID(), err))
		}
	}
	return at.RoomID, errors.Join(errs...)
}

func (srv *Server) reserve(ctx context.Context, w *fleet.Wish) (spot, error) {
	if srv.node != nil {
		return srv.node.reserve(ctx, w)
	}
	return srv.rooms.reserve(w, true)
}

// join takes a seat. likely is the room's node, if that is known.
func (s *Session) join(ctx context.Context, w fleet.Wish, args *syspb.Args, likely fleet.NodeID) (*syspb.Seat, error) {
	if n := s.srv.node; s.far != nil {
		if likely == 0 && s.srv.rooms.find(w.RoomID) != nil {
			likely = n.Self.ID
		}
		return fromJSON[*syspb.Seat](s.far.end.trunk.Call(ctx, "join", toJSON(&fleet.Joining{Session: s.id, Wish: w, Args: args, Node: likely})))
	} else if n != nil {
		n.remember(w.RoomID, likely)
	}
	if seat := s.user.findSeat(&w); seat != nil {
		return seat, nil
	}
	if max(len(w.InviteCode), len(w.RoomID), len(w.Kind)) > maxName {
		return nil, wire.ErrNoRoom
	}
	w.Users = []string{s.user.id}
	// A room that was picked by kind can close or lock before the join runs.
	const tries = 3
	for try := 1; ; try++ {
		seat, err := s.takeSeat(ctx, args, func() (spot, error) { return s.srv.reserve(ctx, &w) })
		unlucky := errors.Is(err, wire.ErrRoomClosed) || errors.Is(err, wire.ErrRoomLocked)
		if !unlucky || w.InviteCode+w.RoomID != "" || try == tries {
			return seat, err
		}
	}
}

func satisfies(seat *syspb.Seat, w *fleet.Wish) bool {
	switch {
	case w.InviteCode != "":
		return seat.InviteCode == w.InviteCode
	case w.RoomID != "":
		return seat.RoomId == w.RoomID
	}
	return seat.Kind == w.Kind
}

func (s *Session) takeSeat(ctx context.Context, args *syspb.Args, reserve func() (spot, error)) (*syspb.Seat, error) {
	if err := checkArgs(args); err != nil {
		return nil, err
	}
	s.user.mu.Lock()
	live, seats := s.user.liveSession() == s, s.user.seatCount()
	s.user.mu.Unlock()
	switch {
	case !live:
		return nil, wire.ErrNoSession
	case seats >= s.srv.config.Limits.SeatsPerUser:
		return nil, wire.ErrTooManySeats
	}
	at, err := reserve()
	switch n := s.srv.node; {
	case err != nil:
		return nil, err
	case n != nil && at.Node != n.Self.ID:
		return s.sitFar(ctx, at.Spot, args)
	case at.room == nil:
		if at.room = s.srv.rooms.find(at.RoomID); at.room == nil {
			return nil, wire.ErrRoomClosed
		}
	}
	return s.sit(ctx, at.room, args)
}

// sit takes the user's place in a room of this process.
func (s *Session) sit(ctx context.Context, r *Room, args *syspb.Args) (*syspb.Seat, error) {
	if r.inDoubt() {
		return nil, errNoLedger
	}
	if refusal := s.srv.rooms.claim(r, s.user.id); refusal != nil {
		return nil, refusal
	}
	return await(ctx, r, func() (*syspb.Seat, error) {
		m, err := r.seat(s, args)
		if err != nil {
			return nil, err
		}
		return m.describe(), nil
	})
}
