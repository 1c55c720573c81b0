package sim

import (
	"cmp"
	"iter"
	"math/bits"
	"reflect"
	"slices"
)

// MaxLen is the most entries in a Map, a Pool or a Timers.
const MaxLen = 1 << 24

// Map is a hash map that remembers the order of insertion. Keys and values are
// plain types. The zero value is empty.
type Map[K comparable, V any] struct {
	entries []entry[K, V] // oldest first; deleted ones stay until a rebuild
	table   []uint32      // open addressing: 0, or 1 + an index into entries
	serial  uint64        // of the newest entry
	count   int32
}

type entry[K comparable, V any] struct {
	key    K
	value  V
	serial uint64 // lets an iterator find its place after a rebuild
	live   bool
}

// Len returns the number of keys.
func (m *Map[K, V]) Len() int { return int(m.count) }

// find returns the key's entry or else the free cell for it. A decoded table
// can hold anything, so it is not trusted to have a free cell or to be in range.
func (m *Map[K, V]) find(key K) (*entry[K, V], *uint32) {
	at := hashKey(0, reflect.ValueOf(&key).Elem())
	for range m.table {
		cell := &m.table[at&uint64(len(m.table)-1)]
		if *cell == 0 || *cell > uint32(len(m.entries)) {
			return nil, cell
		}
		if e := &m.entries[*cell-1]; e.live && e.key == key {
			return e, nil
		}
		at++
	}
	return nil, nil
}

// Get returns the key's value, and whether the key is there.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	if p := m.Ref(key); p != nil {
		return *p, true
	}
	return value, false
}

// Ref returns a pointer to the key's value, valid until the next Set, or nil.
func (m *Map[K, V]) Ref(key K) *V {
	if e, _ := m.find(key); e != nil {
		return &e.value
	}
	return nil
}

// Set stores a value. A key that is already there keeps its place in the order.
// It returns false, and stores nothing, for a new key beyond MaxLen.
func (m *Map[K, V]) Set(key K, value V) bool {
	e, cell := m.find(key)
	if e != nil {
		e.value = value
		return true
	}
	if m.count >= MaxLen {
		return false
	}
	if cell == nil || len(m.entries) >= len(m.table)/2 {
		m.rebuild()
		_, cell = m.find(key)
	}
	m.serial++
	m.count++
	m.entries = append(m.entries, entry[K, V]{key, value, m.serial, true})
	*cell = uint32(len(m.entries))
	return true
}

// rebuild drops the deleted entries and leaves the table under a third full.
func (m *Map[K, V]) rebuild() {
	m.entries = slices.DeleteFunc(m.entries, func(e entry[K, V]) bool { return !e.live })
	m.count = int32(len(m.entries))
	size := 1 << bits.Len(uint(3*len(m.entries)+4))
	m.table = slices.Grow(m.table[:0], size)[:size]
	clear(m.table)
	for i := range m.entries {
		if _, cell := m.find(m.entries[i].key); cell != nil {
			*cell = uint32(i + 1)
		}
	}
}

// Delete removes a key, and reports whether it was there.
func (m *Map[K, V]) Delete(key K) bool {
	e, _ := m.find(key)
	if e != nil {
		*e = entry[K, V]{serial: e.serial}
		m.count--
	}
	return e != nil
}

// Clear removes all keys and keeps the memory.
func (m *Map[K, V]) Clear() {
	clear(m.entries)
	m.entries, m.table, m.count = m.entries[:0], m.table[:0], 0
}

// All yields the keys and values, oldest first. The loop may change the map:
// keys that it deletes or adds are not visited.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		last := m.serial
		for i, left := 0, len(m.entries); left > 0 && i < len(m.entries) && m.entries[i].serial <= last; left-- {
			e := m.entries[i]
			if e.live && !yield(e.key, e.value) {
				return
			}
			i = m.after(i, e.serial)
		}
	}
}

// after returns the index of the entry that follows serial, which was at i.
func (m *Map[K, V]) after(i int, serial uint64) int {
	if i < len(m.entries) && m.entries[i].serial == serial {
		return i + 1
	}
	i, _ = slices.BinarySearchFunc(m.entries, serial+1, func(e entry[K, V], s uint64) int { return cmp.Compare(e.serial, s) })
	return i
}

// hashKey depends on values alone, as the table is part of the state. Kinds
// that a plan refuses add nothing.
func hashKey(h uint64, v reflect.Value) uint64 {
	switch kind := v.Kind(); {
	case v.CanInt():
		h += uint64(v.Int())
	case v.CanUint():
		h += v.Uint()
	case kind == reflect.Bool && v.Bool():
		h++
	case kind == reflect.String:
		text := v.String()
		for i := range len(text) {
			h = (h ^ uint64(text[i])) * 0x100000001b3
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			h = hashKey(h, v.Index(i))
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			h = hashKey(h, v.Field(i))
		}
	}
	r := NewRand(h)
	return r.Uint64()
}
