package evenstep_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestASeatDoesNotOutliveAUserWhoWasTakenDuringAPartition(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		east, west, game := f.start("east", asGateway), f.start("west", asGateway), f.start("game", asGame)
		old := f.login("ann", east)
		old.join("chat")
		east.cutOff()
		game.cutOff()
		pass(3 * leaseTTL)
		wantAnswer(t, old, "on", "on on game")
		ann := f.login("ann", west)
		east.heal()
		game.heal()
		settle()
		wantError(t, old.Err(), wire.ErrReplaced)
		ann.Close()
		pass(2 * time.Minute)
		f.wantNothingLeft()
	})
}

func TestWhatIsTakenWhileItsNodeStallsInTakingItDoesNotBegin(t *testing.T) {
	// The node stalls for longer than its lease, and meanwhile does what is given.
	stall := func(f *simFleet, meanwhile func()) {
		f.acquired = func(n *simNode) {
			f.acquired = nil
			n.cutOff()
			time.Sleep(leaseTTL + hop)
			meanwhile()
			n.heal()
			time.Sleep(hop)
		}
	}
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		east, west := f.start("east", asGateway), f.start("west", asGateway)
		stall(f, func() { _ = f.player("ann", west).tryConnect(time.Second) })
		_ = f.player("ann", east).tryConnect(time.Minute)
		settle()
		wantEqual(t, "sessions", len(east.srv.Sessions())+len(west.srv.Sessions()), 1)
	})
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		a, b := f.start("a", asGame), f.start("b", asGame)
		stall(f, func() { _, _ = b.kind.Create(t.Context(), harbour) })
		_, _ = a.kind.Create(t.Context(), harbour)
		settle()
		wantEqual(t, "rooms", a.metric("rooms")+b.metric("rooms"), 1)
	})
}

func TestARoomSendsPlainlyToAGatewayWithANewerCodec(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.hooks = func(_ *simNode, config *evenstep.RoomConfig[scroll]) {
			config.Join = func(_ *scroll, m *evenstep.Member) error {
				defer m.Room().Flush()
				return m.Room().Broadcast(&testpb.Note{Text: strings.Repeat("x", 4000)})
			}
		}
		gateway, game := f.start("gateway", asGateway), f.start("game", asGame)
		_, err := game.kind.Create(t.Context(), harbour)
		must(t, err)
		_, err = gateway.call(game, "sit", `{"RoomID":"harbour","Visitor":{"User":"ann","News":1,"Live":true,"Codec":7}}`)
		must(t, err)
	})
}

func TestAFrozenNodeIsGivenUpSoonAfterItsLease(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		gateway, frozen := f.start("gateway", asGateway), f.start("frozen", asBoth)
		ann, bob := f.login("ann", gateway), f.login("bob", gateway)
		ann.join("chat")
		f.login("cat", frozen)
		frozen.freeze()
		began := time.Now()
		join := later(func() error { return bob.tryJoin(client.JoinOptions{Kind: "chat"}) })
		f.start("other", asGame)
		f.login("cat", gateway)
		must(t, <-join)
		ann.inbox.want("left room_lost")
		wantBetween(t, "the wait", time.Since(began), leaseTTL, leaseTTL+3500*time.Millisecond)
	})
}

func TestARoutedHandlerRunsOnceWhateverItsError(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.game = func(n *simNode) {
			n.onDo(func(context.Context, *evenstep.Session, string) (string, error) {
				f.events.add("ran")
				return "", wire.ErrUnavailable
			})
		}
		shop := fleet.Node{Game: true, Modules: []uint8{new(testpb.DoReq).WireType().ID.Module()}}
		gateway := f.start("gateway", asGateway)
		f.start("a", shop)
		f.start("b", shop)
		wantDoError(t, f.login("ann", gateway).Client, "", wire.ErrUnavailable)
		f.events.want("ran")
	})
}

