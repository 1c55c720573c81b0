package dialect

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/bench/internal/load"
)

// Pitaya speaks Pomelo's protocol, big-endian:
//
//	packet:  | type u8 | length u24 | body
//	message: | flags u8 | call varint, unless a notify or a push | route u16, unless a response | payload
const (
	pitayaHeader = 4

	pitayaHandshake    = 1
	pitayaHandshakeAck = 2
	pitayaHeartbeat    = 3
	pitayaData         = 4

	// The low bit says that the route is a number from the dictionary.
	pitayaRequest  = 0<<1 | 1
	pitayaNotify   = 1<<1 | 1
	pitayaResponse = 2 << 1
	pitayaPush     = 3<<1 | 1

	// The dictionary of bench/pitaya.
	pitayaJoin = 1
	pitayaEcho = 2
	pitayaSay  = 3
)

type pitaya struct {
	stream
	mode   Mode
	beat   metronome
	calls  uint64
	joined bool
}

// Pitaya returns a client of the Pitaya server.
func Pitaya(w Work, _ netip.AddrPort, _ int) (load.Client, error) {
	p := &pitaya{mode: w.Mode, beat: metronome{interval: w.Heartbeat}}
	p.packet(pitayaHandshake, nil, []byte(`{"sys":{"platform":"linux"}}`))
	return p, nil
}

func (p *pitaya) Ready() bool { return p.joined }

func (p *pitaya) packet(kind byte, prefix, body []byte) {
	p.out = binary.BigEndian.AppendUint32(p.out, uint32(kind)<<24|uint32(len(prefix)+len(body)))
	p.out = append(append(p.out, prefix...), body...)
}

func (p *pitaya) request(route byte, payload []byte) {
	p.calls++
	prefix := append(make([]byte, 0, 16), pitayaRequest)
	p.packet(pitayaData, append(binary.AppendUvarint(prefix, p.calls), 0, route), payload)
}

func (p *pitaya) Send(payload []byte) error {
	if p.mode == Echo {
		p.request(pitayaEcho, payload)
	} else {
		p.packet(pitayaData, []byte{pitayaNotify, 0, pitayaSay}, payload)
	}
	return nil
}

func (p *pitaya) Tick(now time.Duration) {
	if p.joined && p.beat.due(now) {
		p.packet(pitayaHeartbeat, nil, nil)
	}
}

func (p *pitaya) Receive(_ time.Duration, data []byte, deliver func([]byte)) error {
	return p.split(data, func(b []byte) (int, error) {
		if len(b) < pitayaHeader {
			return 0, nil
		}
		end := pitayaHeader + int(binary.BigEndian.Uint32(b)&0xFFFFFF)
		if len(b) < end {
			return 0, nil
		}
		return end, p.take(b[0], b[pitayaHeader:end], deliver)
	})
}

func (p *pitaya) take(kind byte, body []byte, deliver func([]byte)) error {
	isMessage := kind == pitayaData && len(body) > 3
	switch {
	case kind == pitayaHeartbeat:
	case kind == pitayaHandshake:
		p.packet(pitayaHandshakeAck, nil, nil)
		p.request(pitayaJoin, nil)
	case isMessage && body[0] == pitayaPush:
		deliver(body[3:])
	case isMessage && body[0] == pitayaResponse && p.joined:
		_, n := binary.Uvarint(body[1:])
		deliver(body[1+max(n, 0):])
	case isMessage && body[0] == pitayaResponse:
		p.joined = true
	default:
		return fmt.Errorf("unexpected Pitaya packet %d: %q", kind, body)
	}
	return nil
}
