package p2p_test

import (
	"bytes"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	peer "github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/p2p"
	"github.com/evenstep/evenstep/sim"
)

func TestAMatchGoesOnWhenItsDirectPathIsCutAndThenAllUDP(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		a, b := r.bot("a"), r.bot("b")
		m := r.start(10, "a", "b")
		r.await(a, peer.Direct)
		time.Sleep(2 * time.Second)
		r.lab.CutDirect(true)
		r.await(a, peer.ViaTURN)
		time.Sleep(2 * time.Second)
		r.lab.CutUDP(true)
		r.await(a, peer.ViaServer)
		if o := r.ended(m, battle.Finished, a, b); o.Basis != battle.Unanimous || a.stats.Frozen+b.stats.Frozen > 0 {
			r.Errorf("%v, with %d and %d frozen ticks", o.Basis, a.stats.Frozen, b.stats.Frozen)
		}
		r.wantMetrics(map[string]float64{
			`p2p_links_total{kind="sum",path="server"}`: 2, `p2p_connect_seconds_count{kind="sum",path="direct"}`: 2, "turn_allocations": 0,
			`p2p_matches_total{kind="sum",mode="peers"}`: 1, `p2p_resimulations_total{kind="sum"}`: 0,
		})
		if r.metric(`p2p_forwarded_bytes_total{kind="sum"}`) < 4000 || r.metric(`turn_relayed_bytes_total{direction="to_peer"}`) < 4000 {
			r.Error("the relayed bytes were not counted")
		}
	})
}

func TestFourPlayOverMixedPathsAndOneLeaves(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		a, b := r.native("a", sumgame.Game, natlab.Symmetric, peer.Options{}), r.bot("b")
		c, d := r.native("c", sumgame.Game, natlab.FullCone, peer.Options{}), r.bot("d")
		m := r.start(6, "a", "b", "c", "d")
		r.await(a, peer.ViaTURN, peer.Direct, peer.ViaTURN)
		r.await(b, peer.ViaTURN, peer.Direct, peer.Direct)
		time.Sleep(time.Second)
		if err := d.match.Load().Seat().Leave(r.Context()); err != nil {
			r.Fatal(err)
		}
		o := r.ended(m, battle.Finished, a, b, c)
		if !o.Players[3].Left || len(m.Faults()) > 0 || a.ticks[0] != 0 || a.ticks[59] == 0 || a.stats.Resyncs+b.stats.Resyncs+c.stats.Resyncs > 0 {
			r.Errorf("%+v, %v, %v", o, m.Faults(), a.ticks)
		}
	})
}

func TestThreePlayThroughTheServerAlone(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		r.lab.CutUDP(true)
		a, b, c := r.bot("a"), r.bot("b"), r.bot("c")
		if r.ended(r.start(3, "a", "b", "c"), battle.Finished, a, b, c); a.stats.Frozen+b.stats.Frozen+c.stats.Frozen > 0 {
			r.Errorf("%+v", a.stats)
		}
	})
}

func TestARelayOnlyPlayersAddressNeverReachesThePeer(t *testing.T) {
	run(t, p2p.Config{}, func(r *rig) {
		a, b := r.native("a", sumgame.Game, natlab.FullCone, peer.Options{RelayOnly: true}), r.bot("b")
		var signals, leaks atomic.Int32
		client.On(b.Client.Client, func(msg *syspb.PeerSignal, _ *client.Seat) {
			if signals.Add(1); bytes.Contains(msg.Data, a.host.PublicIP.AsSlice()) || bytes.Contains(msg.Data, a.host.PrivateIP.AsSlice()) {
				leaks.Add(1)
			}
		})
		r.lab.Filter(func(p natlab.Packet) bool {
			if p.From.Addr() == a.host.PublicIP && p.To.Addr() != natlab.RelayIP {
				leaks.Add(1)
			}
			return true
		})
		m := r.start(4, "a", "b")
		r.await(b, peer.ViaTURN)
		r.ended(m, battle.Finished, a, b)
		if p := peer.Peers(a.match.Load())[0]; leaks.Load() > 0 || signals.Load() == 0 || p.Path != peer.ViaTURN || p.RTT < 60*time.Millisecond || p.Sent == 0 {
			r.Errorf("%d leaks in %d signals; %+v", leaks.Load(), signals.Load(), p)
		}
	})
}

// The match lasts until the players have been on TURN for two seconds, however
// slow the machine: then one gives the command that ends it.
func TestAMatchRunsThroughCoturn(t *testing.T) {
	t.Parallel()
	coturn, r := natlab.Coturn(t), newRig(t)
	r.game.Step = func(s *sumgame.State, t *sim.Tick[sumgame.Input]) {
		if slices.ContainsFunc(t.Commands, func(c sim.Command) bool { return c.Kind == quit }) {
			s.Length = s.Ticks + 1
		}
		sumgame.Game.Step(s, t)
	}
	r.serve(p2p.Config{ICEServers: []p2p.ICEServer{{URL: coturn.URL, Secret: coturn.Secret}}, OfferTimeout: time.Minute, StallTimeout: time.Minute})
	listen := func(c *client.Client, fn func(*sumMatch, error)) {
		peer.Listen(c, r.game, peer.Options{RelayOnly: true, Loopback: true}, fn)
	}
	a, b := r.connect("a", listen), r.connect("b", listen)
	m := r.start(0, "a", "b")
	r.await(a, peer.ViaTURN)
	r.await(b, peer.ViaTURN)
	time.Sleep(2 * time.Second)
	r.over.Store(true)
	r.ended(m, battle.Finished, a, b)
	if r.metric(`p2p_connect_seconds_count{kind="sum",path="turn"}`) == 0 {
		t.Error("no player reported the path")
	}
}
