package world

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
)

// Config describes a kind of world whose state is a *T, and whose entities each
// have a state of type S. It needs a Map or a Navigator. The hooks are optional,
// and run as those of a room do.
type Config[T any, S proto.Message] struct {
	// Map is the terrain, which clients fetch by themselves. It is copied.
	Map *grid.Map
	// Navigator, in place of Map, makes each world's terrain, such as a
	// navigation mesh. Clients need one that gives the same answers.
	Navigator func() grid.Navigator

	// Open runs first in each new world. An error refuses it.
	Open func(*T) error
	// Join gets a newcomer's entity, with an empty state, near the middle of the
	// map. Teleport it to where it starts. An error refuses the seat.
	Join func(*T, *Entity[S]) error
	// Leave runs before a player's entity is removed.
	Leave func(state *T, e *Entity[S], reason error)
	// Away and Back are those of a room. The world itself catches a player up.
	Away func(*T, *Entity[S])
	Back func(state *T, e *Entity[S], fresh bool)
	// Tick runs after the tick's moves have been judged, and before its updates leave.
	Tick func(state *T, dt time.Duration)
	// Close is that of a room.
	Close func(*T, context.Context) error

	// A draining node of a cluster moves its worlds to others. Players and changed
	// cells always come along. Without Restore, Open fills the moved world afresh.
	//
	// Save returns the game's own state, before the players leave with
	// wire.ErrMoved. Restore gets it in place of Open, with all entities but the
	// players back under their ids. Restore may be set without Save.
	Save    func(*T) ([]byte, error)
	Restore func(state *T, saved []byte) error
	// Rejoin runs in place of Join for a player of a moved world, whose entity is
	// as it was. Without it Join runs, and then the entity is put back as it was.
	Rejoin func(*T, *Entity[S]) error

	// Visible says whether a player sees an entity that is near enough, for
	// stealth and teams. It runs very often, and must change nothing.
	Visible func(state *T, viewer, e *Entity[S]) bool
	// Enter and Exit run, in turn, when an entity comes into a player's view and leaves it.
	Enter, Exit func(state *T, viewer, e *Entity[S])
	// Arrive runs when an entity reaches the end of a path.
	Arrive func(*T, *Entity[S])
	// Refused runs for each claim that was not believed.
	Refused func(*T, *Entity[S], Signal)

	// OwnerOnly names the fields of S that only an entity's owner is sent.
	OwnerOnly []string
	Movement  Movement
	Interest  Interest

	// TickRate is 1 to 120: 15 by default.
	TickRate int
	// Capacity is the number of players: 2,000 by default.
	Capacity int
	// NoCopies turns off evenstep.RoomConfig's Copies, so that a full world
	// refuses a join that names it.
	NoCopies bool
	// SeatHold and ServerOnly are those of a room.
	SeatHold   time.Duration
	ServerOnly bool
}

// Movement holds the rules of moving. A zero field takes its default.
type Movement struct {
	// Speed is that of a new entity, in cells a second: 5.
	Speed float64
	// Window is how old a request may be when it arrives, up to 10 s: 2 s. A
	// longer stall costs an honest player a correction, and no cheat gets further
	// ahead than this.
	Window time.Duration
	// Interval is the least time between a player's paths: 100 ms.
	Interval time.Duration
	// Rewind is how far [Entity.Saw] looks back, up to 10 s: 500 ms.
	Rewind time.Duration
	// MaxHeight is how far above the ground a player may claim to be, in cells: 4.
	MaxHeight float64
	// BodyLength, in cells, is the measure of the pull-backs that clients report: 1.
	BodyLength float64
}

// Interest says who is sent what. A zero field takes its default.
type Interest struct {
	// Tiers are up to 8 rings round a player, the nearest first. The default is
	// 15 Hz within 12 cells, 5 Hz within 24, 1 Hz within 36, and presence within 48.
	Tiers []Tier
	// Hysteresis is the share of its radius by which an entity must overstep a
	// ring to leave it: 0.1.
	Hysteresis float64
	// MaxVisible bounds the entities in one view, of which the nearest win: 1,024.
	MaxVisible int
	// BytesPerSecond and UpdatesPerSecond are each player's budget: 15,000 and
	// 900. A weak link gets a third.
	BytesPerSecond, UpdatesPerSecond int
}

// A Tier is a ring round a player.
type Tier struct {
	Radius float64 // in cells
	// Rate is the most updates a second of each entity, rounded to whole ticks.
	// With 0 a player hears only that an entity enters and leaves.
	Rate float64
}

const longestWindow = 10 * time.Second

