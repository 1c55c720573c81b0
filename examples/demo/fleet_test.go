package demo

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/replay"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting for %s", what)
		}
	}
}

func freePort(t *testing.T) net.Listener {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return ln
}

// startNode returns where it serves, and a function that drains it.
func startNode(t *testing.T, config Config, place cluster.Config) (addr string, drain func()) {
	game, ln := New(config), freePort(t)
	srv := evenstep.NewServer(evenstep.Config{HTTP: game.Handler(), Logger: slog.New(slog.DiscardHandler)})
	node, err := cluster.Join(t.Context(), srv, place)
	if err != nil {
		t.Fatal(err)
	}
	game.Host(srv)
	game.HostServices(node)
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = srv.Serve(ctx, ln) })
	drain = func() { stop(); serving.Wait() }
	t.Cleanup(drain)
	return ln.Addr().String(), drain
}

func TestATownMovesWithItsMonstersItsChatAndItsBots(t *testing.T) {
	replays, err := replay.OpenFolder(t.TempDir(), replay.FolderConfig{})
	if err != nil {
		t.Fatal(err)
	}
	config := Config{Land: yard(pb.Kind_KIND_SLIME, pb.Kind_KIND_SLIME, pb.Kind_KIND_WOLF), Replays: replays, Wallets: WalletFolder(t.TempDir())}
	nats := freePort(t)
	nats.Close()
	gateway, _ := startNode(t, config, cluster.Config{Role: cluster.Gateway, NATS: cluster.NATS{Dir: t.TempDir(), Listen: nats.Addr().String()}})
	game := cluster.Config{Role: cluster.Game, NATS: cluster.NATS{URL: "nats://" + nats.Addr().String()}}
	_, drainOld := startNode(t, config, game)

	ann := new(visitor)
	c := client.New(client.Config{URL: gateway})
	defer c.Close()
	w := clientworld.Watch(c, clientworld.Options[*pb.Being]{})
	watch[pb.ChatHistory](c, ann)
	watch[pb.ChatLine](c, ann)
	wantError(t, c.Connect(t.Context()), nil)
	lodger := Lodger{Client: c, Args: &pb.TownJoin{Name: "Ann"}}
	var joins int
	inView := func() (ids []uint64) {
		joined, err := lodger.Stay(t.Context())
		if wantError(t, err, nil); joined {
			joins++
		}
		for _, e := range w.Entities() {
			ids = append(ids, e.ID())
		}
		slices.Sort(ids)
		return ids
	}
	eventually(t, "Ann and the monsters", func() bool { return len(inView()) == 4 })
	ctx, stop := context.WithCancel(t.Context())
	var bots sync.WaitGroup
	defer func() { stop(); bots.Wait() }()
	bots.Go(func() {
		_, _ = evensteptest.Bots{Count: 2, Config: func(int) client.Config { return client.Config{URL: gateway} }, Play: Hurry}.Run(ctx)
	})
	eventually(t, "the bots", func() bool { return len(inView()) == 6 })
	before, seat := inView(), w.Seat()
	wantError(t, seat.Send(&pb.ChatSay{Text: "before the move"}), nil)
	eventually(t, "her line", func() bool { return slices.Contains(texts(heard[*pb.ChatLine](ann)), "before the move") })

	startNode(t, config, game)
	drainOld()
	eventually(t, "the same entities from the new node", func() bool {
		return slices.Equal(inView(), before) && w.Seat() != seat && len(heard[*pb.ChatHistory](ann)) == 2
	})
	towns, err := c.ListRooms(t.Context(), worldKind)
	if history := texts(heard[*pb.ChatHistory](ann)[1].Lines); err != nil || len(towns) != 1 || joins != 1 || !slices.Contains(history, "before the move") {
		t.Errorf("towns %v, %v, after %d joins, with the history %q", towns, err, joins, history)
	}
	// The server's own word, since a view fills gradually.
	if look, err := client.Call(t.Context(), w.Seat(), &pb.TownLookReq{}); err != nil || len(look.Sightings) != len(before) {
		t.Errorf("%v, %v", look, err)
	}

	t.Run("a gateway waits for a replay that a game node is finishing", func(t *testing.T) {
		time.AfterFunc(200*time.Millisecond, func() { _ = replay.Save(ctx, replays, "late", []byte("whole")) })
		rsp, err := http.Get("http://" + gateway + "/replays/late")
		if err != nil {
			t.Fatal(err)
		}
		if rsp.Body.Close(); rsp.StatusCode != http.StatusOK {
			t.Error(rsp.Status)
		}
	})
	t.Run("a gift that cannot be mailed keeps its rose", func(t *testing.T) {
		_, err := client.Call(t.Context(), c, &pb.GiftSendReq{Key: "none yet", To: "bob"})
		wantError(t, err, pb.ErrShopShort)
		_, err = client.Call(t.Context(), c, &pb.ShopBuyReq{Key: "one"})
		wantError(t, err, nil)
		for range 2 {
			if _, err = client.Call(t.Context(), c, &pb.GiftSendReq{Key: "to nobody"}); err == nil {
				t.Error("it went to nobody")
			}
		}
		if wallet, err := config.Wallets.Get(c.UserID()); err != nil || wallet.Roses != 1 || wallet.Gold != startingGold-rosePrice {
			t.Errorf("%v, %v", wallet, err)
		}
	})
}
