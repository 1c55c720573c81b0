package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/chat"
	"github.com/evenstep/evenstep/cluster/mail"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	"github.com/evenstep/evenstep/cluster/once"
	"github.com/evenstep/evenstep/cluster/verification"
	"github.com/evenstep/evenstep/console"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/internal/ledger"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

// A keeper is a node with everything that stores something in NATS.
type keeper struct {
	*clustertest.Node
	t        *testing.T
	office   *mail.Office
	letters  *mail.Kind[testpb.Note]
	chat     *chat.Chat[testpb.Note]
	replays  replay.Store
	console  *console.Console
	hall     evenstep.RoomKind[string]
	opened   chan string // what each hall found saved
	verdicts chan replay.Verdict
}

var errSoldOut = wire.NewError(5, wire.Logic, 1, "shop.sold_out").With("item", "rose")

// unlisted keeps a sweep from standing in for the queue.
type unlisted struct{ replay.Store }

func (unlisted) List(context.Context) ([]string, error) { return nil, nil }

// startKeeper's shop answers with the era in which its handler ran.
func startKeeper(t *testing.T, url, era string, judged replay.Store) *keeper {
	k := &keeper{t: t, opened: make(chan string, 1), verdicts: make(chan replay.Verdict, 1)}
	config := cluster.Config{Name: era, NATS: cluster.NATS{URL: url}, Modules: []uint8{5}, Weight: 2, LeaseTTL: 5 * time.Minute}
	k.Node = clustertest.Start(t, clustertest.Options{Cluster: config, Game: func(srv *evenstep.Server, node *cluster.Node) {
		k.office = mail.DefineOffice(node, mail.Config{})
		k.letters = mail.Define(k.office, func(n *testpb.Note, id string) { n.Text = id })
		k.chat = chat.Define(node, "say", chat.Config[testpb.Note]{})
		chat.DefinePresence(node, chat.PresenceConfig{})
		matchmaking.Define(node, "duel", matchmaking.Config{Start: func(context.Context, matchmaking.Match) error { return nil }})
		cluster.Handle(node, func(context.Context, *testpb.EchoReq) (*testpb.EchoRsp, error) { return nil, nil })
		once.Handle(node, once.Config{}, (*testpb.DoReq).GetText, func(_ context.Context, _ *evenstep.Session, req *testpb.DoReq, a once.Attempt) (*testpb.DoRsp, error) {
			switch req.Text + " " + era {
			case "refused old":
				return nil, errSoldOut
			case "begun old":
				return nil, wire.ErrInternal
			}
			return &testpb.DoRsp{Text: fmt.Sprint(era, " ", a.MayHaveRun)}, nil
		})
		queue := verification.Define(node, sure(replay.OpenFolder(t.TempDir(), replay.FolderConfig{})), verification.Config{})
		k.replays = queue.Store()
		queue.Work(replay.Worker{
			Store: unlisted{judged}, OnVerdict: func(v replay.Verdict) { k.verdicts <- v }, OnError: func(string, error) {},
			Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return nil, errors.ErrUnsupported },
		})
		k.hall = evenstep.DefineRoom(srv, "hall", evenstep.RoomConfig[string]{
			New:  func(r *evenstep.Room) (*string, error) { k.opened <- string(r.Saved()); return new(string), nil },
			Save: func(*string) ([]byte, error) { return []byte("the hall's state"), nil },
		})
		k.console = sure(console.Open(srv, console.Config{Addr: "127.0.0.1:0"}))
	}})
	return k
}

// surely retries what a busy machine, or a store that is still opening, refuses.
func (k *keeper) surely(try func() error) (err error) {
	k.t.Helper()
	clustertest.Await(k.t, "NATS answers", func() bool {
		err = try()
		return !errors.Is(err, wire.ErrUnavailable) && !errors.Is(err, wire.ErrOutcomeUnknown)
	})
	return err
}

func (k *keeper) do(try func() error) {
	k.t.Helper()
	if err := k.surely(try); err != nil {
		k.t.Fatal(err)
	}
}

