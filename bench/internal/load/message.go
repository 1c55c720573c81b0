package load

import (
	"encoding/binary"
	"fmt"
	"time"
)

// A message is what a payload says. The rest of the payload follows from it, so
// a change to any byte shows.
//
//	0            4            8             16
//	| sender u32 | number u32 | sent at i64 | check words…
type message struct {
	sender, number int // numbers start at 1
	sentAt         time.Duration
}

const messageHeader = 16

// put fills the whole payload, whose size is a multiple of 8.
func (m message) put(payload []byte) {
	id := uint64(m.sender) | uint64(m.number)<<32
	binary.LittleEndian.PutUint64(payload, id)
	binary.LittleEndian.PutUint64(payload[8:], uint64(m.sentAt))
	word := mix(id) + uint64(m.sentAt)
	for rest := payload[messageHeader:]; len(rest) > 0; rest = rest[8:] {
		word = mix(word)
		binary.LittleEndian.PutUint64(rest, word)
	}
}

func parseMessage(payload []byte) (message, error) {
	id, sentAt := binary.LittleEndian.Uint64(payload), binary.LittleEndian.Uint64(payload[8:])
	word := mix(id) + sentAt
	for rest := payload[messageHeader:]; len(rest) > 0; rest = rest[8:] {
		if word = mix(word); binary.LittleEndian.Uint64(rest) != word {
			return message{}, fmt.Errorf("received a corrupt payload: %x", payload)
		}
	}
	return message{sender: int(uint32(id)), number: int(id >> 32), sentAt: time.Duration(sentAt)}, nil
}

// mix is one to one, so different headers give different check words.
func mix(x uint64) uint64 { return x*0x9E3779B97F4A7C15 + 1 }
