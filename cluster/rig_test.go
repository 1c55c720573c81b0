package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// A journal is what happened, in order.
type journal struct {
	mu    sync.Mutex
	lines []string
}

func (j *journal) add(format string, args ...any) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = append(j.lines, fmt.Sprintf(format, args...))
}

// with returns the lines that begin with prefix.
func (j *journal) with(prefix string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.lines), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

func (j *journal) await(t *testing.T, line string) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the journal has %q", j.with(""))
		}
	}()
	clustertest.Await(t, "the journal has "+line, func() bool { return slices.Contains(j.with(line), line) })
}

func key(err error) string {
	if reason, ok := errors.AsType[*wire.Error](err); ok {
		return strings.TrimPrefix(reason.Key, "evenstep.")
	}
	return fmt.Sprint(err)
}

// A rig is a NATS server and the nodes of one game, which has tables for four
// and halls that can move and be copied.
type rig struct {
	*testing.T
	journal
	nats *brokertest.Server
	// server and game add to what every node has.
	server evenstep.Config
	game   func(*node)
	nodes  []*clustertest.Node
}

type node struct {
	*clustertest.Node
	name          string
	srv           *evenstep.Server
	cluster       *cluster.Node
	tables, halls evenstep.RoomKind[table]
}

type table struct {
	room  *evenstep.Room
	notes string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return &rig{T: t, nats: brokertest.One(t)}
}

func (r *rig) gateway(name string) *node {
	return r.start(cluster.Config{Name: name, Role: cluster.Gateway})
}
func (r *rig) gameNode(name string) *node {
	return r.start(cluster.Config{Name: name, Role: cluster.Game})
}

func (r *rig) start(config cluster.Config) *node {
	r.Helper()
	if config.NATS.URL+config.NATS.Dir == "" {
		config.NATS.URL = r.nats.URL()
	}
	n := &node{name: config.Name}
	n.Node = clustertest.Start(r.T, clustertest.Options{Server: r.server, Cluster: config, Game: func(srv *evenstep.Server, c *cluster.Node) {
		n.srv, n.cluster = srv, c
		n.tables = r.define(n, "table", evenstep.RoomConfig[table]{Capacity: 4})
		n.halls = r.define(n, "hall", evenstep.RoomConfig[table]{
			Capacity: 3, Copies: true, TickRate: 50,
			Save: func(t *table) ([]byte, error) { return []byte(t.notes), nil },
		})
		if r.game != nil {
			r.game(n)
		}
	}})
	r.nodes = append(r.nodes, n.Node)
	clustertest.Meet(r.T, r.nodes...)
	return n
}

// gone keeps later nodes from waiting to meet n.
func (r *rig) gone(n *node) *node {
	r.nodes = slices.DeleteFunc(r.nodes, func(other *clustertest.Node) bool { return other == n.Node })
	return n
}

func (r *rig) define(n *node, name string, config evenstep.RoomConfig[table]) evenstep.RoomKind[table] {
	config.New = func(room *evenstep.Room) (*table, error) {
		var args testpb.Note
		err := room.Args(&args)
		r.add("new %s %s %d on %s", name, args.Text, room.Number(), n.name)
		room.SetLabel(n.name)
		return &table{room: room, notes: string(room.Saved())}, err
	}
	config.Join = func(t *table, m *evenstep.Member) error {
		var args testpb.Note
		if _ = m.Args(&args); args.Text == "rude" {
			return wire.ErrKicked
		}
		r.add("join %s%s on %s", m.Attr("name"), args.Text, n.name)
		return m.Publish(&testpb.TableView{Banner: t.notes, Hand: []string{m.UserID()}})
	}
	config.Leave = func(_ *table, m *evenstep.Member, reason error) { r.add("leave %s %s", m.UserID(), key(reason)) }
	config.Away = func(_ *table, m *evenstep.Member) { r.add("away %s", m.UserID()) }
	config.Back = func(_ *table, m *evenstep.Member, fresh bool) { r.add("back %s %v", m.UserID(), fresh) }
	config.Close = func(t *table, _ context.Context) error { r.add("close %s on %s", t.room.ID(), n.name); return nil }
	kind := evenstep.DefineRoom(n.srv, name, config)
	note := func(t *table, req *testpb.EchoReq) (*testpb.EchoRsp, error) {
		t.notes += req.Text
		return &testpb.EchoRsp{Text: t.notes + " on " + n.name}, nil
	}
	evenstep.OnServerCall(kind, note)
	evenstep.OnCall(kind, func(t *table, _ *evenstep.Member, req *testpb.EchoReq) (*testpb.EchoRsp, error) { return note(t, req) })
	evenstep.On(kind, func(t *table, m *evenstep.Member, msg *testpb.Note) error { return t.room.BroadcastExcept(m, msg) })
	return kind
}

// A player writes what their client is told into the journal.
type player struct {
	*client.Client
	*rig
}

// connect tries the gateways in turn.
func (r *rig) connect(user string, gateways ...*node) player {
	r.Helper()
	return r.connectWith(client.Config{Token: user}, gateways...)
}

func (r *rig) connectWith(config client.Config, gateways ...*node) player {
	r.Helper()
	user := config.Token
	config.URL = gateways[0].Addr
	for _, n := range gateways[1:] {
		config.Fallbacks = append(config.Fallbacks, n.Addr)
	}
	config.OnResync = func() { r.add("%s: resync", user) }
	config.OnJoined = func(s *client.Seat) { r.add("%s: joined %s", user, s.Kind()) }
	config.OnLeft = func(s *client.Seat, reason error) { r.add("%s: left %s %s", user, s.Kind(), key(reason)) }
	c := client.New(config)
	r.Cleanup(c.Close)
	client.On(c, func(n *testpb.Note, _ *client.Seat) { r.add("%s: note %s", user, n.Text) })
	client.On(c, func(v *testpb.TableView, _ *client.Seat) { r.add("%s: view %s", user, v.Banner) })
	if err := c.Connect(r.ctx()); err != nil {
		r.Fatalf("%s cannot log in: %v", user, err)
	}
	return player{c, r}
}

func (r *rig) ctx() context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), clustertest.Patience)
	r.Cleanup(cancel)
	return ctx
}

func (p player) join(options client.JoinOptions) *client.Seat {
	p.Helper()
	seat, err := p.Join(p.ctx(), options)
	if err != nil {
		p.Fatalf("%s cannot join %+v: %v", p.UserID(), options, err)
	}
	return seat
}

// echo returns the answer, or the key of the error.
func (r *rig) echo(to client.Target, text string) string {
	rsp, err := client.Call(r.ctx(), to, &testpb.EchoReq{Text: text})
	if err != nil {
		return key(err)
	}
	return rsp.Text
}

func (r *rig) callRoom(n *node, id, text string) string {
	rsp, err := evenstep.CallRoom(r.ctx(), n.srv, id, &testpb.EchoReq{Text: text})
	if err != nil {
		return key(err)
	}
	return rsp.Text
}

func (r *rig) create(kind evenstep.RoomKind[table], options evenstep.RoomOptions) evenstep.RoomInfo {
	r.Helper()
	var info evenstep.RoomInfo
	var err error
	// A lease can lapse for a moment on a machine that is this busy.
	clustertest.Await(r, "the cluster is available", func() bool {
		info, err = kind.Create(r.ctx(), options)
		return !errors.Is(err, wire.ErrUnavailable)
	})
	if err != nil {
		r.Fatal(err)
	}
	return info
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Errorf("%s: got %q, want %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}
