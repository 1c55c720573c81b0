package evenstep_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestTicksKeepTheirRateAndSkipOnlyWhenFarBehind(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		var ticks atomic.Int32
		kind := r.defineChat(evenstep.RoomConfig[chat]{TickRate: 10, Tick: func(_ *chat, dt time.Duration) {
			if dt != 100*time.Millisecond {
				t.Errorf("dt is %v", dt)
			}
			switch ticks.Add(1) {
			case 10:
				time.Sleep(350 * time.Millisecond)
			case 101:
				time.Sleep(2100 * time.Millisecond)
			default:
				time.Sleep(30 * time.Millisecond)
			}
		}})
		r.link()
		_, err := kind.Create(t.Context(), evenstep.RoomOptions{Permanent: true})
		must(t, err)
		pass(10 * time.Second)
		wantEqual(t, "ticks after a short delay", ticks.Load(), 100)
		pass(10 * time.Second)
		wantEqual(t, "ticks after a long one", ticks.Load(), 180)
		r.wantMetric(`ticks_skipped_total{kind="chat"}`, 20)
	})
}

func TestTimersFireOnTheLoopUntilStoppedOrClosed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{New: func(room *evenstep.Room) (*chat, error) {
			start := room.Now()
			note := func(name string) func() { return func() { r.events.add("%s %v", name, room.Now().Sub(start)) } }
			every := room.Every(2*time.Second, note("every"))
			room.After(3*time.Second, note("after"))
			overtaken := room.After(5100*time.Millisecond, note("stopped while it waited for the loop"))
			room.After(5*time.Second, func() {
				time.Sleep(200 * time.Millisecond)
				every.Stop()
				overtaken.Stop()
			})
			room.After(10*time.Second, room.Close)
			room.After(11*time.Second, note("after the close"))
			return &chat{room}, nil
		}})
		r.link()
		_, err := kind.Create(t.Context(), evenstep.RoomOptions{Permanent: true})
		must(t, err)
		pass(time.Minute)
		r.events.want("every 2s", "after 3s", "every 4s", "close")
		r.wantNothingLeft()
	})
}

func TestSlowWorkLeavesTheLoopFreeAndDelaysTheClose(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		onRoomDo(r.defineChat(evenstep.RoomConfig[chat]{}), func(m *evenstep.Member, text string) error {
			m.Room().Go(func(ctx context.Context) error {
				d, err := time.ParseDuration(text)
				if err != nil {
					panic(err)
				}
				return sleep(ctx, d)
			}, func(err error) { r.events.add("%s: %s", text, key(err)) })
			return nil
		})
		ann := r.login("ann")
		seat := ann.join("chat")
		mustDo(t, seat, "5s")
		mustDo(t, seat, "1h")
		mustDo(t, seat, "panic")
		must(t, seat.Leave(t.Context()))
		r.events.want("join ann", "panic: internal", "leave ann left")
		pass(31 * time.Second)
		r.events.want("5s: <nil>", "1h: context canceled", "close")
	})
}

func TestCloseHookCanSaveAfterWorkThatTimedOut(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{
			Leave: func(c *chat, _ *evenstep.Member, _ error) {
				c.room.Go(func(ctx context.Context) error { return sleep(ctx, time.Hour) }, func(error) {})
			},
			Close: func(_ *chat, ctx context.Context) error {
				r.events.add("save: %v", sleep(ctx, time.Second))
				r.events.add("endless save: %v", sleep(ctx, time.Hour) != nil)
				return nil
			},
		})
		must(t, r.login("ann").join("chat").Leave(t.Context()))
		pass(61 * time.Second)
		r.events.want("join ann", "save: <nil>", "endless save: true")
	})
}

func TestInputBudgetHoldsBackOnlyTheBusyMember(t *testing.T) {
	for _, tickRate := range []int{20, 0} {
		t.Run(fmt.Sprint("tick rate ", tickRate), func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				kind := evenstep.DefineRoom(r.srv, "chat", evenstep.RoomConfig[chat]{TickRate: tickRate, InputsPerTick: 2})
				var start time.Time
				evenstep.On(kind, func(_ *chat, _ *evenstep.Member, note *testpb.Note) error {
					r.events.add("%s in round %d", note.Text, time.Since(start)/(50*time.Millisecond))
					return nil
				})
				ann, bob := r.login("ann"), r.login("bob")
				start = time.Now()
				annSeat := ann.join("chat")
				bobSeat := bob.join("chat")
				pass(65 * time.Millisecond) // so that the notes arrive just after a tick
				say(t, annSeat, counting(5)...)
				pass(time.Millisecond)
				say(t, bobSeat, "bob")
				r.events.want("0 in round 2", "1 in round 2", "bob in round 2", "2 in round 3", "3 in round 3", "4 in round 4")
				r.wantMetric(`inputs_held_total{kind="chat"}`, 2)
			})
		})
	}
}

