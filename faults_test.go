package evenstep_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

// Each test here rules out a kind of fault that other game servers have
// shipped. Those of proxies and of shutdown are with their topics.

func TestCleanUpOfASilentLinkLeavesTheResumedSessionAlone(t *testing.T) {
	for _, scheme := range []string{"tcp", "ws"} {
		t.Run(scheme, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				r.defineChat(evenstep.RoomConfig[chat]{})
				ann := r.player(client.Config{URL: scheme + "://game.test:1", Token: "ann"}).connect()
				seat := ann.join("chat")
				ann.link.Abandon()
				say(t, seat, "into the void")
				ann.Wake()
				pass(4 * time.Second)
				ann.states.want("resuming timeout", "connected")

				pass(10 * time.Minute) // past every timer of the old connection
				say(t, seat, "afterwards")
				ann.inbox.want("into the void", "afterwards")
				ann.states.want()
				r.events.want("join ann")
				r.wantMetric(`connections_closed_total{reason="evenstep.superseded"}`, 1)
				r.wantMetric("connections", 1)
			})
		})
	}
}

func TestNewLoginWinsAtOnceOverAStalledOne(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.recordNotes()
		r.onDo(func(ctx context.Context, _ *evenstep.Session, _ string) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		})
		old := r.login("ann")
		call := old.doLater("blocks")
		say(t, old, "waiting in the server")
		settle()
		old.link.Silence(netsim.Both)
		say(t, old, "waiting in the network")
		must(t, r.srv.Session("ann").Send(&testpb.Note{Padding: make([]byte, 200<<10)})) // blocks the writer

		start := time.Now()
		fresh := r.login("ann")
		wantBetween(t, "time to log in", time.Since(start), 0, 4*rtt)
		old.link.Restore()
		old.states.want("closed replaced")
		wantError(t, <-call, wire.ErrOutcomeUnknown)
		say(t, fresh, "from the new")
		r.events.want("from the new")
	})
}

func TestClientsThatCloseDuringASlowLoginLeaveNothingBehind(t *testing.T) {
	simulate(t, func(t *testing.T) {
		// Neither hook heeds its context, so each runs on after its client has gone.
		r := newRig(t, evenstep.Config{Auth: evenstep.AuthFunc(func(ctx context.Context, login evenstep.Login) (evenstep.Identity, error) {
			time.Sleep(100 * time.Millisecond)
			return tokenIsUser(ctx, login)
		})})
		var loads, saves atomic.Int32
		evenstep.DefineData(r.srv,
			func(context.Context, *evenstep.Session) (*int, error) {
				time.Sleep(100 * time.Millisecond)
				loads.Add(1)
				return nil, nil
			},
			func(context.Context, *evenstep.Session, *int) error { saves.Add(1); return nil })
		random := rand.New(rand.NewPCG(1, 2))
		for i := range 300 {
			p := r.peer()
			p.write(hello(), loginAs(strconv.Itoa(i/3)))
			// Whole tens of milliseconds also hit the very instants at which the hooks return.
			time.AfterFunc(time.Duration(random.IntN(30))*10*time.Millisecond, func() { _ = p.conn.Close() })
		}
		pass(11 * time.Second) // the login timeout, not the resume window
		r.wantNothingLeft()
		wantEqual(t, "saves", saves.Load(), loads.Load())
		wantBetween(t, "logins that got through", r.metric("logins_total"), 1, float64(loads.Load()-1))
	})
}

