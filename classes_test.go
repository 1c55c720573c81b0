package evenstep_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/latest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/wire"
)

type sender interface{ Send(wire.Message) error }

const units = 4

// A flow sends numbered values of every class one way, and holds what arrives
// to each class's promise.
type flow struct {
	t    *testing.T
	name string

	mu            sync.Mutex
	sent, got     tally
	emotes        map[uint64]bool
	movesReceived int
}

type tally struct {
	moves, stances      [units]uint64
	emotes, notes, news uint64
}

func (f *flow) next(rng *rand.Rand) wire.Message {
	f.mu.Lock()
	defer f.mu.Unlock()
	count := func(n *uint64) uint64 { *n++; return *n }
	unit, size := rng.Uint64N(units), 0
	if rng.IntN(20) == 0 {
		size = 3000
	}
	switch rng.IntN(5) {
	case 0:
		return &testpb.Move{Unit: unit, Number: count(&f.sent.moves[unit]), Padding: make([]byte, size)}
	case 1:
		return &testpb.Stance{Unit: unit, Number: count(&f.sent.stances[unit]), Padding: make([]byte, size)}
	case 2:
		return &testpb.Emote{Number: count(&f.sent.emotes)}
	case 3:
		return &testpb.Note{Number: count(&f.sent.notes), Padding: make([]byte, 6*size)}
	}
	return &testpb.News{Number: count(&f.sent.news), Padding: make([]byte, 12*size)}
}

func (f *flow) receive(msg wire.Message) {
	f.mu.Lock()
	defer f.mu.Unlock()
	check := func(ok bool, last *uint64, number uint64) {
		if !ok {
			f.t.Errorf("%s: %s %d came after %d", f.name, msg.WireType().Name, number, *last)
		}
		*last = number
	}
	switch m := msg.(type) {
	case *testpb.Move:
		check(m.Number > f.got.moves[m.Unit], &f.got.moves[m.Unit], m.Number)
		f.movesReceived++
	case *testpb.Stance:
		check(m.Number > f.got.stances[m.Unit], &f.got.stances[m.Unit], m.Number)
	case *testpb.Emote:
		check(!f.emotes[m.Number], &f.got.emotes, m.Number)
		f.emotes[m.Number] = true
	case *testpb.Note:
		check(m.Number == f.got.notes+1, &f.got.notes, m.Number)
	case *testpb.News:
		check(m.Number == f.got.news+1, &f.got.news, m.Number)
	}
}

func (f *flow) wantSettled() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.got.stances != f.sent.stances || f.got.notes != f.sent.notes || f.got.news != f.sent.news || min(f.movesReceived, len(f.emotes)) < 10 {
		f.t.Errorf("%s: sent %+v, got %+v with %d moves and %d emotes", f.name, f.sent, f.got, f.movesReceived, len(f.emotes))
	}
}

type flows struct{ toSession, toRoom, fromSession, fromRoom flow }

// route feeds one type to the flows. The client's part must wait for the client.
func route[Msg any, PMsg wire.Pointer[Msg]](r *rig, kind evenstep.RoomKind[chat], fs *flows) func(*player) {
	evenstep.HandleNotify(r.srv, func(_ context.Context, _ *evenstep.Session, msg PMsg) error { fs.toSession.receive(msg); return nil })
	evenstep.On(kind, func(_ *chat, _ *evenstep.Member, msg PMsg) error { fs.toRoom.receive(msg); return nil })
	return func(p *player) {
		client.On(p.Client, func(msg PMsg, from *client.Seat) {
			if from == nil {
				fs.fromSession.receive(msg)
			} else {
				fs.fromRoom.receive(msg)
			}
		})
	}
}

func TestEveryClassKeepsItsPromiseOnABadNetwork(t *testing.T) {
	for seed := range uint64(8) {
		noLane := seed%4 == 0
		t.Run(fmt.Sprintf("seed %d, lane %t", seed, !noLane), func(t *testing.T) {
			simulate(t, func(t *testing.T) { testPromises(t, seed, noLane) })
		})
	}
}