// settle fills in the defaults, and returns the settings of the core.
func (c *Config[T, S]) settle() (realm.Config, error) {
	m, in := &c.Movement, &c.Interest
	c.TickRate, c.Capacity = cmp.Or(c.TickRate, 15), cmp.Or(c.Capacity, 2000)
	m.Speed, m.MaxHeight, m.BodyLength = cmp.Or(m.Speed, 5), cmp.Or(m.MaxHeight, 4), cmp.Or(m.BodyLength, 1)
	m.Window, m.Interval = cmp.Or(m.Window, 2*time.Second), cmp.Or(m.Interval, 100*time.Millisecond)
	m.Rewind = cmp.Or(m.Rewind, 500*time.Millisecond)
	in.Hysteresis, in.MaxVisible = cmp.Or(in.Hysteresis, 0.1), cmp.Or(in.MaxVisible, 1024)
	in.BytesPerSecond, in.UpdatesPerSecond = cmp.Or(in.BytesPerSecond, 15_000), cmp.Or(in.UpdatesPerSecond, 900)
	if len(in.Tiers) == 0 {
		in.Tiers = []Tier{{12, 15}, {24, 5}, {36, 1}, {48, 0}}
	}
	if err := c.check(); err != nil {
		return realm.Config{}, err
	}
	rate := float64(c.TickRate)
	core := realm.Config{
		Rules:  motion.Rules{Window: m.Window.Milliseconds(), Interval: m.Interval.Milliseconds(), MaxHeight: motion.Round(Point{Z: m.MaxHeight}).Z},
		TickMs: 1000 / rate, Hysteresis: in.Hysteresis, MaxVisible: in.MaxVisible, Rewind: m.Rewind.Milliseconds(),
		Bytes: float64(in.BytesPerSecond) / rate, Updates: float64(in.UpdatesPerSecond) / rate,
	}
	for _, tier := range in.Tiers {
		var period uint32
		if tier.Rate > 0 {
			period = uint32(max(math.Round(rate/tier.Rate), 1))
		}
		core.Tiers = append(core.Tiers, realm.Tier{Radius: tier.Radius, Period: period})
	}
	var none S
	state := none.ProtoReflect().Descriptor()
	for _, name := range c.OwnerOnly {
		field := state.Fields().ByName(protoreflect.Name(name))
		if field == nil {
			return core, fmt.Errorf("OwnerOnly names %q, but %s has no such field; spell it as the schema does", name, state.FullName())
		}
		core.OwnerOnly = append(core.OwnerOnly, field.Number())
	}
	return core, nil
}

func (c *Config[T, S]) check() error {
	m, in := &c.Movement, &c.Interest
	const farthest = motion.MaxCoord / motion.Unit
	within := func(v, most float64) bool { return v > 0 && v <= most } // and not NaN
	switch {
	case (c.Map == nil) == (c.Navigator == nil):
		return errors.New("set either Map or Navigator")
	case c.Map != nil && !c.Map.Contains(grid.Cell{}):
		return errors.New("the Map has no cells")
	case c.Save != nil && c.Restore == nil:
		return errors.New("it has a Save hook, but no Restore to take what that saves")
	case c.TickRate < 1 || c.TickRate > 120:
		return errors.New("TickRate must be from 1 to 120")
	case min(m.Window, m.Rewind, m.Interval) < motion.ClaimGap*time.Millisecond || max(m.Window, m.Rewind, m.Interval) > longestWindow:
		return errors.New("in Movement, Window, Interval and Rewind must be from 10 ms to 10 s")
	case !within(m.Speed, motion.MaxSpeed/motion.Unit) || !within(m.MaxHeight, farthest) || !within(m.BodyLength, farthest):
		return errors.New("in Movement, Speed, MaxHeight and BodyLength must be positive numbers of cells")
	case min(m.Speed, m.BodyLength) < 1.0/motion.Unit:
		return errors.New("in Movement, Speed and BodyLength must be at least a 64th of a cell")
	case !within(in.Hysteresis, 1) || min(in.MaxVisible, in.BytesPerSecond, in.UpdatesPerSecond) < 0:
		return errors.New("in Interest, Hysteresis must be up to 1, and the limits positive")
	case len(in.Tiers) > worldpack.MaxTiers || in.Tiers[0].Rate == 0:
		return fmt.Errorf("there may be %d Tiers at most, and the first needs a Rate", worldpack.MaxTiers)
	}
	inner := 0.0
	for i, tier := range in.Tiers {
		if !within(tier.Radius, farthest) || tier.Radius <= inner || tier.Rate != 0 && !(tier.Rate >= 0.01) {
			return fmt.Errorf("in Interest, Tiers[%d] needs a Radius beyond that of the one before, and a Rate of 0 or at least 0.01", i)
		}
		inner = tier.Radius
	}
	return nil
}
