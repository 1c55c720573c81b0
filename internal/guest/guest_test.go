package guest

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/sim"
)

var echo = sim.Game[uint8, uint8]{
	Name: "echo", Events: []any{uint8(0)},
	Start: func(s *uint8, setup sim.Setup) { *s = uint8(setup.Seed) + uint8(len(setup.Data)) },
	Step: func(s *uint8, t *sim.Tick[uint8]) {
		for _, c := range t.Commands {
			if c.Player == sim.Server && c.Slot == 2 && c.Kind == 3 && t.Players[0].Away {
				sim.Finish(t, *s+t.Players[0].Held+uint8(c.Args[3]))
			}
		}
	},
}

func unhex(text string) []byte {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	return data
}

func call(g *Guest, handle Handler, request []byte) []byte {
	copy(g.Reserve(uint32(len(request))), request)
	return g.Serve(uint32(len(request)), handle)
}

var (
	setup  = unhex("0100000000000000 01000000 01000000 aa")
	inputs = unhex("0900000000000000 01000000 10 01000000 01 01000000 ffffffff 02 0300" + strings.Repeat("00", 24) + "2000000000000000")
)

// Stored modules speak these bytes for ever.
func TestVersion1IsPinned(t *testing.T) {
	in := sim.Inputs{Number: 9, Held: []byte{16}, Presence: []sim.Presence{sim.Away}, Commands: []sim.Command{{Player: sim.Server, Slot: 2, Kind: 3, Args: [4]int64{3: 32}}}}
	if !bytes.Equal(abi.AppendSetup(nil, sim.Setup{Seed: 1, Players: 1, Data: []byte{0xaa}}), setup) || !bytes.Equal(abi.AppendInputs(nil, &in), inputs) {
		t.Error("a host's requests have changed")
	}
	g := &Guest{Program: echo}
	call(g, (*Guest).Open, setup)
	got := call(g, (*Guest).Step, inputs)
	if want := unhex("00000000 20000000 01000000 0900000000000000 fc695841b5fee51f 00000000 0000 01 01000000 32"); !bytes.Equal(got, want) {
		t.Errorf("got %x", got)
	}
}

func TestCallsOutOfOrderAreRefused(t *testing.T) {
	g := &Guest{Program: echo}
	call(g, (*Guest).Open, setup)
	call(g, (*Guest).Close, nil)
	for want, reply := range map[string]func() []byte{
		"no match is open":     func() []byte { return call(g, (*Guest).Hash, nil) },
		"longer than the room": func() []byte { return g.Serve(1000, (*Guest).Open) },
		"has no game":          func() []byte { return call(new(Guest), (*Guest).Describe, nil) },
	} {
		if got := reply(); got[0] != abi.Failed || !bytes.Contains(got, []byte(want)) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzRequestsAndEvents(f *testing.F) {
	f.Add(setup)
	f.Add(inputs)
	f.Add(abi.AppendEvents(nil, []sim.Event{{Data: []byte{1}}}))
	d, _ := echo.Describe()
	f.Fuzz(func(t *testing.T, data []byte) {
		g := &Guest{Program: echo}
		call(g, (*Guest).Open, setup)
		for _, handle := range []Handler{(*Guest).Save, (*Guest).Load, (*Guest).Decode, (*Guest).Step, (*Guest).Open, (*Guest).Encode} {
			if reply := call(g, handle, data); reply[0] > abi.Failed || int(binary.LittleEndian.Uint32(reply[4:])) != len(reply)-abi.ReplyHeader {
				t.Fatalf("the reply is %x", reply)
			}
		}
		if events, err := abi.ParseEvents(nil, data, d); err == nil && !bytes.Equal(abi.AppendEvents(nil, events), data) {
			t.Errorf("%+v do not encode as they were read", events)
		}
	})
}
