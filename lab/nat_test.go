package lab

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	peer "github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/peernet"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/p2p"
)

var (
	natTicksFlag = flag.Uint64("nat-ticks", 0, "length of each match of TestNAT; by default longer on a worse link")
	natRateFlag  = flag.Int("nat-rate", 15, "ticks a second in TestNAT")
)

type natFigures struct {
	Pairs    int `json:"pairs"`
	Finished int `json:"finished"`
	Direct   int `json:"direct"`
	Desyncs  int `json:"desyncs"`
	TURN     int `json:"turn"`

	SlowestConnect int64  `json:"slowest_connect_ms"`
	Frozen         uint64 `json:"frozen_ticks"`
	// The means of a match, in IP packets: what a relay sends, by the match's
	// path, and what a direct player does.
	RelayBytes  float64 `json:"relay_bytes_per_turn_match_s"`
	SpareBytes  float64 `json:"relay_bytes_per_direct_match_s"`
	PlayerBytes float64 `json:"bytes_per_direct_player_s"`
}

// A pairing is what one match showed.
type pairing struct {
	finished, desynced bool
	path               peer.Path // the lesser of the two players'
	connected          time.Duration
	frozen             uint64
	relayRate, ownRate float64
}

// TestNAT plays a match between two players behind each pair of NATs. The link's
// delay, jitter and loss apply to every trip: to the peer, the relay and the
// server. Traces apply to the last alone.
func TestNAT(t *testing.T) {
	link := linkProfile(t, netsim.Profile{RTT: 60 * time.Millisecond, Jitter: 10 * time.Millisecond, Loss: 0.01})
	seed, ticks := seed(t), *natTicksFlag
	if ticks == 0 {
		ticks = uint64((3 + 20*link.RTT.Seconds() + 150*link.Loss) * float64(*natRateFlag))
	}
	var f natFigures
	for _, a := range natlab.NATs {
		row := fmt.Sprintf("%-16v", a)
		for _, b := range natlab.NATs {
			var p pairing
			synctest.Test(t, func(t *testing.T) { p = playBehind(t, link, seed+uint64(f.Pairs)<<32, ticks, a, b) })
			f.add(p)
			row += fmt.Sprintf(" | %-6v %4d ms", p.path, p.connected.Milliseconds())
			want := peer.Direct
			if max(a, b) == natlab.Symmetric && min(a, b) >= natlab.PortRestricted {
				want = peer.ViaTURN
			}
			if !p.finished || p.desynced || p.path != want {
				t.Errorf("%v with %v: %+v, want the path %v", a, b, p, want)
			}
		}
		t.Log(row)
	}
	f.RelayBytes /= float64(max(1, f.TURN))
	f.SpareBytes /= float64(max(1, f.Direct))
	f.PlayerBytes /= float64(max(1, f.Direct))
	report(t, f)
}

func (f *natFigures) add(p pairing) {
	if f.Pairs++; p.finished {
		f.Finished++
	}
	if p.desynced {
		f.Desyncs++
	}
	switch p.path {
	case peer.Direct:
		f.Direct, f.SpareBytes, f.PlayerBytes = f.Direct+1, f.SpareBytes+p.relayRate, f.PlayerBytes+p.ownRate
	case peer.ViaTURN:
		f.TURN, f.RelayBytes = f.TURN+1, f.RelayBytes+p.relayRate
	}
	f.SlowestConnect, f.Frozen = max(f.SlowestConnect, p.connected.Milliseconds()), f.Frozen+p.frozen
}

func playBehind(t *testing.T, link netsim.Profile, seed, ticks uint64, nats ...natlab.NAT) (p pairing) {
	internet := natlab.New(t, natlab.Config{Delay: link.RTT / 2, Jitter: link.Jitter / 2, Loss: link.Loss, Seed: seed})
	var fromRelay, fromPlayers atomic.Int64
	internet.Filter(func(packet natlab.Packet) bool {
		const headers = 28
		if packet.From.Addr() != natlab.RelayIP {
			fromPlayers.Add(int64(len(packet.Data) + headers))
		} else if packet.To.Addr() != natlab.RelayIP {
			fromRelay.Add(int64(len(packet.Data) + headers))
		}
		return true
	})
	srv := evenstep.NewServer(evenstep.Config{Logger: slog.New(slog.DiscardHandler)})
	config := p2p.TURNConfig{Addr: natlab.RelayIP.String() + ":3478"}
	peernet.Relay(&config, internet.Public())
	relay, err := p2p.ListenTURN(srv, config)
	if err != nil {
		t.Fatal(err)
	}
	kind := p2p.Host(srv, sumgame.Game, p2p.Config{TURN: relay, TickRate: *natRateFlag, HashEvery: 1, OfferTimeout: time.Minute})
	server := evensteptest.Serve(t, srv)
	t.Cleanup(func() { time.Sleep(20 * time.Second) }) // for the links to wind down

	var roster []string
	var playing sync.WaitGroup
	ends := make([]natEnd, len(nats))
	for place, nat := range nats {
		var options peer.Options
		peernet.Client(&options, internet.Behind(nat).Net)
		c := server.Connect(evensteptest.ClientOptions{Link: link, Subscribe: func(c *client.Client) {
			peer.Listen(c, sumgame.Game, options, func(m *play.Match[sumgame.State, sumgame.Input], err error) {
				if err == nil {
					playing.Go(func() { ends[place] = playAmongPeers(t.Context(), m, seed) })
				}
			})
		}})
		roster = append(roster, c.UserID())
	}
	m, err := kind.Start(t.Context(), p2p.Options{Roster: roster, Seed: seed, Data: sumgame.Data(ticks, 0)})
	if err != nil {
		t.Fatal(err)
	}
	<-m.Done()
	seconds := time.Since(m.Started()).Seconds()
	p.relayRate, p.ownRate = float64(fromRelay.Load())/seconds, float64(fromPlayers.Load())/seconds/2
	playing.Wait()

	o := m.Outcome()
	p.finished, p.desynced, p.path = o.Ending == battle.Finished && !m.Relayed(), len(m.Faults()) > 0, peer.Direct
	for _, end := range ends {
		p.finished = p.finished && end.outcome.Ending == play.Finished
		p.desynced = p.desynced || end.stats.Hash != o.Hash
		p.path, p.connected, p.frozen = min(p.path, end.peer.Path), max(p.connected, end.peer.ConnectTime), p.frozen+end.stats.Frozen
	}
	return p
}

type natEnd struct {
	outcome play.Outcome
	stats   play.Stats
	peer    peer.Peer // on the last tick
}

func playAmongPeers(ctx context.Context, m *play.Match[sumgame.State, sumgame.Input], seed uint64) (end natEnd) {
	random := rand.New(rand.NewPCG(seed, uint64(m.Place())))
	var held sumgame.Input
	m.Poll = func(uint64, *sumgame.State) sumgame.Input {
		if random.IntN(3) == 0 {
			held.Stick = uint8(random.Uint32())
		}
		if random.IntN(15) == 0 {
			_, _ = m.Command(uint16(random.IntN(3)))
		}
		return held
	}
	end.outcome, _ = m.Play(ctx, func(f *play.Frame[sumgame.State]) {
		if peers := peer.Peers(m); f.Phase == play.Playing && peers != nil {
			end.peer = peers[0]
		}
	})
	end.stats = m.Stats()
	return end
}
