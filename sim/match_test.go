package sim_test

import (
	"strings"
	"testing"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/simtest"
)

type (
	stick struct{ X int8 }
	hit   struct{ Damage int32 }
	shout struct{ Text string }
	rules struct{ Cues []sim.Cue }
)

// brawl uses every part of the package.
type brawl struct {
	Rand   sim.Rand
	HP     sim.Masked[int32]
	Clock  sim.Clock
	Move   sim.Timeline
	Shots  sim.Pool[int32]
	Owners sim.Map[sim.Handle, int32]
	Fuses  sim.Timers[sim.Handle]
}

func (b *brawl) step(t *sim.Tick[stick]) {
	for c := range t.CommandsOf(1) {
		h := b.Shots.Add(int32(t.Players[1].Held.X))
		b.Owners.Set(h, c.Player)
		b.Fuses.After(b.Rand.Range(1, 9), h)
	}
	b.Fuses.Advance(1)
	for _, h := range b.Fuses.Due() {
		b.Shots.Remove(h)
		b.Owners.Delete(h)
	}
	for _, damage := range b.Shots.All() {
		b.HP.Set(b.HP.Get() - *damage)
		sim.Emit(t, hit{*damage})
	}
	for _, owner := range b.Owners.All() {
		b.HP.Set(b.HP.Get() + owner)
	}
	if !b.Move.Playing() {
		b.Move.Play(6)
		b.Clock.SetSpeed(2, 3, 4)
	}
	b.Move.Advance(b.Clock.Step())
	for range b.Move.Cues(t.Assets.(*rules).Cues) {
		b.Clock.Freeze(2)
		sim.Emit(t, shout{"ha"})
	}
}

func brawlGame() sim.Game[brawl, stick] {
	return sim.Game[brawl, stick]{
		Name: "brawl", Version: "1", Step: (*brawl).step,
		Start:  func(b *brawl, s sim.Setup) { b.Rand = sim.NewRand(s.Seed) },
		Assets: &rules{[]sim.Cue{{Frame: 3}}},
		Events: []any{hit{}, shout{}},
	}
}

