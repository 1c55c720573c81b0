package cluster_test

import (
	"bytes"
	"context"
	"crypto/ecdh"
	"crypto/rand"
	"fmt"
	"io"
	"strconv"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// total adds up a node's series whose line begins with prefix.
func (n *node) total(prefix string) float64 {
	return scrape.Of(n.srv.Admin()).SumPrefix(prefix)
}

func TestPlayersAtTwoGatewaysShareARoomOnAThirdNode(t *testing.T) {
	r := newRig(t)
	east, west := r.gateway("east"), r.gateway("west")
	r.gameNode("game")
	ann, bob := r.connect("ann", east), r.connect("bob", west)
	seat := ann.join(client.JoinOptions{Kind: "table"})
	r.equal("a call", r.echo(seat, "a"), "a on game")
	if _, err := bob.Join(r.ctx(), client.JoinOptions{Kind: "table", Args: &testpb.Note{Text: "rude"}}); key(err) != "kicked" {
		t.Errorf("the Join hook's refusal came as %v", err)
	}
	other := bob.join(client.JoinOptions{Kind: "table"})
	r.equal("the room", other.RoomID(), seat.RoomID())
	_ = seat.Send(&testpb.Note{Text: "hello"})
	r.await(t, "bob: note hello")
	if _, err := client.Call(r.ctx(), seat, &testpb.DoReq{}); key(err) != "unknown_message" {
		t.Errorf("a request that no node knows gave %v", err)
	}
	if err := other.Leave(r.ctx()); err != nil {
		t.Error(err)
	}
	r.await(t, "bob: left table left")
	r.equal("what bob was told", r.with("bob:"), []string{"bob: joined table", "bob: view a", "bob: note hello", "bob: left table left"})
	ann.Close()
	r.await(t, "leave ann logged_out")
	r.await(t, "close "+seat.RoomID()+" on game")
	r.equal("the echo of her own note", r.with("ann: note"), []string{})
}

func TestBroadcastsCrossOnceAndKeepTheirPlaceAmongOwnMessages(t *testing.T) {
	r := newRig(t)
	const members, rounds, size = 12, 30, 4 << 10
	noise := make([]byte, size)
	_, _ = rand.Read(noise)
	r.game = func(n *node) {
		crowd := evenstep.DefineRoom(n.srv, "crowd", evenstep.RoomConfig[table]{
			TickRate: 50, New: func(room *evenstep.Room) (*table, error) { return &table{room: room}, nil },
			Join: func(t *table, _ *evenstep.Member) error {
				defer t.room.Flush()
				return t.room.Broadcast(&testpb.Shout{})
			},
		})
		evenstep.On(crowd, func(t *table, _ *evenstep.Member, _ *testpb.Note) error {
			for i := range uint64(rounds) {
				_ = t.room.Broadcast(&testpb.Note{Number: 3 * i, Padding: noise})
				for m := range t.room.Members() {
					send := m.Send
					if m.Seat()%3 == i%3 {
						send = m.SendNow
					}
					_ = send(&testpb.Note{Number: 3*i + 1, Text: m.UserID()})
				}
				_ = t.room.Broadcast(&testpb.Note{Number: 3*i + 2, Padding: make([]byte, 2<<10)}) // compressed
			}
			return nil
		})
	}
	gateway, game := r.gateway("gateway"), r.gameNode("game")
	var seat *client.Seat
	for i := range members {
		user, next := fmt.Sprint("user", i), uint64(0)
		p := r.connectWith(client.Config{Token: user, Compression: [][]string{{"none"}, {"zstd"}, {"lz4"}}[i%3]}, gateway)
		client.On(p.Client, func(n *testpb.Note, _ *client.Seat) {
			if n.Number != next || next%3 == 1 && n.Text != user || next%3 == 0 && !bytes.Equal(n.Padding, noise) {
				t.Errorf("%s got number %d for %q, and was due %d", user, n.Number, n.Text, next)
			}
			if next++; next == 3*rounds {
				r.add("%s is done", user)
			}
		})
		seat = p.join(client.JoinOptions{Kind: "crowd"})
	}
	_ = seat.Send(&testpb.Note{})
	for i := range members {
		r.await(t, fmt.Sprint("user", i, " is done"))
	}
	once := float64(rounds * (size + 2<<10))
	if sent := game.total(`trunk_bytes_total{direction="out"`); sent < once || sent > 1.5*once {
		t.Errorf("%.0f bytes crossed for %.0f of broadcasts to %d members", sent, once, members)
	}
}

func TestEveryClassAndSealCrossesAGateway(t *testing.T) {
	r := newRig(t)
	private, _ := ecdh.X25519().GenerateKey(rand.Reader)
	r.server.SealKeys = []*ecdh.PrivateKey{private}
	r.game = func(n *node) {
		evenstep.On(n.tables, func(t *table, _ *evenstep.Member, m *testpb.Move) error { return t.room.Broadcast(m) })
		evenstep.On(n.tables, func(_ *table, m *evenstep.Member, s *testpb.Stance) error { return m.Send(s) })
		evenstep.On(n.tables, func(t *table, _ *evenstep.Member, m *testpb.News) error { return t.room.Broadcast(m) })
		evenstep.OnCall(n.tables, func(_ *table, m *evenstep.Member, req *testpb.TellReq) (*testpb.TellRsp, error) {
			return &testpb.TellRsp{Text: req.Text}, m.Send(&testpb.Whisper{Text: req.Text})
		})
		evenstep.OnCall(n.tables, func(_ *table, m *evenstep.Member, _ *testpb.DoReq) (*testpb.DoRsp, error) {
			return &testpb.DoRsp{Text: fmt.Sprint(m.Quality().Lane, m.Quality().RTT > 0)}, nil
		})
	}
	gateway := r.gateway("gateway")
	r.gameNode("game")
	ann := r.connectWith(client.Config{Token: "ann", ServerKey: private.PublicKey()}, gateway)
	client.On(ann.Client, func(m *testpb.Move, _ *client.Seat) { r.add("move %d", m.Unit) })
	client.On(ann.Client, func(m *testpb.Stance, _ *client.Seat) { r.add("stance %d", m.Number) })
	client.On(ann.Client, func(m *testpb.News, _ *client.Seat) { r.add("news %d", len(m.Padding)) })
	client.On(ann.Client, func(m *testpb.Whisper, _ *client.Seat) { r.add("whisper %s", m.Text) })
	seat := ann.join(client.JoinOptions{Kind: "table"})
	for i := range uint64(20) {
		_ = seat.Send(&testpb.Stance{Unit: 1, Number: i})
	}
	_ = seat.Send(&testpb.News{Padding: make([]byte, 200<<10)})
	if rsp, err := client.Call(r.ctx(), seat, &testpb.TellReq{Text: "secret"}); err != nil || rsp.Text != "secret" {
		t.Errorf("a sealed call gave %v, %v", rsp, err)
	}
	for _, line := range []string{"stance 19", "news 204800", "whisper secret"} {
		r.await(t, line)
	}
	clustertest.Await(t, "a move is back, and the room knows of the lane", func() bool {
		_ = seat.Send(&testpb.Move{Unit: 7})
		time.Sleep(50 * time.Millisecond)
		rsp, _ := client.Call(r.ctx(), seat, &testpb.DoReq{})
		return len(r.with("move 7")) > 0 && rsp.GetText() == "true true"
	})
}

// A slow sell on one node, a note in a room on another and a buy at the gateway.
func TestASessionsMessagesKeepTheirOrderAcrossNodes(t *testing.T) {
	for _, middleware := range []bool{false, true} {
		t.Run(fmt.Sprint("middleware ", middleware), func(t *testing.T) {
			r := newRig(t)
			r.game = func(n *node) {
				purse := evenstep.DefineData[int](n.srv, nil, nil)
				if middleware {
					n.srv.Use(func(next evenstep.Handler) evenstep.Handler {
						return func(ctx context.Context, s *evenstep.Session, msg wire.Message) (wire.Message, error) {
							*purse.Of(s)++
							r.add("middleware on %s", n.name)
							return next(ctx, s, msg)
						}
					})
				}
				evenstep.HandleNotify(n.srv, func(_ context.Context, s *evenstep.Session, msg *testpb.Note) error {
					time.Sleep(20 * time.Millisecond)
					r.add("step %s on %s", msg.Text, n.name)
					return s.Send(&testpb.Note{Text: "sold to " + s.Attr("name")})
				})
				evenstep.Handle(n.srv, func(_ context.Context, s *evenstep.Session, _ *testpb.EchoReq) (*testpb.EchoRsp, error) {
					return &testpb.EchoRsp{Text: fmt.Sprint(*purse.Of(s))}, nil
				})
				evenstep.On(n.tables, func(_ *table, _ *evenstep.Member, msg *testpb.Postcard) error {
					r.add("step %s on %s", msg.Text, n.name)
					return nil
				})
			}
			gateway := r.gateway("gateway")
			r.gameNode("game")
			shop := r.start(cluster.Config{Name: "shop", Role: cluster.Gateway, Modules: []uint8{9}})
			ann := r.connect("ann", gateway)
			seat := ann.join(client.JoinOptions{Kind: "table"})
			var want []string
			for i := range 8 {
				_ = ann.Send(&testpb.Note{Text: fmt.Sprint("sell", i)})
				_ = seat.Send(&testpb.Postcard{Text: fmt.Sprint("buy", i)})
				want = append(want, fmt.Sprint("step sell", i, " on shop"), fmt.Sprint("step buy", i, " on game"))
			}
			r.equal("a call behind them", r.echo(seat, "x"), "x on game")
			r.equal("the order", r.with("step"), want)
			r.await(t, "ann: note sold to ann")
			r.equal("data on the module's node", r.echo(ann, ""), "internal")
			if middleware {
				r.equal("middleware at the gateway, and in all", []int{len(r.with("middleware on gateway")), len(r.with("middleware"))}, []int{19, 19})
			}
			_ = shop.Drain()
			clustertest.Await(t, "the gateway handles the module itself", func() bool {
				_, err := strconv.Atoi(r.echo(ann, ""))
				return err == nil
			})
		})
	}
}

type download struct{ testpb.Note }

func (*download) WireType() *wire.Type { return downloadType }

var downloadType = &wire.Type{ID: 0x09002003, Name: "Download", Class: wire.Bulk}

func TestAnyNodeReachesAnySession(t *testing.T) {
	r := newRig(t)
	gateway, game := r.gateway("gateway"), r.gameNode("game")
	ann := r.connect("ann", gateway)
	data := make([]byte, 300<<10)
	_, _ = rand.Read(data)
	client.OnBulk(ann.Client, func(msg *download, in wire.Incoming) error {
		got, err := io.ReadAll(in)
		r.add("download %s %v", msg.Text, bytes.Equal(got, data))
		return err
	})
	if _, err := game.srv.Find(r.ctx(), "nobody"); key(err) != "no_session" {
		t.Errorf("finding nobody gave %v", err)
	}
	s, err := game.srv.Find(r.ctx(), "ann")
	if err != nil {
		t.Fatal(err)
	}
	r.equal("the stand-in", []any{s.UserID(), s.Attr("name"), s.Addr(), s.Away()}, "[ann ann 127.0.0.1 false]")
	r.equal("a push", game.srv.SendTo(r.ctx(), "ann", &testpb.Note{Text: "hi"}), nil)
	r.await(t, "ann: note hi")
	r.equal("a sealed push", key(s.Send(&testpb.Whisper{})), "sealing_required")
	var progress int64
	err = s.Transfer(r.ctx(), &download{testpb.Note{Text: "map"}}, bytes.NewReader(data), wire.TransferOptions{Progress: func(n int64) { progress = n }})
	r.equal("a transfer", []any{err, progress, r.with("download")}, []any{nil, len(data), []string{"download map true"}})

	private := r.create(gateway.tables, evenstep.RoomOptions{Private: true})
	if _, err := ann.Join(r.ctx(), client.JoinOptions{RoomID: private.ID}); key(err) != "no_room" {
		t.Errorf("a client reached a private room by id: %v", err)
	}
	if id, err := s.Join(r.ctx(), evenstep.JoinOptions{RoomID: private.ID}); id != private.ID {
		t.Fatal(err)
	}
	r.equal("the room by its code", r.connect("bob", gateway).join(client.JoinOptions{InviteCode: private.InviteCode}).RoomID(), private.ID)
	seated := game.srv.Session("ann")
	s.Kick(wire.ErrAbuse)
	r.await(t, "leave ann abuse")
	clustertest.Await(t, "the stand-in has ended", func() bool { return seated.Context().Err() != nil && ann.Err() != nil })
	r.equal("the client's end", key(ann.Err()), "abuse")
}

func TestNodesCallEachOthersTypedHandlers(t *testing.T) {
	r := newRig(t)
	r.game = func(n *node) {
		cluster.Handle(n.cluster, func(ctx context.Context, req *testpb.DoReq) (*testpb.DoRsp, error) {
			switch req.Text {
			case "refuse":
				return nil, wire.ErrBusy.With("why", "so")
			case "panic":
				panic("a secret")
			case "hang":
				r.add("hanging")
				<-ctx.Done()
			}
			return &testpb.DoRsp{Text: n.name}, nil
		})
	}
	a, b := r.gateway("a"), r.gameNode("b")
	call := func(to, text string) string {
		rsp, err := cluster.Call(r.ctx(), a.cluster, to, &testpb.DoReq{Text: text})
		if err != nil {
			return key(err)
		}
		return rsp.Text
	}
	r.equal("the answers", []string{call("a", ""), call("b", ""), call("b", "refuse"), call("b", "panic"), call("c", "")}, "[a b busy internal unavailable]")
	if _, err := client.Call(r.ctx(), r.connect("ann", a), &testpb.DoReq{}); key(err) != "unknown_message" {
		t.Errorf("a client reached a node's handler: %v", err)
	}
	go func() { r.add("hang: %s", call("b", "hang")) }()
	r.await(t, "hanging")
	b.Kill()
	r.await(t, "hang: outcome_unknown")
}
