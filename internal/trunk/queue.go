package trunk

import "sync"

// batchSize bounds a batch, unless one frame is larger. So a backlog is never
// copied to grow it, and the peer can begin on it at once.
const batchSize = 256 << 10

type batch struct {
	frames []byte
	next   *batch
}

var batches = sync.Pool{New: func() any { return &batch{frames: make([]byte, 0, batchSize)} }}

func (b *batch) release() {
	if cap(b.frames) == batchSize {
		b.frames, b.next = b.frames[:0], nil
		batches.Put(b)
	}
}

// A queue is the batches that wait for a writer. An empty one holds no memory.
type queue struct {
	first, last *batch
	bytes       int
}

// reserve makes room for size bytes in the last batch.
func (q *queue) reserve(size int) *batch {
	if b := q.last; b != nil && size <= cap(b.frames)-len(b.frames) {
		return b
	}
	var b *batch
	if size > batchSize {
		b = &batch{frames: make([]byte, 0, size)}
	} else {
		b = batches.Get().(*batch)
	}
	if q.last == nil {
		q.first = b
	} else {
		q.last.next = b
	}
	q.last = b
	return b
}

func (q *queue) push(typ byte, prefix, head, body []byte) {
	b := q.reserve(maxHeader + len(prefix) + len(head) + len(body))
	before := len(b.frames)
	b.frames = appendFrame(b.frames, typ, prefix, head, body)
	q.bytes += len(b.frames) - before
}

// pop returns the oldest batch, or nil.
func (q *queue) pop() *batch {
	b := q.first
	if b != nil {
		q.bytes -= len(b.frames)
		if q.first = b.next; q.first == nil {
			q.last = nil
		}
	}
	return b
}
