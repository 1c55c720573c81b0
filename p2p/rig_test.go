package p2p_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	peer "github.com/evenstep/evenstep/client/p2p"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/internal/natlab"
	"github.com/evenstep/evenstep/internal/peernet"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/p2p"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/rollback"
	"github.com/evenstep/evenstep/sim"
)

type (
	sumGame  = sim.Game[sumgame.State, sumgame.Input]
	sumMatch = play.Match[sumgame.State, sumgame.Input]
)

// rate is low because signatures are dear under the race detector.
const rate = 10

const quit = sumgame.Crash + 1

type rig struct {
	*testing.T
	lab   *natlab.Lab
	srv   *evenstep.Server
	net   *evensteptest.Server
	kind  *p2p.Kind
	ends  atomic.Int32
	store replay.Store
	board *inside.Board
	game  sumGame
	over  atomic.Bool // makes the bots give the command quit
}

func newRig(t *testing.T) *rig {
	return &rig{T: t, game: sumgame.Game, srv: evenstep.NewServer(evenstep.Config{
		Logger: slog.New(slog.DiscardHandler),
		Auth: evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
			return evenstep.Identity{UserID: login.Token}, nil
		}),
	})}
}

func (r *rig) serve(config p2p.Config) {
	store, err := replay.OpenFolder(r.TempDir(), replay.FolderConfig{})
	if err != nil {
		r.Fatal(err)
	}
	config.TickRate, config.Replays, r.store = rate, store, store
	config.OnEnd = func(*p2p.Match, battle.Outcome) { r.ends.Add(1) }
	r.board = inside.BoardOf(inside.ServerOf(r.srv))
	r.board.Watched.Store(true)
	r.kind = p2p.Host(r.srv, r.game, config)
	r.net = evensteptest.Serve(r.T, r.srv)
}

// run gives the server a relay on a virtual internet.
func run(t *testing.T, config p2p.Config, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.lab = natlab.New(t, natlab.Config{Delay: 20 * time.Millisecond, Loss: 0.02, Seed: 1})
		relay := p2p.TURNConfig{Addr: natlab.RelayIP.String() + ":3478"}
		peernet.Relay(&relay, r.lab.Public())
		var err error
		if config.TURN, err = p2p.ListenTURN(r.srv, relay); err != nil {
			t.Fatal(err)
		}
		r.serve(config)
		t.Cleanup(func() { time.Sleep(20 * time.Second) }) // for the links to wind down
		test(r)
	})
}

// A bot plays one match. Read its plain fields after done.
type bot struct {
	*evensteptest.Client
	host  natlab.Host
	match atomic.Pointer[sumMatch]
	stop  context.CancelFunc
	done  chan struct{}

	outcome        play.Outcome
	err            error
	stats          play.Stats
	given, noticed int
	ticks          []sim.Presence // of the last place
}

type listen func(*client.Client, func(*sumMatch, error))

func (r *rig) connect(user string, listen listen) *bot {
	ctx, stop := context.WithCancel(r.Context())
	b := &bot{stop: stop, done: make(chan struct{})}
	b.Client = r.net.Connect(evensteptest.ClientOptions{
		Config: client.Config{Token: user}, Link: netsim.Profile{RTT: 60 * time.Millisecond},
		Subscribe: func(c *client.Client) { listen(c, func(m *sumMatch, err error) { go b.play(ctx, m, err, &r.over) }) },
	})
	return b
}

func (b *bot) play(ctx context.Context, m *sumMatch, err error, over *atomic.Bool) {
	defer close(b.done)
	if b.err = err; err != nil {
		return
	}
	b.match.Store(m)
	random := rand.New(rand.NewPCG(uint64(m.Place()), 0))
	m.Poll = func(uint64, *sumgame.State) sumgame.Input {
		if random.IntN(5) == 0 {
			kind := uint16(random.IntN(3))
			if over.Load() {
				kind = quit
			}
			if _, err := m.Command(kind); err == nil {
				b.given++
			}
		}
		return sumgame.Input{Stick: uint8(random.IntN(3))}
	}
	m.OnConfirmed = func(c rollback.Confirmation) { b.ticks = append(b.ticks, c.Inputs.Presence[len(c.Inputs.Presence)-1]) }
	b.outcome, b.err = m.Play(ctx, func(f *play.Frame[sumgame.State]) { b.noticed += len(f.Notices) })
	b.stats = m.Stats()
}

