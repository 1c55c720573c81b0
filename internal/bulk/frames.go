package bulk

import (
	"encoding/binary"
	"time"

	"github.com/evenstep/evenstep/internal/frame"
	"github.com/evenstep/evenstep/wire"
)

const (
	dataID wire.ID = 0xB03
	ackID  wire.ID = 0xC03

	// maxNumber is what a JavaScript number holds.
	maxNumber = 1<<53 - 1
)

// IsFrame reports whether an unnumbered frame is for Exchange.ReceiveFrame.
func IsFrame(id wire.ID) bool { return id == dataID || id == ackID }

// IsMessage reports whether a numbered message is for Exchange.ReceiveMessage.
func IsMessage(id wire.ID) bool { return id.Module() == 241 }

// A chunk is the body of a data frame.
//
//	| transfer | offset | bytes
type chunk struct {
	transfer, offset uint64
	bytes            []byte
}

// appendBody leaves the framing to the caller, who has a buffer to spare.
func (c *chunk) appendBody(dst []byte) []byte {
	return append(appendVarints(dst, c.transfer, c.offset), c.bytes...)
}

func (c *chunk) parse(body []byte) (ok bool) {
	c.bytes, ok = parseVarints(body, &c.transfer, &c.offset)
	return ok && len(c.bytes) > 0 && len(c.bytes) <= maxChunk
}

// An ack is all that a sender must know of its receiver, so a lost one needs
// no more than another.
//
//	| transfer | received | limit | time_us |
type ack struct {
	transfer, received, limit uint64
	arrived                   time.Duration
}

func (a *ack) appendBody(dst []byte) []byte {
	return appendVarints(dst, a.transfer, a.received, a.limit, uint64(a.arrived.Microseconds()))
}

func (a *ack) parse(body []byte) bool {
	var micros uint64
	_, ok := parseVarints(body, &a.transfer, &a.received, &a.limit, &micros)
	a.arrived = time.Duration(micros) * time.Microsecond
	return ok && a.received <= a.limit && a.limit <= a.received+Window
}

func appendFrame(dst []byte, id wire.ID, body []byte) []byte {
	return frame.Append(dst, &frame.Frame{Message: frame.Message{ID: id, Body: body}})
}

func appendVarints(dst []byte, values ...uint64) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, v)
	}
	return dst
}

func parseVarints(b []byte, values ...*uint64) (rest []byte, ok bool) {
	for _, v := range values {
		var size int
		if *v, size = binary.Uvarint(b); size <= 0 || *v > maxNumber {
			return nil, false
		}
		b = b[size:]
	}
	return b, true
}
