package fight_test

import (
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/fight/bot"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

const right, down, left, up = 1, 9, 17, 25

type tick = sim.Tick[fight.Input]

// A ring is a match under test.
type ring struct {
	testing.TB
	*fight.Arena
	match  *sim.Match[fight.Arena, fight.Input]
	next   tick
	brains []*bot.Brain
	events []sim.Event
}

// draw reads a picture: # is a wall, a digit a player of that team, and s, w and o are monsters.
func draw(rows ...string) (s fight.Setup) {
	s.Ground, _ = grid.New(int32(len(rows[0])), int32(len(rows)))
	for y, row := range rows {
		for x, c := range row {
			at := grid.Cell{X: int32(x), Y: int32(y)}
			s.Ground.SetBlocked(at, c == '#')
			if kind, is := map[rune]fight.Kind{'s': fight.Slime, 'w': fight.Wolf, 'o': fight.Ogre}[c]; is {
				s.Monsters = append(s.Monsters, fight.Monster{At: at, Kind: kind})
			} else if c >= '0' && c <= '9' {
				s.Players = append(s.Players, fight.Player{At: at, Team: uint8(c - '0')})
			}
		}
	}
	return s
}

// terrain is rubble or, for every third seed, a maze of corridors one cell wide,
// with everyone asking for any cell at all.
func terrain(seed uint64, players, monsters int) fight.Setup {
	r := sim.NewRand(seed)
	s := fight.Setup{Origin: grid.Cell{X: 100, Y: 200}, Crates: 8, TimeLimit: 180 * fight.TickRate}
	s.Ground, _ = grid.New(24, 16)
	density := r.Below(40)
	for i := range int32(24 * 16) {
		x, y := i%24, i/24
		blocked := r.Chance(density, 100)
		if seed%3 == 0 {
			blocked = x%2+y%2 == 2 || x%2+y%2 == 1 && r.Chance(2, 5)
		}
		s.Ground.SetBlocked(grid.Cell{X: x, Y: y}, blocked)
	}
	anywhere := func() grid.Cell { return grid.Cell{X: r.Range(98, 126), Y: r.Range(198, 218)} }
	for i := range players {
		s.Players = append(s.Players, fight.Player{At: anywhere()})
		if monsters == 0 {
			s.Players[i].Team = uint8(i % 2)
		}
	}
	for range monsters {
		s.Monsters = append(s.Monsters, fight.Monster{At: anywhere(), Kind: sim.Between(&r, fight.Slime, fight.Ogre)})
	}
	return s
}

func open(t testing.TB, s fight.Setup) *ring {
	return openData(t, sim.Setup{Seed: 1, Players: int32(len(s.Players)), Data: s.Encode()})
}

func openData(t testing.TB, setup sim.Setup) *ring {
	match, err := sim.NewMatch(fight.Game, setup)
	if err != nil {
		t.Fatal(err)
	}
	return &ring{TB: t, Arena: &match.State, match: match, next: tick{Players: make([]sim.Player[fight.Input], setup.Players)}}
}

// duel has two players face to face, within reach.
func duel(t testing.TB) (r *ring, first, second *fight.Fighter) {
	r = open(t, draw("................", "......01........", "................"))
	return r, &r.Fighters[0], &r.Fighters[1]
}

func (r *ring) withBots(seed uint64) *ring {
	for i := range r.next.Players {
		r.brains = append(r.brains, bot.New(seed<<8+uint64(i)))
	}
	return r
}

func (r *ring) press(player int, kind uint16) *ring {
	r.next.Commands = append(r.next.Commands, sim.Command{Player: int32(player), Kind: kind})
	return r
}

func (r *ring) hold(player int, stick, buttons uint8) *ring {
	r.next.Players[player].Held = fight.Input{Stick: stick, Buttons: buttons}
	return r
}

func (r *ring) think() {
	for i, brain := range r.brains {
		held, kind := brain.Play(r.Arena, i)
		if r.next.Players[i].Held = held; kind != fight.DoNothing {
			r.press(i, kind)
		}
	}
}

func (r *ring) run(ticks int) *ring {
	for range ticks {
		r.think()
		events, err := r.match.Step(r.next)
		if err != nil {
			r.Fatal(err)
		}
		for _, e := range events {
			e.Data = append([]byte(nil), e.Data...)
			r.events = append(r.events, e)
		}
		r.next.Number++
		r.next.Commands = nil
		for i := range r.next.Players {
			r.next.Players[i].Joined, r.next.Players[i].Left = false, false
		}
	}
	return r
}

// until runs until something is so, and returns how many ticks that took.
func (r *ring) until(what string, so func() bool) (ticks int) {
	r.Helper()
	for ; !so(); ticks++ {
		if r.Phase == fight.Over {
			r.Fatalf("the fight ended at tick %d before %s", r.Tick, what)
		}
		r.run(1)
	}
	return ticks
}

func (r *ring) await(f *fight.Fighter, action fight.Action) int {
	r.Helper()
	return r.until("the awaited action", func() bool { return f.Action == action })
}

func (r *ring) result() fight.Result {
	r.Helper()
	r.until("its end", func() bool { return r.Phase == fight.Over })
	results := seen[fight.Result](r.run(2))
	if len(results) != 1 || !r.events[len(r.events)-1].Final {
		r.Fatalf("results: %v", results)
	}
	return results[0]
}

func seen[E any](r *ring) (all []E) {
	for _, e := range r.events {
		if out := new(E); sim.ReadEvent(e, out) {
			all = append(all, *out)
		}
	}
	return all
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
