package fight_test

import (
	"math"
	"slices"
	"testing"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

// checkStart finds its own paths, over the tiles that a renderer would draw.
func checkStart(r *ring) {
	r.Helper()
	ground, err := grid.New(r.Width, r.Height)
	if err != nil {
		r.Fatal(err)
	}
	for i, tile := range r.Tiles {
		ground.SetBlocked(grid.Cell{X: int32(i) % r.Width, Y: int32(i) / r.Width}, tile != fight.Floor)
	}
	var finder grid.Finder
	var cells []grid.Cell
	for _, f := range r.Fighters {
		at := grid.CellAt(f.Spot())
		if _, found := finder.Path(nil, &ground, grid.CellAt(r.Fighters[0].Spot()), at); !found || slices.Contains(cells, at) {
			r.Fatalf("fighter %d is cut off or shares %v", f.Index, at)
		}
		cells = append(cells, at)
	}
}

func TestEveryoneStartsWithinReachOfEachOther(t *testing.T) {
	for seed := range uint64(60) {
		checkStart(open(t, terrain(seed, 1+int(seed%10), int(seed%13))))
	}
	checkStart(open(t, draw("0#..#1", "##..##")))
	equal(t, "width in place of a cramped ground", open(t, draw("0#1")).Width, 24)
}

func TestAWindowKeepsTheWorldsWallsAndPlaces(t *testing.T) {
	world, _ := grid.New(100, 10)
	world.SetBlocked(grid.Cell{X: 97, Y: 2}, true)
	s := fight.Setup{Players: []fight.Player{{At: grid.Cell{X: 98, Y: 3}, Team: 4, Look: 7}}}
	s.Ground, s.Origin = fight.Window(&world, s.Players[0].At)
	r := open(t, s)
	equal(t, "window", [4]int32{r.Origin.X, r.Origin.Y, r.Width, r.Height}, [4]int32{76, 0, 24, 10})
	equal(t, "wall", slices.Index(r.Tiles, fight.Wall), 2*24+21)
	equal(t, "place", grid.CellAt(r.Fighters[0].Spot()), grid.Cell{X: 22, Y: 3})
	equal(t, "team and look", [2]uint8{r.Fighters[0].Team, r.Fighters[0].Look}, [2]uint8{4, 7})
}

func TestABadSetupIsNamedAndGivesTheDefault(t *testing.T) {
	want := openData(t, sim.Setup{Seed: 1, Players: 1})
	for name, spoil := range map[string]func(*fight.Setup){
		"no ground": func(s *fight.Setup) { s.Ground = grid.Map{} },
		"too wide":  func(s *fight.Setup) { s.Ground, _ = grid.New(65, 4) },
		"team":      func(s *fight.Setup) { s.Players[0].Team = fight.MonsterTeam },
		"kind":      func(s *fight.Setup) { s.Monsters[0].Kind = 4 },
		"hero":      func(s *fight.Setup) { s.Monsters[0].Kind = fight.Hero },
		"horde":     func(s *fight.Setup) { s.Monsters = slices.Repeat(s.Monsters, 13) },
		"crates":    func(s *fight.Setup) { s.Crates = 33 },
		"time":      func(s *fight.Setup) { s.TimeLimit = -1 },
	} {
		s := draw("0....s")
		spoil(&s)
		if diff := want.match.Plan().Diff(want.Arena, open(t, s).Arena); s.Check() == nil || len(diff) > 0 {
			t.Errorf("%s: Check gave %v; the arena differs in %v", name, s.Check(), diff)
		}
	}
}

func TestTheLargestSetupIsAccepted(t *testing.T) {
	s := terrain(1, fight.MaxPlayers, fight.MaxMonsters)
	s.Ground, _ = grid.New(fight.MaxSide, fight.MaxSide)
	r := open(t, s)
	equal(t, "tiles and fighters", [2]int{len(r.Tiles), len(r.Fighters)}, [2]int{64 * 64, 22})
}

func TestHostileInputsChangeNothing(t *testing.T) {
	setup := sim.Setup{Players: 12}
	calm, r := openData(t, setup).run(1), openData(t, setup)
	r.hold(0, 255, 0xfc).press(0, 0).press(0, 7).press(0, math.MaxUint16).press(11, fight.DoAttack).press(int(sim.Server), fight.DoAttack)
	r.run(1).hold(0, 0, 0).run(1)
	if diff := r.match.Plan().Diff(calm.run(1).Arena, r.Arena); len(diff) > 0 {
		t.Fatal(diff)
	}
	r, _, _ = duel(t)
	for range 100 {
		r.next.Commands = append(r.next.Commands, sim.Command{Kind: fight.DoAttack, Args: [4]int64{math.MinInt64, 99}})
	}
	wantBlows(r.run(40), fight.Jab)
}

func FuzzSetup(f *testing.F) {
	far := terrain(1, 2, 2)
	far.Origin = grid.Cell{X: math.MinInt32, Y: math.MaxInt32}
	f.Add(far.Encode(), uint8(2))
	f.Add(terrain(3, 10, 12).Encode(), uint8(255))
	f.Add(draw("0.s.").Encode(), uint8(0))
	f.Add([]byte{1, 2, 3}, uint8(1))
	f.Fuzz(func(t *testing.T, data []byte, players uint8) {
		r := openData(t, sim.Setup{Players: int32(players), Data: data})
		checkStart(r)
		r.withBots(1).run(10)
	})
}
