package lockstep

import (
	"sort"

	"github.com/evenstep/evenstep/sim"
)

// A History holds consecutive ticks, packed. Each is encoded once, and any run
// of them is a range of bits.
type History struct {
	rules   *Rules
	first   uint64
	bits    Writer
	offsets []uint32 // of each tick, and of the end
	skipped *Tick
}

// NewHistory returns an empty history whose first tick will be first.
func NewHistory(rules *Rules, first uint64) *History {
	return &History{
		rules: rules, first: first, skipped: rules.NewTick(),
		bits: Writer{buf: make([]byte, 0, 8<<10)}, offsets: make([]uint32, 1, 1<<10),
	}
}

// End returns the number of the next tick.
func (h *History) End() uint64 { return h.first + uint64(len(h.offsets)-1) }

func (h *History) offset(tick uint64) int { return int(h.offsets[tick-h.first]) }

// Size returns the bytes that the ticks in [from, to) take.
func (h *History) Size(from, to uint64) int { return (h.offset(to) - h.offset(from) + 7) / 8 }

// Fit returns the end of the longest run in [from, to) of at most size bytes.
func (h *History) Fit(from, to uint64, size int) uint64 {
	if h.Size(from, to) <= size {
		return to
	}
	return from + uint64(sort.Search(int(to-from), func(n int) bool { return h.Size(from, from+uint64(n)+1) > size }))
}

// Append adds the next tick, as its difference from the one before.
func (h *History) Append(before *sim.Inputs, t *Tick) {
	h.rules.writeTick(&h.bits, before, t)
	h.offsets = append(h.offsets, uint32(h.bits.size))
}

// Read turns t, which holds the tick before, into the tick with that number.
func (h *History) Read(number uint64, t *Tick) {
	h.rules.readTick(&Reader{buf: h.bits.buf, at: h.offset(number)}, t)
	t.Number = number
}

// A Run is the header of a message with the ticks in [From, To).
type Run struct {
	From, To uint64
	// Head is how many ticks the receiver could have.
	Head uint64
	// Skew is the match's clock when the newest input packet came, less that
	// packet's Stamp, in milliseconds.
	Skew    uint16
	HasSkew bool
	// Late, unless 0, is how many of the receiver's inputs have missed their tick.
	Late uint64
}

// Write appends a message with a run of the history's ticks.
func (h *History) Write(w *Writer, run Run) {
	w.kind(KindTicks)
	w.uint(run.Head, tickBits)
	w.number(run.Head-run.To, 0)
	w.number(run.To-run.From, 3)
	if w.flag(run.HasSkew) {
		w.uint(uint64(run.Skew), 16)
	}
	w.number(run.Late, 0)
	w.copy(h.bits.buf, h.offset(run.From), h.offset(run.To))
}

// Merge adds what a message of KindTicks has that follows on from End. After an
// error nothing has changed.
func (h *History) Merge(message []byte) (Run, error) {
	r := open(message, KindTicks)
	run := Run{Head: r.uint(tickBits)}
	run.To = run.Head - r.number(0, run.Head)
	run.From = run.To - r.number(3, run.To)
	if run.HasSkew = r.flag(); run.HasSkew {
		run.Skew = uint16(r.uint(16))
	}
	run.Late = r.number(0, MaxTicks)
	r.require(len(h.bits.buf)+len(message) <= 2*MaxHistory-1<<20)

	known, start := len(h.offsets), r.at
	for tick := run.From; tick < run.To && !r.failed; tick++ {
		h.rules.readTick(&r, h.skipped)
		if tick == h.End() {
			h.offsets = append(h.offsets, uint32(h.bits.size+r.at-start))
		} else {
			start = r.at
		}
	}
	end := r.at
	if err := r.finish(); err != nil {
		h.offsets = h.offsets[:known]
		return Run{}, err
	}
	h.bits.copy(message, start, end)
	return run, nil
}
