package lockstep

import (
	"bytes"
	"math/bits"

	"github.com/evenstep/evenstep/sim"
)

// Lasting are the flags that carry over from one tick to the next.
const Lasting = sim.Away | sim.Vacant

// A Tick is a closed tick. Dropped commands are in the stream too, so a player
// learns each command's fate once and in order, by whichever path.
type Tick struct {
	sim.Inputs
	Drops []Drop
}

// A Drop tells a player that a command will never run.
type Drop struct {
	Player int
	Seq    uint64
	Fate   Fate
}

// NewTick returns what comes before tick 0: all present and neutral.
func (ru *Rules) NewTick() *Tick {
	return &Tick{Inputs: sim.Inputs{Held: make([]byte, ru.Players*ru.InputSize), Presence: make([]sim.Presence, ru.Players)}}
}

// HeldOf returns entry i of a row of held inputs.
func (ru *Rules) HeldOf(row []byte, i int) []byte { return row[i*ru.InputSize:][:ru.InputSize] }

func (ru *Rules) writeTick(w *Writer, before *sim.Inputs, t *Tick) {
	if w.flag(!bytes.Equal(before.Held, t.Held)) {
		for i := range ru.Players {
			writeHeld(w, ru.HeldOf(before.Held, i), ru.HeldOf(t.Held, i))
		}
	}
	for _, c := range t.Commands {
		w.flag(true)
		w.index(int(c.Player+1), ru.Players+1)
		ru.writeCommand(w, c)
	}
	w.flag(false)
	for i, p := range t.Presence {
		if p != before.Presence[i]&Lasting {
			w.uint(0b01, 2)
			w.index(i, ru.Players)
			w.uint(uint64(p), 4)
		}
	}
	for _, d := range t.Drops {
		ru.writeDrop(w, d)
	}
	w.flag(false)
}

func (ru *Rules) writeDrop(w *Writer, d Drop) {
	w.uint(0b11, 2)
	w.index(d.Player, ru.Players)
	w.number(d.Seq, 8)
	w.uint(uint64(d.Fate-Late), 2)
}

// readTick turns t into the tick after it. How many bits that takes does not
// depend on t.
func (ru *Rules) readTick(r *Reader, t *Tick) {
	if r.flag() {
		for i := range ru.Players {
			readHeld(r, ru.HeldOf(t.Held, i))
		}
	}
	t.Commands, t.Drops = t.Commands[:0], t.Drops[:0]
	for r.flag() {
		player := int32(r.index(ru.Players+1) - 1)
		t.Commands = append(t.Commands, ru.readCommand(r, player))
		r.require(len(t.Commands) <= (ru.Players+1)*MaxCommands)
	}
	for i := range t.Presence {
		t.Presence[i] &= Lasting
	}
	for r.flag() {
		isDrop, player := r.flag(), r.index(ru.Players)
		if isDrop {
			t.Drops = append(t.Drops, Drop{player, r.number(8, maxSeq), Late + Fate(r.uint(2))})
			r.require(len(t.Drops) <= ru.Players*MaxPending)
		} else {
			t.Presence[player] = sim.Presence(r.uint(4))
		}
	}
}

func writeHeld(w *Writer, before, held []byte) {
	if !w.flag(!bytes.Equal(before, held)) {
		return
	}
	changed := false
	for i, b := range held {
		// If no other byte has changed, the last one must have.
		if (changed || i < len(held)-1) && !w.flag(b != before[i]) {
			continue
		}
		changed = true
		switch step, flipped := int8(b-before[i]), b^before[i]; {
		case step >= -8 && step <= 8:
			if step > 0 {
				step--
			}
			w.uint(uint64(step+8)<<1, 5)
		case flipped&(flipped-1) == 0:
			w.uint(uint64(bits.TrailingZeros8(flipped))<<2|0b01, 5)
		default:
			w.uint(uint64(b)<<2|0b11, 10)
		}
	}
}

func readHeld(r *Reader, held []byte) {
	if !r.flag() {
		return
	}
	changed := false
	for i := range held {
		if (changed || i < len(held)-1) && !r.flag() {
			continue
		}
		changed = true
		switch {
		case !r.flag():
			step := int8(r.uint(4)) - 8
			if step >= 0 {
				step++
			}
			held[i] += byte(step)
		case !r.flag():
			held[i] ^= 1 << r.uint(3)
		default:
			held[i] = byte(r.uint(8))
		}
	}
}

func (ru *Rules) writeCommand(w *Writer, c sim.Command) {
	w.index(int(c.Slot), ru.Slots)
	w.number(uint64(c.Kind), 2)
	if !w.flag(c.Args != [4]int64{}) {
		return
	}
	for _, arg := range c.Args {
		if w.flag(arg != 0) {
			zigzag := uint64(arg<<1 ^ arg>>63)
			width := bits.Len64(zigzag) - 1
			w.uint(uint64(width), 6)
			w.uint(zigzag, width)
		}
	}
}

// CommandBits returns what a command adds to a tick. It overwrites w.
func (ru *Rules) CommandBits(w *Writer, c sim.Command) int {
	w.Reset()
	ru.writeCommand(w, c)
	return 1 + widthOf(ru.Players+1) + w.size
}

// DropBits returns what a drop adds to a tick. It overwrites w.
func (ru *Rules) DropBits(w *Writer, d Drop) int {
	w.Reset()
	ru.writeDrop(w, d)
	return w.size
}

func (ru *Rules) readCommand(r *Reader, player int32) sim.Command {
	c := sim.Command{Player: player, Slot: uint8(r.index(ru.Slots)), Kind: uint16(r.number(2, 1<<16-1))}
	if !r.flag() {
		return c
	}
	for i := range c.Args {
		if r.flag() {
			width := int(r.uint(6))
			zigzag := r.uint(width) | 1<<width
			c.Args[i] = int64(zigzag>>1) ^ -int64(zigzag&1)
		}
	}
	return c
}