func testPromises(t *testing.T, seed uint64, noLane bool) {
	const steps, gap = 600, 50 * time.Millisecond
	r := newRig(t, evenstep.Config{Limits: evenstep.Limits{QueuedBytes: 8 << 20}})
	r.net = netsim.New(seed)
	fs := new(flows)
	all := map[string]*flow{"to the session": &fs.toSession, "to the room": &fs.toRoom, "from the session": &fs.fromSession, "from the room": &fs.fromRoom}
	for name, f := range all {
		f.t, f.name, f.emotes = t, name, make(map[uint64]bool)
	}
	var member *evenstep.Member
	roomRNG, ticks := rand.New(rand.NewPCG(seed, 1)), 0
	kind := evenstep.DefineRoom(r.srv, "chat", evenstep.RoomConfig[chat]{
		Join: func(_ *chat, m *evenstep.Member) error { member = m; return nil },
		Tick: func(*chat, time.Duration) {
			if ticks++; member == nil || ticks > steps {
				return
			}
			send := member.Send
			if ticks%2 == 0 {
				send = member.Room().Broadcast
			}
			if err := send(fs.fromRoom.next(roomRNG)); err != nil {
				t.Error(err)
			}
		},
	})
	subscriptions := []func(*player){
		route[testpb.Move](r, kind, fs), route[testpb.Stance](r, kind, fs), route[testpb.Emote](r, kind, fs),
		route[testpb.Note](r, kind, fs), route[testpb.News](r, kind, fs),
	}
	p := r.withLane().player(client.Config{Token: "ann", NoLane: noLane})
	for _, subscribe := range subscriptions {
		subscribe(p)
	}
	seat, session := p.connect().join("chat"), r.srv.Session("ann")

	bad := netsim.Profile{RTT: 100 * time.Millisecond, Jitter: 60 * time.Millisecond, Loss: 0.1, Duplicate: 0.1, Reorder: 0.1}
	p.link.SetProfile(bad)
	rng := rand.New(rand.NewPCG(seed, 2))
	for range steps {
		must(t, p.Send(fs.toSession.next(rng)))
		must(t, seat.Send(fs.toRoom.next(rng)))
		must(t, session.Send(fs.fromSession.next(rng)))
		switch n := rng.IntN(300); {
		case n < 2:
			p.link.Cut()
		case n < 4:
			p.link.Rebind()
		case n < 5:
			p.link.Move()
		case n < 8:
			bad.BlockUDP = !bad.BlockUDP
			p.link.SetProfile(bad)
		}
		pass(gap)
	}
	pass(90 * time.Second)
	for _, f := range all {
		f.wantSettled()
	}
	wantEqual(t, "a resync", slices.Contains(p.inbox.take(), "resync"), false)
}

// withAndWithoutLane gives test a rig on which to register and log in.
func withAndWithoutLane(t *testing.T, config evenstep.Config, test func(t *testing.T, r *rig)) {
	t.Run("lane", func(t *testing.T) { simulate(t, func(t *testing.T) { test(t, newRig(t, config).withLane()) }) })
	t.Run("stream", func(t *testing.T) { simulate(t, func(t *testing.T) { test(t, newRig(t, config)) }) })
}

// sendApart keeps the sender from replacing any of n values of two keys.
func sendApart(t *testing.T, to sender, n uint64) {
	for i := range n {
		must(t, to.Send(&testpb.Move{Unit: i % 2, Number: i}))
		pass(10 * time.Millisecond)
	}
	settle()
}

func TestValuesThatWaitForAHandlerAreReplaced(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		release := make(chan struct{})
		evenstep.HandleNotify(r.srv, func(_ context.Context, _ *evenstep.Session, m *testpb.Move) error {
			<-release
			r.events.add("%d", m.Number)
			return nil
		})
		p := r.login("ann")
		sendApart(t, p, 11)
		p.echo("control passes a slow realtime handler")
		close(release)
		r.events.want("0", "9", "10")
		wantEqual(t, "replaced", r.dropped("replaced"), 8)
	})
}

func TestValuesThatWaitForACallbackAreReplaced(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		p, release := r.login("ann"), make(chan struct{})
		client.On(p.Client, func(m *testpb.Move, _ *client.Seat) {
			<-release
			p.inbox.add("%d", m.Number)
		})
		sendApart(t, r.srv.Session("ann"), 11)
		close(release)
		p.inbox.want("0", "9", "10")
		wantEqual(t, "replaced", p.Stats().Dropped, 8)
	})
}

func TestValueSentAfterAResyncFollowsOnResync(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{ResumeWindow: time.Second})
		p, release := r.login("ann"), make(chan struct{})
		client.On(p.Client, func(m *testpb.Move, _ *client.Seat) {
			<-release
			p.inbox.add("%d", m.Number)
		})
		sendApart(t, r.srv.Session("ann"), 2)
		p.goOffline()
		pass(5 * time.Second)
		p.goOnline()
		must(t, r.srv.Session("ann").Send(&testpb.Move{Unit: 1, Number: 9}))
		settle()
		close(release)
		p.inbox.want("0", "1", "resync", "9")
	})
}

