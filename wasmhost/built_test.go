// Under the race detector, compiling a real module takes many times as long.
//go:build !race

package wasmhost_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/internal/wasmbuild"
	"github.com/evenstep/evenstep/internal/zoo"
	"github.com/evenstep/evenstep/sim"
	"github.com/evenstep/evenstep/wasmhost"
)

func build(t testing.TB, folder string) []byte {
	t.Helper()
	module, err := wasmbuild.Build(t.Context(), wasmbuild.Config{Package: folder})
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// randomize fills in the next tick, with command kinds below kinds.
func randomize(in *sim.Inputs, r *sim.Rand, number uint64, kinds uint16) {
	in.Number, in.Commands = number, in.Commands[:0]
	in.Held[r.Uint64()%uint64(len(in.Held))] = byte(r.Below(33))
	if r.Chance(1, 2) {
		player := int32(r.Uint64() % uint64(len(in.Presence)))
		in.Commands = append(in.Commands, sim.Command{Player: player, Slot: 2, Kind: uint16(r.Uint64()) % kinds, Args: [4]int64{-1, int64(r.Uint64())}})
	}
}

// compare plays both alike, with rollbacks and with states that cross over.
func compare(t *testing.T, game, module sim.Program, setup sim.Setup, kinds uint16) {
	want, _ := game.Describe()
	if got, err := module.Describe(); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("described as %+v, %v", got, err)
	}
	native, boxed := open(t, game, setup), open(t, module, setup)
	in := sim.Inputs{Held: make([]byte, int(setup.Players)*want.InputSize), Presence: make([]sim.Presence, setup.Players)}
	r, emitted := sim.NewRand(1), 0
	for n := range uint64(600) {
		randomize(&in, &r, n, kinds)
		in.Presence[1] = sim.Presence(n/100%2) * sim.Away
		wanted, err1 := native.Step(&in)
		got, err2 := boxed.Step(&in)
		state, err3 := boxed.Encode(nil)
		same := slices.EqualFunc(got, wanted, func(a, b sim.Event) bool {
			return a.ID == b.ID && a.Kind == b.Kind && a.Final == b.Final && bytes.Equal(a.Data, b.Data)
		})
		emitted += len(got)
		var err4 error
		switch n % 50 {
		case 10:
			err4 = errors.Join(native.Save(3), boxed.Save(3))
		case 15:
			err4 = errors.Join(native.Load(3), boxed.Load(3))
		case 30:
			err4 = errors.Join(native.Decode(state), boxed.Load(3), boxed.Decode(state))
		}
		wantedHash, _ := native.Hash()
		hash, err5 := boxed.Hash()
		if err := errors.Join(err1, err2, err3, err4, err5); err != nil || !same || hash != wantedHash {
			t.Fatalf("tick %d: %v; hash %x, want %x; events %+v, want %+v", n, err, hash, wantedHash, got, wanted)
		}
	}
	if emitted < 50 {
		t.Errorf("only %d events were compared", emitted)
	}
}

