// Package dialect speaks each server's protocol for the load generator, as that
// server's own client would, without I/O on the measured connection.
package dialect

import "time"

// A stream holds the bytes on either side of a client.
type stream struct {
	partial []byte // the start of a unit whose end has not come
	out     []byte
}

func (s *stream) AppendOutput(_ time.Duration, dst []byte) []byte {
	dst = append(dst, s.out...)
	s.out = s.out[:0]
	return dst
}

// split calls take until it uses no more bytes, and keeps the rest for later.
func (s *stream) split(data []byte, take func([]byte) (used int, err error)) error {
	if len(s.partial) > 0 {
		data = append(s.partial, data...)
	}
	for len(data) > 0 {
		used, err := take(data)
		if err != nil {
			return err
		}
		if used == 0 {
			break
		}
		data = data[used:]
	}
	s.partial = append(s.partial[:0], data...)
	return nil
}

// A metronome says when a heartbeat is due.
type metronome struct{ interval, next time.Duration }

func (m *metronome) due(now time.Duration) bool {
	if now < m.next {
		return false
	}
	m.next = now + m.interval
	return true
}
