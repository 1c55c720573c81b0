package plan

import (
	"reflect"
	"unsafe"
)

// A Region is the memory of a value or of one of its slices, up to its
// capacity. The addresses are only for comparing.
type Region struct {
	Path       string
	Start, End uintptr
}

// Regions appends the memory of the value at p, whose name is path.
func (n *Node) Regions(to []Region, p unsafe.Pointer, path string) []Region {
	if n.size > 0 {
		to = append(to, Region{path, uintptr(p), uintptr(p) + n.size})
	}
	n.eachSlice(p, path, func(s *Node, h *header, path string) {
		if h.cap > 0 {
			to = append(to, Region{path, uintptr(h.data), uintptr(h.data) + uintptr(h.cap)*s.Elem.size})
		}
	})
	return to
}

// Clip takes the spare capacity from every slice, so that any append moves it.
func (n *Node) Clip(p unsafe.Pointer) {
	n.eachSlice(p, "", func(_ *Node, h *header, _ string) { h.cap = h.len })
}

func (n *Node) eachSlice(p unsafe.Pointer, path string, visit func(*Node, *header, string)) {
	for _, f := range n.Fields {
		if !f.Node.flat {
			f.Node.eachSlice(unsafe.Add(p, f.offset), path+"."+f.Name, visit)
		}
	}
	if n.Kind == reflect.Slice {
		visit(n, (*header)(p), path)
	}
	if n.Elem != nil && !n.Elem.flat {
		first, count := n.elements(p)
		for i := range count {
			n.Elem.eachSlice(n.Elem.at(first, i), path+index(i), visit)
		}
	}
}
