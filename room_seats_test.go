package evenstep_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestRacingJoinsNeverOverfillARoom(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{Capacity: 4})
		var players []*player
		for _, user := range counting(22) {
			players = append(players, r.login(user))
		}
		_, err := kind.Create(t.Context(), evenstep.RoomOptions{ID: "arena"})
		must(t, err)
		race := func(options client.JoinOptions) (full int) {
			var joins []<-chan error
			for _, p := range players {
				joins = append(joins, later(func() error { return p.tryJoin(options) }))
			}
			for _, join := range joins {
				if err := <-join; err != nil {
					wantError(t, err, wire.ErrRoomFull)
					full++
				}
			}
			return full
		}
		wantEqual(t, "turned away by id", race(client.JoinOptions{RoomID: "arena"}), 18)
		wantEqual(t, "turned away by kind", race(client.JoinOptions{Kind: "chat"}), 0)
		rooms, err := kind.List(t.Context())
		must(t, err)
		var sizes []int
		for _, room := range rooms {
			sizes = append(sizes, room.Members)
		}
		wantEqual(t, "sizes", fmt.Sprint(sizes), "[4 4 4 4 4 2]")
		r.wantMetric("seats", 22)
	})
}

func TestPrivateRoomIsReachedOnlyByItsCodeOrByTheGame(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{})
		ann, bob, cat := r.login("ann"), r.login("bob"), r.login("cat")
		seat, err := ann.CreateRoom(t.Context(), client.RoomOptions{Kind: "chat", Private: true})
		must(t, err)
		listed, err := bob.ListRooms(t.Context(), "chat")
		must(t, err)
		wantEqual(t, "rooms listed", len(listed), 0)
		wantError(t, bob.tryJoin(client.JoinOptions{RoomID: seat.RoomID()}), wire.ErrNoRoom)
		wantError(t, bob.tryJoin(client.JoinOptions{InviteCode: "00000000"}), wire.ErrNoRoom)
		wantEqual(t, "a join by kind finds it", bob.join("chat").RoomID() == seat.RoomID(), false)

		code := strings.ToLower(seat.InviteCode())
		must(t, bob.tryJoin(client.JoinOptions{InviteCode: " " + code[:4] + "-" + code[4:]}))
		id, err := r.srv.Session("cat").Join(t.Context(), evenstep.JoinOptions{RoomID: seat.RoomID()})
		must(t, err)
		wantEqual(t, "room", id, seat.RoomID())
		say(t, seat, "welcome")
		bob.inbox.want("welcome")
		cat.inbox.want("welcome")
		wantEqual(t, "the room of the seat that cat was given", cat.Seats()[0].RoomID(), id)
	})
}

func TestServerOnlyKindIsOpenedOnlyByTheGame(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{ServerOnly: true})
		ann := r.login("ann")
		_, err := ann.CreateRoom(t.Context(), client.RoomOptions{Kind: "chat"})
		wantError(t, err, wire.ErrNoRoom)
		wantError(t, ann.tryJoin(client.JoinOptions{Kind: "chat"}), wire.ErrNoRoom)
		wantError(t, ann.tryJoin(client.JoinOptions{Kind: "unheard of"}), wire.ErrNoRoom)

		_, err = kind.Create(t.Context(), evenstep.RoomOptions{ID: "plaza", Permanent: true})
		must(t, err)
		_, err = kind.Create(t.Context(), evenstep.RoomOptions{ID: "plaza"})
		wantError(t, err, wire.ErrRoomExists)
		_, err = kind.Create(t.Context(), evenstep.RoomOptions{ID: "nobody comes"})
		must(t, err)
		must(t, ann.join("chat").Leave(t.Context()))
		pass(2 * time.Minute)
		r.wantMetric("rooms", 1)
		wantEqual(t, "room", ann.join("chat").RoomID(), "plaza")
	})
}

