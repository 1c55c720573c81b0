package fight

import (
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
)

// Arena is the state of a fight. Its exported fields are all that a renderer needs.
type Arena struct {
	Tick, TimeLimit int32
	Phase           Phase
	// Winner is a team, or Draw until the fight is decided.
	Winner   int8
	Sparring bool
	// Players is how many of the Fighters are players' places, in the order of
	// the match. The rest are monsters.
	Players  uint8
	Fighters []Fighter

	// Origin is the cell of the world at the arena's top left.
	Origin        grid.Cell
	Width, Height int32
	// Tiles holds the cells row by row. All around them is wall.
	Tiles []Tile

	ground    grid.Map // Tiles, in the form that sight and paths take
	contested bool     // whether there has been anyone to beat
	ending    sim.Timer
}

// Phase is how far a fight has come.
type Phase uint8

// The phases, in order.
const (
	Fighting Phase = iota
	Decided        // nobody can be hurt, and the result is a moment away
	Over
)

// Tile is what is on a cell.
type Tile uint8

// The tiles. A crate is a wall that any blow breaks.
const (
	Floor Tile = iota
	Wall
	Crate
)

// Kind is what a fighter is.
type Kind uint8

// The kinds of fighter.
const (
	Hero  Kind = iota
	Slime      // slow, and flinches at any blow
	Wolf       // fast, and pounces from afar
	Ogre       // slams all around it through a guard, and shrugs off throws
	kinds
)

const (
	// MonsterTeam is the team of all monsters. Players' teams are below it.
	MonsterTeam = MaxPlayers
	// Draw is the winner when there is none.
	Draw = -1
	// FullCharge is what the ultimate costs.
	FullCharge = 100
)

// A Fighter is a player's character or a monster.
type Fighter struct {
	Position, Velocity fixed.Vec3
	Facing             fixed.Angle
	// Frame counts from 0 in the Action, which lasts for Frames, or has no set
	// length if that is 0. An attack lands on StrikeFrame as far as Reach, so
	// until then they give its warning. Both are 0 for other actions.
	Reach               fixed.Num
	Frame               int32
	Frames, StrikeFrame uint8
	Action              Action

	Index      uint8 // in the arena's Fighters
	Kind       Kind
	Team, Look uint8
	// Present is false for a vacant place, which has nothing to draw.
	Present bool
	// Away is set while the autopilot stands in for the player.
	Away bool
	// Frozen is set in hit-stop.
	Frozen, Invulnerable bool

	Charge, Potions uint8
	// Combo counts the blows taken since the fighter was last free to act.
	Combo             uint8
	Health, MaxHealth int16
	Score             Score

	clock   sim.Clock
	move    sim.Timeline
	rand    sim.Rand // its own, so that one mispredicted monster does not change the rest
	home    grid.Cell
	struck  uint32 // a bit for each fighter whom this action has hit
	held    Input
	wish    uint16 // the buffered command
	wishFor uint8  // frames until it is forgotten
	thirst  uint8  // frames until the next potion
	rest    uint8  // frames until the autopilot attacks again
	partner uint8  // the other in a throw
}

// Score is what a fighter has done to others.
type Score struct{ Damage, KnockOuts int32 }

// Standing reports whether f is in the fight and not knocked out.
func (f *Fighter) Standing() bool { return f.Present && f.Health > 0 }

// Free reports whether f is in no move, and can start any.
func (f *Fighter) Free() bool { return f.Action <= Guarding }

// Spot returns f's position on the ground.
func (f *Fighter) Spot() fixed.Vec2 { return f.Position.XY() }

func (f *Fighter) opposes(other *Fighter) bool { return other.Standing() && other.Team != f.Team }

// NearestFoe returns the closest standing fighter of another team, or nil.
func (a *Arena) NearestFoe(f *Fighter) *Fighter {
	var nearest *Fighter
	least := fixed.Max
	for i := range a.Fighters {
		if foe := &a.Fighters[i]; f.opposes(foe) {
			if d := f.Spot().DistSq(foe.Spot()); d < least {
				nearest, least = foe, d
			}
		}
	}
	return nearest
}

// Clear reports whether no wall or crate lies between two points.
func (a *Arena) Clear(from, to fixed.Vec2) bool { return a.ground.Clear(from, to) }

func (a *Arena) tile(c grid.Cell) Tile {
	if !a.ground.Contains(c) {
		return Wall
	}
	return a.Tiles[c.Y*a.Width+c.X]
}

func (a *Arena) setTile(c grid.Cell, tile Tile) {
	a.Tiles[c.Y*a.Width+c.X] = tile
	a.ground.SetBlocked(c, tile != Floor)
}

// enter puts f on a cell, fresh.
func (f *Fighter) enter(at grid.Cell) {
	breed := &rules.Breeds[f.Kind]
	*f = Fighter{
		Index: f.Index, Kind: f.Kind, Team: f.Team, Look: f.Look, Facing: f.Facing, rand: f.rand, home: f.home,
		Present: true, Position: at.Center().WithZ(0),
		Health: breed.Health, MaxHealth: breed.Health, Potions: breed.Potions, rest: TickRate,
	}
	f.begin(Idle)
}

// show copies what the timeline, the clock and the rules know into plain fields.
func (f *Fighter) show() {
	m := f.rule()
	f.Frame, f.Frames = max(f.move.Frame(), 0), uint8(m.Frames)
	f.StrikeFrame, f.Reach = uint8(m.Strike), m.Reach
	f.Frozen, f.Invulnerable = f.clock.Frozen(), f.safe()
}
