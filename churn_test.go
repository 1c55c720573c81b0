package evenstep_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
)

// histories keep one letter for each hook that ran, by seat, room and user.
type histories struct {
	mu sync.Mutex
	of map[string]string
}

func (h *histories) add(kind string, id any, letter string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.of[fmt.Sprint(kind, " ", id)] += letter
}

var lawfulHistory = map[string]*regexp.Regexp{
	// Join, messages, away, back, leave. What had arrived may still run while away.
	"seat": regexp.MustCompile(`^Jm*(Am*Bm*)*(Am*)?L$`),
	"room": regexp.MustCompile(`^N[JL]*C$`),
	// Load, login, resync, end, save. A login may fail after its load.
	"user": regexp.MustCompile(`^(l(i?r*e)?s)+$`),
}

func TestRandomChurnKeepsHooksInOrderAndLeavesNothingBehind(t *testing.T) {
	for seed := range uint64(16) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, func(t *testing.T) { churn(t, seed) })
		})
	}
}

func newChurnRig(t *testing.T, h *histories, tickRate int) *rig {
	user := func(s *evenstep.Session, letter string) { h.add("user", s.UserID(), letter) }
	r := newRig(t, evenstep.Config{
		ResumeWindow: 3 * time.Second,
		OnLogin:      func(_ context.Context, s *evenstep.Session) { user(s, "i") },
		OnResync:     func(_ context.Context, s *evenstep.Session) { user(s, "r") },
		OnEnd:        func(s *evenstep.Session, _ error) { user(s, "e") },
	})
	evenstep.DefineData(r.srv,
		func(_ context.Context, s *evenstep.Session) (*int, error) {
			user(s, "l")
			time.Sleep(rtt)
			return nil, nil
		},
		func(_ context.Context, s *evenstep.Session, _ *int) error { time.Sleep(rtt); user(s, "s"); return nil })
	const capacity = 3
	kind := r.defineChat(evenstep.RoomConfig[chat]{
		TickRate: tickRate, Capacity: capacity, InputsPerTick: 1, SeatHold: 5 * time.Second,
		New: func(room *evenstep.Room) (*chat, error) { h.add("room", room.ID(), "N"); return &chat{room}, nil },
		Join: func(c *chat, m *evenstep.Member) error {
			if c.room.Len() > capacity {
				t.Errorf("a room has %d members", c.room.Len())
			}
			h.add("seat", m.Seat(), "J")
			h.add("room", c.room.ID(), "J")
			return m.Publish(&testpb.TableView{Banner: m.UserID()})
		},
		Away: func(_ *chat, m *evenstep.Member) { h.add("seat", m.Seat(), "A") },
		Back: func(_ *chat, m *evenstep.Member, _ bool) { h.add("seat", m.Seat(), "B") },
		Leave: func(c *chat, m *evenstep.Member, _ error) {
			h.add("seat", m.Seat(), "L")
			h.add("room", c.room.ID(), "L")
		},
		Close: func(c *chat, _ context.Context) error { time.Sleep(rtt); h.add("room", c.room.ID(), "C"); return nil },
	})
	onRoomDo(kind, func(m *evenstep.Member, text string) error {
		h.add("seat", m.Seat(), "m")
		switch text {
		case "close":
			m.Room().Close()
		case "kick":
			slices.Collect(m.Room().Members())[0].Kick(nil)
		}
		return m.Room().Broadcast(&testpb.Note{})
	})
	return r
}

func churn(t *testing.T, seed uint64) {
	h := &histories{of: make(map[string]string)}
	r := newChurnRig(t, h, int(seed%2)*20)
	random := rand.New(rand.NewPCG(seed, 0))
	var players []*player
	var actions sync.WaitGroup
	newest := make([]*player, 6)
	for range 400 {
		i := random.IntN(len(newest))
		if newest[i] == nil || newest[i].Err() != nil || random.IntN(15) == 0 {
			p := r.player(client.Config{Token: strconv.Itoa(i)})
			newest[i], players = p, append(players, p)
			actions.Go(func() { _ = p.tryConnect(time.Minute) })
		} else {
			actions.Go(randomAction(r, newest[i], random))
		}
		// Multiples of the one-way delay, so that many things happen at one instant.
		time.Sleep(time.Duration([...]int{0, 0, 0, 1, 1, 2, 5, 50}[random.IntN(8)]) * rtt / 2)
	}
	for _, p := range players {
		p.link.Restore()
	}
	actions.Wait()
	pass(time.Minute)

	seats := 0
	for _, p := range players {
		for _, seat := range p.Seats() {
			seats++
			wantEqual(t, "view", client.View[testpb.TableView](seat).GetBanner(), p.UserID())
		}
	}
	r.wantMetric("seats", float64(seats))
	for _, p := range players {
		p.Close()
	}
	pass(time.Minute)
	r.wantNothingLeft()
	h.mu.Lock()
	defer h.mu.Unlock()
	for name, history := range h.of {
		if !lawfulHistory[name[:4]].MatchString(history) {
			t.Errorf("%s has the history %s", name, history)
		}
	}
}

// randomAction returns something for p to do. Any of it may be refused.
func randomAction(r *rig, p *player, random *rand.Rand) func() {
	choices := []func(){
		func() { _ = p.tryJoin(client.JoinOptions{Kind: "chat"}) },
		func() { _ = p.tryJoin(client.JoinOptions{Kind: "chat"}) },
		func() { _, _ = p.CreateRoom(context.Background(), client.RoomOptions{Kind: "chat", Private: true}) },
		p.link.Cut,
		func() { p.link.Silence(netsim.Both); p.link.Cut(); time.Sleep(4 * time.Second); p.link.Restore() },
	}
	if s := r.srv.Session(p.UserID()); s != nil && random.IntN(3) == 0 {
		choices = append(choices, p.Close, func() { s.Kick(nil) },
			func() { _, _ = s.Join(context.Background(), evenstep.JoinOptions{Kind: "chat"}) })
	}
	if seats := p.Seats(); len(seats) > 0 {
		seat := seats[random.IntN(len(seats))]
		choices = append(choices, func() { _ = seat.Leave(context.Background()) })
		for _, text := range []string{"talk", "talk", "talk", "kick", "close"} {
			choices = append(choices, func() { _, _ = do(seat, text) })
		}
	}
	return choices[random.IntN(len(choices))]
}
