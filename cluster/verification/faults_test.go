package verification_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/verification"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

func TestADeferredBattleHasOneResultThoughItsNodeDiesBeforeTheVerdict(t *testing.T) {
	t.Parallel()
	r, results := newRig(t, brokertest.One(t).URL(), quick), make(chan battle.Result, 8)
	start := func(role cluster.Role) (n *clustertest.Node, kind *battle.Kind) {
		n = clustertest.Start(t, clustertest.Options{
			Cluster: cluster.Config{Role: role, NATS: cluster.NATS{URL: r.url}},
			Game: func(srv *evenstep.Server, node *cluster.Node) {
				store := verification.Define(node, r.store, r.config).Store()
				kind = battle.Host(srv, game, battle.Config{Trust: battle.Deferred, Replays: store, OnResult: func(_ context.Context, result battle.Result) error {
					results <- result
					return nil
				}})
			},
		})
		clustertest.Await(t, "the queue is open", func() bool { _, ok := metric(n.Server.Admin(), depth); return ok })
		return n, kind
	}
	doomed, _ := start(cluster.Game)
	gateway, kind := start(cluster.Gateway)
	clustertest.Meet(t, doomed, gateway)
	roster := []string{"ann", "bob"}
	for _, user := range roster {
		gateway.Connect(user, playing(t))
	}
	m := must(kind.Start(t.Context(), battle.Options{Roster: roster, Data: sumgame.Data(10, 0)}))
	clustertest.Await(t, "the match ends", func() bool { return m.Outcome().Ending != 0 })
	if o := m.Outcome(); o.Ending != battle.Finished || !o.Provisional {
		t.Fatalf("the outcome is %+v", o)
	}
	r.awaitMetric(doomed.Server.Admin(), `queued_total{queue="replays",result="stored"}`, 1)
	start(cluster.Game) // it leaves the result to the living
	doomed.Kill()

	r.work(replay.Worker{})
	r.verdict(m.ID(), replay.Verified)
	clustertest.Await(t, "the result is acknowledged", func() bool {
		_, err := r.store.Get(t.Context(), m.ID()+".result.json")
		return err != nil && len(results) > 0
	})
	if got := <-results; got.Match != m.ID() || got.Basis != battle.Verified || got.Hash != m.Outcome().Hash || len(results) > 0 {
		t.Errorf("got %+v and %d more", got, len(results))
	}
}

// playing has a client play each match that it is seated in.
func playing(t *testing.T) func(*client.Client) {
	return func(c *client.Client) {
		play.Listen(c, game, play.Options{}, func(m *play.Match[sumgame.State, sumgame.Input], err error) {
			if err == nil { // else the result will show it
				go func() { _, _ = m.Play(t.Context(), func(*play.Frame[sumgame.State]) {}) }()
			}
		})
	}
}

// A delivery that is not noted as a pass counts as a try, and the first worker
// that could read the job would give it up.
func TestAJobOfANewerFormatIsKeptAndCostsNoTry(t *testing.T) {
	t.Parallel()
	r := newRig(t, brokertest.One(t).URL(), quick)
	r.work(replay.Worker{})
	b := brokertest.Open(t, r.url)
	ack := must(b.JetStream().Publish(t.Context(), b.Subject("verification", "replays", "later"), []byte(`{"format": 2, "id": [1]}`)))
	r.awaitOutcomes("unread", 2)
	notes := must(b.JetStream().KeyValue(t.Context(), b.Name("verification_replays")))
	if e, err := b.Latest(t.Context(), notes, fmt.Sprint("passes.", ack.Sequence)); err != nil || string(e.Value()) == "1" {
		t.Errorf("its passes are %v, %v", e, err)
	}
	r.awaitMetric(r.workers[0].Metrics(), depth, 1)
}

func TestAHookThatPanicsCostsATryAndNotTheProcess(t *testing.T) {
	t.Parallel()
	config := quick
	config.Tries = 2
	r := newRig(t, brokertest.One(t).URL(), config)
	r.record(r.store, "poison", "1")
	var tries atomic.Int32
	r.work(replay.Worker{Timeout: time.Minute, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) {
		tries.Add(1)
		panic("a bug")
	}})
	if v := r.verdict("poison", replay.Failed); tries.Load() != 2 {
		t.Errorf("after %d tries: %+v", tries.Load(), v)
	}
}

func TestMistakesInDefinitionsPanic(t *testing.T) {
	t.Parallel()
	r := newRig(t, "", quick)
	panics := func(want string, fn func()) {
		defer func() {
			if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
				t.Errorf("got %q, want a panic about %q", got, want)
			}
		}()
		fn()
	}
	var queue *verification.Queue
	n := clustertest.Start(t, clustertest.Options{Game: func(_ *evenstep.Server, node *cluster.Node) {
		queue = verification.Define(node, r.store, quick)
		panics("already", func() { verification.Define(node, r.store, quick) })
	}})
	panics("before", func() { verification.Define(n.Node, r.store, verification.Config{Name: "late"}) })
	panics("before", func() {
		queue.Work(replay.Worker{Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return game, nil }})
	})
}
