package world_test

import (
	"errors"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/wire"
)

func TestAFullWorldOpensACopyUnlessItMustNot(t *testing.T) {
	for _, noCopies := range []bool{false, true} {
		play(t, config{Capacity: 1, NoCopies: noCopies}, func(r *rig) {
			r.join(slow, clientworld.Options[state]{})
			seat, err := r.net.Connect(evensteptest.ClientOptions{}).Join(r.Context(), client.JoinOptions{RoomID: "first"})
			if errors.Is(err, wire.ErrRoomFull) != noCopies || !noCopies && (err != nil || seat.RoomID() == "first") {
				r.Errorf("with NoCopies %v a join gave %v", noCopies, err)
			}
		})
	}
}

func TestOnlyThoseOfAPartyWhoAreRefusedStay(t *testing.T) {
	var barred string
	play(t, config{Join: func(t *town, e *entity) error {
		if t.Room().ID() == "second" && e.Member().UserID() == barred {
			return wire.ErrRoomLocked
		}
		return nil
	}}, func(r *rig) {
		goes, stays := r.join(slow, clientworld.Options[state]{}), r.join(slow, clientworld.Options[state]{})
		barred = stays.UserID()
		if _, err := r.kind.Create(r.Context(), evenstep.RoomOptions{ID: "second", Permanent: true}); err != nil {
			r.Fatal(err)
		}
		travel := func(to string, want error, party ...*entity) {
			r.Helper()
			done := make(chan error, 1)
			r.do(func(t *town) {
				t.TravelTogether(party, evenstep.JoinOptions{RoomID: to}, func(err error) { done <- err })
			})
			if err := <-done; !errors.Is(err, want) {
				r.Errorf("got %v, want %v", err, want)
			}
		}
		travel("second", wire.ErrNoSeat, goes.entity, nil)
		travel("second", wire.ErrBusy, goes.entity, goes.entity)
		travel("nowhere", wire.ErrNoRoom, goes.entity, stays.entity)
		travel("second", wire.ErrRoomLocked, goes.entity, stays.entity)
		time.Sleep(2 * time.Second)
		if goes.Seat().RoomID() != "second" || len(goes.Seats()) != 1 || stays.Seat().RoomID() != "first" || stays.Self().Busy() {
			r.Errorf("they are in %s and %s", goes.Seat().RoomID(), stays.Seat().RoomID())
		}
	})
}