func matchOf(t *testing.T, game sim.Game[brawl, stick]) *sim.Match[brawl, stick] {
	t.Helper()
	m, err := sim.NewMatch(game, sim.Setup{Players: 2})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// If a fix changes these hashes, raise KitVersion with them.
func TestTheKitStaysInSyncAndGivesItsGoldenHash(t *testing.T) {
	hash := simtest.Sync(t, brawlGame(), simtest.Config[stick]{
		Setup: sim.Setup{Seed: 5, Players: 2},
		Inputs: func(r *sim.Rand, t *sim.Tick[stick]) {
			t.Players[1].Held.X = sim.Between[int8](r, -3, 3)
			t.Commands = append(t.Commands, sim.Command{Player: r.Range(sim.Server, 1)})
		},
	})
	id, err := brawlGame().Identity()
	if got := [...]uint64{uint64(id.Kit), hash, id.Layout, id.Assets}; err != nil || got != [...]uint64{1, 0xbe8865bb14e827ca, 0xb8a6d584f4f950b0, 0xa7a9aeb93e5a3234} {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestATickAllocatesNothing(t *testing.T) {
	m := matchOf(t, brawlGame())
	tick := sim.Tick[stick]{Players: make([]sim.Player[stick], 2), Commands: []sim.Command{{Player: 1}}}
	var snapshot, empty brawl
	var encoded []byte
	var h hit
	// Counted over many ticks in one run, as AllocsPerRun rounds its mean down.
	allocs := testing.AllocsPerRun(1, func() {
		m.Plan().Restore(&m.State, &empty)
		for range 300 {
			m.Plan().Snapshot(&snapshot, &m.State)
			_, _ = m.Step(tick)
			m.Plan().Restore(&m.State, &snapshot)
			events, _ := m.Step(tick)
			for _, e := range events {
				sim.ReadEvent(e, &h)
			}
			m.Plan().Hash(&m.State)
			encoded = m.Plan().Encode(encoded[:0], &m.State)
			_ = m.Plan().Decode(&m.State, encoded)
		}
	})
	if allocs > 0 {
		t.Errorf("%v allocations in 300 ticks", allocs)
	}
}

func TestAnEventKeepsItsIdentityAmongOthers(t *testing.T) {
	game := brawlGame()
	game.Step = func(_ *brawl, t *sim.Tick[stick]) {
		if len(t.Commands) > 0 {
			sim.Emit(t, hit{9})
			sim.Emit(t, shout{}) // the same bytes as hit{0}
		}
		sim.Emit(t, hit{0})
		sim.Emit(t, hit{0})
	}
	m := matchOf(t, game)
	players := make([]sim.Player[stick], 2)
	events, _ := m.Step(sim.Tick[stick]{Number: 7, Players: players})
	first, second := events[0].ID, events[1].ID
	if first.Tick != 7 || first.Hash != second.Hash || first.Ordinal != 0 || second.Ordinal != 1 {
		t.Fatalf("ids %v and %v", first, second)
	}
	events, _ = m.Step(sim.Tick[stick]{Number: 7, Players: players, Commands: []sim.Command{{Player: sim.Server}}})
	if events[2].ID != first || events[3].ID != second || events[1].ID == first {
		t.Errorf("events %v", events)
	}
	var h hit
	if !sim.ReadEvent(events[0], &h) || h.Damage != 9 || sim.ReadEvent(events[1], &h) || sim.ReadEvent(sim.Event{}, &h) {
		t.Errorf("read %v", h)
	}
}

func TestMistakesInAGameAreNamed(t *testing.T) {
	type game = sim.Game[brawl, stick]
	emits := func(f func(*sim.Tick[stick])) func(*game) {
		return func(g *game) { g.Step = func(_ *brawl, t *sim.Tick[stick]) { f(t) } }
	}
	for want, spoil := range map[string]func(*game){
		"needs a Name":           func(g *game) { g.Name = "" },
		"and a Step":             func(g *game) { g.Step = nil },
		"(sim_test.rules) must":  func(g *game) { g.Assets = rules{} },
		"(*sim_test.rules) must": func(g *game) { g.Assets = (*rules)(nil) },
		".Gravity is float64":    func(g *game) { g.Assets = &struct{ Gravity float64 }{} },
		"Events[1] is nil":       func(g *game) { g.Events[1] = nil },
		"repeats a type":         func(g *game) { g.Events[1] = hit{} },
		".N is int":              func(g *game) { g.Events[1] = struct{ N int }{} },
		"stick; add its type":    emits(func(t *sim.Tick[stick]) { sim.Emit(t, stick{}) }),
		"at most 4096 bytes":     emits(func(t *sim.Tick[stick]) { sim.Emit(t, shout{strings.Repeat("a", 5000)}) }),
		"may emit at most 4096": emits(func(t *sim.Tick[stick]) {
			for range sim.MaxEvents + 1 {
				sim.Emit(t, hit{})
			}
		}),
	} {
		g := brawlGame()
		spoil(&g)
		m, err := sim.NewMatch(g, sim.Setup{})
		if err == nil {
			_, err = m.Step(sim.Tick[stick]{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := matchOf(t, brawlGame()).Step(sim.Tick[stick]{Players: make([]sim.Player[stick], 2), Commands: []sim.Command{{Player: 2}}}); err == nil {
		t.Error("a command from nobody ran")
	}
	if _, err := sim.NewMatch(brawlGame(), sim.Setup{Players: -1}); err == nil {
		t.Error("a match of -1 players started")
	}
}

func TestATickWithTheWrongNumberOfPlayersDoesNotRun(t *testing.T) {
	for _, n := range []int{0, 1, 3} {
		m := matchOf(t, brawlGame())
		before := m.Plan().Hash(&m.State)
		_, err := m.Step(sim.Tick[stick]{Players: make([]sim.Player[stick], n)})
		if err == nil || !strings.Contains(err.Error(), "the match has 2") || m.Plan().Hash(&m.State) != before {
			t.Errorf("%d players: got %v", n, err)
		}
	}
}

func TestIdentitySaysHowSimulationsDiffer(t *testing.T) {
	type game = sim.Game[brawl, stick]
	ours, _ := brawlGame().Identity()
	for want, change := range map[string]func(*game){
		"":             func(*game) {},
		`game "other"`: func(g *game) { g.Name = "other" },
		`version "2"`:  func(g *game) { g.Version = "2" },
		"other fields": func(g *game) { g.Events = g.Events[:1] },
		"other assets": func(g *game) { g.Assets.(*rules).Cues[0].Frame++ },
	} {
		g := brawlGame()
		change(&g)
		theirs, _ := g.Identity()
		if err := ours.Check(theirs); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	newer := ours
	if newer.Kit++; ours.Check(newer) == nil {
		t.Error("another kit passed")
	}
}
