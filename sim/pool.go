package sim

import "iter"

// A Handle refers to an object in one Pool, and never to a later object that
// takes its slot. The zero Handle refers to nothing.
type Handle struct {
	generation uint64
	slot       uint32
}

// Slot returns the object's place in its pool, which is the same for all of its
// life and is reused afterwards. Use it to index a slice kept beside the pool.
func (h Handle) Slot() int32 { return int32(h.slot) }

// Pool holds objects that come and go, such as projectiles. The zero value is
// empty.
type Pool[T any] struct {
	slots      []slot[T]
	free       []uint32
	generation uint64 // of the newest object
}

type slot[T any] struct {
	generation uint64 // 0 while free
	value      T
}

// Len returns the number of objects.
func (p *Pool[T]) Len() int { return max(len(p.slots)-len(p.free), 0) }

// Add stores an object in the slot that was freed last, or else in a new one.
// Beyond MaxLen it stores nothing and returns the zero Handle.
func (p *Pool[T]) Add(value T) Handle {
	at := uint32(len(p.slots))
	if last := len(p.free) - 1; last >= 0 {
		// A decoded pool may name a slot that it does not have.
		at, p.free = min(at, p.free[last]), p.free[:last]
	}
	if at >= MaxLen {
		return Handle{}
	}
	if int(at) == len(p.slots) {
		p.slots = append(p.slots, slot[T]{})
	}
	p.generation++
	p.slots[at] = slot[T]{p.generation, value}
	return Handle{p.generation, at}
}

// Get returns the object, or nil if it has been removed. The pointer is valid
// until the next Add.
func (p *Pool[T]) Get(h Handle) *T {
	if h.generation == 0 || h.slot >= uint32(len(p.slots)) || p.slots[h.slot].generation != h.generation {
		return nil
	}
	return &p.slots[h.slot].value
}

// Remove removes the object, and reports whether it was there.
func (p *Pool[T]) Remove(h Handle) bool {
	if p.Get(h) == nil {
		return false
	}
	p.slots[h.slot] = slot[T]{}
	p.free = append(p.free, h.slot)
	return true
}

// All yields the objects in the order of their slots. The loop may change the
// pool: objects that it removes or adds are not visited. After an Add, Get the
// current object again before writing to it.
func (p *Pool[T]) All() iter.Seq2[Handle, *T] {
	return func(yield func(Handle, *T) bool) {
		last := p.generation
		for i, n := 0, len(p.slots); i < min(n, len(p.slots)); i++ {
			s := &p.slots[i]
			if s.generation != 0 && s.generation <= last && !yield(Handle{s.generation, uint32(i)}, &s.value) {
				return
			}
		}
	}
}