func TestValuesThatWaitForTheLinkAreReplaced(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		moves := collectOnServer[testpb.Move](r)
		p := r.login("ann")
		p.link.SetProfile(netsim.Profile{RTT: rtt, Up: 100_000, Queue: time.Second})
		const n = 500 // ten times what the link takes
		for i := range uint64(n) {
			must(t, p.Send(&testpb.Move{Number: i, Padding: make([]byte, 10_000)}))
			pass(10 * time.Millisecond)
		}
		pass(2 * time.Second)
		got := moves.take()
		wantBetween(t, "moves", len(got), 25, 70)
		wantEqual(t, "the last", got[len(got)-1].Number, n-1)
	})
}

func TestWithoutAPathRealtimeIsDroppedAndSoftWaits(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		p := r.login("ann")
		moves, stances := collect[testpb.Move](p), collect[testpb.Stance](p)
		p.goOffline()
		pass(4 * time.Second)
		for i := range uint64(3) {
			must(t, r.srv.Session("ann").Send(&testpb.Move{Number: i}))
			must(t, r.srv.Session("ann").Send(&testpb.Stance{Number: i}))
		}
		p.goOnline()
		got := stances.take()
		wantEqual(t, "only the last stance", len(got) == 1 && got[0].Number == 2, true)
		wantEqual(t, "moves", len(moves.take()), 0)
		wantEqual(t, "no_path", r.dropped("no_path"), 3)
		wantEqual(t, "replaced", r.dropped("replaced"), 2)
	})
}

func TestSoftKeysAreCappedAndDieWithTheirSeat(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		var got tray[uint64]
		evenstep.On(r.defineChat(evenstep.RoomConfig[chat]{}), func(_ *chat, _ *evenstep.Member, s *testpb.Stance) error {
			got.add(s.Unit)
			return nil
		})
		p := r.login("ann")
		seat := p.join("chat")
		for unit := range uint64(latest.MaxSoftSlots) {
			must(t, seat.Send(&testpb.Stance{Unit: unit}))
		}
		wantError(t, seat.Send(&testpb.Stance{Unit: latest.MaxSoftSlots}), wire.ErrTooManyKeys)
		must(t, seat.Send(&testpb.Stance{Unit: 0}))

		// Ten times the rate limit's burst, and yet an honest client.
		pass(time.Minute)
		p.states.want()
		wantEqual(t, "keys that came", len(slices.Compact(slices.Sorted(slices.Values(got.take())))), latest.MaxSoftSlots)

		must(t, seat.Leave(t.Context()))
		must(t, p.join("chat").Send(&testpb.Stance{Unit: latest.MaxSoftSlots}))
		settle()
		wantEqual(t, "keys of the new seat", len(got.take()), 1)
	})
}

func TestNothingOfASeatComesBeforeItsJoinOrAfterItsLeave(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		seated := make(map[*evenstep.Member]bool)
		kind := r.defineChat(evenstep.RoomConfig[chat]{
			Join:     func(_ *chat, m *evenstep.Member) error { seated[m] = true; return m.Send(&testpb.Stance{}) },
			Leave:    func(_ *chat, m *evenstep.Member, _ error) { delete(seated, m) },
			Tick:     func(c *chat, _ time.Duration) { _ = c.room.Broadcast(&testpb.Move{}) },
			TickRate: 100,
		})
		evenstep.On(kind, func(_ *chat, m *evenstep.Member, _ *testpb.Move) error {
			if !seated[m] {
				t.Error("the room got a move from no member")
			}
			return nil
		})
		path := r.link()
		path.SetProfile(netsim.Profile{RTT: 100 * time.Millisecond, Jitter: 80 * time.Millisecond, Reorder: 0.3})
		var held *client.Seat
		c := client.New(client.Config{
			URL: "game.test:7470", Token: "ann", Dial: path.Dial,
			OnJoined: func(s *client.Seat) { held = s }, OnLeft: func(*client.Seat, error) { held = nil },
		})
		defer c.Close()
		var greetings tray[bool]
		client.On(c, func(_ *testpb.Stance, from *client.Seat) { greetings.add(from == held) })
		client.On(c, func(_ *testpb.Move, from *client.Seat) {
			if from != held {
				t.Error("the client got a move from no seat")
			}
			_ = from.Send(&testpb.Move{}) // fails once the seat has ended
		})
		must(t, c.Connect(t.Context()))
		for range 10 {
			seat, err := c.Join(t.Context(), client.JoinOptions{Kind: "chat"})
			must(t, err)
			pass(time.Second)
			wantEqual(t, "greeted once, in its seat", slices.Equal(greetings.take(), []bool{true}), true)
			must(t, seat.Leave(t.Context()))
		}
	})
}

