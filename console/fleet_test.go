package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/console"
	"github.com/evenstep/evenstep/console/internal/sandbox"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/wire"
)

type member struct {
	*rig
	node *clustertest.Node
}

func join(t *testing.T, nats, name string, role cluster.Role, others ...member) member {
	r, server := newRig(t)
	n := clustertest.Start(t, clustertest.Options{
		Server: server, Cluster: cluster.Config{Name: name, Role: role, NATS: cluster.NATS{URL: nats}, LeaseTTL: 10 * time.Second},
		Game: func(srv *evenstep.Server, _ *cluster.Node) { r.host(srv, console.Config{Announce: sandbox.Announce}) },
	})
	r.addr = n.Addr
	r.awaitStatus("/readyz", http.StatusOK)
	for _, other := range others {
		clustertest.Meet(t, n, other.node)
	}
	return member{r, n}
}

func TestOneConsoleShowsTheWorldsBattlesAndReplaysOfAnotherNode(t *testing.T) {
	t.Parallel()
	nats := brokertest.One(t).URL()
	gate := join(t, nats, "", cluster.Gateway)
	game := join(t, nats, "game", cluster.Game, gate)
	equal(t, "nodes", column(game.get("nodes"), "name"), gate.node.Name()+",game")

	gate.connect("ann", sandbox.Fight(t.Context(), sumgame.Game))
	bob := gate.connect("bob", sandbox.Fight(t.Context(), sumgame.Altered(3)))
	must(gate.Meadows.Create(t.Context(), evenstep.RoomOptions{ID: "lea", Permanent: true}))
	seat := must(bob.Join(t.Context(), client.JoinOptions{RoomID: "lea"}))
	equal(t, "rooms", column(gate.get("rooms?only=worlds&search=MEAD"), "node_name"), "game")
	equal(t, "members", column(game.get("sessions?room=lea"), "user"), "bob")

	world := gate.get("world?room=lea")
	terrain := world["terrain"].(object)
	equal(t, "the terrain", fmt.Sprint(terrain["width"], terrain["height"], terrain["open"], world["blocked"]), "16 8/f///////////////////w==[[2 0]]")
	entities := world["entities"].([]any)
	equal(t, "the entities", fmt.Sprint(entities[0].(object)["user"], entities[1].(object)["x"], entities[1].(object)["y"], len(entities)), "bob3 4 2")
	equal(t, "a terrain that is known", gate.get("world?room=lea&terrain=" + terrain["hash"].(string))["terrain"].(object)["open"], nil)

	gate.await("the cheat's repeats are counted in one signal", func() bool {
		must(0, sandbox.Cheat(seat))
		cheats := gate.get("cheats")
		return column(cheats, "user") == "bob" && column(cheats, "count") != "1"
	})

	match := must(gate.Duel(t.Context(), "ann", "bob"))
	equal(t, "battles", column(gate.get("battles?search=bob"), "node_name"), "game")
	gate.awaitColumn("battles", "ending", "finished")
	equal(t, "running battles", column(gate.get("battles?only=running"), "id"), "")
	gate.awaitColumn("desyncs?search=bob", "room", match.ID())
	if detail := column(gate.get("desyncs"), "detail"); !strings.Contains(detail, "tick") {
		t.Errorf("the desync's detail is %q", detail)
	}
	path := "/api/replay?kind=sum&match=" + url.QueryEscape(match.ID())
	gate.awaitStatus(path, http.StatusOK)
	equal(t, "the replay's match", must(replay.Parse([]byte(gate.want(http.StatusOK, http.MethodGet, path, "")))).Header.Match, match.ID())

	samples := func(view, chart string) float64 {
		return gate.get(view)["charts"].(object)[chart].(object)["samples"].(float64)
	}
	for _, chart := range []string{"rtt_seconds", "tick_seconds", "backlog_bytes"} {
		gate.await(chart+" has samples", func() bool { return samples("charts", chart) > 0 })
	}
	equal(t, "the gateway's ticks", samples(fmt.Sprint("charts?node=", gate.get("nodes")["self"]), "tick_seconds"), 0)

	gate.post("ban", object{"user": "cy", "seconds": 600})
	gate.await("links have round trips", func() bool { return column(gate.get("links"), "user") != "" })
	gate.wantReleasedKeys()

	equal(t, "kicked sessions, beside a stand-in", game.post("kick", object{"user": "bob"})["sessions"], any(1.0))
	wantReason(t, gate.ending(bob), wire.ErrKicked, "")
}

func TestSessionsOfAllNodesArePagedSearchedAndRanked(t *testing.T) {
	t.Parallel()
	nats := brokertest.One(t).URL()
	a := join(t, nats, "a", cluster.Both)
	b := join(t, nats, "b", cluster.Both, a)
	var heard [7]atomic.Value
	for i, m := range []member{a, b, b, b, b, a, b} {
		m.connect(fmt.Sprint("User", i), listen(&heard[i]))
	}
	var pages []string
	for after := ""; len(pages) == 0 || after != ""; {
		page := a.get("sessions?limit=3&after=" + after)
		equal(t, "total", page["total"], any(7.0))
		pages, after = append(pages, column(page, "user")), page["next"].(string)
	}
	equal(t, "pages", strings.Join(pages, " | "), "User0,User1,User2 | User3,User4,User5 | User6")
	equal(t, "by name", column(a.get("sessions?search=sir+user4"), "node_name"), "b")
	equal(t, "by address", a.get("sessions?search=127.0.")["total"], any(7.0))
	equal(t, "by another address", a.get("sessions?search=10.0.")["total"], any(0.0))
	a.await("links have round trips", func() bool { return len(a.get("links?limit=2")["items"].([]any)) == 2 })

	equal(t, "sessions told", a.post("announce", object{"text": "hello"})["sessions"], any(7.0))
	for i := range heard {
		a.await("all hear", func() bool { return heard[i].Load() == "hello" })
	}
	equal(t, "a's action, at b", column(b.get("actions"), "node_name"), "a")

	b.node.Kill()
	left := a.get("sessions")
	equal(t, "the sessions that are left", column(left, "user"), "User0,User5")
	if missing := fmt.Sprint(left["missing"]); !strings.Contains(missing, "node_name:b") && strings.Contains(column(a.get("nodes"), "name"), "b") {
		t.Errorf("a dead node that is still listed is not named as missing: %s", missing)
	}
}

