// Package offline runs a world's core and its walkers in one process, on virtual
// time and without sockets, and counts only the time that the core takes.
package offline

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/bench/internal/game"
	"github.com/evenstep/evenstep/bench/internal/stroll"
	"github.com/evenstep/evenstep/internal/avatar"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// A World has the default settings. Its players are half a tick away.
type World struct {
	Config realm.Config
	// OnUpdate, if set, sees each update as it reaches a player.
	OnUpdate func(player int, packed []byte)

	realm    *realm.Realm
	entities []*realm.Entity
	walkers  []*stroll.Walker
	ticks    int
	up, down post
}

// A post holds the packets of one tick.
type post struct {
	players, ends []int
	bytes         []byte
}

func (p *post) put(player int, packet []byte) {
	p.bytes = append(p.bytes, packet...)
	p.players, p.ends = append(p.players, player), append(p.ends, len(p.bytes))
}

func (p *post) drain(take func(player int, packet []byte)) {
	start := 0
	for i, end := range p.ends {
		take(p.players[i], p.bytes[start:end])
		start = end
	}
	*p = post{p.players[:0], p.ends[:0], p.bytes[:0]}
}

// defaults asks package world, so that they cannot drift apart.
func defaults(ground *grid.Map) (config realm.Config) {
	type empty struct {
		world.World[*wrapperspb.StringValue]
	}
	realm.Experiment = func(_ string, c *realm.Config) { config = *c }
	defer func() { realm.Experiment = nil }()
	srv := evenstep.NewServer(evenstep.Config{Auth: evenstep.JWT(evenstep.JWTConfig{Secret: []byte(game.TokenKey)})})
	world.Define(srv, game.WorldKind, world.Config[empty, *wrapperspb.StringValue]{Map: ground})
	return config
}

// New spreads players over a map that fits them, or crowds them on one spot.
func New(players int, crowded bool) *World {
	ground, random := game.Plain(players), rand.New(rand.NewPCG(3, 3))
	w := &World{Config: defaults(ground)}
	width, height := ground.Size()
	w.realm = realm.New(w.Config, (*shell)(w), &grid.Terrain{Map: ground}, width, height)
	terms := avatar.Terms{TickMs: w.Config.TickMs, Interval: w.Config.Interval, BodyLength: 1}
	for _, tier := range w.Config.Tiers {
		terms.TierMs = append(terms.TierMs, float64(tier.Period)*w.Config.TickMs)
	}
	nav, spot := &grid.Terrain{Map: ground}, motion.Point{X: 64, Y: 64}
	for i := range players {
		e, at := &realm.Entity{Outer: i}, spot
		if !crowded {
			at = game.Anywhere(ground, random)
		}
		w.realm.Spawn(e, at, motion.Speed(5), 1)
		e.Owner = e
		terms.Generation, terms.Entity = w.realm.Watch(e), e.ID
		walker := stroll.New(terms, nav)
		if crowded {
			walker.Spot = &spot
		}
		w.entities, w.walkers = append(w.entities, e), append(w.walkers, walker)
	}
	return w
}

// Run returns how long the core took for some ticks, by clock.
func (w *World) Run(ticks int, clock func() time.Duration) (spent time.Duration, err error) {
	for range ticks {
		w.ticks++
		now := int64(float64(w.ticks) * w.Config.TickMs)
		start := clock()
		w.up.drain(func(player int, input []byte) { w.realm.Receive(w.entities[player].Viewer, input, now, now) })
		w.realm.Tick(now)
		spent += clock() - start

		for _, h := range w.realm.Happenings {
			if h.Kind == realm.Refused {
				return 0, fmt.Errorf("an honest walker was refused: %s", h.Refusal)
			}
		}
		w.realm.Happenings = w.realm.Happenings[:0]
		tally := &w.realm.Tally
		tally.Backlogs, tally.RoundTrips = tally.Backlogs[:0], tally.RoundTrips[:0]

		later := float64(now) + w.Config.TickMs/2
		w.down.drain(func(player int, update []byte) {
			if w.OnUpdate != nil {
				w.OnUpdate(player, update)
			}
			if failure := w.walkers[player].Take(update, func(float64) float64 { return later }); failure != nil {
				err = failure
			}
		})
		if err != nil {
			return 0, err
		}
		for player, walker := range w.walkers {
			if input := walker.Step(later); len(input) > 0 {
				w.up.put(player, input)
			}
		}
	}
	return spent, nil
}

// Moves returns how many paths the core has accepted.
func (w *World) Moves() int { return w.realm.Tally.Moves }

// InView returns how many others the players have in view.
func (w *World) InView() (mean float64, least int) {
	least = len(w.walkers)
	for _, walker := range w.walkers {
		mean, least = mean+float64(walker.Others())/float64(len(w.walkers)), min(least, walker.Others())
	}
	return mean, least
}

type shell World

func (s *shell) Send(v *realm.Viewer, packed []byte) { s.down.put(v.Entity().Outer.(int), packed) }

func (*shell) Weak(*realm.Viewer) bool { return false }

func (*shell) Encode(buf []byte, e *realm.Entity) ([]byte, bool) {
	buf, err := proto.MarshalOptions{}.MarshalAppend(buf, wrapperspb.String("player-"+strconv.Itoa(e.Outer.(int))))
	return buf, err == nil
}
