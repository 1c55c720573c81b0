package cluster_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
)

// withPurses gives each session a number that a slow database keeps, and that
// EchoReq raises.
func (r *rig) withPurses() {
	var database sync.Map
	r.game = func(n *node) {
		purse := evenstep.DefineData(n.srv, func(_ context.Context, s *evenstep.Session) (*int, error) {
			r.add("data loaded on %s", n.name)
			stored, _ := database.LoadOrStore(s.UserID(), 0)
			return new(stored.(int)), nil
		}, func(_ context.Context, s *evenstep.Session, value *int) error {
			time.Sleep(100 * time.Millisecond)
			database.Store(s.UserID(), *value)
			r.add("data saved on %s", n.name)
			return nil
		})
		evenstep.Handle(n.srv, func(_ context.Context, s *evenstep.Session, _ *testpb.EchoReq) (*testpb.EchoRsp, error) {
			*purse.Of(s)++
			r.add("fence %012d", s.Fence())
			return &testpb.EchoRsp{Text: fmt.Sprint(*purse.Of(s), " on ", n.name)}, nil
		})
		evenstep.AllowHTTP[testpb.EchoReq](n.srv)
	}
}

func TestAUserIsSavedBeforeBeingLoadedElsewhereAndKeepsTheirSeats(t *testing.T) {
	r := newRig(t)
	r.withPurses()
	east, west := r.gateway("east"), r.start(cluster.Config{Name: "west"})
	first := r.connect("ann", east)
	r.equal("the purse", r.echo(first, ""), "1 on east")
	number := first.join(client.JoinOptions{Kind: "table"}).Number()

	// West holds both her room and, for a while, her session.
	for i, gateway := range []*node{west, east} {
		next := r.connect("ann", gateway)
		r.equal("the purse", r.echo(next, ""), fmt.Sprint(i+2, " on ", gateway.name))
		<-first.Done()
		r.equal("the old client's end", key(first.Err()), "replaced")
		seats := next.Seats()
		if len(seats) != 1 || seats[0].Number() != number {
			t.Fatalf("the new client has %d seats", len(seats))
		}
		r.equal("the room", r.echo(seats[0], "x"), strings.Repeat("x", i+1)+" on west")
		first = next
	}
	r.equal("the data", r.with("data"), "[data loaded on east data saved on east data loaded on west data saved on west data loaded on east]")
	r.equal("the room's view", []any{r.with("back"), r.with("leave")}, "[[back ann true back ann true] []]")
	if fences := r.with("fence"); !slices.IsSorted(fences) || len(slices.Compact(fences)) != 3 {
		t.Errorf("the fences are %v", fences)
	}
}

func TestRacingLoginsLeaveOneSession(t *testing.T) {
	r := newRig(t)
	r.withPurses()
	gateways := []*node{r.gateway("a"), r.gateway("b"), r.gateway("c")}
	var all sync.WaitGroup
	for i := range 6 {
		c := client.New(client.Config{URL: gateways[i%3].Addr, Token: "ann"})
		t.Cleanup(c.Close)
		all.Go(func() { _ = c.Connect(r.ctx()) })
	}
	all.Wait()
	data := r.with("data")
	for i, line := range data {
		if strings.Contains(line, "loaded") != (i%2 == 0) {
			t.Fatalf("loads and saves do not alternate: %q", data)
		}
	}
	sessions := 0
	for _, n := range gateways {
		sessions += len(n.srv.Sessions())
	}
	r.equal("sessions, and loads", []int{sessions, len(r.with("data loaded"))}, "[1 6]")
}

func TestACallOverHTTPFindsTheUserAtAnotherGateway(t *testing.T) {
	r := newRig(t)
	r.withPurses()
	east, west := r.gateway("east"), r.gateway("west")
	post := func(n *node) string {
		req, _ := http.NewRequestWithContext(r.ctx(), http.MethodPost, "http://"+n.Addr+"/rpc/EchoReq", strings.NewReader("{}"))
		req.Header = http.Header{"Authorization": {"Bearer ann"}, "Content-Type": {"application/json"}}
		req.Close = true
		rsp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err.Error()
		}
		defer rsp.Body.Close()
		body, _ := io.ReadAll(rsp.Body)
		return strings.Join(strings.Fields(string(body)), "")
	}
	r.equal("without a session", post(west), `{"text":"1onwest"}`)
	ann := r.connect("ann", east)
	r.equal("beside a session", post(west), `{"text":"2oneast"}`)
	r.equal("in the session", r.echo(ann, ""), "3 on east")
}

func TestAGatewayThatWasCutOffIsFencedAndDoesNotSave(t *testing.T) {
	r := newRig(t)
	r.withPurses()
	link := brokertest.Proxy(t, r.nats.Addr())
	cut := r.start(cluster.Config{Name: "cut", Role: cluster.Gateway, NATS: cluster.NATS{URL: link.URL()}})
	other := r.gateway("other")
	r.gameNode("game")
	old := r.connect("ann", cut)
	old.join(client.JoinOptions{Kind: "table"})
	link.Cut()
	clustertest.Await(t, "its lease has expired", func() bool { return len(other.Nodes()) == 2 })

	next := r.connect("ann", other)
	r.equal("her seat", r.echo(next.Seats()[0], "x"), "x on game")
	clustertest.Await(t, "the old session is gone", func() bool { return old.Err() != nil && cut.total("cluster_holdings_lost") == 1 })
	r.equal("the old client's end, and the saves", []any{key(old.Err()), r.with("data saved")}, "[replaced []]")
}