func TestOverflowInAnOutageIsAResyncAndNeverAGap(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{
			Limits:   evenstep.Limits{MessageBytes: 4 << 10, QueuedBytes: 128 << 10},
			OnResync: func(_ context.Context, s *evenstep.Session) { _ = s.Send(&testpb.Note{Text: "snapshot"}) },
		})
		r.recordNotes()
		ann := r.login("ann")
		random := rand.New(rand.NewPCG(3, 4))
		exchange := func() {
			for i, text := range counting(200) {
				if i%10 == 0 {
					ann.link.CutAfter(netsim.Both, 1+random.IntN(300))
				}
				say(t, ann, text)
				r.push("ann", text)
				pass(200 * time.Millisecond)
			}
			pass(10 * time.Second)
			ann.inbox.want(counting(200)...)
			r.events.want(counting(200)...)
		}
		exchange()

		ann.goOffline()
		call := ann.doLater("in flight")
		var err error
		for err == nil {
			err = r.srv.Session("ann").Send(&testpb.Note{Text: "doomed", Padding: make([]byte, 1000)})
		}
		wantError(t, err, wire.ErrQueueFull)
		wantError(t, r.srv.Session("ann").Send(&testpb.Note{Text: "past the gap"}), wire.ErrQueueFull)
		ann.goOnline()
		ann.inbox.want("resync", "snapshot")
		wantError(t, <-call, wire.ErrOutcomeUnknown)
		exchange()
		r.wantMetric("logins_total", 1)
		wantBetween(t, "resumes", r.metric(`resumes_total{result="resumed"}`), 20, 80)
	})
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestPlayersWhoStopReadingAreClosedAndHarmNobody(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const queue, ticks = 96 << 10, 100
		r := newRig(t, evenstep.Config{Limits: evenstep.Limits{MessageBytes: 16 << 10, QueuedBytes: queue}})
		kind := r.defineChat(evenstep.RoomConfig[chat]{TickRate: 10})
		onRoomDo(kind, func(m *evenstep.Member, text string) error {
			return m.Room().Broadcast(&testpb.Note{Text: text, Padding: make([]byte, 10<<10)})
		})
		var healthy []*player
		var seat *client.Seat
		var deaf []*peer
		for i, user := range counting(100) {
			if i < 70 {
				healthy = append(healthy, r.login(user))
				seat = healthy[i].join("chat")
				continue
			}
			p := r.peer().login(user)
			p.write(p.numbered(&syspb.RoomJoinReq{Kind: "chat"}))
			deaf = append(deaf, p)
		}
		before := heapBytes()
		for _, text := range counting(ticks) {
			for _, p := range deaf {
				_, _ = p.conn.Write(p.numbered(&testpb.EchoReq{})) // fails once it is closed
			}
			start := time.Now()
			mustDo(t, seat, text)
			wantEqual(t, "time of a call", time.Since(start), rtt)
			pass(100*time.Millisecond - rtt)
		}
		// The deaf were sent 30 MiB.
		wantBetween(t, "growth of the heap", max(heapBytes()-before, 0), 0, 100*queue+6<<20)
		r.wantMetric(`connections_closed_total{reason="evenstep.too_slow"}`, 30)
		r.wantMetric("connections", 70)
		for _, p := range healthy {
			p.inbox.want(counting(ticks)...)
			wantEqual(t, "changes of state", len(p.states.take()), 0)
		}
	})
}

func TestClientThatNeverAcknowledgesIsToldItIsTooSlow(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		p := r.peer().login("ann")
		for r.srv.Session("ann").Send(&testpb.Note{Padding: make([]byte, 10<<10)}) == nil {
		}
		p.wantClose(wire.ErrTooSlow, false)
	})
}

func TestFiveThousandMessagesInOneTickAllArrive(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		onRoomDo(r.defineChat(evenstep.RoomConfig[chat]{TickRate: 20}), func(m *evenstep.Member, _ string) (err error) {
			for _, text := range counting(5000) {
				err = errors.Join(err, m.Room().Broadcast(&testpb.Note{Text: text, Padding: make([]byte, 32)}))
			}
			return err
		})
		ann, bob := r.login("ann"), r.player(client.Config{URL: "ws://game.test", Token: "bob"}).connect()
		bob.join("chat")
		mustDo(t, ann.join("chat"), "")
		for _, p := range []*player{ann, bob} {
			p.inbox.want(counting(5000)...)
			p.states.want()
		}
	})
}

func TestBothEndsNoticeSilenceInTime(t *testing.T) {
	const timeout = 15 * time.Second
	for name, c := range map[string]struct {
		direction netsim.Direction
		within    time.Duration
	}{
		"up":   {netsim.Up, timeout},
		"both": {netsim.Both, timeout},
		// The server hears the client until that gives up and closes.
		"down": {netsim.Down, timeout + rtt},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				r := newRig(t, evenstep.Config{})
				ann := r.login("ann")
				pass(time.Minute + time.Second)
				ann.link.Silence(c.direction)
				pass(timeout - 6*time.Second)
				wantEqual(t, "state before the timeout", ann.State(), client.Connected)
				wantEqual(t, "away before the timeout", r.srv.Session("ann").Away(), false)
				pass(c.within - timeout + 6*time.Second)
				wantEqual(t, "away", r.srv.Session("ann").Away(), true)
				ann.states.want("resuming timeout")
				ann.goOnline()
				ann.echo("back")
				r.wantMetric("logins_total", 1)
			})
		})
	}
}

