package p2p_test

import (
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	peer "github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/p2p"
)

// Relay only without a relay sends every datagram across the cluster.
func TestAMatchRunsAcrossNodesAndADrainWaitsForIt(t *testing.T) {
	t.Parallel()
	nats := brokertest.One(t)
	start := func(role cluster.Role) (n *clustertest.Node, kind *p2p.Kind) {
		config := cluster.Config{Role: role, LeaseTTL: clustertest.Patience / 2}
		config.NATS.URL = nats.URL()
		n = clustertest.Start(t, clustertest.Options{Cluster: config, Game: func(srv *evenstep.Server, _ *cluster.Node) {
			kind = p2p.Host(srv, sumgame.Game, p2p.Config{TickRate: rate, OfferTimeout: clustertest.Patience, StallTimeout: clustertest.Patience})
		}})
		return n, kind
	}
	gateway, _ := start(cluster.Gateway)
	game, kind := start(cluster.Game)
	clustertest.Meet(t, gateway, game)

	roster, hashes := []string{"a", "b"}, make(chan uint64, 2)
	for _, user := range roster {
		gateway.Connect(user, func(c *client.Client) {
			peer.Listen(c, sumgame.Game, peer.Options{RelayOnly: true, Loopback: true}, func(m *sumMatch, err error) {
				go func() {
					if err != nil {
						hashes <- 0
						return
					}
					m.SetHeld(sumgame.Input{Stick: user[0]})
					if o, _ := m.Play(t.Context(), nil); o.Ending != play.Finished {
						t.Errorf("%s: %+v", user, o)
					}
					hashes <- m.Stats().Hash
				}()
			})
		})
	}
	m, err := kind.Start(t.Context(), p2p.Options{Roster: roster, Data: sumgame.Data(2*rate, 0)})
	if err != nil {
		t.Fatal(err)
	}
	if err := game.Drain(); err != nil {
		t.Error(err)
	}
	a, b, o := <-hashes, <-hashes, m.Outcome()
	if o.Ending != battle.Finished || m.Relayed() || a != o.Hash || b != o.Hash {
		t.Errorf("%+v; the players have %d and %d", o, a, b)
	}
	forwarded := (&rig{T: t, srv: game.Server}).metric(`p2p_forwarded_bytes_total{kind="sum"}`)
	if forwarded == 0 {
		t.Error("no datagram crossed the cluster")
	}
}
