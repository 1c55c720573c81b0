package plan

import (
	"encoding/binary"
	"reflect"
	"slices"
	"unsafe"
)

// Append appends the encoding of the value at p: its fields in order, little
// endian and without padding, with a 32-bit count before each string and slice.
func (n *Node) Append(b []byte, p unsafe.Pointer) []byte {
	for _, s := range n.data {
		q := unsafe.Add(p, s.offset)
		switch {
		case s.node == nil:
			b = append(b, memory(q, s.size)...)
		case s.node.Kind == reflect.String:
			text := *(*string)(q)
			b = append(binary.LittleEndian.AppendUint32(b, uint32(len(text))), text...)
		default:
			first, count := s.node.elements(q)
			if s.node.Kind == reflect.Slice {
				b = binary.LittleEndian.AppendUint32(b, uint32(count))
			}
			b = s.node.Elem.appendRow(b, first, count)
		}
	}
	return b
}

func (n *Node) appendRow(b []byte, first unsafe.Pointer, count int) []byte {
	switch {
	case n.dense():
		return append(b, memory(first, n.size*uintptr(count))...)
	case n.moves != nil && count >= minPack:
		start, size := len(b), int(n.wire)*count
		b = slices.Grow(b, size)[:start+size]
		n.pack(unsafe.Pointer(&b[start]), first, count)
		return b
	}
	for i := range count {
		b = n.Append(b, n.at(first, i))
	}
	return b
}

// FixedSize returns the length of every encoding, if all have the same.
func (n *Node) FixedSize() (size int, fixed bool) { return int(n.wire), n.flat }
