package replayfile

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evenstep/evenstep/sim"
)

func encoderOf(t rapid.TB, players int) *Encoder {
	d, _ := sim.Game[int8, [3]uint8]{Name: "g", Step: func(*int8, *sim.Tick[[3]uint8]) {}}.Describe()
	e, err := NewEncoder(&Header{Description: d, Players: int32(players)})
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestAnyInputsComeBackWhereverChunksEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		players := rapid.SampledFrom([]int{0, 1, 2, 7, 8}).Draw(t, "players")
		arg := rapid.OneOf(rapid.Int64(), rapid.SampledFrom([]int64{0, math.MinInt64, math.MaxInt64}))
		command := rapid.Custom(func(t *rapid.T) sim.Command {
			return sim.Command{
				Player: rapid.Int32Range(-1, int32(players)-1).Draw(t, "player"), Slot: rapid.Uint8().Draw(t, "slot"),
				Kind: rapid.Uint16().Draw(t, "kind"), Args: [4]int64(rapid.SliceOfN(arg, 4, 4).Draw(t, "args")),
			}
		})
		e := encoderOf(t, players)
		var file []byte
		var all []sim.Inputs
		for tick := range rapid.Uint64Range(0, 20).Draw(t, "ticks") {
			in := sim.Inputs{
				Number: tick, Held: rapid.SliceOfN(rapid.Byte(), 3*players, 3*players).Draw(t, "held"),
				Presence: rapid.SliceOfN(rapid.Make[sim.Presence](), players, players).Draw(t, "presence"),
				Commands: rapid.SliceOfN(command, 0, 3).Draw(t, "commands"),
			}
			if tick > 0 && rapid.Bool().Draw(t, "steady") {
				in.Held, in.Presence = all[tick-1].Held, all[tick-1].Presence
			}
			if all = append(all, in); e.Tick(&in) != nil {
				t.Fatal("refused")
			}
			if rapid.Bool().Draw(t, "flush") {
				file = append(file, e.Flush()...)
			}
		}
		ended := e.End(&End{})
		f, err := Decode(append(file, e.Flush()...))
		if err != nil || ended != nil || f.Track.Next() != uint64(len(all)) || f.InputBytes != e.InputBytes {
			t.Fatal(err, ended)
		}
		for _, want := range all {
			if got := f.Track.At(want.Number); !bytes.Equal(got.Held, want.Held) || !slices.Equal(got.Presence, want.Presence) || !slices.Equal(got.Commands, want.Commands) {
				t.Fatalf("got %+v, want %+v", got, want)
			}
		}
	})
}

func TestASmallFileCannotUnpackBeyondTheLimit(t *testing.T) {
	e := encoderOf(t, sim.MaxPlayers)
	in := sim.Inputs{Held: make([]byte, 3*sim.MaxPlayers), Presence: make([]sim.Presence, sim.MaxPlayers)}
	for ; in.Number < 200; in.Number++ {
		if err := e.Tick(&in); err != nil {
			t.Fatal(err)
		}
	}
	file := e.Flush()
	f, err := decode(file, 50_000)
	if len(file) > 1000 || !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "unpacks to more") || f.Track.Memory() > 52_000 {
		t.Errorf("%d bytes gave %d: %v", len(file), f.Track.Memory(), err)
	}
	e.memory = MaxMemory - 1000
	if err := e.Tick(&in); err == nil || e.End(&End{}) != nil {
		t.Errorf("at the limit the encoder must refuse ticks, but end: %v", err)
	}
}
