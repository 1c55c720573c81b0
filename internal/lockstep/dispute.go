package lockstep

import (
	"bytes"
	"slices"
)

// KindDispute is that of a [Dispute] from a client. To a client one has KindEnd,
// and no ending.
const KindDispute Kind = 3

// MaxEvidence is the largest state that a client sends, in bytes.
const MaxEvidence = 256 << 10

// A Step is one turn in a dispute about a player's state.
type Step uint8

// The steps.
const (
	Accuse   Step = iota // down: the state after Tick was wrong
	Evidence             // up: the client's state after Tick, or none if it is too large
	Cure                 // down: the true state after Tick
	Cured                // up: the states from after Tick on follow from the cure
	Revived              // up: Cured, from a client that had finished and needs a new start
)

// A Dispute is a step, with a piece of a state if the step has one.
type Dispute struct {
	Step Step
	Piece
}

// IsDispute reports whether a message from either side is a dispute, if it
// turns out to be well formed.
func IsDispute(message []byte) bool { return len(message) > 0 && message[0] == byte(KindDispute) }

// Write appends d.
func (d Dispute) Write(w *Writer) {
	w.uint(uint64(KindDispute), 8)
	w.uint(uint64(d.Step), 4)
	w.uint(d.Tick, tickBits)
	w.number(uint64(d.Total), 8)
	w.number(uint64(d.Offset), 8)
	w.blob(d.Data)
}

// ReadDispute parses a dispute. Its Data points into message.
func ReadDispute(message []byte) (d Dispute, _ error) {
	r := open(message, KindDispute)
	r.require(r.uint(6) == 0)
	d.Step = Step(r.upTo(uint64(Revived), r.uint(4)))
	limit := 0
	switch d.Step {
	case Evidence:
		limit = MaxEvidence
	case Cure:
		limit = MaxSnapshot
	}
	d.Tick, d.Total = r.uint(tickBits), r.count(8, limit)
	d.Offset = r.count(8, d.Total)
	d.Data = r.blob(d.Total - d.Offset)
	return d, r.finish()
}

// Cut takes up to size bytes off the front of a state that is being sent.
func (p *Piece) Cut(size int) Piece {
	front := *p
	front.Data = p.Data[:min(size, len(p.Data))]
	p.Offset, p.Data = p.Offset+len(front.Data), p.Data[len(front.Data):]
	return front
}

// Gather adds to a state that is being received, and reports whether the piece
// was its next. One at offset 0 starts afresh.
func (p *Piece) Gather(next Piece) bool {
	if next.Offset == 0 {
		*p = Piece{Tick: next.Tick, Total: next.Total}
	}
	if next.Tick != p.Tick || next.Total != p.Total || next.Offset != len(p.Data) {
		return false
	}
	p.Data = append(p.Data, next.Data...)
	return true
}

// Clone returns the ticks so far, for another goroutine to Read. It shares the
// full pages, so neither history may Forget.
func (h *History) Clone() *History {
	last := *h.last()
	last.bits.buf = bytes.Clone(last.bits.buf)
	return &History{rules: h.rules, pages: append(slices.Clone(h.pages[:len(h.pages)-1]), &last)}
}
