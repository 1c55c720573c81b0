package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

func tshark(t *testing.T, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("tshark"); err != nil {
		t.Skip("tshark is not installed; Debian's package is tshark")
	}
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "tshark", append([]string{"-n"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "WIRESHARK_CONFIG_DIR="+t.TempDir(), "LC_ALL=C.UTF-8"), &complaints
	out, err := cmd.Output()
	if err != nil || strings.Contains(complaints.String(), "Lua") {
		t.Fatalf("tshark: %v\n%s", err, &complaints)
	}
	return string(out)
}

// dissectorFor generates from a copy of a schema, and returns tshark's option that loads the result.
func dissectorFor(t *testing.T, schema string) (option, dir string) {
	dir = t.TempDir()
	for name, text := range map[string]string{"go.mod": "module game\n", "game.proto": schema} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	lua := filepath.Join(dir, "game.lua")
	for _, check := range []string{"--check=false", "--check"} {
		if status, _, stderr := runCommand(t, "gen", dir, "--wireshark-out", lua, check); status != 0 {
			t.Fatal(stderr)
		}
	}
	return "-Xlua_script:" + lua, dir
}

func TestTsharkDissectsARealGame(t *testing.T) {
	schema, err := os.ReadFile(testSchema + "/coretest.proto")
	if err != nil {
		t.Fatal(err)
	}
	lua, _ := dissectorFor(t, string(schema))
	lane := firstLanePacket(t)
	pcap := writePcap(t, 211, record(t, "tcp", "none", lengthy), record(t, "ws", "none", lengthy),
		record(t, "tcp", "lz4", squeezable), record(t, "ws", "zlib", squeezable), lane)

	tree := tshark(t, lua, "-r", pcap, "-O", "evenstep,evenstep_lane", "-Y", "evenstep || evenstep_lane")
	for port := 50000; port < 50004; port++ {
		wantInOrder(t, tree, fmt.Sprint("Src Port: ", port), "Name: HelloReq", "max_message_bytes: 262144", "Name: RoomJoinReq", "Call: 1", "kind: table",
			"hand: ace", "hand: king", "Evenstep: Batch", "Record: Note", "Seat: 1", "number: 1152921504606846976", "text: 你好",
			"Changed field: round", "round: 2", "key: test.no_gold", "wish you were here", fmt.Sprint("Src Port: ", port+1))
	}
	wantInOrder(t, tree, fmt.Sprintf("Lane id: 0x%08x", binary.LittleEndian.Uint32(lane[0].bytes[1:])), "Packet number: ")
	if strings.Contains(tree, "Malformed") || strings.Contains(tree, "Lua Error") {
		t.Errorf("something is malformed:\n%s", tree)
	}

	// The second pass is what Wireshark does when a packet is clicked.
	texts := tshark(t, lua, "-r", pcap, "-2", "-Y", "evenstep.pb.coretest.EchoRsp.text", "-Tfields", "-e", "evenstep.pb.coretest.EchoRsp.text")
	if want := strings.Repeat(lengthy+"\n", 2) + strings.Repeat(squeezable+"\n", 2); texts != want {
		t.Errorf("the joined and inflated texts have %d bytes, want %d: %.300q", len(texts), len(want), texts)
	}
}

func TestTsharkShowsEveryKindOfFieldAndSurvivesBadOnes(t *testing.T) {
	lua, dir := dissectorFor(t, `syntax = "proto2"; package end; import "evenstep/options.proto";
		enum Mood { option allow_alias = true; CALM = 0; GLUM = -2; SAD = -2; }
		message function {
			option (evenstep.id) = 0x09000103;
			// "}, os.exit(3) --]] \ 1 %s 注释
			optional int32 nil = 1;
			optional sint32 s32 = 2; optional sint64 s64 = 3; optional int64 i64 = 4; optional uint64 u64 = 5;
			optional uint32 u32 = 6; optional bool yes = 7; optional Mood mood = 8; optional float f = 9; optional double d = 10;
			optional fixed32 x32 = 11; optional sfixed64 x64 = 12; repeated sint32 list = 13 [packed = true];
			map<string, function> inner = 14; optional group Old = 15 { optional bytes b = 1; } optional string empty = 16;
		}`)
	messages, _, err := loadCatalog(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	msg, err := newOutgoing(messages, "function", []byte(`{"nil": -7, "s32": -2147483648, "s64": "-9007199254740993", "i64": "-9223372036854775808",
		"u64": "18446744073709551615", "u32": 4294967295, "yes": true, "mood": "GLUM", "f": 1.5, "d": -0.25, "x32": 4000000000, "x64": "-5",
		"list": [-1, 64], "inner": {"k": {"u32": 77}}, "old": {"b": "q80="}, "empty": ""}`))
	if err != nil {
		t.Fatal(err)
	}
	var stream []byte
	for _, m := range []frame.Message{
		{ID: 0x09000103, Body: []byte{0x72, 0x7F, 1}},
		{ID: 0x09000103, Body: append(msg.Data, 0xF8, 0x07, 9), Class: wire.Soft, Keyed: true, Stamp: 12},
		{ID: 0x0A000103, Body: []byte("?")},
		{ID: frame.Settle, Body: []byte{12}},
	} {
		stream = frame.Append(stream, &frame.Frame{Message: m})
	}
	tree := tshark(t, lua, "-r", writePcap(t, 9, []chunk{{bytes: stream}}), "-O", "evenstep")
	wantInOrder(t, tree, "a length runs past the end", "Class: soft (2)", "Key: 0", "Stamp: 12", "Name: 0x0A000103", "Body: 3f", "Settled stamp: 12")
	for _, want := range []string{
		"nil: -7", "s32: -2147483648", "s64: -9007199254740993", "i64: -9223372036854775808", "u64: 18446744073709551615", "u32: 4294967295",
		"yes: True", "mood: GLUM (-2)", "f: 1.5", "d: -0.25", "x32: 4000000000", "x64: -5", "list: -1", "list: 64", "key: k", "u32: 77", "b: abcd",
		"empty: ", "Unknown field: 127 = 9",
	} {
		wantInOrder(t, tree, want+"\n")
	}
}

func TestDecodeReadsWhatTsharkWrites(t *testing.T) {
	pcap := writePcap(t, 700, record(t, "ws", "lz4", squeezable))
	for _, args := range []string{"-q -z follow,tcp,hex,0", "-q -z follow,tcp,raw,0", "-F pcapng -w -"} {
		status, stdout, stderr := decodeInput(t, tshark(t, append([]string{"-r", pcap}, strings.Fields(args)...)...))
		if wantInOrder(t, stdout, `"type":"LoginRsp"`, `"type":"EchoReq"`, `"type":"EchoRsp"`, squeezable); status != 0 {
			t.Errorf("%s: %s", args, stderr)
		}
	}
}
