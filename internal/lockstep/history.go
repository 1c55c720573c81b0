package lockstep

import (
	"slices"
	"sort"

	"github.com/evenstep/evenstep/sim"
)

// A History holds consecutive ticks, packed. Each is encoded once, and any run
// of them is a copy of bits.
type History struct {
	rules *Rules
	pages []*page
	spare *page

	skipped *Tick
	ends    []int // of the new ticks in a message
}

// NewHistory returns an empty history whose first tick will be first.
func NewHistory(rules *Rules, first uint64) *History {
	return &History{rules: rules, pages: append(make([]*page, 0, 32), new(page).reset(first, 0)), skipped: rules.NewTick()}
}

func (h *History) last() *page { return h.pages[len(h.pages)-1] }

// End returns the number of the next tick.
func (h *History) End() uint64 { return h.last().end() }

func (h *History) pageOf(tick uint64) *page {
	if p := h.last(); tick >= p.first {
		return p
	}
	return h.pages[sort.Search(len(h.pages), func(i int) bool { return tick < h.pages[i].end() })]
}

// open returns the page for the next tick.
func (h *History) open() *page {
	p := h.last()
	if !p.full() {
		return p
	}
	next := h.spare
	if h.spare = nil; next == nil {
		next = new(page)
	}
	h.pages = append(h.pages, next.reset(p.end(), p.before+int64(p.bits.size)))
	return next
}

// Forget frees ticks before that one, which must not be asked for again.
func (h *History) Forget(tick uint64) {
	for len(h.pages) > 1 && h.pages[0].end() <= tick {
		h.spare = h.pages[0]
		h.pages = slices.Delete(h.pages, 0, 1)
	}
}

func (h *History) offset(tick uint64) int64 {
	p := h.pageOf(tick)
	return p.before + int64(p.offset(tick))
}

// Size returns the bytes that the ticks in [from, to) take.
func (h *History) Size(from, to uint64) int { return int((h.offset(to) - h.offset(from) + 7) / 8) }

// Fit returns the end of the longest run in [from, to) of at most size bytes.
func (h *History) Fit(from, to uint64, size int) uint64 {
	if h.Size(from, to) <= size {
		return to
	}
	return from + uint64(sort.Search(int(to-from), func(n int) bool { return h.Size(from, from+uint64(n)+1) > size }))
}

// Append adds the next tick, as its difference from the one before.
func (h *History) Append(before *sim.Inputs, t *Tick) {
	p := h.open()
	h.rules.writeTick(&p.bits, before, t)
	p.closeTick()
}

// Read turns t, which holds the tick before, into the tick with that number.
func (h *History) Read(number uint64, t *Tick) {
	p := h.pageOf(number)
	h.rules.readTick(&Reader{buf: p.bits.buf, at: p.offset(number)}, t)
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
	for from := run.From; from < run.To; {
		p := h.pageOf(from)
		to := min(run.To, p.end())
		w.copy(p.bits.buf, p.offset(from), p.offset(to))
		from = to
	}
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
	r.require(h.Size(h.pages[0].first, h.End())+len(message) <= 2*MaxHistory)

	h.ends = h.ends[:0]
	known, start := h.End(), r.at
	for tick := run.From; tick < run.To && !r.failed; tick++ {
		h.rules.readTick(&r, h.skipped)
		if tick == known+uint64(len(h.ends)) {
			h.ends = append(h.ends, r.at)
		} else {
			start = r.at
		}
	}
	if err := r.finish(); err != nil {
		return Run{}, err
	}
	for _, end := range h.ends {
		p := h.open()
		p.bits.copy(message, start, end)
		p.closeTick()
		start = end
	}
	return run, nil
}