func TestBansFromManyConsolesHoldOnEveryNodeAndOnLaterOnes(t *testing.T) {
	t.Parallel()
	nats := brokertest.One(t).URL()
	a := join(t, nats, "a", cluster.Both)
	b := join(t, nats, "b", cluster.Both, a)
	ann := b.connect("ann")
	a.post("ban", object{"user": "ann", "reason": "speed"})
	wantReason(t, b.refusal("ann"), wire.ErrBanned, "speed")
	wantReason(t, b.ending(ann), wire.ErrBanned, "speed")
	var all sync.WaitGroup
	for i, m := range []member{a, b, a, b, a, b} {
		all.Go(func() { m.post("ban", object{"user": fmt.Sprint("user.*>", i)}) })
	}
	all.Wait()
	b.post("maintenance", object{"on": true, "allow": []string{"tester"}})
	a.node.Stop()
	b.node.Stop()

	c := join(t, nats, "c", cluster.Both)
	equal(t, "bans", c.get("bans")["total"], any(7.0))
	wantReason(t, c.refusal("ann"), wire.ErrBanned, "speed")
	equal(t, "a call in maintenance", c.call("bob"), http.StatusServiceUnavailable)
	c.connect("tester")
}

func TestNodeFindsAChangeThatItWasNotToldOf(t *testing.T) {
	t.Parallel()
	a := join(t, brokertest.One(t).URL(), "a", cluster.Both)
	ann, ledger := a.connect("ann"), clustered.Of(a.node.Node).Ledger
	must(0, ledger.Stash(t.Context(), "console/revision", []byte("1")))
	must(0, ledger.Stash(t.Context(), "console/policy", []byte(`{"version":1,"revision":1,"bans":{"ann":{"reason":"speed"}}}`)))
	wantReason(t, a.ending(ann), wire.ErrBanned, "speed")

	const newer = `{"version":2}`
	must(0, ledger.Stash(t.Context(), "console/policy", []byte(newer)))
	a.want(http.StatusServiceUnavailable, http.MethodPost, "/api/ban", `{"user":"bob"}`)
	equal(t, "a newer release's policy", string(must(ledger.Stashed(t.Context(), "console/policy"))), newer)
}

func TestNodeStoresItsBansAgainWhenNATSHasLostThem(t *testing.T) {
	t.Parallel()
	a := join(t, brokertest.One(t).URL(), "a", cluster.Both)
	a.post("ban", object{"user": "ann", "reason": "speed"})
	ledger := clustered.Of(a.node.Node).Ledger
	must(0, ledger.Discard(t.Context(), "console/policy"))
	must(0, ledger.Discard(t.Context(), "console/revision"))
	a.await("the bans are stored again", func() bool {
		return strings.Contains(string(must(ledger.Stashed(t.Context(), "console/policy"))), "speed")
	})
	wantReason(t, a.refusal("ann"), wire.ErrBanned, "speed")
}

func TestAGameThatBecomesAClusterKeepsTheBansOfItsFile(t *testing.T) {
	t.Parallel()
	r, server := newRig(t)
	r.addr = clustertest.Start(t, clustertest.Options{
		Server: server, Game: func(srv *evenstep.Server, _ *cluster.Node) {
			r.host(srv, console.Config{File: "testdata/policy-1.json"})
		},
	}).Addr
	wantReason(t, r.refusal("ann"), wire.ErrBanned, "speed")
	equal(t, "where they are kept", r.get("maintenance")["kept_in"], any("nats"))
}

func TestNodeWithoutNATSOrDrainingIsAliveButNotReady(t *testing.T) {
	t.Parallel()
	nats := brokertest.One(t)
	a := join(t, nats.URL(), "", cluster.Both)
	b := join(t, nats.URL(), "b", cluster.Both, a)
	a.post("ban", object{"user": "ann"})
	nats.Stop()
	a.awaitStatus("/readyz", http.StatusServiceUnavailable)
	a.want(http.StatusOK, http.MethodGet, "/healthz", "")
	b.awaitColumn("nodes", "state", "no_nats,no_nats")
	if why := b.want(http.StatusServiceUnavailable, http.MethodPost, "/api/unban", `{"user":"ann"}`); !strings.Contains(why, "NATS") {
		t.Errorf("the refusal is %s", why)
	}
	wantReason(t, b.refusal("ann"), wire.ErrBanned, "")
	nats.Restart()
	a.awaitColumn("nodes", "state", "ready,ready")

	release, _ := inside.ServerOf(b.srv).Hold()
	a.post("drain", object{"node": b.get("nodes")["self"]})
	a.awaitColumn("nodes", "state", "ready,draining")
	equal(t, "readiness", b.want(http.StatusServiceUnavailable, http.MethodGet, "/readyz", ""), "draining\n")
	b.want(http.StatusOK, http.MethodGet, "/healthz", "")
	release()
	a.awaitColumn("nodes", "name", a.node.Name())
}
