package kcp

import (
	"bytes"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
)

func TestEveryKindOfPacketKeepsItsBytes(t *testing.T) {
	const id = 0x0102030405060708
	timeless := func(message ...byte) []byte {
		b := segment(9, string(message))
		clear(b[8:12])
		return b
	}
	packets := map[string][]byte{}
	for name, want := range map[string]packet{
		"hello":     {hello, id, make([]byte, cookieSize)},
		"challenge": {challenge, id, bytes.Repeat([]byte{7}, cookieSize)},
		"welcome":   {welcome, id, []byte{9, 0, 0, 0}},
		"data":      {data, id, timeless(moreBytes, 'h', 'i')},
		"end":       {data, id, timeless(endOfBytes)},
		"reset":     {reset, id, nil},
	} {
		packets[name] = want.appendTo(nil)
		if got, ok := parse(packets[name]); !ok || got.kind != want.kind || got.id != id || !bytes.Equal(got.body, want.body) {
			t.Errorf("%s is read as %+v", name, got)
		}
	}
	golden.Packets(t, "packets.txt", packets)
}
