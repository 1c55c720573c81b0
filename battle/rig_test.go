package battle_test

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim"
)

type sumMatch = play.Match[sumgame.State, sumgame.Input]

var lossy = netsim.Profile{RTT: 100 * time.Millisecond, Jitter: 20 * time.Millisecond, Loss: 0.05}

type rig struct {
	*testing.T
	srv  *evenstep.Server
	net  *evensteptest.Server
	kind *battle.Kind
	// options are those of the next bot.
	options play.Options

	mu       sync.Mutex
	outcomes []battle.Outcome
	desyncs  []battle.Desync
}

func newServer() *evenstep.Server {
	return evenstep.NewServer(evenstep.Config{
		Logger: slog.New(slog.DiscardHandler),
		Auth: evenstep.AuthFunc(func(_ context.Context, login evenstep.Login) (evenstep.Identity, error) {
			return evenstep.Identity{UserID: login.Token}, nil
		}),
	})
}

func run(t *testing.T, program sim.Program, config battle.Config, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, srv: newServer()}
		config.OnEnd = func(_ *battle.Match, o battle.Outcome) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.outcomes = append(r.outcomes, o)
		}
		config.OnDesync = func(_ *battle.Match, d battle.Desync) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.desyncs = append(r.desyncs, d)
		}
		r.kind = battle.Host(r.srv, program, config)
		r.net = evensteptest.Serve(t, r.srv)
		test(r)
	})
}

// A bot plays one match. Read its fields after wait.
type bot struct {
	*evensteptest.Client
	stop context.CancelFunc
	done chan struct{}

	outcome        play.Outcome
	err            error
	stats          play.Stats
	given, noticed int
	ticks          []sim.Presence // of the last place
}

func (b *bot) wait() *bot {
	<-b.done
	return b
}

func connect[State, Input any](
	r *rig, user string, game sim.Game[State, Input], options evensteptest.ClientOptions, prepare func(*bot, *play.Match[State, Input]),
) *bot {
	ctx, stop := context.WithCancel(r.Context())
	b := &bot{stop: stop, done: make(chan struct{})}
	options.Config.Token = user
	options.Subscribe = func(c *client.Client) {
		play.Listen(c, game, r.options, func(m *play.Match[State, Input], err error) {
			go func() {
				defer close(b.done)
				if b.err = err; err == nil {
					prepare(b, m)
					b.outcome, b.err = m.Play(ctx, func(f *play.Frame[State]) { b.noticed += len(f.Notices) })
					b.stats = m.Stats()
				}
			}()
		})
	}
	b.Client = r.net.Connect(options)
	return b
}

func (r *rig) bot(user string, link netsim.Profile) *bot {
	return connect(r, user, sumgame.Game, evensteptest.ClientOptions{Link: link}, fidget)
}

func (r *rig) start(length uint64, roster ...string) *battle.Match {
	r.Helper()
	m, err := r.kind.Start(r.Context(), battle.Options{Roster: roster, Data: sumgame.Data(length, 0)})
	if err != nil {
		r.Fatal(err)
	}
	return m
}

// ended waits until the room is long gone, and returns the one outcome.
func (r *rig) ended(m *battle.Match, want battle.Ending) battle.Outcome {
	r.Helper()
	<-m.Done()
	time.Sleep(15 * time.Second)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.outcomes) != 1 || r.outcomes[0].Ending != want || m.Outcome().Ending != want || r.kind.Match(m.ID()) != nil {
		r.Fatalf("outcomes %+v, want one that is %v", r.outcomes, want)
	}
	return r.outcomes[0]
}

func (r *rig) agree(o battle.Outcome, bots ...*bot) {
	r.Helper()
	for i, b := range bots {
		b.wait()
		if b.err != nil || b.outcome.Hash != o.Hash || b.stats.Hash != o.Hash || b.given != b.noticed || len(b.Seats()) > 0 {
			r.Errorf("bot %d: %v, %+v, %+v; %d commands, %d notices; want the hash %d", i, b.err, b.outcome, b.stats, b.given, b.noticed, o.Hash)
		}
	}
}

func live(simulate bool) battle.Trust {
	if simulate {
		return battle.Live
	}
	return battle.Vote
}

// next polls, since waiting on a channel from outside the bubble stops its clock.
func (r *rig) next(results chan battle.Result) battle.Result {
	r.Helper()
	for waited := 0; len(results) == 0; waited++ {
		if time.Sleep(time.Second); waited == 120 {
			r.Fatal("no result came")
		}
	}
	return <-results
}
