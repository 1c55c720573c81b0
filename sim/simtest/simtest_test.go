package simtest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/sim/simtest"
)

type fighter struct {
	HP   int32
	Path []int32
}

type arena struct {
	Fighters []fighter
	Spare    [4]int32
	Name     []byte
	Log      []sim.Command
}

type (
	level   struct{ Route []int32 }
	scratch struct{ latest uint64 }
	spark   struct{ N int32 }
	tick    = sim.Tick[int8]
	game    = sim.Game[arena, int8]
)

// sound is a correct game, which runs fault at the end of tick 20.
func sound(fault func(*arena, *tick)) game {
	return game{
		Name: "arena", Assets: &level{[]int32{1, 2, 3}}, Events: []any{spark{}},
		NewScratch: func() any { return new(scratch) },
		Start: func(a *arena, _ sim.Setup) {
			// Carved from one array, but without overlap.
			block := make([]int32, 8)
			a.Fighters = append(make([]fighter, 0, 9), fighter{Path: block[:2:4]}, fighter{Path: block[4:4]}, fighter{})
		},
		Step: func(a *arena, t *tick) {
			a.Fighters[0].HP += int32(t.Players[0].Held)
			sim.Emit(t, spark{a.Fighters[0].HP})
			if t.Number == 20 {
				fault(a, t)
			}
			s := t.Scratch.(*scratch)
			s.latest = max(s.latest, t.Number)
		},
	}
}

var config = simtest.Config[int8]{
	Setup: sim.Setup{Seed: 3, Players: 1, Data: []byte("map")}, Ticks: 40,
	Inputs: func(r *sim.Rand, t *tick) {
		t.Players[0].Held = sim.Between[int8](r, -9, 9)
		t.Commands = append(t.Commands, sim.Command{})
	},
}

func TestASoundGamePassesWithAHashOfItsInputs(t *testing.T) {
	g, other := sound(func(*arena, *tick) {}), config
	other.Setup.Seed++
	if first := simtest.Sync(t, g, config); first != simtest.Sync(t, g, config) || first == simtest.Sync(t, g, other) {
		t.Error("the hash does not follow the seed")
	}
}

