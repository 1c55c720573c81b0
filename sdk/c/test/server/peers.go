package main

import (
	"context"
	"fmt"
	"log"
	"net/netip"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientbattle "github.com/evenstep/evenstep/client/battle"
	clientp2p "github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/p2p"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/wire"
)

type fightMatch = clientbattle.Match[fight.Arena, fight.Input]

// hostPeers gathers those who send the same lobby, such as "brawl 2 1": a kind,
// how many to wait for, and the sender's place. A Go client takes place 0, and
// a notice tells the others how the match went for it. The kind "hasty" soon
// gives up on a player who does not answer its offer.
func hostPeers(srv *evenstep.Server, address string) error {
	relay, err := p2p.ListenTURN(srv, p2p.TURNConfig{Addr: "127.0.0.1:0", AllowedPeers: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})
	if err != nil {
		return err
	}
	kinds := map[string]*p2p.Kind{}
	for name, patience := range map[string]time.Duration{"brawl": time.Minute, "hasty": 200 * time.Millisecond} {
		kinds[name] = p2p.Host(srv, fight.Game, p2p.Config{
			Name: name, TURN: relay, TickRate: 60, OfferTimeout: patience, LoadTimeout: time.Minute, StallTimeout: time.Minute,
		})
	}
	var mu sync.Mutex
	waiting := map[int]*evenstep.Session{} // by place
	evenstep.HandleNotify(srv, func(_ context.Context, s *evenstep.Session, msg *lobby) error {
		var kind string
		var count, place int
		if _, err := fmt.Sscan(string(msg.Data), &kind, &count, &place); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if waiting[place] = s; len(waiting) == count {
			go func(others map[int]*evenstep.Session) {
				if err := playAmong(context.Background(), kinds[kind], address, others); err != nil {
					log.Fatal(err)
				}
			}(waiting)
			waiting = map[int]*evenstep.Session{}
		}
		return nil
	})
	return nil
}

func playAmong(ctx context.Context, kind *p2p.Kind, address string, others map[int]*evenstep.Session) error {
	c := client.New(client.Config{URL: address})
	defer c.Close()
	seated := make(chan *fightMatch, 1)
	clientp2p.Listen(c, fight.Game, clientp2p.Options{Loopback: true}, func(m *fightMatch, err error) {
		if err != nil {
			log.Fatal(err)
		}
		seated <- m
	})
	if err := c.Connect(ctx); err != nil {
		return err
	}
	roster := []string{c.UserID()}
	for i := range len(others) {
		roster = append(roster, others[i+1].UserID())
	}
	ground, _ := grid.New(12, 8) // it fails only for a bad size
	setup := fight.Setup{Ground: ground, TimeLimit: 120, Sparring: true}
	if err := setup.Check(); err != nil {
		return err
	}
	if _, err := kind.Start(ctx, p2p.Options{Roster: roster, Data: setup.Encode()}); err != nil {
		return err
	}
	m := <-seated
	m.Poll = func(tick uint64, _ *fight.Arena) fight.Input { return fight.Input{Stick: uint8(1 + tick%32)} }
	best := make([]clientp2p.Path, len(clientp2p.Peers(m)))
	outcome, err := m.Play(ctx, func(*clientbattle.Frame[fight.Arena]) {
		for i, p := range clientp2p.Peers(m) {
			best[i] = max(best[i], p.Path)
		}
	})
	if err != nil {
		return err
	}
	report := fmt.Appendf(nil, "hash %016x after %d ticks, paths %v", m.Stats().Hash, outcome.Ticks, best)
	for _, s := range others {
		_ = s.Send(&notice{wire.Bytes{Data: report}}) // a test may have left
	}
	return nil
}
