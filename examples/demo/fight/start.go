package fight

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

func (a *Arena) start(match sim.Setup) {
	s, rand := decodeSetup(match.Data, match.Players), sim.NewRand(match.Seed)
	a.Players = uint8(min(match.Players, MaxPlayers))
	a.Origin, a.Sparring, a.Winner = s.Origin, s.Sparring, Draw
	if a.TimeLimit = s.TimeLimit; a.TimeLimit == 0 {
		a.TimeLimit = defaultTimeLimit
	}
	a.enrol(&s)
	if !a.lay(&s.Ground) {
		ground := defaultGround()
		a.lay(&ground)
	}
	for i := range a.Fighters {
		f := &a.Fighters[i]
		f.Index, f.rand = uint8(i), rand.Fork()
		f.enter(a.freeCell(f.home, f))
	}
	for i := range a.Fighters {
		f := &a.Fighters[i]
		if foe := a.NearestFoe(f); foe != nil {
			f.Facing = foe.Spot().Sub(f.Spot()).Angle()
		}
		f.show()
	}
	a.scatter(s.Crates, &rand)
}

// enrol lists the fighters, each with the cell of the window that it asks for.
func (a *Arena) enrol(s *Setup) {
	width, height := s.Ground.Size()
	inWindow := func(c grid.Cell) grid.Cell {
		return grid.Cell{X: min(max(c.X-s.Origin.X, 0), width-1), Y: min(max(c.Y-s.Origin.Y, 0), height-1)}
	}
	for i := range int32(a.Players) {
		f := Fighter{Team: uint8(i % 2), Look: uint8(i), home: grid.Cell{X: width * (1 + i%2) / 3, Y: height / 2}}
		if int(i) < len(s.Players) {
			p := s.Players[i]
			f = Fighter{Team: p.Team, Look: p.Look, home: inWindow(p.At)}
		}
		a.Fighters = append(a.Fighters, f)
	}
	for _, m := range s.Monsters {
		a.Fighters = append(a.Fighters, Fighter{Kind: m.Kind, Team: MonsterTeam, home: inWindow(m.At)})
	}
}

// lay builds the arena on a ground, and reports whether there is room. A window
// can cut a map into parts, so the fight takes the nearest part to the first
// fighter that has two cells for each.
func (a *Arena) lay(ground *grid.Map) bool {
	a.Width, a.Height = ground.Size()
	a.ground, _ = grid.New(a.Width, a.Height)
	a.Tiles = make([]Tile, a.Width*a.Height)
	var anchor grid.Cell
	if len(a.Fighters) > 0 {
		anchor = a.Fighters[0].home
	}
	var best []grid.Cell
	nearest, unseen := fixed.Max, ground.Clone()
	for i := range a.Width * a.Height {
		if !ground.Open(a.cell(i)) {
			a.setTile(a.cell(i), Wall)
		}
		if part := takePart(&unseen, a.cell(i)); len(part) >= 2*len(a.Fighters) {
			for _, c := range part {
				if d := c.Center().DistSq(anchor.Center()); d < nearest {
					best, nearest = part, d
				}
			}
		}
	}
	// The other parts stay Floor to look at, but are closed to walking.
	for i := range a.Width * a.Height {
		a.ground.SetBlocked(a.cell(i), true)
	}
	for _, c := range best {
		a.ground.SetBlocked(c, false)
	}
	return best != nil
}

func (a *Arena) cell(i int32) grid.Cell { return grid.Cell{X: i % a.Width, Y: i / a.Width} }

// takePart blocks all the cells that can be reached from one, and returns them.
func takePart(m *grid.Map, from grid.Cell) (part []grid.Cell) {
	take := func(x, y int32) {
		if c := (grid.Cell{X: x, Y: y}); m.Open(c) {
			m.SetBlocked(c, true)
			part = append(part, c)
		}
	}
	take(from.X, from.Y)
	for visited := 0; visited < len(part); {
		c := part[visited]
		visited++
		take(c.X-1, c.Y)
		take(c.X+1, c.Y)
		take(c.X, c.Y-1)
		take(c.X, c.Y+1)
	}
	return part
}

// freeCell returns the open cell nearest to another that nobody but f is on.
func (a *Arena) freeCell(near grid.Cell, f *Fighter) (free grid.Cell) {
	nearest := fixed.Max
	for i := range a.Width * a.Height {
		c := a.cell(i)
		if d := c.Center().DistSq(near.Center()); d < nearest && a.ground.Open(c) && !a.taken(c, f) {
			free, nearest = c, d
		}
	}
	return free
}

func (a *Arena) taken(c grid.Cell, except *Fighter) bool {
	for i := range a.Fighters {
		if f := &a.Fighters[i]; f != except && f.Present && grid.CellAt(f.Spot()) == c {
			return true
		}
	}
	return false
}

// scatter puts crates only amid eight open cells, so that none bars a way.
func (a *Arena) scatter(crates uint8, rand *sim.Rand) {
	for tries := 20 * int32(crates); tries > 0 && crates > 0; tries-- {
		c := a.cell(rand.Below(a.Width * a.Height))
		roomy := !a.taken(c, nil)
		for i := range int32(9) {
			roomy = roomy && a.ground.Open(grid.Cell{X: c.X - 1 + i%3, Y: c.Y - 1 + i/3})
		}
		if roomy {
			a.setTile(c, Crate)
			crates--
		}
	}
}
