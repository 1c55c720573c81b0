// Package zoo is a game for tests of the WebAssembly tool chain. Its state has
// every kind of value that a reader must handle, and it misbehaves on command.
package zoo

import (
	"crypto/rand"
	"encoding/binary"
	"math"
	"os"
	"time"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/sim/physics"
)

// Game is the zoo.
var Game = sim.Game[Zoo, Input]{
	Name: "zoo", Version: "1", Start: (*Zoo).start, Step: (*Zoo).step,
	Events: []any{Echo{}, Map{}, struct{}{}, fixed.Num(0)}, Exclusive: [][]uint16{{Spin, Eat}},
}

type Zoo struct {
	Dice     sim.Rand
	Name     string
	Extremes struct {
		I8  int8
		I16 int16
		I32 int32
		I64 int64
		U16 uint16
		U32 uint32
		U64 uint64
	}
	hp        int8
	HP        sim.Masked[int16]
	Gold      sim.Masked[fixed.Num]
	Facing    fixed.Angle
	Rows      [2][]int16
	Held      []Input
	Seen      []sim.Presence
	Darts     sim.Pool[fixed.Vec2]
	Last      sim.Handle
	Scores    sim.Map[string, int32]
	Visited   sim.Map[grid.Cell, struct{}]
	Chores    sim.Timers[uint8]
	Cooldown  sim.Timer
	Move      sim.Timeline
	World     physics.World
	Ground    grid.Map
	Own       Map
	Glimpse   [3]uint64 // what Peek saw
	Leftovers [][]byte
}

type Input struct {
	Aim   fixed.Angle
	Speed fixed.Num
	Stick [2]int8
	Fire  bool
	Keys  [1]uint8
	Bet   struct{ Amount uint32 }
}

// Echo repeats a command.
type Echo sim.Command

// Map has the name of a type of JavaScript's, and of the kit's.
type Map struct{ Class uint8 }

// The kinds of command. Any other is echoed.
const (
	Spin uint16 = 100 + iota
	Eat
	Exit
	Panic
	Recurse
	Sleep
	Peek // at the clock, the entropy and the files
	End
)

func (z *Zoo) start(s sim.Setup) {
	z.Dice, z.Name = sim.NewRand(s.Seed), string(s.Data)
	x := &z.Extremes
	x.I8, x.I16, x.I32, x.I64 = math.MinInt8, math.MinInt16, math.MinInt32, math.MinInt64
	x.U16, x.U32, x.U64 = math.MaxUint16, math.MaxUint32, math.MaxUint64
	z.hp, z.Facing, z.Rows[1], z.Own.Class = 7, -fixed.QuarterTurn, []int16{1, -2}, 3
	z.HP.Set(-300)
	z.Gold.Set(-fixed.One - fixed.Half)
	gone := z.Darts.Add(fixed.Vec2{})
	z.Last = z.Darts.Add(fixed.Vec2{X: fixed.Half, Y: -fixed.One / 4})
	z.Darts.Remove(gone)
	for i, name := range []string{"b", "gone", "a"} {
		z.Scores.Set(name, int32(i))
	}
	z.Scores.Delete("gone")
	z.Visited.Set(grid.Cell{X: 1, Y: 2}, struct{}{})
	z.Chores.After(9, 1)
	z.Chores.After(4, 2)
	z.Cooldown.Start(5)
	z.Move.Play(10)
	z.Move.Advance(3)
	z.World.Add(physics.Body{Kind: physics.Dynamic, Shape: physics.Circle(fixed.One), Position: fixed.Vec3{X: 2 * fixed.One}})
	z.Ground, _ = grid.New(9, 2)
	z.Ground.SetBlocked(grid.Cell{X: 8, Y: 1}, true)
}

func (z *Zoo) step(t *sim.Tick[Input]) {
	z.Held, z.Seen = z.Held[:0], z.Seen[:0]
	for _, p := range t.Players {
		var seen sim.Presence
		for bit, set := range []bool{p.Away, p.Vacant, p.Joined, p.Left} {
			if set {
				seen |= 1 << bit
			}
		}
		z.Held, z.Seen = append(z.Held, p.Held), append(z.Seen, seen)
		z.Facing += p.Held.Aim
		z.Gold.Set(z.Gold.Get() + p.Held.Speed.Mul(z.Facing.Sin()))
	}
	if z.Dice.Chance(1, 3) {
		sim.Emit(t, z.Gold.Get())
		sim.Emit(t, struct{}{})
		sim.Emit(t, struct{}{})
	}
	for _, c := range t.Commands {
		z.obey(t, c)
	}
}

func (z *Zoo) obey(t *sim.Tick[Input], c sim.Command) {
	switch c.Kind {
	case Spin:
		for {
			z.Dice.Uint64()
		}
	case Eat:
		for {
			z.Leftovers = append(z.Leftovers, make([]byte, 1<<20))
		}
	case Exit:
		println("goodbye")
		os.Exit(3)
	case Panic:
		panic("oops")
	case Recurse:
		z.obey(t, c)
	case Sleep:
		for {
			time.Sleep(time.Hour)
		}
	case Peek:
		var entropy [8]byte
		_, _ = rand.Read(entropy[:])
		files, _ := os.ReadDir(".")
		z.Glimpse = [3]uint64{uint64(time.Now().Year()), binary.LittleEndian.Uint64(entropy[:]), uint64(len(files) + len(os.Environ()))}
	case End:
		sim.Finish(t, z.Own)
	default:
		sim.Emit(t, Echo(c))
	}
}