func (r *rig) native(user string, game sumGame, nat natlab.NAT, options peer.Options) *bot {
	host := r.lab.Behind(nat)
	peernet.Client(&options, host.Net)
	b := r.connect(user, func(c *client.Client, fn func(*sumMatch, error)) { peer.Listen(c, game, options, fn) })
	b.host = host
	return b
}

func (r *rig) bot(user string) *bot {
	return r.native(user, sumgame.Game, natlab.PortRestricted, peer.Options{})
}

func (b *bot) paths() (paths []peer.Path) {
	if m := b.match.Load(); m != nil {
		for _, p := range peer.Peers(m) {
			paths = append(paths, p.Path)
		}
	}
	return paths
}

func (r *rig) await(b *bot, paths ...peer.Path) {
	r.Helper()
	for began := time.Now(); !slices.Equal(b.paths(), paths); time.Sleep(50 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			r.Fatalf("the paths are %v, want %v", b.paths(), paths)
		}
	}
}

func (r *rig) start(seconds uint64, roster ...string) *p2p.Match {
	r.Helper()
	m, err := r.kind.Start(r.Context(), p2p.Options{Roster: roster, Data: sumgame.Data(seconds*rate, 0)})
	if err != nil {
		r.Fatal(err)
	}
	return m
}

// ended checks the one outcome against the bots and the stored replay.
func (r *rig) ended(m *p2p.Match, want battle.Ending, bots ...*bot) battle.Outcome {
	r.Helper()
	<-m.Done()
	o := m.Outcome()
	for i, b := range bots {
		<-b.done
		if b.err != nil || int(b.outcome.Ending) != int(want) || want == battle.Finished && b.stats.Hash != o.Hash || b.given != b.noticed {
			r.Errorf("bot %d: %v, %+v, %+v; %d commands, %d notices; want the hash %d", i, b.err, b.outcome, b.stats, b.given, b.noticed, o.Hash)
		}
	}
	var v replay.Verdict
	for began := time.Now(); v.Status != replay.Verified && time.Since(began) < time.Minute; time.Sleep(200 * time.Millisecond) {
		file, _ := replay.Load(r.Context(), r.store, m.ID())
		if parsed, err := replay.Parse(file); err == nil && r.ends.Load() > 0 {
			v, _ = replay.Verify(r.Context(), parsed, r.game)
		}
	}
	if o.Ending != want || r.ends.Load() != 1 || r.kind.Match(m.ID()) != nil || v.Status != replay.Verified || v.ResultHash != o.Hash || v.Hashes == 0 {
		r.Fatalf("%d outcomes, %+v, want one that is %v; the replay is %+v", r.ends.Load(), o, want, v)
	}
	return o
}

// wantSignal checks that the console has only that signal, and the match's replay.
func (r *rig) wantSignal(signals []inside.Signal, m *p2p.Match, user, reason string) {
	r.Helper()
	if len(signals) != 1 || signals[0].User != user || signals[0].Reason != reason || signals[0].Room != m.ID() {
		r.Fatalf("the console has the signals %+v", signals)
	}
	if _, err := r.board.Battles[signals[0].Kind].Replay(r.Context(), m.ID()); err != nil {
		r.Error(err)
	}
	if ended := r.board.Ended(); len(ended) != 1 || !ended[0].Peers || ended[0].Ending != m.Outcome().Ending.String() {
		r.Errorf("the console has the matches %+v", ended)
	}
}

// metric returns a series' value, or 0.
func (r *rig) metric(name string) float64 {
	return scrape.Of(r.srv.Admin()).Sum(name)
}

func (r *rig) wantMetrics(want map[string]float64) {
	r.Helper()
	time.Sleep(time.Second)
	for name, value := range want {
		if got := r.metric(name); got != value {
			r.Errorf("%s is %v, want %v", name, got, value)
		}
	}
}
