package fight

import (
	"errors"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/grid"
)

// The limits of a Setup.
const (
	MaxPlayers   = 10
	MaxMonsters  = 12
	MaxSide      = 64
	MaxCrates    = 32
	MaxTimeLimit = 60 * 60 * TickRate
)

const (
	windowWidth, windowHeight = 24, 16
	defaultTimeLimit          = 90 * TickRate
	maxSetupSize              = 4096 // a Setup within the limits takes under 1,000 bytes
)

// Setup is what a fight starts from. Everyone starts on the free cell nearest
// to where they ask to, among cells that can all reach each other.
type Setup struct {
	// Ground is a window of the world's grid, whose top left is Origin there.
	// See [Window]. If it has no room for everyone, a default takes its place.
	Ground grid.Map
	Origin grid.Cell
	// Players is by place in the match. Places beyond it alternate between
	// teams 0 and 1, and those beyond MaxPlayers only watch.
	Players  []Player
	Monsters []Monster
	// Crates is how many to scatter, where there is room to walk round them.
	Crates uint8
	// TimeLimit is in ticks, and 90 seconds if 0. At the limit a fight is drawn.
	TimeLimit int32
	// In Sparring the fallen get up again, and at the time limit the team with
	// the most knock-outs wins.
	Sparring bool
}

// A Player is one player's part in a Setup.
type Player struct {
	At   grid.Cell // in the world
	Team uint8     // below MonsterTeam
	Look uint8     // for the renderer
}

// A Monster is one monster's part in a Setup.
type Monster struct {
	At   grid.Cell // in the world
	Kind Kind
}

// Window cuts the 24 by 16 cells around a place out of a world, or as much as a
// smaller world has, for a Setup's Ground and Origin.
func Window(world *grid.Map, around grid.Cell) (ground grid.Map, origin grid.Cell) {
	worldWidth, worldHeight := world.Size()
	width, height := min(worldWidth, windowWidth), min(worldHeight, windowHeight)
	origin.X = min(max(around.X, width/2)-width/2, worldWidth-width)
	origin.Y = min(max(around.Y, height/2)-height/2, worldHeight-height)
	ground, _ = grid.New(width, height) // an empty world gives an empty map, which Check refuses
	for i := range width * height {
		x, y := i%width, i/width
		ground.SetBlocked(grid.Cell{X: x, Y: y}, !world.Open(grid.Cell{X: origin.X + x, Y: origin.Y + y}))
	}
	return ground, origin
}

// Check says what is wrong with s. A fight cannot refuse to start, so from such
// a Setup it starts in a default arena.
func (s Setup) Check() error {
	switch width, height := s.Ground.Size(); {
	case width < 1 || width > MaxSide || height > MaxSide:
		return errors.New("fight: the Ground must have from 1 to 64 cells a side")
	case len(s.Players) > MaxPlayers || len(s.Monsters) > MaxMonsters || s.Crates > MaxCrates:
		return errors.New("fight: a fight has at most 10 Players, 12 Monsters and 32 Crates")
	case s.TimeLimit < 0 || s.TimeLimit > MaxTimeLimit:
		return errors.New("fight: the TimeLimit must be from 0 to an hour, in ticks")
	}
	for _, p := range s.Players {
		if p.Team >= MonsterTeam {
			return errors.New("fight: a player's Team must be from 0 to 9")
		}
	}
	for _, m := range s.Monsters {
		if m.Kind == Hero || m.Kind >= kinds {
			return errors.New("fight: a monster's Kind must be Slime, Wolf or Ogre")
		}
	}
	return nil
}

// Encode returns the match's set-up data.
func (s Setup) Encode() []byte { return setupPlan().Encode(nil, &s) }

// setupPlan borrows the encoding of states, whose decoder trusts nothing.
func setupPlan() *sim.Plan[Setup] {
	plan, err := sim.NewPlan[Setup]()
	if err != nil {
		panic(err) // a field that is not plain has been added
	}
	return plan
}

func decodeSetup(data []byte, players int32) (s Setup) {
	if len(data) <= maxSetupSize && setupPlan().Decode(&s, data) == nil && s.Check() == nil {
		return s
	}
	s = Setup{Ground: defaultGround(), Crates: 4}
	if players <= 1 {
		s.Monsters = []Monster{{Kind: Wolf, At: grid.Cell{X: 16, Y: 8}}}
	}
	return s
}

// defaultGround is a hall with four pillars.
func defaultGround() grid.Map {
	ground, _ := grid.New(windowWidth, windowHeight)
	for _, c := range [...]grid.Cell{{X: 5, Y: 3}, {X: 18, Y: 3}, {X: 5, Y: 12}, {X: 18, Y: 12}} {
		ground.SetBlocked(c, true)
	}
	return ground
}