func TestEachFaultIsCaughtOnItsTickAndField(t *testing.T) {
	var calls int32
	next := func() int32 { calls++; return calls }
	global := []int32{1}
	starts := func(fault func(*arena, sim.Setup)) game {
		g := sound(func(*arena, *tick) {})
		start := g.Start
		g.Start = func(a *arena, s sim.Setup) { start(a, s); fault(a, s) }
		return g
	}
	var seed uint64
	seeded := sound(func(a *arena, _ *tick) { a.Spare[2] = int32(seed) })
	start := seeded.Start
	seeded.Start = func(a *arena, s sim.Setup) { start(a, s); seed = s.Seed }
	for _, c := range []struct {
		name         string
		tick         int64
		field, cause string
		game         game
	}{
		{"state outside the state", 20, "Fighters[2].HP", "a package variable", sound(func(a *arena, _ *tick) { a.Fighters[2].HP = next() })},
		{"a global that only Start writes", 20, "Spare[2]", "a package variable", seeded},
		{"an event from outside", 20, "events[1]", "simtest_test.spark(", sound(func(_ *arena, t *tick) { sim.Emit(t, spark{next()}) })},
		{"nil told from empty", 20, "Spare[1]", "1 vs 0 after encoding and decoding", sound(func(a *arena, _ *tick) {
			if a.Fighters[1].Path != nil {
				a.Spare[1] = 1
			}
		})},
		{"a pointer kept across an append", 20, "Fighters[2].HP", "5 vs 0 after encoding", sound(func(a *arena, _ *tick) {
			f := &a.Fighters[2]
			a.Fighters = append(a.Fighters, fighter{})
			f.HP = 5
		})},
		{"scratch from the past", 20, "Fighters[1].HP", "19 vs 0 with scratch wiped", sound(func(a *arena, t *tick) {
			a.Fighters[1].HP = int32(t.Scratch.(*scratch).latest)
		})},
		{"scratch from the future", 20, "events[1]", "after a rollback", sound(func(_ *arena, t *tick) {
			if t.Scratch.(*scratch).latest > 25 {
				sim.Emit(t, spark{})
			}
		})},
		{"a shared slice", 20, "Fighters[2].Path", "shares memory with Fighters[0].Path", sound(func(a *arena, _ *tick) { a.Fighters[2].Path = a.Fighters[0].Path })},
		{"shared capacity", 20, "Fighters[2].Path", "shares memory with Fighters[1].Path", sound(func(a *arena, _ *tick) { a.Fighters[2].Path = a.Fighters[1].Path[2:3] })},
		{"a slice of an array in the state", 20, "Fighters[2].Path", "with the state", sound(func(a *arena, _ *tick) { a.Fighters[2].Path = a.Spare[:] })},
		{"a slice of the assets", 20, "Fighters[2].Path", "with Assets.Route", sound(func(a *arena, t *tick) { a.Fighters[2].Path = t.Assets.(*level).Route[1:] })},
		{"a slice of the tick", 20, "Log", "with Tick.Commands", sound(func(a *arena, t *tick) { a.Log = t.Commands })},
		{"a slice of a global", 20, "Fighters[2].Path", "another match", sound(func(a *arena, _ *tick) { a.Fighters[2].Path = global })},
		{"written assets", 20, "Assets.Route[1]", "2 vs 7", sound(func(_ *arena, t *tick) { t.Assets.(*level).Route[1] = 7 })},
		{"written inputs", 20, "Tick.Commands[0].Kind", "0 vs 1", sound(func(_ *arena, t *tick) { t.Commands[0].Kind++ })},
		{"an unlisted event", 20, "", "add its type", sound(func(_ *arena, t *tick) { sim.Emit(t, level{}) })},
		{"a panic", 20, "", "panicked after encoding", sound(func(a *arena, _ *tick) { a.Fighters = a.Fighters[:4] })},
		{"a start that varies", -1, "Spare[0]", "in a second start", starts(func(a *arena, _ sim.Setup) { a.Spare[0] = next() })},
		{"a start that keeps its data", -1, "Name", "with Setup.Data", starts(func(a *arena, s sim.Setup) { a.Name = s.Data })},
		{"a start that writes assets", -1, "Assets.Route[0]", "1 vs 0", starts(func(_ *arena, s sim.Setup) { s.Assets.(*level).Route[0] = 0 })},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := simtest.Check(c.game, config)
			f, ok := errors.AsType[*simtest.Fault](err)
			if !ok || f.Tick != c.tick || f.Field != c.field || f.Seed != 3 || !strings.Contains(f.Cause, c.cause) {
				t.Errorf("got %#v", err)
			}
		})
	}
}

// The same revision stands for another door in a future that was cancelled, so
// only a misprediction shows the mistake.
func TestACacheKeyedByARevisionIsCaught(t *testing.T) {
	type room struct{ Revision, Door, Sum int32 }
	g := sim.Game[room, int8]{
		Name: "room", NewScratch: func() any { return new(room) },
		Step: func(r *room, t *tick) {
			if door := int32(t.Players[0].Held); door != r.Door {
				r.Door = door
				r.Revision++
			}
			cache := t.Scratch.(*room)
			if cache.Revision != r.Revision {
				*cache = *r
			}
			r.Sum += cache.Door
		},
	}
	for seed := range uint64(20) {
		_, err := simtest.Check(g, simtest.Config[int8]{
			Setup: sim.Setup{Seed: seed, Players: 1}, Depth: int(seed % 10),
			Inputs: func(r *sim.Rand, t *tick) {
				if r.Chance(1, 5) {
					t.Players[0].Held = sim.Between[int8](r, 0, 9)
				}
			},
		})
		if f, ok := errors.AsType[*simtest.Fault](err); !ok || f.Field != "Sum" || !strings.Contains(f.Cause, "mispredicted") {
			t.Errorf("seed %d: got %v", seed, err)
		}
	}
}

type recorder struct {
	testing.TB
	failed bool
}

func (r *recorder) Fatal(...any) { r.failed = true }

func TestSyncFailsTheTestOnABadGameOrConfig(t *testing.T) {
	good := sound(func(*arena, *tick) {})
	for _, c := range []struct {
		game   game
		config simtest.Config[int8]
	}{
		{game{}, config},
		{good, simtest.Config[int8]{Setup: config.Setup, Depth: simtest.MaxDepth + 1}},
		{good, simtest.Config[int8]{Setup: config.Setup, Ticks: -1}},
		{good, simtest.Config[int8]{Setup: sim.Setup{Players: -1}}},
	} {
		r := &recorder{TB: t}
		if simtest.Sync(r, c.game, c.config); !r.failed {
			t.Errorf("%+v passed", c.config)
		}
	}
}