func TestLargeMessageOnASlowLinkIsNotTakenForSilence(t *testing.T) {
	for _, scheme := range schemes {
		t.Run(scheme, func(t *testing.T) {
			simulate(t, func(t *testing.T) {
				serverTLS, clientTLS := newTLS(t)
				r := newRig(t, evenstep.Config{TLS: serverTLS, AllowPlaintext: true})
				ann := r.player(client.Config{URL: scheme + "://game.test:1", Token: "ann", TLS: clientTLS}).connect()
				ann.link.SetProfile(netsim.Profile{RTT: rtt, Up: 4000, Down: 4000})
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				start := time.Now()
				rsp, err := client.Call(ctx, ann.Client, &testpb.EchoReq{Text: strings.Repeat("x", 200_000)})
				must(t, err)
				wantEqual(t, "length", len(rsp.Text), 200_000)
				wantBetween(t, "time there and back", time.Since(start), 2*45*time.Second, 2*time.Minute)
				ann.states.want()
			})
		})
	}
}

func TestBuyWaitsForTheSlowSellBeforeIt(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		random := rand.New(rand.NewPCG(5, 6))
		r.onDo(func(_ context.Context, _ *evenstep.Session, text string) (string, error) {
			if strings.HasPrefix(text, "sell") {
				time.Sleep(time.Duration(random.IntN(3000)) * time.Millisecond)
			}
			r.events.add("%s", text)
			return "", nil
		})
		kind := r.defineChat(evenstep.RoomConfig[chat]{Away: func(*chat, *evenstep.Member) {}, Back: func(*chat, *evenstep.Member, bool) {}})
		onRoomDo(kind, func(_ *evenstep.Member, text string) error {
			r.events.add("%s", text)
			return nil
		})
		ann := r.login("ann")
		seat := ann.join("chat")
		want := []string{"join ann"}
		var calls []<-chan error
		for i := range 20 {
			sell, buy, equip := fmt.Sprint("sell ", i), fmt.Sprint("buy ", i), fmt.Sprint("equip in the room ", i)
			calls = append(calls, ann.doLater(sell), ann.doLater(buy), later(func() error { _, err := do(seat, equip); return err }))
			want = append(want, sell, buy, equip)
			if i == 10 {
				pass(rtt)
				ann.link.Cut()
			}
		}
		for _, call := range calls {
			must(t, <-call)
		}
		r.events.want(want...)
	})
}

func TestJoiningAClosingRoomGetsAPromptAnswer(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{Close: func(*chat, context.Context) error { time.Sleep(20 * time.Second); return nil }})
		// The loop is busy, so the first joins are already on their way when it closes.
		onRoomDo(kind, func(m *evenstep.Member, _ string) error { time.Sleep(rtt); m.Room().Close(); return nil })
		ann, bob, cat := r.login("ann"), r.login("bob"), r.login("cat")
		seat := ann.join("chat")
		byID := client.JoinOptions{RoomID: seat.RoomID()}

		start := time.Now()
		var joins sync.WaitGroup
		joins.Go(func() { _, _ = do(seat, "close") })
		pass(time.Millisecond)
		racing := later(func() error { return bob.tryJoin(byID) })
		if other := cat.join("chat"); other.RoomID() == seat.RoomID() {
			t.Error("a join by kind got the closing room")
		}
		wantError(t, <-racing, wire.ErrRoomClosed)
		wantError(t, bob.tryJoin(byID), wire.ErrRoomClosed) // while it saves
		wantBetween(t, "time to both answers", time.Since(start), 0, 4*rtt)
		joins.Wait()

		pass(21 * time.Second)
		wantError(t, bob.tryJoin(byID), wire.ErrNoRoom)
		r.wantMetric("rooms", 1)
		r.wantMetric("seats", 1)
	})
}