func TestHeldInputIsRefusedWhenItsRoomCloses(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{TickRate: 1, InputsPerTick: 1})
		onRoomDo(kind, func(m *evenstep.Member, _ string) error {
			m.Room().After(100*time.Millisecond, m.Room().Close)
			return nil
		})
		ann := r.login("ann")
		seat := ann.join("chat")
		mustDo(t, seat, "first")
		wantDoError(t, seat, "held", wire.ErrNoSeat)
		ann.echo("the session is not stuck")
	})
}

func TestPanicCostsOneRoom(t *testing.T) {
	for _, where := range []string{"handler", "timer", "done", "tick", "join", "away", "back", "leave"} {
		t.Run(where, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				var doomed atomic.Pointer[evenstep.Room]
				reach := func(room *evenstep.Room, here string) {
					if here == where && doomed.Load() == room {
						panic("in " + here)
					}
				}
				r := newRig(t, evenstep.Config{})
				kind := r.defineChat(evenstep.RoomConfig[chat]{
					Tick:  func(c *chat, _ time.Duration) { reach(c.room, "tick") },
					Join:  func(c *chat, _ *evenstep.Member) error { reach(c.room, "join"); return nil },
					Away:  func(c *chat, _ *evenstep.Member) { reach(c.room, "away") },
					Back:  func(c *chat, _ *evenstep.Member, _ bool) { reach(c.room, "back") },
					Leave: func(c *chat, _ *evenstep.Member, _ error) { reach(c.room, "leave") },
				})
				onRoomDo(kind, func(m *evenstep.Member, _ string) error {
					room := m.Room()
					doomed.Store(room)
					room.After(0, func() { reach(room, "timer") })
					room.Go(func(context.Context) error { return nil }, func(error) { reach(room, "done") })
					reach(room, "handler")
					return nil
				})
				ann, bob := r.login("ann"), r.login("bob")
				seat := ann.join("chat")
				safe, err := ann.CreateRoom(t.Context(), client.RoomOptions{Kind: "chat"})
				must(t, err)
				_, _ = do(seat, "doom") // whether these fail depends on where the panic is
				_ = bob.tryJoin(client.JoinOptions{RoomID: seat.RoomID()})
				bob.link.Cut()
				settle()
				bob.Close()

				ann.inbox.want("left internal")
				say(t, safe, "the other room lives")
				ann.inbox.want("the other room lives")
				r.events.want() // no Close on a state that may be half changed
				r.wantMetric(`panics_total{in="room"}`, 1)
				r.wantMetric("rooms", 1)
				r.wantMetric("seats", 1)
			})
		})
	}
}

func TestRoomWhoseNewFailsIsRefusedAndForgotten(t *testing.T) {
	for want, fail := range map[*wire.Error]func() error{
		errNoGold:        func() error { return errNoGold },
		wire.ErrInternal: func() error { panic("in New") },
	} {
		simulate(t, func(t *testing.T) {
			r := newRig(t, evenstep.Config{})
			kind := r.defineChat(evenstep.RoomConfig[chat]{New: func(*evenstep.Room) (*chat, error) { return nil, fail() }})
			ann := r.login("ann")
			wantError(t, ann.tryJoin(client.JoinOptions{Kind: "chat"}), want)
			_, err := kind.Create(t.Context(), evenstep.RoomOptions{Permanent: true})
			wantError(t, err, want)
			ann.Close()
			r.events.want()
			r.wantNothingLeft()
		})
	}
}

func TestGameCallsARoomThatClientsCannot(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{})
		evenstep.OnServerCall(kind, func(c *chat, req *testpb.DoReq) (*testpb.DoRsp, error) {
			switch req.Text {
			case "refuse":
				return nil, errNoGold
			case "slow":
				time.Sleep(time.Second)
			case "panic":
				panic("in a server call")
			}
			return &testpb.DoRsp{Text: fmt.Sprint(c.room.Len(), " here")}, nil
		})
		seat := r.login("ann").join("chat")
		call := func(text string, patience time.Duration) (string, error) {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			rsp, err := evenstep.CallRoom(ctx, r.srv, seat.RoomID(), &testpb.DoReq{Text: text})
			settle()
			return rsp.GetText(), err
		}
		text, err := call("count", time.Minute)
		must(t, err)
		wantEqual(t, "response", text, "1 here")
		wantDoError(t, seat, "count", wire.ErrUnknownMessage)
		_, err = evenstep.CallRoom(t.Context(), r.srv, seat.RoomID(), &testpb.EchoReq{})
		wantError(t, err, wire.ErrUnknownMessage)
		if _, err = call("slow", time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("an impatient call returned %v", err)
		}
		_, err = call("refuse", time.Minute)
		wantError(t, err, errNoGold)
		_, err = call("panic", time.Minute)
		wantError(t, err, wire.ErrInternal)
		_, err = call("count", time.Minute)
		wantError(t, err, wire.ErrNoRoom)
	})
}