func TestListPagesThroughEveryPublicRoomOldestFirst(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{Capacity: 7, New: func(room *evenstep.Room) (*chat, error) {
			room.SetLabel("x" + strings.Repeat("é", 200))
			return &chat{room}, nil
		}})
		ann := r.login("ann")
		for _, id := range counting(250) {
			_, err := kind.Create(t.Context(), evenstep.RoomOptions{ID: id})
			must(t, err)
		}
		ann.join("chat")
		rooms, err := ann.ListRooms(t.Context(), "chat")
		must(t, err)
		if !slices.EqualFunc(rooms, counting(250), func(room client.RoomInfo, id string) bool { return room.ID == id }) {
			t.Fatalf("got %d rooms, or in another order", len(rooms))
		}
		wantEqual(t, "first", rooms[0], client.RoomInfo{ID: "0", Kind: "chat", Label: "x" + strings.Repeat("é", 127), Members: 1, Capacity: 7})
		r.wantMetric(`messages_received_total{type="RoomListReq"}`, 3)
	})
}

func TestLockedRoomTakesBackItsOwnMembersOnly(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		onRoomDo(r.defineChat(evenstep.RoomConfig[chat]{}), func(m *evenstep.Member, text string) error {
			m.Room().SetLocked(text == "lock")
			return nil
		})
		seat, bob := r.login("ann").join("chat"), r.login("bob")
		mustDo(t, seat, "lock")
		byID := client.JoinOptions{RoomID: seat.RoomID()}
		wantError(t, bob.tryJoin(byID), wire.ErrRoomLocked)
		again, err := r.login("ann").Join(t.Context(), byID)
		must(t, err)
		wantEqual(t, "seat", again.Number(), seat.Number())
		mustDo(t, again, "unlock")
		must(t, bob.tryJoin(byID))
	})
}

func TestHooksGetTheirArguments(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{
			New: func(room *evenstep.Room) (*chat, error) {
				var args testpb.Note
				err := room.Args(&args)
				r.events.add("new %s", args.Text)
				return &chat{room}, err
			},
			Join: func(_ *chat, m *evenstep.Member) error {
				var args emote
				err := m.Args(&args)
				r.events.add("%s %s", m.Attr("name"), args.Name)
				return err
			},
		})
		_, err := r.login("ann").CreateRoom(t.Context(), client.RoomOptions{Kind: "chat", RoomArgs: &testpb.Note{Text: "desert"}, JoinArgs: &emote{Name: "waves"}})
		must(t, err)
		r.events.want("new desert", "ANN waves")
		wantError(t, r.login("bob").tryJoin(client.JoinOptions{Kind: "chat", Args: &testpb.Note{}}), wire.ErrBadBody)
	})
}

func TestSeatIsHeldBeyondTheResumeWindowAndThenLost(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{Capacity: 1, SeatHold: 10 * time.Minute})
		ann, bob := r.login("ann"), r.login("bob")
		seat := ann.join("chat")
		ann.goOffline()
		pass(9 * time.Minute)
		wantEqual(t, "session", r.srv.Session("ann"), nil)
		wantError(t, bob.tryJoin(client.JoinOptions{RoomID: seat.RoomID()}), wire.ErrRoomFull)
		ann.goOnline()
		pass(time.Hour)
		say(t, seat, "still mine")
		ann.inbox.want("resync", "still mine")
		r.events.want("join ann", "away ann", "back ann fresh=true")

		ann.goOffline()
		pass(10 * time.Minute)
		r.events.want("away ann", "leave ann expired", "close")
		ann.goOnline()
		ann.inbox.want("resync", "left expired")
	})
}

func TestShortSeatHoldEndsTheSeatAndNotTheSession(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{SeatHold: 5 * time.Second})
		ann := r.login("ann")
		ann.join("chat")
		ann.goOffline()
		pass(6 * time.Second)
		ann.goOnline()
		ann.inbox.want("left expired")
	})
}

