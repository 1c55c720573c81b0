package dialect

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
)

// The first byte of an unfragmented frame (RFC 6455, section 5.2).
const (
	wsBinary = 0x82
	wsPing   = 0x89
	wsPong   = 0x8A
)

// A websocket is the client's side of RFC 6455 as far as Colyseus uses it.
// Libraries own their socket, and the load generator must.
type websocket struct {
	stream
	upgraded bool
}

func (w *websocket) open(addr netip.AddrPort, path string) {
	w.out = fmt.Appendf(w.out, "GET %s HTTP/1.1\r\nHost: %s\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"+
		"Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: ZXZlbnN0ZXAtYmVuY2gtMQ==\r\n\r\n", path, addr)
}

// send queues a frame of under 126 bytes.
func (w *websocket) send(kind byte, prefix, body []byte) {
	const masked = 0x80
	var mask [4]byte
	binary.LittleEndian.PutUint32(mask[:], rand.Uint32())
	w.out = append(append(w.out, kind, masked|byte(len(prefix)+len(body))), mask[:]...)
	start := len(w.out)
	w.out = append(append(w.out, prefix...), body...)
	for i := range w.out[start:] {
		w.out[start+i] ^= mask[i%4]
	}
}

func (w *websocket) receive(data []byte, onMessage func([]byte) error) error {
	return w.split(data, func(b []byte) (int, error) {
		if !w.upgraded {
			return w.upgrade(b)
		}
		start, end := frameBounds(b)
		switch {
		case end == 0 || end > len(b):
			return 0, nil
		case b[0] == wsBinary:
			return end, onMessage(b[start:end])
		case b[0] == wsPing:
			w.send(wsPong, nil, b[start:end])
			return end, nil
		}
		return 0, fmt.Errorf("unexpected WebSocket frame %#x: %q", b[0], b[start:end])
	})
}

func (w *websocket) upgrade(b []byte) (int, error) {
	head, rest, whole := bytes.Cut(b, []byte("\r\n\r\n"))
	if !whole {
		return 0, nil
	}
	if !bytes.HasPrefix(head, []byte("HTTP/1.1 101 ")) {
		return 0, fmt.Errorf("the WebSocket was refused: %q", head)
	}
	w.upgraded = true
	return len(b) - len(rest), nil
}

// frameBounds locates the body of a server's frame. It returns zeros if the
// header is incomplete.
func frameBounds(b []byte) (start, end int) {
	switch {
	case len(b) >= 2 && b[1] < 126:
		return 2, 2 + int(b[1])
	case len(b) >= 4 && b[1] == 126:
		return 4, 4 + int(binary.BigEndian.Uint16(b[2:]))
	case len(b) >= 10:
		return 10, 10 + int(binary.BigEndian.Uint64(b[2:]))
	}
	return 0, 0
}
