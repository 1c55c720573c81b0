package lockstep

const (
	pageTicks = 2 << 10
	pageBytes = 16 << 10
	// pageSpare is left for a page's last tick. A larger one moves that page.
	pageSpare = 1 << 10
)

// A page is a stretch of a History, in one allocation, so that growing never
// copies the ticks before it.
type page struct {
	first   uint64
	before  int64 // the bits of all earlier ticks
	ticks   int
	bits    Writer
	offsets [pageTicks + 1]uint32 // of each tick, and of the end
	memory  [pageBytes]byte
}

func (p *page) reset(first uint64, before int64) *page {
	p.first, p.before, p.ticks, p.bits = first, before, 0, Writer{buf: p.memory[:0]}
	return p
}

func (p *page) end() uint64 { return p.first + uint64(p.ticks) }

func (p *page) full() bool { return p.ticks == pageTicks || len(p.bits.buf) > pageBytes-pageSpare }

func (p *page) offset(tick uint64) int { return int(p.offsets[tick-p.first]) }

// closeTick makes a tick of the bits since the last.
func (p *page) closeTick() {
	p.ticks++
	p.offsets[p.ticks] = uint32(p.bits.size)
}
