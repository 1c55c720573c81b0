package dialect

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/evenstep/evenstep/bench/internal/load"
)

// The floor has no framing: after one byte of greeting, the stream is payloads
// of a known size. When idle, it is one-byte heartbeats.
type floor struct {
	stream
	mode    Mode
	beat    metronome
	greeted bool
}

const floorHeartbeat = '.'

// Floor returns a client of the bare server.
func Floor(w Work, _ netip.AddrPort, _ int) (load.Client, error) {
	return &floor{mode: w.Mode, beat: metronome{interval: w.Heartbeat}}, nil
}

func (f *floor) Ready() bool { return f.greeted }

func (f *floor) Send(payload []byte) error {
	f.out = append(f.out, payload...)
	return nil
}

func (f *floor) Tick(now time.Duration) {
	if f.mode == Idle && f.greeted && f.beat.due(now) {
		f.out = append(f.out, floorHeartbeat)
	}
}

func (f *floor) Receive(_ time.Duration, data []byte, deliver func([]byte)) error {
	return f.split(data, func(b []byte) (int, error) {
		size := load.EchoBytes
		switch {
		case !f.greeted:
			f.greeted = true
			return 1, nil
		case f.mode == Idle && b[0] == floorHeartbeat:
			return 1, nil
		case f.mode == Idle:
			return 0, fmt.Errorf("received %#x for a heartbeat", b[0])
		case f.mode == Fanout:
			size = load.FanoutBytes
		}
		whole := len(b) - len(b)%size
		deliver(b[:whole])
		return whole, nil
	})
}