func TestNewRoomsGoToTheLeastLoadedNodeAndAreFoundFromAll(t *testing.T) {
	r := newRig(t)
	gateway := r.gateway("gateway")
	small := r.start(cluster.Config{Name: "small", Role: cluster.Game, Weight: 1})
	r.start(cluster.Config{Name: "large", Role: cluster.Game, Weight: 4})
	var ids []string
	for range 120 {
		ids = append(ids, r.create(gateway.tables, evenstep.RoomOptions{Permanent: true}).ID)
	}
	if few := len(r.with("new table  1 on small")); few < 10 || few > 45 {
		t.Errorf("a node with a fifth of the weight got %d of 120 rooms", few)
	}
	listed, err := r.connect("ann", gateway).ListRooms(r.ctx(), "table")
	all, _ := small.tables.List(r.ctx())
	if err != nil || len(listed) != len(ids) || len(all) != len(ids) {
		t.Fatalf("%d and %d rooms are listed: %v", len(listed), len(all), err)
	}
	for _, room := range listed {
		if !slices.Contains(ids, room.ID) || r.callRoom(small, room.ID, "") != " on "+room.Label {
			t.Errorf("the room %+v cannot be reached", room)
		}
	}
	r.equal("a room that is nowhere", r.callRoom(small, "none", ""), "no_room")
}

func TestPlayersWhoArriveTogetherFillTables(t *testing.T) {
	r := newRig(t)
	gateways := []*node{r.gateway("a"), r.gateway("b")}
	r.gameNode("c")
	r.gameNode("d")
	var players []player
	for i := range 16 {
		players = append(players, r.connect(fmt.Sprint("user", i), gateways[i%2]))
	}
	var all sync.WaitGroup
	for _, p := range players {
		all.Go(func() {
			if _, err := p.Join(r.ctx(), client.JoinOptions{Kind: "table"}); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	r.equal("tables for four", len(r.with("new table")), 4)
}

func TestAFullRoomOpensANumberedCopyForTheWholeParty(t *testing.T) {
	r := newRig(t)
	east, west := r.gateway("east"), r.gateway("west")
	r.gameNode("a")
	r.gameNode("b")
	r.create(east.halls, evenstep.RoomOptions{ID: "harbour", Permanent: true, Args: &testpb.Note{Text: "sea"}})
	for i, user := range []string{"ann", "bob", "cat", "dan", "eve"} {
		r.connect(user, []*node{east, west}[i%2])
	}
	together := func(users ...string) string {
		id, err := west.srv.JoinTogether(r.ctx(), users, evenstep.JoinOptions{RoomID: "harbour"})
		if err != nil {
			return key(err)
		}
		return id
	}
	r.equal("the first party", together("ann", "bob"), "harbour")
	second := together("cat", "dan")
	r.equal("a party too large, and one with a stranger", []string{together("ann", "bob", "cat", "dan"), together("eve", "nobody")}, "[room_full no_session]")
	r.equal("the last place", together("eve"), "harbour")
	rooms, _ := east.halls.List(r.ctx())
	r.equal("the rooms", rooms, []evenstep.RoomInfo{
		{ID: "harbour", Kind: "hall", Label: "a", Number: 1, Members: 3, Capacity: 3},
		{ID: second, Kind: "hall", Label: "b", Number: 2, Members: 2, Capacity: 3},
	})
	r.equal("their arguments", r.with("new"), "[new hall sea 1 on a new hall sea 2 on b]")
}

func TestANamedRoomHasOneOwnerAcrossAPartition(t *testing.T) {
	r := newRig(t)
	r.game = func(n *node) {
		evenstep.OnServerCall(n.halls, func(t *table, _ *testpb.DoReq) (*testpb.DoRsp, error) {
			t.room.Every(5*time.Millisecond, func() { r.add("acting %012d", t.room.Fence()) })
			return nil, nil
		})
	}
	act := func(n *node) {
		if _, err := evenstep.CallRoom(r.ctx(), n.srv, "vault", &testpb.DoReq{}); err != nil {
			t.Fatal(err)
		}
	}
	link := brokertest.Proxy(t, r.nats.Addr())
	gateway := r.gateway("gateway")
	r.start(cluster.Config{Name: "cut", Role: cluster.Game, NATS: cluster.NATS{URL: link.URL()}})
	vault := evenstep.RoomOptions{ID: "vault", Permanent: true}
	r.create(gateway.halls, vault)
	act(gateway)
	ann := r.connect("ann", gateway)
	seat := ann.join(client.JoinOptions{RoomID: "vault"})
	other := r.gameNode("other")
	if _, err := other.halls.Create(r.ctx(), vault); key(err) != "room_exists" {
		t.Errorf("a second room of that name gave %v", err)
	}

	link.Cut()
	clustertest.Await(t, "its lease has expired", func() bool { return len(other.Nodes()) == 2 && len(gateway.Nodes()) == 2 })
	r.equal("the old room", r.echo(seat, ""), "unavailable")
	r.create(other.halls, vault)
	act(gateway)
	link.Heal()
	r.await(t, "ann: left hall room_lost")
	r.equal("the new room", r.echo(ann.join(client.JoinOptions{RoomID: "vault"}), ""), " on other")
	clustertest.Await(t, "both have acted", func() bool { return len(slices.Compact(r.with("acting"))) >= 2 })
	if acts := slices.Compact(r.with("acting")); len(acts) != 2 || !slices.IsSorted(acts) {
		t.Errorf("the rooms acted in the order %q", acts)
	}
	r.equal("the old room's save", r.with("close"), "[]")
}