// messages returns what arrives until the answer to a new echo, a word or
// a Note's text for each.
func (p *peer) messages() string {
	p.t.Helper()
	settle()
	p.write(p.numbered(&testpb.EchoReq{}))
	names := map[wire.ID]string{idOf(&syspb.RoomJoined{}): "joined", idOf(&syspb.RoomJoinRsp{}): "answer", idOf(&syspb.RoomLeft{}): "left"}
	var got []string
	for {
		f, err := p.next()
		must(p.t, err)
		records := f.Body
		if !f.Batch {
			records = frame.AppendRecord(nil, &f.Message)
		}
		for len(records) > 0 {
			var m frame.Message
			var note testpb.Note
			records = records[frame.ParseRecord(&m, records):]
			switch {
			case m.ID == idOf(&testpb.EchoRsp{}):
				return strings.Join(got, ", ")
			case m.Error:
				got = append(got, key(link.ParseRefusal(m.Body)))
			case m.ID == idOf(&note) && wire.Protobuf().Decode(m.Body, &note) == nil:
				got = append(got, note.Text)
			case m.Seat != 0 || names[m.ID] != "":
				got = append(got, names[m.ID])
			}
		}
	}
}

// The Go client drops what comes for a seat that it does not hold, so this
// test reads the wire.
func TestNothingIsSentBeforeAJoinOrAfterALeave(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		var bobSeat *evenstep.Member
		kind := r.defineChat(evenstep.RoomConfig[chat]{
			TickRate: 5,
			Join: func(_ *chat, m *evenstep.Member) error {
				err := m.SendNow(&testpb.Note{Text: "welcome"})
				switch m.UserID() {
				case "bob":
					bobSeat = m
				case "eve":
					return errNoGold
				}
				return err
			},
			Leave: func(c *chat, m *evenstep.Member, _ error) {
				r.events.add("%s", key(errors.Join(c.room.Broadcast(&testpb.Note{Text: "gone"}), m.Send(&testpb.Note{}))))
			},
		})
		onRoomDo(kind, func(m *evenstep.Member, _ string) error {
			bobSeat.Kick(nil)
			return m.Room().Broadcast(&testpb.Note{Text: "goodbye"})
		})
		seat, bob, eve := r.login("ann").join("chat"), r.peer().login("bob"), r.peer().login("eve")
		say(t, seat, "waits for the tick")
		pass(time.Millisecond)
		bob.write(bob.numbered(&syspb.RoomJoinReq{Kind: "chat"}))
		eve.write(eve.numbered(&syspb.RoomJoinReq{Kind: "chat"}))
		wantEqual(t, "eve's messages", eve.messages(), "test.no_gold")
		wantEqual(t, "bob's messages", bob.messages(), "joined, welcome, answer")

		mustDo(t, seat, "kick")
		say(t, seat, "afterwards")
		wantEqual(t, "bob's messages", bob.messages(), "goodbye, left")
		r.events.want("no_seat")
	})
}

func TestSeatOfAnotherUserCannotBeUsed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{})
		ann, bob := r.login("ann"), r.peer().login("bob")
		number := ann.join("chat").Number()
		bob.write(bob.numbered(&syspb.RoomLeaveReq{Seat: number}), bob.numbered(&testpb.Note{}))
		bob.sent++
		bob.write(frame.Append(nil, &frame.Frame{Message: frame.Message{ID: idOf(&testpb.Note{}), Seat: number}, Seq: bob.sent}))
		wantEqual(t, "bob's messages", bob.messages(), "no_seat, no_seat, no_seat")
		ann.inbox.want()
	})
}

func TestGameSeatsAPlayerAtLogin(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{OnLogin: func(ctx context.Context, s *evenstep.Session) {
			if _, err := s.Join(ctx, evenstep.JoinOptions{Kind: "chat"}); err != nil {
				t.Error(err)
			}
		}})
		r.defineChat(evenstep.RoomConfig[chat]{ServerOnly: true})
		wantEqual(t, "seats", len(r.login("ann").Seats()), 1)
		wantEqual(t, "seats after a second login", len(r.login("ann").Seats()), 1)

		s := r.srv.Session("ann")
		s.Kick(nil)
		_, err := s.Join(t.Context(), evenstep.JoinOptions{Kind: "chat"})
		wantError(t, err, wire.ErrNoSession)
	})
}
