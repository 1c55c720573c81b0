package battle_test

import (
	"crypto/rand"
	"errors"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/netsim"
)

func TestTheLaneWebSocketAndTCPPlayTogetherOverRealSockets(t *testing.T) {
	t.Parallel()
	ctx, srv := t.Context(), newServer()
	kind := battle.Host(srv, sumgame.Game, battle.Config{TickRate: 60, HashEvery: 1})
	packets, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err := errors.Join(err, srv.ServeLane(packets)); err != nil {
		t.Fatal(err)
	}
	served := make(chan error, 1)
	go func() { served <- srv.Serve(ctx, ln) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Errorf("shutting down: %v", err)
		}
	})

	roster, played, ended := []string{"lane", "ws", "tcp"}, make(chan bool, 3), make(chan play.Stats, 3)
	for i, scheme := range []string{"tcp://", "ws://", "tcp://"} {
		c := client.New(client.Config{URL: scheme + ln.Addr().String(), Token: roster[i], NoLane: i > 0})
		defer c.Close()
		play.Listen(c, sumgame.Game, play.Options{}, func(m *sumMatch, err error) {
			if err != nil {
				panic(err)
			}
			go func() {
				fidget(new(bot), m)
				ran := 0
				_, _ = m.Play(ctx, func(f *play.Frame[sumgame.State]) {
					if len(f.Notices) > 0 && f.Notices[0].Fate == play.Ran && c.Quality().Lane == (i == 0) {
						if ran++; ran == 2 {
							played <- true
						}
					}
				})
				ended <- m.Stats()
			}()
		})
		if err := c.Connect(ctx); err != nil {
			t.Fatal(err)
		}
	}
	m, err := kind.Start(ctx, battle.Options{Roster: roster, Data: sumgame.Data(0, 0)})
	if err != nil {
		t.Fatal(err)
	}
	for range roster {
		select {
		case <-played:
		case <-time.After(time.Minute):
			t.Fatal("a client got no command through on its path")
		}
	}
	m.Abort()
	<-m.Done()
	first := <-ended
	for _, stats := range []play.Stats{first, <-ended, <-ended} {
		if stats.Hash != first.Hash || stats.HashTicks != m.Outcome().Ticks {
			t.Errorf("%+v and %+v, after %d ticks", first, stats, m.Outcome().Ticks)
		}
	}
}

func TestAResyncAMoveAndReorderingLoseNoCommand(t *testing.T) {
	t.Parallel()
	awful := netsim.Profile{RTT: 150 * time.Millisecond, Jitter: 80 * time.Millisecond, Loss: 0.1, Burst: 3, Duplicate: 0.1, Reorder: 0.1}
	for _, config := range []battle.Config{{HashEvery: 1}, {Strict: true}} {
		run(t, sumgame.Game, config, func(r *rig) {
			var resyncs atomic.Int64
			options := evensteptest.ClientOptions{Link: awful, Config: client.Config{OnResync: func() { resyncs.Add(1) }}}
			a, b := connect(r, "a", sumgame.Game, options, fidget), r.bot("b", awful)
			m := r.start(600, "a", "b")
			time.Sleep(4 * time.Second)
			// Messages for no seat overflow the session's queue; the lane stays up.
			for range 64 {
				_ = r.srv.Session("a").Send(&syspb.BattleFeed{Data: noise()})
			}
			b.Link.Move()
			o := r.ended(m, battle.Finished)
			r.agree(o, a, b)
			if resyncs.Load() == 0 || len(r.desyncs) > 0 || !slices.Contains(a.ticks[500:], 0) {
				r.Errorf("%d resyncs, desyncs %v, and b ends as %v", resyncs.Load(), r.desyncs, a.ticks[500:])
			}
		})
	}
}

func noise() []byte {
	data := make([]byte, 32<<10)
	_, _ = rand.Read(data)
	return data
}

func TestTheLaneCarries120HzOnTheDefaultLimitsAndCommandBytesApply(t *testing.T) {
	t.Parallel()
	run(t, sumgame.Game, battle.Config{TickRate: 120, CommandBytes: 1}, func(r *rig) {
		a := r.bot("a", netsim.Profile{RTT: 60 * time.Millisecond})
		r.agree(r.ended(r.start(600, "a"), battle.Finished), a)
		if a.stats.Late+a.stats.Frozen > 0 || a.stats.CommandsRun == 0 || a.stats.CommandsRun > 6 || a.stats.CommandsDropped < 20 {
			r.Errorf("%+v", a.stats)
		}
	})
}