func TestABuiltModule(t *testing.T) {
	built := build(t, "../internal/zoo")
	module := load(t, built, wasmhost.Config{MaxMemory: 48 << 20, CallTimeout: 5 * time.Millisecond, OpenTimeout: time.Hour})
	if module.SHA256() != sha256.Sum256(built) || !bytes.Equal(module.Bytes(), built) {
		t.Error("the module's hash or bytes are not those loaded")
	}
	// The clock stands still in these, so only fuel counts as time.
	run := func(name string, test func(*testing.T)) { t.Run(name, func(t *testing.T) { synctest.Test(t, test) }) }
	command := func(m sim.Machine, kind uint16) ([]sim.Event, error) {
		return m.Step(&sim.Inputs{Commands: []sim.Command{{Player: sim.Server, Kind: kind}}})
	}
	run("plays as the game does", func(t *testing.T) {
		compare(t, zoo.Game, module, sim.Setup{Seed: 1 << 63, Players: 3, Data: bytes.Repeat([]byte("long"), 9000)}, zoo.Spin)
	})
	run("gives a result that ReadEvent reads", func(t *testing.T) {
		events, err := command(open(t, module, sim.Setup{}), zoo.End)
		var result zoo.Map
		if err != nil || !events[len(events)-1].Final || !sim.ReadEvent(events[len(events)-1], &result) || result.Class != 3 {
			t.Errorf("got %+v, %v", events, err)
		}
	})
	run("refuses what the game refuses, in its words", func(t *testing.T) {
		refusals := func(p sim.Program) string {
			m := open(t, p, sim.Setup{})
			_, crowd := p.Open(sim.Setup{Players: -1})
			_, short := m.Step(&sim.Inputs{Held: []byte{1}})
			_, panicked := command(m, zoo.Panic)
			return errors.Join(crowd, short, m.Load(1), m.Decode([]byte("not a state")), panicked).Error()
		}
		if got, want := refusals(module), refusals(zoo.Game); got != want || strings.Count(got, "\n") != 4 {
			t.Errorf("got %s\nwant %s", got, want)
		}
	})
	run("sees no clock, entropy, files or environment", func(t *testing.T) {
		peek := func() [3]uint64 {
			m, native := open(t, module, sim.Setup{}), open(t, zoo.Game, sim.Setup{})
			_, err := command(m, zoo.Peek)
			state, _ := m.Encode(nil)
			if err := errors.Join(err, native.Decode(state)); err != nil {
				t.Fatal(err)
			}
			return sim.StateOf[zoo.Zoo](native).Glimpse
		}
		if first := peek(); first != peek() || first[0] != 2022 || first[2] != 0 { // wazero's fake year
			t.Errorf("it saw %v", first)
		}
	})
	run("ends only its own match of a battle", func(t *testing.T) { hostThree(t, module) })
	run("matches its game and no other", func(t *testing.T) {
		renamed, changed, setup := zoo.Game, zoo.Game, sim.Setup{Players: 2}
		renamed.Version = "2"
		changed.Step = func(z *zoo.Zoo, t *sim.Tick[zoo.Input]) {
			if zoo.Game.Step(z, t); len(t.Commands) == 2 {
				z.Facing++
			}
		}
		if err := module.Matches(zoo.Game, setup); err != nil {
			t.Error(err)
		}
		for want, game := range map[string]sim.Program{"Version:2": renamed, "differ on tick": changed} {
			if err := module.Matches(game, setup); !errors.Is(err, wasmhost.ErrStale) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
	for kind, want := range map[uint16]string{
		zoo.Spin: "out of time", zoo.Sleep: "out of time", zoo.Eat: "out of memory", zoo.Exit: "exit_code(3); it printed: goodbye", zoo.Recurse: "in evenstep_step",
	} {
		run("fails alone: "+want, func(t *testing.T) {
			bad, other := open(t, module, sim.Setup{}), open(t, module, sim.Setup{})
			if _, err := command(bad, kind); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v", err)
			}
			if _, err := command(other, 0); err != nil {
				t.Errorf("another machine: %v", err)
			}
		})
	}
}

func TestTheRealClockEndsASpinThatFuelWouldAllow(t *testing.T) {
	// Growing by no pages leaves machine code: slow, for one unit of fuel.
	module := load(t, stepping("\x03\x40"+strings.Repeat("\x41\x00\x40\x00\x1a", 50)+"\x0c\x00\x0b\x00").bytes(), wasmhost.Config{CallTimeout: 50 * time.Millisecond})
	if _, err := open(t, module, sim.Setup{}).Step(&sim.Inputs{}); !errors.Is(err, wasmhost.ErrTimeout) {
		t.Error(err)
	}
}

func brawl() sim.Setup {
	s := fight.Setup{Monsters: make([]fight.Monster, 4), Crates: 8, Sparring: true}
	return sim.Setup{Seed: 1, Players: 4, Data: s.Encode()}
}

func TestTheDemosFightPlaysAsItDoesNatively(t *testing.T) {
	module := load(t, build(t, "../"+wasmbuild.DemoFight), wasmhost.Config{CallTimeout: time.Hour, OpenTimeout: time.Hour})
	compare(t, fight.Game, module, brawl(), fight.DoPotion+1)
}

// BenchmarkFight plays 20 seconds of the demo's fight: 4 players and 4 monsters.
func BenchmarkFight(b *testing.B) {
	const ticks = 600
	built, programs := build(b, "../"+wasmbuild.DemoFight), map[string]sim.Program{"native": fight.Game}
	for name, interpret := range map[string]bool{"module": false, "interpreted": true} {
		module, err := wasmhost.Load(built, wasmhost.Config{Interpret: interpret, OpenTimeout: time.Minute})
		if err != nil {
			b.Fatal(err)
		}
		programs[name] = module
	}
	for name, program := range programs {
		b.Run(name, func(b *testing.B) {
			m := open(b, program, brawl())
			err := m.Save(0)
			for err == nil && b.Loop() {
				in, r := sim.Inputs{Held: make([]byte, 8), Presence: make([]sim.Presence, 4)}, sim.NewRand(1)
				err = m.Load(0)
				for n := uint64(0); n < ticks && err == nil; n++ {
					randomize(&in, &r, n, fight.DoPotion+1)
					_, err = m.Step(&in)
				}
			}
			if err != nil {
				b.Fatal(err)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*ticks), "µs/step")
		})
	}
}
