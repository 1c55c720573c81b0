package battle_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wire"
)

type sumGame = sim.Game[sumgame.State, sumgame.Input]

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func folder(t *testing.T) *replay.Folder {
	return must(replay.OpenFolder(t.TempDir(), replay.FolderConfig{Logger: slog.New(slog.DiscardHandler)}))
}

func (r *rig) load(store replay.Store, id string) *replay.Replay {
	r.Helper()
	data, err := replay.Load(r.Context(), store, id)
	if err != nil {
		r.Fatal(err)
	}
	return must(replay.Parse(data))
}

func (r *rig) wantMetrics(lines ...string) {
	r.Helper()
	page := httptest.NewRecorder()
	r.srv.Admin().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, want := range lines {
		if !strings.Contains(page.Body.String(), "evenstep_"+want+"\n") {
			r.Errorf("the metrics lack %s", want)
		}
	}
}

// patched is the game with a change before one tick.
func patched(tick uint64, change func(*sumgame.State)) sumGame {
	g := sumgame.Game
	g.Step = func(s *sumgame.State, t *sim.Tick[sumgame.Input]) {
		if t.Number == tick {
			change(s)
		}
		sumgame.Game.Step(s, t)
	}
	return g
}

func endingAt(length uint64) sumGame {
	return patched(length-1, func(s *sumgame.State) { s.Length = length })
}

// cast connects a bot for each letter: a capital runs the cheat.
func (r *rig) cast(letters string, cheat sumGame) (roster []string, bots []*bot) {
	for _, user := range strings.Split(letters, "") {
		game := sumgame.Game
		if user < "a" {
			game = cheat
		}
		roster, bots = append(roster, user), append(bots, connect(r, user, game, evensteptest.ClientOptions{Link: lossy}, fidget))
	}
	return roster, bots
}

func desynced(players []battle.Player) (users string) {
	for _, p := range players {
		if p.Desynced {
			users += p.UserID
		}
	}
	return users
}

func worker(store replay.Store) *replay.Worker {
	return &replay.Worker{Store: store, Simulation: func(context.Context, *replay.Header, []byte) (sim.Program, error) { return sumgame.Game, nil }}
}

func collect(results chan battle.Result) func(context.Context, battle.Result) error {
	return func(_ context.Context, result battle.Result) error {
		results <- result
		return nil
	}
}

func TestAlteredMemoryIsNamedWithItsFieldCuredAndUploaded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		cast  string
		trust battle.Trust
	}{{"aX", battle.Vote}, {"aX", battle.Live}, {"abcdefXhij", battle.Vote}} {
		replays, uploads := folder(t), folder(t)
		run(t, sumgame.Game, battle.Config{Trust: c.trust, Replays: replays, Uploads: uploads}, func(r *rig) {
			roster, bots := r.cast(c.cast, patched(40, func(s *sumgame.State) { s.Padding = []uint8{55} }))
			m := must(r.kind.Start(r.Context(), battle.Options{Roster: roster, Data: sumgame.Data(180, 1), Seed: 1}))
			o, place := r.ended(m, battle.Finished), strings.Index(c.cast, "X")
			r.agree(o, bots...)
			want := "the state first differs at a tick from 30 to 59; at tick 59:\n  Padding[0]: 55 vs 1"
			if fmt.Sprint(r.desyncs) != `["X" vs the server: `+want+"]" || desynced(o.Players) != "X" || bots[place].stats.Resyncs != 1 {
				r.Errorf("%+v: desyncs %v, %+v", c, r.desyncs, o)
			}
			if ticks := bots[place].ticks; len(ticks) != 180 || bots[place].stats.CommandsDropped > 2 {
				r.Errorf("%+v: the cured player confirmed %d ticks; %+v", c, len(ticks), bots[place].stats)
			}

			id, own := fmt.Sprint(m.ID(), "-", place), r.load(replays, m.ID())
			if ids := must(replay.List(r.Context(), uploads)); !slices.Equal(ids, []string{id}) {
				r.Fatalf("%+v: uploads %v", c, ids)
			}
			if d := must(replay.Diff(r.load(uploads, id), own)); d.String() != want {
				r.Errorf("%+v: %v", c, d)
			}
			if v := must(replay.Verify(r.Context(), own, sumgame.Game)); v.Status != replay.Verified || v.Hashes < 6 || own.End.Ticks != 180 {
				r.Errorf("%+v: %+v", c, v)
			}
		})
	}
}

func TestEachRemedy(t *testing.T) {
	t.Parallel()
	incurable := sumgame.Game
	incurable.Step = func(s *sumgame.State, t *sim.Tick[sumgame.Input]) { s.Sum++; sumgame.Game.Step(s, t) }
	for remedy, named := range map[battle.Remedy]int{battle.Resync: 4, battle.Remove: 1, battle.Keep: 1} {
		run(t, sumgame.Game, battle.Config{Remedy: remedy, HashEvery: 5}, func(r *rig) {
			roster, bots := r.cast("aX", incurable)
			o := r.ended(r.start(300, roster...), battle.Finished)
			r.agree(o, bots[0])
			if removed := errors.Is(bots[1].wait().err, wire.ErrOutOfStep); removed == (remedy == battle.Keep) || len(r.desyncs) != named || o.Basis != battle.Simulated {
				r.Errorf("remedy %d: %v, %d desyncs, %+v", remedy, bots[1].err, len(r.desyncs), o)
			}
		})
	}
}

