package evenstep_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// A countingListener counts the writes to all its connections.
type countingListener struct {
	net.Listener
	writes atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return &tamperedConn{conn, func(b []byte) []byte { l.writes.Add(1); return b }, untouched}, err
}

// A tallied message counts how often it is encoded.
type tallied struct{ encodings *atomic.Int32 }

var talliedType = wire.Type{ID: 0x0A000403, Name: "tallied", Codec: wire.Raw()}

func (*tallied) WireType() *wire.Type { return &talliedType }

func (m *tallied) AppendBinary(dst []byte) ([]byte, error) {
	m.encodings.Add(1)
	return dst, nil
}

func TestBroadcastIsEncodedOnceAndLeavesAsOneWritePerMemberPerTick(t *testing.T) {
	for _, scheme := range []string{"tcp", "ws"} {
		t.Run(scheme, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				const members, ticks = 8, 10
				r := newRig(t, evenstep.Config{HeartbeatInterval: time.Hour})
				var encodings atomic.Int32
				evenstep.On(r.defineChat(evenstep.RoomConfig[chat]{TickRate: 10}), func(c *chat, _ *evenstep.Member, _ *emote) error {
					return c.room.Broadcast(&tallied{&encodings})
				})
				ln := &countingListener{Listener: r.net.Listen()}
				r.run(func(ctx context.Context) error { return r.srv.Serve(ctx, ln) })
				var players []*player
				for _, user := range counting(members) {
					players = append(players, r.player(client.Config{URL: scheme + "://game.test:1", Token: user}).connect())
				}
				for _, p := range players {
					p.join("chat") // a round trip each, so 150 ms after the room opened
				}
				pass(45 * time.Millisecond) // the next arrival is just after a tick
				ln.writes.Store(0)
				for range ticks {
					for _, p := range players {
						say(t, p.Seats()[0], "hi")
						must(t, p.Seats()[0].Send(&emote{}))
						pass(10 * time.Millisecond)
					}
					pass(20 * time.Millisecond)
				}
				settle()
				wantEqual(t, "writes", ln.writes.Load(), members*ticks)
				wantEqual(t, "encodings", encodings.Load(), members*ticks)
				for _, p := range players {
					wantEqual(t, "notes", len(p.inbox.take()), members*ticks)
				}
			})
		})
	}
}

func TestImmediateSendsDoNotWaitForTheTickOrOvertake(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		evenstep.On(r.defineChat(evenstep.RoomConfig[chat]{TickRate: 1}), func(c *chat, m *evenstep.Member, e *emote) error {
			if e.Name == "flush" {
				defer c.room.Flush()
				return c.room.BroadcastExcept(m, &testpb.Note{Text: "to the others"})
			}
			return m.SendNow(&testpb.Note{Text: "now"})
		})
		ann, bob := r.login("ann"), r.login("bob")
		seat := ann.join("chat")
		bob.join("chat")
		say(t, seat, "queued")
		must(t, seat.Send(&emote{Name: "now"}))
		ann.inbox.want("queued", "now")
		wantEqual(t, "bob's notes before the tick", len(bob.inbox.take()), 0)
		must(t, seat.Send(&emote{Name: "flush"}))
		bob.inbox.want("queued", "to the others")
		pass(time.Second)
		ann.inbox.want()
	})
}

func TestViewGoesWholeThenAsChangesAndHidesOtherHands(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		table := &testpb.TableView{Round: 1, Banner: "the long banner"}
		viewOf := func(user string) *testpb.TableView {
			return &testpb.TableView{Hand: []string{"ace of " + user, "king of " + user}, Round: table.Round, Banner: table.Banner}
		}
		deal := func(room *evenstep.Room) (err error) {
			for m := range room.Members() {
				err = errors.Join(err, m.Publish(viewOf(m.UserID())))
			}
			return err
		}
		kind := r.defineChat(evenstep.RoomConfig[chat]{SeatHold: time.Hour, Join: func(c *chat, _ *evenstep.Member) error { return deal(c.room) }})
		onRoomDo(kind, func(m *evenstep.Member, text string) error {
			switch text {
			case "next round":
				table.Round++
			case "clear":
				table.Banner = ""
			case "flood":
				for range 10 {
					_ = m.Room().BroadcastExcept(m, &voice{wire.Bytes{Data: make([]byte, 200<<10)}})
				}
			}
			return deal(m.Room())
		})
		var tap transcript
		ann := r.tamperedPlayer("ann", untouched, func(b []byte) []byte { _, _ = tap.Write(b); return b })
		var updates atomic.Int32
		client.On(ann.Client, func(*testpb.TableView, *client.Seat) { updates.Add(1) })
		annSeat, bobSeat := ann.join("chat"), r.login("bob").join("chat")
		check := func(wantUpdates int32, wantWhole int) {
			t.Helper()
			settle()
			if got := client.View[testpb.TableView](annSeat); !proto.Equal(got, viewOf("ann")) {
				t.Fatalf("ann sees %v, want %v", got, viewOf("ann"))
			}
			wantEqual(t, "updates", updates.Load(), wantUpdates)
			wantEqual(t, "times that ann's hand was sent", strings.Count(tap.String(), "ace of ann"), wantWhole)
			wantEqual(t, "times that bob's hand was sent to ann", strings.Count(tap.String(), "of bob"), 0)
		}
		check(1, 1)
		mustDo(t, bobSeat, "next round")
		mustDo(t, bobSeat, "change nothing")
		check(2, 1)

		ann.goOffline()
		mustDo(t, bobSeat, "clear")
		ann.goOnline()
		check(3, 1)

		ann.goOffline()
		mustDo(t, bobSeat, "flood")
		mustDo(t, bobSeat, "next round")
		ann.goOnline()
		check(4, 2)

		ann.goOffline()
		pass(10 * time.Minute)
		mustDo(t, bobSeat, "next round")
		ann.goOnline()
		check(5, 3)
		ann.inbox.want("resync", "resync")
	})
}
