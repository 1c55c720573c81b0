package world

import (
	"context"
	"errors"
	"slices"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/wire"
)

// Travel moves a player to another world, or any room, on the same session and
// on any node. The player is busy until the other has seated it, and then leaves
// this one with wire.ErrTravelled. If the other refuses, the player stays where it was.
//
// done, if not nil, runs on the loop with the outcome, never before Travel
// returns. To reach another world of the same kind, name it by its id.
func (e *Entity[S]) Travel(to evenstep.JoinOptions, done func(error)) {
	e.world.TravelTogether([]*Entity[S]{e}, to, done)
}

// TravelTogether is [Entity.Travel] for a party, which lands in one room, such as
// a copy of a world that has no space for them all. If there is no such room they
// all stay. Whoever the room then refuses stays too, and done gets their errors.
func (w *World[S]) TravelTogether(party []*Entity[S], to evenstep.JoinOptions, done func(error)) {
	users, refusal := w.checkParty(party)
	if party = slices.Clone(party); refusal != nil {
		party = nil
	}
	for _, e := range party {
		w.realm.SetBusy(&e.core, true, w.now())
	}
	seated := make([]bool, len(party))
	w.room.Go(func(ctx context.Context) error {
		if refusal != nil {
			return refusal
		}
		return w.kind.seatElsewhere(ctx, users, seated, w.room.ID(), to)
	}, func(err error) {
		for i, e := range party {
			if seated[i] {
				e.member.Kick(wire.ErrTravelled)
			} else {
				w.realm.SetBusy(&e.core, false, w.now())
			}
		}
		if done != nil {
			done(err)
		}
	})
}

func (w *World[S]) checkParty(party []*Entity[S]) (users []string, _ error) {
	for i, e := range party {
		switch {
		case e == nil || e.world != w || e.member == nil || e.Removed():
			return nil, wire.ErrNoSeat
		case e.Busy() || slices.Contains(party[:i], e):
			return nil, wire.ErrBusy
		}
		users = append(users, e.member.UserID())
	}
	if len(users) == 0 {
		return nil, errors.New("world: a party needs a player")
	}
	return users, nil
}

// seatElsewhere marks in seated those who have gone.
func (k *kind) seatElsewhere(ctx context.Context, users []string, seated []bool, from string, to evenstep.JoinOptions) error {
	var id string
	var err error
	if len(users) == 1 {
		id, err = k.seat(ctx, users[0], to)
	} else {
		id, err = k.srv.JoinTogether(ctx, users, to)
	}
	switch id {
	case "":
		return err
	case from:
		return wire.ErrRoomExists.With("cause", "the player is in that world already")
	}
	var failures []error
	for i, user := range users {
		var failure error
		if err != nil { // asking again does nothing for those who are in
			_, failure = k.seat(ctx, user, evenstep.JoinOptions{RoomID: id, Args: to.Args})
		}
		seated[i], failures = failure == nil, append(failures, failure)
	}
	return errors.Join(failures...)
}

func (k *kind) seat(ctx context.Context, user string, to evenstep.JoinOptions) (roomID string, _ error) {
	s := k.srv.Session(user)
	if s == nil {
		return "", wire.ErrNoSession
	}
	return s.Join(ctx, to)
}