func TestAJoinHookMaySendMoreThanATrunkTakesAtOnce(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		const size, count = 200 << 10, 48
		f.config.Limits.QueuedBytes = 2 * size * count
		f.hooks = func(_ *simNode, config *evenstep.RoomConfig[scroll]) {
			config.Join = func(_ *scroll, m *evenstep.Member) error {
				for range count {
					_ = m.Send(&testpb.Note{Text: strings.Repeat("x", size)})
				}
				return m.Room().Broadcast(&testpb.Note{Text: "last"})
			}
		}
		gateway := f.start("gateway", asGateway)
		f.start("game", asGame)
		ann := f.login("ann", gateway)
		ann.join("chat")
		settle()
		notes := ann.inbox.take()
		wantEqual(t, "notes", len(notes), count+1)
		wantEqual(t, "the last two", fmt.Sprint(len(notes[count-1]), notes[count]), fmt.Sprint(size, "last"))
	})
}

func TestClientsArgumentsDoNotHideANodesRoomsFromAJoin(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		f.hooks = func(_ *simNode, config *evenstep.RoomConfig[scroll]) { config.Copies = true }
		gateway, game := f.start("gateway", asGateway), f.start("game", asGame)
		for range 1800 {
			_, err := game.kind.Create(t.Context(), evenstep.RoomOptions{Args: &testpb.Note{Text: strings.Repeat("x", 4000)}})
			must(t, err)
		}
		answer, err := gateway.call(game, "survey", `{"Kind":"chat","Users":["ann"]}`)
		must(t, err)
		wantBetween(t, "bytes for one join", len(answer), 1, 256<<10)
	})
}

func (n *simNode) call(to *simNode, method, body string) ([]byte, error) {
	trunk, err := n.Trunk(n.t.Context(), to.id)
	must(n.t, err)
	return trunk.Call(n.t.Context(), method, []byte(body))
}

func TestNodesKeepTheOldestOnesTimeAndNeverStep(t *testing.T) {
	simulateFleet(t, func(t *testing.T, f *simFleet) {
		oldest := f.start("oldest", asGame)
		for _, misset := range []time.Duration{time.Hour, -time.Hour} {
			n := f.enlist("skewed", asGateway, misset)
			apart := func() time.Duration { return n.srv.Now().Sub(oldest.srv.Now()) }
			wantBetween(t, "the difference at the start", apart(), -hop, hop)
			n.link()
			n.srv.Misset(misset / 36_000)
			for range 300 {
				const step = 100 * time.Millisecond
				before := n.srv.Now()
				pass(step)
				wantBetween(t, "a step of the clock", n.srv.Now().Sub(before), step*99/100, step*101/100)
			}
			wantBetween(t, "the difference after a drift", apart(), -hop, hop)
		}
	})
}

