package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/client"
	play "github.com/evenstep/evenstep/client/battle"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

type order struct {
	Kind                string
	Players, Spectators []string
	Bots, Padding       int
	Ticks               uint64
}

// A verdict has hashes as decimal text: the server's, and each Go client's own.
type verdict struct {
	Ending  string   `json:"ending"`
	Version string   `json:"version"`
	Hash    string   `json:"hash"`
	Bots    []string `json:"bots"`
}

// matches plays an order to its end, and answers with the verdict.
type matches struct {
	address string
	kinds   map[string]*battle.Kind
	bots    atomic.Int32
	running sync.Map // of *battle.Match, by its first player
}

// abort lets a test play an endless match for just as long as it needs.
func (m *matches) abort(w http.ResponseWriter, r *http.Request) {
	if match, ok := m.running.Load(r.PathValue("user")); ok {
		match.(*battle.Match).Abort()
	} else {
		http.NotFound(w, r)
	}
}

func (m *matches) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var o order
	var v verdict
	err := json.NewDecoder(r.Body).Decode(&o)
	if err == nil {
		v, err = m.play(r.Context(), o)
	}
	if err == nil {
		err = json.NewEncoder(w).Encode(v)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (m *matches) play(ctx context.Context, o order) (v verdict, _ error) {
	options := battle.Options{Roster: o.Players, Data: sumgame.Data(o.Ticks, o.Padding)}
	if o.Kind == "fight" {
		ground, _ := grid.New(24, 16)
		options.Data = fight.Setup{Ground: ground, Crates: 4, Sparring: true, TimeLimit: int32(o.Ticks)}.Encode()
	}
	hashes := make(chan string, o.Bots)
	for range o.Bots {
		user := "bot " + strconv.Itoa(int(m.bots.Add(1)))
		c := client.New(client.Config{URL: m.address, Token: user})
		defer c.Close()
		enter(ctx, c, sumgame.Game, hashes, fidget)
		enter(ctx, c, fight.Game, hashes, brawl)
		if err := c.Connect(ctx); err != nil {
			return v, err
		}
		options.Roster = append(options.Roster, user)
	}
	match, err := m.kinds[o.Kind].Start(ctx, options)
	if err != nil {
		return v, err
	}
	defer match.Abort()
	m.running.Store(options.Roster[0], match)
	for _, user := range o.Spectators {
		err = errors.Join(err, match.Watch(ctx, user))
	}
	select {
	case <-match.Done():
	case <-ctx.Done():
		return v, ctx.Err()
	}
	v = verdict{Ending: match.Outcome().Ending.String(), Version: match.Identity().Version, Hash: strconv.FormatUint(match.Outcome().Hash, 10)}
	for range o.Bots {
		v.Bots = append(v.Bots, <-hashes)
	}
	return v, err
}

func enter[State, Input any](ctx context.Context, c *client.Client, game sim.Game[State, Input], hashes chan<- string, prepare func(*play.Match[State, Input])) {
	play.Listen(c, game, play.Options{}, func(m *play.Match[State, Input], err error) {
		go func() {
			if err == nil {
				prepare(m)
				_, err = m.Play(ctx, nil)
			}
			if err != nil {
				hashes <- err.Error()
				return
			}
			hashes <- strconv.FormatUint(m.Stats().Hash, 10)
		}()
	})
}

func fidget(m *play.Match[sumgame.State, sumgame.Input]) {
	m.Poll = func(tick uint64, _ *sumgame.State) sumgame.Input {
		return sumgame.Input{Stick: uint8(tick / 3), Buttons: uint8(tick / 10)}
	}
}

func brawl(m *play.Match[fight.Arena, fight.Input]) {
	brain := bot.New(uint64(m.Place()))
	m.Poll = func(_ uint64, a *fight.Arena) fight.Input {
		held, command := brain.Play(a, m.Place())
		if command != fight.DoNothing {
			_, _ = m.Command(command) // A refused one is only a blow less.
		}
		return held
	}
}
