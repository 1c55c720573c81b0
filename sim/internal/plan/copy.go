package plan

import (
	"reflect"
	"unsafe"
)

// Copy makes dst a deep copy of src in the memory that dst already has.
//
// Set live if game code has changed dst. Removing an element from a slice
// leaves a twin of another beyond its length, and the slices inside that twin
// are still in use, so such elements are cleared instead of reused.
func (n *Node) Copy(dst, src unsafe.Pointer, live bool) {
	for _, s := range n.whole {
		d, p := unsafe.Add(dst, s.offset), unsafe.Add(src, s.offset)
		switch {
		case s.node == nil:
			copy(memory(d, s.size), memory(p, s.size))
		case s.node.Kind == reflect.String:
			*(*string)(d) = *(*string)(p)
		default:
			from, count := s.node.elements(p)
			s.node.Elem.copyRow(s.node.resize(d, count, live), from, count, live)
		}
	}
}

func (n *Node) copyRow(dst, src unsafe.Pointer, count int, live bool) {
	if n.flat {
		size := n.size * uintptr(count)
		copy(memory(dst, size), memory(src, size))
		return
	}
	for i := range count {
		n.Copy(n.at(dst, i), n.at(src, i), live)
	}
}

// resize gives a slice count elements, and returns the first of them or of an
// array. Memory comes from reflect, so the collector knows its type.
func (n *Node) resize(p unsafe.Pointer, count int, live bool) unsafe.Pointer {
	if n.Kind == reflect.Array {
		return p
	}
	h := (*header)(p)
	if count > h.cap {
		n.value(p).Grow(count - h.len)
	}
	old := h.len
	h.len = count
	if live && !n.Elem.flat {
		for i := old; i < count; i++ {
			n.value(p).Index(i).SetZero()
		}
	}
	return h.data
}

func (n *Node) value(p unsafe.Pointer) reflect.Value { return reflect.NewAt(n.Type, p).Elem() }
