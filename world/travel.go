package world

import (
	"context"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/wire"
)

// Travel moves a player to another world, or any room, on the same session. The
// player is busy until the other has seated it, and then leaves this one with
// wire.ErrTravelled. If the other refuses, the player stays where it was.
//
// done, if not nil, runs on the loop with the outcome, never before Travel
// returns. To reach another world of the same kind, name it by its id.
func (e *Entity[S]) Travel(to evenstep.JoinOptions, done func(error)) {
	w := e.world
	var refusal error
	switch {
	case e.member == nil || e.Removed():
		refusal = wire.ErrNoSeat
	case e.Busy():
		refusal = wire.ErrBusy
	default:
		w.realm.SetBusy(&e.core, true, w.now())
	}
	var user string
	if refusal == nil {
		user = e.member.UserID()
	}
	w.room.Go(func(ctx context.Context) error {
		if refusal != nil {
			return refusal
		}
		return w.kind.seatElsewhere(ctx, user, w.room.ID(), to)
	}, func(err error) {
		if err == nil {
			e.member.Kick(wire.ErrTravelled)
		} else if refusal == nil {
			w.realm.SetBusy(&e.core, false, w.now())
		}
		if done != nil {
			done(err)
		}
	})
}

func (k *kind) seatElsewhere(ctx context.Context, user, from string, to evenstep.JoinOptions) error {
	s := k.srv.Session(user)
	if s == nil {
		return wire.ErrNoSession
	}
	id, err := s.Join(ctx, to)
	if err == nil && id == from {
		return wire.ErrRoomExists.With("cause", "the player is in that world already")
	}
	return err
}