func (k *keeper) buy(c *client.Client, order string) (answer string, err error) {
	err = k.surely(func() error {
		rsp, err := client.Call(k.t.Context(), c, &testpb.DoReq{Text: order})
		answer = rsp.GetText()
		return err
	})
	return answer, err
}

func (k *keeper) send(id string, number uint64) error {
	return k.surely(func() error {
		_, err := k.letters.Send(k.t.Context(), oddName, &testpb.Note{Number: number}, mail.Options{ID: id, TTL: time.Hour})
		return err
	})
}

func (k *keeper) openHall() string {
	k.do(func() error {
		_, err := k.hall.Create(k.t.Context(), evenstep.RoomOptions{ID: "hall", Permanent: true})
		return err
	})
	return <-k.opened
}

// oddName is no token of a subject.
const oddName = "ann lee.*"

// twoDumps are NATS while a node runs, and after it has stopped.
type twoDumps struct{ Running, Stopped dump }

func fillNATS(t *testing.T) (dumps twoDumps) {
	ctx, url := t.Context(), brokertest.One(t).URL()
	k := startKeeper(t, url, "old", sure(replay.OpenFolder(t.TempDir(), replay.FolderConfig{})))
	k.openHall()
	ann := k.Connect(oddName)
	for _, order := range []string{"answered", "refused", "begun"} {
		_, _ = k.buy(ann, order)
	}
	k.do(func() error {
		s := k.Server.Session(oddName)
		return errors.Join(k.chat.Join(ctx, s, "town/1"), k.chat.Say(ctx, s, "town/1", &testpb.Note{Text: "ann's line"}),
			k.chat.Announce(ctx, "town/1", &testpb.Note{Text: "the server's line"}),
			k.chat.Mute(ctx, oddName, "town/1", time.Hour), k.chat.MuteEverywhere(ctx, "bob", time.Hour),
			k.send("read", 1), k.send("unread", 2), k.office.Ack(ctx, oddName, "read"), replay.Save(ctx, k.replays, "match 1", nil))
	})
	rsp, err := http.Post("http://"+k.console.Addr().String()+"/api/ban", "application/json", strings.NewReader(`{"user":"cy","reason":"speed"}`))
	if err != nil {
		t.Fatal(err)
	}
	if rsp.Body.Close(); rsp.StatusCode != http.StatusOK {
		t.Fatal(rsp.Status)
	}
	time.Sleep(3 * time.Second) // the matcher takes its lease
	all := dumpOf(t, url)
	dumps.Running = dump{"KV_evenstep_nodes": all["KV_evenstep_nodes"], "KV_evenstep_names": all["KV_evenstep_names"]}
	k.Stop()
	dumps.Stopped = dumpOf(t, url).postpone()
	return dumps
}

