package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

func battleFolder(t *testing.T) *replay.Folder {
	folder, err := replay.OpenFolder(t.TempDir(), replay.FolderConfig{})
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestBattleOnAnotherNodeWorksAsAtHome(t *testing.T) {
	f, game, config := battleStartFleet(t), battleVersion("1"), battle.Config{Uploads: battleFolder(t)}
	east, west, host := f.node(cluster.Gateway, game, config), f.node(cluster.Gateway, game, config), f.node(cluster.Game, game, config)
	ann, bob, cid, dan := f.player(east, "ann"), f.player(west, "bob"), f.player(east, "cid"), f.player(west, "dan")
	ctx := t.Context()
	if _, err := east.kind.Start(ctx, battle.Options{Roster: []string{"ann", "nobody"}}); !errors.Is(err, wire.ErrNoSession) {
		t.Errorf("a roster with a stranger gave %v", err)
	}
	ends, leaves := make(chan battle.Outcome, 4), make(chan battle.Player, 4)
	m := f.start(east, battle.Options{
		Roster: []string{"ann", "bob"}, Seed: 1<<63 + 1,
		OnEnd: func(_ *battle.Match, o battle.Outcome) { ends <- o }, OnLeave: func(_ *battle.Match, p battle.Player) { leaves <- p },
	})
	if east.kind.Match(m.ID()) != m || len(east.kind.Matches()) != 1 || len(host.kind.Matches()) != 1 {
		t.Error("the match is not listed by its starter and its node")
	}
	found, err := west.kind.Find(ctx, m.ID())
	if err != nil || found.Identity() != m.Identity() || !slices.Equal(found.Roster(), m.Roster()) || len(west.kind.Matches()) > 0 {
		t.Fatalf("another node found %v, %v", found, err)
	}
	if err := found.Watch(ctx, "dan"); err != nil {
		t.Fatal(err)
	}
	f.playing(ann, bob)
	if _, err := m.Join(ctx, "cid"); !errors.Is(err, wire.ErrRoomFull) {
		t.Errorf("joining a full match gave %v", err)
	}
	if err := m.Watch(ctx, "ann"); err == nil || !strings.Contains(err.Error(), "in the match already") {
		t.Errorf("seating a player twice gave %v", err)
	}
	m.Resync("ann") // who is in step
	m.Remove("bob", wire.ErrAbuse)
	if p, end := battleNext(t, "the leave", leaves), battleNext(t, "bob's end", bob.ends); p != (battle.Player{UserID: "bob", Place: 1, Left: true}) || !errors.Is(end.err, wire.ErrAbuse) {
		t.Errorf("%+v left, and was told %v", p, end.err)
	}
	if place, err := m.Join(ctx, "cid"); err != nil || place != 1 {
		t.Fatalf("the newcomer got the place %d, %v", place, err)
	}
	o := f.finish(m, ann, cid, dan)
	battleNext(t, "the finder's outcome", found.Done())
	for _, told := range []battle.Outcome{battleNext(t, "Options.OnEnd", ends), battleNext(t, "Config.OnEnd", host.ends), found.Outcome()} {
		if told.Hash != o.Hash || told.Seed != 1<<63+1 || len(told.Players) != 3 || !slices.Equal(told.Players, o.Players) {
			t.Errorf("got %+v, want %+v", told, o)
		}
	}
	if err := m.Command(ctx, 0); !errors.Is(err, battle.ErrEnded) {
		t.Errorf("a late command gave %v", err)
	}
	for _, id := range []string{m.ID(), "", "nonsense_1", strings.Repeat("a", 16) + "_99999999999"} {
		if _, err := west.kind.Find(ctx, id); !errors.Is(err, wire.ErrNoRoom) {
			t.Errorf("finding %q gave %v", id, err)
		}
	}

	upload := func(b *battleBot) error {
		return b.Transfer(ctx, &syspb.BattleRecording{Match: m.ID()}, bytes.NewReader([]byte("mine")), wire.TransferOptions{Size: 4})
	}
	if first, second, spectators := upload(bob), upload(bob), upload(dan); first != nil || !errors.Is(second, wire.ErrUploadRefused) || !errors.Is(spectators, wire.ErrUploadRefused) {
		t.Errorf("the uploads gave %v, %v and %v", first, second, spectators)
	}
	if data, err := replay.Load(ctx, config.Uploads, m.ID()+"-1"); string(data) != "mine" {
		t.Errorf("the upload is %q, %v", data, err)
	}

	m = f.start(west, battle.Options{Roster: []string{"ann"}})
	m.Abort()
	if battleNext(t, "the abort", m.Done()); m.Outcome().Ending != battle.Aborted || len(ends)+len(leaves)+len(east.ends)+len(west.ends) > 0 {
		t.Errorf("the outcome is %+v, or a callback ran twice or on a gateway", m.Outcome())
	}
}

func TestBattleLandsOnANodeWithItsRostersVersion(t *testing.T) {
	f, one, two := battleStartFleet(t), battleVersion("1"), battleVersion("2")
	module := bytes.Repeat([]byte("two"), 30_000)
	gateway, older, newer := f.plain(cluster.Gateway), f.plain(cluster.Game), f.node(cluster.Game, two, battle.Config{Module: module})
	stale, updated := f.player(gateway, "stale"), f.bot(gateway.Addr, "updated", two, play.Options{})
	fetcher := f.bot(gateway.Addr, "fetcher", one, play.Options{Load: func(got []byte) (sim.Program, error) {
		if !bytes.Equal(got, module) {
			return nil, errors.New("that is not the module")
		}
		return two, nil
	}})
	for user, want := range map[string]string{"stale": "1", "updated": "2"} {
		if versions, err := gateway.kind.VersionsFor(t.Context(), user); err != nil || len(versions) != 1 || versions[0].Version != want {
			t.Errorf("%s can run %v, %v", user, versions, err)
		}
	}
	if _, err := older.kind.Start(t.Context(), battle.Options{Roster: []string{"stale", "updated"}}); !errors.Is(err, wire.ErrWrongBuild) {
		t.Errorf("a roster with no version in common gave %v", err)
	}
	for range 2 { // the second finds the older node the more loaded
		m := f.start(newer, battle.Options{Roster: []string{"stale"}})
		if older.kind.Match(m.ID()) == nil || m.Identity().Version != "1" {
			t.Fatalf("the old client's match is of %v", m.Identity())
		}
		f.finish(m, stale)
	}
	m := f.start(older, battle.Options{Roster: []string{"fetcher", "updated"}})
	if f.finish(m, fetcher, updated); m.Identity().Version != "2" {
		t.Errorf("the new clients' match is of %v", m.Identity())
	}
}

// A battleDisk is one node's way to a shared store, which its death cuts.
type battleDisk struct {
	replay.Store
	dead  atomic.Bool
	lists atomic.Int32
}

func (d *battleDisk) List(ctx context.Context) ([]string, error) {
	defer d.lists.Add(1)
	return d.Store.List(ctx)
}

func (d *battleDisk) Put(ctx context.Context, name string, data []byte) error {
	if d.dead.Load() {
		return io.ErrClosedPipe
	}
	return d.Store.Put(ctx, name, data)
}

func TestBattleOfADeadNodeEndsOnceAndGetsItsResult(t *testing.T) {
	f, store, results := battleStartFleet(t), battleFolder(t), make(chan battle.Result, 8)
	var refused sync.Map
	node := func(role cluster.Role, takes bool) (*battleNode, *battleDisk) {
		disk := &battleDisk{Store: store}
		return f.node(role, battleVersion("1"), battle.Config{Replays: disk, OnResult: func(_ context.Context, r battle.Result) error {
			if !takes {
				refused.Store(r.Match, nil)
				return io.ErrClosedPipe
			}
			results <- r
			return nil
		}}), disk
	}
	gateway, gatewaysDisk := node(cluster.Gateway, true)
	doomed, doomedDisk := node(cluster.Game, false)
	ann, ends := f.player(gateway, "ann"), make(chan battle.Outcome, 2)
	unpaid := f.start(gateway, battle.Options{Roster: []string{"ann"}})
	f.finish(unpaid, ann)
	clustertest.Await(t, "the result is stored", func() bool { _, ok := refused.Load(unpaid.ID()); return ok })
	m := f.start(gateway, battle.Options{Roster: []string{"ann"}, OnEnd: func(_ *battle.Match, o battle.Outcome) { ends <- o }})

	_, disk := node(cluster.Game, true)
	clustertest.Await(t, "the new node has looked at the store", func() bool { return disk.lists.Load() > 0 })
	if f.playing(ann); len(results) > 0 {
		t.Fatalf("a new node delivered %+v, which is a live one's", <-results)
	}

	doomedDisk.dead.Store(true)
	doomed.Kill()
	if o := battleNext(t, "the outcome", ends); o.Ending != battle.Shutdown || !o.Provisional || len(o.Players) != 1 || gateway.kind.Match(m.ID()) != nil {
		t.Errorf("the outcome is %+v", o)
	}
	if end := battleNext(t, "the client's end", ann.ends); !errors.Is(end.err, wire.ErrRoomLost) {
		t.Errorf("the client was told %+v", end)
	}
	got := make(map[string]battle.Ending)
	for range 2 {
		r := battleNext(t, "a result", results)
		got[r.Match] = r.Ending
	}
	if got[unpaid.ID()] != battle.Finished || got[m.ID()] != battle.Shutdown {
		t.Errorf("the results are %v", got)
	}
	if f.finish(f.start(gateway, battle.Options{Roster: []string{"ann"}}), ann); len(ends) > 0 || gatewaysDisk.lists.Load() > 0 {
		t.Errorf("%d more outcomes came, and the gateway listed the store %d times", len(ends), gatewaysDisk.lists.Load())
	}
}

func TestBattleOutlivesItsStarter(t *testing.T) {
	f := battleStartFleet(t)
	host, killed, drained, waiting := f.plain(cluster.Both), f.plain(cluster.Gateway), f.plain(cluster.Gateway), f.plain(cluster.Gateway)
	ann, bob, cid := f.player(host, "ann"), f.player(host, "bob"), f.player(host, "cid")
	ends := make(chan battle.Outcome, 1)
	first, second := f.start(killed, battle.Options{Roster: []string{"ann"}}), f.start(drained, battle.Options{Roster: []string{"bob"}})
	third := f.start(waiting, battle.Options{Roster: []string{"cid"}, OnEnd: func(_ *battle.Match, o battle.Outcome) { ends <- o }})
	left := make(chan error, 1)
	go func() { left <- waiting.Drain() }()
	killed.Kill()
	if err := drained.Drain(); err != nil || !second.Outcome().Provisional {
		t.Errorf("a node that needs no outcome drained with %v, and has %+v", err, second.Outcome())
	}
	f.finish(host.kind.Match(first.ID()), ann)
	f.finish(host.kind.Match(second.ID()), bob)
	if _, err := waiting.kind.Start(t.Context(), battle.Options{Roster: []string{"ann"}}); !errors.Is(err, wire.ErrUnavailable) {
		t.Errorf("a leaving node's start gave %v", err)
	}
	o := f.finish(third, cid)
	if err := battleNext(t, "the drain", left); err != nil || len(ends) != 1 || (<-ends).Hash != o.Hash {
		t.Errorf("the node that waited for an outcome drained with %v", err)
	}
}

func TestBattleWhoseStartIsNotAnsweredBeginsOnce(t *testing.T) {
	f, game := battleStartFleet(t), battleVersion("1")
	starter := f.plain(cluster.Gateway)
	var host atomic.Pointer[battleNode]
	var opened atomic.Int32
	cut := func() {
		trunk, err := clustered.Of(starter.Node.Node).Mesh.Trunk(t.Context(), clustered.Of(host.Load().Node.Node).Ledger.Self())
		if err != nil {
			t.Error(err)
			return
		}
		trunk.Break(io.ErrClosedPipe)
	}
	game.Start = func(s *sumgame.State, setup sim.Setup) {
		if sumgame.Game.Start(s, setup); host.Load() != nil && opened.Add(1) == 1 {
			cut()
		}
	}
	host.Store(f.node(cluster.Both, game, battle.Config{Trust: battle.Live}))
	ann := f.player(host.Load(), "ann")
	m := f.start(starter, battle.Options{Roster: []string{"ann"}})
	if f.playing(ann); opened.Load() != 1 || len(ann.Seats()) != 1 {
		t.Errorf("%d matches were opened, and the player has %d seats", opened.Load(), len(ann.Seats()))
	}
	cut()
	f.finish(m, ann)
}

func TestBattleGoesOnWithoutNATS(t *testing.T) {
	f := battleStartFleet(t)
	gateway, host := f.plain(cluster.Gateway), f.plain(cluster.Game)
	ann, bob, cid := f.player(gateway, "ann"), f.player(gateway, "bob"), f.player(gateway, "cid")
	m := f.start(gateway, battle.Options{Roster: []string{"ann", "bob"}})
	f.playing(ann, bob)
	f.nats.Stop()
	for _, n := range []*battleNode{gateway, host} {
		clustertest.Await(t, "NATS is missed", func() bool { return !clustered.Of(n.Node.Node).Ledger.Sound() })
		if _, err := n.kind.Start(t.Context(), battle.Options{Roster: []string{"cid"}}); !errors.Is(err, wire.ErrUnavailable) {
			t.Errorf("a start without NATS gave %v", err)
		}
	}
	for range 7 { // for longer than a lease
		f.playing(ann, bob)
	}
	f.finish(m, ann, bob)
	f.nats.Restart()
	clustertest.Await(t, "matches start again", func() bool {
		m, _ = gateway.kind.Start(t.Context(), battle.Options{Roster: []string{"cid"}, Data: sumgame.Data(0, 0)})
		return m != nil
	})
	f.finish(m, cid)
}

// BenchmarkBattleStart is a match that a gateway starts on a game node, from the
// call until the players have left.
func BenchmarkBattleStart(b *testing.B) {
	nats := brokertest.One(b)
	var kind *battle.Kind
	start := func(role cluster.Role) *clustertest.Node {
		return clustertest.Start(b, clustertest.Options{
			Cluster: cluster.Config{Role: role, NATS: cluster.NATS{URL: nats.URL()}},
			Game:    func(srv *evenstep.Server, _ *cluster.Node) { kind = battle.Host(srv, sumgame.Game, battle.Config{}) },
		})
	}
	host, gateway := start(cluster.Game), start(cluster.Gateway)
	clustertest.Meet(b, host, gateway)
	players := []*client.Client{gateway.Connect("ann"), gateway.Connect("bob")}
	for b.Loop() {
		m, err := kind.Start(b.Context(), battle.Options{Roster: []string{"ann", "bob"}, Data: sumgame.Data(0, 0)})
		if err != nil {
			b.Fatal(err)
		}
		m.Abort()
		if <-m.Done(); m.Outcome().Ending != battle.Aborted {
			b.Fatalf("the outcome is %+v", m.Outcome())
		}
		for _, c := range players {
			for _, seat := range c.Seats() {
				_ = seat.Leave(b.Context()) // it may have ended
			}
		}
	}
}
