package evenstep_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// wantRooms compares each room's number and members, oldest first.
func wantRooms(t *testing.T, kind evenstep.RoomKind[chat], want string) {
	t.Helper()
	settle()
	rooms, err := kind.List(t.Context())
	must(t, err)
	var got []string
	for _, room := range rooms {
		got = append(got, fmt.Sprintf("#%d:%d", room.Number, room.Members))
	}
	wantEqual(t, "rooms", fmt.Sprint(got), want)
}

func TestAFullRoomOpensCopiesUnderTheLowestFreeNumber(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{Capacity: 1, Copies: true, ServerOnly: true, New: func(room *evenstep.Room) (*chat, error) {
			var args testpb.Note
			if err := room.Args(&args); err != nil || args.Text != "sea" {
				t.Errorf("copy %d has the arguments %q, %v", room.Number(), args.Text, err)
			}
			return &chat{room}, nil
		}})
		ann, bob, cat, dan := r.login("ann"), r.login("bob"), r.login("cat"), r.login("dan")
		wantError(t, ann.tryJoin(client.JoinOptions{Kind: "chat"}), wire.ErrNoRoom)
		_, err := kind.Create(t.Context(), evenstep.RoomOptions{ID: "harbour", Permanent: true, Args: &testpb.Note{Text: "sea"}})
		must(t, err)
		for _, p := range []*player{ann, bob, cat, cat} { // asking again changes nothing
			must(t, p.tryJoin(client.JoinOptions{RoomID: "harbour"}))
		}
		wantRooms(t, kind, "[#1:1 #2:1 #3:1]")
		wantError(t, dan.tryJoin(client.JoinOptions{RoomID: cat.Seats()[0].RoomID()}), wire.ErrRoomFull)
		must(t, bob.Seats()[0].Leave(t.Context()))
		wantRooms(t, kind, "[#1:1 #3:1]")
		dan.join("chat")
		wantRooms(t, kind, "[#1:1 #3:1 #2:1]")
	})
}

func TestAPartyGetsOneRoomOrNone(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{Capacity: 3})
		for _, user := range counting(5) {
			r.login(user)
		}
		together := func(options evenstep.JoinOptions, users ...string) (string, error) {
			return r.srv.JoinTogether(t.Context(), users, options)
		}
		anywhere := evenstep.JoinOptions{Kind: "chat"}
		first, err := together(anywhere, "0", "1", "0")
		must(t, err)
		_, err = together(evenstep.JoinOptions{RoomID: first}, "2", "3")
		wantError(t, err, wire.ErrRoomFull)
		_, err = together(anywhere, "1", "2", "3", "4")
		wantError(t, err, wire.ErrRoomFull)
		_, err = together(anywhere, "2", "nobody")
		wantError(t, err, wire.ErrNoSession)
		wantRooms(t, kind, "[#1:2]")
		_, err = together(anywhere, "2", "3")
		must(t, err)
		_, err = together(evenstep.JoinOptions{RoomID: first}, "0", "4")
		must(t, err)
		wantRooms(t, kind, "[#1:3 #1:2]")
		r.srv.Session("0").Kick(nil) // who had a seat already, and so needed no second place
		wantRooms(t, kind, "[#1:2 #1:2]")
	})
}

func TestAPlaceThatIsNotTakenExpiresAndItsRoomCloses(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{SeatsPerUser: 1}})
		kind := r.defineChat(evenstep.RoomConfig[chat]{Capacity: 2})
		ann, bob := r.login("ann"), r.login("bob")
		_, err := bob.CreateRoom(t.Context(), client.RoomOptions{Kind: "chat", Private: true})
		must(t, err)
		id, err := r.srv.JoinTogether(context.Background(), []string{"ann", "bob"}, evenstep.JoinOptions{Kind: "chat"})
		wantError(t, err, wire.ErrTooManySeats)
		wantError(t, r.login("cat").tryJoin(client.JoinOptions{RoomID: id}), wire.ErrRoomFull)
		must(t, ann.Seats()[0].Leave(t.Context()))
		wantRooms(t, kind, "[#1:1]")
		pass(20 * time.Second)
		wantRooms(t, kind, "[]")
	})
}

func TestMisspeltKindIsNamedAsTheCause(t *testing.T) {
	try := func(t *testing.T, p *player) {
		t.Helper()
		_, joining := p.Join(t.Context(), client.JoinOptions{Kind: "caht"})
		_, creating := p.CreateRoom(t.Context(), client.RoomOptions{Kind: "caht"})
		_, listing := p.ListRooms(t.Context(), "caht")
		for _, err := range []error{joining, creating, listing} {
			wantError(t, err, wire.ErrNoRoom)
			wantEqual(t, "the error", err.Error(), wire.ErrNoRoom.With("cause", "no such kind").Error())
		}
	}
	simulate(t, func(t *testing.T) { try(t, newRig(t, evenstep.Config{}).login("ann")) })
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.start("game", asGame)
		try(t, f.login("ann", f.start("gateway", asGateway)))
	})
}