func TestWhatFormat1LeftInNATSIsReadThroughTheServices(t *testing.T) {
	t.Parallel()
	old := golden.Value(t, "nats-1.json", func() twoDumps { return fillNATS(t) })
	want := func(what string, got, want any) {
		t.Helper()
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", what, got, want)
		}
	}

	// Only a ledger meets the old node, since a server would dial its address.
	ctx := t.Context()
	l := sure(ledger.Open(ctx, brokertest.Open(t, old.Running.load(t)), fleet.Node{}, ledger.Config{TTL: time.Hour, Logger: slog.New(slog.DiscardHandler)}))
	defer l.Close(ctx)
	node := l.Nodes()[0]
	want("the new node's id, and the old one's key", []int{int(l.Self()), len(node.Key)}, []int{2, 32})
	want("the old node", node, fleet.Node{
		ID: 1, Name: "old", Addr: node.Addr, Key: node.Key, Gateway: true, Game: true, Modules: []uint8{5},
		Status: fleet.Status{Ready: true, Kinds: []string{"hall"}, Weight: 2},
	})
	for _, name := range []string{"user/" + oddName, "room/hall", "matchmaking/duel"} {
		want("the owner of "+name, sure(l.Owner(ctx, name)), fleet.NodeID(1))
	}

	url, judged := old.Stopped.load(t), sure(replay.OpenFolder(t.TempDir(), replay.FolderConfig{}))
	want("saving a replay", replay.Save(ctx, judged, "match 1", []byte("junk")), nil)
	k := startKeeper(t, url, "new", judged)
	want("the hall", k.openHall(), "the hall's state")
	lines := make(chan string, 8)
	ann := k.Connect(oddName, func(c *client.Client) {
		client.On(c, func(n *testpb.Note, _ *client.Seat) {
			if n.Number == 0 { // not a letter
				lines <- n.Text
			}
		})
	})

	want("a repeated request", sure(k.buy(ann, "answered")), "old false")
	want("one that had begun", sure(k.buy(ann, "begun")), "new true")
	_, err := k.buy(ann, "refused")
	want("one that was refused", err, errSoldOut)

	wakes := sure(brokertest.Open(t, url).Conn().SubscribeSync("evenstep.mail.wake.1"))
	want("retried letters", errors.Join(k.send("read", 1), k.send("unread", 2)), nil)
	want("another under a spent id", errors.Is(k.send("read", 3), wire.ErrKeyReused), true)
	letters := sure(k.office.List(ctx, oddName))
	if len(letters) != 1 || letters[0].ID != "unread" || letters[0].Message.(*testpb.Note).Number != 2 || !letters[0].Expires.Equal(doomsday) || letters[0].Sent.Year() < 2026 {
		t.Errorf("the mailbox has %+v", letters)
	}
	clustertest.Await(t, "a wake-up comes", func() bool {
		_ = k.send("unread", 2)
		m, err := wakes.NextMsg(time.Second)
		return err == nil && string(m.Data) == oddName
	})

	k.Connect("bob", func(c *client.Client) {
		client.On(c, func(n *testpb.Note, _ *client.Seat) { lines <- "bob heard " + n.Text })
	})
	k.do(func() error { return k.chat.Ignore(ctx, k.Server.Session("bob"), []string{oddName}) })
	for user, history := range map[string][]string{oddName: {"ann's line", "the server's line"}, "bob": {"bob heard the server's line"}} {
		s := k.Server.Session(user)
		k.do(func() error { return k.chat.Join(ctx, s, "town/1") })
		for _, line := range history {
			clustertest.Await(t, "the history comes", func() bool { return len(lines) > 0 })
			want("a line", <-lines, line)
		}
		want("a mute", k.surely(func() error { return k.chat.Say(ctx, s, "town/1", new(testpb.Note)) }), wire.ErrMuted.With("until", doomsday.Format(time.RFC3339)))
	}

	cy := client.New(client.Config{URL: k.Addr, Token: "cy"})
	defer cy.Close()
	banned, _ := errors.AsType[*wire.Error](cy.Connect(ctx))
	want("a ban", banned, wire.ErrBanned.With("reason", "speed"))

	clustertest.Await(t, "the queued replay is judged", func() bool { return len(k.verdicts) > 0 })
	want("its id", (<-k.verdicts).ID, "match 1")

	parts := clustered.Of(k.Node.Node)
	for _, method := range []string{"game.09000101", "chat.order.say", "chat.roster", "chat.follow", "matchmaking.1.poll.duel", "console reload"} {
		_, err := parts.Inside.Fleet().Call(ctx, parts.Ledger.Self(), method, []byte("?"))
		want(method+" is unknown", errors.Is(err, wire.ErrUnknownMessage), false)
	}
	for name, s := range dumpOf(t, url) {
		if before := old.Stopped[name]; before == nil {
			t.Errorf("no golden file has the stream %s", name)
		} else {
			want("the subjects of "+name, []any{s.Config.Subjects, s.Config.RePublish}, []any{before.Config.Subjects, before.Config.RePublish})
		}
	}
}
