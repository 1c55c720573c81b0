package grid

import "math/bits"

// A queue is a binary heap that gives up its smallest key first.
type queue []uint64

func (q *queue) push(key uint64) {
	*q = append(*q, key)
	q.raise(len(*q)-1, key)
}

// raise puts key at i or as far above as it belongs.
func (q *queue) raise(i int, key uint64) {
	keys := *q
	for i > 0 && keys[(i-1)>>1] > key {
		keys[i] = keys[(i-1)>>1]
		i = (i - 1) >> 1
	}
	keys[i] = key
}

// pop moves the gap to the bottom before filling it, because that choice of
// child needs no branch, and the processor would guess such a branch badly.
func (q *queue) pop() uint64 {
	keys := *q
	last := len(keys) - 1
	smallest, gap := keys[0], 0
	for child := 1; child < last; child = 2*gap + 1 {
		_, right := bits.Sub64(keys[child+1], keys[child], 0)
		child += int(right)
		keys[gap], gap = keys[child], child
	}
	q.raise(gap, keys[last])
	*q = keys[:last]
	return smallest
}
