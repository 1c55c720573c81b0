package lockstep

import (
	"bytes"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/sim"
)

var (
	rules    = Rules{Players: 2, InputSize: 2, Rate: 30, Slots: 3, Commands: 4, Tolerance: 9, HashEvery: 30}
	identity = sim.Identity{Name: "duel", Version: "1", Kit: 1, Layout: 2, Assets: 3}
	result   = Result{Ticks: 90, Hash: 0x1122334455667788, Kind: 2, Data: "\x07"}
)

type example struct {
	name  string
	bytes []byte
	value any
	read  func([]byte) (any, error)
}

func written(write func(*Writer)) []byte {
	var w Writer
	write(&w)
	return w.Bytes()
}

func examples() []example {
	start := Start{Identity: identity, Rules: rules, Seed: 42, Data: []byte{0xAB}, Place: 1}
	piece := Piece{Tick: 200, Total: 20, Offset: 18, Data: []byte{1, 2}}
	end := End{Finished, result}
	input := Input{Ack: 2, Stamp: 1000, First: 2, Count: 2, Held: []byte{3, 0, 3, 0}, Seq: 1, Commands: []Timed{{3, sim.Command{Slot: 1, Kind: 2}}}}

	h, before := NewHistory(&rules, 0), rules.NewTick()
	first, second := rules.NewTick(), rules.NewTick()
	first.Held, second.Held = []byte{3, 0, 0, 0x80}, []byte{3, 0, 100, 0x80}
	first.Commands = []sim.Command{{Player: 1, Slot: 2, Kind: 5, Args: [4]int64{-3}}}
	second.Presence[0], second.Drops = sim.Away, []Drop{{0, 0, Late}}
	h.Append(&before.Inputs, first)
	h.Append(&first.Inputs, second)
	run := Run{To: 2, Head: 2, Skew: 500, HasSkew: true}

	all := []example{
		{"start", written(start.Write), start, func(b []byte) (any, error) { return ReadStart(b) }},
		{"piece", written(piece.Write), piece, func(b []byte) (any, error) { return ReadPiece(b) }},
		{"end", written(end.Write), end, func(b []byte) (any, error) { return ReadEnd(b) }},
		{"ticks", written(func(w *Writer) { h.Write(w, run) }), run, func(b []byte) (any, error) {
			h := NewHistory(&rules, 0)
			run, err := h.Merge(b)
			for n, tick := uint64(0), rules.NewTick(); n < h.End(); n++ {
				h.Read(n, tick)
			}
			return run, err
		}},
		{"input", written(func(w *Writer) { rules.WriteInput(w, &input) }), input, func(b []byte) (any, error) {
			var in Input
			err := rules.ReadInput(b, &in)
			return in, err
		}},
	}
	reports := []Report{{Kind: KindReady, Identity: identity, Blank: true}, {Kind: KindHashes, First: 29, Hashes: []uint64{1}}, {Kind: KindResult, Result: result}}
	for i, name := range []string{"ready", "hashes", "result"} {
		all = append(all, example{name, written(reports[i].Write), reports[i], func(b []byte) (any, error) {
			var report Report
			err := report.Read(b)
			return report, err
		}})
	}
	return all
}

func TestMessagesHaveTheSpecificationsBytes(t *testing.T) {
	spec, err := os.ReadFile("../../docs/battle-protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range examples() {
		if row := "| " + e.name + " | `" + hex.EncodeToString(e.bytes) + "` |"; !strings.Contains(string(spec), row) {
			t.Errorf("the specification lacks %s", row)
		}
		if got, err := e.read(e.bytes); err != nil || !reflect.DeepEqual(got, e.value) {
			t.Errorf("%s reads as %+v: %v", e.name, got, err)
		}
		for size := range e.bytes {
			if _, err := e.read(e.bytes[:size]); err == nil {
				t.Errorf("%s is accepted when cut to %d bytes", e.name, size)
			}
		}
		if _, err := e.read(append(e.bytes, 0)); err == nil {
			t.Errorf("%s is accepted with a byte too many", e.name)
		}
	}
}

