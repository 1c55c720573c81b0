package cluster_test

import (
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
)

func TestPlayersComeBackThroughAnotherGateway(t *testing.T) {
	for name, stop := range map[string]func(*node){"killed": (*node).Kill, "drained": func(n *node) { _ = n.Drain() }} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			east, west := r.gateway("east"), r.gateway("west")
			r.gameNode("a")
			r.gameNode("b")
			ann := r.connect("ann", east, west)
			table, hall := ann.join(client.JoinOptions{Kind: "table"}), ann.join(client.JoinOptions{Kind: "hall"})
			before := []string{r.echo(table, "t"), r.echo(hall, "h")}
			stop(east)
			r.await(t, "ann: resync")
			r.equal("her rooms", []string{r.echo(table, ""), r.echo(hall, "")}, before)
			r.equal("what they saw", []any{r.with("away"), r.with("back"), r.with("leave"), r.with("ann: left")},
				"[[away ann away ann] [back ann true back ann true] [] []]")
		})
	}
}

func TestADeadGameNodesPlayersAreToldAndItsRoomsAreGone(t *testing.T) {
	r := newRig(t)
	gateway, doomed := r.gateway("gateway"), r.gameNode("doomed")
	vault := evenstep.RoomOptions{ID: "vault", Permanent: true}
	r.create(gateway.tables, vault)
	ann := r.connect("ann", gateway)
	ann.join(client.JoinOptions{RoomID: "vault"})
	r.gameNode("other")
	doomed.Kill()
	r.await(t, "ann: left table room_lost")
	_, err := ann.Join(r.ctx(), client.JoinOptions{RoomID: "vault"})
	listed, _ := ann.ListRooms(r.ctx(), "table")
	r.equal("a join, and the list", []any{key(err), listed}, "[no_room []]")
	r.equal("a new table", r.echo(ann.join(client.JoinOptions{Kind: "table"}), ""), " on other")
	r.equal("the name, once its lease has expired", r.create(gateway.tables, vault).Label, "other")
}

func TestABrokenTrunkCostsAResyncAndNoSeat(t *testing.T) {
	r := newRig(t)
	gateway, game := r.gateway("gateway"), r.gameNode("game")
	seat := r.connect("ann", gateway).join(client.JoinOptions{Kind: "table"})
	trunk, err := clustered.Of(gateway.cluster).Mesh.Trunk(r.ctx(), clustered.Of(game.cluster).Ledger.Self())
	if err != nil {
		t.Fatal(err)
	}
	trunk.Break(nil)
	r.await(t, "ann: resync")
	r.await(t, "back ann true")
	r.equal("her seat", []any{r.echo(seat, "x"), r.with("ann: left"), r.with("ann: joined")}, "[x on game [] [ann: joined table]]")
}

func TestADrainMovesLongLivedRoomsAndLetsTheOthersFinish(t *testing.T) {
	r := newRig(t)
	gateway, old := r.gateway("gateway"), r.gameNode("old")
	r.create(gateway.halls, evenstep.RoomOptions{ID: "harbour", Permanent: true, Args: &testpb.Note{Text: "sea"}})
	ann, bob := r.connect("ann", gateway), r.connect("bob", gateway)
	r.echo(ann.join(client.JoinOptions{RoomID: "harbour", Args: &testpb.Note{Text: " by boat"}}), "named")
	club, err := bob.CreateRoom(r.ctx(), client.RoomOptions{Kind: "hall", Private: true})
	if err != nil {
		t.Fatal(err)
	}
	r.echo(club, "private")
	match := bob.join(client.JoinOptions{Kind: "table"})
	r.gameNode("new")
	go func() { r.add("drained: %v", old.Drain()) }()

	for _, line := range []string{"ann: view named", "bob: view private", "join ann by boat on new", "new hall sea 1 on new"} {
		r.await(t, line)
	}
	r.equal("what ann was told", r.with("ann:")[2:], "[ann: left hall moved ann: joined hall ann: view named]")
	r.equal("the private room", r.echo(ann.join(client.JoinOptions{InviteCode: club.InviteCode()}), ""), "private on new")
	r.equal("a new table", r.echo(ann.join(client.JoinOptions{Kind: "table"}), ""), " on new")
	r.equal("the match, and the drain", []any{r.echo(match, "on"), r.with("drained")}, "[on on old []]")
	_ = match.Leave(r.ctx())
	r.await(t, "drained: <nil>")
	r.equal("the named room", r.callRoom(gateway, "harbour", ""), "named on new")
}

