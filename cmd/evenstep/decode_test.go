package main

import (
	"encoding/hex"
	"os"
	"strings"
	"testing"
)

func decodeInput(t *testing.T, input string) (status int, stdout, stderr string) {
	var out, errs strings.Builder
	root := newRootCommand()
	root.SetIn(strings.NewReader(input))
	status = execute(t.Context(), root, []string{"decode", "--schema", testSchema}, &out, &errs)
	return status, out.String(), errs.String()
}

func TestDecodeShowsARealGame(t *testing.T) {
	for _, c := range []struct{ scheme, codec, echo, want string }{
		{"tcp", "none", lengthy, `"fragments":3,"bytes":40007,`},
		{"ws", "none", lengthy, `"fragments":3,"bytes":40007,`},
		{"tcp", "lz4", squeezable, `"compression":"lz4"`},
		{"ws", "zstd", squeezable, `"compression":"zstd"`},
	} {
		status, stdout, stderr := runCommand(t, "decode", "--schema", testSchema, writePcap(t, 700, record(t, c.scheme, c.codec, c.echo)))
		if status != 0 {
			t.Errorf("%s, %s: %s", c.scheme, c.codec, stderr)
		}
		wantInOrder(t, stdout,
			`"from":"192.0.2.1:50000","to":"192.0.2.2:7470"`, `"type":"HelloReq"`, `"type":"LoginRsp"`,
			`"type":"RoomJoinReq","seq":1,"call":1,`, `"type":"RoomJoined"`, `"body":{"hand":["ace","king"]}`,
			`"type":"DoReq"`, `"seat":1`, `"type":"Note"`, `"batched":true`, `"body":{"number":"1152921504606846976","text":"你好"}`,
			`"changed":["round"],"body":{"round":2}`,
			`"error":{"code":151126017,"key":"test.no_gold","args":{"need":"5"}}`,
			`"body":{"text":"wish you were here"}`,
			`"type":"EchoRsp"`, c.want, `"body":{"text":"`+c.echo+`"}`, `"type":"Close"`)
	}
}

func TestDecodeShowsALanesClearHeader(t *testing.T) {
	_, stdout, _ := runCommand(t, "decode", writePcap(t, 1500, firstLanePacket(t)))
	wantInOrder(t, stdout, `"type":"LanePacket","lane":`, `"sealed":true`)
}

func TestDecodeReadsOnePortEvenFromTheMiddleOfAFrame(t *testing.T) {
	ping, _ := hex.DecodeString("4d47010001010000000000000000000000000000")
	path := writePcap(t, 1500, []chunk{{bytes: ping}}, []chunk{{bytes: append([]byte{1, 2, 3}, ping...)}})
	for port, want := range map[string][2]bool{"0": {true, false}, "50001": {false, true}, "7470": {true, true}, "9": {}} {
		_, stdout, stderr := runCommand(t, "decode", "--port", port, path)
		got := [2]bool{strings.Contains(stdout, ":50000"), strings.Contains(stdout, `"offset":3,"id":"0x00000101"`)}
		if got != want || strings.Contains(stderr, "none of") != (port == "9") {
			t.Errorf("--port %s: stdout %q, stderr %q", port, stdout, stderr)
		}
	}
}

func TestDecodeGivesWhatItCouldReadAndThenTheFault(t *testing.T) {
	const ping = "4d47010001010000000000000000000000000000"
	raw, _ := hex.DecodeString(ping + ping[:14])
	pcap, err := os.ReadFile(writePcap(t, 1500, []chunk{{bytes: raw[:20]}, {bytes: raw[:20]}}))
	if err != nil {
		t.Fatal(err)
	}
	for input, want := range map[string]string{
		string(raw):                "offset 20: the input ends inside a frame's header: it has 7 of 20 bytes",
		ping + ping[:38] + "01":    "offset 20: the frame's checksum is wrong",
		ping + "\n4dzz":            `line 2: after 1 bytes, "zz" is not hex`,
		"ffff" + ping + "eeee":     "offset 0: a frame starts with 4d 47, and this is ff ff (the first of 2 faults)",
		string(pcap[:len(pcap)-5]): "packet 4 of the capture: unexpected EOF",
	} {
		status, stdout, stderr := decodeInput(t, input)
		if status != 1 || !strings.Contains(stdout, `"type":"Ping"`) || !strings.HasPrefix(stderr, "evenstep: "+want) {
			t.Errorf("%q: status %d, stdout %q, stderr %q", input, status, stdout, stderr)
		}
	}
}
