package main

import (
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/internal/gen"
	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/wire"
)

func systemSchema(t *testing.T) *gen.Schema {
	schema, err := gen.Compile(t.Context(), "../../proto", true)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// Versions are the game's: any of these would make its number decide what of ours a client gets.
func TestNoSystemMessageDependsOnAVersion(t *testing.T) {
	schema := systemSchema(t)
	if schema.Version != 0 {
		t.Errorf("the system's schema has the version %d", schema.Version)
	}
	for _, m := range schema.Messages {
		if m.Since != 0 || !m.Until.IsZero() {
			t.Errorf("%s has a since or an until", m.Name)
		}
	}
}

func TestPacketsHaveTheBoundsOfTheirParsers(t *testing.T) {
	for extra, fits := range []bool{true, false} {
		for _, m := range []wire.Checked{
			&syspb.WorldInput{Packed: make([]byte, worldpack.MaxInput+extra)},
			&syspb.BattleInput{Data: make([]byte, lockstep.MaxInput+extra)},
		} {
			if err := m.WireCheck(); (err == nil) != fits {
				t.Errorf("%T with %d bytes too many: %v", m, extra, err)
			}
		}
	}
}

func TestDecodeAndTheDissectorNameEverySystemMessage(t *testing.T) {
	var stream []byte
	var names []string
	for _, m := range systemSchema(t).Messages {
		stream, names = frame.Append(stream, &frame.Frame{Message: frame.Message{ID: m.ID}}), append(names, m.Name)
	}
	wantInOrder(t, strings.Join(names, " "), "BattleInput", "WorldUpdate")
	pcap := writePcap(t, 1500, []chunk{{bytes: stream}})
	_, stdout, _ := runCommand(t, "decode", pcap)
	wantInOrder(t, stdout, names...)
	lua, _ := dissectorFor(t, `syntax = "proto3";`)
	wantInOrder(t, tshark(t, lua, "-r", pcap, "-Tfields", "-e", "evenstep.name"), names...)
}