func FuzzMessages(f *testing.F) {
	all := examples()
	for _, e := range all {
		f.Add(e.bytes)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, e := range all {
			got, err := e.read(message)
			if in, ok := got.(Input); ok && err == nil {
				again, err := e.read(written(func(w *Writer) { rules.WriteInput(w, &in) }))
				if err != nil || !reflect.DeepEqual(again, in) {
					t.Errorf("%+v comes back as %+v: %v", in, again, err)
				}
			}
		}
	})
}

func TestAnyTicksSurviveOverlappingRunsInAnyOrder(t *testing.T) {
	args := []int64{0, 0, 1, -1, 300, math.MaxInt64, math.MinInt64}
	for seed := range uint64(24) {
		r := rand.New(rand.NewPCG(seed, 0))
		ru := Rules{Players: 1 + r.IntN(MaxPlayers), InputSize: r.IntN(5) << (seed % 4), Slots: 1 + r.IntN(MaxSlots)}
		sent, ticks := NewHistory(&ru, 0), []*Tick{ru.NewTick()}
		for n := range 40 {
			tick := ru.NewTick()
			copy(tick.Held, ticks[n].Held)
			for i := r.IntN(6); i > 0; i-- {
				if player := r.IntN(ru.Players); i == 4 {
					tick.Presence[player] = sim.Presence(r.IntN(16))
				} else if i == 5 {
					tick.Drops = []Drop{{player, r.Uint64N(maxSeq), Late + Fate(r.IntN(4))}}
				}
				if len(tick.Held) > 0 {
					tick.Held[r.IntN(len(tick.Held))] += byte(r.IntN(256) >> r.IntN(8))
				}
				tick.Commands = append(tick.Commands, sim.Command{
					Player: r.Int32N(int32(ru.Players)+1) - 1, Slot: uint8(r.IntN(ru.Slots)), Kind: uint16(r.IntN(1<<16) >> r.IntN(16)),
					Args: [4]int64{args[r.IntN(7)], 3: args[r.IntN(7)]},
				})
			}
			sent.Append(&ticks[n].Inputs, tick)
			ticks = append(ticks, tick)
		}
		got, tick := NewHistory(&ru, 0), ru.NewTick()
		for got.End() < 40 {
			from := r.Uint64N(40)
			message := written(func(w *Writer) { sent.Write(w, Run{From: from, To: min(40, from+r.Uint64N(9)), Head: 40}) })
			before := got.End()
			if _, err := got.Merge(message[:len(message)-1]); err == nil || got.End() != before {
				t.Fatalf("seed %d: a cut message was taken", seed)
			}
			if _, err := got.Merge(message); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		for n, want := range ticks[1:] {
			got.Read(uint64(n), tick)
			if !bytes.Equal(tick.Held, want.Held) || !slices.Equal(tick.Presence, want.Presence) ||
				!slices.Equal(tick.Commands, want.Commands) || !slices.Equal(tick.Drops, want.Drops) {
				t.Fatalf("seed %d: tick %d is %+v, want %+v", seed, n, tick, want)
			}
		}
	}
}

func TestOrderGoesBySlotAndFavoursNoPlace(t *testing.T) {
	var wins [3]int
	for tick := range uint64(3000) {
		commands := []sim.Command{{Player: 0, Slot: 1}, {Player: 1, Slot: 1}, {Player: 2, Slot: 1}, {Player: 2}, {Player: sim.Server, Slot: 2}}
		Order(commands, 7, tick)
		if commands[0].Player != sim.Server || commands[1].Slot != 0 {
			t.Fatalf("tick %d: %v", tick, commands)
		}
		wins[commands[2].Player]++
	}
	if slices.Min(wins[:]) < 920 {
		t.Errorf("ties were won %v times", wins)
	}
}
