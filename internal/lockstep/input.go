package lockstep

import "github.com/evenstep/evenstep/sim"

// An Input is the packet that a client sends on each tick.
type Input struct {
	Ack      uint64 // how many ticks the client has
	Stamp    uint16 // the client's clock, in milliseconds
	Snapshot int    // how many bytes it has of an unfinished snapshot

	// Held has the held inputs of Count ticks from First.
	First uint64
	Count int
	Held  []byte

	// Commands are numbered from Seq.
	Seq      uint64
	Commands []Timed
}

// A Timed is a command and the tick that it was given for.
type Timed struct {
	Tick uint64
	sim.Command
}

var neutral [sim.MaxInputSize]byte

// WriteInput appends in.
func (ru *Rules) WriteInput(w *Writer, in *Input) {
	w.uint(in.Ack, tickBits)
	w.uint(uint64(in.Stamp), 16)
	w.number(uint64(in.Snapshot), 0)
	if w.number(uint64(in.Count), 3); in.Count > 0 {
		w.uint(in.First, tickBits)
	}
	before := neutral[:ru.InputSize]
	for i := range in.Count {
		writeHeld(w, before, ru.HeldOf(in.Held, i))
		before = ru.HeldOf(in.Held, i)
	}
	if w.number(uint64(len(in.Commands)), 0); len(in.Commands) > 0 {
		w.number(in.Seq, 8)
	}
	for _, c := range in.Commands {
		w.uint(c.Tick, tickBits)
		ru.writeCommand(w, c.Command)
	}
}

// ReadInput replaces in, and reuses its memory.
func (ru *Rules) ReadInput(packet []byte, in *Input) error {
	r := Reader{buf: packet, failed: len(packet) > MaxInput}
	*in = Input{
		Ack: r.uint(tickBits), Stamp: uint16(r.uint(16)), Snapshot: r.count(0, MaxSnapshot), Count: r.count(3, MaxAhead),
		Held: in.Held[:0], Commands: in.Commands[:0],
	}
	if in.Count > 0 {
		in.First = r.uint(tickBits)
	}
	before := neutral[:ru.InputSize]
	for i := range in.Count {
		in.Held = append(in.Held, before...)
		before = ru.HeldOf(in.Held, i)
		readHeld(&r, before)
	}
	commands := r.count(0, MaxPending)
	if commands > 0 {
		in.Seq = r.number(8, maxSeq)
	}
	for range commands {
		in.Commands = append(in.Commands, Timed{r.uint(tickBits), ru.readCommand(&r, 0)})
	}
	return r.finish()
}