func TestADrainEndsWhenItsTimeIsUp(t *testing.T) {
	r := newRig(t)
	gateway := r.gateway("gateway")
	game := r.start(cluster.Config{Name: "game", Role: cluster.Game, DrainTimeout: 200 * time.Millisecond})
	ann := r.connect("ann", gateway)
	ann.join(client.JoinOptions{Kind: "table"})
	r.equal("the drain", game.Drain(), nil)
	r.await(t, "ann: left table shutdown")
	_, err := ann.Join(r.ctx(), client.JoinOptions{Kind: "table"})
	r.equal("a join without a game node", key(err), "unavailable")
}

func TestOneProcessKeepsItsNamedRoomsThroughARestart(t *testing.T) {
	t.Parallel()
	r := &rig{T: t}
	alone := cluster.Config{Name: "laptop", NATS: cluster.NATS{Dir: t.TempDir()}}
	for _, want := range []string{"x", "xx", "xxx"} {
		n := r.start(alone)
		r.create(n.halls, evenstep.RoomOptions{ID: "harbour", Permanent: true})
		ann := r.connect("ann", n)
		ann.join(client.JoinOptions{Kind: "table"}) // which a cluster of one does not wait for
		r.equal("the room", r.echo(ann.join(client.JoinOptions{RoomID: "harbour"}), "x"), want+" on laptop")
		r.equal("the drain", r.gone(n).Drain(), nil)
		ann.Close()
	}
}

func TestRoomsGoOnWithoutNATSAndNewOnesAreRefused(t *testing.T) {
	r := newRig(t)
	gateway := r.gateway("gateway")
	r.gameNode("game")
	r.create(gateway.halls, evenstep.RoomOptions{ID: "vault", Permanent: true})
	ann := r.connect("ann", gateway)
	table, vault := ann.join(client.JoinOptions{Kind: "table"}), ann.join(client.JoinOptions{RoomID: "vault"})
	r.echo(vault, "kept")
	r.nats.Stop()

	clustertest.Await(t, "the named room stands still", func() bool { return r.echo(vault, "") == "unavailable" })
	r.equal("the table", r.echo(table, "x"), "x on game")
	_, err := ann.CreateRoom(r.ctx(), client.RoomOptions{Kind: "table"})
	r.equal("a new room", key(err), "unavailable")
	bob := client.New(client.Config{URL: gateway.Addr, Token: "bob"})
	t.Cleanup(bob.Close)
	go func() { r.add("bob is in: %v", bob.Connect(t.Context())) }()
	clustertest.Await(t, "his login is refused", func() bool { return gateway.total(`connections_closed_total{reason="evenstep.unavailable"`) > 0 })

	r.nats.Restart()
	clustertest.Await(t, "the named room goes on", func() bool { return r.echo(vault, "") == "kept on game" })
	r.create(gateway.tables, evenstep.RoomOptions{})
	r.await(t, "bob is in: <nil>")
	r.equal("seats that ended", r.with("ann: left"), "[]")
}

func TestJoinNamesWhatIsWrongWithAConfig(t *testing.T) {
	for field, config := range map[string]cluster.Config{
		"Role": {Role: 3}, "Modules": {Modules: []uint8{240}}, "LeaseTTL": {LeaseTTL: time.Millisecond},
		"Name": {Name: strings.Repeat("n", 65)}, "Weight": {Weight: -1}, "Advertise": {Listen: ":0"}, "Listen": {Listen: "nowhere"},
	} {
		config.NATS.Dir = t.TempDir()
		if _, err := cluster.Join(t.Context(), evenstep.NewServer(evenstep.Config{}), config); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("a bad %s gave %v", field, err)
		}
	}
}