func TestRealtimePassesASlowControlHandler(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		sendBack[testpb.Move](r)
		r.onDo(func(context.Context, *evenstep.Session, string) (string, error) {
			time.Sleep(time.Minute)
			return "", nil
		})
		m := r.mover("ann")
		slow := m.doLater("")
		wantEqual(t, "share of moves", m.play(time.Second), 1)
		must(t, <-slow)
	})
}

func TestRealtimeHasRateLimitsOfItsOwn(t *testing.T) {
	config := evenstep.Config{Limits: evenstep.Limits{RealtimeRate: wire.Rate{PerSecond: 10, Burst: 20}}}
	withAndWithoutLane(t, config, func(t *testing.T, r *rig) {
		emotes, taunts := collectOnServer[testpb.Emote](r), collectOnServer[testpb.Taunt](r)
		p := r.login("ann")
		burst := func(n int, msg wire.Message) {
			for range n {
				must(t, p.Send(msg))
			}
			settle()
		}
		burst(5, &testpb.Taunt{})
		wantEqual(t, "taunts", len(taunts.take()), 2)
		pass(3 * time.Second)
		burst(150, &testpb.Emote{})
		wantEqual(t, "emotes", len(emotes.take()), 20)
		wantEqual(t, "rate_limited", r.dropped("rate_limited"), 133)
		p.echo("control has its own budget")
		burst(150, &testpb.Emote{})
		wantError(t, p.Err(), wire.ErrAbuse)
	})
}

func TestSessionEndsOnlyAfterItsRealtimeHandler(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var r *rig
		r = newRig(t, evenstep.Config{OnEnd: func(*evenstep.Session, error) { r.events.add("end") }}).withLane()
		release := make(chan struct{})
		evenstep.HandleNotify(r.srv, func(context.Context, *evenstep.Session, *testpb.Move) error {
			<-release
			r.events.add("moved")
			return nil
		})
		sendApart(t, r.login("ann"), 2)
		r.srv.Session("ann").Kick(nil)
		r.events.want()
		close(release)
		r.events.want("moved", "end")
		r.wantNothingLeft()
	})
}

func TestSoftSlowsDownOnAWeakLink(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		up := collectOnServer[testpb.Stance](r)
		p := r.login("ann")
		down := collect[testpb.Stance](p)
		for _, c := range []struct {
			rtt       time.Duration
			perSecond int
		}{{rtt, 20}, {600 * time.Millisecond, 2}, {rtt, 20}} {
			p.link.SetProfile(netsim.Profile{RTT: c.rtt})
			for i := range 1100 {
				if i == 1000 {
					up.take()
					down.take()
				}
				must(t, p.Send(&testpb.Stance{}))
				must(t, r.srv.Session("ann").Send(&testpb.Stance{}))
				pass(20 * time.Millisecond)
			}
			wantBetween(t, "stances up", len(up.take()), 2*c.perSecond-1, 2*c.perSecond+1)
			wantBetween(t, "stances down", len(down.take()), 2*c.perSecond-1, 2*c.perSecond+1)
		}
	})
}

func TestNoticesYield(t *testing.T) {
	withAndWithoutLane(t, evenstep.Config{}, func(t *testing.T, r *rig) {
		sendBack[testpb.Move](r)
		m := r.mover("ann")
		news := collect[testpb.News](m.player)
		m.link.SetProfile(netsim.Profile{RTT: rtt, Down: 100_000, SendBuffer: 1 << 20})
		for range 3 {
			must(t, r.srv.Session("ann").Send(&testpb.News{Padding: make([]byte, 200_000)}))
		}
		for range 4 {
			start := time.Now()
			m.echo("passes")
			wantBetween(t, "a call behind 6 s of notices", time.Since(start), rtt, 700*time.Millisecond)
		}
		wantBetween(t, "share of moves", m.play(2*time.Second), 0.5, 1)
		m.link.Cut() // in the middle of one
		pass(10 * time.Second)
		wantEqual(t, "notices", len(news.take()), 3)
	})
}
