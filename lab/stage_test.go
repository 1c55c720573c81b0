package lab

import (
	"context"
	"flag"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/world"
)

type (
	costume     = *testpb.TableView
	actor       = world.Entity[costume]
	stageConfig = world.Config[scene, costume]
)

type scene struct{ world.World[costume] }

// A stage is a server with one world, for TestWalk and TestCrowd.
type stage struct {
	t       *testing.T
	srv     *evenstep.Server
	network *netsim.Network
	scene   *scene
	random  *rand.Rand
}

// anyFlag reports whether one of the named flags was given.
func anyFlag(names ...string) (given bool) {
	flag.Visit(func(f *flag.Flag) { given = given || slices.Contains(names, f.Name) })
	return given
}

func linkGiven() bool { return anyFlag("rtt", "jitter", "loss", "up", "down") }

// fullLength reports whether a world's scenario runs in full.
func fullLength() bool { return linkGiven() || anyFlag("seed", "report", "map") }

// openStage serves a world whose players log in as their numbers.
func openStage(t *testing.T, seed uint64, config stageConfig) *stage {
	s := &stage{t: t, network: netsim.New(seed), random: rand.New(rand.NewPCG(seed, 0))}
	s.srv = evenstep.NewServer(evenstep.Config{
		Logger: slog.New(slog.DiscardHandler),
		Auth: evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
			return evenstep.Identity{UserID: login.Token}, nil
		}),
	})
	config.SeatHold = 2 * time.Minute // a recorded link may stall for most of the run
	config.Open = func(opened *scene) error { s.scene = opened; return nil }
	kind := world.Define(s.srv, "stage", config)
	if err := s.srv.ServeLane(s.network.ListenPacket()); err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served, ln := make(chan error, 1), s.network.Listen()
	go func() { served <- s.srv.Serve(ctx, ln) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Errorf("shutting down: %v", err)
		}
		time.Sleep(time.Minute) // closing connections linger
	})
	if _, err := kind.Create(t.Context(), evenstep.RoomOptions{ID: "stage", Permanent: true}); err != nil {
		t.Fatal(err)
	}
	return s
}

func numberOf(e *actor) int {
	n, _ := strconv.Atoi(e.Member().UserID())
	return n
}

// do runs fn on the world's loop.
func (s *stage) do(fn func(*scene)) {
	done := make(chan struct{})
	inside.RoomOf(s.scene.Room()).Post(func(any) { defer close(done); fn(s.scene) })
	<-done
}

// links returns links that are each at another point of their traces.
func (s *stage) links(count int, profile netsim.Profile) (links []*netsim.Link) {
	for range count {
		links = append(links, s.network.Link(profile))
		if profile.UpTrace != nil || profile.DownTrace != nil {
			time.Sleep(time.Duration(1 + s.random.Int64N(int64(20*time.Second))))
		}
	}
	return links
}

// enter seats a client for each link, numbered from first, once prepare has seen it.
func (s *stage) enter(links []*netsim.Link, first int, prepare func(i int, c *client.Client)) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 20*time.Minute)
	defer cancel()
	var joins sync.WaitGroup
	for i, link := range links {
		c := client.New(client.Config{URL: "lab:7470", Dial: link.Dial, Token: strconv.Itoa(first + i)})
		s.t.Cleanup(c.Close)
		prepare(i, c)
		joins.Go(func() {
			err := c.Connect(ctx)
			for seated := false; !seated && c.Err() == nil && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				_, err = c.Join(ctx, client.JoinOptions{RoomID: "stage"})
				seated = err == nil
			}
			if err != nil {
				s.t.Errorf("player %d cannot join: %v", first+i, err)
			}
		})
	}
	if joins.Wait(); s.t.Failed() {
		s.t.FailNow()
	}
}

// awaitViews waits until each player has that many entities in view.
func (s *stage) awaitViews(players []*clientworld.World[costume], entities int) {
	deadline := time.Now().Add(10 * time.Minute)
	for i, p := range players {
		for ; p.Self() == nil || len(p.Entities()) < entities; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				s.t.Fatalf("player %d never saw the world", i)
			}
		}
	}
}

// metric sums the server's series whose names begin with prefix.
func (s *stage) metric(prefix string) float64 {
	return scrape.Of(s.srv.Admin()).SumPrefix(prefix)
}
