package plan

import (
	"bytes"
	"reflect"
	"strconv"
	"strings"
	"unsafe"
)

// A Difference is one field that two values disagree on.
type Difference struct{ Field, A, B string }

// Diff returns the first limit differences, in the order of the encoding.
func (n *Node) Diff(a, b unsafe.Pointer, limit int) []Difference {
	d := differ{limit: limit}
	d.walk(n, a, b, "")
	return d.found
}

type differ struct {
	found []Difference
	limit int
	a, b  []byte
}

func (d *differ) add(path, a, b string) {
	if len(d.found) < d.limit {
		d.found = append(d.found, Difference{strings.TrimPrefix(path, "."), a, b})
	}
}

// skip spares equal values the cost of spelling out their paths.
func (d *differ) skip(n *Node, a, b unsafe.Pointer) bool {
	if len(d.found) >= d.limit {
		return true
	}
	d.a, d.b = n.Append(d.a[:0], a), n.Append(d.b[:0], b)
	return bytes.Equal(d.a, d.b)
}

func (d *differ) walk(n *Node, a, b unsafe.Pointer, path string) {
	if d.skip(n, a, b) {
		return
	}
	switch n.Kind {
	case reflect.Struct:
		if n.Masked && n.unmask(a) != n.unmask(b) {
			d.add(path, n.unmask(a), n.unmask(b))
			return
		}
		for _, f := range n.Fields {
			d.walk(f.Node, unsafe.Add(a, f.offset), unsafe.Add(b, f.offset), path+"."+f.Name)
		}
	case reflect.Array, reflect.Slice:
		firstA, lenA := n.elements(a)
		firstB, lenB := n.elements(b)
		if lenA != lenB {
			d.add(path, "length "+strconv.Itoa(lenA), "length "+strconv.Itoa(lenB))
		}
		for i := range min(lenA, lenB) {
			if x, y := n.Elem.at(firstA, i), n.Elem.at(firstB, i); !d.skip(n.Elem, x, y) {
				d.walk(n.Elem, x, y, path+index(i))
			}
		}
	default:
		d.add(path, n.text(a), n.text(b))
	}
}

func (n *Node) unmask(p unsafe.Pointer) string {
	plain := *(*uint64)(unsafe.Add(p, n.Fields[0].offset)) ^ *(*uint64)(unsafe.Add(p, n.Fields[1].offset))
	return n.Elem.text(unsafe.Pointer(&plain))
}

// text prints a bool, a string or an integer. A number that can print itself
// does, so that a fixed.Num reads 1.5 and not 6442450944.
func (n *Node) text(p unsafe.Pointer) string {
	v := n.value(p)
	switch n.Kind {
	case reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case reflect.String:
		return strconv.Quote(v.String())
	}
	if s, ok := v.Interface().(interface{ String() string }); ok {
		return s.String()
	}
	if v.CanInt() {
		return strconv.FormatInt(v.Int(), 10)
	}
	return strconv.FormatUint(v.Uint(), 10)
}
