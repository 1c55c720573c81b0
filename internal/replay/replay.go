// Package replay is a sliding window of the numbers seen, after RFC 6479.
package replay

// Size is how far below the highest number one is still accepted.
const Size = 1024

// One spare word lets the window slide by whole words.
const words = Size/64 + 1

// A Window starts empty. Numbers count from 1.
type Window struct {
	highest uint64
	ring    [words]uint64
}

// Highest returns the highest number marked, or 0.
func (w *Window) Highest() uint64 { return w.highest }

// Fresh reports whether n is neither marked nor too old.
func (w *Window) Fresh(n uint64) bool {
	return n > w.highest || n != 0 && w.highest-n < Size && !w.has(n)
}

func (w *Window) has(n uint64) bool { return w.ring[n/64%words]>>(n%64)&1 != 0 }

// Mark records a fresh number. Call it only once the packet is authenticated.
func (w *Window) Mark(n uint64) {
	if n > w.highest {
		for i := range min(n/64-w.highest/64, words) {
			w.ring[(n/64-i)%words] = 0
		}
		w.highest = n
	}
	w.ring[n/64%words] |= 1 << (n % 64)
}

// Below returns a mask whose bit i is set if Highest()-1-i is marked.
func (w *Window) Below() (mask uint32) {
	for i := range min(32, max(w.highest, 1)-1) {
		if w.has(w.highest - 1 - i) {
			mask |= 1 << i
		}
	}
	return mask
}