func TestChurnAcrossAFleetLeavesNothingBehind(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulateFleet(t, func(t *testing.T, f *simFleet) { churnFleet(t, f, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func churnFleet(t *testing.T, f *simFleet, random *rand.Rand) {
	h := &histories{of: make(map[string]string)}
	note := func(m *evenstep.Member, letter string) { h.add(m.Room().ID(), m.Seat(), letter) }
	f.config.ResumeWindow = 3 * time.Second
	saves := random.IntN(2) == 0
	f.hooks = func(_ *simNode, config *evenstep.RoomConfig[scroll]) {
		config.Capacity, config.Copies, config.SeatHold = 3, true, 8*time.Second
		config.Join = func(_ *scroll, m *evenstep.Member) error {
			note(m, "J")
			return m.Publish(&testpb.TableView{Banner: m.UserID()})
		}
		config.Away = func(_ *scroll, m *evenstep.Member) { note(m, "A") }
		config.Back = func(_ *scroll, m *evenstep.Member, _ bool) { note(m, "B") }
		config.Leave = func(_ *scroll, m *evenstep.Member, _ error) { note(m, "L") }
		if saves {
			config.Save = func(s *scroll) ([]byte, error) { return []byte(s.text), nil }
		}
	}
	roles := []fleet.Node{asGateway, asBoth, asBoth, asGame}
	var nodes []*simNode
	for i, role := range roles {
		nodes = append(nodes, f.start(strconv.Itoa(i), role))
	}
	var players []*player
	var actions sync.WaitGroup
	newest := make([]*player, 6)
	for range 300 {
		i, at := random.IntN(len(newest)), random.IntN(len(nodes))
		p, n := newest[i], nodes[at]
		switch dice := random.IntN(100); {
		case dice < 2:
			actions.Go([]func(){n.kill, n.stop}[dice])
			nodes[at] = f.start(n.name+"'", roles[at])
		case dice < 4:
			n.breakTrunks()
		case dice < 6:
			n.cutPlayers()
		case dice < 7:
			outage := time.Duration(random.IntN(12)) * time.Second
			actions.Go(func() { n.cutOff(); time.Sleep(outage); n.heal() })
		case p == nil || p.Err() != nil || dice < 15:
			p := f.player(strconv.Itoa(i), n)
			newest[i], players = p, append(players, p)
			actions.Go(func() { _ = p.tryConnect(time.Minute) })
		default:
			actions.Go(randomFleetAction(n, p, random))
		}
		time.Sleep([...]time.Duration{0, 0, hop, hop, 3 * hop, rtt / 2, rtt, 25 * rtt}[random.IntN(8)])
	}
	actions.Wait()
	pass(time.Minute)

	seats, sessions := 0.0, map[string]int{}
	for _, n := range f.nodes {
		seats += n.metric("seats")
		for _, s := range n.srv.Sessions() {
			if sessions[s.UserID()]++; sessions[s.UserID()] > 1 {
				t.Errorf("%s has two sessions", s.UserID())
			}
		}
	}
	for _, p := range players {
		for _, seat := range p.Seats() {
			seats--
			wantEqual(t, "view", client.View[testpb.TableView](seat).GetBanner(), p.UserID())
			mustDo(t, seat, "")
		}
	}
	wantEqual(t, "seats that no client has", seats, 0)
	for _, p := range players {
		p.Close()
	}
	pass(2 * time.Minute)
	f.wantNothingLeft()
	for name, history := range h.of {
		if strings.HasPrefix(name, "harbour") { // no hook runs once its lease is lost
			history = strings.TrimSuffix(history, "L") + "L"
		}
		if !lawfulHistory["seat"].MatchString(history) {
			t.Errorf("%s has the history %s", name, history)
		}
	}
}

// randomFleetAction returns something for p, or n, to do. Any of it may be refused.
func randomFleetAction(n *simNode, p *player, random *rand.Rand) func() {
	ctx, friend := context.Background(), strconv.Itoa(random.IntN(6))
	choices := []func(){
		func() { _ = p.tryJoin(client.JoinOptions{Kind: "chat"}) },
		func() { _ = p.tryJoin(client.JoinOptions{RoomID: "harbour"}) },
		func() { _, _ = n.kind.Create(ctx, evenstep.RoomOptions{ID: "harbour"}) },
		func() { _, _ = p.CreateRoom(ctx, client.RoomOptions{Kind: "chat", Private: true}) },
		func() {
			_, _ = n.srv.JoinTogether(ctx, []string{p.UserID(), friend}, evenstep.JoinOptions{Kind: "chat"})
		},
	}
	if random.IntN(3) == 0 {
		choices = append(choices, p.Close, func() {
			if s, err := n.srv.Find(ctx, friend); err == nil {
				s.Kick(nil)
			}
		})
	}
	if seats := p.Seats(); len(seats) > 0 {
		seat := seats[random.IntN(len(seats))]
		choices = append(choices, func() { _ = seat.Leave(ctx) }, func() { _ = seat.Send(&testpb.Note{}) },
			func() { _, _ = do(seat, "talk") }, func() { _, _ = do(seat, "close") })
	}
	return choices[random.IntN(len(choices))]
}
