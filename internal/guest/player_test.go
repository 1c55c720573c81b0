package guest

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/abi"
	"github.com/evenstep/evenstep/internal/sumgame"
)

var (
	// Default options, offline at 50 Hz: seed 1, one player, a match of 2 ticks.
	practice = unhex(strings.Repeat("00", 16) + "01 32000000 12000000 0100000000000000 01000000 02000000 0200")
	potion   = unhex("0200 0500000000000000" + strings.Repeat("00", 24))
	polling  = unhex("0000000000000000 01")

	playerHandlers = []Handler{
		(*Guest).PlayerReceive, (*Guest).PlayerHold, (*Guest).PlayerCommand, (*Guest).PlayerFrame,
		(*Guest).PlayerState, (*Guest).PlayerStats, (*Guest).PlayerReplay, (*Guest).PlayerClose,
	}
)

// An SDK must go on driving stored modules with these bytes.
func TestThePlayerIsPinned(t *testing.T) {
	g := &Guest{Program: sumgame.Game}
	did := "0000000000000000 3f2c83e338c0b1b1 00000000 0000 00 0e000000 00000000 0200 0500000000000000"
	for i, step := range []struct {
		handle  Handler
		request []byte
		want    string
	}{
		{(*Guest).PlayerOpen, practice, "00000000 32000000 0100000000000000 01000000 02000000 0200 00000000"},
		{(*Guest).PlayerFrame, polling, "00000000 00000000 00000000"}, // asks for tick 0
		{(*Guest).PlayerHold, unhex("010200"), ""},
		{(*Guest).PlayerCommand, potion, "00 01000000"},
		{(*Guest).PlayerFrame, polling, "ffffffff 01000000 00000000 02 0000000001000000 0000000000000000 02000000" +
			did + "00" + did + "01 01000000 01000000 02000000 00000000 00000000 00000000 00000000"},
		{(*Guest).PlayerState, unhex("03"), ""},
		{(*Guest).PlayerReplay, unhex("00000000 01000000 6d 00000000 00000000 0100000000000000"), ""},
		{(*Guest).PlayerClose, nil, ""},
		{(*Guest).PlayerFrame, polling, "ffffffff 01000000 00000000 04 0000000001000000 0000000001000000" + strings.Repeat("00", 16)},
		{(*Guest).PlayerCommand, potion, "01 00000000"},
	} {
		if got := call(g, step.handle, step.request); got[0] != abi.OK || !bytes.Equal(got[abi.ReplyHeader:], unhex(step.want)) {
			t.Errorf("step %d: got %x", i, got)
		}
	}
}

func TestAnInstanceHasOnePlayer(t *testing.T) {
	g := &Guest{Program: sumgame.Game}
	for i, handle := range playerHandlers {
		if got := call(g, handle, nil); !bytes.Contains(got, []byte("no player is open")) {
			t.Errorf("handler %d: got %q", i, got)
		}
	}
	call(g, (*Guest).PlayerOpen, practice)
	if got := call(g, (*Guest).PlayerOpen, practice); !bytes.Contains(got, []byte("already open")) {
		t.Errorf("got %q", got)
	}
}

func FuzzPlayerRequests(f *testing.F) {
	f.Add(practice, potion)
	f.Add(practice, unhex("00e1f50500000000 02"))
	f.Fuzz(func(t *testing.T, open, data []byte) {
		g := &Guest{Program: echo}
		call(g, (*Guest).PlayerOpen, open)
		for _, handle := range playerHandlers {
			if reply := call(g, handle, data); reply[0] > abi.Failed || int(binary.LittleEndian.Uint32(reply[4:])) != len(reply)-abi.ReplyHeader {
				t.Fatalf("the reply is %x", reply)
			}
		}
	})
}
