package cluster_test

import (
	"context"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

type battleGame = sim.Game[sumgame.State, sumgame.Input]

// battleVersion is a game that goes on until the server gives a command, so that
// no test races its end.
func battleVersion(version string) battleGame {
	g := sumgame.Game
	g.Version, g.Step = version, func(s *sumgame.State, t *sim.Tick[sumgame.Input]) {
		for _, c := range t.Commands {
			if c.Player == sim.Server {
				s.Length = s.Ticks + uint64(c.Args[0])
			}
		}
		sumgame.Game.Step(s, t)
	}
	return g
}

// A battleFleet is nodes on one NATS.
type battleFleet struct {
	*testing.T
	nats *brokertest.Server
	live []*clustertest.Node
	dial func(ctx context.Context, network, addr string) (net.Conn, error) // of the next bot
}

func battleStartFleet(t *testing.T) *battleFleet {
	t.Parallel()
	return &battleFleet{T: t, nats: brokertest.One(t)}
}

type battleNode struct {
	*clustertest.Node
	kind *battle.Kind
	ends chan battle.Outcome // from Config.OnEnd
}

func (f *battleFleet) node(role cluster.Role, game battleGame, config battle.Config, more ...func(*evenstep.Server, *battle.Kind)) *battleNode {
	f.Helper()
	n := &battleNode{ends: make(chan battle.Outcome, 16)}
	config.OnEnd = func(_ *battle.Match, o battle.Outcome) { n.ends <- o }
	n.Node = clustertest.Start(f, clustertest.Options{
		Cluster: cluster.Config{Role: role, NATS: cluster.NATS{URL: f.nats.URL()}, LeaseTTL: 3 * time.Second},
		Game: func(srv *evenstep.Server, _ *cluster.Node) {
			n.kind = battle.Host(srv, game, config)
			for _, define := range more {
				define(srv, n.kind)
			}
		},
	})
	f.live = append(f.live, n.Node)
	clustertest.Meet(f, f.live...)
	return n
}

func (f *battleFleet) plain(role cluster.Role) *battleNode {
	return f.node(role, battleVersion("1"), battle.Config{})
}

func (f *battleFleet) start(on *battleNode, o battle.Options) *battle.Match {
	f.Helper()
	o.Data = sumgame.Data(0, 0)
	m, err := on.kind.Start(f.Context(), o)
	if err != nil {
		f.Fatal(err)
	}
	return m
}

// finish lets the bots play on for a while, ends the match, and compares hashes.
func (f *battleFleet) finish(m *battle.Match, bots ...*battleBot) battle.Outcome {
	f.Helper()
	f.playing(bots...)
	if err := m.Command(f.Context(), sumgame.Potion, 3); err != nil {
		f.Fatal(err)
	}
	battleNext(f.T, "the outcome", m.Done())
	o := m.Outcome()
	var result sumgame.Result
	if o.Ending != battle.Finished || o.Provisional || !sim.ReadEvent(o.Result, &result) {
		f.Fatalf("the outcome is %+v", o)
	}
	for _, b := range bots {
		if end := battleNext(f.T, "a client's outcome", b.ends); end.err != nil || end.Hash != o.Hash {
			f.Errorf("%s ended with %+v, want the hash %d", b.UserID(), end, o.Hash)
		}
	}
	return o
}

// playing waits until each bot has been shown more ticks than it could predict.
func (f *battleFleet) playing(bots ...*battleBot) {
	f.Helper()
	var from []uint64
	for _, b := range bots {
		from = append(from, b.shown.Load())
	}
	for i, b := range bots {
		clustertest.Await(f, b.UserID()+" plays", func() bool { return b.shown.Load() > from[i]+15 })
	}
}

func battleNext[T any](t *testing.T, what string, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-time.After(clustertest.Patience):
		t.Fatalf("gave up waiting for %s", what)
	}
	return v
}

// A battleBot plays every match that it is seated in.
type battleBot struct {
	*client.Client
	shown atomic.Uint64 // ticks, in all its matches
	ends  chan battleEnd
}

type battleEnd struct {
	play.Outcome
	err error
}

func (f *battleFleet) bot(addr, user string, game battleGame, options play.Options, subscribe ...func(*client.Client)) *battleBot {
	f.Helper()
	b := &battleBot{Client: client.New(client.Config{URL: addr, Token: user, Dial: f.dial}), ends: make(chan battleEnd, 16)}
	f.Cleanup(b.Close)
	play.Listen(b.Client, game, options, func(m *play.Match[sumgame.State, sumgame.Input], err error) {
		go func() {
			end, last := battleEnd{err: err}, uint64(0)
			if err == nil {
				m.Poll = func(tick uint64, _ *sumgame.State) sumgame.Input { return sumgame.Input{Stick: uint8(tick / 4)} }
				end.Outcome, end.err = m.Play(f.Context(), func(frame *play.Frame[sumgame.State]) {
					if s := frame.Current; s != nil && s.Ticks > last {
						last = s.Ticks
						b.shown.Add(1)
					}
				})
			}
			b.ends <- end
		}()
	})
	for _, fn := range subscribe {
		fn(b.Client)
	}
	ctx, cancel := context.WithTimeout(f.Context(), clustertest.Patience)
	defer cancel()
	if err := b.Connect(ctx); err != nil {
		f.Fatal(err)
	}
	// The answer comes after the server has read the client's build.
	if _, err := b.ListRooms(ctx, "sum"); err != nil {
		f.Fatal(err)
	}
	return b
}

func (f *battleFleet) player(at *battleNode, user string) *battleBot {
	f.Helper()
	return f.bot(at.Addr, user, battleVersion("1"), play.Options{})
}

// battleBalancer forwards each new connection to the address that to has then.
func battleBalancer(t *testing.T, to *atomic.Pointer[string]) string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	t.Cleanup(func() { ln.Close(); wg.Wait() })
	pipe := func(dst, src net.Conn) {
		defer context.AfterFunc(t.Context(), func() { src.Close() })()
		_, _ = io.Copy(dst, src)
		dst.Close()
	}
	wg.Go(func() {
		for {
			near, err := ln.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", *to.Load())
			if err != nil {
				near.Close()
				continue
			}
			wg.Go(func() { pipe(near, far) })
			wg.Go(func() { pipe(far, near) })
		}
	})
	return ln.Addr().String()
}
