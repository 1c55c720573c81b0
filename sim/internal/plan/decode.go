package plan

import (
	"encoding/binary"
	"errors"
	"reflect"
	"strconv"
	"unsafe"
)

// Decode reads what Append wrote into the value at p. It checks all of b
// first, so bad input neither changes the value nor sizes an allocation.
func (n *Node) Decode(p unsafe.Pointer, b []byte) error {
	rest, bad := n.check(b)
	if bad != nil {
		return errors.New(n.Type.String() + bad.path + " " + bad.reason)
	}
	if len(rest) > 0 {
		return errors.New(n.Type.String() + " is followed by " + strconv.Itoa(len(rest)) + " more bytes")
	}
	n.fill(p, b)
	return nil
}

// A flaw gathers its path on the way out, so good input pays nothing for it.
type flaw struct{ path, reason string }

func (n *Node) check(b []byte) ([]byte, *flaw) {
	if uintptr(len(b)) < n.wire {
		return nil, &flaw{reason: "is cut short"}
	}
	if n.flat && !n.bools {
		return b[n.wire:], nil
	}
	var bad *flaw
	switch n.Kind {
	case reflect.Bool:
		if b[0] > 1 {
			return nil, &flaw{reason: "is " + strconv.Itoa(int(b[0])) + ", which is not a bool"}
		}
		return b[1:], nil
	case reflect.Struct:
		for _, f := range n.Fields {
			if b, bad = f.Node.check(b); bad != nil {
				bad.path = "." + f.Name + bad.path
				return nil, bad
			}
		}
		return b, nil
	case reflect.Array:
		return n.Elem.checkRow(b, n.Len)
	}
	count, b := uint64(binary.LittleEndian.Uint32(b)), b[lengthSize:]
	each := uintptr(1)
	if n.Kind == reflect.Slice {
		each = n.Elem.wire
	}
	if count > uint64(uintptr(len(b))/each) {
		return nil, &flaw{reason: "claims a length of " + strconv.FormatUint(count, 10) +
			" with " + strconv.Itoa(len(b)) + " bytes left"}
	}
	if n.Kind == reflect.String {
		return b[count:], nil
	}
	return n.Elem.checkRow(b, int(count))
}

func (n *Node) checkRow(b []byte, count int) (_ []byte, bad *flaw) {
	if n.flat && !n.bools {
		return b[n.wire*uintptr(count):], nil
	}
	for i := range count {
		if b, bad = n.check(b); bad != nil {
			bad.path = index(i) + bad.path
			return nil, bad
		}
	}
	return b, nil
}

func (n *Node) fill(p unsafe.Pointer, b []byte) []byte {
	for _, s := range n.data {
		q := unsafe.Add(p, s.offset)
		if s.node == nil {
			b = b[copy(memory(q, s.size), b):]
			continue
		}
		count := s.node.Len
		if s.node.Kind != reflect.Array {
			count, b = int(binary.LittleEndian.Uint32(b)), b[lengthSize:]
		}
		if s.node.Kind != reflect.String {
			b = s.node.Elem.fillRow(s.node.resize(q, count, true), count, b)
			continue
		}
		if text := (*string)(q); *text != string(b[:count]) {
			*text = string(b[:count])
		}
		b = b[count:]
	}
	return b
}

func (n *Node) fillRow(first unsafe.Pointer, count int, b []byte) []byte {
	if n.dense() {
		return b[copy(memory(first, n.size*uintptr(count)), b):]
	}
	for i := range count {
		b = n.fill(n.at(first, i), b)
	}
	return b
}

func index(i int) string { return "[" + strconv.Itoa(i) + "]" }