func TestAnEarlyClaimEndsNothingAndItsMakerPlaysOn(t *testing.T) {
	t.Parallel()
	for _, cast := range []string{"X", "aX", "aXY"} {
		run(t, sumgame.Game, battle.Config{Remedy: battle.Keep}, func(r *rig) {
			roster, bots := r.cast(cast, endingAt(40))
			m := r.start(330, roster...)
			time.Sleep(6 * time.Second)
			for _, user := range roster {
				m.Resync(user)
			}
			o := r.ended(m, battle.Finished)
			r.agree(o, bots...)
			if last := bots[len(bots)-1].stats; o.Ticks != 330 || desynced(o.Players) != strings.TrimPrefix(cast, "a") || last.Resyncs != 1 || last.CommandsRun < 5 {
				r.Errorf("%s: %+v, %+v", cast, o, last)
			}
		})
	}
}

func TestAForgedResultNeverStands(t *testing.T) {
	t.Parallel()
	forged, endless := sumgame.Altered(49), patched(49, func(s *sumgame.State) { s.Length = 0 })
	for name, c := range map[string]struct {
		cast        string
		cheat       sumGame
		trust       battle.Trust
		provisional string
		basis       battle.Basis
	}{
		"a lone player":              {"X", forged, battle.Vote, "", battle.Simulated},
		"a duel's loser":             {"aX", forged, battle.Vote, "", battle.Simulated},
		"a loser who plays on":       {"aX", endless, battle.Vote, "", battle.Simulated},
		"a majority":                 {"aXY", forged, battle.Vote, "", battle.Simulated},
		"a majority, live":           {"aXY", forged, battle.Live, "", battle.Simulated},
		"everyone, live":             {"XY", forged, battle.Live, "", battle.Simulated},
		"a majority, deferred":       {"aXY", forged, battle.Deferred, "finished majority", battle.Verified},
		"everyone, deferred":         {"XY", forged, battle.Deferred, "finished unanimous", battle.Verified},
		"a lone player, deferred":    {"X", forged, battle.Deferred, "finished unconfirmed", battle.Verified},
		"a duel's loser, deferred":   {"aX", forged, battle.Deferred, "disputed none", battle.Verified},
		"one who leaves, by vote":    {"X", endless, battle.Vote, "", battle.Simulated},
		"one who leaves, by verdict": {"X", endless, battle.Deferred, "abandoned none", battle.Verified},
	} {
		t.Run(name, func(t *testing.T) {
			store, results := folder(t), make(chan battle.Result, 2)
			run(t, sumgame.Game, battle.Config{Trust: c.trust, Replays: store, OnResult: collect(results)}, func(r *rig) {
				roster, bots := r.cast(c.cast, c.cheat)
				m, named := r.start(50, roster...), strings.TrimPrefix(c.cast, "a")
				if strings.HasPrefix(name, "one who leaves") {
					time.Sleep(5 * time.Second)
					if bots[0].Close(); c.trust == battle.Deferred {
						named = ""
					}
				}
				<-m.Done()
				time.Sleep(15 * time.Second)
				if o := m.Outcome(); o.Provisional != (c.provisional != "") || o.Provisional && (fmt.Sprint(o.Ending, o.Basis) != c.provisional || len(results) > 0) {
					r.Errorf("the outcome is %+v", o)
				}
				if err := worker(store).Once(r.Context()); err != nil {
					r.Fatal(err)
				}
				got, truth := r.next(results), must(replay.LoadVerdict(r.Context(), store, m.ID()))
				if got.Match != m.ID() || got.Provisional || got.Basis != c.basis || got.Ticks != 50 || got.Hash != truth.ResultHash ||
					!slices.Equal(got.Result.Data, truth.Result.Data) || desynced(got.Players) != named {
					r.Errorf("the result is %+v; the verdict is %+v", got, truth)
				}
			})
		})
	}
}

func TestTheGameChecksKeyMomentsAndRejects(t *testing.T) {
	t.Parallel()
	greedy := errors.New("a potion on the server's orders")
	for _, trust := range []battle.Trust{battle.Vote, battle.Live, battle.Deferred} {
		var seen []uint64
		check := func(m replay.Moment) error {
			var did sumgame.Did
			if !sim.ReadEvent(m.Event, &did) || did.Player != sim.Server {
				return nil
			}
			if seen = append(seen, sim.StateOf[sumgame.State](m.Machine).Ticks-m.Event.ID.Tick); did.Arg == 2 {
				return greedy
			}
			return nil
		}
		store, results := folder(t), make(chan battle.Result, 1)
		config, w := battle.Config{Trust: trust, Replays: store, OnResult: collect(results), Check: check}, worker(store)
		if trust == battle.Deferred {
			config.Check, w.Check = nil, check
		}
		run(t, sumgame.Game, config, func(r *rig) {
			r.bot("a", netsim.Profile{})
			r.bot("b", netsim.Profile{})
			m := r.start(90, "a", "b")
			for arg := range int64(2) {
				time.Sleep(time.Second)
				_ = m.Command(r.Context(), sumgame.Potion, arg+1)
			}
			time.Sleep(15 * time.Second)
			_ = w.Once(r.Context())
			if got := r.next(results); got.Ending != battle.Disputed || got.Basis != 0 || !strings.Contains(got.Err.Error(), greedy.Error()) || !slices.Equal(seen, []uint64{1, 1}) {
				r.Errorf("trust %d: %+v; saw %v", trust, got, seen)
			}
		})
	}
}
