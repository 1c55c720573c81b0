package replay_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/sim"
)

type (
	Fighter struct{ HP, X int32 }
	Arena   struct {
		Sum      uint64
		Length   uint32
		Fighters []Fighter
	}
	Stick struct {
		X    int8
		Fire bool
	}
	Hit     struct{ Target int32 }
	Victory struct {
		Winner int32
		Sum    uint64
	}
)

// duel lasts ten ticks for each unit of its set-up's first byte.
var duel = sim.Game[Arena, Stick]{
	Name: "duel", Version: "1", Events: []any{Hit{}, Victory{}},
	Start: func(a *Arena, s sim.Setup) {
		a.Sum, a.Length = s.Seed, 10*uint32(s.Data[0])
		for range s.Players {
			a.Fighters = append(a.Fighters, Fighter{HP: 55})
		}
	},
	Step: func(a *Arena, t *sim.Tick[Stick]) {
		for i, p := range t.Players {
			a.Fighters[i].X += int32(p.Held.X)
		}
		for _, c := range t.Commands {
			a.Sum = a.Sum*31 + uint64(c.Args[0])
			sim.Emit(t, Hit{c.Player})
		}
		if t.Number+1 == uint64(a.Length) {
			sim.Finish(t, Victory{1, a.Sum})
		}
	},
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func header(id string) replay.Header {
	return replay.Header{
		Description: must(duel.Describe()), Match: id, Kind: "ranked", RecordedBy: "server", TickRate: 30,
		Start: time.Date(2026, 5, 4, 3, 2, 1, 0, time.UTC), Seed: 1<<63 + 1, Players: 3, Data: []byte{10}, Roster: []string{"ann", "bo", ""},
	}
}

func inputsOf(tick uint64) *sim.Inputs {
	in := &sim.Inputs{Number: tick, Held: []byte{byte(tick / 7), 0, 0xFF, byte(tick / 20 % 2), 0, 0}, Presence: []sim.Presence{0, 0, sim.Vacant}}
	if tick%9 == 4 {
		in.Commands = []sim.Command{{Player: int32(tick%3) - 1, Slot: uint8(tick), Kind: 2, Args: [4]int64{int64(tick) << 50, -1}}}
	}
	return in
}

// A take is one machine's record of a duel. By default it is honest, lasts 100
// ticks and has a hash every 10 and a key frame every 40.
type take struct {
	hashEvery, frameEvery uint64
	extra                 uint64 // ticks recorded after the last
	header                func(*replay.Header)
	inputs                func(*sim.Inputs)
	tamper                func(tick uint64, a *Arena)
	end                   func(*replay.End)
}

func hurtAt(when uint64) func(uint64, *Arena) {
	return func(tick uint64, a *Arena) {
		if tick == when {
			a.Fighters[2].HP = 40
		}
	}
}

func (k take) bytes(t testing.TB) []byte {
	t.Helper()
	h := header("m1")
	if k.header != nil {
		k.header(&h)
	}
	if k.hashEvery == 0 {
		k.hashEvery = 10
	}
	if k.frameEvery == 0 {
		k.frameEvery = 40
	}
	var file bytes.Buffer
	w, m := must(replay.NewWriter(&file, h)), must(duel.Open(sim.Setup{Seed: h.Seed, Players: h.Players, Data: h.Data}))
	end := replay.End{Ticks: 10 * uint64(h.Data[0]), Established: "vote"}
	for tick := range end.Ticks + k.extra {
		in := inputsOf(tick)
		if k.inputs != nil {
			k.inputs(in)
		}
		events := must(m.Step(in))
		if k.tamper != nil {
			k.tamper(tick, sim.StateOf[Arena](m))
		}
		if tick >= h.FirstTick {
			check(t, w.Tick(in))
		}
		if tick+1 == h.FirstTick || tick >= h.FirstTick && (tick+1)%k.frameEvery == 0 {
			check(t, w.KeyFrame(tick, must(m.Encode(nil))))
		}
		if tick >= h.FirstTick && (tick+1)%k.hashEvery == 0 {
			check(t, w.Hash(tick, must(m.Hash())))
		}
		if tick+1 == end.Ticks {
			last := events[len(events)-1]
			end.Hash, end.Result = must(m.Hash()), &replay.Result{Kind: last.Kind, Data: bytes.Clone(last.Data)}
		}
	}
	check(t, w.Place(replay.Place{Tick: 50, Player: 2, UserID: "cy\n\"<b>"}))
	if k.end != nil {
		k.end(&end)
	}
	check(t, w.End(end))
	return file.Bytes()
}

func (k take) replay(t testing.TB) *replay.Replay { return must(replay.Parse(k.bytes(t))) }
