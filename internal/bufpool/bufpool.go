// Package bufpool lends byte buffers, so that an idle connection holds none
// and a busy one allocates none.
package bufpool

import "sync"

// maxKept stops one large message from pinning its buffer in the pool.
const maxKept = 128 << 10

// A Buffer belongs to its borrower until Release.
type Buffer struct{ B []byte }

var pool = sync.Pool{New: func() any { return &Buffer{B: make([]byte, 0, 1024)} }}

// Get returns an empty buffer.
func Get() *Buffer { return pool.Get().(*Buffer) }

// Release gives the buffer back.
func (b *Buffer) Release() {
	if cap(b.B) <= maxKept {
		b.B = b.B[:0]
		pool.Put(b)
	}
}
